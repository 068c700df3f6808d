#include "device/linalg/desk.h"

#include <assert.h>

#include "base/interrupt.h"
#include "base/threads.h"
#include "tensor/layout.h"

void *desk_take(Desk *desk, int64_t count) {
    char *taken = desk->free;
    desk->free += round_up(count * (int64_t)dtype_size(desk->dtype), 64);
    assert(desk->free <= desk->end);
    return taken;
}

int desk_left(Desk desk) { return (int)((size_t)(desk.end - desk.free) / dtype_size(desk.dtype)); }

typedef struct {
    int first, end, narrowest;
    int lead, wide; /* after the lead, so many strips are of the greatest width */
    StripTask *task;
    void *job;
} Strips;

static int tapered(const Strips *s, int left) {
    int width = (int)max_i64(round_up(left / 4, 16), s->narrowest);
    return left < width + 16 ? left : (int)min_i64(width, WIDEST_STRIP);
}

static void do_strip(void *data, int64_t index, int worker) {
    (void)worker;
    const Strips *s = data;
    if (s->lead && index-- == 0) {
        s->task(s->job, s->first, s->lead);
        return;
    }
    int skipped = (int)min_i64(index, s->wide), at = s->first + s->lead + skipped * WIDEST_STRIP;
    for (; skipped < index; skipped++) at += tapered(s, s->end - at);
    s->task(s->job, at, tapered(s, s->end - at));
}

bool desk_share(Desk desk, int first, int end, int lead, StripTask *task, void *job) {
    int left = end - first - lead;
    Strips strips = {first, end, desk.narrowest, lead, (int)max_i64(left / WIDEST_STRIP - 4, 0),
                     task,  job};
    int64_t count = (lead > 0) + strips.wide;
    for (left -= strips.wide * WIDEST_STRIP; left > 0; left -= tapered(&strips, left)) count++;
    if (desk.c) return parallel_for(desk.c, count, desk.workers, do_strip, &strips);
    for (int64_t i = 0; i < count; i++) do_strip(&strips, i, 0);
    return !interrupt_pending();
}
