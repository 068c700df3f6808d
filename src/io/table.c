/* table.c: reads delimited text a window at a time.
 *
 * A window is cut at line ends into parts, which threads read into the places that a count of their
 * lines gives them. The main thread then goes through the parts in order. It takes what was read of
 * one if it did start at a row, not within quotes, and no column has widened meanwhile; the rest it
 * reads itself. So the result is that of one reader going from start to end. */
#include "io/table.h"

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/progress.h"
#include "base/threads.h"
#include "io/stored.h"
#include "io/table_rows.h"
#include "io/table_study.h"

enum {
    WINDOW_PER_THREAD = 1 << 20,
    MOST_PARTS = 128,
    PARTS_PER_THREAD = 8,
    CYCLES_PER_BYTE = 3,
    MOST_GROWTH = 4, /* from text to numbers, unless cells are empty or complex */
};

typedef struct {
    Bytes text;
    size_t line_ends;
    char *room;
    Run run;
} Part;

typedef struct {
    const Store *store;
    Part parts[MOST_PARTS];
    int count;
    Buffer *zeros; /* for the runs */
} Window;

/* Reading */

static const char *next_line(const char *at, const char *end) {
    const char *found = memchr(at, '\n', (size_t)(end - at));
    if (!found) found = memchr(at, '\r', (size_t)(end - at));
    return found ? found + 1 : end;
}

static void cut_into_parts(Window *window, Bytes text, int workers) {
    int most = workers > 1 ? workers * PARTS_PER_THREAD : 1;
    if (most > MOST_PARTS) most = MOST_PARTS;
    for (window->count = 0; text.at < text.end; window->count++) {
        size_t share = bytes_size(text) / (size_t)(most - window->count);
        const char *stop = next_line(text.at + share, text.end);
        window->parts[window->count] = (Part){
            .text = {text.at, stop},
            .run = {.cells = {.rest = text, .delimiter = window->store->delimiter}, .stop = stop}};
        text.at = stop;
    }
}

static void count_part(void *job, int64_t index, int worker) {
    (void)worker;
    Part *part = &((Window *)job)->parts[index];
    part->line_ends = count_line_ends(part->text);
}

/* A row has a line of its own and a byte for each cell, unless it is the last or is refused. */
static size_t room_needed(const Store *store, const Part *part) {
    size_t lines = part->line_ends + !ends_line(part->text.end[-1]);
    size_t rows = bytes_size(part->text) / store->width + 1;
    return (lines < rows ? lines : rows) * store->row_size;
}

static char *share_out_room(Ctx *c, Store *store, Window *window) {
    size_t size = 0;
    for (int i = 0; i < window->count; i++) size += room_needed(store, &window->parts[i]);
    window->zeros = buffer_new(c, size / sizeof(int64_t) * sizeof(uint32_t));
    char *room = window->zeros ? spool_room(c, &store->numbers, size) : NULL, *next = room;
    for (Part *part = window->parts; room && part < window->parts + window->count; part++) {
        part->room = part->run.out = next;
        part->run.zeros = (uint32_t *)window->zeros->data + (size_t)(next - room) / sizeof(int64_t);
        next += room_needed(store, part);
    }
    return room;
}

static void read_part(void *job, int64_t index, int worker) {
    (void)worker;
    Window *window = job;
    run_read(&window->parts[index].run, window->store, false);
}

static bool count_rows(Ctx *c, Table *table, Run *run) {
    bool ok = store_add_rows(c, &table->store, run->rows, run->zeros, run->zero_count);
    table->empty_rows += run->empty_rows;
    table->comment_rows += run->comment_rows;
    run->rows = run->empty_rows = run->comment_rows = run->zero_count = 0;
    return ok;
}

/* Brings `whole` to the end of the part, unless it sets `*halted`: then a row needs more text, or
 * more room, than this window has. */
static bool finish_part(Ctx *c, Table *table, Part *part, Run *whole, bool *halted) {
    Store *store = &table->store;
    if (whole->cells.rest.at == part->text.at && !table->widened) {
        size_t size = part->run.rows * store->row_size;
        if (whole->out != part->room) memmove(whole->out, part->room, size);
        part->run.out = whole->out + size;
        *whole = part->run;
    }
    whole->stop = part->text.end;
    whole->zeros = part->run.zeros;
    size_t row_size = store->row_size;
    for (bool studied = false; !*halted; studied = true) {
        bool done = run_read(whole, store, studied);
        if (!count_rows(c, table, whole)) return false;
        if (done) break;
        if (!keep_going(c) || !table_study(c, table, whole->cells, halted)) return false;
        *halted |= store->row_size != row_size;
    }
    return true;
}

/* Reads as much of the window as it can, and moves on by that. */
static bool read_window(Ctx *c, Table *table, Window *window) {
    Bytes text = table->lines.text;
    int workers = workers_for((double)bytes_size(text) * CYCLES_PER_BYTE);
    cut_into_parts(window, text, workers);
    if (!parallel_for(c, window->count, workers, count_part, window)) return false;
    char *room = share_out_room(c, &table->store, window);
    if (!room || !parallel_for(c, window->count, workers, read_part, window)) return false;

    Run whole = {.cells = {.rest = text, .delimiter = table->store.delimiter}, .out = room};
    size_t line_ends = 0;
    bool halted = false;
    table->widened = false;
    for (Part *part = window->parts; part < window->parts + window->count; part++) {
        line_ends += part->line_ends;
        if (!halted && !finish_part(c, table, part, &whole, &halted)) return false;
    }
    lines_skip_counted(&table->lines, whole.cells.rest.at,
                       line_ends - count_line_ends(whole.cells.rest));
    return spool_advance(c, &table->store.numbers, (size_t)(whole.out - room));
}

static size_t window_size(void) {
    size_t threads = (size_t)threads_count(), most = MOST_PARTS / PARTS_PER_THREAD;
    size_t best = (threads < most ? threads : most) * WINDOW_PER_THREAD;
    return mem_piece(best * 2 * MOST_GROWTH) / MOST_GROWTH / 2;
}

static bool read_rows(Ctx *c, Table *table) {
    Lines *lines = &table->lines;
    const Input *in = lines->input;
    lines_skip(lines, table->plan.body.rest.at);
    Progress progress = progress_begin("reading", in->source ? 0 : (double)in->held->size);
    bool ok = true;
    while (ok && !(lines->last && lines->text.at == lines->text.end)) {
        uint64_t before = lines->done;
        size_t row_size = table->store.row_size;
        Window window = {.store = &table->store};
        ok = read_window(c, table, &window);
        buffer_release(window.zeros);
        ok = ok && store_tidy(c, &table->store, false);
        progress_update(&progress, (double)lines->done);
        if (!ok || lines->last) continue;
        bool stuck = lines->done == before && table->store.row_size == row_size;
        ok = stuck ? lines_extend(c, lines) : lines_peek(c, lines, window_size());
    }
    progress_end(&progress);
    return ok && store_tidy(c, &table->store, true);
}

/* Checking */

static bool check_decimals(Ctx *c, const Store *store) {
    const Citation *point = &store->marks[MARK_POINT], *sure = &store->marks[MARK_COMMA];
    const Citation *comma = sure->place.line ? sure : &store->marks[MARK_DOUBTFUL_COMMA];
    if (!comma->place.line) return true;
    if (!point->place.line) point = &store->marks[MARK_DOUBTFUL_POINT];
    if (point->place.line) {
        refuse(c, ERR_VALUE, "%s: %s has a comma, but %s at %s has a point",
               place_text(comma->place).text, comma->excerpt.text, point->excerpt.text,
               place_text(point->place).text);
    } else if (comma != sure && store->delimiter != ';') {
        refuse(c, ERR_VALUE, "%s: the comma in %s may mark decimals or thousands",
               place_text(comma->place).text, comma->excerpt.text);
    } else {
        return true;
    }
    error_hint(c, "save the numbers with one kind of decimal mark and no thousands separators");
    return false;
}

/* An integer beyond i64 is no fault in a column that has turned out to be real. */
static bool check_column(Ctx *c, const Store *store, const Column *column) {
    if (!column->fault.place.line) return true;
    if (column->faulty.saw == SAW_WORD) return refuse_word(c, &column->fault);
    DType dtype = store_final_dtype(store, column);
    Scalar unused;
    return numeral_store(&column->faulty, dtype, &unused) ||
           refuse_numeral(c, &column->faulty, dtype, &column->fault);
}

static bool check_matrix(Ctx *c, const Store *store) {
    const Column *first = store->columns, *last = first + store_kept_columns(store) - 1;
    if (place_precedes(last->fault.place, first->fault.place) && !check_column(c, store, last))
        return false;
    return check_column(c, store, first) && check_column(c, store, last);
}

/* Building */

/* `count` cells of each row from byte `offset` on, or one alone as a vector. */
static Tensor *view_cells(Ctx *c, Store *store, DType dtype, size_t offset, size_t count) {
    Buffer *numbers = spool_contents(c, &store->numbers);
    if (!numbers) return NULL;
    DType carrier = numeral_carrier(dtype);
    Stored stored = {
        .dtype = carrier,
        .layout = {.shape = {count > 1 ? 2 : 1, {(int64_t)store->rows, (int64_t)count}},
                   .strides = {(int64_t)store->row_size, (int64_t)dtype_size(carrier)},
                   .offset = (int64_t)offset}};
    return stored_array(c, numbers, &stored, &(ReadOptions){.has_dtype = true, .dtype = dtype});
}

static bool build_matrix(Ctx *c, Store *store, Item *item) {
    size_t width = store->width - (store->column_count - store_kept_columns(store));
    DType dtype = store_final_dtype(store, store->columns);
    return check_matrix(c, store) && check_decimals(c, store) &&
           item_set_array(item, view_cells(c, store, dtype, 0, width));
}

static bool refuse_text(Ctx *c, const Table *table, const Item *member) {
    refuse(c, ERR_LIMIT,
           "column %s has %zu strings, and the table's text is too much for %s of memory",
           excerpt(text_bytes(&member->name)).text, table->store.rows,
           size_text((double)mem_limit()).text);
    error_hint(c, "raise --memory, or use only the columns of numbers");
    return false;
}

static bool is_text(const Column *column) {
    return column->saw & SAW_WORD && !(column->saw & SAW_NUMBER);
}

/* A column of words is a tuple of strings. One that mixes words and numbers fails when used. */
static bool build_record(Ctx *c, Table *table) {
    Store *store = &table->store;
    Item *record = table->record;
    if (store_kept_columns(store) < record->count) item_free(&record->members[--record->count]);
    if (!check_decimals(c, store) || !item_check_names(c, record, "columns")) return false;
    for (size_t i = 0; i < record->count; i++) {
        if (!is_text(&store->columns[i]))
            table_drop_text(table, i);
        else if (!table_pad_text(c, table, i))
            return false;
    }
    for (size_t i = 0, offset = 0; i < record->count;
         offset += column_cell_size(&store->columns[i++])) {
        const Column *column = &store->columns[i];
        Item *member = &record->members[i];
        if (column->keeps_text) continue;
        bool sound =
            is_text(column) ? refuse_text(c, table, member) : check_column(c, store, column);
        DType dtype = store_final_dtype(store, column);
        if (!(sound ? item_set_array(member, view_cells(c, store, dtype, offset, 1))
                    : item_defer_error(c, member)))
            return false;
    }
    return true;
}

static bool read_header(Ctx *c, Table *table) {
    Cells header = table->plan.header;
    for (size_t i = 0; i < table->plan.width; i++) {
        Cell cell;
        bool named =
            table->plan.has_header && cells_next(&header, &cell) && cell.text.at < cell.text.end;
        table->store.last_is_named = named;
        if (!table->record) continue;
        Item *member = item_add(c, table->record);
        if (!member || !(named ? cell_text(c, &cell, &member->name)
                               : text_printf(c, &member->name, "f%zu", i)))
            return false;
    }
    return true;
}

static bool note_rows(Ctx *c, Text *note, size_t count, const char *kind) {
    return !count ||
           text_printf(c, note, "%s%zu row%s %s", note->length ? "; skipped " : "skipped ", count,
                       count == 1 ? "" : "s", kind);
}

/* Files of three decimals look the same and are commoner, so this is no error. */
static bool note_doubtful_point(Ctx *c, Text *note, const Store *store) {
    const Citation *point = &store->marks[MARK_DOUBTFUL_POINT];
    return !point->place.line || store->marks[MARK_POINT].place.line ||
           text_printf(
               c, note, "%s%s: took the point in %s to mark decimals, though it may mark thousands",
               note->length ? "; " : "", place_text(point->place).text, point->excerpt.text);
}

bool table_read(Ctx *c, Reading *reading, Item *item) {
    Table table = {.lines = lines_of(&reading->input)};
    if (!table_plan(c, reading, &table.lines, &table.plan)) return false;
    table.store = (Store){.options = &reading->options,
                          .delimiter = table.plan.body.delimiter,
                          .width = table.plan.width};
    if (reading->options.columns) {
        item->kind = ITEM_RECORD;
        table.record = item;
    }
    bool ok = read_header(c, &table) && store_open(c, &table.store) && read_rows(c, &table) &&
              note_rows(c, &reading->note, table.empty_rows, "of empty cells") &&
              note_rows(c, &reading->note, table.comment_rows, "starting with an unquoted #") &&
              note_doubtful_point(c, &reading->note, &table.store) &&
              (table.record ? build_record(c, &table) : build_matrix(c, &table.store, item));
    store_close(&table.store);
    return ok;
}
