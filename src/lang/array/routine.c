/* routine.c: the library's way to a routine. It is trusted to pass what the routine expects. */
#include "tensor/routine.h"

#include <assert.h>
#include <stdio.h>

#include "lang/array/arguments.h"
#include "lang/array/array.h"
#include "lang/machine.h"
#include "lang/weak.h"
#include "tensor/tensors.h"

static RoutineId id_named(const String *name) {
    RoutineId id = 0;
    while (id < ROUTINE_COUNT && !string_is(name, routines[id].name)) id++;
    assert(id < ROUTINE_COUNT);
    return id;
}

static bool read_settings(Ctx *c, const Tuple *given, Routine *routine) {
    assert(given->count <= MAX_SETTINGS);
    for (routine->count = 0; routine->count < (int)given->count; routine->count++) {
        Value v = given->items[routine->count];
        Setting *setting = &routine->settings[routine->count];
        routine->reals |= (uint32_t)(v.kind == V_FLOAT) << routine->count;
        if (v.kind == V_FLOAT)
            setting->real = v.real;
        else if (!value_to_int(c, v, "a setting", &setting->whole))
            return false;
    }
    return true;
}

/* The function that is being differentiated, or else the outermost public one among the library's
 * frames. */
static const char *caller_name(const Interp *interp, RoutineId id) {
    if (interp->deriving) return interp->deriving;
    const char *name = routines[id].phrase;
    for (const Frame *f = interp->frame; f && f->code->in_library; f = f->caller)
        if (f->function && f->function->is_builtin && f->code->name[0] != '_') name = f->code->name;
    return name;
}

static Value run(Ctx *c, const Call *call) {
    const Tuple *given = call->args[1].tuple, *given_ranks = call->args[2].tuple;
    Routine routine = {.id = id_named(call->args[0].string)};
    snprintf(routine.caller, sizeof routine.caller, "%s", caller_name(call->interp, routine.id));
    Shape core;
    DType dtype;
    int ranks[MAX_ROUTINE_INPUTS];
    Tensors inputs = {0};
    bool ok = value_to_shape(c, call->args[3], &core) && value_to_dtype(c, call->args[4], &dtype) &&
              read_settings(c, call->args[5].tuple, &routine);
    for (size_t i = 0; ok && i < given->count; i++) {
        ranks[i] = (int)given_ranks->items[i].integer;
        ok = tensors_add(c, &inputs, value_to_tensor(c, given->items[i]));
    }
    Tensor *t =
        ok ? tensor_routine(c, &routine, inputs.items, ranks, (int)inputs.count, dtype, &core)
           : NULL;
    tensors_free(&inputs);
    return value_array(c, t);
}

const Builtin routine_builtins[] = {
    {"_routine", "name, inputs, ranks, shape, dtype, *settings", run, PURE, 0,
     "A row of routines.def, on a tuple of arrays. `ranks` and `shape` are those of the cores."},
    {0},
};
