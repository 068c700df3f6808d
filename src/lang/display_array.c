#include "lang/display_array.h"

#include <string.h>

#include "base/memory.h"
#include "plan/ends.h"
#include "plan/engine.h"
#include "tensor/number_text.h"

enum {
    SHOWN_WHOLE = 1000, /* elements; larger arrays are elided */
    EDGE = 3,           /* items kept at each end of an elided axis */
    MOST_SHOWN = 2000,  /* what an array of many axes is cut down to */
};

typedef struct {
    const Tensor *whole;
    Ends axes[MAX_RANK];
    const char *next; /* of the elements shown */
    int *widths;      /* of the columns */
    int64_t cells_per_line;
} Grid;

static int64_t shown_along(const Grid *grid, int axis) {
    return grid->axes[axis].head + grid->axes[axis].tail;
}

static int64_t shown_in_all(const Grid *grid) {
    int64_t count = 1;
    for (int axis = 0; axis < grid->whole->rank; axis++) count *= shown_along(grid, axis);
    return count;
}

static void choose_ends(Grid *grid) {
    const Tensor *t = grid->whole;
    for (int axis = 0; axis < t->rank; axis++) {
        bool elided = t->size > SHOWN_WHOLE && t->dims[axis] > EDGE + EDGE;
        grid->axes[axis] = elided ? (Ends){EDGE, EDGE} : (Ends){t->dims[axis], 0};
    }
    for (int tail = 1; tail >= 0; tail--)
        for (int axis = 0; axis < t->rank && shown_in_all(grid) > MOST_SHOWN; axis++)
            if (t->dims[axis] > 1) grid->axes[axis] = (Ends){1, tail};
}

static void measure_columns(Grid *grid) {
    const Tensor *t = grid->whole;
    int64_t count = shown_in_all(grid), columns = shown_along(grid, t->rank - 1);
    const char *element = grid->next;
    for (int64_t i = 0; i < count; i++, element += dtype_size(t->dtype)) {
        char cell[NUMBER_TEXT_MAX];
        int width = (int)number_text(cell, t->dtype, element, DIGITS_SIX);
        if (width > grid->widths[i % columns]) grid->widths[i % columns] = width;
    }
}

/* The columns of a row on one line, with its brackets and any gap in it. */
static size_t row_width(const Grid *grid) {
    int rank = grid->whole->rank;
    int64_t columns = shown_along(grid, rank - 1);
    size_t width = 2 * (size_t)rank - strlen(", ");
    for (int64_t i = 0; i < columns; i++) width += (size_t)grid->widths[i] + strlen(", ");
    return width + (columns < grid->whole->dims[rank - 1] ? strlen(", ...") : 0);
}

/* Rows that run over several lines get cells of one width, so that those lines align. */
static void fit_rows(Grid *grid, size_t width) {
    grid->cells_per_line = INT64_MAX;
    if (row_width(grid) <= width) return;
    int rank = grid->whole->rank, widest = 0;
    int64_t columns = shown_along(grid, rank - 1);
    if (columns < grid->whole->dims[rank - 1]) widest = (int)strlen("...");
    for (int64_t i = 0; i < columns; i++)
        widest = grid->widths[i] > widest ? grid->widths[i] : widest;
    for (int64_t i = 0; i < columns; i++) grid->widths[i] = widest;
    grid->cells_per_line = max_i64(((int64_t)width - 2L * rank + 2) / (widest + 2), 1);
}

static bool add_cell(Ctx *c, Text *out, Grid *grid, int64_t column) {
    char cell[NUMBER_TEXT_MAX];
    number_text(cell, grid->whole->dtype, grid->next, DIGITS_SIX);
    grid->next += dtype_size(grid->whole->dtype);
    return text_printf(c, out, "%*s", grid->widths[column], cell);
}

/* What comes before an item of a list, or before the gap that takes an item's place. */
static bool add_separator(Ctx *c, Text *out, const Grid *grid, int axis, int64_t place) {
    bool stays_on_line = axis == grid->whole->rank - 1 && place % grid->cells_per_line;
    return !place ||
           (stays_on_line ? text_puts(c, out, ", ") : text_printf(c, out, ",\n%*s", axis + 1, ""));
}

static bool add_list(Ctx *c, Text *out, Grid *grid, int axis) {
    bool is_row = axis == grid->whole->rank - 1;
    int gap_width = is_row && grid->cells_per_line < INT64_MAX ? *grid->widths : 0;
    int64_t count = shown_along(grid, axis), place = 0;
    bool ok = text_puts(c, out, "[");
    for (int64_t i = 0; ok && i < count; i++) {
        ok = add_separator(c, out, grid, axis, place++) &&
             (is_row ? add_cell(c, out, grid, i) : add_list(c, out, grid, axis + 1));
        if (ok && i + 1 == grid->axes[axis].head && count < grid->whole->dims[axis])
            ok = add_separator(c, out, grid, axis, place++) &&
                 text_printf(c, out, "%*s", gap_width, "...");
    }
    return ok && text_puts(c, out, "]");
}

bool display_array(Ctx *c, Text *out, Tensor *t, size_t width) {
    if (t->size == 0) return text_puts(c, out, "[]");
    Grid grid = {.whole = t};
    choose_ends(&grid);
    Tensor *shown = tensor_ends(c, t, grid.axes);
    grid.next = shown ? tensor_elements(c, shown) : NULL;
    if (grid.next)
        grid.widths = mem_zeroed(c, (size_t)shown_along(&grid, t->rank - 1), sizeof(int));
    if (grid.widths) {
        measure_columns(&grid);
        fit_rows(&grid, width);
    }
    bool ok = grid.widths && add_list(c, out, &grid, 0);
    mem_free(grid.widths);
    tensor_release(shown);
    return ok;
}
