#include "lang/display_array.h"

#include "base/memory.h"
#include "plan/engine.h"
#include "tensor/number_text.h"

enum {
    SHOWN_WHOLE = 1000, /* elements; larger arrays are elided */
    EDGE = 3,           /* items kept at each end of an elided axis */
    MOST_SHOWN = 2000,  /* what an array of many axes is cut down to */
};

typedef struct {
    int64_t head, tail; /* the items shown from the start, and from the end */
} Excerpt;

typedef struct {
    const Tensor *whole;
    Excerpt axes[MAX_RANK];
    const char *next; /* of the elements shown */
    int *widths;      /* of the columns */
} Grid;

static int64_t shown_along(const Grid *grid, int axis) {
    return grid->axes[axis].head + grid->axes[axis].tail;
}

static int64_t shown_in_all(const Grid *grid) {
    int64_t count = 1;
    for (int axis = 0; axis < grid->whole->rank; axis++) count *= shown_along(grid, axis);
    return count;
}

static void choose_excerpts(Grid *grid) {
    const Tensor *t = grid->whole;
    for (int axis = 0; axis < t->rank; axis++) {
        bool elided = t->size > SHOWN_WHOLE && t->dims[axis] > EDGE + EDGE;
        grid->axes[axis] = elided ? (Excerpt){EDGE, EDGE} : (Excerpt){t->dims[axis], 0};
    }
    for (int tail = 1; tail >= 0; tail--)
        for (int axis = 0; axis < t->rank && shown_in_all(grid) > MOST_SHOWN; axis++)
            if (t->dims[axis] > 1) grid->axes[axis] = (Excerpt){1, tail};
}

static void add_axis(Layout *layout, int64_t size, int64_t stride) {
    if (size == 1) return;
    layout->shape.dims[layout->shape.rank] = size;
    layout->strides[layout->shape.rank++] = stride;
}

/* All that is shown is one view: an elided axis becomes two, for the end and the item in it. */
static Tensor *excerpt_of(Ctx *c, Tensor *t, const Grid *grid) {
    if (shown_in_all(grid) == t->size) return tensor_retain(t);
    Shape shape = tensor_shape(t);
    Layout dense = layout_dense(&shape), shown = {0};
    for (int axis = 0; axis < t->rank; axis++) {
        Excerpt excerpt = grid->axes[axis];
        int64_t stride = dense.strides[axis];
        if (excerpt.tail) add_axis(&shown, 2, (t->dims[axis] - excerpt.tail) * stride);
        add_axis(&shown, excerpt.head, stride);
    }
    return tensor_view(c, t, &shown);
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

static bool add_cell(Ctx *c, Text *out, Grid *grid, int64_t column) {
    char cell[NUMBER_TEXT_MAX];
    number_text(cell, grid->whole->dtype, grid->next, DIGITS_SIX);
    grid->next += dtype_size(grid->whole->dtype);
    return text_printf(c, out, "%*s", grid->widths[column], cell);
}

static bool add_list(Ctx *c, Text *out, Grid *grid, int axis) {
    bool is_row = axis == grid->whole->rank - 1;
    const char *comma = is_row ? "," : ",\n";
    int indent = is_row ? 1 : axis + 1;
    int64_t count = shown_along(grid, axis);
    bool ok = text_puts(c, out, "[");
    for (int64_t i = 0; ok && i < count; i++) {
        ok = (i == 0 || text_printf(c, out, "%s%*s", comma, indent, "")) &&
             (is_row ? add_cell(c, out, grid, i) : add_list(c, out, grid, axis + 1));
        if (ok && i + 1 == grid->axes[axis].head && count < grid->whole->dims[axis])
            ok = text_printf(c, out, "%s%*s...", comma, indent, "");
    }
    return ok && text_puts(c, out, "]");
}

bool display_array(Ctx *c, Text *out, Tensor *t) {
    if (t->size == 0) return text_puts(c, out, "[]");
    Grid grid = {.whole = t};
    choose_excerpts(&grid);
    Tensor *shown = excerpt_of(c, t, &grid);
    grid.next = shown ? tensor_elements(c, shown) : NULL;
    if (grid.next)
        grid.widths = mem_zeroed(c, (size_t)shown_along(&grid, t->rank - 1), sizeof(int));
    if (grid.widths) measure_columns(&grid);
    bool ok = grid.widths && add_list(c, out, &grid, 0);
    mem_free(grid.widths);
    tensor_release(shown);
    return ok;
}
