#include "io/json_scan.h"

#include "base/interrupt.h"
#include "tensor/pager.h"

static const char escape_letters[] = "\"\\/bfnrt", escaped_bytes[] = "\"\\/\b\f\n\r\t";

bool json_at_end(Json *json) {
    bytes_skip_space(&json->rest);
    return json->rest.at == json->rest.end;
}

Place json_place(const Json *json, const char *at) {
    Place place = FIRST_PLACE;
    for (Bytes piece = bytes_at(json->text->data, 0); piece.end < at; piece.at = piece.end) {
        piece.end = at - piece.at > PAGER_GRANULE ? piece.at + PAGER_GRANULE : at;
        piece.end += piece.end < at && piece.end[-1] == '\r' && *piece.end == '\n';
        place = place_after(place, piece);
        pager_note(json->text, piece.at, bytes_size(piece));
    }
    return place;
}

bool json_expected(Json *json, const char *what) {
    if (json_at_end(json))
        return refuse(json->c, ERR_IO, "the JSON is cut short: expected %s at its end", what);
    Bytes found = json->rest;
    if (bytes_size(found) > sizeof(Excerpt)) found.end = found.at + sizeof(Excerpt);
    const char *newline = memchr(found.at, '\n', bytes_size(found));
    if (newline) found.end = newline;
    return refuse(json->c, ERR_IO, "%s: JSON needs %s here, not %s",
                  place_text(json_place(json, found.at)).text, what, excerpt(found).text);
}

bool json_check_depth(Json *json, int depth) {
    return depth < JSON_MAX_DEPTH ||
           refuse(json->c, ERR_LIMIT, "the JSON nests deeper than the limit of %d", JSON_MAX_DEPTH);
}

bool json_comes(Json *json, char token) { return !json_at_end(json) && *json->rest.at == token; }

bool json_accept(Json *json, char token) {
    if (!json_comes(json, token)) return false;
    json->rest.at++;
    return true;
}

bool json_expect(Json *json, char token) {
    return json_accept(json, token) || json_expected(json, excerpt(bytes_at(&token, 1)).text);
}

bool json_accept_number(Json *json, Numeral *n) {
    Bytes *rest = &json->rest;
    bytes_skip_space(rest);
    const char *end = numeral_scan(*rest, false, n);
    if (end) {
        rest->at = end;
    } else if (bytes_skip(rest, LITERAL("null"))) {
        *n = numeral_absent(SAW_MISSING);
    } else {
        *n = numeral_of_bool(bytes_skip(rest, LITERAL("true")));
        return n->magnitude || bytes_skip(rest, LITERAL("false"));
    }
    return true;
}

/* What follows a backslash. */
static bool take_escape(Bytes *rest, uint32_t *code) {
    if (bytes_skip(rest, LITERAL("u"))) {
        if (!bytes_take_hex(rest, 4, code)) return false;
        Bytes after = *rest;
        uint32_t low;
        if (bytes_skip(&after, LITERAL("\\u")) && bytes_take_hex(&after, 4, &low) &&
            join_surrogates(*code, low))
            *code = join_surrogates(*code, low), *rest = after;
        return true;
    }
    const char *letter =
        rest->at < rest->end && *rest->at ? strchr(escape_letters, *rest->at) : NULL;
    if (!letter) return false;
    rest->at++;
    *code = (uint32_t)escaped_bytes[letter - escape_letters];
    return true;
}

bool json_string(Json *json, Text *string) {
    if (!json_accept(json, '"')) return json_expected(json, "a string");
    Bytes *rest = &json->rest;
    for (string->length = 0;;) {
        const char *start = rest->at;
        while (rest->at < rest->end && *rest->at != '"' && *rest->at != '\\') rest->at++;
        if (!text_add_as_utf8(json->c, string, (Bytes){start, rest->at})) return false;
        if (rest->at == rest->end) return json_expected(json, "a closing quote");
        if (*rest->at++ == '"') return true;
        uint32_t code;
        if (!take_escape(rest, &code)) return json_expected(json, "a valid escape");
        if (!text_add_character(json->c, string, code)) return false;
    }
}

bool json_keep_going(Json *json) {
    size_t fresh = (size_t)(json->rest.at - json->noted);
    if (fresh >= PAGER_GRANULE) {
        pager_note(json->text, json->noted, fresh);
        json->noted = json->rest.at;
        if (json->progress)
            progress_update(json->progress, (double)(json->noted - json->text->data));
    }
    return keep_going(json->c);
}

bool json_more(Json *json, size_t index, char closer) {
    if (failed(json->c) || !json_keep_going(json) || json_accept(json, closer)) return false;
    return !index || json_accept(json, ',') ||
           json_expected(json, closer == ']' ? "',' or ']'" : "',' or '}'");
}

bool json_skip_value(Json *json, int depth) {
    Numeral number;
    if (json_accept_number(json, &number)) return true;
    Text string = {0};
    bool object = json_accept(json, '{');
    if (!object && !json_accept(json, '[')) {
        json_string(json, &string);
    } else if (json_check_depth(json, depth)) {
        for (size_t i = 0; json_more(json, i, object ? '}' : ']'); i++)
            if (!object || (json_string(json, &string) && json_expect(json, ':')))
                json_skip_value(json, depth + 1);
    }
    text_free(&string);
    return !failed(json->c);
}

bool text_add_json(Ctx *c, Text *text, Bytes string) {
    bool ok = text_puts(c, text, "\"");
    for (const char *at = string.at; ok && at < string.end; at++) {
        const char *special = *at && *at != '/' ? strchr(escaped_bytes, *at) : NULL;
        bool c1_control = *at == '\xc2' && at + 1 < string.end && (unsigned char)at[1] < 0xa0;
        at += c1_control;
        if (special)
            ok = text_printf(c, text, "\\%c", escape_letters[special - escaped_bytes]);
        else if (c1_control || (unsigned char)*at < ' ' || *at == 0x7f)
            ok = text_printf(c, text, "\\u%04x", (unsigned char)*at);
        else
            ok = text_add(c, text, at, 1);
    }
    return ok && text_puts(c, text, "\"");
}
