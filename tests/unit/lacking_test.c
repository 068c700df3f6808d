/* A check reports a dtype that the device lacks, at the code that would make it. */
#include <string.h>

#include "base/memory.h"
#include "check.h"
#include "lang/check/check.h"
#include "lang/interp.h"
#include "plan/run.h"

static const struct {
    const char *program, *culprit, *outcome;
} cases[] = {
    {"a = ones(3, dtype=f32); softmax(a) * 0.5 / sqrt(len(a))", NULL, "f32[3]"},
    {"a = ones(3, dtype=f32); a + f64(a)", "f64(a)", "f64[3]: the device 'narrow' lacks f64"},
    {"a = arange(3); a[a > 0] / 2", "a[a > 0] / 2", "f64[2]: the device 'narrow' lacks f64"},
    {"a = rand(3, dtype=f32); a if a[0] else mean(i32(a))", "mean(i32(a))", "lacks f64"},
    {"a = rand(3, dtype=f32); {w: a[a > 0]} * i64(a[0])", "{w: a[a > 0]} * i64(a[0])", "f64[?]"},
};

static void check_case(Ctx *c, const char *text, const char *culprit, const char *outcome) {
    Interp *interp = interp_new(c);
    ParsedProgram *program = interp_parse(interp, "<test>", text, strlen(text), NULL);
    if (!CHECK(program && check_begin(interp), "%s: %s", text, c->error.message)) return;
    Value type =
        check_conclude(interp_session(interp)->check, interp_run(interp, program), NULL, NULL);
    check_end(interp);
    const char *said = value_ok(type) ? type.string->bytes : c->error.message;
    CHECK(value_ok(type) == !culprit && strstr(said, outcome), "%s: %s", text, said);
    Span at = c->error.span;
    CHECK(!culprit || (at.end - at.start == strlen(culprit) &&
                       !memcmp(text + at.start, culprit, strlen(culprit))),
          "%s: blames bytes %u to %u", text, at.start, at.end);
    error_clear(c);
    value_release(type);
    program_free(program);
    interp_free(interp);
}

int main(void) {
    Ctx c = {0};
    if (!CHECK(engine_start(&c, NULL), "no engine")) return check_report();
    Device narrow = *c.engine->device;
    narrow.site.name = "narrow";
    narrow.dtypes &= ~(1U << DT_F64);
    c.engine->usual = c.engine->device = &narrow;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_case(&c, cases[i].program, cases[i].culprit, cases[i].outcome);
    engine_stop(&c);
    CHECK(!mem_live_blocks(), "%ld blocks leak", mem_live_blocks());
    return check_report();
}
