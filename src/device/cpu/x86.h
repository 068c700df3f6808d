/* x86.h: assembles a straight line of vector operations into a loop over a tile. */
#pragma once

#include "device/cpu/loops.h"

enum { X86_STRIPS = 32, X86_FETCHES = 3, X86_VALUES = 1024, X86_SCRATCH_BYTES = 8192 };

/* Those named BITS take integers. A test gives a mask of all ones or none. */
typedef enum {
    X86_CONSTANT, /* the group `detail` bytes into the constants */
    X86_LITERAL,  /* `bits`, in every lane */
    X86_LOAD,     /* from strip `detail`, as are the next four, whose elements are narrower */
    X86_LOAD_UNSIGNED,
    X86_LOAD_SIGNED,
    X86_LOAD_HALF,
    X86_LOAD_SINGLE,
    X86_STORE, /* to strip `detail`; if that is narrower, the value is unsigned and fits it */
    X86_STORE_HALF,
    X86_STORE_PAST_CACHES, /* only in whole lines: see bypass.h */
    X86_ACCUMULATE,        /* adds f32 to the f64 of a turn, in strip `detail` */
    X86_ADD,               /* from here to EQUAL_BITS, operands commute */
    X86_MULTIPLY,
    X86_AND,
    X86_OR,
    X86_XOR,
    X86_ADD_BITS,
    X86_MULTIPLY_BITS, /* of 32 bits */
    X86_EQUAL_BITS,
    X86_GREATER_BITS, /* signed */
    X86_COMPARE,      /* by the predicate `detail` */
    X86_SUBTRACT_BITS,
    X86_SUBTRACT,
    X86_DIVIDE,
    X86_MIN, /* a < b ? a : b */
    X86_MAX,
    X86_AND_NOT, /* ~a & b */
    X86_LEFT_BY, /* shifts by a second value, which may be too large */
    X86_RIGHT_BY,
    X86_SIGNED_RIGHT_BY, /* of 32 bits */
    X86_SHIFT_LEFT,      /* by `detail` */
    X86_SHIFT_RIGHT,
    X86_SQRT,
    X86_ROUND,    /* in the direction `detail` */
    X86_TO_FLOAT, /* from i32 */
    X86_MADD,     /* a * b + c */
    X86_CHOOSE,   /* a ? b : c */
} X86Op;

enum { X86_EQUAL, X86_LESS, X86_AT_MOST, X86_UNORDERED, X86_UNEQUAL }; /* predicates */
enum { X86_NEAREST = 8, X86_DOWN, X86_UP, X86_INWARD };                /* directions */

typedef struct {
    X86Op op;
    int arity, args[3]; /* earlier values */
    int detail;
    uint64_t bits;
} X86Value;

typedef struct {
    int vector_bytes; /* 32 for AVX2, 64 for AVX-512 */
    bool wide;        /* lanes have 64 bits, not 32 */
    int strips, count;
    int sizes[X86_STRIPS]; /* of the elements of each strip; 0 if it is one turn of f64 */
    X86Value values[X86_VALUES];
} X86Line;

/* What a loop works on, and uses up. The caller fills in the first three. */
typedef struct {
    int64_t rows, groups;
    Strip strips[X86_STRIPS];
    char *cursors[X86_STRIPS];
    _Alignas(64) char scratch[X86_SCRATCH_BYTES];
} X86Frame;

/* Memory that a loop brings into the cache as it goes, `step` bytes for each group. */
typedef struct {
    const char *at; /* NULL ends the list */
    ptrdiff_t step;
} Fetch;

/* `fetches` is NULL, or a list of one to X86_FETCHES. */
typedef void NativeLoop(X86Frame *frame, const char *constants, Fetch *fetches);

typedef struct {
    NativeLoop *run;
    void *pages;
    size_t size;
} Native;

/* False if the line is too involved, or the system gives no memory that may be run. */
bool x86_assemble(const X86Line *line, Native *native);

void x86_discard(const Native *native);
