/* objects.c: the Objective-C runtime, Foundation, and the opening of libraries. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/library.h"
#include "stand_in.h"

static const char *message = "start"; /* the latest, to say where a fault is */

void forbid(const char *format, ...) {
    va_list args;
    va_start(args, format);
    fprintf(stderr, "Metal stand-in: at %s: ", message);
    vfprintf(stderr, format, args);
    fputc('\n', stderr);
    va_end(args);
    abort();
}

void *obtained(void *block) {
    REQUIRE(block, "the stand-in itself is out of memory");
    return block;
}

/* Settings */

/* What follows the name, or NULL. */
static const char *setting(const char *name) {
    size_t length = strlen(name);
    for (const char *at = getenv("METAL_STAND_IN"); at && *at; at += strcspn(at, ",")) {
        at += *at == ',';
        if (!strncmp(at, name, length) && strchr(",=", at[length])) return at + length;
    }
    return NULL;
}

bool asked(const char *name) { return setting(name) != NULL; }

long number_asked(const char *name, long otherwise) {
    const char *rest = setting(name);
    return rest && *rest == '=' ? strtol(rest + 1, NULL, 10) : otherwise;
}

bool strikes(const char *fault, long *chances) { return ++*chances == number_asked(fault, 0); }

/* Counts and pools */

enum { MOST_POOLED = 256 };

static Object *newest;
static Object *pooled[MOST_POOLED]; /* NULL where a pool begins */
static int pooled_count;

void *make(const Class *class) {
    Object *object = obtained(calloc(1, class->size));
    *object = (Object){class, 1, newest};
    return newest = object;
}

void *checked(void *object, const Class *class) {
    const Object *o = object;
    REQUIRE(o, "nil is used as an object");
    REQUIRE(o->refs > 0, "%s is used after its last release", o->class->name);
    REQUIRE(!class || o->class == class, "%s is given for %s", o->class->name, class->name);
    return object;
}

void *retain(void *object) {
    if (object) ((Object *)checked(object, NULL))->refs++;
    return object;
}

void release(void *object) {
    Object *o = object ? checked(object, NULL) : NULL;
    if (o && !--o->refs && o->class->dispose) o->class->dispose(o);
}

static void *add_to_pool(Object *object) {
    REQUIRE(pooled_count < MOST_POOLED, "a pool is never ended");
    pooled[pooled_count] = object;
    return (void *)&pooled[pooled_count++];
}

uintptr_t autorelease(void *object) {
    add_to_pool(object);
    return (uintptr_t)object;
}

static void *begin_pool(void) { return add_to_pool(NULL); }

static void end_pool(void *pool) {
    message = "the end of a pool";
    while (pooled_count && pooled[pooled_count - 1]) release(pooled[--pooled_count]);
    REQUIRE(pooled_count && pool == (void *)&pooled[--pooled_count], "it is not the innermost");
}

__attribute__((destructor)) static void look_for_leaks(void) {
    message = "exit";
    REQUIRE(!pooled_count, "a pool is never ended");
    for (const Object *o = newest; o; o = o->older)
        REQUIRE(!o->refs, "%s is leaked", o->class->name);
}

/* Foundation */

static void dispose_string(void *self) { free(((String *)self)->text); }

METHOD(utf8_string, String) { return (uintptr_t)self->text; }

const Class string_class = {"NSString", sizeof(String),
                            (const Method[]){{"UTF8String", utf8_string}, {0}}, dispose_string};

uintptr_t pooled_string(const char *text) {
    String *string = make(&string_class);
    string->text = obtained(strdup(text));
    return autorelease(string);
}

METHOD(string_with_c_string, Object) {
    const char *text = ARG(const char *);
    REQUIRE(text && ARG(uint64_t) == 4, "it must be given text in UTF-8");
    return pooled_string(text);
}

static const Class string_maker_class = {
    "NSString", 0, (const Method[]){{"stringWithCString:encoding:", string_with_c_string}, {0}},
    NULL};

typedef struct {
    String description;
    int64_t code;
} Failure;

METHOD(describe_error, Failure) { return pooled_string(self->description.text); }
METHOD(error_code, Failure) { return (uintptr_t)self->code; }

static const Class error_class = {
    "NSError", sizeof(Failure),
    (const Method[]){{"localizedDescription", describe_error}, {"code", error_code}, {0}},
    dispose_string};

Object *pooled_error(int64_t code, const char *text) {
    Failure *error = make(&error_class);
    error->description.text = obtained(strdup(text));
    error->code = code;
    autorelease(error);
    return &error->description.object;
}

/* Messages. A selector is its name. */

static const char *register_selector(const char *name) { return name; }

static Object *class_named(const char *name) {
    static Object classes[] = {{&string_maker_class, 1, NULL}, {&options_maker_class, 1, NULL}};
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (!strcmp(classes[i].class->name, name)) return &classes[i];
    forbid("there is no class %s", name);
}

/* The real runtime ignores a message to nil, which hides mistakes. This one can be variadic, since
 * Linux passes fixed and variadic arguments alike. */
static uintptr_t send(Object *to, const char *selector, ...) {
    message = selector;
    checked(to, NULL);
    REQUIRE(pooled_count, "there is no pool");
    if (!strcmp(selector, "retain")) return (uintptr_t)retain(to);
    if (!strcmp(selector, "autorelease")) return autorelease(to);
    if (!strcmp(selector, "release")) return release(to), 0;
    const Method *method = to->class->methods;
    while (method->selector && strcmp(method->selector, selector) != 0) method++;
    REQUIRE(method->selector, "%s has no such method", to->class->name);
    va_list args;
    va_start(args, selector);
    uintptr_t result = method->run(to, &args);
    va_end(args);
    return result;
}

/* Libraries */

#define FRAMEWORK(name) "/System/Library/Frameworks/" name ".framework/" name
#define RUNTIME "/usr/lib/libobjc.A.dylib"

typedef void Function(void);

static const struct {
    const char *path, *name;
    Function *address;
} exports[] = {
    {RUNTIME, "objc_msgSend", (Function *)send},
    {RUNTIME, "sel_registerName", (Function *)register_selector},
    {RUNTIME, "objc_getClass", (Function *)class_named},
    {RUNTIME, "objc_autoreleasePoolPush", (Function *)begin_pool},
    {RUNTIME, "objc_autoreleasePoolPop", (Function *)end_pool},
    {FRAMEWORK("Metal"), "MTLCreateSystemDefaultDevice", (Function *)create_default_device},
    {FRAMEWORK("Metal"), "MTLCopyAllDevices", (Function *)copy_all_devices},
    {FRAMEWORK("Foundation"), "", NULL},
    {FRAMEWORK("CoreGraphics"), "", NULL},
};

/* With no name, the first entry of the library. */
static int find_export(const char *path, const char *name) {
    for (int i = 0; i < (int)COUNT_OF(exports); i++)
        if (!strcmp(exports[i].path, path) && (!name || !strcmp(exports[i].name, name))) return i;
    return -1;
}

extern __typeof__(library_load) stand_in_load __asm__("__wrap_library_load");
extern __typeof__(library_load) real_load __asm__("__real_library_load");

void *stand_in_load(Ctx *c, const char *const *paths, const char *const *names, void *table) {
    bool is_for_cpu = strstr(paths[0], "fftw") || strstr(paths[0], "openblas");
    if (is_for_cpu) return real_load(c, paths, names, table);
    int library = asked("absent") ? -1 : find_export(paths[0], NULL);
    if (library < 0) return fail(c, ERR_DEVICE, "%s is not installed", paths[0]);
    for (size_t i = 0; names[i]; i++) {
        int at = find_export(paths[0], names[i]);
        REQUIRE(at >= 0, "%s has no %s", paths[0], names[i]);
        memcpy((char *)table + i * sizeof(Function *), (const void *)&exports[at].address,
               sizeof(Function *));
    }
    return (void *)&exports[library];
}
