"""What the benchmark times. One expression serves tns and every peer."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

M = 1 << 20
ELEMENTARY = 24  # the operations that exp, log, sin or tanh counts as: a dozen fused steps


@dataclass
class Input:
    shape: tuple[int, ...]
    dtype: str = "float32"
    between: tuple[float, float] | None = None  # uniform, in place of normal
    step: int = 0  # 1 for values that are sorted, and -1 for those reversed

    def size(self) -> int:
        width = 2 if self.dtype == "bfloat16" else np.dtype(self.dtype).itemsize
        return math.prod(self.shape) * width

    def make(self, seed: int) -> NDArray[Any]:
        """NumPy has no bf16, so that is made as f32, and rounded by whoever loads it."""
        random = np.random.default_rng(seed)
        dtype = np.dtype("float32" if self.dtype == "bfloat16" else self.dtype)
        if self.between and dtype.kind in "iu":
            low, high = map(int, self.between)
            return random.integers(low, high, self.shape, dtype.type)
        if self.between:
            return random.uniform(*self.between, self.shape).astype(dtype)
        values = random.standard_normal(self.shape).astype(dtype)
        return np.sort(values)[..., :: self.step].copy() if self.step else values


@dataclass
class Work:
    name: str
    group: str
    expression: str
    inputs: dict[str, Input]
    without: set[str] = field(default_factory=set)  # the peers that cannot do it
    tolerance: float = 1e-4  # as a share of the largest magnitude in the answer
    operations: float = 0  # on floats, where there are enough of them to set its limit


@dataclass
class Loop:
    """A program that ends with the same number in both languages."""

    name: str
    tns: str
    python: str


@dataclass
class Network:
    """Adam on the cross-entropy of a network with one hidden layer."""

    name: str
    sizes: tuple[int, int, int]  # inputs, hidden units, classes
    batch: int


@dataclass
class TextKind:
    name: str
    input: Input  # the rows that the file repeats
    format: str
    line_end: str = "\n"


@dataclass
class Streamed:
    name: str
    expression: str
    exact: bool = True  # whether a budget must leave every bit as it is


@dataclass
class SparseWork:
    """s and its transpose t are square, with `values` in `rows` and `cols`; a is dense."""

    name: str
    expression: str
    format: str = "csr"
    columns: tuple[int, ...] = ()  # of a
    dtype: str = "float64"
    size: int = 1_000_000
    entries: int = 10_000_000
    band: int = 0  # how far from the diagonal they lie, unless they are anywhere


def f32(*shape: int) -> Input:
    return Input(shape)


def f64(*shape: int) -> Input:
    return Input(shape, "float64")


def bf16(*shape: int) -> Input:
    return Input(shape, "bfloat16")


def each(names: str, like: Input) -> dict[str, Input]:
    return dict.fromkeys(names, like)


def gradient(name: str, loss: str, inputs: dict[str, Input]) -> Work:
    """The gradient of `loss` with respect to the input w."""
    return Work(name, "grad", f"grad(fn(w) = {loss})(w)", inputs, {"numpy", "numexpr"}, 1e-3)


# It measures the bandwidth of a card, so it has to do something that no one can skip.
COPY = Work("copy", "move", "-a", {"a": f32(M)})

ONLY_TORCH = {"numpy", "numexpr", "jax"}
ONLY_NUMPY = {"numexpr", "torch", "inductor", "jax"}

# fmt: off
WORKS = [
    Work("axpy", "fused", "2*a + 3*b - c", each("abc", f32(16 * M))),
    Work("horner", "fused", "((((0.1*a + 0.2)*a + 0.3)*a + 0.4)*a + 0.5)*a + 0.6",
         {"a": f32(4 * M)}, operations=4 * M * 10),
    Work("trig", "fused", "sin(a)**2 + cos(b)**2", each("ab", f64(4 * M)),
         operations=4 * M * (2 * ELEMENTARY + 3)),
    Work("gelu_by_hand", "fused", "0.5*a*(1 + tanh(0.79788456*(a + 0.044715*a*a*a)))",
         {"a": f32(4 * M)}, operations=4 * M * (ELEMENTARY + 8)),
    Work("log_exp_sqrt", "fused", "(log(a/b) + 0.07*c) / (0.2*sqrt(c)) * exp(-0.05*c)",
         each("abc", Input((4 * M,), between=(0.5, 2))), operations=4 * M * (2 * ELEMENTARY + 8)),
    Work("select", "fused", "where(a > b, a - b, 0.1*b)", each("ab", f32(16 * M))),
    Work("sum_sq_diff", "fused", "sum((a - b)**2)", each("ab", f32(16 * M))),
    Work("zscore_columns", "fused", "(a - mean(a, axis=0)) / std(a, axis=0)",
         {"a": f32(65536, 128)}),
    Work("softmax_rows", "fused", "softmax(a, axis=-1)", {"a": f32(4096, 1024)},
         operations=4 * M * (ELEMENTARY + 4)),
    Work("norm_rows", "fused", "a / sqrt(mean(a*a, axis=1, keepdims=True) + 1e-6)",
         {"a": f32(8192, 768)}),
    Work("nearest", "fused", "min(sum((a[:, None] - b[None])**2, axis=2), axis=1)",
         {"a": f32(20000, 16), "b": f32(64, 16)}, operations=20000 * 64 * 16 * 3),

    Work("argmax_rows", "move", "argmax(a, axis=1)", {"a": f32(16384, 1000)}),
    Work("transpose", "move", "copy(a.T)", {"a": f32(4096, 4096)}),
    Work("cumsum", "move", "cumsum(a, axis=0)", {"a": f64(8 * M)}),
    Work("mask", "move", "a[a > 0]", {"a": f32(16 * M)}, without={"jax", "inductor"}),
    Work("take_rows", "move", "a[i]",
         {"a": f32(50000, 128), "i": Input((100000,), "int64", (0, 50000))}),

    Work("sort", "order", "sort(a)", {"a": f32(4 * M)}, ONLY_NUMPY),
    Work("sort_sorted", "order", "sort(a)", {"a": Input((4 * M,), step=1)}, ONLY_NUMPY),
    Work("sort_reversed", "order", "sort(a)", {"a": Input((4 * M,), step=-1)}, ONLY_NUMPY),
    Work("sort_few", "order", "sort(a)", {"a": Input((4 * M,), "int32", (0, 8))}, ONLY_NUMPY),
    Work("sort_f64", "order", "sort(a)", {"a": f64(4 * M)}, ONLY_NUMPY),
    Work("sort_rows", "order", "sort(a)", {"a": f32(40000, 100)}, ONLY_NUMPY),
    Work("argsort", "order", "a[argsort(a)]", {"a": f32(2 * M)}, {"jax", "inductor"}),
    Work("median", "order", "median(a)", {"a": f32(4 * M + 1)}, {"jax", "inductor"}),
    Work("topk", "order", "topk(a, 10)[0]", {"a": f32(256, 50000)}, ONLY_TORCH),
    Work("unique", "order", "unique(a)", {"a": Input((M,), "int32", (0, 1000))}, ONLY_NUMPY),
    Work("rfft", "order", "rfft(a)", {"a": f32(2048, 2048)}, {"inductor"}),
    Work("rfft_long", "order", "rfft(a)", {"a": f64(4 * M)}, {"inductor"}),
    Work("rfft_short", "order", "rfft(a)", {"a": f32(16384, 63)}, {"inductor"}),
    Work("rfft2_images", "order", "rfft2(a)", {"a": f32(256, 64, 64)}, {"inductor"}),
    Work("fft_prime", "order", "fft(a)", {"a": f64(100003)}, {"inductor"}),
    Work("fft2", "order", "fft2(a)", {"a": f32(1024, 1024)}, {"inductor"}),
    Work("histogram", "order", "histogram(a, 100)[0]", {"a": f32(4 * M)}, ONLY_NUMPY),
    Work("bincount", "order", "bincount(a)", {"a": Input((4 * M,), "int64", (0, 1000))},
         {"jax", "inductor"}),
    Work("interp", "order", "interp(a, linspace(-4, 4, 1000), b)", {"a": f64(M), "b": f64(1000)},
         {"torch", "inductor"}),
    Work("convolve", "order", "convolve(a, b)", {"a": f64(M), "b": f64(101)}, ONLY_NUMPY),

    Work("gemm", "blas", "a @ b", each("ab", f32(1536, 1536)), operations=2 * 1536**3),
    Work("gemv", "blas", "a @ b", {"a": f32(8192, 2048), "b": f32(2048)}),
    Work("small_batched", "blas", "a @ b", each("ab", f32(20000, 8, 8)),
         operations=20000 * 2 * 8**3),

    # Steps of scripts/examples and the like, in shapes and dtypes that the rest lack.
    Work("kmeans_assign", "examples", "argmin(sum((a[:, None] - c)**2, axis=-1), axis=1)",
         {"a": f64(200_003, 3), "c": f64(7, 3)}, operations=200_003 * 7 * 3 * 3),
    Work("kmeans_move", "examples", "f32(i == k[:, None]) @ a",
         {"a": f32(300_007, 5), "i": Input((300_007,), "int64", (0, 9)),
          "k": Input((9,), "int64", (0, 9))}, operations=300_007 * 9 * 5 * 2),
    Work("heat", "examples",
         "0.2*(a[1:-1, 1:-1] + a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:])",
         {"a": f64(301, 403)}),
    Work("life", "examples",
         "(fn(n) = u8((n == 3) | ((n == 4) & (a == 1))))"
         "((fn(b) = b + roll(b, 1, 1) + roll(b, -1, 1))(a + roll(a, 1, 0) + roll(a, -1, 0)))",
         {"a": Input((2001, 3001), "uint8", (0, 2))}),
    Work("covariance", "examples", "cov(a.T)", {"a": f64(100_003, 13)},
         operations=100_003 * 13 * 16),
    Work("spectrum", "examples",
         "mean(abs(rfft((a - mean(a, axis=1, keepdims=True)) * w))**2, axis=0)",
         {"a": f64(4001, 256), "w": f64(256)}, {"inductor"}, operations=4001 * 256 * 25),
    Work("adam", "examples",
         "(fn(m, v) = (p - 0.01*m / (sqrt(v) + 1e-8), m, v))(0.9*m + 0.1*g, 0.99*v + 0.01*g*g)",
         {**each("pgm", f32(1_000_003)), "v": Input((1_000_003,), between=(0.5, 2))}),
    Work("cg_step", "examples", "(fn(t) = (v + t*d, r - t*q))((r @ r) / (d @ q))",
         each("vrdq", f64(1000))),
    Work("cg_step_large", "examples", "(fn(t) = (v + t*d, r - t*q))((r @ r) / (d @ q))",
         each("vrdq", f64(500_009))),
    Work("fit_loss", "examples", "mean((p[0] * exp(-p[1] * t) + p[2] - y)**2)",
         {"p": f64(3), **each("ty", f64(10_007))}, operations=10_007 * (ELEMENTARY + 6)),
    Work("drift", "examples", "norm(b - a) / norm(a)", each("ab", f32(3001, 1001))),
    Work("gate_bf16", "examples", "a * b + c", {**each("ab", bf16(4099, 1365)), "c": bf16(1365)},
         {"numpy", "numexpr"}, 1e-2),
    Work("linear_bf16", "examples", "a @ w.T", {"a": bf16(3, 1365), "w": bf16(4099, 1365)},
         {"numpy", "numexpr"}, 1e-2, operations=3 * 1365 * 4099 * 2),
    Work("unit_vectors", "examples", "a / sqrt(sum(a*a, axis=1, keepdims=True))",
         {"a": f32(1_000_003, 3)}),
    Work("grey", "examples", "sum(f32(a) * w, axis=-1)",
         {"a": Input((1080, 1920, 3), "uint8", (0, 256)), "w": f32(3)}),
    Work("buckets", "examples", "(a * 31 + b) % 1009",
         each("ab", Input((2_000_003,), "int32", (0, 1_000_000)))),
    Work("count_bright", "examples", "sum(a > 200)",
         {"a": Input((100_000_000,), "uint8", (0, 256))}),

    Work("solve", "linalg", "solve(a, b)", {"a": f64(1500, 1500), "b": f64(1500, 8)}),
    Work("svdvals", "linalg", "svdvals(a)", {"a": f64(1000, 600)}),
    Work("eigvalsh", "linalg", "eigvalsh(a + a.T)", {"a": f64(800, 800)}),
    Work("small_inverses", "linalg", "inv(a)", {"a": f64(100000, 3, 3)}),
    Work("cdist", "linalg", "cdist(a, b)", each("ab", f32(2000, 64)), ONLY_TORCH),

    Work("attention", "nn", "scaled_dot_product_attention(q, k, v, is_causal=True)",
         each("qkv", f32(1, 8, 2048, 64)), ONLY_TORCH),
    Work("attention_grad", "nn", "grad(fn(q) = sum(scaled_dot_product_attention(q, k, v)**2))(q)",
         each("qkv", f32(4, 12, 256, 64)), ONLY_TORCH),
    Work("depthwise", "nn", "conv2d(a, w, padding=1, groups=128)",
         {"a": f32(8, 128, 56, 56), "w": f32(128, 1, 3, 3)}, ONLY_TORCH),
    Work("depthwise_small", "nn", "conv2d(a, w, padding=2, groups=512)",
         {"a": f32(16, 512, 14, 14), "w": f32(512, 1, 5, 5)}, ONLY_TORCH),
    Work("max_pool", "nn", "max_pool2d(a, 3, stride=2, padding=1)",
         {"a": f32(8, 64, 112, 112)}, ONLY_TORCH),
    Work("avg_pool", "nn", "avg_pool2d(a, 2)", {"a": f32(8, 64, 112, 112)}, ONLY_TORCH),
    Work("max_pool_grad", "nn", "grad(fn(a) = sum(max_pool2d(a, 2)**2))(a)",
         {"a": f32(8, 64, 56, 56)}, ONLY_TORCH),
    Work("five_point", "nn",
         "0.25*(a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:]) - a[1:-1, 1:-1]",
         {"a": f32(2048, 2048)}),
    Work("conv3x3", "nn", "conv2d(a, w, padding=1)",
         {"a": f32(8, 64, 56, 56), "w": f32(64, 64, 3, 3)}, ONLY_TORCH),
    Work("conv1x1", "nn", "conv2d(a, w)",
         {"a": f32(8, 256, 28, 28), "w": f32(128, 256, 1, 1)}, ONLY_TORCH),
    Work("conv7x7_stride", "nn", "conv2d(a, w, stride=2, padding=3)",
         {"a": f32(4, 3, 224, 224), "w": f32(64, 3, 7, 7)}, ONLY_TORCH),
    Work("conv_transpose", "nn", "conv_transpose2d(a, w, stride=2, padding=1)",
         {"a": f32(8, 128, 28, 28), "w": f32(128, 64, 4, 4)}, ONLY_TORCH),
    Work("conv_grad", "nn", "grad(fn(w) = sum(conv2d(a, w, padding=1)**2))(w)",
         {"a": f32(8, 64, 28, 28), "w": f32(64, 64, 3, 3)}, ONLY_TORCH),
    Work("gelu", "nn", "gelu(a)", {"a": f32(4 * M)}, ONLY_TORCH),
    Work("layer_norm", "nn", "layer_norm(a, (768,), w, b)",
         {"a": f32(4096, 768), **each("wb", f32(768))}, ONLY_TORCH),
    Work("group_norm", "nn", "group_norm(a, 8, w, b)",
         {"a": f32(16, 64, 56, 56), **each("wb", f32(64))}, ONLY_TORCH),
    Work("bilinear", "nn", "interpolate(a, scale_factor=2, mode='bilinear')",
         {"a": f32(8, 32, 64, 64)}, ONLY_TORCH),
    Work("gather_along", "nn", "gather(a, 1, i)",
         {"a": f32(2048, 1024), "i": Input((2048, 1024), "int64", (0, 1024))}, ONLY_TORCH),

    gradient("grad_map", "sum(tanh(w) * exp(-w*w) * a)", each("wa", f32(4 * M))),
    gradient("grad_softmax", "sum(softmax(w, axis=-1) * a)", each("wa", f32(4096, 1024))),
    gradient("grad_norm", "sum(a * w / sqrt(mean(w*w, axis=1, keepdims=True) + 1e-6))",
             each("wa", f32(8192, 768))),
    gradient("grad_rows", "sum(w[i]**2)",
             {"w": f32(50000, 128), "i": Input((100000,), "int64", (0, 50000))}),
    gradient("grad_layers", "mean((tanh(a @ w) @ v - b)**2)",
             {"a": f32(512, 784), "w": f32(784, 256), "v": f32(256, 10), "b": f32(512, 10)}),
    gradient("grad_tiny", "mean((tanh(a @ w) @ v - b)**2)",
             {"a": f32(16, 8), "w": f32(8, 16), "v": f32(16, 2), "b": f32(16, 2)}),

    # Whole processes, from files to a file.
    Work("one_liner", "cold", "mean(a, axis=0)", {"a": f32(100, 100)}),
    Work("peek", "cold", "a[1000:1010]", {"a": f32(65536, 1024)}),
    Work("map_file", "cold", "tanh(a)*2 + 1", {"a": f32(64 * M)}),
    Work("reduce_file", "cold", "std(a, axis=0)", {"a": f32(65536, 1024)}, tolerance=1e-3),
]

LOOPS = [
    Loop("count",
         "s = 0; for i in range(10_000_000) { s += i }",
         "s = 0\nfor i in range(10_000_000): s += i"),
    Loop("branch",
         "s = 0.0; i = 0; while i < 10_000_000 { if i % 3 == 0 { s += 0.5 * i }; i += 1 }",
         "s = 0.0; i = 0\nwhile i < 10_000_000:\n if i % 3 == 0: s += 0.5 * i\n i += 1"),
    Loop("calls",
         "fn fib(n) = n if n < 2 else fib(n - 1) + fib(n - 2); s = fib(30)",
         "def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)\ns = fib(30)"),
]

NETWORKS = [
    Network("small_network", (64, 64, 10), 50),
    Network("wide_network", (784, 256, 10), 128),
]

TEXTS = [
    TextKind("default", f64(10000, 10), "%.18e"),
    TextKind("f64", f64(10000, 10), "%s"),
    TextKind("f32", f32(10000, 10), "%s"),
    TextKind("decimals", Input((10000, 10), "float64", (-100, 100)), "%.2f", "\r\n"),
    TextKind("integers", Input((10000, 10), "int64", (-10000, 10000)), "%d"),
    TextKind("column", f64(100000), "%.6f"),
    TextKind("wide", f64(10, 10000), "%.6g"),
]

SPARSE = [
    SparseWork("csr_vector", "s @ a"),
    SparseWork("csc_vector", "s @ a", "csc"),
    SparseWork("coo_vector", "s @ a", "coo"),
    SparseWork("csr_banded", "s @ a", band=100),
    SparseWork("csc_banded", "s @ a", "csc", band=100),
    SparseWork("csr_long_rows", "s @ a", dtype="float32", size=20_000),
    SparseWork("csr_matrix", "s @ a", "csr", (16,), "float32"),
    SparseWork("csc_matrix", "s @ a", "csc", (16,), "float32"),
    SparseWork("csr_wide", "s @ a", "csr", (64,), "float32", 100_000),
    SparseWork("csc_wide", "s @ a", "csc", (64,), "float32", 100_000),
    SparseWork("square", "s @ s", size=100_000, entries=1_000_000),  # the result has 10 million
    SparseWork("square_banded", "s @ s", band=16),
    SparseWork("add", "s + t"),
    SparseWork("construct", "sparse(coo(rows, cols, values, (n, n)))"),
    SparseWork("convert", "sparse(s, 'csc')"),
]

STREAMED = [
    Streamed("map", "tanh(x)"),
    Streamed("reduce", "std(x, axis=0)"),
    Streamed("two_passes", "(x - mean(x, axis=0)) / std(x, axis=0)"),
    Streamed("filter", "x[x[:, 0] > 0]"),
    Streamed("gram", "x.T @ x", exact=False),
]
# fmt: on
