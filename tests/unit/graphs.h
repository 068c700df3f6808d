/* graphs.h: random programs for the engine. A seed fixes the program, whoever computes it. */
#pragma once

#include "engine.h"
#include "plan/async.h"

enum { HELD = 6 };

typedef struct Builder Builder;
struct Builder {
    Ctx *c;
    Random random;
    Tensor *held[HELD];
    /* If set, gets each new node, and is expected to compute it. */
    void (*on_view)(Builder *b, Tensor *view, Tensor *of, const Layout *layout);
    void (*on_fold)(Builder *b, Tensor *result, Tensor *of, Fold fold, Axes axes);
    bool eager;
    bool in_background;                     /* some of the nodes are started as they are made */
    Tensor *(*place)(Ctx *c, Tensor *data); /* if set, gives what stands for new data */
};

enum { MOST_ELEMENTS = 150000 };

/* Sizes on both sides of every threshold in the schedule. */
static inline Shape random_shape(Random *r, int64_t most) {
    static const int64_t sizes[] = {1,   2,   3,   3,    5,    8,     15,   16,  17,
                                    24,  31,  32,  33,   64,   65,    96,   100, 129,
                                    256, 300, 700, 1025, 4096, 16385, 40000};
    Shape shape = {.rank = (int)random_below(r, 4) + 1};
    do {
        for (int i = 0; i < shape.rank; i++) shape.dims[i] = RANDOM_OF(r, sizes);
    } while (shape_size(&shape) > most || shape_size(&shape) < 0);
    return shape;
}

static inline Tensor *finished(Builder *b, Tensor *t) {
    if (!t) return NULL;
    if (b->eager && tensor_replace(&t, tensor_unary(b->c, OP_copy, t))) tensor_compute(b->c, t);
    if (!b->eager) tensor_settle(b->c, t);
    return t;
}

static inline Tensor *viewed(Builder *b, Tensor *t, const Layout *layout) {
    Tensor *view = finished(b, tensor_view(b->c, t, layout));
    if (view && b->on_view) b->on_view(b, view, t, layout);
    return view;
}

/* Slices, reverses and permutes. */
static inline Layout random_region(Random *r, const Tensor *t) {
    Shape shape = tensor_shape(t);
    Layout layout = layout_dense(&shape);
    for (int i = 0; i < t->rank; i++) {
        int64_t *n = &layout.shape.dims[i], *stride = &layout.strides[i];
        int64_t choice = random_below(r, 8);
        if (choice == 0) layout.offset += (*n - 1) * *stride, *stride = -*stride;
        if (choice == 1 && *n > 1) layout.offset += *stride, --*n;
        if (choice == 2) *n = (*n + 1) / 2, *stride *= 2;
    }
    for (int i = 1; i < t->rank && random_below(r, 2); i++) {
        int64_t j = random_below(r, i), n = layout.shape.dims[i], stride = layout.strides[i];
        layout.shape.dims[i] = layout.shape.dims[j], layout.strides[i] = layout.strides[j];
        layout.shape.dims[j] = n, layout.strides[j] = stride;
    }
    return layout;
}

static inline Tensor *random_view(Builder *b, Tensor *t) {
    Random *r = &b->random;
    Layout layout = random_region(r, t);
    int64_t choice = random_below(r, 6), factor = 2 + random_below(r, 3);
    if (choice == 0 && t->size % factor == 0) {
        layout = layout_dense(&(Shape){2, {t->size / factor, factor}});
    } else if (choice == 1 && t->rank < 5 && t->size * factor <= MOST_ELEMENTS) {
        layout.shape.dims[t->rank] = factor;
        layout.strides[layout.shape.rank++] = 0;
    }
    return viewed(b, t, &layout);
}

/* A fused program reads packed types from their bytes, and an eager one from a byte each. */
static inline Tensor *random_data(Builder *b, DType dtype, const Shape *shape) {
    Tensor *t = random_tensor(b->c, &b->random, dtype, shape);
    if (t && b->place) tensor_replace(&t, b->place(b->c, t));
    if (b->eager || !dtype_is_packed(dtype)) return t;
    tensor_replace(&t, tensor_pack(b->c, t));
    tensor_replace(&t, tensor_unpack(b->c, t, dtype, shape));
    return t;
}

/* Something that broadcasts to `shape`: another array held, a number, an index, or new data that
 * lies transposed or is missing some axes. */
static inline Tensor *random_operand(Builder *b, Shape shape, DType dtype) {
    Random *r = &b->random;
    Tensor *other = RANDOM_OF(r, b->held);
    int64_t choice = random_below(r, 8);
    Shape joint = tensor_shape(other);
    if (choice < 4 && shape_broadcast(&joint, &shape) && shape_equal(&joint, &shape))
        return tensor_retain(other);
    if (choice < 3)
        return tensor_scalar(b->c, dtype,
                             scalar_from_double(dtype, (double)random_below(r, 9) / 2));
    for (int i = 0; i < shape.rank; i++)
        if (random_below(r, 3) == 0) shape.dims[i] = 1;
    if (choice == 3) return finished(b, tensor_iota(b->c, &shape));
    Tensor *t = random_data(b, dtype, &shape);
    if (choice == 4) {
        Layout fortran = {.shape = shape};
        for (int i = 0; i < shape.rank; i++)
            fortran.strides[i] = i ? fortran.strides[i - 1] * shape.dims[i - 1] : 1;
        tensor_replace(&t, viewed(b, t, &fortran));
    }
    return t;
}

static inline Tensor *random_map(Builder *b, Tensor *t) {
    static const Op common[] = {OP_add,     OP_subtract, OP_multiply, OP_divide,   OP_square,
                                OP_maximum, OP_minimum,  OP_abs,      OP_negative, OP_where,
                                OP_exp,     OP_tanh,     OP_log,      OP_fma};
    Random *r = &b->random;
    Op op = random_below(r, 4) ? RANDOM_OF(r, common) : (Op)random_below(r, OP_COUNT);
    if (op == OP_signbit || op == OP_copysign) op = OP_abs; /* the sign of a NaN is not promised */
    if (ops[op].cost > 50 && t->size > 2000) op = OP_add;
    Tensor *operands[MAX_ARITY] = {0};
    int64_t place = random_below(r, ops[op].arity);
    for (int i = 0; i < ops[op].arity; i++)
        operands[i] = i == place ? tensor_retain(t) : random_operand(b, tensor_shape(t), t->dtype);
    if (op == OP_where && random_below(r, 4))
        tensor_replace(&operands[0],
                       finished(b, tensor_binary(b->c, OP_less + (Op)random_below(r, 4),
                                                 operands[0], operands[1 + random_below(r, 2)])));
    Tensor *result = finished(b, tensor_map(b->c, op, operands));
    for (int i = 0; i < ops[op].arity; i++) tensor_release(operands[i]);
    return result;
}

static inline Tensor *random_fold(Builder *b, Tensor *t) {
    static const Fold folds[] = {FOLD_SUM, FOLD_SUM, FOLD_SUM,    FOLD_PROD,
                                 FOLD_MIN, FOLD_MAX, FOLD_ARGMIN, FOLD_ARGMAX};
    Random *r = &b->random;
    Fold fold = RANDOM_OF(r, folds);
    Axes axes = (Axes)random_bits(r) & all_axes(t->rank);
    if (t->rank && random_below(r, 2)) axes = 1U << random_below(r, t->rank);
    bool again = random_below(r, 2);
    Tensor *result = finished(b, tensor_reduce(b->c, fold, t, axes, again));
    if (result && b->on_fold) b->on_fold(b, result, t, fold, axes);
    if (result && random_below(r, 2)) tensor_replace(&result, random_map(b, result));
    if (again) tensor_replace(&result, finished(b, tensor_binary(b->c, OP_subtract, t, result)));
    if (again && random_below(r, 2))
        tensor_replace(&result, finished(b, tensor_reduce(b->c, FOLD_SUM, result, axes, true)));
    return result;
}

static inline Tensor *random_move(Builder *b, Tensor *t) {
    Random *r = &b->random;
    int axis = (int)random_below(r, t->rank);
    Layout region = random_region(r, t);
    Tensor *other = NULL, *result = NULL;
    switch (random_below(r, 4)) {
    case 0:
        other = random_operand(b, region.shape, t->dtype);
        result = tensor_update(b->c, t, &region, other);
        break;
    case 1:
        other = finished(b, tensor_slice(b->c, t, axis, 0, (t->dims[axis] + 7) / 8, 1));
        result = tensor_concat(b->c, (Tensor *[]){t, other}, 2, axis);
        break;
    case 2:
        other = tensor_iota(b->c, &(Shape){1, {t->dims[axis]}});
        tensor_replace(&other, tensor_unary(b->c, OP_negative, other));
        result = tensor_gather(b->c, t, axis, &other, 1);
        break;
    default: result = tensor_scan(b->c, FOLD_SUM, t, axis);
    }
    tensor_release(other);
    return finished(b, result);
}

/* Leaves its results in b->held. An operation that refuses its operands' types is passed over. */
static inline bool build_graph(Builder *b, uint64_t seed, int64_t most_elements) {
    /* No cast is to the last, which would make the sign of a NaN into that of a zero. */
    static const DType types[] = {DT_F32, DT_F32, DT_F32,  DT_F32,   DT_F32,  DT_F64,    DT_F64,
                                  DT_F64, DT_F16, DT_BOOL, DT_U8,    DT_I16,  DT_I32,    DT_I64,
                                  DT_U64, DT_C64, DT_C128, DT_BF16,  DT_BF16, DT_F8E4M3, DT_F8E5M2,
                                  DT_I4,  DT_U4,  DT_BIT,  DT_F4E2M1};
    Random *r = &b->random;
    r->state = seed;
    Shape shape = random_shape(r, most_elements);
    Tensor *t = random_data(b, RANDOM_OF(r, types), &shape);
    for (int i = 0; i < HELD; i++) b->held[i] = tensor_retain(t);
    tensor_release(t);
    int64_t length =
        1 + random_below(r, shape_size(&shape) < 1000 && random_below(r, 4) == 0 ? 400 : 12);
    for (int64_t i = 0; i < length && !failed(b->c); i++) {
        t = random_below(r, 3) ? b->held[0] : RANDOM_OF(r, b->held);
        int64_t choice = random_below(r, length > 100 && seed % 2 ? 8 : 20);
        DType other = types[random_below(r, COUNT_OF(types) - 1)];
        t = choice < 8                 ? random_map(b, t)
            : choice < 12              ? random_view(b, t)
            : choice < 17              ? random_fold(b, t)
            : choice == 17 || !t->rank ? finished(b, tensor_cast(b->c, t, other))
                                       : random_move(b, t);
        if (b->c->error.kind == ERR_TYPE) error_clear(b->c);
        if (t && t->size <= MOST_ELEMENTS) {
            Tensor *kept = RANDOM_OF(r, b->held); /* others may be views of it by now */
            if (!b->eager && dtype_is_packed(kept->dtype) && i % 3 == 0) tensor_keep(b->c, kept);
            if (b->in_background && (seed + (uint64_t)i) % 3) async_start(b->c, &t, 1);
            tensor_replace(&RANDOM_OF(r, b->held), tensor_retain(b->held[0]));
            tensor_replace(&b->held[0], tensor_retain(t));
        }
        tensor_release(t);
    }
    return !failed(b->c);
}

static inline void release_graph(Builder *b) {
    for (int i = 0; i < HELD; i++) tensor_replace(&b->held[i], NULL);
}
