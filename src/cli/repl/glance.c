#include "cli/repl/glance.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "lang/call.h"

typedef struct {
    Interp *interp;
    Glance seen;
    Value chain; /* the value of what has just ended */
    Chars name;  /* the last token, if that was a name */
    bool is_method;
    Bracket open[MAX_SYNTAX_DEPTH];
} Scan;

static Value field_of(Value v, Chars name) {
    ptrdiff_t found = v.kind == V_RECORD ? record_find_text(v.record, name.bytes, name.length) : -1;
    return found < 0 ? FAILURE : record_peek(v.record, (size_t)found);
}

/* v[key], where the key is a literal that runs from `start` to `end`. */
static Value item_of(Value v, const char *start, const char *end) {
    if (end - start >= 2 && strchr("'\"", *start) && end[-1] == *start)
        return field_of(v, (Chars){start + 1, (size_t)(end - start - 2)});
    char *stop;
    long long i = strtoll(start, &stop, 10);
    long long count = v.kind == V_TUPLE ? (long long)v.tuple->count : 0;
    bool exists = stop == end && stop > start && i >= -count && i < count;
    return exists ? v.tuple->items[i < 0 ? i + count : i] : FAILURE;
}

static const char *scan_name(Scan *s, const char *start) {
    const char *end = start;
    while (is_name_byte(*end)) end++;
    Chars name = {start, (size_t)(end - start)};
    if (!*end) {
        s->seen.word = name;
        return end;
    }
    s->is_method = s->seen.before == '.';
    s->chain = s->is_method ? field_of(s->seen.subject, name)
                            : interp_variable(s->interp, name.bytes, name.length);
    s->name = name;
    s->seen.before = end[-1];
    return end;
}

static const char *scan_string(Scan *s, const char *quote) {
    const char *at = quote + 1;
    while (*at && *at != *quote && *at != '\n') at += *at == '\\' && at[1] ? 2 : 1;
    if (!*at) {
        s->seen.quote = quote;
        return at;
    }
    s->chain = FAILURE;
    s->seen.before = *quote;
    return at + 1;
}

static Bracket open_bracket(const Scan *s, const char *at) {
    if (*at != '(' || !s->name.length || is_callable(s->chain)) return (Bracket){at, s->chain, 0};
    return (Bracket){at, interp_callee(s->interp, s->name.bytes, s->name.length), s->is_method};
}

static void scan_sign(Scan *s, const char *at) {
    int *depth = &s->seen.depth;
    Bracket *inner = *depth ? &s->open[*depth - 1] : NULL;
    Value chain = FAILURE;
    if (strchr("([{", *at) && *depth < MAX_SYNTAX_DEPTH) {
        s->open[(*depth)++] = open_bracket(s, at);
    } else if (strchr(")]}", *at) && inner) {
        if (*at == ']') chain = item_of(inner->subject, inner->at + 1, at);
        --*depth;
    } else if (*at == ',' && inner) {
        inner->arguments++;
    }
    s->seen.subject = s->chain;
    s->seen.before = *at;
    s->chain = chain;
    s->name = (Chars){0};
}

Glance glance_at(Interp *interp, const char *text) {
    Scan s = {interp, .seen.word = {text + strlen(text), 0}};
    for (const char *at = text; *at;) {
        if (is_name_byte(*at)) {
            at = scan_name(&s, at);
        } else if (*at == '"' || *at == '\'') {
            at = scan_string(&s, at);
        } else if (*at == '#') {
            at += strcspn(at, "\n");
            s.seen.in_comment = !*at;
        } else {
            if (!isspace((unsigned char)*at)) scan_sign(&s, at);
            at++;
        }
    }
    if (s.seen.depth) s.seen.innermost = s.open[s.seen.depth - 1];
    return s.seen;
}
