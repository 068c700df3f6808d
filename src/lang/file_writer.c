/* file_writer.c: writes values to a file, or finds out if that would work. */
#include "base/memory.h"
#include "base/printable.h"
#include "io/format.h"
#include "lang/files.h"
#include "lang/items.h"
#include "plan/cluster/cluster.h"
#include "plan/engine.h"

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

static Writer new_writer(const Session *session, const char *path, const char *format_name,
                         bool compress) {
    static const JointWriting joint = {cluster_prepare_to_write, cluster_write};
    const Format *format = format_name ? format_named(format_name) : NULL;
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
    Writer contents = new_writer(session, path, format, false);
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
    return save_with(c, new_writer(session, path, format, false), v);
}

bool file_save_compressed(Ctx *c, const Session *session, const char *path, Value v) {
    return save_with(c, new_writer(session, path, NULL, true), v);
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
