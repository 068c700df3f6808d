/* trial.h: computes one thing on the CPU and on the device, and keeps the score of its family. */
#pragma once

#include "cli/self_test/subject.h"
#include "tensor/tensor.h"

typedef struct {
    Ctx *c;
    Subject *subject;
    int passed, skipped, failures;
    double worst; /* in units in the last place */
    Text faults;  /* a line or two for each of the first failures */
} Score;

typedef struct {
    DType dtype;
    Shape shape;
    Text bytes;
    Error error; /* instead of those */
} Outcome;

typedef struct {
    Outcome expected, found;
} Trial;

/* Calls `make` once for each side, and computes what it gives. An error there is that side's
 * outcome. False after an interrupt, or if the device ran nothing, which counts as a failure. */
typedef Tensor *Make(Ctx *c, const void *state);
bool trial_run(Score *score, Trial *trial, const char *name, Make *make, const void *state);
void trial_free(Trial *trial);

typedef struct {
    double ulps;
    double least; /* the errors of smaller results are measured as if they were this large */
} Tolerance;

/* These count a pass or a failure. The first compares `count` elements; negative stands for all. */
void trial_compare(Score *score, const Trial *trial, const char *name, Tolerance tolerance,
                   int64_t first, int64_t count);
void trial_compare_errors(Score *score, const Trial *trial, const char *name);
