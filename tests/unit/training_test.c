/* Training holds no more memory after many steps than after few. */
#include <string.h>

#include "base/memory.h"
#include "check.h"
#include "lang/interp.h"
#include "plan/engine.h"
#include "tensor/buffer.h"

static const char network[] =
    "seed(1); samples, classes = randn(40, 4, dtype=f32), randint(0, 3, 40)\n"
    "p = f32({w: randn(4, 8), b: zeros(8), v: randn(8, 3)}); state = adam(p); total = 0\n"
    "fn loss(p, rows) = cross_entropy(tanh(samples[rows] @ p.w + p.b) @ p.v, classes[rows])\n"
    "fn learn(p, state, rows) = step(p, grad(loss)(p, rows), state)\n"
    "compiled = compile(learn)";

static const char *const steps[] = {
    "p, state = learn(p, state, randint(0, 40, 10))",
    "p, state = compiled(p, state, randint(0, 40, 10))",
    "state.lr = 1 / (100 + int(state.step)); p, state = compiled(p, state, arange(10))",
    "l, g = value_and_grad(loss)(p, arange(10)); p -= 0.01 * g; total += l",
};

typedef struct {
    long blocks;
    size_t bytes;
} Held;

/* The most that is held after any of `count` runs of the program. */
static Held run(Ctx *c, Interp *interp, const char *text, int count) {
    Held most = {0};
    ParsedProgram *program = interp_parse(interp, "<test>", text, strlen(text), NULL);
    for (int i = 0; program && i < count && !failed(c); i++) {
        value_release(interp_run(interp, program));
        if (mem_live_blocks() > most.blocks) most.blocks = mem_live_blocks();
        if (buffer_live_bytes() > most.bytes) most.bytes = buffer_live_bytes();
    }
    program_free(program);
    return most;
}

static void test_constant_memory(const char *step) {
    enum { FEW = 300, MANY = 4 * FEW };
    Ctx c = {0};
    Interp *interp = engine_start(&c, NULL) ? interp_new(&c) : NULL;
    if (interp) {
        run(&c, interp, network, 1);
        Held early = run(&c, interp, step, FEW), late = run(&c, interp, step, MANY);
        CHECK(late.blocks <= early.blocks + FEW / 10 &&
                  late.bytes <= early.bytes + early.bytes / 10,
              "`%s` grew from %ld blocks and %zu bytes to %ld and %zu", step, early.blocks,
              early.bytes, late.blocks, late.bytes);
    }
    CHECK(!failed(&c), "`%s`: %s", step, c.error.message);
    interp_free(interp);
    engine_stop(&c);
}

int main(void) {
    for (size_t i = 0; i < COUNT_OF(steps); i++) test_constant_memory(steps[i]);
    return check_report();
}
