/* mirror.h: a buffer's copy on a device, and what the host must do about it. */
#pragma once

#include "tensor/buffer.h"

typedef struct Mirror Mirror;

typedef struct {
    bool (*fetch)(Ctx *c, Mirror *mirror);
    void (*drop)(Mirror *mirror);
} MirrorKind;

struct Mirror {
    const MirrorKind *kind;
    Mirror *next;
    bool is_newer; /* than the host's bytes. It is then the only one */
};

static inline bool buffer_is_away(const Buffer *buffer) {
    const Mirror *mirror = buffer_owner(buffer)->mirrors;
    return mirror && mirror->is_newer;
}

/* Call before the host reads a buffer. */
static inline bool buffer_fetch(Ctx *c, const Buffer *buffer) {
    if (!buffer_is_away(buffer)) return true;
    Mirror *mirror = buffer_owner(buffer)->mirrors;
    mirror->is_newer = !mirror->kind->fetch(c, mirror);
    return !mirror->is_newer;
}

static inline void buffer_drop_mirrors(Buffer *owner) {
    for (Mirror *mirror; (mirror = owner->mirrors); mirror->kind->drop(mirror))
        owner->mirrors = mirror->next;
}

/* Call before the host writes to one. */
static inline bool buffer_claim(Ctx *c, const Buffer *buffer) {
    Buffer *owner = buffer_owner(buffer);
    if (!owner->mirrors && !owner->is_blank) return true;
    if (!buffer_fetch(c, owner)) return false;
    buffer_drop_mirrors(owner);
    owner->is_blank = false;
    return true;
}
