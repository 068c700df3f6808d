/* maps.c: compiling takes most of the time, so many maps share a kernel. It computes them all at
 * each element, and row i of its result chooses the ith, cast to a type that holds it exactly. */
#include "cli/self_test/maps.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST_MAPS = 80, SAMPLES = 521, CAST = OP_COUNT };

typedef struct {
    int op; /* or CAST */
    DType from, to;
} Map;

typedef struct {
    DType carrier;
    int count;
    Map maps[MOST_MAPS];
} Batch;

typedef struct {
    Score *score;
    Batch batches[3]; /* carried in i64, f32 and f64 */
} Batches;

/* Samples. They begin with every pair of the awkward values. */

static uint64_t scramble(uint64_t x) {
    for (int i = 0; i < 3; i++) x = (x ^ x >> 31) * 0x9E3779B97F4A7C15 + 1;
    return x;
}

static Scalar sample(DType dtype, int operand, int i) {
    enum { AWKWARD = 16 };
    static const double floats[AWKWARD] = {
        0, -0.0, 1, -1, 0.5, 2, -2.5, 3, -90.5, 448, 6e-8, -1e-15, 1e30, INFINITY, -INFINITY, NAN};
    static const int64_t integers[AWKWARD - 2] = {0, 1, -1, 2, -2, 3, -7, 7, 8, 16, 31, 32, 63, 64};
    uint64_t bits = scramble((uint64_t)i * MAX_ARITY + (uint64_t)operand);
    int which = (operand == 1 ? i / AWKWARD : operand ? i / 3 : i) % AWKWARD;
    bool is_awkward = i < AWKWARD * AWKWARD;
    if (dtype_is_inexact(dtype)) {
        double spread = ldexp((double)(int64_t)bits, -63 + (i % 2 ? (int)(bits % 32) - 12 : i % 3));
        return scalar_from_double(dtype, is_awkward ? floats[which] : spread);
    }
    if (dtype_kind(dtype) == KIND_BOOL) return scalar_from_int(dtype, (int64_t)(bits >> 63));
    if (!is_awkward) return scalar_from_int(dtype, (int64_t)bits >> bits % 64);
    if (which < AWKWARD - 2) return scalar_from_int(dtype, integers[which]);
    return scalar_from_double(dtype, which % 2 ? INFINITY : -INFINITY);
}

/* The same samples in every row: stored forwards, backwards or with gaps. */
static Tensor *operand_of(Ctx *c, DType dtype, int operand, const Shape *shape) {
    static const int strides[MAX_ARITY] = {1, -1, 3};
    Layout layout = {*shape, {0, strides[operand]}, strides[operand] < 0 ? SAMPLES - 1 : 0};
    int64_t stored = layout_extent(&layout).last + 1, size = (int64_t)dtype_size(dtype);
    void *elements;
    Tensor *t = tensor_new(c, dtype, &(Shape){1, {stored}}, &elements);
    if (t) memset(elements, 0, (size_t)(stored * size));
    for (int i = 0; t && i < SAMPLES; i++)
        memcpy((char *)elements + layout_locate(&layout, i) * size, sample(dtype, operand, i).bytes,
               (size_t)size);
    tensor_replace(&t, tensor_view(c, t, &layout));
    return t;
}

/* The kernel */

static Tensor *row_numbers(Ctx *c, const Shape *shape) {
    void *elements;
    Tensor *t = tensor_new(c, DT_U8, &(Shape){2, {shape->dims[0], 1}}, &elements);
    for (int i = 0; t && i < shape->dims[0]; i++) ((uint8_t *)elements)[i] = (uint8_t)i;
    tensor_replace(&t, tensor_broadcast(c, t, shape));
    return t;
}

/* Takes `results`, and halves them by each bit of the row's number. */
static Tensor *choose_by_row(Ctx *c, Tensor **results, int count, const Shape *shape) {
    Tensor *rows = row_numbers(c, shape);
    for (int bit = 1; bit < count; bit *= 2) {
        Tensor *is_set = tensor_scalar(c, DT_U8, scalar_from_int(DT_U8, bit));
        tensor_replace(&is_set, tensor_binary(c, OP_bitwise_and, rows, is_set));
        tensor_replace(&is_set, tensor_cast(c, is_set, DT_BOOL));
        for (int i = 0; i + bit < count; i += 2 * bit) {
            Tensor *operands[] = {is_set, results[i + bit], results[i]};
            tensor_replace(&results[i], tensor_map(c, OP_where, operands));
            tensor_release(results[i + bit]);
        }
        tensor_release(is_set);
    }
    tensor_release(rows);
    return results[0];
}

static Tensor *make_batch(Ctx *c, const void *state) {
    const Batch *batch = state;
    Shape shape = {2, {batch->count, SAMPLES}};
    Tensor *operands[DTYPE_COUNT][MAX_ARITY] = {0}, *results[MOST_MAPS] = {0};
    for (int i = 0; i < batch->count; i++) {
        Map map = batch->maps[i];
        Tensor **own = operands[map.from];
        for (int j = 0; j < (map.op == CAST ? 1 : ops[map.op].arity); j++)
            if (!own[j]) own[j] = operand_of(c, map.from, j, &shape);
        results[i] =
            map.op == CAST ? tensor_cast(c, own[0], map.to) : tensor_map(c, (Op)map.op, own);
        tensor_replace(&results[i], tensor_cast(c, results[i], batch->carrier));
    }
    for (DType dtype = 0; dtype < DTYPE_COUNT; dtype++)
        for (int j = 0; j < MAX_ARITY; j++) tensor_release(operands[dtype][j]);
    return choose_by_row(c, results, batch->count, &shape);
}

/* Either side may be 4 units from the truth. Makers promise less of pow, and nothing of lgamma near
 * its zeros. */
static Tolerance tolerance_of(Map map) {
    if (map.op == CAST || map.op == OP_sqrt || map.op == OP_rint || map.op == OP_copysign)
        return (Tolerance){0, 0};
    if (map.op == OP_pow || map.op == OP_lgamma) return (Tolerance){16, map.op == OP_lgamma};
    return (Tolerance){ops[map.op].rule == RULE_INEXACT ? 8 : 0, 0};
}

typedef struct {
    char text[48];
} MapName;

static MapName name_of(Map map, const char *more) {
    MapName name;
    snprintf(name.text, sizeof name.text, "%s(%s)%s",
             map.op == CAST ? dtype_name(map.to) : ops[map.op].name, dtype_name(map.from), more);
    return name;
}

static void run_batch(Score *score, Batch *batch) {
    Trial trial = {0};
    if (batch->count && !failed(score->c) &&
        trial_run(score, &trial, name_of(batch->maps[0], " and others").text, make_batch, batch))
        for (int64_t i = 0; i < batch->count; i++)
            trial_compare(score, &trial, name_of(batch->maps[i], "").text,
                          tolerance_of(batch->maps[i]), i * SAMPLES, SAMPLES);
    trial_free(&trial);
    batch->count = 0;
}

/* The families */

static void add_map(Batches *all, Map map) {
    if (!subject_has(all->score->subject, map.from) || !subject_has(all->score->subject, map.to)) {
        all->score->skipped++;
        return;
    }
    /* A float holds the bools of its own tests, so that they share its kernel. */
    DType held = map.op != CAST && dtype_is_inexact(map.from) ? map.from : map.to;
    DType carrier = dtype_is_inexact(held) ? dtypes[held].compute : DT_I64;
    Batch *batch = &all->batches[(carrier == DT_F32) + 2 * (carrier == DT_F64)];
    batch->carrier = carrier;
    batch->maps[batch->count++] = map;
    if (batch->count == MOST_MAPS) run_batch(all->score, batch);
}

static void run_the_rest(Batches *all) {
    for (size_t i = 0; i < COUNT_OF(all->batches); i++) run_batch(all->score, &all->batches[i]);
}

static void try_ops(Score *score, bool on_floats) {
    Batches all = {.score = score};
    for (DType dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        if (dtypes[dtype].compute != dtype || dtype_is_inexact(dtype) != on_floats) continue;
        for (Op op = 0; op < OP_COUNT; op++) {
            DType operand, result;
            if (op_types(op, dtype, &operand, &result) && operand == dtype)
                add_map(&all, (Map){(int)op, dtype, result});
        }
    }
    run_the_rest(&all);
}

void try_integer_ops(Score *score) { try_ops(score, false); }
void try_float_ops(Score *score) { try_ops(score, true); }

void try_narrow_ops(Score *score) {
    static const Op few[] = {OP_add, OP_multiply, OP_maximum, OP_less};
    Batches all = {.score = score};
    for (DType dtype = 0; dtype < DTYPE_COUNT; dtype++)
        for (size_t i = 0; dtypes[dtype].compute != dtype && i < COUNT_OF(few); i++)
            add_map(&all, (Map){(int)few[i], dtype, dtype});
    run_the_rest(&all);
}

/* A storage type goes by way of the one that it computes in, so it meets only the widest. */
static bool is_worth_trying(DType from, DType to) {
    DType other = dtypes[from].compute != from ? to : dtypes[to].compute != to ? from : DT_I64;
    return from != to && (other == DT_I64 || other == DT_F32 || other == DT_F64);
}

void try_casts(Score *score) {
    Batches all = {.score = score};
    for (DType from = 0; from < DTYPE_COUNT; from++)
        for (DType to = 0; to < DTYPE_COUNT; to++)
            if (is_worth_trying(from, to)) add_map(&all, (Map){CAST, from, to});
    run_the_rest(&all);
}
