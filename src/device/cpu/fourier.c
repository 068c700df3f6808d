/* fourier.c: the routine of tensor/signals.h. A task takes a group of neighbouring lines, and
 * copies them to or from a stage where they are not dense, whole and aligned. A real line of even
 * length is transformed as half as many complex numbers, and one of odd length is made complex. */
#include <string.h>

#include "device/cpu/band.h"
#include "device/cpu/bypass.h"
#include "device/cpu/dft.h"
#include "device/cpu/routines.h"
#include "tensor/signals.h"

enum { GROUP_BYTES = 1 << 17, RELAY_BYTES = 1 << 12, PAST_CACHES = 1 << 23, TURNS = 1 << 10 };

typedef struct {
    Ctx *c;
    const Work *work;
    Dft dft;
    int64_t length, taken, given; /* the elements that a line of input and of output may have */
    int sign;
    double scale;
    bool from_real, to_real, is_paired;
    Roots roots;
    char *turns;    /* the first of the roots, from the power 1 */
    int axis;       /* of the batch, along which the lines of a group lie; -1 if there is none */
    int64_t across; /* how many lines lie along it */
    int64_t group, groups, pitch;
    bool stages_input, stages_output;
    int64_t relayed; /* how many lines go past the caches at a time, if any do */
    Buffer *stages;
} Fourier;

/* Real lines */

typedef struct {
    const Fourier *f;
    char *out;
    const char *in;
} Untangling;

static void untangle_run(void *job, int64_t index, int worker) {
    (void)worker;
    const Untangling *u = job;
    const Fourier *f = u->f;
    int64_t half = f->dft.length, skipped = index * TURNS;
    Factor turn = skipped ? root(&f->roots, skipped) : (Factor){1, 0};
    double quarter = f->to_real ? 1 : -1;
    f->dft.loops->untangle(u->out, u->in, half, skipped + 1, min_i64(TURNS, half / 2 - skipped),
                           f->turns, (Factor){-quarter * turn.im, quarter * turn.re},
                           f->to_real ? f->scale : f->scale / 2);
}

/* All but the ends. */
static bool untangle(const Fourier *f, char *out, const char *in) {
    return dft_share(f->c, &f->dft, divide_up(f->dft.length / 2, TURNS), untangle_run,
                     &(Untangling){f, out, in});
}

/* Completes a spectrum from its first half. */
static void mirror(const Fourier *f, char *line) {
    int64_t size = f->dft.size, count = (f->length - 1) / 2;
    char *rest = line + (f->length - count) * size;
    mover((size_t)size)
        ->copy((Plane){rest, 0, size}, (Plane){line + count * size, 0, -size}, 1, count);
    f->dft.loops->scale(rest, rest, (Factor){1, -1}, count);
}

static void drop_imaginary_mean(const Fourier *f, char *line) {
    memset(line + f->dft.size / 2, 0, (size_t)f->dft.size / 2);
}

static bool from_pairs(const Fourier *f, int worker, char *out, const char *in, char *spare) {
    DType dtype = f->dft.dtype;
    if (!dft_run(f->c, &f->dft, worker, spare, in, 1) || !untangle(f, out, spare)) return false;
    Factor sums = factor_at(dtype, spare, 0);
    factor_put(dtype, out, 0, (Factor){f->scale * (sums.re + sums.im), 0});
    factor_put(dtype, out, f->dft.length, (Factor){f->scale * (sums.re - sums.im), 0});
    if (f->given > f->dft.length + 1) mirror(f, out);
    return true;
}

static bool to_pairs(const Fourier *f, int worker, char *out, const char *in, char *spare) {
    DType dtype = f->dft.dtype;
    double first = factor_at(dtype, in, 0).re, last = factor_at(dtype, in, f->dft.length).re;
    factor_put(dtype, spare, 0, (Factor){f->scale * (first + last), f->scale * (first - last)});
    return untangle(f, spare, in) && dft_run(f->c, &f->dft, worker, out, spare, 1);
}

static bool transform_line(const Fourier *f, int worker, char *out, char *in, char *spare) {
    if (f->is_paired && f->to_real) return to_pairs(f, worker, out, in, spare);
    if (f->is_paired) return from_pairs(f, worker, out, in, f->dft.is_long ? out : spare);
    if (f->to_real) {
        drop_imaginary_mean(f, in);
        mirror(f, in);
    }
    if (!dft_run(f->c, &f->dft, worker, out, in, f->scale)) return false;
    if (f->from_real) drop_imaginary_mean(f, out);
    return true;
}

/* Groups of lines */

static bool transform_lines(const Fourier *f, int worker, Plane out, Plane in, int64_t count,
                            char *spare) {
    for (int64_t i = 0; i < count; i++)
        if (!transform_line(f, worker, plane_at(out, i, 0).data, plane_at(in, i, 0).data, spare))
            return false;
    return true;
}

/* A few at a time, by way of the end of the stage, and meanwhile the next few are fetched. */
static void relay_lines(const Fourier *f, int worker, Plane out, Plane in, int64_t count,
                        Plane stage) {
    int64_t bytes = f->given * out.column; /* if several go at a time, they adjoin */
    Plane relay = {plane_at(stage, f->group + 2, 0).data, bytes, out.column};
    for (int64_t i = 0; i < count; i += f->relayed) {
        int64_t few = min_i64(f->relayed, count - i);
        transform_lines(f, worker, relay, plane_at(in, i, 0), few, stage.data);
        bypass_copy(plane_at(out, i, 0).data, relay.data, (size_t)(few * bytes),
                    plane_at(in, i + few, 0).data);
    }
    bypass_end();
}

/* Where a line starts, and the way to the next of its group. */
static Plane lines_from(const Fourier *f, const Array *array, int64_t line) {
    int64_t size = (int64_t)dtype_size(array->dtype);
    return (Plane){work_item(f->work, array, line),
                   f->axis < 0 ? 0 : array->layout.strides[f->axis] * size,
                   array_stride(array, -1) * size};
}

static void transform_group(void *job, int64_t index, int worker) {
    const Fourier *f = job;
    const Array *x = f->work->in, *y = &f->work->out;
    int64_t first = index % f->groups * f->group, count = min_i64(f->group, f->across - first);
    int64_t rest = index / f->groups,
            inner = f->axis < 0 ? 1 : y->layout.strides[f->axis] / f->given;
    int64_t line = (rest / inner * f->across + first) * inner + rest % inner;
    Plane source = lines_from(f, x, line), target = lines_from(f, y, line);
    Plane in = source, out = target;
    /* A spare line, and then each result lies where the line before it came in. */
    Plane stage = {f->stages->data + worker * (f->group + 2 + f->relayed) * f->pitch, f->pitch,
                   f->dft.size};
    if (f->stages_output) out = plane_at(stage, 1, 0);
    if (f->stages_input) in = plane_at(stage, 2, 0);
    if (f->is_paired) (f->to_real ? &out : &in)->column = f->dft.size / 2;

    if (f->stages_input) {
        int64_t own = array_size(x, -1), filled = f->from_real && !f->is_paired ? 0 : own;
        for (int64_t i = 0; filled < f->taken && i < count; i++)
            memset(plane_at(in, i, filled).data, 0, (size_t)((f->taken - filled) * in.column));
        copy_band(in, source, (int64_t)dtype_size(x->dtype), count, own);
    }
    if (f->relayed) {
        relay_lines(f, worker, target, in, count, stage);
    } else if (transform_lines(f, worker, out, in, count, stage.data) && f->stages_output) {
        mover(dtype_size(y->dtype))->copy(target, out, count, f->given);
    }
}

static bool lines_suit_fftw(const Array *array) {
    uintptr_t bits = (uintptr_t)array_start(array);
    const Layout *layout = &array->layout;
    for (int axis = 0; axis < layout->shape.rank; axis++)
        if (axis != layout->shape.rank - 1 && layout->shape.dims[axis] > 1)
            bits |= (uintptr_t)layout->strides[axis] * dtype_size(array->dtype);
    return bits % FFTW_ALIGNMENT == 0;
}

/* The lines of a group are neighbours in the input, if those interleave, or else in the result. */
static void choose_groups(Fourier *f) {
    const Layout *x = &f->work->in->layout;
    bool is_strided = array_stride(f->work->in, -1) != 1;
    f->axis = -1;
    for (int i = 0; i < f->work->routine.batch_rank; i++)
        if (x->shape.dims[i] > 1 && (f->axis < 0 || !is_strided || x->strides[f->axis] != 1))
            f->axis = i;
    f->across = f->axis < 0 ? 1 : x->shape.dims[f->axis];
    f->group = divide_up(GROUP_BYTES, f->pitch);
    if (is_strided) f->group = min_i64(round_up(f->group, BAND_BYTES / f->dft.size), 8 * f->group);
    f->group = f->dft.is_long ? 1 : min_i64(f->group, f->across);
    f->groups = divide_up(f->across, f->group);
}

static bool make_stages(Ctx *c, Fourier *f) {
    const Array *x = f->work->in, *y = &f->work->out;
    bool is_widened = (f->from_real || f->to_real) && !f->is_paired, is_long = f->dft.is_long;
    f->stages_input = is_widened || array_size(x, -1) != f->taken || array_stride(x, -1) != 1 ||
                      !(is_long || (f->is_paired && f->to_real) || lines_suit_fftw(x));
    f->stages_output = (is_widened && (f->to_real || f->given < f->length)) ||
                       !(is_long || (f->is_paired && f->from_real) || lines_suit_fftw(y));
    f->pitch = dft_pitch(&f->dft, max_i64(f->dft.length + 1, f->to_real ? 0 : f->given));
    choose_groups(f);
    bool is_large = shape_size(&y->layout.shape) * (int64_t)dtype_size(y->dtype) >= PAST_CACHES;
    if (CAN_BYPASS && is_large && !f->stages_output && f->group > 2) {
        Plane out = lines_from(f, y, 0);
        f->relayed = out.row == f->given * out.column ? divide_up(RELAY_BYTES, out.row) : 1;
    }
    int64_t lines = (is_long ? 1 : f->dft.workers) * (f->group + 2 + f->relayed);
    if (is_long && !f->stages_input) lines = f->stages_output ? 2 : f->to_real;
    return (f->stages = buffer_new(c, (size_t)(lines * f->pitch)));
}

static bool make_turns(Ctx *c, Fourier *f) {
    int64_t count = min_i64(TURNS, f->dft.length / 2);
    if (!roots_make(c, &f->roots, f->length, f->sign)) return false;
    for (int64_t k = 0; k < count; k++)
        factor_put(f->dft.dtype, f->turns, k, root(&f->roots, k + 1));
    return true;
}

bool cpu_fourier(Ctx *c, const Work *work) {
    const Setting *settings = work->routine.settings;
    const Array *x = work->in, *y = &work->out;
    Factor turns[TURNS];
    Fourier f = {c,
                 work,
                 .length = settings[FOURIER_LENGTH].whole,
                 .given = array_size(y, -1),
                 .sign = (int)settings[FOURIER_SIGN].whole,
                 .scale = settings[FOURIER_SCALE].real,
                 .from_real = dtype_kind(x->dtype) != KIND_COMPLEX,
                 .to_real = dtype_kind(y->dtype) != KIND_COMPLEX,
                 .turns = (char *)turns};
    f.taken = f.to_real ? f.length / 2 + 1 : f.length;
    f.is_paired = (f.from_real || f.to_real) && f.length % 2 == 0;
    int64_t lines = work_item_count(work);
    bool ok = dft_make(c, &f.dft, f.to_real ? x->dtype : y->dtype,
                       f.is_paired ? f.length / 2 : f.length, f.sign, lines) &&
              (!f.is_paired || make_turns(c, &f)) && make_stages(c, &f);
    if (ok && f.dft.is_long) {
        for (int64_t i = 0; !failed(c) && i < lines; i++) transform_group(&f, i, 0);
    } else if (ok) {
        parallel_for(c, lines / f.across * f.groups, f.dft.workers, transform_group, &f);
    }
    buffer_release(f.stages);
    roots_free(&f.roots);
    dft_free(&f.dft);
    return !failed(c);
}
