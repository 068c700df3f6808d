/* move.inc: the Mover of loops.h for elements the size of T. ZIP_LOW and ZIP_HIGH interleave the
 * halves of two 16-byte vectors, where a vector holds more than one element. */
typedef T K(Loose) __attribute__((aligned(1)));
#define AT(plane, r, c) ((K(Loose) *)plane_at(plane, r, c).data)
enum { K(SIDE) = 16 / sizeof(T) };

INLINE void K(copy_each)(Plane to, Plane from, int64_t rows, int64_t columns) {
    for (int64_t r = 0; r < rows; r++)
        for (int64_t c = 0; c < columns; c++) *AT(to, r, c) = *AT(from, r, c);
}

/* To dense rows from every `stride`th element, for a constant stride: that vectorises. */
INLINE void K(copy_every)(Plane to, Plane from, int64_t rows, int64_t columns, int stride) {
    for (int64_t r = 0; r < rows; r++) {
        K(Loose) *restrict out = AT(to, r, 0);
        const K(Loose) *restrict in = AT(from, r, 0);
        SIMD for (int64_t c = 0; c < columns; c++) out[c] = in[c * stride];
    }
}

static void K(copy_strided)(Plane to, Plane from, int64_t rows, int64_t columns) {
    if (columns < SHORT_ROW && rows > columns) {
        K(copy_strided)(plane_flipped(to), plane_flipped(from), columns, rows);
        return;
    }
    switch (to.column == sizeof(T) ? from.column / (ptrdiff_t)sizeof(T) : 0) {
    case -1: K(copy_every)(to, from, rows, columns, -1); break;
    case 2: K(copy_every)(to, from, rows, columns, 2); break;
    case 3: K(copy_every)(to, from, rows, columns, 3); break;
    default: K(copy_each)(to, from, rows, columns);
    }
}

#ifdef ZIP_LOW
/* Zipping each row with the one half a square below it, log2(side) times, transposes a square. */
INLINE void K(transpose_square)(char *to, ptrdiff_t to_pitch, const char *from,
                                ptrdiff_t from_pitch) {
    typedef T Vector __attribute__((vector_size(16)));
    enum { SIDE = K(SIDE) };
    Vector v[SIDE], zipped[SIDE];
    UNROLL for (int i = 0; i < SIDE; i++) memcpy(&v[i], from + i * from_pitch, sizeof(Vector));
    UNROLL for (int round = 1; round < SIDE; round *= 2) {
        UNROLL for (int i = 0; i < SIDE / 2; i++) {
            zipped[2 * i] = SHUFFLE(v[i], v[i + SIDE / 2], ZIP_LOW);
            zipped[2 * i + 1] = SHUFFLE(v[i], v[i + SIDE / 2], ZIP_HIGH);
        }
        UNROLL for (int i = 0; i < SIDE; i++) v[i] = zipped[i];
    }
    UNROLL for (int i = 0; i < SIDE; i++) memcpy(to + i * to_pitch, &v[i], sizeof(Vector));
}

/* From dense columns to dense rows. It follows the side whose lines lie further apart, so that
 * each of those is used up before another that shares its cache set arrives. */
static void K(transpose)(Plane to, Plane from, int64_t rows, int64_t columns) {
    int64_t height = rows - rows % K(SIDE), width = columns - columns % K(SIDE);
    bool down = llabs(from.column) > llabs(to.row);
    for (int64_t i = 0; i < (down ? width : height); i += K(SIDE)) {
        for (int64_t j = 0; j < (down ? height : width); j += K(SIDE)) {
            int64_t r = down ? j : i, c = down ? i : j;
            K(transpose_square)((char *)AT(to, r, c), to.row, (char *)AT(from, r, c), from.column);
        }
    }
    if (width < columns)
        K(copy_strided)(plane_at(to, 0, width), plane_at(from, 0, width), rows, columns - width);
    if (height < rows)
        K(copy_strided)(plane_at(to, height, 0), plane_at(from, height, 0), rows - height, width);
}
#else
static void K(transpose)(Plane to, Plane from, int64_t rows, int64_t columns) {
    K(copy_strided)(to, from, rows, columns);
}
#endif

static void K(fill)(Plane to, Plane from, int64_t rows, int64_t columns) {
    for (int64_t r = 0; r < rows; r++) {
        T value = *AT(from, r, 0);
        K(Loose) *row = AT(to, r, 0);
        if (columns == GROUP) {
            for (int c = 0; c < GROUP; c++) row[c] = value;
        } else {
            for (int64_t c = 0; c < columns; c++) row[c] = value;
        }
    }
}

static void K(copy)(Plane to, Plane from, int64_t rows, int64_t columns) {
    const ptrdiff_t unit = sizeof(T);
    if (to.column == unit && from.row == unit && from.column != unit && from.column != 0) {
        K(transpose)(to, from, rows, columns);
    } else if (to.row == unit && from.column == unit && to.column != unit) {
        K(transpose)(plane_flipped(to), plane_flipped(from), columns, rows);
    } else if (to.column != unit || columns < SHORT_ROW) {
        K(copy_strided)(to, from, rows, columns);
    } else if (from.column == unit) {
        for (int64_t r = 0; r < rows; r++)
            copy_bytes((char *)AT(to, r, 0), (char *)AT(from, r, 0), (size_t)(columns * unit));
    } else if (from.column == 0) {
        K(fill)(to, from, rows, columns);
    } else {
        K(copy_strided)(to, from, rows, columns);
    }
}

static void K(gather)(char *out, const char *base, const int64_t *offsets, int count) {
    UNROLL for (int i = 0; i < count; i++) {
        ((K(Loose) *)out)[i] = ((const K(Loose) *)base)[offsets[i]];
    }
}

/* Writes every element and advances past the kept ones: no branch to mispredict. */
static int K(compress)(char *out, const char *in, const uint8_t *mask, int count) {
    size_t kept = 0;
    UNROLL for (int i = 0; i < count; i++) {
        ((K(Loose) *)out)[kept] = ((const K(Loose) *)in)[i];
        kept += mask[i];
    }
    return (int)kept;
}

static const Mover K(mover) = {K(copy), K(gather), K(compress)};

#undef AT
#undef DT
#undef ZIP_LOW
#undef ZIP_HIGH
