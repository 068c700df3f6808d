/* job.h: a command that holds all that it needs, so that it can run later and on another thread.
 * The buffers that it writes are awaited for as long as it exists. Since it holds them, and those
 * that it reads, the planner reuses none of them. If it fails, it can be run again. */
#pragma once

#include "base/ring.h"
#include "device/device.h"

typedef struct {
    Buffer *buffer;
    bool is_written;
    const Step *constant; /* unless NULL, the step whose value the buffer has */
} BufferUse;

typedef struct {
    Ring ring;
    uint64_t batch;
    Command *command;
    int count;
    BufferUse uses[];
} Job;

Job *job_new(Ctx *c, const Command *command);

/* Also takes it out of its ring. */
void job_free(Job *job);

/* The only one of these that the background thread may call. An error is at the command's span. */
bool job_run(Ctx *c, const Job *job);

/* Frees a job that has run. False if a file that it read had changed. */
bool job_retire(Ctx *c, Job *job);

bool job_writes(const Job *job, const Buffer *owner);

/* Whether anything but its writers holds something that it writes. */
bool job_is_wanted(const Job *job);
