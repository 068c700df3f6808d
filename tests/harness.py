"""What the Python tests share: the program under test, and ways to run it."""

from __future__ import annotations

import os
import pty
import re
import select
import signal
import subprocess
import tempfile
import tty
import unittest
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

ROOT = Path(__file__).resolve().parent.parent
TNS = os.path.abspath(os.environ.get("TNS", ROOT / "build" / "tns"))
PATIENCE = 120  # seconds after which a run counts as a hang
SETTINGS = ("TNS_DEVICE", "TNS_HISTORY", "NO_COLOR", "COLUMNS", "LINES", "EDITRC")
# The makers' libraries are slow to load, and not ours to sanitize. tests/devices has their tests.
NO_CARDS = {"OCL_ICD_VENDORS": os.devnull, "CUDA_VISIBLE_DEVICES": ""}
STYLE = re.compile(r"\x1b\[[0-9;]*m")

# A background job ignores SIGINT, and so would tns. What is handled, a child gets as the default.
signal.signal(signal.SIGINT, signal.default_int_handler)


def environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """Ours, less the settings that would change what tns says."""
    kept = {k: v for k, v in os.environ.items() if k not in (*SETTINGS, "LC_ALL", "LC_CTYPE")}
    return {
        **kept,
        **({} if "TNS_TEST_DEVICE" in kept else NO_CARDS),
        "TERM": "xterm",
        "LANG": "C.UTF-8",
        **(extra or {}),
    }


def tns(
    *args: object,
    stdin: bytes | BinaryIO = b"",
    env: Mapping[str, str] | None = None,
    **options: Any,
) -> subprocess.CompletedProcess[bytes]:
    """Runs tns between pipes, unless it is given files."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": PATIENCE, **options}
    options["input" if isinstance(stdin, bytes) else "stdin"] = stdin
    command = [TNS, *map(str, args)]
    return subprocess.run(command, env=environment(env), check=False, **options)


def read_terminal(descriptor: int) -> bytes:
    """What a terminal shows next; nothing once its other end is closed."""
    if not select.select([descriptor], [], [], PATIENCE)[0]:
        raise TimeoutError(f"no output in {PATIENCE} s")
    try:
        return os.read(descriptor, 65536)
    except OSError:  # Linux's way to say that the other end is closed
        return b""


def on_terminal(
    command: Sequence[str], cwd: str | Path, env: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    """Runs a command whose standard output is a terminal, with no input."""
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    with open(ours, "rb"), tempfile.TemporaryFile() as log:
        with open(theirs, "wb"):
            process = subprocess.Popen(
                command,
                cwd=cwd,
                env=environment(env),
                stdin=subprocess.DEVNULL,
                stdout=theirs,
                stderr=log,
            )
        try:
            shown = b"".join(iter(lambda: read_terminal(ours), b""))
            status = process.wait(PATIENCE)
        finally:
            process.kill()
        log.seek(0)
        said = log.read().decode(errors="replace")
    return subprocess.CompletedProcess(command, status, shown.decode(errors="replace"), said)


def instruction_sets() -> list[str]:
    """The values of TNS_ISA that this machine can run."""
    names = ("baseline", "avx2", "avx512", "neon")
    return [name for name in names if tns("--devices", env={"TNS_ISA": name}).returncode == 0]


class TnsCase(unittest.TestCase):
    """A test that runs tns in `dir`, a folder of its own."""

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.dir = Path(folder.name)

    def tns(self, *args: object, **options: Any) -> subprocess.CompletedProcess[bytes]:
        return tns(*args, cwd=self.dir, **options)

    def output(self, *args: object, **options: Any) -> bytes:
        """Standard output of a run that must succeed."""
        done = self.tns(*args, **options)
        self.assertEqual(done.returncode, 0, done.stderr.decode(errors="replace"))
        return done.stdout

    def text(self, *args: object, **options: Any) -> str:
        return self.output(*args, **options).decode()

    def screen(self, *args: str) -> str:
        """What a run that must succeed shows on a terminal, without its styles."""
        done = on_terminal([TNS, *args], self.dir)
        self.assertEqual(done.returncode, 0, done.stderr)
        return STYLE.sub("", done.stdout)

    def refuses(self, pattern: str, *args: object, **options: Any) -> None:
        """The run must end with status 2, no output and a message that matches."""
        done = self.tns(*args, **options)
        said = done.stderr.decode(errors="replace")
        self.assertEqual(done.returncode, 2, said)
        self.assertRegex(said, pattern)
        self.assertFalse(done.stdout)
