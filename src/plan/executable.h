/* executable.h: the commands that a computation took, to run again on other inputs of its types.
 *
 * Between capture_begin and capture_end the engine works as ever, and notes each command. What
 * depends on the inputs is traced at the level CAPTURED, so the host takes no shortcut by its
 * value. Where the host does read such a value, that becomes a guard: a later run goes on only if
 * it finds the same. Work that is not made of commands, such as a pass, disturbs the capture, and
 * then there is no executable. */
#pragma once

#include "tensor/tensors.h"

typedef struct Executable Executable;

/* Whether a capture could begin, or an executable run: no trace would miss the work. */
bool capture_is_possible(const Ctx *c);

/* Stores the arrays as inputs must be. False, with no error, if they are better streamed. */
bool executable_prepare(Ctx *c, const Tensors *inputs);

/* Gives stand-ins for prepared inputs. If it succeeds, capture_end must follow. */
bool capture_begin(Ctx *c, const Tensors *inputs, size_t most_commands, Tensors *stand_ins);

/* Computes the outputs. NULL after an error, if the capture was disturbed, or given no outputs or
 * ones too large to keep. */
Executable *capture_end(Ctx *c, const Tensors *outputs);

size_t executable_length(const Executable *e); /* in commands */

/* False after an error, or with none if a guard failed. Either way it has changed nothing. */
bool executable_run(Ctx *c, Executable *e, const Tensors *inputs, Tensors *outputs);

void executable_free(Executable *e);
