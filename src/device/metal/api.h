/* api.h: Objective-C messages from plain C, and the numbers of Apple's headers.
 *
 * What comes from a name with `new`, `Create` or `Copy` is owned, and must be sent "release". All
 * else belongs to the innermost pool, so every message that may make an object is sent inside one.
 */
#pragma once

#include "base/context.h"

typedef struct Object *Id;
typedef const struct Selector *Selector;

typedef struct {
    uint64_t width, height, depth;
} MetalSize;

enum {
    METAL_UTF8 = 4,                /* NSUTF8StringEncoding */
    METAL_FAMILY_APPLE_7 = 1007,   /* MTLGPUFamilyApple7: the M1 */
    METAL_LANGUAGE_3_0 = 3 << 16,  /* MTLLanguageVersion3_0 */
    METAL_MATH_SAFE = 0,           /* MTLMathModeSafe */
    METAL_FUNCTIONS_PRECISE = 1,   /* MTLMathFloatingPointFunctionsPrecise */
    METAL_SHARED_AND_TRACKED = 0,  /* MTLResourceStorageModeShared, and the defaults */
    METAL_STATUS_COMPLETED = 4,    /* MTLCommandBufferStatusCompleted. Only Error is higher */
    METAL_ERROR_OUT_OF_MEMORY = 8, /* MTLCommandBufferErrorOutOfMemory */
};

typedef struct {
    void (*send)(void);
    Selector (*selector)(const char *name);
    Id (*class_named)(const char *name);
    void *(*begin_pool)(void);
    void (*end_pool)(void *pool);
} ObjectiveC;

typedef struct {
    Id (*create_default_device)(void);
    Id (*copy_all_devices)(void);
} Metal;

extern ObjectiveC objc;
extern Metal metal;

/* Fills those two. */
bool metal_load(Ctx *c);

/* objc_msgSend is called through the method's own prototype, never a variadic one: Apple's arm64
 * passes those differently. No method that returns a struct is used, since x86-64 has another entry
 * for them. A message to NULL does nothing and gives 0.
 *
 *     uint64_t status = SEND(uint64_t, commands, "status");
 *     Id item = SEND_WITH(Id, array, "objectAtIndex:", (uint64_t), i); */
#define SEND(Result, to, name) ((Result(*)(Id, Selector))objc.send)(to, objc.selector(name))
#define SEND_WITH(Result, to, name, types, ...) \
    ((Result(*)(Id, Selector, UNBRACKETED types))objc.send)(to, objc.selector(name), __VA_ARGS__)
#define UNBRACKETED(...) __VA_ARGS__

static inline void object_release(Id object) {
    if (object) SEND(void, object, "release");
}

/* These belong to the pool. The error may be NULL. */
Id metal_string(const char *text);
const char *metal_text(Id string);
const char *metal_reason(Id error);
