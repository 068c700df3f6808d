#include "plot/palette.h"

#include <math.h>

Rgb ink_colour(int ink) {
    static const Rgb inks[INKS] = {{40, 120, 215}, {240, 130, 25}, {45, 165, 80},   {220, 55, 60},
                                   {150, 95, 210}, {25, 180, 190}, {225, 110, 185}, {150, 140, 50}};
    return inks[ink % INKS];
}

static uint8_t srgb_byte(double light) {
    light = fmin(fmax(light, 0), 1);
    return (uint8_t)lround(
        255 * (light < 0.0031308 ? 12.92 * light : 1.055 * pow(light, 1 / 2.4) - 0.055));
}

/* A spiral through Ottosson's Oklab, with less chroma in the middle, where sRGB has little room. */
Rgb shade_colour(double fraction) {
    double lightness = 0.27 + 0.66 * fraction, hue = (305 - 203 * fraction) * M_PI / 180;
    double chroma =
        0.125 - 0.2 * fraction + 0.26 * fraction * fraction + 0.012 * sin(M_PI * fraction);
    double a = chroma * cos(hue), b = chroma * sin(hue);
    double l = pow(lightness + 0.3963377774 * a + 0.2158037573 * b, 3);
    double m = pow(lightness - 0.1055613458 * a - 0.0638541728 * b, 3);
    double s = pow(lightness - 0.0894841775 * a - 1.2914855480 * b, 3);
    return (Rgb){srgb_byte(4.0767416621 * l - 3.3077115913 * m + 0.2309699292 * s),
                 srgb_byte(-1.2684380046 * l + 2.6097574011 * m - 0.3413193965 * s),
                 srgb_byte(-0.0041960863 * l - 0.7034186147 * m + 1.7076147010 * s)};
}
