/* font.h: a small font of strokes, for the labels of pictures.
 * It has ASCII and a few signs. Latin letters lose their accents, and the rest are boxes. */
#pragma once

#include <stdbool.h>

#include "plot/canvas.h"

enum { CAPITAL_HEIGHT = 10, DIGIT_WIDTH = 8, LINE_HEIGHT = 18, MAX_ZOOM = 6 }; /* at a zoom of 1 */

typedef struct {
    Rgb colour;
    int zoom;
    bool is_bold;
    bool runs_upwards;
    int room; /* a text that is longer ends in dots */
} Lettering;

int font_width(const char *text, Lettering how);

/* The capitals start at (x, y), which is their top left as they are read. */
void font_draw(Canvas *canvas, int x, int y, const char *text, Lettering how);
