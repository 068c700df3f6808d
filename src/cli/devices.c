#include "cli/devices.h"

#include <stdlib.h>
#include <string.h>

#include "base/printable.h"
#include "device/listing.h"
#include "plan/engine.h"

bool devices_choose(Ctx *c, const Options *options) {
    const char *variable = getenv("TNS_DEVICE");
    const char *name = options->device ? options->device : variable && *variable ? variable : "cpu";
    Fallback fallback = options->no_fallback ? FALLBACK_REFUSED
                        : options->quiet     ? FALLBACK_SILENT
                                             : FALLBACK_NOTED;
    if (engine_choose(c, name, fallback)) return true;
    if (!options->device) error_prefix(c, "TNS_DEVICE: ");
    return false;
}

static bool list_device(Ctx *c, void *state, const Site *site, const char *line) {
    (void)state;
    Text text = {0};
    bool ok = text_add_printable(c, &text, line, strlen(line), PRINTABLE_LINES);
    if (ok && site) printf("%s: %s\n", site->name, text.bytes);
    if (ok && !site) printf("not available: %s\n", text.bytes);
    text_free(&text);
    return ok;
}

void devices_list(Ctx *c) { devices_visit(c, list_device, NULL); }
