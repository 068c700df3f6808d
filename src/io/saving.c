/* saving.c: what all formats share in writing. format.h declares it. */
#include "base/memory.h"
#include "io/deflate.h"
#include "io/format.h"
#include "tensor/map_guard.h"

/* `seen` has a bit for each dtype that the note has named. */
static bool widen(Ctx *c, const Format *format, Item *item, Text *note, uint32_t *seen) {
    for (size_t i = 0; item_has_members(item) && i < item->count; i++)
        if (!widen(c, format, &item->members[i], note, seen)) return false;
    if (item->kind != ITEM_ARRAY) return true;
    DType own = item->array->dtype, wider = format->saved_as(item->array);
    if (wider == own) return true;
    if (!(*seen >> own & 1) && !text_printf(c, note, "%s%s as %s", *seen ? ", " : "saved ",
                                            dtype_name(own), dtype_name(wider)))
        return false;
    *seen |= 1U << own;
    return tensor_replace(&item->array, tensor_cast(c, item->array, wider));
}

bool format_widen(Ctx *c, const Format *format, Item *item, Text *note) {
    uint32_t seen = 0;
    return !format->saved_as ||
           (widen(c, format, item, note, &seen) &&
            (!seen || text_printf(c, note, ", widened exactly for .%s", format->name)));
}

bool saving_open(Ctx *c, Saving *saving, const Format *format, const char *path) {
    saving->format = format;
    if (!target_open(c, &saving->target, path)) return false;
    Output *plain = saving->plain = output_to_target(c, &saving->target);
    saving->writing.output = plain && path_is_gzip(path) ? deflater_open(c, plain, true) : plain;
    return saving->writing.output != NULL;
}

static bool close_compressor(Ctx *c, Saving *saving, bool ok) {
    Output *top = saving->writing.output;
    saving->writing.output = NULL;
    return top && top != saving->plain ? deflater_close(c, top, ok) : ok;
}

bool saving_commit(Ctx *c, Saving *saving) {
    return close_compressor(c, saving, true) && map_guard_check(c) &&
           output_flush(c, saving->plain) && target_commit(c, &saving->target);
}

void saving_close(Ctx *c, Saving *saving) {
    if (!saving->format) return;
    close_compressor(c, saving, false);
    mem_free(saving->plain);
    target_close(&saving->target);
}

typedef struct {
    Output *output;
    uint64_t left;
} Elements;

/* The last byte waits in the buffer until the inputs are known to be sound, so that the next stage
 * of a pipeline cannot take a misread array for a whole one. */
static bool pass_on(Ctx *c, void *state, const void *bytes, size_t size) {
    Elements *elements = state;
    elements->left -= size;
    if (elements->left || !size) return output_write(c, elements->output, bytes, size);
    return output_write(c, elements->output, bytes, size - 1) &&
           output_char(c, elements->output, ((const char *)bytes)[size - 1]);
}

static bool write_jointly(Ctx *c, const Writing *writing, Tensor *t, uint64_t size) {
    Output *out = writing->output;
    const char *path = target_name(c, out->target);
    return path && writing->joint->write(c, t, path, output_position(out)) &&
           output_skip(c, out, size);
}

bool write_elements(Ctx *c, const Writing *writing, Item *array) {
    Elements elements = {writing->output, tensor_byte_count(array->array)};
    if (!output_reserve(c, writing->output, elements.left)) return false;
    Tensor *t = item_take_array(array);
    if (dtype_is_packed(t->dtype)) tensor_replace(&t, tensor_pack(c, t));
    bool is_shared = false;
    if (t && writing->joint && output_can_patch(writing->output) &&
        (!writing->joint->prepare(c, t, &is_shared) || is_shared)) {
        bool ok = !failed(c) && write_jointly(c, writing, t, elements.left);
        tensor_release(t);
        return ok;
    }
    return writing->stream(c, t, pass_on, &elements);
}
