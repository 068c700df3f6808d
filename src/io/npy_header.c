#include "io/npy_header.h"

#include "base/memory.h"
#include "io/stored.h"

enum { MAX_DEPTH = 32 }; /* of structures within structures */

typedef struct {
    Ctx *c;
    Bytes rest;
    bool utf8;
} Parser;

static bool expected(Parser *p, const char *what) {
    while (p->rest.at < p->rest.end && (p->rest.end[-1] == ' ' || p->rest.end[-1] == '\n'))
        p->rest.end--;
    return refuse(p->c, ERR_IO, "the .npy header is malformed: expected %s at %s", what,
                  p->rest.at < p->rest.end ? excerpt(p->rest).text : "its end");
}

static bool accept(Parser *p, const char *token) {
    bytes_skip_space(&p->rest);
    return bytes_skip(&p->rest, bytes_of(token));
}

static bool expect(Parser *p, const char *token) {
    return accept(p, token) || expected(p, excerpt(bytes_of(token)).text);
}

static bool comes(Parser *p, const char *token) {
    bytes_skip_space(&p->rest);
    return bytes_start(p->rest, bytes_of(token));
}

/* Steps over the comma after an item, which the last one before `closer` need not have. */
static bool end_item(Parser *p, const char *closer) { return comes(p, closer) || expect(p, ","); }

/* Gives what is between the quotes, escapes and all. */
static bool parse_string(Parser *p, Bytes *string) {
    if (!accept(p, "u")) accept(p, "b");
    if (!comes(p, "'") && !comes(p, "\"")) return expected(p, "a string");
    const char *at = p->rest.at + 1;
    while (at < p->rest.end && *at != *p->rest.at)
        at += *at == '\\' && at + 1 < p->rest.end ? 2 : 1;
    if (at == p->rest.end) return expected(p, "a whole string");
    *string = (Bytes){p->rest.at + 1, at};
    p->rest.at = at + 1;
    return true;
}

static bool parse_name(Parser *p, Text *name) {
    Bytes raw;
    if (!parse_string(p, &raw)) return false;
    while (raw.at < raw.end) {
        uint32_t code = (unsigned char)*raw.at++;
        bool encoded = p->utf8 && code != '\\';
        if (code == '\\') {
            code = (unsigned char)*raw.at++;
            int digits = code == 'x' ? 2 : code == 'u' ? 4 : code == 'U' ? 8 : 0;
            code = code == 'n' ? '\n' : code == 't' ? '\t' : code == 'r' ? '\r' : code;
            if (digits && !bytes_take_hex(&raw, digits, &code))
                return expected(p, "a valid escape");
        }
        if (!(encoded ? text_add(p->c, name, raw.at - 1, 1) : text_add_character(p->c, name, code)))
            return false;
    }
    return true;
}

/* Saturates, for the check of the whole size to refuse. */
static bool take_digits(Bytes *b, int64_t *value) {
    const char *start = b->at;
    for (*value = 0; b->at < b->end && is_digit(*b->at); b->at++)
        *value = *value < INT64_MAX / 10 ? *value * 10 + (*b->at - '0') : INT64_MAX;
    return b->at > start;
}

/* 3, Python 2's 3L, or the np.int64(3) that NumPy 2 can write. */
static bool parse_size(Parser *p, Shape *shape) {
    if (shape->rank == MAX_RANK)
        return refuse(p->c, ERR_LIMIT, "the array's rank is above the limit of %d", MAX_RANK);
    int64_t bits;
    bool wrapped = accept(p, "np.int") || accept(p, "np.uint");
    if (wrapped && !(take_digits(&p->rest, &bits) && accept(p, "("))) return expected(p, "a size");
    if (!take_digits(&p->rest, &shape->dims[shape->rank++])) return expected(p, "a size");
    accept(p, "L");
    return !wrapped || expect(p, ")");
}

static bool parse_shape(Parser *p, Shape *shape) {
    if (!expect(p, "(")) return false;
    while (!accept(p, ")"))
        if (!parse_size(p, shape) || !end_item(p, ")")) return false;
    return true;
}

/* Such as '<f4', '|S5' and '<M8[ns]'. */
static bool parse_element(Parser *p, NpyType *type) {
    Bytes whole;
    if (!parse_string(p, &whole)) return false;
    Bytes descr = whole;
    type->big_endian = bytes_start(descr, LITERAL(">"));
    if (descr.at < descr.end && is_one_of(*descr.at, "<>|=")) descr.at++;
    if (bytes_start(descr, LITERAL("O"))) {
        refuse(p->c, ERR_TYPE, "it holds Python objects in a pickle, which is never loaded");
        error_hint(p->c, "NumPy saves ragged lists and dicts so; save arrays of numbers instead");
        return false;
    }
    if (bytes_are(descr, "?")) descr = LITERAL("b1");
    if (descr.at < descr.end) type->kind = *descr.at++;
    int64_t size;
    bool timed = type->kind == 'M' || type->kind == 'm';
    if (!is_one_of(type->kind, "biufcSaUVMm") || !take_digits(&descr, &size) || size > INT32_MAX ||
        (descr.at < descr.end && !(timed && *descr.at == '[')))
        return refuse(p->c, ERR_IO, "the dtype %s is unknown", excerpt(whole).text);
    type->size = (uint64_t)size * (type->kind == 'U' ? 4 : 1);
    return true;
}

static bool parse_type(Parser *p, NpyType *type, int depth);

/* (name, descr) or (name, descr, shape), where name may be (title, name). */
static bool parse_field(Parser *p, NpyType *field, int depth) {
    Bytes title;
    if (!expect(p, "(")) return false;
    bool titled = accept(p, "(");
    if (titled && !(parse_string(p, &title) && expect(p, ","))) return false;
    if (!parse_name(p, &field->name)) return false;
    if (titled && !(end_item(p, ")") && expect(p, ")"))) return false;
    if (!expect(p, ",") || !parse_type(p, field, depth) || !end_item(p, ")")) return false;
    if (accept(p, ")")) return true;
    return (comes(p, "(") ? parse_shape(p, &field->shape) : parse_size(p, &field->shape)) &&
           end_item(p, ")") && expect(p, ")");
}

static bool parse_type(Parser *p, NpyType *type, int depth) {
    if (!accept(p, "[")) return parse_element(p, type);
    if (depth == MAX_DEPTH)
        return refuse(p->c, ERR_LIMIT, "fields nest more than %d deep", MAX_DEPTH);
    while (!accept(p, "]")) {
        if (!mem_reserve(p->c, &type->fields, &type->capacity, type->count + 1, sizeof *type))
            return false;
        NpyType *field = &type->fields[type->count++];
        *field = (NpyType){.offset = type->size};
        uint64_t size;
        if (!parse_field(p, field, depth + 1) || !end_item(p, "]") ||
            !stored_size(p->c, &field->shape, field->size, &size) ||
            !stored_size(p->c, &(Shape){0}, type->size + size, &type->size))
            return false;
    }
    return true;
}

static bool parse_truth(Parser *p, bool *truth) {
    *truth = accept(p, "True");
    return *truth || accept(p, "False") || expected(p, "True or False");
}

bool npy_header_parse(Ctx *c, Bytes text, bool utf8, NpyHeader *header) {
    enum { DESCR, FORTRAN_ORDER, SHAPE, KEYS };
    static const char *const keys[KEYS] = {"descr", "fortran_order", "shape"};
    bool seen[KEYS] = {0};
    Parser *p = &(Parser){c, text, utf8};
    if (!expect(p, "{")) return false;
    while (!accept(p, "}")) {
        Bytes name;
        if (!parse_string(p, &name) || !expect(p, ":")) return false;
        int key = 0;
        while (key < KEYS && !bytes_are(name, keys[key])) key++;
        if (key == KEYS || seen[key])
            return refuse(c, ERR_IO, "the .npy header has an extra key, %s", excerpt(name).text);
        seen[key] = true;
        bool ok = key == DESCR   ? parse_type(p, &header->type, 0)
                  : key == SHAPE ? parse_shape(p, &header->shape)
                                 : parse_truth(p, &header->fortran_order);
        if (!ok || !end_item(p, "}")) return false;
    }
    for (int key = 0; key < KEYS; key++)
        if (!seen[key]) return refuse(c, ERR_IO, "the .npy header has no '%s'", keys[key]);
    bytes_skip_space(&p->rest);
    return p->rest.at == p->rest.end || expected(p, "only padding");
}

void npy_type_free(NpyType *type) {
    for (size_t i = 0; i < type->count; i++) npy_type_free(&type->fields[i]);
    mem_free(type->fields);
    text_free(&type->name);
}
