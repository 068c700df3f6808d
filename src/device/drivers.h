/* drivers.h: the kinds of GPU. The files of each define NAME_driver: see gpu/driver.h. */
#pragma once

/* In the order that "auto" tries them. */
#define DRIVERS(X) X(metal) X(cuda) X(opencl)

/* For help and errors. */
#define DRIVER_NAME(name) ", " #name
#define DEVICE_NAMES "cpu" DRIVERS(DRIVER_NAME) " or auto"
