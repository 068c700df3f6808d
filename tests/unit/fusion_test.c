/* Seeded properties of the engine. Each random program is computed op by op on one thread, with
 * every view copied, and checked against plain loops; then fused, on several threads and in the
 * background, where it must give the same bits. A number on the command line runs that many
 * programs. */
#include <math.h>

#include "base/threads.h"
#include "graphs.h"

static uint64_t seed, seeds = 250;

static void check_view(Builder *b, Tensor *view, Tensor *of, const Layout *layout) {
    const void *from = tensor_elements(b->c, of), *got = tensor_elements(b->c, view);
    int64_t i = 0;
    while (i < view->size && same_scalar(of->dtype, element_at(view, got, i),
                                         element_at(of, from, layout_locate(layout, i))))
        i++;
    CHECK(i == view->size, "seed %d: element %d of a view of %s", (int)seed, (int)i,
          tensor_type(of).text);
}

static bool fold_agrees(Fold fold, const Tensor *of, const void *from, const Layout *row,
                        double got) {
    long double total = 0, magnitude = 0;
    double best = 0, sign = fold == FOLD_MIN || fold == FOLD_ARGMIN ? -1 : 1;
    int64_t place = 0, n = shape_size(&row->shape);
    for (int64_t i = 0; i < n; i++) {
        double x = scalar_to_double(of->dtype, element_at(of, from, layout_locate(row, i)));
        total += x, magnitude += fabs(x);
        if (i == 0 || (!isnan(best) && (isnan(x) || sign * x > sign * best))) best = x, place = i;
    }
    if (!dtype_is_inexact(of->dtype) && magnitude > 0x1p53)
        return true; /* past what doubles tell apart */
    if (fold >= FOLD_ARGMIN) return got == (double)place;
    if (fold != FOLD_SUM) return got == best || (isnan(got) && isnan(best));
    double epsilon = dtype_is_inexact(of->dtype) ? ldexp(4, -dtypes[of->dtype].mantissa_bits) : 0;
    bool overflows = !(magnitude < ldexp(1, (1 << dtypes[of->dtype].exponent_bits) / 2 - 1));
    return (epsilon > 0 && overflows) || fabsl(got - total) <= epsilon * magnitude;
}

static void check_fold(Builder *b, Tensor *result, Tensor *of, Fold fold, Axes axes) {
    if (fold == FOLD_PROD) return;
    const void *from = tensor_elements(b->c, of), *got = tensor_elements(b->c, result);
    Shape shape = tensor_shape(of);
    Layout dense = layout_dense(&shape);
    Layout kept = layout_of_axes(&dense, ~axes), row = layout_of_axes(&dense, axes);
    int64_t i = 0;
    for (; i < result->size; i++) {
        row.offset = layout_locate(&kept, i);
        if (!fold_agrees(fold, of, from, &row,
                         scalar_to_double(result->dtype, element_at(result, got, i))))
            break;
    }
    CHECK(i == result->size, "seed %d: %s of %s over axes %#x, result %d", (int)seed,
          fold_names[fold], tensor_type(of).text, axes, (int)i);
}

static void test_programs(Ctx *c, const char *isa) {
    for (uint64_t end = seed + seeds; seed < end; seed++) {
        int64_t most = seed % 3 ? 5000 : MOST_ELEMENTS;
        cpu_native_after = seed % 4 < 3 ? 1 : INT64_MAX;
        Builder plain = {c, .eager = true, .on_view = check_view, .on_fold = check_fold};
        threads_set_count(1);
        build_graph(&plain, seed, most);
        for (int threads = 1; threads <= 5; threads += 1 + (int)(seed % 4)) {
            Builder fused = {c, .in_background = threads == 5};
            threads_set_count(threads);
            CHECK(build_graph(&fused, seed, most), "seed %d: %s", (int)seed, c->error.message);
            for (int i = 0; i < HELD && !failed(c); i++) {
                int64_t at = first_difference(c, fused.held[i], plain.held[i]);
                if (!CHECK(at < 0, "seed %d, %s, %d threads: result %d, %s, differs at %d %s",
                           (int)seed, isa, threads, i, tensor_type(fused.held[i]).text, (int)at,
                           c->error.message))
                    break;
            }
            release_graph(&fused);
        }
        release_graph(&plain);
        error_clear(c);
    }
}

int main(int argc, char **argv) {
    if (argc > 1) seeds = strtoull(argv[1], NULL, 10);
    if (argc > 2) seed = strtoull(argv[2], NULL, 10);
    for_each_isa(test_programs);
    return check_report();
}
