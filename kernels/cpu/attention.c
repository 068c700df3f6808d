/* attention.c: attention with an online softmax, and its gradient, which makes the scores again. */
#include "device/cpu/attention.h"

#include "base/interrupt.h"
#include "kernels/cpu/isa.h"

/* log(2)^n / n! */
static const double exp2_series[] = {1,
                                     0.6931471805599453,
                                     0.24022650695910072,
                                     0.05550410866482158,
                                     0.009618129107628477,
                                     0.0013333558146428443,
                                     0.0001540353039338161,
                                     1.5252733804059841e-05,
                                     1.321548679014431e-06,
                                     1.01780860092397e-07,
                                     7.054911620801123e-09,
                                     4.4455382718708116e-10,
                                     2.5678435993488206e-11,
                                     1.3691488853904128e-12};

/* How many keys the queries before `end` see between them. */
static int64_t keys_seen(const Head *h, int64_t end) { return min_i64(h->keys, end - 1 + h->lead); }

/* Part of the scores of a head. That of query i and key j is at [j * pitch + i]. */
typedef struct {
    int64_t query, key; /* the first */
    int queries, keys, pitch;
} Tile;

#define DT F32
#define BY_TYPE(single, twice) (single)
#include "kernels/cpu/attention.inc"
#define DT F64
#define BY_TYPE(single, twice) (twice)
#include "kernels/cpu/attention.inc"

INSTALL(attention) {
    table->attention[DT_F32] = &attention_F32;
    table->attention[DT_F64] = &attention_F64;
}
