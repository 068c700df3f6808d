/* work.h: one run of a routine, as a device sees it.
 * Every array has the whole batch's axes, with a stride of 0 where it is broadcast, and then its
 * own core. None is empty. The result is dense, and must be filled. */
#pragma once

#include "device/kernel.h"
#include "tensor/routine.h"

typedef struct Work {
    Routine routine;
    int count;
    const Array *in;
    Array out;
} Work;

/* These count axes from the end, as -1 or -2. A stride is in elements. */
static inline int64_t array_size(const Array *array, int axis) {
    return array->layout.shape.dims[array->layout.shape.rank + axis];
}
static inline int64_t array_stride(const Array *array, int axis) {
    return array->layout.strides[array->layout.shape.rank + axis];
}

static inline bool array_is_aligned(const Array *array) {
    return (uintptr_t)array_start(array) % dtype_size(dtype_real(array->dtype)) == 0;
}

static inline Axes work_batch_axes(const Work *work) { return all_axes(work->routine.batch_rank); }

static inline int64_t work_item_count(const Work *work) {
    return size_of_axes(&work->out.layout.shape, work_batch_axes(work));
}

/* Where the core of one of its arrays starts on the host, for an item of the batch. */
static inline void *work_item(const Work *work, const Array *array, int64_t item) {
    int64_t offset = 0;
    for (int axis = work->routine.batch_rank; item && axis--;) {
        offset += item % array->layout.shape.dims[axis] * array->layout.strides[axis];
        item /= array->layout.shape.dims[axis];
    }
    return array_start(array) + offset * (int64_t)dtype_size(array->dtype);
}
