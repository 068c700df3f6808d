#include "cli/statistics.h"

#include <math.h>

#include "plan/engine.h"

/* These three take their first operand, so that they nest. */

static Tensor *fold_all(Ctx *c, Tensor *t, Fold fold) {
    if (t) tensor_replace(&t, tensor_reduce(c, fold, t, all_axes(t->rank), false));
    return t;
}

static Tensor *with_number(Ctx *c, Tensor *t, Op op, double number) {
    Tensor *operand = tensor_scalar(c, DT_F64, (Scalar){.f64 = number});
    tensor_replace(&t, tensor_binary(c, op, t, operand));
    tensor_release(operand);
    return t;
}

/* `filler` wherever `finite`, unless that is NULL, is false. */
static Tensor *masked(Ctx *c, Tensor *t, Tensor *finite, double filler) {
    if (!t || !finite) return t;
    Tensor *other = tensor_scalar(c, t->dtype, scalar_from_double(t->dtype, filler));
    tensor_replace(&t, tensor_map(c, OP_where, (Tensor *[]){finite, t, other}));
    tensor_release(other);
    return t;
}

/* Takes `terms`. */
static bool finite_mean(Ctx *c, Tensor *terms, Tensor *finite, int64_t count, double *mean) {
    Tensor *sum = fold_all(c, masked(c, terms, finite, 0), FOLD_SUM);
    Scalar total = {0};
    bool ok = sum && !failed(c) && tensor_item(c, sum, &total);
    tensor_release(sum);
    *mean = total.f64 / (double)count;
    return ok;
}

/* Reductions that are all made before any is computed share one pass. */
static bool first_pass(Ctx *c, Tensor *t, Tensor *finite, Statistics *s) {
    enum { MIN, MAX, SUM, FINITE, NANS, FIGURES };
    int wanted = finite ? FIGURES : FINITE;
    Tensor *folds[FIGURES] = {
        [MIN] = fold_all(c, masked(c, tensor_retain(t), finite, INFINITY), FOLD_MIN),
        [MAX] = fold_all(c, masked(c, tensor_retain(t), finite, -INFINITY), FOLD_MAX),
        [SUM] = fold_all(c, masked(c, tensor_cast(c, t, DT_F64), finite, 0), FOLD_SUM),
        [FINITE] = fold_all(c, tensor_retain(finite), FOLD_SUM),
        [NANS] = finite ? fold_all(c, tensor_unary(c, OP_isnan, t), FOLD_SUM) : NULL,
    };
    Scalar figures[FIGURES] = {[FINITE].i64 = t->size};
    for (int i = 0; i < wanted && !failed(c); i++) tensor_item(c, folds[i], &figures[i]);
    for (int i = 0; i < wanted; i++) tensor_release(folds[i]);
    *s = (Statistics){.nans = figures[NANS].i64,
                      .infinities = t->size - figures[FINITE].i64 - figures[NANS].i64,
                      .finite = figures[FINITE].i64,
                      .dtype = t->dtype,
                      .min = figures[MIN],
                      .max = figures[MAX],
                      .mean = figures[SUM].f64 / (double)figures[FINITE].i64};
    return !failed(c);
}

/* Works on values scaled to about 1, whose squares neither overflow nor vanish. */
static bool second_pass(Ctx *c, Tensor *t, Tensor *finite, Statistics *s) {
    double min = scalar_to_double(s->dtype, s->min), max = scalar_to_double(s->dtype, s->max);
    if (min == max) {
        s->mean = min;
        return true;
    }
    double scale = ldexp(1, -ilogb(fmax(fmax(-min, max), 0x1p-1000)));
    double mean = s->mean * scale, variance = 0;
    Tensor *scaled = with_number(c, tensor_cast(c, t, DT_F64), OP_multiply, scale);
    if (!isfinite(mean)) finite_mean(c, tensor_retain(scaled), finite, s->finite, &mean);
    Tensor *squares = with_number(c, scaled, OP_subtract, mean);
    tensor_replace(&squares, tensor_unary(c, OP_square, squares));
    bool ok = finite_mean(c, squares, finite, s->finite, &variance);
    s->mean = mean / scale;
    s->std = sqrt(variance) / scale;
    return ok;
}

bool statistics_of(Ctx *c, Tensor *t, Statistics *s) {
    *s = (Statistics){0};
    if (t->size == 0) return true;
    bool is_complex = dtype_kind(t->dtype) == KIND_COMPLEX;
    Tensor *real = is_complex ? tensor_unary(c, OP_abs, t) : tensor_retain(t);
    Tensor *finite = dtype_is_inexact(t->dtype) ? tensor_unary(c, OP_isfinite, real) : NULL;
    bool ok = real && !failed(c) && first_pass(c, real, finite, s) &&
              (s->finite == 0 || second_pass(c, real, s->finite < t->size ? finite : NULL, s));
    tensor_release(finite);
    tensor_release(real);
    return ok;
}
