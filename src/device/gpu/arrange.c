#include "device/gpu/arrange.h"

#include <stdlib.h>

#include "device/gpu/source.h"

enum { SECTOR = 8 }; /* neighbouring threads should read at least so many elements */

/* The layout that most of the traffic goes through. */
static const Layout *leading_layout(const Kernel *kernel, const Launch *launch) {
    const Layout *leader = NULL;
    double most = 0;
    for (const Step *step = kernel->steps; step < kernel->steps + kernel->count; step++) {
        if (step->per_row || !step_reads(step)) continue;
        const Layout *layout = &launch->operands[step->slot].layout;
        double bits = (double)layout_distinct(layout) * dtypes[step->dtype].bits;
        if (bits > most) most = bits, leader = layout;
    }
    return leader;
}

/* An axis that repeats an element counts as the coarsest. */
static int64_t spacing(const Layout *layout, int axis) {
    return axis >= 0 && layout->strides[axis] ? llabs(layout->strides[axis]) : INT64_MAX;
}

static bool steps_as_one(const Layout *layout, int outer, int inner, int64_t inner_size) {
    return layout->strides[outer] == layout->strides[inner] * inner_size;
}

static uint32_t operands_broken_at(const Launch *launch, int outer, int inner, int64_t size) {
    uint32_t broken = 0;
    for (int i = 0; i < launch->operand_count; i++)
        broken |= (uint32_t)!steps_as_one(&launch->operands[i].layout, outer, inner, size) << i;
    return broken;
}

/* The axes go in the order of their spacing in `leader`, unless that is NULL. */
static void make_walk(Walk *walk, const Launch *launch, Axes axes, const Layout *leader) {
    int order[MAX_RANK], count = 0;
    for (int axis = 0; axis < launch->shape.rank; axis++) {
        if (!has_axis(axes, axis) || launch->shape.dims[axis] == 1) continue;
        int at = count++;
        for (; leader && at && spacing(leader, order[at - 1]) < spacing(leader, axis); at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
    walk->rank = 1, walk->scattered = 0;
    walk->size = walk->dims[0] = 1, walk->axes[0] = -1;
    for (int i = 0; i < count; i++) {
        int64_t size = launch->shape.dims[order[i]];
        uint32_t broken = i ? operands_broken_at(launch, order[i - 1], order[i], size) : 0;
        if (broken) walk->dims[walk->rank++] = 1;
        walk->dims[walk->rank - 1] *= size;
        walk->axes[walk->rank - 1] = order[i];
        walk->scattered |= broken;
        walk->size *= size;
    }
}

/* A map stores along its last axis. If a large load lies along another, that becomes the columns,
 * and the groups take tiles. */
static Axes columns_of_map(const Kernel *kernel, const Launch *launch) {
    enum { LARGE = 1 << 16 };
    const Shape *shape = &launch->shape;
    int last = shape->rank - 1;
    while (last > 0 && shape->dims[last] == 1) last--;
    for (const Step *step = kernel->steps; last > 0 && step < kernel->steps + kernel->count;
         step++) {
        if (step->kind != STEP_LOAD) continue;
        const Layout *layout = &launch->operands[step->slot].layout;
        if (llabs(layout->strides[last]) < SECTOR || layout_distinct(layout) < LARGE) continue;
        for (int axis = 0; axis < last; axis++)
            if (spacing(layout, axis) == 1 && shape->dims[axis] >= GROUP_SIZE / SECTOR)
                return 1U << axis;
    }
    return all_axes(shape->rank);
}

void arrange(Arrangement *a, const Kernel *kernel, const Launch *launch) {
    bool folds = false, counts_columns = false;
    for (const Step *step = kernel->steps; step < kernel->steps + kernel->count; step++) {
        folds |= step->kind == STEP_FOLD;
        counts_columns |= step->kind == STEP_FOLD && fold_finds_place(step->op);
    }
    Axes columns = folds ? launch->folded : columns_of_map(kernel, launch);
    const Layout *leader = folds ? leading_layout(kernel, launch) : NULL;
    /* What is carried is kept by the row's number, and the next stretch may lie otherwise. */
    make_walk(&a->walks[ROWS], launch, ~columns, launch->carry ? NULL : leader);
    make_walk(&a->walks[COLUMNS], launch, columns, counts_columns ? NULL : leader);

    const Walk *rows = &a->walks[ROWS], *along = &a->walks[COLUMNS];
    bool is_across = leader && spacing(leader, rows->axes[rows->rank - 1]) <
                                   spacing(leader, along->axes[along->rank - 1]);
    a->run = is_across ? rows->dims[rows->rank - 1] : 1;
}

Teams teams_for(const Gpu *gpu, int64_t rows, int64_t length, int64_t run, bool may_split) {
    enum {
        WIDEST = 32,         /* a whole line of the cache */
        LANE_LENGTH = 16,    /* enough to pay for the merging of lanes */
        LONGEST_LANE = 4096, /* up to here a compensated sum of f32 is as good as exact */
        GROUPS_PER_UNIT = 32,
        TINY_ROW = 64,
        TINY = 1 << 14, /* little work is spared the barriers, which are slow to compile */
    };
    int64_t width = 1, lanes = 1;
    while (width < min_i64(run, WIDEST)) width *= 2;
    while ((length > TINY_ROW || rows * length > TINY) && lanes * width < GROUP_SIZE &&
           length > lanes * (lanes * width < SECTOR ? SECTOR : LANE_LENGTH))
        lanes *= 2;

    int64_t blocks = divide_up(rows, GROUP_SIZE / lanes), turns = divide_up(length, lanes);
    int64_t to_fill = divide_up((int64_t)gpu->info.units * GROUPS_PER_UNIT, blocks);
    int64_t parts = max_i64(divide_up(turns, LONGEST_LANE), min_i64(to_fill, turns / LANE_LENGTH));
    if (!may_split || turns <= TINY_ROW) parts = 1;
    int64_t part_length = round_up(divide_up(turns, parts), LANE_LENGTH) * lanes;
    return (Teams){__builtin_ctzll((uint64_t)lanes), __builtin_ctzll((uint64_t)width), blocks,
                   divide_up(length, part_length), part_length};
}

Teams tiles_for(int64_t rows, int64_t length, int depth) {
    int width = rows > 1 ? SECTOR : 1, lanes = GROUP_SIZE / width;
    int64_t part_length = (int64_t)lanes * depth;
    return (Teams){__builtin_ctz((unsigned)lanes), __builtin_ctz((unsigned)width),
                   divide_up(rows, width), divide_up(length, part_length), part_length};
}
