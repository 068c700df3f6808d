/* forward.c: forward mode. Most kinds of node are linear, and do to tangents what they did to
 * values. */
#include "transform/routines.h"
#include "transform/rules.h"
#include "transform/sweep.h"

static Tensor *through_map(Ctx *c, const Slopes *slopes, const Origin *origin,
                           Tensor *const *tangents) {
    Tensor *total = NULL;
    for (int i = 0; i < origin->count && !failed(c); i++)
        if (tangents[i]) add_term(c, &total, along_slope(c, slopes, origin, i, tangents[i], false));
    Shape shape = tensor_shape(origin->result);
    tensor_replace(&total, tensor_cast(c, total, origin->result->dtype));
    tensor_replace(&total, tensor_broadcast(c, total, &shape));
    return total;
}

static Tensor *through_product(Ctx *c, const Origin *origin, Tensor *const *tangents) {
    Tensor *total = tangents[0] ? tensor_matmul(c, tangents[0], origin->inputs[1]) : NULL;
    if (tangents[1]) add_term(c, &total, tensor_matmul(c, origin->inputs[0], tangents[1]));
    return total;
}

/* `in` has the node's own indices and masks, and a tangent for each other input. */
static Tensor *repeat_linear(Ctx *c, const Origin *origin, Tensor *const *in) {
    int axis = origin->axis, count = origin->count;
    Layout region;
    if (origin->kind == NODE_VIEW || origin->kind == NODE_UPDATE) region = origin_region(origin);
    switch (origin->kind) {
    case NODE_VIEW: return tensor_view(c, in[0], &region);
    case NODE_CAST: return tensor_cast(c, in[0], origin->result->dtype);
    case NODE_REDUCE: return tensor_reduce(c, FOLD_SUM, in[0], origin->axes, true);
    case NODE_SCAN: return tensor_scan(c, FOLD_SUM, in[0], axis);
    case NODE_CONCAT: return tensor_concat(c, in, count, axis);
    case NODE_UPDATE: return tensor_update(c, in[0], &region, in[1]);
    case NODE_GATHER: return tensor_gather(c, in[0], axis, in + 1, count - 1);
    case NODE_COMPRESS: return tensor_compress(c, in[0], in[1], origin->result->dims[0]);
    default: return tensor_scatter_by(c, origin->op, in[0], axis, in + 2, count - 2, in[1]);
    }
}

static Tensor *push_forward(Ctx *c, const void *slopes, const Origin *origin,
                            Tensor *const *tangents) {
    if (origin->kind == NODE_MAP) return through_map(c, slopes, origin, tangents);
    if (origin->kind == NODE_MATMUL) return through_product(c, origin, tangents);
    if (origin->kind == NODE_ROUTINE) return routine_push(c, slopes, origin, tangents);
    if (origin_is_alias(origin)) return tensor_to(c, tangents[1], origin->result->site);
    if (is_other_fold(origin)) return refuse_derivative(c, origin);
    Tensors in = {0};
    for (int i = 0; i < origin->count && !failed(c); i++) {
        Tensor *input = origin->inputs[i];
        tensors_add(c, &in,
                    tangents[i]                      ? tensor_retain(tangents[i])
                    : dtype_is_inexact(input->dtype) ? tensor_zeros_like(c, input)
                                                     : tensor_retain(input));
    }
    Tensor *result = failed(c) ? NULL : repeat_linear(c, origin, in.items);
    tensors_free(&in);
    return result;
}

bool transform_forward(Ctx *c, const Trace *trace, const Slopes *slopes, const Tensors *outputs,
                       const Tensors *tangents, Tensors *results) {
    bool ok = sweep(c, &(Sweep){trace, true, push_forward, slopes}, tangents, outputs, results);
    for (size_t i = 0; ok && i < results->count; i++)
        ok = results->items[i] || (results->items[i] = tensor_zeros_like(c, outputs->items[i]));
    return ok;
}
