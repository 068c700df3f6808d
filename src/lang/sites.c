#include "lang/sites.h"

#include "plan/engine.h"
#include "tensor/node.h"

typedef struct {
    bool indices_go;
    const Tensor *first;
} Survey;

static bool goes_anywhere(const Tensor *t) { return !t->rank || !t->size; }

static bool agrees(Ctx *c, Survey *s, Value v) {
    for (size_t i = 0; i < member_count(v); i++)
        if (!agrees(c, s, member_peek(v, i))) return false;
    if (v.kind != V_ARRAY || goes_anywhere(v.array)) return true;
    const Tensor *t = v.array;
    if (s->indices_go && !t->site && !dtype_is_inexact(t->dtype)) return true;
    if (!s->first) s->first = t;
    const Site *a = engine_site_of(c, s->first), *b = engine_site_of(c, t);
    return a == b || refuse_sites(c, s->first, a, t, b);
}

bool require_one_site(Ctx *c, Value *operands, size_t count, bool indices_go) {
    Survey s = {.indices_go = indices_go};
    for (size_t i = 0; i < count; i++)
        if (!agrees(c, &s, operands[i])) return false;
    /* To the graph, a scalar that has been moved would draw arrays that have not after it. */
    for (Value *v = operands; s.first && v < operands + count; v++) {
        if (v->kind != V_ARRAY || !v->array->site || !goes_anywhere(v->array)) continue;
        Tensor *moved = tensor_to(c, v->array, s.first->site);
        if (!moved) return false;
        tensor_replace(&v->array, moved);
    }
    return true;
}
