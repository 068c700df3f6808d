#include "device/cpu/keys.h"

#include "device/cpu/processor.h"

Lines lines_of(const Array *array, Sense sense, bool ties_zeros) {
    Axes batch = all_axes(array->layout.shape.rank - 1);
    Coding coding = coding_of(array->dtype, sense, ties_zeros);
    Matrix matrix = {array_start(array), coding.size, 0,
                     as_walk(layout_of_axes(&array->layout, batch)),
                     as_walk(layout_of_axes(&array->layout, ~batch))};
    return (Lines){matrix, size_of_axes(&array->layout.shape, batch), array_size(array, -1), coding,
                   order_loops(coding.size)};
}

Line line_at(const Lines *lines, int64_t line) {
    const Matrix *matrix = &lines->matrix;
    int64_t offset;
    walk_run(&matrix->rows, line, &offset);
    return (Line){matrix->base + offset * matrix->size, walk_stride(&matrix->columns)};
}

unsigned lines_read(const Lines *lines, Tile tile, void *keys, char *stage) {
    int64_t size = lines->coding.size, pitch = tile.columns * size;
    Plane plane;
    if (!tile_plane(&lines->matrix, &tile, &plane) || plane.column != size ||
        (tile.rows > 1 && plane.row != pitch)) {
        plane.data = size == lines->loops->key_size ? keys : stage;
        transfer_tile(TO_DENSE, plane.data, pitch, &lines->matrix, &tile);
    }
    return lines->loops->encode(keys, plane.data, (int64_t)tile.rows * tile.columns,
                                &lines->coding);
}

/* Lines that lie side by side are read a cache line of them at a time. */
static int lines_per_task(const Lines *lines) {
    enum { TASK_KEYS = 1 << 12, MOST_KEYS = 1 << 18 };
    int64_t count = divide_up(TASK_KEYS, lines->n);
    if (walk_stride(&lines->matrix.rows) == 1 && lines->n > 1)
        count = min_i64(round_up(count, CACHE_LINE / lines->coding.size), MOST_KEYS / lines->n);
    return (int)max_i64(1, min_i64(count, lines->count));
}

bool desks_open(Ctx *c, Desks *desks, int workers, int64_t bytes) {
    bytes = round_up(bytes, 64);
    while (workers > 1 && !buffer_would_fit(2 * (size_t)(workers * bytes))) workers /= 2;
    *desks = (Desks){buffer_new(c, (size_t)(workers * bytes)), workers, bytes};
    return desks->buffer != NULL;
}

Tile lines_of_task(const Lines *lines, int64_t task) {
    int64_t each = lines_per_task(lines), first = task * each;
    return (Tile){first, 0, (int)min_i64(each, lines->count - first), (int)lines->n, 0};
}

bool lines_deal(Ctx *c, const Lines *lines, Desks *desks, int64_t bytes, Task *task, void *job) {
    int64_t each = lines_per_task(lines), tasks = divide_up(lines->count, each);
    int workers = (int)min_i64(tasks, workers_for(8 * (double)lines->count * (double)lines->n));
    bool ok = desks_open(c, desks, workers, each * lines->n * bytes) &&
              parallel_for(c, tasks, desks->workers, task, job);
    buffer_release(desks->buffer);
    return ok;
}
