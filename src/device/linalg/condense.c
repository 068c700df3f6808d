#include "device/linalg/condense.h"

#include "base/interrupt.h"
#include "base/threads.h"

enum { LEAST_COLUMNS = 24, MOST_SHARES = 32, VECTORS = 7 /* in a Condensing */ };

bool condense_suits(DType dtype, int64_t columns) {
    return parts_of(dtype) == 1 && columns >= LEAST_COLUMNS;
}

static int shares_for(int64_t rows, int64_t columns) {
    int shares = 1;
    while (shares < MOST_SHARES && rows * columns >= 40000L * shares * shares * shares) shares *= 2;
    return shares;
}

int64_t condense_room(int64_t rows, int64_t columns, bool keeps_reflectors) {
    int64_t height = round_up(rows, CHUNK);
    return dense_room(height, round_up(columns, CHUNK) + VECTORS + shares_for(rows, columns)) +
           4 * room_for(columns) +
           (keeps_reflectors ? dense_room(columns, columns) + 2 * reflectors_room(columns) : 0);
}

typedef struct {
    Condensing state;
    const CondenseLoops *loops;
    int workers;
} Steps;

static void sweep_shares(void *job, int64_t task, int worker) {
    (void)worker;
    const Steps *s = job;
    for (int share = (int)task; share < s->state.shares; share += s->workers)
        s->loops->sweep(&s->state, share);
}

static bool take_steps(Desk desk, Steps *s) {
    enum { LEAST_SHARED = 128 * 128 };
    for (Condensing *state = &s->state; state->step < state->columns; state->step++) {
        s->loops->begin(state);
        if (state->step + 1 == state->columns) break;
        int64_t left = (int64_t)(state->rows - state->step) * (state->columns - state->step);
        s->workers = left < LEAST_SHARED ? 1 : min_int(desk.workers, state->shares);
        if (s->workers == 1) {
            sweep_shares(s, 0, 0);
            if (desk.c ? !keep_going(desk.c) : interrupt_pending()) return false;
        } else if (!parallel_for(desk.c, s->workers, s->workers, sweep_shares, s)) {
            return false;
        }
        s->loops->end(state);
    }
    return true;
}

/* A copy of `a` with zeros around it, and then columns of zeros for the vectors. */
static bool lay_out(Desk *desk, Dense a, Condensing *state) {
    int width = (int)round_up(a.columns, CHUNK);
    Dense all = dense_take(desk, (int)round_up(a.rows, CHUNK), width + VECTORS + state->shares);
    dense_clear(dense_block(all, a.rows, 0, all.rows - a.rows, a.columns));
    dense_clear(dense_columns(all, a.columns, all.columns - a.columns));
    state->matrix = all.data;
    state->pitch = all.pitch;
    void **vectors[VECTORS] = {&state->u, &state->last_u, &state->y,   &state->x,
                               &state->v, &state->row,    &state->sums};
    for (int i = 0; i < VECTORS; i++) *vectors[i] = dense_at(all, 0, width + i);
    return dense_copy(*desk, dense_block(all, 0, 0, a.rows, a.columns), dense_plane(a), WHOLE);
}

bool condense(Desk *desk, Dense a, bool is_symmetric, bool keeps_reflectors, Condensed *result) {
    int n = a.columns;
    const LinalgLoops *linalg = loops.linalg[a.dtype];
    Steps s = {{.rows = a.rows, .columns = n, .shares = shares_for(a.rows, n)},
               .loops = is_symmetric ? &linalg->tridiagonal : &linalg->bidiagonal};
    Condensing *state = &s.state;
    state->diagonal = result->diagonal = desk_take(desk, n);
    state->beside = result->beside = desk_take(desk, n);
    state->left_taus = desk_take(desk, n);
    state->right_taus = desk_take(desk, n);
    Dense right = keeps_reflectors && !is_symmetric ? dense_take(desk, n, n) : a;
    if (keeps_reflectors) {
        state->left = plane_flipped(dense_plane(a));
        state->right = plane_flipped(dense_plane(right));
    }
    Desk rest = *desk;
    if (!lay_out(&rest, a, state) || !take_steps(rest, &s)) return false;
    return !keeps_reflectors ||
           (reflectors_join(desk, dense_block(right, 1, 0, n - 1, n - 1), state->right_taus,
                            &result->right) &&
            (is_symmetric || reflectors_join(desk, a, state->left_taus, &result->left)));
}
