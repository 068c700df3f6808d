/* exponential.c: the Taylor series of a matrix that has been halved until it is small, squared as
 * many times. The series is a polynomial in the fourth power, after Paterson and Stockmeyer. The
 * norms of the powers say how small it is: its own may be far larger, and each squaring that is
 * spared saves digits. */
#include "device/linalg/batch.h"

enum { POWERS = 4 };

/* At least its 1-norm. */
static double norm_of(Dense a) {
    double largest = 0;
    for (int j = 0; j < a.columns; j++) {
        const char *column = dense_at(a, 0, j);
        double sum = 0;
        for (int i = 0; i < a.rows * parts_of(a.dtype); i++)
            sum += fabs(part_at(a.dtype, column, i));
        if (sum > largest) largest = sum;
    }
    return largest;
}

/* sum = the terms from number `first`, a multiple of POWERS, with that power taken out. */
static void set_terms(Dense sum, const Dense *powers, int first, int halvings) {
    double coefficient = 1;
    for (int i = 2; i <= first; i++) coefficient /= i;
    dense_clear(sum);
    for (int i = 0; i < sum.rows; i++) part_set(sum.dtype, dense_at(sum, i, i), 0, coefficient);
    int run = sum.pitch == sum.rows ? sum.columns : 1;
    for (int i = 1; i < POWERS; i++) {
        coefficient = ldexp(coefficient / (first + i), -halvings);
        for (int j = 0; j < sum.columns; j += run)
            LAPACK(axpy, sum.dtype, INT(run * sum.rows), NUMBER(sum.dtype, coefficient),
                   dense_at(powers[i - 1], 0, j), INT(1), dense_at(sum, 0, j), INT(1));
    }
}

static Outcome exponential(Desk desk, const Item *item) {
    enum { SAFE_EXPONENT = 24 }; /* of a norm whose fourth power must not overflow */
    int n = item->n;
    Dense powers[POWERS], sums[2];
    for (int i = 0; i < POWERS; i++) powers[i] = dense_take(&desk, n, n);
    for (int i = 0; i < 2; i++) sums[i] = dense_take(&desk, n, n);
    double largest = dense_load(desk, powers[0], item->a, WHOLE);
    if (loaded(largest) != DONE) return loaded(largest);
    bool is_single = part_type(desk.dtype) == DT_F32, ok = true;
    int exponent = largest ? ilogb(largest) + ilogb(n) + 3 : 0;
    int early = (int)max_i64(exponent - SAFE_EXPONENT * (is_single ? 1 : 8), 0);
    if (early) dense_divide(powers[0], ldexp(1, early));
    for (int i = 1; ok && i < POWERS; i++)
        ok = dense_multiply(desk, powers[i], 1, "NN", powers[i - 1], powers[0], 0);
    if (!ok) return STOPPED;

    double size = fmax(cbrt(norm_of(powers[2])), sqrt(sqrt(norm_of(powers[3]))));
    int halvings = size > 1 ? ilogb(size) + 1 : 0, turn = 0, first = is_single ? 8 : 16;
    set_terms(sums[turn], powers, first, halvings);
    for (; ok && first; turn = !turn) {
        set_terms(sums[!turn], powers, first -= POWERS, halvings);
        ok = dense_multiply(desk, sums[!turn], ldexp(1, -POWERS * halvings), "NN", powers[3],
                            sums[turn], 1);
    }
    for (int i = 0; ok && i < early + halvings; i++, turn = !turn)
        ok = dense_multiply(desk, sums[!turn], 1, "NN", sums[turn], sums[turn], 0);
    char *out = item->out;
    return ok && dense_store(desk, &out, sums[turn]) ? DONE : STOPPED;
}

bool cpu_exponential(Ctx *c, const Work *work) {
    int64_t n = work_rows(work);
    return batch_run(c, work, (Method){exponential, .room = (POWERS + 2) * dense_room(n, n)});
}
