/* tally.c: the routine of tensor/signals.h. A task takes a piece, and finds the bins of a block of
 * values before it adds to them. */
#include <math.h>
#include <string.h>

#include "base/threads.h"
#include "device/cpu/loops.h"
#include "device/cpu/routines.h"
#include "tensor/signals.h"

enum { BLOCK = 16 * GROUP };

typedef union {
    int64_t wholes[BLOCK];
    double reals[BLOCK];
} Block;

/* Elements of a vector as `dtype`, i64 or f64: where they lie, or else converted into `room`. */
static const void *converted(const Work *work, int input, int64_t item, int64_t first, int count,
                             DType dtype, Block *room) {
    const Array *array = &work->in[input];
    int64_t size = (int64_t)dtype_size(array->dtype);
    Strip from = {(char *)work_item(work, array, item) + first * size, 0, GROUP * size};
    if (array->dtype == dtype) return from.data;
    loops.cast[array->dtype][dtype](&(Strip){(char *)room, 0, GROUP * sizeof(double)}, &from, &from,
                                    &from, 1, count);
    return room;
}

/* Arithmetic all but finds the bin, and the edges have the last word. */
static void place_evenly(int64_t *places, const double *values, int count, const double *edges,
                         int64_t bins) {
    double low = edges[0], high = edges[bins], density = (double)bins / (high - low);
    for (int i = 0; i < count; i++) {
        double v = values[i], above = v > low ? v : low, within = above < high ? above : high;
        int64_t bin = min_i64((int64_t)((within - low) * density), bins - 1);
        while (within < edges[bin]) bin--;
        while (within >= edges[bin + 1] && bin + 1 < bins) bin++;
        places[i] = v == within ? bin : bins;
    }
}

/* The whole block takes each step of a binary search together, so that no load waits for another.
 */
static void place_by_search(int64_t *places, const double *values, int count, const double *edges,
                            int64_t bins) {
    memset(places, 0, (size_t)count * sizeof *places);
    for (int64_t left = bins, step; (step = left / 2); left -= step)
        for (int i = 0; i < count; i++) places[i] += step & -(values[i] >= edges[places[i] + step]);
    for (int i = 0; i < count; i++)
        places[i] += (bins - places[i]) & -!((values[i] >= edges[0]) & (values[i] <= edges[bins]));
}

static const int64_t *find_places(const Work *work, int64_t item, int64_t first, int count,
                                  Block *room) {
    int64_t bins = array_size(&work->in[TALLY_EDGES], -1) - 1;
    if (!bins) return converted(work, TALLY_VALUES, item, first, count, DT_I64, room);
    Block spare;
    const double *values = converted(work, TALLY_VALUES, item, first, count, DT_F64, &spare);
    const double *edges = work_item(work, &work->in[TALLY_EDGES], item);
    bool is_even = work->routine.settings[TALLY_IS_EVEN].whole &&
                   isnormal((double)bins / (edges[bins] - edges[0]));
    (is_even ? place_evenly : place_by_search)(room->wholes, values, count, edges, bins);
    return room->wholes;
}

static void add_block(const Work *work, void *row, int64_t item, int64_t first, int count) {
    Block place_room, weight_room;
    const int64_t *places = find_places(work, item, first, count, &place_room);
    DType dtype = work->out.dtype;
    if (work->count <= TALLY_WEIGHTS) {
        for (int i = 0; i < count; i++) ((int64_t *)row)[places[i]]++;
        return;
    }
    const void *weights = converted(work, TALLY_WEIGHTS, item, first, count, dtype, &weight_room);
    if (dtype == DT_F64) {
        for (int i = 0; i < count; i++) ((double *)row)[places[i]] += ((const double *)weights)[i];
    } else {
        for (int i = 0; i < count; i++)
            ((uint64_t *)row)[places[i]] += ((const uint64_t *)weights)[i];
    }
}

static void tally_piece(void *job, int64_t index, int worker) {
    (void)worker;
    const Work *work = job;
    int64_t pieces = array_size(&work->out, -2), piece = work->routine.settings[TALLY_PIECE].whole;
    int64_t first = index % pieces * piece;
    int64_t end = min_i64(first + piece, array_size(&work->in[TALLY_VALUES], -1));
    size_t row_bytes = (size_t)array_size(&work->out, -1) * dtype_size(work->out.dtype);
    char *row = memset(array_start(&work->out) + (size_t)index * row_bytes, 0, row_bytes);
    for (; first < end; first += BLOCK)
        add_block(work, row, index / pieces, first, (int)min_i64(BLOCK, end - first));
}

bool cpu_tally(Ctx *c, const Work *work) {
    int64_t items = work_item_count(work), count = array_size(&work->in[TALLY_VALUES], -1);
    return parallel_for(c, items * array_size(&work->out, -2),
                        workers_for(4 * (double)items * (double)count), tally_piece, (Work *)work);
}
