"""Random calls, operators and indexing expressions give what NumPy gives, or fail where it does.

Each case is text that both languages read. Weak promotion, which NumPy 1 lacks, is left to the
transcripts.
"""

import io
import random
import warnings

import numpy as np
from harness import TnsCase

SEED, CASES = 1, 400
REFUSALS = 25  # how many of the cases that NumPy refuses are run; each takes a process

DTYPES = {"bool": np.dtype(bool)} | {
    f"{kind}{8 * size}": np.dtype(f"{kind}{size}")
    for kind, sizes in dict(i=(1, 2, 4, 8), u=(1, 2, 4, 8), f=(2, 4, 8), c=(8, 16)).items()
    for size in sizes
}
ALL = list(DTYPES)
REAL = [name for name in ALL if name[0] != "c"]
INTEGER = [name for name in ALL if name[0] in "iu"]
WIDE_FLOAT = ["f32", "f64"]
NAMES = (
    vars(np)
    | DTYPES
    | dict(true=True, false=False, none=None, min=np.min, max=np.max, round=np.round)
    | dict(sliding_window_view=np.lib.stride_tricks.sliding_window_view)
)


class Dice(random.Random):
    """Makes the parts of a case, and keeps the arrays that they name."""

    def __init__(self, seed):
        super().__init__(seed)
        self.numbers = np.random.default_rng(seed)
        self.arrays = {}

    def pick(self, *choices):
        return self.choice(choices)

    def maybe(self, text):
        return self.pick("", f", {text}")

    def shape(self, least=0):
        rank = self.randint(least, 4)
        return tuple(self.pick(0, 1, 1, *range(2, 6), *range(2, 6), 17) for _ in range(rank))

    def narrower(self, shape):
        """A shape that broadcasts to `shape`."""
        return tuple(self.pick(n, n, 1) for n in shape[self.randint(0, len(shape)) :])

    def name(self, array):
        name = f"a{len(self.arrays)}"
        self.arrays[name] = np.asarray(array)
        return name

    def values(self, shape, dtype, holes):
        """Quarters, so that most arithmetic on them is exact; with `holes`, NaN and infinities."""
        values = self.numbers.integers(0 if dtype[0] in "ub" else -6, 7, shape)
        if dtype[0] == "c":
            values = values + 1j * self.numbers.integers(-6, 7, shape)
        if dtype[0] in "fc":
            values = values / 4
        if dtype[0] == "f" and holes:
            special = self.numbers.choice([np.nan, np.nan, np.inf, -np.inf], shape)
            values = np.where(self.numbers.random(shape) < 0.15, special, values)
        return np.asarray(values % 2 if dtype == "bool" else values).astype(DTYPES[dtype])

    def array(self, shape, dtypes=ALL, holes=False):
        """An array in one of several layouts."""
        dtype, layout = self.choice(dtypes), self.randrange(6) if shape else 0
        if layout == 1:
            return self.name(self.values(shape[::-1], dtype, holes)) + ".T"
        if layout == 2:
            longer = (*shape[:-1], 2 * shape[-1])
            return self.name(self.values(longer, dtype, holes)) + "[..., ::-2]"
        if layout == 3:
            source = self.name(self.values(self.narrower(shape), dtype, holes))
            return f"broadcast_to({source}, {shape})"
        return self.name(self.values(shape, dtype, holes))

    def integers(self, low, high, shape, dtypes=("i64", "i32", "i8")):
        values = self.numbers.integers(low, max(high, low + 1), shape)
        return self.name(np.asarray(values).astype(DTYPES[self.choice(dtypes)]))

    def axis(self, rank):
        return self.randint(-rank, rank - 1) if rank and self.random() < 0.97 else rank + 1

    def axes(self, rank, count=None):
        count = self.randint(0, rank) if count is None else count
        return tuple(self.pick(i, i - rank) for i in self.sample(range(rank), count))

    def some_axes(self, rank):
        return self.pick("none", self.axis(rank), self.axes(rank))

    def slice(self, size):
        start, stop = (self.pick("", "", self.randint(-size - 2, size + 2)) for _ in range(2))
        return f"{start}:{stop}:{self.pick('', '', 2, 3, -1, -2)}"

    def index(self, shape):
        items, axis, joint = [], 0, self.pick((), (1,), (2,), (2,), (3, 2), (0,))
        kinds = ["slice", "slice", "integer", "new", "dots"]
        kinds += self.pick([], ["array"] * 3, ["mask"] * 2, ["array", "mask", "bool"])
        while not items or (axis < len(shape) and self.random() < 0.85):
            kind = self.choice(kinds) if axis < len(shape) else self.pick("new", "dots", "bool")
            size = shape[axis] if axis < len(shape) else 0
            if kind == "dots":
                kinds.remove("dots")
                items.append("...")
                axis += self.randint(0, len(shape) - axis)
            elif kind in ("new", "bool"):
                items.append("none" if kind == "new" else self.pick("true", "true", "false"))
            elif kind == "mask":
                covered = shape[axis : axis + self.randint(1, 3)]
                items.append(self.array(covered, ["bool"]))
                axis += len(covered)
            elif kind == "slice" or size == 0:
                items.append(self.slice(size))
                axis += 1
            else:
                spread = self.narrower(joint) if kind == "array" else None
                position = self.randrange(-size, size)
                items.append(position if spread is None else self.integers(-size, size, spread))
                axis += 1
        return ", ".join(map(str, items))


def indexing(d):
    shape = d.shape()
    return f"{d.array(shape)}[{d.index(shape)}]"


def assigning(d):
    shape, dtype = d.shape(), d.choice(ALL)
    target, index = d.array(shape, [dtype]), d.index(shape)
    place = by_numpy(f"{target}[{index}]", d.arrays)
    value = d.array(d.narrower(() if place is None else place.shape), [dtype])
    return f"v = copy({target}); v[{index}] {d.pick('=', '=', '+=')} {value}; v"


def operators(d):
    shape = d.shape(1)
    ranked = (d.narrower(shape) or (1,) for _ in range(2))  # NumPy 1 promotes rank 0 by value
    forms, dtypes = d.pick(
        ("A+B A*B A==B A!=B logical_and(A,B) logical_xor(A,B) isclose(A,B) where(A,B,A)", ALL),
        ("A-B A/B A<B A>=B A//B A%B maximum(A,B) fmin(A,B) fmod(A,B) clip(A,B,B*B)", REAL),
        ("A&B A|B A^B A>>B A<<B", INTEGER),
        ("nextafter(A,B) logaddexp(A,B) hypot(A,B) copysign(A,B) arctan2(A,B)", WIDE_FLOAT),
        ("round(A,1) nan_to_num(A) angle(A) deg2rad(A) logical_not(A)", WIDE_FLOAT),
    )
    a, b = (d.array(sizes, dtypes, holes=dtypes is not ALL) for sizes in ranked)
    return d.choice(forms.split()).replace("A", a).replace("B", b)


def reductions(d):
    shape = d.shape(1)
    rank, keep = len(shape), d.maybe("keepdims=true")
    axes, axis = f"axis={d.some_axes(rank)}{keep}", f"axis={d.pick('none', d.axis(rank))}"
    mask = d.maybe(f"where={d.array(d.narrower(shape), ['bool'])}")
    x, real = d.array(shape, holes=True), d.array(shape, REAL, holes=True)
    wide = d.array(shape, INTEGER + WIDE_FLOAT + ["c128"], holes=True)
    along = d.randrange(rank)
    weights = d.integers(1, 5, d.pick(shape, (shape[along],)))
    return d.pick(
        f"{d.pick('sum', 'any', 'all')}({x}, {axes}{mask})",
        f"{d.pick('mean', 'var', 'std')}({wide}, {axes}{mask})",
        f"{d.pick('var', 'std', 'nanvar', 'nanstd')}({wide}, {axes}, ddof={d.randint(0, 2)})",
        f"{d.pick('nansum', 'nanmean', 'count_nonzero')}({wide}, {axes})",
        f"{d.pick('min', 'max', 'ptp', 'nanmin', 'nanmax')}({real}, {axes})",
        f"{d.pick('min', 'max')}({real}, {axes}, initial=1{mask})",
        f"{d.pick('argmin', 'argmax')}({real}, {axis}{keep})",
        f"prod({d.array(shape, INTEGER)}, {axes}{mask}{d.maybe('dtype=i16')})",
        f"cumsum({wide}, {axis})",
        f"cumprod({d.array(shape, INTEGER)}, {axis}{d.maybe('dtype=u8')})",
        f"diff({x}, {d.randint(0, 3)}, {d.axis(rank)})",
        f"average({wide}, {along}, {weights}{keep})" if 0 not in shape else x,
    )


def shapes(d):
    shape = d.shape(1)
    x, rank, k = d.array(shape), len(shape), d.randint(-4, 4)
    axis, moved = d.axis(rank), d.axes(rank)
    size = shape[axis] if axis < rank else 1
    sizes = tuple(d.sample(shape, rank))
    small = tuple(d.randint(0, 3) for _ in range(d.randint(1, 3)))
    order = d.pick("", ', order="F"')
    return d.pick(
        f"reshape({x}, {d.pick(sizes, (-1, *sizes[1:]), (-1, 3))}{order})",
        f"ravel({x}{order})",
        f"squeeze({x}, {d.pick('none', axis)})",
        f"expand_dims({x}, {d.pick(axis, d.axes(rank + 2, 2))})",
        f"transpose({x}, axes={d.axes(rank, rank)})",
        f"swapaxes({x}, {axis}, {d.axis(rank)})",
        f"moveaxis({x}, {moved}, {d.axes(rank, len(moved))})",
        f"flip({x}, {d.some_axes(rank)})",
        f"roll({x}, {k}, {d.pick('none', axis, moved or 0)})",
        f"rot90({x}, {k}, {d.axes(rank, min(rank, 2))})",
        f"tile({x}, {small})",
        f"repeat({x}, {d.pick(small[0], d.integers(0, 3, (size,)))}, {axis})",
        f"sliding_window_view({x}, {small[0]}, {axis})",
        f"{d.pick('tril', 'triu', 'diag')}({x}, {k})",
        f"{d.pick('diagonal', 'trace')}({x}, {k}, {axis}, {d.axis(rank)})",
        f"{d.pick('split', 'array_split')}({x}, {d.pick(1, 2, 3, [1, k, 3])}, {axis})[-1]",
        f"take({x}, {d.integers(-size, size, small)}, {axis})" if 0 not in shape else x,
        f"take_along_axis({x}, {d.integers(0, size, shape)}, {axis})",
        f"argwhere({x})",
        f"nonzero({x})[{d.randrange(rank)}]",
    )


def joins(d):
    shape = d.shape(1)
    axis, count = d.randrange(len(shape)), d.randint(1, 3)
    dtypes = d.sample(ALL, 2)  # with three, NumPy's promotion depends on their order
    alike = ", ".join(d.array(shape, dtypes) for _ in range(count))
    unlike = ", ".join(
        d.array((*shape[:axis], d.randint(0, 3), *shape[axis + 1 :]), dtypes) for _ in range(count)
    )
    arrays = d.pick(f"({alike},)", f"[{alike}]", f"({unlike},)", d.array((2, *shape)))
    return d.pick(
        f"concatenate({arrays}, axis={d.pick(axis, axis - len(shape), 'none')})",
        f"stack({arrays}, {d.axis(len(shape) + 1)})",
        f"{d.pick('hstack', 'vstack', 'column_stack')}({arrays})",
    )


def products(d):
    batch, (m, k, n) = d.shape()[:2], (d.pick(0, 1, 2, 3, 5, 9) for _ in range(3))
    a = d.array(d.pick((k,), (*d.narrower(batch), m, k)))
    b = d.array(d.pick((k,), (*d.narrower(batch), k, n)))
    return f"{d.pick('matmul', 'dot', 'outer')}({a}, {b})"


def sources(d):
    start, stop = (d.pick(d.randint(-9, 9), d.randint(-90, 90) / 10) for _ in range(2))
    rows, columns, k = d.randint(0, 4), d.pick("none", 0, 2, 5), d.randint(-5, 5)
    dtype = d.maybe(f"dtype={d.pick('i32', 'f32', 'f64')}")
    vectors = ", ".join(d.array((d.randint(0, 3),)) for _ in range(d.randint(1, 3)))
    indexing = d.pick("xy", "ij")
    return d.pick(
        f"arange({start}, {stop}, {d.pick(1, 2, -3, 0.1, -0.7)}{dtype})",
        f"linspace({start}, {stop}, {rows}{d.maybe('endpoint=false')}{dtype})",
        f"linspace({d.array((2,), ['f64'])}, {stop}, {rows}, axis={d.axis(2)})",
        f"logspace({start}, {stop}, {rows}, base=2.0)",
        f"{d.pick('eye', 'tri')}({rows}, {columns}, {k}{dtype})",
        f"full({d.shape()}, {start}{dtype})",
        f"ones_like({d.array(d.shape())}{dtype})",
        f'meshgrid({vectors}, indexing="{indexing}"{d.maybe("sparse=true")})[-1]',
    )


def by_numpy(case, arrays):
    """The value of the case, or None if NumPy refuses it."""
    *statements, last = case.split("; ")
    names = dict(arrays)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            exec("\n".join(statements), NAMES, names)
            return np.asarray(eval(last, NAMES, names))
        except (ValueError, TypeError, IndexError):
            return None


class AgainstNumPy(TnsCase):
    def run_cases(self, cases, arrays):
        lines = []
        for i, case in enumerate(cases):
            *statements, last = case.split("; ")
            for name in set(compile(case, "case", "exec").co_names) & set(arrays):
                np.save(self.dir / name, arrays[name])
                lines.append(f'{name} = load("{name}.npy")')
            lines += [*statements, f"r{i} = array({last})"]
        lines.append(f"({''.join(f'r{i}, ' for i in range(len(cases)))})")
        (self.dir / "cases.tns").write_text("\n".join(lines))
        return self.tns("cases.tns", "--to", "npy")

    def results(self, cases, arrays):
        """An array for each case, or the message of its failure."""
        done = self.run_cases(cases, arrays)
        if done.returncode == 0:
            stream = io.BytesIO(done.stdout)
            return [np.lib.format.read_array(stream) for _ in cases]
        if len(cases) == 1:
            return [f"status {done.returncode}: {done.stderr.decode()}"]
        half = len(cases) // 2
        return self.results(cases[:half], arrays) + self.results(cases[half:], arrays)

    def check(self, make_case):
        dice = Dice(SEED)
        cases = [make_case(dice) for _ in range(CASES)]
        wanted = {case: by_numpy(case, dice.arrays) for case in cases}
        good = [case for case, want in wanted.items() if want is not None]
        self.assertGreater(len(good), CASES // 2)

        def described(case):
            names = sorted(set(compile(case, "case", "exec").co_names) & set(dice.arrays))
            types = (f"{n}: {dice.arrays[n].dtype}{list(dice.arrays[n].shape)}" for n in names)
            return self.subTest(f"{case} with {', '.join(types)}")

        for case, got in zip(good, self.results(good, dice.arrays)):
            with described(case):
                self.assert_same(got, wanted[case])
        for case in [case for case, want in wanted.items() if want is None][:REFUSALS]:
            with described(case):
                self.assertEqual(self.run_cases([case], dice.arrays).returncode, 2)

    def assert_same(self, got, want):
        self.assertIsInstance(got, np.ndarray)
        self.assertEqual((got.dtype, got.shape), (want.dtype, want.shape))
        if want.dtype.kind in "fc":
            tolerance = 2e-3 if want.dtype == np.float16 else 100 * np.finfo(want.dtype).eps
            np.testing.assert_allclose(got, want, tolerance, tolerance)
        else:
            np.testing.assert_array_equal(got, want)

    def test_indexing(self):
        self.check(indexing)

    def test_assigning(self):
        self.check(assigning)

    def test_operators(self):
        self.check(operators)

    def test_reductions(self):
        self.check(reductions)

    def test_shapes(self):
        self.check(shapes)

    def test_joins(self):
        self.check(joins)

    def test_products(self):
        self.check(products)

    def test_sources(self):
        self.check(sources)
