"""Padding, stencils, pooling and depthwise convolution against NumPy, with their gradients."""

import numpy as np
from harness import TnsCase, instruction_sets


class Window:
    """A window over the last axes of x. `met` has the flat index under each tap, or -1."""

    def __init__(self, shape, kernel, stride, dilation, padding, offset=0):
        rank = len(kernel)
        self.shape, self.kernel = shape, kernel
        self.text = f"stride={stride}, dilation={dilation}, padding={padding}"
        met = np.arange(np.prod(shape)).reshape(shape)
        for i, (k, s, d, (before, after)) in enumerate(zip(kernel, stride, dilation, padding)):
            axis = len(shape) - rank + i
            starts = np.arange(0, shape[axis] + before + after - (k - 1) * d, s) - before + offset
            at = starts[:, None] + np.arange(k) * d
            met = np.moveaxis(met, axis, -1)
            met = np.where((at >= 0) & (at < shape[axis]), met.take(at, -1, mode="clip"), -1)
            met = np.moveaxis(met, -2, axis)
        self.met = met.reshape(*met.shape[:-rank], -1)

    def under(self, x, fill=0):
        return np.append(x, fill)[self.met]

    def back(self, shares):
        return np.bincount(self.met.ravel() + 1, shares.ravel(), np.prod(self.shape) + 1)[1:]


def windows(random, count):
    """Small random ones, then some of several tiles, many taps, far taps and long strides."""
    for n in range(count):
        rank = 1 + n % 4
        kernel, stride, dilation = (tuple(random.integers(1, 4, rank).tolist()) for _ in range(3))
        sizes = [k * d + random.integers(60 // rank**2) for k, d in zip(kernel, dilation)]
        padding = tuple(map(tuple, random.integers(0, 3, (rank, 2)).tolist()))
        yield (*random.integers(1, 4, n % 3), *sizes), kernel, stride, dilation, padding
    yield (40_003,), (3,), (1,), (5000,), ((2, 0),)
    yield (131, 301), (3, 2), (2, 2), (1, 1), ((1, 1), (1, 1))
    yield (300, 7, 7), (3, 3), (1, 1), (1, 1), ((1, 1), (1, 1))
    yield (2, 20, 45), (12, 13), (1, 1), (1, 1), ((3, 9), (6, 6))
    yield (3, 50, 40), (2, 9), (17, 20), (1, 1), ((0, 0), (0, 0))
    yield (6, 12, 7), (3, 3, 4), (1, 2, 1), (1, 2, 1), ((1, 1), (0, 0), (0, 0))
    yield (2, 37, 150), (7, 4), (2, 4), (1, 1), ((3, 3), (0, 1))
    yield (290, 280), (2, 8), (3, 8), (1, 1), ((1, 0), (0, 0))
    yield (400, 150), (3, 2), (2, 1), (1, 1), ((1, 0), (0, 0))


class Windows(TnsCase):
    def setUp(self):
        super().setUp()
        self.random = np.random.default_rng(6)
        self.inputs, self.lines, self.wanted = {}, ["r = ()"], []

    def given(self, array):
        self.inputs[name := f"a{len(self.inputs)}"] = array
        return f"x.{name}"

    def expect(self, expression, want, source=""):
        self.lines.append(f"r += ({expression},)")
        self.wanted.append((f"{expression} {source}", np.ravel(want)))

    def expect_with_gradients(self, expression, arrays, dtype, y, pull):
        """The expression is in as many of a, w and b as there are arrays."""
        g = self.random.standard_normal(y.shape)
        *args, cotangent = (f"{dtype}({self.given(array)})" for array in (*arrays, g))
        f = f"fn({', '.join('awb'[: len(arrays)])}) = {expression}"
        self.lines.append(f"y, back = vjp({f}, ({', '.join(args)},), {cotangent})")
        self.expect("y", y, expression)
        for i, want in enumerate(pull(g)):
            self.expect(f"back[{i}]", want, expression)

    def check(self, isas=(None,)):
        np.savez(self.dir / "in.npz", **self.inputs)
        program = "\n".join([*self.lines, "concat(map(fn(a) = ravel(f64(a)), r))"])
        (self.dir / "cases.tns").write_text(program)
        ends = np.cumsum([want.size for _, want in self.wanted])
        for isa in isas:
            self.output("cases.tns", "in.npz", "-o", "out.npy", env={"TNS_ISA": isa or ""})
            parts = np.split(np.load(self.dir / "out.npy"), ends[:-1])
            for got, (expression, want) in zip(parts, self.wanted, strict=True):
                scale = np.abs(want[np.isfinite(want)]).max(initial=1)
                np.testing.assert_allclose(got, want, 0, 1e-5 * scale, True, expression)

    def add_stencil(self, geometry, dtype, offset):
        window = Window(*geometry, offset)
        x, w = (self.random.standard_normal(shape) for shape in geometry[:2])
        under, options = window.under(x), f"{window.text}, offset={offset}"

        def pull(g):
            return window.back(g[..., None] * w.ravel()), np.tensordot(g, under, g.ndim)

        y = under @ w.ravel()
        self.expect_with_gradients(f"stencil(a, w, {options})", (x, w), dtype, y, pull)
        x, w = np.rint(3 * x), np.rint(3 * w)
        x.flat[x.size // 2] = np.nan
        arrays = f"{dtype}({self.given(x.T.copy())}.T), {dtype}({self.given(w)})"
        for fold in "min", "argmax":
            want = getattr(np, fold)(window.under(x) * w.ravel(), axis=-1)
            self.expect(f'stencil({arrays}, "{fold}", {options})', want)

    def add_max_pool(self, geometry, dtype):
        window = Window(*geometry)
        x = self.random.integers(0, 5, window.shape) * 1.0
        under = window.under(x, -np.inf)
        first = np.arange(under.shape[-1]) == under.argmax(-1)[..., None]
        expression = f"max_pool(a, {window.kernel}, {window.text})"
        self.expect_with_gradients(
            expression, (x,), dtype, under.max(-1), lambda g: [window.back(g[..., None] * first)]
        )

    def test_stencils_and_maxima(self):
        for n, geometry in enumerate(windows(self.random, 15)):
            self.add_stencil(geometry, "f32" if n % 3 else "f64", n % 5 - 2)
            self.add_max_pool(geometry, "f64" if n % 3 == 1 else "f32")
        self.check(instruction_sets())

    def test_depthwise_in_both_orders(self):
        for channels, size, k, s in (3, 9, 3, 1), (21, 14, 5, 2), (130, 12, 3, 1), (8, 3, 7, 1):
            window = Window((2, channels, size, 11), (k, k), (s, s), (1, 1), ((k // 2,) * 2,) * 2)
            shapes = window.shape, (channels, 1, k, k), channels
            x, w, b = (self.random.standard_normal(shape) for shape in shapes)
            under, weights = window.under(x), w.reshape(channels, 1, 1, -1)
            y = (under * weights).sum(-1) + b[:, None, None]

            def pull(g, window=window, under=under, weights=weights):
                of_weights = np.einsum("nchw,nchwt->ct", g, under)
                return window.back(g[..., None] * weights), of_weights, g.sum((0, 2, 3))

            options = f"w, b, {window.text}, groups={channels}"
            last = f"conv2d(moveaxis(a, 1, -1), {options}, channels_last=true)"
            for expression in f"conv2d(a, {options})", f"moveaxis({last}, -1, 1)":
                self.expect_with_gradients(expression, (x, w, b), "f32", y, pull)
        self.check(instruction_sets())

    def test_transposed_depthwise_is_the_gradient(self):
        window = Window((2, 9, 12, 22), (4, 4), (2, 2), (1, 1), ((1, 1), (1, 1)))
        g, w = (self.random.standard_normal(n) for n in ((2, 9, 6, 11), (9, 1, 4, 4)))
        want = window.back(g[..., None] * w.reshape(9, 1, 1, -1)).reshape(window.shape)
        options = f"{self.given(w)}, arange(9), {window.text}, groups=9"
        want += np.arange(9).reshape(9, 1, 1)
        self.expect(f"conv_transpose2d({self.given(g)}, {options})", want)
        last = (
            f"conv_transpose2d({self.given(np.moveaxis(g, 1, -1))}, {options}, channels_last=true)"
        )
        self.expect(last, np.moveaxis(want, 1, -1))
        self.check()

    def test_offsets_far_beyond_the_edge(self):
        x = self.random.standard_normal(4)
        for mode in "constant", "edge", "reflect", "symmetric", "wrap":
            for offset in -29, -3, 5, 31:
                want = np.correlate(np.pad(x, 40, mode), [1, 2, 4])[39 + offset :][:4]
                far = offset + np.sign(offset) * 24 * 10**7 * (abs(offset) > 9)
                self.expect(
                    f'stencil({self.given(x)}, [1, 2, 4], offset={far}, mode="{mode}")', want
                )
        self.check()

    def test_indices_and_adaptive_bins(self):
        window = Window((11, 14), (3, 4), (2, 3), (2, 1), ((1, 1), (2, 0)))
        x = self.random.standard_normal(window.shape)
        taps = window.under(x, -np.inf).argmax(-1)[..., None]
        self.expect(
            f"max_pool2d({self.given(x)}, (3, 4), {window.text}, return_indices=true)[1]",
            np.take_along_axis(window.met, taps, -1),
        )
        rows, columns = (
            [slice(i * n // 5, -(-(i + 1) * n // 5)) for i in range(5)] for n in x.shape
        )
        want = [x[i, j].mean() for i in rows for j in columns]
        self.expect(f"adaptive_avg_pool2d({self.given(x)}, 5)", want)
        self.check()

    def test_pools_of_other_kinds(self):
        for geometry in list(windows(self.random, 4))[:4]:
            window = Window((9, *geometry[0][-len(geometry[1]) :]), *geometry[1:])
            x = self.random.integers(-99, 99, window.shape)
            under, count = window.under(x), np.sum(window.met >= 0, -1)
            first, options = self.given(x), f"{window.kernel}, {window.text}"
            with np.errstate(invalid="ignore"):
                self.expect(f"avg_pool({first}, {options}, count_include_pad=false)",
                            under.sum(-1) / count)  # fmt: skip
            self.expect(f"l2_pool(1j * {first}, {options})", np.linalg.norm(under, axis=-1))
            for name, want in ("avg", under.mean(-1)), ("max", window.under(x, -128).max(-1)):
                last = f"{name}_pool(i8(moveaxis({first}, 0, -1)), {options}, channels_last=true)"
                self.expect(f"moveaxis({last}, -1, 0)", want)
            self.expect(f"maximum(max_pool({first}, {options}), -128)", want)
        self.check()

    def test_pad(self):
        x = self.random.standard_normal((1, 2, 5))
        for mode in "constant", "edge", "reflect", "symmetric", "wrap":
            for widths in 1, (4, 5), ((2, 0), (0, 7), (13, 9)), ((3,),):
                self.expect(f'pad({self.given(x)}, {widths}, "{mode}")', np.pad(x, widths, mode))
            self.expect(f'pad({self.given(x[None])}, 1, "{mode}")', np.pad(x[None], 1, mode))
        for values in (1, 2), ((1, 2), (3, 4), (5, 6)):
            want = np.pad(x, 1, constant_values=values)
            self.expect(f"pad({self.given(x)}, 1, constant_values={values})", want)
        self.expect('pad([1, 2], (5, 3), "antiperiodic")', [-2, 1, 2, -1, -2, 1, 2, -1, -2, 1])
        self.check()

    def test_threads_and_a_small_budget_change_no_bit(self):
        np.save(self.dir / "in.npy", self.random.standard_normal((400, 701), np.float32))
        program = """w = reshape(sin(arange(12, dtype=f32)), 3, 4)
            f = fn(a) = max_pool(stencil(a, w, stride=(1, 2), mode="reflect"), (3, 3), 2, 1)
            concat((ravel(f(x)), ravel(grad(fn(a) = sum(square(f(a))))(x))))"""
        runs = [(), ("--threads", 3), ("--threads", 1, "--memory", "512K")]
        first, *others = (self.output(program, "in.npy", *options) for options in runs)
        self.assertTrue(all(other == first for other in others))

    def test_shifted_slices_that_are_written_past_the_caches(self):
        program = """a = eval(f32(arange(1801 * 1803).reshape(1801, 1803)))
            b, c = eval((a[:-2, 1:-1] + a[2:, 1:-1], a[1:-1, 2:] - a[1:-1, :-2]))
            all([all(b == 2 * a[1:-1, 1:-1]), all(c == 2), all(eval(f64(a[::-1])) == a[::-1])])"""
        self.assertEqual(self.text(program), "true\n")

    def test_the_weights_of_a_long_signal_get_their_gradient_in_bands(self):
        program = """x, g = randn(2_200_001), randn(1_100_001); padded = pad(x, 1)
            back = vjp(fn(w) = stencil(x, w, stride=2), ones(3), g)[1]
            allclose(back, [sum(padded[i::2][:len(g)] * g) for i in range(3)])"""
        self.assertEqual(self.text("--seed", 1, program), "true\n")
