#include "device/cpu/sweep.h"

#include <string.h>

#include "base/threads.h"

enum { ALIGNMENT = 128, TILES_PER_TASK = 4 };

typedef int64_t Position[MAX_SWEEP_RANK];

/* What a thread keeps from one tile to the next, since most are alike. */
typedef struct {
    Position border; /* the tile's start where it meets padding, else -1 */
    Position counts; /* the places that `bundles` cover */
    Bundle *bundles;
    Tap *taps;
    char *stage;
    int64_t bundle_count, tap_count;
    int spot_count; /* in the last bundle */
    bool is_filled;
} Desk;

typedef struct {
    const Sweep *sweep;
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
    Position strides; /* of the source, in bytes */
    Position counts;
} Copy;

static void copy_box(const Copy *copy, int axis, char *to, char *from) {
    const Sweep *s = copy->sweep;
    const SweepAxis *a = &s->axes[axis];
    int64_t pitch = a->pitch * s->element_size, stride = copy->strides[axis] * sweep_step(s, a);
    if (axis == s->rank - 2) {
        Plane source = {from, stride, copy->strides[axis + 1] * sweep_step(s, a + 1)};
        s->loops->copy((Plane){to, pitch, s->element_size}, source, copy->counts[axis],
                       copy->counts[axis + 1], s->fill);
        return;
    }
    for (int64_t i = 0; i < copy->counts[axis]; i++)
        copy_box(copy, axis + 1, to + i * pitch, from + i * stride);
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
        for (int i = 0; i < s->rank; i++)
            copy.strides[i] = sweep_stride(s, s->sources[k], i) * s->element_size;
        copy_strands(&copy, 0, desk->stage + k * s->stage_size * s->element_size,
                     work_item(s->work, s->sources[k], item));
    }
}

/* Taps and spots */

static void list_taps(const Sweep *s, Desk *desk, const int64_t *phase, int axis, Tap tap) {
    if (axis == s->rank) {
        desk->taps[desk->tap_count++] = tap;
        return;
    }
    const SweepAxis *a = &s->axes[axis];
    const WindowAxis *w = &a->window;
    for (int64_t j = 0; j < w->size; j++) {
        if (s->transposed && (j * w->dilation - w->before - phase[axis]) % w->stride) continue;
        int64_t strand = j % a->strands;
        int64_t shift = (sweep_origin(s, a, j) - strand_origin(s, a, strand)) / sweep_step(s, a);
        list_taps(s, desk, phase, axis + 1,
                  (Tap){tap.from + strand * a->strand_pitch + shift * a->pitch,
                        tap.weight + j * a->tap_pitch});
    }
}

static void add_spot(Desk *desk, Spot spot, int64_t weights) {
    if (desk->spot_count == BUNDLE || desk->bundles[desk->bundle_count - 1].weights != weights) {
        desk->bundles[desk->bundle_count++] = (Bundle){.weights = weights};
        desk->spot_count = 0;
    }
    desk->bundles[desk->bundle_count - 1].spots[desk->spot_count++] = spot;
}

static Spot spot_moved(const SweepAxis *a, Spot spot, int64_t places) {
    spot.to += places * a->phases * a->result_pitch;
    spot.from += (int32_t)(places * a->pitch);
    return spot;
}

static void list_spots(const Sweep *s, Desk *desk, int axis, Spot spot, int64_t weights) {
    const SweepAxis *a = &s->axes[axis];
    int64_t rows = desk->counts[axis];
    if (axis < s->rank - 2) {
        for (int64_t i = 0; i < rows; i++)
            list_spots(s, desk, axis + 1, spot_moved(a, spot, i), weights + i * a->weight_pitch);
        return;
    }
    /* Vectors that share their weights must be neighbours in the list. */
    int64_t columns = desk->counts[axis + 1], lanes = s->loops->lanes;
    int64_t band = s->weight_per_lane ? rows : 1;
    for (int64_t first = 0; first < rows; first += band) {
        for (int64_t j = 0; j < columns; j += lanes) {
            spot.lanes = (int32_t)min_i64(lanes, columns - j);
            for (int64_t i = first; i < first + band; i++)
                add_spot(desk, spot_moved(a, spot_moved(a + 1, spot, j), i),
                         weights + i * a->weight_pitch + j * a[1].weight_pitch);
        }
    }
}

static int64_t most_bundles(const Sweep *s) {
    int64_t vectors = divide_up(s->axes[s->rank - 1].tile, s->loops->lanes);
    for (int i = 0; i < s->rank - 1; i++) vectors *= s->axes[i].tile;
    int64_t changes = s->weight_per_lane ? vectors / s->axes[s->rank - 2].tile : s->axes[0].tile;
    return vectors / BUNDLE + changes;
}

/* Tiles */

static void run_phase(const Sweep *s, Desk *desk, Tile tile, const int64_t *start, int64_t index) {
    Position phase, counts = {0};
    int64_t result = 0;
    for (int i = s->rank; i--; index /= s->axes[i].phases) {
        const SweepAxis *a = &s->axes[i];
        phase[i] = index % a->phases;
        counts[i] = min_i64(a->tile, divide_up(a->results - phase[i], a->phases) - start[i]);
        if (counts[i] <= 0) return;
        result += (start[i] * a->phases + phase[i]) * a->result_pitch;
    }
    if (s->phases > 1 || !desk->tap_count) {
        desk->tap_count = 0;
        list_taps(s, desk, phase, 0, (Tap){0});
    }
    if (memcmp(counts, desk->counts, sizeof counts) != 0) {
        memcpy(desk->counts, counts, sizeof counts);
        desk->bundle_count = 0, desk->spot_count = BUNDLE;
        list_spots(s, desk, 0, (Spot){0}, 0);
    }
    tile.results = (char *)tile.results + result * s->element_size;
    tile.tap_count = desk->tap_count, tile.bundle_count = desk->bundle_count;
    s->loops->run[s->kind](&tile);
}

static void run_tile(const Sweep *s, Desk *desk, int64_t index) {
    Position start;
    int64_t weights = 0;
    for (int i = s->rank; i--;) {
        const SweepAxis *a = &s->axes[i];
        int64_t tiles = divide_up(a->places, a->tile);
        start[i] = index % tiles * a->tile;
        index /= tiles;
        weights += start[i] * a->weight_pitch;
    }
    int64_t item = index * s->axes[0].places;
    set_stage(s, desk, item, start);
    Tile tile = {.stage = desk->stage,
                 .results = work_item(s->work, s->results, item),
                 .bundles = desk->bundles,
                 .taps = desk->taps,
                 .step = s->axes[s->rank - 1].phases,
                 .second_stage = s->stage_size,
                 .weight_per_lane = s->weight_per_lane};
    if (s->weights)
        tile.weights = (char *)work_item(s->work, s->weights, item) + weights * s->element_size;
    for (int64_t phase = 0; phase < s->phases; phase++) run_phase(s, desk, tile, start, phase);
}

static void sweep_task(void *data, int64_t task, int worker) {
    const Job *job = data;
    Desk *desk = (Desk *)(job->desks + worker * job->desk_size);
    int64_t first = task * job->tiles_per_task;
    for (int64_t i = first; i < min_i64(first + job->tiles_per_task, job->tiles); i++)
        run_tile(job->sweep, desk, i);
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

    int64_t bundles = aligned(1, sizeof(Desk));
    int64_t taps = bundles + aligned(most_bundles(s), sizeof(Bundle));
    int64_t stage = taps + aligned(s->taps, sizeof(Tap));
    int64_t size =
        stage + aligned(s->stage_size * (s->sources[1] ? 2 : 1), (size_t)s->element_size);
    Buffer *desks = buffer_new(c, (size_t)(workers * size));
    if (!desks) return false;
    Job job = {s, desks->data, size, tiles, tiles_per_task};
    for (char *at = job.desks; at < job.desks + workers * size; at += size)
        *(Desk *)at = (Desk){
            .bundles = (Bundle *)(at + bundles), .taps = (Tap *)(at + taps), .stage = at + stage};
    bool ok = parallel_for(c, tasks, workers, sweep_task, &job);
    buffer_release(desks);
    return ok;
}
