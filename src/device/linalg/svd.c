/* svd.c: a real matrix is made tall, then square if it is much taller than wide, then bidiagonal.
 * LAPACK has the rest, and all of a small or complex one. */
#include "device/linalg/svd.h"

#include "device/linalg/batch.h"
#include "device/linalg/condense.h"
#include "device/linalg/long_call.h"

static bool is_much_taller(int64_t m, int64_t n) { return 4 * m >= 5 * n; }

static int64_t complex_room(int64_t m, int64_t n, bool has_vectors) {
    int64_t k = min_i64(m, n);
    return has_vectors ? max_i64(5 * k * k + 5 * k, 2 * m * n + 2 * k * k + k) / 2 + 1 : 4 * k;
}

static int64_t work_room(DType dtype, int64_t m, int64_t n, int64_t width, int64_t height) {
    int64_t k = min_i64(m, n), solver = room_for(8 * k) + (width ? 4 * k * k : 0) + 80 * k;
    if (!condense_suits(dtype, k))
        return solver + max_i64(m, n) + (parts_of(dtype) - 1) * room_for(complex_room(m, n, width));
    if (m < n)
        return dense_room(n, m) + dense_room(n, height) + dense_room(width, m) +
               work_room(dtype, n, m, height, width);
    if (is_much_taller(m, n))
        return reflectors_room(n) + dense_room(n, n) + work_room(dtype, n, n, width, height);
    return condense_room(m, n, width) + solver - (width ? 2 * k * k : 0);
}

int64_t singular_room(DType dtype, int64_t m, int64_t n, int64_t width, int64_t height) {
    return room_for(min_i64(m, n)) + dense_room(m, width) + dense_room(height, n) +
           work_room(dtype, m, n, width, height);
}

static Outcome by_lapack(Desk desk, Dense a, Singular f) {
    int k = min_int(a.rows, a.columns);
    void *ints = desk_take(&desk, 8L * k), *reals = NULL;
    if (parts_of(a.dtype) == 2)
        reals = desk_take(&desk, complex_room(a.rows, a.columns, f.u.columns));
    const char *job = !f.u.columns ? "N" : f.u.columns + f.vh.rows == 2 * k ? "S" : "A";
    return LONG_LAPACK(gesdd, desk, k, job, &a.rows, &a.columns, AT(a), f.s, AT(f.u), AT(f.vh),
                       desk.free, INT(desk_left(desk)), reals, ints);
}

static Outcome by_condensing(Desk desk, Dense a, Singular f) {
    int n = a.columns, order = f.u.columns ? n : 0;
    Condensed b;
    if (!condense(&desk, a, false, f.u.columns, &b)) return STOPPED;
    void *ints = desk_take(&desk, 8L * n);
    dense_set_identity(f.u, 0);
    Outcome outcome = LONG_LAPACK(bdsdc, desk, order, "U", order ? "I" : "N", &n, b.diagonal,
                                  b.beside, AT(f.u), AT(f.vh), desk.free, ints, desk.free, ints);
    if (outcome != DONE) return outcome;
    store_reals(a.dtype, &f.s, b.diagonal, n, 1);
    bool ok = !order || (reflect_columns(desk, b.left, f.u, n) &&
                         reflect_rows(desk, b.right, dense_columns(f.vh, 1, n - 1)));
    return ok ? DONE : STOPPED;
}

static Outcome of_tall(Desk desk, Dense a, Singular f) {
    int n = a.columns;
    if (!is_much_taller(a.rows, n)) return by_condensing(desk, a, f);
    Reflectors q;
    Dense r = dense_take(&desk, n, n);
    if (!qr_factor(&desk, a, n, &q) || !dense_copy(desk, r, dense_plane(a), UPPER)) return STOPPED;
    dense_set_identity(f.u, 0);
    Dense corner = dense_block(f.u, 0, 0, n, min_int(n, f.u.columns));
    Outcome outcome = by_condensing(desk, r, (Singular){f.s, corner, f.vh});
    return outcome != DONE ? outcome : reflect_columns(desk, q, f.u, n) ? DONE : STOPPED;
}

static bool transpose(Desk desk, Dense to, Dense from) {
    return !to.rows || dense_copy(desk, to, plane_flipped(dense_plane(from)), WHOLE);
}

static Outcome of_wide(Desk desk, Dense a, Singular f) {
    Dense tall = dense_take(&desk, a.columns, a.rows);
    Singular g = {f.s, .u = dense_take(&desk, a.columns, f.vh.rows)};
    g.vh = dense_take(&desk, f.u.columns, a.rows);
    Outcome outcome = transpose(desk, tall, a) ? of_tall(desk, tall, g) : STOPPED;
    if (outcome != DONE) return outcome;
    return transpose(desk, f.u, g.vh) && transpose(desk, f.vh, g.u) ? DONE : STOPPED;
}

Outcome singular_factor(Desk *desk, Dense a, int width, int height, Singular *result) {
    int k = min_int(a.rows, a.columns);
    result->s = desk_take(desk, k);
    result->u = dense_take(desk, a.rows, width);
    result->vh = dense_take(desk, height, a.columns);
    if (!condense_suits(a.dtype, k)) return by_lapack(*desk, a, *result);
    return (a.rows < a.columns ? of_wide : of_tall)(*desk, a, *result);
}

static Outcome svd(Desk desk, const Item *item) {
    Dense a = dense_take(&desk, item->m, item->n);
    Singular f;
    double unit;
    Outcome outcome = dense_load_scaled(desk, a, item->a, WHOLE, &unit);
    if (outcome != DONE) return outcome;
    outcome = singular_factor(&desk, a, item_setting(item, LEFT_WIDTH),
                              item_setting(item, RIGHT_HEIGHT), &f);
    if (outcome != DONE) return outcome;
    char *out = item->out;
    store_reals(desk.dtype, &out, f.s, min_int(item->m, item->n), unit);
    return dense_store(desk, &out, f.u) && dense_store(desk, &out, f.vh) ? DONE : STOPPED;
}

static LaneMask svdvals_bundle(Bundle *bundle) {
    LaneMask troubled = bundle_take(bundle, MATRIX, 0, WHOLE, false);
    troubled |= bundle->loops->singular_values(&bundle->lanes);
    bundle_give(bundle, 0, (LaneBlock){0, 1, bundle->first.n, WHOLE, false});
    return troubled;
}

bool cpu_svd(Ctx *c, const Work *work) {
    int64_t m = work_rows(work), n = work_columns(work);
    int64_t width = work->routine.settings[LEFT_WIDTH].whole;
    int64_t room = dense_room(m, n) + singular_room(work->out.dtype, m, n, width,
                                                    work->routine.settings[RIGHT_HEIGHT].whole);
    bool in_lanes = !width && n <= m && n <= MOST_ROTATED;
    return batch_run(
        c, work,
        (Method){svd, room, in_lanes ? svdvals_bundle : NULL, n, .makes_long_calls = true});
}
