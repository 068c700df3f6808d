#include "plan/cluster/stage.h"

#include "base/memory.h"
#include "plan/cluster/report.h"
#include "plan/cluster/split.h"
#include "plan/cluster/wire.h"
#include "plan/large.h"
#include "plan/run.h"
#include "tensor/map_guard.h"

/* Leaves all but the first `count` axes whole. */
static void cut_only(Operand *operand, int count) {
    for (int i = count; i < operand->t->rank; i++) operand->axes[i] = UNCUT;
}

void stage_make_pass(Stage *stage) {
    enum {
        LARGEST_GATHERED = 1 << 20
    }; /* bytes: to pick from a larger array, a peer needs it all */
    Tensor *t = stage->roots[0];
    Pass *pass = &stage->pass;
    *pass = (Pass){.cut = {.piece = LARGEST_GATHERED, .mode = CUT_FOR_PEERS}};
    if (stage->order.kind == STAGE_MULTIPLY) {
        pass_over_product(pass, t);
    } else if (stage->order.kind == STAGE_CONVOLVE) {
        pass->shape = (Shape){1, {t->inputs[0]->dims[0]}};
        for (int i = 0; i < t->input_count; i++) cut_only(pass_add(pass, t->inputs[i], NULL), 1);
    } else if (stage->order.kind == STAGE_SCATTER) {
        pass_over_scatter(pass, t, t->inputs + 1);
        cut_only(pass_add(pass, t->inputs[0], NULL), 0);
    } else if (stage->order.kind == STAGE_KEEP || stage->order.kind == STAGE_WRITE) {
        pass->shape = t->rank ? tensor_shape(t) : (Shape){1, {1}};
        pass_add(pass, t, NULL);
    } else {
        pass->shape = tensor_shape(t->inputs[0]);
        for (int i = 0; i < stage->order.root_count; i++)
            pass_add(pass, stage->roots[i]->inputs[0], NULL);
        if (stage->order.kind == STAGE_FILTER) pass_add(pass, t->inputs[1], NULL);
    }
}

Box stage_box(const Stage *stage, int peer) {
    Box box = {stage->pass.shape, {0}};
    box.start[stage->order.axis] = stage->bounds[peer];
    box.shape.dims[stage->order.axis] = stage->bounds[peer + 1] - stage->bounds[peer];
    return box;
}

int stage_neighbour(const Stage *stage, int step) {
    for (int peer = seat.self + step; peer >= 0 && peer < seat.count; peer += step)
        if (stage->bounds[peer] < stage->bounds[peer + 1]) return peer;
    return NOBODY;
}

int stage_last_peer(const Stage *stage) {
    int last = seat.count - 1;
    while (stage->bounds[last] == stage->bounds[last + 1]) last--;
    return last;
}

Tensor *stage_receive_like(Ctx *c, const Tensor *like, int from) {
    Shape shape = tensor_shape(like);
    Buffer *buffer = link_receive_buffer(c, from);
    Tensor *t = tensor_from_buffer(c, like->dtype, &shape, buffer);
    buffer_release(buffer);
    return t;
}

/* What every peer does */

static const char *_Atomic unfinished_file;

const char *stage_unfinished_file(void) { return unfinished_file; }

static bool open_windows(Ctx *c, const Graph *graph, const Cut *cut) {
    Graph feeds = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < graph->count; i++)
        if (split_of(graph->nodes[i]) &&
            (ok = mem_reserve(c, &feeds.nodes, &feeds.room, feeds.count + 1, sizeof(Tensor *))))
            feeds.nodes[feeds.count++] = graph->nodes[i];
    ok = ok && (!feeds.count || split_open_windows(c, feeds.nodes, cut->taps, cut->tap_count));
    graph_free(&feeds);
    return ok;
}

static bool cut_parts(Ctx *c, Stage *stage, const Graph *graph) {
    Pass *pass = &stage->pass;
    stage->box = stage_box(stage, seat.self);
    bool has_range = shape_size(&stage->box.shape) > 0;
    pass->cut.mode = CUT_AS_TOLD;
    if (has_range && !pass_survey(c, pass, &stage->box)) return false;
    if (pass->cut.demand.needed) /* the budgets differ, and this is a matter of the budget */
        return refuse(c, ERR_MEMORY, "out of memory: %s does not fit",
                      node_operation(pass->cut.demand.needed));
    bool ok = open_windows(c, graph, &pass->cut) &&
              (!has_range || pass_assemble(pass, &stage->box, false, stage->parts));
    for (size_t i = 0; i < pass->cut.tap_count; i++) tensor_release(pass->cut.taps[i].window);
    return ok;
}

/* It is also what makes each peer wait for the slowest, and the leader hear of any failure. */
static Report *share_reports(Ctx *c, const Stage *stage, Report own) {
    Report *all = mem_zeroed(c, (size_t)seat.count, sizeof *all);
    bool ok = all && map_guard_check(c) && link_share(c, &own, all, sizeof own);
    if (ok && leaves_shards(stage->order.kind)) {
        size_t start = 0;
        for (int peer = 0; peer < seat.self; peer++) start += all[peer].kept;
        ok = shard_keep(c, stage->order.array, stage->results[0], start, start + own.kept);
    }
    if (!ok) mem_free(all);
    return ok ? all : NULL;
}

static Report *perform(Ctx *c, Stage *stage, const Graph *graph) {
    static bool (*const kinds[])(Ctx *, Stage *) = {
        [STAGE_KEEP] = stage_keep,         [STAGE_FILTER] = stage_filter,
        [STAGE_SCAN] = stage_scan,         [STAGE_FOLD] = stage_fold,
        [STAGE_SELECT] = stage_select,     [STAGE_TOPK] = stage_topk,
        [STAGE_MULTIPLY] = stage_multiply, [STAGE_CONVOLVE] = stage_multiply,
        [STAGE_SCATTER] = stage_scatter,   [STAGE_WRITE] = stage_write};
    stage_make_pass(stage);
    uint64_t sent = link_bytes_sent();
    bool ok = cut_parts(c, stage, graph);
    Report own = {.exchanged = link_bytes_sent() - sent};
    ok = ok && (!stage->order.is_explained || report_reading(c, stage, &own));

    const Device *outer = c->engine->device;
    c->engine->device = device_of(c->engine, stage->roots[0]);
    ok = ok && kinds[stage->order.kind](c, stage);
    c->engine->device = outer;
    own.merged = link_bytes_sent() - sent - own.exchanged;
    own.kept = stage->shard_size;
    for (int i = 0; i < stage->pass.count; i++) tensor_release(stage->parts[i]);
    pass_free(&stage->pass);
    return ok ? share_reports(c, stage, own) : NULL;
}

/* The leader works from the message too, so that its parts share no node with the program's. Gives
 * every peer's report, and leaves the results for the caller to release. */
static Report *perform_message(Ctx *c, Stage *stage, const char *at, const char *end) {
    Graph graph = {0};
    size_t bounds_size = (size_t)(seat.count + 1) * sizeof *stage->bounds;
    wire_take(&at, &stage->order, sizeof stage->order);
    stage->path = wire_take_string(&at);
    bool ok = (stage->bounds = mem_alloc(c, bounds_size)) && wire_take_graph(c, &at, &graph);
    Report *reports = NULL;
    if (ok) {
        wire_take(&at, stage->bounds, bounds_size);
        for (int i = 0; i < stage->order.root_count; i++) {
            size_t index;
            wire_take(&at, &index, sizeof index);
            stage->roots[i] = graph.nodes[index];
        }
        for (uint64_t dead; at < end; shard_drop(dead)) wire_take(&at, &dead, sizeof dead);
        if (*stage->path) unfinished_file = stage->path;
        c->here = stage->roots[0]->span;
        reports = perform(c, stage, &graph);
    }
    if (!reports) link_break(c);
    unfinished_file = NULL;
    wire_free_graph(&graph);
    mem_free(stage->bounds);
    return reports;
}

static void release_results(const Stage *stage) {
    for (int i = 0; i < stage->order.root_count; i++) buffer_release(stage->results[i]);
}

bool stage_follow(Ctx *c, size_t size) {
    Stage stage = {0};
    char *message = mem_alloc(c, size);
    if (message && link_broadcast(c, message, size))
        mem_free(perform_message(c, &stage, message, message + size));
    release_results(&stage);
    mem_free(message);
    return !failed(c);
}

/* What the leader does besides */

static bool write_message(Ctx *c, const Stage *plan, Text *message, Text *lent) {
    Graph graph = {0};
    const char *path = plan->path ? plan->path : "";
    size_t indices[MAX_PASS_OPERANDS], count = (size_t)plan->order.root_count;
    bool ok = graph_list(c, &graph, plan->roots, plan->order.root_count);
    for (size_t i = 0; ok && i < count; i++) indices[i] = graph_index(plan->roots[i]);
    for (size_t i = 0; ok && i < graph.count; i++)
        graph.nodes[i]->spent += (double)graph.nodes[i]->size;
    ok = ok && wire_put(c, message, &plan->order, sizeof plan->order) &&
         wire_put_string(c, message, path) && wire_put_graph(c, message, &graph, lent) &&
         wire_put(c, message, plan->bounds, (size_t)(seat.count + 1) * sizeof *plan->bounds) &&
         wire_put(c, message, indices, count * sizeof *indices) && shards_list_dead(c, message);
    graph_free(&graph);
    return ok;
}

static bool become_split(Ctx *c, Tensor *t, uint64_t id, const Report *reports) {
    Split *split = split_new(c, id, true);
    if (!split) return false;
    split->maker = node_operation(t);
    for (int peer = 0; peer < seat.count; peer++)
        split->starts[peer + 1] = split->starts[peer] + reports[peer].kept;
    if ((split->feed.size = split->starts[seat.count]) == node_bytes(t)) {
        node_become_feed(t, &split->feed);
        return true;
    }
    feed_release(&split->feed);
    return refuse(c, ERR_INPUT, "the mask of a filter changed while it was in use");
}

static bool take_results(Ctx *c, const Stage *plan, const Stage *done, const Report *reports) {
    if (plan->order.kind == STAGE_WRITE) return true;
    if (leaves_shards(plan->order.kind))
        return become_split(c, plan->roots[0], plan->order.array, reports);
    for (int i = 0; i < plan->order.root_count; i++)
        tensor_retain(plan->roots[i]); /* one may be all that holds another */
    for (int i = 0; i < plan->order.root_count; i++) {
        node_become_data(plan->roots[i], buffer_retain(done->results[i]));
        tensor_release(plan->roots[i]);
    }
    return true;
}

bool stage_lead(Ctx *c, const Stage *plan) {
    Text message = {0}, lent = {0};
    Stage stage = {0};
    Report *reports = NULL;
    Span here = c->here;
    FILE *explain = c->engine->explain;
    if (explain) report_plan(explain, plan);
    if (write_message(c, plan, &message, &lent) &&
        summon_peers(c, (Summons){SUMMONS_STAGE, .size = message.length}) &&
        link_broadcast(c, message.bytes, message.length))
        reports = perform_message(c, &stage, message.bytes, message.bytes + message.length);
    c->here = here;
    if (explain && reports) report_outcome(explain, plan, reports, message.length);
    bool ok = reports && take_results(c, plan, &stage, reports);
    for (const char *at = lent.bytes; at != NULL && at < lent.bytes + lent.length;) {
        uint64_t id;
        wire_take(&at, &id, sizeof id);
        shard_drop(id);
    }
    release_results(&stage);
    mem_free(reports);
    text_free(&message);
    text_free(&lent);
    return ok;
}
