/* shaders.c: builds Metal's language for this processor, and runs it as a GPU might.
 *
 * Groups run one after another. The threads of one that has barriers are fibers, each run from one
 * barrier to the next. The order of both turns about, and threadgroup memory starts as NaNs, so
 * that a missing barrier gives a wrong result. Subnormal floats are flushed, as on Apple's GPUs. */
#undef _FORTIFY_SOURCE /* which forbids a jump to another stack */
#include <dlfcn.h>
#include <fenv.h>
#include <inttypes.h>
#include <limits.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#include "stand_in.h"

static uint64_t mix(uint64_t hash, uint64_t value) { return (hash ^ value) * 0x100000001b3; }

/* Compiling. The folder SHADER_CACHE keeps each result, named by a hash of its source. */

static bool build(const char *source, const char *library, char *log, size_t log_size) {
    char path[PATH_MAX], command[3 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%d.metal", SHADER_CACHE, (int)getpid());
    FILE *file = fopen(path, "w");
    REQUIRE(file && fputs(source, file) >= 0 && !fclose(file), "%s cannot be written", path);
    snprintf(command, sizeof command, "'%s' '%s' '%s' 2>&1", SHADER_COMPILER, path, library);
    FILE *said =
        obtained(popen(command, "r")); /* NOLINT(cert-env33-c): the paths are the build's */
    log[fread(log, 1, log_size - 1, said)] = '\0';
    bool is_built = pclose(said) == 0;
    if (is_built) unlink(path);
    return is_built;
}

bool shader_compile(Shader *shader, const char *source, char *log, size_t log_size) {
    uint64_t hash = 0xcbf29ce484222325;
    for (const char *at = source; *at; at++) hash = mix(hash, (unsigned char)*at);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%016" PRIx64 ".so", SHADER_CACHE, hash);
    if (access(path, F_OK) != 0 && !build(source, path, log, log_size)) return false;
    void *library = dlopen(path, RTLD_NOW);
    REQUIRE(library, "%s", dlerror());
    void (*describe)(Shader *);
    *(void **)&describe = dlsym(library, "stand_in_describe");
    *(void **)&shader->run = dlsym(library, "stand_in_run");
    describe(shader);
    return true;
}

/* Running. Fibers are made once, and switch by _longjmp, which needs no system call. */

/* Stacks that were a power of two apart would fight over the same lines of the cache. */
enum { STACK_BYTES = 100000 };

static struct {
    const Shader *shader;
    void *const *slots;
    unsigned group, groups, thread;
    bool is_on_fiber, spoils_matrices;
    uint64_t barrier; /* the line at which the thread has stopped */
    uint64_t matrix_trails[MOST_THREADS];
} now;

static jmp_buf scheduler, fibers[MOST_THREADS];
static char *stacks[MOST_THREADS];

static void run_thread(void) { now.shader->run(now.slots, now.group, now.groups, now.thread); }

static void yield(uint64_t barrier) {
    now.barrier = barrier;
    if (!_setjmp(fibers[now.thread])) _longjmp(scheduler, 1);
}

static void run_fiber(void) {
    for (;;) run_thread(), yield(0);
}

/* Gives the barrier that the thread stops at, or 0 if it ends. */
static uint64_t resume(unsigned thread) {
    static ucontext_t start;
    now.thread = thread;
    if (_setjmp(scheduler)) return now.barrier;
    if (stacks[now.thread]) _longjmp(fibers[now.thread], 1);
    getcontext(&start);
    stacks[now.thread] = obtained(malloc(STACK_BYTES));
    start.uc_stack = (stack_t){.ss_sp = stacks[now.thread], .ss_size = STACK_BYTES};
    makecontext(&start, run_fiber, 0);
    setcontext(&start);
    forbid("a fiber cannot start");
}

static const char divergent[] = "only some threads of a group reach a barrier";

/* These two are for metal_stdlib. */
void stand_in_barrier(uint64_t line);
bool stand_in_matrix_step(uint64_t operands);

void stand_in_barrier(uint64_t line) {
    REQUIRE(now.is_on_fiber, "%s", divergent);
    yield(line);
}

/* The first thread of a SIMD group does the work of all. */
bool stand_in_matrix_step(uint64_t operands) {
    now.matrix_trails[now.thread] = mix(now.matrix_trails[now.thread], operands + 1);
    return now.thread % SIMD_WIDTH == 0 && !now.spoils_matrices;
}

static unsigned in_order(unsigned i, unsigned count, bool backwards) {
    return backwards ? count - 1 - i : i;
}

/* If the first thread meets no barrier then none may, and the rest need no fibers. */
static void run_group(unsigned threads, bool backwards) {
    const Shader *shader = now.shader;
    if (shader->shared) memset(shader->shared, 0xff, (size_t)(shader->shared_end - shader->shared));
    uint64_t barrier = 0;
    do {
        bool has_barriers = barrier;
        now.is_on_fiber = true;
        barrier = resume(in_order(0, threads, backwards));
        now.is_on_fiber = has_barriers || barrier;
        for (unsigned i = 1; i < threads; i++) {
            now.thread = in_order(i, threads, backwards);
            if (now.is_on_fiber)
                REQUIRE(resume(now.thread) == barrier, "%s", divergent);
            else
                run_thread();
        }
    } while (barrier);
    for (unsigned i = 0; shader->has_matrices && i < threads; i++)
        REQUIRE(now.matrix_trails[i] == now.matrix_trails[i / SIMD_WIDTH * SIMD_WIDTH],
                "the threads of a SIMD group differ at a matrix operation");
}

static void flush_subnormals(void) {
#if defined(__x86_64__)
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, %0" : : "r"((uint64_t)1 << 24));
#endif
}

void shader_run(const Shader *shader, void *const *slots, unsigned groups, unsigned threads) {
    static long runs, matrix_runs;
    fenv_t host;
    fegetenv(&host);
    flush_subnormals();
    now.shader = shader, now.slots = slots, now.groups = groups;
    memset(now.matrix_trails, 0, sizeof now.matrix_trails);
    if (shader->has_matrices) now.spoils_matrices |= strikes("bad-matrices", &matrix_runs);
    runs++;
    for (unsigned i = 0; i < groups; i++) {
        now.group = in_order(i, groups, runs & 2);
        run_group(threads, (runs + i) & 1);
    }
    fesetenv(&host);
}
