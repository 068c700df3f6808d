"""Moves that have paths of their own on large or long arrays give what NumPy gives."""

import numpy as np
from harness import TnsCase, instruction_sets

RANDOM = np.random.default_rng(1)
NAMES = vars(np) | dict(none=None, copy=np.ascontiguousarray, max=np.max)


def integers(*shape, dtype="i4", low=0, high=100):
    return RANDOM.integers(low, high, shape).astype(dtype)


class LargeMoves(TnsCase):
    def agree(self, expressions, arrays, *options, env=None, wrap="{}"):
        np.savez(self.dir / "in.npz", **arrays)
        names = "; ".join(f"{name} = eval(copy(x.{name}))" for name in arrays)
        work = ", ".join(f"r{i}: eval({wrap.format(e)})" for i, e in enumerate(expressions))
        self.output(f"{names}; {{{work}}}", "in.npz", "-o", "out.npz", *options, env=env)
        with np.load(self.dir / "out.npz") as results:
            for i, expression in enumerate(expressions):
                got, want = results[f"r{i}"], eval(expression, NAMES | arrays)
                self.assertTrue(np.array_equal(got, want), f"{expression} {options} {env}")

    def test_maps_read_the_parts_of_a_concatenation(self):
        arrays = dict(a=integers(261, 523), b=integers(261, 523), v=integers(523))
        expressions = [
            "a + roll(a, 1, 0) + roll(a, -1, 0) - roll(a, 1, 1) - roll(a, -200, 1)",
            "roll(a * b, 7, 1) * v + arange(261)[:, none]",
            "roll(a, 3, 0) + roll(b, 3, 0) + roll(a, 4, 0)",
            " + ".join(f"roll(a, {k}, {k % 2})" for k in range(1, 9)),
            "roll(a.T, 5, 1) - b.T",
            "roll(a, (2, 3), (0, 1)) + a",
            "concatenate((a[:0], a[:100][::-1], b[100:]), 0) - a",
            "concatenate((a[:, :1] * 0, a[:, 1:-1], b[:, :1] + 1), 1) * 2",
            "roll(a, 1, 1) - max(a, axis=1, keepdims=True)",
            "sum(roll(a, 1, 0) * a, axis=1)",
        ]
        self.agree(expressions, arrays)
        self.agree(expressions, arrays, "--memory", "3M")
        self.agree(expressions, arrays, wrap="compile(fn(a, b) = {})(a, b)")

    def test_a_roll_is_not_stored(self):
        program = "a = eval(rand(300, 600)); eval(a + roll(a, 1, 1)); 0"
        self.assertNotIn(b"concat", self.tns("--explain", program).stderr)
        self.assertIn(b"concat", self.tns("--explain", program.replace("300", "3")).stderr)

    def test_a_roll_is_not_overwritten_while_it_is_read(self):
        start = "a = eval(arange(200_000)); "
        want = np.arange(200_000) + np.roll(np.arange(200_000), 70_000)
        for change in "a = a + roll(a, 70_000)", "a[:] = a + roll(a, 70_000)":
            self.output(f"{start}{change}; eval(a)", "-o", "out.npy")
            self.assertTrue(np.array_equal(np.load(self.dir / "out.npy"), want), change)

    def test_short_records_and_widening(self):
        arrays, expressions = {}, []
        for dtype in "u1", "i1", "u2", "i2", "i4", "f8", "c16":
            for fields in 2, 3, 4, 7:
                a = f"{dtype}_{fields}"
                arrays[a] = integers(131, fields, dtype=dtype, low=-128, high=128)
                expressions += [f"copy({a}.T)", f"sum({a}, axis=1)", f"{a} - {a}[0]"]
                expressions += [f"{a} - {a}[:, :1]", f"stack(({a}[:, 0], {a}[:, 1]), 1)"]
            expressions += [f"{a} * f", f"{a} * d", f"{a} * i", f"({a} != 3) * f"]
        arrays.update(f=np.ones(7, "f4"), d=np.ones(7), i=np.ones(7, "i4"))
        for isa in instruction_sets():
            self.agree(expressions, arrays, env={"TNS_ISA": isa})

    def test_a_transposed_array_is_folded_in_its_own_order(self):
        arrays, expressions = {}, []
        for dtype in "u1", "i2", "i4", "i8":
            a = f"a{dtype}"
            arrays[a] = integers(3, 301, 77, dtype=dtype)
            for view in f"{a}[1].T", f"swapaxes({a}, 1, 2)", f"{a}.T", f"{a}[0, :37, :19].T":
                expressions += [
                    f"copy({view})",
                    f"sum({view} * w[:{view}.size].reshape({view}.shape))",
                ]
        self.agree(expressions, arrays | dict(w=integers(3 * 301 * 77, dtype="i8")))

    def test_elements_are_picked_from_short_lines(self):
        arrays = dict(i=integers(70, 301, dtype="i8", low=-90, high=90))
        expressions = []
        for dtype in "u1", "i2", "f4", "f8", "c16":
            arrays[f"a{dtype}"] = integers(70, 90, dtype=dtype)
            a = f"a{dtype}"
            expressions += [
                f"take_along_axis({a}, i, 1)",
                f"{a}[3][i]",
                f"{a}[::-1][i[:, :1] % 70, i]",
            ]
            expressions += [f"{a}.T[i, i[:, :1] % 70]", f"{a}[:, ::2][i[:, :1] % 70, i % 45]"]
        self.agree(expressions, arrays)
        start = "a = eval(rand(4, 90)); i = zeros(4, 100, i64); j = zeros(4, 1, i64); "
        for stray in "i[2, 99] = 90", "i[3, 5] = -91", "j[1] = 4":
            self.refuses("index .* is out of range", f"{start}{stray}; a[j, i]")

    def test_sorted_queries_search_a_stretch(self):
        arrays, expressions = {}, []
        for dtype in "i1", "i4", "f8":
            table, queries = np.sort(integers(300, dtype=dtype)), integers(9000, low=-50, high=128)
            arrays.update({f"t{dtype}": table, f"q{dtype}": np.sort(queries).astype(dtype)})
            for side in "left", "right":
                expressions.append(f"searchsorted(t{dtype}, q{dtype}, side='{side}')")
        arrays["qf8"][-1500:] = arrays["tf8"][-2:] = np.nan
        self.agree(expressions, arrays)

    def test_products_with_a_long_inner_axis_and_a_small_result(self):
        arrays = dict(a=integers(9, 9001, dtype="f4", high=9), b=integers(9001, 5, dtype="f4"))
        self.agree(["a @ b", "a @ a.T", "b.T @ a.T", "a[:2, :600] @ b[:600]"], arrays)
