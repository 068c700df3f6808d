#include "plan/fuse.h"

#include <string.h>

#include "base/memory.h"
#include "plan/seams.h"
#include "tensor/mirror.h"
#include "tensor/node.h"

enum {
    STOP = -1,          /* in place of a step: plan->needed has been set */
    EVERY_INDEX = 0,    /* the access that reads a node of the kernel's shape in order */
    TINY = 256,         /* elements that cost less to recompute than a launch does */
    LAUNCH_COST = 4096, /* in elements */
    STORE_COST = 12,    /* of writing a vector and reading it back, in the units of ops.def */
    FOLD_COST = 2,
};

/* How the walk arrived at a node. */
typedef struct {
    int access;
    bool under_fold;
    bool shared;    /* something else may hold the node, and need it again */
    Tensor *viewed; /* the node to store if the next view cannot be folded into the access */
} Path;

static int emit(Plan *p, Tensor *t, Path path);

static int need(Plan *p, Tensor *t) {
    p->needed = t;
    return STOP;
}

/* The kernel is full: cut the graph above the largest part that fitted. */
static int overflow(Plan *p) { return need(p, p->largest ? p->largest : p->deepest); }

static bool same_layout(const Layout *a, const Layout *b) {
    return a->offset == b->offset &&
           memcmp(a->strides, b->strides, (size_t)a->shape.rank * sizeof *a->strides) == 0;
}

static int intern(Plan *p, Layout *access) {
    for (int i = 0; i < access->shape.rank; i++)
        if (access->shape.dims[i] == 1) access->strides[i] = 0;
    for (int i = 0; i < p->access_count; i++)
        if (same_layout(&p->accesses[i], access)) return i;
    layout_copy(&p->accesses[p->access_count], access);
    return p->access_count++;
}

/* The access that reads a dense array of one element for each row. */
static Layout each_row(const Shape *shape, Axes folded) {
    Layout access;
    access.shape.rank = shape->rank;
    access.offset = 0;
    for (int64_t i = shape->rank - 1, stride = 1; i >= 0; i--) {
        int64_t kept = has_axis(folded, (int)i) ? 1 : shape->dims[i];
        access.shape.dims[i] = shape->dims[i];
        access.strides[i] = kept == 1 ? 0 : stride;
        stride *= kept;
    }
    return access;
}

static Axes repeated_axes(const Layout *access) {
    Axes axes = 0;
    for (int i = 0; i < access->shape.rank; i++)
        axes |= (Axes)(access->strides[i] == 0 && access->shape.dims[i] > 1) << i;
    return axes;
}

/* Under a fold, only the results of other folds are kept by the row: the rest is read again. */
static bool is_per_row(const Plan *p, Path path) {
    Axes folded = p->launch.folded;
    return folded && !path.under_fold && (folded & ~repeated_axes(&p->accesses[path.access])) == 0;
}

/* Gives an equal earlier step if there is one. */
static int add_step(Plan *p, Step step) {
    Program *program = &p->program;
    int first = 0;
    for (int i = 0; i < step.arity; i++) first = step.args[i] > first ? step.args[i] : first;
    for (int i = first; i < program->count; i++)
        if (memcmp(&program->steps[i], &step, sizeof step) == 0) return i;
    program->steps[program->count] = step;
    return program->count++;
}

static int add_operand(Plan *p, Buffer *buffer, DType dtype, const Layout *layout, Tensor *output) {
    int slot = p->launch.operand_count++;
    Array *operand = &p->launch.operands[slot];
    operand->buffer = buffer;
    operand->dtype = dtype;
    layout_copy(&operand->layout, layout);
    p->sources[slot] = NULL;
    p->outputs[slot] = output;
    return slot;
}

static int add_store(Plan *p, Tensor *t, int value, const Layout *layout, bool per_row) {
    for (int i = 0; i < p->launch.operand_count; i++)
        if (p->outputs[i] == t) return i;
    int slot = add_operand(p, NULL, t->dtype, layout, t);
    add_step(p, (Step){STEP_STORE, t->dtype, .per_row = per_row, .slot = (uint8_t)slot, .arity = 1,
                       .args = {(uint16_t)value}});
    return slot;
}

static int emit_constant(Plan *p, Tensor *t) {
    Launch *launch = &p->launch;
    bool stored = t->kind == NODE_DATA, awaited = stored && buffer_is_awaited(t->buffer);
    Scalar value = awaited  ? (Scalar){{0}}
                   : stored ? scalar_load(t->dtype, t->buffer->data)
                            : t->value;
    Buffer *source = awaited || (stored && node_is_traced(t)) ? t->buffer : NULL;
    for (int i = 0; i < p->program.count; i++) {
        const Step *step = &p->program.steps[i];
        if (step->kind == STEP_CONSTANT && step->dtype == t->dtype &&
            p->constant_sources[step->slot] == source &&
            memcmp(launch->constants[step->slot].bytes, value.bytes, sizeof value) == 0)
            return i;
    }
    launch->constants[launch->constant_count] = value;
    p->constant_sources[launch->constant_count] = source;
    return add_step(p, (Step){STEP_CONSTANT, t->dtype, .slot = (uint8_t)launch->constant_count++});
}

static int emit_leaf(Plan *p, Tensor *t, Path path) {
    Tensor *stored = node_unpacks(t) ? t->inputs[0] : t;
    Buffer *buffer = stored->kind == NODE_DATA ? stored->buffer : NULL;
    if (stored != t && !buffer) return need(p, stored);
    StepKind kind = stored != t ? STEP_UNPACK : buffer ? STEP_LOAD : STEP_IOTA;
    Step leaf = {kind, t->dtype, .per_row = is_per_row(p, path)};
    const Layout *access = &p->accesses[path.access];
    for (int i = 0; i < p->program.count; i++) {
        const Step *step = &p->program.steps[i];
        if (step->kind != leaf.kind || step->dtype != leaf.dtype || step->per_row != leaf.per_row)
            continue;
        const Array *operand = &p->launch.operands[step->slot];
        if (operand->buffer == buffer && same_layout(&operand->layout, access)) return i;
    }
    leaf.slot = (uint8_t)add_operand(p, buffer, t->dtype, access, NULL);
    if (kind == STEP_LOAD) p->sources[leaf.slot] = t;
    return add_step(p, leaf);
}

static int emit_concat(Plan *p, Tensor *t, Path path) {
    Tensor *needed = path.access == EVERY_INDEX && !p->launch.carry ? seams_need(p, t) : t;
    if (needed) return need(p, needed);
    int slot = add_operand(p, NULL, t->dtype, &p->accesses[EVERY_INDEX], NULL);
    p->joined[p->joined_count++] = (Joined){t, slot};
    return add_step(p, (Step){STEP_LOAD, t->dtype, .slot = (uint8_t)slot});
}

/* The nearest pending reduction of which `t` is an elementwise function, and which `access`, if
 * given, would read by the row. */
static Tensor *find_fold(const Plan *p, Tensor *t, const Layout *access, int *budget) {
    if (--*budget < 0) return NULL;
    if (t->kind == NODE_REDUCE) {
        if (!access) return t;
        Shape shape = tensor_shape(t->inputs[0]);
        Layout rows = each_row(&shape, t->axes);
        bool fits = shape_equal(&shape, &p->launch.shape) && same_layout(&rows, access);
        return fits && (!p->launch.folded || p->launch.folded == t->axes) ? t : NULL;
    }
    Tensor *found = NULL;
    if (node_is_elementwise(t) || node_is_reshape(t))
        for (int i = 0; !found && i < t->input_count; i++)
            found = find_fold(p, t->inputs[i], access, budget);
    return found;
}

static Tensor *fold_below(const Plan *p, Tensor *t, const Layout *access) {
    int budget = 48;
    return find_fold(p, t, access, &budget);
}

Tensor *plan_fold_under(Tensor *t) { return fold_below(NULL, t, NULL); }

/* Whether a row stays in cache from its fold to its next use. Rows that are not along the last
 * axes are worked on side by side, so they must be shorter. */
static bool rows_fit(const Plan *p, Axes folded) {
    enum { LONGEST_COLUMN = 128 };
    const Shape *shape = &p->launch.shape;
    int64_t length = size_of_axes(shape, folded);
    bool trailing = size_of_axes(shape, ~all_axes(__builtin_ctz(folded))) == length;
    return length <= (trailing ? FOLD_PIECE : LONGEST_COLUMN);
}

/* A result that is small beside its input is stored whether or not anything will want it. */
static int add_fold(Plan *p, Tensor *t, int operand, Path path) {
    int step = add_step(p, (Step){STEP_FOLD, t->dtype, (uint8_t)t->fold, .per_row = true,
                                  .arity = 1, .args = {(uint16_t)operand}});
    p->folds++;
    bool small = t->inputs[0]->size > FOLD_LANES * t->size;
    if (t != p->root && (small || t->spent > 0))
        add_store(p, t, step, &p->accesses[path.access], true);
    return step;
}

static int emit_fold(Plan *p, Tensor *t, Path path) {
    bool by_row = p->by_row && !path.under_fold;
    if (p->launch.carry && t != p->root) return need(p, t);
    if (!fold_below(p, t, &p->accesses[path.access]) || !(by_row || rows_fit(p, t->axes)))
        return need(p, t);
    p->launch.folded = t->axes;
    p->launch.is_row_program |= !by_row;

    Tensor *input = t->inputs[0];
    int operand = emit(p, input, (Path){EVERY_INDEX, .under_fold = true});
    if (operand == STOP) return STOP;
    if (p->folds == MAX_FOLDS) return overflow(p);
    int step = add_fold(p, t, operand, path);
    if (p->launch.carry) return step;
    /* Other pending reductions of the same elements come along, for only their arithmetic. */
    for (Tensor *other = input->reductions; other && p->folds < MAX_FOLDS / 2; other = other->next)
        if (other != t && other != p->root && other->axes == t->axes && input->size > FOLD_PIECE &&
            input->size > FOLD_LANES * t->size)
            add_fold(p, other, operand, path);
    return step;
}

static bool is_large(const Tensor *t) { return node_bytes(t) >= 1 << 24; }

static bool can_afford(const Tensor *t) { return !mem_exceeds_share(node_bytes(t), KEPT_SHARES); }

/* Whether to compute an elementwise node inside this kernel although a view repeats it. */
static bool worth_repeating(const Plan *p, Tensor *base, Path path) {
    const Layout *access = &p->accesses[path.access];
    int64_t computed =
        is_per_row(p, path) ? size_of_axes(&access->shape, ~p->launch.folded) : p->size;
    if (computed <= TINY || computed < 2 * base->size || !can_afford(base)) return true;
    if (is_large(base) && computed / base->size <= STORE_COST / (base->cost + 1)) return true;
    Tensor *fold = fold_below(p, base, access);
    return fold && rows_fit(p, fold->axes);
}

static int emit_view(Plan *p, Tensor *t, Path path) {
    Layout access, region = node_region(t);
    layout_copy(&access, &p->accesses[path.access]);
    if (!layout_compose(&access, &region)) return need(p, path.viewed);
    Tensor *base = t->inputs[0];
    path.access = intern(p, &access);
    path.viewed = base;
    if (node_is_elementwise(base) && !worth_repeating(p, base, path)) return need(p, base);
    return emit(p, base, path);
}

/* A huge array that is made from little, such as all pairs of two lists, is better left unmade. */
static int store_cost(const Tensor *t) {
    enum { HUGE_BYTES = 1 << 28, SWELLING = 8 };
    bool swollen = node_bytes(t) >= HUGE_BYTES && (double)node_bytes(t) > SWELLING * t->pinned;
    return swollen ? 16 * STORE_COST : STORE_COST;
}

/* As with renting skis: store a node once recomputing it has cost as much as storing would. */
static bool worth_storing(const Plan *p, const Tensor *t, Path path) {
    if (t == p->root || !path.shared) return false;
    bool again_in_this_kernel = t->visit.plan == p->id && t->visit.access != path.access;
    bool wasteful = again_in_this_kernel
                        ? t->cost > store_cost(t) / 6 && 4 * p->size > t->size
                        : t->spent > p->root->spent && (t->spent + (double)p->size) * t->cost >=
                                                           store_cost(t) * (double)t->size;
    return wasteful && can_afford(t);
}

/* A long history goes first. In `total = f(x[i]) + total`, the terms would otherwise fill the
 * kernel on the way down, and each be stored while the rest of the sum is computed. */
static int first_input(const Tensor *t) {
    enum { MUCH_DEEPER = 8 };
    int first = 0;
    for (int i = 1; i < t->input_count; i++)
        if (node_base(t->inputs[i])->depth > node_base(t->inputs[first])->depth + MUCH_DEEPER)
            first = i;
    return first;
}

static int emit_elementwise(Plan *p, Tensor *t, Path path) {
    if (worth_storing(p, t, path)) return need(p, t);
    StepKind kind = t->kind == NODE_MAP    ? STEP_MAP
                    : t->kind == NODE_CAST ? STEP_CAST
                                           : STEP_BITCAST;
    Step step = {kind, t->dtype, kind == STEP_MAP ? t->op : 0, .arity = (uint8_t)t->input_count};
    bool varies = false, per_row = true, shared = path.shared && t != p->root;
    double wasted_before = p->wasted;
    path.shared = false;
    for (int n = 0, first = first_input(t); n < t->input_count; n++) {
        int i = (first + n) % t->input_count;
        int arg = emit(p, t->inputs[i], path);
        if (arg == STOP) return STOP;
        step.args[i] = (uint16_t)arg;
        if (p->program.steps[arg].kind == STEP_CONSTANT) continue;
        varies = true;
        per_row &= p->program.steps[arg].per_row;
    }
    /* In `v += f(x); x += v` the one node that is shared is always new, but its history is not. */
    if (t->spent > p->root->spent)
        p->wasted += (t->spent - p->root->spent) * (kind == STEP_MAP ? ops[t->op].cost : 1);
    if (shared && p->wasted - wasted_before >= store_cost(t) * (double)t->size && can_afford(t))
        return need(p, t);
    step.per_row = varies ? per_row : is_per_row(p, path);
    if ((kind == STEP_MAP && t->op == OP_copy) || node_is_alias(t)) return step.args[0];
    if (kind == STEP_MAP && t->op == OP_multiply && step.args[0] == step.args[1] &&
        t->dtype != DT_BOOL)
        step = (Step){kind, t->dtype, OP_square, step.per_row, .arity = 1, .args = {step.args[0]}};
    return add_step(p, step);
}

static bool is_full(const Plan *p) {
    /* Each node being visited may still add a step, and each fold a store besides. */
    return p->visits >= MAX_VISITS || p->program.count + p->depth >= MAX_STEPS - 3 * MAX_FOLDS ||
           p->launch.operand_count >= p->device->most_operands - MAX_FOLDS - 1 ||
           p->launch.constant_count == MAX_CONSTANTS || p->access_count == MAX_ACCESSES;
}

/* What a device cannot read, the host converts for it: see route_program. */
static bool is_import(const Plan *p, const Tensor *t) {
    if (t->kind != NODE_CAST || device_has(p->device, t->inputs[0]->dtype)) return false;
    NodeKind source = node_base(t->inputs[0])->kind;
    return device_has(p->device, t->dtype) && (source == NODE_DATA || source == NODE_FEED);
}

static int emit_new(Plan *p, Tensor *t, Path path) {
    /* A map takes a constant of rank 0 with no view, and that may have been stored since. If that
     * was on a device, to read it here would be to wait for it. */
    bool is_number = t->kind == NODE_DATA && !t->rank;
    if (t->kind == NODE_CONSTANT || (is_number && !buffer_is_away(t->buffer)))
        return emit_constant(p, t);
    if (is_number) path.access = intern(p, &(Layout){.shape = p->launch.shape});
    if (t->kind == NODE_DATA || t->kind == NODE_IOTA || node_unpacks(t))
        return emit_leaf(p, t, path);
    if (t->kind == NODE_VIEW) return emit_view(p, t, path);
    bool is_foreign = t->site && t->site != &p->device->site && !node_is_alias(t);
    if (t != p->root && (is_foreign || is_import(p, t))) return need(p, t);
    if (t->kind == NODE_REDUCE) return emit_fold(p, t, path);
    if (t->kind == NODE_CONCAT) return emit_concat(p, t, path);
    return node_is_elementwise(t) ? emit_elementwise(p, t, path) : need(p, t);
}

/* Whether the step made at the last visit will do: it has to be there when it is wanted. */
static bool already_emitted(const Plan *p, const Tensor *t, Path path) {
    if (t->visit.plan != p->id || t->visit.access != path.access) return false;
    bool per_row = p->program.steps[t->visit.step].per_row;
    return per_row ? !path.under_fold || p->launch.is_row_program : !is_per_row(p, path);
}

static int emit(Plan *p, Tensor *t, Path path) {
    if (already_emitted(p, t, path)) {
        t->visit.count++;
        return t->visit.step;
    }
    if (is_full(p)) return overflow(p);

    bool computes = node_is_elementwise(t) || t->kind == NODE_REDUCE;
    int visits_before = p->visits++;
    if (computes) p->deepest = t;
    path.shared |= t->refs > 1;
    p->depth++;
    int step = emit_new(p, t, path);
    p->depth--;
    if (step == STOP) return STOP;

    t->visit.count = t->visit.plan == p->id ? t->visit.count + 1 : 1;
    t->visit.plan = p->id;
    t->visit.access = path.access;
    t->visit.step = step;
    if (computes) p->inlined[p->inlined_count++] = t;
    if (computes && t != p->root && p->visits - visits_before > p->largest_visits) {
        p->largest = t;
        p->largest_visits = p->visits - visits_before;
    }
    return step;
}

/* The variables of a loop share one history: `x, y = x*x - y*y + a, 2*x*y + b`. Those that a map
 * passes on its way, and that are held from outside it, are stored too, the latest first. So are
 * those that are wanted next in any case, also among what follows a reduction. `access` is the
 * root's, and the stores have the room that more folds would take. */
static void store_companions(Plan *p, int access) {
    enum { LONG_HISTORY = 16 };
    for (int i = p->inlined_count - 1, stored = p->folds; i >= 0 && stored < MAX_FOLDS; i--) {
        Tensor *t = p->inlined[i];
        const Step *step = &p->program.steps[t->visit.step];
        bool whole =
            t->visit.access == access && t->size == p->root->size && step->per_row == p->by_row;
        bool outlasts =
            t->wanted || (!p->by_row && t->depth >= LONG_HISTORY && t->refs > t->visit.count);
        if (t == p->root || !outlasts || !whole ||
            (step->kind != STEP_MAP && step->kind != STEP_CAST) || !can_afford(t))
            continue;
        add_store(p, t, t->visit.step, &p->accesses[access], p->by_row);
        stored++;
    }
}

Tensor *plan_kernel(Plan *p, const Device *device, Tensor *root, const Layout *region,
                    Carry *carry) {
    static uint64_t plans;
    p->id = ++plans;
    p->device = device;
    p->root = root;
    p->wasted = 0;
    p->joined_count = 0;
    p->needed = p->largest = p->deepest = NULL;
    p->program.count = p->largest_visits = p->folds = p->depth = p->visits = 0;
    p->access_count = p->inlined_count = p->launch.operand_count = p->launch.constant_count = 0;

    /* If the root is a function of a reduction, the kernel runs over what is reduced. */
    Tensor *fold = region ? NULL : plan_fold_under(root);
    Launch *launch = &p->launch;
    launch->shape = tensor_shape(fold ? fold->inputs[0] : root);
    launch->folded = fold ? fold->axes : 0;
    launch->is_row_program = launch->in_place = false;
    launch->carry = carry;
    launch->operands = p->operands;
    launch->constants = p->constants;
    p->by_row = fold != NULL;
    p->size = shape_size(&launch->shape);

    Layout every = layout_dense(&launch->shape), rows = each_row(&launch->shape, launch->folded);
    intern(p, &every);
    int access = intern(p, &rows), value = emit(p, root, (Path){access, .viewed = fold});
    if (value == STOP) return p->needed;
    if (launch->folded && p->joined_count) return p->joined[0].concat; /* rows cannot be cut */
    if (!launch->folded || (fold && !carry)) store_companions(p, access);
    p->root_operand = add_store(p, root, value, region ? region : &rows, fold != NULL);
    return NULL;
}

/* Whether each element of an operand is read only where the root's is about to be written. */
static bool lies_under_root(const Plan *p, int slot) {
    const Array *operands = p->launch.operands, *in = &operands[slot];
    for (int i = 0; i < p->launch.operand_count; i++)
        if (i != slot && operands[i].buffer == in->buffer) return false;
    return dtype_size(in->dtype) == dtype_size(p->root->dtype) &&
           in->buffer->size == node_bytes(p->root) &&
           same_layout(&in->layout, &operands[p->root_operand].layout);
}

/* Ctrl-C has to wait for a kernel that works in place, so that must be about as quick as a copy. */
static bool is_quick(const Program *program) {
    enum { MOST_CYCLES = 256 };
    int cost = 0;
    for (int i = 0; i < program->count; i++)
        if (program->steps[i].kind == STEP_MAP) cost += ops[program->steps[i].op].cost;
    return cost <= MOST_CYCLES;
}

Buffer *plan_reusable_buffer(const Plan *p) {
    if (p->size <= TINY || p->launch.folded || p->joined_count || !is_quick(&p->program))
        return NULL;
    Buffer *found = NULL;
    node_let_go(p->root);
    for (int i = 0; !found && i < p->launch.operand_count; i++) {
        const Tensor *in = p->sources[i];
        if (in && !in->refs && in->buffer->refs == 1 && in->buffer->writable &&
            lies_under_root(p, i))
            found = in->buffer;
    }
    node_take_back(p->root);
    return found;
}

int plan_share_cost(Plan *p) {
    double rows = (double)size_of_axes(&p->launch.shape, ~p->launch.folded);
    for (int i = 0; i < p->inlined_count; i++) {
        const Tensor *t = p->inlined[i];
        bool once_a_row = t->kind != NODE_REDUCE && p->program.steps[t->visit.step].per_row;
        int cost = t->kind == NODE_MAP ? ops[t->op].cost : t->kind == NODE_REDUCE ? FOLD_COST : 1;
        p->shares[i] = (Share){t->span, cost * (once_a_row ? rows : (double)p->size)};
    }
    return p->inlined_count;
}

void plan_charge(const Plan *p) {
    for (int i = 0; i < p->inlined_count; i++) {
        Tensor *t = p->inlined[i];
        t->spent += (double)min_i64(max_i64(p->size, LAUNCH_COST), t->size);
    }
}
