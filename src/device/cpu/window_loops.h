/* window_loops.h: the inner loops of stencils, pooling and depthwise convolution.
 * They know no geometry. sweep.h copies a tile's elements to a stage, in such a way that each tap
 * of a vector of results is one load at a fixed distance. Distances count elements. */
#pragma once

#include "device/cpu/loops.h"

typedef struct {
    int64_t to;   /* among the results */
    int64_t from; /* on the stage */
    int lanes;
} Spot; /* of one vector */

enum {
    BUNDLE = 8,
    LONGEST_SLIDE = 4,
    SHORT_SUM = 128, /* more taps are summed so many at a time, to keep the rounding errors small */
};

typedef struct {
    int64_t weights, bias;
} Filter; /* where those of some spots start */

/* Vectors that have the same filter. Those that only fill it up have no lanes. */
typedef struct {
    Spot spots[BUNDLE];
    Filter filter;
} Bundle;

typedef struct {
    int64_t from, weight; /* added to those of a spot and of its bundle */
    int slide;            /* so many taps from this one on lie a row apart, within one short sum */
} Tap;

typedef struct {
    const void *stage, *bias; /* the second may be NULL */
    void *results, *weights;
    const Bundle *bundles;
    const Tap *taps;
    int64_t bundle_count, tap_count;
    int64_t step;         /* between the results of neighbouring lanes */
    int64_t row;          /* if not 0, the spots of each bundle lie this far apart, idle ones too */
    int64_t second_stage; /* how far on it lies */
    bool weight_per_lane;
} Tile;

typedef enum {
    TILE_SUM, /* these three fold the products of the elements and the weights */
    TILE_MAX,
    TILE_ARGMAX,  /* the first, as a float */
    TILE_ROUTE,   /* sums the elements for which the second stage has the number of the tap */
    TILE_WEIGHTS, /* reads the results, and adds their products with the elements to the weights */
    TILE_KINDS,
} TileKind;

/* Planes of rows, on their way to a stage. The pitches are in bytes. */
typedef struct {
    Plane to, from;
    int64_t to_pitch, from_pitch;
    int64_t planes, rows, columns;
} Delivery;

typedef struct WindowLoops {
    int lanes;
    void (*fill)(void *stage, int64_t count, double value);
    /* To dense rows, each of which it follows with up to a vector of `value`. */
    void (*copy)(const Delivery *delivery, double value);
    void (*run[TILE_KINDS])(const Tile *tile);
} WindowLoops;
