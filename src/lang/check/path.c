/* path.c: copies of a frame's state. */
#include "base/memory.h"
#include "lang/check/flow.h"

static Value *place_of(const Check *k, const Path *path, const Frame *frame, size_t i) {
    return i < path->in_frame ? (Value *)&frame->slots[i]
                              : &k->interp->symbols[i - path->in_frame]->variable;
}

Path *path_capture(Check *k, const Frame *frame) {
    size_t in_frame = (size_t)(frame->top - frame->slots);
    size_t count = in_frame + (frame->function ? 0 : k->interp->symbol_names.record->count);
    Path *path =
        spend(k, count / 16) ? mem_alloc(k->c, sizeof *path + count * sizeof(Value)) : NULL;
    if (!path) return NULL;
    *path = (Path){NULL, (uint32_t)(frame->next - frame->code->instructions), in_frame, count};
    for (size_t i = 0; i < count; i++) path->values[i] = value_retain(*place_of(k, path, frame, i));
    return path;
}

void path_restore(Check *k, const Path *path, Frame *frame) {
    Value *top = frame->slots + path->in_frame;
    while (frame->top > top) value_release(*--frame->top);
    while (frame->top < top) *frame->top++ = FAILURE;
    for (size_t i = 0; i < path->count; i++)
        value_replace(place_of(k, path, frame, i), value_retain(path->values[i]));
    frame->next = frame->code->instructions + path->at;
}

void path_free(Path *path) {
    for (size_t i = 0; path && i < path->count; i++) value_release(path->values[i]);
    mem_free(path);
}

bool path_absorb(Check *k, Path *path, const Frame *frame, bool give_up, bool *grew) {
    for (size_t i = 0; i < path->count; i++) {
        Value *own = &path->values[i], v = *place_of(k, path, frame, i);
        if (identical(*own, v)) continue;
        v = join(k, *own, v);
        if (value_ok(v) && !identical(*own, v)) {
            *grew = true;
            if (give_up) value_replace(&v, anything(k->c));
        }
        if (!value_ok(v)) return false;
        value_replace(own, v);
    }
    return spend(k, path->count / 16);
}
