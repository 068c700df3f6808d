/* keys.h: the lines that a routine of tensor/order.h works on, read as keys. */
#pragma once

#include "base/threads.h"
#include "device/cpu/order_loops.h"
#include "device/cpu/transfer.h"
#include "device/work.h"

/* A longer line is shared among the threads. A shorter one is one task's, with others. */
enum { LONG_LINE = 1 << 16 };

typedef struct {
    Matrix matrix;
    int64_t count, n;
    Coding coding;
    const OrderLoops *loops;
} Lines;

Lines lines_of(const Array *array, Sense sense, bool ties_zeros);

/* One line, with a stride in elements. */
typedef struct {
    const char *start;
    int64_t stride;
} Line;

Line line_at(const Lines *lines, int64_t line);

static inline int64_t line_bits(const Lines *lines, Line line, int64_t place) {
    return signed_item(line.start, place * line.stride, lines->coding.size);
}

static inline int64_t line_key(const Lines *lines, Line line, int64_t place) {
    return key_of_bits(&lines->coding, line_bits(lines, line, place));
}

/* Writes the keys of a tile densely, and gives what it SAW. `stage` has room for the elements. */
unsigned lines_read(const Lines *lines, Tile tile, void *keys, char *stage);

/* Memory for each of some workers. Release `buffer` afterwards. */
typedef struct {
    Buffer *buffer;
    int workers;
    int64_t each; /* bytes */
} Desks;

bool desks_open(Ctx *c, Desks *desks, int workers, int64_t bytes);

static inline char *desk_of(const Desks *desks, int worker) {
    return desks->buffer->data + worker * desks->each;
}

/* Runs tasks that each take some short lines whole, at desks with so many bytes for each element.
 */
bool lines_deal(Ctx *c, const Lines *lines, Desks *desks, int64_t bytes, Task *task, void *job);
Tile lines_of_task(const Lines *lines, int64_t task);
