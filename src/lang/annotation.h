/* annotation.h: the types of parameters and results, as in `a: float[..., n, 3]`.
 * A named size is a local of the function. The first check that meets it sets it. */
#pragma once

#include "lang/compiler.h"

/* `parameter` is NULL for the type of a result. */
const Annotation *annotation_compile(Compiler *k, const Ast *type, const Ast *parameter);

/* In the current frame. A wrong argument is reported at the call. */
bool annotation_check(Interp *interp, const Annotation *annotation, Value v);
