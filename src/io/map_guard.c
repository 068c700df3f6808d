#include "io/map_guard.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "io/bytes.h"

enum { REMEMBERED = 32 };

/* The latest mappings. One that is gone can only be shadowed by a later one at its address. */
static struct {
    uintptr_t start;
    size_t size;
    Excerpt name;
} mappings[REMEMBERED];
static size_t mapping_count;

static const char *name_at(uintptr_t address) {
    for (size_t age = 0; age < REMEMBERED && age < mapping_count; age++) {
        size_t slot = (mapping_count - 1 - age) % REMEMBERED;
        if (address - mappings[slot].start < mappings[slot].size) return mappings[slot].name.text;
    }
    return "an input file";
}

static void on_bus_error(int number, siginfo_t *info, void *context) {
    (void)number, (void)context;
    static atomic_flag reported = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&reported)) pause();
    const char *parts[] = {"tns: error: ", name_at((uintptr_t)info->si_addr),
                           " was cut short or became unreadable while in use\n"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (write(STDERR_FILENO, parts[i], strlen(parts[i])) < 0) break;
    _exit(2);
}

void map_guard(const Buffer *mapping, const char *name) {
    if (!mapping_count)
        sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
                  NULL);
    size_t slot = mapping_count++ % REMEMBERED;
    mappings[slot].start = (uintptr_t)mapping->data;
    mappings[slot].size = mapping->size;
    const char *slash = strrchr(name, '/');
    mappings[slot].name = excerpt(bytes_of(slash ? slash + 1 : name));
}
