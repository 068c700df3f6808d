/* compile.c: from a kernel's program to machine code: chains cheap float operations, spreads row
 * values where indices need them, and assigns registers. */
#include <string.h>

#include "base/memory.h"
#include "device/cpu/code.h"
#include "device/cpu/primitives.h"

typedef struct {
    const Step *steps;
    Compiled *code;
    int uses[MAX_STEPS];
    int before[MAX_STEPS]; /* which argument is the previous step of this one's chain */
    int links[MAX_STEPS];  /* in the chain so far; 0 for a step that can be in none */
    bool absorbed[MAX_STEPS];
    int result[MAX_STEPS], spread[MAX_STEPS]; /* instructions */
} Compiler;

/* The link that applies a step to a running value which is its argument at `position`. */
static Link link_of(const Step *step, int position) {
    if (step->kind != STEP_MAP || !loops.chain[step->dtype]) return LINK_START;
    switch (step->op) {
    case OP_add: return LINK_ADD;
    case OP_subtract: return position == 0 ? LINK_SUBTRACT : LINK_SUBTRACT_FROM;
    case OP_multiply: return LINK_MULTIPLY;
    case OP_divide: return position == 0 ? LINK_DIVIDE : LINK_DIVIDE_INTO;
    case OP_square: return LINK_SQUARE;
    default: return LINK_START;
    }
}

/* A step continues the longest chain whose value it alone uses. */
static void extend_chain(Compiler *k, int index) {
    const Step *step = &k->steps[index];
    k->before[index] = NOWHERE;
    if (link_of(step, 0) == LINK_START) return;
    int longest = 1;
    for (int position = 0; position < step->arity; position++) {
        int arg = step->args[position];
        if (k->uses[arg] == 1 && k->links[arg] > longest && k->links[arg] < MAX_LINKS &&
            k->steps[arg].per_row == step->per_row) {
            k->before[index] = position;
            longest = k->links[arg];
        }
    }
    k->links[index] = longest + 1;
    if (k->before[index] != NOWHERE) k->absorbed[step->args[k->before[index]]] = true;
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
    int running = k->before[index] == NOWHERE ? 0 : k->before[index];
    if (k->before[index] == NOWHERE) {
        add_argument(k, chain, step->args[0], step->per_row);
    } else {
        add_links(k, chain, step->args[running]);
    }
    chain->links[chain->arity] = (uint8_t)link_of(step, running);
    if (step->arity == 2) {
        add_argument(k, chain, step->args[!running], step->per_row);
    } else { /* any operand will do */
        chain->args[chain->arity++] = chain->args[0];
    }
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
    if (k->before[index] != NOWHERE) {
        next.loop = NULL;
        next.chain = loops.chain[step->dtype];
        add_links(k, &next, index);
    } else {
        for (int i = 0; i < step->arity; i++)
            add_argument(k, &next, step->args[i], step->per_row && step->kind != STEP_FOLD);
    }
    if (step->kind == STEP_STORE) {
        Instruction *source = &k->code->instructions[next.args[0]];
        if (source->action == RUN_LOOP) source->slot = step->slot;
    }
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
        int dying[MAX_LINKS], dying_count = 0;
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

static int cost_of(const Step *step) {
    if (step->kind == STEP_CONSTANT || (step->per_row && step->kind != STEP_FOLD)) return 0;
    return step->kind == STEP_MAP ? ops[step->op].cost : 2;
}

Compiled *cpu_compile(Ctx *c, const Program *program) {
    size_t room = 2 * (size_t)program->count * sizeof(Instruction);
    Compiler k = {.steps = program->steps, .code = mem_zeroed(c, 1, sizeof(Compiled) + room)};
    if (!k.code) return NULL;
    for (int i = 0; i < program->count; i++)
        for (int j = 0; j < k.steps[i].arity; j++) k.uses[k.steps[i].args[j]]++;
    for (int i = 0; i < program->count; i++) extend_chain(&k, i);
    for (int i = 0; i < program->count; i++)
        if (!k.absorbed[i]) k.result[i] = translate(&k, i);
    assign_registers(k.code);
    for (int i = 0; i < program->count; i++) k.code->cost += cost_of(&k.steps[i]);
    return k.code;
}

void cpu_discard(Compiled *compiled) { mem_free(compiled); }
