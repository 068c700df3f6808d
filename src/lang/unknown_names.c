/* unknown_names.c: errors about a name, with a guess at what was meant. */
#include <ctype.h>
#include <string.h>

#include "lang/arrays.h"
#include "lang/names.h"

enum { LONGEST = sizeof((Nearest *)0)->best - 1 };

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

/* Counts insertions, deletions, changes and swaps of neighbours. Case is ignored. */
static size_t edit_distance(const char *a, size_t n, const char *b, size_t m) {
    unsigned char d[LONGEST + 1][LONGEST + 1];
    for (size_t i = 0; i <= n; i++) {
        for (size_t j = 0; j <= m; j++) {
            size_t cost = i + j;
            if (i && j) {
                bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
                cost = least(d[i - 1][j - 1] + differ, least(d[i - 1][j], d[i][j - 1]) + 1);
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost = least(cost, d[i - 2][j - 2] + 1u);
            d[i][j] = (unsigned char)cost;
        }
    }
    return d[n][m];
}

void nearest_consider(void *state, const char *candidate) {
    Nearest *nearest = state;
    size_t n = strlen(nearest->wanted), m = strlen(candidate);
    if (n > LONGEST || m > LONGEST || !strcmp(nearest->wanted, candidate)) return;
    size_t distance = edit_distance(nearest->wanted, n, candidate, m);
    if (distance > n / 3 || (nearest->best[0] && distance >= nearest->distance)) return;
    memcpy(nearest->best, candidate, m + 1);
    nearest->distance = distance;
}

void nearest_hint(Ctx *c, const Nearest *nearest) {
    if (nearest->best[0]) error_hint(c, "did you mean '%s'?", nearest->best);
}

static void hint_at_habit(Ctx *c, const char *name) {
    static const char modules[][8] = {"np", "numpy",  "torch",  "jnp",  "jax", "scipy", "F",
                                      "nn", "linalg", "random", "math", "plt", "pd"};
    static const struct {
        char habit[12], ours[32];
    } words[] = {
        {"null", "none"},
        {"nil", "none"},
        {"newaxis", "none"},
        {"list", "tuple(s)"},
        {"dict", "{name: value}"},
        {"tensor", "array(v)"},
        {"asarray", "array(v)"},
        {"cat", "concat"},
        {"clamp", "clip"},
        {"type", "x.dtype"},
        {"quit", "exit()"},
        {"pass", "an empty block, {}"},
        {"item", "int(x) or float(x)"},
        {"tolist", "tuple(x)"},
        {"view", "reshape or bitcast"},
        {"amax", "max"},
        {"amin", "min"},
        {"identity", "eye"},
        {"double", "f64"},
        {"half", "f16"},
        {"reversed", "s[::-1]"},
        {"get", "r[k] if k in r else v"},
        {"format", "f\"{v:.3f}\""},
        {"length", "len"},
        {"numel", "x.size"},
        {"divmod", "a // b, a % b"},
        {"head", "x[:5]"},
        {"tail", "x[-5:]"},
        {"dropna", "x[~any(isnan(x), axis=1)]"},
        {"read_csv", "load(path, columns=true)"},
        {"loadtxt", "load"},
        {"imread", "load"},
        {"savetxt", "save"},
        {"savez", "save"},
        {"imsave", "save"},
    };
    for (size_t i = 0; i < COUNT_OF(modules); i++)
        if (!strcmp(name, modules[i]))
            error_hint(c, "functions need no prefix: leave out `%s.`", name);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (!strcmp(name, words[i].habit)) error_hint(c, "write %s", words[i].ours);
    if (!strcmp(name, "y") || !strcmp(name, "z"))
        error_hint(c, "the files after the program are x, y and z");
    if (array_has_property(name)) error_hint(c, "it is a property: write x.%s, with no call", name);
}

bool refuse_unknown_name(Interp *interp, const char *name) {
    Ctx *c = interp->c;
    if (failed(c)) return false;
    refuse(c, ERR_NAME, "unknown name '%s'", name);
    hint_at_habit(c, name);
    Nearest nearest = {.wanted = name};
    const Frame *frame = interp->frame;
    for (size_t i = 0; frame && i < frame->code->local_count; i++) {
        const Symbol *symbol = frame->code->locals[i].symbol;
        if (symbol && value_ok(frame->slots[i])) nearest_consider(&nearest, symbol->name->bytes);
    }
    interp_visit_names(interp, nearest_consider, &nearest);
    nearest_hint(c, &nearest);
    return false;
}

bool refuse_foreign_update(Ctx *c, const Symbol *symbol, Span span) {
    if (failed(c)) return false;
    refuse_at(c, span, ERR_NAME, "cannot update '%s': it is not this function's own variable",
              symbol->name->bytes);
    error_hint(c, "the change would be lost: pass it as an argument, and return the new value");
    return false;
}
