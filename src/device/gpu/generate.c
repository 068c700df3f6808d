#include "device/gpu/generate.h"

#include <stdio.h>

#include "device/gpu/source.h"

/* In the text, step i has the value vi, and a fold keeps highi and lowi. The operand in slot i is
 * ai, and its row starts at pi. The row is r and the column j, or r0, r1 and so on by the axis. */
typedef struct {
    Source source;
    const Step *steps;
    int count;
    Variant variant;
    DType index;
    int merged;                               /* tallies, so far */
    int sizes[SPACES], offsets[MAX_OPERANDS]; /* places in the table */
    bool varies[MAX_STEPS];                   /* along a row */
    uint8_t sweeps[MAX_STEPS];                /* of the row, that have to come before the step */
} Writer;

#define PUT(w, ...) source_add(&(w)->source, __VA_ARGS__)

static const char coordinates[SPACES] = {'r', 'j'};

typedef struct {
    char text[16];
} Variable;

static Variable value_of(int step) {
    Variable name;
    snprintf(name.text, sizeof name.text, "v%d", step);
    return name;
}

static DType operand_type(const Writer *w, const Step *step) {
    return w->steps[step->args[step->arity - 1]].dtype;
}

static int stride_count(const Writer *w, int slot, Space space) {
    return w->variant.scattered[space] >> slot & 1 ? w->variant.ranks[space] : 1;
}

static void survey(Writer *w) {
    int at = w->variant.constant_count;
    for (Space space = 0; space < SPACES; space++) {
        w->sizes[space] = at;
        at += 2 * (w->variant.ranks[space] - 1);
    }
    for (int slot = 0; slot < w->variant.operand_count; slot++) {
        w->offsets[slot] = at;
        at += 1 + stride_count(w, slot, ROWS) + stride_count(w, slot, COLUMNS);
    }
    for (int i = 0; i < w->count; i++) {
        const Step *step = &w->steps[i];
        w->varies[i] = step_has_operand(step) && !step->per_row;
        for (int j = 0; j < step->arity; j++) {
            w->varies[i] |= w->varies[step->args[j]] && step->kind != STEP_FOLD;
            w->sweeps[i] = (uint8_t)max_i64(w->sweeps[i], w->sweeps[step->args[j]]);
        }
        w->sweeps[i] += step->kind == STEP_FOLD;
    }
}

/* Places. They are unsigned, and a negative stride wraps around to the right one. */

static void put_coordinates(Writer *w, Space space) {
    char x = coordinates[space];
    int rank = w->variant.ranks[space];
    if (rank > 1) PUT(w, w->index, "T %c%d = %c;\n", x, rank - 1, x);
    for (int axis = rank - 1; axis > 0; axis--) {
        int size = w->sizes[space] + 2 * (axis - 1);
        PUT(w, w->index, "T %c%d = K(quotient)(%c%d, INDEX(%d), TABLE(%d));\n", x, axis - 1, x,
            axis, size, size + 1);
        PUT(w, w->index, "%c%d -= %c%d * INDEX(%d);\n", x, axis, x, axis - 1, size);
    }
}

static void put_terms(Writer *w, int slot, Space space) {
    int first = w->offsets[slot] + 1 + (space == COLUMNS ? stride_count(w, slot, ROWS) : 0);
    int count = stride_count(w, slot, space);
    if (count == 1) PUT(w, w->index, " + %c * INDEX(%d)", coordinates[space], first);
    for (int axis = 0; count > 1 && axis < count; axis++)
        PUT(w, w->index, " + %c%d * INDEX(%d)", coordinates[space], axis, first + axis);
}

static void put_place(Writer *w, const Step *step) {
    PUT(w, w->index, "(p%d", step->slot);
    if (!step->per_row) put_terms(w, step->slot, COLUMNS);
    PUT(w, w->index, ")");
}

/* Steps */

static void put_read(Writer *w, const Step *step) {
    int bits = step->kind == STEP_UNPACK ? dtypes[step->dtype].bits : 0;
    PUT(w, w->index, bits ? "K(unpack)(a%d, " : "a%d[", step->slot);
    put_place(w, step);
    if (bits)
        PUT(w, w->index, ", %d)", bits);
    else
        PUT(w, w->index, "]");
}

static void put_expression(Writer *w, int i) {
    const Step *step = &w->steps[i];
    Variable names[MAX_ARITY];
    const char *operands[MAX_ARITY] = {0};
    for (int j = 0; j < step->arity; j++) {
        names[j] = value_of(step->args[j]);
        operands[j] = names[j].text;
    }
    DType from = step->arity ? operand_type(w, step) : step->dtype;
    switch (step->kind) {
    case STEP_IOTA: put_place(w, step); break;
    case STEP_CONSTANT: PUT(w, from, "K(of_bits)(TABLE(%d))", step->slot); break;
    case STEP_MAP: source_op(&w->source, step->op, from, operands); break;
    case STEP_CAST: source_cast(&w->source, from, step->dtype, operands[0]); break;
    case STEP_BITCAST:
        PUT(w, step->dtype, "K(of_bits)(bits_%s(%s))", dtype_name(from), operands[0]);
        break;
    case STEP_FOLD: PUT(w, from, "K(%s_result)(high%d, low%d)", fold_names[step->op], i, i); break;
    default:
        if (w->varies[i])
            PUT(w, from, "loaded%d[u]", i);
        else
            put_read(w, step);
    }
}

static void put_step(Writer *w, int i) {
    const Step *step = &w->steps[i];
    if (step->kind == STEP_STORE) {
        PUT(w, step->dtype, "%sa%d[", step->per_row ? "if (leads) " : "", step->slot);
        put_place(w, step);
        PUT(w, step->dtype, "] = v%d;\n", step->args[0]);
    } else {
        PUT(w, step->dtype, "T v%d = (T)(", i);
        put_expression(w, i);
        PUT(w, step->dtype, ");\n");
    }
}

static void put_row_steps(Writer *w, int sweeps) {
    for (int i = 0; i < w->count; i++)
        if (!w->varies[i] && w->sweeps[i] == sweeps) put_step(w, i);
}

/* Folds. Outside registers, the two parts of a tally are kept as bits, `apart` from each other. */

typedef struct {
    int step, number;
    const char *name;
    DType type;
    const char *low_type;
} Tally;

/* Those that the sweep feeds. */
static int tallies_of(const Writer *w, int sweep, Tally *tallies) {
    int count = 0;
    for (int i = 0; i < w->count; i++) {
        const Step *step = &w->steps[i];
        if (step->kind != STEP_FOLD || w->sweeps[i] != sweep + 1) continue;
        DType type = operand_type(w, step);
        tallies[count] = (Tally){i, count, fold_names[step->op], type,
                                 dtype_name(fold_low_type(step->op, type))};
        count++;
    }
    return count;
}

static void put_start(Writer *w, const Tally *t) {
    Fold fold = w->steps[t->step].op;
    PUT(w, t->type, "T high%d = K(%s_start)();\n", t->step, t->name);
    PUT(w, fold_low_type(fold, t->type), "T low%d = %s;\n", t->step,
        fold_finds_place(fold) ? "K(highest)()" : "0");
}

static void put_take(Writer *w, const Tally *t) {
    const Step *step = &w->steps[t->step];
    PUT(w, t->type, "K(%s_merge)(&high%d, &low%d, v%d, ", t->name, t->step, t->step, step->args[0]);
    if (!fold_finds_place(step->op))
        PUT(w, t->type, "0);\n");
    else if (w->variant.form == FORM_CARRIED)
        PUT(w, t->type, "(i64)j + P(%d));\n", SET_DONE);
    else
        PUT(w, t->type, "(i64)j);\n");
}

static void put_save(Writer *w, const Tally *t, const char *at, const char *apart) {
    PUT(w, t->type, "(%s)[0] = K(bits)(high%d), (%s)[%s] = bits_%s(low%d);\n", at, t->step, at,
        apart, t->low_type, t->step);
}

static void put_merge(Writer *w, const Tally *t, const char *at, const char *apart) {
    PUT(w, t->type, "K(%s_merge)(&high%d, &low%d, K(of_bits)((%s)[0]), of_bits_%s((%s)[%s]));\n",
        t->name, t->step, t->step, at, t->low_type, at, apart);
}

/* By halving, after which every lane has the whole. No path may go around a barrier, as one does in
 * a `for` loop: PoCL would copy all the code that follows. */
static void put_merge_of_lanes(Writer *w, const Tally *t) {
    if (w->merged++) PUT(w, t->type, "BARRIER();\n");
    put_save(w, t, "board + LOCAL_ID", "GROUP_SIZE");
    PUT(w, t->type, "gap = lanes;\ndo {\nBARRIER();\ngap /= 2;\nif (lane < gap) {\n");
    put_merge(w, t, "board + LOCAL_ID + gap * width", "GROUP_SIZE");
    put_save(w, t, "board + LOCAL_ID", "GROUP_SIZE");
    PUT(w, t->type,
        "}\n} while (gap);\nhigh%d = K(of_bits)(board[leader]);\n"
        "low%d = of_bits_%s(board[leader + GROUP_SIZE]);\n",
        t->step, t->step, t->low_type);
}

/* Does `put` to each tally at its place for the part with the given number. */
static void put_for_part(Writer *w, const Tally *tallies, int count, const char *part,
                         void put(Writer *, const Tally *, const char *, const char *)) {
    for (const Tally *t = tallies; t < tallies + count; t++) {
        char at[64];
        snprintf(at, sizeof at, "tallies + ((u64)%s * %d + %d) * rows + r", part, 2 * count,
                 2 * t->number);
        put(w, t, at, "rows");
    }
}

static void put_end_of_part(Writer *w, const Tally *tallies, int count) {
    PUT(w, w->index, "if (!leads) return;\nif (P(%d) == %d) {\n", SET_STAGE, STAGE_PARTS);
    put_for_part(w, tallies, count, "part", put_save);
    PUT(w, w->index, "return;\n}\n");
    if (w->variant.form != FORM_CARRIED) return;
    PUT(w, w->index, "if (P(%d)) ", SET_DONE);
    put_merge(w, tallies, "carried + r", "rows");
    put_save(w, tallies, "carried + r", "rows");
    PUT(w, w->index, "if (!P(%d)) return;\n", SET_LAST);
}

/* Sweeps along a row. Each computes afresh what it needs, and finds its loads in the cache. */

static bool mark_needed(const Writer *w, int sweep, bool *needed) {
    bool any = false;
    for (int i = w->count - 1; i >= 0; i--) {
        const Step *step = &w->steps[i];
        needed[i] &= w->varies[i];
        needed[i] |= step->kind == STEP_STORE && w->varies[i] && w->sweeps[i] == sweep;
        if (!needed[i] && !(step->kind == STEP_FOLD && w->sweeps[i] == sweep + 1)) continue;
        for (int j = 0; j < step->arity; j++) needed[step->args[j]] = true;
        any = true;
    }
    return any;
}

static void put_batch(Writer *w, const char *bound) {
    PUT(w, w->index, "#pragma unroll\nfor (u32 u = 0; u < %d; u++) {\nT j = at + u * lanes;\n%s\n",
        w->variant.depth, bound);
    put_coordinates(w, COLUMNS);
}

/* All the loads of a batch come first and on no condition, so that they are in flight together. */
static void put_columns(Writer *w, const bool *needed, const Tally *tallies, int count) {
    if (w->variant.form <= FORM_TILED)
        PUT(w, w->index, "T at = first;\nif (at < end) {\n");
    else
        PUT(w, w->index, "for (T at = first; at < end; at += %d * lanes) {\n", w->variant.depth);
    for (int i = 0; i < w->count; i++)
        if (needed[i] && step_reads(&w->steps[i]))
            PUT(w, w->steps[i].dtype, "T loaded%d[%d];\n", i, w->variant.depth);
    put_batch(w, "if (j >= end) j = at;");
    for (int i = 0; i < w->count; i++) {
        if (!needed[i] || !step_reads(&w->steps[i])) continue;
        PUT(w, w->index, "loaded%d[u] = ", i);
        put_read(w, &w->steps[i]);
        PUT(w, w->index, ";\n");
    }
    PUT(w, w->index, "}\n");
    put_batch(w, "if (j >= end) continue;");
    for (int i = 0; i < w->count; i++)
        if (needed[i]) put_step(w, i);
    for (int i = 0; i < count; i++) put_take(w, &tallies[i]);
    PUT(w, w->index, "}\n}\n");
}

/* False if there is no more to do. */
static bool put_sweep(Writer *w, int sweep) {
    Form form = w->variant.form;
    Tally tallies[MAX_FOLDS];
    bool needed[MAX_STEPS] = {0};
    int count = tallies_of(w, sweep, tallies);
    if (!mark_needed(w, sweep, needed)) return false;
    for (int i = 0; i < count; i++) put_start(w, &tallies[i]);
    if (form >= FORM_SPLIT) {
        PUT(w, w->index, "if (P(%d) == %d) for (T j = first; j < end; j += lanes) {\n", SET_STAGE,
            STAGE_MERGE);
        put_for_part(w, tallies, count, "j", put_merge);
        PUT(w, w->index, "} else ");
    }
    put_columns(w, needed, tallies, count);
    for (int i = 0; form >= FORM_TEAM && i < count; i++) put_merge_of_lanes(w, &tallies[i]);
    if (form >= FORM_SPLIT) put_end_of_part(w, tallies, count);
    return count > 0;
}

/* The opening */

static void put_signature(Writer *w) {
    Form form = w->variant.form;
    if (w->variant.has_long_table)
        PUT(w, w->index, "#define TABLE(i) table[i]\n");
    else
        PUT(w, w->index, "#define TABLE(i) P(%d + i)\n", settings_of(form));
    PUT(w, w->index, "#define INDEX(i) (T)TABLE(i)\nKERNEL(");
    int slot = 0;
    for (const Step *step = w->steps; step < w->steps + w->count; step++)
        if (step_reads(step) || step->kind == STEP_STORE)
            PUT(w, step->dtype, "%s(T, a%d, %d) ", step_reads(step) ? "IN" : "OUT", step->slot,
                slot++);
    if (form >= FORM_SPLIT) PUT(w, w->index, "OUT(u64, tallies, %d) ", slot++);
    if (form == FORM_CARRIED) PUT(w, w->index, "OUT(u64, carried, %d) ", slot++);
    if (w->variant.has_long_table) PUT(w, w->index, "IN(i64, table, %d) ", slot++);
    PUT(w, w->index, ", %d) {\n", slot);
}

/* A thread beyond the last row has no columns, but has to come to the barriers. */
static void put_team(Writer *w) {
    if (w->variant.form != FORM_TILED) PUT(w, w->index, "SHARED u64 board[2 * GROUP_SIZE];\n");
    PUT(w, w->index,
        "u32 lane_bits = (u32)P(%d), width_bits = (u32)P(%d);\n"
        "u32 lanes = 1u << lane_bits, width = 1u << width_bits, gap;\n"
        "u32 lane = LOCAL_ID >> width_bits & (lanes - 1), leader = LOCAL_ID - lane * width;\n",
        SET_LANE_BITS, SET_WIDTH_BITS);
    if (w->variant.form == FORM_TEAM)
        PUT(w, w->index, "T block = GROUP_ID, first = lane;\n");
    else
        PUT(w, w->index,
            "T part = GROUP_ID / (u32)P(%d), block = GROUP_ID - part * (u32)P(%d);\n"
            "T part_length = (T)P(%d), first = part * part_length + lane;\n"
            "if (end - part * part_length > part_length) end = (part + 1) * part_length;\n",
            SET_BLOCKS, SET_BLOCKS, SET_PART_LENGTH);
    PUT(w, w->index,
        "T rows = (T)P(%d), r = block * (GROUP_SIZE >> lane_bits) + (LOCAL_ID & (width - 1)) +\n"
        "(LOCAL_ID >> (width_bits + lane_bits)) * width;\n"
        "bool leads = r < rows && lane == 0;\nif (r >= rows) r = end = 0;\n",
        SET_ROWS);
}

static void put_share(Writer *w) {
    PUT(w, w->index, "T end = (T)P(%d);\n", SET_LENGTH);
    if (w->variant.form == FORM_MAP)
        PUT(w, w->index, "T r = 0, lanes = GROUP_SIZE, first = GROUP_ID * lanes * %d + LOCAL_ID;\n",
            w->variant.depth);
    else if (w->variant.form == FORM_SOLO)
        PUT(w, w->index,
            "T r = (T)THREAD_ID, lanes = 1, first = 0;\nbool leads = r < (T)P(%d);\n"
            "if (!leads) return;\n",
            SET_ROWS);
    else
        put_team(w);
    put_coordinates(w, ROWS);
    for (int slot = 0; slot < w->variant.operand_count; slot++) {
        PUT(w, w->index, "T p%d = INDEX(%d)", slot, w->offsets[slot]);
        put_terms(w, slot, ROWS);
        PUT(w, w->index, ";\n");
    }
}

char *generate_source(Ctx *c, const Kernel *kernel, const Variant *variant) {
    Writer w = {{.c = c}, kernel->steps, kernel->count, *variant, .index = variant->index_type};
    survey(&w);
    put_signature(&w);
    put_share(&w);
    int sweep = 0;
    do put_row_steps(&w, sweep);
    while (put_sweep(&w, sweep++));
    PUT(&w, w.index, "}\n");
    return source_finish(&w.source);
}
