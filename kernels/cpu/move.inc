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
 * each of those is used up before another that shares its cache set arrives. The last square of
 * each side overlaps the one before, so that a ragged edge takes no second sweep. */
static void K(transpose)(Plane to, Plane from, int64_t rows, int64_t columns) {
    if (rows < K(SIDE) || columns < K(SIDE)) {
        K(copy_strided)(to, from, rows, columns);
        return;
    }
    bool down = llabs(from.column) > llabs(to.row);
    int64_t outer = down ? columns : rows, inner = down ? rows : columns;
    for (int64_t i = 0; i < outer; i += K(SIDE)) {
        for (int64_t j = 0; j < inner; j += K(SIDE)) {
            int64_t far = min_i64(i, outer - K(SIDE)), near = min_i64(j, inner - K(SIDE));
            int64_t r = down ? near : far, c = down ? far : near;
            K(transpose_square)((char *)AT(to, r, c), to.row, (char *)AT(from, r, c), from.column);
        }
    }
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

/* Between `count` records of a few `fields`, such as points or pixels, and a dense row for each
 * field. With their number constant, the compiler moves whole vectors and shuffles them. */
INLINE void K(regroup)(K(Loose) * records, Plane rows, int64_t count, int fields, bool to_records) {
    K(Loose) *a = AT(rows, 0, 0), *b = AT(rows, 1, 0);
    K(Loose) *c = AT(rows, fields > 2 ? 2 : 0, 0), *d = AT(rows, fields - 1, 0);
    APART for (int64_t i = 0; i < count; i++) {
        K(Loose) *record = records + i * fields;
        if (to_records) {
            record[0] = a[i], record[1] = b[i];
            if (fields > 2) record[2] = c[i];
            if (fields > 3) record[3] = d[i];
        } else {
            a[i] = record[0], b[i] = record[1];
            if (fields > 2) c[i] = record[2];
            if (fields > 3) d[i] = record[3];
        }
    }
}

INLINE void K(regroup_few)(Plane records, Plane rows, int64_t count, int64_t fields,
                           bool to_records) {
    switch (fields) {
    case 2: K(regroup)(AT(records, 0, 0), rows, count, 2, to_records); break;
    case 3: K(regroup)(AT(records, 0, 0), rows, count, 3, to_records); break;
    default: K(regroup)(AT(records, 0, 0), rows, count, 4, to_records);
    }
}

static void K(turn)(Plane to, Plane from, int64_t rows, int64_t columns) {
    const ptrdiff_t unit = sizeof(T);
    if (rows > 1 && rows <= MOST_FIELDS && from.column == rows * unit) {
        K(regroup_few)(from, to, columns, rows, false);
    } else if (columns > 1 && columns <= MOST_FIELDS && to.row == columns * unit) {
        K(regroup_few)(to, plane_flipped(from), rows, columns, true);
    } else {
        K(transpose)(to, from, rows, columns);
    }
}

/* Fills short rows that follow one another. Each is written at full length, and the next mends
 * what was too much. */
static void K(fill_short)(Plane to, Plane from, int64_t rows, int64_t columns) {
    int64_t r = 0;
    for (; (rows - r) * columns >= SHORT_ROW; r++) {
        T value = *AT(from, r, 0);
        UNROLL for (int c = 0; c < SHORT_ROW; c++) AT(to, r, 0)[c] = value;
    }
    K(copy_each)(plane_at(to, r, 0), plane_at(from, r, 0), rows - r, columns);
}

/* Repeats one row in rows that follow one another, by doubling what has been written. */
static void K(repeat)(Plane to, Plane from, int64_t rows, int64_t columns) {
    enum { CACHED_BYTES = 4096 };
    K(copy_each)(to, from, 1, columns);
    for (int64_t done = 1, most = 1, count; done < rows; done += count) {
        if (done * to.row <= CACHED_BYTES) most = done;
        count = min_i64(most, rows - done);
        copy_bytes((char *)AT(to, done, 0), to.data, (size_t)(count * to.row));
    }
}

static void K(copy)(Plane to, Plane from, int64_t rows, int64_t columns) {
    const ptrdiff_t unit = sizeof(T);
    bool many_short =
        columns < GROUP && rows > SHORT_ROW && to.column == unit && to.row == columns * unit;
    if (many_short && from.row == 0) {
        K(repeat)(to, from, rows, columns);
    } else if (many_short && from.column == 0 && columns > 2 && columns < SHORT_ROW) {
        K(fill_short)(to, from, rows, columns);
    } else if (to.column == unit && from.row == unit && from.column != unit && from.column != 0) {
        K(turn)(to, from, rows, columns);
    } else if (to.row == unit && from.column == unit && to.column != unit) {
        K(turn)(plane_flipped(to), plane_flipped(from), columns, rows);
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
