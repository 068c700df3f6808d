/* long_call.h: calls to LAPACK that can take minutes, and that no poll can be put into.
 * A batch run leaves them to a second Ctrl-C, which ends the process. The REPL must outlive them,
 * so there a child process makes the call, on a desk that the two share, and is killed. */
#pragma once

#include "device/linalg/desk.h"
#include "device/linalg/lapack.h"

/* Call before there are other threads. */
void long_calls_allow_children(void);

/* Whether those for an m by n matrix should be left to a child. */
bool long_calls_need_child(int64_t m, int64_t n);

/* Memory for a desk that children share; or NULL, with no error. */
void *shared_desk_new(size_t bytes);
void shared_desk_free(void *memory, size_t bytes);

/* As LAPACK, less the last argument, which tells of failure. All that the routine writes must lie
 * on the desk. It has the desk's threads if the `order` of the matrix is worth them. */
#define LONG_LAPACK(name, desk, order, ...)                                    \
    long_call(LAPACK_##name, desk, order, (const void *[]){__VA_ARGS__, NULL}, \
              COUNT_OF(((const void *[]){__VA_ARGS__, NULL})))

Outcome long_call(LapackId id, Desk desk, int order, const void **arguments, size_t count);
