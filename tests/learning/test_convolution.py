"""Convolution against NumPy, at sizes that end within blocks and patches."""

import numpy as np
from harness import ROOT, TnsCase, instruction_sets

# The shapes of x and w, then the stride, the padding of each axis, the dilation and the groups.
# fmt: off
CASES = [
    ((2, 3, 700), (7, 3, 5), 1, [(2, 2)], 1, 1),
    ((1, 2, 1300), (3, 2, 310), 3, [(0, 4)], 2, 1),
    ((3, 4, 900), (8, 2, 2), 1, [(600, 0)], 600, 2),
    ((2, 35, 9, 10), (50, 35, 3, 2), 1, [(1, 1), (0, 3)], 1, 1),
    ((2, 3, 30, 141), (5, 3, 7, 7), 2, [(3, 3), (3, 3)], 1, 1),
    ((5, 150, 4, 3), (200, 150, 1, 1), 1, [(0, 0), (0, 0)], 1, 1),
    ((2, 6, 11, 12), (9, 2, 2, 3), 4, [(5, 0), (1, 1)], 2, 3),
    ((40, 5, 3, 4), (2, 5, 3, 4), 1, [(0, 0), (0, 0)], 1, 1),
    ((2, 4, 9, 1), (4, 1, 3, 1), 2, [(1, 1), (0, 0)], 1, 4),
    ((2, 2, 5, 6, 7), (4, 2, 2, 3, 2), 2, [(1, 0), (1, 1), (0, 2)], 1, 1),
    # Winograd's
    ((1, 17, 31, 33), (26, 17, 3, 3), 1, [(1, 1), (1, 1)], 1, 1),
    ((3, 520, 3, 5), (34, 260, 3, 3), 1, [(0, 0), (2, 1)], 1, 2),
    ((2, 16, 12, 11), (16, 16, 6, 5), 2, [(2, 2), (2, 2)], 1, 1),
    ((1, 9, 4, 5, 6), (16, 9, 2, 3, 3), 1, [(1, 1), (1, 1), (1, 1)], 1, 1),
]
# fmt: on


def convolution(x, w, stride, padding, dilation, groups, random):
    """A cotangent, then the result and the gradients of x and w."""
    padded = np.pad(x, [(0, 0), (0, 0), *padding])
    spans = (np.array(w.shape[2:]) - 1) * dilation + 1
    places = (padded.shape[2:] - spans) // stride + 1
    g = random.standard_normal((len(x), len(w), *places))
    grouped = g.reshape(len(x), groups, len(w) // groups, -1)
    y, dx, dw = np.zeros_like(grouped), np.zeros_like(padded), np.zeros_like(w)
    for tap in np.ndindex(w.shape[2:]):
        ends = np.array(tap) * dilation + (places - 1) * stride + 1
        under = (..., *(slice(t * dilation, end, stride) for t, end in zip(tap, ends)))
        data = padded[under].reshape(len(x), groups, w.shape[1], -1)
        weights = w[(..., *tap)].reshape(groups, -1, w.shape[1])
        y += weights @ data
        dx[under] += (weights.swapaxes(1, 2) @ grouped).reshape(dx[under].shape)
        dw[(..., *tap)] = (grouped @ data.swapaxes(2, 3)).sum(0).reshape(w.shape[:2])
    inside = (slice(before, before + n) for (before, _), n in zip(padding, x.shape[2:]))
    return g, y.reshape(g.shape), dx[(..., *inside)], dw


class Convolution(TnsCase):
    def test_results_and_gradients(self):
        random = np.random.default_rng(6)
        inputs, wanted, lines = {}, [], ["r = ()"]
        for n, (x_shape, w_shape, stride, padding, dilation, groups) in enumerate(CASES):
            x, w, b = (random.standard_normal(shape) for shape in (x_shape, w_shape, w_shape[0]))
            g, y, dx, dw = convolution(x, w, stride, padding, dilation, groups, random)
            inputs.update({f"a{n}": x, f"w{n}": w, f"b{n}": b, f"g{n}": g})
            y = np.moveaxis(np.moveaxis(y, 1, -1) + b, -1, 1)
            conv, options = f"conv{len(padding)}d", f"{stride}, {padding}, {dilation}, {groups}"
            last = f'{conv}(moveaxis(a, 1, -1) + 0, w, b, {options}, "constant", true)'
            for dtype, call in (
                ("f32", f"{conv}(a, w, b, {options})"),
                ("f64", f"moveaxis({last}, -1, 1)"),
            ):
                lines += (f"{name} = {dtype}(x.{name}{n})" for name in "awbg")
                lines.append(f"y, back = vjp(fn(a, w) = {call}, (a, w), g); r += (y, *back)")
                wanted += y, dx, dw
        np.savez(self.dir / "in.npz", **inputs)
        program = "\n".join([*lines, "concat(map(ravel, r))"])
        ends = np.cumsum([want.size for want in wanted])
        for isa in instruction_sets():
            self.output(program, "in.npz", "-o", "out.npy", env={"TNS_ISA": isa})
            for n, got in enumerate(np.split(np.load(self.dir / "out.npy"), ends[:-1])):
                error = abs(got - wanted[n].ravel()).max() / abs(wanted[n]).max()
                self.assertLess(error, 1e-13 if n // 3 % 2 else 2e-6, (isa, CASES[n // 6], n % 6))

    def holds(self, program):
        self.assertEqual(self.text("--seed", 1, program), "true\n")

    def test_the_transpose_is_the_adjoint(self):
        self.holds("""
            fn is_adjoint(stride, padding, extra, dilation) {
                y, w, b = randn(2, 6, 5, 4), randn(6, 4, 3, 2), randn(8)
                spread = conv_transpose2d(y, w, b, stride, padding, extra, 2, dilation)
                a = randn(spread.shape)
                there = conv2d(a, w, none, stride, padding, dilation, 2)[..., :5, :4]
                isclose(sum(there * y), sum(a * (spread - b[:, none, none])))
            }
            all([is_adjoint(1, 0, 0, 1), is_adjoint(2, 1, 1, 1), is_adjoint((5, 3), 0, (4, 0), 1),
                 is_adjoint(4, ((0, 2), (1, 0)), 1, 6), is_adjoint(3, "same", 0, 1)])""")

    def test_exact_types(self):
        self.holds("""
            fn agrees(a, w) {
                got = conv1d(a, w, w[:, 0, 0])
                want = w[..., 0] @ a[:, :-1] + w[..., 1] @ a[:, 1:] + w[:, :1, 0]
                got.dtype == a.dtype and all(got == want)
            }
            a, w = (i64(randn(shape) * 1e18) for shape in ((3, 9), (4, 3, 2)))
            all([agrees(t(a), t(w)) for t in (i8, u16, i32, u32, i64, u64)]) and
                agrees(a > 1e18, w > 0) and agrees(a % 7 + a % 5 * 1j, w % 3 - w % 11 * 1j)""")

    def test_infinity_and_nan_stay_in_their_windows(self):
        self.holds("""
            a, w = randn(16, 9, 9), rand(16, 16, 3, 3) + 1
            a[3, 2, 2], a[5, 7, 7] = inf, nan
            y = conv2d(a, w)
            all(y[:, :3, :3] == inf) and all(isnan(y[:, 5:, 5:])) and
                sum(not isfinite(y)) == 16 * 13""")

    def test_padding_modes(self):
        self.holds("""
            a, w = randn(3, 6), randn(2, 3, 4)
            fn agrees(name, mode) = allclose(conv1d(a, w, padding="same", padding_mode=name),
                                             conv1d(pad(a, ((0, 0), (1, 2)), mode), w))
            modes = ("reflect", "symmetric", "edge", "wrap", "antiperiodic")
            all([agrees(m, m) for m in modes]) and agrees("zeros", "constant") and
                agrees("replicate", "edge") and agrees("circular", "wrap")""")

    def test_a_window_that_fits_once(self):
        """A column more, which no window reaches, sends the same sums to the routines."""
        self.holds("""
            a, w, b, y = randn(3, 4, 2, 3), randn(6, 2, 2, 3), randn(6), randn(3, 6, 1, 1)
            down = fn(a) = conv2d(a, w, b, stride=2, groups=2)
            up = fn(more) = conv_transpose2d(y, w, b[:4], stride=2, groups=2, output_padding=more)
            allclose(down(a), down(pad(a, ((0, 0), (0, 0), (0, 0), (0, 1))))) and
                allclose(up(0), up((0, 1))[..., :-1]) and down(a[:0]).shape == (0, 6, 1, 1)""")

    def test_empty_arrays(self):
        self.holds("""
            none_in = conv2d(ones(2, 0, 4, 4), ones(3, 0, 2, 2), [1.0, 2, 3])
            all(none_in == reshape([1, 2, 3], 3, 1, 1)) and none_in.shape == (2, 3, 3, 3) and
                conv1d(ones(2, 3, 4), ones(0, 3, 2)).shape == (2, 0, 3) and
                all(grad(fn(w) = sum(conv1d(ones(0, 3, 4), w)))(ones(2, 3, 2)) == 0)""")

    def test_mistakes_are_named_at_the_call(self):
        for call, message in {
            "conv2d(a[0, 0], w)": r"the input must have rank 4, or 3 .* f64\[3, 3\]",
            "conv2d(a, w[0])": "the weights must have rank 4",
            "conv2d(a, w, groups=3)": "the 4 channels .* do not divide into 3 groups",
            "conv2d(a, w[:, :2], groups=2)": "the 3 filters .* do not divide into 2 groups",
            "conv2d(a, w[:, :3])": "the input .* has 4 channels, but the weights .* expect 3",
            "conv2d(a, w, dilation=(3, 1))": r"the window spans \(4, 2\), which is larger",
            "conv2d(a, w, ones(2))": r"the bias must have the shape \(3,\)",
        }.items():
            program = f"a, w = ones(1, 4, 3, 3), ones(3, 4, 2, 2)\n{call}"
            self.refuses(f":2:1: error: conv2d: {message}", program)

    def test_the_example_finds_a_shape_wherever_it_lies(self):
        random = np.random.default_rng(6)
        classes, images = random.integers(0, 3, 300), random.integers(0, 4, (300, 6, 8), np.uint8)
        shapes = np.uint8([np.eye(3), np.eye(3)[::-1], [[0, 1, 0]] * 3])
        for image, shape in zip(images, shapes[classes]):
            top, left = random.integers(0, (4, 6))
            image[top : top + 3, left : left + 3] += 12 * shape
        np.save(self.dir / "images.npy", images)
        np.save(self.dir / "classes.npy", classes)
        script = ROOT / "scripts/examples/cnn.tns", "images.npy", "classes.npy", "epochs=10"
        done = self.tns(*script, "--seed", 0, "-o", "model.npz")
        self.assertRegex(done.stderr, rb"^(100|9[5-9])\.0% right of 100 unseen")

    def test_threads_and_memory_change_no_bit(self):
        random = np.random.default_rng(6)
        x = random.standard_normal((1, 16, 151, 171), np.float32)
        x[0, 3, 140, 100] = np.inf  # which only some parts see
        np.save(self.dir / "x.npy", x)
        np.save(self.dir / "w.npy", random.standard_normal((16, 16, 3, 3), np.float32))
        program = """(conv2d(x, y, padding=1), conv2d(x, y, stride=2),
            conv_transpose2d(x[..., :50], y, stride=3, padding=1),
            conv_transpose2d(x, y, y[0, :, 0, 0]),
            grad(fn(w) = sum(conv2d(x[..., :20, :], w, padding=1) * x[..., :20, :]))(y))"""
        plain = self.output(program, "x.npy", "w.npy", "-j", 1)
        for options in ("-j", 3), ("--memory", "1M"), ("--memory", "4M"):
            self.assertTrue(self.output(program, "x.npy", "w.npy", *options) == plain, options)
