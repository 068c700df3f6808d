/* npy.c: NumPy's format for one array: a signature, a version, a header and the elements. */
#include "io/npy.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"
#include "io/npy_header.h"
#include "io/stored.h"

#define SIGNATURE "\x93NUMPY"

enum {
    VERSION_AT = sizeof SIGNATURE - 1,
    LENGTH_AT = VERSION_AT + 2,
    MAX_HEADER = 1 << 20,
    DATA_ALIGNMENT = 64,
    GROWTH_DIGITS = 21, /* room that NumPy leaves for the first size to grow in place */
};

static const char kind_letters[] = {
    [KIND_BOOL] = 'b',  [KIND_UNSIGNED] = 'u', [KIND_SIGNED] = 'i',
    [KIND_FLOAT] = 'f', [KIND_COMPLEX] = 'c',
};

/* Reading */

/* Whether `head` could be the start of a file, which may yet prove to be cut short. */
static bool npy_recognise(Bytes head) {
    return bytes_start(head, LITERAL(SIGNATURE)) || bytes_start(LITERAL(SIGNATURE), head);
}

static bool read_header(Ctx *c, Input *in, NpyHeader *header) {
    Bytes head;
    if (!input_peek(c, in, LENGTH_AT + 4, &head)) return false;
    if (!npy_recognise(head)) return refuse(c, ERR_IO, "it is not in .npy format");
    if (bytes_size(head) < LENGTH_AT + 4)
        return refuse_cut_short(c, "the header", LENGTH_AT + 4, bytes_size(head));
    unsigned major = (unsigned char)head.at[VERSION_AT];
    if (major < 1 || major > 3)
        return refuse(c, ERR_IO, "version %u of .npy is unknown; 1 to 3 can be read", major);
    int width = major == 1 ? 2 : 4;
    uint64_t length = get_le(head.at + LENGTH_AT, width);
    if (length > MAX_HEADER)
        return refuse(c, ERR_LIMIT, "the header is too large: %s, and the limit is %s",
                      size_text((double)length).text, size_text(MAX_HEADER).text);
    input_skip(in, LENGTH_AT + (size_t)width);
    if (!input_peek(c, in, length, &head)) return false;
    if (bytes_size(head) < length)
        return refuse_cut_short(c, "the header", length, bytes_size(head));
    input_skip(in, length);
    return npy_header_parse(c, head, major == 3, header);
}

/* NumPy has no names for the types of ml_dtypes, and saves them as untyped bytes. */
static bool find_void_dtype(Ctx *c, Reading *reading, uint64_t size, DType *dtype) {
    if (reading->options.has_dtype) {
        *dtype = reading->options.dtype;
        return dtype_size(*dtype) == size ||
               refuse(c, ERR_TYPE, "its untyped elements have %" PRIu64 " bytes, unlike dtype=%s",
                      size, dtype_name(*dtype));
    }
    *dtype = DT_BF16;
    if (size != dtype_size(DT_BF16))
        return refuse(
            c, ERR_TYPE,
            "its elements are untyped (V%" PRIu64 "): say what they are with dtype=", size);
    return reading->note.length ||
           text_puts(c, &reading->note, "took its untyped 2-byte elements for bf16");
}

static bool find_dtype(Ctx *c, Reading *reading, const NpyType *type, DType *dtype) {
    if (type->kind == 'V') return find_void_dtype(c, reading, type->size, dtype);
    if (strchr("SaU", type->kind)) return refuse(c, ERR_TYPE, "it holds strings, not numbers");
    char kind = type->kind == 'M' || type->kind == 'm' ? 'i' : type->kind;
    *dtype = DT_F8E5M2; /* the one type that ml_dtypes saves as '<f1' */
    if (kind == 'f' && type->size == 1) return true;
    for (*dtype = 0; *dtype < DTYPE_COUNT; ++*dtype)
        if (kind_letters[dtype_kind(*dtype)] == kind &&
            (uint64_t)dtypes[*dtype].bits == 8 * type->size)
            return true;
    bool extended = (kind == 'f' && type->size > 8) || (kind == 'c' && type->size > 16);
    return refuse(c, ERR_TYPE, "its dtype '%c%" PRIu64 "' is %s", type->kind, type->size,
                  extended ? "a long double, which differs between platforms" : "unknown");
}

/* Adds axes along which items of `item_size` bytes lie packed. */
static bool add_axes(Ctx *c, Layout *layout, const Shape *shape, uint64_t item_size, bool fortran) {
    int first = layout->shape.rank;
    if (first + shape->rank > MAX_RANK)
        return refuse(c, ERR_LIMIT, "the array's rank is above the limit of %d", MAX_RANK);
    layout->shape.rank += shape->rank;
    int64_t stride = (int64_t)item_size;
    for (int i = 0; i < shape->rank; i++) {
        int axis = fortran ? i : shape->rank - 1 - i;
        layout->shape.dims[first + axis] = shape->dims[axis];
        layout->strides[first + axis] = stride;
        stride *= shape->dims[axis];
    }
    uint64_t size;
    return stored_size(c, &layout->shape, item_size, &size);
}

/* `places` says where in `data` the items of this type are. */
static bool build(Ctx *c, Reading *reading, Buffer *data, const NpyType *type, const Layout *places,
                  Item *item) {
    if (type->kind) {
        Stored stored = {.big_endian = type->big_endian, .layout = *places};
        return find_dtype(c, reading, type, &stored.dtype) &&
               item_set_array(item, stored_array(c, data, &stored, &reading->options));
    }
    item->kind = ITEM_RECORD;
    for (size_t i = 0; i < type->count; i++) {
        const NpyType *field = &type->fields[i];
        if (!field->name.length && field->kind == 'V') continue; /* padding */
        Layout inner = *places;
        inner.offset += (int64_t)field->offset;
        Item *member = item_add_named(c, item, text_bytes(&field->name));
        if (!member || !add_axes(c, &inner, &field->shape, field->size, false)) return false;
        if (!build(c, reading, data, field, &inner, member) &&
            (!field->kind || !item_defer_error(c, member)))
            return false;
    }
    return item_check_names(c, item, "fields");
}

/* Only another array may follow. What has not been sent yet is checked when its turn comes. */
static bool check_sequel(Ctx *c, Input *in, bool wait) {
    Bytes next;
    if (!wait && !input_ready(in)) return true;
    if (!input_peek(c, in, 1, &next)) return false;
    if (bytes_start(next, LITERAL("\x93")) && !input_peek(c, in, VERSION_AT, &next)) return false;
    if (npy_recognise(next)) return true;
    refuse(c, ERR_IO, "there are extra bytes left over after the array");
    error_hint(c, "the shape in its header may be wrong, or text was written after it");
    return false;
}

static bool check_sent_sequel(Ctx *c, Input *in) { return check_sequel(c, in, false); }

static bool read_later(Ctx *c, Reading *reading, Feed *feed, const NpyType *type,
                       const Layout *places, Item *item) {
    Stored stored = {.big_endian = type->big_endian, .layout = *places};
    bool ok = find_dtype(c, reading, type, &stored.dtype) &&
              item_set_array(item, stored_in_feed(c, feed, &stored, &reading->options));
    feed_release(feed);
    return ok;
}

static bool read_body(Ctx *c, Reading *reading, const NpyType *type, const Layout *places,
                      size_t size, Item *item) {
    /* Fields would each need their own reading of a feed. */
    Feed *feed =
        reading->defer && type->kind ? reading->defer(c, reading, size, check_sent_sequel) : NULL;
    if (feed) return read_later(c, reading, feed, type, places, item);
    Buffer *data = failed(c) ? NULL : input_take(c, &reading->input, size, "the array");
    bool ok = data && check_sent_sequel(c, &reading->input) &&
              build(c, reading, data, type, places, item);
    buffer_release(data);
    return ok;
}

static bool npy_read(Ctx *c, Reading *reading, Item *item) {
    Input *in = &reading->input;
    NpyHeader header = {0};
    Layout places = {0};
    uint64_t size;
    bool ok = check_sequel(c, in, true) && read_header(c, in, &header) &&
              stored_size(c, &header.shape, header.type.size, &size) &&
              add_axes(c, &places, &header.shape, header.type.size, header.fortran_order) &&
              read_body(c, reading, &header.type, &places, size, item);
    npy_type_free(&header.type);
    return ok;
}

bool npy_read_word(Ctx *c, Input *in, Item *item) {
    enum { LONGEST = 64 };
    NpyHeader header = {0};
    const NpyType *type = &header.type;
    bool ok = read_header(c, in, &header);
    if (ok && (type->kind == 'S' || type->kind == 'U') && !header.shape.rank &&
        type->size <= LONGEST) {
        Buffer *data = input_take(c, in, type->size, "the string");
        char word[LONGEST];
        size_t length = 0;
        for (size_t i = 0; data && i < type->size; i++) /* wide letters are padded with zeros */
            if (data->data[i]) word[length++] = data->data[i];
        ok = data && item_set_string(c, item, bytes_at(word, length));
        buffer_release(data);
    }
    npy_type_free(&header.type);
    return ok;
}

/* Writing */

DType npy_saved_as(const Tensor *t) { return dtype_standard(t->dtype); }

static bool make_header(Ctx *c, char kind, size_t size, const Shape *shape, Text *header) {
    bool ok = text_add(c, header, SIGNATURE "\1\0\0\0", LENGTH_AT + 2) &&
              text_printf(c, header, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
                          size == 1 || kind == 'S' ? '|' : '<', kind, size);
    for (int i = 0; ok && i < shape->rank; i++)
        ok = text_printf(c, header, "%s%" PRId64, i ? ", " : "", shape->dims[i]);
    if (!ok || !text_puts(c, header, shape->rank == 1 ? ",), }" : "), }")) return false;

    int padding = shape->rank ? GROWTH_DIGITS - snprintf(NULL, 0, "%" PRId64, shape->dims[0]) : 0;
    padding += DATA_ALIGNMENT - ((int)header->length + padding + 1) % DATA_ALIGNMENT;
    if (!text_printf(c, header, "%*s\n", padding, "")) return false;
    put_le(header->bytes + LENGTH_AT, header->length - (LENGTH_AT + 2), 2);
    return true;
}

bool npy_make_header(Ctx *c, const Tensor *t, Text *header) {
    Shape shape = tensor_shape(t);
    return make_header(c, kind_letters[dtype_kind(t->dtype)], dtype_size(t->dtype), &shape, header);
}

bool npy_make_word(Ctx *c, Bytes word, Text *file) {
    return make_header(c, 'S', bytes_size(word), &(Shape){0}, file) &&
           text_add(c, file, word.at, bytes_size(word));
}

static bool check_writable(Ctx *c, const Item *item) {
    if (item->kind == ITEM_ARRAY) return true;
    if (item->kind == ITEM_LIST && item->count) {
        for (size_t i = 0; i < item->count; i++)
            if (!check_writable(c, &item->members[i])) return false;
        return true;
    }
    refuse(c, ERR_TYPE, ".npy holds arrays, not %s",
           item->kind == ITEM_LIST ? "an empty tuple" : item_noun(item));
    if (item->kind == ITEM_RECORD) error_hint(c, "use .npz or .safetensors, or pick a field");
    return false;
}

static bool write_arrays(Ctx *c, const Writing *writing, Item *item) {
    if (item->kind == ITEM_LIST) {
        for (size_t i = 0; i < item->count; i++)
            if (!write_arrays(c, writing, &item->members[i])) return false;
        return true;
    }
    Text header = {0};
    bool ok = npy_make_header(c, item->array, &header) &&
              output_bytes(c, writing->output, text_bytes(&header)) &&
              write_elements(c, writing, item);
    text_free(&header);
    return ok;
}

static bool npy_write(Ctx *c, const Writing *writing, Item *item) {
    return check_writable(c, item) && write_arrays(c, writing, item);
}

const Format npy_format = {
    .name = "npy",
    .suffixes = {".npy"},
    .repeats = true,
    .saved_as = npy_saved_as,
    .recognise = npy_recognise,
    .read = npy_read,
    .write = npy_write,
};
