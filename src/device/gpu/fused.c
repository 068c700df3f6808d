/* fused.c: runs a fused kernel on a card. Its source depends a little on the layouts, so it is made
 * at the launch, and kept for the next that is alike. */
#include <string.h>

#include "base/memory.h"
#include "device/gpu/generate.h"
#include "device/gpu/source.h"

typedef struct Made {
    struct Made *next;
    Variant variant;
    char *source;
} Made;

typedef struct {
    Made *made;
    int folds, depth;
} Fused;

const char *fused_lacks(const Device *device, const Program *program) {
    (void)device;
    for (const Step *step = program->steps; step < program->steps + program->count; step++)
        if (step->kind == STEP_MAP &&
            !source_has_op(step->op, program->steps[step->args[step->arity - 1]].dtype))
            return ops[step->op].name;
    return NULL;
}

/* A card reaches its bandwidth only if each thread has several loads in flight. A program with much
 * arithmetic has no need of that, and would be slow to compile. */
static int depth_for(const Gpu *gpu, const Program *program) {
    enum { BYTES_IN_FLIGHT = 32, DEEPEST = 8, MOST_COST = 320 };
    int bytes = 0, cost = 0, depth = 1;
    for (const Step *step = program->steps; step < program->steps + program->count; step++) {
        if (step->per_row || step->kind == STEP_CONSTANT) continue;
        if (step->kind == STEP_LOAD) bytes += (int)dtype_size(step->dtype);
        cost += step->kind == STEP_MAP ? ops[step->op].cost : 2;
    }
    while (gpu->info.is_gpu && depth < DEEPEST && depth * bytes < BYTES_IN_FLIGHT &&
           2 * depth * cost <= MOST_COST)
        depth *= 2;
    return depth;
}

Compiled *fused_compile(Ctx *c, const Device *device, const Program *program) {
    Fused *fused = mem_zeroed(c, 1, sizeof *fused);
    if (!fused) return NULL;
    fused->depth = depth_for(gpu_of(device), program);
    for (int i = 0; i < program->count; i++) fused->folds += program->steps[i].kind == STEP_FOLD;
    return (Compiled *)fused;
}

void fused_discard(Compiled *compiled) {
    Fused *fused = (Fused *)compiled;
    for (Made *made; fused && (made = fused->made); mem_free(made)) {
        fused->made = made->next;
        mem_free(made->source);
    }
    mem_free(fused);
}

static const char *source_for(Ctx *c, const Kernel *kernel, const Variant *variant) {
    Fused *fused = (Fused *)kernel->compiled;
    for (const Made *made = fused->made; made; made = made->next)
        if (memcmp(&made->variant, variant, sizeof *variant) == 0) return made->source;
    Made *made = mem_alloc(c, sizeof *made);
    char *source = made ? generate_source(c, kernel, variant) : NULL;
    if (!source) {
        mem_free(made);
        return NULL;
    }
    *made = (Made){fused->made, *variant, source};
    fused->made = made;
    return source;
}

typedef struct {
    Gpu *gpu;
    const Kernel *kernel;
    const Launch *launch;
    Arrangement arrangement;
    Form form;
    Buffer *tallies;
} Run;

enum { LONGEST_TABLE = MAX_CONSTANTS + 2 * MAX_RANK + MAX_OPERANDS * (MAX_RANK + 2) };

/* Gives what stands for the operand's offset on the card. */
static int64_t bind_operand(Dispatch *d, const Step *step, const Array *array) {
    if (step->kind == STEP_IOTA) return array->layout.offset;
    if (step->kind == STEP_LOAD) return dispatch_read(d, array);
    if (step->kind == STEP_STORE) return dispatch_write(d, array);
    Extent extent = layout_extent(&array->layout);
    int64_t in_byte = 8 / dtypes[array->dtype].bits, first = extent.first / in_byte;
    Layout bytes = {{1, {extent.last / in_byte + 1 - first}}, {1}, first};
    int64_t moved = dispatch_read(d, &(Array){array->buffer, DT_U8, bytes}) - first;
    return array->layout.offset + moved * in_byte;
}

/* Gives the highest number that the kernel counts to. */
static int64_t bind_operands(Dispatch *d, const Run *run, int64_t *offsets) {
    const Walk *walks = run->arrangement.walks;
    int64_t highest = max_i64(walks[ROWS].size, walks[COLUMNS].size);
    for (int i = 0; i < run->kernel->count; i++) {
        const Step *step = &run->kernel->steps[i];
        if (!step_has_operand(step)) continue;
        const Array *array = &run->launch->operands[step->slot];
        offsets[step->slot] = bind_operand(d, step, array);
        highest = max_i64(highest, offsets[step->slot] + layout_extent(&array->layout).last -
                                       array->layout.offset);
    }
    return highest;
}

/* As generate.h has it. Gives its length. */
static int fill_table(int64_t *table, const Run *run, const int64_t *offsets) {
    const Launch *launch = run->launch;
    const Walk *walks = run->arrangement.walks;
    int64_t *at = table;
    for (int i = 0; i < launch->constant_count; i++) *at++ = launch->constants[i].i64;
    for (const Walk *walk = walks; walk < walks + SPACES; walk++)
        for (int axis = 1; axis < walk->rank; axis++) {
            *at++ = walk->dims[axis];
            *at++ = gpu_divisor(walk->dims[axis]);
        }
    for (int i = 0; i < launch->operand_count; i++) {
        *at++ = offsets[i];
        for (const Walk *walk = walks; walk < walks + SPACES; walk++)
            for (int axis = walk->scattered >> i & 1 ? 0 : walk->rank - 1; axis < walk->rank;
                 axis++)
                *at++ = walk_stride(walk, axis, &launch->operands[i]);
    }
    return (int)(at - table);
}

static Buffer *bind_table(Dispatch *d, const int64_t *table, int length) {
    Buffer *buffer = buffer_new(d->c, (size_t)length * sizeof *table);
    if (buffer) memcpy(buffer->data, table, buffer->size);
    dispatch_buffer(d, buffer, false);
    return buffer;
}

static bool run_stage(Ctx *c, const Run *run, Stage stage, int64_t length, Teams teams) {
    const Launch *launch = run->launch;
    const Walk *walks = run->arrangement.walks;
    const Carry *carry = launch->carry;
    Dispatch d;
    dispatch_begin(&d, c, run->gpu);
    int64_t offsets[MAX_OPERANDS] = {0}, table[LONGEST_TABLE];
    bool is_narrow = bind_operands(&d, run, offsets) < run->gpu->narrow_limit;
    if (run->form >= FORM_SPLIT) dispatch_buffer(&d, run->tallies, true);
    if (carry) dispatch_buffer(&d, carry->state, true);

    const int64_t settings[SETTINGS] = {[SET_LENGTH] = length,
                                        [SET_ROWS] = walks[ROWS].size,
                                        [SET_LANE_BITS] = teams.lane_bits,
                                        [SET_WIDTH_BITS] = teams.width_bits,
                                        [SET_BLOCKS] = teams.blocks,
                                        [SET_PART_LENGTH] = teams.part_length,
                                        [SET_STAGE] = stage,
                                        [SET_DONE] = carry ? carry->done : 0,
                                        [SET_LAST] = carry && carry->last};
    for (int i = 0; i < settings_of(run->form); i++) dispatch_word(&d, settings[i]);
    int table_length = fill_table(table, run, offsets);
    bool is_long = SETTINGS + table_length > MAX_WORDS;
    Buffer *long_table = is_long ? bind_table(&d, table, table_length) : NULL;
    for (int i = 0; !is_long && i < table_length; i++) dispatch_word(&d, table[i]);

    Variant variant = {{walks[ROWS].scattered, walks[COLUMNS].scattered},
                       {(uint8_t)walks[ROWS].rank, (uint8_t)walks[COLUMNS].rank},
                       .form = run->form,
                       .depth = (uint8_t)((Fused *)run->kernel->compiled)->depth,
                       .index_type = is_narrow ? DT_U32 : DT_U64,
                       .has_long_table = is_long,
                       .operand_count = (uint8_t)launch->operand_count,
                       .constant_count = (uint8_t)launch->constant_count};
    const char *source = failed(c) ? NULL : source_for(c, run->kernel, &variant);
    bool ok = dispatch_run(&d, source, teams.blocks * teams.parts);
    buffer_release(long_table);
    return ok;
}

static Buffer *new_tallies(Ctx *c, const Run *run, int64_t parts) {
    int64_t count =
        parts * run->arrangement.walks[ROWS].size * ((Fused *)run->kernel->compiled)->folds;
    return run->gpu->device.allocate(c, (size_t)count * 2 * sizeof(uint64_t));
}

static bool run_folds(Ctx *c, Run *run) {
    Carry *carry = run->launch->carry;
    const Arrangement *a = &run->arrangement;
    int64_t rows = a->walks[ROWS].size, length = a->walks[COLUMNS].size;
    Teams teams = teams_for(run->gpu, rows, length, a->run, !run->launch->is_row_program);
    run->form = carry             ? FORM_CARRIED
                : teams.parts > 1 ? FORM_SPLIT
                : teams.lane_bits ? FORM_TEAM
                                  : FORM_SOLO;
    if (carry && !carry->state && !(carry->state = new_tallies(c, run, 1))) return false;
    if (teams.parts == 1) {
        run->tallies = carry ? carry->state : NULL; /* unused, but a slot cannot be empty */
        return run_stage(c, run, STAGE_WHOLE, length, teams);
    }
    run->tallies = new_tallies(c, run, teams.parts);
    bool ok = run->tallies && run_stage(c, run, STAGE_PARTS, length, teams) &&
              run_stage(c, run, STAGE_MERGE, teams.parts,
                        teams_for(run->gpu, rows, teams.parts, rows, false));
    buffer_release(run->tallies);
    return ok;
}

bool fused_launch(Ctx *c, Gpu *gpu, const Command *command) {
    const Fused *fused = (Fused *)command->kernel->compiled;
    Run run = {gpu, command->kernel, .launch = command->launch};
    arrange(&run.arrangement, run.kernel, run.launch);
    if (fused->folds) return run_folds(c, &run);
    int64_t rows = run.arrangement.walks[ROWS].size, length = run.arrangement.walks[COLUMNS].size;
    run.form = rows > 1 ? FORM_TILED : FORM_MAP;
    return run_stage(c, &run, STAGE_WHOLE, length, tiles_for(rows, length, fused->depth));
}
