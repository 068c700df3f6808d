/* binaries.h: the compile cache on disk, in TNS_CACHE, or else tns/ in the user's folder of caches.
 * A file holds a checksum, its whole key and a binary, and appears by a rename. So neither damage
 * nor runs side by side can give a wrong kernel. It is only a cache: nothing here ever fails. */
#pragma once

#include "base/text.h"

/* Fills the empty `binary` if there is a sound one, and gives its checksum. */
uint32_t binaries_load(const Text *key, Text *binary);

/* Does nothing if `binary` is empty, or still has the checksum that binaries_load gave. */
void binaries_store(const Text *key, const Text *binary, uint32_t loaded);
