/* random.c: the stream of random bits, and the draws that are sequential by nature.
 * Word i of the stream is philox(i, seed). A draw claims its words at once and computes them
 * lazily, so the order of evaluation cannot change what it gets. */
#include <errno.h>
#include <string.h>
#include <sys/random.h>

#include "base/interrupt.h"
#include "lang/array/arguments.h"
#include "lang/array/array.h"
#include "lang/weak.h"
#include "plan/engine.h"

static Value seed(Ctx *c, const Call *call) {
    Value n = weak_from_value(c, call->args[0], "the seed");
    if (!value_ok(n)) return FAILURE;
    bool fits = weak_is_integer(n) && weak_fits(n, DT_U64);
    if (fits) {
        call->session->random.seeded = true;
        call->session->random.seed = (uint64_t)weak_integer(n);
        call->session->random.counter = 0;
    }
    value_release(n);
    return fits ? NONE
                : fail_value(c, ERR_VALUE, "the seed must be an integer from 0 to 2**64 - 1");
}

static Tensor *draw_words(Ctx *c, Session *session, const Shape *shape) {
    if (!session->random.seeded && getentropy(&session->random.seed, sizeof(uint64_t)) != 0)
        return fail(c, ERR_IO, "cannot get a random seed: %s", strerror(errno));
    session->random.seeded = true;

    Tensor *t = tensor_iota(c, shape);
    if (!tensor_replace(&t, tensor_cast(c, t, DT_U64))) return NULL;
    uint64_t first = session->random.counter;
    session->random.counter += (uint64_t)t->size;
    t = with_number(c, OP_add, t, value_int((int64_t)first));
    if (session->random.shift)
        tensor_replace(&t, tensor_binary(c, OP_add, t, session->random.shift));
    return with_number(c, OP_philox, t, value_int((int64_t)session->random.seed));
}

static Value random_words(Ctx *c, const Call *call) {
    Shape shape;
    if (!value_to_shape(c, call->args[0], &shape)) return FAILURE;
    return value_array(c, draw_words(c, call->session, &shape));
}

enum { POLL_MASK = 0xffff };

/* A new i64 array that holds the next words, for a draw to overwrite with its outcomes. */
static Tensor *new_from_words(Ctx *c, Session *session, const Shape *shape, void **elements) {
    Tensor *t = tensor_new(c, DT_I64, shape, elements);
    Tensor *draws = t ? draw_words(c, session, shape) : NULL;
    const void *words = draws ? tensor_elements(c, draws) : NULL;
    if (words)
        memcpy(*elements, words, (size_t)t->size * sizeof(uint64_t));
    else
        tensor_replace(&t, NULL);
    tensor_release(draws);
    return t;
}

/* Fisher and Yates's shuffle, inside out. */
static bool shuffle(Ctx *c, int64_t *order, int64_t count) {
    for (int64_t i = 0; i < count && (i & POLL_MASK || keep_going(c)); i++) {
        int64_t j = (int64_t)((UInt128)(uint64_t)order[i] * (uint64_t)(i + 1) >> 64);
        order[i] = order[j];
        order[j] = i;
    }
    return !failed(c);
}

static Value permutation(Ctx *c, const Call *call) {
    Shape shape;
    if (!value_to_shape(c, call->args[0], &shape)) return FAILURE;
    void *order;
    Tensor *result = new_from_words(c, call->session, &shape, &order);
    if (result && !shuffle(c, order, result->size)) tensor_replace(&result, NULL);
    return value_array(c, result);
}

/* Weighted draws descend a tree of sums: leaf k + i is weight i, and every other node is the sum
 * of its two children. A weight can so be removed in log(k) steps, and without cancellation. */
static void plant_tree(double *tree, const double *weights, int64_t k) {
    memcpy(tree + k, weights, (size_t)k * sizeof *tree);
    for (int64_t node = k - 1; node > 0; node--) tree[node] = tree[2 * node] + tree[2 * node + 1];
}

static int64_t draw_from_tree(double *tree, int64_t k, double uniform, bool replace) {
    double target = uniform * tree[1];
    int64_t node = 1;
    while (node < k) {
        node *= 2;
        if (target >= tree[node] && tree[node + 1] > 0) target -= tree[node++];
    }
    if (!replace) {
        tree[node] = 0;
        for (int64_t up = node / 2; up > 0; up /= 2) tree[up] = tree[2 * up] + tree[2 * up + 1];
    }
    return node - k;
}

static bool draw_rows(Ctx *c, Tensor *weights, int64_t *chosen, int64_t n, bool replace) {
    int64_t k = weights->dims[weights->rank - 1];
    Buffer *scratch = buffer_new(c, 2 * (size_t)k * sizeof(double));
    const double *rows = scratch ? tensor_elements(c, weights) : NULL;
    for (int64_t i = 0; rows && i < weights->size / k * n && (i & POLL_MASK || keep_going(c));
         i++) {
        double *tree = (double *)scratch->data;
        if (i % n == 0) plant_tree(tree, rows + i / n * k, k);
        chosen[i] = draw_from_tree(tree, k, (double)((uint64_t)chosen[i] >> 11) * 0x1p-53, replace);
    }
    buffer_release(scratch);
    return !failed(c);
}

static Value choose(Ctx *c, const Call *call) {
    Tensor *weights = call->args[0].array;
    Shape shape = tensor_shape(weights);
    int64_t n = shape.dims[shape.rank - 1] = call->args[1].integer;
    void *chosen;
    Tensor *result = new_from_words(c, call->session, &shape, &chosen);
    if (result && !draw_rows(c, weights, chosen, n, call->args[2].integer))
        tensor_replace(&result, NULL);
    return value_array(c, result);
}

const Builtin random_builtins[] = {
    {"seed", "n", seed, WRITES, 0,
     "Restarts the random numbers. One seed gives one stream, on every machine.\n"
     "  > seed(1); a = rand(3); seed(1); array_equal(a, rand(3))\n"
     "  true"},
    {"_random_words", "shape", random_words, PURE, 0, "The next u64 words of the stream."},
    {"_permutation", "n", permutation, PURE, 0, "The integers below n, shuffled."},
    {"_choose", "weights, n, replace", choose, PURE, 0,
     "n positions from each row of f64 weights, which the caller has checked."},
    {0},
};
