/* argsort.h: what topk borrows of argsort. */
#pragma once

#include "device/cpu/keys.h"

/* The bytes of `stage` for each element. */
enum { ARGSORT_STAGE = 8 };

/* Writes the stable order of each line in a tile of whole lines. */
void argsort_tile(const Lines *lines, Tile tile, int64_t *places, char *stage);

/* The same for one long line, on all the threads. */
bool argsort_long_line(Ctx *c, const Lines *lines, int64_t line, int64_t *places);

/* Reorders `count` places of a line by their keys, and those with equal keys by themselves. */
void argsort_places(const Lines *lines, Line line, int64_t *places, int64_t count);
