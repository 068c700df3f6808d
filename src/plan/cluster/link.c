#include "plan/cluster/link.h"

#include <math.h>
#include <sched.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "tensor/mirror.h"

enum { LARGEST_MESSAGE = 1 << 26 };

Seat seat;

static const Plugin *mpi;
static bool is_broken;
static uint64_t bytes_sent;

void link_open(const Plugin *plugin, int first_core) {
    mpi = plugin;
    seat = mpi->join(first_core);
}

void link_close(int status) {
    if (is_broken) mpi->abort(status);
    mpi->leave();
    seat = (Seat){0};
}

bool link_is_broken(void) { return is_broken; }

uint64_t link_bytes_sent(void) { return bytes_sent; }

bool link_break(Ctx *c) {
    is_broken = true;
    if (seat.self == LEADER) return false;
    mpi->raise_alarm(&c->error, sizeof c->error);
    for (;;) { /* a message may need its sender's help to arrive */
        mpi->take_alarm(NULL, 0);
        usleep(10000);
    }
}

/* A fault of the program or its data is the same wherever it is met. */
static bool no_alarm(Ctx *c) {
    Error error;
    int peer = seat.self == LEADER ? mpi->take_alarm(&error, sizeof error) : NOBODY;
    if (peer == NOBODY) return true;
    if (!error.span.source) error.span = c->here;
    if (error.kind == ERR_INTERRUPT) error.kind = ERR_IO;
    c->error = error;
    if (error.kind == ERR_IO || error.kind == ERR_MEMORY || error.kind == ERR_DEVICE)
        error_prefix(c, "on rank %d: ", peer);
    return false;
}

/* MPI's own waits spin, which would take cores from a peer that has work. So a wait that grows long
 * naps, for a small part of its length. */
static bool finish(Ctx *c) {
    const double eager = 2e-3, longest_nap = 1e-3, nap_share = 1.0 / 64;
    for (double began = clock_seconds(); !mpi->is_done();) {
        if (!no_alarm(c) || !keep_going(c)) return link_break(c);
        double waited = clock_seconds() - began;
        if (waited < eager)
            sched_yield();
        else
            nanosleep(&(struct timespec){0, (long)(1e9 * fmin(waited * nap_share, longest_nap))},
                      NULL);
    }
    return true;
}

static bool may_start(Ctx *c) {
    return !is_broken || refuse(c, ERR_IO, "the other ranks have stopped, after an earlier error");
}

static size_t message_size(size_t size, size_t done) {
    return done >= size ? 0 : size - done < LARGEST_MESSAGE ? size - done : LARGEST_MESSAGE;
}

bool link_swap(Ctx *c, int to, const void *out, size_t out_size, int from, void *in,
               size_t in_size) {
    bool ok = may_start(c);
    for (size_t done = 0; ok && (done < out_size || done < in_size); done += LARGEST_MESSAGE) {
        if (done < in_size) mpi->receive(from, (char *)in + done, message_size(in_size, done));
        if (done < out_size) mpi->send(to, (const char *)out + done, message_size(out_size, done));
        ok = finish(c);
    }
    bytes_sent += out_size;
    return ok;
}

bool link_send_buffer(Ctx *c, int to, const Buffer *buffer) {
    return buffer_fetch(c, buffer) && link_send(c, to, &buffer->size, sizeof buffer->size) &&
           link_send(c, to, buffer->data, buffer->size);
}

Buffer *link_receive_buffer(Ctx *c, int from) {
    size_t size;
    Buffer *buffer = link_receive(c, from, &size, sizeof size) ? buffer_new(c, size) : NULL;
    if (!buffer || link_receive(c, from, buffer->data, size)) return buffer;
    buffer_release(buffer);
    return NULL;
}

bool link_broadcast(Ctx *c, void *bytes, size_t size) {
    bool ok = may_start(c);
    for (size_t done = 0; ok && done < size; done += LARGEST_MESSAGE) {
        mpi->broadcast((char *)bytes + done, message_size(size, done));
        ok = finish(c);
    }
    if (seat.self == LEADER) bytes_sent += size;
    return ok;
}

bool link_share(Ctx *c, const void *own, void *all, size_t size) {
    if (!may_start(c)) return false;
    mpi->share(own, all, size);
    return finish(c);
}

bool link_sum(Ctx *c, uint64_t *words, size_t count) {
    bool ok = may_start(c);
    for (size_t done = 0, size = count * sizeof *words; ok && done < size;
         done += LARGEST_MESSAGE) {
        mpi->sum(words + done / sizeof *words, message_size(size, done) / sizeof *words);
        ok = finish(c);
    }
    bytes_sent += count * sizeof *words;
    return ok;
}
