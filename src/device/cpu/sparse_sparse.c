/* sparse_sparse.c: the product of two sparse matrices, a line at a time, after Gustavson.
 * A thread sums a line in a dense row. A tree of bits notes the places that it has touched, and
 * gives them back in order, so nothing is sorted. */
#include "device/cpu/sparse.h"

enum { TASK_PRODUCTS = 1 << 16, CYCLES_PER_PRODUCT = 10, AHEAD = 6, WORD_BITS = 64, LEVELS = 3 };

typedef struct {
    Lines a, b;
    int64_t width, shares;
    const int64_t *starts; /* of the result */
    void *out;
    char *scratch; /* zeros, at first */
    size_t scratch_each;
} Product;

/* Fetches the line of b that an entry soon to come will need, and where a later one starts. */
ALWAYS_INLINE void fetch_ahead(const Product *p, int64_t at, size_t datum_size) {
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
    const Product p = *(Product *)job;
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

static Product product_of(const Work *work, int64_t item) {
    Product p = {lines_of(work, LEFT_STARTS, LEFT_INDICES, item),
                 lines_of(work, RIGHT_STARTS, RIGHT_INDICES, item),
                 work->routine.settings[PRODUCT_WIDTH].whole,
                 .out = work_item(work, &work->out, item)};
    int64_t each = divide_up(p.b.entries, p.b.count);
    p.shares = divide_up(p.a.entries + p.a.count, divide_up(TASK_PRODUCTS, each));
    return p;
}

/* Rows for every thread might take more than the budget, or more time to clear than they save. */
static bool run(Ctx *c, Product *p, Task *task, size_t scratch_bytes) {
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

bool cpu_sparse_count(Ctx *c, const Work *work) {
    bool ok = true;
    for (int64_t item = 0; ok && item < work_item_count(work); item++) {
        Product p = product_of(work, item);
        ok = run(c, &p, count_lines, (size_t)p.width * sizeof(uint32_t));
    }
    return ok;
}

bool cpu_sparse_multiply(Ctx *c, const Work *work) {
    static Task *const multiply[DTYPE_COUNT] = BY_DTYPE(multiply_lines);
    size_t size = dtype_size(work->out.dtype);
    bool ok = true;
    for (int64_t item = 0; ok && item < work_item_count(work); item++) {
        Product p = product_of(work, item);
        p.a.data = work_item(work, &work->in[LEFT_DATA], item);
        p.b.data = work_item(work, &work->in[RIGHT_DATA], item);
        p.starts = work_item(work, &work->in[PRODUCT_STARTS], item);
        /* The indices may not fill the last element. */
        memset((char *)p.out + (size_t)(array_size(&work->out, -1) - 1) * size, 0, size);
        size_t bytes = (size_t)round_up(p.width, WORD_BITS) * size;
        for (int level = 0; level < LEVELS; level++)
            bytes += (size_t)words_at(p.width, level) * sizeof(uint64_t);
        ok = run(c, &p, multiply[work->out.dtype], bytes);
    }
    return ok;
}
