#include "tensor/systems.h"

#include "base/memory.h"
#include "tensor/linalg.h"

enum { MOST_ELEMENTS = 1 << 28 /* well within what LAPACK can count */ };

bool systems_can_join(const Routine *routine, Tensor *const *inputs, const Shape *result) {
    if (routine->id != ROUTINE_solve && routine->id != ROUTINE_solve_triangular) return false;
    double size = 1;
    for (int i = 0; i < result->rank; i++) size *= (double)result->dims[i];
    return inputs[MATRIX]->rank < inputs[RIGHT_SIDE]->rank && size <= MOST_ELEMENTS &&
           size * (double)dtype_size(inputs[MATRIX]->dtype) <= (double)mem_limit() / 8;
}

Tensor *systems_join(Ctx *c, const Routine *routine, Tensor *const *inputs, const Shape *result) {
    int inner = result->rank - 2; /* where that axis goes: after the rows, before the columns */
    Tensor *t = tensor_move_axis(c, inputs[RIGHT_SIDE], 0, inner);
    if (!t) return NULL;
    Shape joined = tensor_shape(t), apart = *result;
    joined.dims[inner] *= joined.dims[inner + 1];
    joined.rank--;
    for (int i = 0; i < inner; i++) apart.dims[i] = result->dims[i + 1];
    apart.dims[inner] = result->dims[0];
    if (!tensor_replace(&t, tensor_reshape(c, t, &joined))) return NULL;
    Shape core = {2, {t->dims[inner - 1], t->dims[inner]}};
    Tensor *system[] = {inputs[MATRIX], t};
    tensor_replace(&t, tensor_routine(c, routine, system, (int[]){2, 2}, 2, t->dtype, &core));
    tensor_replace(&t, tensor_reshape(c, t, &apart));
    tensor_replace(&t, tensor_move_axis(c, t, inner, 0));
    return t;
}
