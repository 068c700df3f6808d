#include "device/cpu/cpu.h"

#include <stdlib.h>
#include <string.h>

#include "base/threads.h"
#include "device/cpu/blas.h"
#include "device/cpu/code.h"
#include "device/cpu/primitives.h"
#include "device/cpu/processor.h"
#include "device/cpu/vector_library.h"

Loops loops;
const float opaque_minus_one = -1;

/* The files of kernels/cpu. Those on the last line replace others' loops with faster ones. */
// clang-format off
#define EACH_PART(X, isa)                                                                           \
    X(map, isa) X(chain, isa) X(cast, isa) X(narrow, isa) X(fold, isa) X(move, isa) X(product, isa) \
    X(attention, isa) X(fourier, isa) X(thin, isa) X(convolution, isa) X(window, isa) X(order, isa) \
    X(linalg, isa) X(blocked, isa) \
    X(vector_math, isa) X(elementary, isa) X(random, isa) X(narrow_vector, isa) X(fold_rows, isa)
// clang-format on
#define DECLARE_PART(part, isa) void install_##part##_##isa(Loops *table);
#define CALL_PART(part, isa) install_##part##_##isa(&loops);
#define DEFINE_INSTALLER(isa)    \
    EACH_PART(DECLARE_PART, isa) \
    static void install_##isa(void) { EACH_PART(CALL_PART, isa) }

typedef struct {
    const char *name;
    void (*install)(void);
    int native_bytes; /* see Loops */
} Isa;

#ifdef __x86_64__
DEFINE_INSTALLER(baseline)
DEFINE_INSTALLER(avx2)
DEFINE_INSTALLER(avx512)
static const Isa isas[] = {
    {"baseline", install_baseline, 0}, {"avx2", install_avx2, 32}, {"avx512", install_avx512, 64}};

static int isa_count(void) { return !processor_has_avx2() ? 1 : processor_has_avx512() ? 3 : 2; }
#else
DEFINE_INSTALLER(neon)
static const Isa isas[] = {{"neon", install_neon, 0}};

static int isa_count(void) { return 1; }
#endif

static const Isa *chosen;

const char *cpu_isa_name(int i) { return i < isa_count() ? isas[i].name : NULL; }

bool cpu_open(Ctx *c) {
    const char *forced = getenv("TNS_ISA");
    int best = isa_count() - 1, i = best;
    while (i >= 0 && forced && *forced && strcmp(forced, isas[i].name) != 0) i--;
    if (i < 0)
        return refuse(c, ERR_VALUE,
                      "TNS_ISA names no instruction set that this machine has: %s%s%s",
                      isas[0].name, best ? " to " : "", best ? isas[best].name : "");
    chosen = &isas[i];
    chosen->install();
    blas_prepare();
    loops.native_bytes = chosen->native_bytes;
    return true;
}

bool cpu_describe(Ctx *c, Text *line) {
    return text_printf(c, line, "%s, %d thread%s, %s, %s", chosen->name, threads_count(),
                       threads_count() == 1 ? "" : "s", blas_description(), sleef_description());
}

static Scalar cpu_apply(StepKind kind, Op op, DType from, DType to, const Scalar *args) {
    /* Only the first element of each group matters. The rest is whatever follows it here. */
    _Alignas(64) Scalar in[MAX_ARITY + GROUP] = {{{0}}}, out[GROUP];
    memcpy(in, args, MAX_ARITY * sizeof *args);
    Strip strips[] = {{.data = (char *)out},
                      {.data = (char *)&in[0]},
                      {.data = (char *)&in[1]},
                      {.data = (char *)&in[2]}};
    Loop *loop = kind == STEP_CAST ? loops.cast[from][to] : loops.map[op][from];
    loop(&strips[0], &strips[1], &strips[2], &strips[3], 1, 1);
    return scalar_load(to, out);
}

static bool cpu_run(Ctx *c, const Command *command) {
    const Array *in = command->arrays;
    Buffer *out = command->out;
    switch (command->kind) {
    case COMMAND_LAUNCH: return cpu_launch(c, command->kernel->compiled, command->launch);
    case COMMAND_SCAN: return cpu_scan(c, out, command->fold, in, command->axis, command->carry);
    case COMMAND_COMPRESS: return cpu_compress(c, out, &in[0], &in[1]);
    case COMMAND_MATMUL: return cpu_matmul(c, out, &in[0], &in[1], command->carry);
    case COMMAND_ROUTINE: return cpu_routine(c, command);
    default: break;
    }
    Selection selection = command_selection(command);
    if (command->kind == COMMAND_GATHER) return cpu_gather(c, out, &selection);
    if (command->kind == COMMAND_CHECK) return cpu_check(c, &selection);
    return cpu_scatter(c, command->op, &selection, in);
}

const Device cpu_device = {
    .site = {"cpu"},
    .dtypes = ALL_DTYPES,
    .most_operands = MAX_OPERANDS,
    .allocate = buffer_new,
    .compile = cpu_compile,
    .discard = cpu_discard,
    .run = cpu_run,
    .apply = cpu_apply,
};
