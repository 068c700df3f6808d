"""plot, scatter_plot, hist and imshow: the geometry of what they draw, in text and in pixels."""

import io
import re
import struct
import zlib

import numpy as np
from harness import STYLE, TNS, TnsCase, on_terminal

UTF8, ASCII = {"LC_ALL": "C.UTF-8"}, {"LC_ALL": "C"}
BLUE, ORANGE, FRAME, MAGENTA = (40, 120, 215), (240, 130, 25), (90, 90, 96), (255, 0, 255)
BRAILLE = np.array([[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]])


def read_png(path):
    data, at, chunks = path.read_bytes(), 8, {}
    while at < len(data):
        size, kind = struct.unpack_from(">I4s", data, at)
        chunks[kind] = chunks.get(kind, b"") + data[at + 8 : at + 8 + size]
        at += size + 12
    width, height, depth, colour = struct.unpack_from(">IIBB", chunks[b"IHDR"])
    assert (depth, colour) == (8, 2)
    rows = np.frombuffer(zlib.decompress(chunks[b"IDAT"]), np.uint8).reshape(height, -1)
    filters, raw = rows[:, 0], rows[:, 1:].reshape(height, width, 3)
    out = np.zeros((height + 1, width + 1, 3), int)
    for diagonal in range(height + width - 1):  # whose pixels do not depend on each other
        y = np.arange(max(0, diagonal - width + 1), min(height, diagonal + 1))
        x = diagonal - y
        a, b, c = out[y + 1, x], out[y, x + 1], out[y, x]
        paeth = np.argmin([abs(b - c), abs(a - c), abs(a + b - 2 * c)], 0).choose([a, b, c])
        guess = filters[y, None].choose([0, a, b, (a + b) // 2, paeth])
        out[y + 1, x + 1] = (raw[y, x] + guess) % 256
    return out[1:, 1:]


def where(pixels, colour):
    return (pixels == colour).all(-1)


def inside_frame(pixels):
    """What the first frame holds. Ticks may lengthen its sides, but do not make new ones."""
    grey = where(pixels, FRAME)
    top, bottom = np.flatnonzero(grey.sum(1) > 60)[:2]
    left, right = np.flatnonzero(grey[top:bottom].all(0))[:2]
    return pixels[top + 1 : bottom, left + 1 : right]


class Drawing:
    """A figure in UTF-8, taken apart."""

    def __init__(self, text):
        lines = text.splitlines()
        axis = next(i for i, line in enumerate(lines) if "└" in line)
        left, width = lines[axis].index("└") + 1, len(lines[axis])
        rows = [line for line in lines[:axis] if line[left - 1 : left] in ("│", "┤")]
        self.header, self.footer = lines[: axis - len(rows)], "\n".join(lines[axis + 2 :])
        self.rows = [row.ljust(width)[left:] for row in rows]
        self.y = {row.split()[0]: i for i, row in enumerate(rows) if "┤" in row}
        ticks = [i - left for i, mark in enumerate(lines[axis]) if mark == "┬"]
        self.x = dict(zip(lines[axis + 1].split(), ticks))

    def dots(self):
        codes = np.array([[max(ord(mark) - 0x2800, 0) for mark in row] for row in self.rows])
        return (codes[:, None, :, None] & BRAILLE[:, None]).reshape(4 * len(codes), -1) > 0

    def eighths(self):
        return np.array([[" ▁▂▃▄▅▆▇█".index(mark) for mark in row] for row in self.rows]).sum(0)


class Text(TnsCase):
    def draw(self, *args, **options):
        return Drawing(self.text(*args, env=UTF8, **options))

    def test_a_line_is_unbroken_and_meets_its_ticks(self):
        d = self.draw("plot([0, 100], [-4, 4])")
        dots = d.dots()
        self.assertTrue(dots.any(0).all() and dots.any(1).all())
        for x, y in (("0", "-4"), ("100", "4")):
            self.assertNotEqual(d.rows[d.y[y]][d.x[x]], " ")
        y, x = np.nonzero(dots)
        off_line = (x + 0.5) / dots.shape[1] + (y + 0.5) / dots.shape[0] - 1
        self.assertLess(abs(off_line).max() * dots.shape[0], 1)

    def test_ticks_of_awkward_ranges(self):
        for values, labels, offset in (
            ("[0.0, 1]", "0.0 0.2 0.4 0.6 0.8 1.0", ""),
            ("[false, true]", "0 1", ""),
            ("1e9 + [0, 1]", "0.0 0.2 0.4 0.6 0.8 1.0", "+1e9"),
            ("-1 + [0, 4e-9]", "0 1e-9 2e-9 3e-9 4e-9", "-1"),
            ("[1e-300, 3e-300]", "1e-300 1.5e-300 2e-300 2.5e-300 3e-300", ""),
            ("[-1e308, 1e308]", "-1e308 -5e307 0 5e307 1e308", ""),
            ("bf16([5, 5])", "4.0 4.5 5.0 5.5 6.0", ""),
            ("[1e-3, 100], logy=true", "0.001 0.01 0.1 1 10 100", ""),
        ):
            with self.subTest(values):
                d = self.draw(f"plot({values})")
                self.assertEqual(" ".join(reversed(d.y)), labels)
                self.assertEqual("".join(d.header), offset)

    def test_any_numbers_fit_any_size(self):
        program = """M = finfo(f64).max; T = 5e-324
            for v in ([], [M], [-M, M], [T], [-T, T], [T, M], [1, 1 + 2 ** -52], [nan], i4([1, -2]),
                      [inf, 3], u64([0, 2 ** 64 - 1]), [M, nextafter(M, 0)]) {
                for log in (false, true) {
                    plot(v, logy=log); print("=")
                    scatter_plot(v, v, xlim=(T, 3), logx=log,
                                 title="長すぎる題名、長すぎる題名、長い")
                    print("="); hist(v, logx=log); print("=")
                    imshow(reshape(v, 1, len(v)), log=log); print("=")
                }
            }"""
        figures = self.text(program, env={**UTF8, "COLUMNS": "30", "LINES": "14"}).split("=\n")
        self.assertEqual(len(figures), 12 * 8 + 1)
        for figure in figures[:-1]:
            lines = re.sub("[\u3000-\u9fff]", "  ", figure).splitlines()
            self.assertLessEqual(max(map(len, lines)), 30, figure)
            self.assertLessEqual(len(lines), 12, figure)
            self.assertTrue(Drawing(figure).x, figure)

    def test_what_has_no_place_is_a_gap_and_is_counted(self):
        d = self.draw("plot([1, 1, nan, 1, -inf, 1, 1])")
        inked = d.dots().any(0)
        self.assertEqual(np.count_nonzero(np.diff(inked)), 4)
        self.assertTrue(inked[2 * d.x["3"]])
        self.assertEqual(d.footer.split(), ["1", "NaN", "1", "-inf"])
        self.assertIn("2 not positive", self.draw("plot([0, -1, 2], logy=true)").footer)
        self.assertIn("no data", self.draw("plot([])").footer)

    def test_a_lone_spike_survives_a_pipe_that_outgrows_memory(self):
        values = np.zeros(400_000, np.float32)
        values[300_001] = 1
        stream = io.BytesIO()
        np.save(stream, values)
        for program in ("plot(x)", "plot(arange(len(x)), x)", "scatter_plot(x)"):
            dots = self.draw("--memory", "1M", program, stdin=stream.getvalue()).dots()
            self.assertEqual(len(np.flatnonzero(dots[0])), 1)
            self.assertAlmostEqual(dots[0].argmax(), 0.75 * dots.shape[1], delta=1.5)

    def test_leaping_over_full_dots_changes_nothing(self):
        """A tenth of the line is too short for that shortcut."""
        setup = "seed(1); v = randn(20001, 2); v = concat((v[:, :1], v[:, 1:] + v[:, :1] ** 2), 1)"
        pieces = "(v[i:i + 2001] for i in range(0, 20000, 2000))"
        limits = "xlim=(-3, 3), ylim=(-3, 9), width=40"
        whole = self.draw(f"{setup}; plot(v[:, 0], v[:, 1], {limits})").dots()
        text = self.text(
            f"{setup}; for p in {pieces} {{ plot(p[:, 0], p[:, 1], {limits}); print('=') }}",
            env=UTF8,
        )
        parts = [Drawing(figure).dots() for figure in text.split("=\n")[:-1]]
        self.assertTrue(0.3 < whole.mean() < 0.95)
        np.testing.assert_array_equal(whole, np.any(parts, 0))

    def test_bars_have_the_counts_of_numpy(self):
        values = np.round(np.random.default_rng(1).normal(size=300), 1)  # many lie on edges
        np.save(self.dir / "a.npy", values)
        for bins, bounds in ((12, None), (10, (-1, 1)), (np.arange(-2, 3).tolist(), None)):
            d = self.draw(f"hist(x, bins={bins}, range={bounds}, height=100)", "a.npy")
            counts = np.histogram(values, bins, bounds)[0]
            heights = d.eighths()[
                (np.arange(len(counts)) * 2 + 1) * len(d.rows[0]) // 2 // len(counts)
            ]
            np.testing.assert_array_equal(np.round(heights * counts.max() / heights.max()), counts)
            outside = len(values) - counts.sum()
            self.assertEqual(d.footer.strip(), f"{outside} out of range" if outside else "")

    def test_a_lone_value_has_a_bar(self):
        heights = self.draw("hist(concat((zeros(50000), [1, 2, nan])), bins=999)").eighths()
        self.assertEqual(list(heights[heights > 0][1:]), [1, 1])

    def test_a_heat_map_keeps_what_stands_out(self):
        d = self.draw("m = zeros(400, 400); m[0, -1] = 1; m[-1, 0] = nan; imshow(m)")
        self.assertEqual((d.rows[0][-1], d.rows[-1][0]), ("█", "?"))
        self.assertEqual(len("".join(d.rows).replace(" ", "")), 2)
        self.assertIn("min 0, max 1   ? 1 NaN   means of 25 x 13", d.footer)

    def test_channels_on_a_log_scale_go_from_black_to_white(self):
        for grey, span in (("u8([1, 16, 255])", "1 to 255"), ("[1e-4, 0.011, 1]", "0.0001 to 1")):
            d = self.draw(f"imshow(broadcast_to({grey}[:, none], (1, 3, 3)), log=true)")
            self.assertRegex(d.rows[0], "^ +▒+█+$")
            self.assertIn(f"channels from {span}", d.footer)

    def test_series_and_names(self):
        text = self.text('plot({"a\\x1b[2J": [0, 0], b: {c: [1, 1]}, d: "word"})', env=ASCII)
        self.assertTrue(text.isascii())
        self.assertRegex(text, r"(?s)^1 \+\+{70,}\n.*\n0 \+\*{70,}\n")
        self.assertIn(r"* a\x1b[2J   + b.c", text)
        self.assertIn("* column 0   + column 1", self.text("plot(eye(2))"))
        long = self.draw('plot({["é" * 1000000 + "z"]: [0, 1]})')
        self.assertEqual(long.footer.split()[-1], "..." + "é" * 19 + "z")

    def test_colour_is_for_terminals_that_want_it(self):
        def shown(**settings):
            command = [TNS, "plot(eye(2)); imshow(eye(2))"]
            return on_terminal(command, self.dir, {**UTF8, "COLORTERM": "", **settings}).stdout

        self.assertIn("\x1b[38;5;", shown())
        self.assertIn("\x1b[38;2;240;130;25m", shown(COLORTERM="truecolor"))
        self.assertEqual(shown(NO_COLOR="1"), self.text("plot(eye(2)); imshow(eye(2))", env=UTF8))
        self.assertLessEqual(max(map(len, STYLE.sub("", shown()).splitlines())), 80)

    def test_it_is_printing(self):
        self.assertTrue(self.text("plot([1, 2]); [3, 4]").endswith("\n3\n4\n"))
        done = self.tns("--to", "npy", "plot([1, 2]); [3, 4]")
        self.assertEqual(list(np.load(io.BytesIO(done.stdout))), [3, 4])
        self.assertTrue(done.stderr)
        each = self.text("plot([1, 2]); plot([2, 1])")
        define = "fn f(v) { plot(v); v }; "
        self.assertEqual(self.text(define + "g = compile(f); g([1, 2]); g([2, 1]); none"), each)
        self.assertEqual(self.text(define + "v = vmap(f)([[1, 2], [2, 1]])"), each)

    def test_a_check_draws_nothing(self):
        program = "v = rand(10 ** 10); plot(v[v > 0]); hist(v, range=(0, max(v)), file='a.png'); 1"
        self.assertEqual(self.text("--check", program), "i64\n")
        self.assertEqual(list(self.dir.iterdir()), [])

    def test_the_last_plot_is_the_result_of_a_run_that_writes_png(self):
        call = "plot([1, 3], width=200, height=160"
        self.output(call + ", file='a.png')")
        picture = (self.dir / "a.png").read_bytes()
        self.assertEqual(self.output(call + ")", "--to", "png"), picture)
        self.assertEqual(self.text(f"hist([1]); {call})", "-o", "b.png"), self.text("hist([1])"))
        self.assertEqual((self.dir / "b.png").read_bytes(), picture)
        self.assertEqual(self.text("--check", call + ")", "-o", "c.png"), "u8[?, ?, 3]\n")
        self.refuses("no file=", call + ", file='a.png')", "--to", "png")

    def test_refusals(self):
        for program, message in (
            ("plot([1j])", "complex"),
            ("scatter([1], [2])", "scatter_plot"),
            ("plot([1, 2], [1, 2, 3])", r"x is i64\[2\] and y is i64\[3\]"),
            ("plot({a: ones(2, 2, 2)})", "in a: expected a vector or a matrix"),
            ("plot([1], ylim=(2, 1))", "ylim must rise"),
            ("plot([1], xlim=(0, 1), logx=true)", "positive on a log scale"),
            ("plot([1], file='a.jpg')", r"end in \.png"),
            ("plot([1], file='no/a.png')", "cannot write 'no/a.png'"),
            ("plot([1], width=80, file='a.png')", "from 160 to 4096 pixels"),
            ("hist([1], bins=0)", "bins must be from 1"),
            ("imshow(ones(3, 9, 9))", "channels last"),
        ):
            with self.subTest(program):
                self.refuses(message, program)
                self.refuses(message, "--check", program)
        self.refuses("must be finite, and rise", "hist([1], bins=[2, 1])")
        self.refuses("at most 4096", "plot(ones(2, 5000))")


class Pictures(TnsCase):
    def draw(self, call):
        self.assertFalse(self.output(f"{call[:-1]}, width=260, height=200, file='a.png')"))
        pixels = read_png(self.dir / "a.png")
        self.assertEqual(pixels.shape, (200, 260, 3))
        return pixels

    def test_lines_are_smooth_and_lie_where_they_should(self):
        pixels = self.draw("plot([0, 1], [[0, 0.25], [1, 0.25]], xlim=(0, 1), ylim=(0, 1))")
        area = inside_frame(pixels)
        height, width, _ = area.shape
        y, x = np.nonzero(where(area, BLUE))
        self.assertGreater(len(set(x)), 0.6 * width)
        self.assertLess(abs((x + 0.5) / width + (y + 0.5) / height - 1).max() * height, 1)
        level = np.nonzero(where(area, ORANGE))[0]
        self.assertLess(abs(level + 0.5 - 0.75 * height).max(), 1)
        self.assertGreater(len(np.unique(area[: height // 2].reshape(-1, 3), axis=0)), 10)
        for colour in (BLUE, ORANGE):
            self.assertTrue(where(pixels[-25:], colour).any(), "the legend")
        self.assertTrue((pixels[:, :30].sum(-1) < 200).any(), "the labels")

    def test_points(self):
        area = inside_frame(self.draw("scatter_plot([[1, 3]], xlim=(0, 4), ylim=(0, 4))"))
        centre = np.mean(np.nonzero(where(area, BLUE)), 1) + 0.5
        np.testing.assert_allclose(centre, np.array(area.shape[:2]) / 4, atol=0.7)
        area = inside_frame(self.draw("scatter_plot(randn(30000, 2), xlim=(-4, 4), ylim=(-4, 4))"))
        column = area[:, area.shape[1] // 2 - 5 :][:, :10].mean((1, 2))
        self.assertLess(column[len(column) // 2], 0.8 * np.mean(BLUE))

    def test_bars(self):
        area = inside_frame(self.draw("hist([0, 1, 1, 1, 1, 3, 3])"))
        heights = where(area, BLUE).sum(0)[np.arange(1, 8, 2) * area.shape[1] // 8]
        np.testing.assert_allclose(heights, np.array([1, 4, 0, 2]) * heights[1] / 4, atol=1)

    def test_the_colour_scale_grows_lighter_and_matches_the_map(self):
        pixels = self.draw("imshow(arange(64)[:, none] + zeros(64))")
        area = inside_frame(pixels)
        ramp = area[:, 0]
        lightness = (ramp / 255) ** 2.2 @ [0.2126, 0.7152, 0.0722]
        self.assertEqual(np.count_nonzero(np.diff(lightness) > 0), 63)
        self.assertEqual(np.count_nonzero(np.diff(lightness) < 0), 0)
        top = np.flatnonzero(where(pixels, FRAME).sum(1) > 60)[0] + 1
        band = pixels[top : top + len(ramp)]
        self.assertTrue((abs(band[::-1] - ramp[:, None]).max((0, 2)) < 20).any())

    def test_images_keep_their_colours(self):
        rgba = "[[[255, 0, 0, 255], [0, 0, 255, 51]], [[1, 2, 3, 255], [0, 0, 0, 0]]]"
        for image, corner in (
            (f"u8({rgba})", [255, 255, 255]),
            (f"{rgba} / 255 + [[[0], [0]], [[0], [nan]]]", MAGENTA),
        ):
            area = inside_frame(self.draw(f"imshow({image})"))
            self.assertEqual(area.shape[0], area.shape[1])
            corners = area[[0, 0, -1, -1], [0, -1, 0, -1]]
            np.testing.assert_array_equal(
                corners, [[255, 0, 0], [204, 204, 255], [1, 2, 3], corner]
            )
