/* resample.c: tensor/resample.h says what it computes. A thread makes one element. */
#include "tensor/resample.h"

#include "device/gpu/primitive.h"
#include "device/gpu/routines.h"
#include "device/gpu/texts.h"

bool gpu_resample(Ctx *c, Gpu *gpu, const Work *work) {
    const Array *samples = &work->in[RESAMPLE_SAMPLES], *weights = &work->in[RESAMPLE_WEIGHTS];
    int64_t count = shape_size(&work->out.layout.shape);
    Dispatch d;
    dispatch_begin(&d, c, gpu);
    dispatch_word(&d, dispatch_write(&d, &work->out));
    for (int i = 0; i < work->count; i++) dispatch_word(&d, dispatch_read(&d, &work->in[i]));
    dispatch_words(&d, count, array_size(&work->out, -2), array_size(samples, -2),
                   array_size(samples, -1), array_size(weights, -1),
                   work->routine.settings[RESAMPLE_TRANSPOSED].whole);
    return dispatch_items(&d, TEXTS(float_definitions(samples->dtype), resample_text), count);
}
