#include "cli/profile.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/printable.h"
#include "base/utf8.h"

enum { MOST_ROWS = 30, MOST_CHARACTERS = 72 };

typedef struct {
    uint32_t source;
    size_t number, start; /* of the line; until that is known, `start` is anywhere in it */
    double seconds;
} Row;

static int by_place(const void *a, const void *b) {
    const Row *left = a, *right = b;
    if (left->source != right->source) return left->source < right->source ? -1 : 1;
    return (left->start > right->start) - (left->start < right->start);
}

static int costliest_first(const void *a, const void *b) {
    double left = ((const Row *)a)->seconds, right = ((const Row *)b)->seconds;
    return left != right ? (left < right) - (left > right) : by_place(a, b);
}

/* Turns rows for places into rows for lines, in one walk of each source. Gives their number. */
static size_t merge_lines(Row *rows, size_t count, const Sources *sources) {
    qsort(rows, count, sizeof *rows, by_place);
    size_t merged = 0, at = 0;
    Row line = {0};
    for (size_t i = 0; i < count; i++) {
        Row place = rows[i];
        if (place.source != line.source) line = (Row){place.source, .number = 1}, at = 0;
        for (const char *text = source_at(sources, place.source)->text.bytes; at < place.start;)
            if (text[at++] == '\n') line.number++, line.start = at;
        if (!merged || by_place(&rows[merged - 1], &line)) rows[merged++] = line;
        rows[merged - 1].seconds += place.seconds;
    }
    return merged;
}

static bool add_cost(Ctx *c, Text *out, double seconds, double total) {
    return text_printf(c, out, "%10.3f ms %5.1f%%  ", 1e3 * seconds,
                       total > 0 ? 100 * seconds / total : 0);
}

static bool add_place(Ctx *c, Text *out, const Source *source, const Row *row) {
    return text_add_printable(c, out, source->path, strlen(source->path), PRINTABLE_LINE) &&
           text_printf(c, out, ":%zu", row->number);
}

static bool add_source_text(Ctx *c, Text *out, const Source *source, const Row *row) {
    const char *line = source->text.bytes + row->start;
    line += strspn(line, " \t");
    size_t length = strcspn(line, "\r\n"), shown = 0;
    for (int n = 0; n < MOST_CHARACTERS && shown < length; n++)
        shown = utf8_next(line, length, shown);
    return text_add_printable(c, out, line, shown, PRINTABLE_LINE) &&
           text_puts(c, out, shown < length ? "...\n" : "\n");
}

static bool add_rows(Ctx *c, Text *out, const Row *rows, size_t count, const Sources *sources,
                     double total) {
    Text places[MOST_ROWS] = {0};
    size_t widths[MOST_ROWS], widest = 0;
    for (size_t i = 0;
         i < count && add_place(c, &places[i], source_at(sources, rows[i].source), &rows[i]); i++) {
        widths[i] = utf8_count(places[i].bytes, places[i].length);
        if (widths[i] > widest) widest = widths[i];
    }
    for (size_t i = 0; i < count; i++) {
        if (!failed(c) && add_cost(c, out, rows[i].seconds, total) &&
            text_printf(c, out, "%s%*s  ", places[i].bytes, (int)(widest - widths[i]), ""))
            add_source_text(c, out, source_at(sources, rows[i].source), &rows[i]);
        text_free(&places[i]);
    }
    return !failed(c);
}

bool profile_table(Ctx *c, Text *out, const Profile *profile, const Sources *sources) {
    Row *rows = mem_zeroed(c, profile->count, sizeof *rows);
    if (!rows) return false;
    size_t count = 0;
    double total = profile->placeless, rest = 0;
    for (size_t i = 0; i < profile->capacity; i++) {
        ProfileEntry entry = profile->entries[i];
        if (entry.source) rows[count++] = (Row){entry.source, 0, entry.offset, entry.seconds};
        total += entry.seconds;
    }
    count = merge_lines(rows, count, sources);
    qsort(rows, count, sizeof *rows, costliest_first);
    size_t shown = count < MOST_ROWS ? count : MOST_ROWS;
    for (size_t i = shown; i < count; i++) rest += rows[i].seconds;

    bool ok = text_printf(c, out, "profile: %.3f ms in all\n", 1e3 * total) &&
              add_rows(c, out, rows, shown, sources, total) &&
              (shown == count || (add_cost(c, out, rest, total) &&
                                  text_printf(c, out, "(%zu more line%s)\n", count - shown,
                                              count - shown == 1 ? "" : "s"))) &&
              add_cost(c, out, profile->placeless, total) &&
              text_puts(c, out, "(parsing, inputs and results)\n");
    mem_free(rows);
    return ok;
}
