/* metal.c: devices, and the buffers and pipelines that they make. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "stand_in.h"

enum { MOST_SHARED = 32768, LARGEST_BUFFER = 1 << 30 };

/* Buffers. Each ends within 16 bytes of a page that may not be touched. */

static size_t allocated;

static size_t page_size(void) { return (size_t)sysconf(_SC_PAGESIZE); }
static size_t multiple_above(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

Buffer *buffer_of_length(size_t length) {
    size_t size = multiple_above(length, page_size());
    char *pages = mmap(NULL, size + page_size(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    obtained(pages == MAP_FAILED || mprotect(pages, size, PROT_READ | PROT_WRITE) ? NULL : pages);
    Buffer *buffer = make(&buffer_class);
    buffer->pages = pages;
    buffer->bytes = pages + size - multiple_above(length, 16);
    buffer->length = length;
    allocated += length;
    memset(buffer->bytes, 0xff, length); /* tns must not count on zeros: it reuses buffers */
    return buffer;
}

static void dispose_buffer(void *self) {
    const Buffer *buffer = self;
    if (!buffer->pages) {
        REQUIRE(!msync(buffer->bytes, buffer->length, MS_ASYNC), "a buffer outlives its pages");
        return;
    }
    munmap(buffer->pages, multiple_above(buffer->length, page_size()) + page_size());
    allocated -= buffer->length;
}

METHOD(contents, Buffer) { return (uintptr_t)self->bytes; }

const Class buffer_class = {"MTLBuffer", sizeof(Buffer),
                            (const Method[]){{"contents", contents}, {0}}, dispose_buffer};

static size_t take_length_and_options(va_list *args) {
    uint64_t length = ARG(uint64_t);
    REQUIRE(length && length <= LARGEST_BUFFER, "the length is 0 or above maxBufferLength");
    REQUIRE(ARG(uint64_t) == 0, "only shared, tracked buffers are known");
    return length;
}

METHOD(new_buffer, Object) {
    size_t length = take_length_and_options(args);
    bool fits = allocated + length <= (size_t)number_asked("memory", INT64_MAX);
    return fits ? (uintptr_t)buffer_of_length(length) : 0;
}

METHOD(new_buffer_no_copy, Object) {
    char *bytes = ARG(char *);
    size_t length = take_length_and_options(args);
    REQUIRE(!ARG(void *), "blocks are not known");
    REQUIRE(((uintptr_t)bytes | length) % page_size() == 0, "it must be given whole pages");
    REQUIRE(!msync(bytes, length, MS_ASYNC), "the pages are not mapped");
    if (asked("no-wrapping")) return 0;
    Buffer *buffer = make(&buffer_class);
    buffer->bytes = bytes;
    buffer->length = length;
    return (uintptr_t)buffer;
}

/* Options */

typedef struct {
    Object object;
    bool is_initialised, is_safe, is_precise;
    uint64_t language;
} Options;

/* "old" is macOS 13 on a GPU before the M1. */
static void require_macos_15(void) { REQUIRE(!asked("old"), "it came with macOS 15"); }

METHOD(init, Options) { return self->is_initialised = true, (uintptr_t)self; }
METHOD(set_language, Options) { return self->language = ARG(uint64_t); }
METHOD(set_fast_math, Options) { return self->is_safe = self->is_precise = !(ARG(int) & 0xff); }
METHOD(set_math_mode, Options) { return require_macos_15(), self->is_safe = ARG(int64_t) == 0; }
METHOD(set_functions, Options) { return require_macos_15(), self->is_precise = ARG(int64_t) == 1; }

METHOD(responds, Options) {
    REQUIRE(!strcmp(ARG(const char *), "setMathMode:"), "it is asked of an unknown selector");
    return !asked("old");
}

static const Class options_class = {"MTLCompileOptions", sizeof(Options),
                                    (const Method[]){
                                        {"init", init},
                                        {"respondsToSelector:", responds},
                                        {"setLanguageVersion:", set_language},
                                        {"setFastMathEnabled:", set_fast_math},
                                        {"setMathMode:", set_math_mode},
                                        {"setMathFloatingPointFunctions:", set_functions},
                                        {0},
                                    },
                                    NULL};

METHOD(alloc_options, Object) { return (uintptr_t)make(&options_class); }

const Class options_maker_class = {"MTLCompileOptions", 0,
                                   (const Method[]){{"alloc", alloc_options}, {0}}, NULL};

/* Libraries, functions and pipelines, which all hold one shader */

static uintptr_t holder(const Class *class, const Shader *shader) {
    Pipeline *made = make(class);
    made->shader = *shader;
    made->most_threads = shader->most_threads ? shader->most_threads : MOST_THREADS;
    if (asked("small-groups")) made->most_threads = 128;
    return (uintptr_t)made;
}

static uintptr_t refusal(Object **error, const char *why) {
    REQUIRE(error && !*error, "the error must start as nil");
    *error = pooled_error(3, why);
    return 0;
}

METHOD(most_threads, Pipeline) { return self->most_threads; }

const Class pipeline_class = {
    "MTLComputePipelineState", sizeof(Pipeline),
    (const Method[]){{"maxTotalThreadsPerThreadgroup", most_threads}, {0}}, NULL};

static const Class function_class = {"MTLFunction", sizeof(Pipeline), (const Method[]){{0}}, NULL};

METHOD(new_function, Pipeline) {
    const String *name = OBJECT_ARG(string_class);
    return strcmp(name->text, "run") ? 0 : holder(&function_class, &self->shader);
}

static const Class library_class = {"MTLLibrary", sizeof(Pipeline),
                                    (const Method[]){{"newFunctionWithName:", new_function}, {0}},
                                    NULL};

METHOD(new_library, Object) {
    static long compiles;
    const String *source = OBJECT_ARG(string_class);
    const Options *options = OBJECT_ARG(options_class);
    Object **error = ARG(Object **);
    REQUIRE(options->is_initialised, "the options were never initialised");
    REQUIRE(options->is_safe && options->is_precise, "fast math is left on");
    REQUIRE(options->language == 196608, "the language is not set to 3.0");
    char log[4096] = "program_source:1:1: error: the compiler was asked to fail";
    Shader shader;
    if (strikes("compile", &compiles) || !shader_compile(&shader, source->text, log, sizeof log))
        return refusal(error, log);
    refusal(error, "program_source:1:1: warning: a library may come with one");
    return holder(&library_class, &shader);
}

METHOD(new_pipeline, Object) {
    static long pipelines;
    const Shader *shader = &((Pipeline *)OBJECT_ARG(function_class))->shader;
    Object **error = ARG(Object **);
    REQUIRE(!shader->has_matrices || !asked("old"), "this GPU has no simdgroup_matrix");
    if (strikes("pipeline", &pipelines) || (shader->has_matrices && asked("refused-matrices")))
        return refusal(error, "the compiler service was interrupted");
    if (shader->shared_end - shader->shared > MOST_SHARED)
        return refusal(error, "threadgroup memory exceeds the maximum allowed");
    return holder(&pipeline_class, shader);
}

/* Devices */

typedef struct {
    Object object;
    long number;
} Device;

METHOD(name, Device) { return pooled_string(self->number ? "Second stand-in" : "Stand-in"); }
METHOD(registry_id, Device) { return 1000 + (uintptr_t)self->number; }
METHOD(has_unified_memory, Device) { return !asked("old"); }
METHOD(working_set, Device) { return (uintptr_t)number_asked("memory", 4L * LARGEST_BUFFER); }
METHOD(largest_buffer, Device) { return LARGEST_BUFFER; }
METHOD(new_queue, Device) { return asked("no-queue") ? 0 : (uintptr_t)make(&queue_class); }

METHOD(supports_family, Device) {
    REQUIRE(ARG(int64_t) == 1007, "only Apple7 is known");
    return !asked("old");
}

static const Class device_class = {
    "MTLDevice", sizeof(Device),
    (const Method[]){
        {"name", name},
        {"registryID", registry_id},
        {"hasUnifiedMemory", has_unified_memory},
        {"supportsFamily:", supports_family},
        {"recommendedMaxWorkingSetSize", working_set},
        {"maxBufferLength", largest_buffer},
        {"newCommandQueue", new_queue},
        {"newBufferWithLength:options:", new_buffer},
        {"newBufferWithBytesNoCopy:length:options:deallocator:", new_buffer_no_copy},
        {"newLibraryWithSource:options:error:", new_library},
        {"newComputePipelineStateWithFunction:error:", new_pipeline},
        {0},
    },
    NULL};

Object *create_default_device(void) { return asked("no-default") ? NULL : make(&device_class); }

METHOD(count_devices, Object) { return (uintptr_t)number_asked("listed", 1); }

/* The default comes last. */
METHOD(device_at, Object) {
    uint64_t index = ARG(uint64_t), count = count_devices(self, args);
    REQUIRE(index < count, "the index is out of bounds");
    Device *device = make(&device_class);
    device->number = (long)(count - 1 - index);
    return autorelease(device);
}

static const Class devices_class = {
    "NSArray", sizeof(Object),
    (const Method[]){{"count", count_devices}, {"objectAtIndex:", device_at}, {0}}, NULL};

Object *copy_all_devices(void) { return make(&devices_class); }
