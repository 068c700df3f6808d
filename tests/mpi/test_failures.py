"""Whatever goes wrong on any rank, the job ends, with one message and the old output whole."""

import os
import signal
import time

import numpy as np
from harness import PATIENCE
from mpi_case import HASTY, TIGHT, MpiCase, at_once, is_mpich

OLD = b"what was there before"
ROWS = 90_000


class Failures(MpiCase):
    def setUp(self):
        super().setUp()
        self.outputs = self.dir / "outputs"
        self.outputs.mkdir()

    def old_file(self, name):
        path = self.outputs / name / "out.npy"
        path.parent.mkdir()
        path.write_bytes(OLD)
        return path

    def assert_untouched(self, name):
        self.assertEqual((self.outputs / name / "out.npy").read_bytes(), OLD)
        self.assertEqual(os.listdir(self.outputs / name), ["out.npy"])

    def test_errors(self):
        for name, rows in {"first": 5, "last": ROWS - 5, "all": slice(None), "none": []}.items():
            indices = np.zeros(ROWS, "i8")
            indices[rows] = 77
            np.save(self.dir / f"{name}.npy", indices)
        # Room for MPI's shared memory, but not for the last rank's part of the output.
        small_disk = '[ "$rank" != 2 ] || ulimit -f 16384'
        index = r"error: .*77"
        cases = {
            "rank 0": (index, "", "arange(5.0)[x]", "first.npy"),
            "another rank": (index, "", "arange(5.0)[x]", "last.npy"),
            "all ranks": (index, "", "arange(5.0)[x]", "all.npy"),
            "in a fold": (index, "", "sum(arange(5.0)[x])", "last.npy"),
            "program": ("error: no good", "", 'eval(x + 1); error("no good")', "none.npy"),
            "syntax": (r"<program>:1:\d+: error", "", "x +* 1", "none.npy"),
            "input": ("error: .*absent.npy", "", "x + 1", "absent.npy"),
            "whole": (
                r"a sort needs all of i64\[90000\] on one rank",
                "",
                "sort(x)",
                "all.npy",
                *TIGHT,
            ),
            "order": (
                r"(?s)sum needs all of c128\[300, 300\].*hint: a Fourier transform left its rows",
                "",
                "sum(fft(reshape(x, (300, 300)), axis=0))",
                "all.npy",
                *TIGHT,
            ),
            "write": ("on rank 2: .*too large", small_disk, "rand(3_000_000)"),
        }

        def run(name):
            _, setup, *args = cases[name]
            return self.job(3, *args, "-o", self.old_file(name), setup=setup, env=HASTY)

        for name, done in at_once(run, cases):
            with self.subTest(name):
                self.assertEqual(done.returncode, 2, done.stderr)
                self.assertRegex(done.stderr, cases[name][0])
                self.assertEqual(done.stderr.count("error: "), 1, done.stderr)
                self.assert_untouched(name)

    def test_statuses(self):
        total = "sum(arange(100_000.0))"
        cases = {
            (f"print({total}); exit(7)",): 7,
            (f'print({total}); exit(0); error("too far")',): 0,
            (f"print({total}); assert({total} < 0)",): 1,
            (f"print({total}); arange(100_000.0) < 99_999", "--test"): 1,
            (f"print({total}); arange(100_000.0) >= 0", "--test"): 0,
        }
        for args, done in at_once(lambda args: self.job(2, *args, env=HASTY), cases):
            with self.subTest(args):
                self.assertEqual(done.returncode, cases[args], done.stderr)
                self.assertEqual(done.stdout.count("4999950000"), 1, done.stdout)

    def kill_while_saving(self, victim):
        """Returns the job's status. The whole save would take many seconds."""
        path = self.old_file(str(victim))
        program = "a = arange(8_000_000.0) + 1; for i in range(100) { a = sin(a) * 1e9 }; a"
        setup = f"echo $$ >pid.{victim}.$rank"
        with self.started(2, program, "--memory", "1M", "-o", path, setup=setup) as job:
            deadline = time.monotonic() + PATIENCE
            while not any(map(both_halves_are_begun, path.parent.glob(".tns-*"))):
                self.assertIsNone(job.poll(), "the job ended before its save was seen")
                self.assertLess(time.monotonic(), deadline)
                time.sleep(0.002)
            os.kill(int((self.dir / f"pid.{victim}.{victim}").read_text()), signal.SIGKILL)
            job.communicate(timeout=PATIENCE)
        return job.returncode

    def test_a_rank_is_killed_in_the_middle_of_a_save(self):
        for victim, status in at_once(self.kill_while_saving, [0, 1]):
            with self.subTest(victim=victim):
                self.assertNotEqual(status, 0)
                if is_mpich():  # which kills the other ranks outright, so none can tidy up
                    for path in self.outputs.glob(f"{victim}/.tns-*"):
                        path.unlink()
                self.assert_untouched(str(victim))


def both_halves_are_begun(path):
    with open(path, "rb") as file:
        return all(any(os.pread(file.fileno(), 64, start + 1024)) for start in (0, 32_000_000))
