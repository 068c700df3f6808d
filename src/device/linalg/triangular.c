#include "device/linalg/triangular.h"

#include <string.h>

#include "device/linalg/batch.h"

enum { SMALL_TRIANGLE = 64, SMALL_COMPLEX_TRIANGLE = 32 };

static Plane from_last_row(Plane plane, int rows) {
    return (Plane){plane_at(plane, rows - 1, 0).data, -plane.row, plane.column};
}

/* The columns of b go side by side in vectors. Taken backwards, an upper triangle is a lower. */
static void substitute_small(const char *how, Dense a, Dense b) {
    _Alignas(64) char cells[SMALL_TRIANGLE * WIDEST_PANEL_BYTES];
    const LinalgLoops *linalg = loops.linalg[a.dtype];
    size_t size = dtype_size(a.dtype);
    int n = a.rows, width = linalg->panel_width;
    Plane panel = {cells, width * (ptrdiff_t)size, (ptrdiff_t)size}, rows = panel;
    Plane lower = how[1] == 'N' ? dense_plane(a) : plane_flipped(dense_plane(a));
    if ((how[0] == 'U') == (how[1] == 'N')) {
        lower = plane_flipped(from_last_row(plane_flipped(from_last_row(lower, n)), n));
        rows = from_last_row(panel, n);
    }
    for (int first = 0; first < b.columns; first += width) {
        Dense some = dense_columns(b, first, min_int(width, b.columns - first));
        if (some.columns < width) memset(cells, 0, (size_t)(n * panel.row));
        mover(size)->copy(panel, dense_plane(some), n, some.columns);
        linalg->substitute_panel(rows, lower, n, how[2] == 'U');
        mover(size)->copy(plane_flipped(dense_plane(some)), plane_flipped(panel), some.columns, n);
    }
}

/* OpenBLAS substitutes far more slowly than it multiplies, so a triangle is cut into small ones. */
void substitute(const char *how, Dense a, Dense b) {
    if (parts_of(a.dtype) == 1 && a.rows <= SMALL_TRIANGLE) {
        substitute_small(how, a, b);
        return;
    }
    if (a.rows <= SMALL_COMPLEX_TRIANGLE) {
        LAPACK(trsm, a.dtype, "L", &how[0], &how[1], &how[2], &b.rows, &b.columns,
               NUMBER(a.dtype, 1), AT(a), AT(b));
        return;
    }
    int top = (int)round_up(a.rows / 2, 16), bottom = a.rows - top;
    Dense corners[] = {dense_block(a, 0, 0, top, top), dense_block(a, top, top, bottom, bottom)};
    Dense halves[] = {dense_rows(b, 0, top), dense_rows(b, top, bottom)};
    Dense between =
        how[0] == 'U' ? dense_block(a, 0, top, top, bottom) : dense_block(a, top, 0, bottom, top);
    int first = (how[0] == 'U') == (how[1] == 'N'), second = !first;
    substitute(how, corners[first], halves[first]);
    dense_product(halves[second], -1, how[1] == 'N' ? "NN" : "CN", between, halves[first], 1);
    substitute(how, corners[second], halves[second]);
}

typedef struct {
    const char *how;
    Dense a, b;
} Substitution;

static void substitute_strip(void *job, int first, int count) {
    const Substitution *s = job;
    substitute(s->how, s->a, dense_columns(s->b, first, count));
}

bool substitute_all(Desk desk, const char *how, Dense a, Dense b) {
    return desk_share(desk, 0, b.columns, 0, substitute_strip, &(Substitution){how, a, b});
}

bool has_zero_on_diagonal(Dense a) {
    for (int i = 0; i < a.rows; i++) {
        const char *entry = dense_at(a, i, i);
        if (!part_at(a.dtype, entry, 0) && !part_at(a.dtype, entry, parts_of(a.dtype) - 1))
            return true;
    }
    return false;
}

static Outcome solve_triangular(Desk desk, const Item *item) {
    bool is_upper = item_setting(item, IS_UPPER);
    Dense a = dense_take(&desk, item->n, item->n), b = dense_take(&desk, item->n, item->sides);
    Outcome outcome = loaded(dense_load(desk, a, item->a, is_upper ? UPPER : LOWER));
    if (outcome != DONE) return outcome;
    if (has_zero_on_diagonal(a)) return SINGULAR;
    char *out = item->out;
    bool ok = dense_copy(desk, b, input_plane(item->work, RIGHT_SIDE, item->index), WHOLE) &&
              substitute_all(desk, is_upper ? "UNN" : "LNN", a, b) && dense_store(desk, &out, b);
    return ok ? DONE : STOPPED;
}

/* Taken backwards, a lower triangle is an upper one. */
static LaneMask solve_triangular_bundle(Bundle *bundle) {
    int n = bundle->first.n;
    bool is_lower = !item_setting(&bundle->first, IS_UPPER);
    LaneMask troubled = bundle_take(bundle, MATRIX, 0, UPPER, is_lower);
    bundle_take(bundle, RIGHT_SIDE, n, WHOLE, is_lower);
    troubled |= bundle->loops->substitute(&bundle->lanes);
    bundle_give(bundle, 0, (LaneBlock){n, n, bundle->first.sides, WHOLE, is_lower});
    return troubled;
}

bool cpu_solve_triangular(Ctx *c, const Work *work) {
    int64_t n = work_rows(work), sides = work_sides(work);
    return batch_run(c, work,
                     (Method){solve_triangular, dense_room(n, n) + dense_room(n, sides),
                              solve_triangular_bundle, .width = n + sides});
}
