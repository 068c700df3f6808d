/* bypass.h: writes a result that is too large for the caches straight to memory.
 * An ordinary store first reads its line, so a cheap map would move three lines for two. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "device/cpu/processor.h"

#ifdef __x86_64__
enum { CAN_BYPASS = 1 };

/* AMD's last cache is so quick that a map of up to 16 MiB is faster by way of it. */
static inline int64_t bypass_least_for_map(void) { return processor_is_amd() ? 20 << 20 : 0; }
#else /* an arm64 core notices such writes by itself */
enum { CAN_BYPASS = 0 };

static inline int64_t bypass_least_for_map(void) { return 0; }
#endif

/* Only whole lines go past the caches. Meanwhile it fetches as many from `ahead`, so that memory
 * is read and written at once. */
void bypass_copy(char *to, const char *from, size_t size, const char *ahead);

/* Must come before another thread reads what was written. */
void bypass_end(void);
