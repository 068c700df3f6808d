/* window.c: the routines of window.h, each as a sweep. */
#include <string.h>

#include "device/cpu/routines.h"
#include "device/cpu/sweep.h"

static bool fold(Ctx *c, const Work *work, TileKind kind, bool transposed, double fill) {
    return sweep_run(c, &(Sweep){.work = work,
                                 .kind = kind,
                                 .transposed = transposed,
                                 .fill = fill,
                                 .sources = {&work->in[0]},
                                 .results = &work->out,
                                 .weights = &work->in[1],
                                 .bias = work->count > 2 ? &work->in[2] : NULL});
}

bool cpu_window_sum(Ctx *c, const Work *work) { return fold(c, work, TILE_SUM, false, 0); }

bool cpu_window_spread(Ctx *c, const Work *work) { return fold(c, work, TILE_SUM, true, 0); }

bool cpu_window_max(Ctx *c, const Work *work) {
    return fold(c, work, TILE_MAX, false, after_window(&work->routine)->real);
}

bool cpu_window_argmax(Ctx *c, const Work *work) {
    return fold(c, work, TILE_ARGMAX, false, after_window(&work->routine)->real);
}

bool cpu_window_route(Ctx *c, const Work *work) {
    return sweep_run(c, &(Sweep){.work = work,
                                 .kind = TILE_ROUTE,
                                 .transposed = true,
                                 .sources = {&work->in[0], &work->in[1]},
                                 .results = &work->out});
}

bool cpu_window_weights(Ctx *c, const Work *work) {
    const Array *out = &work->out;
    memset(array_start(out), 0, (size_t)shape_size(&out->layout.shape) * dtype_size(out->dtype));
    return sweep_run(c, &(Sweep){.work = work,
                                 .kind = TILE_WEIGHTS,
                                 .sources = {&work->in[0]},
                                 .results = &work->in[1],
                                 .weights = out});
}
