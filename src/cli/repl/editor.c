#include "cli/repl/editor.h"

#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/terminal.h"
#include "base/utf8.h"
#include "cli/repl/complete.h"
#include "cli/repl/history.h"
#include "cli/repl/keys.h"
#include "cli/signals.h"

struct Editor {
    Ctx *c;
    Interp *interp;
    FILE *in, *out;
    EditLine *line;
    Past past;
    Keys keys;
    const Text *earlier; /* lines of the entry */
};

static Editor *editor_of(EditLine *line) {
    void *editor = NULL;
    libedit.el_get(line, EL_CLIENTDATA, &editor);
    return editor;
}

static const char *current_prompt(EditLine *line) {
    return editor_of(line)->earlier->length ? "...> " : "tns> ";
}

/* Keys */

static int next_key(EditLine *line, wchar_t *code);

static atomic_bool was_resized;

static void on_resize(int number) {
    (void)number;
    was_resized = true;
}

/* libedit's own reader decodes characters, and looks after suspension. Its handler for resizing
 * would allocate memory, which no handler may, so ours takes its place. */
static int read_character(EditLine *line, wchar_t *code) {
    libedit.el_wset(line, EL_GETCFN, EL_BUILTIN_GETCFN);
    sigaction(SIGWINCH, &(struct sigaction){.sa_handler = on_resize}, NULL);
    int got;
    do {
        if (atomic_exchange(&was_resized, false)) libedit.el_resize(line);
        got = libedit.el_wgetc(line, code);
    } while (got < 0 && errno == EINTR && !interrupt_pending());
    libedit.el_wset(line, EL_GETCFN, next_key);
    return got;
}

static int next_key(EditLine *line, wchar_t *code) {
    Editor *editor = editor_of(line);
    if (interrupt_pending()) return -1;
    return keys_take(editor->c, &editor->keys, read_character, line, code);
}

/* Tab */

static unsigned char insert(EditLine *line, const char *text) {
    return libedit.el_insertstr(line, text) ? CC_ERROR : CC_REFRESH;
}

/* Puts in what all the choices start with, or lists them if that is there already. */
static unsigned char offer(Editor *editor, Choices *choices) {
    Chars stem = choices->stem;
    Text text = {0};
    unsigned char outcome = CC_ERROR;
    if (!choices->count || !choices_common(editor->c, choices, &text)) return outcome;
    if (text.length > stem.length) {
        libedit.el_deletestr(editor->line, (int)utf8_count(stem.bytes, stem.length));
        outcome = insert(editor->line, text.bytes);
    } else if (choices->count > 1) {
        text.length = 0;
        if (choices_list(editor->c, choices, terminal_size(fileno(editor->out)), &text))
            fprintf(editor->out, "\n%s", text.bytes);
        outcome = CC_REDISPLAY;
    }
    text_free(&text);
    return outcome;
}

static unsigned char on_tab(EditLine *line, int key) {
    (void)key;
    Editor *editor = editor_of(line);
    if (keys_last_was_pasted(&editor->keys)) return insert(line, "\t");
    const LineInfo *info = libedit.el_line(line);
    const char *indent = info->cursor;
    while (indent > info->buffer && (indent[-1] == ' ' || indent[-1] == '\t')) indent--;
    if (indent == info->buffer || indent[-1] == '\n') return insert(line, "    ");

    Ctx *c = editor->c;
    Text typed = {0};
    Choices choices = {0};
    bool found = text_puts(c, &typed, editor->earlier->length ? editor->earlier->bytes : "") &&
                 text_add(c, &typed, info->buffer, (size_t)(info->cursor - info->buffer)) &&
                 complete(editor->interp, typed.bytes, &choices);
    if (info->cursor < info->lastchar && *info->cursor == *choices.ending) *choices.ending = '\0';
    unsigned char outcome = found ? offer(editor, &choices) : CC_ERROR;
    choices_free(&choices);
    text_free(&typed);
    error_clear(c);
    return outcome;
}

/* The editor */

static void configure(Editor *editor) {
    static const char *const bindings[][2] = {
        {"^I", "tns-complete"},        {"^R", "em-inc-search-prev"},
        {"^W", "ed-delete-prev-word"}, {"\033[3~", "ed-delete-next-char"},
        {"\033[1~", "ed-move-to-beg"}, {"\033[4~", "ed-move-to-end"},
        {"\033[1;5D", "ed-prev-word"}, {"\033[1;5C", "em-next-word"},
    };
    EditLine *line = editor->line;
    libedit.el_set(line, EL_CLIENTDATA, editor);
    libedit.el_set(line, EL_EDITOR, "emacs");
    libedit.el_set(line, EL_SIGNAL, 1);
    libedit.el_set(line, EL_PROMPT, current_prompt);
    libedit.el_set(line, EL_HIST, libedit.history, editor->past.entries);
    libedit.el_wset(line, EL_GETCFN, next_key);
    libedit.el_set(line, EL_ADDFN, "tns-complete", "Complete what is being typed", on_tab);
    for (size_t i = 0; i < COUNT_OF(bindings); i++)
        libedit.el_set(line, EL_BIND, bindings[i][0], bindings[i][1], NULL);
    libedit.el_source(line, NULL);
}

/* Standard input may be data, as in `cat a.npy | tns -i x`; it is never run. */
static bool find_terminal(Ctx *c, Editor *editor) {
    editor->in = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "r");
    editor->out = isatty(STDOUT_FILENO) ? stdout : stderr;
    return editor->in || refuse(c, ERR_IO, "the REPL needs a terminal");
}

/* Programs are in UTF-8, even where no locale is set. LC_ALL would bring decimal commas. */
static void choose_characters(void) {
    static const char *const names[] = {"", "C.UTF-8", "en_US.UTF-8"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (setlocale(LC_CTYPE, names[i]) && !strcmp(nl_langinfo(CODESET), "UTF-8")) return;
}

Editor *editor_open(Ctx *c, Interp *interp) {
    Editor *editor = mem_zeroed(c, 1, sizeof *editor);
    if (!editor) return NULL;
    editor->c = c;
    editor->interp = interp;
    if (find_terminal(c, editor) && libedit_open(c)) {
        choose_characters();
        editor->keys.fd = fileno(editor->in);
        editor->line = libedit.el_init("tns", editor->in, editor->out, stderr);
        if (editor->line && past_open(&editor->past)) {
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
    past_close(&editor->past);
    keys_free(&editor->keys);
    if (editor->in && editor->in != stdin) fclose(editor->in);
    mem_free(editor);
}

LineStatus editor_read(Editor *editor, const Text *earlier, const char **line) {
    editor->earlier = earlier;
    /* A Ctrl-C that came too late for the last entry still stops the rest of a paste. */
    if (signals_forget_interrupt()) editor_discard(editor);
    libedit.el_resize(editor->line); /* which it does not hear of while an entry runs */
    int count = 0;
    *line = libedit.el_gets(editor->line, &count);
    bool interrupted = signals_forget_interrupt();
    if (*line && count > 0 && !interrupted) return LINE_READ;
    fputc('\n', editor->out);
    if (!interrupted) return LINE_END;
    editor_discard(editor);
    return LINE_CANCELLED;
}

void editor_remember(Editor *editor, const char *entry) {
    if (entry[strspn(entry, " \t\n")]) past_add(&editor->past, entry);
}

bool editor_has_more(const Editor *editor) { return keys_remain(&editor->keys); }
bool editor_sees_else(const Editor *editor) { return keys_go_on_with(&editor->keys, L"else"); }
void editor_discard(Editor *editor) { keys_discard(&editor->keys); }
