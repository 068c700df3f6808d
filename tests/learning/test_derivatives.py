"""Every built-in either has its derivatives checked, or is shown to have none.

An expression counts for each function that it names, and is differentiated with respect to each of
the INPUTS in it. derivatives.tns has the checks.
"""

import re
from pathlib import Path

from harness import ROOT, TnsCase

INPUTS = {
    "a": "randn(3, 4)",
    "b": "randn(3, 4)",
    "c": "randn(2, 3, 4)",
    "r": "randn(4)",
    "s": "0.4 + rand() / 4",
    "u": "0.2 + 0.6 * rand(3, 4)",
    "v": "0.2 + 0.6 * rand(3, 1)",
    "w": "0.5 + rand(4)",
    "y": "complex(0.3 + rand(4), randn(4))",
    "z": "complex(randn(3, 4), 0.3 + rand(3, 4) / 2)",
}
CONSTANTS = """
    mask = reshape(arange(12) % 5 < 3, 3, 4)
    gaps = where(mask, 0.0, nan)
    labels = [3, 0, 3]
"""


def each(names, *forms):
    return [form.replace("$", name) for name in names.split() for form in forms]


# fmt: off
DIFFERENTIABLE = [
    # Elementwise
    *each("""copy positive negative abs absolute sign square reciprocal rint round real imag conj
          conjugate angle sqrt rsqrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan
          sinh cosh tanh asinh atanh sigmoid nan_to_num""", "$(u)", "$(z)"),
    *each("""abs sign reciprocal floor ceil trunc frac cbrt erf erfc lgamma deg2rad rad2deg relu
          sigmoid arctan arcsinh""", "$(a)"),
    *each("erfinv arcsin arccos arctanh", "$(-u)"),
    "acosh(1 + u)", "arccosh(z)", "lgamma(20 * u)",
    *each("add subtract multiply divide true_divide pow power", "$(u, w)", "$(z, y)", "$(v, z)"),
    *each("""floor_divide mod remainder fmod atan2 arctan2 hypot copysign maximum minimum fmax fmin
          complex logaddexp""", "$(a, r)"),
    *each("fmax fmin", "$(a + gaps, r)", "$(r, a + gaps)"),
    "a ** 2 + a ** 3 + u ** -0.5 + 2 ** a + u ** 0.5 + 1 / u", "a ** arange(4)",
    'divide(a, w, rounding_mode="trunc")', "round(a, 1)", "nan_to_num(a + gaps, s)",
    *each("fma lerp", "$(a, r, v)"), "lerp(z, y, s)",
    "where(mask, a, r)", "where(a > 0, sqrt(a), z)", "clip(a, -v, w)",
    *each("astype array asarray", "$(a, c128)"), "f64(a) + c128(z)",

    # Reductions and scans
    *each("sum prod mean var std min max ptp logsumexp average", "$(c)", "$(c, axis=(0, 2))"),
    *each("sum prod mean var std logsumexp", "$(z, axis=0, keepdims=true)"),
    *each("sum prod mean var std", "$(a, axis=1, where=mask)"),
    *each("sum prod min max", "$(a, axis=0, initial=s)"),
    *each("nansum nanmean nanvar nanstd nanmin nanmax", "$(a + gaps, axis=1)"),
    *each("prod cumprod", "$(a * mask, axis=1)"), "average(a, axis=1, weights=w)",
    *each("cumsum cumprod cummax cummin", "$(a)", "$(c, axis=1)"),
    *each("cumsum cumprod diff", "$(z, axis=1)"), "diff(a, 2, prepend=s, append=v)",
    *each("softmax log_softmax", "$(c)", "$(a, axis=0)"),

    # Making, shaping and joining
    *each("zeros_like ones_like empty_like", "$(a) + a"),
    *each("zeros ones empty", "$(a.shape) + a"), *each("eye tri", "$(3, 4) * a"),
    "full((2, 4), r)", "full_like(a, s)", "linspace(s, r, 3)", "logspace(s, r, 3)",
    "stack(meshgrid(r, w))", "[s, r[0], s * s]",
    *each("ravel flatten flatten2d transpose flip rot90 tril triu diagonal trace", "$(c)"),
    *each("expand_dims unsqueeze diag diag_embed diagflat", "$(r, 1)"),
    *each("broadcast_to expand", "$(v, (2, 3, 4))"), *each("swapaxes moveaxis", "$(c, 0, 2)"),
    "reshape(c.mT, 4, 6)", "squeeze(v)", "permute(c, 1, 2, 0)", "narrow(c, 2, 1, 2)", "diag(a, 1)",
    "sliding_window_view(a, (2, 3))", "sliding_window_view(z.T, 2, 0)[::-1, 1:]",
    "roll(a, (1, 2), (0, 1))", "tile(a, 2, 1, 2)", "repeat(a, 2)", "repeat(a, [2, 0, 1], axis=0)",
    *each("concat concatenate stack hstack vstack column_stack", "$((a, b, a))"),
    "concat((z, v), axis=1)", *each("split array_split", "$(a, 2, axis=1)[1]"), "unstack(c, 1)[2]",

    # Indexing
    "c[1, ::-1, 1::2]", "c[:, labels[1:2], none]", "a[[0, 2, 0], labels]",
    "c[[1, 1, 0], :, labels]", "a[mask]", "c[:, mask]", "z[:, labels]", "a[argmax(r[:3])]",
    "take(a, [1, 1, -1])", "take_along_axis(a, argmax(b, axis=1, keepdims=true), 1)",
    "(fn(m) { m[1:, ::-2] = s; m[0] *= r; m })(a)", "(fn(m) { m[:, labels] = v; m })(a)",
    "(fn(m) { m[[0, 0, 1], labels] = r[:3]; m })(a)", "(fn(m) { m[mask] = m[mask] ** 2; m })(a)",
    "(fn(m) { m[m < 0] = s; m[1, 2] += s; m })(a)",
    "gather(a, 1, [[3, 3], [0, 1]])", "gather_nd(c, [[[2], [2]], [[0], [1]]], 1)",
    "masked_fill(a, mask, s)", "concat((a, r), broadcast=true)",
    "concat((a, b), 1, interleave=true)",
    *each('none "sum" "prod" "max"', "scatter(a, 1, [[3, 3], [0, 1]], b, $)"),
    'scatter_nd(a, [[1], [1], [0]], b * mask, "prod")', 'scatter_nd(a, [[1, 2], [1, 2]], s, "min")',

    # Order
    *each("sort median", "$(a, axis=0)", "$(z)"), "sort(c, none, descending=true)",
    "partition(a, 1)[:, 1]", "topk(a, 2, 0)[0]", "median(r, return_index=true)[0]", "mode(a, 1)",
    "quantile(a, 0.4, axis=1)", "percentile(c, [10, 55], (0, 2))", "nanmedian(a + gaps, 1)",
    *each("nanquantile nanpercentile", "$(a + gaps, 0.3, 1)"),

    # Products
    *each("matmul dot", "$(c, b.T)", "$(r, w)", "$(z, y)", "$(r, c.mT)"),
    "z.T @ z", "c @ c.mT", "mv(a, r)", "outer(y, v)",

    *each("inner vecdot kron", "$(z, y)"), "tensordot(c, a)", "cross(a, v, axis=0)",
    'einsum("ij,kj,k->i", a, b, v[:, 0])', 'einsum("...ii->...i", c[..., 1:])',

    # Linear algebra. Vectors are free in their sign or phase, which these leave out.
    *each("inv det logdet matrix_exp svdvals", "$(z[:, 1:] + 2 * eye(3))"),
    "slogdet(z[:, 1:])[0]", "slogdet(c[..., 1:])[1]", "matrix_power(a[:, 1:] + 3 * eye(3), -2)",
    "solve(c[..., 1:] + 4 * eye(3), v)", "solve_triangular(z[:, 1:] + 2, a, upper=false)",
    "cholesky(z @ conj(z).T)", "cholesky_solve(a, u[:, 1:] + 1)", "cholesky_inverse(u[:, 1:] + 1)",
    *each("z a.T", "concat(map(ravel, lu($)))", "concat(map(ravel, qr($)))"),
    'qr(a, "r") * r', '(fn(q) = q[:, 3:] * q[:, 3])(qr(a.T, "complete")[0])',
    "(fn(p, d, q) = p * sin(d) @ q)(*svd(z, false))", "abs(svd(a.T)[0])",
    "(fn(d, p) = p * sin(d) @ conj(p).T)(*eigh(z @ conj(z).T))", "eigvalsh(a @ a.T)",
    "(fn(d, p) = p * sin(d) @ inv(p))(*eig(a[:, 1:]))", "sum(sin(eigvals(z[:, 1:])))",
    "pinv(z)", "pinv(v * r, 1e-5)", "lstsq(a.T, r)[0]", "lstsq(z.T, y)[1]", "polyfit(r, w, 2)",
    "norm(z)", "norm(a, 3, 1)", 'norm(a, "nuc")', "cond(a)", "cond(a[:, 1:] + 3 * eye(3), 1)",
    "cdist(c, a)", "cdist(a, b, 1)", "cov(z, y, aweights=w)", "corrcoef(a)",

    # Convolution
    "conv1d(c, stack([a, b])[..., :2], r[:2], stride=2, padding=1)",
    'conv2d(c, reshape(a, 3, 2, 1, 2), padding="same", dilation=2, padding_mode="reflect")',
    "conv3d(c[none], reshape(a, 3, 1, 2, 1, 2))",
    "conv1d(z, reshape(y, 2, 2, 1), groups=2, channels_last=true)",
    "conv_transpose1d(a, reshape(c, 3, 4, 2), r, stride=3)",
    "conv_transpose2d(c, reshape(a, 2, 1, 3, 2), stride=2, padding=1, groups=2)",
    "conv_transpose3d(c[none], reshape(a, 1, 3, 2, 1, 2))",

    # Windows
    "pad(a, (1, 2), constant_values=s)", 'pad(z, ((1, 0), (5, 6)), "reflect")',
    "stencil(c, a[:2, 1:], stride=(1, 2), offset=1)", 'stencil(z, y, mode="antiperiodic")',
    *each("prod max", 'stencil(a, r[:2], "$", padding="valid")'),
    *each("max_pool avg_pool l2_pool", "$(c, (2, 3), 1, ((0, 1), 1))"), "max_pool(a, (2, 4))",
    *each("max_pool1d max_pool2d max_pool3d avg_pool1d avg_pool2d avg_pool3d", "$(c, 2)"),
    "adaptive_avg_pool2d(c, (2, 3))",
    "conv1d(a, a[:, none], a[:, 1], padding=2, groups=3)",
    "conv1d(reshape(c, 3, 8), reshape(a[:2], 8, 1, 1), ravel(a[1:]), groups=8, channels_last=true)",
    "conv_transpose1d(a, a[:, none, :2], a[:, 0], stride=2, groups=3)",

    # Attention
    "scaled_dot_product_attention(c, a, b[:, :2], is_causal=true)",
    "scaled_dot_product_attention(a, b, u, v * w[:3], scale=s)",
    "scaled_dot_product_attention(c, a[none], b[none], mask[:, 1:], enable_gqa=true)",

    # Layers
    *each("leaky_relu elu selu gelu silu mish softplus logsigmoid", "$(2 * a)"),
    *each("hardtanh hardswish glu", "$(2 * a)"),
    'gelu(a, "tanh")', "softplus(a, 2, 1)", "linear(c, a, v[:, 0])", "embedding([2, 0, 2], a)",
    "layer_norm(c, 4, r, w)", "rms_norm(c, (3, 4), u)", "group_norm(c.mT, 2, r, w)",
    "batch_norm(a, r, w, w, r)", "batch_norm(c.mT, weight=w, bias=r, training=true)",
    "instance_norm(c)", "normalize(z)", "normalize(a, 3, 0)", "dropout(a, 0)",
    "stack(lstm_cell(a, (v, v * v), b[[0, 1, 2, 0]], w[:, none], r))", "gru_cell(a, v, b, v)",

    # Resizing
    *each('"nearest" "linear" "area"', "interpolate(c, 7, mode=$)"),
    'interpolate(c[none], (2, 5), mode="bicubic", align_corners=true)',
    *each("pixel_shuffle depth_to_space", "$(c.T, 2)"),
    *each("pixel_unshuffle space_to_depth", "$(c[:, 1:], 2)"),

    # Losses
    *each("mse_loss l1_loss huber_loss", "$(a, r)", '$(a, b, "none", weight=u)'), "l1_loss(z, y)",
    "binary_cross_entropy(u, sigmoid(a), w)",
    "binary_cross_entropy_with_logits(a, u, v, pos_weight=w)",
    *each("nll_loss cross_entropy", "$(a, labels)", "$(c, i64(mask[:2]), v[:, 0], ignore_index=0)"),
    "cross_entropy(a, argmax(b, axis=1), w, label_smoothing=0.2)", "cross_entropy(a, u, w)",
    'kl_div(a, u, "batchmean")', "kl_div(a, b, log_target=true)",

    # Sparse matrices
    "coo([2, 0, 2, 2], [1, 3, 0, 1], r, (3, 4)) @ c.mT",
    "a.T @ csr([0, 1, 1, 4], [1, 3, 0, 2], y, (3, 4))",
    "csc([0, 1, 1, 4], [1, 3, 0, 2], r, (4, 3)).T @ y",
    "sum(coo([0, 9], [1, 1], r[:2], (9999, 2)) * s, axis=0)",
    "dense(csr([0, 1, 2], [1, 0], r[:2], (2, 2)) - sparse(eye(2)) * w[:2])",
    "dense((sparse(mask) * a).T @ (b * sparse(~mask[::-1], 'csc')))",

    # Optimisers
    *each("sgd adam adamw rmsprop", "step(a, u, step(a, b, $(a, lr=s, weight_decay=0.1))[1])[0]"),

    # Signals
    *each("fft ifft irfft ifft2 irfft2 ifftn irfftn", "$(z)"), "fft(a, 5, 0)", "irfft(z, 5, 0)",
    *each("rfft fft2 rfft2 fftn rfftn fftshift ifftshift", "$(a)"),
    "fftfreq(3, s)", "rfftfreq(4, s)",
    "convolve(r, a[:, 0])", "correlate(y, z[:, 0], 'same')", "bincount(labels, r[:3])",
    "histogram(labels, 2, weights=r[:3])[0]", "interp(3 * a, cumsum(w) - 2, r)",
    "gradient(a, cumsum(w), axis=1, edge_order=2)", "trapezoid(a, r)", "polyval(r, a)",
    # The language, and the transforms themselves
    "append(a, r)", "eval(a * b) * a", "tuple(a)[1]", "zip(a, b)[1][0]", "enumerate(a)[2][1]",
    "values({k: a})[0]", "items({k: a})[0][1]", "map(multiply, {k: a}, {k: b}).k",
    "wait(async_eval(a * b)) * a", 'to(a, "cpu")', "a * stop_gradient(a - a + 2)",
    "grad(fn(m) = sum(sin(m * b)))(a)", "value_and_grad(fn(m) = max(m @ r))(a)[1]",
    *each("vjp jvp", "$(fn(m) = tanh(m * r), a, b)[1]"), "jacobian(softmax)(r)",
    "compile(fn(m) = tanh(m @ r))(a)",
    "hessian(fn(m) = logsumexp(m * w))(r)", "vmap(fn(row, i) = row[i] * r)(a, labels)",
]

# What these give is made of integers or truths, and so is flat wherever it has a slope.
DISCRETE = [
    "argsort(a)", "argpartition(a, 1)", "searchsorted(sort(r), a)", "isin(a, r)",
    "unique(a, return_index=true)[1]",
    *each("isnan isinf isfinite signbit logical_not argmin argmax any all", "$(a)"),
    "count_nonzero(a)", "nnz(a)", "argwhere(a)", "histogram(a)[0]", "digitize(a, cumsum(w))",
    "matrix_rank(a)",
    *each("""equal not_equal less less_equal greater greater_equal isclose allclose array_equal
          logical_and logical_or logical_xor""", "$(a, b)"),
    *each("bitwise_not invert bitwise_count one_hot", "$(i64(3 * u))"),
    *each("bitwise_and bitwise_or bitwise_xor left_shift right_shift", "$(i64(9 * u), 2)"),
    "nonzero(a)[0]", "int(s)", "len(a)", "range(int(9 * s))", "randint(0, int(9 * s), 3)",
    "randperm(int(9 * s))", "multinomial(w, 2)", "i64(bernoulli(u))",
]

# The error must name the function.
REFUSED = ["bitcast(a, c128)", "nextafter(a, b)", "float(s)", "arange(s, 3)",
           "describe(a).mean", "compare(a, b).abs"]
# fmt: on

# These take no array of floats, or give no numbers.
NOT_OF_NUMBERS = """print eprint help str arg assert error exit now keys has startswith endswith
    replace load save glob seed rand randn result_type finfo iinfo devices infer
    plot scatter_plot hist imshow"""

# Rows of ops.def that programs cannot name. The first two work on integers, and the last is part of
# every derivative, so the checks of second derivatives cover it.
INNER_OPS = "byteswap philox scale"


def words(*texts):
    return set(re.findall(r"\w+", " ".join(texts)))


def function_and_inputs(expression):
    names = ", ".join(sorted(words(expression) & set(INPUTS)))
    return f"fn({names}) = {expression}", names


class Derivatives(TnsCase):
    def run_program(self, lines):
        checks = Path(__file__).with_name("derivatives.tns")
        inputs = [f"{name} = eval({value})" for name, value in INPUTS.items()]
        return self.tns("--seed", 1, "\n".join([f'import "{checks}"', *inputs, CONSTANTS, *lines]))

    def check_each(self, expressions, check):
        """Nothing may be said: not even the note that vmap has to loop."""
        found = {}
        while expressions:
            lines = [
                f'eprint("*"); {check}({", ".join(function_and_inputs(e))})' for e in expressions
            ]
            done = self.run_program(lines)
            said = done.stderr.decode().split("*\n")[1:]
            self.assertTrue(said, done.stderr.decode())
            if done.returncode:
                said[-1] += f"  status {done.returncode}"
            found.update((e, text) for e, text in zip(expressions, said) if text)
            expressions = expressions[len(said) :]
        if found:
            self.fail("".join(f"\n{expression}\n{text}" for expression, text in found.items()))

    def test_no_function_is_left_out(self):
        functions = words(self.text("help()").partition("The functions:")[2])
        ops = set(re.findall(r"(?m)^OP\((\w+)", (ROOT / "src/tensor/ops.def").read_text()))
        called = set(re.findall(r"(\w+)\(", " ".join(DIFFERENTIABLE + DISCRETE + REFUSED)))
        self.assertLessEqual({"exp", "where"}, functions & ops)
        self.assertEqual((functions | ops) - called, words(NOT_OF_NUMBERS, INNER_OPS))

    def test_against_differences_loops_and_each_other(self):
        self.check_each(DIFFERENTIABLE, "check")

    def test_discrete_results(self):
        self.check_each(DISCRETE, "check_discrete")

    def test_functions_without_a_gradient_are_named(self):
        for expression in REFUSED:
            f, inputs = function_and_inputs(f"sum(real({expression}))")
            for program in f"grad({f})({inputs})", f"jvp({f}, ({inputs},), ({inputs},))":
                with self.subTest(program):
                    done = self.run_program([program])
                    self.assertEqual(done.returncode, 2)
                    message = done.stderr.decode().splitlines()[0]
                    self.assertRegex(message, "gradient|differentia")
                    self.assertIn(expression.partition("(")[0], message)
