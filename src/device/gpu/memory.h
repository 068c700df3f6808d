/* memory.h: where arrays lie on a card.
 *
 * A writable buffer has at most one mirror, of all of it, which lasts until the buffer dies or the
 * host writes to it. So results stay on the card, and come back only if the host reads them. A
 * mapped file has mirrors of the stretches that have been needed; those are given up, least lately
 * used first, so that a file larger than the card streams through it. */
#pragma once

#include "device/gpu/gpu.h"

/* Borrowed until memory_trim. *offset stands for array->layout.offset there. */
Memory *memory_of(Ctx *c, Gpu *gpu, const Array *array, bool written, int64_t *offset);

/* Call once what has been borrowed is in the queue. */
void memory_trim(Gpu *gpu);

/* Gives back all that no buffer needs. */
void memory_drain(Gpu *gpu);
