/* linalg.inc: the table of loops for T, and what they share. */
#include "kernels/cpu/block.inc"

typedef Bits Mask __attribute__((vector_size(VECTOR_BYTES)));

INLINE Vector K(choose)(Mask mask, Vector a, Vector b) {
    return (Vector)((mask & (Mask)a) | (~mask & (Mask)b));
}

INLINE Vector K(size)(Vector v) { return (Vector)((Mask)v & ~(Mask)K(splat)((T)-0.0)); }

INLINE Vector K(signed_as)(Vector size, Vector sign) {
    return (Vector)((Mask)size | ((Mask)sign & (Mask)K(splat)((T)-0.0)));
}

INLINE Vector K(root)(Vector v) {
    SIMD for (int i = 0; i < LANES; i++) v[i] = _Generic(v[i], float : sqrtf, double : sqrt)(v[i]);
    return v;
}

/* Sizes are in the order of their bits, with NaN last. */
INLINE Vector K(larger)(Vector a, Vector b) { return K(choose)((Mask)a > (Mask)b, a, b); }

static double K(largest)(Plane plane, int rows, int64_t columns) {
    Vector largest = {0};
    Mask places;
    for (int i = 0; i < LANES; i++) places[i] = i;
    if (plane.row == columns * (int64_t)sizeof(T)) columns *= rows, rows = 1;
    for (int i = 0; i < rows; i++) {
        const T *row = (const T *)(plane.data + i * plane.row);
        int64_t j = 0;
        for (; j + LANES <= columns; j += LANES)
            largest = K(larger)(largest, K(size)(K(load)(row + j)));
        Mask is_inside = places < (Bits)(columns - j);
        largest = K(larger)(largest, (Vector)((Mask)K(size)(K(load)(row + j)) & is_inside));
    }
    int best = 0;
    for (int i = 1; i < LANES; i++) best = ((Mask)largest)[i] > ((Mask)largest)[best] ? i : best;
    return largest[best];
}

static void K(substitute_panel)(Plane panel, Plane a, int rows, bool has_ones) {
    _Static_assert(BLOCK_WIDTH * sizeof(T) <= WIDEST_PANEL_BYTES, "a panel must fit its room");
    for (int i = 0; i < rows; i++) {
        Vector *row = (Vector *)plane_at(panel, i, 0).data, rest[BLOCK_VECTORS];
        UNROLLED for (int j = 0; j < BLOCK_VECTORS; j++) rest[j] = row[j];
        for (int k = 0; k < i; k++) {
            const Vector *solved = (const Vector *)plane_at(panel, k, 0).data;
            Vector factor = K(splat)(*(const T *)plane_at(a, i, k).data);
            UNROLLED for (int j = 0; j < BLOCK_VECTORS; j++) {
                rest[j] = K(madd)(-factor, solved[j], rest[j]);
            }
        }
        T pivot = *(const T *)plane_at(a, i, i).data;
        UNROLLED for (int j = 0; j < BLOCK_VECTORS; j++) {
            row[j] = has_ones ? rest[j] : rest[j] / pivot;
        }
    }
}

#include "kernels/cpu/condense.inc"
#include "kernels/cpu/distances.inc"
#include "kernels/cpu/lanes.inc"

static const LinalgLoops K(linalg) = {
    .largest = K(largest),
    .lanes = LANES,
    .take = K(take),
    .give = K(give),
    .set_identity = K(set_identity),
    .eliminate = K(eliminate),
    .substitute = K(substitute),
    .cholesky = K(cholesky),
    .qr = K(qr),
    .eigenvalues = K(eigenvalues),
    .singular_values = K(singular_values),
    .tridiagonal = {K(tridiagonal_begin), K(tridiagonal_sweep), K(tridiagonal_end)},
    .bidiagonal = {K(bidiagonal_begin), K(bidiagonal_sweep), K(bidiagonal_end)},
    .panel_width = BLOCK_WIDTH,
    .substitute_panel = K(substitute_panel),
    .distances = K(distances),
};
