/* matmul.c: NumPy's matmul, brought down to stacks of matrices of one compute type.
 * An operand of a product in f32 may stay a narrow float, which the device widens as it reads. */
#include <inttypes.h>

#include "tensor/node.h"

static Shape batch_of(const Tensor *t) {
    Shape batch = tensor_shape(t);
    batch.rank = t->rank > 2 ? t->rank - 2 : 0;
    return batch;
}

static Shape stack_of(Shape batch, int64_t rows, int64_t columns) {
    batch.dims[batch.rank++] = rows;
    batch.dims[batch.rank++] = columns;
    return batch;
}

/* Small matrices are quicker widened all at once. The loops for a matrix and a vector are for 16
 * bits. Transforms take a product to have the type of the operand that they follow. */
static bool stays_narrow(const Tensor *t, DType compute, int64_t rows, int64_t columns,
                         bool meets_vector) {
    enum { LEAST_MATRIX = 64 * 64, LEAST_SIDE = 32 };
    int bits = dtypes[t->dtype].bits;
    if (compute != DT_F32 || dtype_kind(t->dtype) != KIND_FLOAT || (bits != 8 && bits != 16))
        return false;
    if (t->traced & tracing.open & ~(Levels)CAPTURED) return false;
    return min_i64(rows, columns) >= LEAST_SIDE && (double)rows * (double)columns >= LEAST_MATRIX &&
           (bits == 16 || !meets_vector);
}

static Tensor *as_stack(Ctx *c, Tensor *t, DType dtype, const Shape *own, const Shape *joint) {
    Tensor *stack = tensor_cast(c, t, dtype);
    tensor_replace(&stack, tensor_reshape(c, stack, own));
    tensor_replace(&stack, tensor_broadcast(c, stack, joint));
    return stack;
}

/* The product of stacks of which one holds vectors, as a multiply and a sum. */
static Tensor *sum_products(Ctx *c, Tensor *a, Tensor *b) {
    int last = a->rank - 1;
    bool by_rows = b->dims[last] == 1;
    Shape turned = tensor_shape(by_rows ? b : a);
    turned.dims[by_rows ? last - 1 : last] = 1;
    turned.dims[by_rows ? last : last - 1] = a->dims[last];
    Tensor *result = tensor_reshape(c, by_rows ? b : a, &turned);
    tensor_replace(&result, tensor_binary(c, OP_multiply, by_rows ? a : b, result));
    tensor_replace(&result,
                   tensor_reduce(c, FOLD_SUM, result, 1U << (by_rows ? last : last - 1), true));
    return result;
}

/* Inner and outer products fuse, and sum more accurately. So does a vector times a matrix that
 * had to be `widened`, which saves storing that. */
static Tensor *multiply_stacks(Ctx *c, Tensor *a, Tensor *b, const Shape *shape, bool widened) {
    if (!a || !b) return NULL;
    int last = a->rank - 1;
    int64_t m = a->dims[last - 1], k = a->dims[last], n = b->dims[last];
    if (k == 0) return tensor_full(c, a->dtype, shape, (Scalar){{0}});
    if (k == 1) return tensor_binary(c, OP_multiply, a, b);
    /* Batching one side alone will make a matrix of it, so that stays a product. */
    bool is_inner = m == 1 && n == 1 && node_batches(a) == node_batches(b);
    if (widened ? m == 1 || n == 1 : is_inner) return sum_products(c, a, b);
    DType dtype = dtypes[a->dtype].compute;
    return trace_node(c, node_new(c, NODE_MATMUL, dtype, shape, (Tensor *[]){a, b}, 2, NULL));
}

/* Two vectors or matrices that fit, and need no conversion, need no views to make stacks either. */
static bool are_plain(const Tensor *a, const Tensor *b, int rank) {
    return a->rank == rank && b->rank == rank && a->dims[rank - 1] == b->dims[0] &&
           a->dtype == b->dtype && (a->dtype == DT_F32 || a->dtype == DT_F64);
}

static void *refuse_product(Ctx *c, const Tensor *a, const Tensor *b) {
    error_prefix(c, "cannot multiply %s @ %s: ", tensor_type(a).text, tensor_type(b).text);
    return NULL;
}

Tensor *tensor_matmul(Ctx *c, Tensor *a, Tensor *b) {
    if (!a || !b) return NULL;
    if (!a->rank || !b->rank) {
        fail(c, ERR_SHAPE, "an operand is a scalar");
        error_hint(c, "use * to scale an array");
        return refuse_product(c, a, b);
    }
    if (are_plain(a, b, 2))
        return multiply_stacks(c, a, b, &(Shape){2, {a->dims[0], b->dims[1]}}, false);
    if (are_plain(a, b, 1) && a->size > 1 && node_batches(a) == node_batches(b)) {
        Tensor *total = tensor_binary(c, OP_multiply, a, b);
        tensor_replace(&total, tensor_reduce(c, FOLD_SUM, total, all_axes(1), false));
        return total;
    }
    int64_t m = a->rank > 1 ? a->dims[a->rank - 2] : 1, k = a->dims[a->rank - 1];
    int64_t n = b->rank > 1 ? b->dims[b->rank - 1] : 1,
            b_k = b->dims[b->rank > 1 ? b->rank - 2 : 0];
    Shape a_batch = batch_of(a), b_batch = batch_of(b), batch = a_batch;
    if (k != b_k) fail(c, ERR_SHAPE, "inner sizes %" PRId64 " and %" PRId64 " differ", k, b_k);
    if (!shape_broadcast(&batch, &b_batch)) fail(c, ERR_SHAPE, "the leading axes do not broadcast");
    if (failed(c)) return refuse_product(c, a, b);

    Shape shape = batch;
    if (a->rank > 1) shape.dims[shape.rank++] = m;
    if (b->rank > 1) shape.dims[shape.rank++] = n;
    if (shape_size(&b_batch) == 1) { /* one tall product beats a stack of short ones */
        m *= shape_size(&a_batch);
        a_batch.rank = b_batch.rank = batch.rank = 0;
    }

    /* A sum of products of 0 and 1 never rounds back to 0, so bools can go by way of floats. */
    DType dtype = dtype_promote(a->dtype, b->dtype);
    DType compute = dtype_kind(dtype) == KIND_BOOL ? DT_F32 : dtypes[dtype].compute;
    Shape a_own = stack_of(a_batch, m, k), a_joint = stack_of(batch, m, k);
    Shape b_own = stack_of(b_batch, k, n), b_joint = stack_of(batch, k, n);
    Shape product = stack_of(batch, m, n);
    DType a_dtype = stays_narrow(a, compute, m, k, n == 1) ? a->dtype : compute;
    DType b_dtype = stays_narrow(b, compute, k, n, m == 1) ? b->dtype : compute;
    Tensor *left = as_stack(c, a, a_dtype, &a_own, &a_joint);
    Tensor *right = as_stack(c, b, b_dtype, &b_own, &b_joint);
    DType of_matrix = (n == 1 ? a : b)->dtype;
    bool widened =
        dtypes[of_matrix].compute != of_matrix && (n == 1 ? a_dtype : b_dtype) != of_matrix;
    Tensor *result = multiply_stacks(c, left, right, &product, widened);
    tensor_replace(&result, tensor_cast(c, result, dtype));
    tensor_replace(&result, tensor_reshape(c, result, &shape));
    tensor_release(left);
    tensor_release(right);
    return result;
}
