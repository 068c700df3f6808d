/* Which lines the time goes to, by clocks that count events. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "check.h"
#include "cli/profile.h"
#include "lang/interp.h"
#include "plan/engine.h"

static struct {
    FILE *stream;
    char *text;
    size_t length;
} explained;

static double count_kernels(void) {
    fflush(explained.stream);
    double count = 0;
    for (const char *at = explained.text; (at = strstr(at, "kernel ")); at++) count++;
    return count;
}

static double count_readings(void) {
    static double readings;
    return readings++;
}

static Text table;

static void profile_with(double (*clock)(void), const char *text) {
    Profile profile = {.clock = clock};
    Ctx *c = &(Ctx){.profile = &profile};
    Interp *interp = engine_start(c, explained.stream) ? interp_new(c) : NULL;
    if (!interp) abort();
    profile_resume(&profile);
    ParsedProgram *program = interp_parse(interp, "<test>", text, strlen(text), NULL);
    if (program) value_release(interp_run(interp, program));
    profile_move(c, (Span){0});
    text_free(&table);
    CHECK(!failed(c) && profile_table(c, &table, &profile, interp_sources(interp)), "%s: %s", text,
          c->error.message);
    program_free(program);
    interp_free(interp);
    engine_stop(c);
    profile_free(&profile);
}

/* The percentage in a line's row, or 0 if it has none. */
static double share(int line) {
    char place[32];
    snprintf(place, sizeof place, "%%  <test>:%d ", line);
    const char *end = strstr(table.bytes, place);
    return end ? strtod(end - strlen("100.0"), NULL) : 0;
}

static void test_a_kernel_is_shared_by_cost(void) {
    profile_with(count_kernels, "a = arange(9000.0) + 1\n"
                                "b = sin(a)\n"
                                "c = b + 1\n"
                                "eval(c)");
    CHECK(share(2) > 50 && share(1) > 0 && share(3) > 0 && share(4) == 0, "%s", table.bytes);
    CHECK(strstr(table.bytes, "profile: 1000.000 ms in all\n"), "%s", table.bytes);
    CHECK(strstr(table.bytes, "b = sin(a)") < strstr(table.bytes, "c = b + 1"), "%s", table.bytes);
}

static void test_the_library_counts_at_the_call(void) {
    profile_with(count_kernels, "fn f(a) {\n"
                                "    softmax(a)\n"
                                "}\n"
                                "m = ones(40, 40) @ ones(40, 40)\n"
                                "eval(f(m))");
    CHECK(share(2) > 0 && share(4) > 0 && share(2) + share(4) > 99.8, "%s", table.bytes);
}

static void test_a_derivative_counts_at_its_operation(void) {
    profile_with(count_kernels, "fn f(a) {\n"
                                "    b = sin(a)\n"
                                "    sum(b)\n"
                                "}\n"
                                "eval(grad(f)(arange(9000.0)))");
    CHECK(share(2) > 50, "%s", table.bytes);
}

static void test_a_replay_counts_at_the_function(void) {
    profile_with(count_readings, "fn f(a) {\n"
                                 "    b = sin(a)\n"
                                 "    b + 1\n"
                                 "}\n"
                                 "g = compile(f); x = ones(9); for i in range(500) { x = g(x) }");
    CHECK(share(2) > 5 && share(3) > 0, "%s", table.bytes);
}

static void test_parts_keep_their_lines(void) {
    mem_set_limit(64 << 10);
    profile_with(count_kernels, "a = cumsum(arange(30000.0))\n"
                                "b = sin(a)\n"
                                "s = sum(b)\n"
                                "eval(s)");
    mem_set_limit(0);
    CHECK(share(2) > share(3) && share(3) > 0 && share(4) == 0, "%s", table.bytes);
}

static void test_plain_numbers_are_sampled(void) {
    profile_with(count_readings, "s = 0\n"
                                 "for i in range(20000) {\n"
                                 "    s = s + i * 3 - i * 2 + i * 5 - i * 7 + i * 4 - i * 6\n"
                                 "    t = s - i\n"
                                 "}");
    CHECK(share(3) > 50 && share(4) > 2 && share(1) < 1, "%s", table.bytes);
}

int main(void) {
    if (!(explained.stream = open_memstream(&explained.text, &explained.length))) return 1;
    test_a_kernel_is_shared_by_cost();
    test_the_library_counts_at_the_call();
    test_a_derivative_counts_at_its_operation();
    test_a_replay_counts_at_the_function();
    test_parts_keep_their_lines();
    test_plain_numbers_are_sampled();
    text_free(&table);
    fclose(explained.stream);
    free(explained.text);
    CHECK(!mem_live_blocks(), "a leak");
    return check_report();
}
