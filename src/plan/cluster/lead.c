/* lead.c: the leader turns a graph into stages. What merges is computed first, from the bottom up,
 * and what is left is then local to each peer's rows. */
#include <limits.h>
#include <stdlib.h>

#include "base/descriptor.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "plan/cluster/choose.h"
#include "plan/cluster/cluster.h"
#include "plan/cluster/graph.h"
#include "plan/cluster/pick.h"
#include "plan/cluster/split.h"
#include "plan/run.h"

static bool is_alone; /* the engine is at work that has been left to it */

bool cluster_may_share(const Ctx *c, const Tensor *t) {
    return seat.self == LEADER && !is_alone && !c->guesses && t->size &&
           (t->kind == NODE_DATA ? node_bytes(t) : node_reach(t)) >= least_split();
}

/* For a split array that is on its way to the leader. */
static void explain_sending(const Ctx *c, const char *verb, const Tensor *t, const char *whither) {
    if (!c->engine->explain) return;
    fprintf(c->engine->explain, "%s %s %s rank 0: send %s\n", verb, tensor_type(t).text, whither,
            size_text((double)(node_bytes(t) - split_of(t)->starts[LEADER + 1])).text);
}

static bool materialise_alone(Ctx *c, Tensor *t) {
    if (split_of(t)) explain_sending(c, "gather", t, "on");
    is_alone = true;
    bool ok = materialise(c, t);
    is_alone = false;
    return ok;
}

static bool run_stage(Ctx *c, Stage *stage) {
    Engine *engine = c->engine;
    bool deferring = engine->deferring;
    trace_disturb_capture();
    engine->deferring = false;
    is_alone = true;
    bool ok = async_join(c) && (stage->order.kind != STAGE_FOLD || invite_folds(c, stage)) &&
              stage_lead(c, stage);
    is_alone = false;
    engine->deferring = deferring;
    return ok;
}

static bool store(Ctx *c, Tensor *t);

static bool refuse_whole(Ctx *c, const Tensor *user, const Tensor *t) {
    Span here = c->here;
    if (user->span.source) c->here = user->span;
    refuse(c, ERR_MEMORY, "%s needs all of %s on one rank: that is %s, and the budget is %s",
           node_operation(user), tensor_type(t).text, size_text((double)node_bytes(t)).text,
           size_text((double)mem_limit()).text);
    const char *remedy =
        "--memory sets each rank's budget; without --mpi, temporary files may serve";
    if (split_of(t))
        error_hint(c, "%s left its rows with the ranks, and they are wanted in another order. %s",
                   split_of(t)->maker, remedy);
    else
        error_hint(c, "%s", remedy);
    c->here = here;
    return false;
}

static bool fits_whole(const Tensor *t) {
    return node_bytes(t) < least_split() || !mem_exceeds_share(node_bytes(t), 1);
}

/* The node that is to blame for needing all of `t`: the first that does more than map it. */
static const Tensor *user_of(Ctx *c, Tensor *root, const Tensor *t) {
    Graph graph = {0};
    const Tensor *user = t;
    bool ok = graph_list(c, &graph, &root, 1);
    for (size_t i = 0; ok && i < graph.count && (user == t || user->kind < NODE_REDUCE); i++)
        for (int k = 0; k < graph.nodes[i]->input_count; k++)
            if (graph.nodes[i]->inputs[k] == user) user = graph.nodes[i];
    graph_free(&graph);
    return user;
}

/* A pending node under `root` that takes only a few elements of `t`, or NULL. */
static Tensor *find_picker(Ctx *c, Tensor *root, const Tensor *t) {
    Graph graph = {0};
    Tensor *picker = NULL;
    bool ok = graph_list(c, &graph, &root, 1);
    for (size_t i = 0; ok && !picker && i < graph.count; i++)
        if (picks_few(graph.nodes[i], t)) picker = graph.nodes[i];
    graph_free(&graph);
    return picker;
}

static bool provide(Ctx *c, Tensor *root, Tensor *needed) {
    if (!split_of(needed)) return store(c, needed);
    Tensor *picker = find_picker(c, root, needed);
    if (picker) return pick_from_peers(c, picker);
    if (failed(c)) return false;
    return fits_whole(needed) ? materialise_alone(c, needed)
                              : refuse_whole(c, user_of(c, root, needed), needed);
}

/* For a node that cannot be cut. The peers still compute its inputs. */
static bool compute_whole(Ctx *c, Tensor *t) {
    for (int i = 0; i < t->input_count; i++)
        if (!fits_whole(t->inputs[i])) return refuse_whole(c, t, t->inputs[i]);
    for (int i = 0; i < t->input_count; i++)
        if (!tensor_compute(c, t->inputs[i])) return false;
    return materialise_alone(c, t);
}

/* What to compute first */

static long uses_of(const Graph *graph, const Tensor *t) {
    long uses = 0;
    for (size_t i = graph_index(t) + 1; i < graph->count; i++)
        for (int k = 0; k < graph->nodes[i]->input_count; k++)
            uses += graph->nodes[i]->inputs[k] == t;
    return uses;
}

static bool is_held_elsewhere(const Graph *graph, const Tensor *t) {
    if (t->refs > uses_of(graph, t)) return true;
    for (const Tensor *view = t->views; view; view = view->next)
        if (graph_index(view) + 1 < graph->count && view->refs > uses_of(graph, view)) return true;
    return false;
}

/* As one process would, the peers keep costly rows that something else will want. */
static bool is_worth_keeping(const Graph *graph, const Tensor *t) {
    enum { COSTLY = 40 };
    bool is_costly = t->kind == NODE_MATMUL || t->kind == NODE_ROUTINE || t->kind == NODE_REDUCE ||
                     (t->spent > 0 && t->cost >= COSTLY);
    size_t shard = node_bytes(t) / (size_t)seat.count;
    return is_costly && node_bytes(t) >= least_split() && t->rank && t->dims[0] >= seat.count &&
           t->dims[0] >= t->size / t->dims[0] && buffer_can_keep(shard) &&
           !mem_exceeds_share(shard, KEPT_SHARES) && is_held_elsewhere(graph, t);
}

/* Ranges that suit the users of a small result might leave all of its work to one peer. */
static bool is_condensing_routine(const Tensor *t) {
    return t->kind == NODE_ROUTINE && node_bytes(t) < least_split();
}

static bool needs_own_stage(Ctx *c, Tensor *t, bool *does) {
    Census census;
    *does = false;
    if (!(may_merge(t) || is_condensing_routine(t)) || !cluster_may_share(c, t)) return true;
    if (!take_census(c, t, &census)) return false;
    *does = census.is_worth_sharing;
    if (!*does || is_condensing_routine(t)) return true;
    Stage stage = {0};
    Tensor *needed;
    bool ok = choose_stage(c, &stage, t, false, &needed);
    *does = stage.order.kind != STAGE_KEEP;
    choice_free(&stage);
    return ok;
}

/* The lowest node under `t` that needs a stage of its own, or NULL. */
static Tensor *find_first(Ctx *c, Tensor *t) {
    Graph graph = {0};
    size_t keeper = 0;
    bool ok = graph_list(c, &graph, &t, 1), is_found = false;
    while (ok && keeper + 1 < graph.count && !is_worth_keeping(&graph, graph.nodes[keeper]))
        keeper++;
    size_t i = 0;
    for (; ok && i < keeper; i++)
        if (!(ok = needs_own_stage(c, graph.nodes[i], &is_found)) || is_found) break;
    Tensor *first = ok && graph.nodes[i] != t ? graph.nodes[i] : NULL;
    graph_free(&graph);
    return first;
}

/* Computes all that a stage for `t` would need, and plans that. False, with no error, if `t` is
 * best left to the leader, or has been computed on the way. Call choice_free in any case. */
static bool prepare(Ctx *c, Tensor *t, bool writes, Stage *stage) {
    while (keep_going(c) && t->kind != NODE_DATA && (writes || t->kind != NODE_FEED)) {
        Census census;
        Tensor *needed = find_first(c, t);
        if (failed(c) || (!needed && (!take_census(c, t, &census) || !census.is_worth_sharing)))
            return false;
        if (!needed && census.foreign) {
            if (!materialise_alone(c, census.foreign)) return false;
            continue;
        }
        choice_free(stage);
        *stage = (Stage){0};
        if (!needed && !choose_stage(c, stage, t, writes, &needed)) return false;
        if (!needed) return true;
        if (needed == t && !writes) {
            compute_whole(c, t);
            return false;
        }
        if (!provide(c, t, needed)) return false;
    }
    return false;
}

/* Leaves `t` as DATA if it is small or was not worth sharing, and else split. */
static bool store(Ctx *c, Tensor *t) {
    Stage stage = {0};
    tensor_retain(t);
    bool is_shared = cluster_may_share(c, t) && prepare(c, t, false, &stage);
    bool ok = is_shared ? run_stage(c, &stage) : !failed(c);
    if (ok && (!split_of(t) || node_bytes(t) < least_split())) ok = materialise_alone(c, t);
    choice_free(&stage);
    tensor_release(t);
    return ok;
}

bool cluster_materialise(Ctx *c, Tensor *t) {
    tensor_retain(t);
    bool ok = store(c, t) && materialise_alone(c, t);
    tensor_release(t);
    return ok;
}

/* A view of all of an array stays a view. */
bool cluster_store(Ctx *c, Tensor *t) {
    Tensor *base = node_base(t);
    return store(c, t->size >= base->size || !base->input_count ? base : t);
}

static bool send_through(Ctx *c, const Tensor *t, Sink *sink, void *state) {
    enum { PIECE = 1 << 20 };
    explain_sending(c, "pass", t, "through");
    const Split *split = split_of(t);
    size_t size = split->feed.size, piece = (size_t)round_up((int64_t)mem_piece(PIECE), 16);
    Buffer *buffer = buffer_new(c, piece);
    bool ok = buffer != NULL;
    for (size_t done = 0; ok && done < size; done += piece) {
        if (piece > size - done) piece = size - done;
        ok =
            split_fetch(c, split, done, piece, buffer->data) && sink(c, state, buffer->data, piece);
    }
    buffer_release(buffer);
    return ok;
}

bool cluster_drain(Ctx *c, Tensor *t, Sink *sink, void *state) {
    Stage stage = {0};
    bool is_stored = node_base(t)->kind == NODE_DATA;
    if (!is_stored && prepare(c, t, false, &stage)) run_stage(c, &stage);
    choice_free(&stage);
    if (failed(c) || split_of(t)) {
        bool ok = !failed(c) && send_through(c, t, sink, state);
        tensor_release(t);
        return ok;
    }
    is_alone = true;
    bool ok = tensor_drain(c, t, sink, state);
    is_alone = false;
    return ok;
}

bool cluster_prepare_to_write(Ctx *c, Tensor *t, bool *is_shared) {
    Stage stage = {0};
    bool is_merged = false;
    *is_shared = false;
    if (!cluster_wants(c, t) || node_bytes(t) < least_split()) return true;
    for (Tensor *first; (first = find_first(c, t));)
        if (!store(c, first)) return false;
    if (!failed(c) && needs_own_stage(c, t, &is_merged) && (!is_merged || store(c, t)))
        *is_shared = prepare(c, t, true, &stage);
    choice_free(&stage);
    return !failed(c);
}

bool cluster_write(Ctx *c, Tensor *t, const char *path, uint64_t offset) {
    Stage stage = {0};
    Tensor *needed;
    bool ok = choose_stage(c, &stage, t, true, &needed);
    char absolute[PATH_MAX]; /* the others may have started in another folder */
    stage.path = absolute;
    stage.order.offset = offset;
    ok = ok && (realpath(path, absolute) || refuse_errno(c)) && run_stage(c, &stage);
    choice_free(&stage);
    return ok;
}
