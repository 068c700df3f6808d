"""Arrays that are larger than the memory budget, from files, pipes and archives."""

import io
import os
import pty
import re
import select
import subprocess
from pathlib import Path

import numpy as np
from files import FileCase, npy, npy_claiming, npz, sample
from harness import PATIENCE, TNS, environment, read_terminal

X = sample("f4", 20_001, 24)  # 1.8 MiB, with a piece of a fold and a ragged end
SMALL = ("--memory", "256K")
NO_DISK = {"TMPDIR": "/nonexistent"}

COLUMNS = " + ".join(f"sum(x[::2, {i}])" for i in range(50))

ONE_PASS = {
    "tanh(x)": np.tanh(X),
    "sum(x)": X.sum(dtype="f8"),
    "mean(x, axis=0)": X.mean(0, dtype="f8"),
    "argmax(x, axis=0)": X.argmax(0),
    "x / std(x, axis=1, keepdims=true)": X / X.std(1, keepdims=True),
    "cumsum(x, axis=0)": X.cumsum(0, dtype="f8"),
    "diff(x, axis=0)": np.diff(X, axis=0),
    "x[:, [3, 1]]": X[:, [3, 1]],
    "x[::100, 2]": X[::100, 2],
    "x[:, 0] = 7; x": np.c_[np.full(len(X), 7), X[:, 1:]],
    "concat([x, -x], axis=1)": np.c_[X, -X],
    "max(x @ ones(24, 3), axis=0)": (X @ np.ones((24, 3))).max(0),
    "x.T @ x": X.T.astype("f8") @ X,
    "[min(x), max(abs(x)), mean(x)]": [X.min(), abs(X).max(), X.mean()],
    "stack([min(x, axis=0), max(x, axis=0)])": [X.min(0), X.max(0)],
}
SEVERAL_PASSES = {
    "(x - mean(x, axis=0)) / std(x, axis=0)": (X - X.mean(0)) / X.std(0),
    "x[x[:, 0] > 0]": X[X[:, 0] > 0],
    "mean(x[x > 0])": X[X > 0].mean(),
    "x[::-1] - x[0]": X[::-1] - X[0],
    "x.T": X.T,
    "tile(x, (2, 1))": np.tile(X, (2, 1)),
    "x[arange(500) * 7919 % len(x)]": X[np.arange(500) * 7919 % len(X)],
    "y = eval(2 * x); y[1:] - y[:-1]": 2 * np.diff(X, axis=0),
}


def is_sanitized():
    return re.search(rb"__[at]san_init", Path(TNS).read_bytes()) is not None


class Streaming(FileCase):
    def setUp(self):
        super().setUp()
        self.put("x.npy", npy(X))

    def check(self, cases, env=None):
        for program, want in cases.items():
            with self.subTest(program):
                whole = self.array(program, "x.npy")
                np.testing.assert_allclose(whole, want, rtol=1e-4, atol=1e-3)
                for got in (
                    self.array(program, "x.npy", *SMALL, env=env),
                    self.array(program, *SMALL, stdin=npy(X), env=env),
                ):
                    if "@" in program:
                        np.testing.assert_allclose(got, whole, rtol=1e-4, atol=1e-3)
                    else:
                        self.same(got, whole)

    def test_one_pass_needs_no_temporary_file(self):
        self.check(ONE_PASS, NO_DISK)

    def test_several_passes_leave_no_temporary_file(self):
        (self.dir / "tmp").mkdir()
        self.check(SEVERAL_PASSES, {"TMPDIR": "tmp"})
        self.assertFalse(os.listdir(self.dir / "tmp"))

    def test_every_output_takes_a_pipe_as_it_comes(self):
        self.output("-x", "-o", "o.npy", *SMALL, stdin=npy(X) + npy(X[:3]), env=NO_DISK)
        self.assertEqual((self.dir / "o.npy").read_bytes(), npy(-X) + npy(-X[:3]))
        for form in "text", "csv", "json", "npz", "safetensors", "raw":
            with self.subTest(form):
                got = self.output("-x", "--to", form, *SMALL, stdin=npy(X[:5000]), env=NO_DISK)
                self.assertTrue(got == self.output("-x[:5000]", "--to", form, "x.npy"))

    def test_sibling_reductions_share_a_pass(self):
        program = "{a: mean(x, axis=1), b: max(abs(x), axis=0), c: sum(x[:, 2])}"
        said = self.tns(program, "x.npy", "--explain", "--memory", "3M").stderr
        self.assertEqual(said.count(b"pass over [20001, 24]"), 1, said)

    def test_a_reduction_of_reductions_does_not_join_their_passes(self):
        """There are as many terms as rows, so the total looks like a sibling of each."""
        self.put("square.npy", npy(sample("f8", 200, 200)))
        for term in "sum(x[:, k])", "sum(sum(x * k, axis=1) * 2)":
            with self.subTest(term):
                command = f"sum([{term} for k in range(len(x))])", "square.npy"
                self.same(self.array(*command, "--memory", "64K"), self.array(*command))

    def test_a_gram_matrix_reads_its_file_once(self):
        said = self.tns("x.T @ x", "x.npy", "--explain", *SMALL).stderr
        self.assertRegex(said, rb"pass over \[24, 24, 20001\] in \d+ parts of \[24, 24, ")

    def test_output_starts_before_the_input_ends(self):
        data = npy(np.zeros(1 << 21, "f4"))
        self.put("most", data[:-1])
        self.put("last", data[-1:])
        line = 'exec 3<&0; (cat most; read -r go <&3; cat last) | "$0" "x + 1"'
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(["sh", "-c", line, TNS], cwd=self.dir, **pipes) as run:
            early = select.select([run.stdout], [], [], PATIENCE)[0]
            got, _ = run.communicate(b"go\n", PATIENCE)
        self.assertTrue(early)
        self.assertTrue(got == npy(np.ones(1 << 21, "f4")))

    def test_a_pipe_is_checked_to_its_end(self):
        self.put("o.npy", "old")
        for program in "x.shape", "x[0, 0]", "sum(x)", "x - mean(x)":
            for data, fault in (npy(X)[:-1], "cut short"), (npy(X) + b"?", "left over"):
                with self.subTest((program, fault)):
                    pattern = f"error: cannot read standard input: .*{fault}"
                    self.refuses(pattern, program, "-o", "o.npy", *SMALL, stdin=data)
        self.assertEqual((self.dir / "o.npy").read_text(), "old")

    def test_archives_go_member_by_member(self):
        members = {f"w{i}": X[i * 500 : i * 500 + 500] for i in range(40)}
        for compress in False, True:
            self.put("a.npz", npz(compress, **members))
            got = np.load(io.BytesIO(self.output("2 * x", "a.npz", *SMALL, env=NO_DISK)))
            self.assertEqual(list(got), list(members))
            for name, member in members.items():
                self.same(got[name], 2 * member)

    def test_a_corrupt_member_is_found_by_any_use(self):
        data = bytearray(npz(True, w=X[:2000]))
        data[data.rindex(b"PK\1\2") + 16] ^= 1  # its CRC
        self.refuses("'w' in 'a.npz': .*CRC", "x.w[0, 0]", self.put("a.npz", bytes(data)))

    def test_many_small_things(self):
        """Together they pass what is granted whatever the budget."""
        part = X[:600]
        for i in range(320):
            self.put(f"part{i:03}.npy", npy(part + i))
        joined = 'max(concat(tuple(load(p) for p in glob("part*"))), axis=0)'
        self.same(self.array(joined, "--memory", "1M"), (part + 319).max(0))
        kept = "parts = tuple(eval(x[:600] + i) for i in range(320)); max(parts[-1], axis=0)"
        self.same(self.array(kept, "x.npy", "--memory", "1M"), (part + 319).max(0))

    def test_loops_stay_within_the_budget(self):
        loop = "t = 0; for i in range(100) { t += eval(x[i : i + 2000] * 2) }; t"
        self.same(self.array(loop, "x.npy", "--memory", "1M"), self.array(loop, "x.npy"))

    def test_a_join_of_many_parts(self):
        self.same(self.array("stack(tuple(x))", "x.npy", "--memory", "16M"), X)

    def test_many_compressed_members(self):
        members = {f"w{i}": np.full((2000, 8), i, "f4") for i in range(400)}
        self.put("a.npz", npz(True, **members))
        got = self.array("a = concat(values(x)); max(a - mean(a))", "a.npz", "--memory", "1M")
        self.same(got, np.float32(199.5))

    def test_refusals_name_the_operation_and_the_size(self):
        assign = "a = zeros(10**4, 10**3); a[[1, 5]] = 1; sum(a)"
        self.refuses("assignment through indices cannot stream.* 76.3 MiB", assign, *SMALL)
        self.refuses("matrix product needs 7.3 TiB", "a = ones(10**6, 2); eval(a @ a.T)")
        self.refuses("temporary file.*\n.*\n.*\n.*TMPDIR", "x.T", *SMALL, stdin=npy(X), env=NO_DISK)

    def resident(self, *args, **options):
        """The peak in MiB, as the run itself sees it: a child starts with its parent's figure."""
        os.mkfifo(gate := self.dir / "gate")
        program = f'print(sum({args[0]})); load("gate")'
        with subprocess.Popen(
            [TNS, program, *args[1:]], cwd=self.dir, stdout=subprocess.DEVNULL, **options
        ) as run:
            look = f"exec 3>gate; cat /proc/{run.pid}/status; echo 1 >&3"
            status = subprocess.check_output(look, shell=True, cwd=self.dir, timeout=PATIENCE)
        gate.unlink()
        self.assertEqual(run.returncode, 0)
        return int(re.search(rb"VmHWM:\s*(\d+) kB", status)[1]) / 1024

    def test_resident_memory(self):
        if not os.path.exists("/proc/self/status") or is_sanitized():
            self.skipTest("needs Linux, and no sanitizer")
        with open(self.dir / "big.npy", "wb") as big:
            big.write(npy_claiming("<f4", (1 << 18, 128)))
            big.truncate(big.tell() + (128 << 20))
        for program in (
            "tanh(x)",
            "x - mean(x, axis=0)",
            "x[:, 0]",
            "x[x[:, 0] == 0]",
            "x.T[::16]",
            COLUMNS,
        ):
            with self.subTest(program):
                self.assertLess(self.resident(program, "big.npy", "--memory", "16M"), 32)
        made = "arange(2.0 ** 23).reshape(-1, 8)"
        self.assertLess(self.resident(f"{made}.T @ {made}", "--memory", "16M"), 32)
        with subprocess.Popen(["cat", "big.npy"], cwd=self.dir, stdout=subprocess.PIPE) as cat:
            self.assertLess(self.resident("x - mean(x)", "--memory", "16M", stdin=cat.stdout), 32)

    def test_progress_shows_on_a_terminal(self):
        ours, theirs = pty.openpty()
        command = [TNS, "sum(sin(arange(10 ** 13)))", *SMALL]
        with open(ours, "rb"), subprocess.Popen(command, stderr=theirs, env=environment()) as run:
            os.close(theirs)
            try:
                seen = b""
                while b"left" not in seen and (more := read_terminal(ours)):
                    seen += more
            finally:
                run.kill()
        self.assertRegex(seen, rb"tns: computing: \d+%, \d+ s left")
