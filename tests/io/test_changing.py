"""A mapped file that another program changes gives an error that names it, or its old contents."""

import os
import threading

import numpy as np
from files import FileCase, npy, npz

OLD = np.ones(100_000)
WAIT = 'load("gate")'
USES = (
    "sum(a)", "a[-1]", "a[-1:][0] + 1", "a[[99999]]", "cumsum(a)[-1]", "a @ a", "a[a > 0][0]",
    "print(max(a))", "assert(a[-1] == 7)", "exit(int(a[-1]) - 1)", "s = float(a[-1]); a = 0; s",
    "async_eval(sum(a))",
)  # fmt: skip


def cut_pages(path):
    os.truncate(path, 1000)


def cut_last_element(path):
    os.truncate(path, path.stat().st_size - 8)


def change_one_byte(path):
    with open(path, "r+b") as file:
        file.seek(400_000)
        file.write(b"\7")


def save_a_longer_array(path):
    np.save(path, np.zeros(2 * OLD.size))


DAMAGE = {
    cut_pages: "cut short",
    cut_last_element: "cut short",
    change_one_byte: "rewritten",
    save_a_longer_array: "rewritten",
}


class Changing(FileCase):
    def setUp(self):
        super().setUp()
        os.mkfifo(self.dir / "gate")

    def at_the_gate(self, change, name="a.npy", data=None):
        """Writes the file, and has it changed while tns is loading the named pipe."""
        path = self.dir / self.put(name, data or npy(OLD))
        os.utime(path, (0, 0))  # so that even a coarse clock shows the change

        def keep_gate():
            with open(self.dir / "gate", "wb") as gate:
                change(path)
                gate.write(npy(1))

        threading.Thread(target=keep_gate, daemon=True).start()

    def test_while_it_is_being_read(self):
        for change, damage in DAMAGE.items():
            for use in USES:
                with self.subTest(change.__name__, use=use):
                    self.at_the_gate(change)
                    program = f'a = load("a.npy"); b = {WAIT}; {use}'
                    self.refuses(f"'a.npy' was {damage}", program, "-t")

    def test_between_uses(self):
        for change, damage in DAMAGE.items():
            for use in USES:
                with self.subTest(change.__name__, use=use):
                    self.at_the_gate(change)
                    program = f"eprint(sum(a)); b = {WAIT}; {use}"
                    self.refuses(f"(?s)'a.npy' was {damage}.*hint: load", program, "a=a.npy", "-t")

    def test_after_many_lines_of_output(self):
        self.at_the_gate(cut_last_element)
        program = f"for i in range(2001) {{ eprint(x[i]) }}; b = {WAIT}; eprint(x[-1])"
        self.refuses("'a.npy' was cut short", program, "a.npy")

    def test_nothing_is_saved(self):
        for change, damage in DAMAGE.items():
            for result in "a", "a + 1":
                self.put("out.npy", b"old")
                self.at_the_gate(change)
                program = f"b = {WAIT}; {result}"
                self.refuses(f"'a.npy' was {damage}", program, "a=a.npy", "-o", "out.npy")
                self.assertEqual((self.dir / "out.npy").read_bytes(), b"old")
                self.assertEqual(sorted(os.listdir(self.dir)), ["a.npy", "gate", "out.npy"])

    def test_the_next_stage_gets_no_whole_array(self):
        for result in "a", "a + 1":
            self.at_the_gate(change_one_byte)
            done = self.tns(f"b = {WAIT}; {result}", "a=a.npy")
            self.assertEqual(done.returncode, 2)
            self.assertLess(len(done.stdout), len(npy(OLD)))

    def test_archives(self):
        for name, data in (
            ("a.npz", npz(w=OLD)),
            ("a.npz", npz(True, w=np.random.default_rng(1).random(OLD.size))),
            ("a.safetensors", self.output("{w: ones(100000)}", "--to", "safetensors")),
        ):
            for change in cut_pages, change_one_byte:
                for pause in "", "eprint(keys(x));":
                    self.at_the_gate(change, name, data)
                    program = f"{pause} b = {WAIT}; sum(x.w)"
                    self.refuses(f"'{name}' was {DAMAGE[change]}", program, name)

    def test_standard_input(self):
        self.at_the_gate(cut_last_element)
        with open(self.dir / "a.npy", "rb") as file:
            self.refuses("standard input was cut short", f"b = {WAIT}; sum(x)", stdin=file)

    def test_changes_that_spare_what_was_mapped(self):
        def replace(path):
            os.replace(self.dir / self.put("new", npy([0])), path)

        def append(path):
            with open(path, "ab") as file:
                file.write(npy([0]))

        for change in replace, append, os.unlink, lambda path: path.chmod(0o600):
            self.at_the_gate(change)
            self.assertEqual(self.text(f"b = {WAIT}; sum(x)", "a.npy"), "100000.0\n")

    def test_a_file_that_is_no_longer_read_may_change(self):
        self.at_the_gate(cut_pages)
        self.assertEqual(self.text(f"print(sum(x)); {WAIT}", "a.npy"), "100000.0\n1\n")
