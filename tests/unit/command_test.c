/* Whole commands with each fault at its nth chance, for every n: an error, and nothing leaks. */
#include "cli/command.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "check.h"
#include "fault.h"
#include "plan/engine.h"

enum { MOST_WORDS = 8 };

static char *const commands[][MOST_WORDS] = {
    {"tns", "[[1.5, nan], [3, 4]]", "-o", "a.npy"},
    {"tns", "{w: x, n: 2}", "a.npy", "-o", "b.npz"},
    {"tns", "a.npy", "b.npz"},
    {"tns", "a.npy", "b.npz", "-t", "-o", "rows"},
    {"tns", "{s: (s, k), t: str({a: x, b: (x,)})}", "--arg", "s=\n", "k=0.5", "x=a.npy"},
    {"tns", "x > k", "k=0", "--test"},
    {"tns", "x", "--slurp"},
    {"tns", "--check", "x.w[x.n > 0]", "b.npz", "-o", "c.npz"},
    {"tns", "--check", "h = (); for a, *b in zip(x[:int(x[0, 0])]) { h = (*h, {a: a}) }; h"},
    {"tns", "--check", "fn f(a) = (fn() = a) if a else f(not a); t = f(x[0, 0])(); t[()] = 1; t"},
};

/* Runs with a.npy as standard input and no output. Gives whether the failure was met. */
static bool run_failing_at(char *const *words, const Fault *fault, long nth) {
    int count = 0, out = dup(STDOUT_FILENO), err = dup(STDERR_FILENO);
    while (words[count]) count++;
    int in = open("a.npy", O_RDONLY), null = open("/dev/null", O_WRONLY);
    fflush(stdout);
    dup2(in, STDIN_FILENO);
    dup2(null, STDOUT_FILENO);
    dup2(null, STDERR_FILENO);

    Ctx c = {0};
    Options options;
    long live = mem_live_blocks();
    Interp *interp = engine_start(&c, NULL) ? interp_new(&c) : NULL;
    fault->strike_at(nth);
    int status = options_parse(&c, count, words, &options) ? command_run(&c, interp, &options) : 0;
    bool met = fault->has_struck();
    fault->strike_at(0);
    Error error = c.error;
    options_free(&options);
    interp_free(interp);
    engine_stop(&c);

    fflush(stdout);
    dup2(out, STDOUT_FILENO);
    dup2(err, STDERR_FILENO);
    for (int i = 0; i < 4; i++) close((int[]){in, null, out, err}[i]);
    CHECK(mem_live_blocks() == live, "'%s' leaks at %s %ld", words[1], fault->chance, nth);
    CHECK(error.kind == ERR_NONE || (met && error.kind == fault->kind), "'%s' at %s %ld: %s",
          words[1], fault->chance, nth, error.message);
    CHECK(met || status < 2, "'%s' gives status %d", words[1], status);
    return met;
}

int main(void) {
    char folder[] = "/tmp/tns-test-XXXXXX";
    if (!CHECK(mkdtemp(folder) && chdir(folder) == 0, "no temporary folder")) return check_report();
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        for (size_t k = 0; k < COUNT_OF(faults); k++)
            for (long nth = 1; run_failing_at(commands[i], &faults[k], nth);) nth++;
    CHECK(!unlink("a.npy") && !unlink("b.npz") && !unlink("rows") && !rmdir(folder),
          "%s lacks an output, or has a stray file", folder);
    return check_report();
}
