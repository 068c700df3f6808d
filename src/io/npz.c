/* npz.c: a zip archive of .npy files. Opening one reads only its directory. */
#include "base/interrupt.h"
#include "base/memory.h"
#include "io/arrival.h"
#include "io/foreign.h"
#include "io/npy.h"
#include "io/zip.h"

typedef struct {
    Pending pending; /* holds the whole archive */
    ZipEntry entry;
    ReadOptions options;
} Member;

static bool check_nothing_follows(Ctx *c, Input *in) {
    Bytes rest;
    return input_peek(c, in, 1, &rest) &&
           (rest.at == rest.end ||
            refuse(c, ERR_IO, "there are extra bytes left over after the array"));
}

/* The elements of a compressed member are inflated as they are used. */
typedef struct {
    Arrival arrival;
    ZipEntry entry;
} Compressed;

static bool open_elements(Ctx *c, const Arrival *self, Input *in) {
    const ZipEntry *entry = &((const Compressed *)self)->entry;
    Bytes header;
    if (!zip_open_member(c, self->archive, entry, true, in) ||
        !input_peek(c, in, entry->contents.size - self->feed.size, &header))
        return false;
    input_skip(in, bytes_size(header));
    return true;
}

typedef struct {
    Reading reading;
    const Member *member;
    bool deferred;
} MemberReading;

/* A member whose sizes disagree is read now, to find out what is wrong with it. */
static Feed *defer_member(Ctx *c, Reading *reading, size_t size,
                          bool (*check_end)(Ctx *, Input *)) {
    enum { WORTH_DEFERRING = 1 << 12 };
    (void)check_end;
    MemberReading *self = (MemberReading *)reading;
    const Member *member = self->member;
    self->deferred = reading->input.source && size >= WORTH_DEFERRING &&
                     member->entry.contents.size == reading->input.skipped + size;
    if (!self->deferred) return NULL;
    Compressed compressed = {{.check_end = check_nothing_follows,
                              .open = open_elements,
                              .archive = buffer_retain(member->pending.bytes)},
                             member->entry};
    return arrival_new(c, &compressed.arrival, sizeof compressed, size, reading->label);
}

static bool read_member(Ctx *c, const Pending *self, const char *label, Item *item) {
    const Member *member = (const Member *)self;
    MemberReading m = {{.options = member->options, .label = label, .defer = defer_member},
                       .member = member};
    bool ok = zip_open_member(c, self->bytes, &member->entry, !member->options.headers_only,
                              &m.reading.input) &&
              npy_format.read(c, &m.reading, item) &&
              (m.deferred || check_nothing_follows(c, &m.reading.input));
    reading_close(&m.reading);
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

static Item *find_member(const Item *record, const char *name) {
    for (size_t i = 0; i < record->count; i++)
        if (bytes_are(text_bytes(&record->members[i].name), name)) return &record->members[i];
    return NULL;
}

static bool looks_sparse(const Item *record) {
    return find_member(record, "format") && find_member(record, "shape") &&
           find_member(record, "data") &&
           (find_member(record, "indptr") || find_member(record, "row") ||
            find_member(record, "coords") || find_member(record, "offsets"));
}

/* It is a matrix if its format is a word. Then dtype= is only for its entries. */
static bool take_as_sparse(Ctx *c, Buffer *archive, Item *record) {
    Item *format = find_member(record, "format"), *data = find_member(record, "data"), word = {0};
    Input in = {0};
    bool ok = zip_open_member(c, archive, &((Member *)format->pending)->entry, true, &in) &&
              npy_read_word(c, &in, &word);
    input_close(&in);
    if (!ok || word.kind == ITEM_NONE) {
        item_free(&word);
        return ok;
    }
    for (Item *item = record->members; item < record->members + record->count; item++)
        ((Member *)item->pending)->options.has_dtype &= item == data;
    pending_free(format->pending);
    word.name = format->name;
    *format = word;
    record->kind = ITEM_SPARSE;
    return true;
}

static bool list_members(Ctx *c, Buffer *archive, const ReadOptions *options, Item *record) {
    Bytes directory, stranger = {0};
    if (!zip_find_directory(c, buffer_bytes(archive), &directory)) return false;
    record->kind = ITEM_RECORD;
    while (directory.at < directory.end) {
        ZipEntry entry;
        if (!keep_going(c) || !zip_next_entry(c, &directory, &entry)) return false;
        if (names_array(entry.name)) {
            Pending pending = {read_member, archive,
                               entry.contents.size << 32 | entry.contents.crc};
            if (!add_member(c, record, (Member){pending, entry, *options})) return false;
        } else {
            if (!check_member_not_foreign(c, entry.name)) return false;
            stranger = entry.name;
        }
    }
    if (!record->count && stranger.at)
        return refuse(c, ERR_IO, "it is a zip archive with no .npy files, only such as %s",
                      excerpt(stranger).text);
    return !looks_sparse(record) || take_as_sparse(c, archive, record);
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
              writing->stream(c, item_take_array(member), zip_write, zip) && zip_end(c, zip);
    text_free(&header);
    return ok;
}

static bool write_word(Ctx *c, ZipWriter *zip, Item *member) {
    Text file = {0};
    bool ok = text_puts(c, &member->name, ".npy") &&
              npy_make_word(c, text_bytes(&member->string), &file) &&
              zip_begin(c, zip, text_bytes(&member->name)) &&
              zip_write(c, zip, file.bytes, file.length) && zip_end(c, zip);
    text_free(&file);
    return ok;
}

static bool npz_write(Ctx *c, const Writing *writing, Item *item) {
    Item flat = {0};
    ZipWriter zip = {.output = writing->output, .compress = writing->compress};
    bool ok = item->kind == ITEM_SPARSE || item_flatten(c, item, &flat);
    const Item *all = item->kind == ITEM_SPARSE ? item : &flat;
    for (size_t i = 0; ok && i < all->count; i++) {
        Item *member = &all->members[i];
        ok = member->kind == ITEM_STRING ? write_word(c, &zip, member)
                                         : write_member(c, writing, &zip, member);
    }
    ok = zip_close(c, &zip, ok);
    item_free(&flat);
    return ok;
}

const Format npz_format = {
    .name = "npz",
    .suffixes = {".npz"},
    .archive = true,
    .saved_as = npy_saved_as,
    .recognise = zip_recognise,
    .read = npz_read,
    .write = npz_write,
};
