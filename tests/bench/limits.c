/* limits.c: what this machine can do at best, for the benchmark to hold its times against.
 *
 *   limits READ WRITTEN   the seconds it takes to read and to write that many bytes
 *   limits f32|f64        the operations in a second, a fused multiply and add being two
 *
 * Each figure is the best of many runs, on one thread or on all. A copy goes over the same memory
 * again and again, as a workload does, so it is served by the same level of the caches. */
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#if defined(__AVX512F__)
#include <immintrin.h>
enum { VECTOR = 64, SUMS = 24 };
#define STORE_PAST_CACHES(to, value) _mm512_stream_si512((__m512i *)(to), (__m512i)(value))
#elif defined(__AVX__)
#include <immintrin.h>
enum { VECTOR = 32, SUMS = 12 };
#define STORE_PAST_CACHES(to, value) _mm256_stream_si256((__m256i *)(to), (__m256i)(value))
#else
enum { VECTOR = 16, SUMS = 24 };
#define STORE_PAST_CACHES(to, value) (*(to) = (value))
#endif

enum { MOST_THREADS = 1024, LEAST_RUNS = 5, HUGE_PAGE = 2 << 20, STEPS = 20000 };
enum { GROUP = 4, ROUND = 4 }; /* vectors moved at once, and groups of the longer side in a turn */
static const double LEAST_SECONDS = 0.05;

typedef uint64_t Bits __attribute__((vector_size(VECTOR)));
typedef float Floats __attribute__((vector_size(VECTOR)));
typedef double Doubles __attribute__((vector_size(VECTOR)));

typedef void Task(size_t thread, size_t threads);

static struct {
    Task *task;
    size_t threads;
    atomic_size_t joined, started, finished; /* helpers, runs, and runs of helpers */
    atomic_bool over;
} team;

static struct {
    Bits *from, *to;
    size_t read, written; /* in groups */
    bool past_caches;
} copy;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* Reads and writes in turns, and reads from four places, since one stream leaves memory idle. */
static void move_bytes(size_t thread, size_t threads) {
    size_t read = copy.read / threads, written = copy.written / threads;
    size_t turns = (read > written ? read : written) / ROUND + 1, to_read = 0, to_write = 0;
    const Bits *from = copy.from + thread * read * GROUP;
    Bits *to = copy.to + thread * written * GROUP, seen = {0};
    for (size_t turn = 0; turn < turns; turn++) {
        for (to_read += read; to_read >= turns; to_read -= turns, from++)
            seen ^= (from[0] ^ from[read]) ^ (from[2 * read] ^ from[3 * read]);
        for (to_write += written; to_write >= turns; to_write -= turns, to += GROUP)
            if (copy.past_caches)
                for (int i = 0; i < GROUP; i++) STORE_PAST_CACHES(to + i, seen);
            else
                for (int i = 0; i < GROUP; i++) to[i] = seen;
    }
    volatile Bits kept = seen;
    (void)kept;
}

/* There are enough sums to hide the latency of each, and few enough to stay in registers. */
#define MULTIPLY_AND_ADD(name, Vector)                                             \
    static void name(size_t thread, size_t threads) {                              \
        (void)thread, (void)threads;                                               \
        volatile Vector unknown = {0};                                             \
        Vector half = unknown + 0.5f, sums[SUMS];                                  \
        _Pragma("GCC unroll 24") for (int i = 0; i < SUMS; i++) sums[i] = unknown; \
        for (int step = 0; step < STEPS; step++)                                   \
            _Pragma("GCC unroll 24") for (int i = 0; i < SUMS; i++) sums[i] =      \
                sums[i] * half + half;                                             \
        _Pragma("GCC unroll 24") for (int i = 0; i < SUMS; i++) unknown = sums[i]; \
    }
MULTIPLY_AND_ADD(compute_f32, Floats)
MULTIPLY_AND_ADD(compute_f64, Doubles)

/* Helpers spin, so that waking them is no part of a limit. */
static void *help(void *unused) {
    size_t thread = ++team.joined;
    for (size_t done = 0; !team.over;)
        if (team.started > done) {
            team.task(thread, team.threads);
            done++;
            team.finished++;
        }
    return unused;
}

static void fail(const char *why) {
    fprintf(stderr, "limits: %s\n", why);
    exit(1);
}

static double best_time(Task *task, size_t threads) {
    pthread_t helpers[MOST_THREADS];
    team.task = task, team.threads = threads;
    team.joined = team.started = team.finished = 0;
    team.over = false;
    for (size_t i = 1; i < threads; i++)
        if (pthread_create(&helpers[i], NULL, help, NULL)) fail("cannot start a thread");
    double best = INFINITY, end = now() + LEAST_SECONDS;
    while (team.started < LEAST_RUNS || now() < end) {
        double start = now();
        size_t goal = ++team.started * (threads - 1);
        task(0, threads);
        while (team.finished < goal) continue;
        best = fmin(best, now() - start);
    }
    team.over = true;
    for (size_t i = 1; i < threads; i++) pthread_join(helpers[i], NULL);
    return best;
}

static Bits *touched_memory(size_t groups) {
    size_t size = (groups * GROUP * VECTOR / HUGE_PAGE + 1) * HUGE_PAGE;
    void *memory = aligned_alloc(HUGE_PAGE, size);
    if (!memory) fail("out of memory");
#ifdef MADV_HUGEPAGE
    madvise(memory, size, MADV_HUGEPAGE);
#endif
    return memset(memory, 1, size);
}

static double copy_time(size_t read, size_t written, size_t threads) {
    copy.read = read / VECTOR / GROUP, copy.written = written / VECTOR / GROUP;
    copy.from = touched_memory(copy.read), copy.to = touched_memory(copy.written);
    double best = INFINITY;
    for (int way = 0; way < 4; way++) {
        copy.past_caches = way & 1;
        best = fmin(best, best_time(move_bytes, way & 2 ? threads : 1));
    }
    free(copy.from), free(copy.to);
    return best;
}

static double peak(Task *compute, size_t element_size, size_t threads) {
    size_t operations = VECTOR / element_size * 2 * SUMS * STEPS;
    double rate = fmax(1 / best_time(compute, 1), (double)threads / best_time(compute, threads));
    return (double)operations * rate;
}

static size_t count_threads(void) {
    long count = sysconf(_SC_NPROCESSORS_ONLN);
#ifdef __linux__
    cpu_set_t allowed;
    if (!sched_getaffinity(0, sizeof allowed, &allowed)) count = CPU_COUNT(&allowed);
#endif
    return count < 1 ? 1 : count > MOST_THREADS ? MOST_THREADS : (size_t)count;
}

int main(int argc, char **argv) {
    size_t threads = count_threads();
    if (argc == 3)
        printf("%g\n",
               copy_time(strtoull(argv[1], NULL, 10), strtoull(argv[2], NULL, 10), threads));
    else if (argc == 2 && !strcmp(argv[1], "f32"))
        printf("%g\n", peak(compute_f32, sizeof(float), threads));
    else if (argc == 2 && !strcmp(argv[1], "f64"))
        printf("%g\n", peak(compute_f64, sizeof(double), threads));
    else
        fail("give the bytes to read and to write, or f32, or f64");
    return 0;
}
