/* source.h: the text of a kernel as it is put together, with just the routines that it calls.
 *
 * Routines are the FUNCTIONs of kernels/gpu/{numbers,integers,floats,narrow}.k. One is either of a
 * single dtype and named for it, as erf_f32 is, or is written once as K(name). In them and in the
 * text that is added here:
 *   T        is the type that holds the dtype: its bits, if it is only for storage
 *   W        is u32, or u64 if T is as wide
 *   K(name)  is the routine for the dtype
 *   M(name)  is that too if there is one, and else the device's own function
 *
 * Every dtype has K(bits) and K(of_bits), to and from a u64. A Fold of a compute type keeps a high
 * part, a T, and a low part, of fold_low_type. For the sum, say:
 *
 *     T high = K(sum_start)(), low = 0;
 *     K(sum_merge)(&high, &low, value, 0);   or with another's two parts
 *     result = K(sum_result)(high, low);
 *
 * The low part of an argmin or argmax is the index, and starts above any. An error sticks: only
 * source_finish need be checked. */
#pragma once

#include "base/text.h"
#include "tensor/op.h"

/* Start from (Source){.c = c}. */
typedef struct {
    Ctx *c;
    Text routines, body;
} Source;

const char *source_type(DType dtype); /* T */

static inline bool fold_finds_place(Fold fold) {
    return fold == FOLD_ARGMIN || fold == FOLD_ARGMAX;
}
static inline DType fold_low_type(Fold fold, DType operand) {
    return fold_finds_place(fold) ? DT_I64 : operand;
}

void source_add(Source *s, DType dtype, const char *format, ...) PRINTF_LIKE(3, 4);

/* These add an expression. A cast is one that the CPU has a loop for: between compute types, or
 * between one and its storage types. `dtype` is that of the op's last operand. */
void source_cast(Source *s, DType from, DType to, const char *value);
void source_op(Source *s, Op op, DType dtype, const char *const *operands);
bool source_has_op(Op op, DType dtype);

/* Gives the whole text, for mem_free, and frees the rest. */
char *source_finish(Source *s);

/* What quotient_u32(a, divisor, magic) multiplies by, to divide a number below 2^31. */
static inline int64_t gpu_divisor(int64_t divisor) {
    if (divisor > INT32_MAX) return 0;
    int64_t shift = 0;
    while ((int64_t)1 << shift < divisor) shift++;
    return shift << 32 | (((((int64_t)1 << shift) - divisor) << 32) / divisor + 1);
}
