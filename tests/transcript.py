"""Transcripts: programs and shell commands, each followed by what it shows on a terminal.

    > program          a case; `$ command` is one for the shell, and runs on within quotes
    | more program
    expected text      up to a blank line or the next case
    ! REGEX            instead: an error, whose message matches
    # comment

Spaces that only pad, and line breaks after a comma, do not count.
"""

from __future__ import annotations

import os
import re
import shlex
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import CompletedProcess

from harness import ROOT, STYLE, TNS, on_terminal

Lines = Iterable[tuple[int, str]]

TYPE_LABEL = re.compile(r"\x1b\[2m.*?\x1b\[0m[ \n]")  # tns dims these
ROFF_ESCAPE = re.compile(r"\\(f\[\w*\]|f.|\(..|\[\w+\]|.)")
ROFF_GLYPHS = {"e": "\\", "rs": "\\", "aq": "'", "dq": '"', "ha": "^", "ti": "~", "ga": "`"}


@dataclass
class Case:
    where: str
    prompt: str
    program: str
    expected: list[str] = field(default_factory=list)


def roff_glyph(escape: re.Match[str]) -> str:
    name = escape[1]
    if name == "&" or name.startswith("f"):
        return ""
    name = name.strip("([]")
    return ROFF_GLYPHS.get(name, name)


def blocks(lines: Lines, opening: tuple[str, ...], closing: tuple[str, ...]) -> Lines:
    """The lines, with all that lies outside the marked blocks made blank."""
    inside = False
    for number, line in lines:
        is_mark = line.startswith(closing if inside else opening)
        inside ^= is_mark
        yield number, line if inside and not is_mark else ""


def transcript_lines(path: Path) -> Lines:
    """The part of a file that is a transcript."""
    lines = enumerate(path.read_text(encoding="utf-8").splitlines(), 1)
    if path.suffix == ".txt":
        return lines
    if path.suffix == ".tns":
        return ((n, line[4:] if line.startswith("#   ") else "") for n, line in lines)
    if path.suffix == ".md":
        return blocks(lines, ("```",), ("```",))
    examples = blocks(lines, (".EX", ".Bd -literal"), (".EE", ".Ed"))
    return ((n, ROFF_ESCAPE.sub(roff_glyph, line)) for n, line in examples)


def has_open_quote(command: str) -> bool:
    try:
        shlex.split(command, comments=True)
    except ValueError:
        return True
    return False


def read_cases(path: Path) -> list[Case]:
    cases: list[Case] = []
    is_open = False
    for number, line in transcript_lines(path):
        if line.startswith(("> ", "$ ")):
            cases.append(Case(f"{os.path.relpath(path, ROOT)}:{number}", line[0], line[2:]))
            is_open = True
        elif not line.strip():
            is_open = False
        elif line.startswith("#"):
            continue
        elif not is_open:
            if path.suffix == ".txt":
                raise ValueError(f"{path}:{number}: this line belongs to no case")
        elif cases[-1].prompt == "$" and has_open_quote(cases[-1].program):
            cases[-1].program += "\n" + line
        elif (line + " ").startswith("| ") and not cases[-1].expected:
            cases[-1].program += "\n" + line[2:]
        else:
            cases[-1].expected.append(line)
    return cases


def squeezed(text: str) -> str:
    text = re.sub(r",\s+", ", ", text.strip())
    return re.sub(r"(?m)(?<=\[) | $|^ ", "", re.sub(" +", " ", text))


def fault(case: Case, done: CompletedProcess[str], shown: str) -> str | None:
    expected = case.expected
    status = 0
    if expected and expected[-1].startswith("! "):
        pattern = expected[-1][2:]
        message = re.sub(r"(?m)^ *\d* \|.*", "", done.stderr)  # less the quoted source
        status = 1 if done.returncode == 1 and "assert" in case.program else 2
        if done.returncode == status and re.search(pattern, message):
            if len(expected) == 1:
                return None
            expected = expected[:-1]
    if done.returncode == status and squeezed(shown) == squeezed("\n".join(expected)):
        return None
    wanted = "\n".join(case.expected)
    got = f"--- got, with status {done.returncode}\n{shown}{done.stderr}"
    return f"{case.prompt} {case.program}\n--- expected\n{wanted}\n{got}"


def run_program(case: Case, isas: list[str]) -> str | None:
    """What is wrong with the case on any of the instruction sets. Type labels are left out."""
    for isa in isas:
        with tempfile.TemporaryDirectory() as folder:
            done = on_terminal([TNS, "-e", case.program], folder, {"TNS_ISA": isa})
        if problem := fault(case, done, STYLE.sub("", TYPE_LABEL.sub("", done.stdout))):
            return f"with TNS_ISA={isa}\n{problem}"
    return None


def run_session(cases: list[Case]) -> Iterator[tuple[Case, str | None]]:
    """Runs shell commands one after another in a folder that has the project's scripts/."""
    # The tests run under a Python that has NumPy, and so must the examples.
    path = os.pathsep.join([*map(os.path.dirname, (TNS, sys.executable)), os.environ["PATH"]])
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "scripts").symlink_to(ROOT / "scripts")
        for case in cases:
            command = ["bash", "-o", "pipefail", "-c", case.program]
            done = on_terminal(command, folder, {"PATH": path})
            yield case, fault(case, done, STYLE.sub("", done.stdout))
