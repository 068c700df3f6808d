#include "io/format.h"

#include "base/memory.h"
#include "io/arrival.h"
#include "io/deflate.h"
#include "io/foreign.h"
#include "io/utf16.h"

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
