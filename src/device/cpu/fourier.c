#include "device/cpu/fourier.h"

#include "device/cpu/bypass.h"
#include "device/cpu/routines.h"
#include "tensor/signals.h"

enum { PAST_CACHES = 1 << 23 };

/* Where a line starts, and the way to the next of its rank. */
static Plane lines_from(const Fourier *f, const Array *array, int64_t line) {
    int64_t size = (int64_t)dtype_size(array->dtype);
    return (Plane){work_item(f->work, array, line),
                   f->axis < 0 ? 0 : array->layout.strides[f->axis] * size,
                   array_stride(array, -1) * size};
}

int64_t fourier_group_count(const Fourier *f, int64_t most) {
    return work_item_count(f->work) / f->across * divide_up(f->across, most);
}

LineGroup fourier_group(const Fourier *f, int64_t most, int64_t index) {
    const Array *y = &f->work->out;
    int64_t groups = divide_up(f->across, most), rank = index / groups;
    int64_t first = index % groups * most;
    int64_t inner = f->axis < 0 ? 1 : y->layout.strides[f->axis] / f->given;
    int64_t line = (rank / inner * f->across + first) * inner + rank % inner;
    return (LineGroup){lines_from(f, f->work->in, line), lines_from(f, y, line),
                       min_i64(most, f->across - first)};
}

/* The lines of a rank are neighbours in the input, if those interleave, or else in the result.
 * It goes on through the axes before its own for as long as the spacing holds. */
static void choose_ranks(Fourier *f) {
    const Layout *x = &f->work->in->layout;
    bool is_strided = array_stride(f->work->in, -1) != 1;
    f->axis = -1;
    for (int i = 0; i < f->work->routine.batch_rank; i++)
        if (x->shape.dims[i] > 1 && (f->axis < 0 || !is_strided || x->strides[f->axis] != 1))
            f->axis = i;
    f->across = 1;
    for (int i = f->axis; i >= 0; i--) {
        if (x->shape.dims[i] > 1 && x->strides[i] != f->across * x->strides[f->axis]) break;
        f->across *= x->shape.dims[i];
    }
}

/* From the last axis of the input to that of the result, unless the caller changes it. */
static Fourier described(const Work *work) {
    const Setting *settings = work->routine.settings;
    const Array *x = work->in, *y = &work->out;
    DType dtype = y->dtype == DT_F32 || y->dtype == DT_C64 ? DT_C64 : DT_C128;
    int64_t bytes = shape_size(&y->layout.shape) * (int64_t)dtype_size(y->dtype);
    return (Fourier){work,
                     dtype,
                     loops.fourier[dtype],
                     (int64_t)dtype_size(dtype),
                     .given = array_size(y, -1),
                     .own = array_size(x, -1),
                     .sign = (int)settings[FOURIER_SIGN].whole,
                     .scale = settings[FOURIER_SCALE].real,
                     .from_real = dtype_kind(x->dtype) != KIND_COMPLEX,
                     .to_real = dtype_kind(y->dtype) != KIND_COMPLEX,
                     .is_large = CAN_BYPASS && bytes >= PAST_CACHES};
}

static void set_length(Fourier *f, int setting) {
    f->length = f->work->routine.settings[setting].whole;
    f->taken = f->to_real ? f->length / 2 + 1 : f->length;
    f->is_paired = (f->from_real || f->to_real) && f->length % 2 == 0;
    f->points = f->is_paired ? f->length / 2 : f->length;
}

bool cpu_fourier(Ctx *c, const Work *work) {
    Fourier f = described(work);
    set_length(&f, FOURIER_LENGTH);
    choose_ranks(&f);
    return fourier_suits_lanes(f.points) ? fourier_in_lanes(c, &f) : fourier_by_rows(c, &f);
}

bool cpu_fourier_planes(Ctx *c, const Work *work) {
    Fourier first = described(work), second = first;
    first.across = second.own = array_size(work->in, -2);
    first.given = second.across = array_size(&work->out, -2);
    first.to_real = first.is_large = second.from_real = false;
    first.scale = 1;
    set_length(&first, FOURIER_FIRST_LENGTH);
    set_length(&second, FOURIER_LENGTH);
    return fourier_planes_in_lanes(c, &first, &second);
}
