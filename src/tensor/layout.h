/* layout.h: shapes, and the affine index maps that every view is made of. */
#pragma once

#include "base/context.h"

enum { MAX_RANK = 32 };

typedef uint32_t Axes; /* a set: bit i stands for axis i */

static inline Axes all_axes(int rank) { return (Axes)(((uint64_t)1 << rank) - 1); }
static inline bool has_axis(Axes axes, int axis) { return axes >> axis & 1; }

/* GCC builds a result in its place only if the type is as aligned as it would make a local. */
typedef struct {
    _Alignas(16) int rank;
    int64_t dims[MAX_RANK];
} Shape;

/* Element i of the view is element offset + sum(i[k] * strides[k]) of something that is numbered
 * in row-major order. Strides count elements, and may be negative or zero. */
typedef struct {
    Shape shape;
    int64_t strides[MAX_RANK];
    int64_t offset;
} Layout;

/* The number of elements, or -1 if a size is negative or 16-byte elements would overflow. */
int64_t shape_size(const Shape *shape);
bool shape_equal(const Shape *a, const Shape *b);

/* Widens `into` to the broadcast of both. False, with no error set, if there is none. */
bool shape_broadcast(Shape *into, const Shape *other);

/* Far quicker than assignment, which copies all MAX_RANK axes. */
static inline void layout_copy(Layout *to, const Layout *from) {
    to->offset = from->offset;
    to->shape.rank = from->shape.rank;
    for (int i = 0; i < from->shape.rank; i++) {
        to->shape.dims[i] = from->shape.dims[i];
        to->strides[i] = from->strides[i];
    }
}

Layout layout_dense(const Shape *shape);
bool layout_is_dense(const Layout *layout); /* row-major without gaps, at any offset */

/* Given `outer`, which numbers the elements of the view `inner`, rewrites it to number what
 * `inner` is a view of. False, and `outer` unchanged, if no layout can say that. */
bool layout_compose(Layout *outer, const Layout *inner);

/* Drops axes of size 1 and merges neighbours that step as one. The element order is kept. */
void layout_simplify(Layout *layout);

/* The axes in `axes` alone, at offset 0. */
Layout layout_of_axes(const Layout *layout, Axes axes);

/* How many elements differ in some index whose stride is not zero. */
int64_t layout_distinct(const Layout *layout);

typedef struct {
    int64_t first, last;
} Extent;
Extent layout_extent(const Layout *layout); /* the least and greatest of the places it shows */

/* Where the element with this row-major index lies. */
int64_t layout_locate(const Layout *layout, int64_t index);

static inline int64_t min_i64(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max_i64(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
static inline int64_t round_up(int64_t a, int64_t unit) { return divide_up(a, unit) * unit; }
