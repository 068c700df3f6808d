/* Checks the input as a program, runs it, shows its value and computes all of it. No file is in
 * reach. A value that comes on a tight budget must have the same bits on an ample one. */
#include "lang/check/check.h"
#include "tests/unit/digest.h"
#include "trial.h"

enum { MOST_POLLS = 600, MOST_CHECKED_POLLS = 20000 };

static Value run(Trial *trial, const char *program, size_t length) {
    ParsedProgram *parsed = interp_parse(trial->interp, "<fuzz>", program, length, NULL);
    Value v = parsed ? interp_run(trial->interp, parsed) : FAILURE;
    program_free(parsed);
    require(value_ok(v) != failed(&trial->c), "a program gives a value or an error");
    return v;
}

static bool mentions(const char *program, size_t length, const char *word) {
    return memmem(program, length, word, strlen(word));
}

static bool show(Ctx *c, Value v) {
    Text text = {0};
    bool ok = display_as(c, &text, v, SHOW_TYPED);
    text_free(&text);
    return ok;
}

static bool compute(const char *program, size_t length, Budget budget, Digest *digest) {
    Trial trial;
    trial_begin(&trial, budget);
    interrupt_at(MOST_POLLS);
    Value v = run(&trial, program, length);
    trial_conclude(&trial, value_ok(v) && show(&trial.c, v));
    interrupt_at(MOST_POLLS);
    bool ok = value_ok(v) && trial_conclude(&trial, digest_value(&trial.c, digest, v)) == ERR_NONE;
    value_release(v);
    trial_end(&trial);
    return ok;
}

static void check(const char *program, size_t length) {
    Trial trial;
    trial_begin(&trial, AMPLE);
    require(check_begin(trial.interp), "a check starts");
    interrupt_at(MOST_CHECKED_POLLS);
    Check *k = interp_session(trial.interp)->check;
    Value type = check_conclude(k, run(&trial, program, length), NULL, NULL);
    check_end(trial.interp);
    trial_conclude(&trial, value_ok(type));
    value_release(type);
    trial_end(&trial);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *program = (const char *)data;
    static const char *const reach_files[] = {"import", "load", "save", "glob", "file", "png"};
    for (size_t i = 0; i < COUNT_OF(reach_files); i++)
        if (mentions(program, size, reach_files[i])) return 0;
    check(program, size);
    Digest tight = 0, ample = 0;
    if (!compute(program, size, TIGHT, &tight)) return 0;
    /* The clock moves, and a product that is computed in parts is rounded otherwise. */
    static const char *const unsteady[] = {"now", "@", "matmul", "dot"};
    for (size_t i = 0; i < COUNT_OF(unsteady); i++)
        if (mentions(program, size, unsteady[i])) return 0;
    require(!compute(program, size, AMPLE, &ample) || tight == ample,
            "the budget changes no value");
    return 0;
}
