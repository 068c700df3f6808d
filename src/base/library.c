#include "base/library.h"

#include <dlfcn.h>
#include <string.h>

void *library_load(Ctx *c, const char *const *paths, const char *const *names, void *table) {
    void *library = NULL;
    const char *const *path = paths;
    while (*path && !(library = dlopen(*path, RTLD_NOW))) path++;
    if (!library) return fail(c, ERR_DEVICE, "%s is not installed", paths[0]);
    for (size_t i = 0; names[i]; i++) {
        void *address = dlsym(library, names[i]);
        if (!address) return fail(c, ERR_DEVICE, "%s is too old: it lacks %s", *path, names[i]);
        memcpy((char *)table + i * sizeof address, (const void *)&address, sizeof address);
    }
    return library;
}
