#include "base/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/memory.h"

enum {
    MOST_AT_ONCE = 1 << 24, /* so that an interrupt is noticed */
    USUAL_PIPE = 1 << 16,
    WIDE_PIPE = 1 << 20, /* the most that Linux grants by default */
};

bool refuse_errno(Ctx *c) {
    switch (errno) {
    case EINTR: return interrupt_answer(c);
    case EPIPE: return refuse(c, ERR_CLOSED_PIPE, "the pipe was closed");
    case EFAULT: return refuse(c, ERR_IO, "an input file was cut short while in use");
    default: return refuse(c, ERR_IO, "%s", strerror(errno));
    }
}

/* A wider pipe means fewer switches between its two ends. Anything but a pipe just refuses. */
static size_t prepare_transfer(int fd, size_t size) {
#ifdef F_SETPIPE_SZ
    if (size > USUAL_PIPE) {
        int width = fcntl(fd, F_GETPIPE_SZ);
        if (width > 0 && width < WIDE_PIPE) fcntl(fd, F_SETPIPE_SZ, WIDE_PIPE);
    }
#else
    (void)fd;
#endif
    return size < MOST_AT_ONCE ? size : MOST_AT_ONCE;
}

/* After a failed call: whether to make it again. */
static bool may_retry(Ctx *c, int fd, short event) {
    if (errno != EAGAIN) return errno == EINTR || refuse_errno(c);
    poll(&(struct pollfd){.fd = fd, .events = event}, 1, -1);
    return true;
}

bool descriptor_read(Ctx *c, int fd, char *into, size_t room, size_t *got) {
    room = prepare_transfer(fd, room);
    while (keep_going(c)) {
        ssize_t count = read(fd, into, room);
        if (count >= 0) {
            *got = (size_t)count;
            return true;
        }
        if (!may_retry(c, fd, POLLIN)) break;
    }
    return false;
}

bool descriptor_write(Ctx *c, int fd, const char *bytes, size_t size) {
    while (size) {
        if (!keep_going(c)) return false;
        ssize_t count = write(fd, bytes, prepare_transfer(fd, size));
        if (count < 0 && !may_retry(c, fd, POLLOUT)) return false;
        if (count > 0) bytes += count, size -= (size_t)count;
    }
    return true;
}

bool descriptor_reserve(Ctx *c, int fd, uint64_t offset, uint64_t size) {
    struct statvfs disk;
    if (!fstatvfs(fd, &disk) && disk.f_blocks) {
        double room = (double)(geteuid() ? disk.f_bavail : disk.f_bfree) * (double)disk.f_frsize;
        if ((double)size > room)
            return refuse(c, ERR_IO, "no space on the disk: it needs %s, and %s are free",
                          size_text((double)size).text, size_text(room).text);
    }
#ifdef FALLOC_FL_KEEP_SIZE
    /* Only for speed, as blocks allocated at once cost less. Real faults recur when writing. */
    fallocate(fd, 0, (off_t)offset, (off_t)size);
#else
    (void)offset;
#endif
    return true;
}
