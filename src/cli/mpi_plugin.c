#include "cli/mpi_plugin.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

#include "base/text.h"

#define PLUGIN_FILE "tns-mpi.so"

static bool find_own_folder(char folder[PATH_MAX]) {
    char path[PATH_MAX] = "/proc/self/exe";
#ifdef __APPLE__
    if (_NSGetExecutablePath(path, &(uint32_t){sizeof path})) return false;
#endif
    if (!realpath(path, folder)) return false;
    *strrchr(folder, '/') = '\0';
    return true;
}

/* It lies beside the program in a build, and in lib/tns once it is installed. */
static bool find_plugin(Ctx *c, Text *path) {
    static const char *const places[] = {"", "/../lib/tns"};
    const char *chosen = getenv("TNS_MPI_PLUGIN");
    if (chosen && *chosen)
        return text_printf(c, path, "%s%s", strchr(chosen, '/') ? "" : "./", chosen);
    char folder[PATH_MAX];
    for (size_t i = 0; i < COUNT_OF(places) && find_own_folder(folder); i++) {
        path->length = 0;
        if (!text_printf(c, path, "%s%s/" PLUGIN_FILE, folder, places[i])) return false;
        if (!access(path->bytes, F_OK)) return true;
    }
    refuse(c, ERR_DEVICE, "--mpi needs the plug-in " PLUGIN_FILE ", which is not installed");
    error_hint(
        c, "with this cluster's mpicc on the path, run `make mpi install`; or set TNS_MPI_PLUGIN");
    return false;
}

/* MPI's own plug-ins look for its symbols among the global ones. */
const Plugin *mpi_plugin_open(Ctx *c) {
    Text path = {0};
    void *library = find_plugin(c, &path) ? dlopen(path.bytes, RTLD_NOW | RTLD_GLOBAL) : NULL;
    const Plugin *plugin = library ? dlsym(library, PLUGIN_SYMBOL) : NULL;
    if (!failed(c) && (!plugin || plugin->version != PLUGIN_VERSION)) {
        if (library)
            refuse(c, ERR_DEVICE, "'%s' is not the MPI plug-in of this version of tns", path.bytes);
        else
            refuse(c, ERR_DEVICE, "cannot load the MPI plug-in: %s", dlerror());
        error_hint(c, "with this cluster's mpicc on the path, run `make -B mpi`");
    }
    text_free(&path);
    return failed(c) ? NULL : plugin;
}
