#include "device/cpu/buckets.h"

#include <math.h>

#include "base/threads.h"

enum { MOST_BUCKETS = 256, BUCKET_KEYS = 1 << 15, SAMPLES_PER_BUCKET = 16, STAGE_BYTES = 8 };
enum { MOST_SAMPLES = MOST_BUCKETS * SAMPLES_PER_BUCKET, READ_KEYS = 1 << 11 };

typedef struct {
    LongSort *sort;
    int size, count; /* of a key; of buckets */
    int64_t chunk, chunks;
    int64_t pivots[MOST_BUCKETS]; /* the least key that each bucket but the first may have */
    int64_t ranks[MOST_BUCKETS + 1], places[MOST_BUCKETS]; /* in the line, and in `home` */
    char *keys, *home;
    int32_t *starts; /* of each bucket in each chunk, and the chunk's end */
} Buckets;

/* One key from each stretch of the line, at a place that no period in the data can match. */
static void take_sample(LongSort *sort, int64_t *sample, int count) {
    int64_t stretch = sort->n / count, stage[STAGE_BYTES / 8], key;
    uint64_t random = 0;
    for (int i = 0; i < count; i++) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        sort->read(sort, &key, i * stretch + (int64_t)((random >> 24) % (uint64_t)stretch), 1,
                   (char *)stage);
        sample[i] = signed_item(&key, 0, sort->loops->key_size);
    }
    order_loops(sizeof *sample)->sort(sample, 1, count, (Wanted){0});
}

/* A key that comes up twice is common, and gets a bucket to itself. */
static void add_pivot(Buckets *b, int64_t key) {
    int64_t together = b->sort->together, last = b->pivots[b->count - 1];
    int64_t greatest = b->size == 4 ? INT32_MAX : INT64_MAX;
    key &= ~together;
    if (key == last && (key | together) < greatest) key = (key | together) + 1;
    if (key > last) b->pivots[b->count++] = key;
}

/* If few ranks are wanted, pivots go only near them: within three standard errors. */
static void choose_pivots(Buckets *b) {
    LongSort *sort = b->sort;
    int64_t sample[MOST_SAMPLES];
    int buckets = (int)min_i64(MOST_BUCKETS, max_i64(16, sort->n / BUCKET_KEYS));
    int samples = buckets * SAMPLES_PER_BUCKET;
    int64_t stretch = sort->n / buckets;
    int64_t margin = max_i64(stretch, (int64_t)(1.5 * (double)sort->n / sqrt(samples)));
    take_sample(sort, sample, samples);
    b->pivots[b->count++] = INT64_MIN;
    for (int64_t i = 1; i < buckets; i++) {
        Wanted near = sort->wanted;
        near.first = i * stretch - margin;
        if (wants_any(near, 2 * margin)) add_pivot(b, sample[i * SAMPLES_PER_BUCKET]);
    }
}

static int32_t *starts_in(const Buckets *b, int64_t chunk) {
    return b->starts + chunk * (b->count + 1);
}

/* The keys from starts[low] to starts[high] are split into those buckets. */
static void split_chunk(const Buckets *b, char *keys, int32_t *starts, int low, int high) {
    if (high - low < 2) return;
    int middle = (low + high) / 2, n = starts[high] - starts[low];
    char *first = keys + (int64_t)starts[low] * b->size;
    starts[middle] = starts[low] + (int32_t)b->sort->loops->split(first, n, b->pivots[middle]);
    split_chunk(b, keys, starts, low, middle);
    split_chunk(b, keys, starts, middle, high);
}

static void chunk_task(void *job, int64_t chunk, int worker) {
    (void)worker;
    const Buckets *b = job;
    int64_t first = chunk * b->chunk, count = min_i64(b->chunk, b->sort->n - first);
    char *keys = b->keys + first * b->size;
    _Alignas(64) char stage[READ_KEYS * STAGE_BYTES];
    for (int64_t at = 0; at < count; at += READ_KEYS)
        b->sort->read(b->sort, keys + at * b->size, first + at, (int)min_i64(READ_KEYS, count - at),
                      stage);
    int32_t *starts = starts_in(b, chunk);
    starts[0] = 0;
    starts[b->count] = (int32_t)count;
    split_chunk(b, keys, starts, 0, b->count);
}

static Wanted wanted_in(const Buckets *b, int64_t bucket) {
    return (Wanted){b->sort->wanted.ranks, b->sort->wanted.count, b->ranks[bucket]};
}

static bool is_taken(const Buckets *b, int64_t bucket) {
    int64_t count = b->ranks[bucket + 1] - b->ranks[bucket];
    return count && (!b->sort->only_wanted || wants_any(wanted_in(b, bucket), count));
}

/* Gives the number of keys that will be collected. */
static int64_t place_buckets(Buckets *b) {
    for (int64_t chunk = 0; chunk < b->chunks; chunk++)
        for (int i = 1; i <= b->count; i++) b->ranks[i] += starts_in(b, chunk)[i];
    int64_t total = 0;
    for (int i = 0; i < b->count; i++) {
        b->places[i] = total;
        if (is_taken(b, i)) total += b->ranks[i + 1] - b->ranks[i];
    }
    return total;
}

static void bucket_task(void *job, int64_t bucket, int worker) {
    (void)worker;
    const Buckets *b = job;
    if (!is_taken(b, bucket)) return;
    char *keys = b->home + b->places[bucket] * b->size;
    int64_t count = 0;
    for (int64_t chunk = 0; chunk < b->chunks; chunk++) {
        const int32_t *start = starts_in(b, chunk) + bucket;
        memcpy(keys + count * b->size, b->keys + (chunk * b->chunk + start[0]) * b->size,
               (size_t)(start[1] - start[0]) * (size_t)b->size);
        count += start[1] - start[0];
    }
    bool has_one_key = bucket + 1 < b->count && b->pivots[bucket] + 1 == b->pivots[bucket + 1];
    if (!has_one_key) b->sort->loops->sort(keys, 1, count, wanted_in(b, bucket));
    b->sort->take(b->sort, keys, b->ranks[bucket], count);
}

bool sort_in_buckets(Ctx *c, LongSort *sort) {
    Buckets b = {sort, sort->loops->key_size, .home = sort->home};
    b.chunk = round_up(min_i64(max_i64(sort->n / 32, 1 << 13), (1 << 19) / b.size), READ_KEYS);
    b.chunks = divide_up(sort->n, b.chunk);
    choose_pivots(&b);
    int64_t key_bytes = sort->n * b.size, table_bytes = b.chunks * (b.count + 1) * 4;
    Buffer *scratch = buffer_new(c, (size_t)(key_bytes + table_bytes)), *home = NULL;
    if (!scratch) return false;
    b.keys = scratch->data;
    b.starts = (int32_t *)(b.keys + key_bytes);
    int workers = workers_for(8 * (double)sort->n);
    bool ok = parallel_for(c, b.chunks, workers, chunk_task, &b);
    int64_t collected = ok ? place_buckets(&b) : 0;
    if (ok && !b.home && (home = buffer_new(c, (size_t)(collected * b.size)))) b.home = home->data;
    ok = ok && b.home && parallel_for(c, b.count, workers, bucket_task, &b);
    buffer_release(home);
    buffer_release(scratch);
    return ok;
}
