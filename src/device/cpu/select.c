/* select.c: gather and scatter. The array is seen as [outer, picked, inner]; a batch of indices
 * becomes checked offsets once, and those serve every outer position. */
#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>

#include "base/interrupt.h"
#include "base/threads.h"
#include "device/cpu/primitives.h"
#include "device/cpu/transfer.h"
#include "tensor/tensor.h"

enum { BATCH = 512 };

typedef struct {
    const Selection *selection;
    char *base, *out;
    int64_t size;
    Layout outer, inner;
    int64_t outer_count, picks, inner_count;
    int64_t batch, batches, outers_per_task;
    bool adds;
    atomic_bool out_of_range;
} Picker;

static void prepare(Picker *p, const Selection *s) {
    const Layout *layout = &s->array.layout;
    p->selection = s;
    p->size = (int64_t)dtype_size(s->array.dtype);
    p->base = s->array.buffer ? array_start(&s->array) : NULL;
    p->outer = as_walk(layout_of_axes(layout, all_axes(s->axis)));
    p->inner = as_walk(layout_of_axes(layout, ~all_axes(s->axis + s->count)));
    p->outer_count = shape_size(&p->outer.shape);
    p->inner_count = shape_size(&p->inner.shape);
    p->picks = shape_size(&s->indices[0].layout.shape);
}

/* False if an index is out of range. With a context, the first such becomes the error. */
static bool find_offsets(Ctx *c, const Picker *p, int64_t first, int count, int64_t *offsets) {
    const Selection *s = p->selection;
    memset(offsets, 0, (size_t)count * sizeof *offsets);
    for (int i = 0; i < s->count; i++) {
        int64_t indices[BATCH];
        int64_t n = s->array.layout.shape.dims[s->axis + i],
                stride = s->array.layout.strides[s->axis + i];
        Layout walk = as_walk(s->indices[i].layout);
        walk.offset = 0;
        transfer_line(TO_DENSE, (char *)indices, array_start(&s->indices[i]), sizeof *indices,
                      &walk, first, count);
        for (int j = 0; j < count; j++) {
            int64_t index = indices[j] + (indices[j] < 0 ? n : 0);
            if (index < 0 || index >= n)
                return c &&
                       refuse(c, ERR_INDEX, "index %" PRId64 " is out of range for axis %d of %s",
                              indices[j], s->axis + i,
                              type_text(s->array.dtype, &s->array.layout.shape).text);
            offsets[j] += index * stride;
        }
    }
    return true;
}

static bool check_indices(Ctx *c, const Picker *p) {
    int64_t offsets[BATCH];
    for (int64_t first = 0; first < p->picks; first += BATCH)
        if (!keep_going(c) ||
            !find_offsets(c, p, first, (int)min_i64(BATCH, p->picks - first), offsets))
            return false;
    return true;
}

static void gather_batch(const Picker *p, char *out, char *base, const int64_t *offsets,
                         int count) {
    enum { AHEAD = 6 }; /* picks; the processor cannot guess where they are */
    int64_t bytes = p->inner_count * p->size;
    bool dense = layout_is_dense(&p->inner);
    if (p->inner_count == 1) {
        mover((size_t)p->size)->gather(out, base, offsets, count);
        return;
    }
    for (int i = 0; i < count; i++, out += bytes) {
        char *from = base + offsets[i] * p->size;
        if (!dense) {
            transfer_line(TO_DENSE, out, from, p->size, &p->inner, 0, p->inner_count);
            continue;
        }
        for (int64_t at = 0; i + AHEAD < count && at < min_i64(bytes, 512); at += 64)
            __builtin_prefetch(base + offsets[i + AHEAD] * p->size + at);
        memcpy(out, from, (size_t)bytes);
    }
}

static void gather_task(void *data, int64_t task, int worker) {
    (void)worker;
    Picker *p = data;
    int64_t first = task % p->batches * p->batch, outer = task / p->batches * p->outers_per_task;
    int64_t offsets[BATCH], end = min_i64(outer + p->outers_per_task, p->outer_count);
    int count = (int)min_i64(p->batch, p->picks - first);
    if (!find_offsets(NULL, p, first, count, offsets)) {
        p->out_of_range = true;
        return;
    }
    for (; outer < end; outer++)
        gather_batch(p, p->out + (outer * p->picks + first) * p->inner_count * p->size,
                     p->base + layout_locate(&p->outer, outer) * p->size, offsets, count);
}

bool cpu_gather(Ctx *c, Buffer *out, const Selection *from) {
    enum { TASK_ELEMENTS = 1 << 16 };
    Picker p = {.out = out->data};
    prepare(&p, from);
    p.batch = min_i64(min_i64(BATCH, p.picks), divide_up(TASK_ELEMENTS, p.inner_count));
    p.batches = divide_up(p.picks, p.batch);
    p.outers_per_task = divide_up(TASK_ELEMENTS / 4, p.batch * p.inner_count);
    int64_t tasks = p.batches * divide_up(p.outer_count, p.outers_per_task);
    double cycles =
        (double)p.outer_count * (double)p.picks * (4 + (double)(p.inner_count * p.size) / 8);
    return parallel_for(c, tasks, workers_for(cycles), gather_task, &p) &&
           (!p.out_of_range || check_indices(c, &p));
}

#define ADD_REALS(Real)                                         \
    for (int64_t i = 0; i < bytes / (int64_t)sizeof(Real); i++) \
    ((Real *)to)[i] += ((const Real *)from)[i]

static void add_elements(DType dtype, void *to, const void *from, int64_t bytes) {
    if (dtype_real(dtype) == DT_F32) {
        ADD_REALS(float);
    } else {
        ADD_REALS(double);
    }
}

/* Element `first` of the values is the first of this batch. */
static void scatter_batch(const Picker *p, char *base, const int64_t *offsets, int count,
                          char *values, const Layout *walk, int64_t first) {
    enum { STAGED = BATCH * sizeof(Scalar) };
    _Alignas(Scalar) char staged[STAGED];
    int64_t size = p->size, total = count * p->inner_count, pick = 0, within = 0;
    for (int64_t done = 0, length; done < total; done += length) {
        length = min_i64(total - done, STAGED / size);
        transfer_line(TO_DENSE, staged, values, size, walk, first + done, length);
        for (int64_t used = 0, part; used < length; used += part) {
            char *to = base + offsets[pick] * size;
            part = min_i64(length - used, p->inner_count - within);
            if (p->adds) { /* to a dense array */
                add_elements(p->selection->array.dtype, to + within * size, staged + used * size,
                             part * size);
            } else if (p->inner_count == 1) {
                memcpy(to, staged + used * size, (size_t)size);
            } else {
                transfer_line(FROM_DENSE, staged + used * size, to, size, &p->inner, within, part);
            }
            if ((within += part) == p->inner_count) within = 0, pick++;
        }
    }
}

/* On one thread and in order, so that the last duplicate wins. */
bool cpu_scatter(Ctx *c, const Selection *to, const Array *values, bool adds) {
    Picker p = {.adds = adds};
    prepare(&p, to);
    if ((!values || adds) && !check_indices(c, &p)) return false;
    if (!values) return true;
    Layout walk = as_walk(values->layout);
    walk.offset = 0;
    for (int64_t first = 0; first < p.picks; first += BATCH) {
        int64_t offsets[BATCH];
        int count = (int)min_i64(BATCH, p.picks - first);
        if ((!adds && !keep_going(c)) || !find_offsets(c, &p, first, count, offsets)) return false;
        for (int64_t outer = 0; outer < p.outer_count; outer++)
            scatter_batch(&p, p.base + layout_locate(&p.outer, outer) * p.size, offsets, count,
                          array_start(values), &walk, (outer * p.picks + first) * p.inner_count);
    }
    return true;
}
