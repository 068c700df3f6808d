#include "plan/pass.h"

#include <math.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/profile.h"
#include "base/progress.h"
#include "base/threads.h"
#include "plan/explain.h"
#include "plan/run.h"

enum {
    PIECE_PER_THREAD = 1 << 22,
    PIPE_PIECE = 1 << 20, /* what a pipe holds, so its writer never has to wait for us */
    AT_ONCE = 4,          /* work that takes up to a quarter of the budget is not cut */
};

/* A cut helps if it leaves each box at most GAIN of the demand, and all of them together at most
 * MOST_WASTE times that of the whole. */
static const double GAIN = 0.75, MOST_WASTE = 8;

static size_t piece_size(void) { return mem_piece((size_t)threads_count() * PIECE_PER_THREAD); }

bool fits_at_once(double bytes) {
    return !mem_exceeds_share((size_t)fmin(bytes, (double)(SIZE_MAX / 2)), AT_ONCE);
}

/* A kernel has so few operands that small ones cannot add up to much. */
bool may_be_heavy(const Tensor *t) { return mem_exceeds_share(node_reach(t), 2 * MAX_OPERANDS); }

bool is_heavy(Ctx *c, Tensor *t, bool *heavy) {
    *heavy = !c->engine->within_part && t->size && may_be_heavy(t);
    if (!*heavy) return true;
    Cut cut = {.piece = piece_size()};
    bool ok = cut_survey(c, &cut, &(Request){t, .box = box_whole(t)}, 1);
    double own = node_is_primitive(t) || t->kind == NODE_REDUCE ? (double)node_bytes(t) : 0;
    *heavy = cut.tap_count || cut.demand.needed || cut.demand.skims ||
             !fits_at_once(fmax(cut.demand.memory - own, cut.demand.pages));
    cut_free(&cut);
    return ok;
}

Operand *pass_add(Pass *pass, Tensor *t, Tensor *user) {
    Operand *operand = &pass->operands[pass->count++];
    *operand = (Operand){.t = t, .user = user};
    for (int i = 0; i < t->rank; i++) operand->axes[i] = (int8_t)i;
    return operand;
}

double pass_part_bytes(const Pass *pass, const Shape *box) {
    return (double)shape_size(box) * (double)dtype_size(pass->operands[0].t->dtype);
}

Axes pass_cut_axes(const Pass *pass, const Shape *box) {
    Axes axes = 0;
    for (int i = 0; i < box->rank; i++) axes |= (Axes)(box->dims[i] < pass->shape.dims[i]) << i;
    return axes;
}

static int64_t box_count(const Pass *pass, const Shape *step) {
    int64_t count = 1;
    for (int i = 0; i < step->rank; i++) count *= divide_up(pass->shape.dims[i], step->dims[i]);
    return count;
}

Box operand_box(const Operand *operand, const Box *box) {
    Box own = box_whole(operand->t);
    for (int i = 0; i < operand->t->rank; i++) {
        if (operand->axes[i] == UNCUT) continue;
        own.start[i] = box->start[operand->axes[i]];
        own.shape.dims[i] = box->shape.dims[operand->axes[i]];
    }
    return own;
}

static void make_requests(const Pass *pass, const Box *box, Request *requests) {
    for (int n = 0; n < pass->count; n++) {
        const Operand *operand = &pass->operands[n];
        Axes unfollowed = pass_cut_axes(pass, &box->shape);
        for (int i = 0; i < operand->t->rank; i++)
            if (operand->axes[i] != UNCUT) unfollowed &= ~(1U << operand->axes[i]);
        requests[n] =
            (Request){operand->t, operand_box(operand, box), unfollowed != 0, pass->stores_parts};
    }
}

bool pass_survey(Ctx *c, Pass *pass, const Box *box) {
    Request requests[MAX_PASS_OPERANDS];
    make_requests(pass, box, requests);
    return cut_survey(c, &pass->cut, requests, pass->count);
}

bool pass_assemble(Pass *pass, const Box *box, bool pack, Tensor **parts) {
    Request requests[MAX_PASS_OPERANDS];
    make_requests(pass, box, requests);
    return cut_assemble(&pass->cut, requests, pass->count, pack, parts);
}

/* Choosing the boxes: from the whole shape, halve whichever axis helps most. */

typedef struct {
    Shape step;
    Demand demand; /* of the first box, with the overhead */
    double overhead;
} Trial;

static bool try_step(Ctx *c, Pass *pass, Trial *trial) {
    if (!pass_survey(c, pass, &(Box){trial->step, {0}})) return false;
    trial->demand = pass->is_light ? (Demand){.needed = pass->cut.demand.needed} : pass->cut.demand;
    trial->overhead = pass->overhead ? pass->overhead(pass, &trial->step) : 0;
    trial->demand.memory += trial->overhead;
    trial->demand.traffic += trial->overhead;
    return true;
}

/* Powers of two keep the boxes in line with the pieces of a fold. */
static int64_t halved(int64_t size) { return (int64_t)1 << (62 - __builtin_clzll((uint64_t)size)); }

typedef struct {
    Trial least_traffic, least_memory;
    bool found;
    Tensor *needed; /* by the first halving that needs something */
} Halvings;

/* An earlier axis wins a near tie, as it makes for longer runs. */
static bool try_halvings(Ctx *c, Pass *pass, const Shape *step, Halvings *h) {
    const double tie = 0.9;
    *h = (Halvings){.found = false};
    Axes barred = pass->whole;
    for (int axis = 0; axis < step->rank; axis++) {
        if (step->dims[axis] == 1 || has_axis(barred, axis)) continue;
        if (has_axis(pass->ordered, axis)) barred |= pass->ordered;
        Trial trial = {.step = *step};
        trial.step.dims[axis] = halved(step->dims[axis]);
        if (!try_step(c, pass, &trial)) return false;
        if (trial.demand.needed) {
            if (!h->needed) h->needed = trial.demand.needed;
            continue;
        }
        if (!h->found || trial.demand.traffic < tie * h->least_traffic.demand.traffic)
            h->least_traffic = trial;
        if (!h->found || trial.demand.memory < tie * h->least_memory.demand.memory)
            h->least_memory = trial;
        h->found = true;
    }
    return true;
}

/* A pass that is to compute its own operand gains nothing by being told to do that first. */
static bool is_own(const Pass *pass, const Tensor *t) { return t && t == pass->operands[0].user; }

PassOutcome compute_first(Ctx *c, Tensor *t) {
    return materialise(c, t) ? PASS_AGAIN : PASS_FAILED;
}

/* Goes on down the axis that was cut last, for as long as the demand falls in proportion. */
static bool shrink_for_pipes(Ctx *c, Pass *pass, Trial now) {
    const double in_proportion = 0.6;
    Axes cut = pass_cut_axes(pass, &now.step);
    int axis = cut ? 31 - __builtin_clz(cut) : 0;
    while (now.demand.traffic > 1.25 * PIPE_PIECE && !now.demand.has_product &&
           axis < now.step.rank && now.step.dims[axis] > 1 && !has_axis(pass->whole, axis)) {
        Trial next = {.step = now.step};
        next.step.dims[axis] = halved(now.step.dims[axis]);
        if (!try_step(c, pass, &next)) return false;
        if (next.demand.needed || next.demand.traffic > in_proportion * now.demand.traffic) break;
        now = next;
    }
    pass->step = now.step;
    return true;
}

/* No cut spares the disk. Often that is because of one node, which is then better computed first:
 * in memory if it can be, and in a temporary file only if the parts would repeat much work. */
static Tensor *obstacle(const Pass *pass, Tensor *needed, Tensor *glutton, bool wasteful) {
    if (is_own(pass, needed)) needed = NULL;
    if (needed && needed->kind != NODE_FEED && can_keep(needed)) return needed;
    /* Folds and products have passes of their own, but a routine would come back to this one. */
    if (is_own(pass, glutton) && glutton->kind == NODE_ROUTINE) return needed;
    if (glutton && (can_keep(glutton) || (wasteful && !needed && !is_own(pass, glutton))))
        return glutton;
    return needed;
}

PassOutcome pass_plan(Ctx *c, Pass *pass) {
    pass->cut.piece = piece_size();
    double piece = 1.125 * (double)pass->cut.piece; /* a ragged edge is no reason to halve */
    Trial now = {.step = pass->shape};
    if (!try_step(c, pass, &now)) return PASS_FAILED;
    if (now.demand.needed) return compute_first(c, now.demand.needed);
    for (double whole = now.demand.traffic; now.demand.traffic > piece;) {
        Halvings h;
        if (!try_halvings(c, pass, &now.step, &h)) return PASS_FAILED;
        const Trial *best = &h.least_traffic;
        bool wasteful = h.found && (double)box_count(pass, &best->step) * best->demand.traffic >
                                       MOST_WASTE * whole;
        if (h.found && !wasteful && best->demand.traffic <= GAIN * now.demand.traffic) {
            now = *best;
            continue;
        }
        bool matters = !h.found || now.demand.intake > piece / 4;
        Tensor *first = obstacle(pass, h.needed, matters ? now.demand.glutton : NULL, wasteful);
        if (first) return compute_first(c, first);

        /* What is scattered can be packed, so only the memory still has to come down. */
        if (now.demand.memory <= piece) break;
        bool is_cut = pass_cut_axes(pass, &now.step) != 0;
        if (!h.found && !is_cut && is_own(pass, pass->operands[0].t)) return PASS_IMPOSSIBLE;
        bool helps = h.found && h.least_memory.demand.memory <= GAIN * now.demand.memory;
        if (!h.found || (is_cut && !helps && now.overhead <= piece)) break;
        now = h.least_memory;
    }
    pass->step = now.step;
    return !pass->cut.tap_count || shrink_for_pipes(c, pass, now) ? PASS_READY : PASS_FAILED;
}

bool pass_admit_last(Ctx *c, Pass *pass) {
    Trial with = {.step = pass->step}, without = with;
    bool ok = try_step(c, pass, &with);
    pass->count--;
    if (!ok || !try_step(c, pass, &without)) return false;
    pass->count += !with.demand.needed && with.demand.sources == without.demand.sources &&
                   with.demand.sources && fits_at_once(with.demand.memory);
    return true;
}

/* Running */

static Box box_at(const Pass *pass, int64_t index) {
    Box box = {.shape = pass->step};
    for (int inner = 1; inner >= 0; inner--) {
        for (int i = pass->shape.rank - 1; i >= 0; i--) {
            if (has_axis(pass->inner, i) != inner) continue;
            int64_t count = divide_up(pass->shape.dims[i], pass->step.dims[i]);
            box.start[i] = index % count * pass->step.dims[i];
            box.shape.dims[i] = min_i64(pass->step.dims[i], pass->shape.dims[i] - box.start[i]);
            index /= count;
        }
    }
    return box;
}

/* A feed cannot go back, so a pass over one is rehearsed. Gives what must be computed first, or
 * NULL: that may be the feed itself, if it is read out of order. The length of a feed is only a
 * claim, so beyond the first boxes a sample has to do. */
static Tensor *rehearse(Ctx *c, Pass *pass) {
    enum { SAMPLE = 1 << 14 };
    const Cut *cut = &pass->cut;
    int64_t *reached = mem_zeroed(c, cut->tap_count, sizeof *reached),
            count = box_count(pass, &pass->step);
    Tensor *needed = NULL;
    for (int64_t n = 0; reached && !needed && n < count;) {
        Box box = box_at(pass, n);
        if (!pass_survey(c, pass, &box)) break;
        needed = cut->demand.needed;
        for (size_t i = 0; !needed && i < cut->tap_count; i++) {
            const Tap *tap = &cut->taps[i];
            if (!tap->end && reached[i] > 0) reached[i] = INT64_MAX; /* it will be closed */
            if (!tap->end) continue;
            if (tap->start + 1 < reached[i] || !fits_at_once(cut->demand.memory))
                needed = tap->node;
            reached[i] = tap->start + 1; /* 0 until it is first read */
        }
        n += n < SAMPLE ? 1 : max_i64(1, min_i64(count / SAMPLE, count - 1 - n));
    }
    mem_free(reached);
    return needed;
}

/* A feed is kept unless all that holds it goes with this pass. */
static bool begin_feeds(Ctx *c, const Pass *pass) {
    const Cut *cut = &pass->cut;
    for (int i = 0; i < pass->count; i++)
        if (pass->operands[i].user) node_let_go(pass->operands[i].user);
    bool ok = true;
    for (const Tap *tap = cut->taps; ok && tap != taps_end(cut); tap++)
        ok = feed_begin(c, tap->node->feed, tap->node->refs && !is_own(pass, tap->node));
    for (int i = pass->count; i--;)
        if (pass->operands[i].user) node_take_back(pass->operands[i].user);
    return ok;
}

/* Those that the pass has left behind or, at its end, all. */
static bool finish_feeds(Ctx *c, const Cut *cut, bool all) {
    for (const Tap *tap = cut->taps; tap != taps_end(cut); tap++) {
        Feed *feed = tap->node->feed;
        if (!all && (tap->end || !feed->arrived)) continue;
        if (!(feed->keeping ? materialise(c, tap->node) : feed_finish(c, feed))) return false;
    }
    return true;
}

static bool open_window(Ctx *c, Tap *tap) {
    DType dtype = tap->node->dtype;
    Span charged = profile_move(c, tap->node->span);
    Buffer *bytes = feed_window(c, tap->node->feed, (size_t)tap->start * dtype_size(dtype),
                                (size_t)tap->end * dtype_size(dtype));
    profile_move(c, charged);
    tap->window = tensor_from_buffer(c, dtype, &(Shape){1, {tap->end - tap->start}}, bytes);
    buffer_release(bytes);
    return tap->window != NULL;
}

/* `*small` says whether the parts can be computed at once. If not, each takes passes of its own. */
static bool cut_parts(Ctx *c, Pass *pass, const Box *box, Tensor **parts, bool *small) {
    Cut *cut = &pass->cut;
    do {
        if (!pass_survey(c, pass, box)) return false;
    } while (cut->demand.needed && materialise(c, cut->demand.needed));
    *small =
        pass->is_light || fits_at_once(cut->demand.memory) || box_count(pass, &pass->step) == 1;

    for (Tap *tap = cut->taps; !failed(c) && tap != taps_end(cut); tap++)
        if (tap->end) open_window(c, tap);
    bool pack = fits_at_once(cut->demand.memory) && !fits_at_once(cut->demand.pages);
    bool ok = !failed(c) && pass_assemble(pass, box, pack, parts);
    for (size_t i = 0; i < cut->tap_count; i++) tensor_release(cut->taps[i].window);
    return ok;
}

static bool take_box(Ctx *c, Pass *pass, const Box *box) {
    Tensor *parts[MAX_PASS_OPERANDS] = {0};
    bool small, ok = keep_going(c) && cut_parts(c, pass, box, parts, &small);
    for (int i = 0; ok && !small && i < pass->count; i++) ok = materialise(c, parts[i]);
    bool was_within = c->engine->within_part;
    c->engine->within_part = true;
    ok = ok && pass->take(c, pass, box, parts);
    c->engine->within_part = was_within;
    for (int i = 0; i < pass->count; i++) tensor_release(parts[i]);
    return ok;
}

static bool take_boxes(Ctx *c, Pass *pass) {
    Engine *engine = c->engine;
    FILE *explain = engine->explain;
    int64_t count = box_count(pass, &pass->step);
    if (explain) explain_pass(explain, &pass->shape, &pass->step, count);
    bool deferring = engine->deferring; /* a part's memory is used again for the next */
    engine->deferring = false;
    Progress progress = progress_begin("computing", (double)count);
    bool ok = true;
    for (int64_t n = 0; ok && n < count;) {
        Box box = box_at(pass, n);
        ok = take_box(c, pass, &box) && finish_feeds(c, &pass->cut, n + 1 == count);
        engine->explain = NULL; /* the other parts are like the first */
        progress_update(&progress, (double)++n);
    }
    progress_end(&progress);
    engine->explain = explain;
    engine->deferring = deferring;
    return ok;
}

PassOutcome pass_run(Ctx *c, Pass *pass) {
    trace_disturb_capture();
    if (!async_join(c) || !pass_survey(c, pass, &(Box){pass->step, {0}})) return PASS_FAILED;
    Tensor *needed = pass->cut.tap_count ? rehearse(c, pass) : NULL;
    if (needed) return compute_first(c, needed);
    if (failed(c) || !begin_feeds(c, pass)) return PASS_FAILED;

    /* A pass within this one might compute the users, which would let go of the operands. */
    for (int i = 0; i < pass->count; i++) tensor_retain(pass->operands[i].t);
    bool ok = take_boxes(c, pass);
    for (int i = 0; i < pass->count; i++) tensor_release(pass->operands[i].t);
    return ok ? PASS_READY : PASS_FAILED;
}

void pass_free(Pass *pass) { cut_free(&pass->cut); }
