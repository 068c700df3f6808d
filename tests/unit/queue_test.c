/* Work in the background, on a device whose kernels wait at a gate until the test opens it. */
#include <pthread.h>

#include "base/interrupt.h"
#include "engine.h"
#include "plan/run.h"

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool closed;
    int arrivals;
} gate = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static void set_gate(bool closed) {
    pthread_mutex_lock(&gate.lock);
    gate.closed = closed;
    if (closed) gate.arrivals = 0;
    pthread_cond_broadcast(&gate.changed);
    pthread_mutex_unlock(&gate.lock);
}

static void await_arrival(void) {
    pthread_mutex_lock(&gate.lock);
    while (!gate.arrivals) pthread_cond_wait(&gate.changed, &gate.lock);
    pthread_mutex_unlock(&gate.lock);
}

static bool gated_run(Ctx *c, const Command *command) {
    if (command->kind != COMMAND_LAUNCH) return cpu_device.run(c, command);
    pthread_mutex_lock(&gate.lock);
    gate.arrivals++;
    pthread_cond_broadcast(&gate.changed);
    while (gate.closed) pthread_cond_wait(&gate.changed, &gate.lock);
    pthread_mutex_unlock(&gate.lock);
    return cpu_device.run(c, command);
}

enum { COUNT = 1 << 17, TOTAL_SPAN = 1, GATHER_SPAN };
static const int64_t TOTAL = (int64_t)COUNT * (COUNT - 1) / 2;

static Tensor *counting(Ctx *c) { return tensor_iota(c, &(Shape){1, {COUNT}}); }

/* These take their operands. */

static Tensor *sum_of(Ctx *c, Tensor *t) {
    tensor_replace(&t, tensor_reduce(c, FOLD_SUM, t, 1, false));
    return t;
}

static Tensor *plus(Ctx *c, Tensor *a, Tensor *b) {
    tensor_replace(&a, tensor_binary(c, OP_add, a, b));
    tensor_release(b);
    return a;
}

static Tensor *started(Ctx *c, Tensor *t) {
    CHECK(tensor_settle(c, t) && async_start(c, &t, 1), "%s", c->error.message);
    return t;
}

static bool is_worth(Ctx *c, Tensor *t, int64_t expected) {
    Scalar value;
    return tensor_item(c, t, &value) && value.i64 == expected;
}

static bool fails_at(Ctx *c, ErrorKind kind, uint32_t source) {
    bool as_expected = c->error.kind == kind && c->error.span.source == source;
    error_clear(c);
    return as_expected;
}

static void test_builds_on_what_is_not_there_yet(Ctx *c) {
    set_gate(true);
    Tensor *total = started(c, sum_of(c, counting(c)));
    await_arrival();
    Tensor *twice = started(c, plus(c, tensor_retain(total), tensor_retain(total)));
    Tensor *shifted = started(c, sum_of(c, plus(c, counting(c), tensor_retain(twice))));
    CHECK(async_poll(c) && buffer_is_awaited(node_base(total)->buffer), "it is done too soon");
    set_gate(false);
    CHECK(is_worth(c, shifted, TOTAL + 2 * TOTAL * COUNT), "%s", c->error.message);
    CHECK(is_worth(c, twice, 2 * TOTAL) && is_worth(c, total, TOTAL), "%s", c->error.message);
    tensor_release(total), tensor_release(twice), tensor_release(shifted);
}

static void test_a_bad_index_spoils_only_its_own(Ctx *c) {
    set_gate(true);
    Tensor *few = tensor_iota(c, &(Shape){1, {5}}), *indices = counting(c);
    c->here.source = GATHER_SPAN;
    Tensor *picked = tensor_gather(c, few, 0, &indices, 1);
    c->here.source = 0;
    Tensor *bad = started(c, sum_of(c, picked)), *good = started(c, sum_of(c, counting(c)));
    set_gate(false);
    CHECK(!async_join(c) && fails_at(c, ERR_INDEX, GATHER_SPAN), "the error is lost");
    CHECK(async_join(c), "the error is reported twice");
    for (int i = 0; i < 2; i++)
        CHECK(!is_worth(c, bad, 0) && fails_at(c, ERR_INDEX, GATHER_SPAN), "it has a value");
    Tensor *worse = plus(c, counting(c), bad);
    CHECK(!async_start(c, &worse, 1) && fails_at(c, ERR_INDEX, GATHER_SPAN), "it has a use");
    good = plus(c, counting(c), good);
    good = sum_of(c, good);
    CHECK(is_worth(c, good, TOTAL + TOTAL * COUNT), "%s", c->error.message);
    tensor_release(few), tensor_release(indices), tensor_release(good), tensor_release(worse);
    CHECK(async_poll(c) && !buffer_live_bytes(), "what nobody can use is kept");
}

static void test_an_interrupt_only_puts_it_off(Ctx *c) {
    set_gate(true);
    c->here.source = TOTAL_SPAN;
    Tensor *total = started(c, sum_of(c, counting(c)));
    c->here.source = 0;
    Tensor *twice = started(c, plus(c, tensor_retain(total), total));
    await_arrival();
    interrupt_request();
    set_gate(false);
    CHECK(!async_join(c) && fails_at(c, ERR_INTERRUPT, TOTAL_SPAN), "it went on");
    CHECK(is_worth(c, twice, 2 * TOTAL), "%s", c->error.message);
    tensor_release(twice);
}

static void test_a_loop_stays_within_bounds(Ctx *c) {
    Tensor *t = counting(c);
    size_t most = 0;
    for (int i = 0; i < 150; i++) {
        t = started(c, plus(c, t, counting(c)));
        if (buffer_live_bytes() > most) most = buffer_live_bytes();
    }
    CHECK(most < 48 << 20, "it took %s", size_text((double)most).text);
    t = sum_of(c, t);
    CHECK(is_worth(c, t, 151 * TOTAL), "%s", c->error.message);
    tensor_release(t);
}

static void test_unfinished_work_is_abandoned(Ctx *c) {
    for (int i = 0; i < 3; i++) tensor_release(started(c, plus(c, counting(c), counting(c))));
}

int main(void) {
    static void (*const tests[])(Ctx *) = {
        test_builds_on_what_is_not_there_yet, test_a_bad_index_spoils_only_its_own,
        test_an_interrupt_only_puts_it_off, test_a_loop_stays_within_bounds,
        test_unfinished_work_is_abandoned};
    Device gated = cpu_device;
    gated.run = gated_run;
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        Ctx c = {0};
        if (!engine_start(&c, NULL)) return 1;
        c.engine->usual = c.engine->device = &gated;
        tests[i](&c);
        engine_stop(&c);
        CHECK(!mem_live_blocks() && !buffer_live_bytes() && !interrupt_pending(),
              "test %zu leaves something behind", i);
    }
    return check_report();
}
