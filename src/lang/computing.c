/* computing.c: the built-ins that say when and where arrays are computed. */
#include <string.h>

#include "base/memory.h"
#include "device/listing.h"
#include "lang/arrays.h"
#include "lang/core.h"
#include "lang/machine.h"
#include "lang/tree.h"
#include "lang/weak.h"
#include "plan/async.h"
#include "plan/engine.h"

enum { NOW, IN_BACKGROUND, IN_TURN };

static Value eval(Ctx *c, const Call *call) {
    static bool (*const ways[])(Ctx *, Tensor **, size_t) = {
        [NOW] = async_wait, [IN_BACKGROUND] = async_start, [IN_TURN] = tensor_keep_all};
    Tensors arrays = {0};
    bool ok = tree_arrays(c, call->args[0], &arrays) &&
              ways[call->builtin->data](c, arrays.items, arrays.count);
    tensors_free(&arrays);
    return ok ? value_retain(call->args[0]) : FAILURE;
}

static bool add_name(Ctx *c, void *names, const Site *site, const char *line) {
    (void)line;
    return !site || tuple_push(c, names, value_c_string(c, site->name));
}

static Value devices(Ctx *c, const Call *call) {
    (void)call;
    Value names = async_join(c) ? tuple_new(c, 0) : FAILURE;
    if (value_ok(names) && !devices_visit(c, add_name, names.tuple)) value_replace(&names, FAILURE);
    return names;
}

static Value move_leaf(Ctx *c, void *site, Value leaf) {
    if (leaf.kind == V_SPARSE) return sparse_change(c, leaf, move_leaf, site);
    if (leaf.kind != V_ARRAY && leaf.kind != V_RANGE) return value_retain(leaf);
    Tensor *t = value_to_tensor(c, leaf);
    if (t && engine_site_of(c, t) != site) tensor_replace(&t, tensor_to(c, t, site));
    return value_array(c, t);
}

static Value to(Ctx *c, const Call *call) {
    if (!require_string(c, call->args[1], "the device")) return FAILURE;
    const String *name = call->args[1].string;
    const Site *site = engine_find_site(c, strlen(name->bytes) == name->length ? name->bytes : "");
    call->interp->has_moved |= site != engine_site_of(c, NULL);
    return site ? tree_change(c, call->args[0], move_leaf, (Site *)site) : FAILURE;
}

static Value beside(Ctx *c, const Call *call) {
    return value_array(c, tensor_to(c, call->args[0].array, call->args[1].array->site));
}

static Value exceeds_budget(Ctx *c, const Call *call) {
    double bytes;
    if (!value_to_double(c, call->args[0], "bytes", &bytes)) return FAILURE;
    return value_bool(bytes >= (double)SIZE_MAX || mem_exceeds_share((size_t)bytes, 1));
}

const Builtin computing_builtins[] = {
    {"eval", "tree", eval, 0, NOW,
     "Computes every array in a value now, and gives the value.\n"
     "  > eval([1, 2] * 2)\n"
     "  [2, 4]"},
    {"async_eval", "tree", eval, 0, IN_BACKGROUND,
     "Starts to compute every array in a value, and gives the value without waiting.\n"
     "  > y = async_eval([1, 2] * 2); print(\"meanwhile\"); y\n"
     "  meanwhile\n"
     "  [2, 4]"},
    {"wait", "tree", eval, 0, NOW,
     "Waits for the arrays in a value that async_eval has started, computes any others, and gives\n"
     "the value.\n"
     "  > r = {w: [1, 2] * 2}; async_eval(r); wait(r).w\n"
     "  [2, 4]"},
    {"_store", "tree", eval, 0, IN_TURN, "As eval, but leaves a GPU to finish in its own time."},
    {"_exceeds_budget", "bytes", exceeds_budget, PURE, 0, "Whether so much cannot be in memory."},
    {"_beside", "array, other", beside, PURE, 0, "The array, on the device of the other."},
    {"devices", "", devices, PURE, 0,
     "The names of the devices that can compute, as a tuple.\n"
     "  > devices()[0]\n"
     "  cpu"},
    {"to", "tree, device", to, PURE, 0,
     "The value, with every array in it on the named device.\n"
     "  > to({w: [1, 2]}, \"cpu\").w.device\n"
     "  cpu"},
    {0},
};
