"""The REPL: entries, errors, Ctrl-C, and the ways to start it."""

import os
import signal
import time
from pathlib import Path

import numpy as np
from harness import PATIENCE
from repl_case import CTRL_C, CTRL_D, MORE, ReplCase


class Repl(ReplCase):
    def test_values_and_variables(self):
        self.start()
        self.assertEqual(self.enter("a = [1, 2]"), "")
        self.assertEqual(self.enter("a * 2"), "i64[2]\n[2, 4]")
        self.assertEqual(self.enter("sum(_)"), "6")
        self.assertEqual(self.enter("'é' + 'ü'"), "éü")
        self.assertEqual(self.enter(""), "")
        self.assert_leaves()

    def test_entries_of_several_lines(self):
        self.start()
        self.press("fn twice(a) {\n", MORE)
        self.press("  a *\n", MORE)
        self.press("2\n", MORE)
        self.enter("}")
        self.assertEqual(self.enter("twice(21)"), "42")
        self.assert_leaves()

    def test_work_in_the_background_fails_in_the_open(self):
        self.start()
        self.enter("r = {bad: arange(9)[arange(100000)], good: sum(arange(5) + 1)}")
        self.assertIn("index 9", self.enter("async_eval(r); wait(r)"))
        self.enter("good = r.good; f = compile(fn(a) = sum(a * good))")
        self.assertEqual(self.enter("f([1, 2]) + f([3, 4]) + f([0, 1])"), "165")
        self.assertIn("index 9", self.enter("r.bad[0]"))
        self.assert_leaves()

    def test_survives_errors(self):
        self.start()
        self.enter("a = 5")
        self.assertIn("write exit()", self.enter("exit"))
        self.enter("b = [1]")
        self.assertIn("error", self.enter("b = sum(b, axis=3)"))
        self.assertEqual(self.enter("b[0]"), "1")
        for line in ("1 + * 2", "nope", "[1, 2][[7]]", "assert(false)", "fn f() = f(); f()"):
            self.assertIn("error", self.enter(line))
        self.press("(1 +\n", MORE)
        self.assertIn("error", self.press(CTRL_D))
        self.assertEqual(self.enter("a"), "5")
        self.assert_leaves()

    def test_ctrl_c_abandons_the_entry(self):
        self.start()
        self.press("[1,\n", MORE)
        for _ in range(3):
            self.press("junk", "junk")
            self.press(CTRL_C)
        self.assertEqual(self.enter("1 + 1"), "2")
        self.assert_leaves()

    def test_ctrl_c_is_heard_between_keys(self):
        """Typing ahead keeps the editor busy, so some of these come outside its reads."""
        self.start()
        for _ in range(100):
            self.press("j" * 60, "j")
            self.press(CTRL_C)
        self.assertEqual(self.enter("1 + 1"), "2")
        self.assert_leaves()

    def test_ctrl_c_stops_a_computation(self):
        self.start()
        self.enter("a = 5")
        for work in ("while true { }", "sum(sin(arange(10 ** 11)))"):
            self.press(f"print(6 * 7); {work}\n", "42\n")
            self.assertIn("interrupted", self.press(CTRL_C))
            self.assertEqual(self.enter("sum(arange(a))"), "10")
        self.assert_leaves()

    def test_no_number_of_ctrl_cs_loses_the_variables(self):
        self.start()
        self.enter("a = 5")
        self.press("print(6 * 7); while true { }\n", "42\n")
        for _ in range(20):
            self.process.send_signal(signal.SIGINT)
        self.expect("(?s)interrupted.*tns> $")
        self.press("\n")  # the last of them may yet cancel a line
        self.press("a * 111\n", "555\ntns> $")

    def test_a_harmless_signal_does_not_end_the_input(self):
        self.start()
        self.press("print(6 * 7); while true { }\n", "42\n")
        self.press(CTRL_C)  # which leaves SIGALRM handled
        for i, number in enumerate([signal.SIGALRM, signal.SIGWINCH, signal.SIGCONT] * 3):
            self.process.send_signal(number)
            self.press(f"{i + 1} * 111\n", f"\n{(i + 1) * 111}\ntns> $")
        self.assert_leaves()

    def test_long_calls_to_lapack_give_the_same_answers_and_can_be_stopped(self):
        program = "a = sin(arange(460 * 460)).reshape(460, 460) + eye(460); sum(svdvals(a))"
        self.start("-j1")
        self.assertEqual(self.enter(program.partition(";")[0]), "")
        self.assertEqual(self.enter("sum(svdvals(a))"), self.text("-j1", program).strip())
        children = Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children")
        if not children.exists():
            self.skipTest("the system does not list a process's children")
        os.write(self.terminal, b"eigvals(randn(1500, 1500))\n")
        deadline = time.monotonic() + PATIENCE
        while not children.read_text():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.001)
        self.assertIn("interrupted", self.press(CTRL_C))
        self.assertEqual(children.read_text(), "")
        self.assertEqual(self.enter("len(a)"), "460")
        self.assert_leaves()

    def test_exit(self):
        self.start()
        self.assertEqual(self.leave("exit(3)\n")[0], 3)

    def test_after_a_program_even_a_failed_one(self):
        np.save(self.dir / "a.npy", [1, 2])
        self.assertIn("error", self.start("-i", "b = x * k; nope", "a.npy", "k=2", "spare=1"))
        self.assertEqual(self.enter("sum(b) + spare"), "7")
        self.assert_leaves()

    def test_with_files_alone(self):
        np.save(self.dir / "a.npy", [1, 2])
        for args, name in ((["a.npy"], "x"), (["w=a.npy"], "w")):
            self.start("-i", *args)
            self.assertEqual(self.enter(f"sum({name})"), "3")
            self.assert_leaves()

    def test_standard_input_stays_data(self):
        np.save(self.dir / "a.npy", [1, 2])
        with open(self.dir / "a.npy") as data:
            self.start("-i", stdin=data)
        self.assertEqual(self.enter("sum(x)"), "3")
        self.assert_leaves()

    def test_survives_a_change_to_a_mapped_file(self):
        np.save(self.dir / "a.npy", np.ones(100_000))
        self.start("-i", "y = x * 2; n = len(x); n", "a.npy")
        np.save(self.dir / "a.npy", [1, 2])
        for line in "x", "sum(y)", "x[-1]", "y[[0]]", "x @ x", "save('b.npy', x)":
            self.assertIn("'a.npy' was cut short", self.enter(line))
        self.assertEqual(self.enter("x = load('a.npy'); n + sum(x)"), "100003")
        self.assert_leaves()

    def test_needs_a_terminal(self):
        self.refuses("needs a terminal", "-i", "a = 1", start_new_session=True)

    def test_a_program_does_not_wait_for_x_to_be_typed(self):
        self.assertIn("no input", self.start("-i", "x + 1"))
        self.assert_leaves()
