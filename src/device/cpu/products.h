/* products.h: a stack of matrix products, as matmul.c shares it with thin.c and blocked.c.
 * An operand has the dtype of the result, or is of a narrow float that computes in that. */
#pragma once

#include "device/cpu/transfer.h"

typedef struct {
    DType dtype;
    Plane plane;
    Layout batch;
} Stack;

typedef struct {
    DType dtype;
    int64_t m, k, n;
    Stack a, b;
    char *out; /* dense */
    bool adds; /* to what `out` holds */
} Products;

static inline int64_t products_count(const Products *p) { return shape_size(&p->a.batch.shape); }

static inline Plane stack_matrix(const Stack *stack, int64_t index) {
    Plane plane = stack->plane;
    int64_t offset;
    walk_run(&stack->batch, index, &offset);
    plane.data += offset * (int64_t)dtype_size(stack->dtype);
    return plane;
}

/* Adds to the tiles down and across each result, keeping them as square as it can, until they will
 * keep the workers equally busy. */
void products_even_out(const Products *p, int workers, int64_t *down, int64_t *across);

/* Copies a matrix of `dtype` as its compute type. The rows of `to` are dense. If it widens, they
 * are aligned, and are written up to the end of a GROUP. */
void copy_widened(Plane to, Plane from, DType dtype, int rows, int columns);

/* Whether the loops of thin.h can do these products, and are the best way to. */
bool thin_suits(const Products *p);
bool thin_multiply(Ctx *c, const Products *p);

/* For the dtypes that have the loops of blocked.h. */
bool blocked_multiply(Ctx *c, const Products *p, int workers);
