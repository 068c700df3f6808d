/* bypass.h: writes a result that is too large for the caches straight to memory.
 * An ordinary store first reads its line, so a cheap map would move three lines for two. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "device/cpu/processor.h"

#if defined(__x86_64__)
#include <emmintrin.h>

enum { CAN_BYPASS = 1 };

static inline void bypass_line(char *to, const char *from) {
#pragma GCC unroll 4
    for (size_t at = 0; at < CACHE_LINE; at += sizeof(__m128i))
        _mm_stream_si128((__m128i *)(to + at), _mm_loadu_si128((const __m128i *)(from + at)));
}

/* On earlier Zens, a map of up to 16 MiB is faster by way of the last cache. */
static inline int64_t bypass_least_for_map(void) {
    return processor_is_amd() && !processor_is_late_zen() ? 20 << 20 : 0;
}

/* Must come before another thread reads what was written. */
static inline void bypass_end(void) { _mm_sfence(); }

#else /* an arm64 core notices such writes by itself */

enum { CAN_BYPASS = 0 };

static inline void bypass_line(char *to, const char *from) { memcpy(to, from, CACHE_LINE); }
static inline int64_t bypass_least_for_map(void) { return 0; }
static inline void bypass_end(void) {}

#endif

/* Only whole lines go past the caches. Meanwhile it fetches as many from `ahead`, so that memory
 * is read and written at once. */
static inline void bypass_copy(char *to, const char *from, size_t size, const char *ahead) {
    size_t done = -(uintptr_t)to % CACHE_LINE;
    if (done > size) done = size;
    if ((uintptr_t)(to + size) % CACHE_LINE) __builtin_prefetch(to + size, 1);
    memcpy(to, from, done);
    for (; done + CACHE_LINE <= size; done += CACHE_LINE) {
        __builtin_prefetch(ahead + done, 0, 2);
        bypass_line(to + done, from + done);
    }
    memcpy(to + done, from + done, size - done);
}
