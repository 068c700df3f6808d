/* numeral.h: numbers as they are written in text files. */
#pragma once

#include "io/place.h"
#include "tensor/tensor.h"

/* What a piece of text has proved to be. These are bits, so that a set describes a column. */
typedef enum {
    SAW_BOOL = 1 << 0,
    SAW_INTEGER = 1 << 1,
    SAW_HUGE = 1 << 2, /* an integer beyond i64 */
    SAW_REAL = 1 << 3,
    SAW_COMPLEX = 1 << 4,
    SAW_MISSING = 1 << 5, /* NA or null */
    SAW_EMPTY = 1 << 6,
    SAW_WORD = 1 << 7,
    SAW_NUMBER = SAW_BOOL | SAW_INTEGER | SAW_HUGE | SAW_REAL | SAW_COMPLEX,
} Saw;

typedef struct {
    Saw saw;
    bool exact; /* it is written as an integer, whose `magnitude` has all its digits */
    uint64_t magnitude;
    double real, imag;
    Bytes mantissa;    /* its digits, if it is real */
    const char *point; /* its decimal point or comma, if it has one */
} Numeral;

Numeral numeral_of_bool(bool truth);
Numeral numeral_absent(Saw saw); /* NaN */

/* Reads the number that `text` starts with, correctly rounded, and gives its end; NULL if there is
 * none. It knows nan and inf, Fortran's exponents and, if asked, decimal commas. */
const char *numeral_scan(Bytes text, bool decimal_comma, Numeral *n);

/* The same for 1+2j, 2j and (1+2j). */
const char *numeral_scan_complex(Bytes text, Numeral *n);

/* The dtype for all the numbers of a set: bool, i64, the default float or c128. */
DType numerals_dtype(unsigned saw);

/* Numbers are gathered in this type, of 8 bytes or 16, and converted to `dtype` lazily. */
DType numeral_carrier(DType dtype);

/* Stores `n` in the carrier of `dtype`. False, with no error set, if `dtype` cannot hold it. */
bool numeral_store(const Numeral *n, DType dtype, void *slot);

/* Says why that failed. Always false. */
bool refuse_numeral(Ctx *c, const Numeral *n, DType dtype, const Citation *cited);

/* Whether `value` lies halfway between two of a narrower float type. Rounding it again could then
 * go the other way than rounding its text would, which numeral_store sees to. */
bool numeral_is_tie(double value, DType dtype);

/* The largest magnitude that an integer or bool type holds with that sign. */
uint64_t numeral_limit(DType dtype, bool negative);
