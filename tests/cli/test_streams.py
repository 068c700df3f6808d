"""Standard input, results, output files and exit statuses."""

import io
import json
import os
import resource
import signal
import subprocess
import unittest

import numpy as np
from harness import PATIENCE, TNS, TnsCase, environment, on_terminal


def npy(*arrays):
    stream = io.BytesIO()
    for array in arrays:
        np.save(stream, array)
    return stream.getvalue()


def lists(data):
    stream, found = io.BytesIO(data), []
    while stream.tell() < len(data):
        found.append(np.load(stream).tolist())
    return found


def start(*args, **options):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([TNS, *args], env=environment(), **pipes, **options)


class StandardInput(TnsCase):
    def test_runs_once_for_each_array(self):
        data = npy([1, 2], [[3]], [4, 5, 6])
        self.assertEqual(self.text("sum(x)", stdin=data), "3\n3\n15\n")
        self.assertEqual(lists(self.output("-x", stdin=data)), [[-1, -2], [[-3]], [-4, -5, -6]])

    def test_redirected_files_do_too(self):
        (self.dir / "two.npy").write_bytes(npy([1, 2], [3]))
        with open(self.dir / "two.npy") as file:
            self.assertEqual(subprocess.check_output([TNS, "sum(x)"], stdin=file), b"3\n3\n")

    def test_each_run_starts_from_the_same_bindings(self):
        self.assertEqual(self.text("n += sum(x); n", "n=10", stdin=npy([1], [2])), "11\n12\n")

    def test_answers_before_the_next_array_comes(self):
        with start("sum(x)") as stage:
            for value in (3, 4):
                stage.stdin.write(npy([value, 1]))
                stage.stdin.flush()
                signal.alarm(PATIENCE)
                self.assertEqual(stage.stdout.readline(), b"%d\n" % (value + 1))
                signal.alarm(0)
            self.assertEqual(stage.communicate(), (b"", b""))
        self.assertEqual(stage.returncode, 0)

    def test_slurp(self):
        self.assertEqual(self.text("len(x)", "--slurp", stdin=npy([1], [2], [3])), "3\n")
        self.assertEqual(self.text("len(x)", "--slurp", stdin=npy([1, 2])), "1\n")
        self.assertEqual(self.text("len(x)", "--slurp", "-", stdin=npy([1, 2])), "1\n")

    def test_other_formats(self):
        self.assertEqual(self.text("sum(x)", stdin=b"1\n2\n3\n"), "6\n")
        self.assertEqual(self.text("x.w[1]", stdin=self.output("{w: [1, 2]}")), "2\n")

    def test_is_left_alone_unless_x_is_read_first(self):
        self.assertEqual(self.text("x = 2; x * 3", stdin=b"\x93NUMPY junk"), "6\n")
        self.assertEqual(self.text("x * 3", "x=2", stdin=b"\x93NUMPY junk"), "6\n")

    def test_empty(self):
        self.refuses("standard input.*empty", "x + 1")
        self.refuses("standard input.*empty")
        self.refuses("standard input.*empty", "fn f() { x = x + 1; x }; f()")

    def test_a_cut_off_array_fails_after_the_whole_ones(self):
        done = self.tns("sum(x)", stdin=npy([1, 2], [3, 4])[:-1])
        self.assertEqual((done.returncode, done.stdout), (2, b"3\n"))


class Results(TnsCase):
    def test_scalars_are_text(self):
        for program, shown in (
            ("0.1 + 0.2", "0.30000000000000004"),
            ("f32(0.1)", "0.1"),
            ("sum([1.0, 1.0])", "2.0"),
            ("2 ** 100", str(2**100)),
            ("'a b'", "a b"),
            ("zeros(2, 3).shape", "(2, 3)"),
            ("{n: 1, s: 'a', t: (true, f32)}", '{n: 1, s: "a", t: (true, f32)}'),
        ):
            self.assertEqual(self.text(program), shown + "\n")

    def test_nothing(self):
        for program in ("none", "a = 1", ""):
            self.assertEqual(self.output(program), b"")

    def test_arrays_are_binary(self):
        self.assertEqual(lists(self.output("[1, 2]")), [[1, 2]])
        self.assertEqual(lists(self.output("range(2)")), [[0, 1]])
        self.assertEqual(lists(self.output("([1, 2], 3, [[4]])")), [[1, 2], 3, [[4]]])
        archive = np.load(io.BytesIO(self.output("{w: [1, 2], n: 3}")))
        self.assertEqual({k: v.tolist() for k, v in archive.items()}, {"w": [1, 2], "n": 3})

    def test_to(self):
        self.assertEqual(lists(self.output("7", "--to", "npy")), [7])
        self.assertEqual(self.text("[[1, 2], [3, 4]]", "--to", "csv"), "1,2\n3,4\n")
        self.assertEqual(self.text("[[1, 2]]", "--to", "tsv"), "1\t2\n")
        self.assertEqual(json.loads(self.text("{a: [1.5]}", "--to", "json")), {"a": [1.5]})

    def test_rows(self):
        for program, shown in (
            ("[0.1, 2]", "0.1\n2.0\n"),
            ("arange(4).reshape(2, 1, 2)", "0 1\n2 3\n"),
            ("arange(4).reshape(2, 2).T", "0 2\n1 3\n"),
            ("[true]", "true\n"),
            ("zeros(10 ** 12, 0)", ""),
            ("range(2)", "0\n1\n"),
            ("(1, 'a', [2, 3])", "1\na\n2\n3\n"),
            ("{a: 1, b: {c: [[1, 2], [3, 4]]}}", "a 1\nb.c 1 2\nb.c 3 4\n"),
            ("{t: ([1], 2)}", "t.0 1\nt.1 2\n"),
        ):
            self.assertEqual(self.text(program, "-t"), shown)

    def test_rows_round_trip(self):
        for dtype in (np.float32, np.float64):
            data = np.random.default_rng(1).standard_cauchy((20011, 7)).astype(dtype)
            rows = self.output("x", "-t", stdin=npy(data))
            np.testing.assert_array_equal(np.loadtxt(io.BytesIO(rows), dtype), data)

    def test_text_and_binary_never_mix(self):
        self.assertEqual(self.text("print('hi'); [1, 2]"), "hi\n1\n2\n")
        done = self.tns("print('hi'); [1, 2]", "--to", "npy")
        self.assertEqual((lists(done.stdout), done.stderr), ([[1, 2]], b"hi\n"))
        self.assertEqual(self.text("x", stdin=npy(1, [2, 3])), "1\n2\n3\n")
        done = self.tns("if x.ndim == 0 { print('hi') }; x", stdin=npy([2, 3], 1))
        self.assertEqual((lists(done.stdout), done.stderr), ([[2, 3], 1], b"hi\n"))


class Terminal(TnsCase):
    def test_arrays_have_their_types(self):
        self.assertEqual(self.screen("f32([[1, 20], [300, 4]])"),
                         "f32[2, 2]\n[[  1, 20],\n [300,  4]]\n")  # fmt: skip
        self.assertEqual(self.screen("{w: eye(2), n: 1}"),
                         "{w: f64[2, 2] [[1, 0],\n               [0, 1]],\n n: 1}\n")  # fmt: skip

    def test_no_color(self):
        done = on_terminal([TNS, "[1]"], self.dir, {"NO_COLOR": "1"})
        self.assertEqual(done.stdout, "i64[1]\n[1]\n")

    def test_only_what_is_shown_is_computed(self):
        self.assertIn("[0, 2, 4, ..., 1999999999994, ", self.screen("arange(10 ** 12) * 2"))

    def test_many_axes_stay_short(self):
        self.assertLess(len(self.screen(f"zeros({(2,) * 32})")), 100000)

    def test_control_codes_are_escaped(self):
        np.savez(self.dir / "odd.npz", **{"a\x1b[2J\x9b": [1]})
        for args in (["x"], ["keys(x)[0]"], ["x", "-t"], ["keys(x)", "-t"], []):
            self.assertIn(r"a\x1b[2J\xc2\x9b", self.screen(*args, "odd.npz"))

    def test_binary_is_refused(self):
        done = on_terminal([TNS, "[1]", "--to", "npy"], self.dir)
        self.assertEqual((done.returncode, done.stdout), (2, ""))
        self.assertIn("terminal", done.stderr)


class OutputFiles(TnsCase):
    def setUp(self):
        super().setUp()
        self.old = npy([1, 2])
        (self.dir / "a.npy").write_bytes(self.old)

    def assert_untouched(self):
        self.assertEqual(os.listdir(self.dir), ["a.npy"])
        self.assertEqual((self.dir / "a.npy").read_bytes(), self.old)

    def test_the_output_may_be_an_input(self):
        self.assertEqual(self.output("print('hi'); x * 2", "a.npy", "-o", "a.npy"), b"hi\n")
        self.assertEqual(np.load(self.dir / "a.npy").tolist(), [2, 4])

    def test_scalars(self):
        self.output("1.5", "-o", "s.npy")
        self.assertEqual(np.load(self.dir / "s.npy").tolist(), 1.5)

    def test_results_follow_one_another(self):
        self.output("x + 1", "-o", "b.npy", stdin=npy([1], [2, 3]))
        self.assertEqual(lists((self.dir / "b.npy").read_bytes()), [[2], [3, 4]])

    def test_conversion(self):
        self.output("a.npy", "-o", "a.csv")
        self.assertEqual((self.dir / "a.csv").read_text(), "1\n2\n")
        self.assertEqual(lists(self.output("a.csv", "a.npy", "--to", "npy")), [[1, 2], [1, 2]])
        self.assertEqual(self.text("-t", stdin=self.old), "1\n2\n")

    def test_to_names_the_format_that_a_suffix_does_not(self):
        self.output("a.npy", "-o", "blob", "--to", "npy")
        self.assertEqual(lists((self.dir / "blob").read_bytes()), [[1, 2]])
        self.output("{k: 1}", "-o", "rows", "-t")
        self.assertEqual((self.dir / "rows").read_text(), "k 1\n")
        self.assertEqual(lists(self.output("a.npy", "-o", "-")), [[1, 2]])

    def test_failures_leave_the_old_file(self):
        self.refuses("out of", "x[[5]]", "a.npy", "-o", "a.npy")
        self.refuses("no result", "b = 1", "-o", "a.npy")
        self.refuses("a.npy", "x", "-o", "a.npy", "--to", "csv", stdin=self.old)
        self.refuses(".", "x", "-o", "a.npy", stdin=npy([5], [6])[:-1])
        self.assert_untouched()

    def test_a_bad_output_is_refused_before_the_run(self):
        self.refuses("out.xyz", "print(1); 2", "-o", "out.xyz")
        self.refuses("nowhere", "print(1); 2", "-o", "nowhere/out.npy")
        self.assert_untouched()

    def test_a_file_size_limit(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

        self.refuses("a.npy.*large", "zeros(10000)", "-o", "a.npy", preexec_fn=limit)
        self.assert_untouched()


class Statuses(TnsCase):
    def test_test(self):
        for program, status in (
            ("true", 0),
            ("[1, 2] > 0", 0),
            ("[1, 2] > 1", 1),
            ("[0.5, nan]", 0),
            ("[0.5, 0]", 1),
            ("zeros(0)", 0),
            ("range(2)", 1),
            ("{a: true, b: ([true], 1)}", 0),
            ("{a: true, b: ([false], 1)}", 1),
            ("a = 1", 1),
            ("nope", 2),
        ):
            self.assertEqual(self.tns(program, "--test").returncode, status, program)
        self.assertEqual(self.tns("x > 0", "--test", stdin=npy([0], [1])).returncode, 1)

    def test_assert_and_exit(self):
        done = self.tns("assert(1 > 2, 'why not')")
        self.assertEqual(done.returncode, 1)
        self.assertIn(b"why not", done.stderr)
        done = self.tns("print('bye'); exit(7); 1")
        self.assertEqual((done.returncode, done.stdout, done.stderr), (7, b"bye\n", b""))

    def test_a_closed_pipe_is_silent(self):
        for args in (["arange(10**7)"], ["arange(10**12)", "-t"], ["while true { print(1) }"]):
            with start(*args) as stage:
                stage.stdout.read(1)
                stage.stdout.close()
                self.assertEqual((stage.wait(PATIENCE), stage.stderr.read()), (0, b""), args)

    def test_a_closed_pipe_does_not_pass_a_failed_test(self):
        with start("zeros(10**6)", "--test") as stage:
            stage.stdout.close()
            self.assertEqual(stage.wait(PATIENCE), 1)

    @unittest.skipUnless(os.path.exists("/dev/full"), "no /dev/full")
    def test_a_full_disk(self):
        np.save(self.dir / "a.npy", [1])
        for args in (
            ["1"],
            ["[1]"],
            ["arange(10**6)", "-t"],
            ["print(1)"],
            ["print(1); exit(0)"],
            ["a.npy"],
            ["--help"],
        ):
            with self.subTest(args), open("/dev/full", "wb") as full:
                self.refuses("No space", *args, stdout=full)

    def test_an_interrupt_ends_the_run_by_the_signal(self):
        def listen():
            signal.signal(signal.SIGINT, signal.SIG_DFL)

        for program in ("while true { }", "sum(sin(arange(10**11)))"):
            args = (f"eprint('on'); {program}", "-o", "out.npy")
            with start(*args, cwd=self.dir, preexec_fn=listen) as stage:
                stage.stderr.readline()
                stage.send_signal(signal.SIGINT)
                self.assertEqual(stage.wait(PATIENCE), -signal.SIGINT)
                self.assertIn(b"interrupted", stage.stderr.read())
            self.assertEqual(os.listdir(self.dir), [])
