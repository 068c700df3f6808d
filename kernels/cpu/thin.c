/* thin.c: the loops of device/cpu/thin.h. Each works on a band of w at a time, and asks for memory
 * ahead, since the processor's own fetching stops at the end of each page. */
#include "device/cpu/thin.h"

#include "kernels/cpu/isa.h"
#include "tensor/convert.h"

#define DT F32
#include "kernels/cpu/block.inc"

typedef Vector_F32 Vector;
typedef uint32_t Words __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t Halves __attribute__((vector_size(VECTOR_BYTES / 2)));

enum {
    LINE = 64,                             /* bytes that one request brings */
    AHEAD = 1024,                          /* bytes from what is read to what is requested */
    BAND_ROWS = 8,                         /* of w, where they are dense */
    BAND_COLUMNS = 4,                      /* and otherwise */
    LONE_COLUMNS = 8,                      /* if x is a single row */
    DOT_ROWS = BLOCK_VECTORS == 4 ? 5 : 3, /* of x, that meet those columns at a time */
};

INLINE int size_of(DType dtype) { return dtype == DT_F32 ? 4 : 2; }

INLINE Vector widen_f16(Halves codes) {
#if defined(__AVX512F__)
    return _mm512_cvtph_ps((__m256i)codes);
#elif defined(__AVX2__)
    return _mm256_cvtph_ps((__m128i)codes);
#elif defined(__aarch64__)
    return (Vector)vcvt_f32_f16((float16x4_t)codes);
#else /* the product mends the bias, and makes subnormals normal */
    Words bits = __builtin_convertvector(codes, Words), magnitude = (bits & 0x7fff) << 13;
    Words beyond = (Words)(magnitude >= 0x7c00 << 13) & 0x7f800000;
    return (Vector)((Words)((Vector)magnitude * 0x1p112F) | beyond | (bits & 0x8000) << 16);
#endif
}

/* GCC would widen each half of the vector apart. */
INLINE Vector widen_bf16(Halves codes) {
#if defined(__AVX512F__)
    return (Vector)((Words)_mm512_cvtepu16_epi32((__m256i)codes) << 16);
#elif defined(__AVX2__)
    return (Vector)((Words)_mm256_cvtepu16_epi32((__m128i)codes) << 16);
#else
    return (Vector)(__builtin_convertvector(codes, Words) << 16);
#endif
}

INLINE Vector load_as(DType dtype, const char *from) {
    Vector whole;
    Halves codes;
    if (dtype == DT_F32) {
        memcpy(&whole, from, sizeof whole);
        return whole;
    }
    memcpy(&codes, from, sizeof codes);
    return dtype == DT_F16 ? widen_f16(codes) : widen_bf16(codes);
}

/* By way of an integer, since the place may lie outside the array. */
INLINE void request(const char *from, ptrdiff_t distance) {
    __builtin_prefetch((const void *)((uintptr_t)from + (uintptr_t)distance), 0, 2); // NOLINT
}

INLINE float *row_of(Plane plane, int row) { return (float *)(plane.data + row * plane.row); }

/* Dense rows: each, times an element of x, is added to a row of sums. */

INLINE void add_band(DType dtype, int m, Plane sums, Plane x, Plane w, int depth, int n) {
    ptrdiff_t pitch = sums.row / (ptrdiff_t)sizeof(float);
    for (int left = 0; left < n; left += BLOCK_WIDTH) {
        Block_F32 block;
        block_load_F32(&block, m, row_of(sums, 0) + left, pitch);
        const char *from = w.data + left * size_of(dtype);
        for (int p = 0; p < depth; p++, from += w.row) {
            Vector from_w[BLOCK_VECTORS];
            UNROLLED for (int j = 0; j < BLOCK_VECTORS; j++) {
                int at = j * LANES * size_of(dtype);
                from_w[j] = load_as(dtype, from + at);
                if (at % LINE == 0) request(from, at + (m > 2 ? AHEAD / 2 : AHEAD));
            }
            UNROLLED for (int i = 0; i < m; i++) {
                Vector from_x = splat_F32(*(const float *)plane_at(x, i, p).data);
                UNROLLED for (int j = 0; j < BLOCK_VECTORS; j++) {
                    block.sums[i][j] = madd_F32(from_x, from_w[j], block.sums[i][j]);
                }
            }
        }
        block_store_F32(&block, m, row_of(sums, 0) + left, pitch);
    }
}

/* The rows of a band lie far apart where reading is all that counts, so that each is followed in
 * memory by one of the next band. */
INLINE void along_rows(DType dtype, Plane sums, Plane x, Plane w, int m, int k, int n) {
    int most = m > BLOCK_ROWS ? 2 * BAND_ROWS : BAND_ROWS, bands = (int)divide_up(k, most);
    int gap = m > BLOCK_ROWS ? 1 : bands;
    for (int i = 0; i < m; i++) memset(row_of(sums, i), 0, (size_t)round_up(n, THIN_PAD) * 4);
    for (int band = 0; band < bands; band++) {
        int first = gap > 1 ? band : band * most;
        int depth = (int)min_i64(most, divide_up(k - first, gap));
        for (int top = 0, rows; top < m; top += rows) {
            Plane s = plane_at(sums, top, 0), a = plane_at(x, top, first),
                  b = plane_at(w, first, 0);
            a.column *= gap, b.row *= gap;
            int left = m - top;
            if (left >= BLOCK_ROWS && left != 8) {
                add_band(dtype, rows = BLOCK_ROWS, s, a, b, depth, n);
            } else if (left >= 4) {
                add_band(dtype, rows = 4, s, a, b, depth, n);
            } else if (left >= 2) {
                add_band(dtype, rows = 2, s, a, b, depth, n);
            } else {
                add_band(dtype, rows = 1, s, a, b, depth, n);
            }
        }
    }
}

/* Dense columns: each sum is a dot product, in lanes. */

typedef float Four __attribute__((vector_size(16)));

#if VECTOR_BYTES == 64
#define EACH_FOUR(X, ...) \
    X(0, __VA_ARGS__), X(4, __VA_ARGS__), X(8, __VA_ARGS__), X(12, __VA_ARGS__)
#elif VECTOR_BYTES == 32
#define EACH_FOUR(X, ...) X(0, __VA_ARGS__), X(4, __VA_ARGS__)
#else
#define EACH_FOUR(X, ...) X(0, __VA_ARGS__)
#endif
#define EVERY_OTHER(at, from) at + from, at + from + 2, LANES + at + from, LANES + at + from + 2

/* In each four lanes: the sums of the two pairs of `a`, and then of `b`. */
INLINE Vector add_pairs(Vector a, Vector b) {
    return __builtin_shufflevector(a, b, EACH_FOUR(EVERY_OTHER, 0)) +
           __builtin_shufflevector(a, b, EACH_FOUR(EVERY_OTHER, 1));
}

/* The sum of the lanes of each of four vectors. */
INLINE Four totals_of(const Vector *v) {
    union {
        Vector whole;
        Four parts[LANES / 4];
    } lanes = {add_pairs(add_pairs(v[0], v[1]), add_pairs(v[2], v[3]))};
    Four totals = lanes.parts[0];
    UNROLLED for (int part = 1; part < LANES / 4; part++) totals += lanes.parts[part];
    return totals;
}

/* Columns of w, and the lanes of their last vector that are theirs: the others may hold NaNs. */
typedef struct {
    const char *columns[LONE_COLUMNS];
    Words tail;
} Band;

INLINE void dot_step(DType dtype, int m, int width, Vector *sums, Plane x, const Band *band,
                     ptrdiff_t p, Words kept) {
    Vector from_x[DOT_ROWS];
    UNROLLED for (int i = 0; i < m; i++) from_x[i] = load_F32(row_of(x, i) + p);
    UNROLLED for (int j = 0; j < width; j++) {
        Vector from_w =
            (Vector)((Words)load_as(dtype, band->columns[j] + p * size_of(dtype)) & kept);
        UNROLLED for (int i = 0; i < m; i++) {
            sums[i * width + j] = madd_F32(from_x[i], from_w, sums[i * width + j]);
        }
    }
}

INLINE void dot_band(DType dtype, int m, int width, Plane out, Plane x, const Band *band, int k,
                     ptrdiff_t ahead) {
    Vector sums[DOT_ROWS * BAND_COLUMNS];
    UNROLLED for (int i = 0; i < m; i++) {
        UNROLLED for (int j = 0; j < width; j++) sums[i * width + j] = (Vector){0};
    }
    ptrdiff_t p = 0;
    for (; p + LANES <= k; p += LANES) {
        UNROLLED for (int j = 0; j < width; j++) {
            if (ahead) request(band->columns[j], p * size_of(dtype) + ahead);
        }
        dot_step(dtype, m, width, sums, x, band, p, ~(Words){0});
    }
    if (p < k) dot_step(dtype, m, width, sums, x, band, p, band->tail);
    UNROLLED for (int i = 0; i < m; i++) {
        UNROLLED for (int left = 0; left < width; left += 4) {
            Four totals = totals_of(&sums[i * width + left]);
            UNROLLED for (int j = 0; j < 4; j++) * (float *)plane_at(out, i, left + j).data =
                totals[j];
        }
    }
}

/* The columns of a band lie far apart, as the rows do above. */
INLINE void along_columns(DType dtype, Plane sums, Plane x, Plane w, int m, int k, int n) {
    ptrdiff_t to_next = divide_up(AHEAD, k * size_of(dtype)) * w.column;
    int width = m == 1 ? LONE_COLUMNS : BAND_COLUMNS, gap = (int)divide_up(n, width);
    Band band = {0};
    for (int lane = 0; lane < k % LANES; lane++) band.tail[lane] = UINT32_MAX;
    for (int left = 0; left < gap; left++) {
        for (int j = 0; j < width; j++) /* those past the last repeat it */
            band.columns[j] = w.data + min_i64(left + j * gap, n - 1) * w.column;
        for (int top = 0, rows; top < m; top += rows) {
            Plane s = plane_at(sums, top, left), a = plane_at(x, top, 0);
            s.column *= gap;
            ptrdiff_t ahead = top ? 0 : to_next;
            int rest = m - top; /* no row is left to go alone */
            if (m == 1) {
                dot_band(dtype, rows = 1, LONE_COLUMNS, s, a, &band, k, AHEAD);
            } else if (rest >= DOT_ROWS && rest != DOT_ROWS + 1) {
                dot_band(dtype, rows = DOT_ROWS, BAND_COLUMNS, s, a, &band, k, ahead);
            } else if (DOT_ROWS > 3 && rest % 3 == 0) {
                dot_band(dtype, rows = 3, BAND_COLUMNS, s, a, &band, k, ahead);
            } else {
                dot_band(dtype, rows = 2, BAND_COLUMNS, s, a, &band, k, ahead);
            }
        }
    }
}

static void add(float *total, const float *terms, int64_t count) {
    SIMD for (int64_t i = 0; i < count; i++) total[i] += terms[i];
}

#define EACH_DTYPE(X) X(F32) X(F16) X(BF16)

#define DEFINE_PRODUCT(name, id)                                                 \
    static void name##_##id(Plane sums, Plane x, Plane w, int m, int k, int n) { \
        name(DT_##id, sums, x, w, m, k, n);                                      \
    }
#define DEFINE(id)                    \
    DEFINE_PRODUCT(along_rows, id)    \
    DEFINE_PRODUCT(along_columns, id) \
    static const ThinLoops loops_##id = {along_rows_##id, along_columns_##id, add};
#define ENTER(id) table->thin[DT_##id] = &loops_##id;

EACH_DTYPE(DEFINE)

INSTALL(thin) { EACH_DTYPE(ENTER) }
