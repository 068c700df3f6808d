/* move.c: nodes that only move elements: concat, update, gather, scatter and compress. */
#include "tensor/node.h"

static void release_all(Tensor **tensors, int count) {
    for (int i = 0; i < count; i++) tensor_release(tensors[i]);
}

static bool joins(const Tensor *first, const Tensor *part, int axis) {
    if (part->rank != first->rank) return false;
    for (int i = 0; i < part->rank; i++)
        if (i != axis && part->dims[i] != first->dims[i]) return false;
    return true;
}

Tensor *tensor_concat(Ctx *c, Tensor *const *parts, int count, int axis) {
    if (count == 0) return fail(c, ERR_VALUE, "cannot concat no arrays");
    for (int i = 0; i < count; i++)
        if (!parts[i]) return NULL;
    if (count == 1) return tensor_retain(parts[0]);

    Shape shape = tensor_shape(parts[0]);
    DType dtype = parts[0]->dtype;
    for (int i = 1; i < count; i++) {
        if (!joins(parts[0], parts[i], axis))
            return fail(c, ERR_SHAPE,
                        "cannot concat %s and %s along axis %d: the other axes differ",
                        tensor_type(parts[0]).text, tensor_type(parts[i]).text, axis);
        shape.dims[axis] = min_i64(shape.dims[axis] + parts[i]->dims[axis], INT64_MAX / 2);
        dtype = dtype_promote(dtype, parts[i]->dtype);
    }

    Tensors inputs = {0};
    bool ok = tensors_blank(c, &inputs, (size_t)count);
    for (int i = 0; ok && i < count; i++)
        ok = (inputs.items[i] = tensor_cast(c, parts[i], dtype)) != NULL;
    Tensor *t = ok ? node_new(c, NODE_CONCAT, dtype, &shape, inputs.items, count, NULL) : NULL;
    if (t) t->axis = axis;
    tensors_free(&inputs);
    return trace_node(c, t);
}

/* As in NumPy, a value may have more axes than its place, if the extra ones have size 1. */
static Tensor *fit_value(Ctx *c, Tensor *value, DType dtype, const Shape *place) {
    Shape shape = {0};
    for (int i = 0; i < value->rank; i++)
        if (shape.rank || value->dims[i] != 1 || value->rank - i <= place->rank)
            shape.dims[shape.rank++] = value->dims[i];
    Shape joint = *place;
    if (!shape_broadcast(&joint, &shape) || !shape_equal(&joint, place))
        return fail(c, ERR_SHAPE, "cannot assign %s to %s: the shapes do not broadcast",
                    tensor_type(value).text, type_text(dtype, place).text);
    Tensor *fitted = tensor_cast(c, value, dtype);
    if (shape.rank != value->rank) tensor_replace(&fitted, tensor_reshape(c, fitted, &shape));
    tensor_replace(&fitted, tensor_broadcast(c, fitted, place));
    return fitted;
}

Tensor *tensor_update(Ctx *c, Tensor *t, const Layout *region, Tensor *value) {
    Tensor *fitted = t && value ? fit_value(c, value, t->dtype, &region->shape) : NULL;
    if (!fitted) return NULL;
    Shape shape = tensor_shape(t);
    Tensor *inputs[] = {t, fitted};
    Tensor *result =
        fitted->size == 0
            ? tensor_retain(t)
            : trace_node(c, node_new(c, NODE_UPDATE, t->dtype, &shape, inputs, 2, region));
    tensor_release(fitted);
    return result;
}

/* A u64 beyond i64 must stay out of range, not wrap round to count from the end. */
static Tensor *as_index(Ctx *c, Tensor *index, const Shape *shape) {
    Tensor *result = tensor_retain(index);
    if (index->dtype == DT_U64) {
        Tensor *largest = tensor_scalar(c, DT_U64, scalar_from_int(DT_U64, INT64_MAX));
        tensor_replace(&result, tensor_binary(c, OP_minimum, index, largest));
        tensor_release(largest);
    }
    tensor_replace(&result, tensor_cast(c, result, DT_I64));
    tensor_replace(&result, tensor_broadcast(c, result, shape));
    return result;
}

/* Fills `prepared`, which the caller releases, and gives the shape of what is picked. */
static bool prepare_indices(Ctx *c, const Tensor *t, int axis, Tensor *const *indices, int count,
                            Tensor **prepared, Shape *picked) {
    Shape joint = {0};
    for (int i = 0; i < count; i++) {
        if (!indices[i]) return false;
        Shape before = joint, shape = tensor_shape(indices[i]);
        if (!dtype_is_integer(indices[i]->dtype))
            return refuse(c, ERR_TYPE, "cannot index %s with %s: indices must be integers",
                          tensor_type(t).text, tensor_type(indices[i]).text);
        if (!shape_broadcast(&joint, &shape))
            return refuse(c, ERR_SHAPE, "cannot index %s: the indices %s and %s do not broadcast",
                          tensor_type(t).text, type_text(indices[0]->dtype, &before).text,
                          tensor_type(indices[i]).text);
    }
    if (t->rank - count + joint.rank > MAX_RANK)
        return refuse(c, ERR_LIMIT, "indexing would pass the highest rank, %d", MAX_RANK);

    picked->rank = 0;
    for (int i = 0; i < axis; i++) picked->dims[picked->rank++] = t->dims[i];
    for (int i = 0; i < joint.rank; i++) picked->dims[picked->rank++] = joint.dims[i];
    for (int i = axis + count; i < t->rank; i++) picked->dims[picked->rank++] = t->dims[i];
    for (int i = 0; i < count; i++)
        if (!(prepared[i] = as_index(c, indices[i], &joint))) return false;
    return true;
}

/* Whole rows of a packed array are picked as bytes, so that the other rows are never unpacked. */
static Tensor *gather_node(Ctx *c, Tensor **inputs, int axis, int count, Shape shape) {
    Tensor *t = inputs[0];
    int bits = dtypes[t->dtype].bits;
    bool as_bytes =
        node_shows_bytes(t) && axis + count < t->rank && t->dims[t->rank - 1] * bits % 8 == 0;
    if (as_bytes) {
        if (!(inputs[0] = tensor_bitcast(c, t, DT_U8))) return NULL;
        shape.dims[shape.rank - 1] = inputs[0]->dims[t->rank - 1];
    }
    Tensor *result = node_new(c, NODE_GATHER, inputs[0]->dtype, &shape, inputs, 1 + count, NULL);
    if (result) result->axis = axis;
    result = trace_node(c, result);
    if (as_bytes) {
        tensor_replace(&result, tensor_bitcast(c, result, t->dtype));
        tensor_release(inputs[0]);
    }
    return result;
}

Tensor *tensor_gather(Ctx *c, Tensor *t, int axis, Tensor *const *indices, int count) {
    Tensor *inputs[1 + MAX_RANK] = {t}, *result = NULL;
    Shape shape;
    if (t && prepare_indices(c, t, axis, indices, count, inputs + 1, &shape))
        result = gather_node(c, inputs, axis, count, shape);
    release_all(inputs + 1, count);
    return result;
}

static Tensor *scatter_node(Ctx *c, Op op, Tensor *t, int axis, Tensor *const *indices, int count,
                            Tensor *value) {
    Tensor *inputs[2 + MAX_RANK] = {t}, *result = NULL;
    Shape place;
    if (t && value && prepare_indices(c, t, axis, indices, count, inputs + 2, &place))
        inputs[1] = fit_value(c, value, t->dtype, &place);
    if (inputs[1]) {
        Shape shape = tensor_shape(t);
        result = node_new(c, NODE_SCATTER, t->dtype, &shape, inputs, 2 + count, NULL);
    }
    if (result) result->op = op, result->axis = axis;
    release_all(inputs + 1, 1 + count);
    return trace_node(c, result);
}

Tensor *tensor_scatter(Ctx *c, Tensor *t, int axis, Tensor *const *indices, int count,
                       Tensor *value) {
    return scatter_node(c, OP_copy, t, axis, indices, count, value);
}

Tensor *tensor_scatter_by(Ctx *c, Op op, Tensor *t, int axis, Tensor *const *indices, int count,
                          Tensor *value) {
    if (!t) return NULL;
    Tensor *result = tensor_cast(c, t, op == OP_copy ? t->dtype : dtypes[t->dtype].compute);
    tensor_replace(&result, scatter_node(c, op, result, axis, indices, count, value));
    tensor_replace(&result, tensor_cast(c, result, t->dtype));
    return result;
}

Tensor *tensor_compress(Ctx *c, Tensor *t, Tensor *mask, int64_t count) {
    if (!t || !mask) return NULL;
    bool fits = mask->dtype == DT_BOOL && mask->rank <= t->rank;
    for (int i = 0; fits && i < mask->rank; i++) fits = mask->dims[i] == t->dims[i];
    if (!fits)
        return fail(c, ERR_SHAPE, "cannot index %s with the mask %s: their sizes differ",
                    tensor_type(t).text, tensor_type(mask).text);
    if (t->rank - mask->rank == MAX_RANK)
        return fail(c, ERR_LIMIT, "indexing would pass the highest rank, %d", MAX_RANK);
    Shape shape = {1, {count}};
    for (int i = mask->rank; i < t->rank; i++) shape.dims[shape.rank++] = t->dims[i];
    Tensor *inputs[] = {t, mask};
    return trace_node(c, node_new(c, NODE_COMPRESS, t->dtype, &shape, inputs, 2, NULL));
}
