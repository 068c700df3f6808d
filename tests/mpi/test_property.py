"""Random expressions have the bits that one process gives them. TNS_TEST_SEED picks others."""

import os
from random import Random

import numpy as np
from expressions import expression
from mpi_case import MpiCase, was_shared

SEED = int(os.environ.get("TNS_TEST_SEED", 0))
COUNT = 50
PRELUDE = "n, m = x.shape; k = y; s = eval(x * 3)"


class Property(MpiCase):
    def holds(self, shape, dtype, counts, nans=0):
        random = Random(f"{SEED} {shape}")
        numbers = np.random.default_rng(random.getrandbits(32))
        x = numbers.normal(size=shape).astype(dtype)
        x.flat[numbers.integers(0, x.size, nans)] = np.nan
        np.save(self.dir / "x.npy", x)
        np.save(self.dir / "k.npy", numbers.integers(-9, 9, shape, dtype="i4"))
        cases = {expression(random): 0 for _ in range(COUNT)}
        # Four bytes an element are then enough to be split, and anything may be gathered.
        budget = ("--memory", 32 * x.size)
        explained = self.compare(counts, PRELUDE, cases, "x.npy", "k.npy", *budget)
        for ranks in counts:
            shared = sum(map(was_shared, explained[ranks].values()))
            self.assertGreaterEqual(shared, 0.5 * len(cases) if ranks > 1 else 0)

    def test_tall(self):
        self.holds((3001, 7), "f4", (1, 2, 3, 4))

    def test_square_with_nans(self):
        self.holds((131, 127), "f8", (2, 3), nans=5)

    def test_one_column(self):
        self.holds((17_389, 1), "f8", (3, 4), nans=1)

    def test_fewer_rows_than_ranks(self):
        self.holds((3, 6007), "f4", (2, 4), nans=2)
