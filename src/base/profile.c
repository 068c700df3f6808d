#include "base/profile.h"

#include "base/memory.h"

static ProfileEntry *slot_for(const Profile *profile, uint32_t source, uint32_t offset) {
    uint64_t hash = ((uint64_t)source << 32 | offset) * 0x9e3779b97f4a7c15;
    for (size_t at = hash >> 32;; at++) {
        ProfileEntry *entry = &profile->entries[at & (profile->capacity - 1)];
        if (!entry->source || (entry->source == source && entry->offset == offset)) return entry;
    }
}

/* Measuring must not fail the run, so this keeps its error to itself. */
static bool grow(Profile *profile) {
    Profile old = *profile;
    size_t capacity = old.capacity ? 2 * old.capacity : 64;
    ProfileEntry *entries = mem_zeroed(&(Ctx){0}, capacity, sizeof *entries);
    if (!entries) return false;
    profile->entries = entries;
    profile->capacity = capacity;
    for (size_t i = 0; i < old.capacity; i++) {
        ProfileEntry entry = old.entries[i];
        if (entry.source) *slot_for(profile, entry.source, entry.offset) = entry;
    }
    mem_free(old.entries);
    return true;
}

static void charge(Profile *profile, Span span, double seconds) {
    if (!span.source || (2 * profile->count >= profile->capacity && !grow(profile))) {
        profile->placeless += seconds;
        return;
    }
    ProfileEntry *entry = slot_for(profile, span.source, span.focus);
    profile->count += !entry->source;
    *entry = (ProfileEntry){span.source, span.focus, entry->seconds + seconds};
}

static double lap(Profile *profile) {
    double before = profile->since;
    profile->since = profile->clock();
    return profile->since - before;
}

Span profile_switch(Profile *profile, Span place) {
    Span left = profile->place;
    charge(profile, left, lap(profile));
    profile->place = place;
    return left;
}

void profile_share_out(Profile *profile, const Share *shares, int count) {
    double total = 0;
    for (int i = 0; i < count; i++) total += shares[i].weight;
    if (total <= 0) return;
    double rate = lap(profile) / total;
    for (int i = 0; i < count; i++) charge(profile, shares[i].span, rate * shares[i].weight);
}

void profile_resume(Profile *profile) {
    if (profile) lap(profile);
}

void profile_free(Profile *profile) { mem_free(profile->entries); }
