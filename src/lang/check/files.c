/* files.c: load, save and glob under a check. What would have been saved can be loaded. */
#include "lang/files.h"

#include <string.h>
#include <unistd.h>

#include "io/target.h"
#include "lang/check/checker.h"

typedef struct {
    const char *path, *format;
} Destination;

static Value rehearse(Check *k, const void *state, const Value *v) {
    const Destination *to = state;
    Value loaded = file_rehearse(k->c, to->path, to->format, *v);
    return value_is_none(loaded) ? anything(k->c) : check_obscure(k->c, loaded);
}

static const char *key_of(const char *path) {
    while (path[0] == '.' && path[1] == '/') path += 2;
    return path;
}

bool check_saving(Check *k, const char *path, const char *format, Value v) {
    Value loaded = probe(k, &(Probe){rehearse, &(Destination){path, format}, .count = 1}, &v);
    const char *key = key_of(path);
    ptrdiff_t found = record_find_text(k->saved.record, key, strlen(key));
    /* If this save may be skipped, so that the earlier one stands, both are possible. */
    if (value_ok(loaded) && found >= 0 && is_conditional(k) &&
        !join_into(k, &loaded, value_retain(k->saved.record->fields[found].value)))
        value_replace(&loaded, FAILURE);
    k->epoch++;
    return record_put(k->c, k->saved.record, key, strlen(key), loaded);
}

Value check_save(Check *k, const Call *call) {
    if (call->args[0].kind == V_UNKNOWN) {
        k->saved_blindly = true;
        return NONE;
    }
    const char *path = value_to_path(k->c, call->args[0]);
    return path && check_saving(k, path, NULL, call->args[1]) ? NONE : FAILURE;
}

/* Whether only the path is given: the options after it are none, false or 0. */
static bool is_plain(const Call *call, size_t count) {
    for (size_t i = 1; i < count; i++) {
        Value v = call->args[i];
        bool is_zero = (v.kind == V_BOOL || v.kind == V_INT) && !v.integer;
        if (!is_zero && !value_is_none(v)) return false;
    }
    return true;
}

Value check_load(Check *k, const Call *call) {
    Ctx *c = k->c;
    if (call->args[0].kind == V_UNKNOWN) return anything(c);
    const char *path = value_to_path(c, call->args[0]);
    if (!path) return FAILURE;
    size_t count = k->interp->frame->code->parameter_count;
    ptrdiff_t found = record_find_text(k->saved.record, key_of(path), strlen(key_of(path)));
    bool is_stream = target_is_stream(path); /* what is read from one is gone */
    if (!is_stream && found >= 0 && is_plain(call, count))
        return value_retain(k->saved.record->fields[found].value);
    if (is_stream ? k->is_call : found >= 0 || (k->saved_blindly && access(path, F_OK) != 0))
        return anything(c);
    return probe(k, &(Probe){run_builtin, call, .count = count}, call->args);
}

Value check_glob(Check *k, const Call *call) {
    if (call->args[0].kind != V_UNKNOWN && !k->saved_blindly && !k->saved.record->count)
        return call->builtin->run(k->c, call);
    return unknown_tuple(k->c, unknown(k->c, V_STRING), OPEN_COUNT);
}
