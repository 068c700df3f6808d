"""What the tests of packaging share. They use the files of the build under test."""

from __future__ import annotations

import os
import shutil
import subprocess
import unittest
from pathlib import Path

from harness import PATIENCE, ROOT, TNS, TnsCase, environment

BUILD = Path(TNS).parent
# What a user or an outer make has set must not redirect the files of a test.
MAKE_SETTINGS = ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "PREFIX", "DESTDIR", "DIST_URL")


@unittest.skipIf(BUILD.name in ("asan", "tsan"), "packaging is the same under a sanitizer")
class PackagingCase(TnsCase):
    def run_tool(self, *command: object, cwd: Path | None = None) -> str:
        """Standard output of a command that must succeed, with `dir` for its home."""
        env = {k: v for k, v in environment().items() if k not in MAKE_SETTINGS}
        env = {k: v for k, v in env.items() if not k.startswith("XDG_")}
        done = subprocess.run(
            [str(word) for word in command],
            cwd=cwd or self.dir,
            env={**env, "HOME": str(self.dir)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def make(self, *arguments: str) -> str:
        build = os.path.relpath(BUILD, ROOT)
        return self.run_tool("make", "-s", "-o", "all", f"BUILD={build}", *arguments, cwd=ROOT)

    def need(self, program: str) -> None:
        if not shutil.which(program):
            self.skipTest(f"needs {program}: scripts/bootstrap test installs it")
