/* Products, gathers, scatters, masks, scans and casts against plain loops, at sizes and in layouts
 * that reach every path, on each instruction set. */
#include <math.h>

#include "base/threads.h"
#include "engine.h"

static const DType types[] = {DT_F32, DT_F64, DT_U8, DT_I16, DT_I32, DT_I64, DT_C64, DT_C128};

/* Whole numbers, so that every sum is exact; dense, transposed, strided, reversed or unaligned. */
static Tensor *scrambled(Ctx *c, Random *r, DType dtype, Shape shape) {
    int64_t style = random_below(r, 6), size = shape_size(&shape);
    Tensor *t = random_tensor(c, r, DT_I8, &(Shape){1, {2 * size}});
    if (dtype_kind(dtype) == KIND_COMPLEX) {
        Tensor *imaginary = tensor_slice(c, t, 0, 2 * size - 1, 2 * size, -1);
        tensor_replace(&t, tensor_binary(c, OP_complex, t, imaginary));
        tensor_release(imaginary);
    }
    tensor_replace(&t, tensor_cast(c, t, dtype));
    const void *elements = tensor_elements(c, t);
    Layout layout = layout_dense(&shape);
    for (int i = 0; i < shape.rank; i++) {
        if (style == 1) layout.strides[i] = i ? layout.strides[i - 1] * shape.dims[i - 1] : 1;
        if (style == 2) layout.strides[i] *= 2;
        if (style == 3) layout.strides[i] *= -1, layout.offset = size - 1;
    }
    if (style == 4) {
        Buffer *room = buffer_new(c, node_bytes(t) + 1),
               *odd = buffer_slice(c, room, 1, node_bytes(t));
        memcpy(odd->data, elements, node_bytes(t));
        tensor_replace(&t, tensor_from_buffer(c, dtype, &(Shape){1, {2 * size}}, odd));
        buffer_release(room), buffer_release(odd);
    }
    tensor_replace(&t, tensor_view(c, t, &layout));
    return t;
}

static void check_product(Ctx *c, Random *r) {
    static const int64_t sizes[] = {1, 2, 3, 8, 9, 17, 33, 70, 131, 300, 600};
    int64_t batch = random_below(r, 3) ? 1 : 5, m, k, n;
    do m = RANDOM_OF(r, sizes), k = RANDOM_OF(r, sizes), n = RANDOM_OF(r, sizes);
    while (batch * m * k * n > 3000000);
    DType dtype = RANDOM_OF(r, types);
    Tensor *a = scrambled(c, r, dtype, (Shape){3, {batch, m, k}}),
           *b = scrambled(c, r, dtype, (Shape){3, {batch, k, n}});
    Tensor *got = tensor_matmul(c, a, b);
    tensor_compute(c, got);
    tensor_replace(&a, tensor_reshape(c, a, &(Shape){4, {batch, m, k, 1}}));
    tensor_replace(&b, tensor_reshape(c, b, &(Shape){4, {batch, 1, k, n}}));
    tensor_replace(&a, tensor_binary(c, OP_multiply, a, b));
    tensor_replace(&a, tensor_reduce(c, FOLD_SUM, a, 4, false));
    tensor_replace(&a, tensor_cast(c, a, dtype));
    tensor_replace(&a, tensor_binary(c, OP_equal, a, got));
    tensor_replace(&a, tensor_reduce(c, FOLD_MIN, a, 7, false));
    Scalar equal = {{0}};
    CHECK(tensor_item(c, a, &equal) && equal.u8, "%s with inner size %d", tensor_type(got).text,
          (int)k);
    tensor_release(a), tensor_release(b), tensor_release(got);
}

static void check_selection(Ctx *c, Random *r) {
    static const int64_t sizes[] = {1, 1, 2, 7, 40, 1500};
    int64_t outer, n, inner, picks;
    do
        outer = RANDOM_OF(r, sizes), n = RANDOM_OF(r, sizes), inner = RANDOM_OF(r, sizes),
        picks = RANDOM_OF(r, sizes);
    while (outer * max_i64(n, picks) * inner > 200000);
    DType dtype = RANDOM_OF(r, types);
    size_t row = (size_t)inner * dtype_size(dtype);
    void *elements;
    Tensor *index = tensor_new(c, DT_I64, &(Shape){1, {picks}}, &elements);
    int64_t *at = elements;
    for (int64_t i = 0; i < picks; i++) at[i] = random_below(r, 2 * n) - n;
    Tensor *x = scrambled(c, r, dtype, (Shape){3, {outer, n, inner}}),
           *values = scrambled(c, r, dtype, (Shape){3, {outer, picks, inner}});
    Tensor *gathered = tensor_gather(c, x, 1, &index, 1),
           *scattered = tensor_scatter(c, x, 1, &index, 1, values);
    Tensor *want = tensor_unary(c, OP_copy, x);
    const char *got = tensor_elements(c, gathered), *written = tensor_elements(c, scattered);
    const char *from = tensor_elements(c, x), *given = tensor_elements(c, values);
    char *expected = (char *)tensor_elements(c, want);
    bool same = true;
    for (int64_t i = 0; i < outer * picks; i++) {
        size_t place = (size_t)(i / picks * n + (at[i % picks] + n) % n) * row;
        same &= memcmp(got + (size_t)i * row, from + place, row) == 0;
        memcpy(expected + place, given + (size_t)i * row, row);
    }
    CHECK(same, "gather to %s", tensor_type(gathered).text);
    CHECK(memcmp(written, expected, node_bytes(x)) == 0, "scatter of %s", tensor_type(values).text);

    at[random_below(r, picks)] = random_below(r, 2) ? n : -n - 1;
    tensor_replace(&gathered, tensor_gather(c, x, 1, &index, 1));
    CHECK(!tensor_compute(c, gathered) && c->error.kind == ERR_INDEX, "a bad index passed");
    error_clear(c);
    Tensor *all[] = {index, x, values, gathered, scattered, want};
    for (size_t i = 0; i < COUNT_OF(all); i++) tensor_release(all[i]);
}

static void check_mask_and_scan(Ctx *c, Random *r) {
    static const int64_t widths[] = {1, 1, 3, 700};
    int64_t inner = RANDOM_OF(r, widths), n = 1 + random_below(r, 200000 / inner), count = 0;
    DType dtype = RANDOM_OF(r, types);
    size_t row = (size_t)inner * dtype_size(dtype);
    Tensor *x = scrambled(c, r, dtype, (Shape){2, {n, inner}}),
           *mask = random_tensor(c, r, DT_BOOL, &(Shape){1, {n}});
    const uint8_t *keep = tensor_elements(c, mask);
    for (int64_t i = 0; i < n; i++) count += keep[i];
    Tensor *kept = tensor_compress(c, x, mask, count), *sums = tensor_scan(c, FOLD_SUM, x, 0);
    const char *got = tensor_elements(c, kept), *running = tensor_elements(c, sums),
               *from = tensor_elements(c, x);
    bool same = true, summed = true;
    int64_t column = random_below(r, inner);
    double total = 0;
    for (int64_t i = 0; i < n; i++) {
        if (keep[i]) same &= memcmp(got, from + (size_t)i * row, row) == 0, got += row;
        total += scalar_to_double(dtype, element_at(x, from, i * inner + column));
        summed &=
            total == scalar_to_double(sums->dtype, element_at(sums, running, i * inner + column));
    }
    CHECK(same, "mask of %s", tensor_type(x).text);
    CHECK(summed, "scan of %s", tensor_type(x).text);
    tensor_release(x), tensor_release(mask), tensor_release(kept), tensor_release(sums);
}

/* The loops and the conversion of single elements are separate code: they must agree on any bits.
 */
static void check_casts(Ctx *c, Random *r, DType from) {
    enum { COUNT = 2000 };
    void *elements;
    Tensor *x = tensor_new(c, from, &(Shape){1, {COUNT}}, &elements);
    for (size_t i = 0; i < COUNT; i++) {
        uint64_t bits[2] = {random_bits(r) >> (i % 4 ? 0 : random_below(r, 64)), random_bits(r)};
        double edge = ldexp(random_below(r, 2) ? 1 : -1, (int)random_below(r, 66)) +
                      (double)random_below(r, 5) / 2 - 1;
        Scalar value = i % 2 || from == DT_BOOL || dtype_is_packed(from)
                           ? scalar_from_double(from, edge)
                           : scalar_load(from, bits);
        memcpy((char *)elements + i * dtype_size(from), &value, dtype_size(from));
    }
    for (DType to = 0; to < DTYPE_COUNT; to++) {
        Tensor *y = tensor_cast(c, x, to);
        const void *got = tensor_elements(c, y);
        int i = 0;
        while (i < COUNT && same_scalar(to, element_at(y, got, i),
                                        scalar_cast(from, to, element_at(x, elements, i))))
            i++;
        CHECK(i == COUNT, "%s to %s: %.17g", dtype_name(from), dtype_name(to),
              scalar_to_double(from, element_at(x, elements, i)));
        tensor_release(y);
    }
    tensor_release(x);
}

static void test_primitives(Ctx *c, const char *isa) {
    static Random r;
    for (int i = 0; i < 120; i++) {
        threads_set_count(1 + i % 4);
        check_product(c, &r);
        if (i % 2) check_selection(c, &r);
        if (i % 6 == 0) check_mask_and_scan(c, &r);
    }
    for (DType from = 0; from < DTYPE_COUNT; from++) check_casts(c, &r, from);
    CHECK(!failed(c), "%s: %s", isa, c->error.message);
}

int main(void) {
    for_each_isa(test_primitives);
    return check_report();
}
