/* pipelines.h: compiled kernels, found again by their source: in memory, and then on disk. */
#pragma once

#include "device/gpu/gpu.h"

/* Borrowed until the next call. */
Pipeline *pipeline_for(Ctx *c, Gpu *gpu, const char *source, int word_count);

void pipelines_free(Gpu *gpu);
