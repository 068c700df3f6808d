/* scatter.c: values go to their places in order, so duplicates give the same bits on every run.
 * Threads take slices of the values that cannot meet: along an outer or an inner axis, or along one
 * that an index only climbs, as that of the rows does in a scatter along each row. */
#include <string.h>

#include "base/interrupt.h"
#include "base/threads.h"
#include "device/cpu/picker.h"
#include "device/cpu/primitives.h"
#include "device/work.h"

/* Joins from[i] with to[offsets[i] + j], for rows of `width`. `from` need not be aligned. */
typedef void Join(char *to, const int64_t *offsets, const char *from, int64_t count, int64_t width);

#define DEFINE_JOIN(name, T, joined)                                                    \
    static inline void name##_one(char *to, const char *from) {                         \
        T a, b;                                                                         \
        memcpy(&a, to, sizeof a), memcpy(&b, from, sizeof b);                           \
        a = (joined);                                                                   \
        memcpy(to, &a, sizeof a);                                                       \
    }                                                                                   \
    static void name(char *to, const int64_t *offsets, const char *from, int64_t count, \
                     int64_t width) {                                                   \
        const int64_t size = sizeof(T);                                                 \
        if (width == 1) {                                                               \
            for (int64_t i = 0; i < count; i++)                                         \
                name##_one(to + offsets[i] * size, from + i * size);                    \
            return;                                                                     \
        }                                                                               \
        for (int64_t i = 0; i < count; i++)                                             \
            for (int64_t j = 0; j < width; j++, from += size)                           \
                name##_one(to + (offsets[i] + j) * size, from);                         \
    }

/* These match the rows of ops.def. Integers add and multiply in W, without a sign, and so wrap. */
// clang-format off
#define EACH_REAL(X)                                     \
    X(U8, uint8_t, uint32_t)   X(I8, int8_t, uint32_t)   \
    X(U16, uint16_t, uint32_t) X(I16, int16_t, uint32_t) \
    X(U32, uint32_t, uint32_t) X(I32, int32_t, uint32_t) \
    X(U64, uint64_t, uint64_t) X(I64, int64_t, uint64_t) \
    X(F32, float, float)       X(F64, double, double)
// clang-format on
#define DEFINE_REAL(DT, T, W)                                  \
    DEFINE_JOIN(add_##DT, T, (T)((W)a + (W)b))                 \
    DEFINE_JOIN(multiply_##DT, T, (T)((W)a * (W)b))            \
    DEFINE_JOIN(minimum_##DT, T, ((a < b) | (a != a)) ? a : b) \
    DEFINE_JOIN(maximum_##DT, T, ((a > b) | (a != a)) ? a : b)
#define DEFINE_COMPLEX(DT, R)                                               \
    typedef struct {                                                        \
        R re, im;                                                           \
    } Pair##DT;                                                             \
    DEFINE_JOIN(add_##DT, Pair##DT, ((Pair##DT){a.re + b.re, a.im + b.im})) \
    DEFINE_JOIN(multiply_##DT, Pair##DT,                                    \
                ((Pair##DT){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}))
EACH_REAL(DEFINE_REAL)
DEFINE_COMPLEX(C64, float)
DEFINE_COMPLEX(C128, double)
DEFINE_JOIN(copy_1, uint8_t, b)
DEFINE_JOIN(copy_2, uint16_t, b)
DEFINE_JOIN(copy_4, uint32_t, b)
DEFINE_JOIN(copy_8, uint64_t, b)
DEFINE_JOIN(copy_16, PairC128, b)

static Join *join_for(Op op, DType dtype) {
#define ROW(DT, ...) [DT_##DT] = {add_##DT, multiply_##DT, minimum_##DT, maximum_##DT},
    static Join *const copies[] = {copy_1, copy_2, copy_4, copy_8, copy_16};
    static Join *const joins[DTYPE_COUNT][4] = {
        [DT_BOOL] = {maximum_U8, minimum_U8, minimum_U8, maximum_U8},
        [DT_C64] = {add_C64, multiply_C64},
        [DT_C128] = {add_C128, multiply_C128},
        EACH_REAL(ROW)};
    if (op == OP_copy) return copies[__builtin_ctzl(dtype_size(dtype))];
    return joins[dtype][op == OP_add ? 0 : op == OP_multiply ? 1 : op == OP_minimum ? 2 : 3];
}

typedef struct {
    Op op;
    Join *join;
    const Selection *to;
    const Array *values;
    int axis; /* of the values, along which they are sliced */
    int64_t slices;
    atomic_bool out_of_range;
} Scatter;

/* Whole groups go through the op's vector loop, which needs them aligned. */
static void join_row(const Scatter *s, char *to, char *from, int64_t size, int64_t width) {
    if (s->op == OP_copy) {
        memcpy(to, from, (size_t)(width * size));
        return;
    }
    int64_t done = width - width % GROUP;
    Strip out = {to, 0, GROUP * size}, in = {from, 0, GROUP * size};
    if (done) loops.map[s->op][s->values->dtype](&out, &out, &in, &in, 1, (int)done);
    if (done < width) s->join(to, &done, from + done * size, 1, width - done);
}

/* Element `first` of the values is the first of this batch. */
static void scatter_batch(const Scatter *s, const Picker *p, char *base, const int64_t *offsets,
                          int count, const Layout *walk, int64_t first) {
    _Alignas(Scalar) char staged[BATCH * sizeof(Scalar)];
    char *values = s->values->buffer->data;
    int64_t size = p->size, width = p->inner_count, room = (int64_t)sizeof staged / size;
    bool may_stay = walk_stride(walk) == 1 &&
                    (width < GROUP || s->op == OP_copy || array_is_aligned(s->values));
    for (int64_t pick = 0, within = 0; pick < count;) {
        int64_t columns = min_i64(width - within, room), at;
        int64_t rows = width < GROUP ? min_i64(count - pick, room / width) : 1;
        bool in_place = may_stay && walk_run(walk, first, &at) >= rows * columns;
        char *from = in_place ? values + at * size : staged;
        if (!in_place) transfer_line(TO_DENSE, staged, values, size, walk, first, rows * columns);
        if (width < GROUP) {
            s->join(base, offsets + pick, from, rows, width);
        } else {
            join_row(s, base + (offsets[pick] + within) * size, from, size, columns);
        }
        first += rows * columns;
        if ((within += columns) == width) within = 0, pick += rows;
    }
}

static void scatter_in_order(Scatter *s, const Selection *to, const Layout *values) {
    Picker p;
    picker_init(&p, to);
    Layout walk = as_walk(*values);
    for (int64_t first = 0; first < p.picks; first += BATCH) {
        _Alignas(64) int64_t offsets[BATCH];
        int count = (int)min_i64(BATCH, p.picks - first);
        if (s->op == OP_copy && interrupt_pending()) return;
        if (!picker_offsets(&p, first, count, offsets)) {
            s->out_of_range = true;
            return;
        }
        for (int64_t outer = 0; outer < p.outer_count; outer++)
            scatter_batch(s, &p, p.base + layout_locate(&p.outer, outer) * p.size, offsets, count,
                          &walk, (outer * p.picks + first) * p.inner_count);
    }
}

static void slice(Layout *layout, int axis, int64_t which, int64_t slices) {
    int64_t size = layout->shape.dims[axis], each = size / slices, longer = size % slices;
    layout->offset += (which * each + min_i64(which, longer)) * layout->strides[axis];
    layout->shape.dims[axis] = each + (which < longer);
}

static void scatter_task(void *data, int64_t task, int worker) {
    (void)worker;
    Scatter *s = data;
    Selection to = *s->to;
    Array indices[MAX_RANK];
    Layout values = s->values->layout;
    int rank = to.indices[0].layout.shape.rank, along = s->axis - to.axis;
    slice(&values, s->axis, task, s->slices);
    if (along < 0 || along >= rank) {
        slice(&to.array.layout, s->axis + (along < 0 ? 0 : to.count - rank), task, s->slices);
    } else {
        to.indices = memcpy(indices, to.indices, (size_t)to.count * sizeof *indices);
        for (int i = 0; i < to.count; i++) slice(&indices[i].layout, along, task, s->slices);
    }
    scatter_in_order(s, &to, &values);
}

/* Whether the index changes along this axis alone, rising from 0 or more at each step. */
static bool climbs(const Array *index, int axis) {
    const Layout *layout = &index->layout;
    if (layout_distinct(layout) != layout->shape.dims[axis]) return false;
    for (int64_t i = 0, last = -1, next; i < layout->shape.dims[axis]; i++, last = next) {
        memcpy(&next, array_start(index) + i * layout->strides[axis] * (int64_t)sizeof next,
               sizeof next);
        if (next <= last) return false;
    }
    return true;
}

static bool separates(const Selection *to, int axis) {
    int along = axis - to->axis;
    if (along < 0 || along >= to->indices[0].layout.shape.rank) return true;
    for (int i = 0; i < to->count; i++)
        if (climbs(&to->indices[i], along)) return true;
    return false;
}

/* The outermost axis that gives the most slices. Past the first inner one, rows would have gaps. */
static void choose_slices(Scatter *s, int workers) {
    const Shape *shape = &s->values->layout.shape;
    int first_inner = s->to->axis + s->to->indices[0].layout.shape.rank;
    for (int axis = 0; axis < shape->rank && s->slices < workers; axis++) {
        int64_t groups = size_of_axes(shape, ~all_axes(axis)) / GROUP;
        int64_t slices = min_i64(min_i64(shape->dims[axis], groups), workers);
        if (slices > s->slices && separates(s->to, axis)) s->axis = axis, s->slices = slices;
        if (axis >= first_inner && shape->dims[axis] > 1) break;
    }
}

bool cpu_scatter(Ctx *c, Op op, const Selection *to, const Array *values) {
    Scatter s = {op, join_for(op, values->dtype), to, values, .slices = 1};
    choose_slices(&s, workers_for(2 * (double)shape_size(&values->layout.shape)));
    if (s.slices == 1) {
        scatter_in_order(&s, to, &values->layout);
    } else {
        parallel_for(NULL, s.slices, (int)s.slices, scatter_task, &s);
    }
    return (op != OP_copy || keep_going(c)) && (!s.out_of_range || cpu_check(c, to));
}
