/* mpi_plugin.h: finding and loading the plug-in for --mpi. */
#pragma once

#include "base/context.h"
#include "mpi/plugin.h"

/* It stays loaded. The error says how to build one that suits. */
const Plugin *mpi_plugin_open(Ctx *c);
