"""Factorisations and solves against NumPy, at sizes on both sides of each change of algorithm."""

import io

import numpy as np
from harness import ROOT, TnsCase, instruction_sets

# Lanes, LAPACK alone, condensing, and several panels and strips.
SQUARE = [(19, 1, 1), (2, 9, 3, 3), (17, 12, 12), (3, 23, 23), (2, 32, 32), (33, 33), (150, 150)]
OBLONG = [(17, 5, 3), (3, 2, 7), (2, 40, 9), (30, 26), (25, 70), (210, 67), (1400, 3)]


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def same(a):
    return a


def identity(a):
    return np.broadcast_to(np.eye(a.shape[-1]), a.shape[:-2] + 2 * a.shape[-1:])


def series(a):
    term = total = identity(a)
    for i in range(1, 60):
        term = term @ a / i
        total = total + term
    return total


def spectrum(a):
    return np.linalg.svd(a, compute_uv=False)


def gram(a):
    return a @ adjoint(a)


OF_ANY = {
    "(fn(p, l, u) = p @ tril(l) @ triu(u))(*lu(a))": same,
    "(fn(p, l, u) = take_along_axis(l, p[..., none], -2) @ u)(*lu(a, p_indices=true))": same,
    "qr(a)[0]": lambda a: np.linalg.qr(a)[0],
    'qr(a, "r")': lambda a: np.linalg.qr(a)[1],
    "svdvals(a)": spectrum,
    "svdvals(a * far) / far": spectrum,
    "svdvals(a / far) * far": spectrum,
    "(fn(u, s, vh) = u * s[..., none, :] @ vh)(*svd(a, false))": same,
    "pinv(a)": np.linalg.pinv,
    "lstsq(a, cos(a[..., :2]))[0]": lambda a: np.linalg.pinv(a) @ np.cos(a[..., :2]),
    "pinv(a[..., :1] * a[..., :1, :], 1e-4)": lambda a: np.linalg.pinv(
        a[..., :1] * a[..., :1, :], 1e-4
    ),
}
OF_SHORT = {
    'gram(qr(a, "complete")[0])': lambda a: identity(gram(a)),
    'matmul(*qr(a, "complete"))': same,
    "gram(svd(a)[0])": lambda a: identity(gram(a)),
    "gram(svd(a)[2])": identity,
}
OF_SQUARE = {
    "inv(a)": np.linalg.inv,
    "inv(a[..., ::-1, :].mT)": lambda a: np.linalg.inv(a[..., ::-1, :].swapaxes(-1, -2)),
    "solve(a[..., ::-1], sin(a[..., :3]))": lambda a: np.linalg.solve(
        a[..., ::-1], np.sin(a[..., :3])
    ),
    "solve_triangular(a, a, true)": lambda a: np.linalg.solve(np.triu(a), a),
    "solve_triangular(a, a, false, false)": lambda a: a @ np.linalg.inv(np.tril(a)),
    "det(a[..., ::-1] / 3)": lambda a: np.linalg.det(a[..., ::-1] / 3),
    "slogdet(a[..., ::-1])[0]": lambda a: np.linalg.slogdet(a[..., ::-1])[0],
    "cholesky(tril(gram(a)))": lambda a: np.linalg.cholesky(gram(a)),
    "cholesky_inverse(cholesky(gram(a), true), true)": lambda a: np.linalg.inv(gram(a)),
    'eigvalsh(triu(gram(a)), "U")': lambda a: np.linalg.eigvalsh(gram(a)),
    "(fn(w, v) = v * w[..., none, :] @ conj(v.mT))(*eigh(gram(a)))": gram,
    "matrix_exp(a)": series,
}
OF_SMALL_SQUARE = {"(fn(w, v) = a @ v / w[..., none, :] - v + 1)(*eig(a))": np.ones_like}


class Factorisations(TnsCase):
    def matrices(self, shape, dtype):
        """Well conditioned."""
        random = np.random.default_rng(sum(shape))
        a = random.standard_normal(shape) + 1j * random.standard_normal(shape)
        a = a / np.sqrt(4 * max(shape[-2:])) + 3 * np.eye(*shape[-2:])
        return (a if np.dtype(dtype).kind == "c" else a.real).astype(dtype)

    def check(self, dtype, shapes, *options, env=None):
        arrays = {f"a{i}": self.matrices(shape, dtype) for i, shape in enumerate(shapes)}
        np.savez(self.dir / "a.npz", **arrays)
        is_single = np.finfo(dtype).bits == 32
        cases = []
        for name, a in arrays.items():
            m, n = a.shape[-2:]
            forms = OF_ANY | (OF_SHORT if m < 999 else {}) | (OF_SQUARE if m == n else {})
            forms |= OF_SMALL_SQUARE if m == n < 99 else {}
            cases += [(name, form, rule) for form, rule in forms.items()]
        fields = (f"r{i}: (fn(a) = {form})(x.{name})" for i, (name, form, _) in enumerate(cases))
        program = f"far = {1e30 if is_single else 1e300}; fn gram(a) = a @ conj(a.mT)\n"
        program += f"{{{', '.join(fields)}}}"
        found = np.load(io.BytesIO(self.output(program, "a.npz", *options, env=env)))
        for i, (name, form, rule) in enumerate(cases):
            with self.subTest(form, shape=arrays[name].shape, dtype=dtype, env=env):
                got, want = found[f"r{i}"], rule(arrays[name].astype(np.result_type(dtype, "f8")))
                self.assertEqual(
                    (got.shape, np.finfo(got.dtype).bits), (want.shape, 64 >> is_single)
                )
                error = np.abs(got - want).max() / np.abs(want).max()
                self.assertLess(error, 3e-5 if is_single else 1e-12)

    def test_each_type(self):
        for dtype in "f4", "f8", "c8", "c16":
            self.check(dtype, SQUARE + OBLONG if dtype == "f8" else SQUARE[:-1] + OBLONG[:-1])

    def test_each_instruction_set(self):
        for isa in instruction_sets()[:-1]:
            for dtype in "f4", "f8":
                self.check(dtype, [*SQUARE[1:3], (37, 37), OBLONG[0]], env={"TNS_ISA": isa})

    def test_threads_change_no_bit(self):
        program = """a = rint(4 * randn(230, 230)); s = a @ a.T + eye(230); c = randn(3000, 4, 4)
            results = (inv(a), cholesky(s), *qr(a), *eigh(s), svdvals(a), inv(c), det(c))
            concat(map(ravel, results))"""
        self.assertEqual(*(self.output("--seed", 1, f"-j{n}", program) for n in (1, 3)))

    def test_a_failure_is_placed_in_the_whole_batch(self):
        a = np.tile(np.eye(3), (2, 30000, 1, 1))
        a[1, 20000:] = 0
        np.save(self.dir / "a.npy", a)
        for budget in "1G", "1M":
            pattern = r"error: inv: matrix \[1, 20000\] of the batch is singular"
            self.refuses(pattern, "inv(x)", "-o", "b.npy", "a.npy", "--memory", budget)

    def test_a_long_batch_of_right_sides_is_streamed(self):
        program = "sum(solve(2 * eye(3), ones(10 ** 6, 3, 1))) == 1.5e6"
        self.output("--test", program, "--memory", "16M")

    def test_without_openblas(self):
        for name in "libopenblas.so.0", "libopenblas.so":
            (self.dir / name).touch()
        pattern = "eigh: it needs OpenBLAS(?s:.*)libopenblas0"
        self.refuses(pattern, "eigh(eye(2))[1]", env={"LD_LIBRARY_PATH": str(self.dir)})

    def test_workspaces_count_against_the_budget(self):
        self.refuses("svd: out of memory", "svd(randn(900, 900))[1]", "--memory", "40M")

    def test_with_threads_lent_to_lapack(self):
        program = """a = randn(400, 400, dtype=f32); a = a + a.T; w, v = eigh(a)
            max(abs(v * w @ v.T - a)) < 1e-3"""
        self.output("--test", "-j2", "--seed", 1, program)

    def test_the_examples_refuse_what_is_no_table(self):
        for script, table in ("pca", np.ones((1, 3))), ("least_squares", np.eye(3) * 1j):
            np.save(self.dir / "a.npy", table)
            self.refuses("x must be a matrix", ROOT / f"scripts/examples/{script}.tns", "a.npy")
