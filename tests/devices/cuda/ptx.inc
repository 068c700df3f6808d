/* ptx.inc: the machine that a kernel from ptx.py runs on. The threads of a group take turns, each
 * running as far as the next barrier. */
#include <fenv.h>
#include <math.h>
#include <setjmp.h>
#include <stdint.h>
#include <string.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef unsigned __int128 u128;
typedef int8_t s8;
typedef int16_t s16;
typedef int32_t s32;
typedef int64_t s64;
typedef __int128 s128;
typedef _Float16 f16;
typedef float f32;
typedef double f64;

typedef union {
    u64 u64;
    u32 u32;
    u16 u16;
    u8 u8;
    s64 s64;
    s32 s32;
    s16 s16;
    s8 s8;
    f64 f64;
    f32 f32;
    f16 f16;
} Register;

enum { ILLEGAL_ADDRESS = 700, MISALIGNED_ADDRESS = 716, LAUNCH_FAILED = 719 }; /* as in cuda.h */
enum { ENDED = -1, MOST_THREADS = 1024 };

static u32 tid, ntid, ctaid, nctaid, carry;
static u64 parameters;
static _Alignas(16) u8 shared[SHARED_BYTES + 1];
static jmp_buf escape;

static u64 fault(int status) { longjmp(escape, status); }

#define ALIGNED(address, size) ((address) % (size) ? fault(MISALIGNED_ADDRESS) : (address))
#define IN_SHARED(offset, size)                                          \
    ((u32)(offset) + (u64)(size) > SHARED_BYTES ? fault(ILLEGAL_ADDRESS) \
                                                : (u64)shared + (u32)(offset))
#define FLUSHED(x) (fabsf(x) < 0x1p-126f ? copysignf(0, x) : (x))
#define ROUNDED(mode, T, x)       \
    ({                            \
        fesetround(mode);         \
        volatile T rounded = (x); \
        fesetround(FE_TONEAREST); \
        rounded;                  \
    })

static inline u64 field(u64 x, u32 at, u32 length, u32 bits, int is_signed) {
    if (at >= bits) return is_signed && length ? -(x >> 63) : 0;
    if (at + length > bits) length = bits - at;
    if (!length) return 0;
    x <<= 64 - at - length;
    return is_signed ? (u64)((s64)x >> (64 - length)) : x >> (64 - length);
}

static inline u64 with_field(u64 part, u64 x, u32 at, u32 length) {
    u64 mask = at > 63 ? 0 : (length > 63 ? ~0UL : (1UL << length) - 1) << at;
    return (x & ~mask) | (part << (at & 63) & mask);
}

static inline u32 permuted(u32 low, u32 high, u32 selectors) {
    u32 result = 0;
    for (int i = 0; i < 4; i++, selectors >>= 4) {
        s8 byte = (s8)(((u64)high << 32 | low) >> (selectors & 7) * 8);
        result |= (u32)(u8)(selectors & 8 ? byte >> 7 : byte) << i * 8;
    }
    return result;
}

/* Runs a thread on from the barrier `place`, or from its start at 0. Gives where it stopped. */
static int resume(Register *r, int place);

int ENTRY(const void *arguments, u32 groups, u32 threads) {
    static _Alignas(16) Register frames[MOST_THREADS][FRAME_REGISTERS];
    int status = setjmp(escape);
    if (status) return status;
    parameters = (u64)arguments, nctaid = groups, ntid = threads;
    for (ctaid = groups; ctaid--;) { /* backwards, since no order is promised */
        memset(shared, 0xA5, sizeof shared);
        for (int place = 0, next; place != ENDED; place = next) {
            next = (tid = 0, resume(frames[0], place));
            while (++tid < threads)
                if (resume(frames[tid], place) != next) return LAUNCH_FAILED;
        }
    }
    return 0;
}
