/* What the planner promises: what fuses, what is stored, what is done in place, and that no
 * failure leaks or spoils a value. The evidence is the text of --explain. */
#include "base/interrupt.h"
#include "graphs.h"

typedef struct {
    Ctx c;
    Random random;
    FILE *log;
    char *text;
    size_t length;
    Tensor *owned[64];
    int count;
} Trial;

static void begin(Trial *t) {
    *t = (Trial){0};
    t->log = open_memstream(&t->text, &t->length);
    CHECK(t->log && engine_start(&t->c, t->log), "the engine does not start");
}

static void end(Trial *t) {
    CHECK(!failed(&t->c), "%s", t->c.error.message);
    while (t->count) tensor_release(t->owned[--t->count]);
    engine_stop(&t->c);
    fclose(t->log);
    free(t->text);
    CHECK(mem_live_blocks() == 0, "%ld blocks leaked", mem_live_blocks());
}

static Tensor *own(Trial *t, Tensor *tensor) { return t->owned[t->count++] = tensor; }

static int mentions(Trial *t, const char *word) {
    int count = 0;
    fflush(t->log);
    for (const char *at = t->text; (at = strstr(at, word)); at++) count++;
    return count;
}

#define DATA(t, ...)                                    \
    own(t, random_tensor(&(t)->c, &(t)->random, DT_F32, \
                         &(Shape){COUNT_OF(((int[]){__VA_ARGS__})), {__VA_ARGS__}}))
#define MAP(t, op, ...) own(t, tensor_map(&(t)->c, OP_##op, (Tensor *[MAX_ARITY]){__VA_ARGS__}))
#define FOLD(t, fold, x, axis) own(t, tensor_reduce(&(t)->c, FOLD_##fold, x, 1U << (axis), true))

static void test_distances_are_not_stored(Trial *t) {
    Tensor *difference = MAP(t, subtract, DATA(t, 300, 1, 64), DATA(t, 1, 500, 64));
    tensor_compute(&t->c, FOLD(t, ARGMIN, FOLD(t, SUM, MAP(t, square, difference), 2), 1));
    CHECK(mentions(t, "kernel") == 2 && !mentions(t, "f32[300, 500, 64]"), "%s", t->text);
}

static void test_softmax_is_one_kernel(Trial *t) {
    Tensor *x = DATA(t, 100, 1000), *e = MAP(t, exp, MAP(t, subtract, x, FOLD(t, MAX, x, 1)));
    tensor_compute(&t->c, MAP(t, divide, e, FOLD(t, SUM, e, 1)));
    CHECK(mentions(t, "kernel") == 1 && mentions(t, "row program") && mentions(t, "exp(") == 1,
          "%s", t->text);
}

static void test_siblings_share_a_pass(Trial *t) {
    Tensor *x = DATA(t, 5000, 20), *low = FOLD(t, MIN, x, 0), *high = FOLD(t, MAX, x, 0);
    CHECK(FOLD(t, MIN, x, 0) == low, "an equal reduction is not shared");
    tensor_compute(&t->c, low);
    tensor_compute(&t->c, high);
    CHECK(mentions(t, "kernel") == 1, "%s", t->text);
}

static void test_a_slice_computes_only_itself(Trial *t) {
    Tensor *huge = MAP(t, sqrt, own(t, tensor_iota(&t->c, &(Shape){2, {1 << 25, 1 << 25}})));
    Tensor *corner =
        own(t, tensor_slice(&t->c, own(t, tensor_slice(&t->c, huge, 0, 0, 1, 1)), 1, 9, 1, 1));
    Scalar value = {{0}};
    CHECK(tensor_item(&t->c, corner, &value) && value.f64 == 3, "got %g", value.f64);
    CHECK(!tensor_compute(&t->c, huge) && t->c.error.kind == ERR_MEMORY, "8 PiB were not refused");
    error_clear(&t->c);
}

static void test_what_is_often_needed_gets_stored(Trial *t) {
    Tensor *x = DATA(t, 50000), *costly = MAP(t, tanh, x);
    for (int i = 0; i < 5; i++) tensor_compute(&t->c, MAP(t, add, costly, x));
    CHECK(costly->kind == NODE_DATA && mentions(t, "tanh(") <= 2, "%s", t->text);
}

static void test_a_loop_stays_small_and_compiles_once(Trial *t) {
    Tensor *total = tensor_retain(DATA(t, 100));
    long most = 0;
    for (int i = 0; i < 20000; i++) {
        Tensor *step = tensor_scalar(&t->c, DT_F32, scalar_from_int(DT_F32, i));
        tensor_replace(&total, tensor_binary(&t->c, OP_add, total, step));
        tensor_settle(&t->c, total);
        tensor_release(step);
        most = max_i64(most, mem_live_blocks());
    }
    CHECK(most < 400, "%ld blocks were live at once", most);
    CHECK(mentions(t, "kernel") - mentions(t, "cached") <= 3, "%d kernels, %d cached",
          mentions(t, "kernel"), mentions(t, "cached"));
    tensor_release(total);
}

static void test_updates_are_in_place(Trial *t) {
    Tensor *a = random_tensor(&t->c, &t->random, DT_F32, &(Shape){2, {50, 8}});
    const void *home = tensor_elements(&t->c, a);
    for (int i = 1; i < 50; i++) { /* row = a[i - 1]; a[i] = -row */
        Tensor *row = tensor_slice(&t->c, a, 0, i - 1, 1, 1),
               *value = tensor_unary(&t->c, OP_negative, row);
        tensor_replace(
            &a, tensor_update(&t->c, a, &(Layout){{2, {1, 8}}, {8, 1}, 8 * (int64_t)i}, value));
        tensor_compute(&t->c, a);
        tensor_release(row), tensor_release(value);
    }
    const float *elements = tensor_elements(&t->c, a);
    CHECK(elements == home && !mentions(t, "update") && elements[392] == -elements[0], "%s",
          t->text);
    tensor_release(a);
}

static void test_appends_seldom_copy(Trial *t) {
    Tensor *row = DATA(t, 1, 4), *rows = tensor_retain(row), *shorter = NULL;
    for (int i = 1; i < 3000; i++) {
        tensor_replace(&shorter, tensor_retain(rows));
        tensor_replace(&rows, tensor_concat(&t->c, (Tensor *[]){rows, row}, 2, 0));
        tensor_settle(&t->c, rows);
    }
    Tensor *fork = own(t, tensor_concat(&t->c, (Tensor *[]){shorter, MAP(t, negative, row)}, 2, 0));
    const float *one = tensor_elements(&t->c, rows), *other = tensor_elements(&t->c, fork);
    CHECK(one[11996] == one[0] && other[11996] == -one[0], "two appends to one array collide");
    CHECK(mentions(t, "concat") < 20, "%d copies", mentions(t, "concat"));
    tensor_release(rows), tensor_release(shorter);
}

static void test_a_stored_constant_still_broadcasts(Trial *t) {
    Tensor *x = DATA(t, 5000), *two = own(t, tensor_scalar(&t->c, DT_F32, (Scalar){.f32 = 2}));
    Tensor *doubled = MAP(t, multiply, x, two);
    tensor_elements(&t->c, two);
    CHECK(first_difference(&t->c, doubled, MAP(t, add, x, x)) < 0, "%s", t->text);
}

static void test_appends_between_updates_seldom_copy(Trial *t) {
    Tensor *row = DATA(t, 1), *rows = tensor_retain(row);
    for (int i = 1; i < 1000; i++) {
        tensor_replace(&rows, tensor_concat(&t->c, (Tensor *[]){rows, row}, 2, 0));
        tensor_replace(&rows, tensor_update(&t->c, rows, &(Layout){{1, {1}}, {1}, i}, row));
        tensor_settle(&t->c, rows);
    }
    CHECK(mentions(t, "concat") < 20, "%d copies", mentions(t, "concat"));
    tensor_release(rows);
}

static void test_views_of_a_broadcast_are_not_stored(Trial *t) {
    Tensor *pairs = MAP(t, subtract, DATA(t, 2100, 1, 1), DATA(t, 2000, 1));
    Tensor *flat = own(t, tensor_reshape(&t->c, pairs, &(Shape){1, {pairs->size}}));
    Tensor *weighted =
        MAP(t, multiply, MAP(t, subtract, DATA(t, 2100, 1, 1), DATA(t, 2000, 1)), DATA(t, 2));
    tensor_compute(&t->c, FOLD(t, MAX, flat, 0));
    tensor_compute(&t->c, FOLD(t, MAX, weighted, 1));
    CHECK(!mentions(t, "f32[2100, 2000, 1]"), "%s", t->text);
}

static void test_terms_of_a_long_sum_are_not_stored(Trial *t) {
    Tensor *x = DATA(t, 1100), *total = tensor_retain(DATA(t, 1000));
    for (int i = 0; i < 100; i++) {
        Tensor *term = tensor_slice(&t->c, x, 0, i, 1000, 1);
        tensor_replace(&term, tensor_unary(&t->c, OP_sin, term));
        tensor_replace(&total, tensor_binary(&t->c, OP_add, term, total));
        tensor_release(term);
    }
    tensor_compute(&t->c, own(t, total));
    CHECK(mentions(t, "kernel") < 10, "%d kernels", mentions(t, "kernel"));
}

static void test_a_map_reuses_only_what_dies(Trial *t) {
    Tensor *a = random_tensor(&t->c, &t->random, DT_F32, &(Shape){2, {300, 300}}),
           *b = DATA(t, 300);
    Tensor *want = MAP(t, add, a, b);
    const void *home = tensor_elements(&t->c, a);
    CHECK(tensor_elements(&t->c, want) != home, "an array that is still held was overwritten");

    tensor_replace(&a, tensor_binary(&t->c, OP_add, a, b));
    interrupt_request();
    CHECK(tensor_elements(&t->c, a) == home && !keep_going(&t->c), "%s", t->text);
    error_clear(&t->c);
    CHECK(first_difference(&t->c, a, want) < 0, "the sum in place is wrong");

    Tensor *flipped = tensor_permute(&t->c, a, (int[]){1, 0});
    tensor_replace(&a, tensor_binary(&t->c, OP_add, a, flipped));
    tensor_release(flipped);
    CHECK(tensor_elements(&t->c, own(t, a)) != home, "a + a.T overwrote what it reads");
}

/* 4 MiB of zeros. */
static Tensor *new_frame(Trial *t) {
    void *elements;
    Tensor *frame = tensor_new(&t->c, DT_F32, &(Shape){2, {1024, 1024}}, &elements);
    memset(elements, 0, node_bytes(frame));
    tensor_settle(&t->c, frame);
    return frame;
}

static void test_summaries_do_not_keep_their_arrays(Trial *t) {
    size_t most = 0;
    for (int i = 0; i < 50; i++) {
        Tensor *frame = new_frame(t);
        tensor_settle(&t->c, FOLD(t, MAX, frame, 1));
        tensor_release(frame);
        if (buffer_live_bytes() > most) most = buffer_live_bytes();
    }
    CHECK(most < 100 << 20, "%zu bytes were live at once", most);
}

static void test_a_total_does_not_keep_its_terms(Trial *t) {
    Tensor *total = new_frame(t);
    size_t most = 0;
    for (int i = 0; i < 50; i++) {
        Tensor *frame = new_frame(t);
        tensor_replace(&total, tensor_binary(&t->c, OP_add, total, frame));
        tensor_settle(&t->c, total);
        tensor_release(frame);
        if (buffer_live_bytes() > most) most = buffer_live_bytes();
    }
    CHECK(most < 100 << 20, "%zu bytes were live at once", most);
    tensor_release(total);
}

static void test_reuse_is_not_mistaken_for_memory(Trial *t) {
    Tensor *d = tensor_binary(&t->c, OP_subtract, DATA(t, 1000, 1), DATA(t, 1000));
    for (int i = 0; i < 40; i++) {
        tensor_replace(&d, tensor_binary(&t->c, OP_multiply, d, d));
        tensor_settle(&t->c, d);
    }
    CHECK(!mentions(t, "kernel"), "%s", t->text);
    tensor_release(d);
}

static void test_picks_do_not_force_a_copy(Trial *t) {
    Tensor *a = random_tensor(&t->c, &t->random, DT_F32, &(Shape){1, {5000}});
    const float *home = tensor_elements(&t->c, a), first = home[0];
    Tensor *indices = own(t, tensor_iota(&t->c, &(Shape){1, {2}}));
    Tensor *picked = own(t, tensor_gather(&t->c, a, 0, &indices, 1));
    tensor_settle(&t->c, picked);
    tensor_replace(&a, tensor_update(&t->c, a, &(Layout){{1, {3}}, {1}, 0}, DATA(t, 3)));
    CHECK(tensor_elements(&t->c, own(t, a)) == home, "%s", t->text);
    CHECK(*(const float *)tensor_elements(&t->c, picked) == first, "the update changed a pick");
}

static void test_a_running_total_is_not_redone(Trial *t) {
    Tensor *x = tensor_retain(DATA(t, 5000)), *v = tensor_retain(x);
    int deepest = 0;
    for (int i = 0; i < 40; i++) {
        tensor_replace(&v, tensor_binary(&t->c, OP_subtract, v, x));
        tensor_replace(&x, tensor_binary(&t->c, OP_add, x, v));
        tensor_compute(&t->c, x);
        if (v->depth > deepest) deepest = v->depth;
    }
    CHECK(deepest < 8, "the last %d steps were redone at each", deepest);
    tensor_release(x), tensor_release(v);
}

static void test_all_pairs_are_recomputed(Trial *t) {
    Tensor *pairs = MAP(t, sqrt, MAP(t, abs, MAP(t, subtract, DATA(t, 8192, 1), DATA(t, 8192))));
    for (int axis = 0; axis < 2; axis++) tensor_compute(&t->c, FOLD(t, MAX, pairs, axis));
    CHECK(pairs->kind != NODE_DATA, "%s", t->text);
}

static void test_coupled_variables_share_kernels(Trial *t) {
    Tensor *a = tensor_retain(DATA(t, 5000)), *b = tensor_retain(DATA(t, 5000));
    for (int i = 0; i < 1000; i++) {
        tensor_replace(&a, tensor_binary(&t->c, OP_subtract, a, b));
        tensor_settle(&t->c, a);
        tensor_replace(&b, tensor_binary(&t->c, OP_add, b, a));
        tensor_settle(&t->c, b);
    }
    CHECK(mentions(t, "kernel") < 40, "%d kernels", mentions(t, "kernel"));
    tensor_release(a), tensor_release(b);
}

static bool compare_piece(Ctx *c, void *state, const void *bytes, size_t size) {
    const char **expected = state;
    *expected += size;
    return memcmp(*expected - size, bytes, size) == 0 || refuse(c, ERR_VALUE, "a piece differs");
}

static void test_streaming_gives_the_same_bytes(Trial *t) {
    Tensor *x = DATA(t, 1, 1100, 1000);
    for (int form = 0; form < 4; form++) {
        Tensor *twins[2];
        for (int i = 0; i < 2; i++)
            twins[i] = form == 0   ? MAP(t, sin, x)
                       : form == 3 ? own(t, tensor_permute(&t->c, x, (int[]){2, 0, 1}))
                                   : MAP(t, divide, x, FOLD(t, SUM, MAP(t, abs, x), form));
        const char *start = tensor_elements(&t->c, twins[0]), *expected = start;
        CHECK(tensor_stream(&t->c, twins[1], compare_piece, &expected) &&
                  expected == start + node_bytes(x),
              "form %d", form);
        CHECK(twins[1]->kind != NODE_DATA, "form %d was stored whole", form);
    }
}

/* The known answer for a zero counter and key, from the authors' Random123 library. */
static void test_philox(Ctx *c, const char *isa) {
    Tensor *t = tensor_iota(c, &(Shape){1, {100}});
    tensor_replace(&t, tensor_binary(c, OP_philox, t, t));
    const uint64_t *words = tensor_elements(c, t);
    static uint64_t last;
    CHECK(words[0] == 0xe169c58d6627e8d5 && (!last || words[99] == last), "%s", isa);
    last = words[99];
    tensor_release(t);
}

/* Fails each allocation in turn. What failed must still be computable, with the right value. */
static void test_failures_lose_nothing(Trial *t) {
    for (uint64_t seed = 0; seed < 60; seed++) {
        Builder plain = {&t->c, .eager = true};
        build_graph(&plain, seed, 300);
        for (long nth = 0, done = 0; !done; nth++) {
            Builder fused = {&t->c, .eager = false};
            build_graph(&fused, seed, 300);
            if (nth == 0) interrupt_request();
            mem_fail_at(nth);
            done = tensor_compute(&t->c, fused.held[0]) && nth > 0;
            mem_fail_at(0);
            keep_going(&t->c);
            CHECK(failed(&t->c) == !done, "seed %d: failure %ld is not reported", (int)seed, nth);
            error_clear(&t->c);
            for (int i = 0; i < HELD; i++)
                CHECK(first_difference(&t->c, fused.held[i], plain.held[i]) < 0,
                      "seed %d, failure %ld", (int)seed, nth);
            release_graph(&fused);
        }
        release_graph(&plain);
    }
}

int main(void) {
    static void (*const tests[])(Trial *) = {test_distances_are_not_stored,
                                             test_softmax_is_one_kernel,
                                             test_siblings_share_a_pass,
                                             test_a_slice_computes_only_itself,
                                             test_what_is_often_needed_gets_stored,
                                             test_a_loop_stays_small_and_compiles_once,
                                             test_updates_are_in_place,
                                             test_appends_seldom_copy,
                                             test_a_stored_constant_still_broadcasts,
                                             test_appends_between_updates_seldom_copy,
                                             test_views_of_a_broadcast_are_not_stored,
                                             test_terms_of_a_long_sum_are_not_stored,
                                             test_a_map_reuses_only_what_dies,
                                             test_summaries_do_not_keep_their_arrays,
                                             test_a_total_does_not_keep_its_terms,
                                             test_reuse_is_not_mistaken_for_memory,
                                             test_picks_do_not_force_a_copy,
                                             test_a_running_total_is_not_redone,
                                             test_all_pairs_are_recomputed,
                                             test_coupled_variables_share_kernels,
                                             test_streaming_gives_the_same_bytes,
                                             test_failures_lose_nothing};
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        Trial trial;
        begin(&trial);
        tests[i](&trial);
        end(&trial);
    }
    for_each_isa(test_philox);
    return check_report();
}
