#include "plan/seams.h"

#include "plan/paging.h"
#include "plan/part.h"
#include "plan/run.h"
#include "tensor/map_guard.h"

enum {
    MOST_PARTS = 3,
    LEAST_BYTES = 1 << 19, /* a smaller copy stays in cache, and costs less than more launches */
    LEAST_RUN = 256,       /* elements, from one seam to the same in the next row */
    SMALL_PART = 8,        /* times smaller than the whole */
};

/* Whether storing what a part is made of costs no more than the concatenation would. */
static bool is_within_reach(Tensor *part, const Tensor *concat) {
    const Tensor *base = node_base(part);
    if (base->kind == NODE_FEED || node_unpacks(base)) return false;
    return base->kind == NODE_DATA || !part->size || base->size <= concat->size / SMALL_PART ||
           (base != part && base->size == concat->size);
}

Tensor *seams_need(const Plan *plan, Tensor *concat) {
    Shape shape = tensor_shape(concat);
    if (!device_is_host(plan->device) || concat->site || plan->launch.folded ||
        plan->joined_count == MAX_JOINED || concat->input_count > MOST_PARTS ||
        node_bytes(concat) < LEAST_BYTES || !shape_equal(&shape, &plan->launch.shape) ||
        size_of_axes(&shape, ~all_axes(concat->axis)) < LEAST_RUN)
        return concat;
    Tensor *needed = NULL;
    for (int i = 0; i < concat->input_count; i++) {
        Tensor *part = concat->inputs[i];
        if (!is_within_reach(part, concat)) return concat;
        if (part->size && node_base(part)->kind != NODE_DATA) needed = node_base(part);
    }
    return needed;
}

static void narrow_to(Layout *layout, const Box *box) {
    *layout = box_layout(box, layout);
    for (int i = 0; i < box->shape.rank; i++)
        if (box->shape.dims[i] == 1) layout->strides[i] = 0;
}

/* The part that holds the corner of the box. `*start` is where it begins, along the axis. */
static Tensor *part_at(const Tensor *concat, const Box *box, int64_t *start) {
    Tensor *const *part = concat->inputs;
    for (*start = 0; *start + (*part)->dims[concat->axis] <= box->start[concat->axis]; part++)
        *start += (*part)->dims[concat->axis];
    return *part;
}

static bool launch_box(Ctx *c, Plan *plan, Command *command, const Array *whole, const Box *box) {
    Launch *launch = &plan->launch;
    for (int i = 0; i < launch->operand_count; i++) launch->operands[i] = whole[i];
    for (const Joined *j = plan->joined; j < plan->joined + plan->joined_count; j++) {
        int64_t start;
        Tensor *part = part_at(j->concat, box, &start);
        Array *operand = &launch->operands[j->slot];
        *operand = (Array){node_base(part)->buffer, part->dtype, node_layout(part)};
        operand->layout.offset -= start * operand->layout.strides[j->concat->axis];
        if (!map_guard_admit(c, operand->buffer)) return false;
    }
    launch->shape = box->shape;
    for (int i = 0; i < launch->operand_count; i++) narrow_to(&launch->operands[i].layout, box);
    bool ok = engine_run(c, command);
    paging_note_launch(&plan->program, launch);
    return ok;
}

/* Cuts the box at the seams of each concatenation from the `first` on. */
static bool cut_box(Ctx *c, Plan *plan, Command *command, const Array *whole, Box box, int first) {
    if (first == plan->joined_count) return launch_box(c, plan, command, whole, &box);
    const Tensor *concat = plan->joined[first].concat;
    int64_t *corner = &box.start[concat->axis], *length = &box.shape.dims[concat->axis];
    for (int64_t end = *corner + *length, start; *corner < end; *corner += *length) {
        const Tensor *part = part_at(concat, &box, &start);
        *length = min_i64(end, start + part->dims[concat->axis]) - *corner;
        if (!cut_box(c, plan, command, whole, box, first + 1)) return false;
    }
    return true;
}

bool seams_launch(Ctx *c, Plan *plan, Command *command) {
    Launch *launch = &plan->launch;
    Box box = {.shape = launch->shape};
    Array whole[MAX_OPERANDS];
    for (int i = 0; i < launch->operand_count; i++) whole[i] = launch->operands[i];
    bool ok = cut_box(c, plan, command, whole, box, 0);
    for (int i = 0; i < launch->operand_count; i++) launch->operands[i] = whole[i];
    launch->shape = box.shape;
    return ok;
}
