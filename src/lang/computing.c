/* computing.c: the built-ins that say when and where arrays are computed. */
#include <string.h>

#include "lang/core.h"
#include "lang/tree.h"
#include "plan/async.h"
#include "plan/engine.h"

enum { NOW, IN_BACKGROUND };

static Value eval(Ctx *c, const Call *call) {
    Tensors arrays = {0};
    bool ok =
        tree_arrays(c, call->args[0], &arrays) &&
        (call->builtin->data == NOW ? tensor_keep_all : async_start)(c, arrays.items, arrays.count);
    tensors_free(&arrays);
    return ok ? value_retain(call->args[0]) : FAILURE;
}

static Value devices(Ctx *c, const Call *call) {
    (void)call;
    const char *name = engine_site_of(c, NULL)->name;
    Value only = value_string(c, name, strlen(name));
    if (value_ok(only)) value_replace(&only, tuple_of(c, &only, 1));
    return only;
}

static Value to(Ctx *c, const Call *call) {
    if (!require_string(c, call->args[1], "the device")) return FAILURE;
    const String *device = call->args[1].string;
    const char *only = engine_site_of(c, NULL)->name;
    if (device->length == strlen(only) && !strcmp(device->bytes, only))
        return value_retain(call->args[0]);
    fail(c, ERR_VALUE, "the device '%.80s' is not available: this tns has only '%s'", device->bytes,
         only);
    return FAILURE;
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
