/* compile.c: from a kernel's program to machine code: pairs cheap float operations, spreads row
 * values where indices need them, and assigns registers. */
#include <string.h>

#include "base/memory.h"
#include "device/cpu/code.h"
#include "device/cpu/primitives.h"

typedef struct {
    const Step *steps;
    Compiled *code;
    int uses[MAX_STEPS];
    int partner[MAX_STEPS]; /* the argument position of the step that runs inside this one */
    bool absorbed[MAX_STEPS];
    int result[MAX_STEPS], spread[MAX_STEPS]; /* instructions */
} Compiler;

static int first_of(const Step *step) {
    if (step->kind != STEP_MAP || (step->dtype != DT_F32 && step->dtype != DT_F64)) return NOWHERE;
    switch (step->op) {
    case OP_add: return FIRST_ADD;
    case OP_subtract: return FIRST_SUBTRACT;
    case OP_multiply:
    case OP_square: return FIRST_MULTIPLY;
    default: return NOWHERE;
    }
}

static int then_of(const Step *step, int position) {
    if (step->kind != STEP_MAP) return NOWHERE;
    switch (step->op) {
    case OP_add: return THEN_ADD;
    case OP_subtract: return position == 0 ? THEN_SUBTRACT : THEN_SUBTRACT_FROM;
    case OP_multiply: return THEN_MULTIPLY;
    case OP_divide: return position == 0 ? THEN_DIVIDE : NOWHERE;
    case OP_square: return THEN_SQUARE;
    default: return NOWHERE;
    }
}

static void find_partner(Compiler *k, int index) {
    const Step *step = &k->steps[index];
    k->partner[index] = NOWHERE;
    for (int position = step->arity - 1; position >= 0; position--) {
        int arg = step->args[position];
        if (k->uses[arg] == 1 && k->partner[arg] == NOWHERE &&
            first_of(&k->steps[arg]) != NOWHERE && k->steps[arg].per_row == step->per_row &&
            then_of(step, position) != NOWHERE) {
            k->partner[index] = position;
            k->absorbed[arg] = true;
            return;
        }
    }
}

static int append(Compiler *k, Instruction instruction) {
    Compiled *code = k->code;
    if (instruction.size > code->widest) code->widest = instruction.size;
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
            k->spread[step] = append(
                k, (Instruction){
                       .action = RUN_SPREAD, .size = source->size, .arity = 1, .args = {value}});
        value = k->spread[step];
    }
    to->args[to->arity++] = value;
}

static void fill_pair(Compiler *k, Instruction *pair, const Step *then, int position) {
    const Step *first = &k->steps[then->args[position]];
    pair->loop = loops.pair[first_of(first)][then_of(then, position)][then->dtype == DT_F64];
    add_argument(k, pair, first->args[0], then->per_row);
    add_argument(k, pair, first->args[first->arity - 1], then->per_row);
    if (then->arity == 2) add_argument(k, pair, then->args[!position], then->per_row);
}

static int translate(Compiler *k, int index) {
    static const Action actions[] = {
        [STEP_LOAD] = RUN_LOAD,  [STEP_IOTA] = RUN_IOTA, [STEP_CONSTANT] = RUN_CONSTANT,
        [STEP_MAP] = RUN_LOOP,   [STEP_CAST] = RUN_LOOP, [STEP_FOLD] = RUN_FOLD,
        [STEP_STORE] = RUN_STORE};
    const Step *step = &k->steps[index];
    if (step->kind == STEP_BITCAST) return k->result[step->args[0]];

    Instruction next = {.action = actions[step->kind],
                        .per_row = step->per_row,
                        .size = (int)dtype_size(step->dtype),
                        .slot = step->slot};
    DType operand = step->arity ? k->steps[step->args[step->arity - 1]].dtype : step->dtype;
    if (step->kind == STEP_MAP) next.loop = loops.map[step->op][operand];
    if (step->kind == STEP_CAST) next.loop = loops.cast[operand][step->dtype];
    if (next.action == RUN_LOOP) next.slot = NOWHERE;
    if (step->kind == STEP_FOLD) {
        next.reducer = loops.fold[step->op][operand];
        next.tally = k->code->folds++;
        k->code->reducers[next.tally] = next.reducer;
    }
    if (k->partner[index] != NOWHERE) {
        fill_pair(k, &next, step, k->partner[index]);
    } else {
        for (int i = 0; i < step->arity; i++)
            add_argument(k, &next, step->args[i], step->per_row && step->kind != STEP_FOLD);
    }
    if (step->kind == STEP_STORE) {
        Instruction *source = &k->code->instructions[next.args[0]];
        if (source->action == RUN_LOOP) source->slot = step->slot;
    }
    if (step->kind != STEP_CONSTANT && !(step->per_row && step->kind == STEP_MAP))
        k->code->cost += step->kind == STEP_MAP ? ops[step->op].cost : 2;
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
        int dying[MAX_ARITY], dying_count = 0;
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

Compiled *cpu_compile(Ctx *c, const Program *program) {
    size_t room = 2 * (size_t)program->count * sizeof(Instruction);
    Compiler k = {.steps = program->steps, .code = mem_zeroed(c, 1, sizeof(Compiled) + room)};
    if (!k.code) return NULL;
    for (int i = 0; i < program->count; i++)
        for (int j = 0; j < k.steps[i].arity; j++) k.uses[k.steps[i].args[j]]++;
    for (int i = 0; i < program->count; i++) find_partner(&k, i);
    for (int i = 0; i < program->count; i++)
        if (!k.absorbed[i]) k.result[i] = translate(&k, i);
    assign_registers(k.code);
    return k.code;
}

void cpu_discard(Compiled *compiled) { mem_free(compiled); }
