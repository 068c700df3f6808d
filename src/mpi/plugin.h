/* plugin.h: what tns asks of MPI. The plug-in is built for one MPI, whose types stay inside it.
 * A transfer only starts: its memory is in use until `is_done` says so. Several may be under way.
 * No size is over 1 GiB. A fault in MPI itself ends the job, as is MPI's default. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PLUGIN_SYMBOL "tns_mpi_plugin"
enum { PLUGIN_VERSION = 1, MOST_TRANSFERS = 2 };

/* Where a process stands in the job. */
typedef struct {
    int self, count;
    int local_self, local_count; /* among those of its node */
    int core_sharers;            /* those that are bound to the same cores, itself included */
} Seat;

typedef struct {
    int version;
    const char *built_for;
    Seat (*join)(int first_core);
    void (*leave)(void);
    void (*abort)(int status);

    void (*send)(int to, const void *bytes, size_t size);
    void (*receive)(int from, void *bytes, size_t size);
    void (*broadcast)(void *bytes, size_t size); /* from process 0 */
    void (*share)(const void *own, void *all, size_t size);
    void (*sum)(uint64_t *words, size_t count);
    bool (*is_done)(void);

    /* A message to process 0 that overtakes the transfers. Taking gives its sender, or -1. */
    void (*raise_alarm)(const void *bytes, size_t size);
    int (*take_alarm)(void *bytes, size_t size);
} Plugin;
