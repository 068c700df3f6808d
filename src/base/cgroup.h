/* cgroup.h: what a container allows this process. Infinity where nothing limits it. */
#pragma once

double cgroup_memory_bytes(void);
double cgroup_cores(void);
