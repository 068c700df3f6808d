/* palette.h: the colours of figures. */
#pragma once

#include <stdint.h>

typedef struct {
    uint8_t r, g, b;
} Rgb;

/* Series take these in turn. They show on white and on black. */
enum { INKS = 8 };
Rgb ink_colour(int ink);

/* The scale of a heat map, from violet at 0 to yellow at 1. Equal steps look about equal, and
 * lightness rises evenly, so that it can be read in grey and with any colour blindness. */
Rgb shade_colour(double fraction);

/* `a`, moved by that fraction of the way to `b`. */
static inline Rgb rgb_mix(Rgb a, Rgb b, float t) {
    return (Rgb){(uint8_t)(a.r + (b.r - a.r) * t + 0.5F), (uint8_t)(a.g + (b.g - a.g) * t + 0.5F),
                 (uint8_t)(a.b + (b.b - a.b) * t + 0.5F)};
}
