"""Options, the first argument, and how inputs are bound."""

import os
import re
import subprocess
import sys
import threading
import unittest
from pathlib import Path

import numpy as np
from harness import ROOT, TNS, TnsCase, environment, instruction_sets


class WithFiles(TnsCase):
    def setUp(self):
        super().setUp()
        for name, value in (("a", 1), ("b", 10), ("c", 100), ("d", 1000)):
            np.save(self.dir / f"{name}.npy", np.full(2, value))


class Options(WithFiles):
    def test_help_fits_a_screen_and_the_manual_has_every_option(self):
        lines = self.text("--help").splitlines()
        self.assertLessEqual(len(lines), 24)
        self.assertLessEqual(max(map(len, lines)), 80)
        manual = (ROOT / "man/tns.1").read_text().replace("\\-", "-")
        for word in " ".join(lines[5:]).split():
            if word.startswith("--"):
                self.assertIn(word.rstrip(":"), manual)

    def test_version(self):
        self.assertRegex(self.text("--version"), r"^tns \d+\.\d+\.\d+\n$")

    def test_options_stand_anywhere(self):
        for args in (
            ("-t", "-j4", "x", "a.npy"),
            ("x", "--threads=2", "a.npy", "--to=text"),
            ("a.npy", "--to", "text", "-j", "1", "-e", "x"),
        ):
            self.assertEqual(self.text(*args), "1\n1\n")

    def test_double_dash_ends_options(self):
        self.assertEqual(self.text("--", "-t", "t=2"), "-2\n")

    def test_bad_options(self):
        for pattern, *args in (
            ("unknown option '--frob'", "--frob"),
            ("unknown option '--budget=1G'", "1", "--budget=1G"),
            ("unknown option '-z'", "1", "-z"),
            ("each short option alone", "1", "-qt"),
            ("-o needs a value", "1", "-o"),
            ("takes no value", "1", "--slurp=yes"),
            ("threads must be", "1", "-j0"),
            ("threads must be", "1", "-j", "many"),
            ("threads must be", "1", "-j", "100000"),
            *(
                ("memory must be a size", "1", "--memory", size)
                for size in ("", "64", "-1G", "1e9", "inf", "0x1p30", "M", "64X", "64MM", "1.2.3G")
            ),
            ("seed must be", "1", "--seed", "-1"),
            ("seed must be", "1", "--seed", "99999999999999999999"),
            (r"\A[^\x1b]*\\x1b\[31mx[^\x1b]*\Z", "1", "--seed", "\x1b[31mx"),
            ("one -e or -f", "-e", "1", "-e", "2"),
            ("two formats", "1", "-t", "--to", "csv"),
            ("two output files", "1", "-o", "p.npy", "-o", "q.npy"),
            ("xml", "1", "--to", "xml"),
            ("NAME=TEXT", "1", "--arg", "oops"),
            ("needs a program", "a.npy", "--arg", "s=1"),
        ):
            with self.subTest(args):
                self.refuses(pattern, *args)

    def test_columns_applies_to_tables_among_the_inputs(self):
        table = b"day,temp\n1,18.5\n2,21\n"
        (self.dir / "t.csv").write_bytes(table)
        program = "x.temp[1] + y[0] + t.day[0], load('t.csv').shape"
        said = self.text("--columns", program, "t.csv", "b.npy", "t=t.csv")
        self.assertEqual(said, "(32.0, (2, 2))\n")
        self.assertEqual(self.text("--columns", "keys(x)", stdin=table), '("day", "temp")\n')
        self.assertRegex(self.text("--columns", "t.csv"), r"(?m)^temp +f64 +\[2\]")
        for program in ("x.temp", "x['temp']", "x[:, 'temp']"):
            self.refuses("--columns names the columns", program, "t.csv")

    def test_a_bare_function_gets_a_note(self):
        self.assertIn(b"write mean(x)", self.tns("mean", "a.npy").stderr)

    def test_seed(self):
        def draw(*args):
            return self.output("rand(4)", *args)

        self.assertEqual(draw("--seed", 7), draw("--seed", 7, "-j1"))
        self.assertEqual(draw("--seed", 7), self.output("seed(7); rand(4)"))
        self.assertNotEqual(draw("--seed", 7), draw("--seed", 8))
        self.assertNotEqual(draw(), draw())

    def test_devices(self):
        self.assertRegex(self.text("--devices"), r"^cpu\b.*, SLEEF\n")
        for name in ("cpu", "auto"):
            self.assertEqual(self.text("1", "-d", name), "1\n")
        self.refuses("cuda:1.*not available", "1", "-d", "cuda:1")
        for name in ("gpu", "cuda:", "cuda:-1", "cuda:99999999999", "cpu:1", ""):
            self.refuses("not available: a device is cpu, metal", "1", "-d", name)
        self.refuses("TNS_DEVICE.*metal:7", "1", env={"TNS_DEVICE": "metal:7"})
        self.assertEqual(self.text("1", "-d", "cpu", env={"TNS_DEVICE": "metal"}), "1\n")

    @unittest.skipUnless(sys.platform == "linux", "this takes the GNU loader")
    def test_sleef_is_opened_on_first_use_and_has_every_function(self):
        names = "cbrt exp2 log2 log10 sin cos tan asin acos atan sinh cosh asinh acosh atanh"
        calls = [f"{name}(v)" for name in names.split()] + ["atan2(v, v)", "hypot(v, v)", "v ** v"]
        program = f"for t in (f32, f64) {{ v = t([0.5, 2]); eval(({', '.join(calls)})) }}"
        self.assertNotIn(b"sleef", self.tns("exp([1.0])", env={"LD_DEBUG": "files"}).stderr)
        for isa in instruction_sets():
            said = self.tns(program, env={"LD_DEBUG": "bindings", "TNS_ISA": isa}).stderr.decode()
            found = set(re.findall(r"symbol `(Sleef_\w+)'", said))
            self.assertGreaterEqual(len(found), 2 * len(calls))
            self.assertNotIn("undefined symbol: Sleef", said)

    def test_instruction_sets(self):
        names = instruction_sets()
        self.assertTrue({"baseline", "neon"} & set(names))
        for name in names:
            self.assertIn(name, self.text("--devices", env={"TNS_ISA": name}))
        self.refuses("TNS_ISA", "sum(arange(9) * 2)", env={"TNS_ISA": "mmx"})

    def test_explain_goes_to_standard_error(self):
        done = self.tns("sum(x * 2 + y)", "a.npy", "b.npy", "--explain")
        self.assertEqual(done.stdout, b"24\n")
        self.assertIn(b"sum", done.stderr)

    def test_quiet_drops_notes(self):
        (self.dir / "t.csv").write_text("u,v\n1,2\n")
        self.assertIn(b"note", self.tns("sum(x)", "t.csv").stderr)
        self.assertEqual(self.tns("sum(x)", "t.csv", "-q").stderr, b"")


class FirstArgument(WithFiles):
    def test_programs_may_look_like_options_or_paths(self):
        for program, result in (("-exp(0)", "-1.0"), ("-1", "-1"), ("--1", "1"), ("1/2", "0.5")):
            self.assertEqual(self.text(program), result + "\n")
        self.assertEqual(self.text("sum(x) # not.npy", "a.npy"), "2\n")
        self.assertEqual(self.text("-x", "a.npy", "-t"), "-1\n-1\n")

    def test_a_plain_name_is_a_program_even_if_a_file_has_it(self):
        (self.dir / "pi").write_text("1 2\n")
        self.assertEqual(self.text("pi"), "3.141592653589793\n")
        self.assertIn("i64", self.text("./pi"))

    def test_scripts(self):
        (self.dir / "s.tns").write_text('sum(x) * arg("k", 2)\n')
        self.assertEqual(self.text("s.tns", "a.npy"), "4\n")
        self.assertEqual(self.text("s.tns", "a.npy", "k=3"), "6\n")
        (self.dir / "s.tns").rename(self.dir / "s")
        self.assertEqual(self.text("a.npy", "-f", "s"), "4\n")
        self.assertEqual(self.text("-f", "-", "b.npy", stdin=b"sum(x)\n"), "20\n")

    def test_shebang(self):
        script = self.dir / "total"
        script.write_text("#!/usr/bin/env tns\nsum(x)\n")
        script.chmod(0o755)
        path = {"PATH": os.path.dirname(TNS) + os.pathsep + os.environ["PATH"]}
        shown = subprocess.check_output([script, self.dir / "b.npy"], env=environment(path))
        self.assertEqual(shown, b"20\n")

    def test_missing_files_are_named(self):
        self.refuses("gone.tns", "gone.tns")
        self.refuses("gone.npy.*No such file", "gone.npy")
        self.refuses("gone.npy.*No such file", "x", "gone.npy")

    def test_a_program_in_the_wrong_place_gets_a_hint(self):
        self.assertIn(b"program comes first", self.tns("a.npy", "mean(x)").stderr)

    def test_standard_input_is_never_run(self):
        done = self.tns(stdin=b'save("ran.npy", 1)\n')
        self.assertEqual(done.returncode, 2)
        self.assertFalse((self.dir / "ran.npy").exists())

    def test_errors_name_the_script_and_the_line(self):
        (self.dir / "s.tns").write_text("a = 1\nb = a + nope\n")
        self.refuses(r"s\.tns:2:9: error: .*nope", "s.tns")


class Inputs(WithFiles):
    def test_plain_paths(self):
        files = ("a.npy", "b.npy", "c.npy", "d.npy")
        program = "(x[0], y[0], z[0], len(inputs), inputs[3][0])"
        self.assertEqual(self.text(program, *files), "(1, 10, 100, 4, 1000)\n")
        self.assertEqual(self.text("len(inputs)"), "0\n")

    def test_literals(self):
        for literal, shown in (
            ("0.1", "0.1"),
            ("-3", "-3"),
            ("true", "true"),
            ("[1,2]", "[1, 2]"),
            ("f32", "f32"),
        ):
            self.assertEqual(self.text("str(v)", f"v={literal}"), shown + "\n")

    def test_named_files_and_strings(self):
        self.assertEqual(self.text("sum(w + x)", "w=b.npy", "a.npy"), "22\n")
        self.assertEqual(self.text("s + '!'", "--arg", "s=a.npy=1"), "a.npy=1!\n")
        self.assertEqual(self.text("len(s)", "--arg", "s="), "0\n")

    def test_a_value_that_is_neither_literal_nor_file(self):
        self.refuses("adam[^$]*--arg", "method", "method=adam")

    def test_an_existing_path_wins(self):
        (self.dir / "lr=0.1").mkdir()
        np.save(self.dir / "lr=0.1/m.npy", [3, 4])
        self.assertEqual(self.text("sum(x)", "lr=0.1/m.npy"), "7\n")

    def test_unmentioned_bindings_are_typos(self):
        self.refuses("rate.*never", "lr = 1; lr", "rate=2")
        self.refuses("never", "1", "--arg", "s=2")

    def test_names_are_bound_once(self):
        self.refuses("'k' is given twice", "k", "k=1", "k=2")
        self.refuses("'x' is given twice", "x", "x=1", "a.npy")

    def test_dash(self):
        data = (self.dir / "b.npy").read_bytes()
        self.assertEqual(self.text("sum(y - x)", "a.npy", "-", stdin=data), "18\n")
        self.assertEqual(self.text("sum(w)", "w=-", stdin=data), "20\n")
        self.refuses("standard input.*once", "x + y", "-", "-", stdin=data)
        self.refuses("standard input.*once", "-f", "-", stdin=b"x")
        self.refuses("standard input.*once", "x + w", "w=-", stdin=data)

    def test_named_pipes(self):
        fifo = self.dir / "p.fifo"
        os.mkfifo(fifo)
        for args, wanted in ((("sum(x)", fifo), "20\n"), ((fifo, "-t"), "10\n10\n")):
            data = (self.dir / "b.npy").read_bytes()
            writer = threading.Thread(target=Path.write_bytes, args=(fifo, data), daemon=True)
            writer.start()
            self.assertEqual(self.text(*args), wanted)
            writer.join()

    def test_process_substitution(self):
        command = ["bash", "-c", '"$0" "sum(x + y)" <(cat a.npy) <("$0" "[1, 2]")', TNS]
        self.assertEqual(subprocess.check_output(command, cwd=self.dir), b"5\n")
