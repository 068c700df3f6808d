/* x86.h: assembles a straight line of vector operations into a loop over a tile. */
#pragma once

#include "device/cpu/loops.h"

enum { X86_INPUTS = 7, X86_VALUES = 1024, X86_SCRATCH_BYTES = 4096 };

typedef enum {
    X86_INPUT,    /* strip `detail` + 1 */
    X86_CONSTANT, /* the group `detail` bytes into the constants */
    X86_LITERAL,  /* `bits`, in every lane */
    X86_ADD,
    X86_MULTIPLY,
    X86_AND,
    X86_OR,
    X86_XOR,
    X86_ADD_BITS, /* the operations up to here commute */
    X86_SUBTRACT_BITS,
    X86_SUBTRACT,
    X86_DIVIDE,
    X86_MIN, /* a < b ? a : b */
    X86_MAX,
    X86_AND_NOT, /* ~a & b */
    X86_COMPARE, /* by the predicate `detail` */
    X86_SQRT,
    X86_SHIFT_LEFT, /* by `detail` */
    X86_SHIFT_RIGHT,
    X86_MADD,   /* a * b + c */
    X86_CHOOSE, /* a ? b : c */
} X86Op;

enum { X86_EQUAL, X86_LESS, X86_AT_MOST, X86_UNORDERED, X86_UNEQUAL }; /* predicates */

typedef struct {
    X86Op op;
    int arity, args[3]; /* earlier values */
    int detail;
    uint64_t bits;
} X86Value;

typedef struct {
    int vector_bytes; /* 32 for AVX2, 64 for AVX-512 */
    bool wide;        /* f64, not f32 */
    int inputs, count;
    X86Value values[X86_VALUES];
} X86Line;

/* Writes the last value to strips[0], and uses up the strips. */
typedef void NativeLoop(Strip *strips, const char *constants, char *scratch, int64_t rows,
                        int64_t groups);

typedef struct {
    NativeLoop *run;
    NativeLoop *run_bypassing; /* writes past the caches, and only to whole lines: see bypass.h */
    void *pages;
    size_t size;
} Native;

/* False if the line is too involved, or the system gives no memory that may be run. */
bool x86_assemble(const X86Line *line, Native *native);

void x86_discard(const Native *native);
