/* slab.h: a patch of a convolution's data, copied so that each tap is one run of memory.
 *
 * The padding is written out, and a stride is undone by giving each of its phases a plane. A tap of
 * the window then lies a fixed distance from the *place* of its result, and places are neighbours,
 * so vectors run along them, across the ends of rows and images. The places between two rows are
 * computed and thrown away. Where they would be too many, every tap of an axis gets a plane. */
#pragma once

#include "device/convolution.h"
#include "device/cpu/convolution_loops.h"

/* The arrays of one item of a routine's batch. */
typedef struct {
    const ConvolutionLoops *loops;
    int64_t size; /* of an element */
    char *x, *w, *y, *bias;
} Operands;

typedef struct {
    int64_t outputs;       /* of a whole patch */
    int64_t phases, shift; /* tap t is in phase t % phases, t / phases * shift along */
    int64_t extent, pitch;
} SlabAxis;

typedef struct {
    Convolution v;
    SlabAxis axes[SLIDES];
    int64_t patches, plane, channel; /* the last two are pitches */
    int64_t places;                  /* at most, in whole blocks */
} Slab;

/* Some outputs along each axis. */
typedef struct {
    int64_t start[SLIDES], size[SLIDES];
    int64_t places; /* from the first to the last */
} Patch;

/* The cheapest with about `outputs` to a patch, or somewhat fewer, if each place takes so many
 * cycles for each channel and they come in blocks of `width`. */
Slab slab_plan(const Convolution *v, int64_t outputs, double cycles, int64_t width);

Patch slab_patch(const Slab *slab, int64_t index);

/* The elements that so many channels need. A block of places may reach past the last. */
static inline int64_t slab_room(const Slab *slab, int64_t channels) {
    return channels * slab->channel + 2 * GROUP;
}

/* Lists the distance of each tap of so many channels. */
void slab_list_taps(const Slab *slab, int64_t channels, int64_t *offsets);

/* Copies what lies inside x, for so many channels from `first` on. The padding is left alone. */
void slab_fill(const Slab *slab, const Operands *o, const Patch *patch, char *to, int64_t group,
               int64_t first, int64_t channels);

/* A sheet is the rows and columns of a patch at one image and layer. */
typedef struct {
    int64_t place, y; /* of its first result */
} Sheet;
static inline int64_t patch_sheets(const Patch *patch) {
    return patch->size[IMAGES] * patch->size[LAYERS];
}
Sheet slab_sheet(const Slab *slab, const Patch *patch, int64_t index);

/* The size of the fewest like parts of `total` that are within `most`. */
static inline int64_t even_share(int64_t total, int64_t most) {
    return divide_up(total, divide_up(total, max_i64(most, 1)));
}

/* Sets aside part of a worker's scratch space, and says where it starts. */
static inline int64_t set_aside(int64_t *used, int64_t bytes) {
    int64_t start = *used;
    *used += round_up(bytes, 64);
    return start;
}

/* At least `count`, and an odd number of cache lines, so that rows do not share cache sets. */
static inline int64_t odd_pitch(int64_t count) { return round_up(count, 16) | 16; }

/* How many filters a task takes: at most `most`, and fewer if workers would be idle. */
int64_t filters_per_task(const Slab *slab, const Operands *o, int64_t most, int workers);
