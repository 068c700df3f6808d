/* regions.c: groups the steps of a kernel for native.h. Steps fall into levels. A level runs those
 * that are in no region, and then a region for each size of lane. */
#include "device/cpu/code.h"
#include "device/cpu/native.h"

/* Native code can round to these, but it cannot read or write them. */
static bool is_byte_float(DType dtype) { return is_narrow_float(dtype) && dtype_size(dtype) == 1; }

static int lane_for(const Regions *r, const Step *steps, const Step *step) {
    bool computes = step->kind == STEP_MAP || step->kind == STEP_CAST;
    if (step->per_row || !(computes || step->kind == STEP_BITCAST)) return 0;
    DType from = operand_type(steps, step);
    int lane = (int)dtype_size(from);
    if (step->kind == STEP_CAST) lane = dtype_size(step->dtype) > 4 ? 8 : 4;
    /* Logic is quicker on bytes, and a bitcast is free, unless the operand is in a region. */
    if (!computes || (step->kind == STEP_MAP && from == DT_BOOL))
        lane = r->lanes[step->args[0]] ? r->lanes[step->args[0]]
                                       : r->lanes[step->args[step->arity - 1]];
    bool has_bytes = is_byte_float(from) || is_byte_float(step->dtype);
    return (lane == 4 || lane == 8) && !has_bytes && native_can_do(steps, step, lane) ? lane : 0;
}

static void choose_lanes(Regions *r, const Step *steps, int count) {
    int uses[MAX_STEPS] = {0};
    for (int i = 0; i < count; i++)
        for (int j = 0; j < steps[i].arity; j++) uses[steps[i].args[j]]++;
    for (int i = 0; i < count; i++) {
        const Step *step = &steps[i], *arg = &steps[step->args[0]];
        r->lanes[i] = lane_for(r, steps, step);
        bool is_round_trip = step->kind == STEP_CAST && step->dtype == DT_F32 && !step->per_row &&
                             arg->kind == STEP_CAST && is_byte_float(arg->dtype) && !arg->per_row &&
                             operand_type(steps, arg) == DT_F32 && uses[step->args[0]] == 1;
        if (is_round_trip) r->lanes[i] = r->lanes[step->args[0]] = 4;
        /* The reducer squares what must be in memory anyway. */
        int base = squared_by(steps, uses, step);
        if (base != NOWHERE && (!r->lanes[base] || uses[base] > 1)) r->lanes[step->args[0]] = 0;
    }
}

/* The levels by which a step must follow its argument. */
static int delay(const Regions *r, int arg, int user) {
    return r->lanes[arg] && r->lanes[arg] != r->lanes[user];
}

/* Each step goes as early as it can. Those of regions then wait for their first user. */
static int choose_levels(const Regions *r, const Step *steps, int count, int *levels) {
    int top = 0, latest[MAX_STEPS];
    for (int i = 0; i < count; i++) {
        levels[i] = 0;
        latest[i] = count;
        for (int j = 0, arg; j < steps[i].arity; j++) {
            arg = steps[i].args[j];
            levels[i] = (int)max_i64(levels[i], levels[arg] + delay(r, arg, i));
        }
        top = (int)max_i64(top, levels[i]);
    }
    for (int i = count - 1; i >= 0; i--) {
        if (r->lanes[i] && latest[i] < count) levels[i] = latest[i];
        for (int j = 0, arg; j < steps[i].arity; j++) {
            arg = steps[i].args[j];
            latest[arg] = (int)min_i64(latest[arg], levels[i] - delay(r, arg, i));
        }
    }
    return top;
}

void regions_find(Regions *r, const Step *steps, int count, int *order) {
    int levels[MAX_STEPS], placed = 0;
    choose_lanes(r, steps, count);
    for (int level = 0, top = choose_levels(r, steps, count, levels); level <= top; level++) {
        for (int lane = 0; lane <= 8; lane += 4) {
            int first = placed;
            for (int i = 0; i < count; i++)
                if (levels[i] == level && r->lanes[i] == lane) order[placed++] = i;
            while (first < placed) r->lasts[order[first++]] = lane ? order[placed - 1] : NOWHERE;
        }
    }
    for (int i = 0; i < count; i++) {
        r->used_within[i] = r->used_without[i] = false;
        for (int j = 0, arg; j < steps[i].arity; j++) {
            arg = steps[i].args[j];
            (r->lasts[arg] == r->lasts[i] ? r->used_within : r->used_without)[arg] = true;
        }
    }
}
