#include "device/cpu/slab.h"

static SlabAxis lay_axis(const Slide *s, int64_t outputs, bool planes_for_taps) {
    int64_t common = common_divisor(s->stride, s->dilation), shift = s->dilation / common;
    int64_t phases = min_i64(s->taps, s->stride / common);
    if (planes_for_taps || shift > outputs) phases = s->taps;
    return (SlabAxis){outputs, phases, shift, outputs + (s->taps - 1) / phases * shift, 0};
}

static int64_t places_of(const Slab *slab, const int64_t *sizes) {
    int64_t places = 1;
    for (int i = 0; i < SLIDES; i++) places += (sizes[i] - 1) * slab->axes[i].pitch;
    return places;
}

/* Gives the cycles that it will take for each channel. */
static double lay(Slab *slab, int64_t outputs, Axes planes_for_taps, double cycles, int64_t width) {
    enum { LONG_ROW = 128, CACHED_CHANNEL = 1 << 14, CYCLES_PER_ROW = 4 };
    const Slide *slides = slab->v.axes;
    int64_t pitch = 1, planes = 1, sizes[SLIDES];
    slab->patches = 1;
    for (int i = SLIDES; i--;) {
        bool shares_rows = i == COLUMNS && slides[ROWS].taps > 1 && slides[ROWS].outputs > 1;
        sizes[i] =
            even_share(slides[i].outputs, shares_rows ? min_i64(outputs, LONG_ROW) : outputs);
        slab->axes[i] = lay_axis(&slides[i], sizes[i], has_axis(planes_for_taps, i));
        slab->axes[i].pitch = pitch;
        outputs /= sizes[i];
        pitch *= slab->axes[i].extent;
        planes *= slab->axes[i].phases;
        slab->patches *= divide_up(slides[i].outputs, sizes[i]);
    }
    slab->plane = pitch;
    slab->channel = odd_pitch(planes * pitch);
    slab->places = round_up(places_of(slab, sizes), width);
    double each = slides[COLUMNS].stride > 2 ? 1 : 0.25 * (double)slides[COLUMNS].stride;
    each += CYCLES_PER_ROW / (double)slab->axes[COLUMNS].extent;
    double copying = (double)slab->channel * (slab->channel > CACHED_CHANNEL ? 8 * each : each);
    int64_t computed = places_of(slab, sizes) + width / 2;
    return (double)slab->patches * ((double)computed * cycles + copying);
}

Slab slab_plan(const Convolution *v, int64_t outputs, double cycles, int64_t width) {
    Axes windowed = 0;
    for (int i = 0; i < SLIDES; i++) windowed |= (Axes)(v->axes[i].taps > 1) << i;
    Slab best = {.v = *v}, other = best;
    double least = lay(&best, outputs, 0, cycles, width);
    for (int64_t eighths = 8; eighths >= 5; eighths--) {
        for (Axes axes = 0; axes <= windowed; axes++) {
            if (axes & ~windowed) continue;
            double cost = lay(&other, outputs * eighths / 8, axes, cycles, width);
            if (cost < least) least = cost, best = other;
        }
        if (best.patches == 1) break;
    }
    return best;
}

Patch slab_patch(const Slab *slab, int64_t index) {
    Patch patch;
    for (int i = SLIDES; i--;) {
        int64_t all = slab->v.axes[i].outputs, each = slab->axes[i].outputs;
        patch.start[i] = index % divide_up(all, each) * each;
        patch.size[i] = min_i64(each, all - patch.start[i]);
        index /= divide_up(all, each);
    }
    patch.places = places_of(slab, patch.size);
    return patch;
}

void slab_list_taps(const Slab *slab, int64_t channels, int64_t *offsets) {
    int64_t taps = convolution_taps(&slab->v);
    for (int64_t tap = 0; channels && tap < taps; tap++) {
        int64_t rest = tap, plane = slab->plane, offset = 0;
        for (int i = SLIDES; i--;) {
            const SlabAxis *a = &slab->axes[i];
            int64_t t = rest % slab->v.axes[i].taps;
            offset += t % a->phases * plane + t / a->phases * a->shift * a->pitch;
            rest /= slab->v.axes[i].taps;
            plane *= a->phases;
        }
        for (int64_t i = 0; i < channels; i++) offsets[i * taps + tap] = offset + i * slab->channel;
    }
}

typedef struct {
    const Slab *slab;
    const Operands *o;
    const Patch *patch;
    int64_t channels;
    int64_t counts[SLIDES], steps[SLIDES];
} Filling;

static void fill_sheet(const Filling *f, char *to, char *from) {
    const Slab *slab = f->slab;
    int64_t size = f->o->size, pitch = slab->axes[ROWS].pitch, channel = slab->v.x.channel;
    int64_t rows = f->counts[ROWS], columns = f->counts[COLUMNS];
    if (channel == 1 && f->channels >= 4) {
        enum { RUN = 16 }; /* so few columns that their lines stay in the cache until used up */
        for (int64_t r = 0; r < rows; r++) {
            Plane planes = {to + r * pitch * size, slab->channel * size, size};
            Plane pixels = {from + r * f->steps[ROWS] * size, size, f->steps[COLUMNS] * size};
            for (int64_t i = 0; i < columns; i += RUN) {
                for (int64_t next = i + RUN; next < i + 2 * RUN; next++)
                    for (int64_t at = 0; at < f->channels * size; at += 64)
                        __builtin_prefetch(plane_at(pixels, 0, next).data + at);
                mover((size_t)size)
                    ->copy(plane_at(planes, 0, i), plane_at(pixels, 0, i), f->channels,
                           min_i64(RUN, columns - i));
            }
        }
    } else {
        f->o->loops->fetch((Brick){to, slab->channel, pitch, 1},
                           (Brick){from, channel, f->steps[ROWS], f->steps[COLUMNS]}, f->channels,
                           rows, columns);
    }
}

/* For each phase of this axis and of those before it, whose planes are `plane` apart. */
static void fill_phases(Filling *f, int axis, int64_t plane, char *to, char *from) {
    const SlabAxis *axes = f->slab->axes;
    int64_t size = f->o->size;
    if (axis < 0) {
        for (int64_t i = 0; i < f->counts[IMAGES]; i++)
            for (int64_t j = 0; j < f->counts[LAYERS]; j++)
                fill_sheet(f, to + (i * axes[IMAGES].pitch + j * axes[LAYERS].pitch) * size,
                           from + (i * f->steps[IMAGES] + j * f->steps[LAYERS]) * size);
        return;
    }
    const Slide *s = &f->slab->v.axes[axis];
    const SlabAxis *a = &axes[axis];
    for (int64_t phase = 0; phase < a->phases; phase++) {
        int64_t at = f->patch->start[axis] * s->stride + phase * s->dilation - s->before;
        int64_t extent = f->patch->size[axis] + (s->taps - 1 - phase) / a->phases * a->shift;
        int64_t first = at < 0 ? divide_up(-at, s->stride) : 0;
        int64_t end = at < s->inputs ? min_i64(extent, divide_up(s->inputs - at, s->stride)) : 0;
        if (first >= end) continue;
        f->counts[axis] = end - first;
        f->steps[axis] = end - first > 1 ? s->stride * s->x_step : 0;
        fill_phases(f, axis - 1, plane * a->phases, to + (phase * plane + first * a->pitch) * size,
                    from + (at + first * s->stride) * s->x_step * size);
    }
}

void slab_fill(const Slab *slab, const Operands *o, const Patch *patch, char *to, int64_t group,
               int64_t first, int64_t channels) {
    const Convolution *v = &slab->v;
    Filling filling = {slab, o, patch, .channels = channels};
    fill_phases(&filling, COLUMNS, slab->plane, to,
                o->x + (v->x.start + group * v->x.group + first * v->x.channel) * o->size);
}

Sheet slab_sheet(const Slab *slab, const Patch *patch, int64_t index) {
    int64_t at[SLIDES] = {index / patch->size[LAYERS], index % patch->size[LAYERS]};
    Sheet sheet = {0, slab->v.y.start};
    for (int i = 0; i < SLIDES; i++) {
        sheet.place += at[i] * slab->axes[i].pitch;
        sheet.y += (patch->start[i] + at[i]) * slab->v.axes[i].y_step;
    }
    return sheet;
}

int64_t filters_per_task(const Slab *slab, const Operands *o, int64_t most, int workers) {
    int64_t filters = slab->v.filters, others = slab->v.groups * slab->patches;
    int64_t shares = divide_up(filters, most), height = o->loops->height;
    while (others * shares < 6 * (int64_t)workers && others * shares % workers &&
           filters / shares >= 2 * height)
        shares++;
    return min_i64(filters, round_up(divide_up(filters, shares), height));
}
