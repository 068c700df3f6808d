#include "base/terminal.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

#include "base/utf8.h"

enum { LARGEST_SIDE = 10000 };

/* NULL if it is unset or empty. */
static const char *setting(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static int side(const char *variable, int measured, int usual) {
    const char *text = setting(variable);
    char *end = NULL;
    long asked = text ? strtol(text, &end, 10) : 0;
    if (asked > 0 && asked <= LARGEST_SIDE && !*end) return (int)asked;
    return measured > 0 && measured <= LARGEST_SIDE ? measured : usual;
}

static bool output_leads_elsewhere;

void terminal_deny_output(void) { output_leads_elsewhere = true; }

bool terminal_is_on(int fd) {
    return !(fd == STDOUT_FILENO && output_leads_elsewhere) && isatty(fd);
}

TerminalSize terminal_size(int fd) {
    struct winsize window;
    if (ioctl(fd, TIOCGWINSZ, &window) != 0) window = (struct winsize){0};
    return (TerminalSize){side("COLUMNS", window.ws_col, 80), side("LINES", window.ws_row, 24)};
}

bool terminal_has_escapes(int fd) {
    const char *kind = setting("TERM");
    return kind && strcmp(kind, "dumb") != 0 && terminal_is_on(fd);
}

bool terminal_wants_color(int fd) { return !setting("NO_COLOR") && terminal_has_escapes(fd); }

bool terminal_wants_utf8(void) {
    const char *name = setting("LC_ALL");
    if (!name) name = setting("LC_CTYPE");
    if (!name) name = setting("LANG");
    if (!name) return false;
    const char *dot = strchr(name, '.'), *codeset = dot ? dot + 1 : name;
    return !strncasecmp(codeset, "utf-8", 5) || !strncasecmp(codeset, "utf8", 4);
}

/* tns's text is UTF-8 whatever the process's locale is, so wcwidth is lent one that knows it. */
static size_t character_width(uint32_t code) {
    static const char *const names[] = {"C.UTF-8", "en_US.UTF-8", "", NULL};
    static const char *const *untried = names;
    static locale_t unicode;
    if (code < 0x300) return 1;
    while (!unicode && *untried) unicode = newlocale(LC_CTYPE_MASK, *untried++, (locale_t)0);
    locale_t before = uselocale(unicode);
    int width = wcwidth((wchar_t)code);
    uselocale(before);
    return width < 0 ? 1 : (size_t)width;
}

/* The length of the ESC [ ... m that starts `bytes`, or 0. */
static size_t color_length(const char *bytes, size_t length) {
    if (length < 3 || bytes[0] != '\033' || bytes[1] != '[') return 0;
    size_t at = 2;
    while (at < length && bytes[at] >= '0' && bytes[at] <= ';') at++;
    return at < length && bytes[at] == 'm' ? at + 1 : 0;
}

/* Takes characters while they fit in *columns, which it lessens. Gives the bytes taken. */
static size_t take(const char *bytes, size_t length, size_t *columns) {
    size_t at = 0;
    for (size_t step; at < length; at += step) {
        if ((step = color_length(bytes + at, length - at))) continue;
        uint32_t code;
        step = utf8_decode(bytes + at, length - at, &code);
        size_t width = step ? character_width(code) : 1;
        if (width > *columns) break;
        *columns -= width;
        step += !step;
    }
    return at;
}

size_t terminal_text_width(const char *bytes, size_t length) {
    size_t left = SIZE_MAX;
    take(bytes, length, &left);
    return SIZE_MAX - left;
}

size_t terminal_string_width(const char *string) {
    return terminal_text_width(string, strlen(string));
}

size_t terminal_text_fitting(const char *bytes, size_t length, size_t columns) {
    return take(bytes, length, &columns);
}
