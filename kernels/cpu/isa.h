/* isa.h: what the files in this folder share. Each is compiled once for each instruction set,
 * with -DISA=name, and exports one function that enters its loops in the table. */
#pragma once

#include <complex.h>
#include <math.h>
#include <string.h>

#include "device/cpu/loops.h"

#undef complex /* the name of an op */

#define PASTE_(a, b) a##b
#define PASTE(a, b) PASTE_(a, b)
/* Being cold, the installers lie together, and start-up touches no page of the loops. */
#define INSTALL(part)                                                        \
    __attribute__((cold)) void PASTE(install_##part##_, ISA)(Loops * table); \
    void PASTE(install_##part##_, ISA)(Loops * table)

#define INLINE static inline __attribute__((always_inline))
#define OUTLINE static __attribute__((noinline))
#define SIMD _Pragma("omp simd")

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

/* A template sees DT, a name from dtypes.def; T is then its C type, and K(f) names f for it. */
#define T PASTE(Type, DT)
#define K(name) PASTE(name##_, DT)

typedef uint8_t TypeBOOL, TypeU8;
typedef uint16_t TypeU16;
typedef uint32_t TypeU32;
typedef uint64_t TypeU64;
typedef int8_t TypeI8;
typedef int16_t TypeI16;
typedef int32_t TypeI32;
typedef int64_t TypeI64;
typedef float TypeF32;
typedef double TypeF64;
typedef float _Complex TypeC64;
typedef double _Complex TypeC128;

#define EACH_UNSIGNED(X) X(U8) X(U16) X(U32) X(U64)
#define EACH_INTEGER(X) EACH_UNSIGNED(X) X(I8) X(I16) X(I32) X(I64)
#define EACH_REAL(X) EACH_INTEGER(X) X(F32) X(F64)
#define EACH_NUMBER(X) EACH_REAL(X) X(C64) X(C128)

INLINE char *strip_at(Strip strip, int row, unsigned column, size_t size) {
    return strip.data + row * strip.pitch + column / GROUP * strip.step + column % GROUP * size;
}

/* Defines a Loop that gives `value`, an expression in a, b and c. A slow one stops at the last
 * column rather than at the end of its group. */
#define DEFINE_LOOP(name, Out, A, B, arity, slow, value)                                         \
    static void name(const Strip *out, const Strip *sa, const Strip *sb, const Strip *sc,        \
                     int rows, int columns) {                                                    \
        Strip so = *out, s0 = *sa, s1 = *((arity) > 1 ? sb : sa), s2 = *((arity) > 2 ? sc : sa); \
        for (int row = 0; row < rows; row++) {                                                   \
            Out *o = (Out *)(so.data + row * so.pitch);                                          \
            const char *p0 = s0.data + row * s0.pitch, *p1 = s1.data + row * s1.pitch;           \
            const char *p2 = s2.data + row * s2.pitch;                                           \
            for (int left = columns; left > 0; left -= GROUP) {                                  \
                int count = (slow) && left < GROUP ? left : GROUP;                               \
                SIMD for (int i = 0; i < count; i++) {                                           \
                    A a = ((const A *)p0)[i];                                                    \
                    B b = (arity) > 1 ? ((const B *)p1)[i] : 0;                                  \
                    B c = (arity) > 2 ? ((const B *)p2)[i] : 0;                                  \
                    (void)a, (void)b, (void)c;                                                   \
                    o[i] = (Out)(value);                                                         \
                }                                                                                \
                o += GROUP, p0 += s0.step, p1 += s1.step, p2 += s2.step;                         \
            }                                                                                    \
        }                                                                                        \
    }
