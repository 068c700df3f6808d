"""Work that must stay with the ranks: none of them has room for one of these arrays."""

import numpy as np
from mpi_case import MpiCase, ranges

ROWS = 70_001
PRELUDE = """
    s, labels, rows = eval(x * 3), eval(i64(abs(x[:, 0]) * 9) % 4), len(x)
    table, images = x[:4] + 0, s[:70_000].reshape(-1, 1, 10, 8)
    late = eval(s[arange(rows) > 50_000])
"""
CASES = {
    "grad(fn(e) = mean(tanh(embedding(labels, e) * s)))(table)": 0,
    "grad(fn(e) = sum(e[labels] * x))(table)": 0,
    "grad(fn(e) = sum(e[:, labels].T * s[:, :2]))(table[:2])": 0,
    "grad(fn(e) = sum(e[labels[:, none], i64(s > 0)] * s))(table)": 0,
    "grad(fn(e) = sum(e[i64(late > 0)] * late))(table[0])": 0,
    "s[arange(rows), labels]": 0,
    "take_along_axis(s, argsort(s, axis=1)[:, :2], 1)": 0,
    "grad(fn(a) = sum(a[arange(rows), labels] ** 2))(s)": 0,
    "quantile(s, [0.01, 0.4, 1], axis=1)": 0,
    "s.T": 0,
    "late.T[none]": 0,
    "stack((s, -s))": 0,
    "topk(late[:, 0], 4)[1]": 0,
    "bincount(labels, weights=s[:, 0])": 0,
    "lstsq(s, s[:, 0] - x[:, 1] ** 2)[0]": 1e-12,
    "grad(fn(k) = mean(conv2d(images, k) ** 2))(ones(2, 1, 3, 3))": 1e-12,
}


class Merging(MpiCase):
    def setUp(self):
        super().setUp()
        self.x = np.random.default_rng(0).normal(size=(ROWS, 4))
        np.save(self.dir / "x.npy", self.x)

    def test_nothing_large_is_gathered(self):
        explained = self.compare([3], PRELUDE, CASES, "x.npy", "--memory", "512K")[3]
        self.assertEqual([case for case in CASES if not ranges(explained[case])], [])

    def test_an_element_of_each_row_streams(self):
        """Each part numbers its rows anew, which other ranges must not be taken for."""
        program = """
            n, s, j = len(x), x * 2, i64(x[:, 0] > 0) - 2
            {all: s[arange(n), j], back: s[arange(n)[::-1], j], later: s[arange(n)[1:], j[1:]],
             spread: grad(fn(a) = sum(a[arange(n), j] * x[:, 1]))(s)}
        """
        self.output("-e", program, "x.npy", "--memory", "1M", "-o", "out.npz")
        rows, s, j = np.arange(ROWS), self.x * 2, (self.x[:, 0] > 0) - 2
        spread = np.zeros_like(s)
        spread[rows, j] = self.x[:, 1]
        with np.load(self.dir / "out.npz") as got:
            self.assert_same(got["all"], s[rows, j])
            self.assert_same(got["back"], s[rows[::-1], j])
            self.assert_same(got["later"], s[rows[1:], j[1:]])
            self.assert_same(got["spread"], spread)
