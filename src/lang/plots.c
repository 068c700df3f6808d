#include "lang/plots.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "base/memory.h"
#include "base/printable.h"
#include "base/terminal.h"
#include "lang/array/array.h"
#include "lang/core.h"
#include "lang/files.h"
#include "lang/weak.h"
#include "plot/figure.h"

/* A figure, while it is read from a call. */
typedef struct {
    Figure figure;
    size_t capacity;
    int64_t columns; /* of all the series so far */
    Tensor *x;       /* for all of them, or NULL */
    Text name;       /* of the member at hand */
    Text left_out;   /* the first that holds no numbers */
    size_t left_count;
    Value file;     /* borrowed */
    bool is_result; /* the picture is the value of the call */
} Request;

static void request_free(Request *r) {
    Figure *f = &r->figure;
    for (size_t i = 0; i < f->count; i++) {
        tensor_release(f->series[i].x);
        tensor_release(f->series[i].y);
        mem_free(f->series[i].name);
    }
    void *blocks[] = {f->series, f->edges, f->title, f->x_label, f->y_label};
    for (size_t i = 0; i < COUNT_OF(blocks); i++) mem_free(blocks[i]);
    tensor_release(r->x);
    text_free(&r->name);
    text_free(&r->left_out);
}

/* Data */

static Tensor *real_array(Ctx *c, Value v) {
    Tensor *t = value_to_tensor(c, v);
    if (!t || dtype_kind(t->dtype) != KIND_COMPLEX) return t;
    fail(c, ERR_TYPE, "cannot draw the complex numbers of %s", tensor_type(t).text);
    error_hint(c, "draw abs(x), x.real or x.imag");
    tensor_release(t);
    return NULL;
}

static bool reshape(Ctx *c, Tensor **t, Shape shape) {
    return tensor_replace(t, tensor_reshape(c, *t, &shape));
}

/* A number, and a matrix of one row, count as vectors. */
static bool shape_as_columns(Ctx *c, Request *r, Series *s) {
    const Tensor *x = r->x, *y = s->y;
    if (y->rank > 2) {
        refuse(c, ERR_SHAPE, "expected a vector or a matrix, not %s", tensor_type(y).text);
        error_hint(c, "pick a part, as in x[0], or use flatten(x)");
        return false;
    }
    bool is_row = y->rank == 2 && y->dims[0] == 1 && (!x || (x->rank < 2 && x->size == y->size));
    Shape shape = y->rank == 2 && !is_row ? tensor_shape(y) : (Shape){2, {y->size, 1}};
    if (x) {
        Shape own = x->rank == 2 ? tensor_shape(x) : (Shape){2, {x->size, 1}};
        if (x->rank > 2 || own.dims[0] != shape.dims[0] || !shape_broadcast(&shape, &own))
            return refuse(c, ERR_SHAPE, "x is %s and y is %s, but they need a row for each point",
                          tensor_type(x).text, tensor_type(y).text);
        s->x = tensor_retain(r->x);
        if (!reshape(c, &s->x, own)) return false;
    }
    /* A check cannot know how many columns there will be. */
    if ((r->columns += shape.dims[1]) > MAX_SERIES && !c->guesses) {
        refuse(c, ERR_LIMIT, "each column is a series, and there may be at most %d", MAX_SERIES);
        error_hint(c, "x.T draws the rows, and imshow(x) a heat map");
        return false;
    }
    return ((y->rank == 2 && !is_row) || reshape(c, &s->y, (Shape){2, {y->size, 1}})) &&
           tensor_replace(&s->y, tensor_broadcast(c, s->y, &shape));
}

/* Takes `y`. */
static Series *add_series(Ctx *c, Request *r, Tensor *y) {
    Figure *f = &r->figure;
    if (!y || !mem_reserve(c, &f->series, &r->capacity, f->count + 1, sizeof(Series))) {
        tensor_release(y);
        return NULL;
    }
    Series *s = &f->series[f->count++];
    *s = (Series){.y = y};
    return !r->name.length || (s->name = mem_copy_text(c, r->name.bytes, r->name.length)) ? s
                                                                                          : NULL;
}

static bool is_scalar(Value v) { return value_is_weak(v) || (v.kind == V_ARRAY && !v.array->rank); }

static bool holds_only(Value v, bool (*test)(Value)) {
    for (size_t i = 0; v.kind == V_TUPLE && i < v.tuple->count; i++)
        if (!test(v.tuple->items[i])) return false;
    return v.kind == V_TUPLE;
}

static bool is_string(Value v) { return v.kind == V_STRING; }

static bool gather(Ctx *c, Request *r, Value v);

static bool gather_members(Ctx *c, Request *r, Value v) {
    bool ok = true;
    size_t outer = r->name.length;
    for (size_t i = 0; ok && i < member_count(v); i++) {
        const String *name = v.kind == V_RECORD ? v.record->fields[i].name : NULL;
        Value member = member_at(c, v, i);
        ok = value_ok(member) &&
             (name ? text_puts(c, &r->name, outer ? "." : "") &&
                         text_add_printable(c, &r->name, name->bytes, name->length, PRINTABLE_LINE)
                   : text_printf(c, &r->name, "[%zu]", i)) &&
             gather(c, r, member);
        r->name.length = outer;
    }
    return ok;
}

/* Every array in a value. Text among the members is passed over, as a table has columns of it. */
static bool gather(Ctx *c, Request *r, Value v) {
    if (r->name.length &&
        (is_string(v) || value_is_none(v) || (holds_only(v, is_string) && v.tuple->count)))
        return r->left_count++ || text_add(c, &r->left_out, r->name.bytes, r->name.length);
    if (v.kind == V_RECORD || (v.kind == V_TUPLE && !holds_only(v, is_scalar)))
        return gather_members(c, r, v);
    Series *s = add_series(c, r, real_array(c, v));
    if (s && (r->figure.kind == FIGURE_HISTOGRAM || shape_as_columns(c, r, s))) return true;
    if (r->name.length && c->error.kind != ERR_MEMORY)
        error_prefix(c, "in %.*s: ", (int)r->name.length, r->name.bytes);
    return false;
}

static bool read_pairs(Ctx *c, Request *r, Tensor *pairs) {
    r->x = tensor_slice(c, pairs, 1, 0, 1, 1);
    Series *s = r->x ? add_series(c, r, tensor_slice(c, pairs, 1, 1, 1, 1)) : NULL;
    if (s) s->x = tensor_retain(r->x);
    return s != NULL;
}

static bool read_series(Ctx *c, Request *r, Value x, Value y) {
    if (!value_is_none(y)) return (r->x = real_array(c, x)) && gather(c, r, y);
    bool is_pairs = r->figure.kind == FIGURE_POINTS && x.kind == V_ARRAY && x.array->rank == 2 &&
                    x.array->dims[1] == 2 && dtype_kind(x.array->dtype) != KIND_COMPLEX;
    return is_pairs ? read_pairs(c, r, x.array) : gather(c, r, x);
}

static bool read_image(Ctx *c, Request *r, Value v) {
    Series *s = add_series(c, r, real_array(c, v));
    if (!s) {
        if (v.kind == V_RECORD) error_hint(c, "pick a member, as in imshow(x.name)");
        return false;
    }
    const Tensor *t = s->y;
    if (t->rank == 3 && t->dims[2] == 1)
        return reshape(c, &s->y, (Shape){2, {t->dims[0], t->dims[1]}});
    if (t->rank == 2 || (t->rank == 3 && t->dims[2] && t->dims[2] <= 4)) return true;
    refuse(c, ERR_SHAPE, "expected [h, w], or [h, w, c] with up to 4 channels, not %s",
           tensor_type(t).text);
    if (t->rank == 3 && t->dims[0] == 3) error_hint(c, "moveaxis(x, 0, -1) puts the channels last");
    error_hint(c, t->rank < 2 ? "reshape it to a matrix" : "pick a part, as in x[0]");
    return false;
}

/* Options */

static bool read_end(Ctx *c, Value v, const char *what, bool is_log, double *end) {
    *end = NAN;
    if (value_is_none(v)) return true;
    return value_to_double(c, v, what, end) &&
           (has_place(*end, is_log) || refuse(c, ERR_VALUE, "%s must be finite%s, not %g", what,
                                              is_log ? " and positive on a log scale" : "", *end));
}

static bool read_ends(Ctx *c, Value low, Value high, Value log, const char *what, Limits *limits) {
    return value_to_bool(c, log, &limits->is_log) &&
           read_end(c, low, what, limits->is_log, &limits->low) &&
           read_end(c, high, what, limits->is_log, &limits->high) &&
           (!(limits->low >= limits->high) ||
            refuse(c, ERR_VALUE, "%s must rise, not go from %g to %g", what, limits->low,
                   limits->high));
}

static bool read_limits(Ctx *c, Value v, Value log, const char *what, Limits *limits) {
    if (value_is_none(v)) return read_ends(c, NONE, NONE, log, what, limits);
    if (v.kind == V_TUPLE && v.tuple->count == 2)
        return read_ends(c, v.tuple->items[0], v.tuple->items[1], log, what, limits);
    if (v.kind != V_ARRAY || v.array->rank != 1 || v.array->size != 2)
        return refuse(c, ERR_TYPE, "%s must be (low, high), not %s", what, value_type(v).text);
    Value low = array_row(c, v.array, 0), high = array_row(c, v.array, 1);
    bool ok = !failed(c) && read_ends(c, low, high, log, what, limits);
    value_release(low);
    value_release(high);
    return ok;
}

static bool read_count(Ctx *c, Value v, const char *what, int least, int most, const char *unit,
                       int *count) {
    int64_t n;
    if (value_is_none(v)) return true;
    if (!value_to_int(c, v, what, &n)) return false;
    *count = (int)n;
    return (n >= least && n <= most) ||
           refuse(c, ERR_VALUE, "%s must be from %d to %d%s, not %" PRId64, what, least, most, unit,
                  n);
}

static bool copy_edges(Ctx *c, Figure *f, Tensor *t) {
    if (t->rank != 1 || t->size < 2 || t->size > MAX_BINS + 1)
        return refuse(c, ERR_SHAPE, "bins must be a number, or a vector of 2 to %d edges, not %s",
                      MAX_BINS + 1, tensor_type(t).text);
    if (c->guesses) return true;
    f->bins = (int)t->size - 1;
    if (!(f->edges = series_copy(c, t))) return false;
    for (int i = 0; i <= f->bins; i++)
        if (!has_place(f->edges[i], f->x.is_log) || (i && f->edges[i] <= f->edges[i - 1]))
            return refuse(c, ERR_VALUE, "the edges of the bins must be finite%s, and rise",
                          f->x.is_log ? " and positive" : "");
    return true;
}

static bool read_bins(Ctx *c, Figure *f, Value v) {
    if (v.kind == V_STRING && string_is(v.string, "auto")) return true;
    if (is_scalar(v) || !value_is_array_like(v))
        return read_count(c, v, "bins", 1, MAX_BINS, "", &f->bins);
    Tensor *t = real_array(c, v);
    bool ok = t && copy_edges(c, f, t);
    tensor_release(t);
    return ok;
}

static bool read_label(Ctx *c, Value v, const char *what, char **label) {
    Text text = {0};
    bool ok = value_is_none(v) ||
              (require_string(c, v, what) &&
               text_add_printable(c, &text, v.string->bytes, v.string->length, PRINTABLE_LINE));
    *label = text.bytes;
    return ok;
}

static bool check_file(Ctx *c, Value v) {
    const char *path = value_to_path(c, v), *suffix = path ? strrchr(path, '.') : NULL;
    return path &&
           ((suffix && !strcasecmp(suffix, ".png")) ||
            refuse(c, ERR_VALUE, "a picture is saved as PNG, so its name must end in .png"));
}

/* The parameters that all four end with. */
#define FRAME "title=none, xlabel=none, ylabel=none, width=none, height=none, file=none"

static bool read_frame(Ctx *c, Request *r, const Value *args) {
    enum { TITLE, X_LABEL, Y_LABEL, WIDTH, HEIGHT, PATH };
    Figure *f = &r->figure;
    r->file = args[PATH];
    bool has_file = !value_is_none(r->file);
    r->is_result &= !has_file;
    bool is_text = !has_file && !r->is_result;
    int most = is_text ? MAX_CHARACTERS : MAX_PIXELS;
    const char *unit = is_text ? " characters" : " pixels";
    return (!has_file || check_file(c, r->file)) &&
           read_label(c, args[TITLE], "title", &f->title) &&
           read_label(c, args[X_LABEL], "xlabel", &f->x_label) &&
           read_label(c, args[Y_LABEL], "ylabel", &f->y_label) &&
           read_count(c, args[WIDTH], "width", is_text ? MIN_COLUMNS : MIN_PIXELS, most, unit,
                      &f->width) &&
           read_count(c, args[HEIGHT], "height", is_text ? MIN_ROWS : MIN_PIXELS, most, unit,
                      &f->height);
}

#define SERIES "x, y=none, xlim=none, ylim=none, logx=false, logy=false, " FRAME
#define HISTOGRAM "x, bins=none, range=none, logx=false, logy=false, " FRAME
#define IMAGE "x, vmin=none, vmax=none, log=false, " FRAME

/* Any earlier plot is printed, since its value would be thrown away. */
static bool ends_program(Span call, Span last) {
    return last.source && call.source == last.source && call.start == last.start &&
           call.end == last.end;
}

static bool read_request(Ctx *c, const Call *call, Request *r) {
    const Value *a = call->args;
    Figure *f = &r->figure;
    *r = (Request){.figure.kind = (FigureKind)call->builtin->data,
                   .is_result = ends_program(c->here, call->session->picture_at)};
    if (f->kind == FIGURE_IMAGE)
        return read_ends(c, a[1], a[2], a[3], "(vmin, vmax)", &f->shade) &&
               read_frame(c, r, a + 4) && read_image(c, r, a[0]);
    if (f->kind == FIGURE_HISTOGRAM)
        return read_limits(c, a[2], a[3], "range", &f->x) && read_bins(c, f, a[1]) &&
               value_to_bool(c, a[4], &f->y.is_log) && read_frame(c, r, a + 5) &&
               gather(c, r, a[0]);
    return read_limits(c, a[2], a[4], "xlim", &f->x) && read_limits(c, a[3], a[5], "ylim", &f->y) &&
           read_frame(c, r, a + 6) && read_series(c, r, a[0], a[1]);
}

/* Drawing */

static Screen screen_of(FILE *stream) {
    TerminalSize size = terminal_size(fileno(stream));
    const char *depth = getenv("COLORTERM");
    return (Screen){size.columns, size.rows, terminal_wants_utf8(),
                    terminal_wants_color(fileno(stream)),
                    depth && (!strcmp(depth, "truecolor") || !strcmp(depth, "24bit"))};
}

static bool show(Ctx *c, Session *session, const Figure *f) {
    Text text = {0};
    bool ok = figure_to_text(c, f, screen_of(session->out), &text) &&
              write_text(c, session, session->out, &text, true);
    text_free(&text);
    return ok;
}

static Value deliver(Ctx *c, Session *session, const Request *r) {
    if (value_is_none(r->file) && !r->is_result)
        return show(c, session, &r->figure) ? NONE : FAILURE;
    Value picture = value_array(c, figure_to_picture(c, &r->figure));
    if (r->is_result || !value_ok(picture)) return picture;
    return file_save(c, session, r->file.string->bytes, NULL, picture) ? NONE : FAILURE;
}

static Value draw(Ctx *c, const Call *call) {
    Request r;
    bool ok = read_request(c, call, &r);
    if (ok && r.left_count)
        session_note(call->session, "%s: left out %s%s, for want of numbers", call->builtin->name,
                     r.left_out.bytes, r.left_count > 1 ? " and others" : "");
    Value result = ok ? deliver(c, call->session, &r) : FAILURE;
    request_free(&r);
    return result;
}

Value plot_rehearse(Ctx *c, const Call *call) {
    Request r;
    Value file = !read_request(c, call, &r) ? FAILURE
                 : r.is_result              ? value_bool(true)
                                            : value_retain(r.file);
    request_free(&r);
    return file;
}

const Builtin plot_builtins[] = {
    {"plot", SERIES, draw, WRITES, FIGURE_LINES,
     "Draws a line through the points (x, y), or through `x` alone against its index. The columns\n"
     "of a matrix, and the members of a record or tuple, are separate series. NaN and infinities\n"
     "leave gaps, and are counted. `xlim` and `ylim` are (low, high); either may be none.\n"
     "The drawing is printed, or with `file` saved as PNG. `width` and `height` count characters,\n"
     "or for a picture pixels. A plot that ends the program can also be saved by -o a.png.\n"
     "  > plot(sin(linspace(0, 7, 100)), title=\"sine\", file=\"a.png\"); load(\"a.png\").shape\n"
     "  (500, 800, 3)"},
    {"scatter_plot", SERIES, draw, WRITES, FIGURE_POINTS,
     "As plot, but the points are not joined. A matrix of two columns alone gives x and y.\n"
     "  > scatter_plot(randn(99, 2), width=300, height=200, file=\"a.png\"); "
     "load(\"a.png\").shape\n"
     "  (200, 300, 3)"},
    {"hist", HISTOGRAM, draw, WRITES, FIGURE_HISTOGRAM,
     "Draws a histogram of all the elements of an array or record. `bins` is their edges, or a\n"
     "number of equal bins over `range`, by default that of the finite elements. The other "
     "options\n"
     "are those of plot. To get the counts, use histogram.\n"
     "  > hist(randn(1000), bins=20, logy=true, file=\"a.png\"); load(\"a.png\").dtype\n"
     "  u8"},
    {"imshow", IMAGE, draw, WRITES, FIGURE_IMAGE,
     "Draws a matrix as a heat map, with a colour scale from `vmin` to `vmax`, or [h, w, 3] and\n"
     "[h, w, 4] as RGB and RGBA: from 0 to 1 for floats, and to 255 for integers. Elements that\n"
     "share a pixel show their mean, unless one is NaN, infinite or far from the rest. The other\n"
     "options are those of plot.\n"
     "  > imshow(eye(8), width=300, height=200, file=\"a.png\"); load(\"a.png\").shape\n"
     "  (200, 300, 3)"},
    {0},
};
