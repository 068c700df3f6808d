/* standin.h: what the stand-ins for libcuda and cuBLAS share.
 *
 * They take the place of NVIDIA's libraries through LD_LIBRARY_PATH, and are built against NVIDIA's
 * headers. A stream does its work only when it is waited for, so a missing wait shows as wrong
 * data. A call that breaks a rule of the API ends the process. Kernels that come as PTX run on the
 * processor (see ptx.py); a cubin loads, and cannot be launched. These variables steer them:
 *
 *     STANDIN_CARDS     each card's capability. The default, 99, is unknown to NVRTC, and gets PTX
 *     STANDIN_VERSION   the driver's, as 12040
 *     STANDIN_MEMORY    a card's bytes
 *     STANDIN_NO_POOLS  if set, there is no stream-ordered allocator
 *     STANDIN_FAIL      "cuMemAlloc 2 1": the 1st call of that fails with status 2. With "kernel",
 *                       a kernel fails as it runs, which ruins its context
 *     STANDIN_LOG       a file that gets the name of each call */
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stddef.h>

_Noreturn void standin_complain(const char *function, const char *rule);
#define REQUIRE(rule) ((rule) ? (void)0 : standin_complain(__func__, #rule))

/* Logs a call, and gives the failure that is due, if any. */
unsigned standin_call(const char *function);
#define CALL()                                     \
    do {                                           \
        unsigned failure = standin_call(__func__); \
        if (failure) return failure;               \
    } while (0)

/* Whether these bytes lie in one allocation of the current card. */
bool standin_is_on_card(CUdeviceptr start, size_t size);

/* Queues work, which gets a copy of `data`. A status that is not 0 ruins the context. */
typedef CUresult Work(void *data);
CUresult standin_queue(CUstream stream, Work *work, const void *data, size_t size);

/* The rest is libcuda's own. */

struct CUctx_st {
    int index, users, objects;
    size_t allocated;
    CUresult fault;
    CUstream stream; /* one is all that the stand-in has */
};

CUcontext standin_context(void); /* the current one, which there must be */
long standin_setting(const char *variable, long otherwise);
void *standin_new(size_t size); /* an object of the current context, zeroed */
void standin_delete(void *object);
bool standin_is_idle(void);
size_t standin_memory(void);
