/* core.c: the built-ins for output, conversion and control of the run. */
#include "lang/core.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/interrupt.h"
#include "base/printable.h"
#include "base/terminal.h"
#include "lang/comparison.h"
#include "lang/display.h"
#include "lang/format.h"
#include "lang/machine.h"
#include "lang/mapping.h"
#include "lang/weak.h"
#include "tensor/map_guard.h"

/* Output */

static bool has_control_codes(const Text *text) {
    for (size_t i = 0; i < text->length; i++) {
        unsigned char byte = (unsigned char)text->bytes[i];
        if ((byte < ' ' && byte != '\n' && byte != '\t') || byte >= 0x7f) return true;
    }
    return false;
}

/* For a terminal, text that may have come from a file loses its control codes. */
static bool disarm(Ctx *c, Text *text, FILE *stream) {
    if (!has_control_codes(text) || !terminal_is_on(fileno(stream))) return true;
    Text raw = *text;
    *text = (Text){0};
    bool ok = text_add_printable(c, text, raw.bytes, raw.length, PRINTABLE_LINES);
    text_free(&raw);
    return ok;
}

bool write_text(Ctx *c, Session *session, FILE *stream, const Text *text, bool flush) {
    if (!map_guard_check_often(c)) return false;
    if (stream == session->out)
        session->printed = true;
    else
        fflush(session->out); /* so that the two streams interleave in program order */
    if ((!text->length || fwrite(text->bytes, text->length, 1, stream)) &&
        !(flush && fflush(stream)))
        return true;
    int cause = errno;
    clearerr(stream);
    return keep_going(c) && refuse(c, cause == EPIPE ? ERR_CLOSED_PIPE : ERR_IO,
                                   "cannot write the output: %s", strerror(cause));
}

enum { TO_OUTPUT, TO_ERRORS };

static Value print(Ctx *c, const Call *call) {
    const Tuple *values = call->args[0].tuple;
    Value separator = call->args[1], end = call->args[2];
    FILE *stream = call->builtin->data == TO_OUTPUT ? call->session->out : stderr;
    Text text = {0};
    bool flush, ok = require_string(c, separator, "sep") && require_string(c, end, "end") &&
                     value_to_bool(c, call->args[3], &flush);
    for (size_t i = 0; ok && i < values->count; i++)
        ok =
            (!i || display_value(c, &text, separator)) && display_value(c, &text, values->items[i]);
    ok = ok && disarm(c, &text, stream) && display_value(c, &text, end) &&
         write_text(c, call->session, stream, &text, flush);
    text_free(&text);
    return ok ? NONE : FAILURE;
}

static Value help(Ctx *c, const Call *call) {
    Text text = {0};
    bool ok = help_text(call->interp, &text, call->args[0]) &&
              write_text(c, call->session, call->session->out, &text, false);
    text_free(&text);
    return ok ? NONE : FAILURE;
}

/* Conversions */

static Value str(Ctx *c, const Call *call) { return format_value(c, call->args[0], NONE); }

static bool only_space_after(const String *s, const char *at) {
    while (isspace((unsigned char)*at)) at++;
    return at == s->bytes + s->length;
}

static Value read_integer(Ctx *c, const String *s) {
    const char *at = s->bytes + strspn(s->bytes, " \t\n\r");
    bool negative = *at == '-';
    at += negative || *at == '+';
    const char *first = at;
    Value n = value_int(0);
    for (; isdigit((unsigned char)*at) && value_ok(n); at++) {
        Value digit = value_int(negative ? '0' - *at : *at - '0');
        if (value_replace(&n, weak_apply(c, OP_multiply, (Value[]){n, value_int(10)})))
            value_replace(&n, weak_apply(c, OP_add, (Value[]){n, digit}));
        at += at[1] == '_' && isdigit((unsigned char)at[2]);
    }
    if (at > first && only_space_after(s, at)) return n;
    value_release(n);
    return fail_value(c, ERR_VALUE, "'%.80s' is not an integer", s->bytes);
}

static Value to_int(Ctx *c, const Call *call) {
    Value v = call->args[0];
    if (v.kind == V_STRING) return read_integer(c, v.string);
    Value number = weak_from_value(c, v, "the argument");
    if (!value_ok(number)) {
        if (v.kind == V_ARRAY && v.array->size != 1) error_hint(c, "i64(x) converts every element");
        return FAILURE;
    }
    if (weak_is_integer(number)) return number.kind == V_BOOL ? value_int(number.integer) : number;
    double x;
    bool ok = value_to_double(c, number, "the argument", &x);
    value_release(number);
    if (ok && fabs(x) < 0x1p127) return value_integer(c, (Int128)x);
    return ok ? fail_value(c, ERR_VALUE, "%g is not an integer of 127 bits", x) : FAILURE;
}

static Value to_float(Ctx *c, const Call *call) {
    Value v = call->args[0];
    double x;
    if (v.kind == V_STRING) {
        char *end;
        x = strtod(v.string->bytes, &end);
        if (end > v.string->bytes && only_space_after(v.string, end)) return value_float(x);
        return fail_value(c, ERR_VALUE, "'%.80s' is not a number", v.string->bytes);
    }
    if (value_to_double(c, v, "the argument", &x)) return value_float(x);
    if (v.kind == V_ARRAY && v.array->size != 1) error_hint(c, "f64(x) converts every element");
    return FAILURE;
}

/* The run */

static Value arg(Ctx *c, const Call *call) {
    Value name = call->args[0], fallback = call->args[1];
    if (!require_string(c, name, "the name")) return FAILURE;
    const Record *args = call->interp->args.record;
    ptrdiff_t found = record_find(args, name.string);
    if (found >= 0) return value_retain(record_at(c, args, (size_t)found));
    if (fallback.kind != V_ELLIPSIS) return value_retain(fallback);
    fail(c, ERR_NAME, "'%s' was not given, and has no default", name.string->bytes);
    error_hint(c, "add %s=VALUE to the command line", name.string->bytes);
    return FAILURE;
}

static Value raise_with(Ctx *c, ErrorKind kind, const char *lead, Value message) {
    Text text = {0};
    if (text_puts(c, &text, lead) && display_value(c, &text, message))
        fail(c, kind, "%s", text.bytes);
    text_free(&text);
    return FAILURE;
}

static Value error(Ctx *c, const Call *call) { return raise_with(c, ERR_VALUE, "", call->args[0]); }

static Value check_condition(Interp *interp, const void *state, const Value *condition) {
    Value message = *(const Value *)state;
    bool holds = false;
    if (value_is_comparison(*condition))
        holds = comparison_agrees(interp->c, *condition);
    else
        value_to_bool(interp->c, *condition, &holds);
    if (failed(interp->c)) return FAILURE;
    if (holds) return NONE;
    if (value_is_none(message)) return fail_value(interp->c, ERR_ASSERT, "assertion failed");
    return raise_with(interp->c, ERR_ASSERT, "assertion failed: ", message);
}

static Value assert_that(Ctx *c, const Call *call) {
    (void)c;
    if (value_is_comparison(call->args[0]))
        return check_condition(call->interp, &call->args[1], call->args);
    Mapping each = {call->interp, "assert", 1, check_condition, &call->args[1]};
    Value outcome = map_records(&each, call->args, MAP_OPERANDS);
    value_release(outcome);
    return value_ok(outcome) ? NONE : FAILURE;
}

static Value exit_run(Ctx *c, const Call *call) {
    int64_t status;
    if (!value_to_int(c, call->args[0], "the status", &status)) return FAILURE;
    if (status < 0 || status > 255)
        return fail_value(c, ERR_VALUE, "the status must be from 0 to 255, not %lld",
                          (long long)status);
    call->session->exit_status = (int)status;
    return fail_value(c, ERR_EXIT, "exit");
}

static Value now(Ctx *c, const Call *call) {
    (void)c, (void)call;
    struct timespec t;
    clock_gettime(CLOCK_REALTIME, &t);
    return value_float((double)t.tv_sec + (double)t.tv_nsec * 1e-9);
}

const Builtin core_builtins[] = {
    {"print", "*values, sep=\" \", end=\"\\n\", flush=false", print, WRITES, TO_OUTPUT,
     "Writes the values on standard output, with `sep` between them and `end` after.\n"
     "  > print(\"loss\", 0.25, [1, 2])\n"
     "  loss 0.25 [1, 2]"},
    {"eprint", "*values, sep=\" \", end=\"\\n\", flush=false", print, WRITES, TO_ERRORS,
     "As print, on standard error, so it does not disturb a binary result.\n"
     "  > eprint(\"step\", 1); 2\n"
     "  2"},
    {"help", "topic=none", help, WRITES, 0,
     "Prints what a function does, given it or its name. With no topic, lists the functions.\n"
     "  > help(fn(a, b=1) = a + b)\n"
     "  fn(a, b=1)"},
    {"str", "value", str, PURE, 0,
     "The text that print would write.\n"
     "  > str(12) + \"!\"\n"
     "  12!"},
    {"int", "value", to_int, PURE | MAPS, 0,
     "A weak integer from one element, rounded towards zero, or from a string.\n"
     "  > int(-2.7), int(\"12\")\n"
     "  (-2, 12)"},
    {"float", "value", to_float, PURE | MAPS, 0,
     "A weak float from one element or from a string.\n"
     "  > float(\"1e-3\")\n"
     "  0.001"},
    {"arg", "name, default=...", arg, PURE, 0,
     "The value of name=VALUE on the command line, or else the default.\n"
     "  > arg(\"lr\", 0.1)\n"
     "  0.1"},
    {"assert", "condition, message=none", assert_that, OWN_WORDS, 0,
     "Stops the run with exit status 1 unless the condition, or each field of it, is true.\n"
     "What compare gives counts as true if all agrees.\n"
     "  > assert(1 < 2, \"out of order\"); \"fine\"\n"
     "  fine"},
    {"error", "message", error, OWN_WORDS, 0,
     "Stops the run with a message and exit status 2.\n"
     "  > error(\"no data\")\n"
     "  ! no data"},
    {"exit", "status=0", exit_run, 0, 0,
     "Stops the run, with no result.\n"
     "  > print(\"done\"); exit(); print(\"not reached\")\n"
     "  done"},
    {"now", "", now, PURE | READS, 0,
     "The time in seconds since 1970. Arrays are computed late, so time work with eval.\n"
     "  > now() > 0\n"
     "  true"},
    {0},
};
