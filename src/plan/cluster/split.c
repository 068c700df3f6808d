#include "plan/cluster/split.h"

#include <string.h>

#include "base/memory.h"
#include "tensor/mirror.h"
#include "tensor/pager.h"

enum { PARCEL = 1 << 18 }; /* bytes that travel at a time, on their way to a spool */

typedef struct {
    uint64_t id;
    Buffer *elements; /* NULL if there are none */
    size_t start, end;
    bool is_dead; /* the leader has yet to tell the others */
} Shard;

static struct {
    Shard *items;
    size_t count, room;
} shards;

typedef struct {
    size_t start, end;
} Run;

static size_t run_size(Run run) { return run.end > run.start ? run.end - run.start : 0; }

static Run overlap(Run a, Run b) {
    return (Run){a.start > b.start ? a.start : b.start, a.end < b.end ? a.end : b.end};
}

static Run run_of(const Split *split, int peer) {
    return (Run){split->starts[peer], split->starts[peer + 1]};
}

static Shard *find_shard(uint64_t id) {
    for (size_t i = shards.count; i--;)
        if (shards.items[i].id == id) return &shards.items[i];
    return NULL;
}

bool shard_keep(Ctx *c, uint64_t id, Buffer *elements, size_t start, size_t end) {
    if (!mem_reserve(c, &shards.items, &shards.room, shards.count + 1, sizeof(Shard))) return false;
    shards.items[shards.count++] =
        (Shard){id, elements ? buffer_retain(elements) : NULL, start, end, false};
    return true;
}

void shard_drop(uint64_t id) {
    Shard *shard = find_shard(id);
    if (!shard) return;
    buffer_release(shard->elements);
    *shard = shards.items[--shards.count];
}

bool shards_list_dead(Ctx *c, Text *message) {
    for (size_t i = shards.count; i--;) {
        uint64_t id = shards.items[i].id;
        if (!shards.items[i].is_dead) continue;
        if (!text_add(c, message, (const char *)&id, sizeof id)) return false;
        shard_drop(id);
    }
    return true;
}

void shards_drop_all(void) {
    while (shards.count) buffer_release(shards.items[--shards.count].elements);
    mem_free(shards.items);
    shards.items = NULL;
    shards.room = 0;
}

/* Where a run of this peer's own lies on the host. */
static const char *own_bytes(Ctx *c, uint64_t id, Run run) {
    const Shard *shard = find_shard(id);
    if (!buffer_fetch(c, shard->elements)) return NULL;
    const char *bytes = shard->elements->data + (run.start - shard->start);
    pager_note(shard->elements, bytes, run_size(run));
    return bytes;
}

/* As a feed */

bool split_fetch(Ctx *c, const Split *split, size_t start, size_t size, char *into) {
    Run wanted = {start, start + size}, own = overlap(wanted, run_of(split, LEADER));
    if (run_size(own)) {
        const char *bytes = own_bytes(c, split->id, own);
        if (!bytes) return false;
        memcpy(into, bytes, run_size(own));
    }
    bool ok =
        run_size(own) == size || summon_peers(c, (Summons){SUMMONS_FETCH, size, split->id, start});
    for (int peer = 1; ok && peer < seat.count; peer++) {
        Run run = overlap(wanted, run_of(split, peer));
        ok = !run_size(run) || link_receive(c, peer, into + (run.start - start), run_size(run));
    }
    return ok;
}

bool split_answer(Ctx *c, const Summons *summons) {
    const Shard *shard = find_shard(summons->array);
    if (!shard) return true;
    Run run = overlap((Run){summons->start, summons->start + summons->size},
                      (Run){shard->start, shard->end});
    if (!run_size(run)) return true;
    const char *bytes = own_bytes(c, shard->id, run);
    return bytes && link_send(c, LEADER, bytes, run_size(run));
}

static bool read_on(Ctx *c, Feed *self, char *into, size_t room, size_t *got) {
    *got = room;
    return split_fetch(c, (Split *)self, self->arrived, room, into);
}

static bool check_end(Ctx *c, Feed *self) {
    (void)c, (void)self;
    return true;
}

static void close_split(Feed *self) {
    const Split *split = (Split *)self;
    Shard *shard = split->owns_shards ? find_shard(split->id) : NULL;
    if (!shard) return;
    buffer_release(shard->elements);
    *shard = (Shard){split->id, .is_dead = true};
}

const FeedSource split_source = {read_on, check_end, close_split, .rewinds = true};

uint64_t split_new_id(void) {
    static uint64_t latest;
    return ++latest;
}

Split *split_new(Ctx *c, uint64_t id, bool owns_shards) {
    Split *split = mem_zeroed(c, 1, sizeof *split + (size_t)(seat.count + 1) * sizeof(size_t));
    if (!split) return NULL;
    split->feed = (Feed){.refs = 1, .source = &split_source};
    split->id = id;
    split->owns_shards = owns_shards;
    return split;
}

/* Windows. The peers share what they need; then, for each distance round the ring, each gives to
 * the one that is so far ahead, and takes from the one that is so far behind. */

typedef struct {
    size_t array; /* its place in the list */
    Run run;
} Need;

typedef struct {
    Tensor *const *arrays;
    Need *needs; /* `each` for every peer; some are empty */
    size_t each;
    Buffer **pieces; /* of each of this peer's needs, from each peer */
    char *parcel;
} Exchange;

static bool share_needs(Ctx *c, Exchange *x, const Tap *taps, size_t count) {
    size_t *counts = mem_zeroed(c, (size_t)seat.count, sizeof *counts);
    bool ok = counts && link_share(c, &count, counts, sizeof count);
    for (int peer = 0; ok && peer < seat.count; peer++)
        if (counts[peer] > x->each) x->each = counts[peer];
    mem_free(counts);

    Need *own = ok ? mem_zeroed(c, x->each, sizeof *own) : NULL;
    for (size_t i = 0; own && i < count; i++) {
        size_t size = dtype_size(taps[i].node->dtype);
        while (x->arrays[own[i].array] != taps[i].node) own[i].array++;
        own[i].run = (Run){(size_t)taps[i].start * size, (size_t)taps[i].end * size};
    }
    ok = own && (x->needs = mem_zeroed(c, x->each * (size_t)seat.count, sizeof *own)) &&
         link_share(c, own, x->needs, x->each * sizeof *own);
    mem_free(own);
    return ok;
}

/* What `giver` has of one of the needs of `taker`. */
static Run due(const Exchange *x, int giver, int taker, size_t n, uint64_t *id) {
    const Need *need = &x->needs[(size_t)taker * x->each + n];
    const Split *split = split_of(x->arrays[need->array]);
    *id = split->id;
    return overlap(need->run, run_of(split, giver));
}

static Run next_parcel(Run *left) {
    Run parcel = overlap(*left, (Run){left->start, left->start + PARCEL});
    left->start += run_size(parcel);
    return parcel;
}

static bool swap_pieces(Ctx *c, const Exchange *x, int distance, size_t n) {
    int to = (seat.self + distance) % seat.count;
    int from = (seat.self + seat.count - distance) % seat.count;
    uint64_t id;
    Run in = due(x, from, seat.self, n, &id), out = due(x, seat.self, to, n, &id);
    Buffer **piece = &x->pieces[n * (size_t)seat.count + (size_t)from];
    if (!distance) {
        const Shard *own = run_size(in) ? find_shard(id) : NULL;
        return !own ||
               (*piece = buffer_slice(c, own->elements, in.start - own->start, run_size(in)));
    }
    Spool spool = {0};
    bool ok = !run_size(in) || spool_expect(c, &spool, run_size(in));
    while (ok && (run_size(in) || run_size(out))) {
        Run given = next_parcel(&out);
        size_t taken = run_size(next_parcel(&in));
        const char *bytes = run_size(given) ? own_bytes(c, id, given) : "";
        ok = bytes && link_swap(c, to, bytes, run_size(given), from, x->parcel, taken) &&
             (!taken || spool_write(c, &spool, x->parcel, taken));
    }
    Buffer *contents = ok && spool.size ? spool_contents(c, &spool) : NULL;
    if (contents) *piece = buffer_retain(contents);
    spool_close(&spool);
    return !failed(c);
}

static Tensor *join_pieces(Ctx *c, DType dtype, Buffer *const *pieces) {
    Tensors parts = {0};
    bool ok = true;
    for (int peer = 0; ok && peer < seat.count; peer++) {
        if (!pieces[peer]) continue;
        Shape flat = {1, {(int64_t)(pieces[peer]->size / dtype_size(dtype))}};
        ok = tensors_add(c, &parts, tensor_from_buffer(c, dtype, &flat, pieces[peer]));
    }
    Tensor *window = ok ? tensor_concat(c, parts.items, (int)parts.count, 0) : NULL;
    tensors_free(&parts);
    return window;
}

bool split_open_windows(Ctx *c, Tensor *const *arrays, Tap *taps, size_t count) {
    Exchange x = {.arrays = arrays};
    size_t peers = (size_t)seat.count;
    bool ok = share_needs(c, &x, taps, count) &&
              (x.pieces = mem_zeroed(c, x.each * peers, sizeof(Buffer *))) &&
              (x.parcel = mem_alloc(c, PARCEL));
    for (int distance = 0; ok && distance < seat.count; distance++)
        for (size_t n = 0; ok && n < x.each; n++) ok = swap_pieces(c, &x, distance, n);
    for (size_t n = 0; ok && n < count; n++)
        ok = !taps[n].end ||
             (taps[n].window = join_pieces(c, taps[n].node->dtype, x.pieces + n * peers));
    for (size_t i = 0; x.pieces && i < x.each * peers; i++) buffer_release(x.pieces[i]);
    mem_free(x.pieces);
    mem_free(x.needs);
    mem_free(x.parcel);
    return ok;
}
