#include "io/byte_floats.h"

#include <math.h>

/* These take `t`, so that they nest. */

static Tensor *with_number(Ctx *c, Tensor *t, Op op, double number) {
    Tensor *operand = t ? tensor_scalar(c, t->dtype, scalar_from_double(t->dtype, number)) : NULL;
    tensor_replace(&t, tensor_binary(c, op, t, operand));
    tensor_release(operand);
    return t;
}

static Tensor *as_float(Ctx *c, Tensor *t) {
    tensor_replace(&t, tensor_bitcast(c, t, DT_F32));
    return t;
}

static Tensor *except(Ctx *c, Tensor *t, Tensor *codes, int code, float value) {
    Tensor *operands[] = {with_number(c, tensor_retain(codes), OP_equal, code),
                          tensor_scalar(c, DT_F32, (Scalar){.f32 = value}), t};
    Tensor *result = tensor_map(c, OP_where, operands);
    for (size_t i = 0; i < COUNT_OF(operands); i++) tensor_release(operands[i]);
    return result;
}

Tensor *decode_e8m0(Ctx *c, Tensor *codes) {
    Tensor *t = as_float(c, with_number(c, tensor_cast(c, codes, DT_U32), OP_left_shift, 23));
    return except(c, except(c, t, codes, 0, 0x1p-127F), codes, 0xff, NAN);
}

/* With its fields moved to those of an f32, a code is off by a power of two, subnormal or not. */
static Tensor *decode_fnuz(Ctx *c, Tensor *codes, int fraction_bits, int bias) {
    Tensor *t = tensor_bitcast(c, codes, DT_I8);
    tensor_replace(&t, tensor_cast(c, t, DT_U32)); /* which spreads the sign */
    t = with_number(c, t, OP_left_shift, 23 - fraction_bits);
    t = with_number(c, t, OP_bitwise_and, 0x80000000U | 0x7fU << (23 - fraction_bits));
    t = with_number(c, as_float(c, t), OP_multiply, ldexp(1, 127 - bias));
    return except(c, t, codes, 0x80, NAN);
}

Tensor *decode_e4m3fnuz(Ctx *c, Tensor *codes) { return decode_fnuz(c, codes, 3, 8); }
Tensor *decode_e5m2fnuz(Ctx *c, Tensor *codes) { return decode_fnuz(c, codes, 2, 16); }
