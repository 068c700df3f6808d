/* vector_library.h: SLEEF, opened on first use, since linking it adds half to a short run. */
#pragma once

/* The address of one of its functions; NULL if it is not installed, and libm has to stand in.
 * For any thread. */
void *sleef_find(const char *name);

/* For --devices. */
const char *sleef_description(void);
