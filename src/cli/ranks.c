#include "cli/ranks.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/terminal.h"
#include "base/threads.h"
#include "cli/mpi_plugin.h"
#include "device/device.h"
#include "plan/cluster/cluster.h"

/* What the launcher says in the first of these variables that is set; or -1. */
static long launcher_number(const char *const *names) {
    for (; *names; names++) {
        const char *value = getenv(*names);
        if (value && *value) return strtol(value, NULL, 10);
    }
    return -1;
}

static long launched_count(void) {
    return launcher_number(
        (const char *[]){"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS", NULL});
}

static long launched_rank(void) {
    return launcher_number(
        (const char *[]){"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID", NULL});
}

static int first_core(void) {
#ifdef __linux__
    cpu_set_t allowed;
    for (int core = 0; core < CPU_SETSIZE && !sched_getaffinity(0, sizeof allowed, &allowed);
         core++)
        if (CPU_ISSET(core, &allowed)) return core;
#endif
    return 0;
}

static void take_share(const Options *options) {
    int threads = threads_count() / seat.core_sharers;
    if (!options->threads) threads_set_count(threads > 1 ? threads : 1);
    mem_cap_default(mem_limit() / (size_t)seat.local_count);
    devices_prefer(seat.local_self);
}

/* Open MPI gives each rank a terminal, wherever the output then goes. So an array would be elided
 * on its way to a file, were it not that the launcher is the rank's parent, and can be asked. */
static bool launcher_has_terminal(void) {
    char path[64], target[32] = "";
    snprintf(path, sizeof path, "/proc/%ld/fd/1", (long)getppid());
    return readlink(path, target, sizeof target - 1) < 0 || !strncmp(target, "/dev/pts/", 9) ||
           !strncmp(target, "/dev/tty", 8);
}

static bool suits_ranks(Ctx *c, const Options *o) {
    bool has_work =
        o->program || o->script || o->argument_count || o->help || o->version || o->devices;
    if (o->self_test) return refuse(c, ERR_VALUE, "--mpi does not go with --self-test");
    if (has_work && !o->interactive) return true;
    refuse(c, ERR_VALUE, "--mpi does not go with the REPL%s", has_work ? "" : " or standard input");
    error_hint(c, "give it a program or a script, and files that every rank can read");
    return false;
}

bool ranks_join(Ctx *c, Options *options) {
    const Plugin *plugin = suits_ranks(c, options) ? mpi_plugin_open(c) : NULL;
    if (!plugin) return false;
    long launched = launched_count();
    link_open(plugin, first_core());
    if (seat.count == 1 && launched > 1) {
        link_close(0);
        refuse(c, ERR_DEVICE,
               "%ld ranks were started, but each is alone: the plug-in was built for %s, and the "
               "launcher is another MPI's",
               launched, plugin->built_for);
        error_hint(c, "build it with the launcher's mpicc: make -B mpi MPICC=...; under srun, try "
                      "--mpi=pmix");
        return false;
    }
    take_share(options);
    if (launched > 0 && !launcher_has_terminal()) terminal_deny_output();
    if (seat.self != LEADER)
        *options = (Options){.arguments = options->arguments,
                             .device = options->device,
                             .no_fallback = options->no_fallback,
                             .quiet = true};
    return true;
}

void ranks_defer_error(Ctx *c, int argc, char *const *argv) {
    enum { PATIENCE = 5 }; /* seconds */
    if (seat.count) {
        link_break(c);
        return;
    }
    bool is_asked = false;
    for (int i = 1; i < argc; i++) is_asked |= !strcmp(argv[i], "--mpi");
    if (is_asked && launched_rank() > 0) sleep(PATIENCE);
}

static bool have_met;

bool ranks_meet(Ctx *c, bool is_ready) {
    if (!seat.count) return is_ready;
    have_met = true;
    if (!is_ready) return link_break(c);
    if (!link_sum(c, &(uint64_t){0}, 1)) return false;
    if (seat.self != LEADER) cluster_serve(c);
    return seat.self == LEADER;
}

void ranks_leave(Ctx *c, int status) {
    if (!seat.count) return;
    if (seat.self == LEADER) {
        if (!have_met && !link_is_broken()) ranks_meet(c, true); /* as after --help */
        cluster_dismiss(&(Ctx){0});
    }
    link_close(status ? status : 2);
}
