#include "device/cuda/toolkit.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/library.h"

/* A driver runs nothing from a later release than its own, and 13 left the oldest cards behind. */
static int newest_release(Target target) {
    return target.capability < 75 ? OLDEST_RELEASE : target.release;
}

bool toolkit_load(Ctx *c, Target target, const char *library, const char *const *names,
                  void *table) {
    const char *home = getenv("CUDA_HOME");
    if (!home || !*home) home = "/usr/local/cuda";
    Ctx newest = {0};
    for (int release = newest_release(target); release >= OLDEST_RELEASE; release--) {
        char name[32], in_lib64[PATH_MAX], in_lib[PATH_MAX];
        snprintf(name, sizeof name, "lib%s.so.%d", library, release);
        snprintf(in_lib64, sizeof in_lib64, "%s/lib64/%s", home, name);
        snprintf(in_lib, sizeof in_lib, "%s/lib/%s", home, name);
        const char *const paths[] = {name, in_lib64, in_lib, NULL};
        if (library_load(&newest, paths, names, table)) return true;
    }
    refuse(c, ERR_DEVICE, "%s", newest.error.message);
    error_hint(c, "install the toolkit of CUDA %d, or set CUDA_HOME to its folder",
               newest_release(target));
    return false;
}
