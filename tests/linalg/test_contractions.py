"""einsum and its kin, norms, distances and fits against NumPy."""

import io

import numpy as np
from harness import TnsCase

SIZES = dict(zip("abcdefgh", (2, 3, 4, 1, 5, 3, 2, 0)))

# These mean the same to NumPy.
EXPRESSIONS = """
    tensordot(c, c, ((2, 0), (2, 0))); inner(c, z); vecdot(z, a); kron(c, z); kron(2, a)
    cross(a[:, :3], c[:, :, 1:4], axisc=0); cross(a[:, :2], a[0, :3]); cross(a[:, :2], a[0, :2])
    einsum("...i,...i->...", c, a[:1]); einsum("i...j,j", c, a[0]); einsum(",ij", 2, a)
    einsum("Ba,Ab", a, z); einsum("ij,kj", a > 0, a > 1); einsum("ij->i", a > 1)
    einsum(a, [0, 1], z, [2, 1], [2, 0]); einsum(c, [30, 1, 0])
    norm(z); norm(c, axis=(2, 0)); norm(z, 3, 1); norm(a, -2, 0, true); norm(a > 0)
    norm(c, "nuc", (2, 0), true); norm(c, 1, (2, 1)); norm(c, -inf, (0, 1)); norm(a[:0], inf, 0)
    cond(z); cond(a, -2); cond(a[:, :4], "nuc"); cond(a[:2, :2] * 0, 1); matrix_rank(c[0, :1] * c)
    matrix_power(a[:, :4], -3); pinv(a[:0]); det(c[:, :0, :0]); qr(a[:, :0], "complete")[0]
    svd(a[:0])[2]; solve(a[:, :4], c); eigh(a[:0, :0])[1]; slogdet(a[:0, :0])[0]
    lstsq(t, t[:, 0] ** 2, none)[0]; lstsq(t, t ** 2, none)[1]; lstsq(t, t[:, 0], none)[3]
    lstsq(t[:, [0, 1, 0]], t ** 3, none)[0]; lstsq(t[:, [0, 1, 0]], t, none)[1]
    lstsq(a.T[:, :0], a[0], none)[1]; lstsq(a[:0], a[:0], none)[0]; lstsq(z, a, none)[2]
    cov(z, a, ddof=0); cov(t, rowvar=false); cov(a[0]); cov(a, fweights=[1, 2, 0, 3, 1])
    cov(a, bias=true, fweights=[1, 2, 0, 3, 1], aweights=a[0] ** 2); corrcoef(z); corrcoef(a[0])
    polyfit(t[:, 0], t[:, 1:], 3); polyfit(t[:, 0], t[:, 1], 2, w=t[:, 2], cov=true)[1]
    polyfit(a[0], z[0], 2, full=true)[1]; polyfit(a[0], a.T, 1, cov="unscaled")[1]
"""


class Contractions(TnsCase):
    def compare(self, expressions, arrays, wanted):
        np.savez(self.dir / "x.npz", **arrays)
        program = "".join(f"{name} = x.{name}\n" for name in arrays)
        program += "{" + ", ".join(f"r{i}: {e}" for i, e in enumerate(expressions)) + "}"
        found = np.load(io.BytesIO(self.output(program, "x.npz")))
        for i, (expression, want) in enumerate(zip(expressions, map(np.asarray, wanted))):
            with self.subTest(expression):
                got = found[f"r{i}"]
                self.assertEqual((got.shape, got.dtype.kind), (want.shape, want.dtype.kind))
                np.testing.assert_allclose(got, want, 1e-10, 1e-12)

    def test_like_numpy(self):
        normal = np.random.default_rng(0).standard_normal
        arrays = {"a": normal((4, 5)), "c": normal((2, 4, 5)), "t": normal((9000, 3))}
        arrays["z"] = normal((4, 5)) + 1j * normal((4, 5))
        names = vars(np.linalg) | vars(np) | {"true": True, "false": False, "none": None} | arrays
        names["vecdot"] = lambda a, b: (a.conj() * b).sum(-1)
        names["norm"] = lambda x, *a, **k: np.linalg.norm(x, *a, **k) if x.size else x.sum(0)
        expressions = [
            e.strip() for line in EXPRESSIONS.strip().split("\n") for e in line.split(";")
        ]
        self.compare(expressions, arrays, [eval(e, names) for e in expressions])

    def test_random_contractions(self):
        random = np.random.default_rng(1)
        arrays, expressions, wanted = {}, [], []
        for i in range(150):
            letters = list(SIZES)[: 7 + (i % 10 == 0)]
            words = ["".join(random.choice(letters, random.integers(4))) for _ in range(1 + i % 7)]
            kept = random.permutation(sorted(set("".join(words))))[: random.integers(4)]
            subscripts = ",".join(words) + ("->" + "".join(kept) if i % 4 else "")
            operands = {
                f"m{i}_{j}": random.integers(-3, 4, [SIZES[c] for c in word])
                for j, word in enumerate(words)
            }
            arrays |= operands
            expressions.append(f'einsum("{subscripts}", {", ".join(operands)})')
            wanted.append(np.einsum(subscripts, *operands.values()))
        self.compare(expressions, arrays, wanted)

    def test_a_matrix_times_its_transpose(self):
        program = """fn gram(b) = b @ b.T
            a = randint(-4, 5, (161, 520)); want = gram(a)
            for t in (f32, f64, c64) { assert(array_equal(gram(eval(astype(a, t))), want)) }
            assert(array_equal(gram(eval(f16(a))), f16(want)))
            assert(array_equal(gram(eval(copy(f64(a.T))).T), want))
            assert(array_equal(gram(eval(f32(a))[::-1, ::2]), gram(a[::-1, ::2])))
            assert(array_equal(gram(eval(a + 1j * a)), 2j * want))"""
        for threads in 1, 2, 7:
            self.output(f"-j{threads}", "--seed", 1, program)

    def test_distances(self):
        random = np.random.default_rng(2)
        arrays, expressions, wanted = {}, [], []
        for i, (m, n, d) in enumerate([(7, 70, 3), (200, 3, 2), (13, 300, 1), (5, 6, 600)]):
            a = arrays[f"a{i}"] = 1e6 + random.standard_normal((2, m, d))
            b = arrays[f"b{i}"] = 1e6 + random.standard_normal((n, d))
            for p in 0, 1, 2, 3, np.inf:
                expressions.append(f"cdist(a{i}, b{i}, {p})")
                wanted.append(np.linalg.norm(a[:, :, None] - b, p, -1))
        self.compare(expressions, arrays, wanted)

    def test_fits_stream(self):
        x = np.random.default_rng(3).standard_normal((300_000, 4)) + [1e6, 0, 0, 0]
        np.save(self.dir / "x.npy", x)
        cases = {
            "cov(x, rowvar=false)": np.cov(x.T),
            "corrcoef(x.T)": np.corrcoef(x.T),
            "lstsq(x[:, 1:], x[:, 0] - 1e6)[0]": np.linalg.lstsq(x[:, 1:], x[:, 0] - 1e6, None)[0],
            "polyfit(x[:, 1], x[:, 2], 3)": np.polyfit(x[:, 1], x[:, 2], 3),
            "svdvals(x[:, 1:].T)": np.linalg.svd(x[:, 1:], compute_uv=False),
            "min(cdist(x, x[:3]), axis=1)": np.linalg.norm(x[:, None] - x[:3], axis=2).min(1),
            "norm(x, axis=0)": np.linalg.norm(x, axis=0),
        }
        for program, want in cases.items():
            with self.subTest(program):
                got = np.load(io.BytesIO(self.output(program, "x.npy", "--memory", "2M")))
                np.testing.assert_allclose(got, want, 1e-8)
