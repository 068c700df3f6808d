#include "device/linalg/dense.h"

#include <stdatomic.h>
#include <string.h>

/* Long columns start on cache lines, but not all in the same few sets of them. */
static int64_t pitch_for(int64_t rows) {
    if (rows < 64) return max_i64(rows, 1);
    int64_t pitch = round_up(rows, 16);
    return pitch % 128 ? pitch : pitch + 16;
}

int64_t dense_room(int64_t rows, int64_t columns) { return room_for(pitch_for(rows) * columns); }

Dense dense_take(Desk *desk, int rows, int columns) {
    int64_t pitch = pitch_for(rows);
    return (Dense){desk->dtype, desk_take(desk, pitch * columns), rows, columns, (int)pitch};
}

Plane input_plane(const Work *work, int input, int64_t item) {
    const Array *array = &work->in[input];
    ptrdiff_t size = (ptrdiff_t)dtype_size(array->dtype);
    return (Plane){work_item(work, array, item), array_stride(array, -2) * size,
                   array_stride(array, -1) * size};
}

void dense_keep(Dense a, int first, Triangle part) {
    for (int j = 0; part != WHOLE && j < a.columns; j++) {
        int from = part == LOWER ? 0 : min_int(first + j + 1, a.rows);
        int to = part == LOWER ? min_int(first + j, a.rows) : a.rows;
        memset(dense_at(a, from, j), 0, (size_t)(to - from) * dtype_size(a.dtype));
    }
}

void dense_clear(Dense a) {
    for (int j = 0; j < a.columns; j++)
        memset(dense_at(a, 0, j), 0, (size_t)a.rows * dtype_size(a.dtype));
}

void dense_set_identity(Dense a, int first) {
    dense_clear(a);
    for (int j = 0; j < a.columns && first + j < a.rows; j++)
        part_set(a.dtype, dense_at(a, first + j, j), 0, 1);
}

typedef struct {
    Dense dense;
    Plane other;
    Triangle part;
    _Atomic uint64_t largest; /* the bits of a double, in whose order a NaN comes last */
} Copy;

/* To dense rows. A transposition comes back to each line several times, so it goes in runs. */
static void copy_in_runs(DType dtype, Plane to, Plane from, int rows, int columns) {
    int run = from.column == to.column ? columns : 64;
    for (int at = 0; at < columns; at += run)
        mover(dtype_size(dtype))
            ->copy(plane_at(to, 0, at), plane_at(from, 0, at), rows, min_int(run, columns - at));
}

static void load_strip(void *job, int first, int count) {
    enum { COLUMNS_AT_ONCE = 32 }; /* which are still in the cache when they are measured */
    Copy *copy = job;
    DType dtype = copy->dense.dtype;
    uint64_t largest = 0, bits;
    for (int at = first; at < first + count; at += COLUMNS_AT_ONCE) {
        Dense a = dense_columns(copy->dense, at, min_int(COLUMNS_AT_ONCE, first + count - at));
        int top = copy->part == LOWER ? min_int(at, a.rows) : 0;
        int rows = (copy->part == UPPER ? min_int(at + a.columns, a.rows) : a.rows) - top;
        Dense wanted = dense_rows(a, top, rows);
        copy_in_runs(dtype, plane_flipped(dense_plane(wanted)),
                     plane_flipped(plane_at(copy->other, top, at)), a.columns, rows);
        dense_keep(a, at, copy->part);
        double size = loops.linalg[part_type(dtype)]->largest(
            plane_flipped(dense_plane(wanted)), a.columns, (int64_t)rows * parts_of(dtype));
        memcpy(&bits, &size, sizeof bits);
        if (bits > largest) largest = bits;
    }
    bits = atomic_load(&copy->largest);
    while (bits < largest && !atomic_compare_exchange_weak(&copy->largest, &bits, largest)) {
    }
}

double dense_load(Desk desk, Dense to, Plane from, Triangle part) {
    Copy copy = {to, from, part, 0};
    if (!desk_share(desk, 0, to.columns, 0, load_strip, &copy)) return -1;
    uint64_t bits = atomic_load(&copy.largest);
    double largest;
    memcpy(&largest, &bits, sizeof largest);
    return largest;
}

void dense_divide(Dense a, double divisor) {
    DType real = part_type(a.dtype);
    LAPACK(lascl, a.dtype, "G", INT(0), INT(0), NUMBER(real, divisor), NUMBER(real, 1), &a.rows,
           &a.columns, AT(a), INT(0));
}

Outcome dense_load_scaled(Desk desk, Dense to, Plane from, Triangle part, double *unit) {
    double largest = dense_load(desk, to, from, part);
    *unit = 1;
    if (loaded(largest) == DONE && largest && (largest < 0x1p-10 || largest > 0x1p20)) {
        *unit = ldexp(1, ilogb(largest));
        dense_divide(to, *unit);
    }
    return loaded(largest);
}

static void store_strip(void *job, int first, int count) {
    const Copy *copy = job;
    Dense from = dense_rows(copy->dense, first, count);
    copy_in_runs(from.dtype, plane_at(copy->other, first, 0), dense_plane(from), count,
                 from.columns);
}

bool dense_store(Desk desk, char **out, Dense from) {
    ptrdiff_t size = (ptrdiff_t)dtype_size(from.dtype);
    Copy copy = {from, {*out, from.columns * size, size}, WHOLE, 0};
    *out += from.rows * copy.other.row;
    return !from.columns || desk_share(desk, 0, from.rows, 0, store_strip, &copy);
}

void store_reals(DType dtype, char **out, const void *reals, int count, double unit) {
    for (int i = 0; i < count; i++, *out += dtype_size(dtype)) {
        part_set(dtype, *out, 0, part_at(dtype, reals, i) * unit);
        if (parts_of(dtype) == 2) part_set(dtype, *out, 1, 0);
    }
}

void dense_product(Dense c, double alpha, const char *how, Dense a, Dense b, double beta) {
    LAPACK(gemm, c.dtype, &how[0], &how[1], &c.rows, &c.columns,
           how[0] == 'N' ? &a.columns : &a.rows, NUMBER(c.dtype, alpha), AT(a), AT(b),
           NUMBER(c.dtype, beta), AT(c));
}

typedef struct {
    Dense c, a, b;
    const char *how;
    double alpha, beta;
} Multiplication;

static void multiply_strip(void *job, int first, int count) {
    const Multiplication *m = job;
    Dense b = m->how[1] == 'N' ? dense_columns(m->b, first, count) : dense_rows(m->b, first, count);
    dense_product(dense_columns(m->c, first, count), m->alpha, m->how, m->a, b, m->beta);
}

bool dense_multiply(Desk desk, Dense c, double alpha, const char *how, Dense a, Dense b,
                    double beta) {
    return desk_share(desk, 0, c.columns, 0, multiply_strip,
                      &(Multiplication){c, a, b, how, alpha, beta});
}
