#include "tensor/routine.h"

#include "tensor/node.h"
#include "tensor/systems.h"

const RoutineInfo routines[ROUTINE_COUNT] = {
#define ROUTINE(name, inputs, rules, phrase) {#name, inputs, rules, phrase},
#include "tensor/routines.def"
};

static bool find_batch(Ctx *c, Tensor *const *inputs, const int *ranks, int count, Shape *batch) {
    batch->rank = 0;
    for (int i = 0; i < count; i++) {
        Shape own = tensor_shape(inputs[i]);
        own.rank -= ranks[i];
        if (!shape_broadcast(batch, &own))
            return refuse(c, ERR_SHAPE, "the leading axes of %s and %s do not broadcast",
                          tensor_type(inputs[0]).text, tensor_type(inputs[i]).text);
    }
    return true;
}

static bool has_room(Ctx *c, int rank) {
    return rank <= MAX_RANK ||
           refuse(c, ERR_LIMIT, "that would pass the highest rank, %d", MAX_RANK);
}

/* With axes of size 1 in front. */
static Tensor *raised(Ctx *c, Tensor *t, int rank) {
    if (!has_room(c, rank)) return NULL;
    Shape shape = {.rank = rank};
    for (int i = 0, added = rank - t->rank; i < rank; i++)
        shape.dims[i] = i < added ? 1 : t->dims[i - added];
    return tensor_reshape(c, t, &shape);
}

Tensor *tensor_routine(Ctx *c, const Routine *routine, Tensor *const *inputs, const int *ranks,
                       int count, DType dtype, const Shape *core) {
    Shape shape;
    if (!find_batch(c, inputs, ranks, count, &shape) || !has_room(c, shape.rank + core->rank))
        return NULL;
    Routine batched = *routine;
    batched.batch_rank = shape.rank;
    for (int i = 0; i < core->rank; i++) shape.dims[shape.rank++] = core->dims[i];
    for (int i = 0; i < count; i++)
        if (!inputs[i]->size) return tensor_full(c, dtype, &shape, (Scalar){{0}});
    if (systems_can_join(routine, inputs, &shape)) return systems_join(c, routine, inputs, &shape);

    Tensors aligned = {0};
    bool ok = true;
    for (int i = 0; ok && i < count; i++)
        ok = tensors_add(c, &aligned, raised(c, inputs[i], batched.batch_rank + ranks[i]));
    Tensor *t = ok ? node_new_routine(c, &batched, dtype, &shape, aligned.items, count) : NULL;
    tensors_free(&aligned);
    return trace_node(c, t);
}
