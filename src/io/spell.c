#include "io/spell.h"

#include "base/memory.h"
#include "base/threads.h"
#include "tensor/buffer.h"

enum { ROOM_PER_THREAD = 1 << 22, MOST_SHARES = 64, SHARES_PER_THREAD = 4 };

typedef struct {
    Speller *speller;
    const void *job;
    size_t first, count, shares; /* of the batch */
    size_t room;                 /* for each item */
    char *scratch;
    Bytes spelt[MOST_SHARES];
} Batch;

static void spell_share(void *job, int64_t index, int worker) {
    (void)worker;
    Batch *batch = job;
    size_t from = batch->count * (size_t)index / batch->shares;
    size_t to = batch->count * (size_t)(index + 1) / batch->shares;
    char *out = batch->scratch + from * batch->room;
    batch->spelt[index] =
        (Bytes){out, batch->speller(batch->job, batch->first + from, to - from, out)};
}

bool spell_items(Ctx *c, Output *out, size_t count, size_t room, Speller *speller,
                 const void *job) {
    int workers = workers_for((double)count * (double)room); /* about a cycle for each byte */
    if (workers > MOST_SHARES / SHARES_PER_THREAD) workers = MOST_SHARES / SHARES_PER_THREAD;
    size_t most = mem_piece((size_t)workers * ROOM_PER_THREAD) / room + 1;
    Buffer *scratch = buffer_new(c, (count < most ? count : most) * room);
    if (!scratch) return false;
    Batch batch = {.speller = speller,
                   .job = job,
                   .shares = workers > 1 ? (size_t)workers * SHARES_PER_THREAD : 1,
                   .room = room,
                   .scratch = scratch->data};
    bool ok = true;
    for (; ok && batch.first < count; batch.first += batch.count) {
        batch.count = count - batch.first < most ? count - batch.first : most;
        ok = parallel_for(c, (int64_t)batch.shares, workers, spell_share, &batch);
        for (size_t i = 0; ok && i < batch.shares; i++) ok = output_bytes(c, out, batch.spelt[i]);
    }
    buffer_release(scratch);
    return ok;
}

typedef struct {
    NumberRows rows;
    const char *elements;
} RowsJob;

static char *spell_cells(const void *state, size_t first, size_t count, char *out) {
    const RowsJob *job = state;
    NumberRows rows = job->rows;
    size_t step = dtype_size(rows.dtype), label_size = bytes_size(rows.label);
    int64_t column = (rows.column + (int64_t)first) % rows.width;
    for (const char *element = job->elements + first * step; count--; element += step) {
        if (label_size && !column)
            out = (char *)memcpy(out, rows.label.at, label_size) + label_size;
        out = number_put(out, rows.dtype, element);
        if (++column == rows.width) column = 0;
        *out++ = (char)(column ? rows.delimiter : '\n');
    }
    return out;
}

bool spell_rows(Ctx *c, void *state, const void *bytes, size_t size) {
    NumberRows *rows = state;
    RowsJob job = {*rows, bytes};
    size_t count = size / dtype_size(rows->dtype);
    if (count) rows->column = (rows->column + (int64_t)count) % rows->width;
    return spell_items(c, rows->out, count, bytes_size(rows->label) + NUMBER_TEXT_MAX, spell_cells,
                       &job);
}
