/* processor.h: what the CPU's loops assume of the processor, and what they ask it. */
#pragma once

#include <stdbool.h>

enum { CACHE_LINE = 64 };

#ifdef __x86_64__

/* The C library has asked already. To ask again takes a virtual machine a tenth of a short run. */
#if __has_include(<sys/platform/x86.h>)
#include <sys/platform/x86.h>
#define PROCESSOR_HAS(feature, name) CPU_FEATURE_ACTIVE(feature)
#else
#define PROCESSOR_HAS(feature, name) __builtin_cpu_supports(name)
#endif

static inline bool processor_has_avx2(void) {
    return PROCESSOR_HAS(AVX2, "avx2") && PROCESSOR_HAS(FMA, "fma");
}

/* Every processor with these two has F and VL as well. glibc's test of VL overflows an int. */
static inline bool processor_has_avx512(void) {
    return PROCESSOR_HAS(AVX512BW, "avx512bw") && PROCESSOR_HAS(AVX512DQ, "avx512dq");
}

/* No other maker has this extension. */
static inline bool processor_is_amd(void) { return PROCESSOR_HAS(SSE4A, "sse4a"); }

/* Its tuning was measured on Zen 5, and that of the others on Zen 3 and Ice Lake. */
static inline bool processor_is_late_zen(void) {
    return processor_is_amd() && processor_has_avx512();
}

#else

static inline bool processor_is_late_zen(void) { return false; }

#endif
