/* json_scan.h: JSON's tokens, for .json files and for the header of .safetensors.
 * No library that Debian 12 and Homebrew both carry will do: Jansson, cJSON and YAJL refuse the NaN
 * and Infinity that Python writes, and json-c clamps integers that do not fit and makes a heap
 * object of every number. Errors give a line and a column. */
#pragma once

#include "base/progress.h"
#include "io/numeral.h"

enum { JSON_MAX_DEPTH = 990 }; /* a little less than values may nest */

typedef struct {
    Ctx *c;
    Bytes rest;
    const Buffer *text;
    const char *noted;        /* the pager has been told of what comes before */
    const Progress *progress; /* or NULL */
} Json;

static inline Json json_of(Ctx *c, const Buffer *text) {
    return (Json){
        .c = c, .rest = bytes_at(text->data, text->size), .text = text, .noted = text->data};
}

/* These step over white space first. The first three set no error. */
bool json_comes(Json *json, char token);
bool json_accept(Json *json, char token);
bool json_accept_number(Json *json, Numeral *n); /* true, false and null too */
bool json_expect(Json *json, char token);
bool json_string(Json *json, Text *string); /* replaces its contents */
bool json_at_end(Json *json);

/* Walks a list or object whose opener has been read: `for (size_t i = 0; json_more(...); i++)`.
 * Gives false after the closer or an error; the context tells which. */
bool json_more(Json *json, size_t index, char closer);

/* Polls for an interrupt, and tells the pager and the progress line. json_more does this too. */
bool json_keep_going(Json *json);

bool json_skip_value(Json *json, int depth);

Place json_place(const Json *json, const char *at);
bool json_check_depth(Json *json, int depth);
bool json_expected(Json *json, const char *what); /* always false */

/* Adds `string` in quotes. */
bool text_add_json(Ctx *c, Text *text, Bytes string);
