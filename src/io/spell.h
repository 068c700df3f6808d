/* spell.h: long runs of numbers as text. Threads spell a batch, which is then written in order. */
#pragma once

#include "io/output.h"
#include "tensor/number_text.h"

/* Puts items [first, first + count) at `out`, and gives the end. It runs on any thread. */
typedef char *Speller(const void *job, size_t first, size_t count, char *out);

/* `room` is the most that spelling one item may touch. */
bool spell_items(Ctx *c, Output *out, size_t count, size_t room, Speller *speller, const void *job);

/* The elements of an array as lines of `width` numbers. */
typedef struct {
    Output *out;
    DType dtype;
    char delimiter;
    int64_t width, column;
    Bytes label; /* starts each line */
} NumberRows;

/* An ElementSink, whose state is a NumberRows. */
bool spell_rows(Ctx *c, void *rows, const void *bytes, size_t size);
