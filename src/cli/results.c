#include "cli/results.h"

#include <string.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/progress.h"
#include "base/terminal.h"
#include "cli/rows.h"
#include "cli/standard_output.h"
#include "io/format.h"
#include "lang/arrays.h"
#include "lang/check/check.h"
#include "lang/comparison.h"
#include "lang/files.h"
#include "lang/weak.h"
#include "plan/engine.h"

static bool format_is(const Results *r, const char *name) {
    return r->format && !strcmp(r->format, name);
}

bool results_are_png(const Results *r) {
    return r->format ? format_is(r, "png") : r->path && format_of_suffix(r->path) == &png_format;
}

/* The session keeps the form of standard output, since `print` and `save` settle it too. */
static void settle_on_text(Results *r) { r->session->printed = true; }
static void settle_on_binary(Results *r) { r->session->out = stderr; }
static bool is_binary(const Results *r) { return r->session->out == stderr; }

static bool check_file(Ctx *c, const Results *r) {
    if (!r->format && !file_check_target(c, r->path)) return false;
    const Format *named = format_of_suffix(r->path);
    bool is_specific = named && named != &txt_format && named != &raw_format;
    if ((r->format && is_specific && !format_is(r, named->name)) ||
        (format_is(r, "text") && path_is_gzip(r->path)))
        return refuse(c, ERR_VALUE, "the suffix of '%s' does not fit --to %s", r->path, r->format);
    return target_would_open(c, r->path) || blame_output(c, r->path);
}

bool results_open(Ctx *c, Results *r, const Options *options, Session *session) {
    const char *output = options->output;
    bool to_file = output && strcmp(output, "-") != 0 && strcmp(output, "/dev/stdout") != 0;
    *r = (Results){.session = session,
                   .path = to_file ? output : NULL,
                   .format = options->format,
                   .testing = options->test};
    const Format *format = r->format ? format_named(r->format) : NULL;
    bool binary = format ? !format->text : output && !r->format;
    if (r->format && !format && !format_is(r, "text")) {
        refuse(c, ERR_VALUE, "unknown format '%s'", r->format);
        error_hint(c, "--to takes " FORMAT_NAMES);
        return false;
    }
    if (session->check) return !to_file || check_file(c, r);
    if (to_file) {
        if (check_file(c, r) && !format_is(r, "text"))
            r->writer = file_begin(c, session, r->path, r->format);
        return !failed(c) && value_ok(r->kept = tuple_new(c, 0));
    }
    if (!binary) return true;
    settle_on_binary(r);
    return !terminal_is_on(STDOUT_FILENO) ||
           refuse(c, ERR_VALUE, "binary output is not for a terminal: redirect it, or use -o FILE");
}

/* Whether `test` holds for anything in `v` but its tuples and records, of which a comparison is
 * taken whole. False on an error too. */
static bool any_leaf(Ctx *c, Value v, bool (*test)(Ctx *c, Value leaf)) {
    if ((v.kind != V_TUPLE && v.kind != V_RECORD) || value_is_comparison(v))
        return value_ok(v) && test(c, v);
    size_t count = v.kind == V_TUPLE ? v.tuple->count : v.record->count;
    for (size_t i = 0; i < count && !failed(c) && keep_going(c); i++) {
        Value member = v.kind == V_TUPLE ? v.tuple->items[i] : record_at(c, v.record, i);
        if (any_leaf(c, member, test)) return true;
    }
    return false;
}

static bool has_axes(Ctx *c, Value v) {
    (void)c;
    return v.kind == V_RANGE || v.kind == V_SPARSE || (v.kind == V_ARRAY && v.array->rank > 0);
}

static bool has_false(Ctx *c, Value v) {
    if (value_is_comparison(v)) return !comparison_agrees(c, v);
    bool truth = true;
    if (!has_axes(c, v)) return value_to_bool(c, v, &truth) && !truth;
    Tensor *t = value_to_tensor(c, v);
    Scalar least = {.u8 = true};
    if (t && t->size && tensor_replace(&t, tensor_cast(c, t, DT_BOOL)) &&
        tensor_replace(&t, tensor_reduce(c, FOLD_MIN, t, all_axes(t->rank), false)))
        tensor_item(c, t, &least);
    tensor_release(t);
    return !least.u8;
}

static bool holds_record(Value v) {
    for (size_t i = 0; v.kind == V_TUPLE && i < v.tuple->count; i++)
        if (holds_record(v.tuple->items[i])) return true;
    return value_has_fields(v);
}

/* These take `v`. If that is its last reference, a pipe behind it streams without being kept. */

static bool save(Ctx *c, const Results *r, const char *path, Value v) {
    return format_is(r, "text") ? rows_save(c, path, v)
                                : file_save(c, r->session, path, r->format, v);
}

/* A reader would take archives that follow one another for the last one alone. */
static bool write_binary(Ctx *c, Results *r, Value v) {
    settle_on_binary(r);
    const Format *format = r->format ? format_named(r->format) : NULL;
    r->wrote_archive |= r->format ? format && format->archive : holds_record(v);
    if (r->wrote_archive && r->count > 1) {
        refuse(c, ERR_VALUE,
               "an archive must be the only result, but the input has several arrays");
        error_hint(c, "--slurp runs the program once, on all of them");
        value_release(v);
        return false;
    }
    return save(c, r, "-", v);
}

static bool show(Ctx *c, Value v) {
    bool ok = !failed(c) && standard_output_show(c, v);
    value_release(v);
    return ok;
}

/* A line of progress would wipe out text that is going to the same terminal. */
static bool save_as_text(Ctx *c, const Results *r, Value v) {
    bool was_enabled = progress_enable(false);
    progress_enable(was_enabled && !terminal_is_on(STDOUT_FILENO));
    bool ok = save(c, r, "-", v);
    progress_enable(was_enabled);
    return ok;
}

static bool write_now(Ctx *c, Results *r, Value v) {
    if (is_binary(r)) return write_binary(c, r, v);
    if (r->format) return save_as_text(c, r, v);
    if (terminal_is_on(STDOUT_FILENO)) return show(c, v);
    bool has_arrays = any_leaf(c, v, has_axes);
    if (has_arrays && !r->session->printed) return write_binary(c, r, v);
    settle_on_text(r);
    return has_arrays ? rows_save(c, "-", v) : show(c, v);
}

/* Stops a walk if it fails. A small result should not keep its input while the next one arrives. */
static bool fails_to_settle(Ctx *c, Value v) {
    enum { SMALL = 1 << 16 };
    return v.kind == V_ARRAY && v.array->size <= SMALL && !tensor_compute(c, v.array);
}

static bool keep(Ctx *c, Results *r, Value v) {
    if (r->writer) return file_append(c, r->writer, v);
    return tuple_push(c, r->kept.tuple, v) &&
           !(r->more_may_follow && any_leaf(c, v, fails_to_settle));
}

static bool show_type(Ctx *c, Results *r, Value v) {
    if (r->path && value_is_none(v)) return true;
    r->count++;
    const char *path = r->path ? r->path : r->format ? "-" : NULL;
    return show(c, check_conclude(r->session->check, v, path, r->format)) &&
           standard_output_flush(c);
}

bool results_add(Ctx *c, Results *r, Value v) {
    if (r->session->check) return show_type(c, r, v);
    if (builtin_name(v)) session_note(r->session, "to call it, write %s(x)", builtin_name(v));
    if (r->testing && any_leaf(c, v, has_false)) r->test_failed = true;
    if (failed(c) || value_is_none(v)) {
        value_release(v);
    } else {
        r->count++;
        (r->path ? keep : write_now)(c, r, v);
    }
    return !failed(c) && standard_output_flush(c);
}

static bool refuse_no_result(Ctx *c, const Results *r) {
    c->here = (Span){0};
    refuse(c, ERR_VALUE, "there is no result to write to '%s'", r->path ? r->path : "-");
    if (results_are_png(r))
        error_hint(c, "end the program with an array, or with a plot that has no file=");
    error_hint(c, "end the program with an expression");
    return false;
}

bool results_finish(Ctx *c, Results *r) {
    bool needs_one = r->path || results_are_png(r);
    if (!r->count) return !needs_one || refuse_no_result(c, r);
    if (!r->path || r->session->check) return true;
    if (r->writer) return file_commit(c, r->writer);
    Value all = value_retain(r->count == 1 ? r->kept.tuple->items[0] : r->kept);
    value_replace(&r->kept, FAILURE);
    return save(c, r, r->path, all);
}

void results_free(Ctx *c, Results *r) {
    file_end(c, r->writer);
    value_release(r->kept);
}
