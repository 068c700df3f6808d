#include "plan/ends.h"

#include "base/memory.h"
#include "plan/cut.h"
#include "plan/run.h"

enum {
    MOST_CORNERS = 16,
    SLIVER = 16, /* a smaller share than one in so many is worth cutting out */
    PIECE = 1 << 24,
};

static void add_axis(Layout *layout, int64_t size, int64_t stride) {
    if (size == 1) return;
    layout->shape.dims[layout->shape.rank] = size;
    layout->strides[layout->shape.rank++] = stride;
}

/* An axis with a tail becomes two, for the end and for the item in it. */
static Layout layout_of_ends(const Tensor *t, const Ends *ends) {
    Shape shape = tensor_shape(t);
    Layout dense = layout_dense(&shape), shown = {0};
    for (int axis = 0; axis < t->rank; axis++) {
        int64_t stride = dense.strides[axis];
        if (ends[axis].tail) add_axis(&shown, 2, (t->dims[axis] - ends[axis].tail) * stride);
        add_axis(&shown, ends[axis].head, stride);
    }
    return shown;
}

/* Each axis with a tail doubles the list. Gives their number, or 0 if they are too many. */
static int list_corners(Tensor *t, const Ends *ends, Request *corners) {
    corners[0] = (Request){t, box_whole(t), .repeated = true};
    for (int axis = 0; axis < t->rank; axis++) corners[0].box.shape.dims[axis] = ends[axis].head;
    int count = 1;
    for (int axis = 0; axis < t->rank; axis++) {
        if (!ends[axis].tail) continue;
        if (count == MOST_CORNERS) return 0;
        for (int i = 0; i < count; i++) {
            corners[count + i] = corners[i];
            corners[count + i].box.start[axis] = t->dims[axis] - ends[axis].tail;
        }
        count *= 2;
    }
    return count;
}

/* Undoes the doubling. Takes the parts. */
static Tensor *join_corners(Ctx *c, const Ends *ends, int rank, Tensor **parts, int count) {
    for (int axis = rank; axis--;) {
        if (!ends[axis].tail) continue;
        count /= 2;
        for (int i = 0; i < count; i++) {
            Tensor *pair[] = {parts[i], parts[count + i]};
            parts[i] = pair[0] && pair[1] ? tensor_concat(c, pair, 2, axis) : NULL;
            tensor_release(pair[0]);
            tensor_release(pair[1]);
        }
    }
    return parts[0];
}

/* A scan or a sort is cut only between its lines. */
static bool works_by_lines(const Tensor *t) {
    return t->kind == NODE_SCAN || t->kind == NODE_ROUTINE;
}

/* NULL, with no error, if the graph cannot be cut so. What has to be computed first is, if it can
 * be kept; but unless this is the `last_try`, not what whole rows might do without. */
static Tensor *cut_corners(Ctx *c, Tensor *t, const Ends *ends, bool last_try) {
    Request corners[MOST_CORNERS];
    Tensor *parts[MOST_CORNERS] = {0};
    int count = list_corners(t, ends, corners);
    Cut cut = {.piece = mem_piece(PIECE)};
    bool ok = count && cut_survey(c, &cut, corners, count);
    for (Tensor *first; ok && (first = cut.demand.needed);)
        ok = first->kind != NODE_FEED && can_keep(first) && (last_try || !works_by_lines(first)) &&
             materialise(c, first) && cut_survey(c, &cut, corners, count);
    ok = ok && !cut.tap_count && cut_assemble(&cut, corners, count, false, parts);
    cut_free(&cut);
    Tensor *joined = count ? join_corners(c, ends, t->rank, parts, count) : NULL;
    if (!ok) tensor_replace(&joined, NULL);
    return joined;
}

/* Cuts out whole rows, and then takes their ends. */
static Tensor *cut_rows(Ctx *c, Tensor *t, const Ends *ends) {
    int last = t->rank - 1;
    Ends outer[MAX_RANK] = {0}, inner[MAX_RANK] = {0};
    for (int axis = 0; axis < t->rank; axis++) {
        outer[axis] = axis < last ? ends[axis] : (Ends){t->dims[last], 0};
        inner[axis] = axis < last ? (Ends){ends[axis].head + ends[axis].tail, 0} : ends[last];
    }
    Tensor *rows = cut_corners(c, t, outer, true);
    if (!rows) return NULL;
    Layout shown = layout_of_ends(rows, inner);
    tensor_replace(&rows, tensor_view(c, rows, &shown));
    return rows;
}

/* Given a mere view, the engine would compute all of any product or reduction below it. */
Tensor *tensor_ends(Ctx *c, Tensor *t, const Ends *ends) {
    Layout shown = layout_of_ends(t, ends);
    int64_t size = shape_size(&shown.shape);
    const Tensor *base = node_base(t);
    bool is_ordinary = !t->traced && !c->guesses && !c->engine->capture;
    if (is_ordinary && base->input_count && size < base->size / SLIVER) {
        bool rows_are_few = t->rank > 1 && t->dims[t->rank - 1] < base->size / SLIVER;
        Tensor *part = cut_corners(c, t, ends, !rows_are_few);
        if (!part && !failed(c) && rows_are_few) part = cut_rows(c, t, ends);
        if (part || failed(c)) return part;
    }
    return size == t->size ? tensor_retain(t) : tensor_view(c, t, &shown);
}
