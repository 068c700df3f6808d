#include "io/format.h"

#include "base/memory.h"
#include "io/arrival.h"
#include "io/deflate.h"
#include "io/foreign.h"
#include "io/utf16.h"
#include "tensor/map_guard.h"

/* A binary format is known by fewer bytes than any file of it has, so a pipe is not waited for. */
enum { BINARY_HEAD = 16, TEXT_HEAD = 4096, TRIAL_BYTES = 1 << 18 };

#define ADDRESS(name) &name##_format,
static const Format *const formats[] = {FORMATS(ADDRESS) UNLISTED_FORMATS(ADDRESS)};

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
    return by_suffix && by_suffix->text && !by_suffix->tabular ? by_suffix : &csv_format;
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

static Feed *defer(Ctx *c, Reading *reading, size_t size, bool (*check_end)(Ctx *, Input *)) {
    if (!reading->input.source) return NULL;
    Arrival arrival = {.input = reading->input, .check_end = check_end};
    reading->input = (Input){0};
    reading->deferred = arrival_new(c, &arrival, sizeof arrival, size, reading->label);
    if (reading->deferred) reading->deferred->refs++;
    return reading->deferred;
}

Feed *reading_defer_pipe(Ctx *c, Reading *reading, size_t size, bool (*check_end)(Ctx *, Input *)) {
    /* So much must arrive first, which catches most headers that lie. */
    size_t trial = mem_piece(TRIAL_BYTES);
    Bytes head;
    if (size <= trial || !input_peek(c, &reading->input, trial, &head)) return NULL;
    return defer(c, reading, size, check_end);
}

/* A small array is read, to see whether others follow it. */
Feed *reading_skip(Ctx *c, Reading *reading, size_t size, bool (*check_end)(Ctx *, Input *)) {
    return size > TRIAL_BYTES ? defer(c, reading, size, check_end) : NULL;
}

bool reading_resume(Ctx *c, Reading *reading) {
    Feed *feed = reading->deferred;
    reading->deferred = NULL;
    bool ok = !feed || arrival_finish(c, feed, &reading->input);
    feed_release(feed);
    return ok;
}

void reading_close(Reading *reading) {
    feed_release(reading->deferred);
    input_close(&reading->input);
    text_free(&reading->note);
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
