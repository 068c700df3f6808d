/* engine.c: decides what to compute, and runs fused kernels. */
#include <string.h>

#include "base/memory.h"
#include "base/threads.h"
#include "plan/explain.h"
#include "plan/run.h"
#include "tensor/map_guard.h"

bool engine_start(Ctx *c, FILE *explain) {
    const Device *device = default_device();
    Engine *engine = device->open(c) ? mem_alloc(c, sizeof *engine) : NULL;
    if (!engine) return false;
    memset(engine, 0, offsetof(Engine, plan)); /* the plan's pages stay untouched until used */
    engine->device = device;
    engine->explain = explain;
    c->engine = engine;
    return true;
}

void engine_stop(Ctx *c) {
    if (!c->engine) return;
    cache_clear(&c->engine->cache, c->engine->device);
    mem_free(c->engine);
    c->engine = NULL;
    threads_stop();
    buffer_drain_pool();
}

bool prepare_kernel(Ctx *c, Tensor *root, const Layout *region) {
    for (Tensor *needed; (needed = plan_kernel(&c->engine->plan, root, region));)
        if (!materialise(c, needed)) return false;
    return true;
}

bool run_prepared(Ctx *c, Buffer *out, Pass *pass, void *state) {
    Engine *engine = c->engine;
    Plan *plan = &engine->plan;
    Array *operands = plan->launch.operands;
    operands[plan->root_operand].buffer = out;

    Tensor *others[MAX_OPERANDS];
    Buffer *buffers[MAX_OPERANDS];
    int count = 0;
    bool fresh;
    Compiled *code = cache_find(c, &engine->cache, engine->device, &plan->program, &fresh);
    bool ok = code != NULL;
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
        ok = pass ? pass(c, code, &plan->launch, state)
                  : engine->device->launch(c, code, &plan->launch);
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

bool write_region(Ctx *c, Tensor *t, Buffer *out, const Layout *region) {
    if (t->size == 0) return true;
    if (t->size == 1 && t->kind == NODE_CONSTANT) {
        size_t size = dtype_size(t->dtype);
        memcpy(out->data + (size_t)region->offset * size, t->value.bytes, size);
        return true;
    }
    return prepare_kernel(c, t, region) && run_prepared(c, out, NULL, NULL);
}

static bool rewrite_densely(Ctx *c, Tensor *t) {
    if (t->size && !prepare_kernel(c, t, NULL)) return false;
    Plan *plan = &c->engine->plan;
    Buffer *reused = t->size ? plan_reusable_buffer(plan) : NULL;
    plan->launch.in_place = reused != NULL;
    Buffer *buffer = reused ? buffer_retain(reused) : c->engine->device->allocate(c, node_bytes(t));
    if (!buffer || (t->size && !run_prepared(c, buffer, NULL, NULL))) {
        buffer_release(buffer);
        return false;
    }
    node_become_data(t, buffer);
    return true;
}

static bool compute_node(Ctx *c, Tensor *t) {
    if (!node_is_primitive(t) || t->size == 0) return rewrite_densely(c, t);
    Buffer *buffer = run_primitive(c, t);
    if (buffer) node_become_data(t, buffer);
    return buffer != NULL;
}

bool materialise(Ctx *c, Tensor *t) {
    if (t->kind == NODE_DATA) return true;
    Span here = c->here;
    if (t->span.source) c->here = t->span;
    tensor_retain(t); /* computing its inputs may release its other holders */
    bool ok = compute_node(c, t);
    tensor_release(t);
    c->here = here;
    return ok;
}

bool tensor_compute(Ctx *c, Tensor *t) {
    if (!t) return false;
    if (t->kind == NODE_CONSTANT && t->rank == 0) return true;
    if (t->kind != NODE_VIEW) return materialise(c, t);
    /* Of an elementwise base, only what the view shows is worth computing. */
    Tensor *base = t->inputs[0];
    bool whole = t->size >= base->size || base->kind == NODE_DATA || base->kind == NODE_REDUCE ||
                 node_is_primitive(base);
    return materialise(c, whole ? base : t);
}

bool as_array(Ctx *c, Tensor *t, Array *array) {
    if (!(t->kind == NODE_VIEW ? tensor_compute(c, t) : materialise(c, t))) return false;
    Shape shape = tensor_shape(t);
    array->buffer = node_base(t)->buffer;
    array->dtype = t->dtype;
    array->layout = t->kind == NODE_VIEW ? node_region(t) : layout_dense(&shape);
    return map_guard_admit(c, array->buffer);
}

bool make_dense(Ctx *c, Tensor *t) {
    Array array;
    if (t->kind == NODE_VIEW && !node_is_reshape(t) && t->inputs[0]->kind != NODE_DATA)
        return materialise(c, t);
    if (!as_array(c, t, &array)) return false;
    bool aligned = (uintptr_t)array_start(&array) % dtype_size(dtype_real(t->dtype)) == 0;
    return (aligned && layout_is_dense(&array.layout)) || rewrite_densely(c, t);
}

const void *tensor_elements(Ctx *c, Tensor *t) {
    Array array;
    return t && make_dense(c, t) && as_array(c, t, &array) ? array_start(&array) : NULL;
}

bool tensor_item(Ctx *c, Tensor *t, Scalar *value) {
    Array array;
    if (!t || (t->kind != NODE_CONSTANT && !as_array(c, t, &array))) return false;
    *value = t->kind == NODE_CONSTANT ? t->value : scalar_load(t->dtype, array_start(&array));
    return true;
}
