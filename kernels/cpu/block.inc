/* block.inc: the heart of a float product, for T: a block of sums that stays in registers.
 * It has BLOCK_ROWS rows of BLOCK_VECTORS vectors. A multiply-add is fused where the processor has
 * one, as in BLAS. Once these are inlined, `rows` must be a constant. */
#include "kernels/cpu/vectors.h"

#ifndef BLOCK_ROWS
#define BLOCK_ROWS 6
#if defined(__AVX512F__) || defined(__aarch64__) /* which have 32 registers */
#define BLOCK_VECTORS 4
#else
#define BLOCK_VECTORS 2
#endif
#define LANES ((int)(VECTOR_BYTES / sizeof(T)))
#define BLOCK_WIDTH ((int)(BLOCK_VECTORS * LANES))
#define UNROLLED _Pragma("GCC unroll 8")
#endif

typedef T K(Vector) __attribute__((vector_size(VECTOR_BYTES)));

INLINE K(Vector) K(load)(const T *from) {
    K(Vector) v;
    memcpy(&v, from, sizeof v);
    return v;
}

INLINE void K(store)(T *to, K(Vector) v) { memcpy(to, &v, sizeof v); }

INLINE K(Vector) K(splat)(T x) { return x - (K(Vector)){0}; }

INLINE K(Vector) K(madd)(K(Vector) a, K(Vector) b, K(Vector) c) {
    return PASTE(fused_, DT)(a, b, c);
}

typedef struct {
    K(Vector) sums[BLOCK_ROWS][BLOCK_VECTORS];
} K(Block);

/* Adds to row i of the block a[i * stride] times the BLOCK_WIDTH elements at `b`. */
INLINE void K(block_add)(K(Block) * block, int rows, const T *a, ptrdiff_t stride, const T *b) {
    K(Vector) from_b[BLOCK_VECTORS];
    UNROLLED for (int j = 0; j < BLOCK_VECTORS; j++) from_b[j] = K(load)(b + j * LANES);
    UNROLLED for (int i = 0; i < rows; i++) {
        K(Vector) from_a = K(splat)(a[i * stride]);
        UNROLLED for (int j = 0; j < BLOCK_VECTORS; j++) {
            block->sums[i][j] = K(madd)(from_a, from_b[j], block->sums[i][j]);
        }
    }
}

INLINE void K(block_load)(K(Block) * block, int rows, const T *from, ptrdiff_t pitch) {
    UNROLLED for (int i = 0; i < rows; i++) {
        UNROLLED for (int j = 0; j < BLOCK_VECTORS; j++) {
            block->sums[i][j] = K(load)(from + i * pitch + j * LANES);
        }
    }
}

INLINE void K(block_store)(const K(Block) * block, int rows, T *to, ptrdiff_t pitch) {
    UNROLLED for (int i = 0; i < rows; i++) {
        UNROLLED for (int j = 0; j < BLOCK_VECTORS; j++) {
            K(store)(to + i * pitch + j * LANES, block->sums[i][j]);
        }
    }
}
