#include "device/gpu/routines.h"

static GpuRoutine *const runners[ROUTINE_COUNT] = {
    [ROUTINE_window_sum] = gpu_window,
    [ROUTINE_window_spread] = gpu_window,
    [ROUTINE_window_weights] = gpu_window,
    [ROUTINE_window_max] = gpu_window,
    [ROUTINE_window_argmax] = gpu_window,
    [ROUTINE_window_route] = gpu_window,
    [ROUTINE_attention] = gpu_attention,
    [ROUTINE_attention_back] = gpu_attention_back,
    [ROUTINE_convolve] = gpu_convolve,
    [ROUTINE_convolve_transposed] = gpu_convolve,
    [ROUTINE_convolve_weights] = gpu_convolve_weights,
    [ROUTINE_sort] = gpu_order,
    [ROUTINE_argsort] = gpu_order,
    [ROUTINE_topk] = gpu_order,
    [ROUTINE_partition] = gpu_order,
    [ROUTINE_select] = gpu_order,
    [ROUTINE_search] = gpu_search,
    [ROUTINE_resample] = gpu_resample,
    [ROUTINE_sparse_gather] = gpu_sparse_gather,
};

bool gpu_has_routine(const Work *work) { return runners[work->routine.id] != NULL; }

bool gpu_routine(Ctx *c, Gpu *gpu, const Command *command) {
    Work work = command_work(command);
    return runners[work.routine.id](c, gpu, &work);
}
