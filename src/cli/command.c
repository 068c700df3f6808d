#include "cli/command.h"

#include <string.h>
#include <unistd.h>

#include "cli/inputs.h"
#include "cli/repl.h"
#include "cli/results.h"
#include "cli/standard_output.h"
#include "cli/summary.h"
#include "io/input.h"
#include "lang/check/check.h"
#include "lang/files.h"
#include "plan/async.h"

/* Reports a file that cannot be read, and goes on to the next. */
static int summarise(Inputs *in) {
    Ctx *c = in->c;
    int count = in->options->argument_count, status = 0;
    Summary summary = {0};
    for (int i = 0; i < (count ? count : 1) && !failed(c); i++) {
        const char *path = count ? in->options->arguments[i].text : "-";
        Value v = inputs_read_path(in, path);
        if (value_ok(v)) summary_add(c, &summary, path, v, count > 1);
        value_release(v);
        if (failed(c) && c->error.kind != ERR_INTERRUPT) status = interp_report(in->interp, stderr);
    }
    Text table = {0};
    if (!failed(c) && summary_text(c, &summary, &table)) standard_output_write(c, &table);
    text_free(&table);
    summary_free(&summary);
    return status;
}

static ParsedProgram *parse_standard_input(Inputs *in) {
    Input input = {0};
    bool opened = inputs_take_stdin(in) && input_open(in->c, &input, "-");
    Buffer *text = opened ? input_take_rest(in->c, &input) : NULL;
    ParsedProgram *program =
        text ? interp_parse(in->interp, "<stdin>", text->data, text->size, NULL) : NULL;
    buffer_release(text);
    input_close(&input);
    return program;
}

/* NULL, with no error, if there is no program. */
static ParsedProgram *parse_program(Inputs *in) {
    const char *text = in->options->program, *script = in->options->script;
    if (text) return interp_parse(in->interp, "<program>", text, strlen(text), NULL);
    if (!script) return NULL;
    return strcmp(script, "-") ? interp_parse_file(in->interp, script) : parse_standard_input(in);
}

/* The variables go before the result is computed, since an input that nothing else can reach need
 * not be kept as it streams. A failure in the background must come before the result is written. */
static Value run_program(const Inputs *in, const ParsedProgram *program) {
    Value result = interp_run(in->interp, program);
    if (!value_ok(result) || in->options->interactive) return result;
    interp_forget(in->interp);
    if (!async_join(in->c)) value_replace(&result, FAILURE);
    return result;
}

static bool run_for_each_array(Inputs *in, const ParsedProgram *program, Results *results) {
    Ctx *c = in->c;
    Reader *reader = inputs_take_stdin(in) ? file_open(c, results->session, "-") : NULL;
    if (!reader) return false;
    results->more_may_follow = true;
    for (Value x; file_next(c, reader, &x) && value_ok(x);) {
        value_replace(&x, tuple_of(c, &x, 1));
        bool bound = value_ok(x) && inputs_bind(in, x);
        value_release(x);
        Value result = bound ? run_program(in, program) : FAILURE;
        if (value_ok(result)) file_check_unused(c, reader);
        if (!results_add(c, results, result)) break;
        c->here = (Span){0};
    }
    file_close(reader);
    return !failed(c);
}

static bool wants_output(const Options *o) { return o->output || o->format || o->test || o->check; }

/* With no program, the inputs themselves are the result. */
static bool run_once(Inputs *in, const ParsedProgram *program, Results *results) {
    if ((program || in->options->interactive) && !inputs_bind(in, in->plain)) return false;
    if (program) {
        inputs_release(in);
        return results_add(in->c, results, run_program(in, program));
    }
    if (!wants_output(in->options)) return true;
    const Tuple *plain = in->plain.tuple;
    Value inputs = value_retain(plain->count == 1 ? *plain->items : in->plain);
    inputs_release(in);
    return results_add(in->c, results, inputs);
}

static bool run_on_inputs(Inputs *in, const ParsedProgram *program, Results *results) {
    const Options *options = in->options;
    bool needs_x = program ? program_reads_first(program, "x")
                           : wants_output(options) || !isatty(STDIN_FILENO);
    if (!needs_x || inputs_give_x(in)) return run_once(in, program, results);
    if (isatty(STDIN_FILENO)) {
        refuse(in->c, ERR_VALUE,
               program ? "the program reads x, but there is no input"
                       : "there is no input to convert");
        error_hint(in->c, "name a file, or pipe one in");
        return false;
    }
    if (program && !options->slurp && !options->interactive)
        return run_for_each_array(in, program, results);
    return tuple_push(in->c, in->plain.tuple, inputs_read_path(in, "-")) &&
           run_once(in, program, results);
}

static int run(Inputs *in) {
    Ctx *c = in->c;
    Results results;
    ParsedProgram *program = NULL;
    if (results_open(c, &results, in->options, interp_session(in->interp)))
        program = parse_program(in);
    if (program && results_are_png(&results))
        results.session->picture_at = program_last_statement(program);
    if (!failed(c) && inputs_load(in, in->options->interactive ? NULL : program) &&
        run_on_inputs(in, program, &results))
        results_finish(c, &results);
    results_free(c, &results);
    inputs_release(in);
    program_free(program);
    return results.test_failed;
}

static int check(Inputs *in) {
    if (!check_begin(in->interp)) return 0;
    int status = run(in);
    check_end(in->interp);
    return status;
}

int command_run(Ctx *c, Interp *interp, const Options *options) {
    Inputs inputs = {.c = c, .interp = interp, .options = options};
    if (options->check) return check(&inputs);
    bool has_work = options->program || options->script || wants_output(options);
    bool interactive =
        options->interactive || (!has_work && !options->argument_count && isatty(STDIN_FILENO));
    if (!interactive) return has_work ? run(&inputs) : summarise(&inputs);

    repl_prepare();
    run(&inputs);
    if (error_is_final(c)) return 0;
    if (failed(c)) interp_report(interp, stderr);
    if (!has_work && !options->quiet)
        fputs("Type an expression, :help, or help() for the functions. Ctrl-D leaves.\n", stderr);
    repl_run(c, interp);
    return 0;
}
