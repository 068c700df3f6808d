#include "device/cpu/execute.h"

#include <string.h>

#include "device/cpu/bypass.h"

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

Strip written_out(const Machine *m, Strip value, int size, const Tile *tile) {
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

void execute(Machine *m, int index, const Tile *tile) {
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

void execute_into_sum(Machine *m, const Instruction *step, const Tile *tile) {
    Strip high = {.data = machine_tally(m, step->tally).high};
    run_loop(m, step, &(Tile){.rows = 1, .columns = tile->columns}, high, INTO_SUM);
}
