/* floats.k: the routines for f32 and f64. See device/gpu/source.h. */

FUNCTION u64 bits_f32(f32 a) { return F32_BITS(a); }
FUNCTION u64 bits_f64(f64 a) { return F64_BITS(a); }
FUNCTION f32 of_bits_f32(u64 bits) { return F32_OF_BITS((u32)bits); }
FUNCTION f64 of_bits_f64(u64 bits) { return F64_OF_BITS(bits); }

FUNCTION T K(highest)(void) { return (T)F32_OF_BITS(0x7f800000u); }
FUNCTION T K(lowest)(void) { return -K(highest)(); }
FUNCTION T K(nan)(void) { return (T)F32_OF_BITS(0x7fc00000u); }

FUNCTION T K(sign)(T a) { return a > 0 ? (T)1 : a < 0 ? (T)-1 : a == 0 ? (T)0 : a; }
FUNCTION bool K(isinf)(T a) { return M(fabs)(a) == K(highest)(); }
FUNCTION bool K(signbit)(T a) { return K(bits)(a) >> (8 * sizeof(T) - 1) != 0; }
FUNCTION T K(fmod)(T a, T b) { return MATH(fmod)(a, b); }

FUNCTION T K(mod)(T a, T b) {
    T remainder = K(fmod)(a, b);
    if (remainder == 0) return M(copysign)((T)0, b);
    return (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

FUNCTION T K(floordiv)(T a, T b) {
    if (b == 0) return a / b;
    T remainder = K(fmod)(a, b), quotient = (a - remainder) / b;
    if (remainder != 0 && (remainder < 0) != (b < 0)) quotient -= 1;
    if (quotient == 0) return M(copysign)((T)0, a / b);
    T whole = M(floor)(quotient);
    return quotient - whole > 0.5f ? whole + 1 : whole;
}

/* The graph turns these exponents into arithmetic when they are constants. */
FUNCTION T K(pow)(T a, T b) {
    T square = a * a;
    if (b == 1) return a;
    if (b == 2) return square;
    if (b == 3) return square * a;
    if (b == 4) return square * square;
    if (b == -1) return 1 / a;
    if (b == 0.5f) return K(isinf)(a) ? M(fabs)(a) : M(sqrt)(a + 0);
    return MATH(pow)(a, b);
}

/* Winitzki's approximation, polished by Halley's method, which needs only a rough slope. */
FUNCTION T K(inverse_erf)(T y) {
    T size = M(fabs)(y), slope = 1.12837917f, shape = 0.147f;
    if (!(size < 1)) return size == 1 ? y * K(highest)() : K(nan)();
    T l = M(log)((1 - size) * (1 + size)), t = 4.33074675f + l / 2;
    T x = size < 0.1f ? size / slope : M(sqrt)(M(sqrt)(t * t - l / shape) - t);
    for (u32 i = 0; i < 1 + sizeof(T) / 4; i++) {
        T residual = size < 0.5f ? M(erf)(x) - size : (1 - size) - M(erfc)(x);
        x -= residual / (slope * M(exp)(-x * x) + x * residual);
    }
    return M(copysign)(x, y);
}

FUNCTION f64 log_gamma_f64(f64 x) { return lgamma(x); }

/* Knuth's two-sum: the low part gathers what each addition rounds off. It turns to NaN beside an
 * infinity, and is then left out. Its own errors tell after about 2^12 terms of f32. */
FUNCTION void K(sum_merge)(PRIVATE T *high, PRIVATE T *low, T other, T other_low) {
    T sum = *high + other, taken = sum - *high;
    *low += ((*high - (sum - taken)) + (other - taken)) + other_low;
    *high = sum;
}

FUNCTION void K(prod_merge)(PRIVATE T *high, PRIVATE T *low, T other, T other_low) {
    *high *= other;
}

/* The rest are what Metal lacks. Every device takes them for f32, so that any one tests them. The
 * coefficients in decimals are least-squares fits of relative error, at Chebyshev's points. */

FUNCTION f32 expm1_f32(f32 x) {
    if (!(fabs(x) < 1)) return MATH(exp)(x) - 1;
    f32 p = 1.0f / 39916800;
    p = fma(fma(fma(p, x, 1.0f / 3628800), x, 1.0f / 362880), x, 1.0f / 40320);
    p = fma(fma(fma(p, x, 1.0f / 5040), x, 1.0f / 720), x, 1.0f / 120);
    p = fma(fma(fma(p, x, 1.0f / 24), x, 1.0f / 6), x, 0.5f);
    return x == 0 ? x : fma(p * x, x, x);
}

FUNCTION f32 log1p_f32(f32 x) {
    f32 sum = 1 + x, rough = MATH(log)(sum);
    return sum == 1 ? x : isinf_f32(rough) ? rough : rough + (x - (sum - 1)) / sum;
}

FUNCTION f32 hypot_f32(f32 a, f32 b) {
    if (isinf_f32(a) || isinf_f32(b)) return highest_f32();
    f32 size = fabs(a) + fabs(b);
    f32 scale = F32_OF_BITS((size > 1e15f ? 127u - 80 : size < 1e-15f ? 127u + 90 : 127u) << 23);
    a *= scale, b *= scale;
    return MATH(sqrt)(fma(a, a, b * b)) / scale;
}

FUNCTION f32 cbrt_f32(f32 x) {
    if (x == 0 || isinf_f32(x)) return x;
    f32 size = fabs(x), root = MATH(exp2)(MATH(log2)(size) / 3);
    return copysign(root - (root - size / (root * root)) / 3, x);
}

FUNCTION f32 erf_below_one_f32(f32 x) {
    f32 t = x * x, p = 7.84725926e-05f;
    p = fma(fma(fma(p, t, -0.000800818903f), t, 0.00518809911f), t, -0.0268536918f);
    p = fma(fma(fma(p, t, 0.112835824f), t, -0.37612626f), t, 0.128379166f);
    return fma(p, x, x);
}

/* For x from 0.5. The polynomial is erfc(x) exp(x^2) (1 + 2x). */
FUNCTION f32 erfc_tail_f32(f32 x) {
    if (x > 10.1f) return 0;
    f32 q = (x - 2) / (x + 2), p = -0.000233795989f;
    p = fma(fma(fma(p, q, -0.00125587138f), q, 0.00115183357f), q, 0.00865234621f);
    p = fma(fma(fma(p, q, -0.00800677855f), q, -0.054209765f), q, 0.164048821f);
    p = fma(fma(fma(p, q, -0.166030928f), q, -0.0927637666f), q, 1.27697837f);
    f32 square = x * x;
    return fma(p, fma(-x, x, square), p) / (1 + 2 * x) * MATH(exp)(-square);
}

FUNCTION f32 erf_f32(f32 x) {
    return fabs(x) < 1 ? erf_below_one_f32(x) : copysign(1 - erfc_tail_f32(fabs(x)), x);
}

FUNCTION f32 erfc_f32(f32 x) {
    if (fabs(x) < 0.5f) return 1 - erf_below_one_f32(x);
    f32 tail = erfc_tail_f32(fabs(x));
    return x < 0 ? 2 - tail : tail;
}

/* These two are of 1 + z and of 2 + z, for z within a half of 0. */
FUNCTION f32 log_gamma_near_one_f32(f32 z) {
    f32 p = 0.0813276991f;
    p = fma(fma(fma(p, z, -0.0865997151f), z, 0.0271685123f), z, -0.0306711979f);
    p = fma(fma(fma(p, z, 0.0552144498f), z, -0.061491549f), z, 0.066524595f);
    p = fma(fma(fma(p, z, -0.0771124512f), z, 0.0922459811f), z, -0.115153119f);
    p = fma(fma(fma(p, z, 0.155434191f), z, -0.245251313f), z, 0.577215672f);
    return p * fma(z, z, -z);
}

FUNCTION f32 log_gamma_near_two_f32(f32 z) {
    f32 p = fma(fma(-0.000266337622f, z, 0.000570185599f), z, -0.00117959431f);
    p = fma(fma(fma(p, z, 0.00287889736f), z, -0.00738715427f), z, 0.0205816217f);
    p = fma(fma(fma(p, z, -0.0673522353f), z, 0.322467029f), z, 0.422784328f);
    return fma(p, z, 0.0f);
}

FUNCTION f32 log_gamma_of_positive_f32(f32 x) {
    if (x < 0.5f) return log_gamma_near_one_f32(x) - MATH(log)(x);
    if (x < 1.5f) return log_gamma_near_one_f32(x - 1);
    if (x < 8) {
        f32 product = 1;
        for (; x > 2.5f; x -= 1) product *= x - 1;
        return log_gamma_near_two_f32(x - 2) + MATH(log)(product);
    }
    f32 r = 1 / x, series = fma(fma(r * r, 1.0f / 1260, -1.0f / 360), r * r, 1.0f / 12);
    return fma(x - 0.5f, MATH(log)(x) - 1, fma(series, r, 0.418938533f));
}

/* The reflection cancels near the zeros below -2, so in f32 its error is small but not relative. */
FUNCTION f32 log_gamma_f32(f32 x) {
#ifdef HAS_F64
    if (x < 0) return (f32)lgamma((f64)x);
#endif
    if (isinf_f32(x)) return highest_f32();
    f32 size = fabs(x), pi = 3.14159265f;
    if (x < 0 && size < 0.5f) return log_gamma_near_one_f32(x) - MATH(log)(size);
    f32 mirrored = log_gamma_of_positive_f32(size);
    if (!(x < 0)) return mirrored;
    f32 sine = MATH(sin)(pi * fabs(x - rint(x)));
    return sine == 0 ? highest_f32() : MATH(log)(pi / (size * sine)) - mirrored;
}
