/* defaults.h: for a device without f64. */
#pragma once

/* From here on f32 and c64 are the default types, and promotion gives f64 or c128 only if an
 * operand is one of those. */
void dtype_avoid_f64(void);
