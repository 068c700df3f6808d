/* context.c: the stand-in's cards, contexts, streams and events. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "standin.h"

typedef struct Task {
    struct Task *next;
    Work *work;
    max_align_t data[];
} Task;

struct CUstream_st {
    Task *first, **end;
    long queued, done;
};

struct CUevent_st {
    CUcontext context;
    long after; /* so many tasks */
};

enum { MOST_CARDS = 4 };
static struct CUctx_st contexts[MOST_CARDS];
static int capabilities[MOST_CARDS], card_count;
static _Thread_local CUcontext current;

void standin_complain(const char *function, const char *rule) {
    fprintf(stderr, "stand-in: %s requires %s\n", function, rule);
    abort();
}

long standin_setting(const char *variable, long otherwise) {
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 10) : otherwise;
}

unsigned standin_call(const char *function) {
    static long calls;
    size_t length = strcspn(function, "_");
    const char *log = getenv("STANDIN_LOG"), *failure = getenv("STANDIN_FAIL");
    FILE *file = log ? fopen(log, "a") : NULL;
    if (file) fprintf(file, "%.*s\n", (int)length, function), fclose(file);
    if (!failure || strncmp(failure, function, length) != 0 || failure[length] != ' ') return 0;
    char *rest;
    unsigned status = (unsigned)strtol(failure + length, &rest, 10);
    return ++calls == strtol(rest, NULL, 10) ? status : 0;
}

CUcontext standin_context(void) {
    REQUIRE(current && current->users);
    return current;
}

void *standin_new(size_t size) {
    standin_context()->objects++;
    return calloc(1, size);
}

void standin_delete(void *object) {
    standin_context()->objects--;
    free(object);
}

size_t standin_memory(void) { return (size_t)standin_setting("STANDIN_MEMORY", 4L << 30); }

/* Cards */

CUresult cuInit(unsigned flags) {
    CALL();
    REQUIRE(flags == 0);
    char *cards = getenv("STANDIN_CARDS");
    if (!cards) cards = "99";
    for (card_count = 0; *cards && card_count < MOST_CARDS; card_count++)
        capabilities[card_count] = (int)strtol(cards, &cards, 10);
    return card_count ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *version) {
    CALL();
    *version = (int)standin_setting("STANDIN_VERSION", CUDA_VERSION);
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **text) {
    *text = error == CUDA_ERROR_OUT_OF_MEMORY     ? "out of memory"
            : error == CUDA_ERROR_NO_DEVICE       ? "no CUDA-capable device is detected"
            : error == CUDA_ERROR_ILLEGAL_ADDRESS ? "an illegal memory access was encountered"
                                                  : NULL;
    return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* NVRTC looks for the driver's cache here, and crashes if the function is missing. */
CUresult cuGetExportTable(const void **table, const CUuuid *id) {
    static const size_t empty[] = {sizeof(size_t)};
    (void)id;
    *table = empty;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    CALL();
    REQUIRE(card_count);
    *count = card_count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    CALL();
    REQUIRE(ordinal >= 0 && ordinal < card_count);
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
    CALL();
    snprintf(name, (size_t)length, "CUDA stand-in %d", device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
    CALL();
    REQUIRE(device < card_count);
    *bytes = standin_memory();
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    CALL();
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = 2; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = capabilities[device] / 10; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = capabilities[device] % 10; break;
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED: *value = !getenv("STANDIN_NO_POOLS"); break;
    default: REQUIRE(!"a known attribute");
    }
    return CUDA_SUCCESS;
}

/* Contexts */

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    CALL();
    *context = &contexts[device];
    (*context)->index = device;
    (*context)->users++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    CALL();
    CUcontext context = &contexts[device];
    REQUIRE(context->users == 1 && !context->objects);
    *context = (struct CUctx_st){0};
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    REQUIRE(context && context->users);
    current = context;
    return CUDA_SUCCESS;
}

/* Streams */

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    CALL();
    REQUIRE(flags == CU_STREAM_NON_BLOCKING && !standin_context()->stream);
    *stream = current->stream = standin_new(sizeof **stream);
    (*stream)->end = &(*stream)->first;
    return CUDA_SUCCESS;
}

bool standin_is_idle(void) { return !standin_context()->stream || !current->stream->first; }

CUresult standin_queue(CUstream stream, Work *work, const void *data, size_t size) {
    REQUIRE(stream && stream == standin_context()->stream);
    if (current->fault) return current->fault;
    Task *task = malloc(sizeof *task + size);
    *task = (Task){NULL, work};
    memcpy(task->data, data, size);
    *stream->end = task;
    stream->end = &task->next;
    stream->queued++;
    return CUDA_SUCCESS;
}

static CUresult work_until(long done) {
    CUstream stream = current->stream;
    for (; stream->first && (stream->done < done || current->fault); stream->done++) {
        Task *task = stream->first;
        if (!(stream->first = task->next)) stream->end = &stream->first;
        CUresult status = task->work(task->data);
        if (!current->fault) current->fault = status;
        free(task);
    }
    return current->fault;
}

CUresult cuStreamQuery(CUstream stream) {
    REQUIRE(stream && stream == standin_context()->stream);
    return current->fault ? current->fault : stream->first ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
    standin_call(__func__);
    REQUIRE(stream && stream == standin_context()->stream);
    return work_until(stream->queued);
}

CUresult cuStreamDestroy(CUstream stream) {
    REQUIRE(stream == standin_context()->stream && standin_is_idle());
    current->stream = NULL;
    standin_delete(stream);
    return CUDA_SUCCESS;
}

/* Events */

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    CALL();
    REQUIRE(flags == CU_EVENT_DISABLE_TIMING);
    *event = standin_new(sizeof **event);
    (*event)->context = current;
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    CALL();
    REQUIRE(event->context == standin_context() && stream == current->stream);
    event->after = stream->queued;
    return current->fault;
}

CUresult cuEventSynchronize(CUevent event) {
    CALL();
    REQUIRE(event->context == standin_context());
    return work_until(event->after);
}

CUresult cuEventDestroy(CUevent event) {
    REQUIRE(event->context == standin_context());
    standin_delete(event);
    return CUDA_SUCCESS;
}
