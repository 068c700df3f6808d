#include "cli/repl/history.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/text.h"

enum { MOST_ENTRIES = 10000, LONGEST_SAVED = 1 << 16 };

/* The file is libedit's: this line, and then one for each entry, with octal escapes. */
static const char HEADING[] = "_HiStOrY_V2_\n";

/* Opens and locks the file, or gives -1. Closing it unlocks it. */
static int take_file(const Past *past, int flags, bool *is_empty) {
    int fd = open(past->path, flags | O_APPEND | O_CLOEXEC | O_NONBLOCK, 0600);
    if (fd < 0) return -1;
    flock(fd, LOCK_EX); /* where there are no locks, appending is still nearly safe */
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
        *is_empty = status.st_size == 0;
        return fd;
    }
    close(fd);
    return -1;
}

static void load_file(Past *past) {
    bool is_empty;
    int fd = take_file(past, O_RDONLY, &is_empty);
    if (fd < 0) return;
    HistEvent event;
    int count = is_empty ? 0 : libedit.history(past->entries, &event, H_LOAD, past->path);
    if (count > 2 * MOST_ENTRIES) libedit.history(past->entries, &event, H_SAVE, past->path);
    if (count < 0) past->path[0] = '\0'; /* it holds something else */
    close(fd);
}

bool past_open(Past *past) {
    if (!(past->entries = libedit.history_init())) return false;
    HistEvent event;
    libedit.history(past->entries, &event, H_SETSIZE, MOST_ENTRIES);
    libedit.history(past->entries, &event, H_SETUNIQUE, 1);
    const char *chosen = getenv("TNS_HISTORY"), *home = getenv("HOME");
    if (chosen || home)
        snprintf(past->path, sizeof past->path, "%s%s", chosen ? chosen : home,
                 chosen ? "" : "/.tns_history");
    load_file(past);
    return true;
}

void past_close(Past *past) {
    if (past->entries) libedit.history_end(past->entries);
}

static bool add_escaped(Ctx *c, Text *out, const char *entry) {
    for (const char *at = entry; *at; at++) {
        unsigned char byte = (unsigned char)*at;
        bool is_plain = byte > ' ' && byte != '\\';
        if (!(is_plain ? text_add(c, out, at, 1) : text_printf(c, out, "\\%03o", byte)))
            return false;
    }
    return text_puts(c, out, "\n");
}

void past_add(Past *past, const char *entry) {
    HistEvent event;
    bool is_empty, is_new = libedit.history(past->entries, &event, H_ENTER, entry) > 0;
    if (!is_new || strlen(entry) > LONGEST_SAVED) return;
    int fd = take_file(past, O_WRONLY | O_CREAT, &is_empty);
    if (fd < 0) return;
    Ctx ignored = {0};
    Text line = {0};
    if (text_puts(&ignored, &line, is_empty ? HEADING : "") && add_escaped(&ignored, &line, entry))
        descriptor_write(&ignored, fd, line.bytes, line.length);
    text_free(&line);
    close(fd);
}
