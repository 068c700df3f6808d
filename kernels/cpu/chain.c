/* chain.c: runs of cheap float operations, with the running value in the processor's registers.
 * One jump for each link serves a block of vectors, so interpreting costs next to nothing, and the
 * whole run is one pass over memory. */
#include "kernels/cpu/isa.h"

enum { BLOCK = 8 }; /* vectors: enough to hide the latency of an operation */

typedef struct {
    const char *data;
    ptrdiff_t pitch;
    int code; /* the link's kind, doubled, plus one if the operand is the same all along a row */
} Input;

/* The step of a polynomial gets one jump, and keeps the multipliers and the adders both busy. */
enum { MULTIPLY_ADD = 2 * LINK_COUNT };

static void prepare(Input *inputs, const Strip *const *in, const uint8_t *kinds, int links) {
    for (int i = 0; i < links; i++) {
        bool uniform = in[i]->step == 0;
        inputs[i] = (Input){in[i]->data, in[i]->pitch, 2 * kinds[i] + uniform};
        if (kinds[i] == LINK_ADD && kinds[i - 1] == LINK_MULTIPLY)
            inputs[i - 1].code = MULTIPLY_ADD + 2 * (in[i - 1]->step == 0) + uniform;
    }
}

INLINE const char *locate(const Input *in, ptrdiff_t row, ptrdiff_t at) {
    const char *start = in->data + row * in->pitch + at;
    __asm__("" : "+r"(start)); /* or GCC keeps a running offset for each vector, on the stack */
    return start;
}

// clang-format off
#define EACH_VECTOR _Pragma("GCC unroll 16") for (int i = 0; i < count; i++)

/* Vector i of the operand of the link `ahead` of this one. */
#define OPERAND(ahead, uniform) \
    ((const K(Vector) *)locate(in + (ahead), row, (uniform) ? 0 : at))[(uniform) ? 0 : i]

#define ANY_CASE(kind) case 2 * (kind): case 2 * (kind) + 1
#define UNARY_CASE(kind, value) ANY_CASE(kind): EACH_VECTOR v[i] = (value); break;

#define BINARY_CASE(kind, uniform, value)                                  \
    case 2 * (kind) + (uniform):                                           \
        EACH_VECTOR { K(Vector) x = OPERAND(0, uniform); v[i] = (value); } \
        break;
#define BINARY_CASES(kind, value) BINARY_CASE(kind, 0, value) BINARY_CASE(kind, 1, value)

#define MULTIPLY_ADD_CASE(uniform_factor, uniform_term)                                   \
    case MULTIPLY_ADD + 2 * (uniform_factor) + (uniform_term):                            \
        EACH_VECTOR v[i] = v[i] * OPERAND(0, uniform_factor) + OPERAND(1, uniform_term);  \
        in++;                                                                             \
        break;

#define CHOICE_CASE(kind, test, if_true, if_false)                                      \
    ANY_CASE(kind): {                                                                   \
        K(Cursor) a = K(cursor)(in, row, at), b = K(cursor)(in + 1, row, at);           \
        K(Cursor) c = K(cursor)(in + 2, row, at);                                       \
        EACH_VECTOR {                                                                   \
            K(Vector) x = K(next)(&a), y = K(next)(&b), z = K(next)(&c);                \
            v[i] = K(choose)(test, if_true, if_false);                                  \
        }                                                                               \
        in += 2;                                                                        \
        break;                                                                          \
    }
// clang-format on

#define DT F32
#define M(function) function##f
#include "kernels/cpu/chain.inc"

#define DT F64
#define M(function) function
#include "kernels/cpu/chain.inc"

INSTALL(chain) {
    table->chain[DT_F32] = chain_F32;
    table->chain[DT_F64] = chain_F64;
}
