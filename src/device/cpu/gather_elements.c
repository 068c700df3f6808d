/* gather_elements.c: single elements, picked from lines that stay in cache. That is what look-up
 * tables and take_along_axis ask for. No offsets are shared, so none are stored. */
#include <stdatomic.h>
#include <string.h>

#include "base/threads.h"
#include "device/cpu/picker.h"
#include "device/cpu/primitives.h"

enum { TASK_PICKS = 1 << 14, LEAST_RUN = 64, MOST_INDICES = 4, CACHED_BYTES = 1 << 18 };

typedef struct {
    const Picker *picker;
    char *out;
    Layout walks[MOST_INDICES];
    atomic_bool out_of_range;
} Job;

static inline bool read_place(const char *index, uint64_t length, uint64_t *place) {
    memcpy(place, index, sizeof *place);
    return __builtin_expect(*place < length, 1) || (*place += length) < length;
}

/* It fetches `ahead` meanwhile, since the processor sees no pattern in the reads of a line. */
static inline __attribute__((always_inline)) bool pick_each(char *out, const char *line,
                                                            uint64_t length, const char *indices,
                                                            int64_t count, const char *ahead,
                                                            size_t size) {
    enum { TURN = 8 };
    uint64_t place;
    int64_t i = 0;
    for (; i + TURN <= count; i += TURN) {
        if ((uint64_t)i < length) __builtin_prefetch(ahead + (size_t)i * size, 0, 2);
#pragma GCC unroll 8
        for (int k = 0; k < TURN; k++, indices += sizeof place, out += size) {
            if (!read_place(indices, length, &place)) return false;
            memcpy(out, line + place * size, size);
        }
    }
    for (; i < count; i++, indices += sizeof place, out += size) {
        if (!read_place(indices, length, &place)) return false;
        memcpy(out, line + place * size, size);
    }
    return true;
}

static bool pick(char *out, const char *line, uint64_t length, const char *indices, int64_t count,
                 const char *ahead, int64_t size) {
    switch (size) {
    case 1: return pick_each(out, line, length, indices, count, ahead, 1);
    case 2: return pick_each(out, line, length, indices, count, ahead, 2);
    case 4: return pick_each(out, line, length, indices, count, ahead, 4);
    case 8: return pick_each(out, line, length, indices, count, ahead, 8);
    default: return pick_each(out, line, length, indices, count, ahead, 16);
    }
}

static const char *index_at(const Job *job, int which, int64_t pick, int64_t *run) {
    int64_t offset;
    *run = min_i64(*run, walk_run(&job->walks[which], pick, &offset));
    return job->picker->selection->indices[which].buffer->data + offset * (int64_t)sizeof offset;
}

/* The line that the leading indices choose, or NULL. They hold for `*run` picks at least. */
static const char *line_of(const Job *job, int64_t pick, int64_t *run) {
    const Picker *p = job->picker;
    const Selection *s = p->selection;
    const char *line = p->base;
    for (int i = 0, axis = s->axis; i < s->count - 1; i++, axis++) {
        uint64_t place;
        if (!read_place(index_at(job, i, pick, run), (uint64_t)s->array.layout.shape.dims[axis],
                        &place))
            return NULL;
        line += (int64_t)place * s->array.layout.strides[axis] * p->size;
    }
    return line;
}

static void pick_task(void *data, int64_t task, int worker) {
    (void)worker;
    Job *job = data;
    const Picker *p = job->picker;
    const Selection *s = p->selection;
    uint64_t length = (uint64_t)s->array.layout.shape.dims[s->axis + s->count - 1];
    int64_t first = task * TASK_PICKS, end = min_i64(first + TASK_PICKS, p->picks);
    for (int64_t run, unused = 0; first < end; first += run) {
        run = end - first;
        const char *line = line_of(job, first, &run);
        const char *indices = index_at(job, s->count - 1, first, &run);
        const char *next = first + run < p->picks ? line_of(job, first + run, &unused) : NULL;
        if (!line || !pick(job->out + first * p->size, line, length, indices, run,
                           next ? next : line, p->size))
            job->out_of_range = true;
    }
}

bool picks_elements(const Picker *p) {
    const Selection *s = p->selection;
    int last = s->axis + s->count - 1;
    if (p->outer_count != 1 || p->inner_count != 1 || s->count > MOST_INDICES ||
        s->array.layout.strides[last] != 1 ||
        s->array.layout.shape.dims[last] * p->size > CACHED_BYTES)
        return false;
    for (int i = 0; i < s->count; i++) {
        Layout walk = as_walk(s->indices[i].layout);
        if (walk_stride(&walk) != (i == s->count - 1) ||
            walk.shape.dims[walk.shape.rank - 1] < LEAST_RUN)
            return false;
    }
    return true;
}

bool gather_elements(Ctx *c, Buffer *out, const Picker *p) {
    Job job = {p, .out = out->data};
    for (int i = 0; i < p->selection->count; i++)
        job.walks[i] = as_walk(p->selection->indices[i].layout);
    return parallel_for(c, divide_up(p->picks, TASK_PICKS), workers_for(2 * (double)p->picks),
                        pick_task, &job) &&
           (!job.out_of_range || cpu_check(c, p->selection));
}
