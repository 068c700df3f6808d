/* sweep.h: takes a window over an array, a tile of places at a time.
 *
 * What a tile needs is first copied to a small *stage*, with its padding. Along each axis the stage
 * has a few *strands*, each holding every stride-th element from some start. A tap then reads
 * neighbouring elements of one strand for neighbouring places, whatever the stride, the dilation
 * and the layout. Taps share a strand unless they are so far apart that one each takes less room.
 *
 * A tile that meets no padding, and whose lanes are neighbours already, is read where it lies.
 *
 * A transposed sweep goes from the places back to the elements. Those that are a stride apart form
 * a *phase*, which meets only some of the taps, at a stride of 1. So it gathers too, and each
 * result is written once, by one thread, with its taps in order. */
#pragma once

#include "device/cpu/window_loops.h"
#include "device/work.h"
#include "tensor/window.h"

/* Axis 0 is the last batch axis, so that one tile can hold many small planes. */
enum { MAX_SWEEP_RANK = 1 + MAX_WINDOW_RANK };

typedef struct {
    WindowAxis window;
    int64_t results, phases; /* a phase has up to `places` of the results */
    int64_t places, tile;
    int64_t strands, length;     /* of each strand */
    int64_t strand_pitch, pitch; /* on the stage */
    int64_t result_pitch;        /* from one result to the next, as is this: */
    Filter filter_pitch;
    int64_t tap_pitch; /* among the weights */
} SweepAxis;

typedef struct {
    const Work *work;
    TileKind kind;
    bool transposed;
    double fill;
    const Array *sources[2], *results, *weights, *bias; /* NULL if the kind has none */

    /* sweep_run works out the rest. */
    const WindowLoops *loops;
    int64_t element_size, taps, phases, stage_size;
    int rank, batch_axis; /* -1 if the batch is one item */
    bool weight_per_lane;
    bool slides; /* a bundle is a column of spots, as Tile.row says */
    SweepAxis axes[MAX_SWEEP_RANK];
} Sweep;

bool sweep_run(Ctx *c, Sweep *s);

/* The rest is for sweep.c, from sweep_plan.c. */

void sweep_plan(Sweep *s);

/* Makes the source itself the stage of a planned sweep. False if it cannot serve. */
bool sweep_in_place(Sweep *s);

/* The size and the stride, along an axis of the sweep, of one of its arrays. */
int64_t sweep_size(const Sweep *s, const Array *array, int axis);
int64_t sweep_stride(const Sweep *s, const Array *array, int axis);

/* At place i, a tap meets element i * sweep_step + sweep_origin of the source. */
static inline int64_t sweep_step(const Sweep *s, const SweepAxis *a) {
    return s->transposed ? 1 : a->window.stride;
}

static inline int64_t sweep_origin(const Sweep *s, const SweepAxis *a, int64_t tap) {
    int64_t offset = tap * a->window.dilation - a->window.before;
    return s->transposed ? -divide_down(offset, a->window.stride) : offset;
}
