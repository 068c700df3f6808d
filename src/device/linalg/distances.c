/* distances.c: sums the differences themselves, in the registers of a matrix product. The usual
 * way, by |a|^2 - 2ab + |b|^2, is little faster and loses the digits of points that are close. */
#include <string.h>

#include "base/threads.h"
#include "device/linalg/batch.h"

enum { TASK_WORK = 1 << 21, PANELS_PER_TASK = 8 };

typedef struct {
    const Work *work;
    int64_t m, n, depth, height, down, across;
    char *scratch;
    int64_t panel_bytes;
} Measuring;

static void measure_tile(void *job, int64_t task, int worker) {
    const Measuring *d = job;
    const Work *work = d->work;
    const LinalgLoops *linalg = loops.linalg[work->out.dtype];
    int64_t size = (int64_t)dtype_size(work->out.dtype), width = linalg->panel_width;
    int64_t item = task / (d->down * d->across), top = task / d->across % d->down * d->height;
    int64_t left = task % d->across * PANELS_PER_TASK * width;
    Plane a = plane_at(input_plane(work, MATRIX, item), top, 0);
    Plane b = input_plane(work, RIGHT_SIDE, item);
    Plane out = {work_item(work, &work->out, item), d->n * size, size};
    Plane panel = {d->scratch + worker * d->panel_bytes, width * size, size};
    for (int64_t end = min_i64(left + PANELS_PER_TASK * width, d->n); left < end; left += width) {
        int columns = (int)min_i64(width, end - left);
        if (columns < width) memset(panel.data, 0, (size_t)d->panel_bytes);
        mover((size_t)size)->copy(panel, plane_at(b, 0, left), d->depth, columns);
        linalg->distances(plane_at(out, top, left), a, panel.data, min_i64(d->height, d->m - top),
                          d->depth, columns, work->routine.settings[DISTANCE_ORDER].real);
    }
}

bool cpu_distances(Ctx *c, const Work *work) {
    int64_t width = loops.linalg[work->out.dtype]->panel_width, items = work_item_count(work);
    Measuring d = {work, work_rows(work), work_sides(work), .depth = work_columns(work)};
    int64_t each = (d.depth + 8) * min_i64(round_up(d.n, width), PANELS_PER_TASK * width);
    d.height = round_up(max_i64(TASK_WORK / each, 192), 12);
    d.down = divide_up(d.m, d.height);
    d.across = divide_up(d.n, PANELS_PER_TASK * width);
    d.panel_bytes = d.depth * width * (int64_t)dtype_size(work->out.dtype);
    int workers = workers_for((double)(items * d.m * d.across) * (double)each / 8);
    Buffer *scratch = buffer_new(c, (size_t)(workers * d.panel_bytes));
    if (!scratch) return false;
    d.scratch = scratch->data;
    bool ok = parallel_for(c, items * d.down * d.across, workers, measure_tile, &d);
    buffer_release(scratch);
    return ok;
}
