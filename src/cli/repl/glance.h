/* glance.h: what can be told of an unfinished entry without parsing or running it.
 * It follows chains such as p.layers[0]["w"] through the variables, but calls nothing, computes
 * nothing and reads no member of an archive. Its values are borrowed; FAILURE is one not known. */
#pragma once

#include "lang/interp.h"
#include "syntax/ast.h"

typedef struct {
    const char *at;
    Value subject; /* what is called or indexed */
    int arguments; /* that come before the one being typed, counting the x of x.f( */
} Bracket;

typedef struct {
    Chars word;        /* the name that the text ends in, which may be empty */
    char before;       /* the last character before that name or string that is not blank */
    const char *quote; /* that opened the string which the text ends in, or NULL */
    bool in_comment;
    Value subject;     /* what stands before the dot, if `before` is one */
    int depth;         /* of open brackets */
    Bracket innermost; /* if there are any */
} Glance;

Glance glance_at(Interp *interp, const char *text);

/* Any byte beyond ASCII is taken for part of a letter. */
static inline bool is_name_byte(char byte) {
    char lower = (char)(byte | 0x20);
    return byte == '_' || (byte & 0x80) || (lower >= 'a' && lower <= 'z') ||
           (byte >= '0' && byte <= '9');
}
