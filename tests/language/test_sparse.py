"""Sparse matrices against dense NumPy. The numbers are small and whole, so every sum is exact."""

import io

import numpy as np
from harness import TnsCase

FORMATS = "csr", "csc", "coo"


def holes(random, shape, share):
    return random.integers(-3, 4, shape) * (random.random(shape) < share)


class Arithmetic(TnsCase):
    def check(self, inputs, cases, *options):
        """Each case is an expression, and the array that it must give."""
        np.savez(self.dir / "in.npz", **inputs)
        names = [f"{name} = x.{name}" for name in inputs]
        lines = [f"r += (eval(dense({expression})),)" for expression, _ in cases]
        self.output("\n".join([*names, "r = ()", *lines, "r"]), "in.npz", "-o", "out.npz", *options)
        with np.load(self.dir / "out.npz") as results:
            for got, (expression, want) in zip(results.values(), cases, strict=True):
                self.assertEqual((got.dtype, got.shape), (want.dtype, want.shape), expression)
                np.testing.assert_array_equal(got, want, expression)

    def test_every_operation_in_every_format(self):
        random = np.random.default_rng(1)
        inputs, cases = {}, []
        kinds = [("f4", 5, 7, 0.5), ("f8", 3000, 4, 0.01), ("c8", 9, 70, 0.9), ("c16", 1, 1, 1),
                 ("i1", 6, 5, 0.5), ("u2", 4, 3000, 0.01), ("f2", 3, 4, 0.6), ("?", 5, 5, 0.5),
                 ("f4", 0, 3, 1), ("f8", 3, 0, 1), ("i8", 4, 4, 0)]  # fmt: skip
        for n, (dtype, rows, columns, share) in enumerate(kinds):
            shapes = (rows, columns), (rows, columns), (columns, 6), (2, columns, 63)
            a, b, c, d = arrays = [
                (holes(random, shape, share) * (1 + 2j if "c" in dtype else 1)).astype(dtype)
                for shape in shapes
            ]
            inputs.update({f"{name}{n}": x for name, x in zip("abcd", arrays)})
            for i, form in enumerate(FORMATS):
                s, other = f"sparse(a{n}, '{form}')", FORMATS[(i + n) % 3]
                cases += [
                    (f"sparse({s}.T, '{other}')", a.T),
                    (f"{s} @ d{n}", a @ d),
                    (f"{s} @ c{n}[::-1, 1]", a @ c[::-1, 1]),
                    (f"b{n}.T[:2] @ {s}", b.T[:2] @ a),
                    (f"{s} @ sparse(c{n}, '{other}')", a @ c),
                    (f"{s} + sparse(b{n}, '{other}')", a + b),
                    (f"{s} * b{n}[:, :1] * 2", a * b[:, :1] * 2),
                    (f"b{n} * {s} + b{n}", b * a + b),
                    (f"sum({s}, axis=0)", a.sum(0)),
                    (f"sum({s}, axis=-1, keepdims=true)", a.sum(1, keepdims=True)),
                    (f"sum({s})", a.sum()),
                ]
                if dtype != "?":
                    difference = f"{s} - sparse(b{n})"
                    cases += [(difference, a - b), (f"nnz({difference})", (a != b).sum())]
        self.check(inputs, cases)

    def test_entries_in_any_order_add_up(self):
        random = np.random.default_rng(2)
        rows, cols = random.integers(0, (20, 30), (500, 2)).T
        values, want = random.integers(1, 9, 500), np.zeros((20, 30), np.int64)
        np.add.at(want, (rows, cols), values)
        order = np.argsort(rows, kind="stable")
        indptr = np.searchsorted(rows[order], np.arange(21))
        inputs = {"i": rows.astype("u1"), "j": cols, "v": values, "p": indptr, "o": order}
        vast = "s = coo(i64(i) << 50, j << 50, v, (2 ** 60, 2 ** 60))"
        shrunk = "(fn(s) = coo(s.row >> 50, s.col >> 50, s.data, {}))((fn() {{ {}; {} }})())"
        self.check(inputs, [
            ("coo(i, j, v, (20, 30))", want),
            ("csr(p, j[o], v[o], (20, 30))", want),
            ("csc(p, j[o], v[o], (30, 20))", want.T),
            ("nnz(coo(i, j, v, (20, 30)))", (want != 0).sum()),
            (shrunk.format((20, 20), vast, "sparse(s, 'csc') @ s.T"), want @ want.T),
            (shrunk.format((30, 30), vast, "s.T @ (s + s)"), 2 * want.T @ want),
            ("coo(i, j << 50, v, (20, 2 ** 55)) @ broadcast_to(v[:1], 2 ** 55)",
             values[0] * want.sum(1)),
            ("sum(coo(j << 50, i, v, (2 ** 55, 20)), axis=0)", want.sum(1)),
        ])  # fmt: skip

    def test_threads_change_no_bit(self):
        """Tall and wide results are spread in strips, and short ones in layers."""
        program = """
            seed(1); n = 300000; r = ()
            for rows, band in ((100, 100), (5000, 9), (200000, 200000)) {
                j = randint(0, 5000, n); i = (j + randint(0, band, n)) % rows; v = randn(n)
                s = sparse(coo(i, j, v, (rows, 5000)), "csc"); t = sparse(s)
                for a in (randn(5000, 1), randn(5000, 3)) {
                    want = scatter_nd(zeros(rows, a.shape[1]), i[:, none], v[:, none] * a[j], "sum")
                    assert(allclose(s @ a, want) and allclose(t @ a, want))
                    r += (ravel(s @ a), ravel(t @ a))
                }
            }
            u = coo(randint(0, n, n), randint(0, n, n), v, (n, n)); a = randn(n); w = u @ u + u
            assert(allclose(w @ a, u @ (u @ a + a)))
            concat((*r, w.data))"""
        self.assertEqual(self.output(program, "-j1"), self.output(program, "-j3"))


def npz(**members):
    out = io.BytesIO()
    np.savez_compressed(out, **members)
    return out.getvalue()


MATRIX = np.array([[0, 2, 0, 0], [3, 0, 0, 4]], "f4")
CSR = {"format": b"csr", "indptr": [0, 1, 3], "indices": [1, 3, 0], "data": np.float32([2, 4, 3])}
COO = {"format": "coo", "row": [1, 0, 1, 1], "col": [3, 1, 0, 3], "data": np.float32([1, 2, 3, 3])}
BSR = {"format": b"bsr", "indptr": [0, 2], "indices": [1, 0],
       "data": np.stack([MATRIX[:, 2:], MATRIX[:, :2]])}  # fmt: skip
DIA = {"format": b"dia", "offsets": [2, -1, 1],
       "data": np.float32([[9, 9, 0, 4, 9], [3, 9, 9, 9, 9], [9, 2, 0, 9, 9]])}  # fmt: skip


class Files(TnsCase):
    def test_scipys_layouts_are_read(self):
        coords = {"format": b"coo", "coords": [COO["row"], COO["col"]], "data": COO["data"]}
        for members in CSR, COO, BSR, DIA, coords:
            file = npz(shape=(2, 4), **members)
            got = np.load(io.BytesIO(self.output("dense(x)", stdin=file)))
            np.testing.assert_array_equal(got, MATRIX, members["format"])
            self.assertEqual(self.text("--check", "x @ ones(4, f32)", stdin=file), "f32[2]\n")

    def test_scipys_layouts_are_written(self):
        places = {
            "csr": {"indices": [1, 0, 3], "indptr": [0, 1, 3]},
            "csc": {"indices": [1, 0, 1], "indptr": [0, 1, 2, 2, 3]},
            "coo": {"row": [0, 1, 1], "col": [1, 0, 3]},
        }
        for form, wanted in places.items():
            piped = self.output(f"sparse({MATRIX.tolist()}, '{form}')")
            self.output("x", "-o", "s.npz", stdin=piped)
            with np.load(self.dir / "s.npz") as file:
                got = {name: member.tolist() for name, member in file.items()}
            data = [3, 2, 4] if form == "csc" else [2, 3, 4]
            common = {"format": form.encode(), "shape": [2, 4], "data": data, "_is_array": True}
            self.assertEqual(got, {**common, **wanted})

    def test_summary_and_text(self):
        (self.dir / "s.npz").write_bytes(npz(shape=(2, 4), **CSR))
        self.assertRegex(self.text("s.npz"), r"s.npz +f32 +\[2, 4\] +3 +12 B +2 +4 +3 .*\(csr: ")
        self.assertEqual(self.text("s.npz", "-t"), "0 1 2.0\n1 0 3.0\n1 3 4.0\n")
        self.assertEqual(self.text("load('s.npz', dtype=i8).dtype"), "i8\n")
        self.refuses("only alone.*\n(.*\n)*.*dense", "s.npz", "-o", "s.csv")

    def test_members_that_only_look_sparse_are_a_record(self):
        file = npz(shape=(2, 4), **{**CSR, "format": 7})
        self.assertEqual(self.text("x.format", stdin=file), "7\n")

    def test_bad_files(self):
        for members, change, cause in [
            (CSR, {"indices": [1, 4, 0]}, "column index 4 is out of range for 4 columns"),
            (CSR, {"indptr": [0, 4, 3]}, "indptr must not fall"),
            (CSR, {"indptr": [0, 1, 2**40]}, "indptr must run from 0 to 3"),
            (CSR, {"shape": (2**50, 4)}, "indptr must have"),
            (CSR, {"shape": (2, 4, 1)}, "rank 3"),
            (CSR, {"data": [1, 2]}, "3 indices need as many values"),
            (CSR, {"format": b"lil"}, "format must be one of"),
            (CSR, {"format": b"coo"}, "has no 'row'"),
            (COO, {"row": [1, 0, -1, 1]}, "row index -1 is out of range"),
            (COO, {"col": [0.5, 1, 2, 3]}, "must be integers"),
            (BSR, {"indices": [2, 0]}, "block column index 2"),
            (BSR, {"shape": (3, 4)}, "not blocks that tile"),
            (DIA, {"offsets": [0]}, "a row for each of 1 offsets"),
        ]:
            file = npz(**{"shape": (2, 4), **members, **change})
            self.refuses(f"cannot read standard input: .*{cause}", "x", stdin=file)
