/* vector_math.c: elementary functions from SLEEF, in place of the libm calls of ops.def. */
#include <sleef.h>

#include "device/cpu/vector_library.h"
#include "kernels/cpu/scalar.h"

/* STEADY picks SLEEF's variants whose result in one lane does not depend on the other lanes.
 * The plain trigonometric functions choose one argument reduction for the whole vector. */
// clang-format off
#if defined(__AVX512F__)
typedef __m512 VectorF32;
typedef __m512d VectorF64;
#define NAMES(X) X(f16, d8, avx512f, finz_)
#elif defined(__AVX2__)
typedef __m256 VectorF32;
typedef __m256d VectorF64;
#define NAMES(X) X(f8, d4, avx2, finz_)
#elif defined(__x86_64__)
typedef __m128 VectorF32;
typedef __m128d VectorF64;
#define NAMES(X) X(f4, d2, sse2, cinz_)
#else
typedef float32x4_t VectorF32;
typedef float64x2_t VectorF64;
#define NAMES(X) X(f4, d2, advsimd, finz_)
#endif
#define SINGLE(single, twice, isa, steady) single
#define DOUBLE(single, twice, isa, steady) twice
#define SET(single, twice, isa, steady) isa
#define PREFIX(single, twice, isa, steady) steady
#define STEADY NAMES(PREFIX)
#define SLEEF(variant, name, ulp) \
    PASTE(PASTE(PASTE(Sleef_, variant), PASTE(name, SUFFIX)), PASTE(_##ulp, NAMES(SET)))

#define ANY INFINITY
/*    op     variant  tenths of an ULP, and the largest argument in f32 and in f64 */
#define EACH_UNARY(X)                     \
    X(cbrt,  ,        u35, ANY,  ANY)     \
    X(exp2,  ,        u10, ANY,  ANY)     \
    X(log2,  ,        u35, ANY,  ANY)     \
    X(log10, ,        u10, ANY,  ANY)     \
    X(sin,   STEADY,  u35, ANY,  ANY)     \
    X(cos,   STEADY,  u35, ANY,  ANY)     \
    X(tan,   STEADY,  u35, ANY,  ANY)     \
    X(asin,  ,        u35, ANY,  ANY)     \
    X(acos,  ,        u35, ANY,  ANY)     \
    X(atan,  ,        u35, ANY,  ANY)     \
    X(sinh,  ,        u35, 87,   708)     \
    X(cosh,  ,        u35, 87,   708)     \
    X(asinh, ,        u10, 1e19, 1e154)   \
    X(acosh, ,        u10, 1e19, 1e154)   \
    X(atanh, ,        u10, ANY,  ANY)
/*    op     the same, and what mends the result */
#define EACH_BINARY(X)       \
    X(atan2, u35, as_it_is)  \
    X(hypot, u05, as_it_is)  \
    X(pow,   u10, mend_pow)
// clang-format on

#define LOOP_HEAD(name)                                                                          \
    static void K(loop_##name)(const Strip *out, const Strip *a, const Strip *b, const Strip *c, \
                               int rows, int columns)
#define QUOTE(name) #name
#define SPELL(name) QUOTE(name)
/* Declares `find`, which gives `function` of SLEEF's header, or NULL. */
#define DEFINE_FINDER(find, function)                        \
    INLINE __typeof__(function) *find(void) {                \
        static void *_Atomic address;                        \
        if (!address) address = sleef_find(SPELL(function)); \
        return (__typeof__(function) *)address;              \
    }
/* Wrapped, since older SLEEF headers declare results const, which makes another type of function.
 */
#define DEFINE_UNARY(name, variant, ulp, limit32, limit64)                                       \
    DEFINE_FINDER(K(find_##name), SLEEF(variant, name, ulp))                                     \
    INLINE Vector K(fast_##name)(Vector x) { return K(find_##name)()(x); }                       \
    LOOP_HEAD(name) {                                                                            \
        if (!K(find_##name)())                                                                   \
            K(plain)[OP_##name](out, a, b, c, rows, columns);                                    \
        else                                                                                     \
            K(unary)(out, a, rows, columns, K(fast_##name), M(name), BY_TYPE(limit32, limit64)); \
    }
#define DEFINE_BINARY(name, ulp, mend)                           \
    DEFINE_FINDER(K(find_##name), SLEEF(, name, ulp))            \
    INLINE Vector K(fast_##name)(Vector x, Vector y) {           \
        return K(mend)(x, y, K(find_##name)()(x, y));            \
    }                                                            \
    LOOP_HEAD(name) {                                            \
        if (!K(find_##name)())                                   \
            K(plain)[OP_##name](out, a, b, c, rows, columns);    \
        else                                                     \
            K(binary)(out, a, b, rows, columns, K(fast_##name)); \
    }
#define ENTER(name, ...)                                         \
    K(plain)[OP_##name] = table->map[OP_##name][PASTE(DT_, DT)]; \
    table->map[OP_##name][PASTE(DT_, DT)] = K(loop_##name);

#define DT F32
#define M(function) function##f
#define Vector VectorF32
#define SUFFIX NAMES(SINGLE)
#define BY_TYPE(single, twice) (float)(single)
#include "kernels/cpu/vector_math.inc"

#define DT F64
#define M(function) function
#define Vector VectorF64
#define SUFFIX NAMES(DOUBLE)
#define BY_TYPE(single, twice) (twice)
#include "kernels/cpu/vector_math.inc"

INSTALL(vector_math) {
    install_F32(table);
    install_F64(table);
}
