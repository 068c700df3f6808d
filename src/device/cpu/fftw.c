#include "device/cpu/fftw.h"

#include <string.h>

#include "base/library.h"
#include "base/memory.h"

enum { PRESERVE_INPUT = 1 << 4, ESTIMATE = 1 << 6, KEPT_PLANS = 16 };

typedef struct {
    void *(*plan)(int length, void *in, void *out, int sign, unsigned flags);
    void (*execute)(void *plan, const void *in, void *out);
    void (*forget_wisdom)(void);
    void (*destroy)(void *plan);
} Api;

#ifdef __APPLE__
#define PATHS(name)                                                 \
    "lib" name ".3.dylib", "/opt/homebrew/lib/lib" name ".3.dylib", \
        "/usr/local/lib/lib" name ".3.dylib"
#define PACKAGES "brew install fftw"
#else
#define PATHS(name) "lib" name ".so.3"
#define PACKAGES "apt-get install libfftw3-single3 libfftw3-double3"
#endif
#define NAMES(prefix) \
    prefix "plan_dft_1d", prefix "execute_dft", prefix "forget_wisdom", prefix "destroy_plan"

static const Api *open_api(Ctx *c, DType dtype) {
    static const char *const paths[][4] = {{PATHS("fftw3")}, {PATHS("fftw3f")}};
    static const char *const names[][5] = {{NAMES("fftw_")}, {NAMES("fftwf_")}};
    static Api apis[2];
    int i = dtype == DT_C64;
    if (apis[i].destroy || library_load(c, paths[i], names[i], &apis[i])) return &apis[i];
    error_prefix(c, "Fourier transforms need FFTW 3, but ");
    error_hint(c, "install it: " PACKAGES);
    return NULL;
}

/* FFTW aborts if it cannot allocate. So it is given only short lengths with small factors, for
 * which it takes memory only to plan, and more than that is first shown to be there. */
static void *new_plan(Ctx *c, const Api *api, int length, int sign) {
    void *room = mem_alloc(c, ((size_t)1 << 20) + 64 * (size_t)length);
    if (!room) return NULL;
    mem_free(room);
    _Alignas(FFTW_ALIGNMENT) char in, out; /* an estimate looks only at their addresses */
    api->forget_wisdom();                  /* or earlier plans would sway this one */
    void *plan = api->plan(length, &in, &out, sign, ESTIMATE | PRESERVE_INPUT);
    return plan ? plan : fail(c, ERR_DEVICE, "FFTW has no plan for a length of %d", length);
}

bool fftw_prepare(Ctx *c, DType dtype, int length, int sign, Fftw *fftw) {
    static struct Kept {
        const Api *api;
        int length, sign;
        void *plan;
    } kept[KEPT_PLANS]; /* the latest first */
    const Api *api = open_api(c, dtype);
    if (!api) return false;
    struct Kept wanted = {api, length, sign, NULL}, *at = kept;
    while (at < kept + KEPT_PLANS && !(at->api == api && at->length == length && at->sign == sign))
        at++;
    if (at < kept + KEPT_PLANS) {
        wanted.plan = at->plan;
    } else {
        if (!(wanted.plan = new_plan(c, api, length, sign))) return false;
        if ((--at)->plan) at->api->destroy(at->plan);
    }
    memmove(kept + 1, kept, (size_t)(at - kept) * sizeof *kept);
    kept[0] = wanted;
    *fftw = (Fftw){api->execute, wanted.plan};
    return true;
}
