/* inline.h: for the few functions whose callers need copies of their own. */
#pragma once

#define ALWAYS_INLINE static inline __attribute__((always_inline))
