/* fold.c: reductions along the axis that is shared out, with the bits of a single process.
 *
 * A row is folded in pieces, whose tallies are merged in sequence (device/kernel.h). Each peer
 * folds from the first piece that starts in its range, and sets the tallies aside. The lanes of a
 * piece that it leaves open go to the next peer, who finishes that. Then the total passes through
 * the peers in order, and each merges its tallies into it. */
#include <string.h>

#include "device/cpu/tallies.h"
#include "plan/cluster/stage.h"
#include "plan/run.h"
#include "tensor/pager.h"

/* A stretch of the rows, for every root. */
typedef struct {
    Carry carries[MAX_PASS_OPERANDS];
    Spool tallies[MAX_PASS_OPERANDS];
} Stretch;

/* Some of the rows, and this peer's range of their elements. */
typedef struct {
    Stage *stage;
    Box rows; /* within the parts */
    int64_t first_row;
    int row_count;
    int64_t start, end, length;
    int before, after; /* peers */
} Band;

typedef struct {
    Pass pass;
    const Band *band;
    Stretch *stretch;
} Folding;

/* Narrows `axes` of a box to the longest run of their row-major order that starts at `start`, ends
 * by `end`, and is a box. Gives its length. */
static int64_t narrow_to_run(Box *box, const Shape *shape, Axes axes, int64_t start, int64_t end) {
    int64_t unit = 1, length = 1;
    for (int i = shape->rank; i--;) {
        if (!has_axis(axes, i)) continue;
        int64_t position = start / unit % shape->dims[i];
        int64_t count =
            length < unit ? 1 : min_i64(shape->dims[i] - position, (end - start) / unit);
        box->start[i] = position;
        box->shape.dims[i] = max_i64(count, 1);
        length *= box->shape.dims[i];
        unit *= shape->dims[i];
    }
    return length;
}

/* Tallies are the host's, so a GPU only computes what is folded. */
static bool fold_part(Ctx *c, const Tensor *root, Tensor *part, Carry *carry) {
    const Device *device = c->engine->device;
    if (!device_is_host(device) && !materialise(c, part)) return false;
    Box results = box_whole(part);
    for (int i = 0; i < part->rank; i++)
        if (has_axis(root->axes, i)) results.shape.dims[i] = 1;
    Tensor *fold = part_make(c, root, &results, &part, 1);
    c->engine->device = host_device();
    bool ok = fold && carry_fold(c, fold, carry);
    c->engine->device = device;
    tensor_release(fold);
    return ok;
}

static bool fold_parts(Ctx *c, Pass *pass, const Box *box, Tensor *const *parts) {
    const Folding *f = (Folding *)pass;
    Tensor *const *roots = f->band->stage->roots;
    int64_t length = size_of_axes(&box->shape, roots[0]->axes);
    for (int i = 0; i < pass->count; i++) {
        Carry *carry = &f->stretch->carries[i];
        carry->last = carry->done + length == f->band->length;
        if (!fold_part(c, roots[i], parts[i], carry)) return false;
        carry->done += length;
    }
    return true;
}

static bool fold_box(Ctx *c, const Band *band, Stretch *stretch, const Box *box) {
    const Stage *stage = band->stage;
    Axes axes = stage->roots[0]->axes;
    Layout region = box_region(box, &stage->box.shape);
    Tensor *views[MAX_PASS_OPERANDS] = {0};
    for (int i = 0; i < stage->pass.count; i++) views[i] = tensor_view(c, stage->parts[i], &region);
    PassOutcome outcome = failed(c) ? PASS_FAILED : PASS_AGAIN;
    while (outcome == PASS_AGAIN) {
        Folding f = {{.shape = box->shape, .ordered = axes, .whole = ~axes, .take = fold_parts},
                     band,
                     stretch};
        for (int i = 0; i < stage->pass.count; i++) pass_add(&f.pass, views[i], NULL);
        outcome = pass_plan(c, &f.pass);
        if (outcome == PASS_READY) outcome = pass_run(c, &f.pass);
        pass_free(&f.pass);
    }
    for (int i = 0; i < stage->pass.count; i++) tensor_release(views[i]);
    return outcome == PASS_READY;
}

static bool fold_stretch(Ctx *c, const Band *band, Stretch *stretch, int64_t start, int64_t end) {
    const Stage *stage = band->stage;
    for (int i = 0; i < stage->pass.count; i++) {
        stretch->carries[i].done = start;
        stretch->carries[i].aside = &stretch->tallies[i];
    }
    for (Box box = band->rows; start < end;) {
        start += narrow_to_run(&box, &stage->box.shape, stage->roots[0]->axes, start - band->start,
                               end - band->start);
        if (!fold_box(c, band, stretch, &box)) return false;
    }
    return true;
}

static bool send_lanes(Ctx *c, const Band *band, const Stretch *stretch) {
    bool is_open = band->end % FOLD_PIECE && band->end < band->length, ok = true;
    for (int i = 0; is_open && ok && i < band->stage->pass.count; i++)
        ok = link_send_buffer(c, band->after, stretch->carries[i].state);
    return ok;
}

static bool receive_lanes(Ctx *c, const Band *band, Stretch *stretch) {
    for (int i = 0; i < band->stage->pass.count; i++)
        if (!(stretch->carries[i].state = link_receive_buffer(c, band->before))) return false;
    return true;
}

static bool merge_spool(Ctx *c, Tallies of, Buffer *total, bool *is_started, Spool *spool) {
    if (!spool->size) return true;
    const Buffer *tallies = spool_contents(c, spool);
    for (size_t at = 0; tallies && at < spool->size; at += total->size, *is_started = true) {
        char *piece = tallies->data + at;
        if (*is_started)
            of.reducer->merge(tally_in(of, total->data), tally_in(of, piece), of.rows);
        else
            memcpy(total->data, piece, total->size);
        pager_note(tallies, piece, total->size);
    }
    return tallies != NULL;
}

static bool merge_root(Ctx *c, const Band *band, int i, Stretch *head, Stretch *rest) {
    const Tensor *root = band->stage->roots[i];
    Tallies of = tallies_of(root->fold, root->inputs[0]->dtype, band->row_count);
    Buffer *total = buffer_new(c, tally_size(of));
    bool is_started = band->start >= FOLD_PIECE;
    bool ok = total && (!is_started || link_receive(c, band->before, total->data, total->size)) &&
              merge_spool(c, of, total, &is_started, &head->tallies[i]) &&
              merge_spool(c, of, total, &is_started, &rest->tallies[i]);
    if (ok && band->after == NOBODY)
        of.reducer->finish(band->stage->results[i]->data +
                               (size_t)band->first_row * dtype_size(root->dtype),
                           tally_in(of, total->data), of.rows);
    else if (ok && is_started)
        ok = link_send(c, band->after, total->data, total->size);
    buffer_release(total);
    return ok;
}

static bool fold_band(Ctx *c, const Band *band) {
    Stretch head = {0}, rest = {0};
    int64_t middle = min_i64(round_up(band->start, FOLD_PIECE), band->end);
    bool ok = middle == band->end ||
              (fold_stretch(c, band, &rest, middle, band->end) && send_lanes(c, band, &rest));
    if (ok && band->start < middle)
        ok = receive_lanes(c, band, &head) && fold_stretch(c, band, &head, band->start, middle) &&
             (middle < band->end || send_lanes(c, band, &head));
    for (int i = 0; i < band->stage->pass.count; i++) {
        ok = ok && merge_root(c, band, i, &head, &rest);
        buffer_release(head.carries[i].state);
        buffer_release(rest.carries[i].state);
        spool_close(&head.tallies[i]);
        spool_close(&rest.tallies[i]);
    }
    return ok;
}

/* Peers that have less than a piece each can only take turns, so they get enough bands to keep all
 * of them busy. */
static int64_t rows_in_band(const Stage *stage, int64_t length) {
    enum { STRETCHES = 2, BANDS_PER_PEER = 4, WIDE = 1024 };
    int64_t lanes = (int64_t)sizeof(Scalar) * (FOLD_LANES + 1) * STRETCHES * stage->pass.count;
    int64_t most = max_i64((int64_t)stage->order.room / lanes, 1);
    if (length / seat.count >= FOLD_PIECE) return most;
    return min_i64(most, max_i64(WIDE, stage->roots[0]->size / BANDS_PER_PEER / seat.count));
}

static bool fold_bands(Ctx *c, Stage *stage) {
    const Tensor *root = stage->roots[0];
    int64_t length = size_of_axes(&stage->pass.shape, root->axes);
    int64_t inner = length / stage->pass.shape.dims[stage->order.axis];
    Band band = {stage,
                 {stage->box.shape, {0}},
                 .start = stage->bounds[seat.self] * inner,
                 .end = stage->bounds[seat.self + 1] * inner,
                 .length = length,
                 .before = stage_neighbour(stage, -1),
                 .after = stage_neighbour(stage, 1)};
    for (int64_t most = rows_in_band(stage, length); band.first_row < root->size;
         band.first_row += band.row_count) {
        band.row_count =
            (int)narrow_to_run(&band.rows, &stage->box.shape, ~root->axes, band.first_row,
                               min_i64(band.first_row + most, root->size));
        if (!fold_band(c, &band)) return false;
    }
    return true;
}

bool stage_fold(Ctx *c, Stage *stage) {
    int last = stage_last_peer(stage);
    bool has_results = seat.self == last || seat.self == LEADER;
    for (int i = 0; has_results && i < stage->pass.count; i++)
        if (!(stage->results[i] = buffer_new(c, node_bytes(stage->roots[i])))) return false;
    bool ok = !stage->parts[0] || fold_bands(c, stage);
    for (int i = 0; ok && has_results && last != LEADER && i < stage->pass.count; i++) {
        Buffer *result = stage->results[i];
        ok = seat.self == last ? link_send(c, LEADER, result->data, result->size)
                               : link_receive(c, last, result->data, result->size);
    }
    return ok;
}
