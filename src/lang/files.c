/* files.c: the built-ins load, save and glob, and what a path says. */
#include "lang/files.h"

#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/terminal.h"
#include "io/foreign.h"
#include "io/format.h"
#include "lang/array/arguments.h"
#include "lang/weak.h"

bool path_names_data(const char *path) {
    return format_of_suffix(path) || path_is_gzip(path) || has_foreign_suffix(path);
}

const char *value_to_path(Ctx *c, Value v) {
    if (!require_string(c, v, "the path")) return NULL;
    if (strlen(v.string->bytes) != v.string->length)
        return fail(c, ERR_VALUE, "a path cannot hold a NUL");
    return v.string->bytes;
}

static bool value_to_flag(Ctx *c, Value v, const char *name, bool *flag) {
    if (v.kind == V_BOOL || (v.kind == V_ARRAY && dtype_kind(v.array->dtype) == KIND_BOOL))
        return value_to_bool(c, v, flag);
    return refuse(c, ERR_TYPE, "%s= must be true or false, not %s", name, value_type(v).text);
}

static bool value_to_delimiter(Ctx *c, Value v, char *delimiter) {
    *delimiter = v.kind == V_STRING && v.string->length == 1 ? v.string->bytes[0] : '\0';
    return (*delimiter && strchr("\t ,;|:!$%&*/<=>?@\\^_`~", *delimiter)) ||
           refuse(c, ERR_VALUE, "delimiter= must be one blank or mark that no number holds");
}

static bool value_to_header(Ctx *c, Value v, Header *header) {
    bool present = false;
    if (!value_to_flag(c, v, "header", &present)) return false;
    *header = present ? HEADER_PRESENT : HEADER_ABSENT;
    return true;
}

static bool value_to_skip(Ctx *c, Value v, uint64_t *skip) {
    int64_t count;
    if (!value_to_int(c, v, "skip=", &count)) return false;
    *skip = (uint64_t)count;
    return count >= 0 || refuse(c, ERR_VALUE, "skip= cannot be negative");
}

static Value builtin_load(Ctx *c, const Call *call) {
    enum { PATH, ELEMENT, COLUMNS, DELIMITER, HEADER, SKIP, SHAPE };
    const Value *args = call->args;
    ReadOptions o = {.has_dtype = !value_is_none(args[ELEMENT]),
                     .has_shape = !value_is_none(args[SHAPE])};
    const char *path = value_to_path(c, args[PATH]);
    bool ok =
        path && (!o.has_dtype || value_to_dtype(c, args[ELEMENT], &o.dtype)) &&
        value_to_flag(c, args[COLUMNS], "columns", &o.columns) &&
        (value_is_none(args[DELIMITER]) || value_to_delimiter(c, args[DELIMITER], &o.delimiter)) &&
        (value_is_none(args[HEADER]) || value_to_header(c, args[HEADER], &o.header)) &&
        value_to_skip(c, args[SKIP], &o.skip) &&
        (!o.has_shape || value_to_ints(c, args[SHAPE], "a size", &o.shape));
    return ok ? file_load_with(c, call->session, path, o) : FAILURE;
}

/* Text and binary never mix on standard output. */
static bool claim_standard_output(Ctx *c, Session *session) {
    if (terminal_is_on(STDOUT_FILENO))
        return refuse(c, ERR_VALUE, "standard output is a terminal, which cannot show binary data");
    if (session->printed && session->out != stderr) {
        refuse(c, ERR_VALUE, "binary data cannot follow the text on standard output");
        error_hint(c, "eprint writes to standard error");
        return false;
    }
    session->out = stderr;
    return true;
}

static Value builtin_save(Ctx *c, const Call *call) {
    const char *path = value_to_path(c, call->args[0]);
    bool compress = false;
    if (!path || !value_to_flag(c, call->args[2], "compress", &compress) ||
        (!strcmp(path, "-") && !claim_standard_output(c, call->session)))
        return FAILURE;
    Value v = value_retain(call->args[1]);
    bool ok = compress ? file_save_compressed(c, call->session, path, v)
                       : file_save(c, call->session, path, NULL, v);
    return ok ? NONE : FAILURE;
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static Value builtin_glob(Ctx *c, const Call *call) {
    const char *pattern = value_to_path(c, call->args[0]);
    if (!pattern) return FAILURE;
    glob_t found = {0};
    int status = glob(pattern, GLOB_NOSORT, NULL, &found);
    Value paths =
        status == GLOB_NOSPACE ? fail_value(c, ERR_MEMORY, "out of memory") : tuple_new(c, 0);
    if (!status) qsort(found.gl_pathv, found.gl_pathc, sizeof(char *), compare_paths);
    for (size_t i = 0; !status && value_ok(paths) && i < found.gl_pathc; i++)
        if (!tuple_push(c, paths.tuple, value_c_string(c, found.gl_pathv[i])))
            value_replace(&paths, FAILURE);
    globfree(&found);
    return paths;
}

const Builtin file_builtins[] = {
    {"load", "path, dtype=none, columns=false, delimiter=none, header=none, skip=0, shape=none",
     builtin_load, READS, 0,
     "What a file holds; \"-\" is standard input. The format is known by the content: .npy, .npz,\n"
     ".safetensors, PNG, JSON or delimited text, gzipped or not. `dtype` is the result's type.\n"
     "For text, `columns` gives a record of columns, `skip` passes over lines, and `delimiter` "
     "and\n"
     "`header` (true or false) replace the guesses. With `dtype` and `shape`, the file is raw\n"
     "binary, and `skip` counts bytes. See tns-formats(7).\n"
     "  > save(\"a.csv\", {t: [0, 1], v: [0.5, 2]}); load(\"a.csv\", columns=true).v\n"
     "  [0.5, 2]"},
    {"save", "path, value, compress=false", builtin_save, WRITES, 0,
     "Writes `value` in the format that the suffix names; \"-\" is standard output. The file is\n"
     "replaced whole or not at all. `compress` deflates the members of an .npz file.\n"
     "  > save(\"a.npz\", {w: [1, 2], opt: {step: 7}}); keys(load(\"a.npz\"))\n"
     "  (\"w\", \"opt.step\")"},
    {"glob", "pattern", builtin_glob, PURE | READS, 0,
     "The paths that match a shell pattern, as a sorted tuple.\n"
     "  > save(\"b.npy\", 2); save(\"a.npy\", 1); glob(\"?.npy\")\n"
     "  (\"a.npy\", \"b.npy\")"},
    {0},
};
