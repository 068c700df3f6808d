#include "plan/queue.h"

#include <pthread.h>

#include "base/background.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "plan/job.h"

/* The program may always be a few batches ahead of the device, and more if they are small. */
enum { FEW_BATCHES = 2, FEW_JOBS = 256, FEW_BYTES = 1 << 25 };

struct Queue {
    Ring shelf;
    size_t count;        /* of `jobs` */
    size_t bytes_before; /* in buffers, when there were last none */
    uint64_t batch;

    /* The lock guards the rest. Only the main thread changes the ring. */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    Ring jobs;
    Ring *next; /* the first that is not done; the head, if all are */
    bool halted, closing;
    Error error; /* of `next`, if halted */
};

static Job *job_at(const Ring *ring) { return RING_MEMBER(ring, Job, ring); }

static void serve(void *state) {
    Queue *q = state;
    pthread_mutex_lock(&q->lock);
    while (!q->closing) {
        if (q->halted || q->next == &q->jobs) {
            pthread_cond_wait(&q->changed, &q->lock);
            continue;
        }
        const Job *job = job_at(q->next);
        pthread_mutex_unlock(&q->lock);
        Ctx c = {0};
        bool ok = job_run(&c, job);
        pthread_mutex_lock(&q->lock);
        if (ok) {
            q->next = q->next->after;
        } else {
            q->halted = true;
            q->error = c.error;
        }
        pthread_cond_signal(&q->changed);
    }
    pthread_mutex_unlock(&q->lock);
}

Queue *queue_new(Ctx *c) {
    Queue *q = mem_alloc(c, sizeof *q);
    if (!q) return NULL;
    *q = (Queue){.shelf = {&q->shelf, &q->shelf},
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .changed = PTHREAD_COND_INITIALIZER,
                 .jobs = {&q->jobs, &q->jobs},
                 .next = &q->jobs};
    if (background_start(serve, q)) return q;
    mem_free(q);
    return NULL;
}

static bool has_shelved(const Queue *q) { return q->shelf.after != &q->shelf; }

bool queue_is_empty(const Queue *q) { return !q->count && !has_shelved(q); }

static void free_jobs(const Ring *head) {
    while (head->after != head) job_free(job_at(head->after));
}

void queue_free(Queue *q) {
    if (!q) return;
    pthread_mutex_lock(&q->lock);
    q->closing = true;
    pthread_cond_signal(&q->changed);
    pthread_mutex_unlock(&q->lock);
    bool was_requested = interrupt_request();
    background_join();
    interrupt_at(was_requested);
    free_jobs(&q->jobs);
    free_jobs(&q->shelf);
    pthread_cond_destroy(&q->changed);
    pthread_mutex_destroy(&q->lock);
    mem_free(q);
}

/* The shelf */

/* Latest first, since a job may be all that wants an earlier one. */
static void clear_unwanted(Queue *q) {
    for (Ring *at = q->shelf.before, *earlier; at != &q->shelf; at = earlier) {
        earlier = at->before;
        if (!job_is_wanted(job_at(at))) job_free(job_at(at));
    }
}

static bool run_shelved_inputs(Ctx *c, Queue *q, const Job *job, const Ring *end);

/* Runs the jobs before `end` that write a buffer. The device must be free. */
static bool run_shelved(Ctx *c, Queue *q, const Buffer *buffer, const Ring *end) {
    const Buffer *owner = buffer_owner(buffer);
    for (Ring *at = q->shelf.after; owner->awaited && at != end;) {
        Job *job = job_at(at);
        at = at->after;
        if (job_writes(job, owner) &&
            !(run_shelved_inputs(c, q, job, &job->ring) && job_run(c, job) && job_retire(c, job)))
            return false;
    }
    return true;
}

static bool run_shelved_inputs(Ctx *c, Queue *q, const Job *job, const Ring *end) {
    for (int i = 0; i < job->count; i++)
        if (!run_shelved(c, q, job->uses[i].buffer, end)) return false;
    return true;
}

/* Waiting */

/* An interrupt that the program has answered for itself is no news. */
static bool report_halt(Ctx *c, const Queue *q) {
    if (q->error.kind == ERR_INTERRUPT && keep_going(c)) return true;
    c->error = q->error;
    return false;
}

/* Takes the oldest job from the ring if it is done or has failed, and else gives NULL. */
static Job *take_oldest(Queue *q, bool waits, bool *done) {
    pthread_mutex_lock(&q->lock);
    Ring *oldest = q->jobs.after;
    while (waits && oldest == q->next && !q->halted) pthread_cond_wait(&q->changed, &q->lock);
    *done = oldest != q->next;
    bool taken = *done || q->halted;
    if (taken) {
        if (!*done) q->next = oldest->after;
        ring_leave(oldest);
        if (!--q->count) q->halted = false;
    }
    pthread_mutex_unlock(&q->lock);
    return taken ? job_at(oldest) : NULL;
}

/* Retires the jobs that are done, if need be waiting for one. */
static bool catch_up(Ctx *c, Queue *q, bool waits) {
    bool done = true;
    for (Job *job; q->count && (job = take_oldest(q, waits, &done)); waits = false) {
        if (!done) {
            ring_join(&job->ring, &q->shelf);
            if (!q->count) return report_halt(c, q);
        } else if (!job_retire(c, job)) {
            return false;
        }
    }
    return true;
}

bool queue_poll(Ctx *c, Queue *q) {
    clear_unwanted(q);
    return catch_up(c, q, false);
}

bool queue_join(Ctx *c, Queue *q) {
    while (q->count)
        if (!catch_up(c, q, true)) return false;
    return true;
}

bool queue_await(Ctx *c, Queue *q, const Buffer *buffer) {
    while (q->count && buffer_is_awaited(buffer))
        if (!catch_up(c, q, true)) return false;
    return run_shelved(c, q, buffer, &q->shelf);
}

static size_t growth(const Queue *q) {
    size_t live = buffer_live_bytes();
    return live > q->bytes_before ? live - q->bytes_before : 0;
}

static bool is_far_behind(const Queue *q) {
    return q->count && job_at(q->jobs.after)->batch + FEW_BATCHES < q->batch &&
           (q->count > FEW_JOBS || growth(q) > FEW_BYTES);
}

bool queue_begin_batch(Ctx *c, Queue *q) {
    bool ok = queue_poll(c, q);
    if (!q->count) q->bytes_before = buffer_live_bytes();
    for (q->batch++; ok && is_far_behind(q);) ok = catch_up(c, q, true);
    return ok;
}

bool queue_make_room(Ctx *c, Queue *q, size_t bytes) {
    bool ok = catch_up(c, q, false);
    while (ok && q->count &&
           (mem_exceeds_share(growth(q), 8) || mem_exceeds_share(buffer_live_bytes() + bytes, 2)))
        ok = catch_up(c, q, true);
    return ok;
}

/* Commands */

/* Gives a job that nothing on the shelf has to come before. */
static Job *prepare(Ctx *c, Queue *q, const Command *command, bool joins) {
    Job *job = job_new(c, command);
    if (!job || !joins || (queue_join(c, q) && run_shelved_inputs(c, q, job, &q->shelf)))
        return job;
    job_free(job);
    return NULL;
}

bool queue_defer(Ctx *c, Queue *q, const Command *command) {
    Job *job = prepare(c, q, command, has_shelved(q));
    if (!job) return false;
    job->batch = q->batch;
    q->count++;
    pthread_mutex_lock(&q->lock);
    ring_join(&job->ring, &q->jobs);
    if (q->next == &q->jobs) q->next = &job->ring;
    pthread_cond_signal(&q->changed);
    pthread_mutex_unlock(&q->lock);
    return true;
}

bool queue_run(Ctx *c, Queue *q, const Command *command) {
    Job *job = prepare(c, q, command, true);
    if (!job) return false;
    bool ok = job_run(c, job);
    job_free(job);
    return ok;
}
