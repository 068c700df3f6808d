/* commands.h: what the REPL does with an entry: code to run, `:command`, `?topic` or `topic?`. */
#pragma once

#include "lang/interp.h"
#include "syntax/ast.h"

typedef enum { TAKES_NOTHING, TAKES_CODE, TAKES_TOPIC, TAKES_PATH, TAKES_DEVICE } Takes;

/* `text` has no blanks around it. The program is made from it if the command takes code. */
typedef struct {
    const char *text;
    const ParsedProgram *program;
} CommandInput;

typedef struct {
    const char *name; /* with its colon */
    Takes takes;
    bool (*run)(Ctx *c, Interp *interp, CommandInput input);
    const char *usage, *meaning;
} ReplCommand;

/* Ends with one that has no name. */
extern const ReplCommand repl_commands[];

typedef struct {
    const ReplCommand *command; /* NULL if `name` is that of none */
    Chars name;                 /* as typed, less the colon; empty if no colon came first */
    const char *argument;       /* the rest of the entry */
} Invocation;

/* A command may be cut short where that is unambiguous. Plain code is a command too. */
Invocation invocation_of(const char *entry);

/* `program` is made from the argument if the command takes code, and is otherwise NULL. */
bool invocation_run(Interp *interp, Invocation asked, const ParsedProgram *program);

/* Adds the path that a command's argument stands for: `~/` is the home directory. */
bool add_command_path(Ctx *c, Text *out, Chars typed);
