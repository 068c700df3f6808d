"""What the tests of the device cuda share."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path
from typing import Any

from harness import PATIENCE, TNS, TnsCase, environment

BUILT = Path(TNS).parent / "tests" / "devices" / "cuda"
STANDIN = BUILT / "standin"


def on_standin(*first: Path) -> dict[str, str]:
    """Settings that choose the stand-in even where there is a card."""
    folders = [*first, STANDIN, Path(os.environ["CUDA_HOME"]) / "lib"]
    return {"LD_LIBRARY_PATH": ":".join(map(str, folders))}


class CudaCase(TnsCase):
    """Its runs have `settings`, and start with an empty cache."""

    def setUp(self) -> None:
        super().setUp()
        self.cache = self.dir / "cache"
        self.settings = {"TNS_CACHE": str(self.cache)}

    def tns(self, *args: object, **options: Any) -> subprocess.CompletedProcess[bytes]:
        return super().tns(*args, **{**options, "env": self.settings | options.get("env", {})})

    def succeeds(self, *command: str | Path, **settings: str) -> None:
        env = environment(self.settings | settings)
        done = subprocess.run(command, env=env, capture_output=True, timeout=PATIENCE, check=False)
        self.assertEqual(done.returncode, 0, (done.stdout + done.stderr).decode())

    def driver_test(self, *sources: Path, **settings: str) -> None:
        self.succeeds(BUILT / "driver_test", *sources, **settings)
