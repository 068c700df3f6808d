/* part_routine.c: any routine can be cut along its batch axes, and some along their cores too. */
#include "plan/part_routine.h"

#include "base/memory.h"
#include "plan/long_lines.h"
#include "tensor/attention.h"
#include "tensor/convolution.h"
#include "tensor/signals.h"
#include "tensor/window.h"

/* The routine that makes one box of a result, and the boxes of the inputs that it needs. */
typedef struct {
    Routine routine;
    Box inputs[MAX_ROUTINE_INPUTS];
} Part;

/* Narrows the cores of a part's inputs, which start whole, and moves its settings to match. None
 * may become empty. False if the box cannot be made alone. */
typedef bool Cutter(const Tensor *t, const Box *box, Part *part);

/* Gives an input the box's range along an axis. Both axes count from the end. */
static void follow(Box *input, int input_axis, const Box *box, int axis) {
    input->start[input->shape.rank + input_axis] = box->start[box->shape.rank + axis];
    input->shape.dims[input->shape.rank + input_axis] = box->shape.dims[box->shape.rank + axis];
}

static bool cut_queries(const Tensor *t, const Box *box, Part *part) {
    for (int i = 0; i < t->input_count; i++)
        if (i != KEYS && i != VALUES && t->inputs[i]->dims[t->rank - 2] > 1)
            follow(&part->inputs[i], -2, box, -2);
    part->routine.settings[FIRST_QUERY].whole += box->start[t->rank - 2];
    return box_spans(box, t, t->rank - 1);
}

/* Narrows an axis of `input` to what it has of the range from `first` to `last`, or else to the
 * nearest element. Gives the new start. */
static int64_t keep_range(Box *input, int axis, int64_t first, int64_t last) {
    int64_t end = input->shape.dims[axis] - 1;
    first = min_i64(max_i64(first, 0), end);
    input->shape.dims[axis] = max_i64(min_i64(last, end), first) - first + 1;
    return input->start[axis] = first;
}

static bool cut_pieces(const Tensor *t, const Box *box, Part *part) {
    int axis = t->rank - 2;
    int64_t piece = t->routine->settings[TALLY_PIECE].whole, first = box->start[axis] * piece;
    for (int i = 0; i < t->input_count; i++)
        if (i != TALLY_EDGES)
            keep_range(&part->inputs[i], axis, first, first + box->shape.dims[axis] * piece - 1);
    return box_spans(box, t, t->rank - 1);
}

/* For a box of a window's places, narrows `input` to the elements under them: the halo too. */
static void follow_window(Box *input, const Box *box, Routine *routine) {
    for (int i = 0, rank = window_rank(routine); i < rank; i++) {
        WindowAxis w = window_axis(routine, i);
        int axis = box->shape.rank - rank + i;
        int64_t first = box->start[axis] * w.stride - w.before;
        int64_t last = first + (box->shape.dims[axis] - 1) * w.stride + window_span(w) - 1;
        int64_t start = keep_range(input, input->shape.rank - rank + i, first, last);
        routine->settings[window_setting(i) + WINDOW_BEFORE].whole = start - first;
    }
}

/* For a box of elements, narrows `input` to the places at which the window covers any of them. */
static void follow_window_back(Box *input, const Box *box, Routine *routine) {
    for (int i = 0, rank = window_rank(routine); i < rank; i++) {
        WindowAxis w = window_axis(routine, i);
        int axis = box->shape.rank - rank + i;
        int64_t first = box->start[axis] + w.before, last = first + box->shape.dims[axis] - 1;
        int64_t start = keep_range(input, input->shape.rank - rank + i,
                                   divide_down(first - window_span(w), w.stride) + 1,
                                   divide_down(last, w.stride));
        routine->settings[window_setting(i) + WINDOW_BEFORE].whole = first - start * w.stride;
    }
}

static bool cut_convolution(const Tensor *t, const Box *box, Part *part) {
    int rank = window_rank(t->routine), group = GROUP_AXIS - rank, channel = CHANNEL_AXIS - rank;
    bool is_plain = t->routine->id == ROUTINE_convolve;
    Box *data = &part->inputs[DATA];
    follow(data, IMAGE_AXIS - rank, box, IMAGE_AXIS - rank);
    follow(data, group, box, group);
    follow(&part->inputs[WEIGHTS], WEIGHT_GROUP_AXIS - rank, box, group);
    if (t->input_count > BIAS) follow(&part->inputs[BIAS], -2, box, group);
    (is_plain ? follow_window : follow_window_back)(data, box, &part->routine);
    for (int i = 0; i < rank; i++)
        part->routine.settings[window_setting(rank) + i].whole += box->start[t->rank - rank + i];
    follow(&part->inputs[WEIGHTS], is_plain ? FILTER_AXIS - rank : channel, box, channel);
    if (t->input_count > BIAS) follow(&part->inputs[BIAS], -1, box, channel);
    /* Each share of the filters reads all the data again, so that is a last resort. */
    size_t image = dtype_size(t->dtype);
    for (int axis = t->rank + channel; axis < t->rank; axis++) image *= (size_t)t->dims[axis];
    return box_spans(box, t, t->rank + channel) || mem_exceeds_share(image, 2);
}

/* Weights that differ from one channel to the next follow the box along its last axis. */
static void follow_channels(const Tensor *t, const Box *box, Part *part) {
    const Tensor *weights = t->inputs[1];
    WindowAxis last = window_axis(t->routine, window_rank(t->routine) - 1);
    if (weights->dims[weights->rank - 1] == last.size) return;
    for (int i = 1; i < t->input_count; i++) follow(&part->inputs[i], -1, box, -1);
}

static bool cut_places(const Tensor *t, const Box *box, Part *part) {
    follow_window(&part->inputs[0], box, &part->routine);
    follow_channels(t, box, part);
    return true;
}

static bool cut_elements(const Tensor *t, const Box *box, Part *part) {
    if (t->routine->id == ROUTINE_window_route) {
        Routine same = part->routine;
        follow_window_back(&part->inputs[1], box, &same);
    } else {
        follow_channels(t, box, part);
    }
    follow_window_back(&part->inputs[0], box, &part->routine);
    return true;
}

static bool cut_search(const Tensor *t, const Box *box, Part *part) {
    (void)t;
    follow(&part->inputs[1], -1, box, -1);
    return true;
}

static bool cut_points(const Tensor *t, const Box *box, Part *part) {
    (void)t;
    follow(&part->inputs[0], -2, box, -2);
    follow(&part->inputs[1], -1, box, -1);
    return true;
}

static Cutter *const cutters[ROUTINE_COUNT] = {
    [ROUTINE_search] = cut_search,
    [ROUTINE_window_sum] = cut_places,
    [ROUTINE_window_max] = cut_places,
    [ROUTINE_window_argmax] = cut_places,
    [ROUTINE_window_spread] = cut_elements,
    [ROUTINE_window_route] = cut_elements,
    [ROUTINE_attention] = cut_queries,
    [ROUTINE_convolve] = cut_convolution,
    [ROUTINE_convolve_transposed] = cut_convolution,
    [ROUTINE_tally] = cut_pieces,
    [ROUTINE_distances] = cut_points,
};

static bool spans_core(const Box *box, const Tensor *t, int batch_rank) {
    for (int axis = batch_rank; axis < t->rank; axis++)
        if (!box_spans(box, t, axis)) return false;
    return true;
}

static bool find_part(const Tensor *t, const Box *box, Part *part) {
    part->routine = *t->routine;
    for (int axis = 0; axis < part->routine.batch_rank; axis++)
        part->routine.batch_start[axis] += box->start[axis];
    for (int i = 0; i < t->input_count; i++) {
        Box *input = &part->inputs[i];
        *input = box_whole(t->inputs[i]);
        for (int axis = 0; axis < part->routine.batch_rank; axis++)
            if (input->shape.dims[axis] > 1)
                follow(input, axis - input->shape.rank, box, axis - t->rank);
    }
    Cutter *cutter = cutters[part->routine.id];
    return spans_core(box, t, part->routine.batch_rank) || (cutter && cutter(t, box, part));
}

bool routine_part_can_be_made(const Tensor *t, const Box *box) {
    Part part;
    return !has_long_lines(t) && find_part(t, box, &part);
}

bool routine_part_visit_inputs(const Tensor *t, const Box *box, PartVisit *visit, void *state) {
    Part part;
    find_part(t, box, &part);
    int batch_rank = part.routine.batch_rank;
    for (int i = 0; i < t->input_count; i++) {
        const Tensor *input = t->inputs[i];
        bool repeated =
            !spans_core(box, t, batch_rank) && spans_core(&part.inputs[i], input, batch_rank);
        for (int axis = 0; axis < batch_rank; axis++)
            repeated |= input->dims[axis] == 1 && !box_spans(box, t, axis);
        if (!visit(state, i, &part.inputs[i], repeated)) return false;
    }
    return true;
}

Tensor *routine_part_make(Ctx *c, const Tensor *t, const Box *box, Tensor *const *inputs) {
    Part part;
    find_part(t, box, &part);
    Tensor *made =
        node_new_routine(c, &part.routine, t->dtype, &box->shape, inputs, t->input_count);
    if (made) made->site = t->site;
    return made;
}
