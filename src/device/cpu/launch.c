/* launch.c: shares a kernel's tiles, or the pieces of its rows, among the threads. */
#include <string.h>

#include "base/threads.h"
#include "device/cpu/bypass.h"
#include "device/cpu/machine.h"
#include "device/cpu/primitives.h"
#include "device/cpu/tallies.h"

typedef struct Run Run;
typedef void Work(const Run *run, Machine *machine, int64_t first, int64_t end); /* items */

struct Run {
    Job job;
    int workers;
    Machine *machines[MAX_THREADS];
    Buffer *memory, *partials, *packed[MAX_OPERANDS];
    int packed_count;

    /* For rows in pieces. The first piece may have begun in an earlier launch, and the last may be
     * left open for a later one. */
    Cuts results; /* which rows are folded together */
    Carry *carry;
    int64_t pieces, closed_pieces;
    int64_t first_piece, piece_count; /* those being folded now */

    Work *work;
    int64_t items, items_per_task;
};

static void whole_tiles(const Run *run, Machine *machine, int64_t first, int64_t end) {
    const Cuts *rows = &run->job.schedule.row_cuts, *columns = &run->job.schedule.column_cuts;
    Tile tiles[2] = {{0}}, *tile = &tiles[0], *next = &tiles[1];
    next->row = cut_at(rows, first / columns->count, &next->rows);
    next->column = cut_at(columns, first % columns->count, &next->columns);
    while (first++ < end) {
        Tile *done = tile;
        tile = next, next = done;
        next->column = tile->column + tile->columns;
        bool wraps = next->column == columns->total;
        next->row = wraps ? tile->row + tile->rows : tile->row;
        next->rows = wraps ? cut_from(rows, next->row, rows->total) : tile->rows;
        if (wraps) next->column = 0;
        next->columns = cut_from(columns, next->column, columns->total);
        machine_run_whole(machine, tile, next->rows ? next : NULL);
    }
    if (run->job.bypassing) bypass_end();
}

/* The closed tally of one piece, for the rows from `first` on. */
static Tally partial(const Run *run, int fold, int64_t piece, int64_t first) {
    int64_t rows = run->job.schedule.row_count, half = rows * run->pieces * (int64_t)sizeof(Scalar);
    char *high = run->partials->data + 2 * half * fold;
    return tally_at(run->job.code->reducers[fold], (Tally){high, high + half},
                    piece * rows + first);
}

static void copy_tally(const Reducer *reducer, Tally to, Tally from, int count) {
    memcpy(to.high, from.high, (size_t)count * (size_t)reducer->high_size);
    memcpy(to.low, from.low, (size_t)count * (size_t)reducer->low_size);
}

/* What is carried for the rows from `first` on: each lane of the open piece, then the total of the
 * closed pieces as if it were one lane more. */
static Tally carried(const Run *run, int lane, int64_t first) {
    const Reducer *reducer = run->job.code->reducers[0];
    int64_t rows = run->job.schedule.row_count;
    char *high = run->carry->state->data;
    char *low = high + round_up((FOLD_LANES + 1) * rows * reducer->high_size, 64);
    return tally_at(reducer, (Tally){high, low}, lane * rows + first);
}

static void move_lanes(const Run *run, Machine *machine, int64_t first, int count, bool saving) {
    const Reducer *reducer = run->job.code->reducers[0];
    for (int lane = 0; lane < FOLD_LANES; lane++) {
        Tally own = tally_at(reducer, machine_tally(machine, 0), (int64_t)lane * count);
        Tally kept = carried(run, lane, first);
        copy_tally(reducer, saving ? kept : own, saving ? own : kept, count);
    }
}

static bool needs_merging(const Run *run) { return run->pieces > 1 || run->carry; }

static void fold_piece(const Run *run, Machine *machine, int64_t item) {
    const Schedule *schedule = &run->job.schedule;
    const Compiled *code = run->job.code;
    bool along = schedule->orientation == FOLD_ALONG; /* items follow memory */
    int64_t piece =
        run->first_piece + (along ? item % run->piece_count : item / run->results.count);
    int count;
    int64_t first =
        cut_at(&run->results, along ? item / run->piece_count : item % run->results.count, &count);
    int64_t start = piece * FOLD_PIECE - run->job.origin % FOLD_PIECE;

    if (start < 0) move_lanes(run, machine, first, count, false);
    for (int i = 0; start >= 0 && i < code->folds; i++)
        code->reducers[i]->start(machine_tally(machine, i), FOLD_LANES * count);
    machine_fold_piece(machine, first, count, max_i64(start, 0),
                       min_i64(start + FOLD_PIECE, schedule->row_length));
    if (piece == run->closed_pieces) {
        move_lanes(run, machine, first, count, true);
        return;
    }
    for (int i = 0; i < code->folds; i++) {
        Tally tally = machine_tally(machine, i);
        code->reducers[i]->close(tally, count);
        if (needs_merging(run))
            copy_tally(code->reducers[i], partial(run, i, piece, first), tally, count);
    }
    if (!needs_merging(run)) machine_finish(machine, first, count);
}

static void fold_pieces(const Run *run, Machine *machine, int64_t first, int64_t end) {
    while (first < end) fold_piece(run, machine, first++);
}

static void merge_results(const Run *run, Machine *machine, int64_t item) {
    int count;
    int64_t first = cut_at(&run->results, item, &count);
    bool resumed = run->job.origin >= FOLD_PIECE, ends = !run->carry || run->carry->last;
    for (int i = 0; i < run->job.code->folds; i++) {
        const Reducer *reducer = run->job.code->reducers[i];
        Tally total = machine_tally(machine, i);
        copy_tally(reducer, total,
                   resumed ? carried(run, FOLD_LANES, first) : partial(run, i, 0, first), count);
        for (int64_t piece = !resumed; piece < run->closed_pieces; piece++)
            reducer->merge(total, partial(run, i, piece, first), count);
        if (!ends) copy_tally(reducer, carried(run, FOLD_LANES, first), total, count);
    }
    if (ends) machine_finish(machine, first, count);
}

static void merge_pieces(const Run *run, Machine *machine, int64_t first, int64_t end) {
    while (first < end) merge_results(run, machine, first++);
}

static void run_task(void *data, int64_t task, int worker) {
    const Run *run = data;
    int64_t item = task * run->items_per_task,
            end = min_i64(item + run->items_per_task, run->items);
    run->work(run, run->machines[worker], item, end);
}

/* Tasks are long enough for threads to keep off each other's pages, and short enough to share
 * out evenly and to notice an interrupt. */
static bool run_items(Ctx *c, Run *run, Work *work, int64_t items, int64_t elements) {
    enum { TASK_ELEMENTS = 1 << 20, TASKS_PER_WORKER = 8 };
    int64_t tasks =
        max_i64(elements / TASK_ELEMENTS, run->workers == 1 ? 1 : run->workers * TASKS_PER_WORKER);
    run->work = work;
    run->items = items;
    run->items_per_task = divide_up(items, tasks);
    return parallel_for(run->job.in_place ? NULL : c, divide_up(items, run->items_per_task),
                        run->workers, run_task, run);
}

static bool fold_range(Ctx *c, Run *run, int64_t first_piece, int64_t end) {
    const Schedule *schedule = &run->job.schedule;
    run->first_piece = first_piece;
    run->piece_count = end - first_piece;
    return !run->piece_count ||
           run_items(c, run, fold_pieces, run->results.count * run->piece_count,
                     schedule->row_count * schedule->row_length);
}

static bool prepare_carry(Ctx *c, const Run *run) {
    const Reducer *reducer = run->job.code->reducers[0];
    int64_t entries = (FOLD_LANES + 1) * run->job.schedule.row_count;
    if (!run->carry->state)
        run->carry->state =
            buffer_new(c, (size_t)(entries * (reducer->high_size + reducer->low_size)) + 64);
    return run->carry->state != NULL;
}

static bool set_pieces_aside(Ctx *c, const Run *run) {
    Tallies of = {run->job.code->reducers[0], (int)run->job.schedule.row_count};
    for (int64_t piece = 0; piece < run->closed_pieces; piece++) {
        char *room = spool_room(c, run->carry->aside, tally_size(of));
        if (!room) return false;
        copy_tally(of.reducer, tally_in(of, room), partial(run, 0, piece, 0), of.rows);
        if (!spool_advance(c, run->carry->aside, tally_size(of))) return false;
    }
    return true;
}

static bool run_in_pieces(Ctx *c, Run *run) {
    const Schedule *schedule = &run->job.schedule;
    int64_t rows = schedule->row_count, begun = run->job.origin % FOLD_PIECE;
    int64_t end = begun + schedule->row_length;
    run->pieces = divide_up(end, FOLD_PIECE);
    run->closed_pieces = run->carry && !run->carry->last ? end / FOLD_PIECE : run->pieces;
    run->results = schedule->orientation == FOLD_ALONG    ? schedule->row_cuts
                   : schedule->orientation == FOLD_ACROSS ? schedule->column_cuts
                                                          : cuts_of(rows, rows, rows);
    if (needs_merging(run)) {
        size_t size = (size_t)(rows * run->pieces * run->job.code->folds) * 2 * sizeof(Scalar);
        if (!(run->partials = buffer_new(c, size))) return false;
    }
    if (run->carry && !prepare_carry(c, run)) return false;
    /* The carried lanes must be taken up before another piece leaves its own there. */
    int64_t early = begun && run->closed_pieces < run->pieces ? run->closed_pieces : 0;
    if (!fold_range(c, run, 0, early) || !fold_range(c, run, early, run->pieces)) return false;
    if (run->carry && run->carry->aside) return set_pieces_aside(c, run);
    return !needs_merging(run) || !run->closed_pieces ||
           run_items(c, run, merge_pieces, run->results.count, rows * run->pieces);
}

/* A small operand that is read many times over, but against its grain, is first copied into the
 * order in which it is read. */
static bool pack(Ctx *c, Run *run, Matrix *matrix, int64_t elements) {
    enum { LEAST_REUSE = 8, LARGEST = 1 << 20 };
    int64_t stride = walk_stride(&matrix->columns);
    int64_t distinct = layout_distinct(&matrix->rows) * layout_distinct(&matrix->columns);
    if (stride == 0 || stride == 1 || distinct * LEAST_REUSE > elements || distinct > LARGEST)
        return true;
    Buffer *packed = buffer_new(c, (size_t)(distinct * matrix->size));
    if (!packed) return false;
    run->packed[run->packed_count++] = packed;

    Matrix source = *matrix;
    int64_t size = 1;
    Layout *from[] = {&source.columns, &source.rows}, *to[] = {&matrix->columns, &matrix->rows};
    for (int part = 0; part < 2; part++) {
        for (int i = from[part]->shape.rank - 1; i >= 0; i--) {
            if (from[part]->strides[i] == 0) from[part]->shape.dims[i] = 1;
            if (to[part]->strides[i] != 0) to[part]->strides[i] = size;
            size *= from[part]->shape.dims[i];
        }
        make_walk(from[part]);
    }
    Tile all = {.rows = (int)layout_distinct(&source.rows),
                .columns = (int)layout_distinct(&source.columns)};
    transfer_tile(TO_DENSE, packed->data, all.columns * matrix->size, &source, &all);
    matrix->base = packed->data;
    return true;
}

static int64_t distinct_bytes(const Matrix *matrix) {
    return layout_distinct(&matrix->rows) * layout_distinct(&matrix->columns) * matrix->size;
}

/* The processor follows a dense stream well enough by itself if little else is going on. */
static bool worth_streaming(const Job *job, const Launch *launch, const Matrix *matrix) {
    enum { CACHED_BYTES = 1 << 21, BUSY_PASSES = 3 };
    const Schedule *schedule = &job->schedule;
    bool by_lanes = schedule->orientation == FOLD_ACROSS && schedule->in_pieces;
    bool jumps = schedule->row_cuts.length > 1 && (schedule->column_cuts.count > 1 || by_lanes);
    return distinct_bytes(matrix) > CACHED_BYTES &&
           (jumps || job->code->passes >= BUSY_PASSES || launch->is_row_program);
}

static bool is_large_and_dense(const Matrix *matrix) {
    enum { LARGE_BYTES = 12 << 20 };
    return walk_stride(&matrix->columns) == 1 && distinct_bytes(matrix) >= LARGE_BYTES;
}

/* A costly map hides its stores, unlike a row program, whose last pass makes them all at once. One
 * that works in place has read their lines already. */
static bool worth_bypassing(const Job *job, const Matrix *matrix) {
    enum { CHEAP = 24, LONG_RUN = 1024 };
    if (!CAN_BYPASS || job->in_place || job->schedule.in_pieces || !is_large_and_dense(matrix) ||
        job->schedule.column_cuts.length * matrix->size < LONG_RUN)
        return false;
    return job->code->folds ||
           (job->code->cost <= CHEAP && distinct_bytes(matrix) >= bypass_least_for_map());
}

/* Of shifted views of one array, the one that is furthest on meets each line first. */
static int find_leader(const Job *job) {
    int leader = -1;
    uintptr_t furthest = 0;
    for (int i = 0; i < job->code->count; i++) {
        const Instruction *step = &job->code->instructions[i];
        if (step->action == RUN_STORE && job->bypassing >> step->slot & 1) break;
        if (step->action != RUN_LOAD || step->per_row) continue;
        const Matrix *matrix = &job->operands[step->slot];
        if (is_large_and_dense(matrix) && (uintptr_t)matrix->base > furthest)
            leader = i, furthest = (uintptr_t)matrix->base;
    }
    return leader;
}

static void walk_along(Layout *walk, const Layout *layout, const AxisList *list) {
    walk->offset = 0;
    walk->shape.rank = list->count;
    for (int i = 0; i < list->count; i++) {
        walk->shape.dims[i] = layout->shape.dims[list->axes[i]];
        walk->strides[i] = layout->strides[list->axes[i]];
    }
    make_walk(walk);
}

static bool bind_operands(Ctx *c, Run *run, const Launch *launch) {
    static const AxisList none;
    const Schedule *schedule = &run->job.schedule;
    for (int i = 0; i < run->job.code->count; i++) {
        const Instruction *step = &run->job.code->instructions[i];
        if (!has_operand(step)) continue;
        const Array *array = &launch->operands[step->slot];
        Matrix *matrix = &run->job.operands[step->slot];
        matrix->size = step->size;
        walk_along(&matrix->rows, &array->layout, step->per_row ? &none : &schedule->rows);
        walk_along(&matrix->columns, &array->layout,
                   step->per_row ? &schedule->kept : &schedule->columns);
        if (step->action == RUN_IOTA) {
            matrix->rows.offset = array->layout.offset;
        } else if (step->action == RUN_UNPACK) {
            matrix->base = array->buffer->data;
            matrix->bits = dtypes[array->dtype].bits;
            matrix->rows.offset = array->layout.offset;
        } else {
            matrix->base = array_start(array);
            if (step->per_row) continue;
            if (step->action == RUN_STORE && worth_bypassing(&run->job, matrix)) {
                run->job.bypassing |= 1U << step->slot;
            } else if (worth_streaming(&run->job, launch, matrix)) {
                run->job.streamed |= 1U << step->slot;
            }
        }
        if (step->action == RUN_LOAD && !step->per_row &&
            !pack(c, run, matrix, schedule->row_count * schedule->row_length))
            return false;
    }
    run->job.leader = run->job.bypassing ? find_leader(&run->job) : -1;
    return true;
}

static bool start_machines(Ctx *c, Run *run, const Launch *launch) {
    Job *job = &run->job;
    const Schedule *schedule = &job->schedule;
    int64_t height = schedule->row_cuts.length,
            width = round_up(schedule->column_cuts.length, GROUP);
    int64_t results = round_up(schedule->orientation == FOLD_ALONG ? height : width, GROUP);
    int64_t bytes =
        max_i64(height * width * job->code->widest_in_tile, results * job->code->widest);
    /* An extra line keeps registers from falling in the same cache sets. */
    job->register_size = (size_t)round_up(bytes, 64) + 64;
    job->tally_width = schedule->orientation == FOLD_ALONG    ? 1
                       : schedule->orientation == FOLD_ACROSS ? width
                                                              : schedule->row_count;
    size_t each = machine_size(job), shared = (size_t)launch->constant_count * CONSTANT_BYTES;
    if (!(run->memory = buffer_new(c, shared + (size_t)run->workers * each))) return false;

    job->constants = run->memory->data;
    for (int i = 0; i < job->code->count; i++) {
        const Instruction *step = &job->code->instructions[i];
        if (step->action != RUN_CONSTANT) continue;
        Scalar value = launch->constants[step->slot];
        Plane group = {job->constants + (size_t)step->slot * CONSTANT_BYTES, 0, step->size};
        mover((size_t)step->size)->copy(group, (Plane){.data = (char *)&value}, 1, GROUP);
    }
    for (int i = 0; i < run->workers; i++)
        run->machines[i] = machine_init(run->memory->data + shared + (size_t)i * each, job);
    return true;
}

bool cpu_launch(Ctx *c, Compiled *compiled, const Launch *launch) {
    const Compiled *code = cpu_code_for(c, compiled, shape_size(&launch->shape));
    if (!code) return false;
    Run run; /* too large to clear for each small kernel */
    run.job.code = code;
    run.job.in_place = launch->in_place;
    run.carry = launch->carry;
    run.job.origin = run.carry ? run.carry->done : 0;
    run.memory = run.partials = NULL;
    run.packed_count = 0;
    run.job.streamed = run.job.bypassing = 0;
    const Schedule *schedule = &run.job.schedule;
    schedule_launch(&run.job.schedule, code, launch);
    int64_t elements = schedule->row_count * schedule->row_length;
    run.workers = workers_for((double)elements * code->cost * code->widest_in_tile / 32);

    bool ok = bind_operands(c, &run, launch) && start_machines(c, &run, launch) &&
              (schedule->in_pieces
                   ? run_in_pieces(c, &run)
                   : run_items(c, &run, whole_tiles,
                               schedule->row_cuts.count * schedule->column_cuts.count, elements));
    buffer_release(run.memory);
    buffer_release(run.partials);
    while (run.packed_count) buffer_release(run.packed[--run.packed_count]);
    return ok;
}
