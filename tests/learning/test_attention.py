"""Attention against NumPy, at sizes that end within tiles."""

import numpy as np
from harness import TnsCase, instruction_sets

ATTEND = "scaled_dot_product_attention"


def attention(q, k, v, g, bias, scale):
    """The result, then the gradients for the cotangent g, before any sum over a broadcast."""
    scores = q @ k.swapaxes(-1, -2) * scale + bias
    peak = scores.max(-1, keepdims=True)
    weights = np.exp(scores - np.where(np.isinf(peak), 0, peak))
    weights /= np.maximum(weights.sum(-1, keepdims=True), 1e-300)
    y = weights @ v
    changes = weights * (g @ v.swapaxes(-1, -2) - (g * y).sum(-1, keepdims=True)) * scale
    return y, changes @ k, changes.swapaxes(-1, -2) @ q, weights.swapaxes(-1, -2) @ g


class Attention(TnsCase):
    def cases(self):
        random = np.random.default_rng(6)
        sizes = [(1, 600, 19, 9), (3, 5, 8, 70), (5, 49, 1, 1), (70, 101, 11, 17), (131, 60, 66, 5)]
        for queries, keys, key_size, value_size in sizes:
            shapes = (
                (queries, key_size),
                (keys, key_size),
                (keys, value_size),
                (queries, value_size),
            )
            arrays = [random.standard_normal((2, *shape)) for shape in shapes]
            seen = random.random((queries, keys)) < 0.7
            seen[-1] = False
            seen[0, : keys // 2] = False
            added = random.standard_normal((2, 1, keys))
            causal = np.where(np.tri(queries, keys), 0, -np.inf)
            yield arrays, "", 0, 0
            yield arrays, ", is_causal=true", 0, causal
            yield arrays, ", m", seen, np.where(seen, 0, -np.inf)
            yield arrays, ", m, is_causal=true", added, added + causal

    def test_results_and_gradients(self):
        inputs, wanted, lines = {}, [], ["r = ()"]
        for n, (arrays, options, mask, bias) in enumerate(self.cases()):
            inputs.update({f"{name}{n}": x for name, x in zip("qkvgm", [*arrays, mask])})
            for dtype in "f32", "f64":
                q, k, v, g = (f"{dtype}(x.{name}{n})" for name in "qkvg")
                f = f"fn(q, k, v) = {ATTEND}(q, k, v{options})"
                lines.append(f"m = x.m{n}; f = {f}; args = ({q}, {k}, {v})")
                lines.append(f"r += (f(*args), *vjp(f, args, {g})[1])")
                wanted += attention(*arrays, bias, arrays[0].shape[-1] ** -0.5)
        np.savez(self.dir / "in.npz", **inputs)
        program = "\n".join([*lines, "concat(map(ravel, r))"])
        for isa in instruction_sets():
            self.output(program, "in.npz", "-o", "out.npy", env={"TNS_ISA": isa})
            ends = np.cumsum([want.size for want in wanted])
            for n, got in enumerate(np.split(np.load(self.dir / "out.npy"), ends[:-1])):
                tolerance = 1e-12 if n // 4 % 2 else 3e-5
                np.testing.assert_allclose(got, wanted[n].ravel(), tolerance, tolerance, True, n)

    def holds(self, program, *options):
        self.assertEqual(self.text("--seed", 1, *options, program), "true\n")

    def test_grouped_queries_and_layouts(self):
        self.holds(f"""
            q, k, v = randn(2, 6, 9, 5), randn(5, 7, 2).T, randn(2, 2, 14, 3)[..., ::-2, :]
            m = randn(6, 9, 7)
            grouped = fn(q, k, v) = sum(sin({ATTEND}(q, k, v, m, enable_gqa=true)))
            plain = fn(q, k, v) = sum(sin({ATTEND}(q, repeat(k, 3, -3), repeat(v, 3, -3), m)))
            a, b = (grad(f, (0, 1, 2))(q, k, v) for f in (grouped, plain))
            all(map(allclose, a, b))""")

    def test_dropout_is_the_same_on_the_way_back(self):
        self.holds(f"""
            q, k, g = randn(70, 4), randn(200, 4), randn(70, 200)
            dropped, back = vjp(fn(v) = {ATTEND}(q, k, v, dropout_p=0.25), eye(200), g)
            weights = softmax(q @ k.T / 2)
            all([allclose(dropped, where(dropped == 0, 0, weights / 0.75)),
                 abs(mean(dropped == 0) - 0.25) < 0.02, allclose(back, dropped.T @ g)])""")

    def test_a_finite_mask_that_hides_every_key(self):
        self.holds(f"""
            fn slopes(n) {{
                q, mask = ones(n, 3, f32), full(4, -1e9, f32)
                grad(fn(v) = sum({ATTEND}(q, ones(4, 3, f32), v, mask)))(ones(4, 1, f32))
            }}
            all([allclose(slopes(n), n / 4) for n in (1, 70)])""")

    def test_a_mask_of_bits(self):
        self.holds(f"""
            x, mask = randn(5, 3), rand(5, 5) < 0.5
            array_equal({ATTEND}(x, x, x, bit(mask)), {ATTEND}(x, x, x, mask))""")

    def test_a_nan_reaches_only_its_own_query(self):
        self.holds(f"""
            q, k = randn(70, 4), randn(99, 4); q[66, 1] = nan
            fn stays(x) = array_equal(isnan({ATTEND}(x, k, k))[:, 0], isnan(x[:, 1]))
            stays(q) and stays(q[65:67])""")

    def test_threads_and_a_small_budget_change_no_bit(self):
        program = f"""q, k = (randn(n, 8, dtype=f32) for n in (4096, 100))
            f = fn(q) = {ATTEND}(q, k, k, dropout_p=0.1, is_causal=true)
            concat((f(q), grad(fn(q) = sum(f(q)))(q[:300])))"""
        runs = [(), ("--threads", 3), ("--threads", 1, "--memory", "256K")]
        self.assertEqual(len({self.output("--seed", 1, *run, program) for run in runs}), 1)

    def test_memory_is_linear(self):
        """The scores would take 16 MiB."""
        said = self.tns(
            "--explain",
            f"sum(grad(fn(q) = sum({ATTEND}(q, q, q)))(ones((2048, 2), f32)))",
        ).stderr.decode()
        self.assertIn("attention_back", said)
        self.assertNotIn("2048, 2048", said)

    def test_errors(self):
        for arguments, message in [
            ("ones(3), ones(3), ones(3)", "rank 2 or more"),
            ("x, ones(5, 3), x", "differ in their last axis"),
            ("x, x, ones(5, 3)", "4 keys .* but 5 values"),
            ("x, x, x, ones(3, 4)", "4 queries and 4 keys"),
            ("x, x, x, i32(x)", "bools or floats"),
            ("x, x, x, dropout_p=2", "between 0 and 1"),
            ("ones(3, 4, 2), ones(2, 4, 2), x", "do not broadcast"),
            ("ones(3, 4, 2), ones(2, 4, 2), ones(2, 4, 2), enable_gqa=true", "3 heads .* share 2"),
            ("x, x, x, scale=1j", "scale must be one real number"),
            ("x, x, x, scale=[1, 2]", "scale must be one real number"),
            ("x * 1j, x, x", "not defined for c128"),
        ]:
            self.refuses(f"{ATTEND}: .*{message}", f"x = ones(4, 2); {ATTEND}({arguments})")
