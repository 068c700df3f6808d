"""The manual's examples under --check, against the types that they have when they run."""

import random
import re
from pathlib import Path

from harness import ROOT, TNS, TnsCase
from transcript import read_cases

SAMPLE = 70
# These give their arguments, as something that depends on data.
PRELUDE = """
fn some(n) = n + int(rand() * 0)
fn rows(a) = array(a)[rand(len(a)) < 2]
"""
INTEGER = re.compile(r"(?<![\w.:])\d+(?![\w.])")
LIST = re.compile(r"(?<=\()\[[-\d., ]+\]")
UNSUITABLE = re.compile(r"\b(exit|import|help|infer)\b|\w: \w+\[|\) ->")


def examples():
    pages = (Path(TNS).parent / "man" / "tns-functions.7", ROOT / "man" / "tns-language.7")
    cases = [case for page in pages for case in read_cases(page) if case.prompt == ">"]
    fine = (case for case in cases if not case.expected or case.expected[-1][:2] != "! ")
    return [case.program for case in fine if not UNSUITABLE.search(case.program)]


def allows(checked, real):
    """Whether what the check says is true of the real type, as far as text can show."""
    if " | " in checked or "..." in checked:
        return True
    pattern = re.sub(r"(?<=\[)\\\?|(?<=,\\ )\\\?(?=[^\[]*\\\])", r"\\d+", re.escape(checked))
    return re.fullmatch(pattern.replace(r"\?", ".+"), real)


class Oracle(TnsCase):
    def types(self, program):
        checked = self.text("--check", "-e", program).rstrip("\n")
        real = self.text("-q", "-e", f"infer(fn(v) = v, if true {{\n{program}\n}})")
        return checked, real.splitlines()[-1]

    def test_examples_as_they_are(self):
        exact = 0
        for program in random.Random(1).sample(examples(), SAMPLE):
            with self.subTest(program):
                checked, real = self.types(program)
                self.assertTrue(allows(checked, real), f"{checked} for {real}")
                exact += checked == real
        self.assertGreater(exact, 0.9 * SAMPLE)

    def disguise(self, pattern, function):
        rng = random.Random(2)
        plain = [p for p in examples() if pattern.search(p) and not re.search("[\"']", p)]
        for program in rng.sample(plain, SAMPLE // 2):
            part = rng.choice(list(pattern.finditer(program)))
            program = f"{program[: part.start()]}{function}({part[0]}){program[part.end() :]}"
            with self.subTest(program):
                checked, real = self.types(PRELUDE + program)
                self.assertTrue(allows(checked, real), f"{checked} for {real}")

    def test_with_an_unknown_integer(self):
        self.disguise(INTEGER, "some")

    def test_with_an_unknown_length(self):
        self.disguise(LIST, "rows")
