"""Format specifications give what Python's give."""

import contextlib
import itertools
import math
import random
import unittest

from harness import TnsCase

VALUES = [
    0,
    7,
    -42,
    1234567,
    10**25,
    0.0,
    -0.0,
    2.5,
    -1e-7,
    100.0,
    123456.789,
    1e20,
    math.inf,
    "héllo",
]
PARTS = [
    ["", "", "<", ">", "^", "=", "*^", "0=", "é>"],
    ["", "", "+", " "],
    ["", "", "", "#"],
    ["", "", "0"],
    ["", "3", "12"],
    ["", "", ",", "_"],
    ["", "", ".0", ".1", ".3"],
    ["", "", *"bdeEfFgGosxX%"],
]


class Formats(TnsCase):
    def test_against_python(self):
        rng = random.Random(1)
        cases = []
        for value in itertools.islice(itertools.cycle(VALUES), 20000):
            spec = "".join(rng.choice(choices) for choices in PARTS)
            if "#" in spec and isinstance(value, float) and spec[-1] not in "eEfFgG%":
                continue  # without a type, # is ignored
            with contextlib.suppress(ValueError):
                cases.append((value, spec, format(value, spec)))
        program = "\n".join(f'print(f"{{{value!r}:{spec}}}")' for value, spec, _ in cases)
        run = self.tns("-f", "-", stdin=program.encode())
        self.assertEqual(run.stderr, b"")
        lines = run.stdout.decode().splitlines()
        self.assertEqual(len(lines), len(cases))
        wrong = [(*case, line) for case, line in zip(cases, lines) if line != case[2]]
        self.assertEqual(wrong[:10], [])


if __name__ == "__main__":
    unittest.main()
