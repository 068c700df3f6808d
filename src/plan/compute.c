/* compute.c: decides what to compute, and runs fused kernels. */
#include <stdlib.h>
#include <string.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/profile.h"
#include "plan/capture.h"
#include "plan/cluster/cluster.h"
#include "plan/explain.h"
#include "plan/guess.h"
#include "plan/large.h"
#include "plan/long_lines.h"
#include "plan/paging.h"
#include "plan/route.h"
#include "plan/run.h"
#include "plan/seams.h"
#include "tensor/map_guard.h"
#include "tensor/mirror.h"

static bool has_backlog(const Engine *engine) {
    return engine->queue && !queue_is_empty(engine->queue);
}

bool engine_run(Ctx *c, Command *command) {
    const Engine *engine = c->engine;
    if (!command->device && !(command->device = route_primitive(c, command))) return false;
    if (engine->capture && !capture_command(c, command)) return false;
    /* The host goes by the indices once they are checked. */
    if (engine->deferring && command->kind != COMMAND_CHECK)
        return queue_defer(c, engine->queue, command);
    return has_backlog(engine) ? queue_run(c, engine->queue, command) : command_execute(c, command);
}

/* Leaves a kernel for `root` in the engine's plan, with all that it reads computed. */
static bool prepare_kernel(Ctx *c, Tensor *root, const Layout *region, Carry *carry) {
    for (Tensor *needed;
         (needed = plan_kernel(&c->engine->plan, c->engine->device, root, region, carry));)
        if (!materialise(c, needed)) return false;
    return true;
}

/* Runs that kernel, with `out` for the root. Other results that it stores become DATA. */
static bool run_prepared(Ctx *c, Buffer *out) {
    Engine *engine = c->engine;
    Plan *plan = &engine->plan;
    Array *operands = plan->launch.operands;
    operands[plan->root_operand].buffer = out;

    Tensor *others[MAX_OPERANDS];
    Buffer *buffers[MAX_OPERANDS];
    int count = 0;
    bool fresh = false;
    const Device *device = route_program(c, &plan->program);
    Kernel *kernel = device ? cache_find(c, &engine->cache, device, &plan->program, &fresh) : NULL;
    bool ok = kernel != NULL;
    for (int i = 0; ok && i < plan->launch.operand_count; i++)
        ok = map_guard_admit(c, operands[i].buffer);
    for (int i = 0; ok && i < plan->launch.operand_count; i++) {
        if (!plan->outputs[i] || i == plan->root_operand) continue;
        others[count] = tensor_retain(plan->outputs[i]); /* one may be all that holds another */
        ok = (operands[i].buffer = engine->device->allocate(c, node_bytes(others[count]))) != NULL;
        buffers[count++] = operands[i].buffer;
    }
    if (ok) {
        if (engine->explain) explain_kernel(engine->explain, ++engine->kernels, plan, fresh);
        plan_charge(plan);
        Command command = {COMMAND_LAUNCH,
                           operands,
                           plan->launch.operand_count,
                           .device = device,
                           .kernel = kernel,
                           .launch = &plan->launch,
                           .constant_sources = plan->constant_sources,
                           .shares = plan->shares,
                           .share_count = c->profile ? plan_share_cost(plan) : 0};
        ok = plan->joined_count ? seams_launch(c, plan, &command) : engine_run(c, &command);
        if (!plan->joined_count) paging_note_launch(&plan->program, &plan->launch);
    }
    while (count--) {
        if (ok) {
            node_become_data(others[count], buffers[count]);
        } else {
            buffer_release(buffers[count]);
        }
        tensor_release(others[count]);
    }
    return ok;
}

static bool needs_no_kernel(const Engine *engine, const Tensor *t) {
    return t->size == 1 && t->kind == NODE_CONSTANT && !has_backlog(engine) &&
           !devices_are_open() && !trace_is_capturing();
}

bool write_region(Ctx *c, Tensor *t, Buffer *out, const Layout *region) {
    if (t->size == 0) return true;
    if (needs_no_kernel(c->engine, t)) {
        size_t size = dtype_size(t->dtype);
        memcpy(out->data + (size_t)region->offset * size, t->value.bytes, size);
        return true;
    }
    PassOutcome outcome = PASS_AGAIN;
    for (bool heavy; outcome == PASS_AGAIN;) {
        if (!is_heavy(c, t, &heavy)) return false;
        if (!heavy) return prepare_kernel(c, t, region, NULL) && run_prepared(c, out);
        outcome = write_in_parts(c, t, out, region);
    }
    return outcome == PASS_READY;
}

static bool rewrite_densely(Ctx *c, Tensor *t, Carry *carry) {
    if (t->size && !prepare_kernel(c, t, NULL, carry)) return false;
    Plan *plan = &c->engine->plan;
    Buffer *reused = t->size ? plan_reusable_buffer(plan) : NULL;
    if (reused && !capture_may_overwrite(c, reused)) reused = NULL;
    plan->launch.in_place = reused != NULL;
    Buffer *buffer = reused ? buffer_retain(reused) : c->engine->device->allocate(c, node_bytes(t));
    if (!buffer || (t->size && !run_prepared(c, buffer))) {
        buffer_release(buffer);
        return false;
    }
    node_become_data(t, buffer);
    return true;
}

/* A carry is one device's, so a stretch that needs the host's help is computed before its fold. */
bool carry_fold(Ctx *c, Tensor *t, Carry *carry) {
    const Device *device = c->engine->device, *taker = device;
    if (!device_is_host(device) && device_has(device, t->inputs[0]->dtype))
        taker =
            prepare_kernel(c, t, NULL, carry) ? route_program(c, &c->engine->plan.program) : NULL;
    return taker && (taker == device || materialise(c, t->inputs[0])) &&
           rewrite_densely(c, t, carry);
}

static bool compute_at_once(Ctx *c, Tensor *t) {
    bool is_number = needs_no_kernel(c->engine, t);
    if (!is_number && (!node_is_primitive(t) || t->size == 0)) return rewrite_densely(c, t, NULL);
    Buffer *buffer = is_number ? buffer_new(c, node_bytes(t)) : run_primitive(c, t);
    if (buffer && is_number) memcpy(buffer->data, t->value.bytes, node_bytes(t));
    if (buffer) node_become_data(t, buffer);
    return buffer != NULL;
}

/* Small results may fill more of the budget than large ones, and beyond that go to disk as well,
 * unless a pass adds them up. A result that takes the place of its inputs may need room for
 * a moment, or none at all. */
static bool has_room_for(const Engine *engine, Tensor *t, bool heavy) {
    size_t size = node_bytes(t);
    bool crowded = size > SPOOL_SMALL && mem_exceeds_share((buffer_live_bytes() + size) / 3, 4);
    bool gathers_up = heavy && (t->kind == NODE_REDUCE || t->kind == NODE_MATMUL);
    if (can_keep(t) && (gathers_up || !crowded)) return true;
    if (engine->within_part && fits_at_once((double)size)) return true;
    double freed = node_let_go(t);
    node_take_back(t);
    bool in_place = t->kind == NODE_UPDATE || t->kind == NODE_SCATTER;
    return freed >= (double)node_bytes(t) && (in_place || buffer_would_fit(node_bytes(t)));
}

static bool refuse_size(Ctx *c, const Tensor *t, const char *why) {
    refuse(c, ERR_MEMORY, "out of memory: %s %s: %s needs %s, and the budget is %s",
           node_operation(t), why, tensor_type(t).text, size_text((double)node_bytes(t)).text,
           size_text((double)mem_limit()).text);
    error_hint(c, "--memory sets the budget, up to what the machine has");
    return false;
}

/* An alias shares the buffer of its input, if that holds just its elements. */
static Tensor *aliased(Tensor *t) {
    if (!node_is_alias(t) || dtype_is_packed(t->dtype)) return NULL;
    Tensor *input = t->inputs[0];
    return input->kind != NODE_VIEW || node_is_reshape(input) ? node_base(input) : NULL;
}

/* The queue holds buffers, and so bears on what fits and on what can be done in place. */
static bool settle_backlog(Ctx *c, const Tensor *t) {
    Queue *queue = c->engine->queue;
    return c->engine->deferring ? queue_make_room(c, queue, node_bytes(t)) : queue_join(c, queue);
}

static bool compute_node(Ctx *c, Tensor *t) {
    Tensor *same = aliased(t);
    if (same) {
        if (!materialise(c, same)) return false;
        if (t->kind != NODE_DATA) node_become_data(t, buffer_retain(same->buffer));
        return true;
    }
    if (has_backlog(c->engine) && !settle_backlog(c, t)) return false;
    PassOutcome outcome = PASS_AGAIN;
    bool has_room = false;
    while (outcome == PASS_AGAIN && t->kind != NODE_DATA) {
        bool heavy;
        if (!is_heavy(c, t, &heavy)) return false;
        if (!c->engine->within_part && (has_long_lines(t) || (heavy && prefers_own_pass(t)))) {
            outcome = order_in_parts(c, t);
            continue;
        }
        has_room = has_room_for(c->engine, t, heavy);
        if (t->kind == NODE_FEED || (has_room && !heavy)) return compute_at_once(c, t);
        outcome = has_room ? compute_in_parts(c, t) : spool_in_parts(c, t, heavy);
    }
    if (outcome != PASS_IMPOSSIBLE) return outcome != PASS_FAILED;
    bool might_fit = has_room || buffer_would_fit(node_bytes(t));
    return might_fit ? compute_at_once(c, t) : refuse_size(c, t, "cannot stream");
}

bool materialise(Ctx *c, Tensor *t) {
    if (t->kind == NODE_DATA) return true;
    if (tensor_is_unknown(c, t)) return refuse_unknown(c, t);
    if (cluster_wants(c, t)) return cluster_materialise(c, t);
    Span here = c->here;
    if (t->span.source) c->here = t->span;
    tensor_retain(t); /* computing its inputs may release its other holders */
    Span charged = profile_move(c, c->here);
    const Device *outer = c->engine->device;
    c->engine->device = device_of(c->engine, t);
    bool ok = compute_node(c, t);
    c->engine->device = outer;
    profile_move(c, charged);
    tensor_release(t);
    c->here = here;
    return ok;
}

bool tensor_compute(Ctx *c, Tensor *t) {
    if (!t) return false;
    if ((t->kind == NODE_CONSTANT && t->rank == 0) || tensor_is_unknown(c, t)) return true;
    if (t->kind != NODE_VIEW) return materialise(c, t);
    /* Of a base that is elementwise or large, only what the view shows is worth computing. */
    Tensor *base = t->inputs[0];
    if (t->size >= base->size || base->kind == NODE_DATA) return materialise(c, base);
    bool partly = (base->kind != NODE_REDUCE && !node_is_primitive(base)) || !can_keep(base);
    return (partly || is_heavy(c, base, &partly)) && materialise(c, partly ? t : base);
}

bool tensor_store(Ctx *c, Tensor *t) {
    return t && cluster_wants(c, t) && !c->engine->capture ? cluster_store(c, t)
                                                           : tensor_compute(c, t);
}

static int deepest_first(const void *a, const void *b) {
    return node_base(*(Tensor *const *)b)->depth - node_base(*(Tensor *const *)a)->depth;
}

static bool await_kept(Ctx *c, Tensor *t) {
    const Tensor *stored = node_unpacks(node_base(t)) ? node_base(t)->inputs[0] : node_base(t);
    return stored->kind != NODE_DATA || c->engine->deferring || async_await(c, stored->buffer);
}

bool tensor_keep_all(Ctx *c, Tensor **tensors, size_t count) {
    if (count > 1) qsort(tensors, count, sizeof(Tensor *), deepest_first);
    for (size_t i = 0; i < count; i++) tensors[i]->wanted = true;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = keep_going(c) && tensor_keep(c, tensors[i]) && await_kept(c, tensors[i]);
    for (size_t i = 0; i < count; i++) tensors[i]->wanted = false;
    return ok;
}

static void locate(Tensor *t, Array *array) {
    Layout layout = node_layout(t);
    array->buffer = node_base(t)->buffer;
    array->dtype = t->dtype;
    layout_copy(&array->layout, &layout);
}

bool as_array(Ctx *c, Tensor *t, Array *array) {
    if (!(t->kind == NODE_VIEW ? tensor_compute(c, t) : materialise(c, t))) return false;
    locate(t, array);
    return map_guard_admit(c, array->buffer) &&
           (c->engine->deferring || async_await(c, array->buffer));
}

/* Computing one input can move another, so all are computed before any is located. */
bool as_arrays(Ctx *c, Tensor *const *inputs, int count, Array *arrays) {
    for (int pass = 0; pass < 2; pass++)
        for (int i = 0; i < count; i++)
            if (!as_array(c, inputs[i], &arrays[i])) return false;
    return true;
}

bool as_host_array(Ctx *c, Tensor *t, Array *array) {
    return as_array(c, t, array) && buffer_fetch(c, array->buffer);
}

void note_read(Tensor *const *inputs, int count) {
    for (int i = 0; i < count; i++) {
        if (node_base(inputs[i])->kind != NODE_DATA) continue;
        Array array;
        locate(inputs[i], &array);
        paging_note(&array);
    }
}

bool lies_in_order(const Tensor *t) {
    if (t->kind != NODE_VIEW) return t->kind == NODE_DATA;
    Layout region = node_region(t);
    return t->inputs[0]->kind == NODE_DATA && layout_is_dense(&region);
}

bool make_dense(Ctx *c, Tensor *t) {
    Array array;
    if (t->kind == NODE_VIEW && !node_is_reshape(t) && t->inputs[0]->kind != NODE_DATA)
        return materialise(c, t);
    if (!as_array(c, t, &array)) return false;
    if (array_is_aligned(&array) && layout_is_dense(&array.layout)) return true;
    return t->kind == NODE_VIEW ? materialise(c, t) : rewrite_densely(c, t, NULL);
}

const void *tensor_elements(Ctx *c, Tensor *t) {
    Array array;
    if (!t || (tensor_is_unknown(c, t) && !refuse_unknown(c, t))) return NULL;
    trace_note_read(t);
    if (node_bytes(t) > MEM_ALWAYS_GRANTED && mem_exceeds_share(node_bytes(t), 1)) {
        refuse_size(c, t, "is needed whole");
        return NULL;
    }
    if (!make_dense(c, t) || !as_host_array(c, t, &array) || !capture_read(c, t, &array))
        return NULL;
    paging_note(&array);
    return array_start(&array);
}

bool tensor_item(Ctx *c, Tensor *t, Scalar *value) {
    Array array;
    if (t && tensor_is_unknown(c, t)) return guess_element(c, t, value);
    if (!t ||
        (t->kind != NODE_CONSTANT && !(as_host_array(c, t, &array) && capture_read(c, t, &array))))
        return false;
    *value = t->kind == NODE_CONSTANT ? t->value : scalar_load(t->dtype, array_start(&array));
    note_read(&t, 1);
    trace_note_read(t);
    return true;
}

Tensor *tensor_filter(Ctx *c, Tensor *t, Tensor *mask) {
    /* A mask that is too large to keep is computed again as the result is. */
    if (!t || !mask || (can_keep(mask) && !tensor_store(c, mask))) return NULL;
    Tensor *total = tensor_reduce(c, FOLD_SUM, mask, all_axes(mask->rank), false);
    Scalar count = {{0}};
    bool counted = total && tensor_item(c, total, &count);
    tensor_release(total);
    return counted ? tensor_compress(c, t, mask, count.i64) : NULL;
}
