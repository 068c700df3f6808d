/* sweep_plan.c: the size of a sweep's tiles, and the layout of its stage. */
#include "device/cpu/processor.h"
#include "device/cpu/sweep.h"
enum {
    STAGE_BYTES = 128 << 10,
    BATCH_STAGE_BYTES = 32 << 10, /* more planes share no halo, so they stay in the first cache */
    TILE_PRODUCTS = 1 << 22,
    ROW_COST = 256, /* starting a row costs as much as this many bytes of it */
};

int64_t sweep_size(const Sweep *s, const Array *array, int axis) {
    if (axis) return array_size(array, axis - s->rank);
    return s->batch_axis < 0 ? 1 : array->layout.shape.dims[s->batch_axis];
}

int64_t sweep_stride(const Sweep *s, const Array *array, int axis) {
    if (axis) return array_stride(array, axis - s->rank);
    return s->batch_axis < 0 ? 0 : array->layout.strides[s->batch_axis];
}

static void set_tile(const Sweep *s, SweepAxis *a, int64_t tile) {
    int64_t step = sweep_step(s, a), taps = a->window.size;
    int64_t strands = s->transposed ? 1 : min_i64(taps, window_period(a->window));
    int64_t reach = sweep_origin(s, a, (taps - 1) / strands * strands) - sweep_origin(s, a, 0);
    int64_t length = tile + max_i64(reach, -reach) / step;
    bool shares = strands * length < taps * tile;
    a->tile = tile;
    a->strands = shares ? strands : taps;
    a->length = shares ? length : tile;
}

static int64_t filter_pitch(const Sweep *s, const Array *array, int axis) {
    if (!array) return 0;
    return axis ? axis == s->rank - 1 && s->weight_per_lane : sweep_stride(s, array, 0);
}

static void read_axes(Sweep *s) {
    const Routine *routine = &s->work->routine;
    s->rank = 1 + window_rank(routine);
    s->batch_axis = routine->batch_rank - 1;
    while (s->batch_axis >= 0 && s->results->layout.shape.dims[s->batch_axis] == 1) s->batch_axis--;
    int64_t last_taps = window_axis(routine, s->rank - 2).size;
    int64_t channels = s->weights ? array_size(s->weights, -1) / last_taps : 1;
    s->weight_per_lane = channels > 1;
    s->taps = s->phases = 1;
    for (int i = s->rank; i--;) {
        SweepAxis *a = &s->axes[i];
        a->window = i ? window_axis(routine, i - 1) : (WindowAxis){1, 1, 1, 0};
        a->results = sweep_size(s, s->results, i);
        a->phases = s->transposed ? min_i64(a->window.stride, a->results) : 1;
        a->places = divide_up(a->results, a->phases);
        a->result_pitch = sweep_stride(s, s->results, i);
        a->filter_pitch = (Filter){filter_pitch(s, s->weights, i), filter_pitch(s, s->bias, i)};
        a->tap_pitch = s->taps * channels;
        s->taps *= a->window.size;
        s->phases *= a->phases;
        set_tile(s, a, a->places);
    }
}

static int64_t row_pitch(const Sweep *s) {
    int64_t lanes = s->loops->lanes, pitch = divide_up(s->axes[s->rank - 1].length, lanes) * lanes;
    bool crowds_cache = pitch * s->element_size % (8 * CACHE_LINE) == 0;
    return crowds_cache ? pitch + CACHE_LINE / s->element_size : pitch;
}

static bool is_too_large(const Sweep *s) {
    double places = 1, staged = (double)row_pitch(s) * (s->sources[1] ? 2 : 1);
    for (int i = 0; i < s->rank; i++) {
        const SweepAxis *a = &s->axes[i];
        places *= (double)a->tile;
        staged *= (double)(a->strands * (i < s->rank - 1 ? a->length : 1));
    }
    /* The phases take turns at the same lines of the result, which must stay in a cache. */
    staged += places * (double)(s->phases - 1) / 4;
    int64_t room = (s->axes[0].tile > 1 ? BATCH_STAGE_BYTES : STAGE_BYTES) / s->element_size;
    return staged > (double)(room + 4 * s->taps) || places * (double)s->taps > TILE_PRODUCTS;
}

/* The elements that are staged for each place, along one axis. */
static double overhead(const Sweep *s, const SweepAxis *a, bool is_last) {
    int64_t length = a->length + (is_last ? ROW_COST / s->element_size : 0);
    return (double)(a->strands * length) / (double)a->tile;
}

/* Halves the tile where that costs least. That is the batch for as long as it lasts, so the tiles
 * of an item do not depend on how many there are. */
static bool halve_tile(Sweep *s) {
    SweepAxis best;
    int chosen = -1;
    double least = 0;
    for (int i = 0; i < s->rank; i++) {
        SweepAxis a = s->axes[i];
        bool is_last = i == s->rank - 1;
        int64_t unit = is_last ? s->loops->lanes : s->slides && i == s->rank - 2 ? BUNDLE : 1;
        if (a.tile <= unit) continue;
        set_tile(s, &a, divide_up(a.tile, 2 * unit) * unit);
        double loss = overhead(s, &a, is_last) / overhead(s, &s->axes[i], is_last);
        if (chosen < 0 || (chosen && loss < least)) chosen = i, least = loss, best = a;
    }
    if (chosen >= 0) s->axes[chosen] = best;
    return chosen >= 0;
}

/* Whether taps lie a row apart on the stage, and other planes would not fill the bundles better. */
static bool can_slide(const Sweep *s) {
    const SweepAxis *rows = &s->axes[s->rank - 2];
    WindowAxis w = rows->window;
    return s->kind == TILE_SUM && w.stride % w.dilation == 0 && w.size >= 2 * window_period(w) &&
           (rows->places > BUNDLE / 2 || s->axes[0].filter_pitch.weights);
}

void sweep_plan(Sweep *s) {
    s->loops = loops.window[s->results->dtype];
    s->element_size = (int64_t)dtype_size(s->results->dtype);
    read_axes(s);
    s->slides = can_slide(s);
    while (is_too_large(s) && halve_tile(s)) continue;
    int64_t size = 1;
    for (int i = s->rank; i--;) {
        s->axes[i].pitch = size;
        size *= i == s->rank - 1 ? row_pitch(s) : s->axes[i].length;
    }
    for (int i = s->rank; i--;) {
        s->axes[i].strand_pitch = size;
        size *= s->axes[i].strands;
    }
    /* Idle lanes and spots read past the end. */
    s->stage_size = size + s->loops->lanes + s->slides * (BUNDLE - 1) * row_pitch(s);
}

bool sweep_in_place(Sweep *s) {
    for (int i = 0; i < s->rank; i++) {
        SweepAxis *a = &s->axes[i];
        a->pitch = a->window.stride * sweep_stride(s, s->sources[0], i);
        a->strand_pitch = a->window.dilation * sweep_stride(s, s->sources[0], i);
    }
    return s->axes[s->rank - 1].pitch == 1 && !s->transposed;
}
