/* matmul.c: stacks of matrix products, cut into tiles of the result for the thread pool.
 * Thin f32 products go to thin.c, and other large float ones to blocked.c or BLAS. Integers, and
 * products too small to repay packing, go to plain loops of our own. An operand that is narrow, or
 * lies badly for those or for BLAS, is copied a panel at a time. */
#include <limits.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/threads.h"
#include "device/cpu/blas.h"
#include "device/cpu/primitives.h"
#include "device/cpu/products.h"

enum {
    SMALL_PRODUCT = 32 * 32 * 32, /* multiplications */
    SHORT_PRODUCT = 64,           /* for each row of the result */
    OWN_ROWS = 128,               /* the tile for our own loops, and the depth of its panels */
    OWN_COLUMNS = 64,
    OWN_DEPTH = 256,
    BLAS_SIDE = 2048, /* a BLAS call cannot be interrupted, so its tiles are bounded too */
    BLAS_DEPTH = 1 << 13,
    WIDE_RESULT = 1 << 20, /* elements, from which that deep a call would take seconds */
    WIDE_DEPTH = 768,
    COPIED_DEPTH = 512,
    LAYER_DEPTH = 1 << 10, /* of a layer: see multiply_in_layers */
    LAYERED_RESULT = 128 * 128,
};

typedef enum { IN_PLACE, BY_ROWS, BY_COLUMNS } Copying;

typedef struct {
    const Products *p;
    int64_t size;
    bool by_blas;
    bool is_gram; /* b is a.T, so the tiles below the diagonal mirror those above */
    Copying a, b;
    int64_t height, width, depth;                /* of a tile and its panels */
    int64_t down, across, items, items_per_task; /* an item is one tile of one product */
    char *scratch;
    int64_t a_size, b_size; /* of the panels that each worker has there */
} Tiling;

static void set_stack(Stack *stack, const Array *array) {
    const Layout *layout = &array->layout;
    int rank = layout->shape.rank;
    int64_t size = (int64_t)dtype_size(array->dtype);
    stack->dtype = array->dtype;
    stack->plane = (Plane){array_start(array), layout->strides[rank - 2] * size,
                           layout->strides[rank - 1] * size};
    layout_copy(&stack->batch, layout);
    stack->batch.shape.rank -= 2;
    stack->batch.offset = 0;
    make_walk(&stack->batch);
}

/* The bytes from one line of a copied panel to the next. */
static int64_t pitch_of(const Tiling *t, const Stack *stack, int64_t length) {
    return (stack->dtype == t->p->dtype ? length : round_up(length, GROUP)) * t->size;
}

static int64_t panel_size(const Tiling *t, const Stack *stack, Copying how, int64_t rows,
                          int64_t columns) {
    if (how == IN_PLACE) return 0;
    int64_t size =
        how == BY_ROWS ? rows * pitch_of(t, stack, columns) : columns * pitch_of(t, stack, rows);
    return round_up(size + BUFFER_SLACK, 64);
}

static Plane copy_panel(const Tiling *t, char *scratch, const Stack *stack, Copying how, Plane from,
                        int rows, int columns) {
    if (how == BY_COLUMNS)
        return plane_flipped(
            copy_panel(t, scratch, stack, BY_ROWS, plane_flipped(from), columns, rows));
    Plane panel = {scratch, pitch_of(t, stack, columns), t->size};
    copy_widened(panel, from, stack->dtype, rows, columns);
    return panel;
}

/* Copies across the diagonal what lies above it of the tile of `c` at `top` and `left`. */
static void mirror_tile(const Tiling *t, Plane c, int64_t top, int64_t left, int m, int n) {
    enum { BAND = 16 };
    const Mover *move = mover((size_t)t->size);
    for (int64_t i = top; i < top + m; i += BAND) {
        int64_t rows = min_i64(BAND, top + m - i), first = max_i64(left, i + rows);
        for (int64_t r = i; top == left && r + 1 < first; r++)
            move->copy(plane_at(c, r + 1, r), plane_flipped(plane_at(c, r, r + 1)), first - r - 1,
                       1);
        move->copy(plane_at(c, first, i), plane_flipped(plane_at(c, i, first)), left + n - first,
                   rows);
    }
}

static void multiply_tile(const Tiling *t, char *scratch, int64_t index, int64_t top,
                          int64_t left) {
    const Products *p = t->p;
    if (t->is_gram && top > left) return;
    int m = (int)min_i64(t->height, p->m - top), n = (int)min_i64(t->width, p->n - left);
    Plane a = stack_matrix(&p->a, index), b = stack_matrix(&p->b, index);
    Plane c = plane_at((Plane){p->out, p->n * t->size, t->size}, index * p->m + top, left);
    for (int64_t done = 0; done < p->k && !interrupt_pending(); done += t->depth) {
        int k = (int)min_i64(t->depth, p->k - done);
        Plane a_panel = plane_at(a, top, done), b_panel = plane_at(b, done, left);
        if (t->a) a_panel = copy_panel(t, scratch, &p->a, t->a, a_panel, m, k);
        if (t->b) b_panel = copy_panel(t, scratch + t->a_size, &p->b, t->b, b_panel, k, n);
        if (t->is_gram && top == left) {
            blas_gram(p->dtype, c, a_panel, m, k, done > 0);
        } else if (t->by_blas) {
            blas_product(p->dtype, c, a_panel, b_panel, m, k, n, p->adds || done > 0);
        } else {
            loops.product[p->dtype](c, a_panel, b_panel, m, k, n, p->adds || done > 0);
        }
    }
    if (t->is_gram) mirror_tile(t, plane_at(c, -top, -left), top, left, m, n);
}

/* Products that are each one call of our own loops, and so small that finding them would take as
 * long. */
static void multiply_small(const Tiling *t, int64_t item, int64_t end) {
    const Products *p = t->p;
    Product *product = loops.product[p->dtype];
    while (item < end) {
        int64_t offset, run = min_i64(walk_run(&p->a.batch, item, &offset),
                                      walk_run(&p->b.batch, item, &offset));
        Plane a = stack_matrix(&p->a, item), b = stack_matrix(&p->b, item);
        Plane c = plane_at((Plane){p->out, p->n * t->size, t->size}, item * p->m, 0);
        for (int64_t stop = min_i64(end, item + run); item < stop; item++) {
            product(c, a, b, (int)p->m, (int)p->k, (int)p->n, p->adds);
            a.data += walk_stride(&p->a.batch) * t->size;
            b.data += walk_stride(&p->b.batch) * t->size;
            c.data += p->m * c.row;
        }
    }
}

static void multiply_task(void *data, int64_t task, int worker) {
    const Tiling *t = data;
    char *scratch = t->scratch + worker * (t->a_size + t->b_size);
    int64_t tiles = t->down * t->across;
    int64_t item = task * t->items_per_task, end = min_i64(item + t->items_per_task, t->items);
    if (tiles == 1 && !t->by_blas && !t->a && !t->b && t->depth == t->p->k) {
        multiply_small(t, item, end);
        return;
    }
    for (; item < end; item++) {
        if (tiles == 1) {
            multiply_tile(t, scratch, item, 0, 0);
        } else {
            multiply_tile(t, scratch, item / tiles, item % tiles / t->across * t->height,
                          item % t->across * t->width);
        }
    }
}

/* BLAS takes either order, so a copy keeps the one that it finds. */
static Copying copying_for_blas(const Tiling *t, const Stack *stack, int64_t rows,
                                int64_t columns) {
    if (stack->dtype == t->p->dtype && blas_reads(stack->plane, rows, columns, t->size))
        return IN_PLACE;
    bool by_columns = rows > 1 && stack->plane.row == (ptrdiff_t)dtype_size(stack->dtype);
    return by_columns || columns == 1 ? BY_COLUMNS : BY_ROWS;
}

static bool is_gram(const Products *p) {
    enum { LEAST_SIDE = 160, LEAST_DEPTH = 256 };
    Plane a = p->a.plane, b = p->b.plane;
    return p->m == p->n && p->m >= LEAST_SIDE && p->k >= LEAST_DEPTH && !p->adds &&
           products_count(p) == 1 && p->a.dtype == p->b.dtype && a.row == b.column &&
           a.column == b.row && stack_matrix(&p->a, 0).data == stack_matrix(&p->b, 0).data;
}

/* BLAS packs both operands again for each tile, so tiles are as few and as square as will keep
 * the workers equally busy. */
static void tile_for_blas(Tiling *t, int workers) {
    enum { ALIGN = 16 };
    const Products *p = t->p;
    int64_t down = divide_up(p->m, BLAS_SIDE), across = divide_up(p->n, BLAS_SIDE);
    t->is_gram = is_gram(p);
    while (t->is_gram && down * down < 2 * (int64_t)workers - 1) across = ++down;
    if (!t->is_gram) products_even_out(p, workers, &down, &across);
    t->height = min_i64(p->m, round_up(divide_up(p->m, down), ALIGN));
    t->width = min_i64(p->n, round_up(divide_up(p->n, across), ALIGN));
    t->a = copying_for_blas(t, &p->a, p->m, p->k);
    t->b = copying_for_blas(t, &p->b, p->k, p->n);
    int64_t line = workers * t->size * ((t->a ? t->height : 0) + (t->b ? t->width : 0));
    int64_t depth = line ? (int64_t)mem_piece((size_t)line * COPIED_DEPTH) / line : BLAS_DEPTH;
    if (min_i64(p->m, BLAS_SIDE) * min_i64(p->n, BLAS_SIDE) > WIDE_RESULT)
        depth = min_i64(depth, WIDE_DEPTH);
    t->depth = min_i64(p->k, round_up(max_i64(depth, 1), GROUP));
}

static void tile_for_own_loops(Tiling *t) {
    const Products *p = t->p;
    t->height = min_i64(p->m, OWN_ROWS);
    t->width = min_i64(p->n, OWN_COLUMNS);
    t->depth = min_i64(p->k, OWN_DEPTH);
    if (p->a.dtype != p->dtype) t->a = BY_ROWS;
    bool has_dense_rows = p->n == 1 || p->b.plane.column == t->size;
    if (p->b.dtype != p->dtype || !has_dense_rows || p->n > OWN_COLUMNS) t->b = BY_ROWS;
}

/* With AVX-512 our loops match BLAS's best, and with AVX2 they beat it where packing is much of its
 * work. BLAS keeps products with too few rows to repay packing b, and symmetric ones. */
static bool is_better_blocked(const Products *p) {
    enum { LEAST_ROWS = 16, SHORT_SIDE = 128 };
    if (!loops.blocked[p->dtype] || p->m < LEAST_ROWS || p->n == 1) return false;
    bool is_quicker =
        loops.native_bytes == 64 || (loops.native_bytes && min_i64(p->k, p->n) <= SHORT_SIDE);
    return (is_quicker && !is_gram(p)) || !blas_multiplies(p->dtype);
}

static bool multiply(Ctx *c, const Products *p) {
    enum { TASK_WORK = 1 << 18 };
    if (thin_suits(p)) return thin_multiply(c, p);
    int64_t count = products_count(p);
    double each = (double)p->m * (double)p->k * (double)p->n;
    double moved = (double)(p->m + p->n) * (double)p->k + (double)p->m * (double)p->n;
    int workers = workers_for((double)count * (each / 16 + moved / 2));
    bool is_short = p->n > 1 && p->k * p->n <= SHORT_PRODUCT;
    bool is_large = each > SMALL_PRODUCT && !is_short;
    if (is_large && is_better_blocked(p)) return blocked_multiply(c, p, workers);
    Tiling t = {.p = p, .size = (int64_t)dtype_size(p->dtype)};
    t.by_blas = is_large && p->n <= INT_MAX && blas_multiplies(p->dtype);
    if (t.by_blas) {
        tile_for_blas(&t, workers);
    } else {
        tile_for_own_loops(&t);
    }
    t.down = divide_up(p->m, t.height);
    t.across = divide_up(p->n, t.width);
    t.items = count * t.down * t.across;
    t.items_per_task = divide_up(TASK_WORK, t.height * t.width * t.depth);
    t.a_size = panel_size(&t, &p->a, t.a, t.height, t.depth);
    t.b_size = panel_size(&t, &p->b, t.b, t.depth, t.width);

    Buffer *scratch = buffer_new(c, (size_t)(workers * (t.a_size + t.b_size)));
    if (!scratch) return false;
    t.scratch = scratch->data;
    bool ok = parallel_for(c, divide_up(t.items, t.items_per_task), workers, multiply_task, &t);
    buffer_release(scratch);
    return ok;
}

/* A stack of `count` matrices that start `distance` bytes apart. */
static Stack layers_of(const Stack *stack, Plane first, int64_t count, int64_t distance) {
    Layout batch = {{1, {count}}, {distance / (int64_t)dtype_size(stack->dtype)}, 0};
    return (Stack){stack->dtype, first, as_walk(batch)};
}

/* A small result with a long inner axis, such as x.T @ x, has too few tiles for the threads, and
 * would lose digits to one running sum. So layers of that axis are multiplied side by side, into
 * `layers`, and those are added as a sum adds. */
static bool multiply_in_layers(Ctx *c, const Products *p, Tally total, const Buffer *layers) {
    int64_t results = p->m * p->n, bytes = results * (int64_t)dtype_size(p->dtype);
    int64_t most = (int64_t)layers->size / bytes;
    for (int64_t done = 0, count; done < p->k;) {
        Products wave = *p;
        wave.k = min_i64(LAYER_DEPTH, p->k - done);
        count = min_i64(most, (p->k - done) / wave.k);
        wave.a = layers_of(&p->a, plane_at(p->a.plane, 0, done), count, wave.k * p->a.plane.column);
        wave.b = layers_of(&p->b, plane_at(p->b.plane, done, 0), count, wave.k * p->b.plane.row);
        wave.out = layers->data;
        if (!multiply(c, &wave)) return false;
        loops.fold[FOLD_SUM][p->dtype]->feed(total, layers->data, bytes, (int)count, (int)results,
                                             0);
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
    Buffer *layers = buffer_new(c, (size_t)(count * results) * dtype_size(p->dtype));
    bool ok = layers && multiply_in_layers(c, p, total, layers);
    if (ok && carry->last) sum->finish(p->out, total, results);
    buffer_release(layers);
    return ok;
}

bool cpu_matmul(Ctx *c, Buffer *out, const Array *a, const Array *b, Carry *carry) {
    int rank = a->layout.shape.rank;
    Products p = {.dtype = dtypes[a->dtype].compute,
                  .m = a->layout.shape.dims[rank - 2],
                  .k = a->layout.shape.dims[rank - 1],
                  .n = b->layout.shape.dims[rank - 1],
                  .out = out->data};
    set_stack(&p.a, a);
    set_stack(&p.b, b);
    bool small =
        dtype_is_inexact(p.dtype) && products_count(&p) == 1 && p.m * p.n <= LAYERED_RESULT;
    if (small && carry) return multiply_deep(c, &p, carry);
    p.adds = carry && carry->done;
    if (!small || p.k <= BLAS_DEPTH) return multiply(c, &p);
    Carry whole = {.last = true};
    bool ok = multiply_deep(c, &p, &whole);
    buffer_release(whole.state);
    return ok;
}
