#include "cli/devices.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/cpu/cpu.h"

bool devices_choose(Ctx *c, const char *option) {
    const char *name = option ? option : getenv("TNS_DEVICE");
    if (!name || (!option && !*name) || !strcmp(name, "cpu") || !strcmp(name, "auto")) return true;
    return refuse(c, ERR_VALUE, "the device '%s'%s is not available: this tns has only 'cpu'", name,
                  option ? "" : ", from TNS_DEVICE,");
}

void devices_list(Ctx *c) {
    Text line = {0};
    if (cpu_describe(c, &line)) printf("cpu: %s\n", line.bytes);
    text_free(&line);
}
