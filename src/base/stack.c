/* stack.c: a thread is the portable way to a new stack. Its caller only waits. */
#include "base/stack.h"

#include <pthread.h>
#include <string.h>

enum { STACK_BYTES = 8 << 20 };

bool call_on_new_stack(Ctx *c, void *(*run)(void *), void *state) {
    pthread_attr_t attributes;
    pthread_t thread;
    int code = pthread_attr_init(&attributes);
    if (!code) {
        pthread_attr_setstacksize(&attributes, STACK_BYTES);
        code = pthread_create(&thread, &attributes, run, state);
        pthread_attr_destroy(&attributes);
    }
    if (!code) code = pthread_join(thread, NULL);
    return !code || refuse(c, ERR_MEMORY, "cannot get a stack to recurse on: %s", strerror(code));
}
