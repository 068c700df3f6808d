/* The CUDA driver by itself, on card 0: transfers, images, products and failed allocations.
 * Given files of source, it only compiles and loads each. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "device/gpu/driver.h"
#include "device/gpu/texts.h"
#include "tests/unit/check.h"

static const Driver *const cuda = &cuda_driver;

#define SUCCEEDS(c, call) CHECK(call, "%s: %s", #call, (c)->error.message)

static uint8_t byte_at(size_t at, size_t size) { return (uint8_t)((at * 2654435761U >> 9) + size); }

/* All go up before any comes down, so each stage is used again while the stream is behind. */
static void test_transfers(Ctx *c, Card *card) {
    enum { MIB = 1 << 20, MOST = 13 * MIB + 5 };
    static const size_t sizes[] = {1, 255, 3 * MIB, 3 * MIB + 1, 4 * MIB, 7, MOST, 8 * MIB, 257};
    static uint8_t bytes[MOST + 1];
    Memory *memories[COUNT_OF(sizes)];
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        for (size_t at = 0; at < sizes[i]; at++) bytes[at] = byte_at(at, sizes[i]);
        memories[i] = cuda->allocate(c, card, sizes[i]);
        SUCCEEDS(c, memories[i] && cuda->upload(c, card, memories[i], bytes, sizes[i]));
    }
    for (size_t i = 0; i < COUNT_OF(sizes) && !failed(c); i++) {
        memset(bytes, 0, sizes[i] + 1);
        SUCCEEDS(c, cuda->download(c, card, bytes, memories[i], sizes[i]));
        size_t same = 0;
        while (same < sizes[i] && bytes[same] == byte_at(same, sizes[i])) same++;
        CHECK(same == sizes[i] && !bytes[same], "of %zu bytes, %zu came back", sizes[i], same);
        cuda->release(card, memories[i]);
    }
}

static Pipeline *compile(Ctx *c, Card *card, const char *kernel, Text *binary) {
    Text source = {0};
    bool ok = text_printf(c, &source, "#define PARAMETER_WORDS %d\n%s%s", MAX_WORDS, dialect_text,
                          kernel);
    Pipeline *pipeline = ok ? cuda->compile(c, card, source.bytes, binary) : NULL;
    text_free(&source);
    return pipeline;
}

static const char square_less[] = "KERNEL(OUT(f32, y, 0) IN(f32, x, 1), 2) {"
                                  "    if (THREAD_ID == 300) y[0] = x[0] * x[0] - P(447);"
                                  "}";

/* The square is 2^24 + 2^13 + 1, and loses its last bit unless it is contracted. */
static void check_runs(Ctx *c, Card *card, const char *kernel, Text *binary) {
    Pipeline *pipeline = compile(c, card, kernel, binary);
    Memory *memory = cuda->allocate(c, card, sizeof(float));
    if (!SUCCEEDS(c, pipeline && memory)) return;
    Bindings bindings = {{memory, memory}, {[MAX_WORDS - 1] = 1 << 24}, 2, MAX_WORDS};
    float x = 4097;
    SUCCEEDS(c, cuda->upload(c, card, memory, &x, sizeof x) &&
                    cuda->dispatch(c, card, pipeline, &bindings, 2) && cuda->flush(c, card));
    memset(&bindings, 0, sizeof bindings);
    cuda->discard(card, pipeline);
    SUCCEEDS(c, cuda->download(c, card, &x, memory, sizeof x));
    CHECK(x == 8192, "the kernel gave %g", x);
    cuda->release(card, memory);
}

static void test_images(Ctx *c, Card *card) {
    Text binary = {0};
    CHECK(!compile(c, card, "KERNEL(, 0) { no_such_name = 1; }", &binary) &&
              c->error.kind == ERR_DEVICE && strstr(c->error.message, "no_such_name"),
          "a failed compile said: %s", c->error.message);
    error_clear(c);
    check_runs(c, card, square_less, &binary);
    check_runs(c, card, "not compiled, as the image serves", &binary);
    memset(binary.bytes, 'x', binary.length);
    check_runs(c, card, square_less, &binary);
    text_free(&binary);
}

enum { ELEMENTS = 512 };

static double element(const double *numbers, Matrices x, int batch, int row, int column) {
    return numbers[x.offset + batch * x.batch + row * x.row + column * x.column];
}

/* One memory has a and b in its first half, and `out` in its second. */
static void check_product(Ctx *c, Card *card, Gemm g, bool is_taken) {
    double numbers[ELEMENTS], doubles[ELEMENTS];
    float singles[ELEMENTS];
    for (int i = 0; i < ELEMENTS; i++) doubles[i] = numbers[i] = singles[i] = byte_at(i, 0) % 9;
    void *data = g.dtype == DT_F64 ? (void *)doubles : singles;
    size_t size = ELEMENTS * dtype_size(g.dtype);
    Memory *memory = g.a.memory = g.b.memory = cuda->allocate(c, card, size);
    g.out = (Matrices){memory, ELEMENTS / 2 + 1, g.n, 1, g.m * g.n};
    if (!SUCCEEDS(c, memory && cuda->upload(c, card, memory, data, size))) return;
    CHECK(cuda->gemm(c, card, &g) == is_taken, "the product was %s", is_taken ? "left" : "taken");
    SUCCEEDS(c, !failed(c) && cuda->download(c, card, data, memory, size));
    cuda->release(card, memory);
    int wrong = 0;
    for (int i = 0; is_taken && i < g.count * g.m * g.n; i++) {
        int batch = i / (g.m * g.n), row = i / g.n % g.m, column = i % g.n, at = g.out.offset + i;
        double want = g.adds ? numbers[at] : 0;
        for (int j = 0; j < g.k; j++)
            want += element(numbers, g.a, batch, row, j) * element(numbers, g.b, batch, j, column);
        wrong += want != (g.dtype == DT_F64 ? doubles[at] : singles[at]);
    }
    CHECK(!wrong, "%d elements of a product are wrong", wrong);
}

static void test_products(Ctx *c, Card *card) {
    for (int way = 0; way < 256; way++) {
        int m = way & 1 ? 1 : 3, k = way & 2 ? 1 : 4, n = way & 4 ? 1 : 5;
        Matrices a = way & 8 ? (Matrices){NULL, 1, 7, 1, 40} : (Matrices){NULL, 2, 1, m, 0};
        Matrices b = way & 16 ? (Matrices){NULL, 99, n, 1, 0} : (Matrices){NULL, 100, 1, 6, 31};
        Gemm g = {way & 32 ? DT_F32 : DT_F64, way & 64 ? 3 : 1, m, k, n, a, b, .adds = way & 128};
        check_product(c, card, g, true);
    }
    static const Matrices dense = {NULL, 0, 3, 1, 9}, unreadable[] = {{NULL, 0, 6, 2, 0},
                                                                      {NULL, 0, 0, 1, 0},
                                                                      {NULL, 0, 2, 1, 0},
                                                                      {NULL, 9, -3, 1, 0},
                                                                      {NULL, 9, 3, 1, -9}};
    for (size_t i = 0; i < COUNT_OF(unreadable); i++) {
        check_product(c, card, (Gemm){DT_F32, 2, 3, 3, 3, unreadable[i], .b = dense}, false);
        check_product(c, card, (Gemm){DT_F32, 2, 3, 3, 3, dense, .b = unreadable[i]}, false);
    }
    check_product(c, card, (Gemm){DT_I32, 2, 3, 3, 3, dense, .b = dense}, false);
}

static void test_failed_allocations(Ctx *c, Card *card) {
    CHECK(!cuda->allocate(c, card, (size_t)1 << 46) && c->error.kind == ERR_MEMORY,
          "a vast buffer said: %s", c->error.message);
    error_clear(c);
    Pipeline *pipeline = NULL;
    for (long nth = 1, live = mem_live_blocks(); !pipeline && nth < 20; nth++) {
        Text binary = {0};
        mem_fail_at(nth);
        pipeline = compile(c, card, square_less, &binary);
        mem_fail_at(0);
        CHECK(c->error.kind == (pipeline ? ERR_NONE : ERR_MEMORY), "%s", c->error.message);
        if (pipeline) cuda->discard(card, pipeline);
        error_clear(c);
        text_free(&binary);
        CHECK(mem_live_blocks() == live, "a failure of allocation %ld leaks", nth);
    }
    CHECK(pipeline, "the kernel never compiled");
}

static void check_compiles(Ctx *c, Card *card, const char *path) {
    static char source[1 << 20];
    FILE *file = fopen(path, "r");
    if (!CHECK(file, "cannot open %s", path)) return;
    source[fread(source, 1, sizeof source - 1, file)] = '\0';
    fclose(file);
    Text binary = {0};
    Pipeline *pipeline = cuda->compile(c, card, source, &binary);
    if (SUCCEEDS(c, pipeline)) {
        CHECK(memcmp(binary.bytes, "\177ELF", 4) == 0, "%s gave no cubin", path);
        cuda->discard(card, pipeline);
    }
    error_clear(c);
    text_free(&binary);
}

int main(int argc, char **argv) {
    static void (*const tests[])(Ctx *, Card *) = {test_transfers, test_images, test_products,
                                                   test_failed_allocations};
    Ctx *c = &(Ctx){0};
    CardInfo info;
    Card *card = cuda->count(c) ? cuda->open(c, 0, &info) : NULL;
    if (!SUCCEEDS(c, card)) return check_report();
    for (int i = 1; i < argc; i++) check_compiles(c, card, argv[i]);
    for (size_t i = 0; argc == 1 && i < COUNT_OF(tests); i++) tests[i](c, card);
    cuda->close(card);
    CHECK(mem_live_blocks() == 0, "%ld blocks leak", mem_live_blocks());
    return check_report();
}
