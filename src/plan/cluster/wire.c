#include "plan/cluster/wire.h"

#include <string.h>

#include "base/memory.h"
#include "plan/cluster/shared_file.h"
#include "plan/cluster/split.h"
#include "plan/run.h"

typedef enum { IN_MESSAGE, IN_FILE, IN_SHARDS } Whereabouts;

/* It is followed by the node's sizes, the name of its device, its inputs, and what its kind has. */
typedef struct {
    NodeKind kind;
    DType dtype;
    int rank, input_count;
    Span span;
} Heading;

static const char usual_device[] = "usual"; /* each peer has its own */

#define PUT(value) wire_put(c, message, &(value), sizeof(value))
#define TAKE(variable) wire_take(at, &(variable), sizeof(variable))

void wire_take(const char **at, void *into, size_t size) {
    memcpy(into, *at, size);
    *at += size;
}

bool wire_put_string(Ctx *c, Text *message, const char *string) {
    return wire_put(c, message, string, strlen(string) + 1);
}

const char *wire_take_string(const char **at) {
    const char *string = *at;
    *at += strlen(string) + 1;
    return string;
}

/* Arrays */

static bool put_split(Ctx *c, Text *message, const Split *split) {
    return PUT((Whereabouts){IN_SHARDS}) && PUT(split->id) &&
           wire_put(c, message, split->starts, (size_t)(seat.count + 1) * sizeof(size_t));
}

static bool lend(Ctx *c, Text *message, const Tensor *t, Text *lent) {
    Split *split = split_new(c, split_new_id(), false);
    if (!split) return false;
    for (int peer = 1; peer <= seat.count; peer++) split->starts[peer] = node_bytes(t);
    bool ok = wire_put(c, lent, &split->id, sizeof split->id) &&
              shard_keep(c, split->id, t->buffer, 0, node_bytes(t)) && put_split(c, message, split);
    feed_release(&split->feed);
    return ok;
}

static bool put_data(Ctx *c, Text *message, Tensor *t, Text *lent) {
    enum { TINY = 1 << 12, MOST_BROADCAST = 1 << 22 };
    SharedFile file;
    Array array;
    if (!as_host_array(c, t, &array)) return false;
    if (node_bytes(t) > TINY && shared_file_of(t->buffer, &file)) {
        size_t offset = (size_t)(t->buffer->data - buffer_owner(t->buffer)->data);
        return PUT((Whereabouts){IN_FILE}) && PUT(file.stamp) &&
               wire_put_string(c, message, file.path) && PUT(offset);
    }
    if (node_bytes(t) > mem_piece(MOST_BROADCAST)) return lend(c, message, t, lent);
    return PUT((Whereabouts){IN_MESSAGE}) && wire_put(c, message, t->buffer->data, node_bytes(t));
}

static Tensor *take_split(Ctx *c, const char **at, DType dtype, const Shape *shape) {
    uint64_t id;
    TAKE(id);
    Split *split = split_new(c, id, false);
    if (!split) return NULL;
    wire_take(at, split->starts, (size_t)(seat.count + 1) * sizeof(size_t));
    split->feed.size = split->starts[seat.count];
    Tensor *t = tensor_from_feed(c, dtype, shape, &split->feed);
    feed_release(&split->feed);
    return t;
}

static Buffer *take_file(Ctx *c, const char **at, size_t size) {
    SharedFile file;
    size_t offset;
    TAKE(file.stamp);
    snprintf(file.path, sizeof file.path, "%s", wire_take_string(at));
    TAKE(offset);
    Buffer *mapping = shared_file_map(c, &file);
    return mapping ? buffer_slice(c, mapping, offset, size) : NULL;
}

static Tensor *take_array(Ctx *c, const char **at, DType dtype, const Shape *shape) {
    Whereabouts where;
    TAKE(where);
    if (where == IN_SHARDS) return take_split(c, at, dtype, shape);
    size_t size = (size_t)shape_size(shape) * dtype_size(dtype);
    Buffer *buffer = where == IN_FILE ? take_file(c, at, size) : buffer_new(c, size);
    if (buffer && where == IN_MESSAGE) wire_take(at, buffer->data, size);
    Tensor *t = tensor_from_buffer(c, dtype, shape, buffer);
    buffer_release(buffer);
    return t;
}

/* Nodes */

static bool put_particulars(Ctx *c, Text *message, Tensor *t, Text *lent) {
    switch (t->kind) {
    case NODE_DATA: return put_data(c, message, t, lent);
    case NODE_FEED: return put_split(c, message, split_of(t));
    case NODE_CONSTANT: return PUT(t->value);
    case NODE_ROUTINE: return PUT(*t->routine);
    case NODE_VIEW:
    case NODE_UPDATE: {
        Layout region = node_region(t);
        return PUT(region.offset) &&
               wire_put(c, message, region.strides, (size_t)region.shape.rank * sizeof(int64_t));
    }
    default: return PUT(t->op) && PUT(t->fold) && PUT(t->axes) && PUT(t->axis);
    }
}

static Tensor *take_particulars(Ctx *c, const char **at, const Heading *h, const Shape *shape,
                                Tensor *const *inputs) {
    if (h->kind == NODE_DATA || h->kind == NODE_FEED) return take_array(c, at, h->dtype, shape);
    if (h->kind == NODE_ROUTINE) {
        Routine routine;
        TAKE(routine);
        return node_new_routine(c, &routine, h->dtype, shape, inputs, h->input_count);
    }
    if (h->kind == NODE_VIEW || h->kind == NODE_UPDATE) {
        Layout region = {.shape = h->kind == NODE_VIEW ? *shape : tensor_shape(inputs[1])};
        TAKE(region.offset);
        wire_take(at, region.strides, (size_t)region.shape.rank * sizeof(int64_t));
        return node_new(c, h->kind, h->dtype, shape, inputs, h->input_count, &region);
    }
    Tensor *t = node_new(c, h->kind, h->dtype, shape, inputs, h->input_count, NULL);
    if (t && h->kind == NODE_CONSTANT) {
        TAKE(t->value);
    } else if (t) {
        TAKE(t->op);
        TAKE(t->fold);
        TAKE(t->axes);
        TAKE(t->axis);
        node_measure(t);
    }
    return t;
}

static bool put_node(Ctx *c, Text *message, Tensor *t, Text *lent) {
    Heading heading = {t->kind, t->dtype, t->rank, t->input_count, t->span};
    const Site *usual = engine_site_of(c, NULL);
    bool ok = PUT(heading) && wire_put(c, message, t->dims, (size_t)t->rank * sizeof *t->dims) &&
              wire_put_string(c, message,
                              !t->site           ? ""
                              : t->site == usual ? usual_device
                                                 : t->site->name);
    for (int i = 0; ok && i < t->input_count; i++) ok = PUT((size_t){graph_index(t->inputs[i])});
    return ok && put_particulars(c, message, t, lent);
}

static Tensor *take_node(Ctx *c, const char **at, const Graph *graph) {
    Heading heading;
    TAKE(heading);
    c->here = heading.span;
    Shape shape = {.rank = heading.rank};
    wire_take(at, shape.dims, (size_t)shape.rank * sizeof *shape.dims);
    const char *device = wire_take_string(at);
    const Site *site = !*device                        ? NULL
                       : !strcmp(device, usual_device) ? engine_site_of(c, NULL)
                                                       : engine_find_site(c, device);
    Tensor **inputs = mem_zeroed(c, (size_t)heading.input_count, sizeof(Tensor *));
    for (int i = 0; inputs && i < heading.input_count; i++) {
        size_t index;
        TAKE(index);
        inputs[i] = graph->nodes[index];
    }
    Tensor *t = failed(c) ? NULL : take_particulars(c, at, &heading, &shape, inputs);
    if (t) t->site = site;
    mem_free(inputs);
    return t;
}

bool wire_put_graph(Ctx *c, Text *message, const Graph *graph, Text *lent) {
    bool ok = PUT(graph->count);
    for (size_t i = 0; ok && i < graph->count; i++)
        ok = put_node(c, message, graph->nodes[i], lent);
    return ok;
}

bool wire_take_graph(Ctx *c, const char **at, Graph *graph) {
    size_t count;
    TAKE(count);
    Span here = c->here;
    bool ok = mem_reserve(c, &graph->nodes, &graph->room, count, sizeof(Tensor *));
    while (ok && graph->count < count) {
        ok = (graph->nodes[graph->count] = take_node(c, at, graph)) != NULL;
        graph->count += ok;
    }
    c->here = here;
    return ok;
}

void wire_free_graph(Graph *graph) {
    while (graph->count) tensor_release(graph->nodes[--graph->count]);
    graph_free(graph);
}
