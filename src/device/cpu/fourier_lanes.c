/* fourier_lanes.c: transforms short lines side by side, as the columns of a band that stays in
 * cache. Every step is then arithmetic on whole vectors, whatever the factors of the length. */
#include <string.h>

#include "base/threads.h"
#include "device/cpu/band.h"
#include "device/cpu/bypass.h"
#include "device/cpu/fourier.h"
#include "device/cpu/roots.h"

enum {
    MOST_POINTS = 1024,
    MOST_BINARY_POINTS = 64, /* FFTW is as fast on a higher power of two, with no transposing */
    MOST_STEPS = 6,
    MOST_GROUPS = 16,
    USUAL_BAND_BYTES = 1 << 13,
    TASK_BYTES = 1 << 18,
};

typedef struct {
    const Fourier *f;
    int radices[MOST_STEPS + 1]; /* and then 0 */
    int64_t group, abreast;      /* the most lines of a group, and groups of a band */
    bool fetches_source, fetches_target;
    int turns; /* that the steps of a full band give to fetching */
    int64_t band_bytes, table_bytes;
    Buffer *room; /* every power of the length's root, and then two bands for each worker */
} Lanes;

typedef struct {
    char *now, *next; /* its matrix, and room for whatever is next made of that */
    int64_t columns, pitch;
    LineGroup groups[MOST_GROUPS];
    int count;
} Band;

static void advance(Band *b) {
    char *spent = b->now;
    b->now = b->next, b->next = spent;
}

/* Copying */

/* The lines from a column on, in a matrix of elements of `size`. */
static Plane columns_from(const Band *b, char *matrix, int64_t size, int64_t column) {
    return (Plane){matrix + column * size, size, b->columns * size};
}

static void copy_lines(Plane to, Plane from, int64_t size, int64_t lines, int64_t count) {
    if (from.row == size && lines > 1) {
        mover((size_t)size)->copy(plane_flipped(to), plane_flipped(from), count, lines);
    } else {
        copy_turning(to, from, size, lines, count);
    }
}

/* Real lines that cannot be copied as pairs go by way of a matrix for each part. */
static void load(const Fourier *f, Band *b) {
    bool has_pairs = f->from_real && f->is_paired;
    bool is_whole =
        !f->from_real || (has_pairs && b->groups->source.column == f->size / 2 && f->own % 2 == 0);
    int64_t size = is_whole ? f->size : f->size / 2, pitch = b->columns * size;
    int64_t rows = f->to_real ? f->taken : f->points;
    for (int part = 0; part <= !is_whole; part++) {
        char *matrix = b->now + part * rows * pitch;
        int64_t filled = has_pairs ? (f->own + 1 - part) / 2 : part ? 0 : f->own, column = 0;
        memset(matrix + filled * pitch, 0, (size_t)((rows - filled) * pitch));
        for (const LineGroup *g = b->groups; filled && g < b->groups + b->count;
             column += g++->count) {
            Plane from = plane_at(g->source, 0, part);
            if (has_pairs) from.column *= 2;
            copy_lines(columns_from(b, matrix, size, column), from, size, g->count, filled);
        }
    }
    if (is_whole) return;
    f->loops->zip(b->next, b->now, rows * b->columns);
    advance(b);
}

static void store(const Fourier *f, Band *b) {
    bool is_whole = !f->to_real || f->is_paired;
    int64_t size = is_whole ? f->size : f->size / 2, column = 0;
    int64_t rows = f->to_real ? f->points : f->given, bytes = rows * size;
    if (!is_whole) {
        f->loops->unzip(b->next, b->now, rows * b->columns);
        advance(b);
    }
    for (const LineGroup *g = b->groups; g < b->groups + b->count; column += g++->count) {
        Plane to = {g->target.data, g->target.row, size}, relay = {b->next, bytes, size};
        copy_turning(f->is_large ? relay : to, columns_from(b, b->now, size, column), size,
                     g->count, rows);
        int64_t adjoining = to.row == bytes ? g->count : 1;
        for (int64_t i = 0; f->is_large && i < g->count; i += adjoining)
            bypass_copy(to.data + i * to.row, relay.data + i * bytes, (size_t)(adjoining * bytes),
                        relay.data);
    }
}

/* The lines that lie after the band's last group, and that group's targets. */
static void look_ahead(const Lanes *l, const Band *b, Lookahead *ahead) {
    const Fourier *f = l->f;
    const LineGroup *last = &b->groups[b->count - 1];
    int size = (int)f->size, count = (int)last->count;
    ahead->count = 0;
    if (l->fetches_source)
        lookahead_add_plane(ahead, plane_at(last->source, count, 0), size >> f->from_real,
                            (int)l->group, (int)f->own, l->turns);
    if (l->fetches_target)
        lookahead_add_plane(ahead, last->target, size >> f->to_real, count, (int)f->given,
                            l->turns);
}

/* Arithmetic */

/* Completes spectra from their first halves. */
static void mirror(const Fourier *f, const Band *b) {
    for (int64_t k = 1; 2 * k < f->length; k++)
        f->loops->scale(b->now + (f->length - k) * b->pitch, b->now + k * b->pitch, (Factor){1, -1},
                        b->columns);
}

static void transform(const Lanes *l, Band *b, Lookahead *ahead) {
    const Fourier *f = l->f;
    const char *roots = l->room->data;
    if (f->to_real && f->is_paired) {
        f->loops->untangle_columns(b->now, f->points, b->pitch, roots, 1, f->scale);
    } else if (f->to_real) {
        for (int64_t i = 0; i < b->columns; i++)
            factor_put(f->dtype, b->now, i, (Factor){factor_at(f->dtype, b->now, i).re, 0});
        mirror(f, b);
    }
    int64_t done = 1, rest = f->points;
    for (const int *radix = l->radices; *radix; done *= *radix++, advance(b))
        f->loops->butterflies(b->next, b->now, *radix, rest /= *radix, done * b->pitch, roots,
                              done << f->is_paired, ahead);
    if (f->from_real && f->is_paired) {
        f->loops->untangle_columns(b->now, f->points, b->pitch, roots, -1, f->scale);
        if (f->given > f->points + 1) mirror(f, b);
    } else if (!f->is_paired && f->scale != 1) {
        f->loops->scale(b->now, b->now, (Factor){f->scale, f->scale}, f->given * b->columns);
    }
}

/* Groups */

static int64_t pitch_for(const Fourier *f, int64_t lines) {
    return round_up(lines * f->size, CACHE_LINE);
}

/* Of the one `rank`, if there is one, or else of the whole batch. */
static LineGroup group_at(const Lanes *l, const LineGroup *rank, int64_t index) {
    if (!rank) return fourier_group(l->f, l->group, index);
    int64_t first = index * l->group;
    return (LineGroup){plane_at(rank->source, first, 0), plane_at(rank->target, first, 0),
                       min_i64(l->group, rank->count - first)};
}

static void transform_groups(const Lanes *l, int worker, const LineGroup *rank, int64_t at,
                             int64_t end) {
    const Fourier *f = l->f;
    Band b;
    b.now = l->room->data + l->table_bytes + 2 * worker * l->band_bytes;
    b.next = b.now + l->band_bytes;
    while (at < end) {
        int64_t lines = 0;
        b.count = 0;
        do {
            b.groups[b.count] = group_at(l, rank, at++);
            lines += b.groups[b.count++].count;
        } while (b.count < l->abreast && at < end);
        b.pitch = pitch_for(f, lines), b.columns = b.pitch / f->size;
        /* What was left in an idle lane might be subnormal, and slow. */
        if (lines < b.columns) memset(b.now, 0, (size_t)((f->points + 1) * b.pitch));
        Lookahead ahead;
        look_ahead(l, &b, &ahead);
        load(f, &b);
        transform(l, &b, &ahead);
        store(f, &b);
    }
}

/* False if a factor is too large. */
static bool factorise(int64_t points, int *radices) {
    while (points > 1) {
        int radix = points % 8 == 0 && points % 32 != 16 ? 8 : points % 4 == 0 ? 4 : 2;
        while (points % radix) radix++;
        if (radix > LARGEST_RADIX) return false;
        points /= *radices++ = radix;
    }
    *radices = 0;
    return true;
}

bool fourier_suits_lanes(int64_t points) {
    return points <= (points & (points - 1) ? MOST_POINTS : MOST_BINARY_POINTS) &&
           factorise(points, (int[MOST_STEPS + 1]){0});
}

/* For bands that take from up to so many `ranks`. Release the room afterwards in any case. */
static bool make_lanes(Ctx *c, Lanes *l, const Fourier *f, int64_t ranks, int workers) {
    int64_t usual = max_i64(USUAL_BAND_BYTES / (f->points * f->size) / LEAST_SIDE, 1) * LEAST_SIDE;
    *l = (Lanes){f, .group = min_i64(usual, f->across), .fetches_source = true,
                 .fetches_target = !f->is_large, .turns = 1};
    factorise(f->points, l->radices);
    l->abreast = min_i64(min_i64(usual / l->group, ranks), MOST_GROUPS);
    l->band_bytes =
        (max_i64(f->points, f->to_real ? 0 : f->given) + 1) * pitch_for(f, l->abreast * l->group);
    for (const int *radix = l->radices; *radix; radix++)
        l->turns += (int)(f->points * pitch_for(f, l->group) / CACHE_LINE) / *radix;
    l->table_bytes = pitch_for(f, f->length);
    l->room = buffer_new(c, (size_t)(l->table_bytes + 2 * workers * l->band_bytes));
    Roots roots;
    if (!l->room || !roots_make(c, &roots, f->length, f->sign)) return false;
    for (int64_t k = 0; k < f->length; k++) factor_put(f->dtype, l->room->data, k, root(&roots, k));
    roots_free(&roots);
    return true;
}

/* Lines */

typedef struct {
    Lanes lanes;
    int64_t groups, each;
} Lines;

static void transform_lines(void *job, int64_t index, int worker) {
    const Lines *j = job;
    transform_groups(&j->lanes, worker, NULL, index * j->each,
                     min_i64((index + 1) * j->each, j->groups));
    bypass_end();
}

bool fourier_in_lanes(Ctx *c, const Fourier *f) {
    int64_t lines = work_item_count(f->work);
    int workers = workers_for(4 * (double)f->points * (double)lines);
    Lines j;
    if (make_lanes(c, &j.lanes, f, lines / f->across, workers)) {
        j.groups = fourier_group_count(f, j.lanes.group);
        j.each = j.lanes.abreast * divide_up(TASK_BYTES, j.lanes.band_bytes);
        j.each = min_i64(j.each, divide_up(j.groups, workers));
        parallel_for(c, divide_up(j.groups, j.each), workers, transform_lines, &j);
    }
    buffer_release(j.lanes.room);
    return !failed(c);
}

/* Planes */

typedef struct {
    Lanes rounds[2];
    Buffer *between; /* a plane for each worker */
    int64_t pitch, planes, each;
} Planes;

static Plane plane_of(const Work *work, const Array *array, int64_t item) {
    int64_t size = (int64_t)dtype_size(array->dtype);
    return (Plane){work_item(work, array, item), array_stride(array, -2) * size,
                   array_stride(array, -1) * size};
}

static void transform_planes(void *job, int64_t index, int worker) {
    const Planes *j = job;
    const Fourier *f = j->rounds[0].f;
    const Work *work = f->work;
    Plane between = {j->between->data + worker * f->across * j->pitch, j->pitch, f->size};
    for (int64_t i = index * j->each; i < min_i64((index + 1) * j->each, j->planes); i++) {
        LineGroup ranks[] = {{plane_of(work, work->in, i), between, f->across},
                             {plane_flipped(between), plane_of(work, &work->out, i), f->given}};
        for (int r = 0; r < 2; r++)
            transform_groups(&j->rounds[r], worker, &ranks[r], 0,
                             divide_up(ranks[r].count, j->rounds[r].group));
    }
    bypass_end();
}

bool fourier_planes_in_lanes(Ctx *c, const Fourier *first, const Fourier *second) {
    /* An odd number of cache lines keeps the rows out of the same sets. */
    Planes j = {.pitch = pitch_for(first, first->given) | CACHE_LINE,
                .planes = work_item_count(first->work)};
    int64_t bytes = first->across * j.pitch;
    int workers = (int)min_i64(workers_for((double)bytes * (double)j.planes), j.planes);
    j.each = min_i64(divide_up(TASK_BYTES, bytes), divide_up(j.planes, workers));
    if (make_lanes(c, &j.rounds[0], first, 1, workers) &&
        make_lanes(c, &j.rounds[1], second, 1, workers) &&
        (j.between = buffer_new(c, (size_t)(workers * bytes)))) {
        j.rounds[0].fetches_target = j.rounds[1].fetches_source = false;
        parallel_for(c, divide_up(j.planes, j.each), workers, transform_planes, &j);
    }
    buffer_release(j.between);
    buffer_release(j.rounds[0].room);
    buffer_release(j.rounds[1].room);
    return !failed(c);
}
