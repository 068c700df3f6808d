/* sparse_sparse.c: products and sums of two sparse matrices, a line at a time.
 * For a product, after Gustavson, a thread sums a line in a dense row. A tree of bits notes the
 * places that it has touched, and gives them back in order, so nothing is sorted. */
#include "device/cpu/sparse.h"

enum { TASK_PRODUCTS = 1 << 16, CYCLES_PER_PRODUCT = 10, AHEAD = 6, WORD_BITS = 64, LEVELS = 3 };

typedef struct {
    Lines a, b;
    int64_t width; /* of a product; 0 for a sum */
    int64_t shares;
    const int64_t *starts; /* of the result */
    void *out;
    char *scratch; /* zeros, at first */
    size_t scratch_each;
} Pair;

/* Fetches the line of b that an entry soon to come will need, and where a later one starts. */
ALWAYS_INLINE void fetch_ahead(const Pair *p, int64_t at, size_t datum_size) {
    if (at + 2 * AHEAD >= p->a.entries) return;
    __builtin_prefetch(p->b.starts + p->a.indices[at + 2 * AHEAD]);
    const int64_t *line = p->b.starts + p->a.indices[at + AHEAD];
    for (int end = 0; end < 2; end++) {
        __builtin_prefetch(p->b.indices + line[end]);
        if (datum_size)
            __builtin_prefetch((const char *)p->b.data + (size_t)line[end] * datum_size);
    }
}

static void count_lines(void *job, int64_t share, int worker) {
    const Pair p = *(Pair *)job;
    /* For each place, the number of the last line to touch it, from 1. */
    uint32_t *marks = (uint32_t *)(p.scratch + (size_t)worker * p.scratch_each);
    int64_t last = first_of_share(&p.a, share + 1, p.shares);
    for (int64_t line = first_of_share(&p.a, share, p.shares); line < last; line++) {
        uint32_t mark = (uint32_t)line + 1;
        int64_t count = 0;
        for (int64_t at = p.a.starts[line]; at < p.a.starts[line + 1]; at++) {
            fetch_ahead(&p, at, 0);
            const int64_t *other = p.b.starts + p.a.indices[at];
            for (int64_t i = other[0], end = other[1]; i < end; i++) {
                count += marks[p.b.indices[i]] != mark;
                marks[p.b.indices[i]] = mark;
            }
        }
        ((int64_t *)p.out)[line] = count;
    }
}

/* Which of two lines has the lower index is anyone's guess, so merges do not branch on it. */
static void count_unions(void *job, int64_t share, int worker) {
    (void)worker;
    const Pair p = *(Pair *)job;
    int64_t last = first_of_share(&p.a, share + 1, p.shares);
    for (int64_t line = first_of_share(&p.a, share, p.shares); line < last; line++) {
        int64_t i = p.a.starts[line], a_end = p.a.starts[line + 1];
        int64_t j = p.b.starts[line], b_end = p.b.starts[line + 1], count = 0;
        for (; i < a_end && j < b_end; count++) {
            int32_t a = p.a.indices[i], b = p.b.indices[j];
            i += a <= b, j += b <= a;
        }
        ((int64_t *)p.out)[line] = count + (a_end - i) + (b_end - j);
    }
}

/* A bit of level 0 stands for a place, and one of a higher level for a word of the level below. */
typedef struct {
    uint64_t *levels[LEVELS];
} Tree;

static int64_t words_at(int64_t width, int level) {
    return divide_up(level ? words_at(width, level - 1) : width, WORD_BITS);
}

static Tree tree_at(uint64_t *words, int64_t width) {
    Tree tree;
    for (int level = 0; level < LEVELS; words += words_at(width, level++))
        tree.levels[level] = words;
    return tree;
}

ALWAYS_INLINE void tree_add(const Tree *tree, uint32_t place) {
#pragma GCC unroll 3
    for (int level = 0; level < LEVELS; level++, place /= WORD_BITS)
        tree->levels[level][place / WORD_BITS] |= (uint64_t)1 << place % WORD_BITS;
}

ALWAYS_INLINE uint64_t take_word(uint64_t *word) {
    uint64_t bits = *word;
    *word = 0;
    return bits;
}

ALWAYS_INLINE int32_t lowest_of(int32_t word, uint64_t bits) {
    return word * WORD_BITS + __builtin_ctzll(bits);
}

/* Empties the tree, whose places lie from `low` to `high`, into a rising list. */
static void tree_drain(const Tree *tree, int32_t low, int32_t high, int32_t *restrict places) {
    enum { TOP_SPAN = WORD_BITS * WORD_BITS * WORD_BITS };
    for (int32_t top = low / TOP_SPAN; top <= high / TOP_SPAN; top++) {
        for (uint64_t a = take_word(&tree->levels[2][top]); a; a &= a - 1) {
            int32_t middle = lowest_of(top, a);
            for (uint64_t b = take_word(&tree->levels[1][middle]); b; b &= b - 1) {
                int32_t bottom = lowest_of(middle, b);
                for (uint64_t c = take_word(&tree->levels[0][bottom]); c; c &= c - 1)
                    *places++ = lowest_of(bottom, c);
            }
        }
    }
}

#define TEMPLATE "device/cpu/sparse_sparse.inc"
#include "device/cpu/sparse_types.inc"

static Pair pair_of(const Work *work, int64_t item) {
    Pair p = {lines_of(work, LEFT_STARTS, LEFT_INDICES, item),
              lines_of(work, RIGHT_STARTS, RIGHT_INDICES, item),
              work->routine.settings[PRODUCT_WIDTH].whole,
              .out = work_item(work, &work->out, item)};
    int64_t each = divide_up(p.b.entries, p.width ? p.b.count : p.a.entries);
    p.shares = divide_up(p.a.entries + p.a.count, divide_up(TASK_PRODUCTS, each));
    if (work->count <= LEFT_DATA) return p;
    p.a.data = work_item(work, &work->in[LEFT_DATA], item);
    p.b.data = work_item(work, &work->in[RIGHT_DATA], item);
    p.starts = work_item(work, &work->in[RESULT_STARTS], item);
    size_t size = dtype_size(work->out.dtype); /* the indices may not fill the last element */
    memset((char *)p.out + (size_t)(array_size(&work->out, -1) - 1) * size, 0, size);
    return p;
}

/* Rows for every thread might take more than the budget, or more time to clear than they save. */
static bool run(Ctx *c, Pair *p, Task *task, size_t scratch_bytes) {
    double products = (double)p->shares * TASK_PRODUCTS;
    int workers = workers_for(products * CYCLES_PER_PRODUCT);
    p->scratch_each = (size_t)round_up((int64_t)scratch_bytes, 128);
    while (workers > 1 && ((double)workers * (double)p->width > 2 * products ||
                           !buffer_would_fit((size_t)workers * p->scratch_each)))
        workers--;
    Buffer *scratch = buffer_new(c, (size_t)workers * p->scratch_each);
    if (!scratch) return false;
    p->scratch = memset(scratch->data, 0, scratch->size);
    bool ok = parallel_for(c, p->shares, workers, task, p);
    buffer_release(scratch);
    return ok;
}

static bool run_each(Ctx *c, const Work *work, Task *task, size_t scratch_bytes) {
    bool ok = true;
    for (int64_t item = 0; ok && item < work_item_count(work); item++) {
        Pair p = pair_of(work, item);
        ok = run(c, &p, task, scratch_bytes);
    }
    return ok;
}

bool cpu_sparse_count(Ctx *c, const Work *work) {
    size_t width = (size_t)work->routine.settings[PRODUCT_WIDTH].whole;
    return run_each(c, work, count_lines, width * sizeof(uint32_t));
}

bool cpu_sparse_multiply(Ctx *c, const Work *work) {
    static Task *const multiply[DTYPE_COUNT] = BY_DTYPE(multiply_lines);
    int64_t width = work->routine.settings[PRODUCT_WIDTH].whole;
    size_t bytes = (size_t)round_up(width, WORD_BITS) * dtype_size(work->out.dtype);
    for (int level = 0; level < LEVELS; level++)
        bytes += (size_t)words_at(width, level) * sizeof(uint64_t);
    return run_each(c, work, multiply[work->out.dtype], bytes);
}

bool cpu_sparse_count_union(Ctx *c, const Work *work) { return run_each(c, work, count_unions, 0); }

bool cpu_sparse_add(Ctx *c, const Work *work) {
    static Task *const add[DTYPE_COUNT] = BY_DTYPE(add_lines);
    return run_each(c, work, add[work->out.dtype], 0);
}
