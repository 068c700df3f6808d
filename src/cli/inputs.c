#include "cli/inputs.h"

#include <string.h>
#include <unistd.h>

#include "lang/files.h"
#include "plan/cluster/cluster.h"

static const char *const plain_names[] = {"x", "y", "z"};

bool inputs_take_stdin(Inputs *in) {
    if (in->options->mpi) return cluster_refuse_stdin(in->c);
    if (in->stdin_taken) return refuse(in->c, ERR_VALUE, "standard input can be read only once");
    return in->stdin_taken = true;
}

static Value load(Inputs *in, const char *path) {
    if (!strcmp(path, "-") && !inputs_take_stdin(in)) return FAILURE;
    return file_load(in->c, interp_session(in->interp), path);
}

static bool is_missing(const char *path) {
    return strcmp(path, "-") != 0 && access(path, F_OK) != 0;
}

Value inputs_read_path(Inputs *in, const char *path) {
    Value v = load(in, path);
    if (!value_ok(v) && is_missing(path) && strpbrk(path, "(+*@[") && !path_names_data(path))
        error_hint(in->c, "the program comes first, as one argument: tns 'mean(x)' data.npy");
    if (value_ok(v) && in->options->slurp && v.kind != V_TUPLE)
        value_replace(&v, tuple_of(in->c, &v, 1));
    return v;
}

static Value read_named(Inputs *in, const Argument *argument) {
    const char *text = strchr(argument->text, '=') + 1;
    if (argument->kind == ARGUMENT_STRING) return value_string(in->c, text, strlen(text));
    Value v = interp_literal(in->interp, text);
    if (value_ok(v) || failed(in->c)) return v;
    v = load(in, text);
    if (!value_ok(v) && is_missing(text) && !path_names_data(text))
        error_hint(in->c, "for a string, write --arg %s", argument->text);
    return v;
}

static bool is_bound(const Inputs *in, const char *name) {
    return record_find_text(in->named.record, name, strlen(name)) >= 0;
}

static bool given_twice(Ctx *c, const char *name) {
    return refuse(c, ERR_NAME, "'%s' is given twice", name);
}

/* Makes the field, with no value yet: a typo is found before any file is read. */
static bool declare(Inputs *in, const char *text, const ParsedProgram *program) {
    Value name = value_string(in->c, text, binding_name_length(text));
    if (!value_ok(name)) return false;
    if (is_bound(in, name.string->bytes)) given_twice(in->c, name.string->bytes);
    if (program && !program_mentions(program, name.string->bytes))
        refuse(in->c, ERR_NAME, "'%s' is given, but the program never uses it", name.string->bytes);
    bool ok = !failed(in->c) && record_set(in->c, in->named.record, name.string, NONE);
    value_release(name);
    return ok;
}

static bool check_names(Inputs *in, const ParsedProgram *program) {
    size_t paths = 0;
    for (int i = 0; i < in->options->argument_count; i++) {
        const Argument *argument = &in->options->arguments[i];
        paths += argument->kind == ARGUMENT_PATH;
        if (argument->kind != ARGUMENT_PATH && !declare(in, argument->text, program)) return false;
    }
    for (size_t i = 0; i < paths && i < COUNT_OF(plain_names); i++)
        if (is_bound(in, plain_names[i])) {
            given_twice(in->c, plain_names[i]);
            error_hint(in->c, "files without a name become x, y and z");
            return false;
        }
    return true;
}

bool inputs_load(Inputs *in, const ParsedProgram *program) {
    Ctx *c = in->c;
    bool ok = value_replace(&in->plain, tuple_new(c, 0)) &&
              value_replace(&in->named, record_new(c)) && check_names(in, program);
    for (int i = 0; ok && i < in->options->argument_count; i++) {
        const Argument *argument = &in->options->arguments[i];
        const char *text = argument->text;
        ok = argument->kind == ARGUMENT_PATH
                 ? tuple_push(c, in->plain.tuple, inputs_read_path(in, text))
                 : record_put(c, in->named.record, text, binding_name_length(text),
                              read_named(in, argument));
    }
    return ok;
}

bool inputs_give_x(const Inputs *in) { return in->plain.tuple->count || is_bound(in, "x"); }

bool inputs_bind(const Inputs *in, Value plain) {
    bool ok = interp_bind(in->interp, "inputs", value_retain(plain));
    for (size_t i = 0; ok && i < plain.tuple->count && i < COUNT_OF(plain_names); i++)
        ok = interp_bind(in->interp, plain_names[i], value_retain(plain.tuple->items[i]));
    const Record *named = in->named.record;
    for (size_t i = 0; ok && i < named->count; i++)
        ok = interp_bind_arg(in->interp, named->fields[i].name->bytes,
                             value_retain(record_at(in->c, named, i)));
    return ok;
}

void inputs_release(Inputs *in) {
    value_replace(&in->plain, FAILURE);
    value_replace(&in->named, FAILURE);
}
