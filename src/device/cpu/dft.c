#include "device/cpu/dft.h"

#include <math.h>
#include <string.h>

#include "device/cpu/band.h"

enum {
    LONGEST_SHORT = 1 << 16,
    LARGEST_EASY_PRIME = 31,
    RUN = 32, /* elements whose turns come from one entry of a table */
    STRETCH = 1 << 13,
};

static const Factor ONE = {1, 0};

/* Lengths */

static bool is_easy(int64_t length) {
    for (int factor = 2; factor <= LARGEST_EASY_PRIME && length > 1; factor++)
        while (length % factor == 0) length /= factor;
    return length == 1;
}

/* FFTW is fastest with few odd factors. */
static int64_t easy_length_from(int64_t least) {
    int64_t power = (int64_t)1 << (64 - __builtin_clzll((uint64_t)least - 1));
    if (least <= power / 8 * 5) return power / 8 * 5;
    return least <= power / 4 * 3 ? power / 4 * 3 : power;
}

static int64_t divisor_near_root(int64_t length) {
    int64_t divisor = (int64_t)sqrt((double)length);
    while (length % divisor) divisor--;
    return divisor;
}

/* The two rounds of a long transform. The first transforms each column of the input, turns it, and
 * makes it a row of the result. The second transforms the columns of that where they lie. */

typedef struct {
    const Dft *dft;
    char *out;
    const char *in;
    double scale;
} Round;

static int64_t band_width(const Dft *d) { return BAND_BYTES / d->size; }

/* Room for a band, and for one row more. */
static Plane stage_of(const Dft *d, int worker) {
    return (Plane){d->scratch->data + worker * d->scratch_each, dft_pitch(d, d->columns), d->size};
}

static void first_round(void *job, int64_t band, int worker) {
    const Round *r = job;
    const Dft *d = r->dft;
    int64_t first = band * band_width(d), count = min_i64(band_width(d), d->columns - first);
    Plane stage = stage_of(d, worker), in = {(char *)r->in, d->size, d->columns * d->size};
    copy_band(plane_at(stage, 1, 0), plane_at(in, first, 0), d->size, count, d->rows);
    for (int64_t i = 0, column = first; i < count; i++, column++) {
        Factor turns[RUN];
        for (int k = 0; k < RUN && k < d->rows; k++)
            factor_put(d->dtype, turns, k, root(&d->turns, column * k));
        d->down.execute(d->down.plan, plane_at(stage, i + 1, 0).data, stage.data);
        for (int64_t k = 0; k < d->rows; k += RUN)
            d->loops->multiply(r->out + (column * d->rows + k) * d->size, stage.data + k * d->size,
                               false, (char *)turns, root(&d->turns, column * k),
                               min_i64(RUN, d->rows - k));
    }
}

static void second_round(void *job, int64_t band, int worker) {
    const Round *r = job;
    const Dft *d = r->dft;
    int64_t first = band * band_width(d), count = min_i64(band_width(d), d->rows - first);
    Plane stage = stage_of(d, worker), out = {r->out + first * d->size, d->size, d->rows * d->size};
    copy_band(plane_at(stage, 1, 0), out, d->size, count, d->columns);
    for (int64_t i = 0; i < count; i++)
        dft_run_short(d, plane_at(stage, i, 0).data, plane_at(stage, i + 1, 0).data, r->scale);
    copy_band(out, stage, d->size, count, d->columns);
}

static bool run_easy(Ctx *c, const Dft *d, char *out, const char *in, double scale) {
    if (!d->is_long) {
        dft_run_short(d, out, in, scale);
        return true;
    }
    Round round = {d, out, in, scale};
    return dft_share(c, d, divide_up(d->columns, band_width(d)), first_round, &round) &&
           dft_share(c, d, divide_up(d->rows, band_width(d)), second_round, &round);
}

/* Bluestein: jk = (j^2 + k^2 - (k - j)^2) / 2, so with the chirp w[j] = exp(sign pi i j^2 / length)
 * the transform of x is w times the convolution of x * w with conj(w). Conjugates let one plan go
 * both ways. */

typedef struct {
    const Dft *dft;
    char *out;
    const char *a, *b;
    bool conjugate;
    Factor factor;
    int64_t count, padded;
} Modulation;

static void modulate_stretch(void *job, int64_t index, int worker) {
    (void)worker;
    const Modulation *m = job;
    int64_t first = index * STRETCH, size = m->dft->size, at = first * size;
    int64_t all = min_i64(STRETCH, m->padded - first);
    int64_t count = max_i64(min_i64(all, m->count - first), 0);
    if (count)
        m->dft->loops->multiply(m->out + at, m->a + at, m->conjugate, m->b + at, m->factor, count);
    memset(m->out + at + count * size, 0, (size_t)((all - count) * size));
}

/* The product of `count` elements, and zeros up to `padded`. */
static bool modulate(Ctx *c, Modulation m) {
    return dft_share(c, m.dft, divide_up(m.padded, STRETCH), modulate_stretch, &m);
}

static char *filter_of(const Dft *d) { return d->chirp->data + dft_pitch(d, d->length); }

/* The first of two rows of the padded length. */
static char *spare_rows(const Dft *d, int worker) {
    return d->scratch->data + (d->is_long ? d->workers : worker) * d->scratch_each;
}

bool dft_run_in_steps(Ctx *c, const Dft *d, int worker, char *out, const char *in, double scale) {
    if (!d->chirp) return run_easy(c, d, out, in, scale);
    char *u = spare_rows(d, worker), *v = u + dft_pitch(d, d->padded), *chirp = d->chirp->data;
    int64_t n = d->length, padded = d->padded;
    Factor last = {scale / (double)padded, 0};
    return modulate(c, (Modulation){d, u, in, chirp, false, ONE, n, padded}) &&
           run_easy(c, d, v, u, 1) &&
           modulate(c, (Modulation){d, v, v, filter_of(d), true, ONE, padded, padded}) &&
           run_easy(c, d, u, v, 1) && modulate(c, (Modulation){d, out, u, chirp, true, last, n, n});
}

/* The chirp is laid both ways around a ring, so its transform is the conjugate of conj(w)'s. */
static bool make_chirp(Ctx *c, Dft *d, int sign) {
    Roots roots;
    int64_t n = d->length;
    d->chirp = buffer_new(c, (size_t)(dft_pitch(d, n) + d->padded * d->size));
    if (!d->chirp || !roots_make(c, &roots, 2 * n, sign)) return false;
    char *ring = spare_rows(d, 0);
    for (int64_t j = 0, square = 0; j < n; j++) {
        Factor w = root(&roots, square);
        factor_put(d->dtype, d->chirp->data, j, w);
        factor_put(d->dtype, ring, j, w);
        if (j) factor_put(d->dtype, ring, d->padded - j, w);
        square += 2 * j + 1;
        if (square >= 2 * n) square -= 2 * n;
    }
    memset(ring + n * d->size, 0, (size_t)((d->padded - 2 * n + 1) * d->size));
    roots_free(&roots);
    return run_easy(c, d, filter_of(d), ring, 1);
}

bool dft_make(Ctx *c, Dft *d, DType dtype, int64_t length, int sign, int64_t count) {
    *d = (Dft){dtype, loops.fourier[dtype], length, (int64_t)dtype_size(dtype),
               .padded = is_easy(length) ? length : easy_length_from(2 * length - 1)};
    d->is_long = d->padded > LONGEST_SHORT;
    d->rows = d->is_long ? divisor_near_root(d->padded) : 1;
    d->columns = d->padded / d->rows;
    d->workers = workers_for((8 * (double)d->padded + 100) * (double)count);
    if (!d->is_long) d->workers = (int)min_i64(d->workers, count);

    int64_t spare = d->padded > length ? 2 * dft_pitch(d, d->padded) : 0;
    d->scratch_each = d->is_long ? (band_width(d) + 1) * dft_pitch(d, d->columns) : spare;
    d->scratch = buffer_new(c, (size_t)(d->workers * d->scratch_each + (d->is_long ? spare : 0)));
    return d->scratch && fftw_prepare(c, dtype, (int)d->columns, sign, &d->across) &&
           (!d->is_long || (fftw_prepare(c, dtype, (int)d->rows, sign, &d->down) &&
                            roots_make(c, &d->turns, d->padded, sign))) &&
           (!spare || make_chirp(c, d, sign));
}

void dft_free(Dft *d) {
    roots_free(&d->turns);
    buffer_release(d->chirp);
    buffer_release(d->scratch);
}
