/* paging.h: reading arrays that lie in mapped files without keeping more pages than is allowed. */
#pragma once

#include "device/device.h"

/* The bytes that must be brought in to read an array, if they come `granule` at a time. */
double paging_spread(const Layout *layout, DType dtype, size_t granule);

/* Tells the pager that an array has been read. */
void paging_note(const Array *array);
void paging_note_launch(const Program *program, const Launch *launch);

/* Whether to read all of an array at once would keep too many pages. */
bool paging_is_needed(const Array *array);

/* Moves an array that is scattered over its file into memory, a run at a time. It keeps the order
 * of its axes, so the copy never jumps about. `array->buffer` is then the caller's to release. */
bool paging_pack(Ctx *c, Array *array);

/* A gather, in the same way, of indices that have been checked. */
bool paging_gather(Ctx *c, Buffer *out, const Selection *from);
