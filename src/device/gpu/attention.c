/* attention.c: runs kernels/gpu/attention.k, once for the result or for each of its gradients. */
#include "tensor/attention.h"

#include "device/gpu/primitive.h"
#include "device/gpu/routines.h"
#include "device/gpu/texts.h"

/* As in the kernel. */
enum { SIDE = 32, COLUMNS = 128 };
typedef enum { RESULT, OF_QUERIES, OF_KEYS, OF_VALUES } Making;

static int64_t bits_of(DType dtype, double x) { return scalar_from_double(dtype, x).i64; }

/* The result is made with fewer inputs than the kernel has. It reads none of the others. */
static const Array *input_of(const Work *work, int i) { return &work->in[i < work->count ? i : 0]; }

static int64_t stride_of(const Array *array, int axis) {
    return array_size(array, axis) > 1 ? array_stride(array, axis) : 0;
}

/* `out` is [items, rows, columns], and the kernel's part of the result. */
static bool run_groups(Ctx *c, Gpu *gpu, const Work *work, Making making, const Array *out,
                       int64_t first, int64_t count) {
    const Setting *settings = work->routine.settings;
    const Array *in = work->in;
    int64_t keys = array_size(&in[KEYS], -2);
    Dispatch d;
    dispatch_begin(&d, c, gpu);
    dispatch_words(&d, making, first, array_size(&in[QUERIES], -2), keys, array_size(&in[KEYS], -1),
                   array_size(&in[VALUES], -1),
                   settings[IS_MASKED].whole * (in[MASK].dtype == DT_BOOL ? 1 : 2),
                   settings[IS_CAUSAL].whole ? settings[FIRST_QUERY].whole + 1 : keys,
                   (int64_t)(settings[DROPPED].real * 0x1p32),
                   bits_of(out->dtype, settings[SCALE].real),
                   bits_of(out->dtype, 1 / (1 - settings[DROPPED].real)));
    dispatch_words(&d, dispatch_write(&d, out), array_stride(out, -3), array_stride(out, -2));
    for (int i = 0; i <= OVERLAPS; i++) {
        const Array *input = input_of(work, i);
        dispatch_words(&d, dispatch_read(&d, input), stride_of(input, -2), stride_of(input, -1));
    }
    for (int i = 0; i <= OVERLAPS; i++)
        dispatch_walk(&d, &input_of(work, i)->layout, work_batch_axes(work));
    const char *definitions = float_definitions(out->dtype);
    return dispatch_primitive(&d, TEXTS(definitions, attention_text), count);
}

static bool make(Ctx *c, Gpu *gpu, const Work *work, Making making, const Array *out) {
    const Array *in = work->in;
    int64_t others = array_size(&in[making >= OF_KEYS ? QUERIES : KEYS], -2);
    int64_t each = SIDE * others * (array_size(&in[KEYS], -1) + array_size(&in[VALUES], -1));
    int64_t step = max_i64(((int64_t)1 << 29) / each, 4) * gpu->info.units;
    int64_t groups = array_size(out, -3) * divide_up(array_size(out, -2), SIDE) *
                     divide_up(array_size(out, -1), COLUMNS);
    for (int64_t first = 0; first < groups; first += step)
        if ((first && !gpu_pause(c, gpu)) ||
            !run_groups(c, gpu, work, making, out, first, min_i64(step, groups - first)))
            return false;
    return true;
}

bool gpu_attention(Ctx *c, Gpu *gpu, const Work *work) {
    Array out = work->out;
    out.layout = layout_dense(
        &(Shape){3, {work_item_count(work), array_size(&out, -2), array_size(&out, -1)}});
    out.layout.shape.dims[2] = array_size(&work->in[VALUES], -1);
    return make(c, gpu, work, RESULT, &out);
}

bool gpu_attention_back(Ctx *c, Gpu *gpu, const Work *work) {
    Array out = work->out;
    for (int64_t i = QUERIES, done = 0; i <= VALUES; i++) {
        int64_t rows = array_size(&work->in[i], -2), size = array_size(&work->in[i], -1);
        out.layout = (Layout){
            {3, {work_item_count(work), rows, size}}, {array_size(&work->out, -1), size, 1}, done};
        if (!make(c, gpu, work, (Making)(OF_QUERIES + i), &out)) return false;
        done += rows * size;
    }
    return true;
}
