/* compress.c: selection by mask. Chunks of the mask are counted, a scan of the counts tells each
 * where to list the offsets that it keeps, and those are gathered. */
#include "device/gpu/primitive.h"
#include "device/gpu/texts.h"

enum { CHUNK = 32 };

static bool run_pass(Ctx *c, Gpu *gpu, const Command *command, const Array *offsets,
                     const Array *counts, bool lists) {
    const Array *array = &command->arrays[0], *mask = &command->arrays[1];
    int64_t chunks = counts->layout.shape.dims[0];
    Dispatch d;
    dispatch_begin(&d, c, gpu);
    dispatch_write(&d, offsets);
    dispatch_write(&d, counts);
    dispatch_words(&d, lists, shape_size(&mask->layout.shape), CHUNK, chunks,
                   offsets->layout.shape.dims[0]);
    dispatch_word(&d, dispatch_read(&d, mask));
    dispatch_walk(&d, &array->layout, all_axes(mask->layout.shape.rank));
    return dispatch_items(&d, TEXTS(compress_text), chunks);
}

bool gpu_compress(Ctx *c, Gpu *gpu, const Command *command) {
    const Shape *masked = &command->arrays[1].layout.shape;
    Selection from = {command->arrays[0], .count = masked->rank};
    int64_t item_size = size_of_axes(&from.array.layout.shape, ~all_axes(masked->rank)) *
                        (int64_t)dtype_size(from.array.dtype);
    int64_t kept = (int64_t)command->out->size / item_size;
    int64_t chunks = divide_up(shape_size(masked), CHUNK);
    /* An array with no buffer is its own offsets. */
    Array offsets =
        dense_line(from.array.buffer ? gpu->device.allocate(c, (size_t)kept * sizeof(int64_t))
                                     : buffer_retain(command->out),
                   DT_I64, kept);
    Array counts =
        dense_line(gpu->device.allocate(c, (size_t)chunks * sizeof(int64_t)), DT_I64, chunks);
    bool ok = offsets.buffer && counts.buffer &&
              run_pass(c, gpu, command, &offsets, &counts, false) &&
              scan_array(c, gpu, counts.buffer, FOLD_SUM, &counts, 0, NULL) &&
              run_pass(c, gpu, command, &offsets, &counts, true) &&
              (!from.array.buffer || gather_offsets(c, gpu, command->out, &from, &offsets));
    buffer_release(offsets.buffer);
    buffer_release(counts.buffer);
    return ok;
}
