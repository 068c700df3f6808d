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

#define CASES(kind, value)                                        \
    case 2 * (kind):                                              \
        UNROLL for (int i = 0; i < count; i++) {                  \
            K(Vector) x = ((const K(Vector) *)(operand + at))[i]; \
            v[i] = (value);                                       \
        }                                                         \
        break;                                                    \
    case 2 * (kind) + 1: {                                        \
        K(Vector) x = *(const K(Vector) *)operand;                \
        UNROLL for (int i = 0; i < count; i++) v[i] = (value);    \
        break;                                                    \
    }

#define DT F32
#include "kernels/cpu/chain.inc"
#define DT F64
#include "kernels/cpu/chain.inc"

INSTALL(chain) {
    table->chain[DT_F32] = chain_F32;
    table->chain[DT_F64] = chain_F64;
}
