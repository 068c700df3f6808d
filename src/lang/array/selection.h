/* selection.h: an index expression, resolved against the array that it indexes.
 * Slices, new axes and plain integers make a view. Arrays then pick from axes of that view; as in
 * NumPy, integers that stand beside arrays pick too. */
#pragma once

#include "lang/value.h"

typedef struct {
    Tensor *by; /* integers, for one axis, or a mask for as many as it has */
    int axis;   /* of the view */
} Pick;

typedef struct {
    Layout view;
    int count;
    Pick picks[MAX_RANK];
    bool apart; /* other items stand between the picks, so what they pick comes first */
} Selection;

/* Call selection_free afterwards, whether or not it succeeds. */
bool selection_resolve(Ctx *c, Selection *s, const Tensor *t, const Value *items, size_t count);
void selection_free(Selection *s);

/* Whether resolving sees that such indices are in range, rather than leave it to the engine. */
bool selection_checks(const Ctx *c, const Tensor *indices);

/* The mask, if one mask does all the picking. */
Tensor *selection_mask(const Selection *s);

/* Rearranges the view so that the picks are integers on neighbouring axes, as tensor_gather and
 * tensor_scatter want them, and lends them in `indices`. This computes the masks. */
bool selection_line_up(Ctx *c, Selection *s, Tensor **indices);
