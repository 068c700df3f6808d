#include "device/device.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "device/cpu/cpu.h"
#include "device/gpu/gpu.h"
#include "device/listing.h"

enum { MOST_OPEN = 64, ANY_CARD = INT_MAX };

#define ADDRESS(name) &name##_driver,
static const Driver *const drivers[] = {DRIVERS(ADDRESS)};

static struct {
    Gpu *gpu;
    int index;
} opened[MOST_OPEN];
static int open_count, preferred_card;

const Device *host_device(void) { return &cpu_device; }
bool host_open(Ctx *c) { return cpu_open(c); }

void devices_prefer(int card) { preferred_card = card; }

static Gpu *open_card(Ctx *c, const Driver *driver, int index) {
    if (index == ANY_CARD)
        index = preferred_card ? preferred_card % (int)max_i64(driver->count(c), 1) : 0;
    for (int i = 0; i < open_count; i++)
        if (opened[i].gpu->driver == driver && opened[i].index == index) return opened[i].gpu;
    int count = driver->count(c);
    if (index >= count || open_count == MOST_OPEN)
        return fail(c, ERR_DEVICE, "there %s %d of its kind, counted from 0",
                    count == 1 ? "is" : "are", count);
    Gpu *gpu = gpu_open(c, driver, index);
    if (gpu) opened[open_count].gpu = gpu, opened[open_count++].index = index;
    return gpu;
}

/* Gives false for an error that is no fault of a device's. */
static bool pass_over(Ctx *c) {
    if (c->error.kind == ERR_DEVICE) error_clear(c);
    return !failed(c);
}

/* A processor that stands in for a GPU is slower than the CPU's own kernels. */
static const Device *best_device(Ctx *c) {
    for (size_t i = 0; i < COUNT_OF(drivers); i++) {
        const Gpu *gpu = open_card(c, drivers[i], ANY_CARD);
        if (gpu && gpu->info.is_gpu) return &gpu->device;
        if (!pass_over(c)) return NULL;
    }
    return &cpu_device;
}

/* The card's number if `name` is `kind:N`, ANY_CARD if it is `kind`, and else -1. */
static int index_in(const char *name, const char *kind) {
    size_t length = strlen(kind);
    if (strncmp(name, kind, length) != 0) return -1;
    if (!name[length]) return ANY_CARD;
    const char *digits = name + length + 1;
    size_t count = name[length] == ':' ? strspn(digits, "0123456789") : 0;
    return count && count < 5 && !digits[count] ? (int)strtol(digits, NULL, 10) : -1;
}

const Device *device_find(Ctx *c, const char *name) {
    if (!strcmp(name, "cpu") || index_in(name, "cpu") == 0) return &cpu_device;
    if (!strcmp(name, "auto")) return best_device(c);
    for (size_t i = 0; i < COUNT_OF(drivers); i++) {
        int index = index_in(name, drivers[i]->name);
        const Gpu *gpu = index < 0 ? NULL : open_card(c, drivers[i], index);
        if (gpu) return &gpu->device;
        if (index >= 0) break;
    }
    refuse(c, ERR_VALUE, "a device is " DEVICE_NAMES ", or one such as cuda:1");
    error_prefix(c, "the device '%.80s' is not available: ", name);
    error_hint(c, "tns --devices lists those that are");
    return NULL;
}

static bool visit_card(Ctx *c, const Driver *driver, int index, DeviceVisit *visit, void *state) {
    const Gpu *gpu = failed(c) ? NULL : open_card(c, driver, index);
    Text line = {0};
    bool ok = gpu ? gpu_describe(c, &line, gpu)
                  : text_printf(&(Ctx){0}, &line, "%s: %s", driver->name, c->error.message);
    ok = pass_over(c) && ok && visit(c, state, gpu ? &gpu->device.site : NULL, line.bytes);
    text_free(&line);
    return ok;
}

bool devices_visit(Ctx *c, DeviceVisit *visit, void *state) {
    Text line = {0};
    bool ok = cpu_describe(c, &line) && visit(c, state, &cpu_device.site, line.bytes);
    text_free(&line);
    for (size_t i = 0; ok && i < COUNT_OF(drivers); i++)
        for (int index = 0, count = drivers[i]->count(c); ok && (!index || index < count); index++)
            ok = visit_card(c, drivers[i], index, visit, state);
    return ok;
}

bool devices_are_open(void) { return open_count; }

bool devices_settle(Ctx *c, bool waits) {
    for (int i = 0; i < open_count; i++)
        if (!opened[i].gpu->device.settle(c, &opened[i].gpu->device, waits)) return false;
    return true;
}

void devices_close(void) {
    while (open_count) {
        const Device *device = &opened[--open_count].gpu->device;
        device->close(device);
    }
}
