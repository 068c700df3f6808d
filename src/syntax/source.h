/* source.h: the texts that spans refer to, and how a place in one is shown. */
#pragma once

#include "base/text.h"
#include "syntax/ast.h"

typedef struct {
    char *path;
    Text text;
} Source;

/* A source's number is its position plus 1. All are kept, since a lazy array may outlive the
 * program that made it. Start from (Sources){0}. */
typedef struct Sources {
    Source *items;
    size_t count, capacity;
} Sources;

/* These give the new source's number, or 0. */
uint32_t sources_add(Ctx *c, Sources *sources, const char *path, Chars text);
uint32_t sources_read(Ctx *c, Sources *sources, const char *path);
void sources_free(Sources *sources);

static inline const Source *source_at(const Sources *sources, uint32_t number) {
    return &sources->items[number - 1];
}

/* Adds "path:line:column". */
bool source_add_place(Ctx *c, Text *out, const Sources *sources, Span span);

/* Adds two lines: the span's, cut short if it is long, and marks under the span. */
bool source_add_excerpt(Ctx *c, Text *out, const Sources *sources, Span span);
