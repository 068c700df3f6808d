/* series.h: the arrays of a figure, read as runs of doubles.
 * They are streamed, so a figure takes memory for its pixels and none for its data. It reads them
 * twice: to find their extent, and to draw them. */
#pragma once

#include <string.h>

#include "plot/scale.h"
#include "tensor/tensor.h"

/* One series, or for lines and points one in each column. The arrays are real. */
typedef struct {
    Tensor *y;
    Tensor *x;  /* broadcasts to the shape of `y`; NULL stands for the numbers of its rows */
    char *name; /* printable; may be NULL */
} Series;

static inline int64_t series_columns(const Series *s) { return s->y->rank > 1 ? s->y->dims[1] : 1; }

/* Consecutive elements, in row-major order. */
typedef struct {
    const char *bytes; /* unaligned: y, or x and y in turn */
    int64_t first, count;
    bool has_x;
} Run;

static inline double run_double(const Run *run, int64_t i) {
    double v;
    memcpy(&v, run->bytes + i * (int64_t)sizeof v, sizeof v);
    return v;
}
static inline double run_x(const Run *run, int64_t i) { return run_double(run, 2 * i); }
static inline double run_y(const Run *run, int64_t i) {
    return run_double(run, run->has_x ? 2 * i + 1 : i);
}

/* Runs are short, and Ctrl-C is answered between them. */
typedef void RunVisitor(void *state, Run run);
bool series_read(Ctx *c, const Series *s, RunVisitor *visit, void *state);

/* All the elements of a small array. Owned. */
double *series_copy(Ctx *c, Tensor *t);

/* Why an element has no place in a figure. */
typedef enum { ODD_NAN, ODD_INFINITY, ODD_MINUS_INFINITY, ODD_NOT_POSITIVE, ODDITIES } Oddity;

static inline Oddity oddity_of(double v) {
    return isnan(v)      ? ODD_NAN
           : isfinite(v) ? ODD_NOT_POSITIVE
           : v > 0       ? ODD_INFINITY
                         : ODD_MINUS_INFINITY;
}

typedef struct {
    Interval x, y; /* of the elements that have a place */
    int64_t placed, odd[ODDITIES];
} Survey;

bool series_survey(Ctx *c, const Series *all, size_t count, bool log_x, bool log_y, Survey *survey);
