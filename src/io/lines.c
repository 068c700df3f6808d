#include "io/lines.h"

#include "base/interrupt.h"
#include "base/memory.h"

/* A line's numbers can take several times the room of its text. */
enum { BUDGET_SHARES = 8 };

static bool check_size(Ctx *c, const Lines *lines, size_t size) {
    if (size <= MEM_ALWAYS_GRANTED / 4 || !mem_exceeds_share(size, BUDGET_SHARES)) return true;
    refuse(
        c, ERR_MEMORY, "line %zu: over %s of text must be held at once, too much for %s of memory",
        lines->start.line, size_text((double)size / 2).text, size_text((double)mem_limit()).text);
    error_hint(c, "raise --memory, or save the table with shorter rows");
    return false;
}

bool lines_peek(Ctx *c, Lines *lines, size_t size) {
    Bytes *text = &lines->text;
    for (lines->asked = size;; lines->asked *= 2) {
        if (!keep_going(c) || !check_size(c, lines, lines->asked) ||
            !input_peek(c, lines->input, lines->asked, text))
            return false;
        lines->cited = NULL;
        lines->last = bytes_size(*text) < lines->asked;
        if (lines->last) return true;
        text->end -= text->end[-1] == '\r'; /* its LF may follow */
        if (!memchr(text->at, '\n', bytes_size(*text)) &&
            !memchr(text->at, '\r', bytes_size(*text)))
            continue;
        while (!ends_line(text->end[-1])) text->end--;
        return true;
    }
}

bool lines_extend(Ctx *c, Lines *lines) { return lines_peek(c, lines, 2 * lines->asked); }

void lines_skip_counted(Lines *lines, const char *at, size_t line_ends) {
    size_t size = (size_t)(at - lines->text.at);
    input_skip(lines->input, size);
    lines->done += size;
    lines->start.line += line_ends;
    lines->text.at = at;
    lines->cited = NULL;
}

void lines_skip(Lines *lines, const char *at) {
    lines_skip_counted(lines, at, count_line_ends((Bytes){lines->text.at, at}));
}

Citation lines_cite(Lines *lines, Bytes part) {
    if (!lines->cited || lines->cited > part.at)
        lines->cited = lines->text.at, lines->cited_place = lines->start;
    lines->cited_place = place_after(lines->cited_place, (Bytes){lines->cited, part.at});
    lines->cited = part.at;
    return (Citation){lines->cited_place, excerpt(part)};
}
