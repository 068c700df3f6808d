#include "device/cpu/machine.h"

#include "device/cpu/bypass.h"
#include "device/cpu/lookahead.h"

/* What a load left in its register. A broadcast operand often needs the same again. */
typedef struct {
    const char *source;
    int rows, columns;
} Loaded;

struct Machine {
    const Job *job;
    char *registers, *spare, *tallies;
    Loaded loaded[MAX_OPERANDS];
    Lookahead ahead;
    Fetch fetches[X86_FETCHES];
    Strip values[]; /* by instruction */
};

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

static Strip dense_strip(char *data, int size, int columns) {
    return (Strip){data, round_up(columns, GROUP) * size, (ptrdiff_t)GROUP * size};
}

static Strip register_of(const Machine *m, const Instruction *step, int columns) {
    return dense_strip(m->registers + (size_t)step->reg * m->job->register_size, step->size,
                       columns);
}

static Plane plane_of(Strip strip, int size) {
    return (Plane){strip.data, strip.pitch, strip.step ? size : 0};
}

static bool is_aligned(const char *data, int size) {
    return ((uintptr_t)data & (size - 1U) & 7) == 0;
}

/* One group for each row, filled with the row's one value. */
static Strip splat(char *data, Plane from, int size, int rows) {
    Strip strip = {data, from.row ? GROUP * size : 0, 0};
    mover((size_t)size)->copy((Plane){data, strip.pitch, size}, from, from.row ? rows : 1, GROUP);
    return strip;
}

static bool still_loaded(Loaded *loaded, const char *source, const Tile *tile) {
    bool same = source && loaded->source == source && loaded->rows == tile->rows &&
                loaded->columns == tile->columns;
    *loaded = (Loaded){source, tile->rows, tile->columns};
    return same;
}

/* A tile of one row that cycles through one run: where it starts says all that it holds. */
static bool cycles(const Matrix *matrix, const Tile *tile) {
    const Layout *walk = &matrix->columns;
    return tile->rows == 1 && walk->shape.rank == 2 && walk->strides[0] == 0;
}

static void load(Machine *m, const Instruction *step, const Tile *tile, Strip *value) {
    const Matrix *matrix = &m->job->operands[step->slot];
    Plane from;
    bool even = tile_plane(matrix, tile, &from);
    if (still_loaded(&m->loaded[step->slot], even || cycles(matrix, tile) ? from.data : NULL, tile))
        return;
    /* A last group would read on into another tile, which another thread may be writing. */
    bool trespasses = m->job->in_place && tile->columns % GROUP;
    if (even && from.column == step->size && is_aligned(from.data, step->size) && !trespasses) {
        *value = (Strip){from.data, from.row, (ptrdiff_t)GROUP * step->size};
        return;
    }
    *value = register_of(m, step, tile->columns);
    if (even && from.column == 0) {
        *value = splat(value->data, from, step->size, tile->rows);
    } else {
        transfer_tile(TO_DENSE, value->data, value->pitch, matrix, tile);
    }
}

static bool bypasses(const Machine *m, const Instruction *step) {
    return m->job->bypassing >> step->slot & 1;
}

/* A loop whose result is stored writes it in place, unless a last group would spill over. */
static Strip destination(const Machine *m, const Instruction *step, const Tile *tile) {
    Plane to;
    if (step->slot != NOWHERE && tile->columns % GROUP == 0 && !bypasses(m, step) &&
        tile_plane(&m->job->operands[step->slot], tile, &to) && to.column == step->size)
        return (Strip){to.data, to.row, (ptrdiff_t)GROUP * step->size};
    return register_of(m, step, tile->columns);
}

/* The value with every element present, for what cannot take a step of 0. */
static Strip written_out(const Machine *m, Strip value, int size, const Tile *tile) {
    if (value.step) return value;
    Strip full = dense_strip(m->spare, size, tile->columns);
    mover((size_t)size)
        ->copy(plane_of(full, size), plane_of(value, size), tile->rows, tile->columns);
    return full;
}

static void store(Machine *m, const Instruction *step, const Tile *tile) {
    const Matrix *matrix = &m->job->operands[step->slot];
    Strip value = m->values[step->args[0]];
    Plane to;
    if (!tile_plane(matrix, tile, &to)) {
        value = written_out(m, value, step->size, tile);
        transfer_tile(FROM_DENSE, value.data, value.pitch, matrix, tile);
    } else if (to.data == value.data) {
        return;
    } else if (bypasses(m, step) && value.step) {
        Strip lead = m->job->leader < 0 ? value : m->values[m->job->leader];
        size_t size = (size_t)tile->columns * (size_t)step->size;
        for (int row = 0; row < tile->rows; row++)
            bypass_copy(to.data + row * to.row, value.data + row * value.pitch, size,
                        lead.data + row * lead.pitch + size);
    } else {
        mover((size_t)step->size)->copy(to, plane_of(value, step->size), tile->rows, tile->columns);
    }
}

static Strip spread(const Machine *m, const Instruction *step, const Tile *tile) {
    Strip strip = register_of(m, step, tile->columns);
    Plane from = plane_of(m->values[step->args[0]], step->size);
    if (m->job->schedule.orientation == FOLD_ALONG)
        return splat(strip.data, (Plane){from.data, from.column, 0}, step->size, tile->rows);
    mover((size_t)step->size)->copy(plane_of(strip, step->size), from, 1, tile->columns);
    strip.pitch = 0;
    return strip;
}

/* Runs a loop on a part of the tile, whose corner `part` gives. */
static inline void run_loop(Machine *m, const Instruction *step, const Tile *part, Strip out,
                            Outlet outlet) {
    X86Frame frame;
    Strip *strips = frame.strips;
    strips[0] = out;
    for (int i = 0; i < step->arity; i++) {
        Strip *in = &strips[1 + i];
        *in = m->values[step->args[i]];
        in->data += part->row * in->pitch + part->column * (in->step / GROUP);
    }
    if (step->native.run) {
        frame.rows = part->rows;
        frame.groups = divide_up(part->columns, GROUP);
        if (outlet == INTO_SUM)
            strips[1 + step->arity] = (Strip){.data = machine_tally(m, step->tally).low};
        (outlet ? step->to_outlet : step->native)
            .run(&frame, m->job->constants, m->fetches[0].at ? m->fetches : NULL);
    } else if (step->loop) {
        step->loop(strips, strips + 1, strips + 2, strips + 3, part->rows, part->columns);
    } else {
        const Strip *in[MAX_LINKS];
        for (int i = 0; i < step->arity; i++) in[i] = &strips[1 + i];
        step->chain(strips, in, step->links, step->arity, part->rows, part->columns);
    }
}

/* Less than a group of each row, by way of the spare register. */
static void write_scrap(Machine *m, const Instruction *step, Tile part, Plane to) {
    if (!part.columns) return;
    Strip scrap = dense_strip(m->spare, step->size, part.columns);
    run_loop(m, step, &part, scrap, TO_STRIP);
    to = plane_at(to, part.row, part.column);
    for (int row = 0; row < part.rows; row++)
        memcpy(to.data + row * to.row, scrap.data + row * scrap.pitch,
               (size_t)part.columns * (size_t)step->size);
}

/* Writes the whole groups of long rows where they belong, and past the caches if they are to go so.
 * Memory is then read and written at once. False if the tile does not allow it. */
static bool write_through(Machine *m, const Instruction *step, const Tile *tile, Plane *to) {
    enum { LONG_ROW = 8 * GROUP };
    if (!step->is_only_stored || tile->columns < LONG_ROW) return false;
    bool bypassing = bypasses(m, step);
    if ((bypassing && step->outlet != PAST_CACHES) ||
        !tile_plane(&m->job->operands[step->slot], tile, to) || to->column != step->size)
        return false;
    int alike = bypassing && to->row % CACHE_LINE ? 1 : tile->rows; /* in their alignment */
    for (int row = 0; row < tile->rows; row += alike) {
        uintptr_t start = (uintptr_t)plane_at(*to, row, 0).data;
        int head = bypassing ? (int)(-start % CACHE_LINE) / step->size : 0;
        int body = (tile->columns - head) / GROUP * GROUP;
        Strip out = {plane_at(*to, row, head).data, to->row, (ptrdiff_t)GROUP * step->size};
        if (bypassing && head + body < tile->columns) { /* a store that misses holds up the rest */
            __builtin_prefetch(plane_at(*to, row, head + body).data, 1);
            __builtin_prefetch(plane_at(*to, row, tile->columns - 1).data, 1);
        }
        write_scrap(m, step, (Tile){row, 0, alike, head, 0}, *to);
        run_loop(m, step, &(Tile){row, head, alike, body, 0}, out,
                 bypassing ? PAST_CACHES : TO_STRIP);
        write_scrap(m, step, (Tile){row, head + body, alike, tile->columns - head - body, 0}, *to);
    }
    return true;
}

static Strip compute(Machine *m, const Instruction *step, const Tile *tile) {
    Plane to;
    if (write_through(m, step, tile, &to))
        return (Strip){to.data, to.row, (ptrdiff_t)GROUP * step->size};
    Strip out = destination(m, step, tile);
    run_loop(m, step, &(Tile){.rows = tile->rows, .columns = tile->columns}, out, TO_STRIP);
    return out;
}

static void execute(Machine *m, int index, const Tile *tile) {
    const Instruction *step = &m->job->code->instructions[index];
    Strip *value = &m->values[index];
    switch (step->action) {
    case RUN_LOOP:
        if (!step->per_row) lookahead_turn(&m->ahead);
        *value = compute(m, step, tile);
        break;
    case RUN_ROOM: *value = destination(m, step, tile); break;
    case RUN_LOAD: load(m, step, tile, value); break;
    case RUN_UNPACK:
    case RUN_IOTA:
        *value = register_of(m, step, tile->columns);
        (step->action == RUN_IOTA ? count_tile : unpack_tile)(value->data, value->pitch,
                                                              &m->job->operands[step->slot], tile);
        break;
    case RUN_SPREAD: *value = spread(m, step, tile); break;
    case RUN_STORE: store(m, step, tile); break;
    case RUN_CONSTANT:
    case RUN_FOLD: break;
    }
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
        for (int lane = 0; lane < FOLD_LANES; lane++)
            reducer->feed(tally_at(reducer, tally, (int64_t)lane * results),
                          in.data + lane * in.pitch, FOLD_LANES * in.pitch,
                          (int)divide_up(tile->rows - lane, FOLD_LANES), results, 0);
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

static void look_ahead(Machine *m, const Tile *next) {
    const Job *job = m->job;
    int fetches = m->ahead.count = 0;
    for (uint32_t left = next ? job->streamed : 0; left; left &= left - 1) {
        const Matrix *matrix = &job->operands[__builtin_ctz(left)];
        if (fetch_natively(m, fetches, matrix, next)) {
            fetches++;
        } else {
            lookahead_add(&m->ahead, matrix, next, job->code->passes ? job->code->passes : 1);
        }
    }
    if (fetches < X86_FETCHES) m->fetches[fetches].at = NULL;
    if (!job->code->passes) lookahead_turn(&m->ahead);
}

void machine_run_whole(Machine *m, const Tile *tile, const Tile *next) {
    look_ahead(m, next);
    const Compiled *code = m->job->code;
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

/* The tile's rows are those of one lane, or else follow one another from number `first` on. */
static void feed_across(const Reducer *reducer, Tally tally, Strip in, const Tile *tile,
                        int64_t first, int size) {
    int width = tile->columns, lanes = tile->gap ? 1 : FOLD_LANES;
    if (!tile->gap && in.pitch == (ptrdiff_t)width * size) {
        feed_line(reducer, tally, in.data, size, first * width, (int64_t)tile->rows * width, width);
        return;
    }
    for (int i = 0; i < lanes && i < tile->rows; i++)
        reducer->feed(tally_at(reducer, tally, (first + i) % FOLD_LANES * width),
                      in.data + i * in.pitch, lanes * in.pitch,
                      (int)divide_up(tile->rows - i, lanes), width, (first + i) / FOLD_LANES);
}

static void fold_tile(Machine *m, const Tile *tile, int width) {
    const Compiled *code = m->job->code;
    /* Whole turns of one row can be summed by the loop that makes them. */
    bool in_turns = m->job->schedule.orientation == FOLD_ALONG && tile->columns % GROUP == 0 &&
                    (m->job->origin + tile->column) % FOLD_LANES == 0;
    for (int i = 0; i < code->count; i++) {
        const Instruction *step = &code->instructions[i];
        if (in_turns && step->outlet == INTO_SUM) {
            run_loop(m, step, &(Tile){.rows = 1, .columns = tile->columns},
                     (Strip){.data = machine_tally(m, step->tally).high}, INTO_SUM);
        } else if (!step->per_row) {
            execute(m, i, tile);
        }
        if (step->action != RUN_FOLD ||
            (in_turns && code->instructions[step->args[0]].outlet == INTO_SUM))
            continue;
        Strip in = fold_operand(m, step, tile);
        Tally tally = machine_tally(m, step->tally);
        if (m->job->schedule.orientation == FOLD_ACROSS) {
            feed_across(step->reducer, tally, in, tile, m->job->origin + tile->row,
                        operand_size(m, step));
        } else {
            feed_line(step->reducer, tally, in.data, operand_size(m, step),
                      m->job->origin * width + tile->column, tile->columns, width);
        }
    }
}

/* A tile takes rows of a single lane, so that the lane's tally is read and written once for all. */
static void fold_across(Machine *m, int64_t first, int count, int64_t start, int64_t end) {
    int64_t height = m->job->schedule.row_cuts.length;
    if (height >= FOLD_LANES) {
        for (int64_t top = start; top < end; top += height)
            fold_tile(m, &(Tile){top, first, (int)min_i64(height, end - top), count, 0}, count);
        return;
    }
    int64_t band = FOLD_LANES * m->job->schedule.row_cuts.length;
    for (int64_t top = start; top < end; top += band) {
        int64_t bottom = min_i64(top + band, end);
        for (int64_t row = top; row < top + FOLD_LANES && row < bottom; row++) {
            Tile tile = {row, first, (int)divide_up(bottom - row, FOLD_LANES), count,
                         FOLD_LANES - 1};
            fold_tile(m, &tile, count);
        }
    }
}

/* One row along; or, narrow, all `count` of them interleaved. */
static void fold_line(Machine *m, int64_t first, int count, int64_t start, int64_t end) {
    const Schedule *schedule = &m->job->schedule;
    for (Tile tile = {.row = first, .column = start * count, .rows = 1}; tile.column < end * count;
         tile.column += tile.columns) {
        tile.columns = cut_from(&schedule->column_cuts, tile.column, end * count);
        Tile next = tile;
        next.column += tile.columns;
        look_ahead(m, next.column + next.columns <= schedule->row_length * count ? &next : NULL);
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
