"""What a transcript cannot hold: several files, huge programs, and the exact form of errors."""

import unittest
from pathlib import Path

from harness import TnsCase


class ProgramCase(TnsCase):
    def run_files(self, files, *args):
        for name, text in files.items():
            path = Path(self.dir) / name
            path.parent.mkdir(exist_ok=True)
            path.write_text(text)
        run = self.tns("main.tns", *args)
        return run.returncode, run.stdout.decode(), run.stderr.decode()


class Imports(ProgramCase):
    def test_relative_to_the_importer_and_run_once(self):
        files = {
            "main.tns": 'import "lib/a.tns"\nimport "lib/b.tns"\nf(1)',
            "lib/a.tns": 'import "b.tns"\nfn f(v) = v + k',
            "lib/b.tns": 'import "a.tns"\nimport "../main.tns"\nprint("b")\nk = arg("k")',
        }
        self.assertEqual(self.run_files(files, "k=10"), (0, "b\n11\n", ""))

    def test_an_error_names_both_files(self):
        status, _, message = self.run_files({"main.tns": '\nimport "a.tns"', "a.tns": "1 + none"})
        self.assertEqual(status, 2)
        self.assertRegex(message, r"(?s)^a.tns:1:3: error: .*imported at main.tns:2:8")

    def test_a_folder_is_refused(self):
        status, _, message = self.run_files({"main.tns": 'import "lib"', "lib/a.tns": ""})
        self.assertEqual(status, 2)
        self.assertIn("main.tns:1:8: error: cannot read 'lib'", message)


class Reports(ProgramCase):
    def test_the_whole_form(self):
        program = "fn predict(x, w) = sofmax(x @ w)\npredict(1, 2)\n"
        expected = (
            "main.tns:1:20: error: unknown name 'sofmax'\n"
            "    1 | fn predict(x, w) = sofmax(x @ w)\n"
            "      |                    ^~~~~~\n"
            "  hint: did you mean 'softmax'?\n"
            "  in predict, called at main.tns:2:1\n"
        )
        self.assertEqual(self.run_files({"main.tns": program}), (2, "", expected))

    def test_the_caret_allows_for_tabs_and_wide_characters(self):
        _, _, message = self.run_files({"main.tns": '\t"é日" - 1\r\n'})
        self.assertIn('    1 |     "é日" - 1\n      |     ~~~~~~^~~\n', message)

    def test_a_long_line_is_cut(self):
        _, _, message = self.run_files(
            {"main.tns": "[" + "1, " * 9999 + "oops" + ", 1" * 9999 + "]"}
        )
        self.assertIn("oops", message.splitlines()[1])
        self.assertLess(len(message), 500)

    def test_exit_statuses(self):
        for program, status in [("assert(false)", 1), ('error("no")', 2), ("exit(7)", 7)]:
            self.assertEqual(self.run_files({"main.tns": program})[0], status)


class Nesting(ProgramCase):
    FORMS = (
        ("(", "1", ")"),
        ("-", "1", ""),
        ("0 + (", "1", ")"),
        ("{a: ", "1", "}"),
        ("abs(", "1", ")"),
        ("if true { ", "1", " }"),
        ("fn() = ", "1", ""),
        ("0 if false else ", "1", ""),
        ("", "1", " .real"),
    )

    def test_within_the_limit(self):
        for before, core, after in self.FORMS:
            program = "v = " + before * 990 + core + after * 990
            self.assertEqual(self.run_files({"main.tns": program}), (0, "", ""), before + after)

    def test_beyond_the_limit(self):
        forms = (*self.FORMS, ('f"{', "1", '}"'), ("", "[1", " for i in (1,)"))
        for before, core, after in forms:
            program = before * 50000 + core + after * 50000 + "]" * core.count("[")
            status, _, message = self.run_files({"main.tns": program})
            self.assertEqual(status, 2, before + after)
            self.assertIn("nested too deeply", message)

    def test_long_is_not_deep(self):
        program = "s = 0\n" + "s += 1\n" * 50000 + "s + sum([" + "1, " * 50000 + "])"
        self.assertEqual(self.run_files({"main.tns": program}), (0, "100000\n", ""))

    def test_a_chain_of_operators_is_not_deep(self):
        chain = "a" + " + a * 2 - 1" * 100000
        program = f"fn f(a) = {chain}\nf(1), true" + " and 1 < 2" * 100000
        self.assertEqual(self.run_files({"main.tns": program}), (0, "(100001, true)\n", ""))


if __name__ == "__main__":
    unittest.main()
