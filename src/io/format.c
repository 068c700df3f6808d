#include "io/format.h"

#include "base/memory.h"
#include "io/deflate.h"
#include "io/foreign.h"
#include "io/utf16.h"
#include "tensor/map_guard.h"

/* A binary format is known by fewer bytes than any file of it has, so a pipe is not waited for. */
enum { BINARY_HEAD = 16, TEXT_HEAD = 4096 };

static const Format *const formats[] = {
    &npy_format, &npz_format, &safetensors_format, &json_format,
    &csv_format, &tsv_format, &txt_format,         &raw_format,
};

const Format *format_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (!strcmp(formats[i]->name, name)) return formats[i];
    return NULL;
}

bool path_is_gzip(const char *path) { return bytes_end_with(bytes_of(path), ".gz"); }

const Format *format_of_suffix(const char *path) {
    Bytes name = bytes_of(path);
    if (path_is_gzip(path)) name.end -= strlen(".gz");
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        for (const char *const *suffix = formats[i]->suffixes; *suffix; suffix++)
            if (bytes_end_with(name, *suffix)) return formats[i];
    return NULL;
}

static const Format *recognise(Bytes head, bool text) {
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i]->text == text && formats[i]->recognise && formats[i]->recognise(head))
            return formats[i];
    return NULL;
}

static bool is_text(Bytes head) {
    for (; head.at < head.end; head.at++)
        if ((unsigned char)*head.at < '\t') return false;
    return true;
}

static const Format *identify_text(Ctx *c, Reading *reading, const Format *by_suffix) {
    Input *in = &reading->input;
    Bytes head;
    if (!input_peek(c, in, TEXT_HEAD, &head) || !check_not_foreign(c, head)) return NULL;
    if (!input_to_utf8(c, in) || !input_peek(c, in, TEXT_HEAD, &head)) return NULL;
    if (!is_text(head)) {
        fail(c, ERR_IO, "it is neither text nor in a format that tns knows");
        error_hint(c, "raw binary is read with load(path, dtype=f32, shape=(-1, 3))");
        return NULL;
    }
    const Format *format = recognise(head, true);
    if (format) return format;
    return by_suffix == &json_format ? by_suffix : &csv_format;
}

static const Format *identify(Ctx *c, Reading *reading, const char *path) {
    Input *in = &reading->input;
    const Format *by_suffix = format_of_suffix(path);
    /* Raw data may look like anything, so only its name can say that it is gzipped. */
    if (reading->options.has_shape || (reading->options.has_dtype && by_suffix == &raw_format))
        return !path_is_gzip(path) || input_gunzip(c, in) ? &raw_format : NULL;

    Bytes head;
    if (!input_peek(c, in, BINARY_HEAD, &head)) return NULL;
    if (bytes_start(head, LITERAL("\x1f\x8b\x08")) && !safetensors_format.recognise(head) &&
        !(input_gunzip(c, in) && input_peek(c, in, BINARY_HEAD, &head)))
        return NULL;
    if (head.at == head.end) return fail(c, ERR_IO, "it is empty");
    const Format *format = recognise(head, false);
    return format ? format : identify_text(c, reading, by_suffix);
}

const Format *format_open(Ctx *c, Reading *reading, const char *path) {
    const Format *format = input_open(c, &reading->input, path) ? identify(c, reading, path) : NULL;
    if (!format || format->tabular) return format;
    const ReadOptions *options = &reading->options;
    const char *unused = options->columns                         ? "columns"
                         : options->delimiter                     ? "delimiter"
                         : options->header != HEADER_GUESS        ? "header"
                         : options->skip && format != &raw_format ? "skip"
                                                                  : NULL;
    if (!unused) return format;
    return fail(c, ERR_VALUE, "%s= is for delimited text, and this is %s", unused, format->name);
}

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

static bool write_gzipped(Ctx *c, const Format *format, Writing writing, const Item *item) {
    writing.output = deflater_open(c, writing.output, true);
    return writing.output && deflater_close(c, writing.output, format->write(c, &writing, item));
}

bool format_save(Ctx *c, const Format *format, Writing writing, const char *path,
                 const Item *item) {
    Target target;
    writing.output = target_open(c, &target, path) ? output_to_target(c, &target) : NULL;
    bool ok = writing.output &&
              (path_is_gzip(path) ? write_gzipped(c, format, writing, item)
                                  : format->write(c, &writing, item)) &&
              map_guard_check(c) && output_flush(c, writing.output) && target_commit(c, &target);
    mem_free(writing.output);
    target_close(&target);
    return ok;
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

bool write_elements(Ctx *c, const Writing *writing, Tensor *t) {
    Tensor *bytes = dtype_is_packed(t->dtype) ? tensor_pack(c, t) : tensor_retain(t);
    Elements elements = {writing->output, tensor_byte_count(t)};
    bool ok = bytes && output_reserve(c, writing->output, elements.left) &&
              writing->stream(c, bytes, pass_on, &elements);
    tensor_release(bytes);
    return ok;
}
