/* sparse.c: tensor/sparse.h says what sparse_gather computes. A thread makes one element. */
#include "tensor/sparse.h"

#include "device/gpu/primitive.h"
#include "device/gpu/routines.h"
#include "device/gpu/texts.h"

bool gpu_sparse_gather(Ctx *c, Gpu *gpu, const Work *work) {
    int64_t count = shape_size(&work->out.layout.shape);
    Dispatch d;
    dispatch_begin(&d, c, gpu);
    dispatch_word(&d, dispatch_write(&d, &work->out));
    for (int i = 0; i < work->count; i++) dispatch_word(&d, dispatch_read(&d, &work->in[i]));
    dispatch_words(&d, count, array_size(&work->out, -2), array_size(&work->out, -1));
    /* Indices are never batched, as making a matrix reads them. */
    dispatch_walk(&d, &work->in[SPARSE_DATA].layout, work_batch_axes(work));
    dispatch_walk(&d, &work->in[SPARSE_DENSE].layout, work_batch_axes(work));
    DType dtype = work->out.dtype;
    const char *type = dtype == DT_I64 ? "typedef u64 T;\n" : float_definitions(dtype);
    return dispatch_items(&d, TEXTS(type, sparse_text), count);
}
