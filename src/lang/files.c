#include "lang/files.h"

#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/printable.h"
#include "base/terminal.h"
#include "io/foreign.h"
#include "io/format.h"
#include "lang/array/arguments.h"
#include "lang/check/check.h"
#include "lang/items.h"
#include "lang/weak.h"
#include "plan/cluster/cluster.h"
#include "plan/engine.h"
#include "tensor/map_guard.h"

static bool is_standard(const char *path) { return !strcmp(path, "-"); }

bool path_names_data(const char *path) {
    return format_of_suffix(path) || path_is_gzip(path) || has_foreign_suffix(path);
}

/* Reading */

struct Reader {
    const Session *session;
    Text label;
    const Format *format;
    Reading reading;
    size_t count; /* of the values given so far */
};

static bool blame_reader(Ctx *c, const Reader *reader) {
    if (!error_concerns_file(c)) return false;
    if (reader->count) error_prefix(c, "after array %zu: ", reader->count);
    error_prefix(c, "cannot read %s: ", reader->label.bytes);
    return false;
}

static Reader *open_with(Ctx *c, const Session *session, const char *path, ReadOptions options) {
    if (is_standard(path) && seat.count) return cluster_refuse_stdin(c), NULL;
    Reader *reader = mem_alloc(c, sizeof *reader);
    if (!reader) return NULL;
    options.headers_only = session->check;
    *reader = (Reader){.session = session, .reading.options = options};
    if (session->check) reader->reading.defer = reading_skip;
    if (text_add_path(c, &reader->label, path, "standard input") &&
        (reader->reading.label = reader->label.bytes) &&
        ((reader->format = format_open(c, &reader->reading, path)) || blame_reader(c, reader)))
        return reader;
    if (c->error.kind == ERR_IO && !strncmp(path, "~/", 2))
        error_hint(c, "only a shell expands ~: write the path in full");
    file_close(reader);
    return NULL;
}

static Reader *open_input(Ctx *c, const Session *session, const char *path) {
    Reader *reader = open_with(c, session, path, (ReadOptions){0});
    if (reader && reader->format->tabular) reader->reading.options.columns = session->columns;
    return reader;
}

Reader *file_open(Ctx *c, const Session *session, const char *path) {
    Reader *reader = open_input(c, session, path);
    if (reader && !session->check) reader->reading.defer = reading_defer_pipe;
    return reader;
}

bool file_check_unused(Ctx *c, Reader *reader) {
    const Feed *feed = reader->reading.deferred;
    return (feed && feed->refs > 1) || reader->session->check ||
           reading_resume(c, &reader->reading);
}

/* A member that cannot be read has named the file already. */
static Value as_sparse(Ctx *c, const Reader *reader, Value members) {
    Value s = call_library(reader->session->interp, "_sparse_from_file", &members, 1);
    if (!value_ok(s) && !strstr(c->error.message, reader->label.bytes)) blame_reader(c, reader);
    return s;
}

bool file_next(Ctx *c, Reader *reader, Value *v) {
    Reading *reading = &reader->reading;
    *v = FAILURE;
    if (reader->count) {
        Bytes next;
        bool is_skipped = reading->deferred && reader->session->check && !reader->session->slurp;
        if (!reader->format->repeats || is_skipped) return true;
        if (!reading_resume(c, reading) || !map_guard_admit(c, reading->input.held)) return false;
        if (!input_peek(c, &reading->input, 1, &next)) return blame_reader(c, reader);
        if (next.at == next.end) return true;
    }
    Item item = {0};
    bool noted = reading->note.length;
    if (reader->format->read(c, reading, &item) || blame_reader(c, reader)) {
        if (!noted && reading->note.length)
            session_note(reader->session, "%s: %s", reader->label.bytes, reading->note.bytes);
        *v = value_from_item(c, &item, reader->label.bytes);
        if (item.kind == ITEM_SPARSE && value_ok(*v)) value_replace(v, as_sparse(c, reader, *v));
        if (reader->session->check) *v = check_obscure(c, *v);
    }
    item_free(&item);
    reader->count++;
    return value_ok(*v);
}

void file_close(Reader *reader) {
    if (!reader) return;
    reading_close(&reader->reading);
    text_free(&reader->label);
    mem_free(reader);
}

/* Takes `reader`. */
static Value read_all(Ctx *c, Reader *reader) {
    Value all = reader ? tuple_new(c, 0) : FAILURE, v;
    while (value_ok(all) && file_next(c, reader, &v) && value_ok(v) && tuple_push(c, all.tuple, v))
        continue;
    file_close(reader);
    if (failed(c))
        value_replace(&all, FAILURE);
    else if (all.tuple->count == 1)
        value_replace(&all, value_retain(all.tuple->items[0]));
    return all;
}

Value file_load_with(Ctx *c, const Session *session, const char *path, ReadOptions options) {
    return read_all(c, open_with(c, session, path, options));
}

Value file_load(Ctx *c, const Session *session, const char *path) {
    return read_all(c, open_input(c, session, path));
}

/* Writing */

static bool blame_target(Ctx *c, const char *path) {
    if (!error_concerns_file(c) || c->error.kind == ERR_MEMORY) return false;
    Text label = {0};
    if (text_add_path(c, &label, path, "standard output"))
        error_prefix(c, "cannot write %s: ", label.bytes);
    text_free(&label);
    return false;
}

bool file_check_target(Ctx *c, const char *path) {
    if (format_of_suffix(path) || target_is_stream(path)) return true;
    refuse(c, ERR_VALUE, "its suffix names no format that can be written");
    error_hint(c, "use " FORMAT_SUFFIXES);
    return blame_target(c, path);
}

static bool holds_record(const Item *item) {
    for (size_t i = 0; item->kind == ITEM_LIST && i < item->count; i++)
        if (holds_record(&item->members[i])) return true;
    return item->kind == ITEM_RECORD || item->kind == ITEM_SPARSE;
}

struct Writer {
    const Session *session;
    const char *path;
    const Format *format; /* NULL until the first value settles it */
    Saving saving;
};

static Writer new_writer(const Session *session, const char *path, const Format *format,
                         bool compress) {
    static const JointWriting joint = {cluster_prepare_to_write, cluster_write};
    return (Writer){
        session, path, format ? format : format_of_suffix(path),
        .saving.writing = {.stream = tensor_drain, .joint = &joint, .compress = compress}};
}

static bool write_item(Ctx *c, Writer *w, Item *item) {
    bool compress = w->saving.writing.compress;
    if (!w->format) w->format = compress || holds_record(item) ? &npz_format : &npy_format;
    if (compress && w->format != &npz_format && !path_is_gzip(w->path))
        return refuse(c, ERR_VALUE, "compress= is for .npz; to compress %s, end its name with .gz",
                      w->format->name);
    Text note = {0};
    bool ok = format_widen(c, w->format, item, &note) &&
              (((w->saving.format || saving_open(c, &w->saving, w->format, w->path)) &&
                saving_add(c, &w->saving, item)) ||
               blame_target(c, w->path));
    if (ok && note.length) session_note(w->session, "%s", note.bytes);
    text_free(&note);
    return ok;
}

/* A format of NULL has yet to be settled. */
static bool saves_as_sparse(const Format *format, Value v) {
    return v.kind == V_SPARSE && (!format || format == &npz_format);
}

static bool sparse_to_item(Ctx *c, const Session *session, Value s, Item *item) {
    Value members = call_library(session->interp, "_sparse_for_file", &s, 1);
    bool ok = value_to_item(c, members, item);
    if (ok) item->kind = ITEM_SPARSE;
    value_release(members);
    return ok;
}

bool file_append(Ctx *c, Writer *writer, Value v) {
    Item item = {0};
    bool ok = (writer->format || file_check_target(c, writer->path)) &&
              (saves_as_sparse(writer->format, v) ? sparse_to_item(c, writer->session, v, &item)
                                                  : value_to_item(c, v, &item));
    value_release(v);
    ok = ok && write_item(c, writer, &item);
    item_free(&item);
    return ok;
}

bool file_commit(Ctx *c, Writer *writer) {
    return saving_commit(c, &writer->saving) || blame_target(c, writer->path);
}

Writer *file_begin(Ctx *c, const Session *session, const char *path, const char *format) {
    Writer contents = new_writer(session, path, format ? format_named(format) : NULL, false);
    Writer *writer =
        contents.format && contents.format->repeats ? mem_alloc(c, sizeof *writer) : NULL;
    if (writer) *writer = contents;
    return writer;
}

void file_end(Ctx *c, Writer *writer) {
    if (writer) saving_close(c, &writer->saving);
    mem_free(writer);
}

static bool save_with(Ctx *c, Writer writer, Value v) {
    bool ok = file_append(c, &writer, v) && file_commit(c, &writer);
    saving_close(c, &writer.saving);
    return ok;
}

bool file_save(Ctx *c, const Session *session, const char *path, const char *format, Value v) {
    return save_with(c, new_writer(session, path, format ? format_named(format) : NULL, false), v);
}

static bool write_nothing(Ctx *c, Tensor *t, ElementSink *sink, void *state) {
    (void)c, (void)sink, (void)state;
    tensor_release(t);
    return t != NULL;
}

static bool write_headers(Ctx *c, const Format *format, Value v) {
    Writing writing = {.output = output_to_nowhere(c), .stream = write_nothing};
    Item item = {0};
    bool ok = writing.output && value_to_item(c, v, &item) && format->write(c, &writing, &item);
    item_free(&item);
    mem_free(writing.output);
    return ok;
}

static Value as_read_back(Ctx *c, const Format *format, Item *widened) {
    Item flat = {0};
    Value v = NONE;
    if (format && format->archive)
        v = item_flatten(c, widened, &flat) ? value_from_item(c, &flat, "") : FAILURE;
    else if (format == &npy_format && widened->kind == ITEM_ARRAY)
        v = value_from_item(c, widened, "");
    item_free(&flat);
    return v;
}

Value file_rehearse(Ctx *c, const char *path, const char *format_name, Value v) {
    const Format *format = format_name ? format_named(format_name) : format_of_suffix(path);
    Item item = {0};
    Text note = {0};
    bool ok = (format_name || file_check_target(c, path)) &&
              (target_would_open(c, path) || blame_target(c, path));
    if (ok && saves_as_sparse(format, v)) return value_retain(v);
    ok = ok && value_to_item(c, v, &item) && (!format || format_widen(c, format, &item, &note));
    Value widened = ok ? value_from_item(c, &item, "") : FAILURE;
    ok = value_ok(widened) &&
         (!format || write_headers(c, format, widened) || blame_target(c, path));
    value_replace(&widened, ok ? as_read_back(c, format, &item) : FAILURE);
    item_free(&item);
    text_free(&note);
    return widened;
}

/* Built-ins */

const char *value_to_path(Ctx *c, Value v) {
    if (v.kind != V_STRING)
        return fail(c, ERR_TYPE, "the path must be a string, not %s", value_type(v).text);
    if (strlen(v.string->bytes) != v.string->length)
        return fail(c, ERR_VALUE, "a path cannot hold a NUL");
    return v.string->bytes;
}

static bool value_to_flag(Ctx *c, Value v, const char *name, bool *flag) {
    if (v.kind == V_BOOL || (v.kind == V_ARRAY && dtype_kind(v.array->dtype) == KIND_BOOL))
        return value_to_bool(c, v, flag);
    return refuse(c, ERR_TYPE, "%s= must be true or false, not %s", name, value_type(v).text);
}

static bool value_to_delimiter(Ctx *c, Value v, char *delimiter) {
    *delimiter = v.kind == V_STRING && v.string->length == 1 ? v.string->bytes[0] : '\0';
    return (*delimiter && strchr("\t ,;|:!$%&*/<=>?@\\^_`~", *delimiter)) ||
           refuse(c, ERR_VALUE, "delimiter= must be one blank or mark that no number holds");
}

static bool value_to_header(Ctx *c, Value v, Header *header) {
    bool present = false;
    if (!value_to_flag(c, v, "header", &present)) return false;
    *header = present ? HEADER_PRESENT : HEADER_ABSENT;
    return true;
}

static bool value_to_skip(Ctx *c, Value v, uint64_t *skip) {
    int64_t count;
    if (!value_to_int(c, v, "skip=", &count)) return false;
    *skip = (uint64_t)count;
    return count >= 0 || refuse(c, ERR_VALUE, "skip= cannot be negative");
}

static Value builtin_load(Ctx *c, const Call *call) {
    enum { PATH, ELEMENT, COLUMNS, DELIMITER, HEADER, SKIP, SHAPE };
    const Value *args = call->args;
    ReadOptions o = {.has_dtype = !value_is_none(args[ELEMENT]),
                     .has_shape = !value_is_none(args[SHAPE])};
    const char *path = value_to_path(c, args[PATH]);
    bool ok =
        path && (!o.has_dtype || value_to_dtype(c, args[ELEMENT], &o.dtype)) &&
        value_to_flag(c, args[COLUMNS], "columns", &o.columns) &&
        (value_is_none(args[DELIMITER]) || value_to_delimiter(c, args[DELIMITER], &o.delimiter)) &&
        (value_is_none(args[HEADER]) || value_to_header(c, args[HEADER], &o.header)) &&
        value_to_skip(c, args[SKIP], &o.skip) &&
        (!o.has_shape || value_to_ints(c, args[SHAPE], "a size", &o.shape));
    return ok ? file_load_with(c, call->session, path, o) : FAILURE;
}

/* Text and binary never mix on standard output. */
static bool claim_standard_output(Ctx *c, Session *session) {
    if (terminal_is_on(STDOUT_FILENO))
        return refuse(c, ERR_VALUE, "standard output is a terminal, which cannot show binary data");
    if (session->printed && session->out != stderr) {
        refuse(c, ERR_VALUE, "binary data cannot follow the text on standard output");
        error_hint(c, "eprint writes to standard error");
        return false;
    }
    session->out = stderr;
    return true;
}

static Value builtin_save(Ctx *c, const Call *call) {
    const char *path = value_to_path(c, call->args[0]);
    bool compress = false;
    bool ok =
        path && value_to_flag(c, call->args[2], "compress", &compress) &&
        (!is_standard(path) || claim_standard_output(c, call->session)) &&
        save_with(c, new_writer(call->session, path, NULL, compress), value_retain(call->args[1]));
    return ok ? NONE : FAILURE;
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static Value builtin_glob(Ctx *c, const Call *call) {
    const char *pattern = value_to_path(c, call->args[0]);
    if (!pattern) return FAILURE;
    glob_t found = {0};
    int status = glob(pattern, GLOB_NOSORT, NULL, &found);
    Value paths =
        status == GLOB_NOSPACE ? fail_value(c, ERR_MEMORY, "out of memory") : tuple_new(c, 0);
    if (!status) qsort(found.gl_pathv, found.gl_pathc, sizeof(char *), compare_paths);
    for (size_t i = 0; !status && value_ok(paths) && i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        if (!tuple_push(c, paths.tuple, value_string(c, path, strlen(path))))
            value_replace(&paths, FAILURE);
    }
    globfree(&found);
    return paths;
}

const Builtin file_builtins[] = {
    {"load", "path, dtype=none, columns=false, delimiter=none, header=none, skip=0, shape=none",
     builtin_load, READS, 0,
     "What a file holds; \"-\" is standard input. The format is known by the content: .npy, .npz,\n"
     ".safetensors, PNG, JSON or delimited text, gzipped or not. `dtype` is the result's type.\n"
     "For text, `columns` gives a record of columns, `skip` passes over lines, and `delimiter` "
     "and\n"
     "`header` (true or false) replace the guesses. With `dtype` and `shape`, the file is raw\n"
     "binary, and `skip` counts bytes. See tns-formats(7).\n"
     "  > save(\"a.csv\", {t: [0, 1], v: [0.5, 2]}); load(\"a.csv\", columns=true).v\n"
     "  [0.5, 2]"},
    {"save", "path, value, compress=false", builtin_save, WRITES, 0,
     "Writes `value` in the format that the suffix names; \"-\" is standard output. The file is\n"
     "replaced whole or not at all. `compress` deflates the members of an .npz file.\n"
     "  > save(\"a.npz\", {w: [1, 2], opt: {step: 7}}); keys(load(\"a.npz\"))\n"
     "  (\"w\", \"opt.step\")"},
    {"glob", "pattern", builtin_glob, PURE | READS, 0,
     "The paths that match a shell pattern, as a sorted tuple.\n"
     "  > save(\"b.npy\", 2); save(\"a.npy\", 1); glob(\"?.npy\")\n"
     "  (\"a.npy\", \"b.npy\")"},
    {0},
};
