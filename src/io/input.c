#include "io/input.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/memory.h"
#include "base/progress.h"
#include "tensor/map_guard.h"
#include "tensor/pager.h"
#include "tensor/spool.h"

enum {
    SMALL_FILE = 1 << 16, /* reading one costs less than mapping it */
    TINY_FILE = 1 << 12,  /* the system's own files claim this size, and cannot be mapped */
    PIECE = 1 << 20,
};

typedef struct {
    ByteSource source;
    int fd;
} FileSource;

static bool file_read(Ctx *c, ByteSource *self, char *into, size_t room, size_t *got) {
    return descriptor_read(c, ((FileSource *)self)->fd, into, room, got);
}

static bool file_ready(ByteSource *self) {
    return poll(&(struct pollfd){.fd = ((FileSource *)self)->fd, .events = POLLIN}, 1, 0) > 0;
}

static void file_close(ByteSource *self) { close(((FileSource *)self)->fd); }

/* Small files, too, once many of them would fill the budget. */
static bool is_best_mapped(size_t size) {
    return size > SMALL_FILE || (size > TINY_FILE && mem_exceeds_share(buffer_live_bytes(), 4));
}

/* Standard input may have been partly read, and is left at its end as reading would leave it. */
static bool map_file(Ctx *c, Input *in, int fd, const struct stat *info, const char *path) {
    off_t size = info->st_size, start = lseek(fd, 0, SEEK_CUR);
    lseek(fd, size, SEEK_SET);
    in->held = buffer_map(c, fd, (size_t)size);
    if (!in->held) return false;
    in->at = (size_t)(start < 0 ? 0 : start < size ? start : size);
    return map_guard(c, in->held, fd, info, path);
}

bool input_open(Ctx *c, Input *in, const char *path) {
    *in = (Input){0};
    bool standard = !strcmp(path, "-");
    int fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
                      : open(path, O_RDONLY | O_CLOEXEC);
    struct stat info;
    bool ok = false;
    if (fd < 0 || fstat(fd, &info)) {
        refuse_errno(c);
    } else if (S_ISREG(info.st_mode) && is_best_mapped((size_t)info.st_size)) {
        ok = map_file(c, in, fd, &info, path);
    } else {
        FileSource *file = mem_alloc(c, sizeof *file);
        if (file) {
            *file = (FileSource){{file_read, file_ready, file_close}, fd};
            in->source = &file->source;
            return true;
        }
    }
    if (fd >= 0) close(fd);
    return ok;
}

static void close_source(Input *in) {
    if (in->source) in->source->close(in->source);
    mem_free(in->source);
    in->source = NULL;
}

void input_close(Input *in) {
    close_source(in);
    buffer_release(in->held);
    *in = (Input){0};
}

static size_t held_size(const Input *in) { return in->held ? in->held->size - in->at : 0; }

/* Holds at least `size` bytes, or all that there are. */
static bool hold(Ctx *c, Input *in, size_t size) {
    if (!in->held && !(in->held = buffer_new(c, 0))) return false;
    size_t have = held_size(in);
    if (have >= size || !in->source) return true;
    memmove(in->held->data, in->held->data + in->at, have);
    in->held->size = have;
    in->at = 0;
    bool ok = buffer_resize(c, in->held, size);
    while (ok && in->source && have < size) {
        size_t got = 0;
        ok = in->source->read(c, in->source, in->held->data + have, size - have, &got);
        have += got;
        if (ok && !got) close_source(in);
    }
    in->held->size = have;
    return ok;
}

bool input_peek(Ctx *c, Input *in, size_t size, Bytes *next) {
    if (!hold(c, in, size)) return false;
    *next = bytes_at(in->held->data + in->at, held_size(in) < size ? held_size(in) : size);
    return true;
}

void input_skip(Input *in, size_t size) {
    if (size) pager_note(in->held, in->held->data + in->at, size);
    in->at += size;
    in->skipped += size;
}

bool input_read(Ctx *c, Input *in, char *into, size_t room, size_t *got) {
    *got = held_size(in) < room ? held_size(in) : room;
    if (*got) {
        memcpy(into, in->held->data + in->at, *got);
        input_skip(in, *got);
    } else if (in->source) {
        if (!in->source->read(c, in->source, into, room, got)) return false;
        if (!*got) close_source(in);
    }
    return true;
}

bool input_ready(const Input *in) {
    return held_size(in) || !in->source || (in->source->ready && in->source->ready(in->source));
}

bool refuse_cut_short(Ctx *c, const char *what, uint64_t needed, uint64_t present) {
    return refuse(c, ERR_IO,
                  "the file is cut short: %s needs %" PRIu64 " bytes, and only %" PRIu64
                  " %s there",
                  what, needed, present, present == 1 ? "is" : "are");
}

static Buffer *take_held(Ctx *c, Input *in, size_t size) {
    Buffer *taken = in->held;
    if (!in->at && size == taken->size) {
        in->held = NULL;
        return taken;
    }
    if (!in->source) {
        taken = buffer_slice(c, in->held, in->at, size);
    } else if ((taken = buffer_new(c, size))) {
        memcpy(taken->data, in->held->data + in->at, size);
    }
    in->at += size;
    return taken;
}

/* Up to `size` bytes, which is SIZE_MAX for all the rest. */
static Buffer *take_long(Ctx *c, Input *in, size_t size) {
    Spool spool = {0};
    Progress progress = progress_begin("reading", size == SIZE_MAX ? 0 : (double)size);
    bool ok = size == SIZE_MAX || spool_expect(c, &spool, size);
    for (size_t got = 1, piece = mem_piece(PIECE); ok && got && spool.size < size;) {
        size_t room = size - spool.size < piece ? size - spool.size : piece;
        char *into = spool_room(c, &spool, room);
        ok = into && input_read(c, in, into, room, &got) && spool_advance(c, &spool, got);
        progress_update(&progress, (double)spool.size);
    }
    progress_end(&progress);
    spool.total = 0; /* there may have been fewer */
    Buffer *taken = ok ? spool_contents(c, &spool) : NULL;
    if (taken) buffer_retain(taken);
    spool_close(&spool);
    return taken;
}

/* Some of the bytes must arrive before room is set aside on the word of a header. */
static Buffer *take_up_to(Ctx *c, Input *in, size_t size) {
    if (!hold(c, in, size < SMALL_FILE ? size : SMALL_FILE)) return NULL;
    if (held_size(in) < size && in->source) return take_long(c, in, size);
    return take_held(c, in, held_size(in) < size ? held_size(in) : size);
}

Buffer *input_take(Ctx *c, Input *in, size_t size, const char *what) {
    Buffer *taken = take_up_to(c, in, size);
    if (!taken || taken->size == size) return taken;
    refuse_cut_short(c, what, size, taken->size);
    buffer_release(taken);
    return NULL;
}

Buffer *input_take_rest(Ctx *c, Input *in) { return take_up_to(c, in, SIZE_MAX); }
