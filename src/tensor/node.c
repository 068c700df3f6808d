#include "tensor/node.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "tensor/routine.h"

static void *refuse_shape(Ctx *c, DType dtype, const Shape *shape) {
    TypeText type = type_text(dtype, shape);
    for (int i = 0; i < shape->rank; i++)
        if (shape->dims[i] < 0)
            return fail(c, ERR_SHAPE, "cannot make %s: a size is negative", type.text);
    return fail(c, ERR_LIMIT, "cannot make %s: it is too large", type.text);
}

/* The memory that a node takes, or will have to. A mapped file takes none, nor does what streams.
 */
static double footprint(const Tensor *t) {
    bool stored = t->kind == NODE_DATA ? !buffer_is_mapped(t->buffer)
                                       : node_is_primitive(t) && !mem_exceeds_share(t->reach, 4);
    return stored ? (double)node_bytes(t) : 0;
}

void node_measure(Tensor *t) {
    enum { COST_CEILING = 1 << 20 };
    int64_t cost = t->kind == NODE_MAP ? ops[t->op].cost : t->kind == NODE_CAST;
    t->depth = 0;
    t->pinned = 0;
    t->reach = t->kind == NODE_FEED ? SIZE_MAX : node_bytes(t);
    for (int i = 0; i < t->input_count; i++) {
        const Tensor *base = node_base(t->inputs[i]);
        cost += base->cost;
        t->pinned += base->pinned + footprint(base);
        if (node_reach(base) > t->reach) t->reach = node_reach(base);
        if (base->depth >= t->depth) t->depth = base->depth + 1;
    }
    t->cost = node_is_elementwise(t) ? (int)min_i64(cost, COST_CEILING) : 0;
}

static double count_once(Tensor *t, uint64_t walk) {
    if (t->counted == walk) return 0;
    t->counted = walk;
    double bytes = footprint(t);
    for (int i = 0; i < t->input_count; i++) bytes += count_once(t->inputs[i], walk);
    return bytes;
}

uint64_t node_new_walk(void) {
    static uint64_t walks;
    return ++walks;
}

void node_recount(Tensor *t) { t->pinned = count_once(t, node_new_walk()) - footprint(t); }

static Ring summaries = {&summaries, &summaries};

static bool is_summary(const Tensor *t) {
    enum { SHRINKAGE = 4 };
    for (int i = 0; t->kind != NODE_VIEW && i < t->input_count; i++)
        if (node_bytes(node_base(t->inputs[i])) / SHRINKAGE > node_bytes(t)) return true;
    return false;
}

Tensor *node_next_summary(const Tensor *t) {
    Ring *next = t ? t->summaries.after : summaries.after;
    return next == &summaries ? NULL : RING_MEMBER(next, Tensor, summaries);
}

Tensor *node_take_summary(void) {
    Tensor *t = node_next_summary(NULL);
    if (t) ring_leave(&t->summaries);
    return t;
}

bool refuse_sites(Ctx *c, const Tensor *a, const Site *of_a, const Tensor *b, const Site *of_b) {
    return refuse(c, ERR_TYPE, "cannot mix %s on '%s' with %s on '%s': move one with to(x, \"%s\")",
                  tensor_type(a).text, of_a->name, tensor_type(b).text, of_b->name, of_a->name);
}

/* A scalar goes wherever the arrays are. */
static bool find_site(Ctx *c, Tensor *const *inputs, int count, const Site **site) {
    const Tensor *first = NULL;
    for (int i = 0; i < count; i++) {
        const Tensor *t = inputs[i];
        if (!t->site) continue;
        bool is_scalar = node_base(inputs[i])->rank == 0;
        if (!first) *site = t->site;
        if (!first && !is_scalar) first = t;
        if (!is_scalar && t->site != first->site)
            return refuse_sites(c, first, first->site, t, t->site);
    }
    return true;
}

/* After the node lie its sizes, its strides, its inputs and its routine. */
Tensor *node_new(Ctx *c, NodeKind kind, DType dtype, const Shape *shape, Tensor *const *inputs,
                 int input_count, const Layout *region) {
    int64_t size = shape_size(shape);
    const Site *site = NULL;
    if (size < 0) return refuse_shape(c, dtype, shape);
    if (!find_site(c, inputs, input_count, &site)) return NULL;

    bool may_become_view = dtype_is_packed(dtype);
    int stride_count = region ? region->shape.rank : 0;
    int stride_room = stride_count + (may_become_view ? shape->rank : 0);
    Tensor *t = mem_alloc(c, sizeof *t + (size_t)(shape->rank + stride_room) * sizeof(int64_t) +
                                 (size_t)(input_count + may_become_view) * sizeof(Tensor *) +
                                 (kind == NODE_ROUTINE ? sizeof(Routine) : 0));
    if (!t) return NULL;
    int64_t *dims = (int64_t *)(t + 1), *strides = dims + shape->rank;
    *t = (Tensor){.refs = 1,
                  .dtype = dtype,
                  .rank = shape->rank,
                  .size = size,
                  .dims = dims,
                  .site = site,
                  .kind = kind,
                  .input_count = input_count,
                  .inputs = (Tensor **)(strides + stride_room),
                  .span = c->here};
    for (int i = 0; i < shape->rank; i++) dims[i] = shape->dims[i];
    if (region) {
        for (int i = 0; i < stride_count; i++)
            strides[i] = region->shape.dims[i] > 1 ? region->strides[i] : 0;
        t->region.strides = strides;
        t->region.offset = region->offset;
    }
    for (int i = 0; i < input_count; i++) t->inputs[i] = tensor_retain(inputs[i]);
    node_measure(t);
    if (is_summary(t)) ring_join(&t->summaries, &summaries);
    return t;
}

Tensor *node_new_routine(Ctx *c, const Routine *routine, DType dtype, const Shape *shape,
                         Tensor *const *inputs, int input_count) {
    Tensor *t = node_new(c, NODE_ROUTINE, dtype, shape, inputs, input_count, NULL);
    if (t) t->routine = memcpy(t->inputs + input_count, routine, sizeof *routine);
    return t;
}

void node_enlist(Tensor *t, Tensor **list) {
    t->next = *list;
    t->link = list;
    if (t->next) t->next->link = &t->next;
    *list = t;
}

static void delist(Tensor *t) {
    ring_leave(&t->summaries);
    if (!t->link) return;
    *t->link = t->next;
    if (t->next) t->next->link = t->link;
    t->link = NULL;
}

/* A dying node's `next` is free to chain the worklist, so no depth of graph can overflow. It counts
 * as mentioned until its turn comes, so that it is chained only once. */
static void condemn(Tensor *t, Tensor **dying) {
    delist(t);
    t->mentions++;
    t->next = *dying;
    *dying = t;
}

static void drop(Tensor *t, Tensor **dying) {
    if (--t->refs == 0) condemn(t, dying);
}

static void drop_origin(Origin *origin, Tensor **dying) {
    for (int i = origin->only_mentions; i < origin->count; i++) drop(origin->inputs[i], dying);
    Tensor *first = origin->inputs[0];
    if (origin->only_mentions && --first->mentions == 0 && !first->refs) condemn(first, dying);
    ring_leave(&origin->ring);
    mem_free(origin);
}

static void release_contents(const Tensor *t) {
    if (t->kind == NODE_DATA) buffer_release(t->buffer);
    if (t->kind == NODE_FEED) feed_release(t->feed);
}

static void bury(Tensor *dying) {
    for (Tensor *t; (t = dying);) {
        dying = t->next;
        while (t->input_count) drop(t->inputs[--t->input_count], &dying);
        release_contents(t);
        t->kind = NODE_CONSTANT;
        if (--t->mentions) continue;
        if (t->origin) drop_origin(t->origin, &dying);
        mem_free(t);
    }
}

void tensor_release(Tensor *t) {
    Tensor *dying = NULL;
    if (t) drop(t, &dying);
    if (dying) bury(dying);
}

void origin_free(Origin *origin) {
    Tensor *dying = NULL;
    drop_origin(origin, &dying);
    bury(dying);
}

bool tensor_replace(Tensor **slot, Tensor *t) {
    tensor_release(*slot);
    *slot = t;
    return t != NULL;
}

static void become(Tensor *t, NodeKind kind) {
    delist(t);
    release_contents(t);
    while (t->input_count) tensor_release(t->inputs[--t->input_count]);
    t->kind = kind;
    t->depth = t->cost = 0;
    t->reach = node_bytes(t);
    t->pinned = 0;
}

void node_become_data(Tensor *t, Buffer *buffer) {
    become(t, NODE_DATA);
    t->buffer = buffer;
}

void node_become_constant(Tensor *t, Scalar value) {
    become(t, NODE_CONSTANT);
    t->value = value;
}

void node_become_feed(Tensor *t, Feed *feed) {
    become(t, NODE_FEED);
    t->feed = feed;
}

void node_become_packed(Tensor *t, Tensor *unpacked) {
    Shape shape = tensor_shape(t);
    Layout dense = layout_dense(&shape);
    become(t, NODE_VIEW);
    t->region.strides = t->dims + t->rank;
    t->region.offset = 0;
    for (int i = 0; i < t->rank; i++) t->region.strides[i] = t->dims[i] > 1 ? dense.strides[i] : 0;
    t->input_count = 1;
    /* Nothing is a view of a view, so those of `t` move to its base too. */
    for (Tensor *view = t; view; view = t->views) {
        delist(view);
        t->refs -= view != t;
        view->inputs[0] = tensor_retain(unpacked);
        node_enlist(view, &unpacked->views);
        node_measure(view);
    }
}

double node_let_go(Tensor *t) {
    double bytes = 0;
    for (int i = 0; i < t->input_count; i++)
        if (--t->inputs[i]->refs == 0) bytes += footprint(t->inputs[i]) + node_let_go(t->inputs[i]);
    return bytes;
}

void node_take_back(Tensor *t) {
    for (int i = 0; i < t->input_count; i++)
        if (t->inputs[i]->refs++ == 0) node_take_back(t->inputs[i]);
}

Layout node_region(const Tensor *t) {
    const Tensor *shaped = t->kind == NODE_VIEW ? t : t->inputs[1];
    Layout region;
    region.shape.rank = shaped->rank;
    region.offset = t->region.offset;
    for (int i = 0; i < shaped->rank; i++) {
        region.shape.dims[i] = shaped->dims[i];
        region.strides[i] = t->region.strides[i];
    }
    return region;
}

Layout node_layout(const Tensor *t) {
    bool is_view = t->kind == NODE_VIEW;
    Layout layout;
    layout.shape.rank = t->rank;
    layout.offset = is_view ? t->region.offset : 0;
    for (int64_t i = t->rank - 1, dense = 1; i >= 0; dense *= t->dims[i--]) {
        layout.shape.dims[i] = t->dims[i];
        layout.strides[i] = is_view ? t->region.strides[i] : dense;
    }
    return layout;
}

bool node_is_reshape(const Tensor *t) {
    if (t->kind != NODE_VIEW || t->size != t->inputs[0]->size) return false;
    Layout region = node_region(t);
    return layout_is_dense(&region);
}

bool node_shows_bytes(Tensor *t) {
    if (t->kind != NODE_VIEW || !node_unpacks(t->inputs[0])) return node_unpacks(t);
    Layout region = node_region(t);
    int per_byte = 8 / dtypes[t->dtype].bits;
    return layout_is_dense(&region) && region.offset % per_byte == 0 && t->size % per_byte == 0;
}

const char *node_operation(const Tensor *t) {
    static const char *const phrases[] = {[NODE_DATA] = "an input",
                                          [NODE_CONSTANT] = "a fill",
                                          [NODE_IOTA] = "a range",
                                          [NODE_VIEW] = "a rearrangement",
                                          [NODE_CAST] = "a cast",
                                          [NODE_BITCAST] = "a bitcast",
                                          [NODE_SCAN] = "a running fold",
                                          [NODE_CONCAT] = "a concat",
                                          [NODE_UPDATE] = "an assignment",
                                          [NODE_GATHER] = "indexing",
                                          [NODE_SCATTER] = "an assignment through indices",
                                          [NODE_COMPRESS] = "a filter",
                                          [NODE_MATMUL] = "a matrix product",
                                          [NODE_FEED] = "an input"};
    return t->kind == NODE_MAP       ? ops[t->op].name
           : t->kind == NODE_REDUCE  ? fold_names[t->fold]
           : t->kind == NODE_ROUTINE ? routines[t->routine->id].phrase
                                     : phrases[t->kind];
}

Shape tensor_shape(const Tensor *t) {
    Shape shape;
    shape.rank = t->rank;
    for (int i = 0; i < t->rank; i++) shape.dims[i] = t->dims[i];
    return shape;
}

TypeText type_text(DType dtype, const Shape *shape) {
    enum { LONGEST_ITEM = sizeof ", -9223372036854775808, ...]" };
    TypeText type;
    char *at = stpcpy(type.text, dtype_name(dtype)), *end = type.text + sizeof type.text;
    for (int i = 0; i < shape->rank; i++) {
        if (end - at < LONGEST_ITEM) {
            at = stpcpy(at, ", ...");
            break;
        }
        at += snprintf(at, (size_t)(end - at), "%s%" PRId64, i ? ", " : "[", shape->dims[i]);
    }
    if (shape->rank) stpcpy(at, "]");
    return type;
}

TypeText tensor_type(const Tensor *t) {
    Shape shape = tensor_shape(t);
    return type_text(t->dtype, &shape);
}
