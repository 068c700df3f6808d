/* Runs programs on the device that the command line names, and compares them with the CPU's: every
 * op and cast on awkward values, and every form of kernel on random layouts. The programs are put
 * together here, so that few of them cover much. A second argument picks the parts to run. */
#include <math.h>

#include "../../unit/engine.h"
#include "device/gpu/gpu.h"
#include "device/gpu/source.h"
#include "tensor/mirror.h"

static Ctx *const c = &(Ctx){0};
static const Device *device;
static Random random_source = {1};

typedef struct {
    Program program;
    Launch launch;
    Array operands[MAX_OPERANDS];
    Scalar constants[1];
    int stretches; /* of the first folded axis, with a Carry, if above 1 */
} Trial;

static Trial trial;

static void begin(Shape shape, Axes folded) {
    trial = (Trial){
        .launch = {shape, folded, .operands = trial.operands, .constants = trial.constants}};
}

static int add(Step step) {
    trial.program.steps[trial.program.count] = step;
    return trial.program.count++;
}

static const Step *step_at(int i) { return &trial.program.steps[i]; }

static int add_leaf(StepKind kind, DType dtype, Buffer *buffer, Layout layout) {
    trial.operands[trial.launch.operand_count] = (Array){buffer, dtype, layout};
    return add((Step){kind, dtype, .slot = (uint8_t)trial.launch.operand_count++});
}

static int add_op(Op op, DType result, int a, int b, int third) {
    return add((Step){STEP_MAP, result, op, .arity = (uint8_t)ops[op].arity,
                      .args = {(uint16_t)a, (uint16_t)b, (uint16_t)third}});
}

static int add_cast(DType to, int value) {
    return add((Step){STEP_CAST, to, .arity = 1, .args = {(uint16_t)value}});
}

static int add_fold(Fold fold, int value) {
    return add((Step){STEP_FOLD, fold_type(fold, step_at(value)->dtype), fold, .per_row = true,
                      .arity = 1, .args = {(uint16_t)value}});
}

static void add_store(int value) {
    Step from = *step_at(value);
    Shape shape = trial.launch.shape;
    for (int i = 0; from.per_row && i < shape.rank; i++)
        if (has_axis(trial.launch.folded, i)) shape.dims[i] = 1;
    Layout layout = layout_dense(&shape);
    for (int i = 0; i < shape.rank; i++) layout.strides[i] *= shape.dims[i] > 1;
    layout.shape = trial.launch.shape;
    trial.operands[trial.launch.operand_count] = (Array){NULL, from.dtype, layout};
    add((Step){STEP_STORE, from.dtype, .per_row = from.per_row,
               .slot = (uint8_t)trial.launch.operand_count++, .arity = 1,
               .args = {(uint16_t)value}});
}

static bool run_stretch(const Device *on, Kernel *kernel, Buffer **outs, Carry *carry,
                        int stretch) {
    static Array operands[MAX_OPERANDS];
    Launch launch = trial.launch;
    launch.operands = memcpy(operands, trial.operands, sizeof operands);
    for (int i = 0; i < launch.operand_count; i++)
        if (outs[i]) operands[i].buffer = outs[i];
    if (carry) {
        int axis = __builtin_ctz(launch.folded);
        int64_t whole = launch.shape.dims[axis], start = whole * stretch / trial.stretches;
        launch.shape.dims[axis] = whole * (stretch + 1) / trial.stretches - start;
        for (Array *operand = operands; operand < operands + launch.operand_count; operand++) {
            operand->layout.shape = launch.shape;
            operand->layout.offset += start * operand->layout.strides[axis];
        }
        carry->done = size_of_axes(&trial.launch.shape, launch.folded) / whole * start;
        carry->last = stretch == trial.stretches - 1;
        launch.carry = carry;
    }
    return command_execute(c, &(Command){COMMAND_LAUNCH, operands, launch.operand_count,
                                         .device = on, .kernel = kernel, .launch = &launch});
}

static bool run_on(const Device *on, int stretches, Buffer **outs) {
    const Program *program = &trial.program;
    Kernel *kernel = mem_alloc(c, sizeof *kernel + sizeof program->steps);
    *kernel = (Kernel){1, on, on->compile(c, on, program), program->count};
    memcpy(kernel->steps, program->steps, sizeof program->steps);
    for (const Step *step = program->steps; step < program->steps + program->count; step++)
        if (step->kind == STEP_STORE)
            outs[step->slot] =
                on->allocate(c, (size_t)layout_distinct(&trial.operands[step->slot].layout) *
                                    dtype_size(step->dtype));
    Carry carry = {0};
    for (int i = 0; i < stretches && !failed(c); i++)
        run_stretch(on, kernel, outs, stretches > 1 ? &carry : NULL, i);
    for (int i = 0; i < MAX_OPERANDS && !failed(c); i++)
        if (outs[i]) buffer_fetch(c, outs[i]);
    buffer_release(carry.state);
    kernel_release(kernel);
    return !failed(c);
}

/* Elementary functions may be 4 ULP out on either side. The rest is exact. */
static bool agree(const Step *step, Scalar got, Scalar want) {
    if (same_scalar(step->dtype, got, want)) return true;
    bool is_rounded = step->kind == STEP_MAP && ops[step->op].cost >= 20 &&
                      (ops[step->op].rule == RULE_INEXACT || step->op == OP_pow);
    if (!dtype_is_inexact(step->dtype) || !(is_rounded || step->kind == STEP_FOLD)) return false;
    double x = scalar_to_double(step->dtype, got), y = scalar_to_double(step->dtype, want);
    double least = step->op == OP_lgamma ? 4 : step->dtype == DT_F32 ? 0x1p-126 : 0x1p-1022;
    if (is_rounded && x == 0 && y != 0 && fabs(y) < 0x1p-126) return true; /* Metal flushes it */
    double ulps = is_rounded ? 8 : 1;
    return isfinite(y) && (x != y || step->kind == STEP_FOLD) &&
           fabs(x - y) <= ldexp(ulps * fmax(fabs(y), least), 1 - dtypes[step->dtype].mantissa_bits);
}

static Scalar element_of(const Buffer *buffer, DType dtype, size_t i) {
    return scalar_load(dtype, buffer->data + i * dtype_size(dtype));
}

static void compare(const char *what) {
    Buffer *got[MAX_OPERANDS] = {0}, *want[MAX_OPERANDS] = {0};
    bool ran = run_on(host_device(), 1, want) &&
               run_on(device, trial.stretches ? trial.stretches : 1, got);
    CHECK(ran, "%s: %s", what, c->error.message);
    error_clear(c);
    for (const Step *store = step_at(0); ran && store < step_at(trial.program.count); store++) {
        if (store->kind != STEP_STORE) continue;
        const Step *step = step_at(store->args[0]);
        const Buffer *a = got[store->slot], *b = want[store->slot];
        DType t = step->dtype;
        size_t i = 0, count = a->size / dtype_size(t);
        while (i < count && agree(step, element_of(a, t, i), element_of(b, t, i))) i++;
        CHECK(i == count, "%s: %s to %s gives %.17g, not %.17g, at %zu", what,
              step->kind == STEP_MAP    ? ops[step->op].name
              : step->kind == STEP_FOLD ? fold_names[step->op]
                                        : "a cast",
              dtype_name(t), scalar_to_double(t, element_of(a, t, i)),
              scalar_to_double(t, element_of(b, t, i)), i);
    }
    for (int i = 0; i < trial.launch.operand_count; i++) {
        buffer_release(trial.operands[i].buffer);
        buffer_release(got[i]);
        buffer_release(want[i]);
    }
}

/* Ops and casts */

enum { SAMPLES = 1 << 14 };

/* The first samples of two turns make every pair of edges. No float is subnormal, as Metal's are
 * all zero. */
static Scalar sample(DType dtype, int i, int turn) {
    static const double edges[] = {
        0,    -0.0,  1,     -1,    2,      -2,       3,         4,      0.5,     -0.5,   1.5,
        2.5,  7,     8,     -8,    15,     16,       31,        32,     63,      64,     127,
        -128, 255,   65504, 65520, 0x1p31, -0x1p31,  0x1p32,    0x1p63, -0x1p63, 0x1p64, 448,
        464,  1e-15, 0.1,   1e15,  -100,   INFINITY, -INFINITY, NAN};
    enum { EDGES = COUNT_OF(edges) };
    Random *r = &random_source;
    double unit = 2 * random_unit(r) - 1;
    if (i < EDGES * EDGES)
        return scalar_from_double(dtype, edges[turn % 2 ? i / EDGES : i % EDGES]);
    if (dtype_kind(dtype) == KIND_BOOL) return scalar_from_int(dtype, unit > 0);
    if (dtype_is_inexact(dtype))
        return scalar_from_double(dtype, ldexp(unit, i % 4 ? i % 7 : i % 59 - 28));
    return scalar_from_int(dtype, (int64_t)random_bits(r) >> random_below(r, 64));
}

static int add_samples(DType dtype, int turn) {
    size_t size = dtype_size(dtype);
    Buffer *buffer = buffer_new(c, SAMPLES * size);
    for (int i = 0; i < SAMPLES; i++) {
        Scalar value = sample(dtype, i, turn);
        memcpy(buffer->data + (size_t)i * size, &value, size);
    }
    return add_leaf(STEP_LOAD, dtype, buffer, layout_dense(&trial.launch.shape));
}

static bool is_computed(DType t) { return dtypes[t].compute == t && device_has(device, t); }
static bool has_room(void) { return trial.launch.operand_count < device->most_operands; }

static void test_ops(void) {
    for (DType t = 0; t < DTYPE_COUNT; t++)
        for (Op op = 0; is_computed(t) && op < OP_COUNT;) {
            begin((Shape){1, {SAMPLES}}, 0);
            int a = add_samples(t, 0), b = add_samples(t, 1), mask = add_samples(DT_BOOL, 0);
            for (DType operand, result; op < OP_COUNT && has_room(); op++) {
                if (!op_types(op, t, &operand, &result) || operand != t || !is_computed(result))
                    continue;
                CHECK(source_has_op(op, t), "%s of %s is lacking", ops[op].name, dtype_name(t));
                add_store(add_op(op, result, op == OP_where ? mask : a, b, a));
            }
            compare(dtype_name(t));
        }
}

static bool casts_directly(DType from, DType to) {
    if (is_computed(to)) return from != to && (is_computed(from) || dtypes[from].compute == to);
    bool saturates = (from == DT_F32 || from == DT_F64) && (to == DT_U4 || to == DT_I4);
    return device_has(device, to) &&
           (dtypes[to].compute == from || saturates || (from == DT_F64 && to == DT_F16));
}

static void test_casts(void) {
    begin((Shape){1, {SAMPLES}}, 0);
    for (DType from = 0; from < DTYPE_COUNT; from++)
        for (int to = 0, value = -1; device_has(device, from) && to < DTYPE_COUNT; to++) {
            if (!casts_directly(from, to)) continue;
            if (trial.launch.operand_count + 2 > device->most_operands) {
                compare(dtype_name(from));
                begin((Shape){1, {SAMPLES}}, 0);
                value = -1;
            }
            if (value < 0) value = add_samples(from, 0);
            add_store(add_cast(to, value));
        }
    compare("the last casts");
}

/* Forms and layouts */

/* Sliced, reversed, permuted or repeated. Its elements are small integers, so that sums of them
 * are exact in any order, and extremes tie. */
static int add_view(StepKind kind, DType dtype) {
    Random *r = &random_source;
    const Shape *shape = &trial.launch.shape;
    Layout layout = {*shape, .offset = random_below(r, 5)};
    int64_t size = 1, turn = random_below(r, 2) ? 0 : random_below(r, shape->rank);
    for (int n = shape->rank - 1; n >= 0; n--) {
        int64_t axis = (n + turn) % shape->rank, choice = random_below(r, 8);
        layout.strides[axis] = choice == 0 ? 0 : choice == 1 ? -size : size;
        if (choice == 1) layout.offset += size * (shape->dims[axis] - 1);
        if (choice != 0) size *= shape->dims[axis] + (choice == 2 && shape->rank < 8);
    }
    size += 5;
    Buffer *buffer = kind == STEP_IOTA ? NULL : buffer_new(c, (size_t)size * dtype_size(dtype));
    for (int64_t i = 0; buffer && i < size; i++) {
        Scalar value = scalar_from_int(dtype, random_below(r, 200) - 100);
        if (kind == STEP_UNPACK) value.u64 = random_bits(r);
        if (dtype == DT_F32 && !random_below(r, 20000)) value.f32 = NAN;
        memcpy(buffer->data + (size_t)i * dtype_size(dtype), &value, dtype_size(dtype));
    }
    return add_leaf(kind, dtype, buffer, layout);
}

static int add_mixture(void) {
    trial.constants[trial.launch.constant_count++].f32 = (float)random_below(&random_source, 9);
    int sum = add((Step){STEP_CONSTANT, .dtype = DT_F32});
    sum = add_op(OP_add, DT_F32, sum, add_view(STEP_LOAD, DT_F32), 0);
    int nibble = add_cast(DT_I8, add_view(STEP_UNPACK, DT_I4));
    int index = add_cast(DT_I8, add_view(STEP_IOTA, DT_I64));
    int small = add_op(OP_bitwise_xor, DT_I8, nibble, index, 0);
    return add_op(OP_add, DT_F32, sum, add_cast(DT_F32, small), 0);
}

static void try_map(void) { add_store(add_mixture()); }

static void try_folds(void) {
    int x = add_mixture();
    for (Fold fold = 0; fold < FOLD_COUNT; fold++)
        add_store(add_fold(fold, fold == FOLD_PROD ? add_op(OP_sign, DT_F32, x, 0, 0) : x));
    add_store(add_fold(FOLD_SUM, add_cast(DT_I64, x)));
}

static void try_row_program(void) {
    trial.launch.is_row_program = true;
    int x = add_view(STEP_LOAD, DT_F32), top = add_fold(FOLD_MAX, x);
    int below = add_op(OP_subtract, DT_F32, x, top, 0);
    add_store(top);
    add_store(below);
    add_store(add_op(OP_divide, DT_F32, below, add_fold(FOLD_SUM, below), 0));
}

static void try_carry(Fold fold) {
    trial.stretches = (int)min_i64(3, trial.launch.shape.dims[__builtin_ctz(trial.launch.folded)]);
    add_store(add_fold(fold, add_view(STEP_LOAD, DT_F32)));
}
static void try_carried_sum(void) { try_carry(FOLD_SUM); }
static void try_carried_argmin(void) { try_carry(FOLD_ARGMIN); }

static void test_forms(int rounds) {
    static const struct {
        Shape shape;
        Axes folded;
    } cases[] = {{{1, {70001}}, 1},    {{2, {700, 5}}, 2},       {{2, {37, 300}}, 2},
                 {{2, {9000, 3}}, 1},  {{3, {5, 100, 70}}, 2},   {{3, {9, 11, 130}}, 5},
                 {{2, {2, 16000}}, 2}, {{4, {3, 17, 2, 33}}, 10}};
    static void (*const tries[])(void) = {try_map, try_folds, try_row_program, try_carried_sum,
                                          try_carried_argmin};
    Gpu *gpu = gpu_of(device);
    int64_t limit = gpu->narrow_limit;
    for (int i = 0; i < rounds; i++) {
        void (*try)(void) = tries[i % COUNT_OF(tries)];
        Shape shape = cases[i % COUNT_OF(cases)].shape;
        Axes folded = cases[i % COUNT_OF(cases)].folded;
        if (try == try_row_program) shape.dims[0] = min_i64(shape.dims[0], FOLD_PIECE);
        begin(shape, try == try_map ? 0 : folded);
        try();
        gpu->narrow_limit = i % 3 ? limit : 0;
        char what[32];
        snprintf(what, sizeof what, "round %d", i);
        compare(what);
    }
    gpu->narrow_limit = limit;
}

static void test_transposes(void) {
    static const Layout layouts[] = {{{2, {259, 301}}, {1, 259}, 0},
                                     {{4, {3, 70, 333, 1}}, {70, -1, 210, 0}, 69}};
    for (const Layout *layout = layouts; layout < layouts + COUNT_OF(layouts); layout++) {
        begin(layout->shape, 0);
        int x = add_view(STEP_LOAD, DT_I16), count = (int)shape_size(&layout->shape);
        Buffer *buffer = buffer_new(c, (size_t)count * sizeof(int16_t));
        for (int i = 0; i < count; i++) ((int16_t *)buffer->data)[i] = (int16_t)i;
        add_store(add_op(OP_add, DT_I16, x, add_leaf(STEP_LOAD, DT_I16, buffer, *layout), 0));
        compare("a transpose");
    }
}

static void test_long_table(void) {
    Shape shape = {.rank = 15};
    for (int i = 0; i < shape.rank; i++) shape.dims[i] = 2;
    begin(shape, 0);
    int sum = add_view(STEP_IOTA, DT_I64);
    while (trial.launch.operand_count < device->most_operands - 1)
        sum = add_op(OP_add, DT_I64, sum, add_view(STEP_IOTA, DT_I64), 0);
    add_store(sum);
    compare("many operands and axes");
}

int main(int argc, char **argv) {
    const char *parts = argc > 2 ? argv[2] : "ops casts forms transposes table";
    if (CHECK(argc > 1 && engine_start(c, NULL) && (device = device_find(c, argv[1])),
              "usage: fused_test DEVICE [PARTS [ROUNDS]]: %s", c->error.message)) {
        if (strstr(parts, "ops")) test_ops();
        if (strstr(parts, "casts")) test_casts();
        if (strstr(parts, "forms")) test_forms(argc > 3 ? (int)strtol(argv[3], NULL, 10) : 15);
        if (strstr(parts, "transposes")) test_transposes();
        if (strstr(parts, "table")) test_long_table();
    }
    engine_stop(c);
    CHECK(mem_live_blocks() == 0, "%ld blocks leaked", mem_live_blocks());
    return check_report();
}
