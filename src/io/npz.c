/* npz.c: a zip archive of .npy files. Opening one reads only its directory. */
#include "base/interrupt.h"
#include "base/memory.h"
#include "io/foreign.h"
#include "io/npy.h"
#include "io/zip.h"

typedef struct {
    Pending pending; /* holds the whole archive */
    ZipEntry entry;
    ReadOptions options;
} Member;

static bool read_member(Ctx *c, const Pending *self, Item *item) {
    const Member *member = (const Member *)self;
    Reading reading = {.options = member->options};
    Bytes rest;
    bool ok = zip_open_member(c, self->bytes, &member->entry, &reading.input) &&
              npy_format.read(c, &reading, item) && input_peek(c, &reading.input, 1, &rest) &&
              (rest.at == rest.end ||
               refuse(c, ERR_IO, "there are extra bytes left over after the array"));
    input_close(&reading.input);
    text_free(&reading.note);
    return ok;
}

/* Archives made by hand also hold folders, other files, and macOS's notes on each. */
static bool names_array(Bytes name) {
    return bytes_end_with(name, ".npy") && !bytes_start(name, LITERAL("__MACOSX/"));
}

static bool add_member(Ctx *c, Item *record, Member contents) {
    Bytes name = contents.entry.name;
    name.end -= strlen(".npy");
    Item *item = item_add_named(c, record, name);
    Member *member = item ? mem_alloc(c, sizeof *member) : NULL;
    if (!member) return false;
    *member = contents;
    buffer_retain(member->pending.bytes);
    item->kind = ITEM_PENDING;
    item->pending = &member->pending;
    return true;
}

static bool has_member(const Item *record, const char *name) {
    for (size_t i = 0; i < record->count; i++)
        if (bytes_are(text_bytes(&record->members[i].name), name)) return true;
    return false;
}

static bool is_sparse_matrix(const Item *record) {
    return has_member(record, "format") && has_member(record, "shape") &&
           has_member(record, "data") &&
           (has_member(record, "indptr") || has_member(record, "row") ||
            has_member(record, "coords") || has_member(record, "offsets"));
}

static bool list_members(Ctx *c, Buffer *archive, const ReadOptions *options, Item *record) {
    Bytes directory, stranger = {0};
    if (!zip_find_directory(c, buffer_bytes(archive), &directory)) return false;
    record->kind = ITEM_RECORD;
    while (directory.at < directory.end) {
        ZipEntry entry;
        if (!keep_going(c) || !zip_next_entry(c, &directory, &entry)) return false;
        if (names_array(entry.name)) {
            if (!add_member(c, record, (Member){{read_member, archive}, entry, *options}))
                return false;
        } else {
            if (!check_member_not_foreign(c, entry.name)) return false;
            stranger = entry.name;
        }
    }
    if (!record->count && stranger.at)
        return refuse(c, ERR_IO, "it is a zip archive with no .npy files, only such as %s",
                      excerpt(stranger).text);
    if (is_sparse_matrix(record))
        return refuse(c, ERR_TYPE, "it holds a SciPy sparse matrix, which is not supported");
    return true;
}

static bool npz_read(Ctx *c, Reading *reading, Item *item) {
    Buffer *archive = input_take_rest(c, &reading->input);
    bool ok = archive && list_members(c, archive, &reading->options, item);
    buffer_release(archive);
    return ok;
}

static bool write_member(Ctx *c, const Writing *writing, ZipWriter *zip, Item *member) {
    Text header = {0};
    bool ok = text_puts(c, &member->name, ".npy") && npy_make_header(c, member->array, &header) &&
              zip_begin(c, zip, text_bytes(&member->name)) &&
              zip_write(c, zip, header.bytes, header.length) &&
              (zip->compress || output_reserve(c, zip->output, tensor_byte_count(member->array))) &&
              writing->stream(c, member->array, zip_write, zip) && zip_end(c, zip);
    text_free(&header);
    return ok;
}

static bool npz_write(Ctx *c, const Writing *writing, const Item *item) {
    Item flat = {0};
    ZipWriter zip = {.output = writing->output, .compress = writing->compress};
    bool ok = item_flatten(c, item, &flat);
    for (size_t i = 0; ok && i < flat.count; i++)
        ok = write_member(c, writing, &zip, &flat.members[i]);
    ok = zip_close(c, &zip, ok);
    item_free(&flat);
    return ok;
}

const Format npz_format = {
    .name = "npz",
    .suffixes = {".npz"},
    .saved_as = npy_saved_as,
    .recognise = zip_recognise,
    .read = npz_read,
    .write = npz_write,
};
