/* gather.c: a batch of picks becomes offsets once, and those serve many outer positions. */
#include <string.h>

#include "base/interrupt.h"
#include "base/threads.h"
#include "device/cpu/picker.h"
#include "device/cpu/primitives.h"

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

typedef struct {
    Picker picker;
    char *out;
    int64_t batch, batches, outers_per_item; /* an item is a batch at some outer positions */
    int64_t items, items_per_task;
    atomic_bool out_of_range;
} Gather;

static void gather_item(Gather *g, int64_t item) {
    const Picker *p = &g->picker;
    int64_t first = item % g->batches * g->batch, outer = item / g->batches * g->outers_per_item;
    _Alignas(64) int64_t offsets[BATCH];
    int64_t end = min_i64(outer + g->outers_per_item, p->outer_count);
    int count = (int)min_i64(g->batch, p->picks - first);
    if (!picker_offsets(p, first, count, offsets)) {
        g->out_of_range = true;
        return;
    }
    for (; outer < end; outer++)
        gather_batch(p, g->out + (outer * p->picks + first) * p->inner_count * p->size,
                     p->base + layout_locate(&p->outer, outer) * p->size, offsets, count);
}

/* Neighbouring batches go to one thread, which then reads and writes long runs of memory. */
static void gather_task(void *data, int64_t task, int worker) {
    (void)worker;
    Gather *g = data;
    int64_t item = task * g->items_per_task;
    for (int64_t end = min_i64(item + g->items_per_task, g->items); item < end; item++)
        gather_item(g, item);
}

bool cpu_gather(Ctx *c, Buffer *out, const Selection *from) {
    enum { TASK_ELEMENTS = 1 << 16 };
    Gather g = {.out = out->data};
    Picker *p = &g.picker;
    picker_init(p, from);
    if (picks_elements(p)) return gather_elements(c, out, p);
    g.batch = min_i64(min_i64(BATCH, p->picks), divide_up(TASK_ELEMENTS, p->inner_count));
    g.batches = divide_up(p->picks, g.batch);
    g.outers_per_item = divide_up(TASK_ELEMENTS / 4, g.batch * p->inner_count);
    g.items = g.batches * divide_up(p->outer_count, g.outers_per_item);
    g.items_per_task = divide_up(TASK_ELEMENTS / 4, g.batch * p->inner_count *
                                                        min_i64(g.outers_per_item, p->outer_count));
    double cycles =
        (double)p->outer_count * (double)p->picks * (4 + (double)(p->inner_count * p->size) / 8);
    return parallel_for(c, divide_up(g.items, g.items_per_task), workers_for(cycles), gather_task,
                        &g) &&
           (!g.out_of_range || cpu_check(c, from));
}
