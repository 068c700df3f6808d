/* map_guard.h: a message in place of SIGBUS when a mapped file is cut short by another program.
 * The fault may come on any thread, in the middle of a kernel or of BLAS, from where nothing can
 * return: this is the one error that ends the process on the spot, with status 2. Saving is atomic,
 * so no file is harmed. */
#pragma once

#include "tensor/buffer.h"

void map_guard(const Buffer *mapping, const char *name);
