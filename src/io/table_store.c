#include "io/table_store.h"

#include <math.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "tensor/pager.h"

enum { TIDY_PIECE = 1 << 20 };

static void measure_row(Store *store) {
    store->row_size = 0;
    for (size_t i = 0; i < store->column_count; i++)
        store->row_size += store->columns[i].span * column_cell_size(&store->columns[i]);
}

bool store_open(Ctx *c, Store *store) {
    const ReadOptions *options = store->options;
    size_t count = options->columns || store->width == 1 ? store->width : 2;
    if (!(store->columns = mem_zeroed(c, count, sizeof *store->columns))) return false;
    store->column_count = count;
    for (size_t i = 0; i < count; i++)
        store->columns[i] = (Column){.span = i ? 1 : store->width - (count - 1),
                                     .dtype = options->has_dtype ? options->dtype : DT_I64,
                                     .keeps_text = options->columns,
                                     .real_from = SIZE_MAX,
                                     .complex_from = SIZE_MAX};
    measure_row(store);
    return true;
}

void store_close(Store *store) {
    mem_free(store->columns);
    spool_close(&store->numbers);
    spool_close(&store->negative_zeros);
}

/* Types */

size_t store_kept_columns(const Store *store) {
    size_t count = store->column_count;
    return count -
           (count > 1 && store->columns[count - 1].saw == SAW_EMPTY && !store->last_is_named);
}

static unsigned saw_together(const Store *store, const Column *column) {
    if (store->options->columns) return column->saw;
    return column->saw | store->columns[0].saw | store->columns[store_kept_columns(store) - 1].saw;
}

DType store_final_dtype(const Store *store, const Column *column) {
    const ReadOptions *options = store->options;
    return options->has_dtype ? options->dtype : numerals_dtype(saw_together(store, column));
}

bool store_widen(Store *store) {
    if (store->options->has_dtype) return false;
    bool changed = false;
    for (Column *column = store->columns; column < store->columns + store->column_count; column++) {
        unsigned saw = saw_together(store, column);
        DType dtype = saw & SAW_COMPLEX                           ? DT_C128
                      : saw & ~(unsigned)(SAW_BOOL | SAW_INTEGER) ? DT_F64
                                                                  : DT_I64;
        if (dtype == column->dtype) continue;
        *(dtype == DT_F64 ? &column->real_from : &column->complex_from) = store->rows;
        column->dtype = dtype;
        changed = true;
    }
    store->stale |= changed && store->rows;
    if (changed) measure_row(store);
    return changed;
}

bool store_loses_sign(const Store *store, const Column *column, const Numeral *n) {
    return !store->options->has_dtype && column->dtype == DT_I64 && n->real == 0 &&
           signbit(n->real);
}

bool store_add_rows(Ctx *c, Store *store, size_t rows, const uint32_t *zeros, size_t zero_count) {
    uint64_t first = store->rows * store->width, cells[1 << 10];
    store->rows += rows;
    for (size_t done = 0, count; done < zero_count; done += count) {
        count = zero_count - done < COUNT_OF(cells) ? zero_count - done : COUNT_OF(cells);
        for (size_t i = 0; i < count; i++) cells[i] = first + zeros[done + i];
        if (!spool_write(c, &store->negative_zeros, cells, count * sizeof *cells)) return false;
    }
    return true;
}

/* Converting */

typedef struct {
    Bytes numbers, negative_zeros;
    uint64_t cell;
} Unread;

static bool is_negative_zero(Unread *old) {
    uint64_t cell = old->cell++;
    return bytes_skip(&old->negative_zeros, bytes_at((const char *)&cell, sizeof cell));
}

static char *convert_row(const Store *store, size_t row, Unread *old, char *out) {
    for (size_t i = 0; i < store->column_count; i++) {
        const Column *column = &store->columns[i];
        bool was_complex = row >= column->complex_from;
        bool turns_real = !was_complex && row < column->real_from && column->dtype != DT_I64;
        for (size_t k = 0; k < column->span; k++) {
            Scalar value = {0};
            memcpy(&value, old->numbers.at, 8);
            if (was_complex) memcpy(&value, old->numbers.at, 16);
            old->numbers.at += was_complex ? 16 : 8;
            bool negative_zero = is_negative_zero(old);
            if (turns_real) value.f64 = negative_zero ? -0.0 : (double)value.i64;
            memcpy(out, &value, 8);
            if (column->dtype == DT_C128) memcpy(out, &value, 16);
            out += column_cell_size(column);
        }
    }
    return out;
}

static bool convert(Ctx *c, Store *store, Buffer *zeros, Spool *into) {
    Buffer *numbers = spool_contents(c, &store->numbers);
    if (!numbers) return false;
    Unread old = {buffer_bytes(numbers), buffer_bytes(zeros), 0};
    size_t most = mem_piece(TIDY_PIECE) / store->row_size + 1;
    for (size_t row = 0; row < store->rows;) {
        size_t count = store->rows - row < most ? store->rows - row : most;
        char *out = keep_going(c) ? spool_room(c, into, count * store->row_size) : NULL;
        if (!out) return false;
        Unread before = old;
        for (size_t end = row + count; row < end; row++) out = convert_row(store, row, &old, out);
        pager_note(numbers, before.numbers.at, (size_t)(old.numbers.at - before.numbers.at));
        pager_note(zeros, before.negative_zeros.at,
                   (size_t)(old.negative_zeros.at - before.negative_zeros.at));
        if (!spool_advance(c, into, count * store->row_size)) return false;
    }
    return true;
}

bool store_tidy(Ctx *c, Store *store, bool end) {
    /* A spool that has been read cannot grow, and more negative zeros may come. */
    bool due = store->rows >= 2 * store->rows_at_tidy && !store->negative_zeros.size;
    if (!store->stale || !(end || due)) return true;
    Spool converted = {0};
    Buffer *zeros = spool_contents(c, &store->negative_zeros);
    bool ok = zeros && convert(c, store, zeros, &converted);
    spool_close(&store->negative_zeros);
    spool_close(&store->numbers);
    store->numbers = converted;
    store->stale = false;
    store->rows_at_tidy = store->rows;
    for (Column *column = store->columns; column < store->columns + store->column_count; column++)
        if (column->dtype != DT_I64)
            *(column->dtype == DT_F64 ? &column->real_from : &column->complex_from) = 0;
    return ok;
}
