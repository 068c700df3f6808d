/* interp.h: runs programs. Top-level variables last from one run to the next, whatever fails. */
#pragma once

#include "lang/builtin.h"

typedef struct ParsedProgram ParsedProgram;
typedef struct Sources Sources;

/* `c`, with its engine started, must outlive the interpreter. Release every value and program
 * before freeing it. */
Interp *interp_new(Ctx *c);
void interp_free(Interp *interp);

Session *interp_session(Interp *interp);
const Sources *interp_sources(const Interp *interp);

/* These set a top-level variable. They take `v`. The second also sets what `arg(name)` gives. */
bool interp_bind(Interp *interp, const char *name, Value v);
bool interp_bind_arg(Interp *interp, const char *name, Value v);

/* Drops every top-level variable, and the values of the arguments. */
void interp_forget(Interp *interp);

/* The top-level variable of that name; the function that a call by that name would reach. Both are
 * borrowed. If there is none: FAILURE, with no error set. */
Value interp_variable(const Interp *interp, const char *name, size_t length);
Value interp_callee(Interp *interp, const char *name, size_t length);

/* Visits the set top-level variables, in the order in which they were first named. */
void interp_visit_variables(Interp *interp, void (*visit)(void *state, const char *name, Value v),
                            void *state);

/* Visits the set top-level variables, then the public built-ins: for completion. */
void interp_visit_names(Interp *interp, void (*visit)(void *state, const char *name), void *state);

/* Compiles `text`, which is copied. `path` names it in messages, and imports are relative to it.
 * A path in angle brackets, such as "<program>", is not a file: imports are then relative to the
 * working directory. On failure, *incomplete (unless NULL) tells whether more lines could mend it.
 */
ParsedProgram *interp_parse(Interp *interp, const char *path, const char *text, size_t length,
                            bool *incomplete);
ParsedProgram *interp_parse_file(Interp *interp, const char *path);
void program_free(ParsedProgram *program);

/* Whether the program, or a file that it imports, uses `name` as a top-level name or could ask
 * `arg` for it. */
bool program_mentions(const ParsedProgram *program, const char *name);

/* Whether it may read the top-level `name` before assigning it. */
bool program_reads_first(const ParsedProgram *program, const char *name);

Span program_last_statement(const ParsedProgram *program);

/* The value of the last statement if that is an expression, else none. May be called again.
 * Afterwards c->here is the last statement, so that errors in showing the result point there. */
Value interp_run(Interp *interp, const ParsedProgram *program);

/* `text` as a value if it is a literal (0.1, -3, true, none, "a", [1, 2], (2, 3), f32, inf).
 * If it is not, FAILURE with no error set. */
Value interp_literal(Interp *interp, const char *text);

/* Writes the pending error with its source line, hint and call chain ("tns: error: ..." if it has
 * no place), and clears it. Gives the exit status: 1 for ERR_ASSERT, else 2. For ERR_EXIT and
 * ERR_CLOSED_PIPE it writes nothing, and gives the session's exit_status. */
int interp_report(Interp *interp, FILE *stream);
