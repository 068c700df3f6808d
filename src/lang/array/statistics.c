#include "lang/array/statistics.h"

#include <math.h>
#include <string.h>

#include "lang/array/array.h"
#include "plan/engine.h"

/* `filler` wherever `finite`, unless that is NULL, is false. Takes `t`. */
static Tensor *masked(Ctx *c, Tensor *t, Tensor *finite, double filler) {
    if (!t || !finite) return t;
    Tensor *other = tensor_scalar(c, t->dtype, scalar_from_double(t->dtype, filler));
    tensor_replace(&t, tensor_map(c, OP_where, (Tensor *[]){finite, t, other}));
    tensor_release(other);
    return t;
}

/* Takes `t`. */
static bool fold_to_scalar(Ctx *c, Tensor *t, Fold fold, Scalar *result) {
    bool ok = t && tensor_replace(&t, tensor_reduce(c, fold, t, all_axes(t->rank), false)) &&
              tensor_item(c, t, result);
    tensor_release(t);
    return ok;
}

/* Takes `terms`. */
static bool finite_mean(Ctx *c, Tensor *terms, Tensor *finite, int64_t count, double *mean) {
    Scalar total = {0};
    bool ok = fold_to_scalar(c, masked(c, terms, finite, 0), FOLD_SUM, &total);
    *mean = total.f64 / (double)count;
    return ok;
}

static bool count_non_finite(Ctx *c, Tensor *t, Tensor *finite, Statistics *s) {
    Scalar finites, nans;
    if (!fold_to_scalar(c, tensor_retain(finite), FOLD_SUM, &finites) ||
        !fold_to_scalar(c, tensor_unary(c, OP_isnan, t), FOLD_SUM, &nans))
        return false;
    s->finite = finites.i64;
    s->nans = nans.i64;
    s->infinities = t->size - s->finite - s->nans;
    return true;
}

/* Brings values to about 1, where their squares and their range neither overflow nor vanish. */
static double scale_for(double min, double max) {
    return ldexp(1, -ilogb(fmax(fmax(-min, max), 0x1p-1000)));
}

/* The three folds are made together, so that a large array is read once for all. */
static bool find_range_and_mean(Ctx *c, Tensor *t, Tensor *finite, Statistics *s) {
    static const Fold kinds[] = {FOLD_MIN, FOLD_MAX, FOLD_SUM};
    Tensor *folds[] = {masked(c, tensor_retain(t), finite, INFINITY),
                       masked(c, tensor_retain(t), finite, -INFINITY),
                       masked(c, tensor_cast(c, t, DT_F64), finite, 0)};
    for (size_t i = 0; i < COUNT_OF(folds); i++)
        tensor_replace(&folds[i], tensor_reduce(c, kinds[i], folds[i], all_axes(t->rank), false));
    Scalar total = {0};
    bool ok = !failed(c) && tensor_item(c, folds[0], &s->min) &&
              tensor_item(c, folds[1], &s->max) && tensor_item(c, folds[2], &total);
    s->mean = total.f64 / (double)s->finite;
    for (size_t i = 0; i < COUNT_OF(folds); i++) tensor_release(folds[i]);
    return ok;
}

static bool find_spread(Ctx *c, Tensor *t, Tensor *finite, Statistics *s) {
    double min = scalar_to_double(s->dtype, s->min), max = scalar_to_double(s->dtype, s->max);
    if (min == max) {
        s->mean = min;
        return true;
    }
    double scale = scale_for(min, max);
    double mean = s->mean * scale, variance = 0;
    Tensor *scaled = with_number(c, OP_multiply, tensor_cast(c, t, DT_F64), value_float(scale));
    if (!isfinite(mean)) finite_mean(c, tensor_retain(scaled), finite, s->finite, &mean);
    Tensor *squares = with_number(c, OP_subtract, scaled, value_float(mean));
    tensor_replace(&squares, tensor_unary(c, OP_square, squares));
    finite_mean(c, squares, finite, s->finite, &variance);
    s->mean = mean / scale;
    s->std = sqrt(variance) / scale;
    return !failed(c);
}

/* A finite sum proves that every element is finite, which spares most arrays the masking. */
static bool describe(Ctx *c, Tensor *t, Statistics *s) {
    *s = (Statistics){.finite = t->size, .dtype = t->dtype};
    if (t->size == 0) return true;
    if (!find_range_and_mean(c, t, NULL, s)) return false;
    if (isfinite(s->mean)) return find_spread(c, t, NULL, s);
    Tensor *finite = tensor_unary(c, OP_isfinite, t);
    bool ok =
        finite && count_non_finite(c, t, finite, s) &&
        (s->finite == 0 || (find_range_and_mean(c, t, finite, s) && find_spread(c, t, finite, s)));
    tensor_release(finite);
    return ok;
}

static Tensor *as_real_on_host(Ctx *c, Tensor *t) {
    bool is_complex = dtype_kind(t->dtype) == KIND_COMPLEX;
    /* The sums are in f64, which not every device has. */
    const Site *host = engine_find_site(c, "cpu");
    if (!host) return NULL;
    Tensor *real = engine_site_of(c, t) == host ? tensor_retain(t) : tensor_to(c, t, host);
    /* Some narrow floats have no infinity to mask with. */
    tensor_replace(&real, is_complex ? tensor_unary(c, OP_abs, real)
                                     : tensor_cast(c, real, dtype_standard(t->dtype)));
    return real;
}

bool statistics_of(Ctx *c, Tensor *t, Statistics *s) {
    Tensor *real = as_real_on_host(c, t);
    bool ok = real && describe(c, real, s);
    tensor_release(real);
    return ok;
}

/* Takes a byte for each element: its bin, or a greater number. A sweep for each bin over a block
 * that is in the cache becomes vector code, which one sweep that indexes the counts would not. */
static bool tally(Ctx *c, void *state, const void *bytes, size_t size) {
    enum { LANES = 16, BLOCK = UINT8_MAX * LANES };
    typedef uint8_t Lanes __attribute__((vector_size(LANES)));
    (void)c;
    Histogram *h = state;
    const uint8_t *at = bytes, *end = at + size;
    for (; end - at >= BLOCK; at += BLOCK) {
        for (int bin = 0; bin < h->bins; bin++) {
            Lanes hits = {0}, own = hits + (uint8_t)bin, next;
#pragma GCC unroll 5
            for (size_t i = 0; i < BLOCK; i += LANES) {
                memcpy(&next, at + i, LANES);
                hits -= (Lanes)(next == own);
            }
            for (int lane = 0; lane < LANES; lane++) h->counts[bin] += hits[lane];
        }
    }
    for (; at < end; at++)
        if (*at < h->bins) h->counts[*at]++;
    return true;
}

bool histogram_of(Ctx *c, Tensor *t, const Statistics *of, Histogram *h) {
    *h = (Histogram){.bins = of->finite > 0, .counts = {of->finite}};
    double min = scalar_to_double(of->dtype, of->min), max = scalar_to_double(of->dtype, of->max);
    if (!of->finite || min == max) return true;
    bool is_few = dtype_kind(of->dtype) != KIND_FLOAT && max - min < HISTOGRAM_BINS;
    *h = (Histogram){.bins = is_few ? (int)(max - min) + 1 : HISTOGRAM_BINS};
    double scale = scale_for(min, max);
    bool fits_f32 = (of->dtype == DT_F32 || dtype_size(of->dtype) <= 2) && isnormal((float)scale);
    Tensor *real = as_real_on_host(c, t);
    Tensor *finite = of->finite < t->size ? tensor_unary(c, OP_isfinite, real) : NULL;
    Tensor *bins = tensor_cast(c, real, fits_f32 ? DT_F32 : DT_F64);
    bins = with_number(c, OP_multiply, bins, value_float(scale));
    bins = with_number(c, OP_subtract, bins, value_float(min * scale));
    bins = with_number(c, OP_multiply, bins, value_float(h->bins / (max * scale - min * scale)));
    bins = with_number(c, OP_minimum, bins, value_int(h->bins - 1));
    bins = masked(c, bins, finite, HISTOGRAM_BINS);
    tensor_replace(&bins, failed(c) ? NULL : tensor_cast(c, bins, DT_U8));
    tensor_release(finite);
    tensor_release(real);
    return tensor_drain(c, bins, tally, h);
}

static Value figure(Ctx *c, bool known, DType dtype, Scalar value) {
    Tensor *t = tensor_scalar(c, known ? dtype : DT_F64, known ? value : (Scalar){.f64 = NAN});
    return value_array(c, t);
}

static Value statistics(Ctx *c, const Call *call) {
    Tensor *t = value_to_tensor(c, call->args[0]);
    Statistics s;
    bool ok = t && statistics_of(c, t, &s);
    tensor_release(t);
    if (!ok) return FAILURE;
    Value figures[] = {
        figure(c, s.finite, s.dtype, s.min),
        figure(c, s.finite, s.dtype, s.max),
        figure(c, s.finite, DT_F64, (Scalar){.f64 = s.mean}),
        figure(c, s.finite, DT_F64, (Scalar){.f64 = s.std}),
        value_int(s.nans),
        value_int(s.infinities),
    };
    Value all = failed(c) ? FAILURE : tuple_of(c, figures, COUNT_OF(figures));
    for (size_t i = 0; i < COUNT_OF(figures); i++) value_release(figures[i]);
    return all;
}

const Builtin statistics_builtins[] = {
    {"_statistics", "x", statistics, PURE, 0,
     "The min, max, mean and std of the finite elements, and the counts of NaNs and infinities."},
    {0},
};
