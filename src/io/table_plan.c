#include "io/table_plan.h"

enum {
    SAMPLE_ROWS = 200,
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
    SAMPLE_BYTES = 1 << 6, /* so that short inputs get past the first window */
#else
    SAMPLE_BYTES = 1 << 17, /* long rows end the sample here, once there are a few */
#endif
    GLANCE_BYTES = 1 << 20, /* the most that is tried with each delimiter */
    QUOTED_LINES = 3,
};

typedef struct {
    Cells start;
    size_t cells, numbers, words;
    size_t filled; /* the cells up to the last that is not empty */
    bool starts_with_word, has_real;
    bool has_stray_quote; /* as when a quoted cell is split at the wrong delimiter */
} Row;

typedef struct {
    Row rows[SAMPLE_ROWS];
    size_t count;
    bool wants_more; /* the text ran out before it was complete */
} Sample;

static Row read_row(Cells *cells) {
    Row row = {.start = *cells};
    for (Cell cell; cells_next(cells, &cell);) {
        if (!row.cells++) row.starts_with_word = cell.value.saw == SAW_WORD;
        row.numbers += (cell.value.saw & SAW_NUMBER) != 0;
        row.has_real |= cell.value.saw == SAW_REAL;
        row.words += cell.value.saw == SAW_WORD;
        row.has_stray_quote |= !cell.quoted && bytes_end_with(cell.text, "\"");
        if (cell.value.saw != SAW_EMPTY) row.filled = row.cells;
    }
    return row;
}

static bool is_complete(const Sample *sample, size_t bytes) {
    if (!sample->count || bytes <= SAMPLE_BYTES) return sample->count == SAMPLE_ROWS;
    return sample->count > QUOTED_LINES || !sample->rows[sample->count - 1].words;
}

/* Rows of empty cells are left out. */
static void take_sample(Cells cells, Sample *sample) {
    const char *start = NULL;
    sample->count = 0;
    sample->wants_more = true;
    while (sample->wants_more && cells_start_row(&cells)) {
        if (!sample->count) start = cells.rest.at;
        Row row = read_row(&cells);
        if (row.filled) sample->rows[sample->count++] = row;
        sample->wants_more = !is_complete(sample, (size_t)(cells.rest.at - start));
    }
    sample->wants_more |= cells.quote_open;
}

static bool has_any(Cells row, const char *characters) {
    Bytes line = cells_skip_line(&row);
    for (; line.at < line.end; line.at++)
        if (is_one_of(*line.at, characters)) return true;
    return false;
}

/* What a delimiter makes of the sample. */
typedef struct {
    size_t numbers;
    bool splits;
    bool is_regular; /* it splits several rows, all alike */
    bool has_text;   /* in the last row */
} Yield;

static Yield try_delimiter(Cells cells, Sample *sample) {
    take_sample(cells, sample);
    const Row *first = sample->rows, *end = first + sample->count;
    Yield yield = {.is_regular = sample->count > 1 && first->cells > 1};
    bool blanks = cells.delimiter == ' ', tabbed = false;
    for (const Row *row = first; blanks && row < end; row++)
        tabbed |= !row->words && has_any(row->start, "\t");
    for (const Row *row = first; row < end; row++) {
        yield.is_regular &= row->cells == first->cells;
        yield.has_text = row->words;
        /* Blanks also part the words in a cell of text, and in a title above tabs. */
        if (blanks && row->words && (tabbed || has_any(row->start, "\t;|,"))) continue;
        if (!row->has_stray_quote) yield.numbers += row->numbers;
        yield.splits |= row->cells > 1;
    }
    return yield;
}

static bool yields_more(Yield rival, Yield best) {
    /* A cell of text may hold a list of numbers. */
    if (rival.has_text && !rival.is_regular && best.is_regular) return false;
    if (rival.numbers != best.numbers) return rival.numbers > best.numbers;
    return rival.splits > best.splits || (rival.numbers && best.has_text > rival.has_text);
}

/* Ties go to the earlier: "0,5;1,25" has two numbers either way. */
static char find_delimiter(Cells cells, Sample *sample) {
    char best = '\t';
    Yield best_yield = {0};
    cells_start_row(&cells);
    if (bytes_size(cells.rest) > GLANCE_BYTES) cells.rest.end = cells.rest.at + GLANCE_BYTES;
    for (const char *candidate = "\t;|, "; *candidate; candidate++) {
        cells.delimiter = *candidate;
        Yield yield = try_delimiter(cells, sample);
        if (yields_more(yield, best_yield)) best = *candidate, best_yield = yield;
    }
    return best;
}

/* The commonest count of cells among rows with a number, and of two such the later; 0 if none. */
static size_t usual_width(const Sample *sample) {
    size_t width = 0, most = 0;
    for (size_t i = 0; i < sample->count; i++) {
        size_t alike = 0;
        for (size_t j = 0; j <= i && sample->rows[i].numbers; j++)
            alike += sample->rows[j].numbers && sample->rows[j].cells == sample->rows[i].cells;
        if (alike && alike >= most) width = sample->rows[i].cells, most = alike;
    }
    return width;
}

/* A line such as "Exported,2024" is given away by a header further down: one that has more cells
 * filled, or that heads a table with no text. */
static bool is_remark(const Sample *sample, const Row *row) {
    const Row *end = sample->rows + sample->count;
    if (!row->starts_with_word) return false;
    for (const Row *later = row + 1; later < end && later->words; later++) {
        bool over_numbers = later + 1 < end && later[1].numbers && !later[1].words;
        if (!later->numbers && later->words + over_numbers > row->filled) return true;
    }
    return false;
}

static size_t find_first_data(const Sample *sample, bool columns) {
    size_t width = usual_width(sample);
    bool under_header = false;
    for (size_t i = 0; i < sample->count; i++) {
        const Row *row = &sample->rows[i];
        if (!row->words || (row->numbers && row->cells == width && !is_remark(sample, row)))
            return i;
        /* Under a header, "Oslo,NA" is data, though it has no number. */
        if (under_header && row->cells == width && row->starts_with_word && row->words < width)
            return i;
        under_header = !row->numbers && row->filled == width && row->words + 1 >= width;
    }
    return columns && sample->count ? 1 : sample->count; /* a table of text has a header */
}

/* A delimiter may end the header but not the rows, or the rows but not the header. */
static bool could_be_header(const Row *row, const Row *data) {
    return row->words && row->filled <= data->cells && row->cells >= data->filled &&
           row->cells + 1 >= data->cells;
}

static bool is_unit(Bytes text) {
    static const char *const symbols[] = {
        "-",   "%",   "s",  "ms",  "us",  "ns",  "sec", "min",  "h",   "Hz", "kHz",
        "MHz", "m",   "km", "cm",  "mm",  "nm",  "m/s", "km/h", "g",   "kg", "mg",
        "V",   "mV",  "A",  "mA",  "W",   "kW",  "kWh", "J",    "N",   "K",  "degC",
        "deg", "rad", "Pa", "hPa", "kPa", "MPa", "bar", "dB",   "rpm", "ppm"};
    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        if (bytes_are(text, symbols[i])) return true;
    return is_one_of(*text.at, "([") || bytes_start(text, LITERAL("°"));
}

static bool is_rule(Bytes text) {
    while (text.at < text.end && is_one_of(*text.at, "-=")) text.at++;
    return text.at == text.end;
}

/* Ranks candidates, so that no padded title, row of units or rule is taken for the header. */
static size_t count_names(Cells row) {
    size_t names = 0;
    bool only_units = true;
    for (Cell cell; cells_next(&row, &cell);) {
        if (cell.value.saw != SAW_WORD) continue;
        names += !is_one_of(*cell.text.at, "([") && !is_rule(cell.text);
        only_units &= is_unit(cell.text);
    }
    return only_units ? 0 : names;
}

static void find_header(Cells preamble, const Row *data, TablePlan *plan) {
    size_t best = 0;
    while (preamble.rest.at < plan->body.rest.at) {
        Cells inside = {.delimiter = preamble.delimiter};
        bool comment = cells_skip_comment(&preamble, &inside.rest);
        preamble.row_ended = false;
        Row row = read_row(comment ? &inside : &preamble);
        size_t rank = count_names(row.start) + (comment ? 0 : data->cells + 1);
        if (!could_be_header(&row, data) || rank < best) continue;
        plan->has_header = true;
        plan->header = row.start;
        best = rank;
    }
}

static bool note_skipped(Ctx *c, Reading *reading, const Sample *sample, size_t count,
                         const TablePlan *plan) {
    Text *note = &reading->note;
    size_t skipped = 0;
    for (size_t i = 0; i < count; i++) {
        Cells row = sample->rows[i].start;
        bool is_header = plan->has_header && row.rest.at == plan->header.rest.at;
        if ((is_header && reading->options.columns) || (++skipped > QUOTED_LINES && !is_header))
            continue;
        if (!text_printf(c, note, "%sthe %s %s", note->length ? ", " : "skipped ",
                         is_header ? "header" : "title", excerpt(cells_skip_line(&row)).text))
            return false;
    }
    return skipped <= QUOTED_LINES || text_printf(c, note, " (%zu lines in all)", skipped);
}

/* Whether a row is 0, 1, 2 and so on, perhaps after an empty cell: pandas' names for columns. */
static bool counts_columns(const Row *row) {
    Cells cells = row->start;
    Cell cell;
    bool has_index = row->numbers < row->cells;
    if (has_index && !(cells_next(&cells, &cell) && cell.value.saw == SAW_EMPTY)) return false;
    for (size_t i = 0; cells_next(&cells, &cell); i++)
        if (cell.value.saw != SAW_INTEGER || cell.value.real != (double)i) return false;
    return row->cells > 2 && (has_index || row[1].has_real);
}

/* Whether the rows, such as "1,25" under one name, could as well be one column. */
static bool could_be_one_column(const Row *first, const Row *end) {
    for (const Row *row = first; row < end; row++) {
        Cells cells = row->start;
        if (row->cells != 2 || cell_value(cells_skip_line(&cells)).saw != SAW_REAL) return false;
    }
    return first[-1].cells == 1;
}

/* These have a likelier reading than the other, so they are no errors. */
static bool note_doubt(Ctx *c, Reading *reading, Lines *lines, const Sample *sample, size_t first,
                       const TablePlan *plan) {
    const Row *row = sample->rows + first, *end = sample->rows + sample->count;
    if (row == end || plan->has_header) return true;
    const char *doubt = row + 1 < end && counts_columns(row)
                            ? "data; if it names the columns, load() takes header=true"
                        : first && !reading->options.delimiter && could_be_one_column(row, end)
                            ? "two cells; if the comma marks decimals, load() takes delimiter=\";\""
                            : NULL;
    if (!doubt) return true;
    Cells cells = row->start;
    Citation line = lines_cite(lines, cells_skip_line(&cells));
    return text_printf(c, &reading->note, "%s%s: took %s for %s", reading->note.length ? "; " : "",
                       place_text(line.place).text, line.excerpt.text, doubt);
}

/* The first row, whatever it holds; or the comment above it, if the row is all numbers. */
static void take_header(TablePlan *plan) {
    Cells *body = &plan->body;
    for (Bytes comment; cells_skip_comment(body, &comment);) {
        if (comment.at == comment.end) continue;
        plan->header = (Cells){.rest = comment, .delimiter = body->delimiter};
        plan->has_header = true;
    }
    Cells rest = *body;
    if (!cells_start_row(&rest)) return;
    Row first = read_row(&rest);
    if (plan->has_header && !first.words) return;
    plan->header = first.start;
    plan->has_header = true;
    *body = rest;
}

/* Whether the first word of the first row of data has no number below it. */
static bool starts_text_column(const Row *first, const Row *end) {
    Cell cell;
    size_t column = 0;
    for (Cells cells = first->start; cells_next(&cells, &cell) && cell.value.saw != SAW_WORD;)
        column++;
    for (const Row *row = first; row < end; row++) {
        Cells cells = row->start;
        for (size_t i = 0; i <= column && cells_next(&cells, &cell); i++)
            if (i == column && cell.value.saw & SAW_NUMBER) return false;
    }
    return true;
}

/* Takes in the comments above the first row of data, which may be rows themselves. */
static void start_under_header(const Sample *sample, size_t first, Cells preamble,
                               TablePlan *plan) {
    if (first) {
        preamble = sample->rows[first - 1].start;
        read_row(&preamble);
    }
    if (plan->has_header && plan->header.rest.at < preamble.rest.at) plan->body = preamble;
}

/* How far it looks depends on the text alone, never on the budget. */
static bool look_at_head(Ctx *c, const ReadOptions *options, Lines *lines, TablePlan *plan,
                         Sample *sample) {
    for (bool ok = lines_peek(c, lines, 2 * (size_t)SAMPLE_BYTES); ok;
         ok = lines_extend(c, lines)) {
        *plan = (TablePlan){.body = {.rest = lines->text, .delimiter = options->delimiter}};
        if (!options->delimiter) plan->body.delimiter = find_delimiter(plan->body, sample);
        if (options->header == HEADER_PRESENT) take_header(plan);
        take_sample(plan->body, sample);
        if (lines->last || !sample->wants_more) return true;
    }
    return false;
}

static bool skip_lines(Ctx *c, Lines *lines, uint64_t count) {
    while (count && !lines->last) {
        if (!lines_peek(c, lines, SAMPLE_BYTES)) return false;
        Cells cells = {.rest = lines->text};
        for (; count && cells.rest.at < cells.rest.end; count--) cells_skip_line(&cells);
        lines_skip(lines, cells.rest.at);
    }
    return true;
}

bool table_plan(Ctx *c, Reading *reading, Lines *lines, TablePlan *plan) {
    const ReadOptions *options = &reading->options;
    Sample sample;
    if (!skip_lines(c, lines, options->skip) || !look_at_head(c, options, lines, plan, &sample))
        return false;
    Cells *body = &plan->body, preamble = *body;
    size_t first = options->header == HEADER_GUESS ? find_first_data(&sample, options->columns) : 0;
    if (first < sample.count) {
        *body = sample.rows[first].start;
        plan->width = sample.rows[first].cells;
        plan->has_text = sample.rows[first].words &&
                         starts_text_column(&sample.rows[first], sample.rows + sample.count);
    } else if (options->header == HEADER_PRESENT && plan->has_header) {
        Cells header = plan->header;
        plan->width = read_row(&header).cells;
    } else if (sample.count == 1 && options->columns) {
        body->rest.at = body->rest.end;
        plan->width = sample.rows[0].cells;
    } else if (sample.count) {
        refuse(c, ERR_VALUE, "found no row of numbers in the text that starts %s",
               excerpt(cells_skip_line(&sample.rows[0].start)).text);
        error_hint(c, "load() takes delimiter=, skip= and, for a table with text, columns=true");
        return false;
    } else {
        return refuse(c, ERR_VALUE, "it holds no data, only blank lines or comments");
    }
    if (options->header == HEADER_GUESS)
        find_header(preamble, &sample.rows[first < sample.count ? first : 0], plan);
    if (options->columns) start_under_header(&sample, first, preamble, plan);
    return note_skipped(c, reading, &sample, first, plan) &&
           (options->header != HEADER_GUESS || note_doubt(c, reading, lines, &sample, first, plan));
}
