/* least_squares.c: QR reduces a problem to a square one. Singular vectors are found only if the
 * values show that its rank falls short. */
#include "device/linalg/batch.h"
#include "device/linalg/qr.h"
#include "device/linalg/svd.h"
#include "device/linalg/triangular.h"

static int rank_of(const Item *item, DType dtype, const char *s) {
    const Work *work = item->work;
    double cutoff = *(const double *)work_item(work, &work->in[work->count - 1], item->index);
    int rank = 0;
    while (rank < min_int(item->m, item->n) &&
           part_at(dtype, s, rank) > fmax(cutoff, 0) * part_at(dtype, s, 0))
        rank++;
    return rank;
}

/* Cuts the factors down to the rank, and divides each column of u by its value. */
static Outcome factor_inverse(Desk *desk, const Item *item, Dense a, Singular *f) {
    int k = min_int(a.rows, a.columns);
    Outcome outcome = singular_factor(desk, a, k, k, f);
    if (outcome != DONE) return outcome;
    f->u.columns = f->vh.rows = rank_of(item, a.dtype, f->s);
    for (int j = 0; j < f->u.columns; j++)
        dense_divide(dense_columns(f->u, j, 1), part_at(a.dtype, f->s, j));
    return DONE;
}

static Outcome pseudo_inverse(Desk desk, const Item *item) {
    Dense a = dense_take(&desk, item->m, item->n), x = dense_take(&desk, item->n, item->m);
    Singular f;
    double unit;
    Outcome outcome = dense_load_scaled(desk, a, item->a, WHOLE, &unit);
    if (outcome == DONE) outcome = factor_inverse(&desk, item, a, &f);
    if (outcome != DONE) return outcome;
    if (!dense_multiply(desk, x, 1, "CC", f.vh, f.u, 0)) return STOPPED;
    if (unit != 1) dense_divide(x, unit);
    char *out = item->out;
    return dense_store(desk, &out, x) ? DONE : STOPPED;
}

bool cpu_pseudo_inverse(Ctx *c, const Work *work) {
    int64_t m = work_rows(work), n = work_columns(work), k = min_i64(m, n);
    int64_t room = dense_room(m, n) + dense_room(n, m) + singular_room(work->out.dtype, m, n, k, k);
    return batch_run(c, work, (Method){pseudo_inverse, .room = room, .makes_long_calls = true});
}

/* x = pinv(a) @ b, where a is square or wide. Leaves the singular values in `s`. */
static Outcome by_vectors(Desk desk, const Item *item, Dense a, Dense b, Dense x, char *s) {
    Dense mixed = dense_take(&desk, a.rows, b.columns);
    Singular f;
    Outcome outcome = factor_inverse(&desk, item, a, &f);
    if (outcome != DONE) return outcome;
    store_reals(part_type(a.dtype), &s, f.s, a.rows, 1);
    mixed.rows = f.u.columns;
    bool ok = dense_multiply(desk, mixed, 1, "CN", f.u, b, 0) &&
              dense_multiply(desk, x, 1, "CN", f.vh, mixed, 0);
    return ok ? DONE : STOPPED;
}

static Outcome by_triangle(Desk desk, const Item *item, Dense r, Dense b, Dense x, char *s) {
    Desk rest = desk;
    Dense copy = dense_take(&rest, r.rows, r.rows);
    Singular f;
    dense_keep(r, 0, UPPER);
    if (!dense_copy(rest, copy, dense_plane(r), WHOLE)) return STOPPED;
    Outcome outcome = singular_factor(&rest, copy, 0, 0, &f);
    if (outcome != DONE) return outcome;
    if (rank_of(item, r.dtype, f.s) < r.rows || has_zero_on_diagonal(r))
        return by_vectors(desk, item, r, b, x, s);
    store_reals(part_type(r.dtype), &s, f.s, r.rows, 1);
    bool ok = dense_copy(desk, x, dense_plane(b), WHOLE) && substitute_all(desk, "UNN", r, x);
    return ok ? DONE : STOPPED;
}

static void store_norms(char **out, Dense a) {
    DType real = part_type(a.dtype);
    for (int j = 0; j < a.columns; j++) {
        Scalar scale = scalar_from_double(real, 1), squares = scalar_from_double(real, 0);
        LAPACK(lassq, a.dtype, &a.rows, dense_at(a, 0, j), INT(1), &scale, &squares);
        store_reals(a.dtype, out, &scale, 1, sqrt(part_at(real, &squares, 0)));
    }
}

static Outcome least_squares(Desk desk, const Item *item) {
    int m = item->m, n = item->n, k = min_int(m, n);
    Dense both = dense_take(&desk, m, n + item->sides), x = dense_take(&desk, n, item->sides);
    Dense a = dense_columns(both, 0, n), b = dense_columns(both, n, item->sides);
    char *s = desk_take(&desk, k), *out = item->out;
    double unit;
    Reflectors q;
    Outcome outcome = dense_load_scaled(desk, a, item->a, WHOLE, &unit);
    if (outcome != DONE) return outcome;
    Plane given = input_plane(item->work, RIGHT_SIDE, item->index);
    if (!dense_copy(desk, b, given, WHOLE)) return STOPPED;
    if (m >= n && !qr_factor(&desk, both, n, &q)) return STOPPED;
    outcome = (m < n ? by_vectors : by_triangle)(desk, item, dense_rows(a, 0, k),
                                                 dense_rows(b, 0, k), x, s);
    if (outcome != DONE) return outcome;
    if (unit != 1) dense_divide(x, unit);
    if (!dense_store(desk, &out, x)) return STOPPED;
    store_reals(desk.dtype, &out, s, k, unit);
    store_norms(&out, dense_rows(b, k, m - k));
    return DONE;
}

bool cpu_least_squares(Ctx *c, const Work *work) {
    int64_t m = work_rows(work), n = work_columns(work), k = min_i64(m, n);
    int64_t sides = work_sides(work);
    int64_t room = dense_room(m, n + sides) + 2 * dense_room(n, sides) + room_for(k) +
                   reflectors_room(k) + singular_room(work->out.dtype, k, n, k, k);
    return batch_run(c, work, (Method){least_squares, .room = room, .makes_long_calls = true});
}
