/* dense.h: matrices as LAPACK has them, by columns, and the ways in and out of them. */
#pragma once

#include "device/cpu/linalg_loops.h"
#include "device/linalg/desk.h"
#include "device/linalg/lapack.h"
#include "device/work.h"

typedef struct {
    DType dtype;
    char *data;
    int rows, columns, pitch;
} Dense;

/* A matrix as two arguments of LAPACK. */
#define AT(dense) (dense).data, INT((dense).pitch)

static inline char *dense_at(Dense a, int row, int column) {
    return a.data + ((int64_t)column * a.pitch + row) * (int64_t)dtype_size(a.dtype);
}

static inline Dense dense_block(Dense a, int row, int column, int rows, int columns) {
    return (Dense){a.dtype, dense_at(a, row, column), rows, columns, a.pitch};
}

static inline Dense dense_rows(Dense a, int first, int count) {
    return dense_block(a, first, 0, count, a.columns);
}

static inline Dense dense_columns(Dense a, int first, int count) {
    return dense_block(a, 0, first, a.rows, count);
}

static inline Plane dense_plane(Dense a) {
    ptrdiff_t size = (ptrdiff_t)dtype_size(a.dtype);
    return (Plane){a.data, size, a.pitch * size};
}

static inline int min_int(int a, int b) { return a < b ? a : b; }

/* A complex number is two reals to all that does not multiply it by another. */
static inline int parts_of(DType dtype) { return dtype == DT_C64 || dtype == DT_C128 ? 2 : 1; }
static inline DType part_type(DType dtype) {
    return dtype == DT_F32 || dtype == DT_C64 ? DT_F32 : DT_F64;
}

static inline double part_at(DType dtype, const void *parts, int64_t i) {
    return part_type(dtype) == DT_F32 ? ((const float *)parts)[i] : ((const double *)parts)[i];
}

static inline void part_set(DType dtype, void *parts, int64_t i, double value) {
    if (part_type(dtype) == DT_F32) {
        ((float *)parts)[i] = (float)value;
    } else {
        ((double *)parts)[i] = value;
    }
}

int64_t dense_room(int64_t rows, int64_t columns);
Dense dense_take(Desk *desk, int rows, int columns);

/* The matrix of an input, for an item of the batch. */
Plane input_plane(const Work *work, int input, int64_t item);

/* Copies `part` of a matrix, with zeros for the rest. Gives the size of the largest real or
 * imaginary part, which is finite only if all are, or -1 after an interrupt. */
double dense_load(Desk desk, Dense to, Plane from, Triangle part);

static inline Outcome loaded(double largest) {
    return largest < 0 ? STOPPED : isfinite(largest) ? DONE : NOT_FINITE;
}

/* The same, where only an interrupt matters. */
static inline bool dense_copy(Desk desk, Dense to, Plane from, Triangle part) {
    return loaded(dense_load(desk, to, from, part)) != STOPPED;
}

/* Loads, and then divides by a power of two, `*unit`, so that squares stay in range. */
Outcome dense_load_scaled(Desk desk, Dense to, Plane from, Triangle part, double *unit);

/* These write a result by rows, and move `*out` past it. The second multiplies reals by `unit`. */
bool dense_store(Desk desk, char **out, Dense from);
void store_reals(DType dtype, char **out, const void *reals, int count, double unit);

void dense_divide(Dense a, double divisor);

void dense_clear(Dense a);

/* Zeros, with ones on the diagonal that starts at row `first`. */
void dense_set_identity(Dense a, int first);

/* Zeros all but `part` of `a`, whose diagonal starts at row `first`. */
void dense_keep(Dense a, int first, Triangle part);

/* c = alpha * a @ b + beta * c. `how` has a letter for each operand: N as it is, or C for its
 * conjugate transpose. The second shares out the columns. */
void dense_product(Dense c, double alpha, const char *how, Dense a, Dense b, double beta);
bool dense_multiply(Desk desk, Dense c, double alpha, const char *how, Dense a, Dense b,
                    double beta);
