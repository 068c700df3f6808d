/* fourier_rows.c: transforms lines one at a time, as dense rows. A task takes a group of them, and
 * copies them to or from a stage where they are not dense, whole and aligned. */
#include <string.h>

#include "device/cpu/band.h"
#include "device/cpu/bypass.h"
#include "device/cpu/dft.h"
#include "device/cpu/fourier.h"

enum { GROUP_BYTES = 1 << 17, RELAY_BYTES = 1 << 12, TURNS = 1 << 10 };

typedef struct {
    Ctx *c;
    Fourier f;
    Dft dft;
    Roots roots;
    char *turns; /* the first of the roots, from the power 1 */
    int64_t group, pitch;
    bool stages_input, stages_output;
    int64_t relayed; /* how many lines go past the caches at a time, if any do */
    Buffer *stages;
} Rows;

/* Real lines */

typedef struct {
    const Rows *rows;
    char *out;
    const char *in;
} Untangling;

static void untangle_run(void *job, int64_t index, int worker) {
    (void)worker;
    const Untangling *u = job;
    const Rows *r = u->rows;
    int64_t half = r->f.points, skipped = index * TURNS;
    Factor turn = skipped ? root(&r->roots, skipped) : (Factor){1, 0};
    double quarter = r->f.to_real ? 1 : -1;
    r->f.loops->untangle(u->out, u->in, half, skipped + 1, min_i64(TURNS, half / 2 - skipped),
                         r->turns, (Factor){-quarter * turn.im, quarter * turn.re},
                         r->f.to_real ? r->f.scale : r->f.scale / 2);
}

/* All but the ends. */
static bool untangle(const Rows *r, char *out, const char *in) {
    return dft_share(r->c, &r->dft, divide_up(r->f.points / 2, TURNS), untangle_run,
                     &(Untangling){r, out, in});
}

/* Completes a spectrum from its first half. */
static void mirror(const Rows *r, char *line) {
    int64_t size = r->f.size, count = (r->f.length - 1) / 2;
    char *rest = line + (r->f.length - count) * size;
    mover((size_t)size)
        ->copy((Plane){rest, 0, size}, (Plane){line + count * size, 0, -size}, 1, count);
    r->f.loops->scale(rest, rest, (Factor){1, -1}, count);
}

static void drop_imaginary_mean(const Rows *r, char *line) {
    memset(line + r->f.size / 2, 0, (size_t)r->f.size / 2);
}

static bool from_pairs(const Rows *r, int worker, char *out, const char *in, char *spare) {
    DType dtype = r->f.dtype;
    if (!dft_run(r->c, &r->dft, worker, spare, in, 1) || !untangle(r, out, spare)) return false;
    Factor sums = factor_at(dtype, spare, 0);
    factor_put(dtype, out, 0, (Factor){r->f.scale * (sums.re + sums.im), 0});
    factor_put(dtype, out, r->f.points, (Factor){r->f.scale * (sums.re - sums.im), 0});
    if (r->f.given > r->f.points + 1) mirror(r, out);
    return true;
}

static bool to_pairs(const Rows *r, int worker, char *out, const char *in, char *spare) {
    DType dtype = r->f.dtype;
    double first = factor_at(dtype, in, 0).re, last = factor_at(dtype, in, r->f.points).re;
    factor_put(dtype, spare, 0, (Factor){r->f.scale * (first + last), r->f.scale * (first - last)});
    return untangle(r, spare, in) && dft_run(r->c, &r->dft, worker, out, spare, 1);
}

static bool transform_line(const Rows *r, int worker, char *out, char *in, char *spare) {
    if (r->f.is_paired && r->f.to_real) return to_pairs(r, worker, out, in, spare);
    if (r->f.is_paired) return from_pairs(r, worker, out, in, r->dft.is_long ? out : spare);
    if (r->f.to_real) {
        drop_imaginary_mean(r, in);
        mirror(r, in);
    }
    if (!dft_run(r->c, &r->dft, worker, out, in, r->f.scale)) return false;
    if (r->f.from_real) drop_imaginary_mean(r, out);
    return true;
}

/* Groups of lines */

static bool transform_lines(const Rows *r, int worker, Plane out, Plane in, int64_t count,
                            char *spare) {
    for (int64_t i = 0; i < count; i++)
        if (!transform_line(r, worker, plane_at(out, i, 0).data, plane_at(in, i, 0).data, spare))
            return false;
    return true;
}

/* A few at a time, by way of the end of the stage, and meanwhile the next few are fetched. */
static void relay_lines(const Rows *r, int worker, Plane out, Plane in, int64_t count,
                        Plane stage) {
    int64_t bytes = r->f.given * out.column; /* if several go at a time, they adjoin */
    Plane relay = {plane_at(stage, r->group + 2, 0).data, bytes, out.column};
    for (int64_t i = 0; i < count; i += r->relayed) {
        int64_t few = min_i64(r->relayed, count - i);
        transform_lines(r, worker, relay, plane_at(in, i, 0), few, stage.data);
        bypass_copy(plane_at(out, i, 0).data, relay.data, (size_t)(few * bytes),
                    plane_at(in, i + few, 0).data);
    }
    bypass_end();
}

static void transform_group(void *job, int64_t index, int worker) {
    const Rows *r = job;
    const Array *x = r->f.work->in, *y = &r->f.work->out;
    LineGroup group = fourier_group(&r->f, r->group, index);
    Plane source = group.source, target = group.target;
    int64_t count = group.count;
    Plane in = source, out = target;
    /* A spare line, and then each result lies where the line before it came in. */
    Plane stage = {r->stages->data + worker * (r->group + 2 + r->relayed) * r->pitch, r->pitch,
                   r->f.size};
    if (r->stages_output) out = plane_at(stage, 1, 0);
    if (r->stages_input) in = plane_at(stage, 2, 0);
    if (r->f.is_paired) (r->f.to_real ? &out : &in)->column = r->f.size / 2;

    if (r->stages_input) {
        int64_t own = r->f.own, filled = r->f.from_real && !r->f.is_paired ? 0 : own;
        for (int64_t i = 0; filled < r->f.taken && i < count; i++)
            memset(plane_at(in, i, filled).data, 0, (size_t)((r->f.taken - filled) * in.column));
        copy_band(in, source, (int64_t)dtype_size(x->dtype), count, own);
    }
    if (r->relayed) {
        relay_lines(r, worker, target, in, count, stage);
    } else if (transform_lines(r, worker, out, in, count, stage.data) && r->stages_output) {
        mover(dtype_size(y->dtype))->copy(target, out, count, r->f.given);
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

static void choose_group(Rows *r) {
    bool is_strided = array_stride(r->f.work->in, -1) != 1;
    r->group = divide_up(GROUP_BYTES, r->pitch);
    if (is_strided) r->group = min_i64(round_up(r->group, BAND_BYTES / r->f.size), 8 * r->group);
    r->group = r->dft.is_long ? 1 : min_i64(r->group, r->f.across);
}

static bool make_stages(Ctx *c, Rows *r) {
    const Array *x = r->f.work->in, *y = &r->f.work->out;
    bool is_widened = (r->f.from_real || r->f.to_real) && !r->f.is_paired, is_long = r->dft.is_long;
    r->stages_input = is_widened || r->f.own != r->f.taken || array_stride(x, -1) != 1 ||
                      !(is_long || (r->f.is_paired && r->f.to_real) || lines_suit_fftw(x));
    r->stages_output = (is_widened && (r->f.to_real || r->f.given < r->f.length)) ||
                       !(is_long || (r->f.is_paired && r->f.from_real) || lines_suit_fftw(y));
    r->pitch = dft_pitch(&r->dft, max_i64(r->f.points + 1, r->f.to_real ? 0 : r->f.given));
    choose_group(r);
    if (r->f.is_large && !r->stages_output && r->group > 2) {
        Plane out = fourier_group(&r->f, 1, 0).target;
        r->relayed = out.row == r->f.given * out.column ? divide_up(RELAY_BYTES, out.row) : 1;
    }
    int64_t lines = (is_long ? 1 : r->dft.workers) * (r->group + 2 + r->relayed);
    if (is_long && !r->stages_input) lines = r->stages_output ? 2 : r->f.to_real;
    return (r->stages = buffer_new(c, (size_t)(lines * r->pitch)));
}

static bool make_turns(Ctx *c, Rows *r) {
    int64_t count = min_i64(TURNS, r->f.points / 2);
    if (!roots_make(c, &r->roots, r->f.length, r->f.sign)) return false;
    for (int64_t k = 0; k < count; k++) factor_put(r->f.dtype, r->turns, k, root(&r->roots, k + 1));
    return true;
}

bool fourier_by_rows(Ctx *c, const Fourier *f) {
    Factor turns[TURNS];
    Rows r = {c, *f, .turns = (char *)turns};
    int64_t lines = work_item_count(f->work);
    bool ok = dft_make(c, &r.dft, f->dtype, f->points, f->sign, lines) &&
              (!f->is_paired || make_turns(c, &r)) && make_stages(c, &r);
    if (ok && r.dft.is_long) {
        for (int64_t i = 0; !failed(c) && i < lines; i++) transform_group(&r, i, 0);
    } else if (ok) {
        parallel_for(c, fourier_group_count(f, r.group), r.dft.workers, transform_group, &r);
    }
    buffer_release(r.stages);
    roots_free(&r.roots);
    dft_free(&r.dft);
    return !failed(c);
}
