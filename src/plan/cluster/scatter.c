/* scatter.c: many values into a smaller array, as in the gradient of an embedding.
 * The bits depend on the order of the values, so the array passes through the peers in turn. */
#include "plan/cluster/stage.h"
#include "plan/run.h"

typedef struct {
    Pass pass;
    const Tensor *root;
    Tensor **array;
} Scattering;

void pass_over_scatter(Pass *pass, const Tensor *t, Tensor *const *operands) {
    pass->shape = tensor_shape(operands[0]);
    pass_add(pass, operands[0], NULL);
    for (int k = 1; k < t->input_count - 1; k++) {
        Operand *indices = pass_add(pass, operands[k], NULL);
        for (int i = 0; i < indices->t->rank; i++) indices->axes[i] = (int8_t)(t->axis + i);
    }
}

/* The new node is all that holds the array, and so works in place. */
static bool scatter_parts(Ctx *c, Pass *pass, const Box *box, Tensor *const *parts) {
    (void)box;
    const Scattering *s = (Scattering *)pass;
    Tensor *inputs[MAX_PASS_OPERANDS] = {*s->array};
    for (int i = 0; i < pass->count; i++) inputs[i + 1] = parts[i];
    Box whole = box_whole(s->root);
    return tensor_replace(s->array, part_make(c, s->root, &whole, inputs, pass->count + 1)) &&
           materialise(c, *s->array);
}

static bool scatter_range(Ctx *c, const Stage *stage, Tensor **array) {
    const Tensor *root = stage->roots[0];
    Axes indexed = all_axes(root->inputs[2]->rank) << root->axis;
    PassOutcome outcome = PASS_AGAIN;
    while (outcome == PASS_AGAIN) {
        Scattering s = {
            {.ordered = indexed, .whole = ~indexed, .take = scatter_parts, .stores_parts = true},
            root,
            array};
        pass_over_scatter(&s.pass, root, stage->parts);
        outcome = pass_plan(c, &s.pass);
        if (outcome == PASS_READY) outcome = pass_run(c, &s.pass);
        pass_free(&s.pass);
    }
    return outcome == PASS_READY;
}

/* The peers compute their values side by side, before it is their turn. */
static bool take_turn(Ctx *c, Stage *stage) {
    int last = stage->pass.count - 1;
    for (int i = 0; i < last; i++)
        if (can_keep(stage->parts[i]) && !tensor_compute(c, stage->parts[i])) return false;
    int before = stage_neighbour(stage, -1), after = stage_neighbour(stage, 1);
    Tensor *array = before == NOBODY ? tensor_retain(stage->parts[last])
                                     : stage_receive_like(c, stage->roots[0], before);
    bool ok = array && scatter_range(c, stage, &array);
    int next = after == NOBODY ? LEADER : after;
    if (ok && next == seat.self)
        stage->results[0] = buffer_retain(array->buffer);
    else if (ok)
        ok = link_send_buffer(c, next, array->buffer);
    tensor_release(array);
    return ok;
}

bool stage_scatter(Ctx *c, Stage *stage) {
    if (stage->parts[0] && !take_turn(c, stage)) return false;
    if (seat.self == LEADER && !stage->results[0])
        stage->results[0] = link_receive_buffer(c, stage_last_peer(stage));
    return !failed(c);
}
