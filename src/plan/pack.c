/* pack.c: stores the elements of a packed type end to end. They are packed as they are computed, so
 * the whole array never takes a byte for each. */
#include <string.h>

#include "plan/run.h"

enum { RUN = 32 }; /* elements packed at a time: a fixed count vectorises */

typedef struct {
    uint8_t *bytes;
    int bits;
    size_t count; /* of the elements so far */
} Packer;

static void pack_one(Packer *p, uint8_t element) {
    size_t at = p->count++ * (size_t)p->bits;
    p->bytes[at / 8] = (uint8_t)(at % 8 ? p->bytes[at / 8] | element << at % 8 : element);
}

/* The product gathers bit 0 of each byte in its top byte. */
static void pack_bits(uint8_t *out, const uint8_t *in, size_t count) {
    for (size_t i = 0; i < count / 8; i++) {
        uint64_t word;
        memcpy(&word, in + 8 * i, sizeof word);
        out[i] = (uint8_t)(word * 0x0102040810204080 >> 56);
    }
}

static void pack_nibbles(uint8_t *restrict out, const uint8_t *restrict in, size_t count) {
    for (; count; count -= RUN, in += RUN, out += RUN / 2)
        for (size_t i = 0; i < RUN / 2; i++) out[i] = (uint8_t)(in[2 * i] | in[2 * i + 1] << 4);
}

static bool pack_piece(Ctx *c, void *state, const void *elements, size_t size) {
    (void)c;
    Packer *p = state;
    const uint8_t *in = elements, *end = in + size;
    while (in < end && p->count % 8) pack_one(p, *in++);
    size_t bulk = (size_t)(end - in) / RUN * RUN;
    (p->bits == 1 ? pack_bits : pack_nibbles)(p->bytes + p->count * (size_t)p->bits / 8, in, bulk);
    p->count += bulk;
    for (in += bulk; in < end; in++) pack_one(p, *in);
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
    node_become_packed(tensor_retain(t), node_base(packed)); /* its views may be all that hold it */
    tensor_release(t);
    tensor_release(packed);
    return true;
}

bool tensor_keep(Ctx *c, Tensor *t) {
    enum { FEW = 1 << 12 }; /* elements: packing would save less than it costs to update them */
    if (!dtype_is_packed(t->dtype) || t->size <= FEW || node_is_traced(t))
        return tensor_store(c, t);
    Tensor *base = node_base(t);
    if (node_unpacks(base)) return materialise(c, base->inputs[0]);
    /* A view that repeats its base takes less than its own elements would. */
    return t->size > base->size ? tensor_keep(c, base) : store_packed(c, t);
}
