#include "io/stored.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are used as they lie");

Stored stored_dense(DType dtype, const Shape *shape, size_t offset) {
    Stored stored = {.dtype = dtype, .layout = layout_dense(shape)};
    for (int i = 0; i < shape->rank; i++) stored.layout.strides[i] *= (int64_t)dtype_size(dtype);
    stored.layout.offset = (int64_t)offset;
    return stored;
}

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

/* The bytes that `layout` picks, `size` at each place, as elements of type `unit`. */
static Tensor *view_units(Ctx *c, Buffer *bytes, Layout layout, size_t size, DType unit) {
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
    /* A whole buffer stays writable, so what came down a pipe can be updated in place. */
    Buffer *part = (size_t)span == bytes->size
                       ? buffer_retain(bytes)
                       : buffer_slice(c, bytes, (size_t)layout.offset, (size_t)span);
    if (!part) return NULL;
    layout.offset = 0;
    bool dense = layout_is_dense(&layout);
    Tensor *t =
        tensor_from_buffer(c, unit, dense ? &layout.shape : &(Shape){1, {span / step}}, part);
    buffer_release(part);
    if (!dense) tensor_replace(&t, tensor_view(c, t, &layout));
    return t;
}

static Tensor *decode(Ctx *c, Buffer *bytes, const Stored *stored) {
    const Layout *layout = &stored->layout;
    DType dtype = stored->dtype == DT_BOOL ? DT_U8 : stored->dtype;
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

Tensor *stored_array(Ctx *c, Buffer *bytes, const Stored *stored, const ReadOptions *options) {
    if (!dtype_available(stored->dtype))
        return fail(c, ERR_TYPE, "arrays of %s are not supported", dtype_name(stored->dtype));
    Tensor *t = decode(c, bytes, stored);
    if (stored->dtype == DT_BOOL) tensor_replace(&t, tensor_cast(c, t, DT_BOOL));
    if (options->has_dtype) tensor_replace(&t, tensor_cast(c, t, options->dtype));
    return t;
}
