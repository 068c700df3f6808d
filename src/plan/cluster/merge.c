/* merge.c: scans, products and order statistics along the axis that is shared out. */
#include <string.h>

#include "base/memory.h"
#include "plan/cluster/stage.h"
#include "plan/large.h"
#include "plan/long_lines.h"
#include "plan/long_select.h"
#include "plan/run.h"

/* The root over again, on this peer's parts. */
static Tensor *own_node(Ctx *c, const Stage *stage, const Box *box) {
    return part_make(c, stage->roots[0], box, stage->parts, stage->pass.count);
}

/* A running result has one order, so the peers take turns. They compute its input side by side. */
bool stage_scan(Ctx *c, Stage *stage) {
    Tensor *part = stage->parts[0];
    if (!part) return true;
    int before = stage_neighbour(stage, -1), after = stage_neighbour(stage, 1);
    Carry carry = {.done = stage->bounds[seat.self]};
    Spool spool = {0};
    Tensor *scan = own_node(c, stage, &stage->box);
    bool ok = scan && (!can_keep(part) || tensor_compute(c, part)) &&
              spool_expect(c, &spool, node_bytes(scan)) &&
              (before == NOBODY || (carry.state = link_receive_buffer(c, before))) &&
              scan_onward(c, scan, &carry, spool_write, &spool) &&
              (after == NOBODY || link_send_buffer(c, after, carry.state));
    Buffer *shard = ok ? spool_contents(c, &spool) : NULL;
    if (shard) stage->results[0] = buffer_retain(shard);
    stage->shard_size = spool.size;
    spool_close(&spool);
    buffer_release(carry.state);
    tensor_release(scan);
    return shard != NULL;
}

static bool add_received(Ctx *c, Tensor **total, int from) {
    Tensor *term = stage_receive_like(c, *total, from);
    bool ok = tensor_replace(total, tensor_binary(c, OP_add, *total, term));
    tensor_release(term);
    return ok && materialise(c, *total);
}

/* The peers' products are added up a binary tree, whose form depends on their number alone. */
bool stage_multiply(Ctx *c, Stage *stage) {
    Box whole = box_whole(stage->roots[0]);
    Tensor *total =
        stage->parts[0] ? own_node(c, stage, &whole) : tensor_zeros_like(c, stage->roots[0]);
    bool ok = total && materialise(c, total);
    int step = 1;
    for (; ok && step < seat.count && !(seat.self & step); step *= 2)
        ok = seat.self + step >= seat.count || add_received(c, &total, seat.self + step);
    if (ok && seat.self == LEADER) stage->results[0] = buffer_retain(total->buffer);
    if (ok && seat.self != LEADER) ok = link_send_buffer(c, seat.self - step, total->buffer);
    tensor_release(total);
    return ok;
}

/* What one peer's reading adds to a hunt, besides its slots. */
typedef struct {
    KeyRange range, seen;
    int64_t listed;
    bool is_called_off; /* by a NaN */
} Sighting;

/* Listed keys are moved to places of their own, so that they add up just as counts do. */
static void pool_hunt(Hunt *hunt, const Sighting *sightings, int64_t stride) {
    int64_t earlier = 0, own = hunt->listed;
    for (int peer = 0; peer < seat.count; peer++) {
        const Sighting *other = &sightings[peer * stride];
        if (other->is_called_off) {
            *hunt = (Hunt){.range = other->range};
            return;
        }
        hunt->seen = range_joined(hunt->seen, other->seen);
        if (peer < seat.self) earlier += other->listed;
    }
    if (hunt->leader != hunt || !own) return;
    earlier = min_i64(earlier, hunt->count - own); /* it is more only if a file has changed */
    memmove(hunt->slots + earlier, hunt->slots, (size_t)own * sizeof *hunt->slots);
    memset(hunt->slots, 0, (size_t)earlier * sizeof *hunt->slots);
}

static bool pool_readings(Ctx *c, Hunt *hunts, int64_t count, Buffer *slots) {
    Sighting *own = mem_zeroed(c, (size_t)(count * (seat.count + 1)), sizeof *own);
    if (!own) return false;
    for (int64_t i = 0; i < count; i++)
        own[i] = (Sighting){hunts[i].range, hunts[i].seen, hunts[i].listed, !hunts[i].slots};
    bool ok = link_share(c, own, own + count, (size_t)count * sizeof *own);
    for (int64_t i = 0; ok && i < count; i++) pool_hunt(&hunts[i], own + count + i, count);
    mem_free(own);
    return ok && link_sum(c, (uint64_t *)slots->data, slots->size / sizeof(uint64_t));
}

/* Every peer follows the same hunts, and shows them its own stretch of each line. */
bool stage_select(Ctx *c, Stage *stage) {
    stage->results[0] =
        select_jointly(c, stage->roots[0], stage->parts[0], stage->order.room, pool_readings);
    return stage->results[0] != NULL;
}

bool stage_topk(Ctx *c, Stage *stage) {
    const Tensor *root = stage->roots[0];
    Tensor *best = stage->parts[0] ? topk_of_stretch(c, root, stage->parts[0]) : NULL;
    const int64_t *found = best ? tensor_elements(c, best) : NULL;
    if (seat.self != LEADER) {
        if (found) link_send(c, LEADER, found, node_bytes(best));
        tensor_release(best);
        return !failed(c);
    }
    Buffer *arrived = buffer_new(c, node_bytes(root));
    stage->results[0] = buffer_new(c, node_bytes(root));
    int64_t k = line_length(root), lines = root->size / (2 * k);
    for (int peer = 0; !failed(c) && peer < seat.count; peer++) {
        int64_t start = stage->bounds[peer], count = min_i64(k, stage->bounds[peer + 1] - start);
        if (!count) continue;
        if (peer != LEADER) {
            found = (int64_t *)arrived->data;
            if (!link_receive(c, peer, arrived->data, node_bytes(root) / (size_t)k * (size_t)count))
                break;
        }
        for (int64_t line = 0; line < lines; line++)
            topk_merge(root, stage->results[0], line, start, found + line * 2 * count, count);
    }
    buffer_release(arrived);
    tensor_release(best);
    return !failed(c);
}
