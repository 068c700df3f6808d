#include "io/zip.h"

#define LOCAL_MARK "PK\3\4"
#define DESCRIPTOR_MARK "PK\7\10"
#define ENTRY_MARK "PK\1\2"
#define END64_MARK "PK\6\6"
#define LOCATOR_MARK "PK\6\7"
#define END_MARK "PK\5\6"

enum { LOCAL_SIZE = 30, ENTRY_SIZE = 46, END64_SIZE = 56, LOCATOR_SIZE = 20, END_SIZE = 22 };
enum { STORED = 0, DEFLATED = 8 };
enum { ENCRYPTED = 1 << 0, HAS_DESCRIPTOR = 1 << 3, UTF8_NAME = 1 << 11 };
enum { ZIP64_FIELD = 1, PADDING_FIELD = 0xd935, FIELD_HEAD = 4, ZIP64_VERSION = 45 };

/* In a 32-bit slot, says that the value is in a zip64 field. */
static const uint64_t ELSEWHERE = UINT32_MAX;

/* Reading */

bool zip_recognise(Bytes head) {
    return bytes_start(head, LITERAL(LOCAL_MARK)) || bytes_start(head, LITERAL(END_MARK));
}

static bool corrupt(Ctx *c, const char *what) {
    return refuse(c, ERR_IO, "the archive is corrupt: %s", what);
}

static bool lies_within(Bytes whole, uint64_t offset, uint64_t size) {
    return offset <= bytes_size(whole) && size <= bytes_size(whole) - offset;
}

/* The record with this mark and size at `offset`, or NULL. */
static const char *record_at(Bytes whole, uint64_t offset, const char *mark, size_t size) {
    bool found = lies_within(whole, offset, size) && !memcmp(whole.at + offset, mark, strlen(mark));
    return found ? whole.at + offset : NULL;
}

/* The end record is followed only by a comment, whose length it gives. */
static const char *find_end(Ctx *c, Bytes archive) {
    bool has_trailer = false;
    for (size_t after = 0; after <= UINT16_MAX && after + END_SIZE <= bytes_size(archive);
         after++) {
        size_t offset = bytes_size(archive) - END_SIZE - after;
        const char *end = record_at(archive, offset, END_MARK, END_SIZE);
        if (end && get_le(end + 20, 2) == after) return end;
        has_trailer |= end && get_le(end + 20, 2) < after;
    }
    return fail(c, ERR_IO, "%s",
                has_trailer ? "there are extra bytes left over after the end of the archive"
                            : "the file is cut short: the zip archive has no central directory");
}

bool zip_find_directory(Ctx *c, Bytes archive, Bytes *directory) {
    const char *end = find_end(c, archive);
    if (!end) return false;
    uint64_t size = get_le(end + 12, 4), offset = get_le(end + 16, 4);
    const char *locator =
        record_at(archive, (uint64_t)(end - archive.at) - LOCATOR_SIZE, LOCATOR_MARK, LOCATOR_SIZE);
    if (locator) {
        end = record_at(archive, get_le(locator + 8, 8), END64_MARK, END64_SIZE);
        if (!end) return corrupt(c, "its zip64 record is missing");
        size = get_le(end + 40, 8), offset = get_le(end + 48, 8);
    }
    /* Otherwise two archives end to end would pass for the first alone. */
    if (!lies_within(archive, offset, size) || archive.at + offset + size != end)
        return corrupt(c, "its directory is misplaced, as when archives are joined end to end");
    *directory = bytes_at(archive.at + offset, size);
    return true;
}

static bool widen_entry(Ctx *c, ZipEntry *entry, Bytes extra) {
    Bytes wide = {extra.at, extra.at};
    while (bytes_size(extra) >= FIELD_HEAD) {
        size_t size = get_le(extra.at + 2, 2);
        if (!lies_within(extra, FIELD_HEAD, size)) break;
        if (get_le(extra.at, 2) == ZIP64_FIELD) wide = bytes_at(extra.at + FIELD_HEAD, size);
        extra.at += FIELD_HEAD + size;
    }
    uint64_t *slots[] = {&entry->contents.size, &entry->packed_size, &entry->offset};
    for (size_t i = 0; i < COUNT_OF(slots); i++) {
        if (*slots[i] != ELSEWHERE) continue;
        if (bytes_size(wide) < 8) return corrupt(c, "a member's zip64 sizes are missing");
        *slots[i] = get_le(wide.at, 8);
        wide.at += 8;
    }
    return true;
}

bool zip_next_entry(Ctx *c, Bytes *directory, ZipEntry *entry) {
    const char *at = record_at(*directory, 0, ENTRY_MARK, ENTRY_SIZE);
    if (!at) return corrupt(c, "its directory is damaged");
    size_t name = get_le(at + 28, 2), extra = get_le(at + 30, 2), comment = get_le(at + 32, 2);
    if (!lies_within(*directory, ENTRY_SIZE, name + extra + comment))
        return corrupt(c, "its directory is damaged");
    directory->at += ENTRY_SIZE + name + extra + comment;
    *entry = (ZipEntry){
        .name = bytes_at(at + ENTRY_SIZE, name),
        .flags = (unsigned)get_le(at + 8, 2),
        .method = (unsigned)get_le(at + 10, 2),
        .contents = {.crc = (uint32_t)get_le(at + 16, 4), .size = get_le(at + 24, 4)},
        .packed_size = get_le(at + 20, 4),
        .offset = get_le(at + 42, 4),
    };
    return widen_entry(c, entry, bytes_at(entry->name.end, extra));
}

bool zip_open_member(Ctx *c, Buffer *archive, const ZipEntry *entry, bool verify, Input *in) {
    *in = (Input){0};
    if (entry->flags & ENCRYPTED) return refuse(c, ERR_IO, "it is encrypted");
    if (entry->method != STORED && entry->method != DEFLATED)
        return refuse(c, ERR_IO, "it is compressed by zip method %u; only deflate can be read",
                      entry->method);
    const char *local = record_at(buffer_bytes(archive), entry->offset, LOCAL_MARK, LOCAL_SIZE);
    if (!local) return corrupt(c, "the member is not where the directory says");
    uint64_t start = entry->offset + LOCAL_SIZE + get_le(local + 26, 2) + get_le(local + 28, 2);
    if (!lies_within(buffer_bytes(archive), start, entry->packed_size))
        return corrupt(c, "the member runs past the end of the file");
    in->held = buffer_slice(c, archive, start, entry->packed_size);
    return in->held &&
           (entry->method == DEFLATED ? input_inflate(c, in, entry->contents)
                                      : !verify || checksum_verify(c, in->held, entry->contents));
}

/* Writing. Sizes always go in zip64 fields, since a deflated one is not known beforehand. */

enum {
    DATA_ALIGNMENT = 64,
    LOCAL_CRC_AT = 14,
    FIRST_DOS_DAY = 1 << 5 | 1, /* 1 January 1980, so that the same arrays give the same bytes */
    MADE_ON_UNIX = 3 << 8,
    FILE_MODE = 0100644,
};

static char *put_mark(char *at, const char *mark) { return put_le(at, get_le(mark, 4), 4); }

static char *put_sizes(char *at, uint64_t first, uint64_t second) {
    return put_le(put_le(at, first, 8), second, 8);
}

/* What a local header and a directory entry have in common. */
static char *put_description(char *at, const ZipEntry *entry, size_t extra_size) {
    at = put_le(at, ZIP64_VERSION, 2);
    at = put_le(at, entry->flags, 2);
    at = put_le(at, entry->method, 2);
    at = put_le(at, (uint64_t)FIRST_DOS_DAY << 16, 4);
    at = put_le(at, entry->contents.crc, 4);
    at = put_le(put_le(at, ELSEWHERE, 4), ELSEWHERE, 4);
    return put_le(put_le(at, bytes_size(entry->name), 2), extra_size, 2);
}

static char *put_field_head(char *at, unsigned id, size_t size) {
    return put_le(put_le(at, id, 2), size, 2);
}

bool zip_begin(Ctx *c, ZipWriter *zip, Bytes name) {
    if (bytes_size(name) > UINT16_MAX || memchr(name.at, 0, bytes_size(name)))
        return refuse(c, ERR_VALUE, "%s cannot be a name in a zip archive", excerpt(name).text);
    Output *out = zip->output;
    zip->entry = (ZipEntry){.name = name,
                            .flags = UTF8_NAME | (output_can_patch(out) ? 0 : HAS_DESCRIPTOR),
                            .method = zip->compress ? DEFLATED : STORED,
                            .offset = output_position(out)};
    /* Padding aligns the data, so that it can be used fast from a mapping. */
    enum { UNPADDED = FIELD_HEAD + 16 + FIELD_HEAD + 2 };
    char local[LOCAL_SIZE], extra[UNPADDED + DATA_ALIGNMENT] = {0};
    size_t padding =
        -(zip->entry.offset + LOCAL_SIZE + bytes_size(name) + UNPADDED) % DATA_ALIGNMENT;
    char *at = put_sizes(put_field_head(extra, ZIP64_FIELD, 16), 0, 0);
    put_le(put_field_head(at, PADDING_FIELD, 2 + padding), DATA_ALIGNMENT, 2);
    put_description(put_mark(local, LOCAL_MARK), &zip->entry, UNPADDED + padding);
    if (!output_write(c, out, local, sizeof local) || !output_bytes(c, out, name) ||
        !output_write(c, out, extra, UNPADDED + padding))
        return false;
    zip->data_start = output_position(out);
    return !zip->compress || (zip->deflater = deflater_open(c, out, false));
}

bool zip_write(Ctx *c, void *state, const void *bytes, size_t size) {
    ZipWriter *zip = state;
    checksum_add(&zip->entry.contents, bytes, size);
    return output_write(c, zip->deflater ? zip->deflater : zip->output, bytes, size);
}

static bool end_deflating(Ctx *c, ZipWriter *zip, bool ok) {
    Output *deflater = zip->deflater;
    zip->deflater = NULL;
    return deflater ? deflater_close(c, deflater, ok) : ok;
}

/* In the local header if we can go back to it, and else after the data. */
static bool record_sizes(Ctx *c, Output *out, const ZipEntry *entry) {
    char record[24], *crc = put_mark(record, DESCRIPTOR_MARK);
    char *sizes = put_le(crc, entry->contents.crc, 4);
    if (entry->flags & HAS_DESCRIPTOR)
        return output_bytes(
            c, out, (Bytes){record, put_sizes(sizes, entry->packed_size, entry->contents.size)});
    return output_patch(c, out, entry->offset + LOCAL_CRC_AT, (Bytes){crc, sizes}) &&
           output_patch(c, out, entry->offset + LOCAL_SIZE + bytes_size(entry->name) + FIELD_HEAD,
                        (Bytes){sizes, put_sizes(sizes, entry->contents.size, entry->packed_size)});
}

static bool add_to_directory(Ctx *c, Text *directory, const ZipEntry *entry) {
    char fixed[ENTRY_SIZE], extra[FIELD_HEAD + 24];
    char *at = put_le(put_mark(fixed, ENTRY_MARK), MADE_ON_UNIX | ZIP64_VERSION, 2);
    at = put_le(put_description(at, entry, sizeof extra), 0, 6); /* no comment, disk or text flag */
    put_le(put_le(at, (uint64_t)FILE_MODE << 16, 4), ELSEWHERE, 4);
    at = put_field_head(extra, ZIP64_FIELD, sizeof extra - FIELD_HEAD);
    put_le(put_sizes(at, entry->contents.size, entry->packed_size), entry->offset, 8);
    return text_add(c, directory, fixed, sizeof fixed) &&
           text_add(c, directory, entry->name.at, bytes_size(entry->name)) &&
           text_add(c, directory, extra, sizeof extra);
}

bool zip_end(Ctx *c, ZipWriter *zip) {
    if (!end_deflating(c, zip, true)) return false;
    zip->entry.packed_size = output_position(zip->output) - zip->data_start;
    zip->count++;
    return record_sizes(c, zip->output, &zip->entry) &&
           add_to_directory(c, &zip->directory, &zip->entry);
}

static uint64_t at_most(uint64_t value, uint64_t limit) { return value < limit ? value : limit; }

static bool write_directory(Ctx *c, const ZipWriter *zip) {
    uint64_t offset = output_position(zip->output), size = zip->directory.length;
    char tail[END64_SIZE + LOCATOR_SIZE + END_SIZE], *at = tail;
    if (zip->count >= UINT16_MAX || offset + size >= ELSEWHERE) {
        at = put_le(put_mark(at, END64_MARK), END64_SIZE - 12, 8);
        at = put_le(put_le(at, MADE_ON_UNIX | ZIP64_VERSION, 2), ZIP64_VERSION, 2);
        at = put_sizes(put_sizes(put_le(at, 0, 8), zip->count, zip->count), size, offset);
        at = put_le(put_le(put_le(put_mark(at, LOCATOR_MARK), 0, 4), offset + size, 8), 1, 4);
    }
    uint64_t count = at_most(zip->count, UINT16_MAX);
    at = put_le(put_le(put_le(put_mark(at, END_MARK), 0, 4), count, 2), count, 2);
    at = put_le(put_le(at, at_most(size, ELSEWHERE), 4), at_most(offset, ELSEWHERE), 4);
    return output_bytes(c, zip->output, text_bytes(&zip->directory)) &&
           output_bytes(c, zip->output, (Bytes){tail, put_le(at, 0, 2)});
}

bool zip_close(Ctx *c, ZipWriter *zip, bool ok) {
    ok = end_deflating(c, zip, ok) && write_directory(c, zip);
    text_free(&zip->directory);
    return ok;
}
