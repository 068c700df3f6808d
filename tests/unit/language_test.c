/* The interpreter through its interface: no failed allocation leaks, errors keep variables, and
 * programs tell the command line what they need. */
#include <string.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "check.h"
#include "lang/interp.h"
#include "plan/engine.h"

static ParsedProgram *parse(Interp *interp, const char *text, bool *incomplete) {
    return interp_parse(interp, "<test>", text, strlen(text), incomplete);
}

static Value run(Interp *interp, const char *text) {
    ParsedProgram *program = parse(interp, text, NULL);
    Value result = program ? interp_run(interp, program) : FAILURE;
    program_free(program);
    return result;
}

static bool is_true(Value v) {
    value_release(v);
    return v.kind == V_BOOL && v.integer;
}

/* Each gives true. */
static const char *const programs[] = {
    "fn f(a, b=2, *c) { for i in range(a) { b *= 2 ** 40 }; return b, c }; f(2, 1, 'x')[0] > "
    "1j.real",
    "fn make(k) { fn go(n) = k if n == 0 else go(n - 1); go }; make('a')(3) + 'b' == 'ab'",
    "r = {[f'k{i:02d}']: (i, {v: 0.5}) for i in range(12) if i}; s = r; s.k01[1].v += 1\n"
    "t = map(fn(a, b) = a - b, s * 2, r); t.k01[1].v == 2.5 and len(items(t)) == 11",
    "t = (); for k, v in zip('ab', (1, 2)) { t = append(t, k) }; a, *b = (*t, 3); b == ('b', 3)",
    "fn f(a: float[n, ...]) -> any[n] = softmax(a); p = {w: [1.0, 1.0]}; p.w[0] -= 0\n"
    "f'{stack((p, p)).w[1].f():,.2f}' == '[0.50, 0.50]' and 0 < int('1') < 2",
    "x = arange(6).reshape([2, 3]); x[[1, 0], 1:] = x[x[:, 0] > -1, :2]; x[x > 4] = 0; x[:, [true, "
    "false, true]] += 1\n"
    "int(sum(append(x, range(3))[::-1].T @ [1, 1, 1])) == 18",
    "x = [1, 2]; y = concat([x, x * 2], axis=0); int(cumsum(repeat(y, y))[-1]) == 25",
    "seed(1); int(sum(randperm(3)) + sum(multinomial([0, 1], 2, true))) == 5",
    "replace(str((1, 'a')), 'a', 'b')[::-1] == ')\"b\" ,1('",
};

/* Runs the program with its nth allocation failing. False once it needs fewer than n. */
static bool run_failing(const char *text, long nth) {
    Ctx c = {0};
    long before = mem_live_blocks();
    if (!CHECK(engine_start(&c, NULL), "%s", c.error.message)) return false;
    mem_fail_at(nth);
    Interp *interp = interp_new(&c);
    bool passed = interp && is_true(run(interp, text));
    mem_fail_at(0);
    bool ran_out = c.error.kind == ERR_MEMORY;
    CHECK(passed != ran_out, "allocation %ld of `%s`: %s", nth, text, c.error.message);
    interp_free(interp);
    engine_stop(&c);
    CHECK(mem_live_blocks() == before, "allocation %ld of `%s` leaks", nth, text);
    return ran_out;
}

static void test_failed_allocations(void) {
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        long nth = 1;
        while (run_failing(programs[i], nth)) nth++;
        CHECK(nth > 20, "`%s` met only %ld allocations", programs[i], nth);
    }
}

static void test_errors_keep_variables(Ctx *c, Interp *interp) {
    static const char *const mistakes[] = {
        "r.l[1].w[9] = 1", "r.l[5] = 1", "r += 'a'", "r = r.missing", "r.l[1].w += 0.5", "r = (",
    };
    value_release(run(interp, "r = {l: (1, {w: [1, 2]})}; kept = str(r)"));
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        CHECK(!value_ok(run(interp, mistakes[i])), "`%s` ran", mistakes[i]);
        error_clear(c);
        CHECK(is_true(run(interp, "str(r) == kept")), "`%s` changed r", mistakes[i]);
    }
    interrupt_request();
    CHECK(!value_ok(run(interp, "while true { }")) && c->error.kind == ERR_INTERRUPT, "no stop");
    error_clear(c);
    CHECK(is_true(run(interp, "str(r) == kept")), "an interrupt changed r");
}

static void test_incomplete(Ctx *c, Interp *interp) {
    static const struct {
        const char *text;
        bool incomplete;
    } cases[] = {
        {"1 +\n", true},  {"f(1,\n", true},   {"fn f() {\n", true}, {"a =", true},
        {"1 + )", false}, {"'open\n", false}, {"if a\n", false},    {"break", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        bool incomplete;
        ParsedProgram *program = parse(interp, cases[i].text, &incomplete);
        CHECK(!program && incomplete == cases[i].incomplete, "%s", cases[i].text);
        program_free(program);
        error_clear(c);
    }
}

static void test_uses_of_x(Ctx *c, Interp *interp) {
    static const struct {
        const char *text;
        bool mentions, reads_first;
    } cases[] = {
        {"x + 1", true, true},
        {"x = x * 2", true, true},
        {"x[0] = 1", true, true},
        {"x = 1; x", true, false},
        {"for x in range(2) { print(x) }", true, false},
        {"fn f() = x; fn g() = f(); y = g(); x = 1", true, true},
        {"fn f() = x; fn g() = 1; x = g(); f()", true, false},
        {"map(fn(v) = v + x, r)", true, true},
        {"fn f(x) = x; f({x: 1}.x)", false, false},
        {"arg('x', 1)", true, false},
        {"arg('y', 1)", false, false},
        {"arg(name)", true, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ParsedProgram *program = parse(interp, cases[i].text, NULL);
        if (!CHECK(program, "%s", c->error.message)) return;
        CHECK(program_mentions(program, "x") == cases[i].mentions, "%s", cases[i].text);
        CHECK(program_reads_first(program, "x") == cases[i].reads_first, "%s", cases[i].text);
        program_free(program);
    }
}

static void test_literals(Ctx *c, Interp *interp) {
    static const struct {
        const char *text;
        ValueKind kind;
    } cases[] = {
        {"-0.1", V_FLOAT},      {"true", V_BOOL},   {"[1,2]", V_ARRAY}, {"f32", V_DTYPE},
        {"1-2j", V_COMPLEX},    {"(2,3)", V_TUPLE}, {"-inf", V_FLOAT},  {"a.npy", V_FAILURE},
        {"2026-12", V_FAILURE}, {"1#a", V_FAILURE}, {"", V_FAILURE},    {"0.1/a", V_FAILURE},
        {"exit()", V_FAILURE},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Value v = interp_literal(interp, cases[i].text);
        CHECK(v.kind == cases[i].kind && !failed(c), "%s", cases[i].text);
        value_release(v);
    }
}

int main(void) {
    test_failed_allocations();

    Ctx c = {0};
    Interp *interp = engine_start(&c, NULL) ? interp_new(&c) : NULL;
    if (CHECK(interp, "%s", c.error.message)) {
        test_errors_keep_variables(&c, interp);
        test_incomplete(&c, interp);
        test_uses_of_x(&c, interp);
        test_literals(&c, interp);
    }
    interp_free(interp);
    engine_stop(&c);
    return check_report();
}
