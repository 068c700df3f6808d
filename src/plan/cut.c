#include "plan/cut.h"

#include <math.h>

#include "base/memory.h"
#include "plan/paging.h"
#include "tensor/map_guard.h"
#include "tensor/pager.h"

enum { NONE = -1, MOST_WANTS = 64 /* of one node */ };

typedef struct Listed {
    Tensor *node;
    int first_want, want_count;
    double pages; /* of a mapped array: what its views read, some of it twice */
    Extent hull;  /* of those */
} Listed;

/* How a box is used. */
typedef struct {
    bool repeated;
    bool stored;   /* a primitive needs it as an array */
    bool gathered; /* only a few of its elements will be read */
} Use;

/* A box of a node. */
typedef struct Want {
    size_t bounds; /* where its starts lie, followed by its sizes */
    Use use;
    int next; /* of the same node */
    Tensor *part;
} Want;

/* A leaf is cut by a view alone. */
static bool is_leaf(Tensor *t) { return node_base(t)->input_count == 0; }

static bool is_mapped(Tensor *t) {
    return node_base(t)->kind == NODE_DATA && buffer_is_mapped(node_base(t)->buffer);
}

static Layout leaf_layout(Tensor *t, const Box *box) {
    Layout whole = node_layout(t);
    return box_layout(box, &whole);
}

static double box_bytes(const Box *box, const Tensor *t) {
    return (double)shape_size(&box->shape) * (double)dtype_size(t->dtype);
}

static bool add_tap(Cut *cut, Tensor *feed) {
    if (!mem_reserve(cut->c, &cut->taps, &cut->tap_room, cut->tap_count + 1, sizeof(Tap)))
        return false;
    cut->taps[cut->tap_count++] = (Tap){feed, .start = feed->size};
    return true;
}

/* The tap that is to take in these elements. NULL on failure. */
static Tap *tap_for(Cut *cut, Tensor *feed, Extent extent) {
    for (Tap *tap = cut->taps; tap != taps_end(cut); tap++) {
        bool adjoins = !tap->end || (extent.first <= tap->end && tap->start <= extent.last + 1);
        if (tap->node == feed && (cut->mode == CUT_FOR_PASS || adjoins)) return tap;
    }
    return add_tap(cut, feed) ? &cut->taps[cut->tap_count - 1] : NULL;
}

static const Tap *tap_with(const Cut *cut, const Tensor *feed, Extent extent) {
    const Tap *tap = cut->taps;
    while (tap->node != feed || tap->start > extent.first || tap->end <= extent.last) tap++;
    return tap;
}

static bool list(Cut *cut, Tensor *t) {
    if (t->listed.walk == cut->walk) return true;
    for (int i = 0; i < t->input_count; i++)
        if (!list(cut, t->inputs[i])) return false;
    if (!mem_reserve(cut->c, &cut->nodes, &cut->node_room, cut->node_count + 1, sizeof(Listed)))
        return false;
    t->listed.walk = cut->walk;
    t->listed.at = cut->node_count;
    cut->nodes[cut->node_count++] = (Listed){t, NONE, .hull = {t->size, 0}};
    cut->demand.sources += t->kind == NODE_FEED || (t->kind == NODE_DATA && is_mapped(t));
    return t->kind != NODE_FEED || add_tap(cut, t);
}

/* Surveying: users come before their inputs, so that all wants of a node are known in its turn. */

static Box wanted_box(const Cut *cut, const Tensor *t, int want) {
    Box box;
    box.shape.rank = t->rank;
    for (size_t i = 0, rank = (size_t)t->rank, at = cut->wants[want].bounds; i < rank; i++) {
        box.start[i] = cut->bounds[at + i];
        box.shape.dims[i] = cut->bounds[at + rank + i];
    }
    return box;
}

static void set_bounds(const Cut *cut, int want, const Box *box) {
    for (size_t i = 0, rank = (size_t)box->shape.rank, at = cut->wants[want].bounds; i < rank;
         i++) {
        cut->bounds[at + i] = box->start[i];
        cut->bounds[at + rank + i] = box->shape.dims[i];
    }
}

static Box hull_of(const Box *a, const Box *b) {
    Box hull = *a;
    for (int i = 0; i < a->shape.rank; i++) {
        hull.start[i] = min_i64(a->start[i], b->start[i]);
        hull.shape.dims[i] =
            max_i64(a->start[i] + a->shape.dims[i], b->start[i] + b->shape.dims[i]) - hull.start[i];
    }
    return hull;
}

static bool want(Cut *cut, Tensor *t, const Box *box, Use use) {
    Listed *listed = &cut->nodes[t->listed.at];
    for (int i = listed->first_want; i != NONE; i = cut->wants[i].next) {
        Want *other = &cut->wants[i];
        Box wanted = wanted_box(cut, t, i), hull = hull_of(&wanted, box);
        bool near = shape_size(&hull.shape) < shape_size(&wanted.shape) + shape_size(&box->shape);
        if (!near || other->use.gathered != use.gathered) continue;
        set_bounds(cut, i, &hull);
        other->use.repeated |= use.repeated;
        other->use.stored |= use.stored;
        return true;
    }
    size_t end = cut->bound_count + 2 * (size_t)t->rank;
    if (!mem_reserve(cut->c, &cut->wants, &cut->want_room, cut->want_count + 1, sizeof(Want)) ||
        !mem_reserve(cut->c, &cut->bounds, &cut->bound_room, end, sizeof(int64_t)))
        return false;
    cut->wants[cut->want_count] = (Want){cut->bound_count, use, listed->first_want, NULL};
    listed->first_want = (int)cut->want_count++;
    set_bounds(cut, listed->first_want, box);
    cut->bound_count = end;
    if (++listed->want_count > MOST_WANTS && !is_leaf(t)) cut->demand.needed = t;
    return true;
}

bool can_keep(const Tensor *t) {
    return !mem_exceeds_share(node_bytes(t), KEPT_SHARES) || buffer_can_keep(node_bytes(t));
}

static void add_memory(Cut *cut, double bytes) {
    cut->demand.memory += bytes;
    cut->demand.traffic += bytes;
}

static bool is_small(const Tensor *leaf) {
    Layout layout = node_layout(leaf);
    return !mem_exceeds_share((size_t)layout_distinct(&layout) * dtype_size(leaf->dtype),
                              KEPT_SHARES);
}

static bool survey_feed(Cut *cut, Tensor *feed, const Layout *layout, Use use) {
    Extent extent = layout_extent(layout);
    Tap *tap = tap_for(cut, feed, extent);
    if (!tap) return false;
    tap->start = min_i64(tap->start, extent.first);
    tap->end = max_i64(tap->end, extent.last + 1);
    int64_t span = extent.last + 1 - extent.first;
    bool is_needed = use.repeated || use.gathered;
    if (cut->mode == CUT_FOR_PEERS) {
        /* A column of a peer's own rows is sparse too, but spans no more than its share. */
        double spanned = (double)span / (double)feed->size;
        bool is_strewn = span > 2 * layout_distinct(layout) && spanned > 1.25 * cut->share;
        is_needed = spanned > 0.75 && (is_needed || is_strewn);
    }
    if (is_needed && cut->mode != CUT_AS_TOLD) cut->demand.needed = feed;
    return true;
}

static bool survey_leaf(Cut *cut, Tensor *t, const Box *box, Use use) {
    enum { DISK_GRANULE = 1 << 16, GRANULES_IN_PIECE = 16 };
    Tensor *base = node_base(t);
    Layout layout = leaf_layout(t, box);
    double bytes = (double)layout_distinct(&layout) * (double)dtype_size(t->dtype);
    if (base->kind == NODE_FEED) return survey_feed(cut, base, &layout, use);
    if (base->kind != NODE_DATA) {
        if (use.stored) add_memory(cut, bytes);
    } else if (is_mapped(t) && !use.gathered) {
        Listed *listed = &cut->nodes[base->listed.at];
        Extent extent = layout_extent(&layout);
        listed->pages += paging_spread(&layout, t->dtype, PAGER_GRANULE);
        listed->hull = (Extent){min_i64(listed->hull.first, extent.first),
                                max_i64(listed->hull.last, extent.last)};
        if (use.repeated && is_small(t)) return true; /* it stays resident, and no cut spares it */
        cut->demand.memory += bytes;
        size_t granule = (size_t)min_i64(DISK_GRANULE, (int64_t)cut->piece / GRANULES_IN_PIECE);
        cut->demand.traffic += paging_spread(&layout, t->dtype, granule);
    }
    return true;
}

static double pages_of(const Listed *listed) {
    const Tensor *t = listed->node;
    if (listed->pages == 0) return 0;
    size_t hull = (size_t)(listed->hull.last + 1 - listed->hull.first) * dtype_size(t->dtype);
    return fmin(fmin(listed->pages, (double)(hull + PAGER_GRANULE)),
                (double)buffer_owner(t->buffer)->size);
}

typedef struct {
    Cut *cut;
    Tensor *t;
    Use use;
    double intake;
} Surveyor;

/* Whether a gather picks from so much that it cannot be had for each part. */
static bool gathers_widely(const Cut *cut, const Tensor *t) {
    Shape source = tensor_shape(t->inputs[0]);
    int64_t count = size_of_axes(&source, ~all_axes(t->axis + part_indexes_by_rows(t)));
    return (size_t)count * dtype_size(t->dtype) > cut->piece;
}

static bool survey_input(void *state, int i, const Box *box, bool repeated) {
    Surveyor *s = state;
    Tensor *t = s->t, *input = t->inputs[i];
    bool writes_through = t->kind == NODE_CONCAT || t->kind == NODE_UPDATE;
    bool stores = (node_is_primitive(t) && !writes_through) || node_unpacks(t);
    Use use = {repeated || s->use.repeated, t->kind == NODE_VIEW ? s->use.stored : stores,
               t->kind == NODE_GATHER && i == 0 && gathers_widely(s->cut, t)};
    if (use.gathered && !is_leaf(input))
        s->cut->demand.needed = node_base(input)->size > input->size ? input : node_base(input);
    s->intake += box_bytes(box, input);
    return want(s->cut, input, box, use);
}

/* To recompute a sliver of a node for each part costs less than to store the rest of it. */
static bool worth_keeping(const Tensor *t, const Box *box, Use use) {
    enum { SLIVERS = 16 };
    return use.repeated && t->kind != NODE_VIEW && can_keep(t) &&
           shape_size(&box->shape) >= t->size / SLIVERS;
}

static void rank_glutton(Cut *cut, Tensor *t, double intake) {
    const Tensor *rival = cut->demand.glutton;
    bool wins = rival && can_keep(t) != can_keep(rival) ? can_keep(t) : intake > cut->demand.intake;
    if (!wins) return;
    cut->demand.intake = intake;
    cut->demand.glutton = t;
}

static bool survey_node(Cut *cut, Tensor *t, const Box *box, Use use) {
    if ((cut->mode != CUT_AS_TOLD && worth_keeping(t, box, use)) || !part_can_be_made(t, box)) {
        cut->demand.needed = t;
        return true;
    }
    Surveyor s = {cut, t, use, 0};
    if (!part_visit_inputs(t, box, survey_input, &s)) return false;
    bool contracts = t->kind == NODE_REDUCE || t->kind == NODE_MATMUL || t->kind == NODE_ROUTINE;
    if (t->kind != NODE_VIEW && (use.stored || contracts || node_is_primitive(t)))
        add_memory(cut, box_bytes(box, t));
    if (t->kind == NODE_REDUCE)
        add_memory(cut,
                   fold_scratch((double)shape_size(&box->shape), t->inputs[0]->size / t->size));
    bool would_be_stored = node_is_primitive(t) || (t->kind == NODE_MAP && t->op == OP_copy);
    cut->demand.skims |= would_be_stored && shape_size(&box->shape) < t->size && !can_keep(t);
    cut->demand.has_product |= contracts && t->kind != NODE_REDUCE;
    if (contracts) rank_glutton(cut, t, s.intake);
    return true;
}

bool cut_survey(Ctx *c, Cut *cut, const Request *requests, int count) {
    cut->c = c;
    cut->walk = node_new_walk();
    cut->node_count = cut->want_count = cut->bound_count = cut->tap_count = 0;
    cut->demand = (Demand){0};
    for (const Request *r = requests; r < requests + count; r++)
        if (!list(cut, r->t) || !want(cut, r->t, &r->box, (Use){r->repeated, r->stored, false}))
            return false;

    for (size_t n = cut->node_count; n-- && !cut->demand.needed;) {
        Tensor *t = cut->nodes[n].node;
        for (int i = cut->nodes[n].first_want; i != NONE; i = cut->wants[i].next) {
            Box box = wanted_box(cut, t, i);
            if (!shape_size(&box.shape)) continue;
            if (!(is_leaf(t) ? survey_leaf : survey_node)(cut, t, &box, cut->wants[i].use))
                return false;
        }
        cut->demand.pages += pages_of(&cut->nodes[n]);
    }
    for (const Tap *tap = cut->taps; tap != taps_end(cut); tap++)
        if (tap->end)
            add_memory(cut, (double)(tap->end - tap->start) * (double)dtype_size(tap->node->dtype));
    return true;
}

/* Assembling: inputs come before their users. */

static bool holds(const Box *outer, const Box *inner) {
    Box hull = hull_of(outer, inner);
    return shape_equal(&hull.shape, &outer->shape);
}

/* The smallest will do best, since a box that is only gathered from is not packed. */
static Tensor *fetch(const Cut *cut, const Tensor *t, const Box *box) {
    Tensor *best = NULL;
    Box within = *box;
    for (int i = cut->nodes[t->listed.at].first_want; i != NONE; i = cut->wants[i].next) {
        Box wanted = wanted_box(cut, t, i);
        if (!holds(&wanted, box) || (best && cut->wants[i].part->size >= best->size)) continue;
        best = cut->wants[i].part;
        for (int k = 0; k < t->rank; k++) within.start[k] = box->start[k] - wanted.start[k];
    }
    Shape shape = tensor_shape(best);
    Layout region = box_region(&within, &shape);
    return tensor_view(cut->c, best, &region);
}

static Tensor *packed(Ctx *c, Array array) {
    if (!map_guard_admit(c, array.buffer) || !paging_pack(c, &array)) return NULL;
    Shape flat = {1, {layout_distinct(&array.layout)}};
    Tensor *part = tensor_from_buffer(c, array.dtype, &flat, array.buffer);
    buffer_release(array.buffer);
    tensor_replace(&part, tensor_view(c, part, &array.layout));
    return part;
}

static Tensor *assemble_leaf(const Cut *cut, Tensor *t, const Box *box, bool pack) {
    Tensor *base = node_base(t);
    Layout layout = leaf_layout(t, box);
    if (base->kind == NODE_FEED) {
        const Tap *tap = tap_with(cut, base, layout_extent(&layout));
        layout.offset -= tap->start;
        return tensor_view(cut->c, tap->window, &layout);
    }
    double bytes = (double)layout_distinct(&layout) * (double)dtype_size(t->dtype);
    if (pack && is_mapped(t) && paging_spread(&layout, t->dtype, PAGER_GRANULE) > 2 * bytes)
        return packed(cut->c, (Array){base->buffer, t->dtype, layout});
    return tensor_view(cut->c, base, &layout);
}

typedef struct {
    const Cut *cut;
    const Tensor *t;
    Tensor **inputs;
    size_t count, room;
} Assembler;

static bool fetch_input(void *state, int i, const Box *box, bool repeated) {
    (void)repeated;
    Assembler *a = state;
    return mem_reserve(a->cut->c, &a->inputs, &a->room, a->count + 1, sizeof(Tensor *)) &&
           (a->inputs[a->count++] = fetch(a->cut, a->t->inputs[i], box));
}

static Tensor *assemble_node(Assembler *a, Tensor *t, int want, bool pack) {
    Ctx *c = a->cut->c;
    Box box = wanted_box(a->cut, t, want);
    if (!shape_size(&box.shape)) return tensor_full(c, t->dtype, &box.shape, (Scalar){{0}});
    if (is_leaf(t))
        return assemble_leaf(a->cut, t, &box, pack && !a->cut->wants[want].use.gathered);
    a->t = t;
    bool fetched = part_visit_inputs(t, &box, fetch_input, a);
    Tensor *part = fetched ? part_make(c, t, &box, a->inputs, (int)a->count) : NULL;
    while (a->count) tensor_release(a->inputs[--a->count]);
    return part;
}

bool cut_assemble(Cut *cut, const Request *requests, int count, bool pack, Tensor **parts) {
    Assembler assembler = {.cut = cut};
    bool ok = true;
    for (const Listed *listed = cut->nodes; ok && listed < cut->nodes + cut->node_count; listed++)
        for (int i = listed->first_want; ok && i != NONE; i = cut->wants[i].next)
            ok = (cut->wants[i].part = assemble_node(&assembler, listed->node, i, pack)) != NULL;
    for (int i = 0; i < count; i++) {
        parts[i] = ok ? fetch(cut, requests[i].t, &requests[i].box) : NULL;
        ok = parts[i] != NULL;
    }
    for (size_t i = 0; i < cut->want_count; i++) tensor_release(cut->wants[i].part);
    mem_free(assembler.inputs);
    return ok;
}

void cut_free(Cut *cut) {
    mem_free(cut->nodes);
    mem_free(cut->wants);
    mem_free(cut->bounds);
    mem_free(cut->taps);
}
