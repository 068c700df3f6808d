/* raw.c: elements with no header, little-endian and row-major. The user gives type and shape. */
#include <inttypes.h>

#include "io/stored.h"

/* Works out a size of -1, and checks that the shape accounts for every byte. */
static bool fit_shape(Ctx *c, Shape *shape, DType dtype, uint64_t present) {
    int64_t *open = NULL;
    for (int i = 0; i < shape->rank; i++) {
        if (shape->dims[i] >= 0) continue;
        if (open || shape->dims[i] != -1)
            return refuse(c, ERR_SHAPE, "shape= may have one size of -1, and none below that");
        open = &shape->dims[i];
        *open = 1;
    }
    uint64_t size;
    if (!stored_dense_size(c, shape, dtype, &size)) return false;
    if (open && size) {
        *open = (int64_t)(present * 8 / (uint64_t)dtypes[dtype].bits) / shape_size(shape);
        if (!stored_dense_size(c, shape, dtype, &size)) return false;
    }
    if (present < size) return refuse_cut_short(c, type_text(dtype, shape).text, size, present);
    return present == size || refuse(c, ERR_IO, "%" PRIu64 " bytes are left over after %s",
                                     present - size, type_text(dtype, shape).text);
}

static bool raw_read(Ctx *c, Reading *reading, Item *item) {
    const ReadOptions *options = &reading->options;
    if (!options->has_dtype) return refuse(c, ERR_VALUE, "raw binary needs dtype= with its shape=");
    Shape shape = options->has_shape ? options->shape : (Shape){1, {-1}};
    Buffer *bytes = input_take_rest(c, &reading->input);
    if (!bytes) return false;
    bool ok = options->skip <= bytes->size
                  ? fit_shape(c, &shape, options->dtype, bytes->size - options->skip)
                  : refuse_cut_short(c, "skip=", options->skip, bytes->size);
    ok = ok && item_set_array(
                   item, stored_dense(c, bytes, options->skip, options->dtype, &shape, options));
    buffer_release(bytes);
    return ok;
}

static bool raw_write(Ctx *c, const Writing *writing, Item *item) {
    if (item->kind == ITEM_ARRAY) return write_elements(c, writing, item);
    if (item->kind != ITEM_LIST)
        return refuse(c, ERR_TYPE, "raw binary holds arrays, not %s", item_noun(item));
    for (size_t i = 0; i < item->count; i++)
        if (!raw_write(c, writing, &item->members[i])) return false;
    return true;
}

const Format raw_format = {
    .name = "raw",
    .suffixes = {".bin", ".raw"},
    .read = raw_read,
    .write = raw_write,
};
