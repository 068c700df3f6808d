/* threads.h: the thread pool. Workers start on first need, so a small run has none. */
#pragma once

#include <pthread.h>

#include "base/context.h"

enum { MAX_THREADS = 256 };

/* 0 restores the default: the cores that affinity and cgroups allow. */
void threads_set_count(int count);
int threads_count(void);

/* `worker` is below the `workers` asked for, and no two tasks run at once with the same one. */
typedef void Task(void *job, int64_t index, int worker);

/* Runs task(job, i, _) for each i in [0, count) on up to `workers` threads, the caller's among
 * them, starting them in order. An interrupt skips those not yet started and fails; a NULL
 * context means that the work must not be left half done. Tasks do not allocate or nest.
 * While the background thread has the pool, the main one does its tasks alone. */
bool parallel_for(Ctx *c, int64_t count, int workers, Task *task, void *job);

/* Work that only the caller can do, such as a write, for it to do while the other threads start on
 * its next job. It may post jobs of its own. NULL withdraws it; it is done at most once. */
typedef void Chore(void *state);
void threads_set_chore(Chore *chore, void *state);

/* How many threads are worth waking for about this many cycles of work. */
int workers_for(double cycles);

void threads_stop(void);

/* Starts a thread that leaves Ctrl-C and the like to the main one. */
bool thread_start(pthread_t *thread, void *(*run)(void *state), void *state);
