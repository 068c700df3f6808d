/* cholesky.c: by columns, the result l is the upper factor of the transposed matrix, so it is made
 * where it is wanted. Each step finishes a panel of its rows. The thread with the first strip goes
 * on to the next block of the diagonal. */
#include "device/linalg/batch.h"
#include "device/linalg/triangular.h"

typedef struct {
    Dense u;
    int start, width;
    bool is_definite;
} Cholesky;

/* OpenBLAS lets a NaN through, which an overflow can make. */
static bool factor_corner(Dense u, int start, int width) {
    Dense corner = dense_block(u, start, start, width, width);
    Dense above = dense_block(u, 0, start, start, width);
    DType real = part_type(u.dtype);
    int info;
    if (start)
        LAPACK(syrk, u.dtype, "U", "C", &width, &start, NUMBER(real, -1), AT(above),
               NUMBER(real, 1), AT(corner));
    LAPACK(potrf, u.dtype, "U", &width, AT(corner), &info);
    return !info && part_at(u.dtype, dense_at(corner, width - 1, width - 1), 0) > 0;
}

static void finish_strip(void *job, int first, int count) {
    Cholesky *f = job;
    Dense strip = dense_columns(f->u, first, count),
          panel = dense_columns(f->u, f->start, f->width);
    Dense rows = dense_rows(strip, f->start, f->width);
    dense_product(rows, -1, "CN", dense_rows(panel, 0, f->start), dense_rows(strip, 0, f->start),
                  1);
    substitute("UCN", dense_rows(panel, f->start, f->width), rows);
    if (first == f->start + f->width) f->is_definite = factor_corner(f->u, first, count);
}

static Outcome cholesky(Desk desk, const Item *item) {
    int n = item->n, panel = panel_width(n);
    Cholesky f = {{desk.dtype, item->out, n, n, n}, .width = min_int(panel, n)};
    Outcome outcome = loaded(dense_load(desk, f.u, plane_flipped(item->a), UPPER));
    if (outcome != DONE) return outcome;
    f.is_definite = factor_corner(f.u, 0, f.width);
    for (int next; f.is_definite && (next = f.start + f.width) < n; f.start = next) {
        int lead = min_int(panel, n - next);
        if (!desk_share(desk, next, n, lead, finish_strip, &f)) return STOPPED;
        f.width = lead;
    }
    return f.is_definite ? DONE : INDEFINITE;
}

static LaneMask cholesky_bundle(Bundle *bundle) {
    int n = bundle->first.n;
    LaneMask troubled = bundle_take(bundle, MATRIX, 0, LOWER, false);
    troubled |= bundle->loops->cholesky(&bundle->lanes);
    bundle_give(bundle, 0, (LaneBlock){0, n, n, LOWER, false});
    return troubled;
}

bool cpu_cholesky(Ctx *c, const Work *work) {
    return batch_run(c, work,
                     (Method){cholesky, room_for(0), cholesky_bundle, .width = work_rows(work)});
}
