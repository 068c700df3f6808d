/* The GPU layer's memory and compile caches, over a driver whose card is the heap. */
#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "check.h"
#include "device/gpu/gpu.h"
#include "tensor/mirror.h"

enum { CARD_BYTES = 1 << 20, PIECE = CARD_BYTES / 16 };

struct Memory {
    size_t size;
    char bytes[];
};

static struct Card {
    size_t used;
    int allocations, uploads, downloads, compiles, pipelines;
} card;

static Card *open_card(Ctx *c, int index, CardInfo *info) {
    (void)c, (void)index;
    *info = (CardInfo){
        .name = "heap", .units = 1, .memory = CARD_BYTES, .largest_buffer = CARD_BYTES / 2};
    card = (Card){0};
    return &card;
}

static void close_card(Card *own) {
    CHECK(!own->used && !own->pipelines, "the card is left with %zu bytes", own->used);
}

static Memory *allocate(Ctx *c, Card *own, size_t size) {
    if (own->used + size > CARD_BYTES) return fail(c, ERR_MEMORY, "it is full");
    Memory *memory = mem_zeroed(c, 1, sizeof *memory + size);
    if (memory) own->used += memory->size = size, own->allocations++;
    return memory;
}

static void release(Card *own, Memory *memory) {
    own->used -= memory->size;
    mem_free(memory);
}

static bool upload(Ctx *c, Card *own, Memory *to, const void *from, size_t size) {
    (void)c;
    own->uploads++;
    return memcpy(to->bytes, from, size);
}

static bool download(Ctx *c, Card *own, void *to, Memory *from, size_t size) {
    (void)c;
    own->downloads++;
    return memcpy(to, from->bytes, size);
}

static Pipeline *compile(Ctx *c, Card *own, const char *source, Text *binary) {
    (void)source;
    CHECK(!binary->length || !strcmp(binary->bytes, "binary"), "a damaged binary is used");
    own->compiles += !binary->length;
    own->pipelines++;
    return binary->length || text_puts(c, binary, "binary") ? (Pipeline *)own : NULL;
}

static void discard(Card *own, Pipeline *pipeline) {
    (void)pipeline;
    own->pipelines--;
}

/* The one kernel stores a byte, plus one. */
static bool dispatch(Ctx *c, Card *own, Pipeline *pipeline, const Bindings *b, uint32_t groups) {
    (void)c, (void)own, (void)pipeline, (void)groups;
    b->memories[0]->bytes[b->words[0]] = (char)(b->memories[1]->bytes[b->words[1]] + 1);
    return true;
}

static bool finish(Ctx *c, Card *own) {
    (void)c;
    return own;
}

static const Driver heap = {.name = "heap",
                            .open = open_card,
                            .close = close_card,
                            .allocate = allocate,
                            .release = release,
                            .upload = upload,
                            .download = download,
                            .compile = compile,
                            .discard = discard,
                            .dispatch = dispatch,
                            .flush = finish,
                            .finish = finish};

/* out[0] = in[at] + 1, from an array of `count` bytes that starts there. */
static bool increment(Ctx *c, Gpu *gpu, Buffer *out, Buffer *in, int64_t at, int64_t count) {
    Dispatch d;
    dispatch_begin(&d, c, gpu);
    dispatch_word(&d, dispatch_write(&d, &(Array){out, DT_U8, {.offset = 0}}));
    dispatch_word(&d, dispatch_read(&d, &(Array){in, DT_U8, {{1, {count}}, {1}, at}}));
    return dispatch_run(&d, "increment", 1);
}

static void test_results_stay_on_the_card(Ctx *c, Gpu *gpu) {
    Buffer *value = buffer_new(c, 1);
    value->data[0] = 1;
    for (int i = 0; i < 50; i++) {
        Buffer *next = gpu->device.allocate(c, 1);
        CHECK(increment(c, gpu, next, value, 0, 1), "%s", c->error.message);
        buffer_release(value);
        value = next;
    }
    CHECK(card.uploads == 1 && card.downloads == 0 && card.allocations == 2 && card.pipelines == 1,
          "%d uploads, %d downloads, %d allocations", card.uploads, card.downloads,
          card.allocations);
    CHECK(buffer_claim(c, value) && value->data[0] == 51, "the host has %d", value->data[0]);
    value->data[0] = 7;
    CHECK(increment(c, gpu, value, value, 0, 1) && buffer_fetch(c, value) && value->data[0] == 8,
          "the host's write is lost");
    buffer_release(value);
}

static void test_a_file_larger_than_the_card(Ctx *c, Gpu *gpu) {
    enum { PIECES = 64 };
    FILE *file = tmpfile();
    for (int i = 0; file && i < PIECES * PIECE; i++) putc(i / PIECE, file);
    if (!CHECK(file && fflush(file) == 0, "no file")) return;
    Buffer *mapped = buffer_map(c, fileno(file), (size_t)PIECES * PIECE),
           *out = gpu->device.allocate(c, 1);
    for (int i = 0; i < 2 * PIECES; i++)
        CHECK(increment(c, gpu, out, mapped, (int64_t)i / 2 * PIECE, PIECE) &&
                  buffer_fetch(c, out) && out->data[0] == i / 2 + 1,
              "piece %d: %s", i / 2, c->error.message);
    CHECK(card.uploads == PIECES, "%d uploads", card.uploads);
    buffer_release(mapped);
    buffer_release(out);
    fclose(file);
}

static void test_a_full_card(Ctx *c, Gpu *gpu) {
    static const int sixteenths[] = {3, 7, 7, 9, 2}; /* the first waits in the pool */
    Buffer *buffers[COUNT_OF(sixteenths)] = {0};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        buffers[i] = gpu->device.allocate(c, (size_t)sixteenths[i] * PIECE);
        bool ran = increment(c, gpu, buffers[i], buffers[i], 0, 1);
        CHECK(i < 3 ? ran : !ran && strstr(c->error.message, "'heap' has no room"),
              "buffer %zu: %s", i, c->error.message);
        error_clear(c);
        if (i == 0) buffer_release(buffers[0]);
    }
    for (size_t i = 1; i < COUNT_OF(buffers); i++) buffer_release(buffers[i]);
}

static int compiles_in_a_run(Ctx *c) {
    Gpu *gpu = gpu_open(c, &heap, 0);
    Buffer *byte = gpu->device.allocate(c, 1);
    CHECK(increment(c, gpu, byte, byte, 0, 1), "%s", c->error.message);
    buffer_release(byte);
    gpu->device.close(&gpu->device);
    return card.compiles;
}

/* The working folder is the cache, with one file. Each of its last bytes is damaged in turn. */
static void test_the_cache_on_disk(Ctx *c) {
    CHECK(compiles_in_a_run(c) == 0, "the earlier runs have left no binary");
    DIR *folder = opendir(".");
    const struct dirent *entry = NULL;
    while (folder && (entry = readdir(folder)) && entry->d_name[0] == '.') continue;
    for (long back = 1; CHECK(entry, "no file") && back < 20; back++) {
        FILE *file = fopen(entry->d_name, "r+");
        if (!CHECK(file, "it cannot be opened")) break;
        CHECK(fseek(file, -back, SEEK_END) == 0 && putc('~', file) == '~', "it cannot be changed");
        fclose(file);
        CHECK(compiles_in_a_run(c) == 1, "byte -%ld is not checked", back);
        CHECK(compiles_in_a_run(c) == 0, "the file is not made again");
    }
    if (entry) unlink(entry->d_name);
    if (folder) closedir(folder);
}

int main(void) {
    static void (*const tests[])(Ctx *, Gpu *) = {
        test_results_stay_on_the_card, test_a_file_larger_than_the_card, test_a_full_card};
    char folder[] = "/tmp/tns-cache-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0) return 1;
    setenv("TNS_CACHE", folder, 1);
    Ctx c = {0};
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        Gpu *gpu = gpu_open(&c, &heap, 0);
        tests[i](&c, gpu);
        gpu->device.close(&gpu->device);
    }
    test_the_cache_on_disk(&c);
    CHECK(rmdir(folder) == 0, "something else is left in the cache");
    buffer_drain_pool();
    CHECK(!mem_live_blocks(), "%ld blocks leak", mem_live_blocks());
    return check_report();
}
