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

static void note(Outcome *outcome, Trial *trial, Value v) {
    Digest digest = outcome->digest;
    ErrorKind kind = trial_conclude(trial, digest_value(&trial->c, &digest, v));
    if (kind == ERR_NONE) outcome->digest = digest;
    outcome->over_budget |= kind == ERR_MEMORY;
}

static Outcome load(ReadOptions options, Budget budget) {
    Trial trial;
    trial_begin(&trial, budget);
    Outcome outcome = {0};
    Value v = file_load_with(&trial.c, interp_session(trial.interp), "-", options);
    require(value_ok(v) != failed(&trial.c), "a file gives a value or an error");
    /* A faulty member does not block the rest. */
    for (size_t i = 0; v.kind == V_RECORD && i < v.record->count; i++)
        note(&outcome, &trial, record_at(&trial.c, v.record, i));
    if (v.kind != V_RECORD) note(&outcome, &trial, v);
    value_release(v);
    trial_end(&trial);
    return outcome;
}

int fuzz_reader(const uint8_t *data, size_t size, bool (*accepts)(Bytes file),
                const ReadOptions *ways, size_t way_count) {
    if (!size || size > PIPE_ROOM) return 0;
    Bytes file = bytes_at((const char *)data + 1, size - 1);
    if (!accepts(file)) return 0;
    ReadOptions options = ways[data[0] % way_count];
    bool file_is_tight = data[0] / way_count % 2;

    supply_file(file);
    Outcome mapped = load(options, file_is_tight ? TIGHT : AMPLE);
    supply_pipe(file);
    Outcome piped = load(options, file_is_tight ? AMPLE : TIGHT);
    require(mapped.digest == piped.digest || mapped.over_budget || piped.over_budget,
            "a file and a pipe give the same values");
    return 0;
}
