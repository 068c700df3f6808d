#include "syntax/source.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/printable.h"
#include "base/utf8.h"

enum { MAX_FILE_BYTES = 64 << 20 };

/* Takes `text`. */
static uint32_t keep(Ctx *c, Sources *sources, const char *path, Text text) {
    char *copy = mem_copy_text(c, path, strlen(path));
    if (failed(c) || !text_add(c, &text, "", 0) ||
        !mem_reserve(c, &sources->items, &sources->capacity, sources->count + 1, sizeof(Source))) {
        mem_free(copy);
        text_free(&text);
        return 0;
    }
    sources->items[sources->count++] = (Source){copy, text};
    return (uint32_t)sources->count;
}

uint32_t sources_add(Ctx *c, Sources *sources, const char *path, Chars text) {
    Text copy = {0};
    return text_add(c, &copy, text.bytes, text.length) ? keep(c, sources, path, copy) : 0;
}

uint32_t sources_read(Ctx *c, Sources *sources, const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file) return refuse(c, ERR_IO, "cannot open '%s': %s", path, strerror(errno));
    Text text = {0};
    char block[4096];
    for (size_t got; !failed(c) && (got = fread(block, 1, sizeof block, file));) {
        if (text.length + got > MAX_FILE_BYTES)
            refuse(c, ERR_LIMIT, "'%s' is too long for a program: the limit is %s", path,
                   size_text(MAX_FILE_BYTES).text);
        else
            text_add(c, &text, block, got);
    }
    if (keep_going(c) && ferror(file))
        refuse(c, ERR_IO, "cannot read '%s': %s", path, strerror(errno));
    fclose(file);
    return keep(c, sources, path, text);
}

void sources_free(Sources *sources) {
    for (size_t i = 0; i < sources->count; i++) {
        mem_free(sources->items[i].path);
        text_free(&sources->items[i].text);
    }
    mem_free(sources->items);
    *sources = (Sources){0};
}

typedef struct {
    size_t number, start, end;
} Line;

static Line line_at(const Text *text, size_t offset) {
    Line line = {1, 0, offset};
    for (size_t i = 0; i < offset; i++)
        if (text->bytes[i] == '\n') line = (Line){line.number + 1, i + 1, offset};
    while (line.end < text->length && text->bytes[line.end] != '\n') line.end++;
    if (line.end > offset && text->bytes[line.end - 1] == '\r') line.end--;
    return line;
}

bool source_add_place(Ctx *c, Text *out, const Sources *sources, Span span) {
    const Source *source = source_at(sources, span.source);
    Line line = line_at(&source->text, span.focus);
    size_t column = 1 + utf8_count(source->text.bytes + line.start, span.focus - line.start);
    return text_add_printable(c, out, source->path, strlen(source->path), PRINTABLE_LINE) &&
           text_printf(c, out, ":%zu:%zu", line.number, column);
}

/* The columns that printable text fills. East Asian scripts and emoji take two. */
static size_t columns(const char *bytes, size_t length) {
    size_t count = 0;
    for (size_t i = 0; i < length; i = utf8_next(bytes, length, i)) {
        unsigned char lead = (unsigned char)bytes[i];
        count += (lead >= 0xe3 && lead <= 0xed) || lead >= 0xf0 ? 2 : lead != 0xcc;
    }
    return count;
}

static char mark_at(Span span, size_t offset) {
    return offset == span.focus ? '^' : offset >= span.start && offset < span.end ? '~' : ' ';
}

bool source_add_excerpt(Ctx *c, Text *out, const Sources *sources, Span span) {
    enum { REACH = 70 }; /* bytes shown on either side of the caret */
    const Text *text = &source_at(sources, span.source)->text;
    Line line = line_at(text, span.focus);
    size_t from = line.start, to = line.end;
    if (span.focus - from > REACH) from = utf8_next(text->bytes, to, span.focus - REACH);
    if (to - span.focus > REACH) to = utf8_next(text->bytes, to, span.focus + REACH);

    Text marks = {0};
    size_t before = out->length;
    bool ok = text_printf(c, out, "%5zu | ", line.number) &&
              text_printf(c, &marks, "%*s| ", (int)(out->length - before - 2), "");
    if (from > line.start) ok = ok && text_puts(c, out, "...") && text_puts(c, &marks, "   ");
    for (size_t at = from, next; ok && at < to; at = next) {
        next = utf8_next(text->bytes, to, at);
        before = out->length;
        ok = text->bytes[at] == '\t'
                 ? text_puts(c, out, "    ")
                 : text_add_printable(c, out, text->bytes + at, next - at, PRINTABLE_LINE);
        if (at > span.focus && at >= span.end) continue;
        char mark = mark_at(span, at);
        for (size_t n = columns(out->bytes + before, out->length - before); ok && n; n--)
            ok = text_add(c, &marks, &mark, 1);
    }
    ok = ok && text_printf(c, out, "%s\n%s%s\n", to < line.end ? "..." : "", marks.bytes,
                           span.focus >= to ? "^" : "");
    text_free(&marks);
    return ok;
}
