/* format.h: what a file format provides. A new one is its own file and an entry in FORMATS.
 * Reading goes by content; a suffix picks the format to write, and settles what content cannot. */
#pragma once

#include "io/input.h"
#include "io/item.h"
#include "io/output.h"

typedef enum { HEADER_GUESS, HEADER_PRESENT, HEADER_ABSENT } Header;

typedef struct ReadOptions {
    bool has_dtype;
    DType dtype; /* of the result: text and untyped bytes are read as it, the rest is converted */
    bool has_shape;
    Shape shape;       /* makes the file raw binary; one size may be -1 */
    uint64_t skip;     /* lines of delimited text, or bytes of raw binary */
    bool headers_only; /* no element will be asked for, so none need be read or verified */
    /* For delimited text. */
    bool columns;
    char delimiter; /* 0: find it; ' ': any run of blanks */
    Header header;
} ReadOptions;

typedef struct Reading {
    Input input;
    ReadOptions options;
    Text note; /* what the user should know of how the file was understood */
    const char *label;
    /* Unless NULL, may turn the next `size` bytes into a feed, which takes over the input: see
     * arrival.h. Otherwise it gives NULL, with no error. */
    Feed *(*defer)(Ctx *c, struct Reading *self, size_t size, bool (*check_end)(Ctx *, Input *));
    Feed *deferred; /* by reading_defer_pipe, until reading_resume */
} Reading;

/* The engine's tensor_drain, which takes `t`. Writers get elements through it and never hold an
 * array whole. They take each array from its item, so that it is freed once it is written. */
typedef bool ElementSink(Ctx *c, void *state, const void *bytes, size_t size);
typedef bool ElementStream(Ctx *c, Tensor *t, ElementSink *sink, void *state);

/* The cluster's way to have several processes write the elements of an array: see cluster.h. */
typedef struct {
    bool (*prepare)(Ctx *c, Tensor *t, bool *is_shared);
    bool (*write)(Ctx *c, Tensor *t, const char *path, uint64_t offset);
} JointWriting;

typedef struct {
    Output *output;
    ElementStream *stream;
    const JointWriting *joint; /* may be NULL */
    bool compress;
} Writing;

typedef struct {
    const char *name;
    const char *suffixes[4];
    bool text;    /* UTF-8; it is given no byte-order mark and no UTF-16 */
    bool repeats; /* `read` may be called again for as long as input is left */
    bool archive; /* its members are arrays, under flat names */
    bool tabular; /* it heeds the options for delimited text */
    /* `head` is the start of the file: 16 bytes of it, or 4096 for text. May be NULL. */
    bool (*recognise)(Bytes head);
    bool (*read)(Ctx *c, Reading *reading, Item *item);
    bool (*write)(Ctx *c, const Writing *writing, Item *item);
    /* The dtype that `write` wants an array in: its own, or one that holds all its values. May be
     * NULL, if any will do. */
    DType (*saved_as)(const Tensor *t);
} Format;

/* The file of each defines NAME_format, and they are recognised in this order. Help and hints offer
 * the first kind as names and as suffixes. */
#define FORMATS(X) X(npy) X(npz) X(safetensors) X(csv) X(tsv) X(json) X(png)
#define UNLISTED_FORMATS(X) X(json_lines) X(txt) X(raw)

#define DECLARE_FORMAT(name) extern const Format name##_format;
FORMATS(DECLARE_FORMAT)
UNLISTED_FORMATS(DECLARE_FORMAT)

#define FORMAT_NAME(name) #name ", "
#define FORMAT_SUFFIX(name) "." #name ", "
#define FORMAT_NAMES FORMATS(FORMAT_NAME) "raw or text"
#define FORMAT_SUFFIXES FORMATS(FORMAT_SUFFIX) ".txt or .bin"

/* These give NULL, and no error, if there is none. A final ".gz" is looked past. */
const Format *format_named(const char *name);
const Format *format_of_suffix(const char *path);

bool path_is_gzip(const char *path);

/* Opens a file and finds its format. Close the reading afterwards, even if this fails. */
const Format *format_open(Ctx *c, Reading *reading, const char *path);

/* Widens the arrays in `item` whose dtype the format cannot name, and says so in `note`. */
bool format_widen(Ctx *c, const Format *format, Item *item, Text *note);

/* Each is a `defer`: for a pipe whose arrays are dealt with one by one, and for one of which only
 * the headers are wanted. Before the input is used again, call reading_resume, which reads past the
 * array. */
Feed *reading_defer_pipe(Ctx *c, Reading *reading, size_t size, bool (*check_end)(Ctx *, Input *));
Feed *reading_skip(Ctx *c, Reading *reading, size_t size, bool (*check_end)(Ctx *, Input *));
bool reading_resume(Ctx *c, Reading *reading);

void reading_close(Reading *reading);

/* Replaces a file with the items that are added: one, unless the format repeats. Start from
 * {.writing = {.stream, .compress}}, and close it in any case. */
typedef struct {
    Writing writing;
    const Format *format;
    Target target;
    Output *plain; /* under the compressor, if there is one */
} Saving;

bool saving_open(Ctx *c, Saving *saving, const Format *format, const char *path);
bool saving_commit(Ctx *c, Saving *saving);
void saving_close(Ctx *c, Saving *saving);

static inline bool saving_add(Ctx *c, const Saving *saving, Item *item) {
    return saving->format->write(c, &saving->writing, item);
}

/* Writes the elements of an array end to end, and takes it. */
bool write_elements(Ctx *c, const Writing *writing, Item *array);

static inline uint64_t tensor_byte_count(const Tensor *t) { return dtype_bytes(t->dtype, t->size); }
