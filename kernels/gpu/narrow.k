/* narrow.k: the conversions of the storage types, with the bits of tensor/convert.h, which explains
 * them. from_A_B takes an A to a B. See device/gpu/source.h. */

FUNCTION u32 widen_u32(u32 code, u32 fraction_bits, u32 bias) {
    u32 normal = (code << (23 - fraction_bits)) + ((127 - bias) << 23);
    f32 least = F32_OF_BITS((128 - bias - fraction_bits) << 23);
    return code >> fraction_bits ? normal : F32_BITS((f32)code * least);
}

FUNCTION u32 shorten_f32(f32 x, int fraction_bits, int bias, int top) {
    int dropped = 23 - fraction_bits;
    f32 shifter = F32_OF_BITS((u32)(128 - bias + dropped) << 23);
    int subnormal = (int)(F32_BITS(fabs(x) + shifter) - F32_BITS(shifter));
    int rebased = (int)(F32_BITS(x) & 0x7fffffffu) - ((127 - bias) << 23);
    int normal = (rebased + (1 << (dropped - 1)) - 1 + (rebased >> dropped & 1)) >> dropped;
    int code = rebased < 1 << 23 ? subnormal : normal;
    return (u32)(code < top ? code : top);
}

/* A card converts these itself, but may not keep a NaN's sign or payload. */
FUNCTION f32 from_f16_f32(u16 a) {
    f32 x = widen_half(a), same_nan = F32_OF_BITS((u32)(i16)a << 13 | 0x7f800000u);
    return x == x ? x : same_nan;
}

FUNCTION u16 from_f32_f16(f32 x) {
    u16 a = round_to_half(x);
    u16 same_nan = (u16)(0x7e00 | (F32_BITS(x) >> 13 & 0x3ff) | (F32_BITS(x) >> 16 & 0x8000));
    return x == x ? a : same_nan;
}

FUNCTION u16 from_f64_f16(f64 x) {
    f32 nearest = (f32)x;
    u32 toward_zero = F32_BITS(nearest) - (u32)(fabs((f64)nearest) > fabs(x));
    return from_f32_f16(F32_OF_BITS(toward_zero | (u32)((f64)nearest != x)));
}

FUNCTION f32 from_bf16_f32(u32 a) { return F32_OF_BITS(a << 16); }

FUNCTION u16 from_f32_bf16(f32 x) {
    u32 bits = F32_BITS(x), quiet = (bits & 0x80000000u) | 0x7fc00000u;
    return (u16)((x != x ? quiet : bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

FUNCTION f32 from_f8e5m2_f32(u32 a) { return from_f16_f32((u16)(a << 8)); }

FUNCTION u8 from_f32_f8e5m2(f32 x) {
    return (u8)(shorten_f32(x, 2, 15, 0x7c) | (x != x ? 2 : 0) | (F32_BITS(x) >> 24 & 0x80));
}

FUNCTION f32 from_f8e4m3_f32(u32 a) {
    u32 code = a & 0x7f;
    return F32_OF_BITS((code == 0x7f ? 0x7fc00000u : widen_u32(code, 3, 7)) | (a & 0x80) << 24);
}

FUNCTION u8 from_f32_f8e4m3(f32 x) {
    return (u8)(shorten_f32(x, 3, 7, 0x7f) | (F32_BITS(x) >> 24 & 0x80));
}

FUNCTION f32 from_f4e2m1_f32(u32 a) { return F32_OF_BITS(widen_u32(a & 7, 1, 1) | (a & 8) << 28); }

FUNCTION u8 from_f32_f4e2m1(f32 x) {
    u32 top = F32_BITS(x) >> 28 & 8;
    return (u8)(x != x ? top ^ 8 : shorten_f32(x, 1, 1, 7) | top);
}

FUNCTION i8 from_i4_i8(u8 a) { return (i8)((a ^ 8) - 8); }
FUNCTION u8 from_i8_i4(i8 a) { return (u8)(a & 15); }
FUNCTION u8 from_u8_u4(u8 a) { return (u8)(a & 15); }
FUNCTION u8 from_f32_u4(f32 x) { return x >= 15 ? (u8)15 : from_f32_u8(x); }
FUNCTION u8 from_f64_u4(f64 x) { return x >= 15 ? (u8)15 : from_f64_u8(x); }
FUNCTION u8 from_f32_i4(f32 x) { return from_i8_i4(from_f32_i8(x < -8 ? -8 : x > 7 ? 7 : x)); }
FUNCTION u8 from_f64_i4(f64 x) { return from_i8_i4(from_f64_i8(x < -8 ? -8 : x > 7 ? 7 : x)); }
