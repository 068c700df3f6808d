/* blocked.c: deals blocked products out to the threads. An item is a band of the rows of a, and a
 * panel of the columns of b, which it packs a layer of the inner axis at a time. */
#include "device/cpu/blocked.h"

#include <string.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/threads.h"
#include "device/cpu/processor.h"
#include "device/cpu/products.h"

enum { MOST_HEIGHT = 3072, MOST_DEPTH = 256, MOST_COPIED = 192, PANEL_BYTES = 1 << 18 };

typedef struct {
    const Products *p;
    const BlockedLoops *loops;
    int64_t size;                 /* of an element */
    int64_t height, width, depth; /* of a band, a panel and a layer */
    int64_t bands, panels, items, items_per_task;
    int64_t copied, copy_pitch; /* rows of a at a time; 0 if it is read where it lies */
    char *scratch;
    int64_t panel_size, scratch_size; /* for each worker: the panel, and then rows of a */
} Job;

/* A ragged strip is cleared first, as what lay there might be slow to multiply. */
static void pack(const Job *job, char *panel, Plane b, int k, int n) {
    int columns = job->loops->columns;
    Plane strip = {panel, columns * job->size, job->size};
    for (int left = 0; left < n; left += columns, strip.data += k * strip.row) {
        if (n - left < columns) memset(strip.data, 0, (size_t)(k * strip.row));
        copy_widened(strip, plane_at(b, 0, left), job->p->b.dtype, k,
                     (int)min_i64(columns, n - left));
    }
}

static void multiply_layer(const Job *job, char *scratch, Plane c, Plane a, int m, int k, int n,
                           bool accumulate) {
    Plane copy = {scratch + job->panel_size, job->copy_pitch, job->size};
    for (int top = 0, rows; top < m; top += rows) {
        rows = job->copied ? (int)min_i64(job->copied, m - top) : m;
        if (job->copied) copy_widened(copy, plane_at(a, top, 0), job->p->a.dtype, rows, k);
        job->loops->multiply(plane_at(c, top, 0), job->copied ? copy : a, scratch, rows, k, n,
                             accumulate);
    }
}

static void multiply_item(const Job *job, char *scratch, int64_t item) {
    const Products *p = job->p;
    int64_t matrix = item / job->panels / job->bands;
    int64_t top = item / job->panels % job->bands * job->height;
    int64_t left = item % job->panels * job->width;
    int m = (int)min_i64(job->height, p->m - top), n = (int)min_i64(job->width, p->n - left);
    Plane a = stack_matrix(&p->a, matrix), b = stack_matrix(&p->b, matrix);
    Plane c = plane_at((Plane){p->out, p->n * job->size, job->size}, matrix * p->m + top, left);
    for (int64_t done = 0; done < p->k && !interrupt_pending(); done += job->depth) {
        int k = (int)min_i64(job->depth, p->k - done);
        pack(job, scratch, plane_at(b, done, left), k, n);
        multiply_layer(job, scratch, c, plane_at(a, top, done), m, k, n, p->adds || done);
    }
}

static void multiply_task(void *data, int64_t task, int worker) {
    const Job *job = data;
    int64_t item = task * job->items_per_task;
    for (int64_t end = min_i64(item + job->items_per_task, job->items); item < end; item++)
        multiply_item(job, job->scratch + worker * job->scratch_size, item);
}

/* Each band packs b again and each panel reads a again, so there are no more of them than will
 * keep the workers equally busy. */
static void cut_job(Job *job, int workers, int64_t room) {
    enum { TASK_WORK = 1 << 20 };
    const Products *p = job->p;
    int64_t count = products_count(p), columns = job->loops->columns;
    job->depth = divide_up(p->k, divide_up(p->k, MOST_DEPTH));
    int64_t strips = divide_up(p->n, columns);
    int64_t panels = divide_up(strips, max_i64(1, room / (job->depth * columns * job->size)));
    int64_t bands = divide_up(p->m, MOST_HEIGHT);
    products_even_out(p, workers, &bands, &panels);
    job->height = round_up(divide_up(p->m, bands), job->loops->rows);
    job->width = divide_up(strips, panels) * columns;
    job->bands = divide_up(p->m, job->height);
    job->panels = divide_up(p->n, job->width);
    job->items = count * job->bands * job->panels;
    job->items_per_task = divide_up(TASK_WORK, job->height * job->width * job->depth);
}

bool blocked_multiply(Ctx *c, const Products *p, int workers) {
    Job job = {p, loops.blocked[p->dtype], .size = (int64_t)dtype_size(p->dtype)};
    int64_t room = (int64_t)mem_piece((size_t)workers * PANEL_BYTES) / workers;
    cut_job(&job, workers, room);
    if (p->a.dtype != p->dtype || p->a.plane.column != job.size) {
        /* An extra line keeps the rows from falling in the same cache sets. */
        job.copy_pitch = round_up(job.depth, GROUP) * job.size + CACHE_LINE;
        int64_t most = min_i64(min_i64(job.height, MOST_COPIED), divide_up(room, job.copy_pitch));
        job.copied = round_up(most, job.loops->rows);
    }
    job.panel_size = (job.depth * job.width + GROUP) * job.size; /* see copy_widened */
    job.scratch_size = round_up(job.panel_size + job.copied * job.copy_pitch, CACHE_LINE);
    Buffer *scratch = buffer_new(c, (size_t)(workers * job.scratch_size));
    if (!scratch) return false;
    job.scratch = scratch->data;
    bool ok =
        parallel_for(c, divide_up(job.items, job.items_per_task), workers, multiply_task, &job);
    buffer_release(scratch);
    return ok;
}
