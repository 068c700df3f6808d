/* stand_in.h: libobjc, Foundation and Metal as far as tns uses them, for machines that lack them.
 *
 * It answers the calls of library_load in a test program. It aborts at whatever the real ones
 * forbid or leave undefined, at a message that it does not know, and at a leak. Its numbers are
 * written apart from the driver's, so that a slip in one shows.
 *
 * METAL_STAND_IN lists, with commas, the ways in which it is to differ from a sound, recent Mac:
 * see `asked` and `strikes` and where they are called. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/context.h"

/* objects.c */

typedef struct Object Object;

typedef struct {
    const char *selector;
    /* Every result that tns asks for comes in one register. */
    uintptr_t (*run)(void *self, va_list *args);
} Method;

typedef struct {
    const char *name;
    size_t size;
    const Method *methods; /* ends with a NULL selector */
    void (*dispose)(void *self);
} Class;

/* The first member of each. A dead one is kept, so that a late use can be seen. */
struct Object {
    const Class *class;
    long refs;
    Object *older;
};

#define ARG(T) va_arg(*args, T)
#define OBJECT_ARG(class) checked(ARG(Object *), &(class))
#define METHOD(name, Self)                                                             \
    static uintptr_t name##_of(Self *self, va_list *args);                             \
    static uintptr_t name(void *self, va_list *args) { return name##_of(self, args); } \
    static uintptr_t name##_of(__attribute__((unused)) Self *self,                     \
                               __attribute__((unused)) va_list *args)

_Noreturn void forbid(const char *format, ...) PRINTF_LIKE(1, 2);
#define REQUIRE(condition, ...) ((condition) ? (void)0 : forbid(__VA_ARGS__))

void *obtained(void *block); /* which must not be NULL */
void *make(const Class *class);
void *checked(void *object, const Class *class);
void *retain(void *object); /* this and the next pass over NULL */
void release(void *object);
uintptr_t autorelease(void *object);

bool asked(const char *setting);
long number_asked(const char *name, long otherwise); /* the N of the setting name=N */
bool strikes(const char *fault, long *chances);      /* at the Nth chance, for fault=N */

typedef struct {
    Object object;
    char *text;
} String;
extern const Class string_class;
uintptr_t pooled_string(const char *text);
Object *pooled_error(int64_t code, const char *text);

/* shaders.c */

enum { SLOTS = 31, MOST_THREADS = 1024, SIMD_WIDTH = 32 };

typedef struct {
    /* In the order that entry.awk gives them. */
    uint64_t slots_read, slots_written; /* a bit for each */
    uint64_t most_threads;              /* or 0 */
    uint64_t has_matrices;
    char *shared, *shared_end;

    void (*run)(void *const *slots, unsigned group, unsigned groups, unsigned thread);
} Shader;

/* False, and the compiler's words in `log`, if it is refused. */
bool shader_compile(Shader *shader, const char *source, char *log, size_t log_size);
void shader_run(const Shader *shader, void *const *slots, unsigned groups, unsigned threads);

/* metal.c */

typedef struct {
    Object object;
    char *bytes, *pages; /* `pages` is NULL for the host's own */
    size_t length;
} Buffer;
extern const Class buffer_class;
Buffer *buffer_of_length(size_t length);

typedef struct {
    Object object;
    Shader shader;
    uint64_t most_threads;
} Pipeline;
extern const Class pipeline_class;

extern const Class options_maker_class;
Object *create_default_device(void);
Object *copy_all_devices(void);

/* commands.c */

extern const Class queue_class;
