#include "tensor/tensors.h"

#include "base/memory.h"

bool tensors_add(Ctx *c, Tensors *list, Tensor *t) {
    if (t && mem_reserve(c, &list->items, &list->capacity, list->count + 1, sizeof(Tensor *))) {
        list->items[list->count++] = t;
        return true;
    }
    tensor_release(t);
    return false;
}

bool tensors_blank(Ctx *c, Tensors *list, size_t count) {
    if (!(list->items = mem_zeroed(c, count, sizeof(Tensor *)))) return false;
    list->count = list->capacity = count;
    return true;
}

void tensors_free(Tensors *list) {
    while (list->count) tensor_release(list->items[--list->count]);
    mem_free(list->items);
    *list = (Tensors){0};
}
