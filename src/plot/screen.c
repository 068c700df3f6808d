/* screen.c: draws a figure in characters.
 * A character of Braille is 2 by 4 dots, a block gives a bar eighths, and a half block in two
 * colours is two cells. Where those cannot be had, or only colour would tell series apart, each
 * character is a single mark. */
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/terminal.h"
#include "base/utf8.h"
#include "plot/cells.h"
#include "plot/dots.h"

/* What is drawn with. Each string is a row of characters, to be picked by number. */
typedef struct {
    const char *frame, *bars, *shades, *ellipsis;
} Alphabet;

enum { UPRIGHT, Y_TICK, CORNER, FLAT, X_TICK };

static const Alphabet unicode = {"│┤└─┬", " ▁▂▃▄▅▆▇█", " ░▒▓█", "…"};
static const Alphabet ascii = {"|++-+", " ___==###", " .:=*%#@", "..."};
static const char series_marks[INKS + 1] = "*+ox#%@&", oddity_marks[ODDITIES + 1] = "?+-!";

enum { NO_COLOUR = -1 };

typedef struct {
    int32_t ink, paper; /* as the terminal numbers colours, or NO_COLOUR */
} Style;

static const Style unstyled = {NO_COLOUR, NO_COLOUR};

/* Writing goes on after an error, to no effect, so that it is checked once at the end. */
typedef struct {
    Ctx *c;
    const Chart *chart;
    Screen screen;
    const Alphabet *alphabet;
    Text *out;
    Style style;
    int column; /* where the next character goes */
    int blanks; /* are held back, so that no line ends with any */

    int width;               /* of the whole */
    int left, columns, rows; /* of the data */
    Ticks x, y;

    /* The data, in one of these, on a grid that has `across` by `down` places to a character. */
    int across, down;
    Dot *dots;
    int *bins;
    Cells cells;
} Page;

/* Writing */

/* The nearest of the 6 by 6 by 6 cube or the 24 greys. */
static int32_t palette_number(Rgb colour) {
    const int parts[] = {colour.r, colour.g, colour.b};
    int cube = 0, cube_error = 0, grey_error = 0;
    int grey = part_at((colour.r + colour.g + colour.b - 9) / 720.0, 24);
    for (int i = 0; i < 3; i++) {
        int step = parts[i] < 48 ? 0 : parts[i] < 115 ? 1 : (parts[i] - 35) / 40;
        cube = 6 * cube + step;
        cube_error += abs(parts[i] - (step ? 55 + 40 * step : 0));
        grey_error += abs(parts[i] - (8 + 10 * grey));
    }
    return grey_error < cube_error ? 232 + grey : 16 + cube;
}

static int32_t number_of(const Page *p, Rgb colour) {
    if (!p->screen.has_colour) return NO_COLOUR;
    return p->screen.has_true_colour ? colour.r << 16 | colour.g << 8 | colour.b
                                     : palette_number(colour);
}

static void select_colour(Page *p, int layer, int32_t n) {
    if (n == NO_COLOUR)
        text_printf(p->c, p->out, "\x1b[%d9m", layer);
    else if (p->screen.has_true_colour)
        text_printf(p->c, p->out, "\x1b[%d8;2;%d;%d;%dm", layer, n >> 16, n >> 8 & 0xff, n & 0xff);
    else
        text_printf(p->c, p->out, "\x1b[%d8;5;%dm", layer, n);
}

static void set_style(Page *p, Style style) {
    if (style.ink != p->style.ink) select_colour(p, 3, style.ink);
    if (style.paper != p->style.paper) select_colour(p, 4, style.paper);
    p->style = style;
}

static void skip_to(Page *p, int column) {
    if (column <= p->column) return;
    p->blanks += column - p->column;
    p->column = column;
}

static void put_styled(Page *p, Style style, const char *bytes, size_t length) {
    if (!length) return;
    if (length == 1 && *bytes == ' ' && style.paper == NO_COLOUR) {
        skip_to(p, p->column + 1);
        return;
    }
    if (p->blanks) {
        set_style(p, (Style){p->style.ink, NO_COLOUR});
        text_printf(p->c, p->out, "%*s", p->blanks, "");
        p->blanks = 0;
    }
    set_style(p, style);
    text_add(p->c, p->out, bytes, length);
    p->column += (int)terminal_text_width(bytes, length);
}

static void put_nth(Page *p, Style style, const char *characters, int n) {
    size_t length = strlen(characters), at = 0;
    while (n--) at = utf8_next(characters, length, at);
    put_styled(p, style, characters + at, utf8_next(characters, length, at) - at);
}

static int width_of(const char *text) { return (int)terminal_string_width(text); }

/* As much as fits before the column `end`. */
static void put_text(Page *p, const char *text, int end) {
    const char *ellipsis = p->column + width_of(text) > end ? p->alphabet->ellipsis : "";
    int room = end - p->column - width_of(ellipsis);
    if (room < 0) return;
    put_styled(p, unstyled, text, terminal_text_fitting(text, strlen(text), (size_t)room));
    put_styled(p, unstyled, ellipsis, strlen(ellipsis));
}

static void put_centred(Page *p, const char *text, int centre, int end) {
    int width = width_of(text);
    skip_to(p, (int)min_i64(centre - width / 2, end - width));
    put_text(p, text, end);
}

static void end_line(Page *p) {
    set_style(p, unstyled);
    text_puts(p->c, p->out, "\n");
    p->column = p->blanks = 0;
}

/* Data */

static Style inked(const Page *p, int ink) {
    return (Style){number_of(p, ink_colour(ink)), NO_COLOUR};
}

static bool uses_braille(const Page *p) {
    return p->screen.has_utf8 &&
           (p->screen.has_colour || p->chart->series < 2 || p->chart->series > INKS);
}

static void put_dots(Page *p, int x, int y) {
    static const uint8_t braille[4][2] = {{0x01, 0x08}, {0x02, 0x10}, {0x04, 0x20}, {0x40, 0x80}};
    static const uint8_t halves[] = {0x1b, 0xe4};
    enum { FEW_POINTS = 100 }; /* are drawn larger */
    unsigned inks = 0, pattern = 0;
    for (int v = 0; v < p->down; v++)
        for (int u = 0; u < p->across; u++) {
            Dot dot = p->dots[((y * p->down + v) * p->columns + x) * p->across + u];
            inks |= (dot | dot >> INKS) & ((1U << INKS) - 1);
            if (dot) pattern |= braille[v][u];
            if (dot >> INKS && p->chart->survey.placed < FEW_POINTS) pattern |= halves[v / 2];
        }
    int top = INKS - 1;
    while (top && !(inks >> top)) top--;
    char bytes[UTF8_MAX_BYTES];
    uint32_t code = !inks ? ' ' : uses_braille(p) ? 0x2800 + pattern : (uint32_t)series_marks[top];
    put_styled(p, inked(p, top), bytes, utf8_encode(code, bytes));
}

/* A bin that holds anything shows. */
static void put_bar(Page *p, int x, int y) {
    int64_t count = p->chart->bars.counts[p->bins[x]];
    double height =
        count ? fmax(round(scale_fraction(&p->chart->y, (double)count) * p->rows * 8), 1) : 0;
    put_nth(p, inked(p, 0), p->alphabet->bars,
            (int)fmin(fmax(height - 8 * (p->rows - 1 - y), 0), 8));
}

/* The nearest of 256 colours would not grow steadily lighter along the scale, and these do. */
static int32_t cell_number(const Page *p, const Cell *cell) {
    static const uint8_t ramp[] = {53, 54, 55, 24, 25, 30, 31, 36, 71, 77, 113, 149, 185, 191, 227};
    bool is_coarse = p->screen.has_colour && !p->screen.has_true_colour;
    return is_coarse && p->chart->is_shaded && cell->oddity == NOT_ODD
               ? ramp[cell->level * COUNT_OF(ramp) / LEVELS]
               : number_of(p, cell->colour);
}

static void put_cells(Page *p, const Cell *upper, const Cell *lower) {
    const char *shades = p->alphabet->shades;
    Style style = {cell_number(p, upper), cell_number(p, lower)};
    if (style.ink != style.paper)
        put_nth(p, style, "▀", 0);
    else if (p->screen.has_colour)
        put_nth(p, (Style){p->style.ink, style.paper}, " ", 0);
    else if (upper->oddity != NOT_ODD)
        put_nth(p, style, oddity_marks, upper->oddity);
    else
        put_nth(p, style, shades, upper->level * (int)utf8_count(shades, strlen(shades)) / LEVELS);
}

static void put_data(Page *p, int x, int y) {
    int places = p->rows * p->down;
    if (p->dots)
        put_dots(p, x, y);
    else if (p->bins)
        put_bar(p, x, y);
    else if (p->cells.items)
        put_cells(p, cell_at(&p->cells, x, p->columns, y * p->down, places),
                  cell_at(&p->cells, x, p->columns, (y + 1) * p->down - 1, places));
}

static bool reduce_data(Page *p) {
    FigureKind kind = p->chart->figure->kind;
    if (kind == FIGURE_IMAGE)
        return cells_reduce(p->c, p->chart, p->columns, p->rows * p->down, &p->cells);
    if (kind == FIGURE_HISTOGRAM)
        p->bins = bars_by_column(p->c, &p->chart->bars, p->columns);
    else
        p->dots = dots_draw(p->c, p->chart, p->columns * p->across, p->rows * p->down);
    return p->bins || p->dots;
}

/* Around the data */

static void put_header(Page *p) {
    const Figure *f = p->chart->figure;
    if (f->title) {
        put_centred(p, f->title, p->left + p->columns / 2, p->width);
        end_line(p);
    }
    if (!f->y_label && !*p->y.offset.text) return;
    put_text(p, p->y.offset.text, p->width);
    if (p->column) skip_to(p, p->column + 1);
    if (f->y_label) put_text(p, f->y_label, p->width);
    end_line(p);
}

static void put_row(Page *p, int y) {
    const char *label = "";
    for (int i = p->y.count - 1; i >= 0; i--)
        if (chart_row(p->chart, p->y.items[i].at, p->rows) == y) label = p->y.items[i].label.text;
    skip_to(p, p->left - 2 - width_of(label));
    put_text(p, label, p->width);
    skip_to(p, p->left - 1);
    put_nth(p, unstyled, p->alphabet->frame, *label ? Y_TICK : UPRIGHT);
    for (int x = 0; x < p->columns; x++) put_data(p, x, y);
    end_line(p);
}

/* Two lines: a rule with the ticks, from `left` on, and the labels that have room. */
static void put_ruler(Page *p, const Ticks *ticks, int left, int columns) {
    skip_to(p, left);
    for (int x = 0; x < columns; x++) {
        bool has_tick = false;
        for (int i = 0; i < ticks->count; i++)
            has_tick |= part_at(ticks->items[i].at, columns) == x;
        put_nth(p, unstyled, p->alphabet->frame, has_tick ? X_TICK : FLAT);
    }
    end_line(p);
    for (int i = 0; i < ticks->count; i++) {
        const char *label = ticks->items[i].label.text;
        int width = width_of(label), centre = left + part_at(ticks->items[i].at, columns);
        if (i && min_i64(centre - width / 2, p->width - width) <= p->column) continue;
        put_centred(p, label, centre, p->width);
    }
    end_line(p);
}

static void put_caption(Page *p, const char *label, const Label *offset, int columns) {
    if (!label && !*offset->text) return;
    int end = p->left + columns - width_of(offset->text);
    if (label) put_centred(p, label, p->left + columns / 2, *offset->text ? end - 1 : p->width);
    skip_to(p, end);
    put_text(p, offset->text, p->width);
    end_line(p);
}

static void put_colour_scale(Page *p) {
    int columns = (int)min_i64(p->width - p->left, 48);
    Ticks ticks = ticks_choose(&p->chart->shade, columns, 8, 1);
    skip_to(p, p->left);
    for (int x = 0; x < columns; x++) {
        double fraction = (x + 0.5) / columns;
        Cell cell = {shade_colour(fraction), (uint8_t)part_at(fraction, LEVELS), NOT_ODD};
        put_cells(p, &cell, &cell);
    }
    end_line(p);
    put_ruler(p, &ticks, p->left, columns);
    put_caption(p, NULL, &ticks.offset, columns);
}

static void put_key(Page *p, const Key *key) {
    int width = width_of(key->text) + (key->kind == KEY_REMARK ? 0 : 2);
    if (p->column && p->column + 3 + width > p->width) end_line(p);
    skip_to(p, p->column ? p->column + 3 : (int)min_i64(p->left, p->width - width));
    if (key->kind == KEY_ODDITY) {
        Cell cell = {oddity_colour(key->which), 0, (int8_t)key->which};
        put_cells(p, &cell, &cell);
    } else if (key->kind == KEY_SERIES && uses_braille(p)) {
        put_nth(p, inked(p, key->which), "⣿", 0);
    } else if (key->kind == KEY_SERIES) {
        put_nth(p, inked(p, key->which), series_marks, key->which);
    }
    if (key->kind != KEY_REMARK) skip_to(p, p->column + 1);
    put_text(p, key->text, p->width);
}

/* So few cells make noise look flat, which needs a word. */
static void put_block_size(Page *p) {
    const int64_t *dims = p->chart->figure->series->y->dims;
    long long rows = divide_up(dims[0], p->rows * p->down),
              columns = divide_up(dims[1], p->columns);
    Key key = {.kind = KEY_REMARK};
    snprintf(key.text, sizeof key.text, "means of %lld x %lld", rows, columns);
    if (rows > 1 || columns > 1) put_key(p, &key);
}

static void put_legend(Page *p) {
    for (int i = 0; i < p->chart->key_count; i++) put_key(p, &p->chart->keys[i]);
    if (p->chart->is_shaded && p->chart->survey.placed) put_block_size(p);
    if (p->column) end_line(p);
}

static void put_footer(Page *p) {
    skip_to(p, p->left - 1);
    put_nth(p, unstyled, p->alphabet->frame, CORNER);
    put_ruler(p, &p->x, p->left, p->columns);
    put_caption(p, p->chart->figure->x_label, &p->x.offset, p->columns);
    if (p->chart->is_shaded && p->chart->survey.placed) put_colour_scale(p);
    put_legend(p);
}

/* Layout */

static int lines_around(const Page *p) {
    Text text = {0};
    Page trial = *p;
    trial.out = &text;
    put_header(&trial);
    put_footer(&trial);
    int lines = 0;
    for (size_t i = 0; i < text.length; i++) lines += text.bytes[i] == '\n';
    text_free(&text);
    return lines;
}

static void share_room(Page *p, int rows) {
    const Chart *chart = p->chart;
    bool is_image = chart->figure->kind == FIGURE_IMAGE;
    p->rows = rows;
    p->y = ticks_choose(&chart->y, rows, 2.5, 0);
    p->left = p->y.longest + 2;
    p->columns = (int)max_i64(p->width - p->left, 2);
    if (is_image) {
        int places = rows * p->down;
        cells_fit(chart, 2 / p->down, &p->columns, &places);
        p->rows = (int)divide_up(places, p->down);
        p->y = ticks_choose(&chart->y, p->rows, 2, 0);
        p->left = (int)min_i64(p->y.longest + 2, p->width - p->columns);
    } else if (chart->bars.count && !chart->figure->edges && chart->bars.count <= p->columns) {
        p->columns -= p->columns % chart->bars.count; /* equal bins look equal */
    }
    p->x = ticks_choose(&chart->x, p->columns, is_image ? 4 : 8, 1);
}

static void lay_out(Page *p) {
    enum { USUAL_ROWS = 24, USUAL_IMAGE_ROWS = 50, FOR_PROMPTS = 2 };
    const Figure *f = p->chart->figure;
    bool is_image = f->kind == FIGURE_IMAGE;
    int most = is_image ? USUAL_IMAGE_ROWS : USUAL_ROWS;
    int height = f->height ? f->height : (int)min_i64(p->screen.rows - FOR_PROMPTS, most);
    p->across = !is_image && uses_braille(p) ? 2 : 1;
    p->down = is_image ? 1 + (p->screen.has_colour && p->screen.has_utf8) : p->across * p->across;
    for (int rows = (int)max_i64(height - 2, 2);; rows--) {
        share_room(p, rows);
        if (rows == 2 || p->rows + lines_around(p) <= height) return;
    }
}

bool figure_to_text(Ctx *c, const Figure *f, Screen screen, Text *out) {
    enum { WIDEST = 160, FOR_LABELS = 8 };
    Chart chart;
    Page p = {.c = c,
              .chart = &chart,
              .screen = screen,
              .alphabet = screen.has_utf8 ? &unicode : &ascii,
              .out = out,
              .style = unstyled,
              .width =
                  f->width ? f->width : (int)max_i64(min_i64(screen.columns, WIDEST), MIN_COLUMNS)};
    /* The slight margin keeps a tick at 1 for data that only comes near it. */
    if (chart_make(c, f, 0.003, p.width - FOR_LABELS, &chart)) lay_out(&p);
    if (!failed(c) && reduce_data(&p)) {
        put_header(&p);
        for (int y = 0; y < p.rows; y++) put_row(&p, y);
        put_footer(&p);
    }
    mem_free(p.dots);
    mem_free(p.bins);
    mem_free(p.cells.items);
    chart_free(&chart);
    return !failed(c);
}
