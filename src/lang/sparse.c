#include "lang/sparse.h"

#include <inttypes.h>
#include <string.h>

#include "base/interrupt.h"
#include "lang/machine.h"
#include "lang/weak.h"
#include "plan/engine.h"

Value sparse_part(Value s, const char *name) {
    return record_peek(s.record, (size_t)record_find_text(s.record, name, strlen(name)));
}

Shape sparse_shape(Value s) {
    const Value *sizes = sparse_part(s, "shape").tuple->items;
    return (Shape){2, {sizes[0].integer, sizes[1].integer}};
}

static IntegerText size_at(Value shape, size_t axis) {
    bool is_known = shape.kind == V_TUPLE && shape.tuple->items[axis].kind == V_INT;
    return is_known ? integer_text(shape.tuple->items[axis].integer) : (IntegerText){"?"};
}

TypeText sparse_type(Value s) {
    Value data = sparse_part(s, "data"), shape = sparse_part(s, "shape");
    TypeText type;
    snprintf(type.text, sizeof type.text, "sparse %s[%s, %s]",
             data.kind == V_ARRAY ? dtype_name(data.array->dtype) : "?", size_at(shape, 0).text,
             size_at(shape, 1).text);
    return type;
}

/* The library's function takes a word, and then the operands. */
static Value ask_library(Interp *interp, const char *function, const char *word, Value a, Value b) {
    Value args[] = {value_c_string(interp->c, word), a, b};
    Value result = call_library(interp, function, args, value_ok(b) ? 3 : 2);
    value_release(args[0]);
    return result;
}

Value sparse_operate(Interp *interp, const char *symbol, Value a, Value b) {
    return ask_library(interp, "_sparse_operator", symbol, a, b);
}

Value sparse_property(Interp *interp, Value s, const char *name) {
    if (!strcmp(name, "shape") || !strcmp(name, "format") || !strcmp(name, "data"))
        return value_retain(sparse_part(s, name));
    return ask_library(interp, "_sparse_property", name, s, FAILURE);
}

void hint_at_dense(Ctx *c, Value v) {
    if (v.kind == V_SPARSE) error_hint(c, "dense(s) makes an array of a sparse matrix");
}

bool refuse_sparse(Ctx *c, const char *action, Value s) {
    refuse(c, ERR_TYPE, "cannot %s %s", action, sparse_type(s).text);
    hint_at_dense(c, s);
    return false;
}

/* Entries */

enum { STARTS, INDICES, DATA, LINES, ARRAY_PARTS };

static int64_t index_at(const Tensor *t, const void *elements, int64_t i) {
    return t->dtype == DT_I32 ? ((const int32_t *)elements)[i] : ((const int64_t *)elements)[i];
}

bool sparse_visit(Ctx *c, Value s, int64_t first, int64_t end, Digits digits, EntryVisit *visit,
                  void *state) {
    static const char *const names[ARRAY_PARTS] = {"starts", "indices", "data", "lines"};
    Tensor *parts[ARRAY_PARTS] = {0};
    const void *elements[ARRAY_PARTS] = {0};
    /* Computing one part may move another, so each is asked for again once all are there. */
    for (int turn = 0; turn < 2 * ARRAY_PARTS; turn++) {
        int i = turn % ARRAY_PARTS;
        Value part = sparse_part(s, names[i]);
        if (part.kind == V_ARRAY && !(elements[i] = tensor_elements(c, parts[i] = part.array)))
            return false;
    }
    const int64_t *starts = elements[STARTS];
    bool by_rows = sparse_part(s, "by_rows").integer;
    DType dtype = sparse_data(s)->dtype;
    for (int64_t i = first, at = 0; i < end; i++) {
        while (starts[at + 1] <= i) at++;
        int64_t line = parts[LINES] ? index_at(parts[LINES], elements[LINES], at) : at;
        int64_t index = index_at(parts[INDICES], elements[INDICES], i);
        SparseEntry entry = {by_rows ? line : index, by_rows ? index : line, ""};
        number_text(entry.value, dtype,
                    (const char *)elements[DATA] + (size_t)i * dtype_size(dtype), digits);
        if (!keep_going(c) || !visit(c, state, &entry)) return false;
    }
    return true;
}

static bool show_entry(Ctx *c, void *out, const SparseEntry *entry) {
    return text_printf(c, out, "\n  (%" PRId64 ", %" PRId64 ")  %s", entry->row, entry->column,
                       entry->value);
}

bool display_sparse(Ctx *c, Text *out, Value s) {
    enum { MOST_SHOWN = 20, EDGE = 5 };
    int64_t count = sparse_data(s)->size, head = count > MOST_SHOWN ? EDGE : count;
    return text_printf(c, out, "%s, %s, %" PRId64 " %s", sparse_type(s).text,
                       sparse_part(s, "format").string->bytes, count,
                       count == 1 ? "entry" : "entries") &&
           sparse_visit(c, s, 0, head, DIGITS_SIX, show_entry, out) &&
           (head == count ||
            (text_puts(c, out, "\n  ...") &&
             sparse_visit(c, s, count - EDGE, count, DIGITS_SIX, show_entry, out)));
}

/* For the library */

/* A check may take a path on which the argument has another kind. */
static Value change_kind(Ctx *c, const Call *call) {
    if (!value_has_fields(call->args[0]))
        return fail_value(c, ERR_TYPE, "expected a sparse matrix, not %s",
                          value_type(call->args[0]).text);
    return value_retain((Value){(ValueKind)call->builtin->data, .record = call->args[0].record});
}

const Builtin sparse_builtins[] = {
    {"_parts", "s", change_kind, PURE, V_RECORD, "The record of a sparse matrix's parts."},
    {"_as_sparse", "parts", change_kind, PURE, V_SPARSE, "The sparse matrix with these parts."},
    {0},
};
