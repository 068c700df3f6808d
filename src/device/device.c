#include "device/device.h"

#include "device/cpu/cpu.h"

const Device *default_device(void) { return &cpu_device; }
