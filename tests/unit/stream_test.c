/* A seeded property of the partitioner: a random program whose data lies in mapped files or comes
 * through feeds gives, on a tiny budget, the bits that it gives in memory. Numbers on the command
 * line say how many programs to run, and the first seed. */
#include <unistd.h>

#include "base/threads.h"
#include "graphs.h"

static uint64_t seed, seeds = 120;
static long passed_through; /* bytes of feeds that were not kept */

typedef struct {
    Feed feed;
    Buffer *bytes;
} Pipe;

/* Short reads, as a pipe gives. */
static bool pipe_read(Ctx *c, Feed *feed, char *into, size_t room, size_t *got) {
    (void)c;
    *got = room < 3001 ? room : 3001;
    memcpy(into, ((Pipe *)feed)->bytes->data + feed->arrived, *got);
    if (!feed->keeping) passed_through += (long)*got;
    return true;
}

static bool pipe_end(Ctx *c, Feed *feed) {
    (void)c;
    return CHECK(feed->arrived == feed->size, "seed %d: a feed ended early", (int)seed);
}

static void pipe_close(Feed *feed) { buffer_release(((Pipe *)feed)->bytes); }

static Buffer *mapped_copy(Ctx *c, const Buffer *bytes) {
    FILE *file = tmpfile();
    bool written = file && write(fileno(file), bytes->data, bytes->size) == (ssize_t)bytes->size;
    Buffer *mapping = written ? buffer_map(c, fileno(file), bytes->size) : NULL;
    if (file) fclose(file);
    return mapping;
}

/* Draws no random numbers, so that the program stays the same. */
static Tensor *put_outside(Ctx *c, Tensor *t) {
    static const FeedSource once = {pipe_read, pipe_end, pipe_close, false};
    Shape shape = tensor_shape(t);
    Buffer *mapping = mapped_copy(c, t->buffer);
    Tensor *outside;
    if (seed % 2 && t->size > 1) {
        Pipe *pipe = mem_alloc(c, sizeof *pipe);
        *pipe = (Pipe){{.refs = 1, .source = &once, .size = node_bytes(t)}, buffer_retain(mapping)};
        outside = tensor_from_feed(c, t->dtype, &shape, &pipe->feed);
        feed_release(&pipe->feed);
    } else {
        outside = tensor_from_buffer(c, t->dtype, &shape, mapping);
    }
    buffer_release(mapping);
    return outside;
}

/* The operations that graphs.h leaves out. Products are of integers, which are exact. */
static Tensor *one_more_step(Builder *b, Tensor *t) {
    Ctx *c = b->c;
    Random *r = &b->random;
    if (!t->rank || dtype_kind(t->dtype) == KIND_COMPLEX) return tensor_retain(t);
    Shape shape = tensor_shape(t);
    int axis = (int)random_below(r, t->rank);
    Tensor *other = NULL, *result = NULL;
    switch (random_below(r, 8)) {
    case 0:
        shape.rank = axis + 1;
        other = random_data(b, DT_BOOL, &shape);
        result = tensor_filter(c, t, other);
        break;
    case 1:
        other = random_data(b, DT_I32, &(Shape){2, {t->dims[t->rank - 1], 3}});
        result = tensor_cast(c, t, DT_I32);
        tensor_replace(&result, tensor_matmul(c, result, other));
        break;
    case 2:
        shape = (Shape){2, {t->size / t->dims[t->rank - 1], t->dims[t->rank - 1]}};
        other = tensor_cast(c, t, DT_I64);
        tensor_replace(&other, tensor_reshape(c, other, &shape));
        result = tensor_permute(c, other, (int[]){1, 0});
        tensor_replace(&result, shape.dims[1] <= shape.dims[0] ? tensor_matmul(c, result, other)
                                                               : tensor_matmul(c, other, result));
        break;
    case 3:
        other = tensor_scalar(c, DT_I64, (Scalar){.i64 = -1});
        result = tensor_scatter(c, t, axis, &other, 1, other);
        break;
    case 4:
        result = tensor_cast(c, t, DT_I32);
        tensor_replace(&result, tensor_bitcast(c, result, random_below(r, 2) ? DT_U8 : DT_U4));
        break;
    default: result = tensor_retain(t);
    }
    tensor_release(other);
    if (result && result->size && random_below(r, 2))
        tensor_replace(&result, random_fold(b, result));
    return result;
}

static bool build(Builder *b) {
    if (!build_graph(b, seed, seed % 3 ? 20000 : MOST_ELEMENTS)) return false;
    return tensor_replace(&b->held[0], one_more_step(b, b->held[0]));
}

typedef struct {
    DType dtype;
    char *bytes;
    size_t size, checked;
    bool differs;
} Expected;

static bool compare(Ctx *c, void *state, const void *bytes, size_t size) {
    (void)c;
    Expected *e = state;
    e->differs |= size > e->size - e->checked;
    for (size_t at = 0; !e->differs && at < size; at += dtype_size(e->dtype))
        e->differs = !same_scalar(e->dtype, scalar_load(e->dtype, (const char *)bytes + at),
                                  scalar_load(e->dtype, e->bytes + e->checked + at));
    e->checked += size;
    return true;
}

static bool expect(Ctx *c, Expected *expected) {
    Builder plain = {c, .eager = false};
    bool ok = build(&plain);
    for (int i = 0; i < HELD; i++) {
        const void *elements = ok ? tensor_elements(c, plain.held[i]) : NULL;
        size_t size = elements ? node_bytes(plain.held[i]) : 0;
        expected[i] =
            (Expected){elements ? plain.held[i]->dtype : DT_U8, malloc(size + 1), .size = size};
        if (elements) memcpy(expected[i].bytes, elements, size);
    }
    release_graph(&plain);
    return ok;
}

/* The one thing that may refuse to stream is an assignment that no box can hold. */
static bool was_refused(Ctx *c) {
    return c->error.kind == ERR_MEMORY && strstr(c->error.message, "an assignment");
}

static void check_streamed(Ctx *c, Expected *expected, const char *isa) {
    Builder b = {c, .in_background = seed % 11 < 3, .place = put_outside};
    bool ok = build(&b);
    int count = seed / 2 % 2 ? 1 : HELD; /* a lone result lets its feeds pass through */
    for (int i = count; i < HELD; i++) tensor_replace(&b.held[i], NULL);
    for (int i = 0; ok && i < count; i++) {
        Tensor *t = b.held[i];
        b.held[i] = NULL;
        TypeText type = tensor_type(t);
        if (seed / 4 % 2) tensor_compute(c, t);
        ok = tensor_drain(c, t, compare, &expected[i]) && !failed(c);
        CHECK(!ok || (!expected[i].differs && expected[i].checked == expected[i].size),
              "seed %d, %s: result %d, %s, differs", (int)seed, isa, i, type.text);
    }
    CHECK(ok || was_refused(c), "seed %d, %s: %s", (int)seed, isa, c->error.message);
    release_graph(&b);
}

static void test_programs(Ctx *c, const char *isa) {
    static const size_t budgets[] = {1 << 16, 100000, 1 << 18, 700000, 1 << 21};
    for (uint64_t end = seed + seeds; seed < end; seed++) {
        Expected expected[HELD];
        threads_set_count(1 + (int)(seed % 7 % 3));
        if (expect(c, expected)) {
            mem_set_limit(budgets[seed % COUNT_OF(budgets)]);
            check_streamed(c, expected, isa);
            mem_set_limit(0);
        } else {
            CHECK(c->error.kind == ERR_TYPE, "seed %d: %s", (int)seed, c->error.message);
        }
        for (int i = 0; i < HELD; i++) free(expected[i].bytes);
        error_clear(c);
    }
}

int main(int argc, char **argv) {
    if (argc > 1) seeds = strtoull(argv[1], NULL, 10);
    if (argc > 2) seed = strtoull(argv[2], NULL, 10);
    for_each_isa(test_programs);
    CHECK(argc > 1 || passed_through > 300000, "only %ld bytes streamed", passed_through);
    return check_report();
}
