#include "device/cpu/machine.h"

#include "device/cpu/execute.h"

enum { SLICE = 64 }; /* columns: see feed_lane */

static size_t header_size(const Job *job) {
    return (size_t)round_up((int64_t)(sizeof(Machine) + (size_t)job->code->count * sizeof(Strip)),
                            64);
}

static size_t half_tally_size(const Job *job) {
    return (size_t)job->tally_width * FOLD_LANES * sizeof(Scalar) + 64;
}

size_t machine_size(const Job *job) {
    return header_size(job) + (size_t)(job->code->registers + 1) * job->register_size +
           (size_t)job->code->folds * 2 * half_tally_size(job);
}

Machine *machine_init(void *memory, const Job *job) {
    Machine *m = memory;
    m->job = job;
    m->ahead.count = 0;
    m->fetches[0].at = NULL;
    m->registers = (char *)memory + header_size(job);
    m->spare = m->registers + (size_t)job->code->registers * job->register_size;
    m->tallies = m->spare + job->register_size;
    for (int i = 0; i < job->code->count; i++) {
        const Instruction *step = &job->code->instructions[i];
        if (step->action == RUN_LOAD) m->loaded[step->slot].source = NULL;
        if (step->action == RUN_CONSTANT)
            m->values[i] = (Strip){.data = job->constants + (size_t)step->slot * CONSTANT_BYTES};
    }
    return m;
}

Tally machine_tally(const Machine *m, int fold) {
    size_t half = half_tally_size(m->job);
    char *high = m->tallies + (size_t)fold * 2 * half;
    return (Tally){high, high + half};
}

/* Feeds `count` dense elements, the first of which is number `at` of `width` interleaved rows. */
static void feed_line(const Reducer *reducer, Tally tally, const char *in, int size, int64_t at,
                      int64_t count, int width) {
    int64_t turn_size = (int64_t)FOLD_LANES * width;
    for (int64_t end = at + count, rows, columns; at < end; at += rows * columns) {
        int64_t turn = at / turn_size, entry = at % turn_size;
        columns = min_i64(end - at, turn_size - entry);
        rows = columns == turn_size ? (end - at) / turn_size : 1;
        reducer->feed(tally_at(reducer, tally, entry), in, turn_size * size, (int)rows,
                      (int)columns, turn);
        in += rows * columns * size;
    }
}

/* A tile of rows that follow one another, from number `first` on. */
static void feed_rows(const Reducer *reducer, Tally tally, Strip in, int64_t first, int rows,
                      int width) {
    for (int i = 0; i < FOLD_LANES && i < rows; i++)
        reducer->feed(tally_at(reducer, tally, (first + i) % FOLD_LANES * width),
                      in.data + i * in.pitch, FOLD_LANES * in.pitch,
                      (int)divide_up(rows - i, FOLD_LANES), width, (first + i) / FOLD_LANES);
}

static int operand_size(const Machine *m, const Instruction *fold) {
    return m->job->code->instructions[fold->args[0]].size;
}

static Strip fold_operand(Machine *m, const Instruction *fold, const Tile *tile) {
    lookahead_turn(&m->ahead);
    return written_out(m, m->values[fold->args[0]], operand_size(m, fold), tile);
}

static Strip fold_whole(Machine *m, const Instruction *step, const Tile *tile, int results) {
    const Reducer *reducer = step->reducer;
    Strip in = fold_operand(m, step, tile), out = register_of(m, step, results);
    if (m->job->schedule.orientation == FOLD_ALONG) {
        reducer->rows(out.data, in.data, in.pitch, tile->rows, tile->columns);
        return out;
    }
    Tally tally = machine_tally(m, step->tally);
    if (tile->rows <= FOLD_LANES) {
        reducer->start(tally, results);
        reducer->feed(tally, in.data, in.pitch, tile->rows, results, 0);
    } else {
        reducer->start(tally, FOLD_LANES * results);
        feed_rows(reducer, tally, in, 0, tile->rows, results);
        reducer->close(tally, results);
    }
    reducer->finish(out.data, tally, results);
    return out;
}

static Tile results_tile(int64_t first, int count) {
    return (Tile){.column = first, .rows = 1, .columns = count};
}

/* Native loops fetch a stretch without gaps at an even pace. False if they cannot take this one. */
static bool fetch_natively(Machine *m, int index, const Matrix *matrix, const Tile *next) {
    int64_t groups = m->job->code->native_passes * next->rows * divide_up(next->columns, GROUP);
    int64_t length = next->columns * matrix->size;
    Plane plane;
    if (!groups || index == X86_FETCHES || !tile_plane(matrix, next, &plane) ||
        plane.column != matrix->size ||
        (next->rows > 1 && (plane.row < 0 || plane.row > length + CACHE_LINE)))
        return false;
    m->fetches[index] =
        (Fetch){plane.data, divide_up((next->rows - 1) * plane.row + length, groups)};
    return true;
}

/* What they cannot is fetched in bursts, over `turns` calls of lookahead_turn. */
static void look_ahead(Machine *m, const Tile *next, int turns) {
    const Job *job = m->job;
    int fetches = m->ahead.count = 0;
    for (uint32_t left = next ? job->streamed : 0; left; left &= left - 1) {
        const Matrix *matrix = &job->operands[__builtin_ctz(left)];
        if (fetch_natively(m, fetches, matrix, next)) {
            fetches++;
        } else {
            lookahead_add(&m->ahead, matrix, next, turns ? turns : 1);
        }
    }
    if (fetches < X86_FETCHES) m->fetches[fetches].at = NULL;
    if (!turns) lookahead_turn(&m->ahead);
}

void machine_run_whole(Machine *m, const Tile *tile, const Tile *next) {
    const Compiled *code = m->job->code;
    look_ahead(m, next, code->passes);
    Tile results = m->job->schedule.orientation == FOLD_ALONG
                       ? results_tile(tile->row, tile->rows)
                       : results_tile(tile->column, tile->columns);
    for (int i = 0; i < code->count; i++) {
        const Instruction *step = &code->instructions[i];
        if (step->action == RUN_FOLD) {
            m->values[i] = fold_whole(m, step, tile, results.columns);
        } else {
            execute(m, i, step->per_row ? &results : tile);
        }
    }
}

/* A tile of one lane's rows. It goes in narrow slices, so that the next is fetched meanwhile. */
static void feed_lane(Machine *m, const Reducer *reducer, Tally tally, Strip in, int size,
                      const Tile *tile) {
    int64_t row = m->job->origin + tile->row;
    int slice = m->ahead.count ? SLICE : tile->columns;
    for (int at = 0; at < tile->columns; at += slice) {
        lookahead_turn(&m->ahead);
        reducer->feed(tally_at(reducer, tally, row % FOLD_LANES * tile->columns + at),
                      in.data + (ptrdiff_t)at * size, in.pitch, tile->rows,
                      (int)min_i64(slice, tile->columns - at), row / FOLD_LANES);
    }
}

static void feed(Machine *m, const Instruction *fold, const Tile *tile, int width) {
    Strip in = fold_operand(m, fold, tile);
    Tally tally = machine_tally(m, fold->tally);
    int size = operand_size(m, fold);
    int64_t origin = m->job->origin;
    if (m->job->schedule.orientation != FOLD_ACROSS) {
        feed_line(fold->reducer, tally, in.data, size, origin * width + tile->column, tile->columns,
                  width);
    } else if (tile->gap) {
        feed_lane(m, fold->reducer, tally, in, size, tile);
    } else if (in.pitch == (ptrdiff_t)width * size) {
        feed_line(fold->reducer, tally, in.data, size, (origin + tile->row) * width,
                  (int64_t)tile->rows * width, width);
    } else {
        feed_rows(fold->reducer, tally, in, origin + tile->row, tile->rows, width);
    }
}

static void fold_tile(Machine *m, const Tile *tile, int width) {
    const Compiled *code = m->job->code;
    /* Whole turns of one row can be summed by the loop that makes them. */
    bool in_turns = m->job->schedule.orientation == FOLD_ALONG && tile->columns % GROUP == 0 &&
                    (m->job->origin + tile->column) % FOLD_LANES == 0;
    for (int i = 0; i < code->count; i++) {
        const Instruction *step = &code->instructions[i];
        if (step->action == RUN_FOLD) {
            if (!in_turns || code->instructions[step->args[0]].outlet != INTO_SUM)
                feed(m, step, tile, width);
        } else if (in_turns && step->outlet == INTO_SUM) {
            execute_into_sum(m, step, tile);
        } else if (!step->per_row) {
            execute(m, i, tile);
        }
    }
}

/* A tile takes rows of a single lane, so that the lane's tally is read and written once for all. */
static void fold_by_lanes(Machine *m, int64_t first, int count, int64_t start, int64_t end) {
    const Compiled *code = m->job->code;
    int64_t band = FOLD_LANES * m->job->schedule.row_cuts.length;
    int turns = code->passes + code->folds * (int)divide_up(count, SLICE);
    for (int64_t top = start; top < end; top += band) {
        int64_t bottom = min_i64(top + band, end);
        for (int64_t row = top; row < top + FOLD_LANES && row < bottom; row++) {
            Tile tile = {row, first, (int)divide_up(bottom - row, FOLD_LANES), count,
                         FOLD_LANES - 1};
            Tile next = tile;
            next.row = row + 1 < top + FOLD_LANES ? row + 1 : bottom;
            look_ahead(m, next.row + band <= end ? &next : NULL, turns);
            fold_tile(m, &tile, count);
        }
    }
}

static void fold_across(Machine *m, int64_t first, int count, int64_t start, int64_t end) {
    int64_t height = m->job->schedule.row_cuts.length;
    if (height < FOLD_LANES) {
        fold_by_lanes(m, first, count, start, end);
        return;
    }
    for (int64_t top = start; top < end; top += height)
        fold_tile(m, &(Tile){top, first, (int)min_i64(height, end - top), count, 0}, count);
}

/* One row along; or, narrow, all `count` of them interleaved. */
static void fold_line(Machine *m, int64_t first, int count, int64_t start, int64_t end) {
    const Schedule *schedule = &m->job->schedule;
    for (Tile tile = {.row = first, .column = start * count, .rows = 1}; tile.column < end * count;
         tile.column += tile.columns) {
        tile.columns = cut_from(&schedule->column_cuts, tile.column, end * count);
        Tile next = tile;
        next.column += tile.columns;
        look_ahead(m, next.column + next.columns <= schedule->row_length * count ? &next : NULL,
                   m->job->code->passes);
        fold_tile(m, &tile, count);
    }
}

void machine_fold_piece(Machine *m, int64_t first, int count, int64_t start, int64_t end) {
    (m->job->schedule.orientation == FOLD_ACROSS ? fold_across : fold_line)(m, first, count, start,
                                                                            end);
}

void machine_finish(Machine *m, int64_t first, int count) {
    const Compiled *code = m->job->code;
    Tile results = results_tile(first, count);
    for (int i = 0; i < code->count; i++) {
        const Instruction *step = &code->instructions[i];
        if (step->action == RUN_FOLD) {
            m->values[i] = register_of(m, step, count);
            step->reducer->finish(m->values[i].data, machine_tally(m, step->tally), count);
        } else if (step->per_row) {
            execute(m, i, &results);
        }
    }
}
