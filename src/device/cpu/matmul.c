/* matmul.c: stacks of matrix products, cut into tiles of the result for the thread pool.
 * Large float products go to BLAS. Integers, and products too small to repay opening and calling
 * it, go to our own loops. An operand that lies badly for either is copied, a panel at a time. */
#include <limits.h>

#include "base/interrupt.h"
#include "base/threads.h"
#include "device/cpu/blas.h"
#include "device/cpu/primitives.h"
#include "device/cpu/transfer.h"

enum {
    SMALL_PRODUCT = 32 * 32 * 32, /* multiplications */
    THIN_PRODUCT = 64,            /* for each row of the result */
    OWN_ROWS = 128,               /* the tile for our own loops, and the depth of its panels */
    OWN_COLUMNS = 64,
    OWN_DEPTH = 256,
    BLAS_SIDE = 2048, /* a BLAS call cannot be interrupted, so its tiles are bounded too */
    BLAS_DEPTH = 1 << 13,
    COPIED_DEPTH = 512,
    LAYER_DEPTH = 1 << 10, /* of a layer: see multiply_in_layers */
    LAYERED_RESULT = 128 * 128,
};

typedef struct {
    Plane plane;
    Layout batch;
    bool copied;
} Stack;

typedef struct {
    DType dtype;
    int64_t size, m, k, n;
    Stack a, b;
    char *out;
    bool by_blas, adds;                          /* to what `out` holds */
    int64_t height, width, depth;                /* of a tile and its panels */
    int64_t down, across, items, items_per_task; /* an item is one tile of one product */
    char *scratch;
    int64_t scratch_size; /* for each worker */
} Products;

static Stack stack_of(const Array *array) {
    const Layout *layout = &array->layout;
    int rank = layout->shape.rank;
    int64_t size = (int64_t)dtype_size(array->dtype);
    return (Stack){.plane = {array_start(array), layout->strides[rank - 2] * size,
                             layout->strides[rank - 1] * size},
                   .batch = as_walk(layout_of_axes(layout, all_axes(rank - 2)))};
}

static Plane matrix_of(const Products *p, const Stack *stack, int64_t index) {
    Plane plane = stack->plane;
    int64_t offset;
    walk_run(&stack->batch, index, &offset);
    plane.data += offset * p->size;
    return plane;
}

static Plane copy_panel(const Products *p, char *scratch, Plane from, int rows, int columns) {
    Plane panel = {scratch, columns * p->size, p->size};
    mover((size_t)p->size)->copy(panel, from, rows, columns);
    return panel;
}

static void multiply_tile(const Products *p, char *scratch, int64_t index, int64_t top,
                          int64_t left) {
    int m = (int)min_i64(p->height, p->m - top), n = (int)min_i64(p->width, p->n - left);
    Plane a = matrix_of(p, &p->a, index), b = matrix_of(p, &p->b, index);
    Plane c = plane_at((Plane){p->out, p->n * p->size, p->size}, index * p->m + top, left);
    for (int64_t done = 0; done < p->k && !interrupt_pending(); done += p->depth) {
        int k = (int)min_i64(p->depth, p->k - done);
        Plane a_panel = plane_at(a, top, done), b_panel = plane_at(b, done, left);
        if (p->b.copied) b_panel = copy_panel(p, scratch, b_panel, k, n);
        if (p->a.copied)
            a_panel = copy_panel(p, scratch + p->depth * p->width * p->size, a_panel, m, k);
        if (p->by_blas) {
            blas_product(p->dtype, c, a_panel, b_panel, m, k, n, p->adds || done > 0);
        } else {
            loops.product[p->dtype](c, a_panel, b_panel, m, k, n, p->adds || done > 0);
        }
    }
}

static void multiply_task(void *data, int64_t task, int worker) {
    const Products *p = data;
    char *scratch = p->scratch + worker * p->scratch_size;
    int64_t tiles = p->down * p->across;
    int64_t item = task * p->items_per_task, end = min_i64(item + p->items_per_task, p->items);
    for (; item < end; item++) {
        if (tiles == 1) {
            multiply_tile(p, scratch, item, 0, 0);
        } else {
            multiply_tile(p, scratch, item / tiles, item % tiles / p->across * p->height,
                          item % p->across * p->width);
        }
    }
}

/* BLAS packs both operands again for each tile, so tiles are as few and as square as will keep
 * the workers equally busy. */
static void tile_for_blas(Products *p, int64_t count, int workers) {
    enum { ALIGN = 16 };
    int64_t down = divide_up(p->m, BLAS_SIDE), across = divide_up(p->n, BLAS_SIDE);
    while (count * down * across < 4 * (int64_t)workers && count * down * across % workers)
        ++*(p->m / down >= p->n / across ? &down : &across);
    p->height = min_i64(p->m, round_up(divide_up(p->m, down), ALIGN));
    p->width = min_i64(p->n, round_up(divide_up(p->n, across), ALIGN));
    p->a.copied = !blas_reads(p->a.plane, p->m, p->k, p->size);
    p->b.copied = !blas_reads(p->b.plane, p->k, p->n, p->size);
    p->depth = min_i64(p->k, p->a.copied || p->b.copied ? COPIED_DEPTH : BLAS_DEPTH);
}

static void tile_for_own_loops(Products *p) {
    p->height = min_i64(p->m, OWN_ROWS);
    p->width = min_i64(p->n, OWN_COLUMNS);
    p->depth = min_i64(p->k, OWN_DEPTH);
    p->b.copied = p->b.plane.column != p->size || p->n > OWN_COLUMNS;
}

static bool multiply(Ctx *c, Products p) {
    enum { TASK_WORK = 1 << 18 };
    int64_t count = shape_size(&p.a.batch.shape);
    double each = (double)p.m * (double)p.k * (double)p.n;
    double moved = (double)(p.m + p.n) * (double)p.k + (double)p.m * (double)p.n;
    int workers = workers_for((double)count * (each / 16 + moved / 2));
    bool thin = p.n > 1 && p.k * p.n <= THIN_PRODUCT;
    p.by_blas = each > SMALL_PRODUCT && !thin && p.n <= INT_MAX && blas_multiplies(p.dtype);
    if (p.by_blas) {
        tile_for_blas(&p, count, workers);
    } else {
        tile_for_own_loops(&p);
    }
    p.down = divide_up(p.m, p.height);
    p.across = divide_up(p.n, p.width);
    p.items = count * p.down * p.across;
    p.items_per_task = divide_up(TASK_WORK, p.height * p.width * p.depth);
    if (p.a.copied || p.b.copied)
        p.scratch_size = round_up(p.depth * (p.width + p.height) * p.size + BUFFER_SLACK, 64);

    Buffer *scratch = buffer_new(c, (size_t)(workers * p.scratch_size));
    if (!scratch) return false;
    p.scratch = scratch->data;
    bool ok = parallel_for(c, divide_up(p.items, p.items_per_task), workers, multiply_task, &p);
    buffer_release(scratch);
    return ok;
}

/* A small result with a long inner axis, such as x.T @ x, has too few tiles for the threads, and
 * would lose digits to one running sum. So layers of that axis are multiplied side by side, into
 * `layers`, and those are added as a sum adds. */
static bool multiply_in_layers(Ctx *c, const Products *p, Tally total, const Buffer *layers) {
    int64_t results = p->m * p->n, most = (int64_t)layers->size / (results * p->size);
    for (int64_t done = 0, count; done < p->k;) {
        Products wave = *p;
        wave.k = min_i64(LAYER_DEPTH, p->k - done);
        count = min_i64(most, (p->k - done) / wave.k);
        wave.a.plane = plane_at(p->a.plane, 0, done);
        wave.b.plane = plane_at(p->b.plane, done, 0);
        wave.a.batch = as_walk((Layout){{1, {count}}, {wave.k * p->a.plane.column / p->size}, 0});
        wave.b.batch = as_walk((Layout){{1, {count}}, {wave.k * p->b.plane.row / p->size}, 0});
        wave.out = layers->data;
        if (!multiply(c, wave)) return false;
        loops.fold[FOLD_SUM][p->dtype]->feed(total, layers->data, results * p->size, (int)count,
                                             (int)results, 0);
        done += count * wave.k;
    }
    return true;
}

static bool multiply_deep(Ctx *c, const Products *p, Carry *carry) {
    enum { LAYERS_PER_WORKER = 8 };
    const Reducer *sum = loops.fold[FOLD_SUM][p->dtype];
    int results = (int)(p->m * p->n);
    size_t half = (size_t)results * sizeof(Scalar);
    if (!carry->state && !(carry->state = buffer_new(c, 2 * half))) return false;
    Tally total = {carry->state->data, carry->state->data + half};
    if (!carry->done) sum->start(total, results);
    int64_t count =
        min_i64(divide_up(p->k, LAYER_DEPTH), (int64_t)LAYERS_PER_WORKER * threads_count());
    Buffer *layers = buffer_new(c, (size_t)(count * results * p->size));
    bool ok = layers && multiply_in_layers(c, p, total, layers);
    if (ok && carry->last) sum->finish(p->out, total, results);
    buffer_release(layers);
    return ok;
}

bool cpu_matmul(Ctx *c, Buffer *out, const Array *a, const Array *b, Carry *carry) {
    int rank = a->layout.shape.rank;
    Products p = {.dtype = a->dtype,
                  .size = (int64_t)dtype_size(a->dtype),
                  .m = a->layout.shape.dims[rank - 2],
                  .k = a->layout.shape.dims[rank - 1],
                  .n = b->layout.shape.dims[rank - 1],
                  .a = stack_of(a),
                  .b = stack_of(b),
                  .out = out->data};
    bool small = dtype_is_inexact(p.dtype) && shape_size(&p.a.batch.shape) == 1 &&
                 p.m * p.n <= LAYERED_RESULT;
    if (small && carry) return multiply_deep(c, &p, carry);
    p.adds = carry && carry->done;
    if (!small || p.k <= BLAS_DEPTH) return multiply(c, p);
    Carry whole = {.last = true};
    bool ok = multiply_deep(c, &p, &whole);
    buffer_release(whole.state);
    return ok;
}
