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
#include "lang/files.h"
#include "lang/interp.h"

/* Every trial repeats the work of those before it, so arrays are only a few parts long, and a case
 * does one thing. */
#define SMALL "x = f64(arange(2600)).reshape(325, 8) - 99"
#define MATRIX "x = f64(arange(9000)).reshape(1125, 8)" /* its file is mapped */
#define SPARSE "t = sparse(coo([1, 0, 1], [0, 1, 0], [1.0, 2, 3], (2, 2)), 'csc')"
enum { BELOW_SMALL = 32 << 10, BELOW_MATRIX = 104 << 10 };

typedef struct {
    const char *setup; /* runs undisturbed; what it leaves pending is computed under the fault */
    const char *program;
    const char *output; /* a file that the program replaces */
    const char *piped;  /* a file that comes through standard input */
    /* Whether that is x, used while it arrives, and if so whether the result is held. */
    enum { NO_X, X_IS_KEPT, X_PASSES } feed;
} Case;

static const Case programs[] = {
    {.setup = "fn f(n) = (n, str(n)) if n < 2 else f(n - 1) + f(n - 2)",
     .program = "{[k]: f(3) for k in 'ab'}"},
    {.setup = "r = {w: [1.0, 2.0] * 3, t: (1, 'a')}",
     .program = "s = r; s.w[0] += 1; (s == r, f'{s.w:.1f} {r}')"},
    {.setup = "v = [1.0, 2]; for i in range(120) { v += v }",
     .program = "w = v; for i in range(20) { w += w }; w"},
    {.setup = "y = tanh(arange(40000.0))", .program = "max(y)"}, /* on both threads */
    {.setup = "y = eval(u8(arange(66000) // 300)); z = searchsorted(sort(y), y[:2000])",
     .program = "z"},
    {.setup = "k = eval(ones(2, 128, 130, dtype=f32)); w = eval(f16(k[0]))",
     .program = "d = k; d[1, :, [3]] = 2; d[1, 0] @ w.T"},
    {.setup = "fn f(p) { a = p.w * p.k; a[[0, 0]] = a[1:]; sum(max(a[a > 0]) * outer(a, a) @ a) }",
     .program = "value_and_grad(f)({w: [1.0, 2, 3], k: 2})"},
    {.program = "jacobian(fn(a) = concat((sin(a), a[[0]])))([1.0, 2]), hessian(sin)(1)"},
    {.setup = "m = [[1, 2], [-3, 1]]",
     .program = "vmap(fn(a, i) = a[i])(m, [1, 0]), vmap(fn(a) = a[a > 0][0])(m)"},
    {.setup = "w = [1.0, 2] * 2; f = compile(fn(a) = {y: a @ w * a} if a[0] > 0 else a)",
     .program = "f([1, 2]), f([2, 3]), f([-1, 0])"},
    {.setup = "r = compare({w: [1], k: 'a'}, {w: [2]})", .program = "str(r)"},
    {.program = "compare({k: 'a'}, {k: 'b', n: 1})"},
    {.setup = "y = rfft2(ones(8, 8))", .program = "y"},
    {.setup = SPARSE, .program = "compile(fn(m) = m + m)(t)"},
    {.setup = SPARSE, .program = "str(t @ t)"},
    {.setup = SPARSE, .program = "t @ [1, 2]"},
    {.setup = "y = lstsq([[1.0, 2], [3, 5], [1, 0]], [1, 2, 3])[0]", .program = "y"},
    {.setup = "a = eval(eye(2) + 1); b = ones(3, 2)", .program = "vmap(fn(v) = solve(a, v))(b)"},
    /* Whichever thread the fault strikes, it is reported once and the work can be finished. */
    {.setup = "y = tanh(arange(40000.0)); s = sum(y); z = y / s",
     .program = "async_eval((y, s)); async_eval(z); wait(z)"},
    {.setup = SMALL "; y = concat((x, x.T.T * 2)); y[0, 0] = 7; y[[1, 7]] = 0; z = cumsum(y.T @ y)",
     .program = "async_eval(z)"},
};

/* These run whole, and again in parts. */
static const Case computations[] = {
    {.setup = SMALL, .program = "d = x - max(x, 0); d / sum(d * d, 0)"},
    {.setup = SMALL "; y = softmax(x)", .program = "(sum(y), max(y), y.T)"},
    {.setup = SMALL, .program = "cumsum(x, axis=0)"},
    {.setup = SMALL, .program = "x[x[:, 0] > 0]"},
    {.setup = SMALL, .program = "x.T @ x"},
    {.setup = SMALL "; y = rfft(x[:, :3], 514, axis=0)", .program = "y"},
    {.setup = SMALL "; y = fft(x)", .program = "y"},
    {.setup = SMALL "; y = histogram(x, 3, (0, 1))[0]", .program = "y"},
    {.setup = "y = argsort(eval(arange(700.0)))", .program = "y"},
    {.setup = "y = topk(eval(arange(700.0)), 3)[1]", .program = "y"},
    {.setup = "y = median(eval(arange(700.0)))", .program = "y"},
    {.setup = SMALL "; y = x * 2; y[5] = 1", .program = "z = y; z[[1, 7]] = 0; z"},
    {.setup = SMALL, .program = "concat((x[::-1], x[[3, 300]]))"},
    {.setup = SMALL, .program = "eval(i4(x % 7))[1:]"},
    {.setup = SMALL, .program = "eval(broadcast_to(i4(concat((x, x))), (2, 650, 8)))"},
    {.setup = SMALL, .program = "m = async_eval(max(x[0])); async_eval(x[[3, 300]] / m + x[0])"},
};

/* Each writer makes the file that the readers after it take. */
static const Case files[] = {
    {.setup = MATRIX, .program = "save('a.npy', x)", .output = "a.npy"},
    {.program = "tanh(load('a.npy'))"},
    {.setup = "s = sparse(eye(2))", .program = "save('s.npz', s)", .output = "s.npz"},
    {.program = "load('s.npz')"},
    {.program = "load('-')", .piped = "a.npy"},
    {.program = "x - sum(x)", .piped = "a.npy", .feed = X_IS_KEPT},
    {.program = "x * 2", .piped = "a.npy", .feed = X_PASSES},
    {.setup = "x = load('a.npy')",
     .program = "save('a.npy.gz', (x[:500] > 0, 1))",
     .output = "a.npy.gz"},
    {.program = "load('a.npy.gz')"},
    {.program = "save('a.png', eye(3))", .output = "a.png"},
    {.program = "load('-')", .piped = "a.png"},
    {.program = "plot(1, {a: 2}, width=160, height=160, file='p.png')", .output = "p.png"},
    {.setup = MATRIX, .program = "save('a.npz', {w: x, n: {k: 2}})", .output = "a.npz"},
    {.setup = "r = load('a.npz')", .program = "r"},
    {.program = "load('-')", .piped = "a.npz"},
    {.setup = "x = ones(9000)",
     .program = "save('b.npz', {w: x, k: 2}, compress=true)",
     .output = "b.npz"},
    {.program = "load('b.npz').w * 2"},
    {.setup = MATRIX,
     .program = "save('a.safetensors', {w: x, h: f16(x[0])})",
     .output = "a.safetensors"},
    {.program = "load('a.safetensors')"},
    {.program = "load('-')", .piped = "a.safetensors"},
    {.setup = MATRIX, .program = "save('a.bin', x)", .output = "a.bin"},
    {.program = "load('a.bin', dtype=f64, shape=(-1, 8))"},
    {.setup = SMALL, .program = "save('a.csv', {s: x[:60, 0], n: arange(60)})", .output = "a.csv"},
    {.program = "load('a.csv', columns=true)"},
    {.program = "load('-')", .piped = "a.csv"},
    {.setup = SMALL, .program = "save('a.json', {w: x[:5], s: ('a', none)})", .output = "a.json"},
    {.program = "load('a.json')"},
};

static Value run(Interp *interp, const char *text) {
    ParsedProgram *program = interp_parse(interp, "<test>", text, strlen(text), NULL);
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

static Value run_on_arriving_x(Ctx *c, Interp *interp, const char *program) {
    Reader *reader = file_open(c, interp_session(interp), "-");
    Value x, v = FAILURE;
    if (reader && file_next(c, reader, &x) && interp_bind(interp, "x", x)) {
        v = run(interp, program);
        interp_bind(interp, "x", NONE);
    }
    file_close(reader);
    return v;
}

/* Runs the program, unless that has already given `*v`, and computes its value and its output. */
static bool evaluate(Ctx *c, Interp *interp, const Case *test, Value *v, Digest *all) {
    if (!value_ok(*v)) {
        if (test->piped) pump_start(test->piped);
        *v = test->feed ? run_on_arriving_x(c, interp, test->program) : run(interp, test->program);
    }
    *all = digest_file(test->output);
    if (test->feed != X_PASSES) return digest_value(c, all, *v);
    Value taken = *v;
    *v = FAILURE;
    return digest_taking(c, all, taken);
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
    /* A piece of a pipe is lost if the fault strikes while it is written to disk. */
    bool lost = struck && test->feed == X_IS_KEPT && c->error.kind == ERR_INPUT;
    CHECK(ok ? digest == *expected : lost, "%s: the value differs. %s", at, c->error.message);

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
        long nth = 1, step = strstr(test->program, "async") ? 1 : THINNING;
        while (try_case(test, &faults[i], nth, &expected)) nth += step;
        CHECK(nth > 1, "`%s` met no %s", test->program, faults[i].chance);
    }
    CHECK(free_descriptors() == descriptors, "`%s` leaves files open", test->program);
}

int main(void) {
    char folder[] = "/tmp/tns-faults-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) || setenv("TMPDIR", folder, true)) return 1;
    signal(SIGPIPE, SIG_IGN);
    threads_set_count(2);
    for (size_t i = 0; i < COUNT_OF(programs); i++) try_every_fault(&programs[i], 0);
    for (size_t i = 0; i < COUNT_OF(computations); i++) {
        try_every_fault(&computations[i], 0);
        try_every_fault(&computations[i], BELOW_SMALL);
    }
    for (size_t i = 0; i < COUNT_OF(files); i++) try_every_fault(&files[i], BELOW_MATRIX);
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (files[i].output) unlink(files[i].output);
    CHECK(!rmdir(folder), "files were left in %s", folder);
    return check_report();
}
