/* eigen.c: eigenvalues and eigenvectors. */
#include "device/linalg/batch.h"
#include "device/linalg/condense.h"
#include "device/linalg/long_call.h"

/* For dividing and conquering: the ints, the reals of a complex matrix, and the rest. */
static int64_t int_room(int64_t n) { return 5 * n + 3; }
static int64_t real_room(int64_t n, bool has_vectors) { return has_vectors * 2 * n * n + 72 * n; }

/* The vectors take the place of `a`. */
static Outcome by_lapack(Desk desk, Dense a, bool has_vectors, char **values) {
    int n = a.rows;
    int64_t real_count = real_room(n, has_vectors);
    *values = desk_take(&desk, n);
    void *ints = desk_take(&desk, int_room(n));
    void *reals = parts_of(a.dtype) == 2 ? desk_take(&desk, real_count / 2) : NULL;
    return LONG_LAPACK(syevd, desk, n, has_vectors ? "V" : "N", "L", &n, AT(a), *values, desk.free,
                       INT(desk_left(desk)), reals, reals ? INT(real_count) : NULL, ints,
                       INT(int_room(n)));
}

static Outcome by_condensing(Desk desk, Dense a, Dense vectors, char **values) {
    int n = a.rows;
    Condensed t;
    if (!condense(&desk, a, true, vectors.columns, &t)) return STOPPED;
    *values = t.diagonal;
    void *ints = desk_take(&desk, int_room(n));
    if (!vectors.columns) return LONG_LAPACK(sterf, desk, 0, &n, t.diagonal, t.beside);
    Outcome outcome = LONG_LAPACK(stedc, desk, n, "I", &n, t.diagonal, t.beside, AT(vectors),
                                  desk.free, INT(desk_left(desk)), ints, INT(int_room(n)));
    if (outcome != DONE) return outcome;
    return reflect_columns(desk, t.right, dense_rows(vectors, 1, n - 1), n) ? DONE : STOPPED;
}

static Outcome eigh(Desk desk, const Item *item) {
    int n = item->n, width = item_setting(item, HAS_VECTORS) ? n : 0;
    bool condenses = condense_suits(desk.dtype, n);
    Dense a = dense_take(&desk, n, n);
    Dense vectors = condenses ? dense_take(&desk, n, width) : dense_columns(a, 0, width);
    double unit;
    char *values, *out = item->out;
    Outcome outcome = dense_load_scaled(desk, a, item->a, LOWER, &unit);
    if (outcome != DONE) return outcome;
    outcome =
        condenses ? by_condensing(desk, a, vectors, &values) : by_lapack(desk, a, width, &values);
    if (outcome != DONE) return outcome;
    store_reals(desk.dtype, &out, values, n, unit);
    return dense_store(desk, &out, vectors) ? DONE : STOPPED;
}

static LaneMask eigvalsh_bundle(Bundle *bundle) {
    LaneMask troubled = bundle_take(bundle, MATRIX, 0, LOWER, false);
    troubled |= bundle->loops->eigenvalues(&bundle->lanes);
    bundle_give(bundle, 0, (LaneBlock){0, 1, bundle->first.n, WHOLE, false});
    return troubled;
}

bool cpu_eigh(Ctx *c, const Work *work) {
    int64_t n = work_rows(work);
    bool has_vectors = work->routine.settings[HAS_VECTORS].whole;
    int64_t room = dense_room(n, n) + room_for(n) + room_for(int_room(n)) +
                   2 * room_for(real_room(n, has_vectors) / 2 + 36 * n);
    if (condense_suits(work->out.dtype, n))
        room += has_vectors ? condense_room(n, n, true) - n * n : condense_room(n, n, false);
    bool in_lanes = !has_vectors && n <= MOST_ROTATED;
    return batch_run(
        c, work,
        (Method){eigh, room, in_lanes ? eigvalsh_bundle : NULL, n, .makes_long_calls = true});
}

/* LAPACK gives a pair of conjugate vectors as a column of real parts and one of imaginary parts. */
static void store_pairs(char *out, Dense vectors, const char *imaginary) {
    DType dtype = vectors.dtype;
    int64_t n = vectors.rows;
    for (int j = 0; j < vectors.columns; j++) {
        double sign = part_at(dtype, imaginary, j);
        const char *first = dense_at(vectors, 0, j - (sign < 0));
        for (int64_t i = 0; i < n; i++) {
            double second = sign ? part_at(dtype, first, vectors.pitch + i) : 0;
            part_set(dtype, out, 2 * (i * n + j), part_at(dtype, first, i));
            part_set(dtype, out, 2 * (i * n + j) + 1, sign < 0 ? -second : second);
        }
    }
}

static Outcome eig(Desk desk, const Item *item) {
    DType dtype = desk.dtype;
    int n = item->n, width = item_setting(item, HAS_VECTORS) ? n : 0;
    bool is_real = parts_of(dtype) == 1;
    Dense a = dense_take(&desk, n, n), vectors = dense_take(&desk, n, width);
    char *values = desk_take(&desk, n), *reals = desk_take(&desk, n);
    double unit;
    Outcome outcome = dense_load_scaled(desk, a, item->a, WHOLE, &unit);
    if (outcome != DONE) return outcome;
    outcome = LONG_LAPACK(geev, desk, n, "N", width ? "V" : "N", &n, AT(a), values,
                          is_real ? reals : NULL, AT(vectors), AT(vectors), desk.free,
                          INT(desk_left(desk)), is_real ? NULL : reals);
    if (outcome != DONE) return outcome;
    for (int i = 0; i < 2 * n; i++) {
        double part =
            is_real ? part_at(dtype, i % 2 ? reals : values, i / 2) : part_at(dtype, values, i);
        part_set(dtype, item->out, i, part * unit);
    }
    char *out = item->out + (size_t)n * dtype_size(item->work->out.dtype);
    if (is_real) store_pairs(out, vectors, reals);
    return is_real || dense_store(desk, &out, vectors) ? DONE : STOPPED;
}

bool cpu_eig(Ctx *c, const Work *work) {
    int64_t n = work_rows(work), width = work->routine.settings[HAS_VECTORS].whole ? n : 0;
    int64_t room = dense_room(n, n) + dense_room(n, width) + 2 * room_for(n) + 132 * n + 65L * 64;
    return batch_run(c, work, (Method){eig, .room = room, .makes_long_calls = true});
}
