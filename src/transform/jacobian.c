/* jacobian.c: a Jacobian is a derivative, batched over the unit vectors: of the inputs in forward
 * mode, or of the outputs in reverse mode, whichever are fewer. */
#include <string.h>

#include "transform/transform.h"

typedef struct {
    const Trace *trace;
    const Slopes *slopes;
    const Tensors *outputs;
    bool forward;
} Jacobian;

static bool join_shapes(Ctx *c, Shape *shape, const Tensor *t) {
    if (shape->rank + t->rank > MAX_RANK)
        return refuse(c, ERR_LIMIT, "the Jacobian would pass the highest rank, %d", MAX_RANK);
    memcpy(shape->dims + shape->rank, t->dims, (size_t)t->rank * sizeof *t->dims);
    shape->rank += t->rank;
    return true;
}

static Tensor *unit_vectors(Ctx *c, const Tensor *like) {
    Shape shape = {1, {like->size}};
    if (!join_shapes(c, &shape, like)) return NULL;
    Tensor *across = tensor_iota(c, &(Shape){1, {like->size}});
    Tensor *t = tensor_iota(c, &(Shape){2, {like->size, 1}});
    tensor_replace(&t, tensor_binary(c, OP_equal, t, across));
    tensor_replace(&t, tensor_cast(c, t, like->dtype));
    tensor_replace(&t, tensor_reshape(c, t, &shape));
    tensor_release(across);
    return t;
}

/* The derivatives along each unit vector of `from[which]`, for all on the other side. */
static bool along_units(Ctx *c, const Jacobian *j, const Tensors *from, size_t which,
                        Tensors *batches) {
    const Tensor *like = from->items[which];
    Trace batch;
    Tensors seeds = {0}, derivatives = {0}, units = {0};
    Tensor *zeros = tensor_zeros_like(c, like);
    bool ok = trace_begin(c, &batch, false) && tensors_blank(c, &seeds, from->count) &&
              (seeds.items[which] = trace_input(c, &batch, zeros)) &&
              (j->forward ? transform_forward : transform_reverse)(
                  c, j->trace, j->slopes, j->outputs, &seeds, &derivatives) &&
              trace_stop(c, &batch) && tensors_add(c, &units, unit_vectors(c, like)) &&
              transform_batch(c, &batch, like->size, &derivatives, &units, batches);
    trace_end(&batch);
    tensor_release(zeros);
    tensors_free(&seeds);
    tensors_free(&derivatives);
    tensors_free(&units);
    return ok;
}

/* The axes of the output, then those of the input. */
static Tensor *arrange(Ctx *c, const Jacobian *j, Tensor *batch, const Tensor *output,
                       const Tensor *input) {
    Shape shape = tensor_shape(output);
    if (!join_shapes(c, &shape, input)) return NULL;
    Tensor *t = tensor_move_axis(c, batch, 0, j->forward ? batch->rank - 1 : 0);
    tensor_replace(&t, tensor_reshape(c, t, &shape));
    tensor_replace(&t, tensor_cast(c, t, input->dtype));
    return t;
}

static double total_size(const Tensors *list) {
    double size = 0;
    for (size_t i = 0; i < list->count; i++) size += (double)list->items[i]->size;
    return size;
}

bool transform_jacobian(Ctx *c, const Trace *trace, const Slopes *slopes, const Tensors *outputs,
                        Tensors *results) {
    const Tensors *inputs = &trace->inputs;
    Jacobian j = {trace, slopes, outputs, total_size(inputs) < total_size(outputs)};
    const Tensors *from = j.forward ? inputs : outputs;
    bool ok = tensors_blank(c, results, outputs->count * inputs->count);
    for (size_t which = 0; ok && which < from->count; which++) {
        Tensors batches = {0};
        ok = along_units(c, &j, from, which, &batches);
        for (size_t other = 0; ok && other < batches.count; other++) {
            size_t out = j.forward ? other : which, in = j.forward ? which : other;
            ok = tensor_replace(
                &results->items[out * inputs->count + in],
                arrange(c, &j, batches.items[other], outputs->items[out], inputs->items[in]));
        }
        tensors_free(&batches);
    }
    return ok;
}
