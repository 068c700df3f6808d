/* compiled.c: compile. The first call with a signature runs in the evaluator and is captured; later
 * ones replay that. A function that branches on data gets an executable for each way that it has
 * gone, up to a limit. Whatever has none is left to the evaluator, so the result is always the one
 * that the function itself would give. */
#include <string.h>

#include "base/memory.h"
#include "lang/transform/signature.h"
#include "lang/transform/wrapper.h"
#include "lang/tree.h"
#include "plan/executable.h"
#include "tensor/trace.h"

enum {
    MOST_SIGNATURES = 64,
    MOST_PATHS = 8,
    MOST_COMMANDS = 1 << 14, /* of all the executables of a function */
    MOST_CREDIT = 16,
};

typedef struct {
    Executable *executable;
    Value form;     /* of the result: its arrays only hold places */
    Random random;  /* as it was when the call began */
    uint64_t words; /* that the call drew */
} Path;

typedef struct {
    Text key;
    Path paths[MOST_PATHS]; /* the last to have served comes first */
    int count, captures;
    int credit; /* failed guards waste work, so paths that seldom serve are dropped */
} Variant;

typedef struct {
    Variant *variants[MOST_SIGNATURES]; /* likewise */
    int count;
    size_t commands;
    Text stranger; /* the last key that found no room */
    Signature signature;
} Cache;

static void drop_paths(Cache *cache, Variant *v) {
    while (v->count) {
        Path *path = &v->paths[--v->count];
        cache->commands -= executable_length(path->executable);
        executable_free(path->executable);
        value_release(path->form);
    }
}

static void drop_last_variant(Cache *cache) {
    Variant *v = cache->variants[--cache->count];
    drop_paths(cache, v);
    text_free(&v->key);
    mem_free(v);
}

static void drop_cache(void *state) {
    Cache *cache = state;
    while (cache->count) drop_last_variant(cache);
    text_free(&cache->stranger);
    signature_free(&cache->signature);
    mem_free(cache);
}

static bool same_key(const Text *a, const Text *b) {
    return a->length == b->length && memcmp(a->bytes, b->bytes, a->length) == 0;
}

static bool is_full(const Cache *cache) {
    return cache->count == MOST_SIGNATURES || cache->commands > MOST_COMMANDS / 2;
}

/* A number that is new at each call must not cost a capture each time, so a full cache takes only a
 * key that comes twice running. */
static bool add_variant(Ctx *c, Cache *cache) {
    const Text *key = &cache->signature.key;
    if (is_full(cache) && !same_key(key, &cache->stranger)) {
        cache->stranger.length = 0;
        text_add(c, &cache->stranger, key->bytes, key->length);
        return false;
    }
    while (is_full(cache)) drop_last_variant(cache);
    Variant *v = mem_zeroed(c, 1, sizeof *v);
    if (!v) return false;
    v->credit = MOST_CREDIT;
    cache->variants[cache->count++] = v;
    return text_add(c, &v->key, key->bytes, key->length);
}

static Variant *find_variant(Ctx *c, Cache *cache) {
    int at = 0;
    while (at < cache->count && !same_key(&cache->variants[at]->key, &cache->signature.key)) at++;
    if (at == cache->count) {
        if (!add_variant(c, cache)) return NULL;
        at = cache->count - 1;
    }
    Variant *v = cache->variants[at];
    memmove(cache->variants + 1, cache->variants, (size_t)at * sizeof(Variant *));
    return cache->variants[0] = v;
}

static void put_first(Variant *v, int at) {
    Path path = v->paths[at];
    memmove(v->paths + 1, v->paths, (size_t)at * sizeof path);
    v->paths[0] = path;
}

/* The last input of an executable is how far the random stream has moved since its capture. */
static bool set_shift(Ctx *c, Tensors *inputs, uint64_t shift) {
    return tensor_replace(&inputs->items[inputs->count - 1],
                          tensor_scalar(c, DT_U64, (Scalar){.u64 = shift}));
}

/* FAILURE with no error if the call takes another path. */
static Value replay(Interp *interp, Cache *cache, const Path *path) {
    Ctx *c = interp->c;
    Random *random = &interp->session.random;
    Tensors *inputs = &cache->signature.arrays, outputs = {0};
    bool ok = (!path->words || set_shift(c, inputs, random->counter - path->random.counter)) &&
              executable_run(c, path->executable, inputs, &outputs);
    Value result = ok ? tree_with_arrays(c, path->form, outputs.items) : FAILURE;
    if (ok) random->counter += path->words;
    tensors_free(&outputs);
    return result;
}

static Value replay_any(Interp *interp, Cache *cache, Variant *v) {
    const Random *random = &interp->session.random;
    for (int i = 0; i < v->count && !failed(interp->c); i++) {
        if (v->paths[i].words && v->paths[i].random.seed != random->seed) continue;
        Value result = replay(interp, cache, &v->paths[i]);
        if (!value_ok(result)) continue;
        put_first(v, i);
        v->credit += v->credit < MOST_CREDIT;
        return result;
    }
    if (v->count && !failed(interp->c) && --v->credit == 0) drop_paths(cache, v);
    return FAILURE;
}

/* A closure in the result may hold the call's own arrays. */
static Value placeholder(Ctx *c, void *state, Value leaf) {
    if (leaf.kind == V_SPARSE) return sparse_change(c, leaf, placeholder, state);
    if (leaf.kind == V_FUNCTION && !leaf.function->native) trace_disturb_capture();
    if (leaf.kind != V_ARRAY) return value_retain(leaf);
    return value_array(c, tensor_scalar(c, DT_BOOL, (Scalar){{0}}));
}

static Value capture(Interp *interp, Cache *cache, Variant *v, Value function,
                     const Arguments *args) {
    Ctx *c = interp->c;
    Random *random = &interp->session.random;
    Tensors *inputs = &cache->signature.arrays, stand_ins = {0}, outputs = {0};
    Value result = FAILURE;
    Path path = {.random = *random};
    if (set_shift(c, inputs, 0) &&
        capture_begin(c, inputs, MOST_COMMANDS - cache->commands, &stand_ins)) {
        random->shift = stand_ins.items[stand_ins.count - 1];
        result = signature_call(interp, &cache->signature, stand_ins.items, function, args);
        random->shift = NULL;
        if (trace_is_capturing()) path.form = tree_change(c, result, placeholder, NULL);
        bool whole =
            value_ok(path.form) && trace_is_capturing() && tree_arrays(c, result, &outputs);
        path.executable = capture_end(c, whole ? &outputs : NULL);
    }
    tensors_free(&stand_ins);
    tensors_free(&outputs);
    v->captures += !failed(c);
    if (path.executable) {
        path.random.seed = random->seed; /* the first draw may have picked it */
        path.words = random->counter - path.random.counter;
        cache->commands += executable_length(path.executable);
        v->paths[v->count] = path;
        put_first(v, v->count++);
    } else {
        value_release(path.form);
    }
    if (failed(c)) value_replace(&result, FAILURE);
    return result;
}

static bool may_capture(const Variant *v) { return v->captures < MOST_PATHS && v->credit > 0; }

/* FAILURE with no error leaves the call to the evaluator. */
static Value call_specialised(Interp *interp, Cache *cache, Value function, const Arguments *args) {
    Ctx *c = interp->c;
    Signature *s = &cache->signature;
    Variant *v = signature_take(interp, s, function, args) ? find_variant(c, cache) : NULL;
    if (!v || (!v->count && !may_capture(v)) ||
        !tensors_add(c, &s->arrays, tensor_scalar(c, DT_U64, (Scalar){{0}})) ||
        !executable_prepare(c, &s->arrays))
        return FAILURE;
    Value result = replay_any(interp, cache, v);
    if (value_ok(result) || failed(c) || !may_capture(v)) return result;
    return capture(interp, cache, v, function, args);
}

static Value call_compiled(Interp *interp, Function *self, const Arguments *args) {
    Ctx *c = interp->c;
    Value function = self->initial[0], result = FAILURE;
    if (capture_is_possible(c) &&
        (self->state || (self->state = mem_zeroed(c, 1, sizeof(Cache))))) {
        Cache *cache = self->state;
        result = call_specialised(interp, cache, function, args);
        signature_clear(&cache->signature);
    }
    return value_ok(result) || failed(c) ? result : call_back(interp, function, args);
}

/* A call on examples leaves no mark but the executable. */
static bool rehearse(Interp *interp, Function *compiled, const Tuple *examples) {
    Random *random = &interp->session.random;
    uint64_t counter = random->counter;
    bool was_rehearsing = interp->rehearsing;
    interp->rehearsing = true;
    Value result =
        call_compiled(interp, compiled, &(Arguments){examples->items, .count = examples->count});
    interp->rehearsing = was_rehearsing;
    random->counter = counter;
    value_release(result);
    return value_ok(result);
}

static Value compile(Ctx *c, const Call *call) {
    static const Wrapper wrapper = {call_compiled, drop_cache};
    const Tuple *examples = call->args[1].tuple;
    Value compiled = wrap(c, call, &wrapper, 1);
    if (value_ok(compiled) && examples->count &&
        !rehearse(call->interp, compiled.function, examples))
        value_replace(&compiled, FAILURE);
    return compiled;
}

const Builtin compile_builtins[] = {
    {"compile", "f, *examples", compile, PURE, 0,
     "f, specialised for each new set of argument types: its kernels and buffers are planned\n"
     "once, and later calls run them without the evaluator. It may branch on data. Given\n"
     "examples of the arguments, it is specialised for them now. Pass a number that keeps\n"
     "changing as an array, such as f32(lr): each plain number is a new specialisation.\n"
     "  > f = compile(fn(a) = a * 2 if sum(a) > 0 else -a); [f([1, 2]), f([-3, 1])][:, 0]\n"
     "  [2, 3]"},
    {0},
};
