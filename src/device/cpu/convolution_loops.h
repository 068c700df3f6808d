/* convolution_loops.h: the inner loops of convolution, for one float type. Offsets and pitches
 * count elements. Places come in whole vectors, so rows need room for that. */
#pragma once

#include "device/cpu/loops.h"

/* Planes of rows, somewhere in memory. */
typedef struct {
    char *data;
    int64_t plane, row, column;
} Brick;

/* The rows of a matrix are dense, and `pitch` apart. */
typedef struct {
    char *data;
    int64_t pitch;
} Rows;

/* The rows of a matrix that lie anywhere, and may overlap. */
typedef struct {
    const char *data;
    const int64_t *offsets;
    int64_t count;
} Taps;

typedef void BrickCopy(Brick to, Brick from, int64_t planes, int64_t rows, int64_t columns);

enum { WINOGRAD_POINTS = 16 };

typedef struct ConvolutionLoops {
    int64_t height, width; /* of the block of sums that stays in registers */
    /* To dense rows; from dense rows; and from those, but only over what is not finite. */
    BrickCopy *fetch, *put, *mend;
    void (*add)(char *to, const char *from, int64_t count);

    /* sums[f, p] = weights[f, :] @ taps[:, p], plus what it held if `adds`, or else any bias[f]. */
    void (*multiply)(Rows sums, Rows weights, Taps taps, int64_t filters, int64_t places, bool adds,
                     const char *bias);
    /* sums[t, f] += taps[t, places] @ panel[:, f]. The panel is `width` wide. */
    void (*correlate)(Rows sums, Taps taps, const int64_t *places, int64_t count, const char *panel,
                      int64_t filters);

    /* Winograd's transforms. Each of the 16 points has a matrix, `apart` from the next. */
    void (*transform_data)(char *panels, int64_t apart, int64_t panel_pitch, Taps taps,
                           int64_t places);
    void (*transform_filter)(char *row, int64_t apart, const char *windows, int64_t sources);
    /* Gives two rows with two results for each place. False if some result is not finite. */
    bool (*transform_sums)(Rows results, const char *sums, int64_t apart, int64_t places,
                           const char *bias);
} ConvolutionLoops;
