"""The form of the table that --profile shows. tests/unit/profile_test.c has where the time goes."""

import re
import signal
import subprocess

from harness import PATIENCE, TNS, TnsCase, environment

ROW = re.compile(r" *(\d+\.\d{3}) ms +(\d+\.\d)%  (?:(\S+:\d+) +)?(.*)")


class ProfileTest(TnsCase):
    def lines(self, said):
        """The text of each place, once the table has been seen to be in order and to add up."""
        head, *body = said.decode().split("profile: ")[1].splitlines()
        rows = [ROW.fullmatch(line).groups() for line in body]
        self.assertAlmostEqual(sum(float(r[0]) for r in rows), float(head.split()[0]), delta=0.02)
        self.assertAlmostEqual(sum(float(r[1]) for r in rows), 100, delta=2)
        times = [float(r[0]) for r in rows if r[2]]
        self.assertEqual(times, sorted(times, reverse=True))
        self.assertEqual(rows[-1][3], "(parsing, inputs and results)")
        return {place: text for _, _, place, text in rows if place}

    def test_scripts_and_their_imports(self):
        (self.dir / "f.tns").write_text("# helper\r\nfn f(a) {\r\n\t  sum(a * a)\r\n}\r\n")
        (self.dir / "a.tns").write_text('import "f.tns"\n\nprint(f(arange(4)))')
        done = self.tns("--profile", "a.tns")
        self.assertEqual((done.returncode, done.stdout), (0, b"14\n"))
        lines = self.lines(done.stderr)
        self.assertEqual(lines["f.tns:3"], "sum(a * a)")
        self.assertEqual(lines["a.tns:3"], "print(f(arange(4)))")
        self.assertNotIn("a.tns:2", lines)

    def test_text_is_disarmed_and_cut_short(self):
        lines = self.lines(self.tns("--profile", "len('\x1b[2J" + "é" * 200 + "')").stderr)
        self.assertEqual(lines, {"<program>:1": "len('\\x1b[2J" + "é" * 63 + "..."})

    def test_only_the_costliest_lines_are_listed(self):
        said = self.tns("--profile", "a = sum([1, 2])\n" * 100).stderr
        self.assertEqual(len(self.lines(said)), 30)
        self.assertIn(b"(70 more lines)", said)

    def test_follows_an_error(self):
        for program, places in ("a = [1]\na[3]", 2), ("a = (", 0):
            done = self.tns("--profile", program)
            self.assertEqual(done.returncode, 2)
            self.assertRegex(done.stderr, rb"(?s)error: .*profile: ")
            self.assertEqual(len(self.lines(done.stderr)), places)

    def test_follows_an_interrupt(self):
        command = [TNS, "--profile", "print('go', flush=true)\nwhile true { }"]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, env=environment(), **pipes) as process:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            said = process.communicate(timeout=PATIENCE)[1]
        self.assertEqual(process.returncode, -signal.SIGINT)
        self.assertIn("<program>:1", self.lines(said))
