#include "plot/font.h"

#include <string.h>

#include "base/utf8.h"

/* A glyph is strokes, with spaces between. A stroke is points, each two hex digits: x, then y.
 * Capitals go from y = 0 down to 9, small letters from 3, and tails to c. A point after `~` pulls
 * the stroke into a quadratic curve; between two such, the stroke passes half way. */
/* clang-format off */
static const char *const ascii[] = {
    ['!'] = "0006 0909", ['"'] = "0002 2022", ['#'] = "2019 5049 0363 0666",
    ['$'] = "62~6131~0103~0435~6567~6939~0908 303a", ['%'] = "7019 02~00~30~34~0402 57~55~85~89~5957",
    ['&'] = "7923~1212~10~40~4324~0507~0939~6965", ['\''] = "0002", ['('] = "20~02~092b", [')'] = "00~22~290b",
    ['*'] = "2126 0245 0542", ['+'] = "0565 3238", [','] = "18190b", ['-'] = "0545", ['.'] = "0809",
    ['/'] = "400a",
    ['0'] = "04~00~505455~59~090504", ['1'] = "123039 1959", ['2'] = "02~00~50~54260959",
    ['3'] = "01~1020~50~5424~54~5929~1908", ['4'] = "49400757", ['5'] = "501004~54~5929~1908",
    ['6'] = "40~0005~09~59~54~1405", ['7'] = "005029", ['8'] = "24~04~00~50~543424~04~09~59~5434",
    ['9'] = "19~5954~50~00~05~4554",
    [':'] = "0304 0809", [';'] = "1314 18190b", ['<'] = "520558", ['='] = "0454 0757", ['>'] = "025508",
    ['?'] = "01~1020~50~5334~2426 2929", ['@'] = "63~23~28~686367~69~99~90~00~0b6b",
    ['A'] = "093069 1656", ['B'] = "040030~60~643404 34~64~69390904", ['C'] = "61~5040~00~0949~5968",
    ['D'] = "000929~69~602000", ['E'] = "50000959 0444", ['F'] = "500009 0444",
    ['G'] = "61~5040~00~0939~69676535", ['H'] = "0009 6069 0464", ['I'] = "1019 0020 0929",
    ['J'] = "4046~49~0907", ['K'] = "0009 5005 2469", ['L'] = "000959", ['M'] = "0900478089",
    ['N'] = "09006960", ['O'] = "04~00~70~79~0904", ['P'] = "090030~60~653505",
    ['Q'] = "04~00~70~79~0904 477b", ['R'] = "090030~60~653505 3569",
    ['S'] = "61~5030~0002~0434~6567~6939~1908", ['T'] = "0060 3039", ['U'] = "0006~09~696660",
    ['V'] = "003960", ['W'] = "0029426980", ['X'] = "0069 6009", ['Y'] = "003560 3539", ['Z'] = "00600969",
    ['['] = "20000b2b", ['\\'] = "004a", [']'] = "00202b0b", ['^'] = "032043", ['_'] = "0b5b", ['`'] = "0011",
    ['a'] = "1333~535559 5626~06~0929~4957", ['b'] = "0009 05~13~53~59~1907", ['c'] = "4333~03~093949",
    ['d'] = "5059 55~43~03~09~4957", ['e'] = "0656~53~03~093959", ['f'] = "40~101319 0333",
    ['g'] = "5359~5c2c1c 55~43~03~09~4957", ['h'] = "0009 05~13~535559", ['i'] = "0309 0001",
    ['j'] = "232a~2c0c 2021", ['k'] = "0009 4307 2659", ['l'] = "0007~0929",
    ['m'] = "0309 05~03~434549 45~43~838589", ['n'] = "0309 05~13~535559", ['o'] = "06~03~53~59~0906",
    ['p'] = "030c 05~13~53~59~1907", ['q'] = "535c 55~43~03~09~4957", ['r'] = "0309 06~0333",
    ['s'] = "4323~03~0626~46~492909", ['t'] = "1117~1939 0333", ['u'] = "0307~09~4957 5359",
    ['v'] = "033963", ['w'] = "0329446983", ['x'] = "0359 5309", ['y'] = "0339 6339~2c0c", ['z'] = "03530959",
    ['{'] = "30~1012~1505~1519~1b3b", ['|'] = "000b", ['}'] = "00~2022~2535~2529~2b0b", ['~'] = "06~14~5765",
};
/* clang-format on */

static const char *glyph_of(uint32_t code) {
    static const char latin[] = "AAAAAAACEEEEIIIIDNOOOOOxOUUUUYPsaaaaaaaceeeeiiiidnooooo/ouuuuypy";
    if (code >= 0xc0 && code <= 0xff) code = (uint32_t)latin[code - 0xc0];
    if (code == 0x2013 || code == 0x2014 || code == 0x2212) code = '-';
    if (code > ' ' && code <= '~') return ascii[code];
    if (code == ' ') return "";
    if (code == 0xb0) return "02~00~30~33~0302";
    if (code == 0xb1) return "0464 3137 0969";
    if (code == 0xb2) return "01~00~30~320434";
    if (code == 0xb5 || code == 0x3bc) return "030c 07~09~4957 5359";
    return "0151590901";
}

static int hex(char digit) { return digit <= '9' ? digit - '0' : digit - 'a' + 10; }

static int advance_of(const char *glyph, Lettering how) {
    int widest = *glyph ? 0 : 1;
    for (const char *at = glyph; *at; at += *at == ' ' || *at == '~' ? 1 : 2)
        if (*at != ' ' && *at != '~' && hex(*at) > widest) widest = hex(*at);
    return (widest + 3 + how.is_bold) * how.zoom;
}

static const char *next_glyph(const char **text) {
    uint32_t code;
    size_t length = utf8_decode(*text, strnlen(*text, UTF8_MAX_BYTES), &code);
    *text += length ? length : 1;
    return glyph_of(length ? code : 0);
}

static int full_width(const char *text, Lettering how) {
    int width = 0;
    while (*text) width += advance_of(next_glyph(&text), how);
    return width ? width - 2 * how.zoom : 0;
}

int font_width(const char *text, Lettering how) {
    int width = full_width(text, how);
    return width < how.room ? width : how.room;
}

typedef struct {
    float x, y;
} Point;

typedef struct {
    Stencil stencil;
    Lettering how;
    Point origin, at;
} Nib;

static Point point_at(const Nib *nib, const char *digits) {
    float zoom = (float)nib->how.zoom, centre = (zoom - 1) / 2;
    float along = (float)hex(digits[0]) * zoom + centre,
          down = (float)hex(digits[1]) * zoom + centre;
    return nib->how.runs_upwards ? (Point){nib->origin.x + down, nib->origin.y - along}
                                 : (Point){nib->origin.x + along, nib->origin.y + down};
}

static Point between(Point a, Point b, float t) {
    return (Point){a.x + (b.x - a.x) * t, a.y + (b.y - a.y) * t};
}

static void line_to(Nib *nib, Point p) {
    float radius = (nib->how.is_bold ? 0.85F : 0.58F) * (float)nib->how.zoom;
    stencil_stroke(&nib->stencil, nib->at.x, nib->at.y, p.x, p.y, radius);
    nib->at = p;
}

static void curve_to(Nib *nib, Point pull, Point end) {
    enum { PIECES = 6 };
    Point start = nib->at;
    for (int i = 1; i <= PIECES; i++) {
        float t = (float)i / PIECES;
        line_to(nib, between(between(start, pull, t), between(pull, end, t), t));
    }
}

static void draw_glyph(Canvas *canvas, int x, int y, const char *glyph, Lettering how) {
    enum { SIDE = 16, EDGE = 2 };
    uint8_t cover[SIDE * MAX_ZOOM * SIDE * MAX_ZOOM];
    int side = SIDE * how.zoom, edge = EDGE * how.zoom;
    memset(cover, 0, (size_t)side * (size_t)side);
    Rect area = {x - edge, how.runs_upwards ? y + edge - side : y - edge, side, side};
    Nib nib = {.stencil = {area, cover}, .how = how, .origin = {(float)x, (float)y}};
    for (const char *at = glyph; *at; at += 2) {
        if (at == glyph || *at == ' ') {
            at += *at == ' ';
            nib.at = point_at(&nib, at);
        } else if (*at == '~') {
            Point pull = point_at(&nib, ++at);
            bool goes_on = at[2] == '~';
            Point next = point_at(&nib, at + 2 + goes_on);
            curve_to(&nib, pull, goes_on ? between(pull, next, 0.5F) : next);
        } else {
            line_to(&nib, point_at(&nib, at));
        }
    }
    canvas_paint(canvas, &nib.stencil, how.colour);
}

void font_draw(Canvas *canvas, int x, int y, const char *text, Lettering how) {
    bool is_cut = full_width(text, how) > how.room;
    for (int along = 0; *text;) {
        const char *glyph = next_glyph(&text);
        if (is_cut && along + advance_of(glyph, how) + full_width("...", how) > how.room) {
            text = "...";
            is_cut = false;
            continue;
        }
        draw_glyph(canvas, how.runs_upwards ? x : x + along, how.runs_upwards ? y - along : y,
                   glyph, how);
        along += advance_of(glyph, how);
    }
}
