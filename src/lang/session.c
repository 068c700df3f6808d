#include "lang/session.h"

#include <stdarg.h>

void session_note(const Session *session, const char *format, ...) {
    if (session->quiet) return;
    char message[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    fprintf(stderr, "tns: note: %s\n", message);
}
