"""Fourier transforms, histograms and sampled functions, against NumPy."""

import sys
import unittest

import numpy as np
from harness import TnsCase, instruction_sets

RANDOM = np.random.default_rng(7)
INPUTS = {
    "a": RANDOM.standard_normal(270_000),
    "b": RANDOM.standard_normal(270_000),
    "c": RANDOM.standard_normal((5, 12, 19)),
    "i": RANDOM.integers(0, 50, 100_000),
}
INPUTS["z"] = INPUTS["a"] + 1j * INPUTS["b"]
NUMPY = {
    **{name: getattr(np.fft, name) for name in np.fft.__all__},
    **{name: getattr(np, name) for name in np.__all__ if name in vars(np) and name != "fft"},
    "trapezoid": getattr(np, "trapezoid", None) or np.trapz,
    "f32": np.float32,
    "c64": np.complex64,
    "i32": np.int32,
    "i8": np.int8,
    "u8": np.uint8,
    **INPUTS,
}

# Tails of vectors; easy and prime; short and long, and each of those for pairs of real numbers.
LENGTHS = 1, 2, 3, 4, 6, 22, 31, 37, 64, 135, 251, 514, 1009, 4100, 32_771, 68_921, 131_220, 131_074
TRANSFORMS = "fft(z[:{}])", "ifft(a[1:], {})", "rfft(a[:{}])", "irfft(z[3:], {})"
MODES = "full", "same", "valid"


class Signals(TnsCase):
    def results(self, expressions, *options, **keywords):
        np.savez(self.dir / "in.npz", **INPUTS)
        names = "; ".join(f"{name} = x.{name}" for name in INPUTS)
        fields = ", ".join(f"r{n}: {expression}" for n, expression in enumerate(expressions))
        self.output(f"{names}; {{{fields}}}", "in.npz", "-o", "out.npz", *options, **keywords)
        with np.load(self.dir / "out.npz") as saved:
            return [saved[f"r{n}"] for n in range(len(expressions))]

    def agree(self, expressions, tolerance=1e-14, dtypes=True, **keywords):
        for expression, got in zip(expressions, self.results(expressions, **keywords)):
            with self.subTest(expression), np.errstate(all="ignore"):
                want = np.asarray(eval(expression, NUMPY))
                self.assertEqual(got.shape, want.shape)
                self.assertEqual(got.dtype, want.dtype if dtypes else got.dtype)
                if tolerance and want.dtype.kind in "fc":
                    scale = np.abs(want[np.isfinite(want)]).max(initial=0)
                    np.testing.assert_allclose(got, want, rtol=0, atol=tolerance * scale)
                else:
                    np.testing.assert_array_equal(got, want)

    def test_lengths(self):
        self.agree([form.format(n) for form in TRANSFORMS for n in LENGTHS])

    def test_both_precisions_on_each_instruction_set(self):
        forms = "fft(c64(z[:{}]))", "rfft(f32(a[:{}]))", "irfft(c64(z), {})"
        for isa in instruction_sets():
            for tolerance, group in (1e-6, forms), (1e-14, TRANSFORMS):
                expressions = [form.format(n) for form in group for n in (22, 105, 128, 257, 512)]
                self.agree(expressions, tolerance, dtypes=False, env={"TNS_ISA": isa})
        self.agree([form.format(n) for form in forms for n in LENGTHS[-4:]], 1e-6, dtypes=False)

    def test_axes_and_layouts(self):
        views = "c", "c.T", "c[::-1, 1:, ::2]", "broadcast_to(c[:, :1], (5, 6, 19))"
        self.agree(
            [
                *(
                    f"{f}({view}, {n}, {axis})"
                    for f in ("fft", "rfft", "irfft")
                    for view in views
                    for axis, n in ((0, None), (1, 37), (1, 8), (2, None), (2, 30))
                ),
                *(
                    f"{f}(c, {options})"
                    for f in ("fft2", "ifftn", "rfftn", "irfft2")
                    for options in ("norm='ortho'", "(4, 7), (2, 0), 'forward'")
                ),
                "rfft(a.reshape(-1, 2), axis=0)",
                "irfft(z.reshape(-1, 3), 70000, 0)",
                "fftn(c, axes=(1, 1))",
                "fft(c[:0])",
                "fft(a[:9, None]).T",
                "fft(broadcast_to(z[:2048], (3, 90, 2048)))",
                "rfftn(c.T)",
                "fftshift(c)",
                "ifftshift(c, (0, 2))",
                "fftfreq(7, 0.3)",
                "rfftfreq(6)",
            ]
        )

    def test_planes(self):
        views = "c", "c[::-1, 1:, ::2]", "swapaxes(c, 1, 2)", "a[:99000].reshape(3, 250, 132)"
        options = "None", "(9, 16), (-2, -1), 'ortho'", "(15, 8), (-1, -2)", "(251, 128)"
        functions = "fft2", "ifft2", "rfft2", "irfft2"
        self.agree([f"{f}({v}, {o})" for f in functions for v in views[:3] for o in options[:3]])
        self.agree([f"{f}({views[3]}, {options[3]})" for f in functions] + ["rfftn(c)"])

    def test_derivatives_of_planes_are_those_of_their_lines(self):
        pairs = {
            "fft2(v)": "fft(fft(v), axis=1)",
            "rfft2(v, (14, 9))": "fft(rfft(v, 9), 14, 1)",
            "irfft2(v * (1 + 2j), (9, 40))": "irfft(ifft(v * (1 + 2j), 9, 1), 40)",
        }
        slope = "grad(fn(v) = sum(abs({} + 1) ** 3))(c)"
        got = self.results([slope.format(form) for pair in pairs.items() for form in pair])
        for joined, apart in zip(got[::2], got[1::2]):
            np.testing.assert_allclose(joined, apart, rtol=0, atol=1e-13 * np.abs(apart).max())

    def test_a_line_has_the_same_bits_in_any_batch(self):
        # The batch is large enough to be written past the caches.
        lines = "broadcast_to(a[:90000].reshape(-1, 90), (12, 1000, 90))"
        calls = "fft({})", "rfft({})", "rfft({}, 45)", "irfft({})"
        whole = self.results([f"eval({call.format(lines)})[11, 997]" for call in calls])
        alone = self.results([call.format(lines + "[11, 997]") for call in calls])
        for call, among, single in zip(calls, whole, alone):
            self.assertEqual(among.tobytes(), single.tobytes(), call)

    @unittest.skipIf(sys.platform == "darwin", "its loader passes over a broken library")
    def test_without_fftw(self):
        (self.dir / "libfftw3.so.3").touch()
        pattern = "need FFTW 3.* not installed(?s:.*)apt-get install"
        self.refuses(pattern, "fft([1, 2], 512)", env={"LD_LIBRARY_PATH": str(self.dir)})

    def test_convolution(self):
        sizes = (9, 4), (4, 9), (6, 6), (5, 1), (2500, 1024), (2200, 3000), (2048, 2050)
        calls = [(f, mode) for f in ("convolve", "correlate") for mode in MODES]
        self.agree(
            [
                *(f"{f}(a[:{n}], b[:{k}], '{mode}')" for f, mode in calls for n, k in sizes),
                *(
                    f"{f}({operands}, '{mode}')"
                    for f, mode in calls
                    for operands in (
                        "z[:5], z[9:17]",
                        "a[:7], [1, inf, 2]",
                        "i[:99] * 3**30, i[:20] * 3**20",
                        "i32(i[:1500] * 9999), i32(-i[:1100] * 9999)",
                        "i8(i[:9]), i8(i[:3])",
                        "i[:40] > 45, i[50:70] > 45",
                    )
                ),
            ]
        )

    def test_edges_and_counts_are_exact(self):
        calls = [
            "a",
            "a, 7, (-1, 2.5)",
            "i, 49",
            "u8(i), 7",
            "c.T, [-inf, -1, 0, 0, 2]",
            "a[:0]",
            "[3, 3]",
            "arange(101) / 100, 100",
            "arange(31) * 0.1, 30, (0, 3)",
            "[nan, inf, 1], 2, (0, 1)",
            "i + 2**60, 2**60 + arange(0, 45, 3)",
            "i, 5, weights=i * 3**20",
            "a[:9], [1]",
            *(f"a[:999], '{rule}'" for rule in ("doane", "fd", "rice", "scott", "sqrt", "sturges")),
        ]
        self.agree(
            [
                *(f"histogram({call})[{part}]" for call in calls for part in (0, 1)),
                "bincount(i)",
                "bincount(u8(i[::-3]), minlength=60)",
                "bincount(i * 999)",
                "bincount(i > 9)",
                "bincount(i, i)",
                *(
                    f"digitize(i[:99], {bins}, {right})"
                    for right in (True, False)
                    for bins in ("[3, 9, 9, 20]", "[20, 9, 9, 3.5]")
                ),
            ],
            tolerance=0,
        )

    def test_weights_and_densities(self):
        self.agree(
            [
                "bincount(i, a[:100000])",
                "histogram(a, 30, weights=b)[0]",
                "histogram(a, weights=z)[0]",
                "histogram(a, [-1, 0, 3], density=True)[0]",
                "histogram(c, weights=c * c, density=True)[0]",
            ],
            1e-12,
        )

    def test_sampled_functions(self):
        self.agree(
            [
                "interp(c, sort(a[:50]), b[:50])",
                "interp(c, sort(a[:9]), z[:9], 1j, -2)",
                "interp(c, a[:9], b[:9], period=1.5)",
                "interp([0, 1, 2], [1], [5], left=0)",
                "interp([nan, -inf, inf, 0, 1, 1.5, 2, 2.5, 3.5], "
                "[0, 1, 1, 2, 3, 4], [0, 1, 2, inf, inf, 0])",
                *(
                    f"stack(gradient({operands}, edge_order={order}))"
                    for order in (1, 2)
                    for operands in (
                        "c",
                        "c, 0.5, cumsum(exp(a[:12])), 2",
                        "c, i[:5].cumsum(), axis=0",
                        "u8(i[:12]).reshape(3, 4)",
                    )
                ),
                "gradient([1, 3])",
                "trapezoid(c, axis=1)",
                "trapezoid(c, a[:5], axis=0)",
                "trapezoid(c, c * c)",
                "trapezoid(z[:9], dx=0.1)",
                "trapezoid(a[:0])",
                "polyval(a[:5], c)",
                "polyval(c[0], a[:19])",
                "polyval(i[:3], i[:9])",
                "polyval(a[:0], c)",
            ]
        )

    def test_threads_and_budgets_change_no_bit(self):
        long = ["fft(z)", "rfft(a[:65537])"]
        cut = [
            "fft2(a.reshape(900, -1))",
            "irfft(z.reshape(-1, 75), 74)",
            "histogram(a, 99, weights=b)[0]",
            "bincount(i, a[:100000])",
        ]
        wanted = [y.tobytes() for y in self.results(cut + long, "-j1")]
        self.assertTrue([y.tobytes() for y in self.results(cut + long, "-j3")] == wanted)
        self.assertTrue([y.tobytes() for y in self.results(cut, "--memory", "4M")] == wanted[:4])

    def test_bins_must_fit_the_budget(self):
        self.refuses("histogram: .* 100000000 bins", "--memory", "8M", "histogram([1], 10 ** 8)")

    def test_a_pipe_larger_than_the_budget(self):
        x = np.tile(INPUTS["i"], 30)[7:]
        np.save(self.dir / "x.npy", x)
        program = "histogram(x, 50, (0, 50))[0]", "bincount(x)", "histogram(x, 50)[0]"
        for text in program:
            piped = (self.dir / "x.npy").read_bytes()
            counts = self.text(text, "--memory", "4M", "-t", stdin=piped).split()
            self.assertEqual(list(map(int, counts)), list(np.bincount(x)))
