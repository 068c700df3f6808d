/* tensors.h: a list that holds its tensors. An item may be NULL. */
#pragma once

#include "tensor/tensor.h"

typedef struct {
    Tensor **items;
    size_t count, capacity;
} Tensors;

/* Takes `t`, and fails if it is NULL. */
bool tensors_add(Ctx *c, Tensors *list, Tensor *t);

/* Makes an empty list `count` NULLs. */
bool tensors_blank(Ctx *c, Tensors *list, size_t count);

void tensors_free(Tensors *list); /* and leaves it empty */
