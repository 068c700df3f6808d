/* picker.h: what gather and scatter share. The array is seen as [outer, picked, inner], and a
 * batch of indices becomes checked offsets. */
#pragma once

#include "device/command.h"
#include "device/cpu/transfer.h"

enum { BATCH = 512 };

typedef struct {
    const Selection *selection;
    char *base;
    int64_t size;
    Layout outer, inner;
    int64_t outer_count, picks, inner_count;
} Picker;

void picker_init(Picker *p, const Selection *s);

/* In elements, for up to a BATCH of picks. False if an index is out of range. */
bool picker_offsets(const Picker *p, int64_t first, int count, int64_t *offsets);

/* Whether gather_elements can do this gather: the last index alone varies along long runs, and
 * picks single elements from a short, dense line. */
bool picks_elements(const Picker *p);
bool gather_elements(Ctx *c, Buffer *out, const Picker *p);
