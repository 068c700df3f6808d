"""Drives the REPL through a real terminal."""

import fcntl
import os
import pty
import re
import signal
import struct
import subprocess
import termios
import time
from typing import IO

from harness import PATIENCE, ROOT, STYLE, TNS, TnsCase, environment, read_terminal

PROMPT, MORE = r"\ntns> $", r"\n\.\.\.> $"
UP, CTRL_C, CTRL_D, CTRL_R, CTRL_U = "\x1b[A", "\x03", "\x04", "\x12", "\x15"
PASTE_ON, PASTE_OFF = "\x1b[?2004h", "\x1b[?2004l"
SETTINGS = {"LC_ALL": "C.UTF-8", "LSAN_OPTIONS": f"suppressions='{ROOT}/tests/cli/libedit.supp'"}


def own_the_terminal() -> None:
    fcntl.ioctl(1, termios.TIOCSCTTY, 0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)


class ReplCase(TnsCase):
    def start(self, *args: str, stdin: IO[str] | None = None, **settings: str) -> str:
        self.terminal, theirs = pty.openpty()
        self.addCleanup(os.close, self.terminal)
        self.resize(80)
        self.process = subprocess.Popen(
            [TNS, *args],
            cwd=self.dir,
            env=environment({"HOME": str(self.dir), **SETTINGS, **settings}),
            stdin=stdin or theirs,
            stdout=theirs,
            stderr=theirs,
            start_new_session=True,
            preexec_fn=own_the_terminal,
        )
        self.addCleanup(self.process.wait)
        self.addCleanup(self.process.kill)
        os.close(theirs)
        return self.expect(PROMPT)

    def resize(self, columns: int) -> None:
        fcntl.ioctl(self.terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))

    def expect(self, pattern: str) -> str:
        """What is shown up to the pattern. `self.raw` has it with its colours."""
        seen = b""
        while not re.search(pattern, text := seen.decode(errors="replace").replace("\r", "")):
            seen += (more := read_terminal(self.terminal))
            self.assertTrue(more, f"the REPL ended before /{pattern}/: {text}")
        # The prompt comes a moment before the editor takes over the terminal.
        while pattern.endswith("> $") and termios.tcgetattr(self.terminal)[3] & termios.ICANON:
            time.sleep(0.001)
        self.raw = text
        return STYLE.sub("", text)

    def press(self, keys: str, until: str = PROMPT) -> str:
        os.write(self.terminal, keys.encode())
        return self.expect(until)

    def enter(self, line: str) -> str:
        """What is shown between the line's echo and the next prompt."""
        return "\n".join(self.press(line + "\n").split("\n")[1:-1])

    def leave(self, keys: str = CTRL_D) -> tuple[int, str]:
        os.write(self.terminal, keys.encode())
        said = b"".join(iter(lambda: read_terminal(self.terminal), b""))
        return self.process.wait(PATIENCE), said.decode()

    def assert_leaves(self) -> None:
        status, said = self.leave()
        self.assertEqual(status, 0, said)
