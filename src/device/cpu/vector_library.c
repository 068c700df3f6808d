#include "device/cpu/vector_library.h"

#include <dlfcn.h>
#include <pthread.h>

#include "base/library.h"

static void *library;

static void open_library(void) {
    static const char *const paths[] = {
#ifdef __APPLE__
        "libsleef.3.dylib", "/opt/homebrew/lib/libsleef.3.dylib", "/usr/local/lib/libsleef.3.dylib",
#else
        "libsleef.so.3",
#endif
        NULL};
    library = library_load(&(Ctx){0}, paths, (const char *[]){NULL}, NULL);
}

void *sleef_find(const char *name) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_library);
    return library ? dlsym(library, name) : NULL;
}

const char *sleef_description(void) { return sleef_find("Sleef_sin_u10") ? "SLEEF" : "no SLEEF"; }
