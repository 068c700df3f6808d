#include "io/cells.h"

static const char *skip_blanks(const char *at, const char *end, char delimiter) {
    while (at < end && (*at == ' ' || (*at == '\t' && delimiter != '\t'))) at++;
    return at;
}

Bytes cells_skip_line(Cells *cells) {
    Bytes *rest = &cells->rest, line = {rest->at, rest->at};
    while (line.end < rest->end && !ends_line(*line.end)) line.end++;
    rest->at = line.end;
    bytes_skip(rest, LITERAL("\r"));
    bytes_skip(rest, LITERAL("\n"));
    return line;
}

/* A row that starts with a spreadsheet's error code must not vanish as a comment. */
static bool starts_comment(Bytes text) {
    static const char *const codes[] = {"#N/A",  "#DIV/0!", "#VALUE!", "#REF!",
                                        "#NUM!", "#NAME?",  "#NULL!"};
    if (*text.at != '#') return false;
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (bytes_start(text, bytes_of(codes[i]))) return false;
    return true;
}

bool cells_skip_comment(Cells *cells, Bytes *comment) {
    Bytes line = {skip_blanks(cells->rest.at, cells->rest.end, cells->delimiter), cells->rest.end};
    if (cells->rest.at == line.end) return false;
    if (line.at < line.end && !ends_line(*line.at) && !starts_comment(line)) return false;
    bytes_skip(&line, LITERAL("#"));
    cells->rest = line;
    *comment = cells_skip_line(cells);
    return true;
}

bool cells_start_row(Cells *cells) {
    Bytes comment;
    while (cells_skip_comment(cells, &comment)) continue;
    cells->row_ended = false;
    return cells->rest.at < cells->rest.end;
}

static Bytes trim(Bytes text) {
    const Bytes no_break_space = LITERAL("\xc2\xa0");
    do bytes_skip_space(&text);
    while (bytes_skip(&text, no_break_space));
    for (;;) {
        if (text.at < text.end && (text.end[-1] == ' ' || text.end[-1] == '\t'))
            text.end--;
        else if (bytes_end_with(text, no_break_space.at))
            text.end -= bytes_size(no_break_space);
        else
            return text;
    }
}

Numeral cell_value(Bytes text) {
    static const char *const missing[] = {"NA", "N/A", "#N/A", "<NA>", "null", "None", "NaT"};
    text = trim(text);
    if (text.at == text.end) return numeral_absent(SAW_EMPTY);
    Numeral n;
    if (numeral_scan(text, true, &n) == text.end || numeral_scan_complex(text, &n) == text.end)
        return n;
    if (bytes_match(text, "true") || bytes_match(text, "false"))
        return numeral_of_bool(bytes_match(text, "true"));
    for (size_t i = 0; i < COUNT_OF(missing); i++)
        if (bytes_match(text, missing[i])) return numeral_absent(SAW_MISSING);
    return numeral_absent(SAW_WORD);
}

/* If a cell can end at `at`, moves to the next one. */
static bool end_cell(Cells *cells, const char *at) {
    const char *end = cells->rest.end, *next = skip_blanks(at, end, cells->delimiter);
    if (next < end && *next == cells->delimiter) {
        cells->rest.at = next + 1;
    } else if (next == end || ends_line(*next) ||
               (next > at && starts_comment((Bytes){next, end}))) {
        cells->rest.at = next;
        cells_skip_line(cells);
        cells->row_ended = true;
    } else if (cells->delimiter == ' ' && next > at) {
        cells->rest.at = next;
    } else {
        return false;
    }
    return true;
}

static const char *find_closing_quote(Cells *cells, const char *at) {
    const char *end = cells->rest.end, *limit = end - at > MAX_QUOTED ? at + MAX_QUOTED : end;
    for (; at < limit && (at = memchr(at, '"', (size_t)(limit - at))); at += 2)
        if (at + 1 == end || at[1] != '"') return at;
    cells->quote_open |= limit == end;
    return NULL;
}

static const char *find_word_end(const char *at, const char *end, char delimiter) {
    while (at < end && !ends_line(*at) && *at != delimiter && !(delimiter == ' ' && *at == '\t'))
        at++;
    return at;
}

bool cells_next(Cells *cells, Cell *cell) {
    if (cells->row_ended) return false;
    const char *end = cells->rest.end, *at = skip_blanks(cells->rest.at, end, cells->delimiter);
    const char *stop = numeral_scan((Bytes){at, end}, cells->delimiter != ',', &cell->value);
    cell->quoted = false;
    if (stop && end_cell(cells, stop)) {
        cell->text = (Bytes){at, stop};
        return true;
    }
    stop = at < end && *at == '"' ? find_closing_quote(cells, at + 1) : NULL;
    cell->quoted = stop && end_cell(cells, stop + 1);
    if (!cell->quoted) end_cell(cells, stop = find_word_end(at, end, cells->delimiter));
    cell->text = cell->quoted ? (Bytes){at + 1, stop} : trim((Bytes){at, stop});
    cell->value = cell_value(cell->text);
    /* pandas writes a lone NaN as "", so that it is no blank line. */
    if (cell->quoted && cell->value.saw == SAW_EMPTY && cells->row_ended)
        cell->value.saw = SAW_MISSING;
    return true;
}

bool cell_needs_guard(Bytes text, bool is_name) {
    while (bytes_skip(&text, LITERAL("'"))) continue;
    if (text.at == text.end) return false;
    if (is_name && cell_value(text).saw != SAW_WORD) return true;
    Bytes visible = trim(text);
    return *text.at == '\t' || *text.at == '\r' ||
           (visible.at < visible.end && is_one_of(*visible.at, "=+-@"));
}

bool cell_text(Ctx *c, const Cell *cell, Text *text) {
    Bytes rest = cell->text;
    if (bytes_start(rest, LITERAL("'")) && cell_needs_guard(rest, true)) rest.at++;
    text->length = 0;
    for (const char *quote; cell->quoted && (quote = memchr(rest.at, '"', bytes_size(rest)));) {
        if (!text_add_as_utf8(c, text, (Bytes){rest.at, quote + 1})) return false;
        rest.at = quote + 2;
    }
    return text_add_as_utf8(c, text, rest);
}
