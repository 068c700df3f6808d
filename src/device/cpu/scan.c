/* scan.c: running folds. Each line is scanned in order, by one thread. */
#include "base/threads.h"
#include "device/cpu/loops.h"
#include "device/cpu/primitives.h"

enum { WIDTH = 512 };

typedef struct {
    const Reducer *reducer;
    char *out;
    const char *in;
    char *carried; /* the running result of every line, or NULL */
    bool resumed;
    int64_t size, length, inner;
    int64_t strips, items, items_per_task; /* an item is up to WIDTH neighbouring lines */
} Scan;

static void scan_task(void *data, int64_t task, int worker) {
    (void)worker;
    const Scan *s = data;
    _Alignas(64) char running[WIDTH * sizeof(Scalar)];
    int64_t item = task * s->items_per_task, end = min_i64(item + s->items_per_task, s->items);
    for (; item < end; item++) {
        int64_t column = item % s->strips * WIDTH;
        int64_t outer = item / s->strips, at = (outer * s->length * s->inner + column) * s->size;
        int64_t line = outer * s->inner + column;
        Tally tally = {.high = s->carried ? s->carried + line * s->reducer->high_size : running};
        s->reducer->scan(s->out + at, s->in + at, s->inner * s->size, s->length,
                         (int)min_i64(WIDTH, s->inner - column), tally, s->resumed);
    }
}

bool cpu_scan(Ctx *c, Buffer *out, Fold fold, const Array *dense, int axis, Carry *carry) {
    enum { TASK_ELEMENTS = 1 << 16 };
    const Shape *shape = &dense->layout.shape;
    Scan s = {.reducer = loops.fold[fold][dense->dtype],
              .out = out->data,
              .in = array_start(dense),
              .size = (int64_t)dtype_size(dense->dtype),
              .length = shape->dims[axis],
              .inner = size_of_axes(shape, ~all_axes(axis + 1))};
    if (carry) {
        size_t size = (size_t)(shape_size(shape) / s.length * s.reducer->high_size);
        if (!carry->state && !(carry->state = buffer_new(c, size))) return false;
        s.carried = carry->state->data;
        s.resumed = carry->done > 0;
    }
    s.strips = divide_up(s.inner, WIDTH);
    s.items = size_of_axes(shape, all_axes(axis)) * s.strips;
    s.items_per_task = divide_up(TASK_ELEMENTS, s.length * min_i64(s.inner, WIDTH));
    return parallel_for(c, divide_up(s.items, s.items_per_task),
                        workers_for(2 * (double)shape_size(shape)), scan_task, &s);
}
