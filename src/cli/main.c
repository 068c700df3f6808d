/* main.c: sets up the process from its options, and turns the outcome into an exit status. */
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/printable.h"
#include "base/progress.h"
#include "base/threads.h"
#include "cli/command.h"
#include "cli/devices.h"
#include "cli/profile.h"
#include "cli/ranks.h"
#include "cli/repl.h"
#include "cli/self_test/self_test.h"
#include "cli/signals.h"
#include "cli/standard_output.h"
#include "plan/async.h"
#include "plan/engine.h"
#include "tensor/map_guard.h"

#define VERSION "0.1.0"

static int run(Ctx *c, Interp *interp, const Options *options) {
    Session *session = interp_session(interp);
    session->quiet = options->quiet;
    session->slurp = options->slurp;
    session->columns = options->columns;
    session->interactive = options->interactive;
    session->random.seeded = options->seeded;
    session->random.seed = options->seed;
    if (options->help)
        options_print_help(stdout);
    else if (options->version)
        puts("tns " VERSION);
    else if (options->devices)
        devices_list(c);
    else if (ranks_meet(c, devices_choose(c, options)))
        return options->self_test ? self_test(c, interp, "tns " VERSION, options->program)
                                  : command_run(c, interp, options);
    return 0;
}

/* What was printed goes out before any message, and losing it is an error even after `exit`, as is
 * a failure in the background. */
static int conclude(Ctx *c, Interp *interp, int status, bool *interrupted) {
    if (c->error.kind == ERR_EXIT) status = interp_report(interp, stderr);
    c->here = (Span){0};
    standard_output_flush(c);
    if (!failed(c)) async_join(c);
    *interrupted = c->error.kind == ERR_INTERRUPT;
    map_guard_check(c);
    return failed(c) && !error_is_final(c) ? interp_report(interp, stderr) : status;
}

static void show_profile(Ctx *c, const Interp *interp) {
    profile_move(c, (Span){0});
    Text table = {0};
    if (profile_table(&(Ctx){0}, &table, c->profile, interp_sources(interp)))
        fputs(table.bytes, stderr);
    text_free(&table);
    profile_free(c->profile);
}

static void say(const char *lead, const char *words) {
    Text safe = {0};
    bool ok = text_add_printable(&(Ctx){0}, &safe, words, strlen(words), PRINTABLE_LINE);
    fprintf(stderr, "%s%s\n", lead, ok ? safe.bytes : "out of memory");
    text_free(&safe);
}

/* For errors that come before there is an interpreter to report them. */
static int complain(const Error *error) {
    say("tns: error: ", error->message);
    if (*error->hint) say("  hint: ", error->hint);
    return 2;
}

static Interp *start(Ctx *c, Options *options) {
    threads_set_count(options->threads);
    mem_set_limit(options->memory);
    if (options->mpi && !ranks_join(c, options)) return NULL;
    progress_enable(!options->quiet);
    return engine_start(c, options->explain ? stderr : NULL) ? interp_new(c) : NULL;
}

int main(int argc, char **argv) {
    signals_install();
    Ctx c = {0};
    Options options;
    Interp *interp = options_parse(&c, argc, argv, &options) ? start(&c, &options) : NULL;
    if (!interp) ranks_defer_error(&c, argc, argv);
    Profile profile = {.clock = clock_seconds};
    if (interp && options.profile) profile_resume(c.profile = &profile);
    int status = interp ? run(&c, interp, &options) : complain(&c.error);
    bool interrupted = false;
    if (interp) {
        status = conclude(&c, interp, status, &interrupted);
        if (c.profile) show_profile(&c, interp);
        interp_free(interp);
    }
    ranks_leave(&c, status);
    if (c.engine) engine_stop(&c);
    options_free(&options);
    if (interrupted) signals_die_interrupted();
    return status;
}
