#include "lang/transform/signature.h"

#include "base/memory.h"

enum { LONGEST_KEY = 1 << 20 };

typedef struct {
    Ctx *c;
    Signature *s;
    uint64_t stamp;
} Signer;

static bool add_bytes(const Signer *g, const void *bytes, size_t size) {
    return g->s->key.length + size <= LONGEST_KEY && text_add(g->c, &g->s->key, bytes, size);
}

static bool add_head(const Signer *g, ValueKind kind, uint64_t detail) {
    return add_bytes(g, (uint64_t[]){kind, detail}, 2 * sizeof detail);
}

static bool add_string(const Signer *g, const String *s) {
    return add_head(g, V_STRING, s->length) && add_bytes(g, s->bytes, s->length);
}

static bool may_read_variable(const Code *code, const Instruction *in) {
    if (in->opcode == DO_LOAD_CALLEE || in->opcode == DO_METHOD)
        return is_callable(in->symbol->variable);
    return in->opcode == DO_LOAD && (in->n == NO_SLOT || code->locals[in->n].was_passed_over);
}

static bool list_symbols(const Signer *g, const Code *code) {
    Signature *s = g->s;
    for (const Instruction *in = code->instructions; in < code->instructions + code->count; in++) {
        if (in->opcode == DO_CLOSURE && !list_symbols(g, in->code)) return false;
        if (!may_read_variable(code, in) || in->symbol->signed_at == g->stamp) continue;
        in->symbol->signed_at = g->stamp;
        if (!mem_reserve(g->c, &s->symbols, &s->symbol_capacity, s->symbol_count + 1,
                         sizeof(Symbol *)))
            return false;
        s->symbols[s->symbol_count++] = in->symbol;
    }
    return true;
}

static bool sign(const Signer *g, Value v);

static bool sign_all(const Signer *g, ValueKind kind, const Value *values, size_t count) {
    bool ok = add_head(g, kind, count);
    for (size_t i = 0; ok && i < count; i++) ok = sign(g, values[i]);
    return ok;
}

/* A comparison is not signed: a copy with other arrays would lack its legend. */
static bool sign_record(const Signer *g, ValueKind kind, const Record *r) {
    bool ok = !value_ok(r->legend) && add_head(g, kind, r->count);
    for (size_t i = 0; ok && i < r->count; i++)
        ok = add_string(g, r->fields[i].name) && sign(g, record_peek(r, i));
    return ok;
}

static bool sign_function(const Signer *g, const Function *f) {
    return add_head(g, V_FUNCTION, (uintptr_t)f->code) &&
           (f->code->in_library || list_symbols(g, f->code)) &&
           sign_all(g, f->wrapper ? V_NONE : V_FUNCTION, f->initial, f->count);
}

static bool sign_array(const Signer *g, Tensor *t) {
    return add_head(g, V_ARRAY, (uint64_t)t->dtype << 8 | (uint64_t)t->rank) &&
           (!t->site || add_head(g, V_ELLIPSIS, (uintptr_t)t->site)) &&
           add_bytes(g, t->dims, (size_t)t->rank * sizeof *t->dims) &&
           tensors_add(g->c, &g->s->arrays, tensor_retain(t));
}

/* A slice is never in a variable. */
static bool sign(const Signer *g, Value v) {
    switch (v.kind) {
    case V_DTYPE: return add_head(g, v.kind, v.dtype);
    case V_BOOL:
    case V_INT:
    case V_FLOAT: return add_head(g, v.kind, (uint64_t)v.integer);
    case V_WIDE:
        return add_head(g, v.kind, 0) && add_bytes(g, &v.wide->value, sizeof v.wide->value);
    case V_COMPLEX:
        return sign_all(g, v.kind, (Value[]){value_float(v.pair->real), value_float(v.pair->imag)},
                        2);
    case V_RANGE:
        return sign_all(g, v.kind,
                        (Value[]){value_int(v.range->start), value_int(v.range->step),
                                  value_int(v.range->count)},
                        3);
    case V_ARRAY: return sign_array(g, v.array);
    case V_STRING: return add_string(g, v.string);
    case V_TUPLE: return sign_all(g, v.kind, v.tuple->items, v.tuple->count);
    case V_RECORD:
    case V_SPARSE: return sign_record(g, v.kind, v.record);
    case V_FUNCTION: return sign_function(g, v.function);
    default: return add_head(g, v.kind, 0);
    }
}

static size_t named_count(const Arguments *args) { return args->names ? args->names->count : 0; }

bool signature_take(Interp *interp, Signature *s, Value function, const Arguments *args) {
    Signer g = {interp->c, s, ++interp->stamps};
    bool ok = sign(&g, function) && sign_all(&g, V_TUPLE, args->items, args->count) &&
              sign_all(&g, V_TUPLE, args->named, named_count(args)) &&
              (!args->names || sign_all(&g, V_TUPLE, args->names->items, args->names->count));
    for (size_t i = 0; ok && i < s->symbol_count; i++) /* which grows */
        ok = add_head(&g, V_NONE, s->symbols[i]->number) && sign(&g, s->symbols[i]->variable);
    return ok;
}

/* Copies with other arrays. These go through the values in the order that signing does. */

static Value substitute(Ctx *c, Value v, Tensor *const **next);

static Value substitute_all(Ctx *c, const Value *values, size_t count, Tensor *const **next) {
    Value copy = tuple_new(c, count);
    for (size_t i = 0; value_ok(copy) && i < count; i++)
        if (!tuple_set(c, copy.tuple, i, substitute(c, values[i], next)))
            value_replace(&copy, FAILURE);
    return copy;
}

static Value substitute_in_record(Ctx *c, Value v, Tensor *const **next) {
    const Record *r = v.record;
    Value copy = record_new(c);
    if (value_ok(copy)) copy.kind = v.kind;
    for (size_t i = 0; value_ok(copy) && i < r->count; i++)
        if (!record_set(c, copy.record, r->fields[i].name, substitute(c, record_peek(r, i), next)))
            value_replace(&copy, FAILURE);
    return copy;
}

static Value substitute_in_function(Ctx *c, const Function *f, Tensor *const **next) {
    Function *copy = mem_alloc(c, sizeof *f + f->count * sizeof(Value));
    if (!copy) return FAILURE;
    *copy = *f;
    copy->object.refs = 1;
    copy->state = NULL;
    for (size_t i = 0; i < f->count; i++) copy->initial[i] = substitute(c, f->initial[i], next);
    return function_value(copy);
}

/* What was unset stays so: check failed(c). */
static Value substitute(Ctx *c, Value v, Tensor *const **next) {
    switch (failed(c) ? V_NONE : v.kind) {
    case V_ARRAY: return (Value){V_ARRAY, .array = tensor_retain(*(*next)++)};
    case V_TUPLE: return substitute_all(c, v.tuple->items, v.tuple->count, next);
    case V_RECORD:
    case V_SPARSE: return substitute_in_record(c, v, next);
    case V_FUNCTION: return substitute_in_function(c, v.function, next);
    default: return value_retain(v);
    }
}

static void swap_variables(const Signature *s, Value *others) {
    for (size_t i = 0; i < s->symbol_count; i++) {
        Value own = s->symbols[i]->variable;
        s->symbols[i]->variable = others[i];
        others[i] = own;
    }
}

Value signature_call(Interp *interp, const Signature *s, Tensor *const *arrays, Value function,
                     const Arguments *args) {
    Ctx *c = interp->c;
    Value *variables = mem_zeroed(c, s->symbol_count, sizeof *variables), result = FAILURE;
    if (!variables) return FAILURE;
    function = substitute(c, function, &arrays);
    Value positional = substitute_all(c, args->items, args->count, &arrays);
    Value named = substitute_all(c, args->named, named_count(args), &arrays);
    for (size_t i = 0; i < s->symbol_count; i++)
        variables[i] = substitute(c, s->symbols[i]->variable, &arrays);
    if (!failed(c)) {
        swap_variables(s, variables);
        result = call_back(
            interp, function,
            &(Arguments){positional.tuple->items, args->count, named.tuple->items, args->names});
        swap_variables(s, variables);
    }
    for (size_t i = 0; i < s->symbol_count; i++) value_release(variables[i]);
    mem_free(variables);
    value_release(function);
    value_release(positional);
    value_release(named);
    return result;
}

void signature_clear(Signature *s) {
    while (s->arrays.count) tensor_release(s->arrays.items[--s->arrays.count]);
    s->key.length = s->symbol_count = 0;
}

void signature_free(Signature *s) {
    text_free(&s->key);
    tensors_free(&s->arrays);
    mem_free(s->symbols);
}
