"""Sorting, selection and sets against NumPy, at sizes on both sides of each change of method."""

import io

import numpy as np
from harness import TnsCase, instruction_sets

METHODS = """linear lower higher nearest midpoint inverted_cdf averaged_inverted_cdf
closest_observation interpolated_inverted_cdf hazen weibull median_unbiased normal_unbiased"""
RANDOM = np.random.default_rng(7)


def awkward(dtype, shape):
    """Values of every size, many of them equal, with the ends of the type among them."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return RANDOM.random(shape) < 0.5
    if dtype.kind == "c":
        x = np.empty(shape, dtype)
        x.real, x.imag = RANDOM.choice([0, 1, -2, np.nan], (2, *x.shape))
        return x
    if dtype.kind == "f":
        info = np.finfo(dtype)
        x = RANDOM.standard_normal(shape).astype(dtype)
        ends = [0, -0.0, np.nan, -np.nan, np.inf, -np.inf, info.smallest_subnormal, 1, 1 + info.eps]
    else:
        info = np.iinfo(dtype)
        x = RANDOM.integers(info.min, info.max, shape, dtype)
        ends = [info.min, info.max, info.max - 1, 0, 1, 2]
    return np.where(RANDOM.random(shape) < 0.3, RANDOM.choice(np.array(ends, dtype), shape), x)


def greatest_first(x):
    return x.shape[-1] - 1 - np.argsort(x[..., ::-1], kind="stable")[..., ::-1]


def descending(x):
    return np.argsort(-x if x.dtype.kind == "f" else ~x, kind="stable")


class OrderCase(TnsCase):
    """Collects expressions, so that one process can compute them all."""

    def setUp(self):
        super().setUp()
        self.inputs, self.cases = {}, []

    def given(self, x):
        self.inputs[f"a{len(self.inputs)}"] = x
        return f"x.a{len(self.inputs) - 1}"

    def expect(self, expression, wanted, rtol=0):
        self.cases.append((expression, np.asarray(wanted), rtol))

    def expect_order(self, x):
        a, n = self.given(x), x.shape[-1]
        order, ordered = np.argsort(x, kind="stable"), np.sort(x, kind="stable")
        self.expect(f"argsort({a})", order)
        self.expect(f"sort({a})", ordered)
        self.expect(
            f"partition({a}, ({n // 3}, -1))[..., [{n // 3}, -1]]", ordered[..., [n // 3, -1]]
        )
        self.expect(f"topk({a}, {min(n, 7)}, largest=false)[0]", ordered[..., :7])
        self.expect(f"topk({a}, {n // 9})[1]", greatest_first(x)[..., : n // 9])

    def check(self, *options, isas=("",)):
        np.savez(self.dir / "in.npz", **self.inputs)
        program = "(" + "".join(f"{expression},\n" for expression, _, _ in self.cases) + ")"
        for isa in isas:
            results = io.BytesIO(self.output(*options, program, "in.npz", env={"TNS_ISA": isa}))
            for expression, wanted, rtol in self.cases:
                got, at = np.load(results), f"{expression} of {wanted.dtype}{wanted.shape} {isa}"
                self.assertEqual((got.dtype, got.shape), (wanted.dtype, wanted.shape), at)
                if rtol:
                    np.testing.assert_allclose(got, wanted, rtol, rtol, err_msg=at)
                elif not np.array_equal(got, wanted, equal_nan=True):
                    np.testing.assert_array_equal(got, wanted, at)


class Sorting(OrderCase):
    def test_each_size_of_network_on_each_instruction_set(self):
        for dtype in "f4", "i8":
            for n in 1, 3, 8, 15, 17, 33, 64, 100, 129, 256, 257, 1500:
                self.expect_order(awkward(dtype, (3, n)))
            table, queries = np.sort(awkward(dtype, 99)), awkward(dtype, 70)
            for side in "left", "right":
                self.expect(
                    f"searchsorted({self.given(table)}, {self.given(queries)}, '{side}')",
                    np.searchsorted(table, queries, side),
                )
        for dtype in "?", "i1", "u1", "i2", "u2", "f2", "i4", "u4", "u8", "f8":
            self.expect_order(awkward(dtype, (2, 400)))
        self.check(isas=instruction_sets())

    def test_long_lines(self):
        n = 66001
        for dtype in "u1", "f2", "f4", "f8", "u8":
            self.expect_order(awkward(dtype, n))
        self.expect_order(np.minimum(np.arange(n), np.arange(n)[::-1]).astype("i4"))
        x = RANDOM.integers(0, 50000, 530000, "i4")
        self.expect(f"topk({self.given(x)}, 30, largest=false)[1]", np.lexsort([x])[:30])
        self.expect("topk(arange(70000), 30000)[1]", np.arange(70000)[:-30001:-1])
        self.check()

    def test_zeros_keep_their_order(self):
        for n in 50, 70000:
            x = RANDOM.choice(np.float32([0, -0.0, 1, -1]), n)
            self.expect(f"signbit(sort({self.given(x)}))", np.signbit(np.sort(x, kind="stable")))
            self.expect(
                f"signbit(sort({self.given(x)}, descending=true))", np.signbit(x[descending(x)])
            )
        self.check()

    def test_layouts_and_senses(self):
        for dtype in "u1", "f2", "f4", "i8":
            x = awkward(dtype, (5, 300, 19))
            a = self.given(x)
            for view, text in (x, a), (x[::-2, 1:, ::3].T, f"{a}[::-2, 1:, ::3].T"):
                for axis in 0, 1, None:
                    self.expect(f"argsort({text}, {axis})", np.argsort(view, axis, "stable"))
                    self.expect(f"sort({text}, {axis})", np.sort(view, axis))
            self.expect(f"argsort({a}, descending=true)", descending(x))
            self.expect(f"sort({a}, descending=true)", np.take_along_axis(x, descending(x), -1))
            self.expect(
                f"topk({a}, 3, 1)[1]", greatest_first(x.swapaxes(1, 2))[..., :3].swapaxes(1, 2)
            )
        z = awkward("c8", (3, 40))
        self.expect(f"argsort({self.given(z)})", np.argsort(z, kind="stable"))
        for side in "left", "right":
            a = self.given(z)
            self.expect(
                f"searchsorted(sort({a}[0]), {a}, '{side}')",
                np.searchsorted(np.sort(z[0]), z, side),
            )
        self.expect("searchsorted([[1, 3], [2, 4]], [[3], [1]])", [[1], [0]])
        self.expect("searchsorted([5, 1, 3], [4], sorter=[1, 2, 0])", [2])
        self.expect("searchsorted(arange(999), [7])", [7])
        self.expect("f32(sort(f8e4m3([2, nan, -1])))", np.float32([-1, 2, np.nan]))
        self.expect("f32(topk(bf16([2, -3, -1]), 3)[0])", np.float32([2, -1, -3]))
        self.expect("[sort([2.0])[0], median([3]), mode([4.0])]", [2.0, 3, 4])
        self.check()

    def test_refusals(self):
        for program, pattern in [
            ("topk([1, 2], 3)", "topk: cannot take 3 of 2"),
            ("topk([1j], 1)", "topk: it is not defined for c128"),
            ("partition([1, 2], -3)", "partition: kth -3"),
            ("percentile([1, 2], [5, nan])", "percentile: q must lie from 0 to 100"),
            ("quantile([1, 2], 1, method='cubic')", "quantile: method must be"),
            ("mode(zeros(2, 0), 1)", r"mode: f64\[2, 0\] has no elements"),
            ("searchsorted(eye(2), [1])", "searchsorted: .* only along the last axis"),
        ]:
            self.refuses(pattern, program)


class Statistics(OrderCase):
    def test_quantiles(self):
        x, q = RANDOM.standard_normal((4, 9, 40)), [0, 0.125, 0.37, 0.5, 1]
        holes = np.where((RANDOM.random(x.shape) < 0.1) & (np.arange(9) > 3)[:, None], np.nan, x)
        a, h = self.given(x), self.given(holes)
        for method in METHODS.split():
            self.expect(
                f"quantile({a}, {q}, 2, '{method}')", np.quantile(x, q, 2, method=method), 1e-13
            )
        for axis in None, 2, (2, 0):
            for f in "median", "nanmedian":
                self.expect(
                    f"{f}({h}, {axis}, keepdims=true)", getattr(np, f)(holes, axis, keepdims=True)
                )
            self.expect(
                f"nanpercentile({h}, [5, 60], {axis})",
                np.nanpercentile(holes, [5, 60], axis),
                1e-13,
            )
        self.expect("grad(fn(q) = quantile([1, 9, 3], q))(0.6)", 12.0)
        long = RANDOM.standard_normal(70000, "f4")
        a = self.given(long)
        self.expect(f"median({a})", np.median(long))
        self.expect(f"median(concat(({a}, f32([nan]))))", np.float32(np.nan))
        self.expect(
            f"percentile({a}, arange(101), method='lower')",
            np.percentile(long, np.arange(101), method="lower"),
        )
        self.expect(f"percentile({a}, [0, 100])", np.float64([long.min(), long.max()]))
        self.expect("quantile([2 ** 60 + 1, 3], [0, 1])", [3, 2**60 + 1])
        self.expect(f"partition({a}, arange(40))[:40]", np.sort(long)[:40])
        pair, many = np.stack([long, long]), np.linspace(0, 1, 200)
        pair[1, 9] = np.nan
        for f in "quantile", "nanquantile":
            wanted = getattr(np, f)(pair, many, 1).astype("f8")
            self.expect(f"{f}({self.given(pair)}, {self.given(many)}, 1)", wanted, 1e-6)
        self.expect("[median(zeros(0)), nanmedian([nan]), quantile(zeros(0), 0.5)]", [np.nan] * 3)
        self.expect(
            "stack(median([[4, 1, 4, 9], [2, nan, 0, nan]], 1, return_index=true))",
            [[4, np.nan], [0, 1]],
        )
        self.check()

    def test_where_other_libraries_err(self):
        self.expect("percentile([1, 2, inf], [60, 90, 100])", [np.inf, np.inf, np.inf])
        self.expect("[median([1e308, 1e308]), quantile([-1e308, 1e308], 0.5)]", [1e308, 0])
        self.check()

    def test_sets(self):
        options = "return_index=true, return_inverse=true, return_counts=true"
        table = RANDOM.integers(0, 2, (30, 2, 2))
        for x, axis in (awkward("f4", 90), None), (table, 0), (table.T, 2), (table[:0, 0, 0], None):
            for i, wanted in enumerate(np.unique(x, True, True, True, axis)):
                self.expect(f"unique({self.given(x)}, {options}, axis={axis})[{i}]", wanted)
        self.expect("unique([nan, 1, nan], equal_nan=false)", [1, np.nan, np.nan])
        for dtype in "i1", "i8", "u8", "f4":
            x = awkward(dtype, (2, 60))
            for choices in x[0, :3], x[0], np.arange(40).astype(dtype):
                self.expect(f"isin({self.given(x)}, {self.given(choices)})", np.isin(x, choices))
        self.expect(
            "isin([2 ** 60 + 1, 2 ** 60, -1], u64(arange(20) * 2) + 2 ** 60)", [False, True, False]
        )
        self.expect(
            "stack(mode([[5, 2, 5, 2, 7], [1, 3, 3, 0, 3]], 1, return_index=true))",
            [[2, 3], [3, 4]],
        )
        self.check()


class SmallBudgets(OrderCase):
    def test_lines_larger_than_memory(self):
        for x in (
            awkward("f4", 20000),
            awkward("i8", (2, 9000)),
            awkward("u1", 40000),
            np.arange(9000),
        ):
            self.expect_order(x)
            self.expect(f"argsort({self.given(x)}, descending=true)", descending(x))
            self.expect(f"nanmedian({self.given(x)} / 4, -1)", np.nanmedian(x / 4, -1))
        x, q = RANDOM.standard_normal((9000, 3)), [0, 0.3, 0.5, 0.5001, 1]
        x[77, 1] = np.nan
        a = self.given(x)
        self.expect(f"quantile({a}, {q}, 0)", np.quantile(x, q, 0), 1e-13)
        self.expect(f"sort({a}, 0)", np.sort(x, 0))
        self.expect(f"median({a}, 1)", np.median(x, 1))
        self.expect(f"nanmedian({a}.T[::-1], keepdims=true)", np.nanmedian(x, keepdims=True))
        self.expect("quantile(arange(70001), arange(2001) / 2000)", np.arange(2001) * 35.0, 1e-13)
        self.expect(f"topk({a}, 4, 0)[1]", greatest_first(x.T)[:, :4].T)
        self.expect(f"unique(rint({a}[:, 0] * 9))", np.unique(np.rint(x[:, 0] * 9)))
        self.expect(f"searchsorted([-1, 0, 1], {a})", np.searchsorted([-1, 0, 1], x))
        self.check("--memory", "128K")

    def test_pipes(self):
        x = RANDOM.standard_normal((40000, 2))
        np.save(piped := io.BytesIO(), x)
        no_disk = {"TMPDIR": str(self.dir / "missing")}
        for program, wanted, env in [
            ("topk(ravel(x), 5)[1]", greatest_first(x.ravel())[:5], no_disk),
            ("topk(abs(x), 5, 0)[0]", np.sort(abs(x), 0)[:-6:-1], no_disk),
            ("median(x)", np.median(x), {}),
            ("sort(x, none)", np.sort(x, None), {}),
        ]:
            got = self.output(
                "--memory", "256K", "--to", "npy", program, stdin=piped.getvalue(), env=env
            )
            np.testing.assert_array_equal(np.load(io.BytesIO(got)), wanted, program)
        self.refuses(
            "cannot sort .* temporary file",
            "--memory",
            "256K",
            "sort(x, none)",
            stdin=piped.getvalue(),
            env=no_disk,
        )
