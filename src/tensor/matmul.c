/* matmul.c: NumPy's matmul, brought down to stacks of matrices of one compute type. */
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

static Tensor *as_stack(Ctx *c, Tensor *t, DType dtype, const Shape *own, const Shape *joint) {
    Tensor *stack = tensor_cast(c, t, dtype);
    tensor_replace(&stack, tensor_reshape(c, stack, own));
    tensor_replace(&stack, tensor_broadcast(c, stack, joint));
    return stack;
}

/* Inner and outer products are a multiply and a sum, which fuse, and sum more accurately. */
static Tensor *multiply_stacks(Ctx *c, Tensor *a, Tensor *b, const Shape *shape) {
    if (!a || !b) return NULL;
    int last = a->rank - 1;
    int64_t m = a->dims[last - 1], k = a->dims[last], n = b->dims[last];
    if (k == 0) return tensor_full(c, a->dtype, shape, (Scalar){{0}});
    if (k == 1) return tensor_binary(c, OP_multiply, a, b);
    if (m != 1 || n != 1)
        return node_new(c, NODE_MATMUL, a->dtype, shape, (Tensor *[]){a, b}, 2, NULL);
    Shape row = tensor_shape(a);
    Tensor *result = tensor_reshape(c, b, &row);
    tensor_replace(&result, tensor_binary(c, OP_multiply, a, result));
    tensor_replace(&result, tensor_reduce(c, FOLD_SUM, result, 1U << last, true));
    return result;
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
    Tensor *left = as_stack(c, a, compute, &a_own, &a_joint);
    Tensor *right = as_stack(c, b, compute, &b_own, &b_joint);
    Tensor *result = multiply_stacks(c, left, right, &product);
    tensor_replace(&result, tensor_cast(c, result, dtype));
    tensor_replace(&result, tensor_reshape(c, result, &shape));
    tensor_release(left);
    tensor_release(right);
    return result;
}
