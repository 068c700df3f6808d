/* executable.c: runs captured commands again. Scratch is laid out once, and held only for the run.
 * It lies in one arena, unless it may have to move between devices: a buffer moves as a whole. */
#include <string.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "plan/capture.h"
#include "plan/explain.h"
#include "plan/run.h"
#include "tensor/map_guard.h"
#include "tensor/mirror.h"

bool executable_prepare(Ctx *c, const Tensors *inputs) {
    for (size_t i = 0; i < inputs->count; i++) {
        const Tensor *t = inputs->items[i];
        bool is_stored = t->kind == NODE_DATA && !buffer_is_mapped(t->buffer);
        if (dtype_is_packed(t->dtype) ||
            (!is_stored && mem_exceeds_share(node_bytes(t), KEPT_SHARES)))
            return false;
    }
    for (size_t i = 0; i < inputs->count; i++) {
        Tensor *t = inputs->items[i];
        bool is_ready = t->rank ? lies_in_order(t) : t->kind == NODE_CONSTANT;
        if (!is_ready && !make_dense(c, t)) return false;
    }
    return async_join(c);
}

typedef struct {
    size_t arena, offset, size, last;
} Place;

/* Of those that are free and not far too large, the one that is likeliest to be in cache. */
static Place *best_place(Place *places, size_t count, const Slot *slot, size_t size) {
    Place *best = NULL;
    for (Place *place = places; place < places + count; place++)
        if (place->last < slot->first && place->size >= size && place->size <= 2 * size &&
            (!best || place->last > best->last))
            best = place;
    return best;
}

bool executable_lay_out(Ctx *c, Executable *e) {
    Place *places = mem_zeroed(c, e->slots.count, sizeof *places);
    if (!places || !(e->arenas.items = mem_zeroed(c, e->slots.count, sizeof(Scratch)))) {
        mem_free(places);
        return false;
    }
    for (size_t i = 0, count = 0; i < e->slots.count; i++) {
        Slot *slot = e->slots.items[i];
        if (slot->role != SLOT_SCRATCH) continue;
        size_t size = (size_t)round_up((int64_t)slot->size + BUFFER_SLACK, 64);
        Place *place = best_place(places, count, slot, size);
        if (!place) {
            if (!count || devices_are_open()) e->arenas.count++;
            Scratch *arena = &e->arenas.items[e->arenas.count - 1];
            *(place = &places[count++]) = (Place){e->arenas.count - 1, arena->size, size, 0};
            arena->size += size;
            e->scratch_size += size;
        }
        place->last = slot->last;
        slot->arena = place->arena;
        slot->offset = place->offset;
    }
    mem_free(places);
    return true;
}

size_t executable_length(const Executable *e) { return e->moves.count; }

/* An input of rank 0 is copied to its scratch, as it may have no buffer. */
static bool place_input(Ctx *c, Slot *slot, Tensor *t) {
    Scalar value;
    Array array;
    if (!t->rank)
        return tensor_item(c, t, &value) && buffer_claim(c, &slot->window) &&
               memcpy(slot->window.data, value.bytes, slot->size);
    if (!as_array(c, t, &array)) return false;
    slot->window =
        buffer_window(array.buffer, (size_t)(array_start(&array) - array.buffer->data), slot->size);
    return true;
}

/* Weights in a file may lie at odd addresses. The commands allow for that if the capture met it. */
static bool align_inputs(Ctx *c, const Executable *e, const Tensors *inputs) {
    for (size_t i = 0; i < inputs->count; i++)
        if (e->slots.items[i]->needs_aligning && !make_dense(c, inputs->items[i])) return false;
    return true;
}

static bool place_slots(Ctx *c, const Executable *e, const Tensors *inputs) {
    for (Scratch *arena = e->arenas.items; arena < e->arenas.items + e->arenas.count; arena++)
        if (!(arena->buffer = c->engine->device->allocate(c, arena->size))) return false;
    for (size_t i = 0; i < e->slots.count; i++) {
        Slot *slot = e->slots.items[i];
        if (slot->role == SLOT_RESULT &&
            !(slot->result = c->engine->device->allocate(c, slot->size)))
            return false;
        if (slot->role != SLOT_INPUT)
            slot->window =
                buffer_window(slot->result ? slot->result : e->arenas.items[slot->arena].buffer,
                              slot->offset, slot->size);
        if (i < inputs->count && !place_input(c, slot, inputs->items[i])) return false;
    }
    for (size_t i = 0; i < e->fixed.count; i++)
        if (!map_guard_admit(c, e->fixed.items[i])) return false;
    return true;
}

static bool holds(Ctx *c, const Expectation *guard) {
    const Buffer *window = &guard->slot->window;
    return buffer_fetch(c, window) &&
           memcmp(window->data + guard->offset, guard->expected, guard->size) == 0;
}

static bool apply_patch(Ctx *c, const Patch *patch) {
    const Buffer *window = &patch->source->window;
    return buffer_fetch(c, window) && memcpy(patch->constant->bytes, window->data, window->size);
}

/* The queue has been joined, and the inputs awaited. */
static bool run_command(Ctx *c, const Command *command) {
    profile_move(c, c->here = command->span);
    return command_execute(c, command) && keep_going(c);
}

static bool run_moves(Ctx *c, const Executable *e) {
    Span here = c->here;
    const Patch *patch = e->patches.items;
    bool ok = true;
    for (size_t i = 0; ok && i < e->moves.count; i++) {
        const Move *move = &e->moves.items[i];
        for (size_t n = move->patches; ok && n--;) ok = apply_patch(c, patch++);
        ok = ok && (move->command ? run_command(c, move->command) : holds(c, move->guard));
    }
    profile_move(c, c->here = here);
    return ok;
}

static Tensor *take_outcome(Ctx *c, const Outcome *outcome, const Tensors *inputs) {
    const Slot *slot = outcome->slot;
    if (!slot)
        return tensor_retain(outcome->fixed ? outcome->fixed : inputs->items[outcome->input]);
    DType dtype = outcome->dtype;
    Tensor *t = outcome->shape.rank ? tensor_from_buffer(c, dtype, &outcome->shape, slot->result)
                : buffer_fetch(c, &slot->window)
                    ? tensor_scalar(c, dtype, scalar_load(dtype, slot->window.data))
                    : NULL;
    if (t) t->site = outcome->site;
    return t;
}

bool executable_run(Ctx *c, Executable *e, const Tensors *inputs, Tensors *outputs) {
    if (!buffer_can_keep(e->scratch_size)) return false;
    if (c->engine->explain) explain_replay(c->engine->explain, e->moves.count, e->scratch_size);
    bool ok = align_inputs(c, e, inputs) && place_slots(c, e, inputs) && run_moves(c, e);
    note_read(inputs->items, (int)inputs->count);
    for (size_t i = 0; ok && i < e->outcomes.count; i++)
        ok = tensors_add(c, outputs, take_outcome(c, &e->outcomes.items[i], inputs));
    for (size_t i = 0; i < e->slots.count; i++) {
        buffer_release(e->slots.items[i]->result);
        e->slots.items[i]->result = NULL;
    }
    for (size_t i = 0; i < e->arenas.count; i++) {
        buffer_release(e->arenas.items[i].buffer);
        e->arenas.items[i].buffer = NULL;
    }
    return ok;
}

void executable_free(Executable *e) {
    if (!e) return;
    for (size_t i = 0; i < e->slots.count; i++) mem_free(e->slots.items[i]);
    for (size_t i = 0; i < e->fixed.count; i++) buffer_release(e->fixed.items[i]);
    for (size_t i = 0; i < e->outcomes.count; i++) tensor_release(e->outcomes.items[i].fixed);
    for (size_t i = 0; i < e->moves.count; i++) {
        command_free(e->moves.items[i].command);
        mem_free(e->moves.items[i].guard);
    }
    mem_free(e->slots.items);
    mem_free(e->fixed.items);
    mem_free(e->arenas.items);
    mem_free(e->outcomes.items);
    mem_free(e->moves.items);
    mem_free(e->patches.items);
    mem_free(e);
}
