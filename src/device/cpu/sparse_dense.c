/* sparse_dense.c: a sparse matrix times a dense one.
 *
 * Threads gather into rows of their own. To spread, they take *layers* of the lines, each with a
 * result of its own, and those are added in order; the layers depend on the sizes alone. Where they
 * would take too much room, each thread keeps a *strip* of the result, and passes over the entries
 * that fall outside it. That adds in the order of the lines, however many strips there are. */
#include <stdlib.h>

#include "device/cpu/processor.h"
#include "device/cpu/sparse.h"

enum {
    TASK_PRODUCTS = 1 << 16,
    CYCLES_PER_PRODUCT = 3,
    MOST_LAYERS = 16,
    ENTRIES_PER_SPARE_ELEMENT = 2, /* which the layers but the first take */
    BLOCK_BYTES = 128,             /* of sums that stay in registers */
    /* How many entries ahead the dense operand is fetched, and the matrix itself. */
    AHEAD = 48,
    BLOCKS_AHEAD = 16,
    STREAM_AHEAD = 256,
    RUN = 16,             /* entries for each fetch of the matrix */
    NEAR_BYTES = 1 << 18, /* a smaller result is in the cache anyway */
    NEAR_ROWS = 128,      /* and so are the next rows of a band this narrow */
    NARROW = 4,           /* widths up to here have loops of their own */
    LONG_LINE = 32,
    QUEUE = 1024,
    PIECE = 4096, /* of the result, as the layers are added */
};
_Static_assert(AHEAD * sizeof(int32_t) <= BUFFER_SLACK, "indices are read ahead of their end");

typedef struct {
    int64_t first, end;
} Range;

typedef struct {
    Lines lines;
    const void *x;
    void *out, *layers;  /* the first layer's result is `out` */
    int64_t rows, width; /* of the result */
    int64_t shares;      /* of the lines, or strips */
    Range *reached;      /* the rows of each layer's result that mean anything */
} Product;

ALWAYS_INLINE void fetch(const void *base, int64_t element, size_t size, size_t bytes) {
    uintptr_t start = (uintptr_t)base + (uintptr_t)element * size; /* which may be anywhere */
    for (size_t at = 0; at < bytes; at += CACHE_LINE)
        __builtin_prefetch((const void *)(start + at)); // NOLINT(performance-no-int-to-ptr)
}

/* Clears what a range lacks of rows `first` to `last`, and some more, so that it seldom has to.
 * So a layer of a banded matrix costs only its own stretch of the result. */
static Range reach(Range had, int64_t first, int64_t last, char *out, int64_t rows,
                   size_t row_bytes) {
    enum { MARGIN = 256 };
    if (had.first == had.end) had = (Range){first, first};
    Range wider = {first < had.first ? max_i64(first - MARGIN, 0) : had.first,
                   last >= had.end ? min_i64(last + MARGIN, rows) : had.end};
    memset(out + (size_t)wider.first * row_bytes, 0, (size_t)(had.first - wider.first) * row_bytes);
    memset(out + (size_t)had.end * row_bytes, 0, (size_t)(wider.end - had.end) * row_bytes);
    return wider;
}

#define TEMPLATE "device/cpu/sparse_dense.inc"
#include "device/cpu/sparse_types.inc"

static Product product_of(const Work *work, int64_t item) {
    Product p = {lines_of(work, SPARSE_STARTS, SPARSE_INDICES, item),
                 work_item(work, &work->in[SPARSE_DENSE], item), work_item(work, &work->out, item),
                 .rows = array_size(&work->out, -2), .width = array_size(&work->out, -1)};
    p.lines.data = work_item(work, &work->in[SPARSE_DATA], item);
    return p;
}

static int64_t task_count(const Product *p) {
    return divide_up(p->lines.entries + p->lines.count, divide_up(TASK_PRODUCTS, p->width));
}

static int worker_count(const Product *p) {
    return workers_for((double)task_count(p) * TASK_PRODUCTS * CYCLES_PER_PRODUCT);
}

bool cpu_sparse_gather(Ctx *c, const Work *work) {
    static Task *const gather[DTYPE_COUNT] = BY_DTYPE(gather);
    bool ok = true;
    for (int64_t item = 0; ok && item < work_item_count(work); item++) {
        Product p = product_of(work, item);
        p.shares = task_count(&p);
        ok = parallel_for(c, p.shares, worker_count(&p), gather[work->out.dtype], &p);
    }
    return ok;
}

static int64_t layer_count(const Product *p) {
    int64_t most = 1 + p->lines.entries / ENTRIES_PER_SPARE_ELEMENT / (p->rows * p->width);
    int64_t count = 1;
    while (2 * count <= min_i64(min_i64(most, task_count(p) / 2), MOST_LAYERS)) count *= 2;
    return count;
}

static bool spread(Ctx *c, Product *p, DType dtype) {
    static Task *const to_layer[DTYPE_COUNT] = BY_DTYPE(spread_to_layer);
    static Task *const to_strip[DTYPE_COUNT] = BY_DTYPE(spread_to_strip);
    static Task *const add_layers[DTYPE_COUNT] = BY_DTYPE(add_layers);
    int workers = worker_count(p);
    int64_t layers = layer_count(p), size = p->rows * p->width;
    if (layers == 1) {
        p->shares = workers;
        return parallel_for(c, workers, workers, (workers > 1 ? to_strip : to_layer)[dtype], p);
    }
    Buffer *room = buffer_new(c, (size_t)((layers - 1) * size) * dtype_size(dtype));
    if (!room) return false;
    p->shares = layers;
    p->layers = room->data;
    bool ok = parallel_for(c, layers, workers, to_layer[dtype], p) &&
              parallel_for(c, divide_up(size, PIECE), workers, add_layers[dtype], p);
    buffer_release(room);
    return ok;
}

bool cpu_sparse_spread(Ctx *c, const Work *work) {
    bool ok = true;
    for (int64_t item = 0; ok && item < work_item_count(work); item++) {
        Product p = product_of(work, item);
        Range reached[MOST_LAYERS];
        p.reached = reached;
        ok = spread(c, &p, work->out.dtype);
    }
    return ok;
}
