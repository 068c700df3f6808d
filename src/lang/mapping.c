#include "lang/mapping.h"

#include <stdio.h>
#include <string.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "lang/frame.h"

typedef enum {
    WHOLE,  /* goes to every leaf as it is */
    TREE,   /* is descended into */
    BUNDLE, /* a tuple whose items are descended into side by side */
} Role;

/* The way from the top to the operands at hand, innermost first. */
typedef struct Path {
    const struct Path *outer;
    const String *name; /* NULL in a tuple */
    size_t position;
} Path;

static bool holds_record(Value v) {
    for (size_t i = 0; v.kind == V_TUPLE && i < v.tuple->count; i++)
        if (v.tuple->items[i].kind == V_RECORD) return true;
    return false;
}

static Role role_of(Value v, MapStyle style) {
    if (v.kind == V_RECORD || style == MAP_TREES) return TREE;
    return style == MAP_ARGUMENTS && holds_record(v) ? BUNDLE : WHOLE;
}

bool has_records(const Value *operands, size_t count, MapStyle style) {
    for (size_t i = 0; i < count; i++)
        if (role_of(operands[i], style) != WHOLE) return true;
    return false;
}

/* The first tree of that kind, which gives the result its fields; or FAILURE. */
static Value find_guide(const Mapping *m, const Value *operands, const Role *roles,
                        ValueKind kind) {
    for (size_t i = 0; i < m->count; i++) {
        Value v = operands[i];
        if (roles[i] == TREE && v.kind == kind) return v;
        for (size_t j = 0; roles[i] == BUNDLE && j < v.tuple->count; j++)
            if (v.tuple->items[j].kind == kind) return v.tuple->items[j];
    }
    return FAILURE;
}

static bool has_every_name(const Mapping *m, const Record *r, const Record *names) {
    for (size_t i = 0; i < names->count; i++)
        if (record_find(r, names->fields[i].name) < 0)
            return refuse(m->interp->c, ERR_VALUE,
                          "%s: cannot pair the records: only one has the field '%s'", m->name,
                          names->fields[i].name->bytes);
    return true;
}

static bool pairs_with(const Mapping *m, Value guide, Value v, Role role) {
    for (size_t i = 0; role == BUNDLE && i < v.tuple->count; i++)
        if (!pairs_with(m, guide, v.tuple->items[i], TREE)) return false;
    if (role != TREE || v.kind != guide.kind || v.object == guide.object) return true;
    if (v.kind == V_RECORD)
        return has_every_name(m, v.record, guide.record) &&
               has_every_name(m, guide.record, v.record);
    return v.tuple->count == guide.tuple->count ||
           refuse(m->interp->c, ERR_VALUE, "%s: cannot pair tuples of %zu and %zu items", m->name,
                  guide.tuple->count, v.tuple->count);
}

static Value member(Ctx *c, Value v, Role role, const Path *step) {
    if (role == BUNDLE) {
        Value members = tuple_new(c, v.tuple->count);
        for (size_t i = 0; value_ok(members) && i < v.tuple->count; i++)
            if (!tuple_set(c, members.tuple, i, member(c, v.tuple->items[i], TREE, step)))
                value_replace(&members, FAILURE);
        return members;
    }
    if (role == TREE && v.kind == V_RECORD && step->name)
        v = record_at(c, v.record, (size_t)record_find(v.record, step->name));
    else if (role == TREE && v.kind == V_TUPLE && !step->name)
        v = v.tuple->items[step->position];
    return value_retain(v);
}

static void add_path(char *text, size_t size, const Path *path, int room) {
    if (path->outer && room > 1) add_path(text, size, path->outer, room - 1);
    size_t used = strlen(text);
    if (path->name)
        snprintf(text + used, size - used, "%s%s", path->outer ? "." : "", path->name->bytes);
    else
        snprintf(text + used, size - used, "[%zu]", path->position);
}

/* Says in which field the pending error arose. */
static Value fail_in(Ctx *c, const Path *path) {
    enum { MOST_STEPS = 8 };
    if (!path || c->error.kind > ERR_VALUE) return FAILURE;
    char where[128] = "";
    add_path(where, sizeof where, path, MOST_STEPS);
    size_t used = strlen(c->error.message);
    if (sizeof c->error.message - used > sizeof where + 16)
        snprintf(c->error.message + used, sizeof c->error.message - used, " (in %s '%s')",
                 where[0] == '[' ? "item" : "field", where);
    return FAILURE;
}

static Value descend(const Mapping *m, const Value *operands, const Role *roles, const Path *path);

static Value map_members(const Mapping *m, const Value *operands, const Role *roles, Value guide,
                         const Path *path) {
    Ctx *c = m->interp->c;
    bool by_name = guide.kind == V_RECORD;
    Value *members = mem_zeroed(c, m->count, sizeof *members);
    if (!members) return FAILURE;
    Value result = by_name ? record_new(c) : tuple_new(c, member_count(guide));
    for (size_t at = 0; at < member_count(guide) && !failed(c) && keep_going(c); at++) {
        String *name = by_name ? guide.record->fields[at].name : NULL;
        Path step = {path, name, at};
        for (size_t i = 0; i < m->count && !failed(c); i++)
            value_replace(&members[i], member(c, operands[i], roles[i], &step));
        Value v = failed(c) ? FAILURE : descend(m, members, roles, &step);
        if (by_name)
            record_set(c, result.record, name, v);
        else
            tuple_set(c, result.tuple, at, v);
    }
    for (size_t i = 0; i < m->count; i++) value_release(members[i]);
    mem_free(members);
    if (failed(c)) value_replace(&result, FAILURE);
    return result;
}

static Value descend(const Mapping *m, const Value *operands, const Role *roles, const Path *path) {
    Value guide = find_guide(m, operands, roles, V_RECORD);
    if (!value_ok(guide)) guide = find_guide(m, operands, roles, V_TUPLE);
    if (!value_ok(guide)) {
        Value v = m->leaf(m->interp, m->state, operands);
        return value_ok(v) ? v : fail_in(m->interp->c, path);
    }
    for (size_t i = 0; i < m->count; i++)
        if (!pairs_with(m, guide, operands[i], roles[i])) return fail_in(m->interp->c, path);
    if (!reentry_begin(m->interp)) return FAILURE;
    Value result = map_members(m, operands, roles, guide, path);
    reentry_end(m->interp);
    return result;
}

Value map_records(const Mapping *m, const Value *operands, MapStyle style) {
    Role *roles = mem_zeroed(m->interp->c, m->count, sizeof *roles);
    if (!roles) return FAILURE;
    for (size_t i = 0; i < m->count; i++) roles[i] = role_of(operands[i], style);
    Value result = descend(m, operands, roles, NULL);
    mem_free(roles);
    return result;
}
