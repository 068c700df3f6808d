#include "plan/paging.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "tensor/pager.h"

/* The axes, from the widest stride to the narrowest. */
static void order_by_stride(const Layout *layout, int *order) {
    for (int i = 0; i < layout->shape.rank; i++) {
        int at = i;
        for (; at && llabs(layout->strides[order[at - 1]]) < llabs(layout->strides[i]); at--)
            order[at] = order[at - 1];
        order[at] = i;
    }
}

double paging_spread(const Layout *layout, DType dtype, size_t granule) {
    int order[MAX_RANK];
    order_by_stride(layout, order);
    double size = (double)dtype_size(dtype), run = size, runs = 1, span = size;
    for (int i = layout->shape.rank - 1; i >= 0; i--) {
        double stride = (double)llabs(layout->strides[order[i]]) * size;
        double count = (double)layout->shape.dims[order[i]];
        if (stride <= run + (double)granule) {
            run += (count - 1) * stride;
        } else {
            runs *= count;
        }
        span += (count - 1) * stride;
    }
    return fmin(runs * (run + (double)granule), span + (double)granule);
}

static void note_elements(const Array *array, int bits) {
    if (!buffer_is_mapped(array->buffer) || !shape_size(&array->layout.shape)) return;
    Extent extent = layout_extent(&array->layout);
    int64_t start = extent.first * bits / 8, end = divide_up((extent.last + 1) * bits, 8);
    pager_note(array->buffer, array->buffer->data + start, (size_t)(end - start));
}

void paging_note(const Array *array) { note_elements(array, 8 * (int)dtype_size(array->dtype)); }

void paging_note_launch(const Program *program, const Launch *launch) {
    for (const Step *step = program->steps; step < program->steps + program->count; step++) {
        if (step->kind == STEP_LOAD) paging_note(&launch->operands[step->slot]);
        if (step->kind == STEP_UNPACK)
            note_elements(&launch->operands[step->slot], dtypes[step->dtype].bits);
    }
}

bool paging_is_needed(const Array *array) {
    return buffer_is_mapped(array->buffer) &&
           mem_exceeds_share((size_t)paging_spread(&array->layout, array->dtype, PAGER_GRANULE), 4);
}

static char *copy_line(char *to, const Array *from, int64_t offset, int64_t count, int64_t stride) {
    int64_t size = (int64_t)dtype_size(from->dtype), step = stride * size;
    int64_t most = max_i64(1, PAGER_GRANULE / 2 / max_i64(llabs(step), 1));
    for (const char *at = from->buffer->data + offset * size; count > 0; count -= most) {
        int64_t run = min_i64(count, most), reach = (run - 1) * step;
        if (stride == 1) memcpy(to, at, (size_t)(run * size));
        for (int64_t i = 0; stride != 1 && i < run; i++)
            memcpy(to + i * size, at + i * step, (size_t)size);
        pager_note(from->buffer, at + min_i64(reach, 0), (size_t)(llabs(reach) + size));
        to += run * size;
        if (count > most) at += run * step;
    }
    return to;
}

/* Copies the elements in row-major order, and gives the end of the copy. */
static char *copy_elements(char *to, const Array *from) {
    Layout lines = from->layout;
    layout_simplify(&lines);
    if (!lines.shape.rank) return copy_line(to, from, lines.offset, 1, 1);
    int last = --lines.shape.rank;
    for (int64_t i = 0, count = shape_size(&lines.shape); i < count; i++)
        to = copy_line(to, from, layout_locate(&lines, i), lines.shape.dims[last],
                       lines.strides[last]);
    return to;
}

bool paging_pack(Ctx *c, Array *array) {
    int order[MAX_RANK];
    Layout *layout = &array->layout;
    order_by_stride(layout, order);
    Array source = *array;
    int64_t size = 1;
    for (int i = layout->shape.rank - 1; i >= 0; i--) {
        int64_t *stride = &layout->strides[order[i]];
        source.layout.strides[i] = *stride;
        source.layout.shape.dims[i] = *stride ? layout->shape.dims[order[i]] : 1;
        if (*stride) *stride = size;
        size *= source.layout.shape.dims[i];
    }
    layout->offset = 0;
    array->buffer = buffer_new(c, (size_t)size * dtype_size(array->dtype));
    if (array->buffer) copy_elements(array->buffer->data, &source);
    return array->buffer != NULL;
}

static int64_t picked_offset(const Selection *from, int64_t pick) {
    const Layout *source = &from->array.layout;
    int64_t offset = 0;
    for (int i = 0; i < from->count; i++) {
        const Array *indices = &from->indices[i];
        const char *at = indices->buffer->data + 8 * layout_locate(&indices->layout, pick);
        int64_t index = scalar_load(DT_I64, at).i64;
        if (index < 0) index += source->shape.dims[from->axis + i];
        offset += index * source->strides[from->axis + i];
    }
    return offset;
}

bool paging_gather(Ctx *c, Buffer *out, const Selection *from) {
    const Layout *source = &from->array.layout;
    Layout outer = layout_of_axes(source, all_axes(from->axis));
    Array piece = {from->array.buffer, from->array.dtype,
                   layout_of_axes(source, ~all_axes(from->axis + from->count))};
    int64_t picks = shape_size(&from->indices[0].layout.shape);
    char *to = out->data;
    for (int64_t i = 0, count = shape_size(&outer.shape) * picks; i < count; i++) {
        if (!keep_going(c)) return false;
        piece.layout.offset =
            source->offset + layout_locate(&outer, i / picks) + picked_offset(from, i % picks);
        to = copy_elements(to, &piece);
    }
    return true;
}
