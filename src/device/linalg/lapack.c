#include "device/linalg/lapack.h"

#include <signal.h>
#include <stdio.h>

#include "base/threads.h"
#include "device/cpu/blas.h"

enum { MOST_ARGUMENTS = 20 };
typedef const void *Word;
typedef void Fortran(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word,
                     Word, Word, Word, Word, Word, Word, Word);

static struct {
    bool is_whole;
    Fortran *routines[LAPACK_COUNT][DTYPE_COUNT];
    void (*set_threads)(int count);
} lapack;

static void find_routines(void) {
    static const char *const names[][2] = {
#define X(real, complex) {#real, #complex},
        EACH_LAPACK(X)
#undef X
    };
    static const DType types[] = {DT_F32, DT_F64, DT_C64, DT_C128};
    lapack.set_threads = (void (*)(int))blas_symbol("openblas_set_num_threads");
    lapack.is_whole = lapack.set_threads != NULL;
    for (int id = 0; id < LAPACK_COUNT; id++) {
        for (size_t i = 0; i < COUNT_OF(types) && *names[id][i / 2]; i++) {
            char name[16];
            snprintf(name, sizeof name, "%c%s_", "sdcz"[i], names[id][i / 2]);
            lapack.routines[id][types[i]] = (Fortran *)blas_symbol(name);
            lapack.is_whole &= lapack.routines[id][types[i]] != NULL;
        }
    }
}

bool lapack_open(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_routines);
    return lapack.is_whole;
}

/* Fortran expects the length of each string after the other arguments. Ours are all 1. */
void lapack_call(LapackId id, DType dtype, const void *const *arguments, size_t count) {
    Word w[MOST_ARGUMENTS];
    size_t used = 0;
    for (size_t i = 0; i < count; i++)
        if (arguments[i]) w[used++] = arguments[i];
    while (used < MOST_ARGUMENTS) w[used++] = (Word)1;
    lapack.routines[id][dtype](w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10],
                               w[11], w[12], w[13], w[14], w[15], w[16], w[17], w[18], w[19]);
}

/* The threads that it starts inherit the mask, and so leave signals to the main one. */
void lapack_use_threads(int count) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    lapack.set_threads(count);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}
