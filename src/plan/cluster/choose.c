#include "plan/cluster/choose.h"

#include <math.h>

#include "base/memory.h"
#include "plan/cluster/graph.h"
#include "plan/cluster/shared_file.h"
#include "plan/cluster/split.h"
#include "plan/long_lines.h"
#include "plan/run.h"

size_t least_split(void) { return mem_piece(1 << 18); }

/* What is worth sharing */

/* A product counts as the bytes that take as long to go through. */
static double bulk_of(const Tensor *t) {
    enum { TERMS_PER_ELEMENT = 32 };
    double bytes = (double)node_bytes(t);
    if (t->kind != NODE_MATMUL) return bytes;
    return fmax(bytes, bytes * (double)t->inputs[0]->dims[t->rank - 1] / TERMS_PER_ELEMENT);
}

/* The most bytes that any node goes through. A view or a gather may read little of its source. */
static double find_bulk(const Graph *graph, const Tensor *root) {
    double bulk = bulk_of(root);
    for (size_t i = 0; i < graph->count; i++) {
        const Tensor *t = graph->nodes[i];
        for (int k = t->kind == NODE_GATHER; t->kind != NODE_VIEW && k < t->input_count; k++)
            bulk = fmax(bulk, bulk_of(t->inputs[k]));
    }
    return bulk;
}

/* Work is shared if its input is with the peers already. Otherwise it must be large, and larger by
 * far than what the leader would have to send. A cheap array that is made from nothing, as by
 * zeros, is most likely to be filled in by the program, and so stays with it if it can. */
bool take_census(Ctx *c, Tensor *t, Census *census) {
    enum { WORTH_SENDING = 4, COSTLY = 16 };
    Graph graph = {0};
    *census = (Census){0};
    bool ok = graph_list(c, &graph, &t, 1), has_split = false, has_work = !can_keep(t);
    double sent = 0;
    for (size_t i = 0; ok && i < graph.count; i++) {
        Tensor *node = graph.nodes[i];
        if (split_of(node)) {
            has_split = true;
        } else if (node->kind == NODE_FEED) {
            census->foreign = node;
            sent += (double)node_bytes(node);
        } else if (node->kind == NODE_DATA && shared_file_of(node->buffer, NULL)) {
            has_work = true;
        } else if (node->kind == NODE_DATA) {
            sent += (double)node_bytes(node);
        } else {
            has_work |= node->cost >= COSTLY || may_merge(node) || node->kind == NODE_ROUTINE;
        }
    }
    double bulk = ok ? find_bulk(&graph, t) : 0;
    census->is_worth_sharing =
        has_split || (has_work && bulk >= fmax((double)least_split(), WORTH_SENDING * sent));
    graph_free(&graph);
    return ok;
}

/* Ranges */

static int leading_axis(const Shape *shape, Axes among) {
    for (int axis = 0; axis < shape->rank; axis++)
        if (has_axis(among, axis) && shape->dims[axis] > 1) return axis;
    return -1;
}

/* Rows that are with the peers already stay where they are, as after a filter. */
static bool follow_split(const Tensor *t, int64_t length, int64_t *bounds) {
    const Split *split = split_of(t);
    Shape shape = tensor_shape(t);
    int axis = leading_axis(&shape, ~0U);
    if (!split || axis < 0 || t->dims[axis] != length) return false;
    size_t row = node_bytes(t) / (size_t)length;
    for (int peer = 0; peer <= seat.count; peer++)
        bounds[peer] = (int64_t)(split->starts[peer] / row);
    return true;
}

static bool set_bounds(Ctx *c, Stage *stage) {
    int64_t length = stage->pass.shape.dims[stage->order.axis];
    Graph graph = {0};
    stage->bounds = mem_zeroed(c, (size_t)seat.count + 1, sizeof *stage->bounds);
    bool ok = stage->bounds && graph_list(c, &graph, stage->roots, 1), follows = false;
    for (size_t i = 0; ok && !follows && i < graph.count; i++)
        follows = follow_split(graph.nodes[i], length, stage->bounds);
    for (int peer = 0; ok && !follows && peer <= seat.count; peer++)
        stage->bounds[peer] = length / seat.count * peer + min_i64(peer, length % seat.count);
    graph_free(&graph);
    return ok;
}

/* Trials */

typedef struct {
    Tensor *needed;
    double traffic; /* of all the peers */
} Trial;

static bool survey_peers(Ctx *c, Stage *stage, Trial *trial) {
    *trial = (Trial){0};
    for (int peer = 0; peer < seat.count && !trial->needed; peer++) {
        Box box = stage_box(stage, peer);
        if (!shape_size(&box.shape)) continue;
        int axis = stage->order.axis;
        stage->pass.cut.share = (double)box.shape.dims[axis] / (double)stage->pass.shape.dims[axis];
        if (!pass_survey(c, &stage->pass, &box)) return false;
        const Demand *demand = &stage->pass.cut.demand;
        *trial = (Trial){demand->needed, trial->traffic + demand->traffic};
    }
    return true;
}

static bool try_stage(Ctx *c, Stage *stage, Tensor *t, StageKind kind, int axis, Trial *trial) {
    enum { MERGING_ROOM = 1 << 22 };
    stage->order = (Order){.kind = kind,
                           .root_count = 1,
                           .axis = axis,
                           .room = mem_piece(MERGING_ROOM),
                           .array = split_new_id(),
                           .is_explained = c->engine->explain != NULL};
    stage->roots[0] = t;
    stage_make_pass(stage);
    return set_bounds(c, stage) && survey_peers(c, stage, trial);
}

void choice_free(Stage *stage) {
    pass_free(&stage->pass);
    mem_free(stage->bounds);
}

static bool is_routine(const Tensor *t, RoutineId id) {
    return t->kind == NODE_ROUTINE && t->routine->id == id;
}

/* The array passes from peer to peer, so it must be the smaller. Its elements take their values in
 * the order of the indices, so only the leading axis of those will do. */
static int scatter_axis(const Tensor *t) {
    if (t->size >= t->inputs[1]->size || t->input_count > MAX_PASS_OPERANDS ||
        part_indexes_by_rows(t))
        return -1;
    Shape indices = tensor_shape(t->inputs[2]);
    int first = leading_axis(&indices, ~0U);
    return first < 0 ? -1 : t->axis + first;
}

static StageKind merging_kind(const Tensor *t) {
    switch (t->kind) {
    case NODE_SCAN: return STAGE_SCAN;
    case NODE_COMPRESS: return STAGE_FILTER;
    case NODE_REDUCE: return STAGE_FOLD;
    case NODE_SCATTER: return STAGE_SCATTER;
    case NODE_MATMUL: return STAGE_MULTIPLY;
    default: break;
    }
    if (is_routine(t, ROUTINE_convolve_weights)) return STAGE_CONVOLVE;
    if (is_routine(t, ROUTINE_select)) return STAGE_SELECT;
    return is_routine(t, ROUTINE_topk) ? STAGE_TOPK : STAGE_KEEP;
}

bool may_merge(const Tensor *t) { return merging_kind(t) != STAGE_KEEP; }

/* The axis that a merging stage would share out, or -1 if there can be none. Shards are runs of the
 * result, so for a scan or a filter it must be the leading one. */
static int merging_axis(const Tensor *t, StageKind kind) {
    if (kind == STAGE_KEEP || (!leaves_shards(kind) && !can_keep(t))) return -1;
    Shape shape = tensor_shape(t->inputs[0]);
    int first = leading_axis(&shape, ~0U);
    switch (kind) {
    case STAGE_SCAN: return t->axis == first ? first : -1;
    case STAGE_FILTER: return first < t->inputs[1]->rank ? first : -1;
    case STAGE_FOLD:
        return size_of_axes(&shape, t->axes) > FOLD_LANES ? leading_axis(&shape, t->axes) : -1;
    case STAGE_SCATTER: return scatter_axis(t);
    case STAGE_MULTIPLY: return t->rank < MAX_RANK ? t->rank : -1;
    case STAGE_CONVOLVE: return first == 0 && !t->routine->batch_rank ? 0 : -1;
    default: return order_condenses(t) ? shape.rank - 1 : -1;
    }
}

/* Traffic that is no less than this share of another counts as the same. */
static const double TIE = 0.9;

/* Where the traffic is the same either way, rows are as a file has them. */
static bool merging_wins_tie(const Stage *plain, const Stage *merging) {
    int64_t rows = plain->pass.shape.dims[plain->order.axis];
    return (merging->order.kind == STAGE_FOLD && merging->order.axis < plain->order.axis) ||
           (rows < seat.count && rows < merging->pass.shape.dims[merging->order.axis]);
}

static bool is_small(const Tensor *t) { return t && node_bytes(t) < least_split(); }

static bool merging_wins(const Tensor *t, const Stage *plain, Trial by_rows, const Stage *merging,
                         Trial merged) {
    if (t->kind == NODE_SCAN || t->kind == NODE_COMPRESS || t->size == 1 || by_rows.needed == t)
        return true;
    /* What is small is computed at little cost, and the choice made again. */
    if (is_small(by_rows.needed) || is_small(merged.needed)) return !is_small(by_rows.needed);
    if (merged.needed) return by_rows.needed && merged.needed->kind != NODE_FEED;
    if (by_rows.needed) return node_bytes(t) < node_bytes(by_rows.needed);
    double traffic = merged.traffic + (double)node_bytes(t) * seat.count;
    return traffic < TIE * by_rows.traffic ||
           (TIE * traffic <= by_rows.traffic && merging_wins_tie(plain, merging));
}

/* A file can take several runs from each peer. So a few long rows, such as the quantiles of every
 * row of something else, may be shared out along their length. */
static int second_axis_to_write(const Shape *shape, int first) {
    enum { MOST_RUNS = 1 << 10 };
    int second = first < 0 ? -1 : leading_axis(shape, ~all_axes(first + 1));
    return second >= 0 && shape->dims[first] <= min_i64(MOST_RUNS, shape->dims[second]) ? second
                                                                                        : -1;
}

static bool runs_win(Trial by_rows, Trial in_runs) {
    if (by_rows.needed) return !in_runs.needed || is_small(in_runs.needed);
    return !in_runs.needed && in_runs.traffic < TIE * by_rows.traffic;
}

bool choose_stage(Ctx *c, Stage *stage, Tensor *t, bool writes, Tensor **needed) {
    Shape shape = tensor_shape(t);
    StageKind kind = writes ? STAGE_WRITE : merging_kind(t);
    int rows = leading_axis(&shape, ~0U);
    int axis = writes ? second_axis_to_write(&shape, rows) : merging_axis(t, kind);
    Stage other = {0};
    Trial by_rows = {0}, across = {0};
    bool ok =
        try_stage(c, stage, t, writes ? STAGE_WRITE : STAGE_KEEP, rows < 0 ? 0 : rows, &by_rows) &&
        (axis < 0 || try_stage(c, &other, t, kind, axis, &across));
    *needed = by_rows.needed;
    if (ok && axis >= 0 &&
        (writes ? runs_win(by_rows, across) : merging_wins(t, stage, by_rows, &other, across))) {
        choice_free(stage);
        *stage = other;
        other = (Stage){0};
        *needed = across.needed;
        Tensor *ranks = kind == STAGE_SELECT ? node_base(t->inputs[1]) : NULL; /* all need them */
        if (!*needed && ranks && ranks->kind != NODE_DATA) *needed = ranks;
    }
    choice_free(&other);
    return ok;
}

static bool is_alike(const Tensor *other, const Tensor *fold) {
    if (other == fold || other->kind != NODE_REDUCE || other->axes != fold->axes ||
        other->site != fold->site || !can_keep(other))
        return false;
    Shape a = tensor_shape(other->inputs[0]), b = tensor_shape(fold->inputs[0]);
    return shape_equal(&a, &b);
}

/* One rides along if it reads nothing else, and adds only elementwise work. */
static bool adds_little(Ctx *c, const Stage *stage, Tensor *other, bool *does) {
    Graph graph = {0};
    Tensor *roots[] = {stage->roots[0], other->inputs[0]};
    bool ok = graph_list(c, &graph, roots, 2);
    *does = ok;
    for (size_t i = ok ? graph_index(roots[0]) + 1 : 0; *does && i < graph.count; i++) {
        const Tensor *t = graph.nodes[i];
        *does = t->kind == NODE_DATA ? is_small(t) : t->kind < NODE_REDUCE;
        for (int k = 0; k < t->input_count; k++) *does &= t->inputs[k] != roots[0];
    }
    graph_free(&graph);
    return ok;
}

bool invite_folds(Ctx *c, Stage *stage) {
    Order *order = &stage->order;
    for (Tensor *other = NULL;
         order->root_count < MAX_PASS_OPERANDS && (other = node_next_summary(other));) {
        bool rides = is_alike(other, stage->roots[0]);
        if (rides && !adds_little(c, stage, other, &rides)) return false;
        if (!rides) continue;
        Trial trial;
        pass_add(&stage->pass, other->inputs[0], NULL);
        if (!survey_peers(c, stage, &trial)) return false;
        if (trial.needed)
            stage->pass.count--;
        else
            stage->roots[order->root_count++] = other;
    }
    return true;
}
