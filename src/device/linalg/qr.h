/* qr.h: products of Householder reflectors, and the factorisation that makes them. */
#pragma once

#include "device/linalg/dense.h"

/* A reflector for each column of `v`, below its diagonal. `t` joins those of each panel. */
typedef struct {
    Dense v, t;
} Reflectors;

int64_t reflectors_room(int64_t count);

/* Leaves r in the upper triangle of `a`, of which only the first `count` columns are factorised.
 * The others are multiplied by the conjugate transpose of q. */
bool qr_factor(Desk *desk, Dense a, int count, Reflectors *q);

/* From reflectors that were made one by one, each with its scale in `taus`. */
bool reflectors_join(Desk *desk, Dense v, const char *taus, Reflectors *q);

/* c = q @ c. From column `plain` on, c must be the identity's, whose zeros are passed over. */
bool reflect_columns(Desk desk, Reflectors q, Dense c, int plain);

/* c = c @ q.T, for real ones. */
bool reflect_rows(Desk desk, Reflectors q, Dense c);
