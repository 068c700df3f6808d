"""The REPL's commands and help, and how it shows values."""

import re
import unicodedata

import numpy as np
from repl_case import MORE, ReplCase


def width(line):
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in line)


class Commands(ReplCase):
    def test_help(self):
        self.start()
        said = self.enter("help(softmax)")
        self.assertRegex(said, r"(?s)^softmax\(.*\n +> ")
        for line in "?softmax", "softmax?", ":help softmax", "? x.softmax":
            self.assertEqual(self.enter(line), said)
        self.enter("# Scales a")
        self.enter("# by k.")
        self.enter("fn scale(a, k=len(')')) = a * k")
        self.assertEqual(self.enter("?scale"), "scale(a, k=len(')'))\n  Scales a\n  by k.")
        self.assertRegex(self.enter("help(grad(scale))"), "grad.*\nscale")
        self.assertIn("did you mean 'softmax'", self.enter("?sofmax"))
        self.assertRegex(self.enter("?eigv"), "did you mean eigvals.*eigvals")
        self.assertEqual(self.enter("?"), self.enter(":help"))
        self.assert_leaves()

    def test_vars_and_type_compute_nothing(self):
        self.start()
        self.assertEqual(self.enter(":vars"), "no variables yet")
        self.enter("s = sum(sin(arange(10 ** 13))); a = [1, 2]; r = {s: s}; n = 3")
        rows = [re.split("  +", row) for row in self.enter(":vars").splitlines()]
        self.assertCountEqual(
            rows,
            [
                ["s", "f64", "8 B, lazy"],
                ["a", "i64[2]", "16 B"],
                ["r", "record", "1 field: s"],
                ["n", "int", "3"],
            ],
        )
        self.assertEqual(self.enter(":type f32(a * s)[:, none] * ones(n, dtype=f32)"), "f32[2, 3]")
        self.assertEqual(self.enter(":type str(s)"), "str")
        self.assertEqual(self.enter(":type save('no.npy', a)"), "none")
        self.assertFalse((self.dir / "no.npy").exists())
        self.assertIn("sets nothing", self.enter(":type n = 4"))
        self.assertEqual(self.enter("n"), "3")
        self.assert_leaves()

    def test_time_and_explain_compute_it_all(self):
        self.start()
        self.assertRegex(
            self.enter(":time a = exp(linspace(0, 1, 5000))"), r"^time: [\d.]+ [mu]?s$"
        )
        self.assertRegex(self.enter(":time a * 2"), r"^f64\[5000\]\n.*\ntime: ")
        self.assertNotIn("lazy", self.enter(":vars"))
        self.press(":explain sum(\n", MORE)
        self.assertRegex(self.enter("cos(a) * 0)"), r"(?s)^kernel 1.*cos.*\n-?0\.0$")
        self.assertIn("no kernel ran", self.enter(":explain a"))
        self.assertNotIn("kernel", self.enter("sum(sin(a))"))
        self.assert_leaves()

    def test_load_device_and_mistakes(self):
        (self.dir / "my f.tns").write_text("# Doubles.\nfn twice(a) = 2 * a\nk = 4\ntwice(k)\n")
        np.save(self.dir / "a.npy", [1])
        self.start()
        self.assertEqual(self.enter(":load my f.tns"), "8")
        self.assertEqual(self.enter(":load '~/my f.tns'"), "8")
        self.assertEqual(self.enter("?twice"), "twice(a)\n  Doubles.")
        self.assertEqual(self.enter(":device cpu"), "cpu")
        for line, complaint in {
            ":load nope.tns": "cannot open 'nope.tns'",
            ":load a.npy": 'x = load("a.npy")',
            ":load": ":load FILE",
            ":time": ":time CODE",
            ":vars a": "takes no argument",
            ":tiem 1": "did you mean ':time'",
            ":t 1": "unknown command ':t'",
            ".help": "start with a colon",
            "%timeit 1": "start with a colon",
            'load("~/a.npy")': "only a shell expands ~",
            ":device abacus": "abacus",
            "else { 1 }": "on one line",
        }.items():
            self.assertIn(complaint, self.enter(line))
        self.assertEqual(self.enter(":device"), "cpu")
        self.assertEqual(self.leave(":q\n")[0], 0)


class Showing(ReplCase):
    def test_output_fits_the_width_as_it_changes(self):
        self.start()
        self.enter("m = randn(4, 9); r = {層の重み: m, 偏り: {b: m[0], 名前: '名前' * 4}}")
        self.enter("t = tuple(range(60))")
        for columns in 34, 47, 100:
            self.resize(columns)
            for line in (
                "m",
                "r",
                "t",
                "(m, t)",
                "randn(99, 99, 9)",
                "?pad",
                "help()",
                ":help",
                ":vars",
            ):
                widest = max(map(width, self.enter(line).splitlines()))
                self.assertLessEqual(widest, columns, line)
        self.assertEqual(self.enter("tuple(range(2000))"), "(0, 1, 2, ..., 1997, 1998, 1999)")
        self.resize(20)
        self.assertEqual(
            self.enter("arange(12)"),
            "i64[12]\n[ 0,  1,  2,  3,  4,\n  5,  6,  7,  8,  9,\n 10, 11]",
        )
        self.assert_leaves()

    def test_colour_and_characters(self):
        for settings, has_colour in (
            ({}, True),
            ({"NO_COLOR": "1"}, False),
            ({"TERM": "dumb"}, False),
        ):
            self.start(**settings, LC_ALL="C")
            self.assertEqual(self.enter("[len('é層')]"), "i64[1]\n[2]")
            self.assertEqual("\x1b[2m" in self.raw, has_colour)
            self.assert_leaves()

    def test_only_what_is_shown_is_computed(self):
        """Any of these would take hours in full."""
        self.start()
        self.enter("a = arange(10 ** 7)[:, none] + ones(1000); b = a.T[:, : 10 ** 6]")
        for line, last in {
            "arange(10 ** 13) * 2": "19999999999998]",
            "sqrt(a @ b * 0 + 4) + 1": "3]]",
            "sum(a[:, :, none] * ones(100), axis=(1, 2))": "1e+12]",
            "(a @ b)[:2, :2]": "4000]]",
            "(a @ b[:, 1])[2]": "6000.0",
            "sort(a @ b[:, :1000])[-2:]": "1e+13]]",
        }.items():
            self.assertTrue(self.enter(line).endswith(last), self.raw)
        self.assert_leaves()

    def test_the_ends_are_those_of_the_whole(self):
        start = "a = sin(arange(90 * 80)).reshape(90, 80); "
        for code in (
            "exp(a @ a.T / 9) - mean(a)",
            "cumsum(a, axis=0) * softmax(a)",
            "concat([a, -a])[::-1].T + max(a, axis=0)[:, none]",
            "a.reshape(9, 10, 8, 10) * sum(a)",
            "sort(a.flatten())[5:9]",
        ):
            lazy, whole = (self.text(f"{start}print({way}({code}))") for way in ("", "eval"))
            self.assertEqual(lazy, whole)
