/* file_reader.c: the values that a file holds. */
#include "base/memory.h"
#include "base/printable.h"
#include "io/format.h"
#include "lang/check/check.h"
#include "lang/files.h"
#include "lang/items.h"
#include "plan/cluster/cluster.h"
#include "tensor/map_guard.h"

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
    if (!strcmp(path, "-") && seat.count) return cluster_refuse_stdin(c), NULL;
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
