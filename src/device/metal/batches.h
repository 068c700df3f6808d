/* batches.h: one queue, in order, made of Metal's command buffers.
 *
 * Batches are numbered from 1. The open one is committed when it is full, which keeps the GPU busy
 * and each batch far from the system's watchdog. Every batch has its status read, and the first
 * failure sticks: its work is lost, so nothing later can be trusted. A batch keeps alive the
 * buffers and pipelines that it uses. Call all of these inside a pool. */
#pragma once

#include "device/metal/api.h"

enum { MOST_BATCHES_RUNNING = 16 };

typedef struct {
    Id queue;
    Id open, encoder; /* the batch numbered committed + 1, if it has been begun */
    bool is_copying;  /* the kind of the encoder */
    int commands;
    size_t bytes;
    Id running[MOST_BATCHES_RUNNING]; /* by their numbers, in a ring */
    uint64_t committed, finished;
    Error fault;
} Batches;

/* An encoder for the next command, a copy or a kernel, which the batches own. */
Id batches_begin_command(Ctx *c, Batches *b, bool is_copy);
/* `bytes` is the size of the buffers that it uses, as a measure of its time. */
bool batches_end_command(Ctx *c, Batches *b, size_t bytes);

static inline uint64_t batches_open_number(const Batches *b) { return b->committed + 1; }

bool batches_commit(Ctx *c, Batches *b);
bool batches_have_finished(Batches *b, uint64_t number); /* never waits */
bool batches_wait(Ctx *c, Batches *b, uint64_t number);
