/* compile.c: from a kernel's program to instructions: joins float operations into chains or native
 * regions, spreads row values where indices need them, and assigns registers. */
#include <string.h>

#include "base/memory.h"
#include "device/cpu/code.h"
#include "device/cpu/cpu.h"
#include "device/cpu/native.h"
#include "device/cpu/primitives.h"

int64_t cpu_native_after = 1 << 18;

typedef struct {
    const Step *steps;
    Compiled *code;
    int uses[MAX_STEPS];
    int running[MAX_STEPS]; /* which argument is the running value of the step's chain */
    int links[MAX_STEPS];   /* in the chain so far; 0 for a step that can be in none */
    Regions regions;
    bool absorbed[MAX_STEPS], failed;
    int result[MAX_STEPS], spread[MAX_STEPS]; /* instructions */
} Compiler;

static bool is_descending(const Step *test) {
    return test->op == OP_greater || test->op == OP_greater_equal;
}

/* A `where` takes its test along, if that orders two values of its own type. */
static Link choice_of(const Compiler *k, const Step *step, int position) {
    const Step *test = &k->steps[step->args[0]];
    bool strict = test->op == OP_less || test->op == OP_greater;
    if (position == 0 || test->kind != STEP_MAP ||
        !(strict || test->op == OP_less_equal || is_descending(test)) ||
        k->uses[step->args[0]] > 1 || test->per_row != step->per_row ||
        k->steps[test->args[0]].dtype != step->dtype)
        return LINK_START;
    return (position == 1 ? LINK_KEEP_IF_LESS : LINK_DROP_IF_LESS) + !strict;
}

/* The link that applies a step to a running value which is its argument at `position`; START if
 * there is none. */
static Link link_of(const Compiler *k, const Step *step, int position) {
    if (step->kind != STEP_MAP || !loops.chain[step->dtype] ||
        k->steps[step->args[position]].dtype != step->dtype)
        return LINK_START;
    switch (step->op) {
    case OP_add: return LINK_ADD;
    case OP_subtract: return position == 0 ? LINK_SUBTRACT : LINK_SUBTRACT_FROM;
    case OP_multiply: return LINK_MULTIPLY;
    case OP_divide: return position == 0 ? LINK_DIVIDE : LINK_DIVIDE_INTO;
    case OP_maximum: return position == 0 ? LINK_MAXIMUM : LINK_START;
    case OP_minimum: return position == 0 ? LINK_MINIMUM : LINK_START;
    case OP_square: return LINK_SQUARE;
    case OP_negative: return LINK_NEGATE;
    case OP_abs: return LINK_ABS;
    case OP_sqrt: return LINK_SQRT;
    case OP_where: return choice_of(k, step, position);
    default: return LINK_START;
    }
}

/* A step continues the longest chain whose value it alone uses, or else starts one. */
static void extend_chain(Compiler *k, int index) {
    const Step *step = &k->steps[index];
    int own_links = step->arity == 3 ? 3 : 1;
    for (int position = 0; position < step->arity; position++) {
        if (link_of(k, step, position) == LINK_START) continue;
        int arg = step->args[position];
        bool continues = k->uses[arg] == 1 && k->links[arg] &&
                         k->links[arg] + own_links <= MAX_LINKS &&
                         k->steps[arg].per_row == step->per_row;
        int links = (continues ? k->links[arg] : 1) + own_links;
        if (links <= k->links[index]) continue;
        k->links[index] = links;
        k->running[index] = position;
    }
    if (k->links[index] > own_links + 1) k->absorbed[step->args[k->running[index]]] = true;
    if (k->links[index] && step->arity == 3) k->absorbed[step->args[0]] = true;
}

static int append(Compiler *k, Instruction instruction) {
    Compiled *code = k->code;
    if (instruction.size > code->widest) code->widest = instruction.size;
    if (instruction.size > code->widest_in_tile && !instruction.per_row)
        code->widest_in_tile = instruction.size;
    code->passes +=
        instruction.action == RUN_FOLD || (instruction.action == RUN_LOOP && !instruction.per_row);
    code->instructions[code->count] = instruction;
    return code->count++;
}

static void add_argument(Compiler *k, Instruction *to, int step, bool per_row) {
    int value = k->result[step];
    const Instruction *source = &k->code->instructions[value];
    if (source->per_row && !per_row) {
        if (!k->spread[step])
            k->spread[step] = append(k, (Instruction){.action = RUN_SPREAD,
                                                      .size = source->size,
                                                      .arity = 1,
                                                      .args = {(int16_t)value}});
        value = k->spread[step];
    }
    to->args[to->arity++] = (int16_t)value;
}

static void add_links(Compiler *k, Instruction *chain, int index) {
    const Step *step = &k->steps[index];
    int running = k->running[index];
    if (k->absorbed[step->args[running]]) {
        add_links(k, chain, step->args[running]);
    } else {
        add_argument(k, chain, step->args[running], step->per_row);
    }
    chain->links[chain->arity] = (uint8_t)link_of(k, step, running);
    if (step->arity == 1) {
        chain->args[chain->arity++] = chain->args[0];
    } else if (step->arity == 2) {
        add_argument(k, chain, step->args[!running], step->per_row);
    } else {
        const Step *test = &k->steps[step->args[0]];
        add_argument(k, chain, test->args[is_descending(test)], step->per_row);
        add_argument(k, chain, test->args[!is_descending(test)], step->per_row);
        add_argument(k, chain, step->args[3 - running], step->per_row);
    }
}

static Outlet outlet_of(const Compiler *k, int index) {
    if (k->uses[index] != 1) return TO_STRIP;
    const Step *user = &k->steps[index];
    while (!user->arity || user->args[0] != index)
        if (++user == k->steps + k->code->step_count) return TO_STRIP;
    bool is_sum = user->kind == STEP_FOLD && user->op == FOLD_SUM;
    return user->kind == STEP_STORE                                     ? PAST_CACHES
           : is_sum && (user->dtype == DT_F32 || user->dtype == DT_F64) ? INTO_SUM
                                                                        : TO_STRIP;
}

/* Each of its results but the last is given room first. */
static void add_region(Compiler *k, Instruction *region, int last) {
    int ports[X86_STRIPS];
    int count = native_compile(k->steps, &k->regions, last, TO_STRIP, &region->native, ports);
    k->failed |= !count;
    k->code->native_passes++;
    for (int i = 1; i < count; i++) {
        int size = (int)dtype_size(k->steps[ports[i]].dtype);
        if (k->regions.lasts[ports[i]] == last)
            k->result[ports[i]] = append(k, (Instruction){RUN_ROOM, .size = size, .slot = NOWHERE});
        add_argument(k, region, ports[i], false);
    }
    Outlet outlet = outlet_of(k, last);
    if (outlet && native_compile(k->steps, &k->regions, last, outlet, &region->to_outlet, ports))
        region->outlet = outlet;
}

/* Whether a fold is a sum of squares that would otherwise take a pass of their own. */
static bool sums_lone_squares(const Compiler *k, const Step *fold) {
    return squared_by(k->steps, k->uses, fold) != NOWHERE && !k->regions.lanes[fold->args[0]] &&
           k->links[fold->args[0]] <= 2;
}

static int translate(Compiler *k, int index) {
    static const Action actions[] = {
        [STEP_LOAD] = RUN_LOAD,   [STEP_IOTA] = RUN_IOTA,    [STEP_CONSTANT] = RUN_CONSTANT,
        [STEP_MAP] = RUN_LOOP,    [STEP_CAST] = RUN_LOOP,    [STEP_FOLD] = RUN_FOLD,
        [STEP_STORE] = RUN_STORE, [STEP_UNPACK] = RUN_UNPACK};
    const Step *step = &k->steps[index];
    bool ends_region = k->regions.lanes[index];
    if (step->kind == STEP_BITCAST && !ends_region) return k->result[step->args[0]];

    Instruction next = {.action = ends_region ? RUN_LOOP : actions[step->kind],
                        .per_row = step->per_row,
                        .size = (int)dtype_size(step->dtype),
                        .slot = step->slot};
    DType operand = operand_type(k->steps, step);
    if (step->kind == STEP_MAP) next.loop = loops.map[step->op][operand];
    if (step->kind == STEP_CAST) next.loop = loops.cast[operand][step->dtype];
    if (next.action == RUN_LOOP) next.slot = NOWHERE;
    bool squares = sums_lone_squares(k, step);
    if (step->kind == STEP_FOLD) {
        next.reducer = squares ? loops.sum_of_squares[operand] : loops.fold[step->op][operand];
        next.tally = k->code->folds++;
        k->code->reducers[next.tally] = next.reducer;
    }
    if (ends_region) {
        next.loop = NULL;
        add_region(k, &next, index);
    } else if (squares) {
        add_argument(k, &next, k->steps[step->args[0]].args[0], false);
    } else if (k->links[index] > 2) { /* one operation is quicker in a loop of its own */
        next.loop = NULL;
        next.chain = loops.chain[step->dtype];
        add_links(k, &next, index);
    } else {
        for (int i = 0; i < step->arity; i++)
            add_argument(k, &next, step->args[i], step->per_row && step->kind != STEP_FOLD);
    }
    Instruction *source = &k->code->instructions[next.args[0]];
    if (step->kind == STEP_STORE && (source->action == RUN_LOOP || source->action == RUN_ROOM))
        source->slot = step->slot;
    if (step->kind == STEP_FOLD && source->outlet == INTO_SUM) source->tally = next.tally;
    return append(k, next);
}

/* A load keeps a register of its own, where the last tile's values may serve again. The others
 * take the register freed last, which is the likeliest to be in cache. */
static void assign_registers(Compiled *code) {
    int last_use[MAX_INSTRUCTIONS], free_registers[MAX_INSTRUCTIONS], free_count = 0;
    for (int i = 0; i < code->count; i++)
        for (int j = 0; j < code->instructions[i].arity; j++)
            last_use[code->instructions[i].args[j]] = i;

    for (int i = 0; i < code->count; i++) {
        Instruction *now = &code->instructions[i];
        int dying[MAX_ARGUMENTS], dying_count = 0;
        for (int j = 0; j < now->arity; j++) {
            const Instruction *arg = &code->instructions[now->args[j]];
            if (last_use[now->args[j]] != i || arg->action <= RUN_LOAD) continue;
            last_use[now->args[j]] = NOWHERE;
            bool in_place =
                now->action == RUN_LOOP && arg->action == RUN_LOOP && arg->size == now->size;
            *(in_place ? &free_registers[free_count++] : &dying[dying_count++]) = arg->reg;
        }
        if (now->action != RUN_CONSTANT && now->action != RUN_STORE)
            now->reg = free_count && now->action != RUN_LOAD ? free_registers[--free_count]
                                                             : code->registers++;
        while (dying_count) free_registers[free_count++] = dying[--dying_count];
    }
}

static void mark_only_stored(Compiled *code) {
    int uses[MAX_INSTRUCTIONS] = {0};
    for (int i = code->count; i--;) {
        Instruction *step = &code->instructions[i];
        step->is_only_stored = step->action == RUN_LOOP && step->slot != NOWHERE && uses[i] == 1;
        for (int j = 0; j < step->arity; j++) {
            uses[step->args[j]]++;
            step->is_only_stored &= code->instructions[step->args[j]].action != RUN_ROOM;
        }
    }
}

static int cost_of(const Step *step) {
    if (step->kind == STEP_CONSTANT || (step->per_row && step->kind != STEP_FOLD)) return 0;
    return step->kind == STEP_MAP ? ops[step->op].cost : 2;
}

static Compiled *compile(Ctx *c, const Step *steps, int count, bool natively) {
    size_t code_bytes = sizeof(Compiled) + 2 * (size_t)count * sizeof(Instruction);
    size_t step_bytes = (size_t)count * sizeof *steps;
    Compiler k = {.steps = steps, .code = mem_zeroed(c, 1, code_bytes + step_bytes)};
    if (!k.code) return NULL;
    k.code->steps = memcpy((char *)k.code + code_bytes, steps, step_bytes);
    k.code->step_count = count;
    int order[MAX_STEPS];
    for (int i = 0; i < count; i++) {
        k.code->cost += cost_of(&steps[i]);
        order[i] = i;
        for (int j = 0; j < steps[i].arity; j++) k.uses[steps[i].args[j]]++;
    }
    if (natively) regions_find(&k.regions, steps, count, order);
    for (int i = 0; i < count; i++) {
        k.absorbed[i] = k.regions.lasts[i] > i;
        if (!natively) extend_chain(&k, i);
        if (sums_lone_squares(&k, &steps[i])) k.absorbed[steps[i].args[0]] = true;
    }
    for (int i = 0; i < count; i++)
        if (!k.absorbed[order[i]]) k.result[order[i]] = translate(&k, order[i]);
    assign_registers(k.code);
    mark_only_stored(k.code);
    if (k.failed) cpu_discard(k.code);
    return k.failed ? NULL : k.code;
}

Compiled *cpu_compile(Ctx *c, const Device *device, const Program *program) {
    (void)device;
    return compile(c, program->steps, program->count, false);
}

const Compiled *cpu_code_for(Ctx *c, Compiled *code, int64_t elements) {
    code->elements += elements;
    if (!loops.native_bytes || code->elements < cpu_native_after) return code;
    if (!code->is_hot) code->faster = compile(c, code->steps, code->step_count, true);
    code->is_hot = true;
    return failed(c) ? NULL : code->faster ? code->faster : code;
}

void cpu_discard(Compiled *code) {
    if (!code) return;
    for (const Instruction *step = code->instructions; step < code->instructions + code->count;
         step++)
        if (step->action == RUN_LOOP) x86_discard(&step->native), x86_discard(&step->to_outlet);
    cpu_discard(code->faster);
    mem_free(code);
}
