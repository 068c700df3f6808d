/* driver_test.c: the driver keeps its queue in order, and frees all that it makes. */
#include <string.h>

#include "../../unit/check.h"
#include "base/memory.h"
#include "device/gpu/driver.h"
#include "device/gpu/texts.h"

enum { ITEMS = 1000, LARGE_ITEMS = 1 << 19 };

static const Driver *const driver = &metal_driver;

static const char add_text[] = "KERNEL(OUT(i32, sum, 0) IN(i32, x, 1), 2) {\n"
                               "    if (THREAD_ID < P(0)) sum[THREAD_ID] += x[THREAD_ID];\n"
                               "}\n";

typedef struct {
    Ctx *c;
    Card *card;
    Pipeline *add;
    Memory *sum, *x;
    int items;
} Bench;

static int32_t host[LARGE_ITEMS];

static size_t size_of(const Bench *b) { return (size_t)b->items * sizeof *host; }

static bool set_up(Bench *b) {
    CardInfo info;
    Text source = {0}, binary = {0};
    if (driver->count(b->c)) b->card = driver->open(b->c, 0, &info);
    if (b->card && text_printf(b->c, &source, "%s%s", dialect_text, add_text))
        b->add = driver->compile(b->c, b->card, source.bytes, &binary);
    text_free(&source);
    if (b->add) b->sum = driver->allocate(b->c, b->card, size_of(b));
    if (b->sum) b->x = driver->allocate(b->c, b->card, size_of(b));
    return b->x != NULL;
}

static void tear_down(const Bench *b) {
    if (b->x) driver->release(b->card, b->x);
    if (b->sum) driver->release(b->card, b->sum);
    if (b->add) driver->discard(b->card, b->add);
    if (b->card) driver->close(b->card);
}

static bool fill(const Bench *b, Memory *memory, int32_t factor) {
    for (int i = 0; i < b->items; i++) host[i] = factor * (i % 7);
    bool ok = driver->upload(b->c, b->card, memory, host, size_of(b));
    memset(host, -1, size_of(b));
    return ok;
}

static bool add(const Bench *b) {
    Bindings bindings = {{b->sum, b->x}, {b->items}, 2, 1};
    return driver->dispatch(b->c, b->card, b->add, &bindings, (uint32_t)b->items / GROUP_SIZE + 1);
}

/* Each upload overwrites what the kernel before it has yet to read. At the end, what is released is
 * still in use. */
static bool sum_in_turns(Ctx *c, int items, int turns) {
    Bench b = {c, .items = items};
    bool ok = set_up(&b) && fill(&b, b.sum, 0);
    for (int turn = 1; ok && turn <= turns; turn++) ok = fill(&b, b.x, turn) && add(&b);
    ok = ok && driver->download(c, b.card, host, b.sum, size_of(&b));
    int wrong = 0;
    for (int i = 0; ok && i < items; i++) wrong += host[i] != turns * (turns + 1) / 2 * (i % 7);
    CHECK(!wrong, "%d of %d sums are wrong after %d turns", wrong, items, turns);
    ok = ok && add(&b);
    tear_down(&b);
    CHECK(!mem_live_blocks(), "%ld blocks are leaked", mem_live_blocks());
    return ok;
}

int main(void) {
    Ctx c = {0};
    CHECK(sum_in_turns(&c, ITEMS, 3), "%s", c.error.message);
    CHECK(sum_in_turns(&c, ITEMS, 1500), "more batches than may run: %s", c.error.message);
    CHECK(sum_in_turns(&c, LARGE_ITEMS, 3), "too large to stage: %s", c.error.message);
    for (long nth = 1; !checks_failed; nth++) {
        error_clear(&c);
        mem_fail_at(nth);
        bool ok = sum_in_turns(&c, ITEMS, 3);
        if (mem_failure_is_ahead()) break;
        CHECK(!ok && c.error.kind == ERR_MEMORY, "allocation %ld fails unnoticed", nth);
    }
    return check_report();
}
