/* ring.h: a circular list through the things that it lists, oldest first. Its head is a Ring that
 * starts out pointing at itself. */
#pragma once

#include <stddef.h>

typedef struct Ring {
    struct Ring *before, *after;
} Ring;

#define RING_MEMBER(ring, Type, field) ((Type *)((char *)(ring)-offsetof(Type, field)))

static inline void ring_join(Ring *member, Ring *head) {
    *member = (Ring){head->before, head};
    head->before->after = member;
    head->before = member;
}

/* Does nothing to one that is in no ring. */
static inline void ring_leave(Ring *member) {
    if (!member->after) return;
    member->before->after = member->after;
    member->after->before = member->before;
    member->after = NULL;
}
