#include "cli/editor.h"

#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <histedit.h>
#include <limits.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "cli/signals.h"

#define LIBEDIT_FUNCTIONS(F) \
    F(el_init)               \
    F(el_end)                \
    F(el_get)                \
    F(el_set)                \
    F(el_source) F(el_gets) F(el_line) F(el_insertstr) F(history_init) F(history_end) F(history)

enum { HISTORY_LINES = 1000, LONGEST_NAME = 128, LIST_WIDTH = 78 };

static struct {
#define DECLARE(name) __typeof__(name) *name;
    LIBEDIT_FUNCTIONS(DECLARE)
} libedit;

struct Editor {
    Interp *interp;
    FILE *in, *out;
    EditLine *line;
    History *history;
    char history_path[PATH_MAX]; /* empty: history is not kept */
    const char *prompt;
};

static bool load_libedit(Ctx *c) {
    static const char *const names[] = {"libedit.so.2", "libedit.so.0", "libedit.3.dylib"};
    void *library = NULL;
    for (size_t i = 0; !library && i < COUNT_OF(names); i++) library = dlopen(names[i], RTLD_LAZY);
    bool found = library != NULL;
#define FIND(name) found = found && (libedit.name = (__typeof__(name) *)dlsym(library, #name));
    LIBEDIT_FUNCTIONS(FIND)
    return found || refuse(c, ERR_IO, "the REPL needs libedit, which is not installed");
}

static Editor *editor_of(EditLine *line) {
    void *editor = NULL;
    libedit.el_get(line, EL_CLIENTDATA, &editor);
    return editor;
}

static const char *current_prompt(EditLine *line) { return editor_of(line)->prompt; }

/* Completion */

typedef struct {
    const char *stem;
    size_t stem_length;
    char common[LONGEST_NAME]; /* what every match starts with */
    int matches;
    FILE *list; /* unless NULL, gets the matches */
    int column;
} Completion;

static void consider(void *state, const char *name) {
    Completion *so_far = state;
    if (strncmp(name, so_far->stem, so_far->stem_length) != 0) return;
    if (so_far->matches++ == 0) snprintf(so_far->common, sizeof so_far->common, "%s", name);
    size_t shared = 0;
    while (so_far->common[shared] && so_far->common[shared] == name[shared]) shared++;
    so_far->common[shared] = '\0';
    if (!so_far->list) return;
    if (so_far->column + (int)strlen(name) > LIST_WIDTH) so_far->column = 0;
    if (so_far->column == 0) fputc('\n', so_far->list);
    so_far->column += fprintf(so_far->list, "%s  ", name);
}

/* Tab extends a name as far as it can, lists the choices if it cannot, and otherwise indents. */
static unsigned char complete(EditLine *line, int key) {
    (void)key;
    Editor *editor = editor_of(line);
    const LineInfo *info = libedit.el_line(line);
    const char *stem = info->cursor;
    while (stem > info->buffer && (isalnum((unsigned char)stem[-1]) || stem[-1] == '_')) stem--;
    Completion found = {.stem = stem, .stem_length = (size_t)(info->cursor - stem)};
    if (found.stem_length == 0) return libedit.el_insertstr(line, "    ") ? CC_ERROR : CC_REFRESH;

    interp_visit_names(editor->interp, consider, &found);
    if (strlen(found.common) > found.stem_length)
        return libedit.el_insertstr(line, found.common + found.stem_length) ? CC_ERROR : CC_REFRESH;
    if (found.matches < 2) return CC_ERROR;
    found.list = editor->out;
    interp_visit_names(editor->interp, consider, &found);
    fputc('\n', editor->out);
    return CC_REDISPLAY;
}

/* History. Failing to keep it is no reason to stop. */

static void load_history(Editor *editor) {
    const char *chosen = getenv("TNS_HISTORY"), *home = getenv("HOME");
    if (chosen || home)
        snprintf(editor->history_path, sizeof editor->history_path, "%s%s", chosen ? chosen : home,
                 chosen ? "" : "/.tns_history");
    struct stat status; /* libedit would change the mode of /dev/null */
    if (stat(editor->history_path, &status) == 0 && !S_ISREG(status.st_mode))
        editor->history_path[0] = '\0';
    HistEvent event;
    libedit.history(editor->history, &event, H_SETSIZE, HISTORY_LINES);
    libedit.history(editor->history, &event, H_SETUNIQUE, 1);
    if (*editor->history_path)
        libedit.history(editor->history, &event, H_LOAD, editor->history_path);
}

/* Saves at once, since the line may start something that has to be killed. */
static void remember(Editor *editor, const char *line) {
    if (!line[strspn(line, " \t\n")]) return;
    HistEvent event;
    libedit.history(editor->history, &event, H_ENTER, line);
    if (*editor->history_path)
        libedit.history(editor->history, &event, H_SAVE, editor->history_path);
}

static void configure(Editor *editor) {
    EditLine *line = editor->line;
    libedit.el_set(line, EL_CLIENTDATA, editor);
    libedit.el_set(line, EL_EDITOR, "emacs");
    libedit.el_set(line, EL_SIGNAL, 1);
    libedit.el_set(line, EL_PROMPT, current_prompt);
    libedit.el_set(line, EL_HIST, libedit.history, editor->history);
    libedit.el_set(line, EL_ADDFN, "tns-complete", "Complete a name", complete);
    libedit.el_set(line, EL_BIND, "^I", "tns-complete", NULL);
    libedit.el_set(line, EL_BIND, "^R", "em-inc-search-prev", NULL);
    libedit.el_set(line, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    libedit.el_source(line, NULL);
}

/* Standard input may be data, as in `cat a.npy | tns -i x`; it is never run. */
static bool find_terminal(Ctx *c, Editor *editor) {
    editor->in = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "r");
    editor->out = isatty(STDOUT_FILENO) ? stdout : stderr;
    return editor->in || refuse(c, ERR_IO, "the REPL needs a terminal");
}

Editor *editor_open(Ctx *c, Interp *interp) {
    Editor *editor = mem_zeroed(c, 1, sizeof *editor);
    if (!editor) return NULL;
    editor->interp = interp;
    if (find_terminal(c, editor) && load_libedit(c)) {
        setlocale(LC_CTYPE, ""); /* for UTF-8; LC_ALL would bring decimal commas */
        editor->line = libedit.el_init("tns", editor->in, editor->out, stderr);
        editor->history = libedit.history_init();
        if (editor->line && editor->history) {
            load_history(editor);
            configure(editor);
            return editor;
        }
        refuse(c, ERR_MEMORY, "out of memory: cannot start the line editor");
    }
    editor_close(editor);
    return NULL;
}

void editor_close(Editor *editor) {
    if (!editor) return;
    if (editor->line) libedit.el_end(editor->line);
    if (editor->history) libedit.history_end(editor->history);
    if (editor->in && editor->in != stdin) fclose(editor->in);
    mem_free(editor);
}

LineStatus editor_read(Editor *editor, const char *prompt, const char **line) {
    editor->prompt = prompt;
    int count = 0;
    signals_set_waiting(true);
    *line = libedit.el_gets(editor->line, &count);
    bool interrupted = !*line && count < 0 && errno == EINTR;
    signals_set_waiting(false);
    if (*line && count > 0) {
        remember(editor, *line);
        return LINE_READ;
    }
    fputc('\n', editor->out);
    return interrupted ? LINE_CANCELLED : LINE_END;
}
