/* primitive.c: the nodes that are no part of a fused kernel. */
#include "base/memory.h"
#include "device/work.h"
#include "plan/capture.h"
#include "plan/explain.h"
#include "plan/paging.h"
#include "plan/run.h"
#include "tensor/mirror.h"

static void announce(Ctx *c, const Tensor *t, const char *name) {
    Engine *engine = c->engine;
    if (engine->explain) explain_primitive(engine->explain, ++engine->kernels, t, name);
}

static Buffer *new_result(Ctx *c, const Tensor *t, const char *name) {
    announce(c, t, name);
    return c->engine->device->allocate(c, node_bytes(t));
}

static Buffer *keep_if(bool ok, Buffer *buffer) {
    if (!ok) buffer_release(buffer);
    return ok ? buffer : NULL;
}

/* Runs a command whose result is a new buffer for `t`. */
static Buffer *run_into_new(Ctx *c, const Tensor *t, const char *name, Command command) {
    command.out = new_result(c, t, name);
    return keep_if(command.out && engine_run(c, &command), command.out);
}

static Buffer *run_bitcast(Ctx *c, Tensor *t) {
    trace_disturb_capture();
    if (dtype_is_packed(t->inputs[0]->dtype)) return pack_elements(c, t->inputs[0]);
    Array in;
    if (!make_dense(c, t->inputs[0]) || !as_array(c, t->inputs[0], &in)) return NULL;
    return buffer_slice(c, in.buffer, (size_t)(array_start(&in) - in.buffer->data), node_bytes(t));
}

static Buffer *run_scan(Ctx *c, Tensor *t) {
    Array in;
    if (!make_dense(c, t->inputs[0]) || !as_array(c, t->inputs[0], &in)) return NULL;
    return run_into_new(c, t, "scan",
                        (Command){COMMAND_SCAN, &in, 1, .fold = t->fold, .axis = t->axis});
}

static Buffer *run_matmul(Ctx *c, Tensor *t) {
    Array in[2];
    if (!as_arrays(c, t->inputs, 2, in)) return NULL;
    return run_into_new(c, t, "matmul", (Command){COMMAND_MATMUL, in, .count = 2});
}

/* `how` is a letter of routines.def. */
static bool lay_out(Ctx *c, Tensor *t, char how) {
    Array in;
    if (how == 'd') return make_dense(c, t);
    if (!as_array(c, t, &in)) return false;
    bool fits = how == 'a' || array_size(&in, -1) == 1 || array_stride(&in, -1) == 1;
    return (array_is_aligned(&in) && fits) || make_dense(c, t);
}

static Buffer *run_routine(Ctx *c, Tensor *t) {
    const RoutineInfo *info = &routines[t->routine->id];
    Array in[MAX_ROUTINE_INPUTS];
    for (int i = 0; i < t->input_count; i++)
        if (!lay_out(c, t->inputs[i], info->inputs[i])) return NULL;
    if (!as_arrays(c, t->inputs, t->input_count, in)) return NULL;
    for (Array *array = in; array < in + t->input_count; array++) {
        for (int axis = 0; axis < t->routine->batch_rank; axis++) {
            if (array->layout.shape.dims[axis] == 1) array->layout.strides[axis] = 0;
            array->layout.shape.dims[axis] = t->dims[axis];
        }
    }
    Shape shape = tensor_shape(t);
    Work work = {*t->routine, .out = {NULL, t->dtype, layout_dense(&shape)}};
    return run_into_new(c, t, info->name,
                        (Command){COMMAND_ROUTINE, in, t->input_count, .work = &work});
}

static Buffer *run_compress(Ctx *c, Tensor *t) {
    Tensor *source = t->inputs[0], *mask = t->inputs[1];
    Shape shape = tensor_shape(source);
    Array in[2] = {{NULL, source->dtype, layout_dense(&shape)}};
    int first = source->kind == NODE_IOTA && source->rank == mask->rank;
    if (!make_dense(c, mask) || !as_arrays(c, t->inputs + first, 2 - first, in + first))
        return NULL;
    return run_into_new(c, t, "compress", (Command){COMMAND_COMPRESS, in, .count = 2});
}

static Buffer *gather_in_runs(Ctx *c, const Tensor *t, Array *in) {
    trace_disturb_capture();
    Command check = {COMMAND_CHECK, in, t->input_count, .device = host_device(), .axis = t->axis};
    Selection from = {in[0], t->axis, t->input_count - 1, in + 1};
    Buffer *out = new_result(c, t, "gather");
    return keep_if(
        out && engine_run(c, &check) && buffer_claim(c, out) && paging_gather(c, out, &from), out);
}

static Buffer *run_gather(Ctx *c, Tensor *t) {
    Array *in = mem_zeroed(c, (size_t)t->input_count, sizeof *in);
    Command gather = {COMMAND_GATHER, in, t->input_count, .axis = t->axis};
    Buffer *out = NULL;
    if (in && as_arrays(c, t->inputs, t->input_count, in))
        out =
            paging_is_needed(in) ? gather_in_runs(c, t, in) : run_into_new(c, t, "gather", gather);
    mem_free(in);
    return out;
}

/* If small views are all that share `base`, gives them copies: `row = a[i]; a[i] = ...` should
 * copy the row, not the array. */
static bool detach_views(Ctx *c, Tensor *base) {
    long holders = 1;
    int64_t size = 0;
    for (Tensor *view = base->views; view; view = view->next, holders++)
        if ((size += view->size) > base->size / 2) return true;
    if (holders != base->refs) return true;
    while (base->views)
        if (!materialise(c, base->views)) return false;
    return true;
}

/* A buffer with the elements of t's first input, for `t` to write over: the input's own if nothing
 * else can see it. Then the input is spoilt, but only where `t`, run again, would write. */
static Buffer *writable_base(Ctx *c, Tensor *t, const char *name) {
    Tensor *base = t->inputs[0];
    if (base->refs > 1) { /* the other inputs may be what holds it */
        for (int i = 1; i < t->input_count; i++)
            if (!tensor_compute(c, t->inputs[i])) return NULL;
        if (node_is_primitive(base) && !materialise(c, base)) return NULL;
        if (base->kind == NODE_DATA && !detach_views(c, base)) return NULL;
    }
    if (base->refs == 1) {
        if (!materialise(c, base)) return NULL;
        if (base->buffer->refs == 1 && base->buffer->writable &&
            capture_may_overwrite(c, base->buffer))
            return buffer_retain(base->buffer);
    }
    Shape shape = tensor_shape(base);
    Layout whole = layout_dense(&shape);
    Buffer *copy = new_result(c, t, name);
    return keep_if(copy && write_region(c, base, copy, &whole), copy);
}

static Buffer *run_update(Ctx *c, Tensor *t) {
    Buffer *out = writable_base(c, t, "update");
    Layout region = node_region(t);
    return keep_if(out && write_region(c, t->inputs[1], out, &region), out);
}

/* With no buffer, only checks the indices. A command has the values before the array, the other
 * way round from the node, and a check starts at the array. */
static bool scatter_into(Ctx *c, Tensor *t, Buffer *out) {
    int first = out ? 1 : 2;
    Array *in = mem_zeroed(c, (size_t)t->input_count, sizeof *in);
    bool ok = in && as_arrays(c, t->inputs + first, t->input_count - first, in + first);
    if (ok && t->inputs[1]->size) {
        Shape shape = tensor_shape(t);
        in[0] = in[1];
        in[1] = (Array){out, t->dtype, layout_dense(&shape)};
        ok = engine_run(c, &(Command){out ? COMMAND_SCATTER : COMMAND_CHECK, in + !out,
                                      t->input_count - !out, .axis = t->axis, .op = t->op});
    }
    mem_free(in);
    return ok;
}

bool check_scatter(Ctx *c, Tensor *t) { return scatter_into(c, t, NULL); }

static Buffer *run_scatter(Ctx *c, Tensor *t) {
    Buffer *out = writable_base(c, t, "scatter");
    return keep_if(out && scatter_into(c, t, out), out);
}

/* Whether a concat adds a little to the end of its first part. */
static bool is_append(const Tensor *t) {
    return t->axis == 0 && t->inputs[0]->size >= t->size - t->size / 4 && !trace_is_capturing();
}

/* An append takes twice the room that it needs, and the next writes into what is left. Shorter
 * arrays go on sharing the start of the buffer; its size says where the longest one ends. */
static Buffer *room_to_append(Ctx *c, Tensor *t, int *parts_in_place) {
    enum { MOST_SPARE = 1 << 28 };
    Tensor *first = t->inputs[0];
    size_t size = node_bytes(t);
    if (node_is_primitive(first) && !materialise(c, first)) return NULL;
    Buffer *buffer = first->kind == NODE_DATA ? first->buffer : NULL;
    if (buffer && buffer->writable && buffer->size == node_bytes(first) &&
        buffer->capacity >= size) {
        *parts_in_place = 1;
        buffer_retain(buffer);
    } else {
        announce(c, t, "concat");
        size_t roomy = size + (size < MOST_SPARE ? size : MOST_SPARE);
        if (!buffer_can_keep(roomy)) roomy = size + size / 8;
        buffer = c->engine->device->allocate(c, buffer_would_fit(roomy) ? roomy : size);
    }
    if (buffer) buffer->size = size;
    return buffer;
}

/* Writes the parts of a concat, from the `first` on. One that is a concat too, and that nothing
 * else needs, is never stored: its own parts go to their places. */
static bool write_parts(Ctx *c, Tensor *t, int first, Buffer *out, Layout region) {
    bool ok = true;
    for (int i = 0; ok && i < t->input_count; i++) {
        Tensor *part = t->inputs[i];
        region.shape.dims[t->axis] = part->dims[t->axis];
        if (i >= first && part->kind == NODE_CONCAT && part->refs == 1 && part->site == t->site) {
            ok = write_parts(c, part, 0, out, region);
            note_read(part->inputs, part->input_count);
        } else if (i >= first) {
            ok = write_region(c, part, out, &region);
        }
        region.offset += region.shape.dims[t->axis] * region.strides[t->axis];
    }
    return ok;
}

static Buffer *run_concat(Ctx *c, Tensor *t) {
    int parts_in_place = 0;
    Buffer *out = is_append(t) ? room_to_append(c, t, &parts_in_place) : new_result(c, t, "concat");
    Shape shape = tensor_shape(t);
    return keep_if(out && write_parts(c, t, parts_in_place, out, layout_dense(&shape)), out);
}

static Buffer *run_feed(Ctx *c, Tensor *t) { return feed_take_all(c, t->feed); }

Buffer *run_primitive(Ctx *c, Tensor *t) {
    static Buffer *(*const runners[])(Ctx *, Tensor *) = {
        [NODE_BITCAST] = run_bitcast,   [NODE_SCAN] = run_scan,     [NODE_CONCAT] = run_concat,
        [NODE_UPDATE] = run_update,     [NODE_GATHER] = run_gather, [NODE_SCATTER] = run_scatter,
        [NODE_COMPRESS] = run_compress, [NODE_MATMUL] = run_matmul, [NODE_ROUTINE] = run_routine,
        [NODE_FEED] = run_feed};
    Buffer *out = runners[t->kind](c, t);
    note_read(t->inputs, t->input_count);
    return out;
}
