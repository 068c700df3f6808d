#include "plot/series.h"

#include "base/interrupt.h"
#include "base/memory.h"
#include "plan/engine.h"

enum { LONGEST_RUN = 1 << 14 };

typedef struct {
    Run run;
    RunVisitor *visit;
    void *state;
} Reading;

static bool take_piece(Ctx *c, void *state, const void *bytes, size_t size) {
    Reading *r = state;
    int64_t width = r->run.has_x ? 2 * sizeof(double) : sizeof(double);
    r->run.bytes = bytes;
    for (int64_t left = (int64_t)size / width; left; left -= r->run.count) {
        if (!keep_going(c)) return false;
        r->run.count = min_i64(left, LONGEST_RUN);
        r->visit(r->state, r->run);
        r->run.first += r->run.count;
        r->run.bytes += r->run.count * width;
    }
    return true;
}

/* Not every device has f64. */
static Tensor *as_doubles(Ctx *c, Tensor *t) {
    const Site *host = engine_find_site(c, "cpu");
    if (!host) return NULL;
    t = engine_site_of(c, t) == host ? tensor_retain(t) : tensor_to(c, t, host);
    tensor_replace(&t, tensor_cast(c, t, DT_F64));
    return t;
}

bool series_read(Ctx *c, const Series *s, RunVisitor *visit, void *state) {
    if (!s->y->size) return true;
    Tensor *t = as_doubles(c, s->y);
    if (s->x) { /* one stream carries both, as the parts of complex numbers */
        Tensor *x = as_doubles(c, s->x);
        tensor_replace(&t, tensor_binary(c, OP_complex, x, t));
        tensor_release(x);
    }
    return tensor_drain(c, t, take_piece, &(Reading){{.has_x = s->x != NULL}, visit, state});
}

static void copy_run(void *copy, Run run) {
    memcpy((double *)copy + run.first, run.bytes, (size_t)run.count * sizeof(double));
}

double *series_copy(Ctx *c, Tensor *t) {
    double *copy = mem_zeroed(c, (size_t)t->size, sizeof *copy);
    if (copy && series_read(c, &(Series){.y = t}, copy_run, copy)) return copy;
    mem_free(copy);
    return NULL;
}

typedef struct {
    Survey found;
    bool log_x, log_y;
} Surveying;

static inline void include(Interval *i, double v) {
    if (v < i->low) i->low = v;
    if (v > i->high) i->high = v;
}

static inline bool is_within(Interval i, double v) { return v >= i.low && v <= i.high; }

static void survey_run(void *state, Run run) {
    Surveying *s = state;
    Survey *found = &s->found;
    for (int64_t i = 0; i < run.count; i++) {
        double x = run.has_x ? run_x(&run, i) : 1, y = run_y(&run, i);
        if (is_within(found->y, y) && is_within(found->x, x)) continue; /* as nearly all are */
        if (!has_place(y, s->log_y)) {
            found->odd[oddity_of(y)]++;
        } else if (!has_place(x, s->log_x)) {
            found->odd[oddity_of(x)]++;
        } else {
            include(&found->x, x);
            include(&found->y, y);
        }
    }
}

bool series_survey(Ctx *c, const Series *all, size_t count, bool log_x, bool log_y,
                   Survey *survey) {
    Surveying s = {{.x = NO_INTERVAL, .y = NO_INTERVAL}, log_x, log_y};
    int64_t rows = 0;
    for (size_t i = 0; i < count; i++) {
        if (!series_read(c, &all[i], survey_run, &s)) return false;
        s.found.placed += all[i].y->size;
        if (!all[i].x && all[i].y->rank) rows = max_i64(rows, all[i].y->dims[0]);
    }
    for (int i = 0; i < ODDITIES; i++) s.found.placed -= s.found.odd[i];
    if (rows) s.found.x = (Interval){log_x, (double)(rows - 1)};
    *survey = s.found;
    return true;
}
