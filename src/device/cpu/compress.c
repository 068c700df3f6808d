/* compress.c: selection by mask. One pass counts what each chunk keeps, which tells the second
 * where the chunk's output starts. */
#include <string.h>

#include "base/memory.h"
#include "base/threads.h"
#include "device/cpu/primitives.h"
#include "device/cpu/transfer.h"

enum { BATCH = 1024, CHUNK_ELEMENTS = 1 << 17 };

typedef struct {
    const uint8_t *mask;
    char *out;
    Matrix items; /* one for each element of the mask, as a row; no base for plain indices */
    int64_t count, inner_count, chunk;
    int64_t *starts; /* by chunk */
} Compress;

static void count_task(void *data, int64_t task, int worker) {
    (void)worker;
    const Compress *job = data;
    int64_t i = task * job->chunk, end = min_i64(i + job->chunk, job->count), kept = 0;
    for (uint64_t eight; i + 8 <= end; i += 8) {
        memcpy(&eight, job->mask + i, sizeof eight);
        kept += (int64_t)(eight * 0x0101010101010101 >> 56); /* adds the bytes */
    }
    for (; i < end; i++) kept += job->mask[i];
    job->starts[task] = kept;
}

static char *keep_elements(const Compress *job, char *out, int64_t first, int count) {
    const Matrix *items = &job->items;
    _Alignas(64) char staged[BATCH * sizeof(Scalar)], kept[(BATCH + 1) * sizeof(Scalar)];
    const char *in = staged;
    int64_t offset;
    if (!items->base) {
        for (int i = 0; i < count; i++) ((int64_t *)staged)[i] = first + i;
    } else if (walk_run(&items->rows, first, &offset) >= count && walk_stride(&items->rows) == 1) {
        in = items->base + offset * items->size;
    } else {
        transfer_line(TO_DENSE, staged, items->base, items->size, &items->rows, first, count);
    }
    int64_t bytes =
        items->size * mover((size_t)items->size)->compress(kept, in, job->mask + first, count);
    return (char *)memcpy(out, kept, (size_t)bytes) + bytes;
}

static char *keep_rows(const Compress *job, char *out, int64_t first, int count) {
    const Matrix *items = &job->items;
    int64_t bytes = job->inner_count * items->size;
    bool dense = layout_is_dense(&items->columns);
    for (int64_t i = first; i < first + count; i++) {
        if (!job->mask[i]) continue;
        char *row = items->base + layout_locate(&items->rows, i) * items->size;
        if (dense) {
            memcpy(out, row, (size_t)bytes);
        } else {
            transfer_line(TO_DENSE, out, row, items->size, &items->columns, 0, job->inner_count);
        }
        out += bytes;
    }
    return out;
}

static void keep_task(void *data, int64_t task, int worker) {
    (void)worker;
    const Compress *job = data;
    char *out = job->out + job->starts[task] * job->inner_count * job->items.size;
    int64_t first = task * job->chunk, end = min_i64(first + job->chunk, job->count);
    for (; first < end; first += BATCH)
        out = (job->inner_count == 1 ? keep_elements : keep_rows)(job, out, first,
                                                                  (int)min_i64(BATCH, end - first));
}

bool cpu_compress(Ctx *c, Buffer *out, const Array *array, const Array *dense_mask) {
    Axes masked = all_axes(dense_mask->layout.shape.rank);
    Compress job = {.mask = (const uint8_t *)array_start(dense_mask),
                    .out = out->data,
                    .items = {.base = array->buffer ? array_start(array) : NULL,
                              .size = (int64_t)dtype_size(array->dtype),
                              .rows = as_walk(layout_of_axes(&array->layout, masked)),
                              .columns = as_walk(layout_of_axes(&array->layout, ~masked))},
                    .count = size_of_axes(&array->layout.shape, masked),
                    .inner_count = size_of_axes(&array->layout.shape, ~masked)};
    job.chunk = divide_up(CHUNK_ELEMENTS, job.inner_count);
    int64_t chunks = divide_up(job.count, job.chunk), total = 0;
    int workers = workers_for((double)job.count * (double)job.inner_count);
    job.starts = mem_zeroed(c, (size_t)chunks, sizeof *job.starts);
    bool ok = job.starts && parallel_for(c, chunks, workers, count_task, &job);
    for (int64_t i = 0; ok && i < chunks; i++) {
        int64_t kept = job.starts[i];
        job.starts[i] = total;
        total += kept;
    }
    /* A mask that lies in a mapped file can change after it was counted. */
    if (ok && (size_t)(total * job.inner_count * job.items.size) != out->size)
        ok = refuse(c, ERR_VALUE, "a mask changed while it was in use");
    ok = ok && parallel_for(c, chunks, workers, keep_task, &job);
    mem_free(job.starts);
    return ok;
}
