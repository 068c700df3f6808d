/* threads.c: workers spin for a moment after a job, since kernels come in runs and waking a
 * sleeper takes tens of microseconds; then they sleep. */
#include "base/threads.h"

#include <math.h>
#include <sched.h>
#include <signal.h>
#include <unistd.h>

#include "base/background.h"
#include "base/cgroup.h"
#include "base/clock.h"
#include "base/interrupt.h"
#include "base/progress.h"

enum { CYCLES_PER_WORKER = 60000, LONG_JOB = 64 /* tasks */ };
enum { STACK_BYTES = 8 << 20 }; /* some systems give a thread far less than they give main */

typedef struct {
    Task *task;
    void *state;
    int64_t count;
    bool interruptible;
    _Atomic int64_t next;
} Job;

static struct {
    pthread_mutex_t lock, in_use;
    pthread_cond_t posted, finished;
    pthread_t threads[MAX_THREADS];
    int limit, started;
    bool stopping;

    /* A worker reads the job only while it holds a seat, and the caller waits for every seat. */
    Job *job;
    atomic_int free_seats, unfinished;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER,
          .in_use = PTHREAD_MUTEX_INITIALIZER,
          .posted = PTHREAD_COND_INITIALIZER,
          .finished = PTHREAD_COND_INITIALIZER};

static _Thread_local struct {
    bool has_posted; /* a job that it has not yet joined */
    Chore *chore;
    void *chore_state;
} caller;

static int default_count(void) {
    double cores = (double)sysconf(_SC_NPROCESSORS_ONLN);
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cores = CPU_COUNT(&allowed);
#endif
    return (int)fmax(1, fmin(cores, ceil(cgroup_cores())));
}

void threads_set_count(int count) { pool.limit = count; }

int threads_count(void) {
    if (!pool.limit) pool.limit = default_count();
    return pool.limit < MAX_THREADS ? pool.limit : MAX_THREADS;
}

int workers_for(double cycles) {
    double wanted = cycles / CYCLES_PER_WORKER;
    return wanted < 2 ? 1 : (int)fmin(wanted, threads_count());
}

static void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

typedef struct {
    int turns;
    double end;
} Spin;

/* Takes a turn, and says whether to go on. It goes by the clock, since a pause is ten times as long
 * on some processors as on others. The time covers a few small kernels, run from cold caches. */
static bool spin_on(Spin *spin) {
    enum { TURNS_PER_LOOK = 64, MICROSECONDS = 300 };
    relax();
    if (++spin->turns % TURNS_PER_LOOK) return true;
    if (spin->turns == TURNS_PER_LOOK) spin->end = clock_seconds() + MICROSECONDS * 1e-6;
    return clock_seconds() < spin->end;
}

static void run_tasks(int worker, const Progress *progress) {
    for (Job *job = pool.job; !(job->interruptible && interrupt_pending());) {
        int64_t index = atomic_fetch_add(&job->next, 1);
        if (index >= job->count) break;
        job->task(job->state, index, worker);
        if (progress) progress_update(progress, (double)index);
    }
}

/* Waits for a seat at a job and gives its number, or 0 when the pool stops. */
static int take_seat(void) {
    for (Spin spin = {0};;) {
        int seat = atomic_load(&pool.free_seats);
        if (seat && atomic_compare_exchange_strong(&pool.free_seats, &seat, seat - 1)) return seat;
        if (spin_on(&spin)) continue;
        pthread_mutex_lock(&pool.lock);
        if (!pool.stopping && !atomic_load(&pool.free_seats))
            pthread_cond_wait(&pool.posted, &pool.lock);
        bool stopping = pool.stopping;
        pthread_mutex_unlock(&pool.lock);
        if (stopping) return 0;
        spin = (Spin){0};
    }
}

static void *serve(void *unused) {
    for (int seat; (seat = take_seat());) {
        run_tasks(seat, NULL);
        if (atomic_fetch_sub(&pool.unfinished, 1) > 1) continue;
        pthread_mutex_lock(&pool.lock);
        pthread_cond_signal(&pool.finished);
        pthread_mutex_unlock(&pool.lock);
    }
    return unused;
}

bool thread_start(pthread_t *thread, void *(*run)(void *), void *state) {
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes)) return false;
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS); /* a fault is for the thread that made it */
    sigdelset(&blocked, SIGSEGV);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    bool started = !pthread_create(thread, &attributes, run, state);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

/* A thread that cannot start is no error: the others do its share. */
static void start_workers(int count) {
    while (pool.started < count && thread_start(&pool.threads[pool.started], serve, NULL))
        pool.started++;
}

static void post_job(Job *job, int seats) {
    pool.job = job;
    caller.has_posted = true;
    start_workers(seats);
    atomic_store(&pool.unfinished, seats);
    pthread_mutex_lock(&pool.lock);
    atomic_store(&pool.free_seats, seats);
    pthread_cond_broadcast(&pool.posted);
    pthread_mutex_unlock(&pool.lock);
}

static void await_job(void) {
    atomic_fetch_sub(&pool.unfinished, atomic_exchange(&pool.free_seats, 0));
    for (Spin spin = {0}; spin_on(&spin);)
        if (!atomic_load(&pool.unfinished)) return;
    pthread_mutex_lock(&pool.lock);
    while (atomic_load(&pool.unfinished)) pthread_cond_wait(&pool.finished, &pool.lock);
    pthread_mutex_unlock(&pool.lock);
}

/* The main thread's jobs are short and many, so it goes without rather than wait for a kernel. */
static bool take_pool(void) {
    return !background_exists || !(in_background ? pthread_mutex_lock(&pool.in_use)
                                                 : pthread_mutex_trylock(&pool.in_use));
}

static void join_job(const Progress *progress) {
    if (!caller.has_posted) return;
    caller.has_posted = false;
    run_tasks(0, progress);
    await_job();
    if (background_exists) pthread_mutex_unlock(&pool.in_use);
}

void threads_set_chore(Chore *chore, void *state) {
    caller.chore = chore;
    caller.chore_state = state;
}

static void do_chore(void) {
    Chore *chore = caller.chore;
    caller.chore = NULL;
    if (chore) chore(caller.chore_state);
}

bool parallel_for(Ctx *c, int64_t count, int workers, Task *task, void *job) {
    join_job(NULL); /* within a chore */
    if (workers > count) workers = (int)count;
    Progress whole, *progress = count >= LONG_JOB && !in_background ? &whole : NULL;
    if (progress) whole = progress_begin("computing", (double)count);
    int64_t begun = 0;
    if (workers <= 1 || !take_pool()) {
        for (; begun < count && !(c && interrupt_pending()); begun++) {
            task(job, begun, 0);
            if (progress) progress_update(progress, (double)begun);
        }
    } else {
        Job shared = {task, job, count, c != NULL, 0};
        post_job(&shared, workers - 1);
        do_chore();
        join_job(progress);
        begun = atomic_load(&shared.next);
    }
    if (progress) progress_end(progress);
    /* The request that made us skip tasks may have been answered since, on another thread. */
    return !c || (begun < count ? interrupt_answer(c) : keep_going(c));
}

void threads_stop(void) {
    pthread_mutex_lock(&pool.lock);
    pool.stopping = true;
    pthread_cond_broadcast(&pool.posted);
    pthread_mutex_unlock(&pool.lock);
    while (pool.started) pthread_join(pool.threads[--pool.started], NULL);
    pool.stopping = false;
}
