/* linalg_loops.h: the inner loops of src/device/linalg, for f32 and f64. */
#pragma once

#include <math.h>

#include "device/cpu/loops.h"

typedef enum { WHOLE, LOWER, UPPER } Triangle;

/* Small matrices, one in each lane of a vector, so that scalar algorithms run on all at once and
 * no lane affects another. `cells` has `rows` by `width` vectors, and `count` lanes are in use. */
enum { MOST_LANES = 16, MOST_LANE_ROWS = 32, MOST_ROTATED = 12 };
typedef uint32_t LaneMask;
typedef struct {
    char *cells;
    int rows, width, count;
} Lanes;

/* Cells from the top of a column on. Those outside `part` count as zeros. If it is reversed, the
 * matrix in memory has its rows and its columns in the opposite order. */
typedef struct {
    int column, rows, columns;
    Triangle part;
    bool is_reversed;
} LaneBlock;

/* A matrix on its way to two diagonals. Its sides are padded with zeros to multiples of CHUNK, and
 * its chunks of columns are dealt to the shares in turn. The reflectors of a step are applied
 * during the sweep of the next, which reads every element anyway. */
enum { CHUNK = 16 };
typedef struct {
    int rows, columns, shares, step;
    void *matrix;
    int64_t pitch;
    void *u;                  /* the reflector of the step's column */
    void *last_u, *y, *x, *v; /* the matrix has yet to lose outer(last_u, y) + outer(x, v) */
    void *row, *sums;         /* from a sweep: the step's row, and a vector from each share */
    void *diagonal, *beside, *left_taus, *right_taus;
    Plane left, right; /* a row for each reflector, unless they are not kept */
} Condensing;

/* A step is `begin`, and then unless it is the last, `sweep` for every share and `end`. */
typedef struct {
    void (*begin)(Condensing *state);
    void (*sweep)(const Condensing *state, int share);
    void (*end)(Condensing *state);
} CondenseLoops;

enum { WIDEST_PANEL_BYTES = 256 };

typedef struct LinalgLoops {
    /* The greatest size in dense rows, or NaN if any is. */
    double (*largest)(Plane plane, int rows, int64_t columns);

    /* Each mask has the lanes that are not finite, or that the algorithm failed in. */
    int lanes;
    LaneMask (*take)(const Lanes *lanes, LaneBlock block, const char *const *starts,
                     int64_t row_stride, int64_t column_stride);
    void (*give)(const Lanes *lanes, LaneBlock block, char *out, int64_t lane_stride);
    void (*set_identity)(const Lanes *lanes, int column); /* from there on */
    /* These two solve for the columns beside a square. The first keeps its determinant. */
    void (*eliminate)(const Lanes *lanes);
    LaneMask (*substitute)(const Lanes *lanes);
    LaneMask (*cholesky)(const Lanes *lanes);
    LaneMask (*qr)(const Lanes *lanes, int columns); /* q takes the place of an identity after r */
    LaneMask (*eigenvalues)(const Lanes *lanes);     /* these two leave them in the first row */
    LaneMask (*singular_values)(const Lanes *lanes);

    CondenseLoops tridiagonal, bidiagonal;

    /* These work on a panel, whose rows are dense, aligned and this wide. */
    int panel_width;
    /* panel = inv(a) @ panel, for a lower triangle, whose diagonal may be taken as ones. */
    void (*substitute_panel)(Plane panel, Plane a, int rows, bool has_ones);
    /* From the rows of `a` to the columns of a panel of `depth` rows. */
    void (*distances)(Plane out, Plane a, const char *panel, int64_t rows, int64_t depth,
                      int columns, double order);
} LinalgLoops;
