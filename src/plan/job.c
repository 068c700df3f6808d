#include "plan/job.h"

#include "base/interrupt.h"
#include "base/memory.h"
#include "tensor/map_guard.h"
#include "tensor/pager.h"

static void add_use(Job *job, BufferUse use) {
    if (!use.buffer) return;
    buffer_retain(use.buffer)->awaited += use.is_written;
    job->uses[job->count++] = use;
}

/* A kernel that works in place has the same buffer twice. */
static bool is_written(const Command *command, const Buffer *buffer) {
    for (int i = 0; i < command->count; i++)
        if (command->arrays[i].buffer == buffer && command_writes(command, i)) return true;
    return false;
}

Job *job_new(Ctx *c, const Command *command) {
    int constants = command->constant_sources ? command->launch->constant_count : 0;
    Job *job =
        mem_alloc(c, sizeof *job + (size_t)(1 + command->count + constants) * sizeof(BufferUse));
    if (!job) return NULL;
    *job = (Job){.command = command_copy(c, command)};
    if (!job->command) {
        mem_free(job);
        return NULL;
    }
    add_use(job, (BufferUse){command->out, .is_written = true});
    for (int i = 0; i < command->count; i++) {
        Buffer *buffer = command->arrays[i].buffer;
        add_use(job, (BufferUse){buffer, .is_written = is_written(command, buffer)});
    }
    for (int i = 0; constants && i < command->kernel->count; i++) {
        const Step *step = &command->kernel->steps[i];
        if (step->kind == STEP_CONSTANT)
            add_use(job, (BufferUse){command->constant_sources[step->slot], .constant = step});
    }
    return job;
}

void job_free(Job *job) {
    ring_leave(&job->ring);
    for (const BufferUse *use = job->uses; use < job->uses + job->count; use++) {
        use->buffer->awaited -= use->is_written;
        buffer_release(use->buffer);
    }
    command_free(job->command);
    mem_free(job);
}

bool job_run(Ctx *c, const Job *job) {
    for (const BufferUse *use = job->uses; use < job->uses + job->count; use++)
        if (use->constant)
            job->command->launch->constants[use->constant->slot] =
                scalar_load(use->constant->dtype, use->buffer->data);
    Span here = c->here;
    c->here = job->command->span;
    bool ok = keep_going(c) && command_execute(c, job->command);
    c->here = here;
    return ok;
}

/* Both the guard and the pager were told of the reading before it took place. */
bool job_retire(Ctx *c, Job *job) {
    bool ok = true;
    for (const BufferUse *use = job->uses; ok && use < job->uses + job->count; use++) {
        pager_note(use->buffer, use->buffer->data, use->buffer->size);
        ok = map_guard_admit(c, use->buffer);
    }
    if (!ok) c->error.span = job->command->span;
    job_free(job);
    return ok;
}

bool job_writes(const Job *job, const Buffer *owner) {
    for (const BufferUse *use = job->uses; use < job->uses + job->count; use++)
        if (use->is_written && use->buffer == owner) return true;
    return false;
}

bool job_is_wanted(const Job *job) {
    for (const BufferUse *use = job->uses; use < job->uses + job->count; use++)
        if (use->is_written && use->buffer->refs > use->buffer->awaited) return true;
    return false;
}
