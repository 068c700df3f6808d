/* signature.h: all that a call can depend on: its function, its arguments, what they have captured,
 * and the top-level variables that their code reads. Two calls with equal keys differ only in the
 * elements of their arrays. A key holds no references. */
#pragma once

#include "lang/call.h"
#include "tensor/tensors.h"

/* Start from {0}. */
typedef struct {
    Text key;
    Tensors arrays;
    Symbol **symbols;
    size_t symbol_count, symbol_capacity;
} Signature;

/* False after an error, or with none if the call cannot be signed. */
bool signature_take(Interp *interp, Signature *s, Value function, const Arguments *args);

/* Makes the call that has just been signed, with other arrays in place of the signature's. */
Value signature_call(Interp *interp, const Signature *s, Tensor *const *arrays, Value function,
                     const Arguments *args);

void signature_clear(Signature *s); /* keeps the memory, for the next */
void signature_free(Signature *s);
