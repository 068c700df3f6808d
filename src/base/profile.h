/* profile.h: an account of where in the program the time goes.
 * One place at a time is being charged, so the entries add up to the time that has passed. Time
 * that belongs to no place goes to the span in no source. For the main thread only. */
#pragma once

#include "base/context.h"

typedef struct {
    uint32_t source, offset; /* of a span's focus */
    double seconds;
} ProfileEntry;

/* Start from {.clock = clock_seconds}, then call profile_resume. */
typedef struct Profile {
    double (*clock)(void);
    double since; /* the time up to which the account is made up */
    Span place;
    double placeless;
    ProfileEntry *entries; /* a hash table; a free slot is in no source */
    size_t count, capacity;
} Profile;

/* A part in some work that several places have asked for. */
typedef struct {
    Span span;
    double weight;
} Share;

/* Charges the time so far to the present place, and moves to another. Gives the place it left. */
Span profile_switch(Profile *profile, Span place);

/* The same, if the run is being profiled. */
static inline Span profile_move(const Ctx *c, Span place) {
    return c->profile ? profile_switch(c->profile, place) : place;
}

/* Charges the time since the last move to these instead, in proportion to their weights. */
void profile_share_out(Profile *profile, const Share *shares, int count);

/* Charges nobody for the time since the last move. `profile` may be NULL. */
void profile_resume(Profile *profile);

void profile_free(Profile *profile);
