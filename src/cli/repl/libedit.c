#include "cli/repl/libedit.h"

#include "base/library.h"

Libedit libedit;

bool libedit_open(Ctx *c) {
    static const char *const paths[] = {"libedit.so.2", "libedit.so.0", "libedit.3.dylib", NULL};
#define NAME(name) #name,
    static const char *const names[] = {EACH_LIBEDIT(NAME) NULL};
    if (library_load(c, paths, names, &libedit)) return true;
    error_clear(c);
    return refuse(c, ERR_IO, "the REPL needs libedit, which is not installed");
}
