/* report.h: what each peer tells the others after a stage, and what --explain makes of that. */
#pragma once

#include <stdio.h>

#include "plan/cluster/stage.h"

/* All in bytes. */
typedef struct {
    uint64_t kept;      /* its shard of the result */
    uint64_t read;      /* of files, if the stage is being explained */
    uint64_t exchanged; /* sent for others' parts: halos, and rows that change hands */
    uint64_t merged;    /* sent for the result */
} Report;

/* Finds `read` from this peer's parts. */
bool report_reading(Ctx *c, const Stage *stage, Report *report);

/* Before and after the leader's own kernels. */
void report_plan(FILE *out, const Stage *stage);
void report_outcome(FILE *out, const Stage *stage, const Report *reports, size_t broadcast);
