/* window_loops.h: the inner loops of stencils, pooling and depthwise convolution.
 * They know no geometry. sweep.h copies a tile's elements to a stage, in such a way that each tap
 * of a vector of results is one load at a fixed distance. Distances count elements. */
#pragma once

#include "device/cpu/loops.h"

typedef struct {
    int64_t to;   /* among the results */
    int32_t from; /* on the stage */
    int32_t lanes;
} Spot; /* of one vector */

enum { BUNDLE = 8 };

/* Vectors that have the same weights. Those that only fill it up have no lanes. */
typedef struct {
    Spot spots[BUNDLE];
    int64_t weights;
} Bundle;

typedef struct {
    int64_t from, weight; /* added to those of a spot and of its bundle */
} Tap;

typedef struct {
    const void *stage;
    void *results, *weights;
    const Bundle *bundles;
    const Tap *taps;
    int64_t bundle_count, tap_count;
    int64_t step;         /* between the results of neighbouring lanes */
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

typedef struct WindowLoops {
    int lanes;
    void (*fill)(void *stage, int64_t count, double value);
    /* To dense rows, each of which it follows with up to a vector of `value`. */
    void (*copy)(Plane to, Plane from, int64_t rows, int64_t columns, double value);
    void (*run[TILE_KINDS])(const Tile *tile);
} WindowLoops;
