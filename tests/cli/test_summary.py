"""The table that describes files."""

import re

import numpy as np
from harness import TnsCase


def rows(table):
    titles, *lines = (re.split(" {2,}", line) for line in table.splitlines())
    return [dict(zip(titles, line)) for line in lines]


class Summary(TnsCase):
    def row(self, array):
        np.save(self.dir / "a.npy", array)
        (only,) = rows(self.text("a.npy"))
        return only

    def figures(self, array):
        row = self.row(array)
        return " ".join(row[title] for title in ("min", "max", "mean", "std", "nan", "inf"))

    def test_columns(self):
        row = self.row(np.zeros((16, 32), np.float32))
        self.assertEqual(list(row.values())[:5], ["a.npy", "f32", "[16, 32]", "512", "2.0 KiB"])

    def test_every_dtype(self):
        data = np.random.default_rng(1).integers(0, 100, (301, 77))
        for code in "?bhiqBHIQefdFD":
            array = data.astype(code)
            wide = np.abs(array).astype(float)
            wanted = f"{wide.mean():g} {wide.std():g} 0 0"
            self.assertTrue(self.figures(array).endswith(wanted), code)

    def test_figures_are_of_the_finite_elements(self):
        self.assertEqual(self.figures([1, np.nan, 3, np.inf, -np.inf]), "1 3 2 1 1 2")
        self.assertEqual(self.figures([np.nan]), "- - - - 1 0")
        self.assertEqual(self.figures(np.zeros((0, 3))), "- - - - 0 0")
        self.assertEqual(self.figures(2.5), "2.5 2.5 2.5 0 0 0")

    def test_extremes_neither_overflow_nor_cancel(self):
        self.assertEqual(self.figures([1e308, 1.6e308]), "1e+308 1.6e+308 1.3e+308 3e+307 0 0")
        self.assertEqual(self.figures([1e-300, 3e-300]), "1e-300 3e-300 2e-300 1e-300 0 0")
        self.assertEqual(self.row([1e12, 1e12 + 2])["std"], "1")
        self.assertEqual(self.row(np.array([0, 2**64 - 1], np.uint64))["max"], str(2**64 - 1))

    def test_members_and_several_files(self):
        np.savez(self.dir / "m.npz", w=[1, 2], b=[3])
        self.output("([1], [2])", "-o", "two.npy")
        self.assertEqual([row["name"] for row in rows(self.text("m.npz"))], ["w", "b", "total"])
        names = [row["name"] for row in rows(self.text("m.npz", "two.npy"))]
        self.assertEqual(names, ["m.npz:w", "m.npz:b", "two.npy[0]", "two.npy[1]", "total"])

    def histogram(self, array, locale="C"):
        np.save(self.dir / "a.npy", array)
        return rows(self.text("a.npy", env={"LC_ALL": locale}))[0]["histogram"]

    def test_histograms(self):
        data = np.random.default_rng(2).gamma(3, size=50001)
        counts = np.histogram(data, 10)[0]
        wanted = "".join("_.:-=+*#@"[level] for level in -(-8 * counts // counts.max()))
        self.assertEqual(self.histogram(np.r_[data, np.nan, -np.inf]), wanted)
        self.assertEqual(self.histogram([-1.7e308, 1.7e308, 1.7e308]), "=________@")
        self.assertEqual(self.histogram([0, 5e-324]), "@________@")
        self.assertEqual(self.histogram([3, 3, 5], "C.UTF-8"), "█·▄")
        self.assertEqual(self.histogram([True, True, False]), "=@")
        self.assertEqual((self.histogram([2.5, 2.5]), self.histogram([np.nan])), ("@", "-"))

    def test_totals(self):
        np.savez(self.dir / "m.npz", w=[1, np.nan, np.inf], b=np.float32([np.nan]))
        total = " ".join(rows(self.text("m.npz"))[-1].values())
        self.assertEqual(total, "total - - 4 28 B - - - - 2 1 2 arrays, 4 elements, 28 B")

    def test_a_terminal_is_not_overrun(self):
        name = "model.layers.10.self_attention.query_key_value.weight"
        np.savez(self.dir / "m.npz", **{name: np.random.default_rng(3).normal(size=(64, 96))})
        shown = self.screen("m.npz")
        self.assertLessEqual(max(map(len, shown.splitlines())), 80)
        self.assertIn(name, shown)
        self.assertIn("histogram", shown)

    def test_a_member_that_cannot_be_read_has_a_row(self):
        np.savez(self.dir / "m.npz", names=["a"], w=[1, 2])
        self.assertEqual([row["name"] for row in rows(self.text("m.npz"))], ["names", "w"])
        self.assertEqual(self.screen("x", "m.npz"), "{names: <unreadable>, w: i64[2] [1, 2]}\n")
        self.refuses("holds strings", "print(x)", "m.npz")

    def test_a_bad_file_does_not_stop_the_rest(self):
        np.save(self.dir / "a.npy", [1])
        done = self.tns("gone.npy", "a.npy")
        self.assertEqual(done.returncode, 2)
        self.assertIn(b"gone.npy", done.stderr)
        self.assertEqual([row["name"] for row in rows(done.stdout.decode())], ["a.npy"])

    def test_piped_input(self):
        for args in ([], ["-"]):
            self.assertEqual(rows(self.text(*args, stdin=b"1\n2\n"))[0]["mean"], "1.5")

    def test_a_column_of_words_is_one_row(self):
        _, words, _ = self.text("--columns", stdin=b"w,n\n" + b"hi,1\n" * 99).splitlines()
        self.assertRegex(words, '^w +99 strings, starting with "hi"$')
