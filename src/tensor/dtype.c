#include "tensor/dtype.h"

#include <string.h>

const DTypeInfo dtypes[DTYPE_COUNT] = {
#define DTYPE(id, name, long_name, kind, bits, compute, mantissa, exponent) \
    {name, long_name, KIND_##kind, bits, DT_##compute, mantissa, exponent},
#include "tensor/dtypes.def"
};

static bool spells(const char *word, const char *text, size_t length) {
    return strlen(word) == length && memcmp(word, text, length) == 0;
}

bool dtype_find(const char *name, size_t length, DType *found) {
    for (DType t = 0; t < DTYPE_COUNT; t++) {
        if (spells(dtypes[t].name, name, length) || spells(dtypes[t].long_name, name, length)) {
            *found = t;
            return true;
        }
    }
    return false;
}

/* Whether `wide` can stand for every value of `narrow`. As in NumPy, f64 stands for any integer,
 * and as in ml_dtypes, any float for the integers of a byte. */
static bool holds(DType wide, DType narrow) {
    const DTypeInfo *w = &dtypes[wide], *n = &dtypes[narrow];
    if (w->kind < n->kind) return false;
    if (n->kind == KIND_BOOL) return true;
    if (dtype_is_integer(wide)) return w->kind == n->kind ? w->bits >= n->bits : w->bits > n->bits;
    if (dtype_is_integer(narrow))
        return n->bits <= 8 || w->mantissa_bits >= (n->bits < 64 ? n->bits : 53);
    return w->mantissa_bits >= n->mantissa_bits && w->exponent_bits >= n->exponent_bits;
}

static bool is_tiny_float(DType t) { return dtype_kind(t) == KIND_FLOAT && dtypes[t].bits <= 8; }

static bool avoids_f64;

void dtype_avoid_f64(void) { avoids_f64 = true; }

static DType narrowed(DType t) {
    return !avoids_f64 ? t : t == DT_F64 ? DT_F32 : t == DT_C128 ? DT_C64 : t;
}

DType dtype_promote(DType a, DType b) {
    if (a == b) return a;
    if (is_tiny_float(a) && is_tiny_float(b)) return DT_F32;
    DType t = 0;
    while (!(dtype_standard(t) == t || t == a || t == b) || !holds(t, a) || !holds(t, b)) t++;
    return narrowed(a) == a && narrowed(b) == b ? narrowed(t) : t;
}

DType dtype_promote_weak(DType strong, Kind weak) {
    if (weak == KIND_UNSIGNED) weak = KIND_SIGNED;
    if (weak <= dtype_kind(strong) || (weak == KIND_SIGNED && dtype_is_integer(strong)))
        return strong;
    return dtype_kind(strong) == KIND_FLOAT ? dtype_promote(strong, DT_C64) : dtype_default(weak);
}

DType dtype_default(Kind kind) {
    static const DType defaults[] = {DT_BOOL, DT_U64, DT_I64, DT_F64, DT_C128};
    return narrowed(defaults[kind]);
}

DType dtype_inexact(DType t) { return dtype_is_inexact(t) ? t : dtype_promote(t, DT_F16); }

DType dtype_real(DType t) { return t == DT_C64 ? DT_F32 : t == DT_C128 ? DT_F64 : t; }

DType dtype_of_bits(size_t size) {
    return size == 1 ? DT_U8 : size == 2 ? DT_U16 : size == 4 ? DT_U32 : DT_U64;
}
