/* source.c: the leaves of the graph. */
#include "tensor/node.h"

Tensor *tensor_from_buffer(Ctx *c, DType dtype, const Shape *shape, Buffer *buffer) {
    Tensor *t = buffer ? node_new(c, NODE_DATA, dtype, shape, NULL, 0, NULL) : NULL;
    if (t) t->buffer = buffer_retain(buffer);
    return t;
}

Tensor *tensor_from_feed(Ctx *c, DType dtype, const Shape *shape, Feed *feed) {
    Tensor *t = node_new(c, NODE_FEED, dtype, shape, NULL, 0, NULL);
    if (!t) return NULL;
    t->feed = feed;
    feed->refs++;
    return t;
}

Tensor *tensor_unknown(Ctx *c, DType dtype, const Shape *shape) {
    return node_new(c, NODE_FEED, dtype, shape, NULL, 0, NULL);
}

Tensor *tensor_new(Ctx *c, DType dtype, const Shape *shape, void **elements) {
    Tensor *t = node_new(c, NODE_DATA, dtype, shape, NULL, 0, NULL);
    if (!t) return NULL;
    t->buffer = buffer_new(c, node_bytes(t));
    if (!t->buffer) {
        tensor_release(t);
        return NULL;
    }
    *elements = t->buffer->data;
    return t;
}

Tensor *tensor_full(Ctx *c, DType dtype, const Shape *shape, Scalar value) {
    Tensor *t = node_new(c, NODE_CONSTANT, dtype, shape, NULL, 0, NULL);
    if (t) t->value = scalar_load(dtype, &value);
    return t;
}

Tensor *tensor_zeros_like(Ctx *c, const Tensor *t) {
    Shape shape = tensor_shape(t);
    Tensor *zeros = tensor_full(c, t->dtype, &shape, (Scalar){{0}});
    if (zeros) zeros->site = t->site;
    return zeros;
}

Tensor *tensor_scalar(Ctx *c, DType dtype, Scalar value) {
    static const Shape rank_0;
    return tensor_full(c, dtype, &rank_0, value);
}

Tensor *tensor_iota(Ctx *c, const Shape *shape) {
    return node_new(c, NODE_IOTA, DT_I64, shape, NULL, 0, NULL);
}
