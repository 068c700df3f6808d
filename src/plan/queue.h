/* queue.h: commands that the background thread runs, in order, while the program goes on.
 *
 * The planner works as ever, so a node becomes DATA before its buffer has been written. Whoever
 * reads a buffer on the host awaits it first. One thread at a time has the device: a command that
 * is not deferred waits for all that are.
 *
 * A failure is reported once, by the next call here that can fail. The command that failed and
 * those behind it are shelved, and are run when something that they write is needed. So a bad index
 * fails each use of its result, and what Ctrl-C cut short is finished. All but the running of
 * commands is done on the main thread. */
#pragma once

#include "device/device.h"

typedef struct Queue Queue;

/* NULL, with no error, if there is no thread to be had. */
Queue *queue_new(Ctx *c);

/* Abandons what has yet to be done. */
void queue_free(Queue *queue);

/* Whether no buffer is awaited, and the device is free. */
bool queue_is_empty(const Queue *queue);

/* A batch is what one async_eval asks for. This waits if the earlier ones are far behind. */
bool queue_begin_batch(Ctx *c, Queue *queue);

/* Waits, if the queue holds much of the budget, or so many more bytes would fill it. */
bool queue_make_room(Ctx *c, Queue *queue, size_t bytes);

/* Runs the command later, or now. */
bool queue_defer(Ctx *c, Queue *queue, const Command *command);
bool queue_run(Ctx *c, Queue *queue, const Command *command);

/* Lets go of what has been done, without waiting. */
bool queue_poll(Ctx *c, Queue *queue);

/* Waits until the device is free. */
bool queue_join(Ctx *c, Queue *queue);

/* Waits until a buffer has its contents. */
bool queue_await(Ctx *c, Queue *queue, const Buffer *buffer);
