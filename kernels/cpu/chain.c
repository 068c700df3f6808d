/* chain.c: runs of cheap float operations, with the running value in the processor's registers.
 * One jump for each link serves a block of vectors, so interpreting costs next to nothing, and the
 * whole run is one pass over memory. */
#include "kernels/cpu/isa.h"

#define UNROLL _Pragma("GCC unroll 16")
enum { BLOCK = 8 }; /* vectors: enough to hide the latency of an operation */

typedef struct {
    const char *data;
    ptrdiff_t pitch;
    int code; /* the link's kind, doubled, plus one if the operand is the same all along a row */
} Input;

/* The step of a polynomial gets one jump, and keeps the multipliers and the adders both busy. */
enum { MULTIPLY_ADD = 2 * (LINK_SQUARE + 1) };

static void prepare(Input *inputs, const Strip *const *in, const uint8_t *kinds, int links) {
    for (int i = 0; i < links; i++) {
        bool uniform = in[i]->step == 0;
        inputs[i] = (Input){in[i]->data, in[i]->pitch, 2 * kinds[i] + uniform};
        if (kinds[i] == LINK_ADD && kinds[i - 1] == LINK_MULTIPLY)
            inputs[i - 1].code = MULTIPLY_ADD + 2 * (in[i - 1]->step == 0) + uniform;
    }
}

#define VECTOR_OF(operand, uniform, i) \
    ((const K(Vector) *)((operand) + ((uniform) ? 0 : at)))[(uniform) ? 0 : (i)]

#define MULTIPLY_ADD_CASE(uniform_factor, uniform_term)             \
    case MULTIPLY_ADD + 2 * (uniform_factor) + (uniform_term):      \
        in++;                                                       \
        UNROLL for (int i = 0; i < count; i++) v[i] =               \
            v[i] * VECTOR_OF(operand, uniform_factor, i) +          \
            VECTOR_OF(in->data + row * in->pitch, uniform_term, i); \
        break;

#define CASE(kind, uniform, value)                        \
    case 2 * (kind) + (uniform):                          \
        UNROLL for (int i = 0; i < count; i++) {          \
            K(Vector) x = VECTOR_OF(operand, uniform, i); \
            v[i] = (value);                               \
        }                                                 \
        break;
#define CASES(kind, value) CASE(kind, 0, value) CASE(kind, 1, value)

#define DT F32
#include "kernels/cpu/chain.inc"
#define DT F64
#include "kernels/cpu/chain.inc"

INSTALL(chain) {
    table->chain[DT_F32] = chain_F32;
    table->chain[DT_F64] = chain_F64;
}
