#include "device/cpu/bypass.h"

#include <string.h>

#ifdef __x86_64__
#include <emmintrin.h>

static void bypass_line(char *to, const char *from) {
#pragma GCC unroll 4
    for (size_t at = 0; at < CACHE_LINE; at += sizeof(__m128i))
        _mm_stream_si128((__m128i *)(to + at), _mm_loadu_si128((const __m128i *)(from + at)));
}

void bypass_end(void) { _mm_sfence(); }

#else

static void bypass_line(char *to, const char *from) { memcpy(to, from, CACHE_LINE); }

void bypass_end(void) {}

#endif

void bypass_copy(char *to, const char *from, size_t size, const char *ahead) {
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
