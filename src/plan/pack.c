/* pack.c: stores the elements of a packed type end to end. They are packed as they are computed, so
 * the whole array never takes a byte for each. */
#include <string.h>

#include "plan/run.h"

typedef struct {
    uint8_t *bytes;
    int bits;
    size_t count; /* of the elements so far */
} Packer;

static void pack_one(Packer *p, uint8_t element) {
    size_t at = p->count++ * (size_t)p->bits;
    p->bytes[at / 8] = (uint8_t)(at % 8 ? p->bytes[at / 8] | element << at % 8 : element);
}

static void pack_eights(uint8_t *out, const uint8_t *in, size_t eights, int bits) {
    for (uint64_t word; eights--; in += sizeof word, out += bits) {
        memcpy(&word, in, sizeof word);
        if (bits == 1) {
            *out = (uint8_t)(word * 0x0102040810204080 >> 56);
        } else {
            word = (word | word >> 4) & 0x00ff00ff00ff00ff;
            word = (word | word >> 8) & 0x0000ffff0000ffff;
            word |= word >> 16;
            memcpy(out, &word, 4);
        }
    }
}

static bool pack_piece(Ctx *c, void *state, const void *elements, size_t size) {
    (void)c;
    Packer *p = state;
    const uint8_t *in = elements, *end = in + size;
    while (in < end && p->count % 8) pack_one(p, *in++);
    size_t eights = (size_t)(end - in) / 8;
    pack_eights(p->bytes + p->count / 8 * (size_t)p->bits, in, eights, p->bits);
    p->count += 8 * eights;
    for (in += 8 * eights; in < end; in++) pack_one(p, *in);
    return true;
}

Buffer *pack_elements(Ctx *c, Tensor *t) {
    Buffer *out = buffer_new(c, dtype_bytes(t->dtype, t->size));
    if (!out) return NULL;
    Packer packer = {(uint8_t *)out->data, dtypes[t->dtype].bits, 0};
    if (tensor_stream(c, t, pack_piece, &packer)) return out;
    buffer_release(out);
    return NULL;
}

static bool store_packed(Ctx *c, Tensor *t) {
    Buffer *buffer = pack_elements(c, t);
    if (!buffer) return false;
    Tensor *packed = tensor_from_buffer(c, DT_U8, &(Shape){1, {(int64_t)buffer->size}}, buffer);
    buffer_release(buffer);
    Shape flat = {1, {t->size}};
    if (!tensor_replace(&packed, tensor_unpack(c, packed, t->dtype, &flat))) return false;
    node_become_packed(t, node_base(packed));
    tensor_release(packed);
    return true;
}

bool tensor_keep(Ctx *c, Tensor *t) {
    enum { FEW = 1 << 12 }; /* elements: packing would save less than it costs to update them */
    if (!dtype_is_packed(t->dtype) || t->size <= FEW) return tensor_compute(c, t);
    Tensor *base = node_base(t);
    if (node_unpacks(base)) return materialise(c, base->inputs[0]);
    /* A view that repeats its base takes less than its own elements would. */
    return t->size > base->size ? tensor_keep(c, base) : store_packed(c, t);
}
