/* scalar_complex.inc: the K() functions of ops.def for one complex type. */
INLINE T K(make)(R re, R im) { return MAKE_COMPLEX(R, re, im); }
INLINE bool K(isinf)(T a) { return isinf(RE(a)) || isinf(IM(a)); }
INLINE T K(rint)(T a) { return K(make)(M(rint)(RE(a)), M(rint)(IM(a))); }

INLINE T K(mul)(T a, T b) { return COMPLEX_PRODUCT(R, a, b); }

/* Smith's method: dividing through by the larger part of b keeps its square from overflowing. */
INLINE T K(div)(T a, T b) {
    if (b == 0) return K(make)(RE(a) / (R)0, IM(a) / (R)0);
    if (M(fabs)(RE(b)) >= M(fabs)(IM(b))) {
        R ratio = IM(b) / RE(b), scale = RE(b) + IM(b) * ratio;
        return K(make)((RE(a) + IM(a) * ratio) / scale, (IM(a) + NEGATED(RE(a)) * ratio) / scale);
    }
    R ratio = RE(b) / IM(b), scale = IM(b) + RE(b) * ratio;
    return K(make)((RE(a) * ratio + IM(a)) / scale, (IM(a) * ratio + NEGATED(RE(a))) / scale);
}

/* hypot, in a form that vectorises. A power of two brings the squares into range exactly. */
INLINE R K(abs)(T a) {
    double x = fabs(RE(a)), y = fabs(IM(a)), larger = x > y ? x : y;
    bool huge = larger > 0x1p500, tiny = larger < 0x1p-500;
    double scale = huge   ? 0x1p-600
                   : tiny ? 0x1p600
                          : 1,
           back = huge   ? 0x1p600
                  : tiny ? 0x1p-600
                         : 1;
    double magnitude = sqrt(x * scale * (x * scale) + y * scale * (y * scale)) * back;
    return (R)(((x == INFINITY) | (y == INFINITY)) ? INFINITY : magnitude);
}

INLINE T K(sign)(T a) {
    R magnitude = K(abs)(a);
    if (isinf(RE(a)) != 0 && isfinite(IM(a))) return K(make)(M(copysign)(1, RE(a)), 0);
    if (isinf(IM(a)) != 0 && isfinite(RE(a))) return K(make)(0, M(copysign)(1, IM(a)));
    return magnitude == 0 ? 0 : K(make)(RE(a) / magnitude, IM(a) / magnitude);
}

INLINE T K(exp2)(T a) {
    double magnitude = exp2(RE(a)), angle = IM(a) * M_LN2;
    return K(make)((R)(magnitude * cos(angle)), angle == 0 ? IM(a) : (R)(magnitude * sin(angle)));
}

INLINE T K(expm1)(T a) {
    double x = RE(a), y = IM(a), half_sine = sin(y / 2);
    return K(make)((R)(expm1(x) * cos(y) - 2 * half_sine * half_sine),
                   y == 0 ? IM(a) : (R)(exp(x) * sin(y)));
}

INLINE T K(log1p)(T a) {
    double x = RE(a), y = IM(a);
    double re =
        fabs(x) < 0.5 && fabs(y) < 0.5 ? log1p(x * (2 + x) + y * y) / 2 : log(hypot(1 + x, y));
    return K(make)((R)re, (R)atan2(y, 1 + x));
}

/* Small whole exponents go by squaring, so that 1j ** 2 is exactly -1. */
INLINE T K(pow)(T a, T b) {
    if (b == 0) return 1;
    if (a == 0) return RE(b) > 0 ? 0 : K(make)(NAN, NAN);
    if (IM(b) != 0 || !(M(fabs)(RE(b)) < 100) || M(trunc)(RE(b)) != RE(b)) return (T)cpow(a, b);
    int n = (int)M(fabs)(RE(b));
    for (; n % 2 == 0; n /= 2) a = K(mul)(a, a);
    T result = a;
    while (n /= 2) {
        a = K(mul)(a, a);
        if (n % 2) result = K(mul)(result, a);
    }
    return RE(b) < 0 ? K(div)(1, result) : result;
}
