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
    int order[MAX_RANK] = {0};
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

/* Copies the elements in row-major order. */
static void copy_elements(char *to, const Array *from) {
    Layout lines = from->layout;
    layout_simplify(&lines);
    int last = lines.shape.rank ? --lines.shape.rank : -1;
    int64_t length = last < 0 ? 1 : lines.shape.dims[last],
            stride = last < 0 ? 1 : lines.strides[last];
    for (int64_t i = 0, count = shape_size(&lines.shape); i < count; i++)
        to = copy_line(to, from, layout_locate(&lines, i), length, stride);
}

bool paging_pack(Ctx *c, Array *array) {
    int order[MAX_RANK] = {0};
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

typedef struct {
    int64_t offset, place; /* in the source, and among the picks */
} Pick;

static int by_offset(const void *a, const void *b) {
    int64_t left = ((const Pick *)a)->offset, right = ((const Pick *)b)->offset;
    return (left > right) - (left < right);
}

/* As many picks as there is room to sort are made in one sweep of the file. */
bool paging_gather(Ctx *c, Buffer *out, const Selection *from) {
    enum { SWEEP_BYTES = 1 << 24 };
    const Layout *source = &from->array.layout;
    Layout outer = layout_of_axes(source, all_axes(from->axis));
    Array piece = {from->array.buffer, from->array.dtype,
                   layout_of_axes(source, ~all_axes(from->axis + from->count))};
    size_t size = (size_t)shape_size(&piece.layout.shape) * dtype_size(piece.dtype);
    int64_t each = shape_size(&from->indices[0].layout.shape),
            total = shape_size(&outer.shape) * each;
    int64_t most = min_i64(total, (int64_t)(mem_piece(SWEEP_BYTES) / sizeof(Pick)));
    Pick *picks = mem_alloc(c, (size_t)most * sizeof *picks);
    for (int64_t first = 0; picks && first < total && keep_going(c); first += most) {
        int64_t count = min_i64(most, total - first);
        for (int64_t i = first; i < first + count; i++)
            picks[i - first] =
                (Pick){layout_locate(&outer, i / each) + picked_offset(from, i % each), i};
        qsort(picks, (size_t)count, sizeof *picks, by_offset);
        for (const Pick *pick = picks; pick < picks + count; pick++) {
            piece.layout.offset = source->offset + pick->offset;
            copy_elements(out->data + (size_t)pick->place * size, &piece);
        }
    }
    mem_free(picks);
    return !failed(c);
}
