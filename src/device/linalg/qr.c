/* qr.c: it goes by panels and looks ahead, as lu.c does. */
#include "device/linalg/qr.h"

#include "device/linalg/batch.h"

enum { WIDEST_PANEL = 64, SMALL_QR = 48 * 48 /* elements */ };

static int panel_for(int64_t count) { return count < 128 ? 16 : count < 400 ? 32 : WIDEST_PANEL; }

int64_t reflectors_room(int64_t count) { return dense_room(panel_for(count), count); }

static Reflectors take_reflectors(Desk *desk, Dense v) {
    return (Reflectors){v, dense_take(desk, panel_for(v.columns), v.columns)};
}

static Reflectors panel_at(Reflectors q, int start) {
    int width = min_int(q.t.rows, q.v.columns - start);
    return (Reflectors){dense_block(q.v, start, start, q.v.rows - start, width),
                        dense_block(q.t, 0, start, width, width)};
}

/* `how` has the side, L or R, and then N or C. `c` is a strip. */
static void apply_panel(const char *how, Reflectors panel, Dense c) {
    _Alignas(64) Scalar work[WIDEST_STRIP * WIDEST_PANEL];
    bool is_real_transpose = how[1] == 'C' && parts_of(c.dtype) == 1;
    LAPACK(larfb, c.dtype, &how[0], is_real_transpose ? "T" : &how[1], "F", "C", &c.rows,
           &c.columns, &panel.v.columns, AT(panel.v), AT(panel.t), AT(c), work,
           how[0] == 'L' ? &c.columns : &c.rows);
}

typedef struct {
    Reflectors q;
    Dense c;
    int start; /* of the panel that is being applied, or of the columns that are plain */
    const char *taus;
} Reflection;

static void factor_panel(Reflectors panel) {
    LAPACK(geqrt3, panel.v.dtype, &panel.v.rows, &panel.v.columns, AT(panel.v), AT(panel.t),
           INT(0));
}

static void update_strip(void *job, int first, int count) {
    const Reflection *r = job;
    Reflectors panel = panel_at(r->q, r->start);
    apply_panel("LC", panel, dense_block(r->c, r->start, first, panel.v.rows, count));
    if (first == r->start + panel.v.columns && first < r->q.v.columns)
        factor_panel(panel_at(r->q, first));
}

bool qr_factor(Desk *desk, Dense a, int count, Reflectors *q) {
    *q = take_reflectors(desk, dense_columns(a, 0, count));
    factor_panel(panel_at(*q, 0));
    for (Reflection r = {*q, a, 0, NULL}; r.start < count; r.start += q->t.rows) {
        int next = min_int(r.start + q->t.rows, count);
        if (!desk_share(*desk, next, a.columns, min_int(q->t.rows, count - next), update_strip, &r))
            return false;
    }
    return true;
}

static void join_strip(void *job, int first, int count) {
    const Reflection *r = job;
    int width = r->q.t.rows;
    for (int start = (int)round_up(first, width); start < first + count; start += width) {
        Reflectors panel = panel_at(r->q, start);
        LAPACK(larft, panel.v.dtype, "F", "C", &panel.v.rows, &panel.v.columns, AT(panel.v),
               r->taus + (size_t)start * dtype_size(panel.v.dtype), AT(panel.t));
    }
}

bool reflectors_join(Desk *desk, Dense v, const char *taus, Reflectors *q) {
    *q = take_reflectors(desk, v);
    return desk_share(*desk, 0, v.columns, 0, join_strip, &(Reflection){*q, .taus = taus});
}

static int last_panel(Reflectors q) { return (q.v.columns - 1) / q.t.rows * q.t.rows; }

/* Strips are taken from the right, where the work is greatest. */
static void reflect_strip_of_columns(void *job, int from_right, int count) {
    const Reflection *r = job;
    int end = r->c.columns - from_right, first = end - count;
    for (int start = last_panel(r->q); start >= 0; start -= r->q.t.rows) {
        int from = first >= r->start && start > first ? start : first;
        if (from < end)
            apply_panel("LN", panel_at(r->q, start),
                        dense_block(r->c, start, from, r->c.rows - start, end - from));
    }
}

bool reflect_columns(Desk desk, Reflectors q, Dense c, int plain) {
    return desk_share(desk, 0, c.columns, 0, reflect_strip_of_columns,
                      &(Reflection){q, c, plain, NULL});
}

static void reflect_strip_of_rows(void *job, int first, int count) {
    const Reflection *r = job;
    for (int start = last_panel(r->q); start >= 0; start -= r->q.t.rows)
        apply_panel("RC", panel_at(r->q, start),
                    dense_block(r->c, first, start, count, r->c.columns - start));
}

bool reflect_rows(Desk desk, Reflectors q, Dense c) {
    return desk_share(desk, 0, c.rows, 0, reflect_strip_of_rows, &(Reflection){q, .c = c});
}

static void factor_small(Desk desk, Dense a, Dense q) {
    int k = min_int(a.rows, a.columns);
    char *taus = desk_take(&desk, k);
    LAPACK(geqr2, a.dtype, &a.rows, &a.columns, AT(a), taus, desk.free, INT(0));
    if (!q.columns) return;
    mover(dtype_size(a.dtype))
        ->copy(plane_flipped(dense_plane(q)), plane_flipped(dense_plane(a)), k, a.rows);
    LAPACK(org2r, a.dtype, &q.rows, &q.columns, &k, AT(q), taus, desk.free, INT(0));
}

static bool factor_large(Desk desk, Dense a, Dense q) {
    Reflectors reflectors;
    dense_set_identity(q, 0);
    return qr_factor(&desk, a, min_int(a.rows, a.columns), &reflectors) &&
           reflect_columns(desk, reflectors, q, 0);
}

static Outcome qr(Desk desk, const Item *item) {
    Dense a = dense_take(&desk, item->m, item->n), r = dense_rows(a, 0, min_int(item->m, item->n));
    Dense q = dense_take(&desk, item->m, item_setting(item, LEFT_WIDTH));
    Outcome outcome = loaded(dense_load(desk, a, item->a, WHOLE));
    if (outcome == STOPPED || (outcome != DONE && !item_setting(item, IS_LENIENT))) return outcome;
    if (item->m * item->n <= SMALL_QR) {
        factor_small(desk, a, q);
    } else if (!factor_large(desk, a, q)) {
        return STOPPED;
    }
    dense_keep(r, 0, UPPER);
    char *out = item->out;
    return dense_store(desk, &out, q) && dense_store(desk, &out, r) ? DONE : STOPPED;
}

static LaneMask qr_bundle(Bundle *bundle) {
    int m = bundle->first.m, n = bundle->first.n, width = item_setting(&bundle->first, LEFT_WIDTH);
    LaneMask troubled = bundle_take(bundle, MATRIX, 0, WHOLE, false);
    bundle->loops->set_identity(&bundle->lanes, n);
    troubled |= bundle->loops->qr(&bundle->lanes, n);
    bundle_give(bundle, 0, (LaneBlock){n, m, width, WHOLE, false});
    bundle_give(bundle, (int64_t)m * width, (LaneBlock){0, min_int(m, n), n, UPPER, false});
    return troubled;
}

bool cpu_qr(Ctx *c, const Work *work) {
    int64_t m = work_rows(work), n = work_columns(work);
    int64_t width = work->routine.settings[LEFT_WIDTH].whole;
    int64_t room = dense_room(m, n) + dense_room(m, width) + reflectors_room(min_i64(m, n)) +
                   room_for(n + width);
    return batch_run(c, work, (Method){qr, room, qr_bundle, .width = n + width});
}
