#include "cli/self_test/self_test.h"

#include <string.h>

#include "base/memory.h"
#include "base/printable.h"
#include "cli/self_test/maps.h"
#include "cli/standard_output.h"

typedef struct {
    const char *name;
    void (*try_maps)(Score *score); /* or NULL, for those of cases.def */
    enum { PLAINLY, FOR_ERRORS, ON_A_SMALL_BUDGET, WITH_WIDE_INDICES } how;
} Family;

static const Family families[] = {
    {"integers", .try_maps = try_integer_ops},
    {"floats", .try_maps = try_float_ops},
    {"narrow", .try_maps = try_narrow_ops},
    {"casts", .try_maps = try_casts},
    {"layouts", .how = PLAINLY},
    {"random", .how = PLAINLY},
    {"reductions", .how = PLAINLY},
    {"rows", .how = PLAINLY},
    {"products", .how = PLAINLY},
    {"scans", .how = PLAINLY},
    {"gathers", .how = PLAINLY},
    {"scatters", .how = PLAINLY},
    {"masks", .how = PLAINLY},
    {"order", .how = PLAINLY},
    {"resampling", .how = PLAINLY},
    {"windows", .how = PLAINLY},
    {"attention", .how = PLAINLY},
    {"sparse", .how = PLAINLY},
    {"convolution", .how = PLAINLY},
    {"bounds", .how = FOR_ERRORS},
    {"carries", .how = ON_A_SMALL_BUDGET},
    {"wide", .how = WITH_WIDE_INDICES},
    {"large", .how = PLAINLY},
};

typedef struct {
    const char *family, *text;
    DType needs;
    double ulps;
} Case;

static const Case cases[] = {
#define INPUTS(text)
#define CASE(family, needs, ulps, text) {#family, text, DT_##needs, ulps},
#include "cli/self_test/cases.def"
};

static const char inputs[] =
#define INPUTS(text) text
#define CASE(...)
#include "cli/self_test/cases.def"
    ;

typedef struct {
    Interp *interp;
    const char *text;
} Script;

/* NULL with no error, if its result is no array. */
static Tensor *run_script(Ctx *c, const void *state) {
    (void)c;
    const Script *s = state;
    ParsedProgram *program = interp_parse(s->interp, "<self-test>", s->text, strlen(s->text), NULL);
    Value result = program ? interp_run(s->interp, program) : FAILURE;
    Tensor *t = result.kind == V_ARRAY ? tensor_retain(result.array) : NULL;
    value_release(result);
    program_free(program);
    interp_bind(s->interp, "y", NONE); /* so that the result need not be kept whole */
    return t;
}

static void try_case(Score *score, Interp *interp, const Family *family, const Case *one) {
    Trial trial = {0};
    if (!subject_has(score->subject, one->needs)) {
        score->skipped++;
    } else if (trial_run(score, &trial, one->text, run_script, &(Script){interp, one->text})) {
        if (family->how == FOR_ERRORS)
            trial_compare_errors(score, &trial, one->text);
        else
            trial_compare(score, &trial, one->text, (Tolerance){one->ulps, 0}, 0, -1);
    }
    trial_free(&trial);
}

static void try_cases(Score *score, Interp *interp, const Family *family) {
    enum { SMALL_BUDGET = 1 << 18 };
    size_t budget = mem_limit();
    if (family->how == ON_A_SMALL_BUDGET) mem_set_limit(SMALL_BUDGET);
    subject_widen(score->subject, family->how == WITH_WIDE_INDICES);
    for (size_t i = 0; i < COUNT_OF(cases) && !failed(score->c); i++)
        if (!strcmp(cases[i].family, family->name)) try_case(score, interp, family, &cases[i]);
    subject_widen(score->subject, false);
    mem_set_limit(budget);
}

/* Takes `text`, which may hold a driver's words. It goes out at once, lest the driver crash. */
static bool show(Ctx *c, Text *text) {
    Text safe = {0};
    bool ok = !failed(c) &&
              text_add_printable(c, &safe, text->bytes, text->length, PRINTABLE_LINES) &&
              standard_output_write(c, &safe) && standard_output_flush(c);
    text_free(&safe);
    text_free(text);
    return ok;
}

/* Gives the number of failures. */
static int try_family(Ctx *c, Interp *interp, Subject *subject, const Family *family) {
    Score score = {.c = c, .subject = subject};
    if (family->try_maps)
        family->try_maps(&score);
    else
        try_cases(&score, interp, family);
    Text line = {0};
    text_printf(c, &line, "%-12s%6d%8d%9d%12.3g\n%s", family->name, score.passed, score.failures,
                score.skipped, score.worst, score.faults.length ? score.faults.bytes : "");
    show(c, &line);
    text_free(&score.faults);
    return score.failures;
}

static bool choose_families(Ctx *c, const char *wanted, bool *chosen) {
    for (size_t length; *(wanted += strspn(wanted, " ")); wanted += length) {
        length = strcspn(wanted, " ");
        size_t i = 0;
        while (i < COUNT_OF(families) &&
               (strncmp(families[i].name, wanted, length) != 0 || families[i].name[length]))
            i++;
        if (i == COUNT_OF(families)) {
            refuse(c, ERR_VALUE, "the self-test has no family '%.*s'", (int)length, wanted);
            error_hint(c, "man tns-devices lists them");
            return false;
        }
        chosen[i] = true;
    }
    return true;
}

static bool begin(Ctx *c, Interp *interp, const Subject *subject, const char *version) {
    if (subject_use(c, subject, false)) tensor_release(run_script(c, &(Script){interp, inputs}));
    Text heading = {0};
    text_printf(c, &heading, "version:  %s\n", version);
    subject_describe(c, subject, &heading);
    text_puts(c, &heading, "\nfamily      passed  failed  skipped   worst ULP\n");
    return show(c, &heading);
}

int self_test(Ctx *c, Interp *interp, const char *version, const char *wanted) {
    bool chosen[COUNT_OF(families)] = {0};
    bool is_whole = !wanted || !wanted[strspn(wanted, " ")];
    Subject *subject = is_whole || choose_families(c, wanted, chosen) ? subject_find(c) : NULL;
    if (!subject || !begin(c, interp, subject, version)) return 0;
    int failures = 0;
    for (size_t i = 0; i < COUNT_OF(families) && !failed(c); i++)
        if (is_whole || chosen[i]) failures += try_family(c, interp, subject, &families[i]);
    Text verdict = {0};
    text_puts(c, &verdict, subject_remark(subject));
    text_puts(c, &verdict,
              failures ? "\nFAILED: the device differs from the CPU\n"
                       : "\nok: the device agrees with the CPU\n");
    show(c, &verdict);
    return failures > 0;
}
