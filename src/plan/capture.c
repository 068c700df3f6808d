#include "plan/capture.h"

#include <string.h>

#include "base/memory.h"
#include "plan/cut.h"
#include "plan/run.h"

typedef struct Capture {
    uint64_t serial;
    size_t most_commands;
    Executable *e;
    Tensors stand_ins;
} Capture;

/* Room for one more item, or NULL. */
#define APPEND(c, list)                                                \
    (mem_reserve(c, &(list).items, &(list).capacity, (list).count + 1, \
                 sizeof(__typeof__(*(list).items)))                    \
         ? &(list).items[(list).count++]                               \
         : NULL)

bool capture_is_possible(const Ctx *c) {
    return !tracing.open && !c->engine->capture && !c->guesses;
}

static bool is_noted(const Capture *capture, const Buffer *buffer) {
    return buffer->noted.capture == capture->serial;
}

static Slot *new_slot(Ctx *c, Capture *capture, Buffer *buffer) {
    Executable *e = capture->e;
    Slot *slot = mem_alloc(c, sizeof *slot), **place = slot ? APPEND(c, e->slots) : NULL;
    if (!place) {
        mem_free(slot);
        return NULL;
    }
    *slot = (Slot){.role = SLOT_SCRATCH, .size = buffer->size, .first = e->moves.count};
    buffer->noted.capture = capture->serial;
    return buffer->noted.slot = *place = slot;
}

/* Notes that the next move uses *buffer, and makes that what a replay will use. */
static bool redirect(Ctx *c, Capture *capture, Buffer **buffer, bool written) {
    Buffer *real = *buffer;
    if (!real) return true;
    if (!is_noted(capture, real) && written) {
        if (!new_slot(c, capture, real)) return false;
    } else if (!is_noted(capture, real)) {
        Buffer **place = APPEND(c, capture->e->fixed);
        if (!place) return false;
        *place = buffer_retain(real);
        real->noted.capture = capture->serial;
        real->noted.slot = NULL;
    }
    Slot *slot = real->noted.slot;
    if (slot) {
        slot->last = capture->e->moves.count;
        *buffer = &slot->window;
    }
    return true;
}

/* The slot of a buffer that the next move reads. NULL if it is fixed. */
static Slot *read_slot(const Capture *capture, const Buffer *buffer) {
    Slot *slot = buffer && is_noted(capture, buffer) ? buffer->noted.slot : NULL;
    if (slot) slot->last = capture->e->moves.count;
    return slot;
}

static bool add_move(Ctx *c, Capture *capture, Move move) {
    Move *place = failed(c) ? NULL : APPEND(c, capture->e->moves);
    if (place) *place = move;
    if (!place) command_free(move.command), mem_free(move.guard);
    if (capture->e->moves.count > capture->most_commands) trace_disturb_capture();
    return place != NULL;
}

bool capture_command(Ctx *c, const Command *command) {
    if (!trace_is_capturing()) return true;
    Capture *capture = c->engine->capture;
    Move move = {.command = command_copy(c, command)};
    Command *copy = move.command;
    if (!copy) return false;
    redirect(c, capture, &copy->out, true);
    for (int i = 0; i < copy->count; i++)
        redirect(c, capture, &copy->arrays[i].buffer, command_writes(copy, i));
    for (int i = 0; command->constant_sources && i < copy->launch->constant_count; i++) {
        const Buffer *buffer = command->constant_sources[i];
        if (buffer && buffer_is_awaited(buffer)) trace_disturb_capture(); /* the copy lacks it */
        const Slot *source = read_slot(capture, buffer);
        Patch *patch = source ? APPEND(c, capture->e->patches) : NULL;
        if (patch) *patch = (Patch){&copy->launch->constants[i], source};
        move.patches += patch != NULL;
    }
    if (!add_move(c, capture, move)) trace_disturb_capture();
    return !failed(c);
}

bool capture_read(Ctx *c, const Tensor *t, const Array *dense) {
    enum { LONGEST_GUARD = 256 };
    if (!node_is_captured(t) || !t->size) return true;
    Capture *capture = c->engine->capture;
    const Slot *slot = read_slot(capture, dense->buffer);
    size_t size = node_bytes(t), offset = (size_t)dense->layout.offset * dtype_size(t->dtype);
    if (slot && size > LONGEST_GUARD) trace_disturb_capture();
    if (!slot || size > LONGEST_GUARD) return true;
    Expectation *guard = mem_alloc(c, sizeof *guard + size);
    if (!guard) return false;
    *guard = (Expectation){slot, offset, size};
    memcpy(guard->expected, array_start(dense), size);
    return add_move(c, capture, (Move){.guard = guard});
}

bool capture_may_overwrite(const Ctx *c, const Buffer *buffer) {
    return !trace_is_capturing() || (is_noted(c->engine->capture, buffer) && buffer->noted.slot);
}

/* Its buffer is a handle of its own, and read-only, whatever the inputs share. */
static Tensor *stand_in(Ctx *c, Capture *capture, Tensor *input) {
    Array array;
    if (!as_array(c, input, &array)) return NULL;
    Buffer *handle = buffer_slice(
        c, array.buffer, (size_t)(array_start(&array) - array.buffer->data), node_bytes(input));
    Slot *slot = handle ? new_slot(c, capture, handle) : NULL;
    Shape shape = tensor_shape(input);
    Tensor *t = slot ? tensor_from_buffer(c, input->dtype, &shape, handle) : NULL;
    buffer_release(handle);
    if (!t) return NULL;
    slot->role = input->rank ? SLOT_INPUT : SLOT_SCRATCH;
    slot->needs_aligning = input->rank && array_is_aligned(&array);
    t->site = input->site;
    t->traced = CAPTURED;
    return t;
}

static void capture_free(Engine *engine) {
    executable_free(engine->capture->e);
    tensors_free(&engine->capture->stand_ins);
    mem_free(engine->capture);
    engine->capture = NULL;
    tracing.open &= ~(Levels)CAPTURED;
}

bool capture_begin(Ctx *c, const Tensors *inputs, size_t most_commands, Tensors *stand_ins) {
    static uint64_t captures;
    Capture *capture = c->engine->capture = mem_alloc(c, sizeof *capture);
    if (!capture) return false;
    *capture = (Capture){++captures, most_commands, .e = mem_zeroed(c, 1, sizeof(Executable))};
    bool ok = capture->e != NULL;
    for (size_t i = 0; ok && i < inputs->count; i++) {
        /* A constant is left one, so that the program can go on folding it. */
        Tensor *input = inputs->items[i];
        input = node_is_fixed(input) ? tensor_scalar(c, input->dtype, input->value)
                                     : tensor_retain(input);
        ok = input && tensors_add(c, &capture->stand_ins, stand_in(c, capture, input)) &&
             tensors_add(c, stand_ins, tensor_retain(capture->stand_ins.items[i]));
        tensor_release(input);
    }
    if (ok) tracing.open |= CAPTURED;
    if (!ok) capture_free(c->engine);
    return ok;
}

/* The slot that holds just the elements of `t`, and is no input; or NULL. */
static Slot *own_slot(Ctx *c, Capture *capture, Tensor *t) {
    Array array;
    if (!make_dense(c, t) || !as_array(c, t, &array)) return NULL;
    Slot *slot = read_slot(capture, array.buffer);
    return slot && array.buffer->writable && slot->size == node_bytes(t) ? slot : NULL;
}

static bool add_outcome(Ctx *c, Capture *capture, Tensor *t) {
    Outcome outcome = {t->dtype, tensor_shape(t), t->site, .input = 0};
    const Tensors *inputs = &capture->stand_ins;
    while (outcome.input < inputs->count && inputs->items[outcome.input] != t) outcome.input++;
    if (!node_is_captured(t) || !t->size) {
        outcome.fixed = t;
    } else if (outcome.input == inputs->count) {
        Slot *slot = own_slot(c, capture, t);
        Tensor *copy = slot || failed(c) ? NULL : tensor_unary(c, OP_copy, t);
        if (copy) slot = own_slot(c, capture, copy);
        tensor_release(copy);
        if (slot && t->rank) slot->role = SLOT_RESULT;
        if (slot) slot->last = SIZE_MAX;
        outcome.slot = slot;
    }
    Outcome *place = failed(c) ? NULL : APPEND(c, capture->e->outcomes);
    if (place) *place = outcome, tensor_retain(outcome.fixed);
    return place != NULL;
}

static bool add_outcomes(Ctx *c, Capture *capture, const Tensors *outputs) {
    Tensors varying = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < outputs->count; i++)
        ok = !node_is_captured(outputs->items[i]) ||
             tensors_add(c, &varying, tensor_retain(outputs->items[i]));
    ok = ok && tensor_keep_all(c, varying.items, varying.count);
    tensors_free(&varying);
    for (size_t i = 0; ok && i < outputs->count; i++)
        ok = add_outcome(c, capture, outputs->items[i]);
    return ok;
}

/* A result that must stream is left lazy, as the function gave it. */
static bool can_keep_all(const Tensors *outputs) {
    for (size_t i = 0; i < outputs->count; i++)
        if (node_is_captured(outputs->items[i]) && !can_keep(outputs->items[i])) return false;
    return true;
}

Executable *capture_end(Ctx *c, const Tensors *outputs) {
    Capture *capture = c->engine->capture;
    Executable *e = NULL;
    if (outputs && can_keep_all(outputs) && add_outcomes(c, capture, outputs) &&
        trace_is_capturing() && executable_lay_out(c, capture->e)) {
        e = capture->e;
        capture->e = NULL;
    }
    capture_free(c->engine);
    return e;
}
