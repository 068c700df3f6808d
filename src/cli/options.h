/* options.h: the command line, sorted into options, a program and its arguments.
 * Every string points into argv. */
#pragma once

#include <stdio.h>

#include "base/context.h"

typedef struct {
    enum {
        ARGUMENT_PATH,    /* data.npy */
        ARGUMENT_BINDING, /* name=VALUE */
        ARGUMENT_STRING,  /* --arg name=TEXT */
    } kind;
    const char *text;
} Argument;

typedef struct {
    const char *program, *script; /* at most one; with neither, the arguments are data */
    Argument *arguments;
    int argument_count;
    const char *output, *format, *device;
    int threads;   /* 0: the default */
    size_t memory; /* bytes; 0: the default */
    uint64_t seed;
    bool seeded, slurp, columns, test, check, explain, profile, interactive, quiet, no_fallback,
        mpi;
    bool help, version, devices, self_test;
} Options;

/* Free the options whether or not this succeeds. */
bool options_parse(Ctx *c, int argc, char *const *argv, Options *options);
void options_free(Options *options);

void options_print_help(FILE *stream);

typedef struct {
    char letter;                     /* or 0 */
    const char *name, *value, *help; /* `value` is NULL for a flag */
} OptionRow;

/* For the shells' completions. NULL past the last. */
const OptionRow *options_row(size_t index);

/* The length of the name in `name=...`, or 0 if the text is not like that. */
size_t binding_name_length(const char *text);
