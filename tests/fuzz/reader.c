#include "reader.h"

#include <unistd.h>

#include "lang/files.h"
#include "tests/unit/digest.h"

enum {
    PIPE_ROOM = 1 << 14, /* the least that a system grants */
    PADDING = 1 << 17,   /* only a file of some size is mapped */
};

static void supply_file(Bytes bytes) {
    static FILE *file;
    require(file || (file = tmpfile()), "there is a temporary file");
    int fd = fileno(file);
    size_t size = bytes_size(bytes);
    require(pwrite(fd, bytes.at, size, PADDING) == (ssize_t)size &&
                !ftruncate(fd, PADDING + (off_t)size) && lseek(fd, PADDING, SEEK_SET) == PADDING &&
                dup2(fd, STDIN_FILENO) == STDIN_FILENO,
            "the temporary file takes the input");
}

static void supply_pipe(Bytes bytes) {
    int ends[2];
    size_t size = bytes_size(bytes);
    require(!pipe(ends) && write(ends[1], bytes.at, size) == (ssize_t)size &&
                dup2(ends[0], STDIN_FILENO) == STDIN_FILENO && !close(ends[0]) && !close(ends[1]),
            "a pipe takes the input");
}

typedef struct {
    Digest digest; /* 0 after an error */
    bool over_budget;
} Outcome;

static bool note(Outcome *outcome, Trial *trial, bool ok, Digest digest) {
    outcome->over_budget |= trial_conclude(trial, ok) == ERR_MEMORY;
    if (ok) outcome->digest = digest;
    return ok;
}

/* Takes `v`. A faulty member of a record does not block the rest. */
static bool use(Outcome *outcome, Trial *trial, Value v) {
    Ctx *c = &trial->c;
    Digest digest = outcome->digest;
    if (v.kind != V_RECORD) {
        bool ok = digest_taking(c, &digest, v);
        return note(outcome, trial, ok, digest);
    }
    for (size_t i = 0; i < v.record->count; i++, digest = outcome->digest) {
        bool ok = digest_value(c, &digest, record_at(c, v.record, i));
        note(outcome, trial, ok, digest);
    }
    value_release(v);
    return true;
}

/* As the command line reads standard input: an array is used while it arrives. */
static bool use_each(Outcome *outcome, Trial *trial) {
    Reader *reader = file_open(&trial->c, interp_session(trial->interp), "-");
    bool read = reader, used = true;
    for (Value v; read && used && (read = file_next(&trial->c, reader, &v)) && value_ok(v);)
        used = use(outcome, trial, v);
    file_close(reader);
    return note(outcome, trial, read, outcome->digest) && used;
}

static Outcome load(const ReadOptions *options, Budget budget) {
    Trial trial;
    trial_begin(&trial, budget);
    Session *session = interp_session(trial.interp);
    Outcome outcome = {0};
    if (!(options ? use(&outcome, &trial, file_load_with(&trial.c, session, "-", *options))
                  : use_each(&outcome, &trial)))
        outcome.digest = 0;
    trial_end(&trial);
    return outcome;
}

int fuzz_reader(const uint8_t *data, size_t size, bool (*accepts)(Bytes file),
                const ReadOptions *ways, size_t way_count) {
    if (!size || size > PIPE_ROOM) return 0;
    Bytes file = bytes_at((const char *)data + 1, size - 1);
    if (!accepts(file)) return 0;
    size_t way = data[0] / 2 % (way_count + 1);
    const ReadOptions *options = way ? &ways[way - 1] : NULL;
    bool file_is_tight = data[0] % 2;

    supply_file(file);
    Outcome mapped = load(options, file_is_tight ? TIGHT : AMPLE);
    supply_pipe(file);
    Outcome piped = load(options, file_is_tight ? AMPLE : TIGHT);
    require(mapped.digest == piped.digest || mapped.over_budget || piped.over_budget,
            "a file and a pipe give the same values");
    return 0;
}
