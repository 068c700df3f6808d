/* picture.c: draws a figure in pixels. */
#include "base/memory.h"
#include "plot/cells.h"
#include "plot/dots.h"
#include "plot/font.h"

/* In pixels. Those from BORDER to SWATCH are multiplied by the zoom. */
enum {
    USUAL_WIDTH = 800,
    USUAL_HEIGHT = 500,
    BORDER = 14,
    TICK = 4,
    GAP = 5,
    SWATCH = 16,
    LEAST_SIDE = 16, /* of the area */
};

static const Rgb white = {255, 255, 255}, grid_grey = {232, 232, 236}, frame_grey = {90, 90, 96},
                 text_grey = {40, 40, 46};

typedef struct {
    const Chart *chart;
    Canvas canvas;
    int zoom;
    Rect area; /* where the data goes */
    Ticks x, y, shade;
    int legend_top;
} Picture;

static Lettering plain(const Picture *p) {
    return (Lettering){text_grey, p->zoom, .room = p->canvas.width - 2 * BORDER * p->zoom};
}

static int widest_label(const Picture *p, const Ticks *ticks) {
    int64_t widest = 0;
    for (int i = 0; i < ticks->count; i++)
        widest = max_i64(widest, font_width(ticks->items[i].label.text, plain(p)));
    return (int)widest;
}

/* Centred on x, as far as the edges of the picture allow. */
static void write_centred(Picture *p, int x, int y, const char *text, Lettering how) {
    int width = font_width(text, how), last = p->canvas.width - width - 2 * p->zoom;
    font_draw(&p->canvas, (int)max_i64(min_i64(x - width / 2, last), 2 * p->zoom), y, text, how);
}

/* The legend lies under the axes, where it hides nothing. */

static void draw_swatch(Picture *p, const Key *key, int x, int y) {
    int z = p->zoom;
    if (key->kind == KEY_ODDITY)
        canvas_fill(&p->canvas, (Rect){x, y, SWATCH * z, CAPITAL_HEIGHT * z},
                    oddity_colour(key->which));
    else
        canvas_fill(&p->canvas, (Rect){x, y + 4 * z, SWATCH * z, 3 * z}, ink_colour(key->which));
}

/* Gives its height. It is only measured until there are pixels. */
static int flow_legend(Picture *p) {
    int z = p->zoom, left = (int)min_i64(p->area.x, p->canvas.width / 8), x = left, lines = 0;
    for (int i = 0; i < p->chart->key_count; i++) {
        const Key *key = &p->chart->keys[i];
        int swatch = key->kind == KEY_REMARK ? 0 : (SWATCH + GAP) * z;
        Lettering how = plain(p);
        how.room = p->canvas.width - left - swatch - GAP * z;
        int width = swatch + font_width(key->text, how);
        if (!lines || x + width > p->canvas.width - GAP * z) x = left, lines++;
        int y = p->legend_top + (lines - 1) * LINE_HEIGHT * z;
        if (p->canvas.pixels) {
            if (swatch) draw_swatch(p, key, x, y);
            font_draw(&p->canvas, x + swatch, y, key->text, how);
        }
        x += width + 4 * GAP * z;
    }
    return lines * LINE_HEIGHT * z;
}

/* Layout */

static void choose_vertical_ticks(Picture *p) {
    p->y = ticks_choose(&p->chart->y, p->area.height, 36 * p->zoom, 0);
    if (p->chart->is_shaded && p->chart->survey.placed)
        p->shade = ticks_choose(&p->chart->shade, p->area.height, 36 * p->zoom, 0);
}

/* Finds the margins for the ticks at hand, and gives the area all that is left. */
static void set_margins(Picture *p) {
    const Figure *f = p->chart->figure;
    int z = p->zoom, line = LINE_HEIGHT * z, labels = (TICK + GAP) * z;
    Rect *area = &p->area;
    int right = (BORDER + GAP) * z;
    if (p->shade.count) right += (BORDER + SWATCH) * z + labels + widest_label(p, &p->shade);
    area->x = BORDER * z + (f->y_label ? line : 0) + widest_label(p, &p->y) + labels;
    area->y = BORDER * z + (f->title ? line + GAP * z : 0) +
              (*p->y.offset.text || *p->shade.offset.text ? line - GAP * z : 0);
    area->width = (int)max_i64(p->canvas.width - area->x - right, LEAST_SIDE);
    p->x = ticks_choose(&p->chart->x, area->width, 56 * z, DIGIT_WIDTH * z);
    int below = labels + line + (f->x_label || *p->x.offset.text ? line : 0) + GAP * z;
    area->height = (int)max_i64(p->canvas.height - area->y - below - flow_legend(p), LEAST_SIDE);
    p->legend_top = area->y + area->height + below;
}

/* An image keeps its proportions. The picture shrinks to suit, unless its size was given. */
static void fit_image(Picture *p) {
    enum { NARROWEST = 360 };
    const Figure *f = p->chart->figure;
    Rect room = p->area, *area = &p->area;
    cells_fit(p->chart, 1, &area->width, &area->height);
    int spare_x = room.width - area->width, spare_y = room.height - area->height;
    int cut_x = f->width ? 0 : (int)min_i64(spare_x, p->canvas.width - NARROWEST);
    int legend = flow_legend(p);
    p->canvas.width -= cut_x;
    area->x += (spare_x - cut_x) / 2;
    if (f->height)
        area->y += spare_y / 2;
    else
        p->canvas.height -= spare_y + legend - flow_legend(p);
    p->legend_top += area->y - room.y - spare_y;
    /* Fewer ticks have no longer labels. */
    if (spare_y) choose_vertical_ticks(p);
    p->x = ticks_choose(&p->chart->x, area->width, 40 * p->zoom, DIGIT_WIDTH * p->zoom);
}

static void lay_out(Picture *p) {
    const Figure *f = p->chart->figure;
    int width = f->width ? f->width : USUAL_WIDTH, height = f->height ? f->height : USUAL_HEIGHT;
    p->canvas = (Canvas){width, height, NULL};
    p->zoom = (int)fmax(1, fmin(width / (USUAL_WIDTH * 0.8), height / (USUAL_HEIGHT * 0.8)));
    p->zoom = (int)min_i64(p->zoom, MAX_ZOOM);
    p->area.height = height;
    for (int turn = 0; turn < 2; turn++) { /* ticks and margins depend on each other */
        choose_vertical_ticks(p);
        set_margins(p);
    }
    if (f->kind == FIGURE_IMAGE) fit_image(p);
}

/* Axes */

static int tick_x(const Picture *p, int i) {
    return p->area.x + part_at(p->x.items[i].at, p->area.width) - p->zoom / 2;
}

static int tick_y(const Picture *p, int i) {
    return p->area.y + chart_row(p->chart, p->y.items[i].at, p->area.height) - p->zoom / 2;
}

static void draw_grid(Picture *p) {
    Rect a = p->area;
    for (int i = 0; i < p->x.count && p->chart->figure->kind != FIGURE_HISTOGRAM; i++)
        canvas_fill(&p->canvas, (Rect){tick_x(p, i), a.y, p->zoom, a.height}, grid_grey);
    for (int i = 0; i < p->y.count; i++)
        canvas_fill(&p->canvas, (Rect){a.x, tick_y(p, i), a.width, p->zoom}, grid_grey);
}

static void draw_frame(Picture *p, Rect r) {
    int z = p->zoom;
    canvas_fill(&p->canvas, (Rect){r.x - z, r.y - z, r.width + 2 * z, z}, frame_grey);
    canvas_fill(&p->canvas, (Rect){r.x - z, r.y + r.height, r.width + 2 * z, z}, frame_grey);
    canvas_fill(&p->canvas, (Rect){r.x - z, r.y, z, r.height}, frame_grey);
    canvas_fill(&p->canvas, (Rect){r.x + r.width, r.y, z, r.height}, frame_grey);
}

static void draw_x_axis(Picture *p) {
    int z = p->zoom, y = p->area.y + p->area.height, right = p->area.x + p->area.width;
    for (int i = 0; i < p->x.count; i++) {
        canvas_fill(&p->canvas, (Rect){tick_x(p, i), y + z, z, TICK * z}, frame_grey);
        write_centred(p, tick_x(p, i), y + (TICK + GAP) * z, p->x.items[i].label.text, plain(p));
    }
    y += (TICK + GAP + LINE_HEIGHT) * z;
    Lettering how = plain(p);
    int offset = font_width(p->x.offset.text, how);
    write_centred(p, right - offset / 2, y, p->x.offset.text, how);
    if (offset) how.room = p->area.width - 2 * (offset + GAP * z);
    const char *label = p->chart->figure->x_label;
    if (label) write_centred(p, right - p->area.width / 2, y, label, how);
}

static void draw_y_axis(Picture *p) {
    int z = p->zoom, x = p->area.x - (TICK + GAP) * z;
    Lettering how = plain(p);
    for (int i = 0; i < p->y.count; i++) {
        const char *text = p->y.items[i].label.text;
        int y = tick_y(p, i);
        canvas_fill(&p->canvas, (Rect){p->area.x - (TICK + 1) * z, y, TICK * z, z}, frame_grey);
        font_draw(&p->canvas, x - font_width(text, how), y - (CAPITAL_HEIGHT / 2 - 1) * z, text,
                  how);
    }
    font_draw(&p->canvas, p->area.x, p->area.y - (CAPITAL_HEIGHT + GAP) * z, p->y.offset.text, how);
    const char *label = p->chart->figure->y_label;
    if (!label) return;
    how.runs_upwards = true;
    how.room = p->area.height;
    font_draw(&p->canvas, x - widest_label(p, &p->y) - (LINE_HEIGHT + 2) * z,
              p->area.y + (p->area.height + font_width(label, how)) / 2, label, how);
}

static void draw_colour_scale(Picture *p) {
    int z = p->zoom;
    Rect bar = {p->area.x + p->area.width + BORDER * z, p->area.y, SWATCH * z, p->area.height};
    int right = bar.x + bar.width, bottom = bar.y + bar.height - 1;
    for (int i = 0; i < bar.height; i++)
        canvas_fill(&p->canvas, (Rect){bar.x, bottom - i, bar.width, 1},
                    shade_colour((i + 0.5) / bar.height));
    draw_frame(p, bar);
    for (int i = 0; i < p->shade.count; i++) {
        int y = bottom - part_at(p->shade.items[i].at, bar.height) - z / 2;
        canvas_fill(&p->canvas, (Rect){right + z, y, TICK * z, z}, frame_grey);
        font_draw(&p->canvas, right + (TICK + GAP) * z, y - (CAPITAL_HEIGHT / 2 - 1) * z,
                  p->shade.items[i].label.text, plain(p));
    }
    write_centred(p, right, bar.y - (CAPITAL_HEIGHT + 2 * GAP) * z, p->shade.offset.text, plain(p));
}

static void draw_title(Picture *p, const char *title) {
    Lettering how = plain(p);
    how.is_bold = true;
    int lines = *p->y.offset.text || *p->shade.offset.text ? 2 * LINE_HEIGHT - GAP : LINE_HEIGHT;
    write_centred(p, p->area.x + p->area.width / 2, p->area.y - (lines + GAP) * p->zoom, title,
                  how);
}

/* Data */

/* Stamps a disc for each dot that has the `wanted` bit. There are `fineness` to a pixel. */
static void stamp(Stencil *s, const Dot *dots, int fineness, Dot wanted, float radius) {
    int width = s->area.width * fineness, height = s->area.height * fineness;
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            const Dot *dot = &dots[y * width + x];
            if (!(*dot & wanted)) continue;
            bool is_inner = x && y && x + 1 < width && y + 1 < height;
            if (is_inner && dot[-1] & dot[1] & dot[-width] & dot[width] & wanted) {
                /* Its neighbours' discs reach further than its own would. */
                s->cover[y / fineness * s->area.width + x / fineness] = UINT8_MAX;
                continue;
            }
            float u = (float)s->area.x + ((float)x + 0.5F) / (float)fineness - 0.5F;
            float v = (float)s->area.y + ((float)y + 0.5F) / (float)fineness - 0.5F;
            stencil_stroke(s, u, v, u, v, radius);
        }
}

static bool draw_dots(Ctx *c, Picture *p) {
    size_t pixels = (size_t)p->area.width * (size_t)p->area.height;
    int fineness = pixels < 1 << 19 ? 3 : pixels < 1 << 21 ? 2 : 1;
    int64_t points = p->chart->survey.placed;
    float zoom = (float)p->zoom, radius = points < 300 ? 3 : points < 3000 ? 2 : 1.2F;
    Dot *dots = dots_draw(c, p->chart, p->area.width * fineness, p->area.height * fineness);
    Dot used = 0;
    Stencil stencil = {p->area, dots ? mem_zeroed(c, pixels, 1) : NULL};
    for (size_t i = 0; stencil.cover && i < pixels * (size_t)(fineness * fineness); i++)
        used |= dots[i];
    for (int ink = 0; ink < INKS; ink++) {
        if (used & line_dot(ink)) stamp(&stencil, dots, fineness, line_dot(ink), 0.85F * zoom);
        if (used & point_dot(ink)) stamp(&stencil, dots, fineness, point_dot(ink), radius * zoom);
        if (used & (line_dot(ink) | point_dot(ink)))
            canvas_paint(&p->canvas, &stencil, ink_colour(ink));
    }
    mem_free(dots);
    mem_free(stencil.cover);
    return !failed(c);
}

/* So many points would be a blot. It is darker where more of them share a pixel. */
static bool draw_cloud(Ctx *c, Picture *p) {
    const Rgb darkest = {5, 15, 60};
    Rect a = p->area;
    size_t pixels = (size_t)a.width * (size_t)a.height;
    Dot *counts = dots_count(c, p->chart, a.width, a.height), most = 4;
    Stencil stencil = {a, counts ? mem_zeroed(c, pixels, 1) : NULL};
    if (stencil.cover) {
        stamp(&stencil, counts, 1, UINT16_MAX, 1.2F * (float)p->zoom);
        canvas_paint(&p->canvas, &stencil, ink_colour(0));
        for (size_t i = 0; i < pixels; i++) most = counts[i] > most ? counts[i] : most;
        for (int i = 0; i < (int)pixels; i++)
            if (counts[i] > 1)
                canvas_fill(&p->canvas, (Rect){a.x + i % a.width, a.y + i / a.width, 1, 1},
                            rgb_mix(ink_colour(0), darkest, logf(counts[i]) / logf(most)));
    }
    mem_free(counts);
    mem_free(stencil.cover);
    return !failed(c);
}

static bool draw_bars(Ctx *c, Picture *p) {
    const Bars *bars = &p->chart->bars;
    Rect a = p->area;
    int *bins = bars_by_column(c, bars, a.width);
    if (!bins) return false;
    for (int x = 0, start = 0; x < a.width; x++) {
        if (bins[x] != bins[start]) start = x;
        int64_t count = bars->counts[bins[x]];
        if (!count) continue;
        bool parts_bars = x + 1 < a.width && bins[x + 1] != bins[x] && x - start > 3;
        int height = 1 + part_at(scale_fraction(&p->chart->y, (double)count), a.height);
        height = (int)max_i64(height, 2 * p->zoom);
        canvas_fill(&p->canvas, (Rect){a.x + x, a.y + a.height - height, 1, height},
                    rgb_mix(ink_colour(0), white, parts_bars ? 0.7F : 0));
    }
    mem_free(bins);
    return true;
}

static bool draw_cells(Ctx *c, Picture *p) {
    Rect a = p->area;
    Cells cells;
    bool ok = cells_reduce(c, p->chart, a.width, a.height, &cells);
    for (int y = 0; ok && cells.items && y < a.height; y++)
        for (int x = 0; x < a.width; x++)
            canvas_fill(&p->canvas, (Rect){a.x + x, a.y + y, 1, 1},
                        cell_at(&cells, x, a.width, y, a.height)->colour);
    mem_free(cells.items);
    return ok;
}

static bool draw(Ctx *c, Picture *p) {
    enum { CLOUD_POINTS = 30000 };
    const Figure *f = p->chart->figure;
    canvas_fill(&p->canvas, (Rect){0, 0, p->canvas.width, p->canvas.height}, white);
    if (f->kind != FIGURE_IMAGE) draw_grid(p);
    draw_frame(p, p->area);
    draw_x_axis(p);
    draw_y_axis(p);
    if (p->shade.count) draw_colour_scale(p);
    if (f->title) draw_title(p, f->title);
    flow_legend(p);
    if (f->kind == FIGURE_IMAGE) return draw_cells(c, p);
    if (f->kind == FIGURE_HISTOGRAM) return draw_bars(c, p);
    bool is_cloud = f->kind == FIGURE_POINTS && p->chart->series == 1 &&
                    p->chart->survey.placed >= CLOUD_POINTS;
    return is_cloud ? draw_cloud(c, p) : draw_dots(c, p);
}

Tensor *figure_to_picture(Ctx *c, const Figure *f) {
    _Static_assert(sizeof(Rgb) == 3, "pixels are drawn straight into the array");
    Chart chart;
    Tensor *t = NULL;
    if (chart_make(c, f, 0.04, 100, &chart)) {
        Picture p = {.chart = &chart};
        void *pixels = NULL;
        lay_out(&p);
        t = tensor_new(c, DT_U8, &(Shape){3, {p.canvas.height, p.canvas.width, 3}}, &pixels);
        p.canvas.pixels = pixels;
        if (t && !draw(c, &p)) tensor_replace(&t, NULL);
    }
    chart_free(&chart);
    return t;
}
