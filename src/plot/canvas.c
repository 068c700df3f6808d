#include "plot/canvas.h"

#include <math.h>

static int greater(int a, int b) { return a > b ? a : b; }
static int lesser(int a, int b) { return a < b ? a : b; }

static Rect overlap(Rect a, Rect b) {
    int x = greater(a.x, b.x), y = greater(a.y, b.y);
    return (Rect){x, y, lesser(a.x + a.width, b.x + b.width) - x,
                  lesser(a.y + a.height, b.y + b.height) - y};
}

void canvas_fill(Canvas *canvas, Rect r, Rgb colour) {
    r = overlap(r, (Rect){0, 0, canvas->width, canvas->height});
    for (int y = r.y; y < r.y + r.height; y++)
        for (int x = r.x; x < r.x + r.width; x++) canvas->pixels[y * canvas->width + x] = colour;
}

void stencil_stroke(Stencil *s, float x0, float y0, float x1, float y1, float radius) {
    float reach = radius + 0.5F, dx = x1 - x0, dy = y1 - y0, length = dx * dx + dy * dy;
    int left = (int)ceilf(fminf(x0, x1) - reach), top = (int)ceilf(fminf(y0, y1) - reach);
    Rect r = overlap(s->area, (Rect){left, top, (int)(fmaxf(x0, x1) + reach) - left + 1,
                                     (int)(fmaxf(y0, y1) + reach) - top + 1});
    for (int y = r.y; y < r.y + r.height; y++)
        for (int x = r.x; x < r.x + r.width; x++) {
            uint8_t *cover = &s->cover[(y - s->area.y) * s->area.width + x - s->area.x];
            if (*cover == UINT8_MAX) continue;
            float u = (float)x - x0, v = (float)y - y0;
            float along = length > 0 ? fminf(fmaxf((u * dx + v * dy) / length, 0), 1) : 0;
            u -= along * dx;
            v -= along * dy;
            int depth = (int)((reach - sqrtf(u * u + v * v)) * UINT8_MAX);
            *cover = (uint8_t)greater(*cover, lesser(depth, UINT8_MAX));
        }
}

void canvas_paint(Canvas *canvas, Stencil *s, Rgb colour) {
    uint8_t *cover = s->cover;
    for (int y = s->area.y; y < s->area.y + s->area.height; y++)
        for (int x = s->area.x; x < s->area.x + s->area.width; x++, *cover++ = 0) {
            if (!*cover || x < 0 || x >= canvas->width || y < 0 || y >= canvas->height) continue;
            Rgb *pixel = &canvas->pixels[y * canvas->width + x];
            *pixel = rgb_mix(*pixel, colour, (float)*cover / UINT8_MAX);
        }
}
