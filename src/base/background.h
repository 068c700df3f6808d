/* background.h: the one thread that may use the device while the program goes on.
 * It may allocate, poll and use the thread pool. What that shares with the main thread is guarded
 * only while the background thread exists, so other runs pay one test of a flag. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

/* Changes only while there is no such thread. */
extern bool background_exists;
extern _Thread_local bool in_background;

/* Calls run(state) on that thread. False if it cannot be had. */
bool background_start(void (*run)(void *state), void *state);

/* Waits for `run` to return. */
void background_join(void);

/* Adds to a count that both threads keep. */
static inline void shared_add(atomic_long *count, long amount) {
    if (background_exists) {
        atomic_fetch_add(count, amount);
    } else {
        long sum = atomic_load_explicit(count, memory_order_relaxed) + amount;
        atomic_store_explicit(count, sum, memory_order_relaxed);
    }
}
