/* cache.h: what the CPU's loops assume of its caches. */
#pragma once

enum { CACHE_LINE = 64 };
