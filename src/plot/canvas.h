/* canvas.h: draws on pixels, with smooth edges. What falls outside is dropped.
 * The centre of a pixel has whole coordinates, and y runs downwards. */
#pragma once

#include "plot/palette.h"

typedef struct {
    int width, height;
    Rgb *pixels;
} Canvas;

typedef struct {
    int x, y, width, height;
} Rect;

void canvas_fill(Canvas *canvas, Rect r, Rgb colour);

/* A shape is gathered in a stencil, a byte of coverage for each pixel, and then painted. So where
 * its parts overlap they are no darker. */
typedef struct {
    Rect area;
    uint8_t *cover;
} Stencil;

/* Adds all that is within `radius` of the line between two points, which may be the same. */
void stencil_stroke(Stencil *s, float x0, float y0, float x1, float y1, float radius);

/* Leaves the stencil empty. */
void canvas_paint(Canvas *canvas, Stencil *s, Rgb colour);
