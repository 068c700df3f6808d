/* check.h: runs a program for its types alone, as --check and `infer` do.
 * While session->check is set, the machine hands over its frames and its calls of C built-ins. The
 * operations are the ordinary ones, so they give the ordinary errors. Nothing is written, and only
 * small constants are computed. */
#pragma once

#include "lang/builtin.h"

typedef struct Check Check;

/* These bracket a check. Checks may nest. */
bool check_begin(Interp *interp);
void check_end(Interp *interp);

/* Takes the outcome of a checked program, which may be FAILURE, and gives its type as a string.
 * Unless `path` is NULL, the value must be fit to save there, in `format` if that is not NULL. */
Value check_conclude(Check *k, Value result, const char *path, const char *format);

/* In place of the machine's loop: runs the current frame until it has ended. */
Value check_frame(Check *k);

/* In place of call->builtin->run. */
Value check_native(Check *k, const Call *call);

/* In place of the call of a function that grad, vmap or compile gave. */
struct Arguments;
Value check_wrapper(Check *k, Value wrapper, const struct Arguments *args);

/* Takes `v`, and gives it with the elements of its arrays unknown. */
Value check_obscure(Ctx *c, Value v);

/* Whether an axis of this size has in truth a size that depends on data. `k` may be NULL. */
bool check_size_is_open(const Check *k, int64_t size);

Value check_unknown_size(Ctx *c);

/* For a V_UNKNOWN. */
bool check_may_be_called(Value v);
Value check_as_array(Ctx *c, Value v); /* if it is a number; anything, if it may be an array */

extern const Builtin infer_builtins[];
