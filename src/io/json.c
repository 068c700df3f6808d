/* json.c: nested lists of numbers are an array, other lists a tuple, and objects a record.
 * NaN and Infinity are read and written as Python has them, and a null among numbers is NaN. */
#include "base/memory.h"
#include "io/format.h"
#include "io/json_scan.h"
#include "io/spell.h"
#include "tensor/spool.h"

/* Reading */

static bool json_recognise(Bytes head) {
    Json json = {.rest = head};
    if (json_accept(&json, '{')) return true;
    if (!json_accept(&json, '[')) return false;
    /* Delimited text can start with a bracket too, as in "[s],[V]" or "[1] run". */
    Numeral first;
    if (json_accept_number(&json, &first) && json_accept(&json, ']'))
        return json_at_end(&json) || json_comes(&json, '[');
    return json_at_end(&json) || is_one_of(*json.rest.at, "[]{\",");
}

/* A list is walked once to learn whether it is an array, and of what, and again to fill that. */
typedef struct {
    Shape shape; /* sizes are -1 until they are known */
    bool has_rank;
    unsigned saw;
    DType dtype;
    Spool *elements; /* NULL on the first walk */
    size_t waiting;
    char batch[1 << 15];
} Grid;

static bool flush_grid(Ctx *c, Grid *grid) {
    size_t size = grid->waiting;
    grid->waiting = 0;
    return spool_write(c, grid->elements, grid->batch, size);
}

static bool walk_number(Json *json, Grid *grid) {
    Numeral n;
    bytes_skip_space(&json->rest);
    const char *start = json->rest.at;
    if (!json_accept_number(json, &n)) return false;
    grid->saw |= n.saw;
    if (!grid->elements) return true;
    if (!numeral_store(&n, grid->dtype, grid->batch + grid->waiting))
        return refuse_numeral(
            json->c, &n, grid->dtype,
            &(Citation){json_place(json, start), excerpt((Bytes){start, json->rest.at})});
    grid->waiting += dtype_size(numeral_carrier(grid->dtype));
    return grid->waiting < sizeof grid->batch || flush_grid(json->c, grid);
}

/* False, with no error set, if this is not an array. */
static bool walk_grid(Json *json, Grid *grid, int axis) {
    Shape *shape = &grid->shape;
    if (!json_accept(json, '[')) {
        grid->has_rank = true;
        return axis == shape->rank && walk_number(json, grid);
    }
    if (axis == shape->rank) {
        if (grid->has_rank || axis == MAX_RANK) return false;
        shape->dims[shape->rank++] = -1;
    }
    int64_t count = 0;
    for (; json_more(json, (size_t)count, ']'); count++)
        if (!walk_grid(json, grid, axis + 1)) return false;
    grid->has_rank = true;
    if (shape->dims[axis] < 0) shape->dims[axis] = count;
    return !failed(json->c) && shape->dims[axis] == count;
}

typedef struct {
    Json json;
    const ReadOptions *options;
    Progress checking; /* the first walks */
    Grid grid;
    size_t held; /* roughly, the memory that the values take */
} Reader;

/* Large arrays can lie on disk. Everything else is held, as an item and then as a value. */
enum { VALUE_BYTES = 200, ARRAY_BYTES = 400, LARGE_ARRAY = 1 << 20, BUDGET_SHARES = 2 };

static bool afford(Reader *reader, size_t bytes) {
    reader->held += bytes;
    if (reader->held <= MEM_ALWAYS_GRANTED || !mem_exceeds_share(reader->held, BUDGET_SHARES))
        return true;
    const Json *json = &reader->json;
    double size = (double)json->text->size, done = (double)(json->rest.at - json->text->data);
    refuse(json->c, ERR_MEMORY,
           "%s of JSON with so many separate values needs about %s of memory, and there is %s",
           size_text(size).text, size_text((double)reader->held * BUDGET_SHARES * size / done).text,
           size_text((double)mem_limit()).text);
    error_hint(json->c,
               "raise --memory, or save it as regular lists of numbers, which may be any size");
    return false;
}

static bool fill_grid(Reader *reader, Item *item) {
    Ctx *c = reader->json.c;
    Grid *grid = &reader->grid;
    grid->dtype = reader->options->has_dtype ? reader->options->dtype : numerals_dtype(grid->saw);
    DType carrier = numeral_carrier(grid->dtype);
    size_t size = (size_t)shape_size(&grid->shape) * dtype_size(carrier);
    Spool elements = {0};
    grid->elements = &elements;
    bool ok = spool_expect(c, &elements, size) && walk_grid(&reader->json, grid, 0) &&
              flush_grid(c, grid) && afford(reader, ARRAY_BYTES + (size < LARGE_ARRAY ? size : 0));
    grid->elements = NULL;
    Buffer *buffer = ok ? spool_contents(c, &elements) : NULL;
    Tensor *t = buffer ? tensor_from_buffer(c, carrier, &grid->shape, buffer) : NULL;
    spool_close(&elements);
    tensor_replace(&t, tensor_cast(c, t, grid->dtype));
    return item_set_array(item, t);
}

static bool comes_grid(Reader *reader) {
    Grid *grid = &reader->grid;
    grid->shape.rank = 0, grid->has_rank = false, grid->saw = 0;
    Json trial = reader->json;
    trial.progress = &reader->checking;
    return walk_grid(&trial, grid, 0);
}

static bool read_value(Reader *reader, int depth, Item *item) {
    Json *json = &reader->json;
    Ctx *c = json->c;
    if (json_comes(json, '"')) {
        item->kind = ITEM_STRING;
        return json_string(json, &item->string) && afford(reader, 2 * item->string.length);
    }
    if (bytes_skip(&json->rest, LITERAL("null"))) return true;
    if (comes_grid(reader)) return fill_grid(reader, item);

    bool object = json_accept(json, '{');
    if (!object && !json_accept(json, '[')) return json_expected(json, "a value");
    if (!json_check_depth(json, depth)) return false;
    item->kind = object ? ITEM_RECORD : ITEM_LIST;
    while (json_more(json, item->count, object ? '}' : ']')) {
        Item *member = item_add(c, item);
        if (member && (!object || (json_string(json, &member->name) && json_expect(json, ':'))) &&
            afford(reader, VALUE_BYTES + 2 * member->name.length))
            read_value(reader, depth + 1, member);
    }
    return !failed(c);
}

/* Several values, as in JSON Lines, are a tuple. */
static bool read_values(Reader *reader, Item *item) {
    Json *json = &reader->json;
    item->kind = ITEM_LIST;
    do {
        Item *value = item_add(json->c, item);
        if (!value || !json_keep_going(json) || !read_value(reader, 0, value) ||
            !afford(reader, VALUE_BYTES))
            return false;
        if (json->rest.at < json->rest.end && (unsigned char)*json->rest.at > ' ' &&
            !is_one_of(*json->rest.at, "[{"))
            return json_expected(json, "its end");
    } while (!json_at_end(json));
    item_unwrap(item);
    return true;
}

/* What a list is shows only at its end, so the text of a pipe is kept until all has been read. */
static bool json_read(Ctx *c, Reading *reading, Item *item) {
    Buffer *text = input_take_rest(c, &reading->input);
    if (!text) return false;
    Progress progress = progress_begin("reading", (double)text->size);
    Reader reader = {.json = json_of(c, text),
                     .options = &reading->options,
                     .checking = progress_begin("checking", (double)text->size)};
    reader.json.progress = &progress;
    bool ok = read_values(&reader, item);
    progress_end(&progress);
    progress_end(&reader.checking);
    buffer_release(text);
    return ok;
}

/* Writing */

typedef struct {
    Output *out;
    DType dtype;
    Shape shape;          /* up to the first empty axis */
    int64_t done;         /* innermost items */
    const char *elements; /* the next of those; NULL if they are empty lists */
} Nest;

static char *put_word(char *out, Bytes word) {
    return (char *)memcpy(out, word.at, bytes_size(word)) + bytes_size(word);
}

static char *put_number(char *out, DType dtype, const char *element) {
    char *end = number_put(out, dtype, element);
    if (end[-1] == 'n') return put_word(out, LITERAL("NaN"));
    return end[-1] == 'f' ? put_word(end - strlen("inf"), LITERAL("Infinity")) : end;
}

/* Each innermost item, with the brackets and commas that follow it. */
static char *spell_leaves(const void *state, size_t first, size_t count, char *out) {
    const Nest *nest = state;
    const Shape *shape = &nest->shape;
    int64_t index[MAX_RANK], rest = nest->done + (int64_t)first;
    for (int axis = shape->rank; axis--; rest /= shape->dims[axis])
        index[axis] = rest % shape->dims[axis];
    for (size_t i = first; i < first + count; i++) {
        out = nest->elements
                  ? put_number(out, nest->dtype, nest->elements + i * dtype_size(nest->dtype))
                  : put_word(out, LITERAL("[]"));
        int axis = shape->rank - 1;
        for (; axis >= 0 && ++index[axis] == shape->dims[axis]; axis--)
            index[axis] = 0, *out++ = ']';
        if (axis < 0) break;
        out = put_word(out, LITERAL(", "));
        while (++axis < shape->rank) *out++ = '[';
    }
    return out;
}

static bool write_leaves(Ctx *c, Nest *nest, size_t count) {
    bool ok = spell_items(c, nest->out, count, NUMBER_TEXT_MAX + 2 * (size_t)nest->shape.rank,
                          spell_leaves, nest);
    nest->done += (int64_t)count;
    return ok;
}

static bool write_numbers(Ctx *c, void *state, const void *bytes, size_t size) {
    Nest *nest = state;
    nest->elements = bytes;
    return write_leaves(c, nest, size / dtype_size(nest->dtype));
}

static bool write_array(Ctx *c, const Writing *writing, Item *item) {
    const Tensor *t = item->array;
    if (dtype_kind(t->dtype) == KIND_COMPLEX) {
        refuse(c, ERR_TYPE, "JSON has no complex numbers");
        error_hint(c, "write {re: x.real, im: x.imag} instead");
        return false;
    }
    Nest nest = {.out = writing->output, .dtype = t->dtype};
    for (int i = 0; i < t->rank && t->dims[i]; i++) nest.shape.dims[nest.shape.rank++] = t->dims[i];
    for (int i = 0; i < nest.shape.rank; i++)
        if (!output_char(c, nest.out, '[')) return false;
    return t->size ? writing->stream(c, item_take_array(item), write_numbers, &nest)
                   : write_leaves(c, &nest, (size_t)shape_size(&nest.shape));
}

static bool write_string(Ctx *c, Output *out, const Text *string) {
    Text quoted = {0};
    bool ok =
        text_add_json(c, &quoted, text_bytes(string)) && output_bytes(c, out, text_bytes(&quoted));
    text_free(&quoted);
    return ok;
}

static bool write_value(Ctx *c, const Writing *writing, Item *item) {
    Output *out = writing->output;
    if (item->kind == ITEM_ARRAY) return write_array(c, writing, item);
    if (item->kind == ITEM_STRING) return write_string(c, out, &item->string);
    if (!item_has_members(item)) return output_bytes(c, out, LITERAL("null"));
    bool object = item->kind == ITEM_RECORD, ok = output_char(c, out, object ? '{' : '[');
    for (size_t i = 0; ok && i < item->count; i++) {
        Item *member = &item->members[i];
        ok = (!i || output_bytes(c, out, LITERAL(", "))) &&
             (!object ||
              (write_string(c, out, &member->name) && output_bytes(c, out, LITERAL(": ")))) &&
             write_value(c, writing, member);
    }
    return ok && output_char(c, out, object ? '}' : ']');
}

static bool json_write(Ctx *c, const Writing *writing, Item *item) {
    return write_value(c, writing, item) && output_char(c, writing->output, '\n');
}

static bool json_lines_write(Ctx *c, const Writing *writing, Item *item) {
    if (item->kind != ITEM_LIST) return json_write(c, writing, item);
    for (size_t i = 0; i < item->count; i++)
        if (!json_write(c, writing, &item->members[i])) return false;
    return true;
}

#define JSON .name = "json", .text = true, .recognise = json_recognise, .read = json_read

const Format json_format = {JSON, .suffixes = {".json"}, .write = json_write};
const Format json_lines_format = {JSON, .suffixes = {".jsonl"}, .write = json_lines_write};
