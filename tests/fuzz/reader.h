/* reader.h: loads the same bytes from a mapped file and from a pipe, one of them on a tight budget,
 * and computes all that they hold. Both must give the same values, or both an error. */
#pragma once

#include "io/format.h"
#include "trial.h"

#define READ_AS(type) .has_dtype = true, .dtype = (type)

/* The first byte of `data` picks how the rest is read: as the command line does, or by `load` in
 * one of the `ways`. What `accepts` turns down is left to the target of another format. */
int fuzz_reader(const uint8_t *data, size_t size, bool (*accepts)(Bytes file),
                const ReadOptions *ways, size_t way_count);
