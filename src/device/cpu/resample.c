/* resample.c: tensor/resample.h says what it computes. Wide rows are combined a vector at a time,
 * and otherwise several items are filtered at once, which share the reading of the taps. */
#include "tensor/resample.h"

#include <string.h>

#include "base/inline.h"
#include "base/threads.h"
#include "device/cpu/routines.h"

enum { TASK_ELEMENTS = 1 << 15, BLOCK = 16, ITEMS_AT_ONCE = 4 };

typedef struct {
    const char *in;
    char *out;
    const int64_t *starts;
    const void *weights;
    int64_t m, n, taps, width, items;
    bool transposed;
    /* A task is some items, or a stretch of one: of its rows, or if transposed of its columns. */
    int64_t items_per_task, stretch, stretches;
} Resampling;

typedef struct {
    int64_t first, end;
} Range;

static inline int64_t source_row(const Resampling *r, int64_t i, int64_t tap) {
    return max_i64(min_i64(r->starts[i] + tap, r->n - 1), 0);
}

#define T float
#define K(name) name##_f32
#include "device/cpu/resample.inc"

#define T double
#define K(name) name##_f64
#include "device/cpu/resample.inc"

bool cpu_resample(Ctx *c, const Work *work) {
    const Array *samples = &work->in[RESAMPLE_SAMPLES], *weights = &work->in[RESAMPLE_WEIGHTS];
    bool transposed = work->routine.settings[RESAMPLE_TRANSPOSED].whole;
    Resampling r = {array_start(samples),
                    array_start(&work->out),
                    (const int64_t *)array_start(&work->in[RESAMPLE_STARTS]),
                    array_start(weights),
                    .m = array_size(weights, -2),
                    .n = array_size(transposed ? &work->out : samples, -2),
                    .taps = array_size(weights, -1),
                    .width = array_size(samples, -1),
                    .items = work_item_count(work),
                    .transposed = transposed};
    int64_t each = r.m * r.width * r.taps, length = transposed ? r.width : r.m;
    r.items_per_task = divide_up(TASK_ELEMENTS, each);
    if (r.width < BLOCK) r.items_per_task = round_up(r.items_per_task, ITEMS_AT_ONCE);
    r.stretch = divide_up(length, divide_up(each, 4 * TASK_ELEMENTS));
    if (transposed) r.stretch = round_up(r.stretch, 16 * BLOCK);
    r.stretches = divide_up(length, r.stretch);
    return parallel_for(c, divide_up(r.items, r.items_per_task) * r.stretches,
                        workers_for((double)r.items * (double)each),
                        samples->dtype == DT_F32 ? task_f32 : task_f64, &r);
}
