/* columns.c: `cells` is a series of strings, each ended by a NUL. A cell is two of them, the full
 * and the brief. A row ends in one that starts with a mark, which no printable cell can. */
#include "base/columns.h"

#include <string.h>

#include "base/printable.h"
#include "base/terminal.h"

enum { PLAIN_ROW = '\1', MARKED_ROW = '\2', GAP = 2, LEAST_NAME = 8 };

bool columns_add(Ctx *c, Columns *table, const char *text, const char *brief) {
    return text_printf(c, &table->cells, "%s%c%s%c", text, 0, brief ? brief : text, 0);
}

bool columns_end_row(Ctx *c, Columns *table, const char *remark, bool stands_out) {
    return text_printf(c, &table->cells, "%c", stands_out ? MARKED_ROW : PLAIN_ROW) &&
           text_add_printable(c, &table->cells, remark, strlen(remark), PRINTABLE_LINE) &&
           text_add(c, &table->cells, "", 1);
}

typedef struct {
    const char *cells[MAX_COLUMNS], *remark;
    int count;
    bool stands_out;
} Row;

typedef struct {
    const Columns *table;
    size_t limit, widths[MAX_COLUMNS]; /* a column of no width is left out */
    bool brief, color;
} Fit;

static const char *after(const char *text) { return text + strlen(text) + 1; }

/* Reads the row at offset `*at`, and moves past it. False at the end. */
static bool next_row(const Fit *fit, size_t *at, Row *row) {
    const Text *cells = &fit->table->cells;
    if (*at == cells->length) return false;
    const char *text = cells->bytes + *at;
    for (row->count = 0; *text != PLAIN_ROW && *text != MARKED_ROW; text = after(after(text)))
        row->cells[row->count++] = fit->brief ? after(text) : text;
    row->stands_out = *text == MARKED_ROW;
    row->remark = text + 1;
    *at = (size_t)(after(text) - cells->bytes);
    return true;
}

static void measure(Fit *fit) {
    for (int i = 0; i < fit->table->count; i++)
        fit->widths[i] = terminal_string_width(fit->table->columns[i].title);
    Row row;
    for (size_t at = 0; next_row(fit, &at, &row);)
        for (int i = 0; i < row.count; i++) {
            size_t width = terminal_string_width(row.cells[i]);
            if (width > fit->widths[i]) fit->widths[i] = width;
        }
}

static size_t width_beside_names(const Fit *fit) {
    size_t total = 0;
    for (int i = 1; i < fit->table->count; i++) total += fit->widths[i] ? GAP + fit->widths[i] : 0;
    return total;
}

static void squeeze(Fit *fit) {
    fit->brief = true;
    measure(fit);
    size_t least = fit->widths[0] < LEAST_NAME ? fit->widths[0] : LEAST_NAME;
    for (int turn = 1; turn < MAX_COLUMNS && least + width_beside_names(fit) > fit->limit; turn++)
        for (int i = 1; i < fit->table->count; i++)
            if (fit->table->columns[i].spare == turn) fit->widths[i] = 0;
    size_t rest = width_beside_names(fit);
    if (fit->widths[0] + rest > fit->limit)
        fit->widths[0] = least + rest < fit->limit ? fit->limit - rest : least;
}

/* Blanks are owed until text follows them, so that no line ends in any. */
typedef struct {
    Text *out;
    size_t used, owed;
} Line;

static bool put(Ctx *c, Line *line, const char *text) {
    if (!*text) return true;
    bool ok = text_printf(c, line->out, "%*s%s", (int)line->owed, "", text);
    *line = (Line){line->out, line->used + line->owed + terminal_string_width(text), 0};
    return ok;
}

static bool break_line(Ctx *c, Line *line, size_t indent) {
    *line = (Line){line->out, 0, indent};
    return text_puts(c, line->out, "\n");
}

static bool add_row(Ctx *c, const Fit *fit, const Row *row, const char *style, Text *out) {
    Line line = {.out = out};
    bool styled = fit->color && style, ok = !styled || text_puts(c, out, style);
    for (int i = 0; ok && i < row->count; i++) {
        size_t room = fit->widths[i], own = terminal_string_width(row->cells[i]);
        if (!room) continue;
        size_t padding = own < room ? room - own : 0;
        size_t before = fit->table->columns[i].is_number ? padding : 0;
        line.owed += before;
        ok = put(c, &line, row->cells[i]) && (own <= room || break_line(c, &line, room));
        line.owed += padding - before + GAP;
    }
    if (*row->remark && line.used &&
        line.used + line.owed + terminal_string_width(row->remark) > fit->limit)
        ok = ok && break_line(c, &line, GAP);
    return ok && put(c, &line, row->remark) && (!styled || text_puts(c, out, "\033[0m"));
}

bool columns_text(Ctx *c, const Columns *table, size_t width, bool color, Text *out) {
    static const char bold[] = "\033[1m", red[] = "\033[31m";
    Fit fit = {table, width, .color = color};
    measure(&fit);
    if (fit.widths[0] + width_beside_names(&fit) > fit.limit) squeeze(&fit);
    Row row = {.remark = "", .count = table->count};
    for (int i = 0; i < table->count; i++) row.cells[i] = table->columns[i].title;
    bool ok = add_row(c, &fit, &row, bold, out);
    for (size_t at = 0; ok && next_row(&fit, &at, &row);)
        ok = text_puts(c, out, "\n") && add_row(c, &fit, &row, row.stands_out ? red : NULL, out);
    return ok;
}
