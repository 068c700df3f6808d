#include "device/linalg/batch.h"

#include <limits.h>
#include <stdio.h>

#include "base/interrupt.h"
#include "base/threads.h"
#include "device/linalg/long_call.h"

enum { TASK_CYCLES = 1 << 16, OUTCOMES = 8, LEAST_SHARED = 1 << 21 /* cycles for one matrix */ };
static const int64_t NO_FAILURE = INT64_MAX;

typedef struct {
    const Work *work;
    Method method;
    Item model;
    int64_t count, items_per_task, out_bytes;
    Desk desk; /* the first worker's; the others' follow it */
    int64_t desk_bytes;
    _Atomic int64_t failure; /* the least of index * OUTCOMES + outcome */
} Batch;

static Item item_at(const Batch *batch, int64_t index) {
    Item item = batch->model;
    item.index = index;
    item.a = input_plane(batch->work, MATRIX, index);
    item.out += index * batch->out_bytes;
    return item;
}

static void solve_alone(Batch *batch, Desk desk, int64_t index) {
    int64_t least = atomic_load(&batch->failure);
    if (least / OUTCOMES < index) return;
    Item item = item_at(batch, index);
    Outcome outcome = lapack_open() ? batch->method.solve(desk, &item) : NO_LAPACK;
    int64_t failure = outcome == DONE ? NO_FAILURE : index * OUTCOMES + outcome;
    while (failure < least && !atomic_compare_exchange_weak(&batch->failure, &least, failure)) {
    }
}

LaneMask bundle_take(Bundle *bundle, int input, int column, Triangle part, bool is_reversed) {
    const Work *work = bundle->first.work;
    const Array *array = &work->in[input];
    int rank = work->routine.batch_rank, count = bundle->lanes.count;
    int64_t index = bundle->first.index, run = rank ? array->layout.shape.dims[rank - 1] : 1;
    int64_t step = rank ? array->layout.strides[rank - 1] * (int64_t)dtype_size(array->dtype) : 0;
    const char *starts[MOST_LANES];
    for (int64_t i = 0, place = index % run; i < count;
         i++, place = place + 1 < run ? place + 1 : 0)
        starts[i] = i && place ? starts[i - 1] + step : work_item(work, array, index + i);
    LaneBlock block = {column, (int)array_size(array, -2), (int)array_size(array, -1), part,
                       is_reversed};
    return bundle->loops->take(&bundle->lanes, block, starts, array_stride(array, -2),
                               array_stride(array, -1));
}

static int64_t result_size(const Work *work) {
    return size_of_axes(&work->out.layout.shape,
                        all_axes(work->out.layout.shape.rank) & ~work_batch_axes(work));
}

void bundle_give(const Bundle *bundle, int64_t offset, LaneBlock block) {
    const Work *work = bundle->first.work;
    bundle->loops->give(&bundle->lanes, block,
                        bundle->first.out + offset * (int64_t)dtype_size(work->out.dtype),
                        result_size(work));
}

static void solve_in_lanes(Batch *batch, Desk desk, int64_t first, int64_t end) {
    const LinalgLoops *linalg = loops.linalg[desk.dtype];
    for (; first < end; first += linalg->lanes) {
        Bundle bundle = {item_at(batch, first),
                         linalg,
                         {desk.free, batch->model.m, (int)batch->method.width,
                          (int)min_i64(linalg->lanes, end - first)}};
        LaneMask troubled = batch->method.solve_bundle(&bundle);
        for (int i = 0; troubled && i < bundle.lanes.count; i++)
            if (troubled >> i & 1) solve_alone(batch, desk, first + i);
    }
}

static void solve_some(void *job, int64_t task, int worker) {
    Batch *batch = job;
    Desk desk = batch->desk;
    desk.free += worker * batch->desk_bytes;
    desk.end = desk.free + batch->desk_bytes;
    int64_t first = task * batch->items_per_task;
    int64_t end = min_i64(first + batch->items_per_task, batch->count);
    if (batch->method.solve_bundle) {
        solve_in_lanes(batch, desk, first, end);
    } else {
        for (; first < end; first++) solve_alone(batch, desk, first);
    }
}

/* As "[1, 0]", counted in the whole batch, of which this work may be a part. */
static void spell_place(char *text, size_t size, const Work *work, int64_t index) {
    int rank = work->routine.batch_rank;
    int64_t place[MAX_RANK];
    for (int axis = rank; axis--; index /= work->out.layout.shape.dims[axis])
        place[axis] = work->routine.batch_start[axis] + index % work->out.layout.shape.dims[axis];
    size_t used = 0;
    for (int axis = 0; axis < rank && used < size; axis++)
        used += (size_t)snprintf(text + used, size - used, "%s%lld%s", axis ? ", " : "[",
                                 (long long)place[axis], axis + 1 < rank ? "" : "]");
}

/* The fault is found late, perhaps while a result is written, which is not to blame. */
static bool report(Ctx *c, const Work *work, int64_t index, Outcome outcome) {
    static const char *const faults[] = {[NOT_FINITE] = "holds a NaN or an infinity",
                                         [SINGULAR] = "is singular",
                                         [INDEFINITE] = "is not positive definite",
                                         [UNCONVERGED] = "made the iteration fail to converge"};
    const char *caller = work->routine.caller;
    if (outcome == STOPPED) return !failed(c) && interrupt_answer(c);
    if (outcome == NO_LAPACK) {
        refuse(c, ERR_DEVICE, "%s: it needs OpenBLAS with LAPACK, which was not found", caller);
        error_hint(c, "install libopenblas0 with apt, or openblas with Homebrew");
        return false;
    }
    if (work->routine.batch_rank) {
        char place[256];
        spell_place(place, sizeof place, work, index);
        refuse(c, ERR_INPUT, "%s: matrix %s of the batch %s", caller, place, faults[outcome]);
    } else {
        refuse(c, ERR_INPUT, "%s: the matrix %s", caller, faults[outcome]);
    }
    if (outcome == NOT_FINITE)
        error_hint(c, "x[all(isfinite(x), axis=1)] keeps the rows that have none");
    return false;
}

/* Threads share each matrix `in_turn` if the matrices are large and too few to go round, if a desk
 * for each thread would not fit, or if a child process is to make the calls. */
static bool run_on_desks(Ctx *c, Batch *batch, double cycles) {
    int workers = workers_for((double)batch->count * cycles);
    bool in_turn = cycles >= LEAST_SHARED && batch->count < 4 * (int64_t)workers &&
                   (batch->count % workers || workers == 1);
    in_turn |= cycles >= LEAST_SHARED && !buffer_would_fit((size_t)(workers * batch->desk_bytes));
    bool needs_child =
        batch->method.makes_long_calls && long_calls_need_child(batch->model.m, batch->model.n);
    in_turn |= needs_child;
    int64_t tasks = divide_up(batch->count, batch->items_per_task);
    int desks = in_turn ? 1 : (int)min_i64(workers, tasks);
    Buffer *scratch = buffer_new(c, (size_t)(desks * batch->desk_bytes));
    if (!scratch) {
        error_prefix(c, "%s: ", batch->work->routine.caller);
        return false;
    }
    int narrowest = batch->model.m / 16 > batch->model.n ? 16 : 48; /* if tall, columns are few */
    /* The scratch is then left untouched, and only stands for this in the budget. */
    char *shared = needs_child ? shared_desk_new(scratch->size) : NULL;
    batch->desk = (Desk){.dtype = batch->work->in[MATRIX].dtype,
                         .free = shared ? shared : scratch->data,
                         .workers = in_turn ? workers : 1,
                         .narrowest = narrowest,
                         .c = in_turn ? c : NULL,
                         .is_shared = shared != NULL};
    for (int64_t task = 0; in_turn && task < tasks; task++) solve_some(batch, task, 0);
    bool ok = in_turn || parallel_for(c, tasks, desks, solve_some, batch);
    shared_desk_free(shared, scratch->size);
    buffer_release(scratch);
    return ok;
}

bool batch_run(Ctx *c, const Work *work, Method method) {
    DType dtype = work->in[MATRIX].dtype;
    int64_t m = work_rows(work), n = work_columns(work);
    bool has_sides = work->count > RIGHT_SIDE &&
                     work->in[RIGHT_SIDE].layout.shape.rank > work->routine.batch_rank;
    int64_t sides = has_sides ? work_sides(work) : 0;
    if (max_i64(method.room, max_i64(m, n) * max_i64(min_i64(m, n), sides)) > INT_MAX - 64)
        return refuse(c, ERR_LIMIT,
                      "%s: a %lld by %lld matrix needs more than the %d elements that LAPACK can "
                      "count",
                      work->routine.caller, (long long)m, (long long)n, INT_MAX);
    if (parts_of(dtype) == 2 || m > MOST_LANE_ROWS || method.width > 2 * (int64_t)MOST_LANE_ROWS)
        method.solve_bundle = NULL;
    if (method.solve_bundle) method.room = max_i64(method.room, m * method.width * MOST_LANES);

    double cycles = (double)(m * (n + sides)) * (double)(min_i64(m, n) + 32) / 4;
    if (!method.solve_bundle) cycles = 2 * cycles + 2000;
    Batch batch = {
        work,
        method,
        {work, .m = (int)m, .n = (int)n, .sides = (int)sides, .out = array_start(&work->out)},
        work_item_count(work),
        round_up((int64_t)(TASK_CYCLES / cycles) + 1, method.solve_bundle ? MOST_LANES : 1),
        result_size(work) * (int64_t)dtype_size(work->out.dtype),
        .desk_bytes = round_up(method.room * (int64_t)dtype_size(dtype), 64),
        .failure = NO_FAILURE};
    if (!run_on_desks(c, &batch, cycles)) return false;
    int64_t failure = atomic_load(&batch.failure);
    return failure == NO_FAILURE ||
           report(c, work, failure / OUTCOMES, (Outcome)(failure % OUTCOMES));
}
