/* inputs.h: the values that the command line gives a program.
 * Start from (Inputs){c, interp, options}. */
#pragma once

#include "cli/options.h"
#include "lang/interp.h"

typedef struct {
    Ctx *c;
    Interp *interp;
    const Options *options;
    Value plain; /* a tuple */
    Value named; /* a record */
    bool stdin_taken;
} Inputs;

/* Loads every argument. Unless `program` is NULL, it must mention each name that is bound. */
bool inputs_load(Inputs *inputs, const ParsedProgram *program);

/* What the file holds. Under --slurp that is always a tuple. */
Value inputs_read_path(Inputs *inputs, const char *path);

/* Refuses if standard input has been spoken for already. */
bool inputs_take_stdin(Inputs *inputs);

/* Whether an argument gives `x` a value. */
bool inputs_give_x(const Inputs *inputs);

/* Sets the variables x, y, z and `inputs` from the tuple `plain`, and then the named ones. */
bool inputs_bind(const Inputs *inputs, Value plain);

/* Lets go of the values, which leaves the program free to change or drop them. */
void inputs_release(Inputs *inputs);
