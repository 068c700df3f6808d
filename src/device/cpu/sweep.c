#include "device/cpu/sweep.h"

#include <string.h>

#include "base/threads.h"

enum { ALIGNMENT = 128, TILES_PER_TASK = 4 };

typedef int64_t Position[MAX_SWEEP_RANK];

/* The taps and the spots of a tile. */
typedef struct {
    Position counts; /* the places that `bundles` cover */
    Bundle *bundles;
    Tap *taps;
    int64_t bundle_count, tap_count;
    int spot_count; /* in the last bundle */
} Lists;

/* What a thread keeps from one tile to the next, since most are alike. */
typedef struct {
    Lists staged, in_place;
    Position border; /* the tile's start where it meets padding, else -1 */
    char *stage;
    bool is_filled;
} Desk;

typedef struct {
    const Sweep *staged, *in_place; /* the second may be NULL */
    char *desks;
    int64_t desk_size, tiles, tiles_per_task;
} Job;

/* The stage */

static int64_t strand_origin(const Sweep *s, const SweepAxis *a, int64_t strand) {
    bool runs_backwards = s->transposed && a->strands == 1;
    return sweep_origin(s, a, runs_backwards ? a->window.size - 1 : strand);
}

/* The part of a strand that is not padding. */
typedef struct {
    int64_t skipped, count, source;
} Stretch;

static Stretch stretch_of(const Sweep *s, int axis, int64_t start, int64_t strand) {
    const SweepAxis *a = &s->axes[axis];
    int64_t step = sweep_step(s, a), origin = start * step + strand_origin(s, a, strand);
    int64_t first = max_i64(-divide_down(origin, step), 0);
    int64_t last = divide_down(sweep_size(s, s->sources[0], axis) - 1 - origin, step);
    return (Stretch){first, min_i64(last + 1, a->length) - first, origin + first * step};
}

typedef struct {
    const Sweep *sweep;
    const int64_t *start;
    Position strides, steps; /* in bytes, between elements of the source and those of a strand */
    Position counts;
} Copy;

static void copy_box(const Copy *copy, int axis, char *to, char *from) {
    const Sweep *s = copy->sweep;
    const int64_t *counts = copy->counts + axis, *steps = copy->steps + axis;
    const SweepAxis *a = &s->axes[axis];
    int64_t size = s->element_size;
    if (axis < s->rank - 3) {
        for (int64_t i = 0; i < counts[0]; i++)
            copy_box(copy, axis + 1, to + i * a->pitch * size, from + i * steps[0]);
        return;
    }
    int row = s->rank - 2 - axis; /* 0 if there is no axis for planes */
    s->loops->copy(&(Delivery){{to, a[row].pitch * size, size},
                               {from, steps[row], steps[row + 1]},
                               a->pitch * size,
                               steps[0],
                               row ? counts[0] : 1,
                               counts[row],
                               counts[row + 1]},
                   s->fill);
}

/* This goes through the stage in order, so what one row overruns is written after it. */
static void copy_strands(Copy *copy, int axis, char *to, char *from) {
    const Sweep *s = copy->sweep;
    if (axis == s->rank) {
        copy_box(copy, 0, to, from);
        return;
    }
    const SweepAxis *a = &s->axes[axis];
    for (int64_t strand = 0; strand < a->strands; strand++) {
        Stretch part = stretch_of(s, axis, copy->start[axis], strand);
        if (part.count <= 0) continue;
        copy->counts[axis] = part.count;
        int64_t at = strand * a->strand_pitch + part.skipped * a->pitch;
        copy_strands(copy, axis + 1, to + at * s->element_size,
                     from + part.source * copy->strides[axis]);
    }
}

static void set_stage(const Sweep *s, Desk *desk, int64_t item, const int64_t *start) {
    Position border = {0};
    bool has_padding = false;
    for (int i = 0; i < s->rank; i++) {
        const SweepAxis *a = &s->axes[i];
        bool meets = stretch_of(s, i, start[i], 0).count < a->length ||
                     stretch_of(s, i, start[i], a->strands - 1).count < a->length;
        /* What lies past the end of the batch is never read. */
        border[i] = i && meets ? start[i] : -1;
        has_padding |= border[i] >= 0;
    }
    int sources = s->sources[1] ? 2 : 1;
    if (!desk->is_filled || (has_padding && memcmp(border, desk->border, sizeof border) != 0))
        s->loops->fill(desk->stage, sources * s->stage_size, s->fill);
    desk->is_filled = true;
    memcpy(desk->border, border, sizeof border);
    for (int k = 0; k < sources; k++) {
        Copy copy = {.sweep = s, .start = start};
        for (int i = 0; i < s->rank; i++) {
            copy.strides[i] = sweep_stride(s, s->sources[k], i) * s->element_size;
            copy.steps[i] = copy.strides[i] * sweep_step(s, &s->axes[i]);
        }
        copy_strands(&copy, 0, desk->stage + k * s->stage_size * s->element_size,
                     work_item(s->work, s->sources[k], item));
    }
}

/* Taps and spots */

/* A sum takes the taps that may lie a row apart one after another. It does so whether or not it
 * slides, so that the size of a tile changes no bit. */
static void list_taps(const Sweep *s, Lists *lists, const int64_t *phase, int depth, Tap tap) {
    if (depth == s->rank) {
        lists->taps[lists->tap_count++] = tap;
        return;
    }
    bool is_sum = s->kind == TILE_SUM;
    int axis = is_sum && depth >= s->rank - 2 ? 2 * s->rank - 3 - depth : depth;
    const SweepAxis *a = &s->axes[axis];
    const WindowAxis *w = &a->window;
    int64_t period = is_sum ? min_i64(window_period(*w), w->size) : 1;
    for (int64_t first = 0; first < period; first++) {
        for (int64_t n = first; n < w->size; n += period) {
            int64_t j = s->transposed ? w->size - 1 - n : n, strand = j % a->strands;
            if (s->transposed && (j * w->dilation - w->before - phase[axis]) % w->stride) continue;
            int64_t gap = sweep_origin(s, a, j) - strand_origin(s, a, strand);
            int64_t from = strand * a->strand_pitch + gap / sweep_step(s, a) * a->pitch;
            list_taps(s, lists, phase, depth + 1,
                      (Tap){tap.from + from, tap.weight + j * a->tap_pitch, 1});
        }
    }
}

static void find_slides(Lists *lists, int64_t row) {
    for (int64_t t = lists->tap_count - 1; t > 0; t--) {
        Tap *tap = &lists->taps[t];
        if (t % SHORT_SUM && tap->slide < LONGEST_SLIDE && tap->from - tap[-1].from == row)
            tap[-1].slide += tap->slide;
    }
}

static void add_spot(Lists *lists, Spot spot, Filter filter) {
    if (lists->spot_count == BUNDLE ||
        memcmp(&lists->bundles[lists->bundle_count - 1].filter, &filter, sizeof filter) != 0) {
        lists->bundles[lists->bundle_count++] = (Bundle){.filter = filter};
        lists->spot_count = 0;
    }
    lists->bundles[lists->bundle_count - 1].spots[lists->spot_count++] = spot;
}

static Spot spot_moved(const SweepAxis *a, Spot spot, int64_t places) {
    spot.to += places * a->phases * a->result_pitch;
    spot.from += places * a->pitch;
    return spot;
}

static Filter filter_moved(const SweepAxis *a, Filter filter, int64_t places) {
    return (Filter){filter.weights + places * a->filter_pitch.weights,
                    filter.bias + places * a->filter_pitch.bias};
}

static void list_spots(const Sweep *s, Lists *lists, int axis, Spot spot, Filter filter) {
    const SweepAxis *a = &s->axes[axis];
    int64_t rows = lists->counts[axis];
    if (axis < s->rank - 2) {
        for (int64_t i = 0; i < rows; i++)
            list_spots(s, lists, axis + 1, spot_moved(a, spot, i), filter_moved(a, filter, i));
        return;
    }
    /* Vectors that share their weights must be neighbours in the list. */
    int64_t columns = lists->counts[axis + 1], lanes = s->loops->lanes;
    int64_t band = s->slides ? BUNDLE : s->weight_per_lane ? rows : 1;
    for (int64_t first = 0; first < rows; first += band) {
        for (int64_t j = 0; j < columns; j += lanes) {
            spot.lanes = (int)min_i64(lanes, columns - j);
            if (s->slides) lists->spot_count = BUNDLE;
            for (int64_t i = first; i < min_i64(first + band, rows); i++)
                add_spot(lists, spot_moved(a, spot_moved(a + 1, spot, j), i),
                         filter_moved(a, filter_moved(a + 1, filter, j), i));
        }
    }
}

static int64_t most_bundles(const Sweep *s) {
    int64_t vectors = divide_up(s->axes[s->rank - 1].tile, s->loops->lanes);
    for (int i = 0; i < s->rank - 1; i++) vectors *= s->axes[i].tile;
    int64_t changes =
        s->weight_per_lane || s->slides ? vectors / s->axes[s->rank - 2].tile : s->axes[0].tile;
    return vectors / BUNDLE + changes;
}

/* Tiles */

static void run_phase(const Sweep *s, Lists *lists, Tile tile, const int64_t *start,
                      int64_t index) {
    Position phase, counts = {0};
    int64_t result = 0;
    for (int i = s->rank; i--; index /= s->axes[i].phases) {
        const SweepAxis *a = &s->axes[i];
        phase[i] = index % a->phases;
        counts[i] = min_i64(a->tile, divide_up(a->results - phase[i], a->phases) - start[i]);
        if (counts[i] <= 0) return;
        result += (start[i] * a->phases + phase[i]) * a->result_pitch;
    }
    if (s->phases > 1 || !lists->tap_count) {
        lists->tap_count = 0;
        list_taps(s, lists, phase, 0, (Tap){0});
        if (s->slides) find_slides(lists, tile.row);
    }
    if (memcmp(counts, lists->counts, sizeof counts) != 0) {
        memcpy(lists->counts, counts, sizeof counts);
        lists->bundle_count = 0, lists->spot_count = BUNDLE;
        list_spots(s, lists, 0, (Spot){0}, (Filter){0});
    }
    tile.results = (char *)tile.results + result * s->element_size;
    tile.taps = lists->taps, tile.bundles = lists->bundles;
    tile.tap_count = lists->tap_count, tile.bundle_count = lists->bundle_count;
    s->loops->run[s->kind](&tile);
}

static char *locate(const Sweep *s, const Array *array, int64_t item, int64_t offset) {
    return array ? (char *)work_item(s->work, array, item) + offset * s->element_size : NULL;
}

/* Where a tile's first tap lies in its item of the source, or NULL if any meets padding. */
static char *find_in_source(const Sweep *s, int64_t item, const int64_t *start) {
    int64_t offset = 0;
    for (int i = 0; i < s->rank; i++) {
        const SweepAxis *a = &s->axes[i];
        int64_t first = start[i] * a->window.stride - a->window.before;
        int64_t places = min_i64(a->tile, a->places - start[i]);
        if (s->slides && i == s->rank - 2) places = round_up(places, BUNDLE); /* idle spots read */
        int64_t end = first + (places - 1) * a->window.stride + window_span(a->window);
        if (first < 0 || end > sweep_size(s, s->sources[0], i)) return NULL;
        offset += first * sweep_stride(s, s->sources[0], i);
    }
    return locate(s, s->sources[0], item, offset);
}

static void run_tile(const Job *job, Desk *desk, int64_t index) {
    const Sweep *s = job->staged;
    Position start;
    Filter filter = {0};
    for (int i = s->rank; i--;) {
        const SweepAxis *a = &s->axes[i];
        int64_t tiles = divide_up(a->places, a->tile);
        start[i] = index % tiles * a->tile;
        index /= tiles;
        filter = filter_moved(a, filter, start[i]);
    }
    int64_t item = index * s->axes[0].places;
    char *source = job->in_place ? find_in_source(s, item, start) : NULL;
    if (source) {
        s = job->in_place;
    } else {
        set_stage(s, desk, item, start);
    }
    Tile tile = {.stage = source ? source : desk->stage,
                 .bias = locate(s, s->bias, item, filter.bias),
                 .results = locate(s, s->results, item, 0),
                 .weights = locate(s, s->weights, item, filter.weights),
                 .row = s->slides ? s->axes[s->rank - 2].pitch : 0,
                 .step = s->axes[s->rank - 1].phases,
                 .second_stage = s->stage_size,
                 .weight_per_lane = s->weight_per_lane};
    for (int64_t phase = 0; phase < s->phases; phase++)
        run_phase(s, source ? &desk->in_place : &desk->staged, tile, start, phase);
}

static void sweep_task(void *data, int64_t task, int worker) {
    const Job *job = data;
    Desk *desk = (Desk *)(job->desks + worker * job->desk_size);
    int64_t first = task * job->tiles_per_task;
    for (int64_t i = first; i < min_i64(first + job->tiles_per_task, job->tiles); i++)
        run_tile(job, desk, i);
}

static int64_t aligned(int64_t count, size_t size) {
    return divide_up(count * (int64_t)size, ALIGNMENT) * ALIGNMENT;
}

bool sweep_run(Ctx *c, Sweep *s) {
    sweep_plan(s);
    int64_t tiles_per_plane = 1;
    for (int i = 1; i < s->rank; i++)
        tiles_per_plane *= divide_up(s->axes[i].places, s->axes[i].tile);
    int64_t tiles = work_item_count(s->work) / s->axes[0].places * tiles_per_plane *
                    divide_up(s->axes[0].places, s->axes[0].tile);
    double results = (double)shape_size(&s->results->layout.shape);
    int workers = workers_for(results * (1 + (double)s->taps / (double)(s->phases * 8)));
    /* All that adds to one weight is one task. */
    int64_t tiles_per_task = s->kind == TILE_WEIGHTS                 ? tiles_per_plane
                             : tiles > 16 * TILES_PER_TASK * workers ? TILES_PER_TASK
                                                                     : 1;
    int64_t tasks = divide_up(tiles, tiles_per_task);
    workers = (int)min_i64(workers, tasks);

    int64_t staged = aligned(s->stage_size * (s->sources[1] ? 2 : 1), (size_t)s->element_size);
    int64_t bundles = aligned(most_bundles(s), sizeof(Bundle));
    int64_t lists = bundles + aligned(s->taps, sizeof(Tap));
    int64_t head = aligned(1, sizeof(Desk)), size = head + staged + 2 * lists;
    Buffer *desks = buffer_new(c, (size_t)(workers * size));
    if (!desks) return false;
    Sweep in_place = *s;
    Job job = {
        s, sweep_in_place(&in_place) ? &in_place : NULL, desks->data, size, tiles, tiles_per_task};
    for (char *desk = job.desks; desk < job.desks + workers * size; desk += size) {
        char *first = desk + head + staged, *second = first + lists;
        *(Desk *)desk = (Desk){{.bundles = (Bundle *)first, .taps = (Tap *)(first + bundles)},
                               {.bundles = (Bundle *)second, .taps = (Tap *)(second + bundles)},
                               .stage = desk + head};
    }
    bool ok = parallel_for(c, tasks, workers, sweep_task, &job);
    buffer_release(desks);
    return ok;
}
