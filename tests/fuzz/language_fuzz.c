/* Runs the input as a program, then shows its value and computes all of it. No file is in reach. */
#include "tests/unit/digest.h"
#include "trial.h"

enum { MOST_POLLS = 600 };

/* In place of load, save and glob. */
const Builtin file_builtins[] = {{0}};

static Value run(Trial *trial, const char *program, size_t length) {
    Program *parsed = interp_parse(trial->interp, "<fuzz>", program, length, NULL);
    Value v = parsed ? interp_run(trial->interp, parsed) : FAILURE;
    program_free(parsed);
    require(value_ok(v) != failed(&trial->c), "a program gives a value or an error");
    return v;
}

static bool show(Ctx *c, Value v) {
    Text text = {0};
    bool ok = display_as(c, &text, v, SHOW_TYPED);
    text_free(&text);
    return ok;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (memmem(data, size, "import", strlen("import"))) return 0;
    Trial trial;
    trial_begin(&trial);
    interrupt_at(MOST_POLLS);
    Value v = run(&trial, (const char *)data, size);
    trial_conclude(&trial, value_ok(v) && show(&trial.c, v));
    interrupt_at(MOST_POLLS);
    if (value_ok(v)) trial_conclude(&trial, digest_value(&trial.c, &(Digest){0}, v));
    value_release(v);
    trial_end(&trial);
    return 0;
}
