/* engine.h: computes lazy tensors.
 * An error is reported at the span of the node that caused it. After an error or an interrupt
 * every tensor still stands for the same value, and can be computed again. */
#pragma once

#include <stdio.h>

#include "tensor/tensor.h"

/* Sets c->engine. `explain`, unless NULL, gets a description of each kernel as it runs. */
bool engine_start(Ctx *c, FILE *explain);

/* Abandons any work in the background. Frees the plan cache, the buffer pool and the threads. */
void engine_stop(Ctx *c);

/* Work that a device cannot do goes to the CPU, at first with a note, or else it fails. */
typedef enum { FALLBACK_NOTED, FALLBACK_SILENT, FALLBACK_REFUSED } Fallback;

/* Makes the named device the one for arrays that have not been put on any. At first that is the
 * CPU. */
bool engine_choose(Ctx *c, const char *name, Fallback fallback);

/* The same, with the fallback as it was. */
bool engine_switch(Ctx *c, const char *name);

/* Replaces the stream that engine_start was given, and gives the old one. Kernels count anew. */
FILE *engine_explain_to(Ctx *c, FILE *explain);

/* The named device, opened; or NULL. */
const Site *engine_find_site(Ctx *c, const char *name);

/* Where a tensor is. NULL stands for one that has not been put anywhere. */
const Site *engine_site_of(const Ctx *c, const Tensor *t);

/* Refuses a tensor whose dtype the device lacks. */
bool engine_supports(Ctx *c, const Tensor *t);

/* Computes `t` now. A view of stored data stays a view. */
bool tensor_compute(Ctx *c, Tensor *t);

/* The same for one that the host is not about to read: in a cluster it may stay split. */
bool tensor_store(Ctx *c, Tensor *t);

/* The same for an array that is to be kept: a packed type is stored packed. */
bool tensor_keep(Ctx *c, Tensor *t);

/* The same for several, which it reorders. One kernel stores as many of them as it passes. */
bool tensor_keep_all(Ctx *c, Tensor **tensors, size_t count);

/* The elements in row-major order, aligned, in host memory. They are valid until `t` is
 * released or the engine next computes something. */
const void *tensor_elements(Ctx *c, Tensor *t);

/* The value of a tensor that has one element. */
bool tensor_item(Ctx *c, Tensor *t, Scalar *value);

/* Hands the elements to `sink` in row-major order, in pieces of whole elements that may be
 * unaligned. Where it can, it computes a piece at a time and never holds the whole of `t`.
 * The sink may be called while the next piece is computed, so it must not use the engine, nor
 * any context but the one that it is given. */
typedef bool Sink(Ctx *c, void *state, const void *bytes, size_t size);
bool tensor_stream(Ctx *c, Tensor *t, Sink *sink, void *state);

/* The same, taking `t`. If that was the last reference, input that only `t` needs is not kept. */
bool tensor_drain(Ctx *c, Tensor *t, Sink *sink, void *state);

/* t[mask], for a bool mask over leading axes. Computes the mask, to find the result's length. */
Tensor *tensor_filter(Ctx *c, Tensor *t, Tensor *mask);

/* Call on each tensor that a program gets to hold. It folds arithmetic on single known elements
 * into constants and bounds the pending graph, so that any loop runs in constant memory. */
bool tensor_settle(Ctx *c, Tensor *t);
