/* scan.c: running folds, in levels. A line is cut into segments, one for each thread. Their totals
 * are scanned as the next level, and each segment then starts from the result before it.
 * Segments count from the start of the whole line, so a carry changes no bit. */
#include <stdio.h>

#include "device/gpu/primitive.h"
#include "device/gpu/texts.h"

enum {
    SEGMENT = 64,
    MOST_LEVELS = 11,     /* SEGMENT ** MOST_LEVELS is beyond any length */
    MANY_LINES = 1 << 14, /* keep a card busy with one thread each */
};

typedef enum { PASS_TOTALS, PASS_RESULTS, PASS_SAVE } Pass; /* as in scan.k */

typedef struct {
    Ctx *c;
    Gpu *gpu;
    char definitions[128];
    const Array *in;
    Buffer *out, *levels, *state; /* with no carry, no state */
    int64_t outers, inners, segment;
} Scan;

typedef struct {
    int number;
    int64_t done, length; /* of each line: in earlier stretches, and in this one */
    int64_t start;        /* in `levels`, of its items, which its results follow */
} Level;

/* Gives the size of a Tally. */
static int64_t define_fold(Scan *s, Fold fold, DType dtype) {
    static const char *const joins[] = {[FOLD_SUM] = "JOIN a + b",
                                        [FOLD_PROD] = "JOIN a * b",
                                        [FOLD_MIN] = "JOIN b < a || b != b ? b : a",
                                        [FOLD_MAX] = "JOIN b > a || b != b ? b : a"};
    const char *join = joins[fold];
    int64_t parts = 1;
    if (dtype == DT_BOOL || (dtype == DT_I64 && fold <= FOLD_PROD))
        dtype = dtype_of_bits(dtype_size(dtype));
    if (dtype == DT_F32 && fold == FOLD_SUM) join = "PAIRED_SUM", parts = 2;
    if (dtype_is_inexact(dtype) && fold == FOLD_PROD) join = "SCALED_PRODUCT", parts = 3;
    snprintf(s->definitions, sizeof s->definitions, "typedef %s T;\n#define %s\n",
             dtype_name(dtype), join);
    return parts * (int64_t)dtype_size(dtype);
}

static int64_t items_in(const Scan *s, Level level) { return s->outers * level.length * s->inners; }

/* Its items are the totals of the segments that this stretch completes. */
static Level level_above(const Scan *s, Level level) {
    return (Level){level.number + 1, level.done / s->segment,
                   (level.done % s->segment + level.length) / s->segment,
                   level.number ? level.start + 2 * items_in(s, level) : 0};
}

static bool run_pass(const Scan *s, Pass pass, Level level, int64_t first, int64_t count) {
    Level above = level_above(s, level);
    Dispatch d;
    dispatch_begin(&d, s->c, s->gpu);
    dispatch_buffer(&d, s->levels, true);
    dispatch_buffer(&d, s->state ? s->state : s->levels, true);
    int64_t to =
        dispatch_write(&d, &(Array){s->out, s->in->dtype, layout_dense(&s->in->layout.shape)});
    int64_t from = dispatch_read(&d, s->in);
    if (level.number) from = level.start, to = from + items_in(s, level);
    dispatch_words(&d, pass, s->outers, level.length, s->inners, s->segment, level.done, first,
                   count, above.length, level.number, above.start, above.start + items_in(s, above),
                   from, to);
    return dispatch_items(&d, TEXTS(s->definitions, scan_text), s->outers * count * s->inners);
}

static bool scan_level(const Scan *s, Level level) {
    Level above = level_above(s, level);
    int64_t segments = divide_up(level.done % s->segment + level.length, s->segment);
    if (above.length && !(run_pass(s, PASS_TOTALS, level, 0, above.length) && scan_level(s, above)))
        return false;
    return run_pass(s, PASS_RESULTS, level, 0, segments) &&
           (!s->state || run_pass(s, PASS_SAVE, level, above.length, 1));
}

bool scan_array(Ctx *c, Gpu *gpu, Buffer *out, Fold fold, const Array *in, int axis, Carry *carry) {
    const Shape *shape = &in->layout.shape;
    Scan s = {c,
              gpu,
              .in = in,
              .out = out,
              .outers = size_of_axes(shape, all_axes(axis)),
              .inners = size_of_axes(shape, ~all_axes(axis + 1))};
    int64_t tally_size = define_fold(&s, fold, in->dtype), lines = s.outers * s.inners;
    s.segment = lines < MANY_LINES ? SEGMENT : INT64_MAX / 2;
    if (carry && !carry->state) {
        int64_t tallies = 2 * lines * (lines < MANY_LINES ? MOST_LEVELS : 1);
        if (!(carry->state = gpu->device.allocate(c, (size_t)(tallies * tally_size)))) return false;
    }
    s.state = carry ? carry->state : NULL;
    Level first = {.done = carry ? carry->done : 0, .length = shape->dims[axis]}, top = first;
    while (top.length) top = level_above(&s, top);
    s.levels = gpu->device.allocate(c, (size_t)((top.start + 1) * tally_size));
    bool ok = s.levels && scan_level(&s, first);
    buffer_release(s.levels);
    return ok;
}

bool gpu_scan(Ctx *c, Gpu *gpu, const Command *command) {
    return scan_array(c, gpu, command->out, command->fold, command->arrays, command->axis,
                      command->carry);
}
