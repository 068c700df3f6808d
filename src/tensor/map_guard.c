#include "tensor/map_guard.h"

#include <string.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/memory.h"
#include "base/modified.h"
#include "base/printable.h"

enum { END_BYTES = 256 };

typedef enum { INTACT, CUT_SHORT, REWRITTEN } Damage;

/* It keeps the path and no descriptor, since a program may map more files than it may open. */
typedef struct Guard {
    struct Guard *next, **link;
    const Buffer *mapping;
    struct stat info;
    char head[END_BYTES], tail[END_BYTES];
    bool admitted;
    Damage damage;
    Text label;
    char path[];
} Guard;

static Guard *resting, *admitted;
static Ctx verdict; /* on the files whose spell has ended since the last check */

static void unlist(Guard *guard) {
    *guard->link = guard->next;
    if (guard->next) guard->next->link = guard->link;
}

static void enlist(Guard *guard, Guard **list) {
    guard->admitted = list == &admitted;
    guard->link = list;
    guard->next = *list;
    if (*list) (*list)->link = &guard->next;
    *list = guard;
}

static bool is_standard(const char *path) { return !strcmp(path, "-"); }

static size_t end_size(const Buffer *mapping) {
    return mapping->size < END_BYTES ? mapping->size : END_BYTES;
}

bool map_guard(Ctx *c, Buffer *mapping, int fd, const struct stat *info, const char *path) {
    size_t path_size = strlen(path) + 1, end = end_size(mapping);
    Guard *guard = mem_zeroed(c, 1, sizeof *guard + path_size);
    if (!guard) return false;
    mapping->guard = guard;
    guard->mapping = mapping;
    guard->info = *info;
    memcpy(guard->path, path, path_size);
    enlist(guard, &admitted);
    if (pread(fd, guard->head, end, 0) < 0 ||
        pread(fd, guard->tail, end, (off_t)(mapping->size - end)) < 0)
        return refuse_errno(c);
    return text_add_path(c, &guard->label, path, "standard input");
}

static bool ends_are_as_mapped(const Guard *guard) {
    const Buffer *mapping = guard->mapping;
    size_t end = end_size(mapping);
    return !memcmp(guard->head, mapping->data, end) &&
           !memcmp(guard->tail, mapping->data + mapping->size - end, end);
}

static bool is_same_time(struct timespec a, struct timespec b) {
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static Damage find_damage(Guard *guard) {
    struct stat now, *then = &guard->info;
    bool found = !(is_standard(guard->path) ? fstat(STDIN_FILENO, &now) : stat(guard->path, &now));
    if (!found || now.st_dev != then->st_dev || now.st_ino != then->st_ino) return INTACT;
    if (now.st_size < then->st_size) return CUT_SHORT;
    bool intact = now.st_size > then->st_size ? ends_are_as_mapped(guard)
                                              : is_same_time(modified_at(&now), modified_at(then));
    *then = now;
    return intact ? INTACT : REWRITTEN;
}

static bool examine(Ctx *c, Guard *guard, const char *hint) {
    if (!guard->damage) guard->damage = find_damage(guard);
    if (!guard->damage) return true;
    refuse(c, ERR_IO, "%s was %s while in use", guard->label.bytes,
           guard->damage == CUT_SHORT ? "cut short" : "rewritten");
    error_hint(c, "%s", hint);
    return false;
}

bool map_guard_admit_file(Ctx *c, Guard *guard) {
    if (guard->admitted) return true;
    if (!examine(c, guard, "load it again")) return false;
    unlist(guard);
    enlist(guard, &admitted);
    return true;
}

static void end_spell(Guard *guard) {
    if (guard->label.length)
        examine(&verdict, guard, "what has just been computed from it may be wrong; load it again");
    unlist(guard);
    enlist(guard, &resting);
}

bool map_guard_check(Ctx *c) {
    while (admitted) end_spell(admitted);
    if (!failed(&verdict)) return true;
    if (c->error.kind != ERR_INTERRUPT && c->error.kind != ERR_CLOSED_PIPE) {
        c->error = verdict.error;
        c->error.span = c->here;
    }
    error_clear(&verdict);
    return false;
}

bool map_guard_check_often(Ctx *c) {
    enum { ALWAYS = 1000, PERIOD = 64 };
    static uint64_t spells;
    return (admitted && ++spells > ALWAYS && spells % PERIOD) || map_guard_check(c);
}

const char *map_guard_path(const Buffer *buffer, struct stat *now) {
    const Guard *guard = buffer_owner(buffer)->guard;
    bool is_found = guard && !is_standard(guard->path) && !stat(guard->path, now) &&
                    now->st_dev == guard->info.st_dev && now->st_ino == guard->info.st_ino;
    return is_found ? guard->path : NULL;
}

static const char *name_in(const Guard *list, const void *address) {
    for (; list; list = list->next)
        if ((uintptr_t)address - (uintptr_t)list->mapping->data < list->mapping->size)
            return list->label.bytes;
    return NULL;
}

const char *map_guard_name_at(const void *address) {
    const char *name = name_in(admitted, address);
    return name ? name : name_in(resting, address);
}

void map_guard_forget(Buffer *mapping) {
    Guard *guard = mapping->guard;
    if (!guard) return;
    if (guard->admitted) end_spell(guard);
    unlist(guard);
    text_free(&guard->label);
    mem_free(guard);
}
