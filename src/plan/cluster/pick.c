#include "plan/cluster/pick.h"

#include <inttypes.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "plan/cluster/split.h"
#include "plan/run.h"

/* What is picked, as runs of one length. */
typedef struct {
    int64_t count, length;
    int64_t lead;  /* from the start of a run to its first element in the result's order */
    Layout layout; /* of the result, within the runs laid end to end */
} Picks;

static Picks picks_of(Tensor *t) {
    Shape shape = tensor_shape(t);
    if (t->kind == NODE_VIEW) return (Picks){t->size, 1, 0, layout_dense(&shape)};
    Layout source = node_layout(t->inputs[0]), one = {.shape = shape};
    Shape indices = tensor_shape(t->inputs[1]);
    int after = t->axis + indices.rank;
    for (int i = 0; i < t->rank; i++)
        if (i < t->axis || i >= after)
            one.strides[i] = source.strides[i < t->axis ? i : i - t->rank + source.shape.rank];
    Extent extent = layout_extent(&one);
    Picks picks = {t->inputs[1]->size, extent.last + 1 - extent.first, -extent.first, one};
    Layout order = layout_dense(&indices);
    for (int i = 0; i < indices.rank; i++)
        picks.layout.strides[t->axis + i] = order.strides[i] * picks.length;
    picks.layout.offset = picks.lead;
    return picks;
}

bool picks_few(Tensor *t, const Tensor *split) {
    enum { MESSAGE_COST = 1 << 10, LESS = 4 }; /* a message takes as long as so many bytes */
    if ((t->kind != NODE_GATHER && t->kind != NODE_VIEW) || node_base(t->inputs[0]) != split)
        return false;
    Picks picks = picks_of(t);
    double bytes = (double)picks.count * (double)picks.length * (double)dtype_size(t->dtype);
    return bytes + (double)picks.count * MESSAGE_COST < (double)node_bytes(split) / LESS &&
           !mem_exceeds_share((size_t)bytes, LESS);
}

/* Adds to each of `starts` what the gather's indices say, having checked them. */
static bool locate_rows(Ctx *c, Tensor *t, int64_t *starts) {
    Layout source = node_layout(t->inputs[0]);
    Array *in = mem_zeroed(c, (size_t)t->input_count, sizeof *in);
    bool ok = in && as_arrays(c, t->inputs + 1, t->input_count - 1, in + 1);
    if (ok) in[0] = (Array){NULL, t->dtype, source};
    ok = ok && engine_run(c, &(Command){COMMAND_CHECK, in, t->input_count, .device = host_device(),
                                        .axis = t->axis});
    mem_free(in);
    for (int k = 1; ok && k < t->input_count; k++) {
        const int64_t *indices = tensor_elements(c, t->inputs[k]);
        int axis = t->axis + k - 1;
        for (int64_t i = 0; (ok = indices != NULL) && i < t->inputs[k]->size; i++)
            starts[i] += (indices[i] + (indices[i] < 0 ? source.shape.dims[axis] : 0)) *
                         source.strides[axis];
    }
    return ok;
}

static bool locate(Ctx *c, Tensor *t, const Picks *picks, int64_t *starts) {
    Layout source = node_layout(t->kind == NODE_VIEW ? t : t->inputs[0]);
    for (int64_t i = 0; i < picks->count; i++)
        starts[i] = t->kind == NODE_VIEW ? layout_locate(&source, i) : source.offset - picks->lead;
    return t->kind == NODE_VIEW || locate_rows(c, t, starts);
}

static Buffer *fetch_runs(Ctx *c, const Tensor *source, const Picks *picks, const int64_t *starts) {
    size_t size = dtype_size(source->dtype), run = (size_t)picks->length * size;
    Buffer *runs = buffer_new(c, (size_t)picks->count * run);
    for (int64_t i = 0; runs && i < picks->count; i++) {
        if (keep_going(c) && split_fetch(c, split_of(source), (size_t)starts[i] * size, run,
                                         runs->data + (size_t)i * run))
            continue;
        buffer_release(runs);
        return NULL;
    }
    if (runs && c->engine->explain)
        fprintf(c->engine->explain, "pick %" PRId64 " of %s for rank 0: send up to %s\n",
                picks->count, tensor_type(source).text, size_text((double)runs->size).text);
    return runs;
}

static bool pick(Ctx *c, Tensor *t) {
    /* Computing the indices may bring the source here, which leaves nothing to do. */
    for (int k = 1; k < t->input_count; k++)
        if (!make_dense(c, t->inputs[k])) return false;
    if (!t->input_count || !split_of(node_base(t->inputs[0]))) return true;

    Picks picks = picks_of(t);
    int64_t *starts = mem_zeroed(c, (size_t)picks.count, sizeof *starts);
    bool is_located = starts && locate(c, t, &picks, starts);
    Buffer *runs = is_located ? fetch_runs(c, node_base(t->inputs[0]), &picks, starts) : NULL;
    Tensor *result =
        tensor_from_buffer(c, t->dtype, &(Shape){1, {picks.count * picks.length}}, runs);
    bool ok =
        tensor_replace(&result, tensor_view(c, result, &picks.layout)) && materialise(c, result);
    if (ok) node_become_data(t, buffer_retain(result->buffer));
    tensor_release(result);
    buffer_release(runs);
    mem_free(starts);
    return ok;
}

bool pick_from_peers(Ctx *c, Tensor *t) {
    Span here = c->here;
    if (t->span.source) c->here = t->span;
    trace_disturb_capture();
    bool ok = pick(c, tensor_retain(t));
    tensor_release(t);
    c->here = here;
    return ok;
}
