/* Programs, readers and writers, with the nth allocation failing or an interrupt at the nth poll,
 * for every n. The fault must come back as its own error, leave the old output whole, change no
 * value and leak nothing. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/threads.h"
#include "check.h"
#include "digest.h"
#include "fault.h"
#include "lang/interp.h"

enum { SMALL_BUDGET = 1 << 16 };

typedef struct {
    const char *setup; /* runs undisturbed; what it leaves pending is computed under the fault */
    const char *program;
    const char *output; /* a file that the program replaces */
    const char *piped;  /* a file that comes through standard input */
} Case;

/* Large enough to be mapped, to take whole pages, and to outgrow the small budget. */
#define MATRIX "x = f64(arange(9000)).reshape(1125, 8) - 999"

static const Case cases[] = {
    {.setup = "fn f(n) = (n, str(n)) if n < 2 else f(n - 1) + f(n - 2)",
     .program = "{[k]: f(3) for k in 'ab'}"},
    {.setup = "r = {w: [1.0, 2.0] * 3, t: (1, 'a')}",
     .program = "s = r; s.w[0] += 1; (s == r, f'{s.w:.1f} {r}')"},
    {.setup = "v = [1.0, 2]; for i in range(120) { v += v }",
     .program = "w = v; for i in range(20) { w += w }; w"},
    {.setup = MATRIX, .program = "d = x - max(x, 0); d / sum(d * d, 0)"},
    {.setup = MATRIX "; y = softmax(x)", .program = "(sum(y), max(y), y.T)"},
    {.setup = MATRIX "; y = x[x[:, 0] > 0]", .program = "(cumsum(y, axis=0), x[x[:, 1] > 0])"},
    {.setup = MATRIX, .program = "(x.T @ x, x @ x[0])"},
    {.setup = MATRIX "; y = x * 2; y[5] = 1",
     .program = "z = y; z[[1, 7]] = 0; concat((z, y[::-1]))[[3, 2000]]"},
    {.setup = "y = cumsum(ones(70000, dtype=f32))", .program = "(y[[7]], max(tanh(y)))"},

    /* Each writer makes the file that the readers after it take. */
    {.setup = MATRIX, .program = "save('a.npy', x)", .output = "a.npy"},
    {.program = "tanh(load('a.npy'))"},
    {.program = "x = load('-'); x - sum(x)", .piped = "a.npy"},
    {.setup = "x = load('a.npy')",
     .program = "save('a.npy.gz', (x[:500] > 0, 1))",
     .output = "a.npy.gz"},
    {.program = "load('a.npy.gz')"},
    {.setup = MATRIX, .program = "save('a.npz', {w: x, n: {k: 2}})", .output = "a.npz"},
    {.setup = "r = load('a.npz')", .program = "r"},
    {.program = "load('-')", .piped = "a.npz"},
    {.setup = "x = zeros(9000)",
     .program = "save('b.npz', {w: x, k: 2}, compress=true)",
     .output = "b.npz"},
    {.program = "load('b.npz')"},
    {.setup = MATRIX,
     .program = "save('a.safetensors', {w: x, h: f16(x[0])})",
     .output = "a.safetensors"},
    {.program = "load('a.safetensors')"},
    {.program = "load('-')", .piped = "a.safetensors"},
    {.setup = MATRIX, .program = "save('a.bin', x)", .output = "a.bin"},
    {.program = "load('a.bin', dtype=f64, shape=(-1, 8))"},
    {.setup = MATRIX, .program = "save('a.csv', {s: x[:60, 0], n: arange(60)})", .output = "a.csv"},
    {.program = "load('a.csv', columns=true)"},
    {.program = "load('-')", .piped = "a.csv"},
    {.setup = MATRIX, .program = "save('a.json', {w: x[:5], s: ('a', none)})", .output = "a.json"},
    {.program = "load('a.json')"},
};

static Value run(Interp *interp, const char *text) {
    Program *program = interp_parse(interp, "<test>", text, strlen(text), NULL);
    Value v = program ? interp_run(interp, program) : FAILURE;
    program_free(program);
    return v;
}

static Digest digest_file(const char *path) {
    Digest digest = 0;
    char block[1 << 16];
    int fd = path ? open(path, O_RDONLY) : -1;
    for (ssize_t got; fd >= 0 && (got = read(fd, block, sizeof block)) > 0;)
        digest_bytes(NULL, &digest, block, (size_t)got);
    if (fd >= 0) close(fd);
    return digest;
}

static Digest put_old_file(const char *path) {
    if (!path) return 0;
    unlink(path); /* truncating in place makes some file systems flush */
    FILE *file = fopen(path, "wb");
    if (!file || fputs("old", file) < 0 || fclose(file)) abort();
    return digest_file(path);
}

/* A thread that copies a file into the pipe on standard input. */
static struct {
    pthread_t thread;
    int from, to;
    bool running;
} pump;

static void *pump_file(void *unused) {
    char block[1 << 16];
    for (ssize_t got; (got = read(pump.from, block, sizeof block)) > 0;)
        if (write(pump.to, block, (size_t)got) != got) break;
    close(pump.from);
    close(pump.to);
    return unused;
}

static void pump_stop(void) {
    if (!pump.running) return;
    if (!freopen("/dev/null", "r", stdin) || pthread_join(pump.thread, NULL)) abort();
    pump.running = false;
}

static void pump_start(const char *path) {
    int ends[2];
    pump_stop();
    if (pipe(ends) || dup2(ends[0], STDIN_FILENO) < 0 || close(ends[0])) abort();
    pump.from = open(path, O_RDONLY);
    pump.to = ends[1];
    if (pthread_create(&pump.thread, NULL, pump_file, NULL)) abort();
    pump.running = true;
}

/* Runs the program, unless that has already given `*v`, and computes its value and its output. */
static bool evaluate(Ctx *c, Interp *interp, const Case *test, Value *v, Digest *all) {
    if (!value_ok(*v)) {
        if (test->piped) pump_start(test->piped);
        *v = run(interp, test->program);
    }
    *all = digest_file(test->output);
    return digest_value(c, all, *v);
}

/* Whether the fault struck. With `nth` 0 there is none, and `*expected` is set. */
static bool try_case(const Case *test, const Fault *fault, long nth, Digest *expected) {
    Ctx *c = &(Ctx){0};
    char at[256];
    snprintf(at, sizeof at, "`%s` at %s %ld, with %s", test->program, fault->chance, nth,
             size_text((double)mem_limit()).text);
    Interp *interp = engine_start(c, NULL) ? interp_new(c) : NULL;
    if (!interp) abort();
    interp_session(interp)->quiet = interp_session(interp)->interactive = true;
    if (test->setup) value_release(run(interp, test->setup));
    Digest old = put_old_file(test->output), digest;

    Value v = FAILURE;
    fault->strike_at(nth);
    bool ok = evaluate(c, interp, test, &v, &digest), struck = nth && fault->has_struck();
    fault->strike_at(0);
    CHECK(c->error.kind == (struck ? fault->kind : ERR_NONE) && ok != struck, "%s: got '%s'", at,
          c->error.message);
    CHECK(value_ok(v) || digest_file(test->output) == old, "%s: the old file is lost", at);
    error_clear(c);
    if (!ok) ok = evaluate(c, interp, test, &v, &digest);
    if (!nth) *expected = digest;
    CHECK(ok && digest == *expected, "%s: the value differs. %s", at, c->error.message);

    value_release(v);
    interp_free(interp);
    engine_stop(c);
    pump_stop();
    if (!CHECK(!mem_live_blocks() && !buffer_live_bytes(), "%s: a leak", at)) exit(check_report());
    return struck;
}

static int free_descriptors(void) {
    enum { LOWEST = 64 };
    int count = 0;
    for (int fd = 0; fd < LOWEST; fd++) count += fcntl(fd, F_GETFD) < 0;
    return count;
}

static void try_every_fault(const Case *test, size_t budget) {
    mem_set_limit(budget);
    int descriptors = free_descriptors();
    Digest expected = 0;
    try_case(test, faults, 0, &expected);
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        long nth = 1;
        while (try_case(test, &faults[i], nth, &expected)) nth++;
        CHECK(nth > 1, "`%s` met no %s", test->program, faults[i].chance);
    }
    CHECK(free_descriptors() == descriptors, "`%s` leaves files open", test->program);
}

int main(void) {
    char folder[] = "/tmp/tns-faults-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) || setenv("TMPDIR", folder, true)) return 1;
    signal(SIGPIPE, SIG_IGN);
    threads_set_count(2);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        try_every_fault(&cases[i], 0);
        try_every_fault(&cases[i], SMALL_BUDGET);
    }
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (cases[i].output) unlink(cases[i].output);
    CHECK(!rmdir(folder), "files were left in %s", folder);
    return check_report();
}
