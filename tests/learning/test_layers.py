"""Activations, norms, scatters and resampling, against their definitions in NumPy."""

import math

import numpy as np
from harness import TnsCase, instruction_sets

JOINS = {"sum": np.add, "prod": np.multiply, "min": np.minimum, "max": np.maximum}


def sigmoid(x):
    return np.exp(-np.logaddexp(0, -x))


def standardised(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


def linear_filter(old, new):
    """The matrix that resamples one axis."""
    places = (np.arange(new) + 0.5) * old / new - 0.5
    return np.stack([np.interp(places, np.arange(old), unit) for unit in np.eye(old)], 1)


class Layers(TnsCase):
    def setUp(self):
        super().setUp()
        self.random = np.random.default_rng(9)

    def agree(self, inputs, wanted, *options, tolerance=1e-11, floor=1e-11, **more):
        """`wanted` has the value of each expression."""
        np.savez(self.dir / "in.npz", **inputs)
        names = "".join(f"{name} = x.{name}\n" for name in inputs)
        results = "".join(f"f64(ravel({expression})), " for expression in wanted)
        self.output(f"{names}concat(({results}))", "in.npz", "-o", "out.npy", *options, **more)
        ends = np.cumsum([want.size for want in wanted.values()])
        parts = np.split(np.load(self.dir / "out.npy"), ends[:-1])
        for got, (expression, want) in zip(parts, wanted.items()):
            np.testing.assert_allclose(got, want.ravel(), tolerance, floor, False, expression)

    def test_activations_and_slopes_far_from_zero(self):
        a = np.array([-1e30, -1e4, -60, -9, -1, -1e-9, 1e-9, 0.5, 9, 60, 1e4, 1e30], np.float32)
        x = a.astype(float)
        chance = np.array([math.erfc(-v / math.sqrt(2)) / 2 for v in x])
        s, t, low = sigmoid(x), np.tanh(np.logaddexp(0, x)), np.minimum(x, 0)
        pairs = {
            "gelu": (x * chance, chance + x * np.exp(-x * x / 2) / math.sqrt(2 * math.pi)),
            "silu": (x * s, s + x * s * sigmoid(-x)),
            "mish": (x * t, t + x * s * (1 - t * t)),
            "elu": (np.maximum(x, 0) + np.expm1(low), np.exp(low)),
            "softplus": (np.logaddexp(0, x), s),
            "logsigmoid": (-np.logaddexp(0, -x), sigmoid(-x)),
        }
        wanted = {}
        for name, (value, slope) in pairs.items():
            # It is long enough to be assembled.
            wanted[f"eval({name}(tile(a, 22000)))[:12]"] = value
            wanted[f"eval(grad(fn(a) = sum({name}(a)))(tile(a, 22000)))[:12]"] = slope
        for isa in instruction_sets():
            self.agree({"a": a}, wanted, tolerance=1e-5, floor=1e-35, env={"TNS_ISA": isa})

    def test_norms(self):
        a = self.random.standard_normal((3, 6, 5, 7)) + 100
        w, b = self.random.standard_normal((2, 6, 1, 1))
        wanted = {
            "layer_norm(a, (5, 7))": standardised(a, (2, 3)),
            "instance_norm(a, weight=w)": standardised(a, (2, 3)) * w,
            "batch_norm(a, none, none, w, b, true)": standardised(a, (0, 2, 3)) * w + b,
            "batch_norm(a, b, w * w)": (a - b) / np.sqrt(w * w + 1e-5),
            "batch_norm(a, b, w, training=true)[2]": 0.9 * w.flat[:]
            + a.var((0, 2, 3), ddof=1) / 10,
            "group_norm(a, 2, w)": standardised(a.reshape(3, 2, -1), 2).reshape(a.shape) * w,
            "rms_norm(a, 7, eps=1)": a / np.sqrt((a * a).mean(-1, keepdims=True) + 1),
            "normalize(a, 3)": a / np.linalg.norm(a, 3, 1, keepdims=True),
            "grad(fn(a) = sum(a * normalize(a)))(zeros(2, 3))": np.zeros(6),
        }
        self.agree({"a": a, "w": w.ravel(), "b": b.ravel()}, wanted)

    def test_scatters_take_duplicates_in_order_on_any_threads(self):
        a = self.random.integers(-9, 9, (300, 40)).astype(np.float32)
        v = self.random.uniform(0.5, 1.5, (300, 700)).astype(np.float32)
        i = self.random.integers(-40, 40, v.shape)
        along, wanted = (np.arange(300)[:, None], i), {}
        wanted["gather(a, 1, i)"] = wanted["gather(a.T, 0, i.T).T"] = a[along]
        for name, join in JOINS.items():
            lines, wide, narrow = a.copy(), a.copy(), a[:, :3].copy()
            join.at(lines, along, v)
            join.at(wide, i[:, 0], v[:, :40])
            join.at(narrow, i[:, 0], v[:, :3])
            wanted[f"scatter(a, 1, i, v, '{name}')"] = lines
            wanted[f"scatter(a.T, 0, i.T, v.T, '{name}').T"] = lines
            wanted[f"scatter_nd(a, i[:, :1], v[:, :40], '{name}')"] = wide
            wanted[f"scatter_nd(a[:, :3], i[:, :1], v[:, :3], '{name}')"] = narrow
        wanted["scatter(a, 1, i, v)"] = last = a.copy()
        for column in range(700):
            last[np.arange(300), i[:, column]] = v[:, column]
        for threads in 1, 3:
            self.agree({"a": a, "v": v, "i": i}, wanted, "--threads", threads, tolerance=0, floor=0)

    def test_resampling_and_its_transpose(self):
        a, wanted = self.random.standard_normal((3, 3, 9, 37)), {}
        for size in (20, 75), (4, 17), (1, 600), (300, 1):
            down, across = linear_filter(9, size[0]), linear_filter(37, size[1])
            resize = f"interpolate(a, {size}, mode='bilinear')"
            wanted[resize] = y = down @ a @ across.T
            wanted[f"grad(fn(a) = sum({resize} ** 2) / 2)(a)"] = down.T @ y @ across
        wanted["interpolate(a, scale_factor=2)"] = a.repeat(2, 2).repeat(2, 3)
        wanted["interpolate(a, (3, 1), mode='area')"] = a.reshape(27, -1).mean(1)
        wanted["interpolate(a[:, :, :4], none, (1.2, 1), 'nearest-exact')"] = a[:, :, [0, 1, 2, 2]]
        self.agree({"a": a}, wanted)

    def test_mistakes_are_named_at_the_callers_line(self):
        mistakes = {
            "embedding([1, -1], ones(4, 2))": "index -1 is out of range for 4 rows",
            "group_norm(ones(2, 6, 3), 4)": "6 channels",
            "batch_norm(ones(2, 3), ones(2), ones(3))": r"running_mean must have the shape \(3,\)",
            "linear(ones(2, 3), ones(3, 2))": r"\(outputs, 3\)",
            "gather(ones(2, 3), 0, [0])": "index of its own rank",
            "scatter(zeros(0), 0, [0], 1, 'sum')": "index 0 is out of range",
            "interpolate(ones(1, 2, 3), 4, mode='bilinear')": "rank 4",
            "pixel_shuffle(ones(3, 2, 2), 2)": "3 channels",
        }
        for call, cause in mistakes.items():
            self.refuses(f"^<program>:1:1: error: {call.split('(')[0]}: .*{cause}", call)
        stray = "scatter(ones(9), 0, arange(99) // 10, 1, 'sum')"
        self.refuses("^<program>:1:1: error: index 9 is out of range", stray)
