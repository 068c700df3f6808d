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

/* Indices that are evenly spaced in memory, which need not be aligned. */
typedef struct {
    const char *at;
    int64_t step, count;
} Run;

static int64_t index_in(Run run, int64_t i) {
    int64_t index;
    memcpy(&index, run.at + i * run.step * (int64_t)sizeof index, sizeof index);
    return index;
}

/* Up to `count` indices, from `first` on. Short runs are joined in `staged`. */
static Run next_run(char *indices, const Layout *walk, int64_t first, int64_t count,
                    int64_t staged[BATCH]) {
    enum { SHORT_RUN = 32 };
    if (walk->shape.dims[walk->shape.rank - 1] < SHORT_RUN) {
        transfer_line(TO_DENSE, (char *)staged, indices, sizeof *staged, walk, first, count);
        return (Run){(char *)staged, 1, count};
    }
    int64_t offset, length = walk_run(walk, first, &offset);
    return (Run){indices + offset * (int64_t)sizeof *staged, walk_stride(walk),
                 min_i64(length, count)};
}

/* Counted from the start. It is `size` or more if the index is out of range. */
static uint64_t place_of(int64_t index, int64_t size) {
    return (uint64_t)(index + (index < 0 ? size : 0));
}

/* Gives how many of the indices, from the first, are in range. */
static int64_t count_in_range(Run run, int64_t size) {
    int64_t i = 0;
    while (i < run.count && place_of(index_in(run, i), size) < (uint64_t)size) i++;
    return i;
}

static bool add_offsets(int64_t *offsets, Run run, int64_t size, int64_t stride) {
    if (run.step == 0) {
        uint64_t place = place_of(index_in(run, 0), size);
        if (place >= (uint64_t)size) return false;
        for (int64_t i = 0; i < run.count; i++) offsets[i] += (int64_t)place * stride;
        return true;
    }
    for (int64_t i = 0; i < run.count; i++) {
        uint64_t place = place_of(index_in(run, i), size);
        if (place >= (uint64_t)size) return false;
        offsets[i] += (int64_t)place * stride;
    }
    return true;
}

bool picker_offsets(const Picker *p, int64_t first, int count, int64_t *offsets) {
    const Selection *s = p->selection;
    const Layout *layout = &s->array.layout;
    memset(offsets, 0, (size_t)count * sizeof *offsets);
    for (int i = 0, axis = s->axis; i < s->count; i++, axis++) {
        int64_t staged[BATCH];
        Layout walk = as_walk(s->indices[i].layout);
        for (int64_t done = 0; done < count;) {
            Run run =
                next_run(s->indices[i].buffer->data, &walk, first + done, count - done, staged);
            if (!add_offsets(offsets + done, run, layout->shape.dims[axis], layout->strides[axis]))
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
    int64_t staged[BATCH];
    while (first < end) {
        Run run =
            next_run(check->indices, &check->walk, first, min_i64(end - first, BATCH), staged);
        int64_t good = count_in_range(run, check->size);
        if (good < run.count) return *stray = index_in(run, good), true;
        first += run.count;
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
