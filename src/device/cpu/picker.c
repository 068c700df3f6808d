#include "device/cpu/picker.h"

#include <inttypes.h>
#include <string.h>

#include "base/interrupt.h"
#include "base/threads.h"
#include "device/cpu/primitives.h"
#include "tensor/tensor.h"

void picker_init(Picker *p, const Selection *s) {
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

/* Indices that lie side by side, and need not be aligned. */
typedef struct {
    const char *at;
    int64_t count;
} Run;

static bool has_long_runs(const Layout *walk) {
    enum { SHORT_RUN = 32 };
    return walk->shape.dims[walk->shape.rank - 1] >= SHORT_RUN;
}

/* Up to `count` indices, from `first` on. Short or strided runs are joined in `staged`. */
static Run next_run(char *indices, const Layout *walk, int64_t first, int64_t count,
                    int64_t staged[BATCH]) {
    if (walk_stride(walk) != 1 || !has_long_runs(walk)) {
        transfer_line(TO_DENSE, (char *)staged, indices, sizeof *staged, walk, first, count);
        return (Run){(char *)staged, count};
    }
    int64_t offset, length = walk_run(walk, first, &offset);
    return (Run){indices + offset * (int64_t)sizeof *staged, min_i64(length, count)};
}

/* An index that is broadcast along the last axis is located once for each run. */
static bool locate_repeated(int64_t *offsets, const char *indices, const Layout *walk,
                            int64_t first, int64_t count, int64_t size, int64_t stride) {
    for (int64_t done = 0, at; done < count;) {
        int64_t end = min_i64(done + walk_run(walk, first + done, &at), count), offset = 0;
        if (!loops.locate(&offset, indices + at * (int64_t)sizeof at, 1, size, stride))
            return false;
        for (; done + 2 <= end; done += 2) offsets[done] += offset, offsets[done + 1] += offset;
        if (done < end) offsets[done++] += offset;
    }
    return true;
}

bool picker_offsets(const Picker *p, int64_t first, int count, int64_t *offsets) {
    const Selection *s = p->selection;
    const Layout *layout = &s->array.layout;
    memset(offsets, 0, (size_t)count * sizeof *offsets);
    for (int i = 0, axis = s->axis; i < s->count; i++, axis++) {
        _Alignas(64) int64_t staged[BATCH];
        Layout walk = as_walk(s->indices[i].layout);
        if (walk_stride(&walk) == 0 && has_long_runs(&walk)) {
            if (!locate_repeated(offsets, s->indices[i].buffer->data, &walk, first, count,
                                 layout->shape.dims[axis], layout->strides[axis]))
                return false;
            continue;
        }
        for (int64_t done = 0; done < count;) {
            Run run =
                next_run(s->indices[i].buffer->data, &walk, first + done, count - done, staged);
            if (!loops.locate(offsets + done, run.at, run.count, layout->shape.dims[axis],
                              layout->strides[axis]))
                return false;
            done += run.count;
        }
    }
    return true;
}

enum { CHECKED_PER_TASK = 64 * BATCH };

typedef struct {
    char *indices;
    Layout walk; /* which meets a broadcast index once */
    int64_t count, size;
    atomic_bool out_of_range;
} Check;

/* The first index from `first` to `end` that is out of range, if there is one. */
static bool find_stray(const Check *check, int64_t first, int64_t end, int64_t *stray) {
    int64_t staged[BATCH], unused[BATCH] = {0};
    while (first < end) {
        Run run =
            next_run(check->indices, &check->walk, first, min_i64(end - first, BATCH), staged);
        first += run.count;
        if (loops.locate(unused, run.at, run.count, check->size, 0)) continue;
        while (loops.locate(unused, run.at, 1, check->size, 0)) run.at += sizeof *stray;
        memcpy(stray, run.at, sizeof *stray);
        return true;
    }
    return false;
}

static void check_task(void *data, int64_t task, int worker) {
    (void)worker;
    Check *check = data;
    int64_t first = task * CHECKED_PER_TASK, stray;
    if (find_stray(check, first, min_i64(first + CHECKED_PER_TASK, check->count), &stray))
        check->out_of_range = true;
}

bool cpu_check(Ctx *c, const Selection *s) {
    for (int i = 0, axis = s->axis; i < s->count; i++, axis++) {
        Layout distinct = s->indices[i].layout;
        for (int k = 0; k < distinct.shape.rank; k++)
            if (!distinct.strides[k]) distinct.shape.dims[k] = min_i64(distinct.shape.dims[k], 1);
        Check check = {s->indices[i].buffer->data, as_walk(distinct), shape_size(&distinct.shape),
                       s->array.layout.shape.dims[axis], false};
        if (!parallel_for(c, divide_up(check.count, CHECKED_PER_TASK),
                          workers_for(2 * (double)check.count), check_task, &check))
            return false;
        int64_t stray;
        if (check.out_of_range && find_stray(&check, 0, check.count, &stray))
            return refuse(c, ERR_INDEX, "index %" PRId64 " is out of range for axis %d of %s",
                          stray, axis, type_text(s->array.dtype, &s->array.layout.shape).text);
    }
    return true;
}
