/* matmul.c: stacks of matrix products. Large float ones are offered to the maker's library. The
 * rest go by tiles, or by one dot product to a thread if tiles would be mostly empty.
 *
 * A small result with a long inner axis has too little for the threads, and would lose digits to
 * one running sum. So layers of that axis are multiplied side by side; adding them up is another
 * thin product, with a vector of ones.
 *
 * Our kernels widen a narrow operand as they read it. */
#include "base/memory.h"
#include "device/gpu/memory.h"
#include "device/gpu/primitive.h"
#include "device/gpu/source.h"
#include "device/gpu/texts.h"
#include "tensor/mirror.h"

enum {
    TILE = 64, /* as in tile.k */
    THIN_SIDE = 4,
    THIN_RESULT = 16 * 16,
    SMALL_RESULT = 128 * 128,
    LIBRARY_PRODUCT = 512 * 512 * 512, /* multiplications that repay loading a library */
};

typedef struct {
    int64_t count, m, k, n;
    Array a, b; /* a `b` with no buffer is all ones */
    Buffer *out;
    bool adds;
    Buffer *lows; /* unless NULL, what `out` has rounded off so far */
} Products;

/* How the inner axis is cut: see product.k. */
typedef struct {
    int64_t layers, depth, lanes;
} Cut;

static DType dtype_of(const Products *p) { return dtypes[p->a.dtype].compute; }
static int64_t results_of(const Products *p) { return p->count * p->m * p->n; }
static int64_t row_stride(const Array *x) { return x->layout.strides[x->layout.shape.rank - 2]; }
static int64_t column_stride(const Array *x) { return x->layout.strides[x->layout.shape.rank - 1]; }
static Axes batch_axes(const Array *x) { return all_axes(x->layout.shape.rank - 2); }

static bool is_thin(const Products *p) {
    return min_i64(p->m, p->n) <= THIN_SIDE || p->m * p->n <= THIN_RESULT;
}

static int64_t tiles_of(const Products *p) {
    return p->count * divide_up(p->m, TILE) * divide_up(p->n, TILE);
}

static Cut cut_into(const Products *p, int64_t layers, int64_t lanes) {
    int64_t depth = round_up(divide_up(p->k, max_i64(1, layers)), TILE);
    return (Cut){divide_up(p->k, depth), depth, lanes};
}

static Cut cut_for_tiles(const Gpu *gpu, const Products *p) {
    enum { TILES_PER_UNIT = 4, LEAST_DEPTH = 512, MOST_PARTIALS = 1 << 22 };
    bool is_enough = tiles_of(p) > (int64_t)TILES_PER_UNIT * gpu->info.units;
    return cut_into(p, is_enough ? 1 : min_i64(p->k / LEAST_DEPTH, MOST_PARTIALS / results_of(p)),
                    1);
}

/* Neighbouring threads should read neighbouring elements of the larger operand. */
static Cut cut_for_dots(const Gpu *gpu, const Products *p) {
    enum { THREADS_PER_UNIT = 4096, LEAST_TURNS = 128, LANES = 16 };
    bool lies_along = (p->m >= p->n ? column_stride(&p->a) : row_stride(&p->b)) == 1;
    int64_t lanes = lies_along && p->k >= 4 * (int64_t)LEAST_TURNS ? LANES : 1;
    int64_t wanted = (int64_t)THREADS_PER_UNIT * gpu->info.units / (results_of(p) * lanes);
    return cut_into(p, min_i64(wanted, p->k / (LEAST_TURNS * lanes)), lanes);
}

static const char *tile_kernel(const Gpu *gpu, DType dtype) {
    bool has_matrices = gpu->info.has_simd_matrices && gpu->simd_matrices != MATRICES_GIVEN_UP;
    return has_matrices && dtype == DT_F32 ? product_simd_text : product_tiles_text;
}

/* The types and conversions that product.k asks for, for mem_free. */
static char *define_types(Ctx *c, DType dtype, DType a, DType b) {
    bool is_float = dtype_is_inexact(dtype);
    Source s = {.c = c};
    text_printf(c, &s.body, "typedef %s T;\ntypedef %s Sum;\n#define IS_FLOAT %d\n",
                dtype_name(dtype), dtype_size(dtype) < 4 ? "u32" : "T", is_float);
    for (int i = 0; i < 2; i++) {
        DType held = !is_float ? dtype : i ? b : a;
        text_printf(c, &s.body, "typedef %s %c;\n#define from_%c(x) ", source_type(held), "AB"[i],
                    "ab"[i]);
        if (held != dtype) source_cast(&s, held, dtype, "x");
        text_puts(c, &s.body, held != dtype ? "\n" : "(x)\n");
    }
    return source_finish(&s);
}

static bool run_items(Ctx *c, Gpu *gpu, const Products *p, Cut cut, int64_t first, int64_t end) {
    DType dtype = dtype_of(p);
    if (!dtype_is_inexact(dtype)) dtype = dtype_of_bits(dtype_size(dtype));
    const Array *operands[] = {&p->a, p->b.buffer ? &p->b : &p->a};
    char *definitions = define_types(c, dtype, operands[0]->dtype, operands[1]->dtype);
    if (!definitions) return false;
    Array out = dense_line(p->out, dtype, cut.layers * cut.lanes * results_of(p));
    Dispatch d;
    dispatch_begin(&d, c, gpu);
    dispatch_buffer(&d, p->lows ? p->lows : p->out, true);
    dispatch_words(&d, p->count, p->m, p->k, p->n, cut.depth, cut.lanes, p->adds, p->lows != NULL,
                   p->b.buffer != NULL, first, end);
    dispatch_word(&d, dispatch_write(&d, &out));
    for (int i = 0; i < 2; i++) {
        dispatch_word(&d, dispatch_read(&d, operands[i]));
        dispatch_words(&d, row_stride(operands[i]), column_stride(operands[i]));
    }
    for (int i = 0; i < 2; i++) dispatch_walk(&d, &operands[i]->layout, batch_axes(operands[i]));
    const char *dots[] = {definitions, product_text, product_dots_text, NULL};
    const char *tiles[] = {definitions, product_text, tile_text, tile_kernel(gpu, dtype), NULL};
    bool ok = is_thin(p) ? dispatch_items(&d, dots, end - first)
                         : dispatch_primitive(&d, tiles, end - first);
    mem_free(definitions);
    return ok;
}

static bool run_layers(Ctx *c, Gpu *gpu, const Products *p, Cut cut) {
    int64_t most_work = (int64_t)gpu->info.units << 31;
    int64_t items = cut.layers * (is_thin(p) ? results_of(p) * cut.lanes : tiles_of(p));
    int64_t each = cut.depth * (is_thin(p) ? 16 : TILE * TILE);
    int64_t step = max_i64(most_work / each, (int64_t)gpu->info.units * (is_thin(p) ? 4096 : 4));
    for (int64_t first = 0; first < items; first += step)
        if ((first && !gpu_pause(c, gpu)) ||
            !run_items(c, gpu, p, cut, first, min_i64(first + step, items)))
            return false;
    return true;
}

static bool multiply(Ctx *c, Gpu *gpu, const Products *p) {
    Cut cut = (is_thin(p) ? cut_for_dots : cut_for_tiles)(gpu, p);
    int64_t layers = cut.layers * cut.lanes, results = results_of(p);
    if (layers == 1 && (is_thin(p) || !p->lows)) return run_layers(c, gpu, p, cut);
    DType dtype = dtype_of(p);
    Buffer *partials = gpu->device.allocate(c, (size_t)(layers * results) * dtype_size(dtype));
    Products parts = {p->count, p->m, p->k, p->n, p->a, p->b, .out = partials};
    Array stacked = {partials, dtype, {{2, {results, layers}}, {1, results}, 0}};
    Products sum = {1, results, layers, 1, stacked, .out = p->out, p->adds, p->lows};
    bool ok = partials && run_layers(c, gpu, &parts, cut) && multiply(c, gpu, &sum);
    buffer_release(partials);
    return ok;
}

/* Whether a square of small integers, which ends within a tile and a panel, comes out exact. */
static bool squares_exactly(Ctx *c, Gpu *gpu) {
    enum { SIDE = TILE + 5, ITEMS = SIDE * SIDE };
    Buffer *in = buffer_new(c, ITEMS * sizeof(float));
    Buffer *out = in ? gpu->device.allocate(c, in->size) : NULL;
    float *x = out ? (float *)in->data : NULL;
    for (int i = 0; x && i < ITEMS; i++) x[i] = (float)(i * i % 251);
    Array matrix = {in, DT_F32, layout_dense(&(Shape){2, {SIDE, SIDE}})};
    bool is_exact =
        x && multiply(c, gpu, &(Products){1, SIDE, SIDE, SIDE, matrix, matrix, .out = out}) &&
        buffer_fetch(c, out);
    for (int i = 0; is_exact && i < ITEMS; i++) {
        float sum = 0;
        for (int k = 0; k < SIDE; k++) sum += x[i - i % SIDE + k] * x[k * SIDE + i % SIDE];
        is_exact = ((const float *)out->data)[i] == sum;
    }
    buffer_release(in);
    buffer_release(out);
    return is_exact;
}

/* SIMD-group matrices are given up if the compiler refuses them or gets them wrong. A fault of the
 * card's own sticks, and so comes again. */
static bool try_simd_matrices(Ctx *c, Gpu *gpu) {
    if (!gpu->info.has_simd_matrices || gpu->simd_matrices != MATRICES_UNTRIED) return true;
    bool is_exact = squares_exactly(c, gpu);
    if (c->error.kind == ERR_DEVICE) error_clear(c);
    if (!failed(c)) gpu->simd_matrices = is_exact ? MATRICES_TRUSTED : MATRICES_GIVEN_UP;
    return !failed(c);
}

/* False if its matrices are not evenly spaced, or on an error. */
static bool as_matrices(Ctx *c, Gpu *gpu, const Array *array, bool written, Matrices *matrices) {
    Layout batch = layout_of_axes(&array->layout, batch_axes(array));
    layout_simplify(&batch);
    *matrices = (Matrices){.row = row_stride(array),
                           .column = column_stride(array),
                           .batch = batch.shape.rank ? batch.strides[0] : 0};
    return batch.shape.rank <= 1 &&
           (matrices->memory = memory_of(c, gpu, array, written, &matrices->offset));
}

/* Gives `array` a reference to a buffer of its compute type. What it repeats is widened once. */
static bool widen(Ctx *c, Gpu *gpu, Array *array) {
    Array from = *array;
    array->dtype = dtypes[from.dtype].compute;
    if (array->dtype == from.dtype) return buffer_retain(array->buffer);
    Shape *distinct = &from.layout.shape;
    for (int i = 0; i < distinct->rank - 2; i++)
        if (!from.layout.strides[i]) distinct->dims[i] = 1;
    Layout dense = layout_dense(distinct);
    array->layout.offset = 0;
    for (int i = 0; i < distinct->rank; i++)
        if (from.layout.strides[i] || i >= distinct->rank - 2)
            array->layout.strides[i] = dense.strides[i];
    int64_t count = shape_size(distinct);
    array->buffer = gpu->device.allocate(c, (size_t)count * dtype_size(array->dtype));
    char *types = array->buffer ? define_types(c, array->dtype, from.dtype, from.dtype) : NULL;
    if (!types) return false;
    Dispatch d;
    dispatch_begin(&d, c, gpu);
    dispatch_buffer(&d, array->buffer, true);
    dispatch_word(&d, count);
    dispatch_word(&d, dispatch_read(&d, &from));
    dispatch_whole_walk(&d, &from);
    bool ok = dispatch_items(&d, TEXTS(types, product_widen_text), count);
    mem_free(types);
    return ok;
}

/* The library takes no narrow operand. Only if each element is used many times does its speed
 * repay a widened copy, which lasts for the one product. */
static bool suits_library(const Gpu *gpu, const Products *p) {
    enum { MANY_USES = 128 };
    DType dtype = dtype_of(p);
    if (!gpu->driver->gemm || !dtype_is_inexact(dtype) || results_of(p) <= SMALL_RESULT ||
        (double)results_of(p) * (double)p->k < LIBRARY_PRODUCT)
        return false;
    int64_t copied = (p->a.dtype == dtype ? 0 : p->m) + (p->b.dtype == dtype ? 0 : p->n);
    return !copied || (min_i64(p->m, p->n) >= MANY_USES &&
                       buffer_would_fit((size_t)(p->count * p->k * copied) * dtype_size(dtype)));
}

/* False with no error if the product is left to us. */
static bool multiply_by_library(Ctx *c, Gpu *gpu, const Products *p) {
    if (!suits_library(gpu, p)) return false;
    Gemm gemm = {dtype_of(p), p->count, p->m, p->k, p->n, .adds = p->adds};
    Array out = {p->out, gemm.dtype, layout_dense(&(Shape){3, {p->count, p->m, p->n}})};
    Array a = p->a, b = p->b;
    bool has_a = widen(c, gpu, &a);
    bool ok = has_a && widen(c, gpu, &b) && as_matrices(c, gpu, &a, false, &gemm.a) &&
              as_matrices(c, gpu, &b, false, &gemm.b) &&
              as_matrices(c, gpu, &out, true, &gemm.out) && gpu->driver->gemm(c, gpu->card, &gemm);
    buffer_release(a.buffer);
    if (has_a) buffer_release(b.buffer);
    memory_trim(gpu);
    return ok;
}

bool gpu_matmul(Ctx *c, Gpu *gpu, const Command *command) {
    const Array *a = &command->arrays[0], *b = &command->arrays[1];
    const Shape *shape = &a->layout.shape;
    Carry *carry = command->carry;
    Products p = {.count = size_of_axes(shape, batch_axes(a)),
                  .m = shape->dims[shape->rank - 2],
                  .k = shape->dims[shape->rank - 1],
                  .n = b->layout.shape.dims[shape->rank - 1],
                  .a = *a,
                  .b = *b,
                  .out = command->out,
                  .adds = carry && carry->done};
    DType dtype = dtype_of(&p);
    if (carry && dtype_is_inexact(dtype) && results_of(&p) <= SMALL_RESULT) {
        if (!carry->state)
            carry->state = gpu->device.allocate(c, (size_t)results_of(&p) * dtype_size(dtype));
        if (!(p.lows = carry->state)) return false;
    }
    if (dtype == DT_F32 && !is_thin(&p) && !try_simd_matrices(c, gpu)) return false;
    return multiply_by_library(c, gpu, &p) || (!failed(c) && multiply(c, gpu, &p));
}
