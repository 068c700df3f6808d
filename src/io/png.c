/* png.c: an image as an array of [height, width] or [height, width, channels], a row at a time.
 * Samples are given as they are stored: gamma and colour profiles are passed over. */
#include <inttypes.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "io/libpng.h"
#include "io/stored.h"
#include "tensor/pager.h"
#include "tensor/spool.h"

#define SIGNATURE "\x89PNG\r\n\x1a\n"

/* A few rows are set aside on the word of the header, so their length needs a limit. */
enum { MAX_WIDTH = 1000000, MAX_CHANNELS = 4 };

static bool check_size(Ctx *c, int64_t height, int64_t width) {
    return (width <= MAX_WIDTH && height <= PNG_UINT_31_MAX) ||
           refuse(c, ERR_LIMIT,
                  "the image is too large: %" PRId64 " rows of %" PRId64
                  " pixels, and the limit is %u rows of %d",
                  height, width, PNG_UINT_31_MAX, MAX_WIDTH);
}

/* Reading */

/* The line ends are left to libpng, which can tell if they have been converted. */
static bool png_recognise(Bytes head) { return bytes_start(head, bytes_at(SIGNATURE, 4)); }

typedef struct {
    Codec codec;
    Input *input;
    int64_t height, width, channels;
    DType dtype;
    bool interlaced;
    char *row;
    Spool samples; /* grows as rows arrive, so a header that lies costs nothing */
} Decoder;

static size_t pixel_size(const Decoder *d) { return (size_t)d->channels * dtype_size(d->dtype); }

static void supply(png_structp png, png_bytep into, size_t size) {
    Decoder *d = libpng.get_io_ptr(png);
    Ctx *c = d->codec.c;
    for (size_t got; size; into += got, size -= got)
        if (!keep_going(c) || !input_read(c, d->input, (char *)into, size, &got) ||
            !(got || refuse(c, ERR_IO, "the file is cut short: the image has no end")))
            codec_abandon(&d->codec);
}

static void read_header(void *state) {
    Decoder *d = state;
    png_structp png = d->codec.png;
    png_infop info = d->codec.info;
    libpng.set_read_fn(png, d, supply);
    libpng.set_crc_action(png, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
    libpng.set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1); /* all but the pixels */
    libpng.read_info(png, info);
    d->height = libpng.get_image_height(png, info);
    d->width = libpng.get_image_width(png, info);
    if (!check_size(d->codec.c, d->height, d->width)) return;
    libpng.set_expand(png);
    libpng.set_swap(png);
    libpng.read_update_info(png, info);
    d->channels = libpng.get_channels(png, info);
    d->dtype = libpng.get_bit_depth(png, info) == 16 ? DT_U16 : DT_U8;
    d->interlaced = libpng.get_interlace_type(png, info) != PNG_INTERLACE_NONE;
}

/* An interlaced image is stored as seven smaller ones, some of which may be empty. */
typedef struct {
    int64_t rows, columns;
} Pass;

static Pass pass_of(const Decoder *d, int pass) {
    if (!d->interlaced) return (Pass){pass ? 0 : d->height, d->width};
    int64_t columns = PNG_PASS_COLS(d->width, pass);
    return (Pass){columns ? PNG_PASS_ROWS(d->height, pass) : 0, columns};
}

static void read_passes(void *state) {
    Decoder *d = state;
    Ctx *c = d->codec.c;
    libpng.set_benign_errors(d->codec.png, false); /* such as more rows than the header says */
    for (int i = 0; i < PNG_INTERLACE_ADAM7_PASSES; i++) {
        Pass pass = pass_of(d, i);
        for (int64_t y = 0; y < pass.rows; y++) {
            libpng.read_row(d->codec.png, (png_bytep)d->row, NULL);
            if (!spool_write(c, &d->samples, d->row, (size_t)pass.columns * pixel_size(d))) return;
        }
    }
    libpng.read_end(d->codec.png, NULL);
}

/* Replaces the passes by the image. Each is read in order, so neither need fit in memory. */
static bool interleave(Ctx *c, Decoder *d) {
    Buffer *passes = spool_contents(c, &d->samples);
    if (!passes) return false;
    size_t pixel = pixel_size(d);
    const char *next[PNG_INTERLACE_ADAM7_PASSES] = {passes->data};
    for (int i = 1; i < PNG_INTERLACE_ADAM7_PASSES; i++) {
        Pass before = pass_of(d, i - 1);
        next[i] = next[i - 1] + (size_t)(before.rows * before.columns) * pixel;
    }
    Spool image = {0};
    bool ok = spool_expect(c, &image, passes->size);
    for (int64_t y = 0; ok && y < d->height; y++) {
        for (int i = 0; i < PNG_INTERLACE_ADAM7_PASSES; i++) {
            size_t columns = PNG_ROW_IN_INTERLACE_PASS(y, i) ? (size_t)pass_of(d, i).columns : 0;
            if (columns) pager_note(passes, next[i], columns * pixel);
            for (size_t x = 0; x < columns; x++, next[i] += pixel)
                memcpy(d->row + PNG_COL_FROM_PASS_COL(x, i) * pixel, next[i], pixel);
        }
        ok = keep_going(c) && spool_write(c, &image, d->row, (size_t)d->width * pixel);
    }
    spool_close(&d->samples);
    d->samples = image;
    return ok;
}

/* Some programs append their own data, and viewers do not mind. */
static bool note_sequel(Ctx *c, Reading *reading) {
    Bytes next;
    return input_peek(c, &reading->input, 1, &next) &&
           (!bytes_size(next) ||
            text_puts(c, &reading->note, "ignored the extra bytes after the image"));
}

static Tensor *read_image(Ctx *c, Reading *reading, Decoder *d) {
    const ReadOptions *options = &reading->options;
    Shape shape = {d->channels == 1 ? 2 : 3, {d->height, d->width, d->channels}};
    if (options->headers_only)
        return tensor_unknown(c, options->has_dtype ? options->dtype : d->dtype, &shape);
    d->row = mem_alloc(c, (size_t)d->width * pixel_size(d));
    bool ok = d->row && codec_run(&d->codec, read_passes) && note_sequel(c, reading) &&
              (!d->interlaced || interleave(c, d));
    Buffer *samples = ok ? spool_contents(c, &d->samples) : NULL;
    return samples ? stored_dense(c, samples, 0, d->dtype, &shape, options) : NULL;
}

static bool png_read(Ctx *c, Reading *reading, Item *item) {
    Decoder d = {.codec = {.c = c}, .input = &reading->input};
    bool ok = codec_open(&d.codec) && codec_run(&d.codec, read_header) &&
              item_set_array(item, read_image(c, reading, &d));
    spool_close(&d.samples);
    mem_free(d.row);
    codec_close(&d.codec);
    return ok;
}

/* Writing */

typedef struct {
    Codec codec;
    Output *output;
    int64_t height, width, channels;
    DType dtype; /* of the elements as they come: u8, u16, bool, f32 or f64 */
    uint8_t *row;
    size_t filled; /* samples of the row */
    int64_t rows_done;
} Encoder;

static bool check_image(Ctx *c, const Item *item) {
    if (item->kind != ITEM_ARRAY)
        return refuse(c, ERR_TYPE, "a PNG image holds one array, not %s", item_noun(item));
    const Tensor *t = item->array;
    if (!t->size || (t->rank != 2 && (t->rank != 3 || t->dims[2] > MAX_CHANNELS))) {
        refuse(c, ERR_SHAPE, "an image is [height, width] or [height, width, 1 to 4]%s, not %s",
               t->size ? "" : " and has pixels", tensor_type(t).text);
        if (t->size && t->rank == 3 && t->dims[0] <= MAX_CHANNELS)
            error_hint(c, "moveaxis(x, 0, -1) puts the channels last");
        return false;
    }
    if (t->dtype == DT_U8 || t->dtype == DT_U16 || dtype_kind(t->dtype) == KIND_BOOL ||
        dtype_kind(t->dtype) == KIND_FLOAT)
        return check_size(c, t->dims[0], t->dims[1]);
    refuse(c, ERR_TYPE, "an image is u8, u16, bool, or floats from 0 to 1, not %s",
           dtype_name(t->dtype));
    error_hint(c, "convert it, as with u8(clip(x, 0, 255)), or draw it with imshow");
    return false;
}

static void emit(png_structp png, png_bytep bytes, size_t size) {
    Encoder *e = libpng.get_io_ptr(png);
    if (!output_write(e->codec.c, e->output, bytes, size)) codec_abandon(&e->codec);
}

static void flush_nothing(png_structp png) { (void)png; }

static void write_header(void *state) {
    static const int colours[MAX_CHANNELS] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                              PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
    Encoder *e = state;
    png_structp png = e->codec.png;
    libpng.set_write_fn(png, e, emit, flush_nothing);
    libpng.set_IHDR(png, e->codec.info, (png_uint_32)e->width, (png_uint_32)e->height,
                    e->dtype == DT_U16 ? 16 : 8, colours[e->channels - 1], PNG_INTERLACE_NONE,
                    PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    libpng.write_info(png, e->codec.info);
    libpng.set_swap(png);
}

static void write_row(void *state) {
    Encoder *e = state;
    libpng.write_row(e->codec.png, e->row);
    e->filled = 0;
    if (++e->rows_done == e->height) libpng.write_end(e->codec.png, NULL);
}

/* What rounds to a level is let through, so rounding errors at 0 and 1 do no harm. */
static bool add_fraction(Ctx *c, Encoder *e, double x) {
    double level = x * UINT8_MAX + 0.5;
    if (level >= 0 && level < UINT8_MAX + 1) {
        e->row[e->filled++] = (uint8_t)level;
        return true;
    }
    refuse(c, ERR_VALUE, "the floats of an image go from 0 to 1, but row %" PRId64 " holds %g",
           e->rows_done, x);
    error_hint(c, "use clip(nan_to_num(x), 0, 1), or u8(x) for 0 to 255; imshow scales any values");
    return false;
}

static bool add_samples(Ctx *c, Encoder *e, const char *elements, size_t count) {
    size_t size = dtype_size(e->dtype);
    if (dtype_kind(e->dtype) == KIND_UNSIGNED) {
        memcpy(e->row + e->filled * size, elements, count * size);
        e->filled += count;
        return true;
    }
    for (; count--; elements += size) {
        Scalar x = {.u8 = (uint8_t)*elements};
        if (e->dtype == DT_F32) memcpy(&x.f32, elements, sizeof x.f32);
        if (e->dtype == DT_F64) memcpy(&x.f64, elements, sizeof x.f64);
        if (!add_fraction(c, e, e->dtype == DT_F64 ? x.f64 : e->dtype == DT_F32 ? x.f32 : x.u8))
            return false;
    }
    return true;
}

static bool take_elements(Ctx *c, void *state, const void *bytes, size_t size) {
    Encoder *e = state;
    e->codec.c = c; /* which need not be the writer's */
    size_t length = (size_t)(e->width * e->channels), step = dtype_size(e->dtype);
    for (Bytes rest = bytes_at(bytes, size); rest.at < rest.end;) {
        size_t left = bytes_size(rest) / step, room = length - e->filled;
        size_t count = left < room ? left : room;
        if (!keep_going(c) || !add_samples(c, e, rest.at, count)) return false;
        if (count == room && !codec_run(&e->codec, write_row)) return false;
        rest.at += count * step;
    }
    return true;
}

static bool png_write(Ctx *c, const Writing *writing, Item *item) {
    if (!check_image(c, item)) return false;
    const Tensor *t = item->array;
    Encoder e = {.codec = {.c = c, .writes = true},
                 .output = writing->output,
                 .height = t->dims[0],
                 .width = t->dims[1],
                 .channels = t->rank == 3 ? t->dims[2] : 1,
                 .dtype = dtypes[t->dtype].compute};
    e.row = mem_alloc(c, (size_t)(e.width * e.channels) * sizeof(uint16_t));
    bool ok = e.row && codec_open(&e.codec) && codec_run(&e.codec, write_header) &&
              tensor_replace(&item->array, tensor_cast(c, item->array, e.dtype)) &&
              writing->stream(c, item_take_array(item), take_elements, &e);
    mem_free(e.row);
    e.codec.c = c;
    codec_close(&e.codec);
    return ok;
}

const Format png_format = {
    .name = "png",
    .suffixes = {".png"},
    .recognise = png_recognise,
    .read = png_read,
    .write = png_write,
};
