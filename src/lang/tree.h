/* tree.h: a tree is a value with all that its tuples and records hold. */
#pragma once

#include "lang/value.h"
#include "tensor/tensors.h"

/* Adds the arrays of a tree to a list, in order: those that its sparse matrices are made of too. */
bool tree_arrays(Ctx *c, Value tree, Tensors *arrays);

/* A tree of the same form, with what `change` gives for each of its leaves, in order. */
typedef Value Change(Ctx *c, void *state, Value leaf);
Value tree_change(Ctx *c, Value tree, Change *change, void *state);

/* A sparse matrix is a leaf. This gives one with `change` made to each of its parts. */
Value sparse_change(Ctx *c, Value s, Change *change, void *state);

/* A tree like this one, with `arrays` in place of its own. */
Value tree_with_arrays(Ctx *c, Value tree, Tensor *const *arrays);
