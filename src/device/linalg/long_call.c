#include "device/linalg/long_call.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include "base/interrupt.h"
#include "tensor/layout.h"

enum { LEAST_ORDER_TO_LEND = 400, LEAST_ORDER_FOR_CHILD = 450, POLL_MILLISECONDS = 20 };

static bool children_allowed;

void long_calls_allow_children(void) { children_allowed = true; }

bool long_calls_need_child(int64_t m, int64_t n) {
    double least = LEAST_ORDER_FOR_CHILD;
    return children_allowed &&
           (double)m * (double)n * (double)min_i64(m, n) >= least * least * least;
}

void *shared_desk_new(size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

void shared_desk_free(void *memory, size_t bytes) {
    if (memory) munmap(memory, bytes);
}

typedef struct {
    LapackId id;
    DType dtype;
    int threads;
    const void **arguments;
    size_t count;
} LongCall;

static Outcome call_here(const LongCall *call) {
    int info = 0;
    call->arguments[call->count - 1] = &info;
    if (call->threads > 1) lapack_use_threads(call->threads);
    lapack_call(call->id, call->dtype, call->arguments, call->count);
    if (call->threads > 1) lapack_use_threads(1);
    call->arguments[call->count - 1] = NULL;
    return info ? UNCONVERGED : DONE;
}

/* The parent's handlers would tidy up files that are still the parent's. */
static _Noreturn void serve_as_child(const LongCall *call, int answer) {
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_DFL);
    signal(SIGHUP, SIG_DFL);
    signal(SIGTSTP, SIG_DFL);
#ifdef __linux__
    prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
    char outcome = (char)call_here(call);
    _exit(write(answer, &outcome, 1) != 1);
}

static Outcome await_child(Ctx *c, pid_t child, int answer) {
    bool has_ended = false;
    while (!has_ended && !interrupt_pending())
        has_ended =
            poll(&(struct pollfd){.fd = answer, .events = POLLIN}, 1, POLL_MILLISECONDS) > 0;
    char outcome = STOPPED;
    if (!has_ended)
        kill(child, SIGKILL);
    else if (read(answer, &outcome, 1) != 1)
        refuse(c, ERR_DEVICE, "the process that ran LAPACK was killed, perhaps for lack of memory");
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR) continue;
    return (Outcome)outcome;
}

/* A shared desk is one thread's, and the pool is idle, so no lock of OpenBLAS's is held. */
Outcome long_call(LapackId id, Desk desk, int order, const void **arguments, size_t count) {
    LongCall call = {id, desk.dtype, order >= LEAST_ORDER_TO_LEND ? desk.workers : 1, arguments,
                     count};
    int ends[2];
    if (!desk.is_shared || pipe(ends) != 0) return call_here(&call);
    pid_t child = fork();
    if (child == 0) serve_as_child(&call, ends[1]);
    close(ends[1]);
    Outcome outcome = child < 0 ? call_here(&call) : await_child(desk.c, child, ends[0]);
    close(ends[0]);
    return outcome;
}
