/* safetensors.c: a 64-bit length, that much JSON describing the tensors, and then their bytes,
 * which the descriptions must cover exactly. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "io/byte_floats.h"
#include "io/json_scan.h"
#include "io/stored.h"

#define METADATA "__metadata__"

enum { LENGTH_SIZE = 8, MAX_HEADER = 100000000, WIDEST = 8 };

static const char *const dtype_names[DTYPE_COUNT] = {
    [DT_BOOL] = "BOOL", [DT_U8] = "U8",     [DT_U16] = "U16",        [DT_U32] = "U32",
    [DT_U64] = "U64",   [DT_I8] = "I8",     [DT_I16] = "I16",        [DT_I32] = "I32",
    [DT_I64] = "I64",   [DT_F4E2M1] = "F4", [DT_F8E4M3] = "F8_E4M3", [DT_F8E5M2] = "F8_E5M2",
    [DT_F16] = "F16",   [DT_BF16] = "BF16", [DT_F32] = "F32",        [DT_F64] = "F64",
    [DT_C64] = "C64",
};

/* Reading */

typedef Tensor *Decoder(Ctx *c, Tensor *codes);

static const struct {
    const char *name;
    Decoder *decode;
} byte_floats[] = {
    {"F8_E8M0", decode_e8m0}, {"F8_E4M3FNUZ", decode_e4m3fnuz}, {"F8_E5M2FNUZ", decode_e5m2fnuz}};

typedef struct {
    uint64_t begin, end;
} Stretch;

typedef struct {
    Text dtype;
    Shape shape;
    Stretch extent;
} Description;

typedef struct {
    Json json;
    Reading *reading;
    Buffer *data; /* NULL if it is left in a pipe */
    Stretch *extents;
    size_t count, capacity;
} Parser;

/* There is no signature, but no text has such zeros, and few binary files a brace after them. */
static bool safetensors_recognise(Bytes head) {
    return bytes_size(head) > LENGTH_SIZE + 1 && get_le(head.at, LENGTH_SIZE) >> 40 == 0 &&
           head.at[LENGTH_SIZE] == '{' && is_one_of(head.at[LENGTH_SIZE + 1], "\"} \t\r\n");
}

static bool read_sizes(Json *json, Shape *sizes) {
    if (!json_expect(json, '[')) return false;
    for (sizes->rank = 0; json_more(json, (size_t)sizes->rank, ']');) {
        if (sizes->rank == MAX_RANK)
            return refuse(json->c, ERR_LIMIT, "a tensor's rank is above the limit of %d", MAX_RANK);
        Json before = *json;
        Numeral n;
        if (!json_accept_number(json, &n) || n.saw != SAW_INTEGER || n.real < 0)
            return json_expected(&before, "a size");
        sizes->dims[sizes->rank++] = (int64_t)n.magnitude;
    }
    return !failed(json->c);
}

static bool read_description(Json *json, Description *d) {
    Text key = {0};
    Shape offsets = {0};
    d->shape.rank = -1;
    json_expect(json, '{');
    for (size_t i = 0; json_more(json, i, '}'); i++) {
        if (!json_string(json, &key) || !json_expect(json, ':')) break;
        if (bytes_are(text_bytes(&key), "dtype"))
            json_string(json, &d->dtype);
        else if (bytes_are(text_bytes(&key), "shape"))
            read_sizes(json, &d->shape);
        else if (bytes_are(text_bytes(&key), "data_offsets"))
            read_sizes(json, &offsets);
        else
            json_skip_value(json, 0);
    }
    text_free(&key);
    if (failed(json->c)) return false;
    if (!d->dtype.length || d->shape.rank < 0 || offsets.rank != 2 ||
        offsets.dims[0] > offsets.dims[1])
        return refuse(json->c, ERR_IO, "it lacks a dtype, a shape or a range of data_offsets");
    d->extent = (Stretch){(uint64_t)offsets.dims[0], (uint64_t)offsets.dims[1]};
    return true;
}

/* The type of the elements as they lie, and what must then decode them, if anything. */
static bool find_dtype(Bytes name, DType *dtype, Decoder **decode) {
    for (*dtype = 0; *dtype < DTYPE_COUNT; ++*dtype)
        if (dtype_names[*dtype] && bytes_are(name, dtype_names[*dtype])) return true;
    *dtype = DT_U8;
    for (size_t i = 0; i < COUNT_OF(byte_floats); i++)
        if (bytes_are(name, byte_floats[i].name)) *decode = byte_floats[i].decode;
    return *decode != NULL;
}

static Tensor *widen_byte_floats(Ctx *c, const Parser *p, const Description *d, Decoder *decode) {
    const ReadOptions *options = &p->reading->options;
    Text *note = &p->reading->note;
    if (!options->has_dtype && !note->length &&
        !text_puts(c, note, "widened its E8M0 and FNUZ tensors exactly to f32"))
        return NULL;
    Tensor *t = stored_dense(c, p->data, d->extent.begin, DT_U8, &d->shape, &(ReadOptions){0});
    tensor_replace(&t, decode(c, t));
    if (options->has_dtype) tensor_replace(&t, tensor_cast(c, t, options->dtype));
    return t;
}

static bool make_tensor(Ctx *c, const Parser *p, const Description *d, Item *item) {
    if (p->data && d->extent.end > p->data->size)
        return refuse_cut_short(c, "the data", d->extent.end, p->data->size);
    DType dtype;
    Decoder *decode = NULL;
    if (!find_dtype(text_bytes(&d->dtype), &dtype, &decode)) {
        refuse(c, ERR_TYPE, "arrays of %s are not supported", excerpt(text_bytes(&d->dtype)).text);
        return item_defer_error(c, item);
    }
    uint64_t size, given = d->extent.end - d->extent.begin;
    if (!stored_dense_size(c, &d->shape, dtype, &size)) return false;
    if (size != given)
        return refuse(c, ERR_IO, "%s takes %" PRIu64 " bytes, but its data_offsets span %" PRIu64,
                      type_text(dtype, &d->shape).text, size, given);
    if (!p->data) {
        const ReadOptions *options = &p->reading->options;
        dtype = options->has_dtype ? options->dtype : decode ? DT_F32 : dtype;
        return item_set_array(item, tensor_unknown(c, dtype, &d->shape));
    }
    return item_set_array(item, decode ? widen_byte_floats(c, p, d, decode)
                                       : stored_dense(c, p->data, d->extent.begin, dtype, &d->shape,
                                                      &p->reading->options));
}

static bool read_tensor(Ctx *c, Parser *p, Item *item) {
    Description d = {0};
    bool ok = read_description(&p->json, &d) && make_tensor(c, p, &d, item) &&
              mem_reserve(c, &p->extents, &p->capacity, p->count + 1, sizeof *p->extents);
    if (ok) p->extents[p->count++] = d.extent;
    if (!ok) error_prefix(c, "tensor %s: ", excerpt(text_bytes(&item->name)).text);
    text_free(&d.dtype);
    return ok;
}

static int compare_extents(const void *left, const void *right) {
    const Stretch *a = left, *b = right;
    if (a->begin != b->begin) return a->begin < b->begin ? -1 : 1;
    return (a->end > b->end) - (a->end < b->end);
}

static bool check_coverage(Ctx *c, Parser *p) {
    if (p->count) qsort(p->extents, p->count, sizeof *p->extents, compare_extents);
    uint64_t covered = 0;
    for (size_t i = 0; i < p->count; covered = p->extents[i++].end)
        if (p->extents[i].begin != covered)
            return refuse(c, ERR_IO, "the tensors' data_offsets %s at byte %" PRIu64,
                          p->extents[i].begin < covered ? "overlap" : "leave a hole", covered);
    return !p->data || covered == p->data->size ||
           refuse(c, ERR_IO, "%" PRIu64 " extra bytes are left over after the data",
                  p->data->size - covered);
}

static bool read_tensors(Ctx *c, Parser *p, Item *record) {
    Text name = {0};
    record->kind = ITEM_RECORD;
    json_expect(&p->json, '{');
    for (size_t i = 0; json_more(&p->json, i, '}'); i++) {
        if (!json_string(&p->json, &name) || !json_expect(&p->json, ':')) break;
        if (bytes_are(text_bytes(&name), METADATA)) {
            json_skip_value(&p->json, 0);
        } else {
            Item *member = item_add_named(c, record, text_bytes(&name));
            if (member) read_tensor(c, p, member);
        }
    }
    text_free(&name);
    return !failed(c) && (json_at_end(&p->json) || json_expected(&p->json, "only padding")) &&
           item_check_names(c, record, "tensors") && check_coverage(c, p);
}

static bool safetensors_read(Ctx *c, Reading *reading, Item *item) {
    Input *in = &reading->input;
    Bytes head;
    if (!input_peek(c, in, LENGTH_SIZE, &head)) return false;
    uint64_t length = get_le(head.at, LENGTH_SIZE);
    if (length > MAX_HEADER)
        return refuse(c, ERR_LIMIT, "the header is too large: %s, and the limit is 100 MB",
                      size_text((double)length).text);
    input_skip(in, LENGTH_SIZE);
    Buffer *header = input_take(c, in, length, "the header");
    if (!header) return false;
    bool is_skipped = reading->options.headers_only && in->source;
    Parser parser = {.json = json_of(c, header),
                     .reading = reading,
                     .data = is_skipped ? NULL : input_take_rest(c, in)};
    bool ok = (is_skipped || parser.data) && read_tensors(c, &parser, item);
    mem_free(parser.extents);
    buffer_release(parser.data);
    buffer_release(header);
    return ok;
}

/* Writing. There can be no padding between tensors, so the widest types go first to align all. */

/* It has no 4-bit or 1-bit integers, and an F4 tensor must fill its last byte. */
static DType safetensors_saved_as(const Tensor *t) {
    if (t->dtype == DT_F4E2M1 && t->size % 2) return DT_F8E4M3;
    return dtype_names[t->dtype] ? t->dtype : dtype_standard(t->dtype);
}

static bool describe(Ctx *c, Text *header, const Item *member, uint64_t begin) {
    const Tensor *t = member->array;
    Bytes name = text_bytes(&member->name);
    if (!dtype_names[t->dtype])
        return refuse(c, ERR_TYPE, ".safetensors has no %s, the type of %s", dtype_name(t->dtype),
                      excerpt(name).text);
    if (bytes_are(name, METADATA))
        return refuse(c, ERR_VALUE, ".safetensors reserves the name '" METADATA "'");
    bool ok = text_add_json(c, header, name) &&
              text_printf(c, header, ":{\"dtype\":\"%s\",\"shape\":[", dtype_names[t->dtype]);
    for (int i = 0; ok && i < t->rank; i++)
        ok = text_printf(c, header, "%s%" PRId64, i ? "," : "", t->dims[i]);
    return ok && text_printf(c, header, "],\"data_offsets\":[%" PRIu64 ",%" PRIu64 "]}", begin,
                             begin + tensor_byte_count(t));
}

/* The names keep the record's order, whatever that of the data. */
static bool make_header(Ctx *c, const Item *flat, Text *header) {
    uint64_t next[2 * WIDEST + 1] = {0}; /* where the next tensor of each element size goes */
    for (size_t i = 0; i < flat->count; i++) {
        const Tensor *t = flat->members[i].array;
        for (size_t size = 1; size < dtype_size(t->dtype); size *= 2)
            next[size] += tensor_byte_count(t);
    }
    bool ok = text_printf(c, header, "%*s{", LENGTH_SIZE, "");
    for (size_t i = 0; ok && i < flat->count; i++) {
        const Item *member = &flat->members[i];
        uint64_t *begin = &next[dtype_size(member->array->dtype)];
        ok = text_add(c, header, ",", i > 0) && describe(c, header, member, *begin);
        *begin += tensor_byte_count(member->array);
    }
    if (!ok || !text_printf(c, header, "}%*s", (int)(-(header->length + 1) % WIDEST), ""))
        return false;
    put_le(header->bytes, header->length - LENGTH_SIZE, LENGTH_SIZE);
    return true;
}

static bool safetensors_write(Ctx *c, const Writing *writing, Item *item) {
    Item flat = {0};
    Text header = {0};
    bool ok = item_flatten(c, item, &flat) && make_header(c, &flat, &header) &&
              output_bytes(c, writing->output, text_bytes(&header));
    for (size_t size = WIDEST; size; size /= 2)
        for (size_t i = 0; ok && i < flat.count; i++)
            if (flat.members[i].kind == ITEM_ARRAY &&
                dtype_size(flat.members[i].array->dtype) == size)
                ok = write_elements(c, writing, &flat.members[i]);
    text_free(&header);
    item_free(&flat);
    return ok;
}

const Format safetensors_format = {
    .name = "safetensors",
    .suffixes = {".safetensors"},
    .archive = true,
    .recognise = safetensors_recognise,
    .read = safetensors_read,
    .write = safetensors_write,
    .saved_as = safetensors_saved_as,
};
