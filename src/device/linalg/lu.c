/* lu.c: Gaussian elimination, and the solves, inverses and determinants that come of it.
 * It goes by panels of columns. The strip that holds the next panel is brought up to date first,
 * and its thread factorises that while the others go on with the rest. */
#include <float.h>
#include <string.h>

#include "device/linalg/batch.h"
#include "device/linalg/triangular.h"

typedef struct {
    Dense a;                 /* past the columns that are factorised, it may have right sides */
    int steps;               /* how many are */
    int *pivots;             /* the row, from 1, that changed places with each */
    int panel, start, width; /* the greatest width of a panel, and the one that is being applied */
} Elimination;

static void factor_panel(const Elimination *e, int start, int width) {
    Dense panel = dense_block(e->a, start, start, e->a.rows - start, width);
    LAPACK(getrf, panel.dtype, &panel.rows, &width, AT(panel), e->pivots + start, INT(0));
    for (int i = start; i < start + width; i++) e->pivots[i] += start;
}

/* Each swap meets a new cache line, so those of the next columns are fetched meanwhile. */
static inline void swap_elements(const int *pivots, Dense strip, int from, int to, size_t size) {
    size_t ahead = 2 * (size_t)strip.pitch * size;
    for (int j = 0; j < strip.columns; j++) {
        char *column = dense_at(strip, 0, j), kept[sizeof(Scalar)];
        for (int i = from; i < to; i++) {
            char *own = column + (size_t)i * size, *other = column + (size_t)(pivots[i] - 1) * size;
            if (j + 2 < strip.columns) __builtin_prefetch(other + ahead, 1);
            memcpy(kept, own, size);
            memmove(own, other, size);
            memcpy(other, kept, size);
        }
    }
}

static void swap_rows(const Elimination *e, Dense strip, int from, int to) {
    switch (dtype_size(strip.dtype)) {
    case 4: swap_elements(e->pivots, strip, from, to, 4); break;
    case 8: swap_elements(e->pivots, strip, from, to, 8); break;
    default: swap_elements(e->pivots, strip, from, to, 16);
    }
}

static void update_strip(void *job, int first, int count) {
    const Elimination *e = job;
    int next = e->start + e->width, below = e->a.rows - next;
    Dense strip = dense_columns(e->a, first, count),
          panel = dense_columns(e->a, e->start, e->width);
    Dense top = dense_rows(strip, e->start, e->width);
    swap_rows(e, strip, e->start, next);
    substitute("LNU", dense_rows(panel, e->start, e->width), top);
    dense_product(dense_rows(strip, next, below), -1, "NN", dense_rows(panel, next, below), top, 1);
    if (first == next && next < e->steps) factor_panel(e, next, count);
}

static bool eliminate(Desk desk, Elimination *e) {
    e->panel = panel_width(e->steps);
    e->width = min_int(e->panel, e->steps);
    factor_panel(e, 0, e->width);
    for (e->start = 0; e->width;) {
        int next = e->start + e->width, lead = min_int(e->panel, e->steps - next);
        if (!desk_share(desk, next, e->a.columns, lead, update_strip, e)) return false;
        e->start = next;
        e->width = lead;
    }
    return true;
}

/* Gives each column of l the swaps of the panels after its own, which a solve can do without. */
static void catch_up_strip(void *job, int first, int count) {
    const Elimination *e = job;
    for (int at = first, next; at < first + count; at = next) {
        next = (at / e->panel + 1) * e->panel;
        if (next < e->steps)
            swap_rows(e, dense_columns(e->a, at, min_int(next, first + count) - at), next,
                      e->steps);
    }
}

static void nudge_pivots(Dense a, double largest) {
    double epsilon = part_type(a.dtype) == DT_F32 ? FLT_EPSILON : DBL_EPSILON;
    for (int i = 0; i < a.rows; i++)
        if (has_zero_on_diagonal(dense_block(a, i, i, 1, 1)))
            part_set(a.dtype, dense_at(a, i, i), 0, epsilon * (largest ? largest : 1));
}

/* With so many columns more beside the matrix. */
static int64_t factor_room(const Work *work, int64_t more) {
    return dense_room(work_rows(work), work_columns(work) + more) + room_for(work_rows(work));
}

/* `a` has room for the item's matrix, and after that holds any right sides. */
static Outcome factor(Desk *desk, const Item *item, Dense a, bool nudges, Elimination *e) {
    *e = (Elimination){a, min_int(item->m, item->n), .pivots = desk_take(desk, item->m)};
    double largest = dense_load(*desk, dense_columns(a, 0, item->n), item->a, WHOLE);
    if (loaded(largest) != DONE) return loaded(largest);
    if (!eliminate(*desk, e)) return STOPPED;
    if (nudges) nudge_pivots(a, largest);
    return DONE;
}

static Outcome lu(Desk desk, const Item *item) {
    Dense both = dense_take(&desk, item->m, item->n + 1), sources = dense_columns(both, item->n, 1);
    Elimination e;
    Outcome outcome = factor(&desk, item, dense_columns(both, 0, item->n), false, &e);
    if (outcome != DONE) return outcome;
    dense_clear(sources);
    for (int i = 0; i < item->m; i++) part_set(desk.dtype, dense_at(sources, i, 0), 0, i);
    swap_rows(&e, sources, 0, e.steps);
    char *out = item->out;
    bool ok = desk_share(desk, 0, e.steps, 0, catch_up_strip, &e) && dense_store(desk, &out, both);
    return ok ? DONE : STOPPED;
}

bool cpu_lu(Ctx *c, const Work *work) {
    return batch_run(c, work, (Method){lu, .room = factor_room(work, 1)});
}

static Outcome solve(Desk desk, const Item *item) {
    Dense both = dense_take(&desk, item->n, item->n + item->sides);
    Dense a = dense_columns(both, 0, item->n), b = dense_columns(both, item->n, item->sides);
    Plane given = input_plane(item->work, RIGHT_SIDE, item->index);
    if (!dense_copy(desk, b, given, WHOLE)) return STOPPED;
    Elimination e;
    Outcome outcome = factor(&desk, item, both, false, &e);
    if (outcome != DONE) return outcome;
    if (has_zero_on_diagonal(a)) return SINGULAR;
    char *out = item->out;
    return substitute_all(desk, "UNN", a, b) && dense_store(desk, &out, b) ? DONE : STOPPED;
}

/* The right side is the identity if there is none. */
static LaneMask solve_bundle(Bundle *bundle) {
    int n = bundle->first.n;
    LaneMask troubled = bundle_take(bundle, MATRIX, 0, WHOLE, false);
    if (bundle->first.sides) {
        bundle_take(bundle, RIGHT_SIDE, n, WHOLE, false);
    } else {
        bundle->loops->set_identity(&bundle->lanes, n);
    }
    bundle->loops->eliminate(&bundle->lanes);
    troubled |= bundle->loops->substitute(&bundle->lanes);
    bundle_give(bundle, 0, (LaneBlock){n, n, bundle->lanes.width - n, WHOLE, false});
    return troubled;
}

bool cpu_solve(Ctx *c, const Work *work) {
    int64_t sides = work_sides(work);
    return batch_run(
        c, work,
        (Method){solve, factor_room(work, sides), solve_bundle, .width = work_rows(work) + sides});
}

typedef struct {
    Dense factors, inverse;
} Inversion;

/* The rows above a strip's own stay zero until it meets u. */
static void invert_strip(void *job, int first, int count) {
    const Inversion *v = job;
    int rest = v->factors.rows - first;
    Dense strip = dense_columns(v->inverse, first, count);
    dense_set_identity(strip, first);
    substitute("LNU", dense_block(v->factors, first, first, rest, rest),
               dense_rows(strip, first, rest));
    substitute("UNN", v->factors, strip);
}

static Outcome inverse(Desk desk, const Item *item) {
    int n = item->n;
    Inversion v = {.factors = dense_take(&desk, n, n)};
    v.inverse = dense_take(&desk, n, n);
    Elimination e;
    Outcome outcome = factor(&desk, item, v.factors, item_setting(item, NUDGES), &e);
    if (outcome != DONE) return outcome;
    if (has_zero_on_diagonal(v.factors)) return SINGULAR;
    if (!desk_share(desk, 0, n, 0, catch_up_strip, &e) ||
        !desk_share(desk, 0, n, 0, invert_strip, &v))
        return STOPPED;
    for (int j = n; j--;)
        if (e.pivots[j] - 1 != j)
            LAPACK(swap, desk.dtype, &n, dense_at(v.inverse, 0, j), INT(1),
                   dense_at(v.inverse, 0, e.pivots[j] - 1), INT(1));
    char *out = item->out;
    return dense_store(desk, &out, v.inverse) ? DONE : STOPPED;
}

bool cpu_inverse(Ctx *c, const Work *work) {
    int64_t n = work_rows(work);
    return batch_run(
        c, work,
        (Method){inverse, factor_room(work, 0) + dense_room(n, n), solve_bundle, .width = 2 * n});
}

/* (real + i * imaginary) * 2 ** exponent, so that no partial product leaves the range. */
typedef struct {
    double real, imaginary;
    int exponent;
} Wide;

static inline Wide in_range(Wide w) {
    double size = fabs(w.real) / 2 + fabs(w.imaginary) / 2;
    if ((size > 0x1p-400 && size < 0x1p400) || !size || !isfinite(size)) return w;
    int shift = ilogb(size);
    return (Wide){ldexp(w.real, -shift), ldexp(w.imaginary, -shift), w.exponent + shift};
}

/* The pivots are `step` reals apart. Gives whether the determinant is zero. */
static bool put_determinant(const Item *item, char *out, const char *pivots, int64_t step,
                            double sign) {
    DType dtype = item->work->out.dtype;
    int parts = parts_of(dtype);
    Wide w = {sign, 0, 0};
    for (int i = 0; i < item->n; i++) {
        Wide p = in_range((Wide){part_at(dtype, pivots, i * step),
                                 parts == 2 ? part_at(dtype, pivots, i * step + 1) : 0, 0});
        w = in_range((Wide){w.real * p.real - w.imaginary * p.imaginary,
                            w.real * p.imaginary + w.imaginary * p.real, w.exponent + p.exponent});
    }
    double size = parts == 2 ? hypot(w.real, w.imaginary) : fabs(w.real);
    if (item->work->routine.id == ROUTINE_log_determinant) {
        part_set(dtype, out, parts, log(size) + w.exponent * M_LN2);
        if (parts == 2) part_set(dtype, out, 3, 0);
        w = (Wide){w.real / size, w.imaginary / size, 0};
    }
    part_set(dtype, out, 0, !size ? 0 : w.exponent ? ldexp(w.real, w.exponent) : w.real);
    if (parts == 2) part_set(dtype, out, 1, size ? ldexp(w.imaginary, w.exponent) : 0);
    return !size;
}

static bool determinant_nudges(const Item *item) {
    return item->work->routine.id == ROUTINE_determinant && item_setting(item, NUDGES);
}

static Outcome determinant(Desk desk, const Item *item) {
    Dense a = dense_take(&desk, item->n, item->n);
    Elimination e;
    Outcome outcome = factor(&desk, item, a, determinant_nudges(item), &e);
    if (outcome != DONE) return outcome;
    int sign = 1;
    for (int i = 0; i < item->n; i++) sign = e.pivots[i] - 1 == i ? sign : -sign;
    put_determinant(item, item->out, a.data, (a.pitch + 1L) * parts_of(a.dtype), sign);
    return DONE;
}

static LaneMask determinant_bundle(Bundle *bundle) {
    const Item *item = &bundle->first;
    int64_t size = (int64_t)dtype_size(item->work->out.dtype);
    int64_t results = item->work->routine.id == ROUTINE_log_determinant ? 2 : 1;
    LaneMask troubled = bundle_take(bundle, MATRIX, 0, WHOLE, false);
    bundle->loops->eliminate(&bundle->lanes);
    for (int i = 0; i < bundle->lanes.count; i++) {
        bool is_zero =
            put_determinant(item, item->out + i * results * size, bundle->lanes.cells + i * size,
                            (item->n + 1L) * bundle->loops->lanes, 1);
        troubled |= (LaneMask)(is_zero && determinant_nudges(item)) << i;
    }
    return troubled;
}

bool cpu_determinant(Ctx *c, const Work *work) {
    return batch_run(
        c, work,
        (Method){determinant, factor_room(work, 0), determinant_bundle, .width = work_rows(work)});
}

bool cpu_log_determinant(Ctx *c, const Work *work) { return cpu_determinant(c, work); }
