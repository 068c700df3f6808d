/* select.c: gather and scatter. The array is seen as [outer, picked, inner], and the indices become
 * one offset for each pick. A scatter sorts its picks by offset, so that one thread can deal with
 * all the duplicates of each in order: that needs no atomics, and gives the host's bits. */
#include <stdio.h>
#include <string.h>

#include "base/interrupt.h"
#include "device/gpu/primitive.h"
#include "device/gpu/texts.h"
#include "tensor/mirror.h"

enum { SORTED_PICKS = 1 << 20 }; /* at a time: it bounds the duplicates that a thread may meet */

/* The host also finds the words for an index that is out of range. */
static bool check_on_host(Ctx *c, const Selection *s) {
    Array arrays[1 + MAX_RANK] = {{NULL, s->array.dtype, s->array.layout}};
    memcpy(arrays + 1, s->indices, (size_t)s->count * sizeof *arrays);
    return command_execute(c, &(Command){COMMAND_CHECK, arrays, 1 + s->count,
                                         .device = host_device(), .axis = s->axis});
}

static bool indices_are_home(const Selection *s) {
    for (int i = 0; i < s->count; i++)
        if (buffer_is_away(s->indices[i].buffer)) return false;
    return true;
}

static bool add_offsets(Ctx *c, Gpu *gpu, const Selection *s, int i, const Array *offsets,
                        Buffer *fault) {
    const Layout *layout = &s->array.layout;
    int64_t picks = offsets->layout.shape.dims[0];
    Dispatch d;
    dispatch_begin(&d, c, gpu);
    dispatch_write(&d, offsets);
    dispatch_buffer(&d, fault, true);
    dispatch_words(&d, picks, layout->shape.dims[s->axis + i], layout->strides[s->axis + i],
                   i == 0);
    dispatch_word(&d, dispatch_read(&d, &s->indices[i]));
    dispatch_whole_walk(&d, &s->indices[i]);
    return dispatch_items(&d, TEXTS(offsets_text), picks);
}

/* Waits for the card only if the indices were computed there. */
static bool find_offsets(Ctx *c, Gpu *gpu, const Selection *s, const Array *offsets, bool checked) {
    Buffer *fault = (checked ? gpu->device.allocate : buffer_new)(c, sizeof(uint32_t));
    bool ok = fault != NULL;
    if (ok && !checked) memset(fault->data, 0, fault->size);
    for (int i = 0; ok && i < s->count; i++) ok = add_offsets(c, gpu, s, i, offsets, fault);
    if (ok && !checked)
        ok = buffer_fetch(c, fault) && (!*(uint32_t *)fault->data || check_on_host(c, s));
    buffer_release(fault);
    return ok;
}

static Axes outer_axes(const Selection *s) { return all_axes(s->axis); }
static Axes inner_axes(const Selection *s) { return ~all_axes(s->axis + s->count); }

/* The first words of gather.k and scatter.k. Gives the number of elements in a pick. */
static int64_t add_sizes(Dispatch *d, const Selection *s, const Array *offsets) {
    int64_t outers = size_of_axes(&s->array.layout.shape, outer_axes(s));
    int64_t inners = size_of_axes(&s->array.layout.shape, inner_axes(s));
    dispatch_words(d, (int64_t)dtype_size(s->array.dtype), outers, offsets->layout.shape.dims[0],
                   inners);
    return outers * inners;
}

static void add_walks(Dispatch *d, const Selection *s) {
    dispatch_walk(d, &s->array.layout, outer_axes(s));
    dispatch_walk(d, &s->array.layout, inner_axes(s));
}

bool gather_offsets(Ctx *c, Gpu *gpu, Buffer *out, const Selection *from, const Array *offsets) {
    Dispatch d;
    dispatch_begin(&d, c, gpu);
    dispatch_buffer(&d, out, true);
    dispatch_read(&d, offsets);
    int64_t each = add_sizes(&d, from, offsets);
    dispatch_word(&d, dispatch_read(&d, &from->array));
    add_walks(&d, from);
    return dispatch_items(&d, TEXTS(gather_text), each * offsets->layout.shape.dims[0]);
}

/* For scatter.k. Integers add and multiply without a sign, so that they wrap. */
static void define_join(char *text, size_t size, Op op, DType dtype) {
    bool is_extreme = op == OP_minimum || op == OP_maximum || dtype == DT_BOOL;
    const char *join = op == OP_add ? "a + b" : "a * b";
    if (is_extreme)
        join = op == OP_add || op == OP_maximum ? "a > b || a != a ? a : b"
                                                : "a < b || a != a ? a : b";
    if (dtype == DT_BOOL || (!is_extreme && dtype_is_integer(dtype)))
        dtype = dtype_of_bits(dtype_size(dtype));
    bool would_be_int = !is_extreme && dtype_size(dtype) < sizeof(uint32_t);
    snprintf(text, size, "typedef %s T;\ntypedef %s W;\n#define JOIN %s\n", dtype_name(dtype),
             dtype_name(would_be_int ? DT_U32 : dtype), join);
}

static bool scatter_sorted(Ctx *c, Gpu *gpu, const Command *command, Buffer *order,
                           const Array *offsets, int64_t first, int64_t count) {
    Selection to = command_selection(command);
    const Array *values = &command->arrays[0];
    Dispatch d;
    dispatch_begin(&d, c, gpu);
    dispatch_buffer(&d, order, false);
    dispatch_read(&d, offsets);
    int64_t each = add_sizes(&d, &to, offsets);
    dispatch_words(&d, first, count);
    dispatch_word(&d, dispatch_write(&d, &to.array));
    dispatch_word(&d, dispatch_read(&d, values));
    add_walks(&d, &to);
    dispatch_whole_walk(&d, values);
    char join[128] = "";
    if (command->op != OP_copy) define_join(join, sizeof join, command->op, values->dtype);
    return dispatch_items(&d, TEXTS(join, scatter_text), each * count);
}

static bool scatter(Ctx *c, Gpu *gpu, const Command *command, const Array *offsets) {
    int64_t picks = offsets->layout.shape.dims[0];
    bool ok = true;
    for (int64_t first = 0; ok && first < picks; first += SORTED_PICKS) {
        int64_t count = min_i64(SORTED_PICKS, picks - first);
        Array keys = dense_line(offsets->buffer, DT_I64, count);
        keys.layout.offset = first;
        Buffer *order =
            command->op != OP_copy || keep_going(c) ? order_of_keys(c, gpu, &keys, count) : NULL;
        ok = order && scatter_sorted(c, gpu, command, order, offsets, first, count);
        buffer_release(order);
    }
    return ok;
}

bool gpu_select(Ctx *c, Gpu *gpu, const Command *command) {
    Selection s = command_selection(command);
    /* No index is in range of an empty array, which the card could not be given. */
    bool on_host = indices_are_home(&s) || !shape_size(&s.array.layout.shape);
    if (on_host && !check_on_host(c, &s)) return false;
    if (on_host && command->kind == COMMAND_CHECK) return true;
    int64_t picks = shape_size(&s.indices[0].layout.shape);
    Array offsets =
        dense_line(gpu->device.allocate(c, (size_t)picks * sizeof(int64_t)), DT_I64, picks);
    bool ok = offsets.buffer && find_offsets(c, gpu, &s, &offsets, on_host);
    if (ok && command->kind == COMMAND_GATHER)
        ok = gather_offsets(c, gpu, command->out, &s, &offsets);
    if (ok && command->kind == COMMAND_SCATTER) ok = scatter(c, gpu, command, &offsets);
    buffer_release(offsets.buffer);
    return ok;
}
