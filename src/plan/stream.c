/* stream.c: hands a tensor's elements to a sink. A fused kernel is launched on one slab of its
 * leading axis after another, so a result on its way to a file is never held whole. */
#include "base/interrupt.h"
#include "plan/run.h"

enum { SLAB_BYTES = 1 << 22 };

typedef struct {
    Sink *sink;
    void *state;
    int axis;           /* of the kernel; those before it have size 1 */
    int64_t slab;       /* indices along it */
    size_t index_bytes; /* of the result, for each of those */
} Stream;

static bool hand_over(Ctx *c, const Stream *stream, const char *bytes, size_t size) {
    for (size_t done = 0, part; done < size; done += part) {
        part = size - done < SLAB_BYTES ? size - done : SLAB_BYTES;
        if (!keep_going(c) || !stream->sink(c, stream->state, bytes + done, part)) return false;
    }
    return true;
}

static bool stream_slabs(Ctx *c, Compiled *code, Launch *launch, void *state) {
    const Stream *stream = state;
    int axis = stream->axis, root = c->engine->plan.root_operand;
    for (int64_t left = launch->shape.dims[axis], count; left > 0; left -= count) {
        launch->shape.dims[axis] = count = min_i64(left, stream->slab);
        for (int i = 0; i < launch->operand_count; i++)
            launch->operands[i].layout.shape.dims[axis] = count;
        if (!c->engine->device->launch(c, code, launch) ||
            !hand_over(c, stream, launch->operands[root].buffer->data,
                       (size_t)count * stream->index_bytes))
            return false;
        for (int i = 0; i < launch->operand_count; i++) {
            Layout *layout = &launch->operands[i].layout;
            if (i != root) layout->offset += count * layout->strides[axis];
        }
    }
    return true;
}

/* Whether the prepared kernel can be cut into slabs, and if so how. */
static bool cut_into_slabs(const Launch *launch, const Tensor *t, Stream *stream) {
    while (launch->shape.dims[stream->axis] == 1) stream->axis++;
    if (has_axis(launch->folded, stream->axis)) return false;
    stream->index_bytes = node_bytes(t) / (size_t)launch->shape.dims[stream->axis];
    stream->slab = max_i64(1, SLAB_BYTES / (int64_t)stream->index_bytes);
    return true;
}

static bool lies_in_order(Tensor *t) {
    if (t->kind != NODE_VIEW) return t->kind == NODE_DATA;
    Layout region = node_region(t);
    return t->inputs[0]->kind == NODE_DATA && layout_is_dense(&region);
}

bool tensor_stream(Ctx *c, Tensor *t, Sink *sink, void *state) {
    if (!t) return false;
    if (node_is_reshape(t)) t = t->inputs[0];
    Stream stream = {.sink = sink, .state = state};
    if (node_bytes(t) > SLAB_BYTES && !node_is_primitive(t) && !lies_in_order(t)) {
        if (!prepare_kernel(c, t, NULL)) return false;
        if (!lies_in_order(t) && cut_into_slabs(&c->engine->plan.launch, t, &stream)) {
            Buffer *slab = c->engine->device->allocate(c, (size_t)stream.slab * stream.index_bytes);
            bool ok = slab && run_prepared(c, slab, stream_slabs, &stream);
            buffer_release(slab);
            return ok;
        }
    }
    Array array;
    return (lies_in_order(t) || make_dense(c, t)) && as_array(c, t, &array) &&
           hand_over(c, &stream, array_start(&array), node_bytes(t));
}
