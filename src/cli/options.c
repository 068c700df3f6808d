#include "cli/options.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/threads.h"
#include "device/drivers.h"
#include "io/format.h"
#include "lang/files.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum { LEAST_MEMORY = 1 << 16 };

typedef enum {
    OPT_EXPRESSION,
    OPT_FILE,
    OPT_ARG,
    OPT_SLURP,
    OPT_COLUMNS,
    OPT_OUTPUT,
    OPT_TO,
    OPT_TEXT,
    OPT_TEST,
    OPT_SEED,
    OPT_THREADS,
    OPT_MEMORY,
    OPT_DEVICE,
    OPT_CHECK,
    OPT_EXPLAIN,
    OPT_PROFILE,
    OPT_INTERACTIVE,
    OPT_QUIET,
    OPT_MPI,
    OPT_NO_FALLBACK,
    OPT_DEVICES,
    OPT_SELF_TEST,
    OPT_HELP,
    OPT_VERSION,
    OPT_COUNT
} Option;

/* From here on they share one line of --help, so that it fits a screen. */
enum { FIRST_BRIEF = OPT_MPI };

static const OptionRow table[OPT_COUNT] = {
    [OPT_EXPRESSION] = {'e', "expr", "TEXT", "the program"},
    [OPT_FILE] = {'f', "file", "FILE", "the script; - reads it from standard input"},
    [OPT_ARG] = {0, "arg", "NAME=TEXT", "bind a string"},
    [OPT_SLURP] = {0, "slurp", NULL, "make all the arrays of an input one tuple"},
    [OPT_COLUMNS] = {0, "columns", NULL, "read a table as a record of named columns"},
    [OPT_OUTPUT] = {'o', "output", "FILE", "write the result in the format that the suffix names"},
    [OPT_TO] = {0, "to", "FORMAT", FORMAT_NAMES},
    [OPT_TEXT] = {'t', "text", NULL, "--to text: every element, a row to a line"},
    [OPT_TEST] = {0, "test", NULL, "exit with 1 unless the result is all true"},
    [OPT_SEED] = {0, "seed", "N", "make random numbers repeat from run to run"},
    [OPT_THREADS] = {'j', "threads", "N", "use N threads, not every core"},
    [OPT_MEMORY] = {0, "memory", "SIZE", "stay within a budget such as 256M, streaming the rest"},
    [OPT_DEVICE] = {'d', "device", "NAME", "compute on " DEVICE_NAMES},
    [OPT_CHECK] = {0, "check", NULL, "show the result's type; compute and write nothing"},
    [OPT_EXPLAIN] = {0, "explain", NULL, "describe each fused kernel on standard error"},
    [OPT_PROFILE] = {0, "profile", NULL, "show the time of each source line on standard error"},
    [OPT_INTERACTIVE] = {'i', "interactive", NULL, "start the REPL after the program"},
    [OPT_QUIET] = {'q', "quiet", NULL, "show no notes or progress"},
    [OPT_MPI] = {0, "mpi", NULL, "share the work among the ranks of an MPI job"},
    [OPT_NO_FALLBACK] = {0, "no-fallback", NULL, "make it an error if the device lacks something"},
    [OPT_DEVICES] = {0, "devices", NULL, "describe the devices"},
    [OPT_SELF_TEST] = {0, "self-test", NULL, "compare the device with the CPU"},
    [OPT_HELP] = {'h', "help", NULL, "summarise the options"},
    [OPT_VERSION] = {0, "version", NULL, "show the version"},
};

const OptionRow *options_row(size_t index) { return index < OPT_COUNT ? &table[index] : NULL; }

void options_print_help(FILE *stream) {
    fputs("usage: tns PROGRAM [FILE...] [NAME=VALUE...]     tns 'mean(x, axis=0)' data.npy\n"
          "       tns SCRIPT.tns [FILE...] [NAME=VALUE...]  tns fit.tns data.npz lr=0.01\n"
          "       tns FILE...                               summarise, or with -o convert\n"
          "       tns                                       the REPL\n"
          "Files become x, y and z; without one, x is standard input. Pipes carry .npy.\n",
          stream);
    for (int i = 0; i < FIRST_BRIEF; i++) {
        enum { HELP_COLUMN = 23 };
        int used =
            table[i].letter ? fprintf(stream, "  -%c,", table[i].letter) : fprintf(stream, "     ");
        used += fprintf(stream, " --%s %s", table[i].name, table[i].value ? table[i].value : "");
        fprintf(stream, "%*s%s\n", HELP_COLUMN - used, "", table[i].help);
    }
    fputs("Also", stream);
    for (int i = FIRST_BRIEF; i < OPT_COUNT; i++) fprintf(stream, " --%s", table[i].name);
    fputs(": see `man tns`.\n", stream);
}

static bool only(const char *text, const char *allowed) { return !text[strspn(text, allowed)]; }

static bool exists(const char *path) { return access(path, F_OK) == 0; }

size_t binding_name_length(const char *text) {
    size_t length = strspn(text, LETTERS DIGITS "_");
    return text[length] == '=' && !strspn(text, DIGITS) ? length : 0;
}

static bool parse_number(Ctx *c, const char *word, const char *text, uint64_t least, uint64_t most,
                         uint64_t *number) {
    errno = 0;
    *number = strtoull(text, NULL, 10);
    if (*text && only(text, DIGITS) && !errno && *number >= least && *number <= most) return true;
    return refuse(c, ERR_VALUE,
                  "%s must be a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'", word,
                  least, most, text);
}

/* "256M", "1.5GiB", "64mb": every unit is a power of 1,024. */
static bool parse_size(Ctx *c, const char *text, size_t *size) {
    static const char units[] = "KMGT";
    char *rest;
    double bytes = strtod(text, &rest);
    bool plain = (size_t)(rest - text) == strspn(text, DIGITS ".");
    const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
    if (unit) {
        bytes = ldexp(bytes, 10 * (int)(unit + 1 - units));
        rest += rest[1] == 'i' ? 2 : 1;
    }
    if (!plain || (*rest && strcasecmp(rest, "B") != 0) || bytes < LEAST_MEMORY)
        return refuse(c, ERR_VALUE, "--memory must be a size from 64K up, such as 256M, not '%s'",
                      text);
    *size = (size_t)fmin(bytes, (double)(SIZE_MAX / 2));
    return true;
}

static bool set_once(Ctx *c, const char **slot, const char *value, const char *what) {
    if (*slot && strcmp(*slot, value) != 0)
        return refuse(c, ERR_VALUE, "two %s are given: '%s' and '%s'", what, *slot, value);
    *slot = value;
    return true;
}

static bool apply(Ctx *c, Options *o, Option option, const char *value) {
    switch (option) {
    case OPT_EXPRESSION:
    case OPT_FILE:
        if (o->program || o->script) return refuse(c, ERR_VALUE, "give only one -e or -f");
        *(option == OPT_FILE ? &o->script : &o->program) = value;
        return true;
    case OPT_ARG:
        o->arguments[o->argument_count++] = (Argument){ARGUMENT_STRING, value};
        return binding_name_length(value) ||
               refuse(c, ERR_VALUE, "--arg needs NAME=TEXT, not '%s'", value);
    case OPT_OUTPUT: return set_once(c, &o->output, value, "output files");
    case OPT_TO: return set_once(c, &o->format, value, "formats");
    case OPT_TEXT: return set_once(c, &o->format, "text", "formats");
    case OPT_SEED:
        o->seeded = true;
        return parse_number(c, "the seed", value, 0, UINT64_MAX, &o->seed);
    case OPT_THREADS: {
        uint64_t count;
        if (!parse_number(c, "the number of threads", value, 1, MAX_THREADS, &count)) return false;
        o->threads = (int)count;
        return true;
    }
    case OPT_MEMORY: return parse_size(c, value, &o->memory);
    case OPT_DEVICE: o->device = value; break;
    case OPT_SLURP: o->slurp = true; break;
    case OPT_COLUMNS: o->columns = true; break;
    case OPT_MPI: o->mpi = true; break;
    case OPT_TEST: o->test = true; break;
    case OPT_NO_FALLBACK: o->no_fallback = true; break;
    case OPT_DEVICES: o->devices = true; break;
    case OPT_SELF_TEST: o->self_test = true; break;
    case OPT_CHECK: o->check = true; break;
    case OPT_EXPLAIN: o->explain = true; break;
    case OPT_PROFILE: o->profile = true; break;
    case OPT_INTERACTIVE: o->interactive = true; break;
    case OPT_QUIET: o->quiet = true; break;
    case OPT_HELP: o->help = true; break;
    case OPT_VERSION: o->version = true; break;
    case OPT_COUNT: break;
    }
    return true;
}

/* OPT_COUNT if `word` is none. *value is what is attached, as in -j4 and --to=csv, or NULL. */
static Option find_option(const char *word, const char **value) {
    *value = NULL;
    if (word[0] != '-' || !word[1]) return OPT_COUNT;
    for (Option i = 0; i < OPT_COUNT; i++) {
        const char *rest = word + 2;
        if (word[1] == table[i].letter && (!*rest || (i == OPT_THREADS && only(rest, DIGITS)))) {
            if (*rest) *value = rest;
            return i;
        }
        size_t length = strlen(table[i].name);
        if (word[1] == '-' && strcspn(rest, "=") == length &&
            !memcmp(rest, table[i].name, length)) {
            if (rest[length]) *value = rest + length + 1;
            return i;
        }
    }
    return OPT_COUNT;
}

static bool unknown_option(Ctx *c, const char *word) {
    refuse(c, ERR_VALUE, "unknown option '%s'", word);
    error_hint(c, "%s",
               word[1] != '-' && word[2] ? "write each short option alone, as in -q -t"
                                         : "tns --help lists the options");
    return false;
}

/* `--frob` can only be a mistake, while `--x + 1` and `-exp(x)` may be programs. */
static bool looks_like_long_option(const char *word) {
    if (strncmp(word, "--", 2) != 0) return false;
    size_t length = 2 + strspn(word + 2, LETTERS DIGITS "-_");
    return strspn(word + 2, LETTERS) > 1 && (!word[length] || word[length] == '=');
}

static bool has_shebang(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return false; /* spare pipes */
    char start[2];
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return false;
    bool found = pread(fd, start, 2, 0) == 2 && !memcmp(start, "#!", 2);
    close(fd);
    return found;
}

static bool is_script(const char *word) {
    const char *suffix = strrchr(word, '.');
    return (suffix && !strcmp(suffix, ".tns")) || (strchr(word, '/') && has_shebang(word));
}

static bool is_data(const char *word) {
    bool bare = !strpbrk(word, " \t\n\"'()[]{}=;#");
    return !strcmp(word, "-") || (bare && path_names_data(word)) ||
           (strpbrk(word, "/.") && exists(word));
}

/* Takes the first plain argument as the program, unless it is data. */
static void find_program(Options *o) {
    Argument *first = o->arguments, *end = first + o->argument_count;
    while (first < end && first->kind != ARGUMENT_PATH) first++;
    if (first == end) return;
    const char *word = first->text;
    size_t name = binding_name_length(word);
    if (o->interactive && name && exists(word + name + 1)) return; /* tns -i w=weights.npy */
    if (is_script(word))
        o->script = word;
    else if (is_data(word))
        return;
    else
        o->program = word;
    memmove(first, first + 1, (size_t)(end - first - 1) * sizeof *first);
    o->argument_count--;
}

static bool sort_arguments(Ctx *c, Options *o) {
    if (!o->program && !o->script) find_program(o);
    if (o->self_test && (o->script || o->argument_count))
        return refuse(c, ERR_VALUE,
                      "--self-test takes only a list of families, as in 'scans rows'");
    bool takes_bindings = o->program || o->script || o->interactive;
    for (int i = 0; i < o->argument_count; i++) {
        Argument *argument = &o->arguments[i];
        const char *word = argument->text;
        if (argument->kind == ARGUMENT_STRING) {
            if (!takes_bindings) return refuse(c, ERR_VALUE, "--arg needs a program");
        } else if (word[0] == '-' && word[1] && !exists(word) && !path_names_data(word)) {
            return unknown_option(c, word);
        } else if (takes_bindings && binding_name_length(word) && !exists(word)) {
            argument->kind = ARGUMENT_BINDING;
        }
    }
    return true;
}

bool options_parse(Ctx *c, int argc, char *const *argv, Options *o) {
    *o = (Options){.arguments = mem_zeroed(c, (size_t)argc, sizeof *o->arguments)};
    if (!o->arguments) return false;
    bool ended = false;
    for (int i = 1; i < argc; i++) {
        const char *word = argv[i], *value = NULL;
        Option option = ended ? OPT_COUNT : find_option(word, &value);
        if (option != OPT_COUNT) {
            const char *wanted = table[option].value;
            if (value && !wanted)
                return refuse(c, ERR_VALUE, "--%s takes no value", table[option].name);
            if (wanted && !value && ++i == argc)
                return refuse(c, ERR_VALUE, "%s needs a value: %s %s", word, word, wanted);
            if (!apply(c, o, option, value ? value : argv[i])) return false;
        } else if (!ended && !strcmp(word, "--")) {
            ended = true;
        } else if (!ended && looks_like_long_option(word)) {
            return unknown_option(c, word);
        } else {
            o->arguments[o->argument_count++] = (Argument){ARGUMENT_PATH, word};
        }
    }
    if (o->check && o->interactive) return refuse(c, ERR_VALUE, "--check does not go with -i");
    return sort_arguments(c, o);
}

void options_free(Options *o) { mem_free(o->arguments); }
