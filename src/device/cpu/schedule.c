#include "device/cpu/schedule.h"

#include <stdlib.h>

#include "device/cpu/processor.h"

enum {
    TILE_BYTES = 4096, /* a few registers of this size share the first-level cache */
    SQUARE_SIDE = 64,  /* of a tile that is transposed */
    LONG_RUN = 256,    /* a ragged end costs a run of this length little */
    FEW_RESULTS = 64,  /* too few for the columns of a tile */
    ACROSS_ROWS = 8,   /* read side by side: as many as a cache set and the prefetcher can hold */
};

typedef struct {
    Schedule *schedule;
    const Launch *launch;
    const Layout *layouts[MAX_OPERANDS]; /* of the operands that vary along rows */
    int count;
    const Layout *heaviest; /* the largest of those that are loaded, or NULL */
    int64_t tile;           /* elements */
    int passes;
} Scheduler;

Cuts cuts_of(int64_t total, int64_t period, int64_t length) {
    length = max_i64(1, min_i64(length, period));
    int64_t per_period = divide_up(period, length);
    return (Cuts){total, period, length, per_period, total / period * per_period};
}

static int64_t dim(const Scheduler *s, int axis) { return s->launch->shape.dims[axis]; }
static int last(const AxisList *list) { return list->axes[list->count - 1]; }

static int64_t extent(const Scheduler *s, const AxisList *list) {
    int64_t size = 1;
    for (int i = 0; i < list->count; i++) size *= dim(s, list->axes[i]);
    return size;
}

static AxisList list_of(const Scheduler *s, Axes axes) {
    AxisList list = {0};
    for (int i = 0; i < s->launch->shape.rank; i++)
        if (has_axis(axes, i) && dim(s, i) > 1) list.axes[list.count++] = (int8_t)i;
    return list;
}

static AxisList joined(AxisList first, const AxisList *second) {
    for (int i = 0; i < second->count; i++) first.axes[first.count++] = second->axes[i];
    return first;
}

static void move_last(AxisList *list, int position) {
    int8_t axis = list->axes[position];
    for (int i = position; i + 1 < list->count; i++) list->axes[i] = list->axes[i + 1];
    list->axes[list->count - 1] = axis;
}

static bool step_as_one(const Scheduler *s, int outer, int inner) {
    for (int i = 0; i < s->count; i++)
        if (s->layouts[i]->strides[outer] != s->layouts[i]->strides[inner] * dim(s, inner))
            return false;
    return true;
}

/* The last axes of a list, as far back as every operand is evenly spaced along them. */
static AxisList run_of(const Scheduler *s, const AxisList *list) {
    int first = list->count ? list->count - 1 : 0;
    while (first > 0 && step_as_one(s, list->axes[first - 1], list->axes[first])) first--;
    AxisList run = {0};
    while (first < list->count) run.axes[run.count++] = list->axes[first++];
    return run;
}

static int64_t run_length(const Scheduler *s, const AxisList *list) {
    AxisList run = run_of(s, list);
    return extent(s, &run);
}

/* Stretches stop at the ends of runs, where those are long enough to be worth it. Otherwise each
 * holds whole runs and whole groups if it can, so that what repeats is loaded only once. */
static Cuts cut_list(const Scheduler *s, const AxisList *list, int64_t length, int64_t long_run) {
    int64_t total = extent(s, list), run = run_length(s, list), both = run;
    if (run >= long_run) return cuts_of(total, run, length);
    while (both % GROUP) both *= 2;
    return cuts_of(total, total, both <= length ? length / both * both : length);
}

/* The position in `list` of the axis along which a layout moves least, or NOWHERE. */
static int densest(const Layout *layout, const AxisList *list) {
    int best = NOWHERE;
    for (int i = 0; layout && i < list->count; i++) {
        int64_t stride = llabs(layout->strides[list->axes[i]]);
        if (stride && (best == NOWHERE || stride <= llabs(layout->strides[list->axes[best]])))
            best = i;
    }
    return best;
}

/* The position in `list` of an axis that some large operand prefers to `axis`, or NOWHERE. */
static int denser_than(const Scheduler *s, const AxisList *list, int axis) {
    for (int i = 0; i < s->count; i++) {
        const Layout *layout = s->layouts[i];
        if (llabs(layout->strides[axis]) <= 1) continue;
        int best = densest(layout, list);
        if (best != NOWHERE &&
            llabs(layout->strides[list->axes[best]]) < llabs(layout->strides[axis]) &&
            (!s->heaviest || layout_distinct(layout) * 8 > layout_distinct(s->heaviest)))
            return best;
    }
    return NOWHERE;
}

/* A tile costs some tens of nanoseconds besides its work. So it grows where operands are used where
 * they lie, and few passes leave values in registers; or where it has steps for each row. */
static int64_t tile_along(const Scheduler *s, const AxisList *columns) {
    enum { FEW_PASSES = 4 };
    bool is_one_row = s->launch->folded && run_length(s, columns) == s->schedule->row_length;
    if (!columns->count || (run_length(s, columns) < LONG_RUN && !is_one_row)) return s->tile;
    for (int i = 0; i < s->count; i++)
        if ((uint64_t)s->layouts[i]->strides[last(columns)] > 1) return s->tile;
    if (s->launch->is_row_program) return (processor_is_late_zen() ? 6 : 2) * s->tile;
    return s->tile * (s->passes <= 1 ? 16 : s->passes == 2 ? 4 : s->passes <= FEW_PASSES ? 2 : 1);
}

/* As many rows as fill a tile, given the columns. */
static void cut_rows(Scheduler *s, int64_t tile) {
    Schedule *plan = s->schedule;
    int64_t height = max_i64(1, tile / round_up(plan->column_cuts.length, GROUP));
    plan->row_cuts = cut_list(s, &plan->rows, height, height);
}

static void schedule_map(Scheduler *s) {
    Schedule *plan = s->schedule;
    plan->columns = run_of(s, &plan->kept);
    plan->rows = plan->kept;
    plan->rows.count -= plan->columns.count;
    int64_t run = extent(s, &plan->columns), tile = tile_along(s, &plan->columns), width = tile;
    int transposed = plan->rows.count ? denser_than(s, &plan->rows, last(&plan->columns)) : NOWHERE;

    if (transposed != NOWHERE && run >= GROUP) {
        move_last(&plan->rows, transposed);
        tile *= 4;
        width = max_i64(SQUARE_SIDE, round_up(tile / dim(s, last(&plan->rows)), GROUP));
    } else if (run % GROUP && run < LONG_RUN) { /* one line, gathered where it must be */
        plan->columns = plan->kept;
        plan->rows.count = 0;
    }
    plan->column_cuts = cut_list(s, &plan->columns, width, plan->rows.count ? 1 : LONG_RUN);
    cut_rows(s, tile);
}

static void schedule_along(Scheduler *s, const AxisList *folded) {
    Schedule *plan = s->schedule;
    plan->rows = plan->kept;
    plan->columns = *folded;
    bool is_long = plan->row_length > min_i64(4 * s->tile, FOLD_PIECE);
    plan->in_pieces = s->launch->carry || (is_long && !s->launch->is_row_program);
    if (plan->in_pieces) {
        bool transposed = denser_than(s, folded, last(folded)) != NOWHERE;
        plan->column_cuts = transposed ? cuts_of(plan->row_length, plan->row_length, FOLD_PIECE)
                                       : cut_list(s, folded, tile_along(s, folded), LONG_RUN);
        plan->row_cuts = cuts_of(plan->row_count, plan->row_count, 1);
    } else {
        bool transposed = denser_than(s, &plan->kept, last(folded)) != NOWHERE;
        plan->column_cuts = cuts_of(plan->row_length, plan->row_length, plan->row_length);
        cut_rows(s, transposed ? max_i64(s->tile, 16 * round_up(plan->row_length, GROUP))
                               : tile_along(s, folded));
    }
}

/* Long rows are taken a few of one lane at a time. Short ones are too short to fetch well like
 * that, so they are taken in order, several turns of the lanes at once. */
static int64_t rows_across(const Scheduler *s) {
    enum { LEAST_TURNS = 4 };
    int64_t width = s->schedule->column_cuts.length;
    if (8 * width > 3 * s->tile) return ACROSS_ROWS;
    return FOLD_LANES * max_i64(LEAST_TURNS, s->tile / width);
}

static void schedule_across(Scheduler *s, const AxisList *folded, bool in_pieces) {
    Schedule *plan = s->schedule;
    plan->orientation = FOLD_ACROSS;
    plan->in_pieces = in_pieces;
    plan->rows = *folded;
    plan->columns = plan->kept;
    if (in_pieces) {
        int64_t width = s->tile;
        /* Little more than one piece leaves only the columns to share out between threads. */
        if (plan->row_length <= 3 * FOLD_PIECE / 2)
            width = min_i64(width, round_up(plan->row_count / 2, GROUP));
        plan->column_cuts = cut_list(s, &plan->kept, width, FOLD_LANES);
        plan->row_cuts = cuts_of(plan->row_length, plan->row_length, rows_across(s));
    } else {
        int64_t width = round_up(max_i64(s->tile / plan->row_length, SQUARE_SIDE), GROUP);
        plan->column_cuts = cut_list(s, &plan->kept, width, FOLD_LANES);
        plan->row_cuts = cuts_of(plan->row_length, plan->row_length, plan->row_length);
    }
}

static void schedule_narrow(Scheduler *s, const AxisList *folded) {
    Schedule *plan = s->schedule;
    int64_t turn = FOLD_LANES * plan->row_count, total = plan->row_length * plan->row_count;
    plan->orientation = FOLD_NARROW;
    plan->in_pieces = true;
    plan->columns = joined(*folded, &plan->kept);
    plan->column_cuts = cuts_of(total, total, max_i64(2 * s->tile / turn, 1) * turn);
    plan->row_cuts = cuts_of(1, 1, 1);
}

/* What is carried is kept by the number of the row, so the kept axes must stay in their order. */
static void schedule_carried(Scheduler *s) {
    AxisList folded = list_of(s, s->launch->folded), *kept = &s->schedule->kept;
    bool lies_across = !folded.count || (kept->count && s->heaviest &&
                                         llabs(s->heaviest->strides[last(kept)]) <
                                             llabs(s->heaviest->strides[last(&folded)]));
    if (!lies_across) {
        schedule_along(s, &folded);
    } else if (s->schedule->row_count <= FEW_RESULTS) {
        schedule_narrow(s, &folded);
    } else {
        schedule_across(s, &folded, true);
    }
}

static void schedule_fold(Scheduler *s) {
    enum { LONGEST_ACROSS = 128 }; /* for a row program, whose tiles hold whole rows */
    Schedule *plan = s->schedule;
    AxisList folded = list_of(s, s->launch->folded), *kept = &plan->kept;
    int dense = densest(s->heaviest, kept);
    bool lies_across = dense != NOWHERE && llabs(s->heaviest->strides[kept->axes[dense]]) <
                                               llabs(s->heaviest->strides[last(&folded)]);
    bool is_short = plan->row_length <= FOLD_LANES;
    if (lies_across) move_last(kept, dense);

    if (is_short) {
        for (int i = kept->count - 2; i >= 0 && run_length(s, kept) < FOLD_LANES; i--)
            if (dim(s, kept->axes[i]) > dim(s, last(kept))) move_last(kept, i);
        schedule_across(s, &folded, false);
        return;
    }
    bool wide = run_length(s, kept) >= FOLD_LANES, whole = s->launch->is_row_program;
    if (lies_across && !whole && plan->row_count <= FEW_RESULTS) {
        schedule_narrow(s, &folded);
    } else if (lies_across && wide && (!whole || plan->row_length <= LONGEST_ACROSS)) {
        schedule_across(s, &folded, !whole);
    } else {
        schedule_along(s, &folded);
    }
}

void schedule_launch(Schedule *schedule, const Compiled *code, const Launch *launch) {
    Scheduler s = {.schedule = schedule,
                   .launch = launch,
                   .tile = TILE_BYTES / code->widest_in_tile,
                   .passes = code->passes};
    for (int i = 0; i < code->count; i++) {
        const Instruction *step = &code->instructions[i];
        if (step->per_row || !has_operand(step)) continue;
        const Layout *layout = s.layouts[s.count++] = &launch->operands[step->slot].layout;
        if (reads_memory(step) &&
            (!s.heaviest || layout_distinct(layout) > layout_distinct(s.heaviest)))
            s.heaviest = layout;
    }
    *schedule = (Schedule){.kept = list_of(&s, ~launch->folded),
                           .row_length = size_of_axes(&launch->shape, launch->folded),
                           .row_count = size_of_axes(&launch->shape, ~launch->folded)};
    if (launch->carry) {
        schedule_carried(&s);
    } else if (code->folds) {
        schedule_fold(&s);
    } else {
        schedule_map(&s);
    }
}
