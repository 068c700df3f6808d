/* cache.h: compiled programs, found again by their structure. A loop compiles once. */
#pragma once

#include "device/device.h"

enum { CACHE_SLOTS = 512 };

typedef struct {
    Kernel *slots[CACHE_SLOTS]; /* a newcomer evicts what shares its hash */
} PlanCache;

/* Borrowed until the next call. *fresh says whether it had to be compiled. */
Kernel *cache_find(Ctx *c, PlanCache *cache, const Device *device, const Program *program,
                   bool *fresh);

void cache_clear(PlanCache *cache);
