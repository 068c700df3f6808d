/* routines.h: the routines that have kernels. The CPU does the others. */
#pragma once

#include "device/gpu/gpu.h"
#include "device/work.h"

typedef bool GpuRoutine(Ctx *c, Gpu *gpu, const Work *work);

GpuRoutine gpu_window;
GpuRoutine gpu_attention, gpu_attention_back;
GpuRoutine gpu_convolve, gpu_convolve_weights;
GpuRoutine gpu_resample;
GpuRoutine gpu_sparse_gather;
GpuRoutine gpu_order, gpu_search;
