#include "io/stored.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are used as they lie");

bool stored_size(Ctx *c, const Shape *shape, uint64_t item_size, uint64_t *size) {
    /* The axes of an empty array have strides too, so they must not overflow either. */
    uint64_t span = item_size ? item_size : 1;
    bool fits = shape_size(shape) >= 0;
    for (int i = 0; fits && i < shape->rank; i++)
        fits = !shape->dims[i] || !__builtin_mul_overflow(span, (uint64_t)shape->dims[i], &span);
    if (!fits || span > INT64_MAX / 16)
        return refuse(c, ERR_LIMIT, "the shape is too large: no file can hold so many elements");
    *size = (uint64_t)shape_size(shape) * item_size;
    return true;
}

bool stored_dense_size(Ctx *c, const Shape *shape, DType dtype, uint64_t *size) {
    if (!stored_size(c, shape, dtype_size(dtype), size)) return false;
    *size = dtype_bytes(dtype, shape_size(shape));
    return true;
}

/* Where the bytes are: in one or the other. */
typedef struct {
    Buffer *buffer;
    Feed *feed;
} Backing;

static Tensor *leaf(Ctx *c, Backing bytes, size_t offset, DType unit, const Shape *shape) {
    if (bytes.feed) return tensor_from_feed(c, unit, shape, bytes.feed);
    /* A whole buffer stays writable, so what came down a pipe can be updated in place. */
    size_t size = (size_t)shape_size(shape) * dtype_size(unit);
    Buffer *part = size == bytes.buffer->size ? buffer_retain(bytes.buffer)
                                              : buffer_slice(c, bytes.buffer, offset, size);
    Tensor *t = tensor_from_buffer(c, unit, shape, part);
    buffer_release(part);
    return t;
}

/* The bytes that `layout` picks, `size` at each place, as elements of type `unit`. */
static Tensor *view_units(Ctx *c, Backing bytes, Layout layout, size_t size, DType unit) {
    int64_t step = (int64_t)dtype_size(unit), span = (int64_t)size;
    for (int i = 0; i < layout.shape.rank; i++) {
        span += (layout.shape.dims[i] - 1) * layout.strides[i];
        layout.strides[i] /= step;
    }
    if ((int64_t)size > step) {
        layout_simplify(&layout);
        if (layout.shape.rank == MAX_RANK) return fail(c, ERR_LIMIT, "the array has too many axes");
        layout.strides[layout.shape.rank] = 1;
        layout.shape.dims[layout.shape.rank++] = (int64_t)size / step;
    }
    size_t offset = (size_t)layout.offset;
    layout.offset = 0;
    bool dense = layout_is_dense(&layout);
    Tensor *t = leaf(c, bytes, offset, unit, dense ? &layout.shape : &(Shape){1, {span / step}});
    if (!dense) tensor_replace(&t, tensor_view(c, t, &layout));
    return t;
}

static Tensor *decode(Ctx *c, Backing bytes, const Stored *stored, DType dtype) {
    const Layout *layout = &stored->layout;
    if (!shape_size(&layout->shape)) return tensor_full(c, dtype, &layout->shape, (Scalar){0});

    size_t size = dtype_size(dtype), word = dtype_size(dtype_real(dtype));
    bool swapped = stored->big_endian && word > 1;
    size_t unit = swapped ? word : size; /* narrowed until every stride is a whole number of them */
    for (int i = 0; i < layout->shape.rank; i++)
        while (layout->strides[i] % (int64_t)unit) unit /= 2;
    if (unit == size && !swapped) return view_units(c, bytes, *layout, size, dtype);

    Tensor *t = view_units(c, bytes, *layout, size, dtype_of_bits(unit));
    if (swapped) {
        tensor_replace(&t, tensor_bitcast(c, t, dtype_of_bits(word)));
        tensor_replace(&t, tensor_unary(c, OP_byteswap, t));
    }
    tensor_replace(&t, tensor_bitcast(c, t, dtype));
    tensor_replace(&t, tensor_reshape(c, t, &layout->shape));
    return t;
}

/* Takes `t`. */
static Tensor *as_asked(Ctx *c, Tensor *t, const ReadOptions *options) {
    if (options->has_dtype) tensor_replace(&t, tensor_cast(c, t, options->dtype));
    return t;
}

static Tensor *array_at(Ctx *c, Backing bytes, const Stored *stored, const ReadOptions *options) {
    DType dtype = stored->dtype;
    bool has_spare_bits = dtype == DT_BOOL || dtype_is_packed(dtype); /* they may be set */
    Tensor *t = decode(c, bytes, stored, has_spare_bits ? DT_U8 : dtype);
    if (has_spare_bits) {
        tensor_replace(&t, tensor_cast(c, t, dtype_kind(dtype) == KIND_BOOL ? dtype : DT_U4));
        tensor_replace(&t, tensor_bitcast(c, t, dtype));
    }
    return as_asked(c, t, options);
}

Tensor *stored_array(Ctx *c, Buffer *bytes, const Stored *stored, const ReadOptions *options) {
    return array_at(c, (Backing){.buffer = bytes}, stored, options);
}

Tensor *stored_in_feed(Ctx *c, Feed *feed, const Stored *stored, const ReadOptions *options) {
    return array_at(c, (Backing){.feed = feed}, stored, options);
}

Tensor *stored_dense(Ctx *c, Buffer *bytes, size_t offset, DType dtype, const Shape *shape,
                     const ReadOptions *options) {
    if (dtype_is_packed(dtype)) {
        Shape flat = {1, {(int64_t)dtype_bytes(dtype, shape_size(shape))}};
        Tensor *t = stored_dense(c, bytes, offset, DT_U8, &flat, &(ReadOptions){0});
        tensor_replace(&t, tensor_unpack(c, t, dtype, shape));
        return as_asked(c, t, options);
    }
    Stored stored = {.dtype = dtype, .layout = layout_dense(shape)};
    for (int i = 0; i < shape->rank; i++) stored.layout.strides[i] *= (int64_t)dtype_size(dtype);
    stored.layout.offset = (int64_t)offset;
    return stored_array(c, bytes, &stored, options);
}
