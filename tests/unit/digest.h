/* digest.h: computes the whole of a value, as a writer would, and boils it down to one number. */
#pragma once

#include <string.h>
#include <zlib.h>

#include "base/interrupt.h"
#include "lang/display.h"
#include "plan/engine.h"

typedef uLong Digest;

static inline bool digest_bytes(Ctx *c, void *digest, const void *bytes, size_t size) {
    (void)c;
    if (size) *(Digest *)digest = crc32_z(*(Digest *)digest, bytes, size);
    return true;
}

static inline bool digest_type(Ctx *c, Digest *digest, Value v) {
    TypeText type = value_type(v);
    return digest_bytes(c, digest, type.text, strlen(type.text));
}

static inline bool digest_value(Ctx *c, Digest *digest, Value v) {
    if (!value_ok(v) || !keep_going(c)) return false;
    bool ok = digest_type(c, digest, v);
    if (v.kind == V_ARRAY) return tensor_stream(c, v.array, digest_bytes, digest);
    if (v.kind == V_TUPLE) {
        for (size_t i = 0; ok && i < v.tuple->count; i++)
            ok = digest_value(c, digest, v.tuple->items[i]);
    } else if (value_has_fields(v)) {
        for (size_t i = 0; ok && i < v.record->count; i++) {
            const String *name = v.record->fields[i].name;
            ok = digest_bytes(c, digest, name->bytes, name->length) &&
                 digest_value(c, digest, record_at(c, v.record, i));
        }
    } else {
        Text text = {0};
        ok = display_value(c, &text, v) && digest_bytes(c, digest, text.bytes, text.length);
        text_free(&text);
    }
    return ok;
}

/* The same, taking `v`, so that input which only it needs is not kept. */
static inline bool digest_taking(Ctx *c, Digest *digest, Value v) {
    if (v.kind == V_ARRAY)
        return digest_type(c, digest, v) && tensor_drain(c, v.array, digest_bytes, digest);
    bool ok = digest_value(c, digest, v);
    value_release(v);
    return ok;
}
