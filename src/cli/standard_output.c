#include "cli/standard_output.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/interrupt.h"
#include "base/terminal.h"
#include "lang/display.h"
#include "tensor/map_guard.h"

bool blame_output(Ctx *c, const char *path) {
    if (c->error.kind != ERR_IO) return false;
    if (!strcmp(path, "-"))
        error_prefix(c, "cannot write standard output: ");
    else
        error_prefix(c, "cannot write '%s': ", path);
    return false;
}

bool standard_output_flush(Ctx *c) {
    if (fflush(stdout) == 0) return true;
    if (failed(c) || (errno == EINTR && !keep_going(c))) return false;
    return refuse_errno(c) || blame_output(c, "-");
}

bool standard_output_write(Ctx *c, const Text *text) {
    return map_guard_check(c) && standard_output_flush(c) &&
           (descriptor_write(c, STDOUT_FILENO, text->bytes, text->length) || blame_output(c, "-"));
}

static bool add_shown(Ctx *c, Text *out, Value v) {
    if (!terminal_is_on(STDOUT_FILENO)) return display_value(c, out, v);
    return display_within(c, out, v,
                          terminal_wants_color(STDOUT_FILENO) ? SHOW_DIM_TYPES : SHOW_TYPED,
                          (size_t)terminal_size(STDOUT_FILENO).columns);
}

bool standard_output_show(Ctx *c, Value v) {
    Text text = {0};
    bool ok =
        add_shown(c, &text, v) && text_puts(c, &text, "\n") && standard_output_write(c, &text);
    text_free(&text);
    return ok;
}
