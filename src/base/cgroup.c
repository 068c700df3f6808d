#include "base/cgroup.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A file's first number, divided by its second if it has one. "max" and -1 mean no limit. */
static double read_limit(const char *group, const char *name) {
    char path[1024], line[64], *rest = line;
    snprintf(path, sizeof path, "/sys/fs/cgroup%s/%s", group, name);
    FILE *file = fopen(path, "re");
    if (!file) return INFINITY;
    double amount = fgets(line, sizeof line, file) ? strtod(line, &rest) : 0;
    fclose(file);
    if (amount <= 0) return INFINITY;
    double period = strtod(rest, NULL);
    return period > 0 ? amount / period : amount;
}

/* Version 2: the tightest limit from our own group up to the root. */
static double tightest_limit(const char *name) {
    char line[512] = "", *group = NULL;
    FILE *file = fopen("/proc/self/cgroup", "re");
    if (!file) return INFINITY;
    while (!group && fgets(line, sizeof line, file))
        if (strncmp(line, "0::", 3) == 0) group = line + 3;
    fclose(file);
    if (!group) return INFINITY;
    double limit = INFINITY;
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        *end = '\0';
        limit = fmin(limit, read_limit(group, name));
    }
    return limit;
}

double cgroup_memory_bytes(void) {
    return fmin(tightest_limit("memory.max"), read_limit("/memory", "memory.limit_in_bytes"));
}

double cgroup_cores(void) {
    double quota = read_limit("/cpu", "cpu.cfs_quota_us");
    if (isfinite(quota)) return quota / read_limit("/cpu", "cpu.cfs_period_us");
    return tightest_limit("cpu.max");
}
