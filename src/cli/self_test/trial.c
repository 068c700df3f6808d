#include "cli/self_test/trial.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "plan/engine.h"

static void note_failure(Score *score, const char *name, const char *fault) {
    enum { MOST_SHOWN = 12 };
    if (score->failures++ < MOST_SHOWN)
        text_printf(score->c, &score->faults, "  %s\n    %s\n", name, fault);
}

static bool collect(Ctx *c, void *bytes, const void *more, size_t size) {
    return text_add(c, bytes, more, size);
}

static bool find_outcome(Score *score, bool on_device, Make *make, const void *state, Outcome *o) {
    Ctx *c = score->c;
    Tensor *t = subject_use(c, score->subject, on_device) ? make(c, state) : NULL;
    if (t) o->dtype = t->dtype, o->shape = tensor_shape(t);
    tensor_drain(c, t, collect, &o->bytes);
    if (c->error.kind == ERR_INTERRUPT) return false;
    o->error = c->error;
    error_clear(c);
    return true;
}

bool trial_run(Score *score, Trial *trial, const char *name, Make *make, const void *state) {
    *trial = (Trial){0};
    if (!find_outcome(score, false, make, state, &trial->expected)) return false;
    long before = subject_dispatches(score->subject);
    if (!find_outcome(score, true, make, state, &trial->found)) return false;
    if (subject_dispatches(score->subject) > before) return true;
    const Error *error = &trial->found.error;
    note_failure(score, name, error->kind ? error->message : "the device ran no kernel");
    return false;
}

void trial_free(Trial *trial) {
    text_free(&trial->expected.bytes);
    text_free(&trial->found.bytes);
}

static Scalar element_of(const Outcome *o, int64_t i) {
    return scalar_load(o->dtype, o->bytes.bytes + (size_t)i * dtype_size(o->dtype));
}

/* Infinite for integers that differ. A card may flush what is below the least normal f32. */
static double ulps_apart(DType dtype, Scalar expected, Scalar found, double least) {
    if (!dtype_is_inexact(dtype)) return expected.u64 == found.u64 ? 0 : INFINITY;
    double want = scalar_to_double(dtype, expected), got = scalar_to_double(dtype, found);
    if (want == got || (isnan(want) && isnan(got))) return 0;
    if (!isfinite(want) || !isfinite(got)) return INFINITY;
    if (dtype != DT_F64 && fabs(want) < FLT_MIN && fabs(got) < FLT_MIN) return 0;
    int exponent = ilogb(fmax(fabs(want), fmax(least, DBL_MIN)));
    return fabs(got - want) / ldexp(1, exponent + 1 - dtypes[dtype].mantissa_bits);
}

typedef struct {
    char text[32];
} Numeral;

static Numeral numeral_of(const Outcome *o, int64_t i) {
    Numeral n;
    Scalar s = element_of(o, i);
    if (dtype_is_inexact(o->dtype))
        snprintf(n.text, sizeof n.text, "%.*g", o->dtype == DT_F64 ? 17 : 9,
                 scalar_to_double(o->dtype, s));
    else
        snprintf(n.text, sizeof n.text, "%" PRId64, scalar_to_int(o->dtype, s));
    return n;
}

static const char *why_incomparable(const Outcome *expected, const Outcome *found) {
    if (expected->error.kind) return expected->error.message;
    if (found->error.kind) return found->error.message;
    bool alike = expected->dtype == found->dtype && shape_equal(&expected->shape, &found->shape) &&
                 expected->bytes.length == found->bytes.length;
    return alike ? NULL : "the dtype or the shape is not the CPU's";
}

void trial_compare(Score *score, const Trial *trial, const char *name, Tolerance tolerance,
                   int64_t first, int64_t count) {
    const Outcome *expected = &trial->expected, *found = &trial->found;
    const char *reason = why_incomparable(expected, found);
    if (reason) {
        note_failure(score, name, reason);
        return;
    }
    double worst = 0;
    int64_t where = first, end = count < 0 ? shape_size(&expected->shape) : first + count;
    for (int64_t i = first; i < end; i++) {
        double ulps = ulps_apart(expected->dtype, element_of(expected, i), element_of(found, i),
                                 tolerance.least);
        if (ulps > worst) worst = ulps, where = i;
    }
    score->worst = fmax(score->worst, worst);
    if (worst <= tolerance.ulps) {
        score->passed++;
        return;
    }
    char fault[160];
    snprintf(fault, sizeof fault, "element %" PRId64 " is %s, and on the CPU %s", where - first,
             numeral_of(found, where).text, numeral_of(expected, where).text);
    note_failure(score, name, fault);
}

void trial_compare_errors(Score *score, const Trial *trial, const char *name) {
    const Error *expected = &trial->expected.error, *found = &trial->found.error;
    if (expected->kind == ERR_INDEX && !strcmp(expected->message, found->message))
        score->passed++;
    else
        note_failure(score, name, found->kind ? found->message : "there was no error");
}
