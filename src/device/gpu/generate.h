/* generate.h: the source of a fused kernel, and what it expects to be given.
 *
 * Its buffers are those of the steps that load, unpack and store, in their order; then `tallies` if
 * its rows are split, `carried` if it has a Carry, and `table` if that is too long for the words.
 * Its words are the Settings, and then the table, which holds:
 *   the bits of each constant;
 *   for the rows and then the columns, the size and gpu_divisor of each axis but the first;
 *   for each operand its offset, and for the rows and then the columns its strides: all of them if
 *   it is scattered, and else the last. */
#pragma once

#include "device/gpu/arrange.h"

typedef enum {
    FORM_MAP,
    FORM_TILED,   /* a map of several rows */
    FORM_SOLO,    /* a thread folds a row */
    FORM_TEAM,    /* several in one group do */
    FORM_SPLIT,   /* groups fold parts of a row, and a second run of the kernel merges those */
    FORM_CARRIED, /* the same, but there may be one part */
} Form;

typedef enum {
    SET_LENGTH, /* of a row; in parts, when merging */
    SET_ROWS,
    SET_LANE_BITS,
    SET_WIDTH_BITS,
    SET_BLOCKS,
    SET_PART_LENGTH,
    SET_STAGE,
    SET_DONE, /* these two are the Carry's */
    SET_LAST,
    SETTINGS
} Setting;

typedef enum { STAGE_WHOLE, STAGE_PARTS, STAGE_MERGE } Stage;

/* All that the source depends on besides the steps. No padding, so it compares as bytes. */
typedef struct {
    uint32_t scattered[SPACES];
    uint8_t ranks[SPACES], form;
    uint8_t depth; /* a thread loads so many columns before it works on any */
    uint8_t index_type, has_long_table, operand_count, constant_count;
} Variant;

static inline int settings_of(Form form) { return form == FORM_MAP ? 1 : SETTINGS; }

/* For mem_free. */
char *generate_source(Ctx *c, const Kernel *kernel, const Variant *variant);
