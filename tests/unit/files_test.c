/* files_test.c: damaged files and failed allocations give an error or a value, and leak nothing.
 * It runs in one process so that it can try many thousands, and is best run under the sanitizers.
 */
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "check.h"
#include "io/bytes.h"
#include "lang/files.h"
#include "plan/engine.h"

enum { MUTANTS = 600, MOST_BYTES = 2048 };

typedef struct {
    const char *name;
    char bytes[MOST_BYTES];
    size_t size;
} Sample;

static Session session = {.quiet = true};

static uint32_t random_below(size_t bound) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((state >> 33) % bound);
}

static void put_file(const Sample *sample) {
    unlink(sample->name); /* truncating in place makes some file systems flush */
    FILE *file = fopen(sample->name, "wb");
    if (!file || fwrite(sample->bytes, 1, sample->size, file) != sample->size || fclose(file))
        abort();
}

static bool compute_all(Ctx *c, Value v) {
    if (v.kind == V_ARRAY) return tensor_elements(c, v.array) || !failed(c);
    for (size_t i = 0; v.kind == V_TUPLE && i < v.tuple->count; i++)
        if (!compute_all(c, v.tuple->items[i])) return false;
    for (size_t i = 0; v.kind == V_RECORD && i < v.record->count; i++)
        if (!compute_all(c, record_at(c, v.record, i))) return false;
    return value_ok(v);
}

/* Loads a file, and then computes it or saves it as `copy`. Gives the kind of error. */
static ErrorKind use_file(const char *name, const char *copy, long failing_allocation) {
    Ctx *c = &(Ctx){0};
    long live = mem_live_blocks();
    if (!engine_start(c, NULL)) abort();
    mem_fail_at(failing_allocation);
    Value v = file_load(c, &session, name);
    bool ok = value_ok(v) &&
              (copy ? file_save(c, &session, copy, NULL, value_retain(v)) : compute_all(c, v));
    mem_fail_at(0);
    value_release(v);
    engine_stop(c);
    CHECK(ok != failed(c), "%s: the result and the error '%s' disagree", name, c->error.message);
    CHECK(mem_live_blocks() == live, "%s: leak after '%s'", name, c->error.message);
    return c->error.kind;
}

static Sample text_sample(const char *name, const char *text) {
    Sample sample = {.name = name, .size = strlen(text)};
    memcpy(sample.bytes, text, sample.size);
    return sample;
}

/* Converts `source`, failing each allocation in turn until none is left to fail. */
static Sample converted(const Sample *source, const char *name) {
    put_file(source);
    ErrorKind kind;
    for (long nth = 1; (kind = use_file(source->name, name, nth)) == ERR_MEMORY; nth++)
        CHECK(access(name, F_OK) != 0, "a failed save left %s", name);
    CHECK(kind == ERR_NONE, "cannot convert %s to %s", source->name, name);
    Sample sample = {.name = name};
    FILE *file = fopen(name, "rb");
    if (!file) abort();
    sample.size = fread(sample.bytes, 1, MOST_BYTES, file);
    fclose(file);
    unlink(source->name);
    return sample;
}

static Sample structured_sample(void) {
    static const char header[] =
        "{'descr': [(('t', 'a\\xe9'), '>c8'), ('n', [('b', '|b1', (3,))]), "
        "('', '|V1')], 'fortran_order': True, 'shape': (2, 3), }";
    Sample sample = text_sample("fields.npy", "\x93NUMPY\1");
    memcpy(put_le(sample.bytes + 8, strlen(header), 2), header, sizeof header);
    sample.size = 10 + strlen(header) + 72;
    return sample;
}

static void mutate(Sample *sample) {
    static const char telling[] = "\0\xff\x80\x01 0199,,.-e()[]{}'\"\\\n#";
    char *at = sample->bytes + random_below(sample->size);
    size_t after = (size_t)(sample->bytes + sample->size - at) - 1;
    switch (random_below(5)) {
    case 0: *at = (char)(*at ^ 1 << random_below(8)); break;
    case 1: memmove(at, at + 1, after), sample->size--; break;
    case 2: memmove(at + 1, at, after + 1), sample->size++; break;
    default: *at = telling[random_below(sizeof telling - 1)]; break;
    }
}

static void abuse(const Sample *sample, bool shows_truncation) {
    put_file(sample);
    ErrorKind kind;
    for (long nth = 1; (kind = use_file(sample->name, NULL, nth)) == ERR_MEMORY; nth++) continue;
    CHECK(kind == ERR_NONE, "cannot read %s", sample->name);
    for (Sample cut = *sample; cut.size--;) {
        put_file(&cut);
        kind = use_file(cut.name, NULL, 0);
        CHECK(kind != ERR_NONE || !shows_truncation, "read %zu bytes of %s", cut.size, cut.name);
    }
    for (int i = 0; i < MUTANTS; i++) {
        Sample mutant = *sample;
        for (int changes = i % 4; changes >= 0; changes--) mutate(&mutant);
        put_file(&mutant);
        use_file(mutant.name, NULL, 0);
    }
    unlink(sample->name);
}

int main(void) {
    char folder[] = "/tmp/tns-files-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder)) return 1;
    Sample record = text_sample("record.json", "{\"w\\u00e9\": [1.5, NaN], \"on\": [true, false]}");
    Sample table = text_sample("table.csv", "Run 1\r\n\"a\";b;\n1,5;NA;\n# note\n-3e2;\"4\";\n");
    abuse(&record, true);
    abuse(&table, false);
    Sample structured = structured_sample();
    abuse(&structured, true);
    const struct {
        const Sample *source;
        const char *name;
    } binaries[] = {{&table, "a.npy"},  {&table, "a.npy.gz"},       {&table, "a.json.gz"},
                    {&record, "a.npz"}, {&record, "a.safetensors"}, {&record, "a.csv.gz"}};
    for (size_t i = 0; i < COUNT_OF(binaries); i++) {
        Sample sample = converted(binaries[i].source, binaries[i].name);
        abuse(&sample, true);
    }
    CHECK(!rmdir(folder), "files were left in %s", folder);
    return check_report();
}
