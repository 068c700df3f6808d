"""Running commands, timing them, and printing the times."""

from __future__ import annotations

import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import geometric_mean

PROCESS_RUNS = 9


def output(command: Sequence[str], folder: Path | None = None) -> str:
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        sys.exit(f"bench: status {done.returncode} from: {' '.join(command)}")
    return done.stdout


def time_process(command: Sequence[str], result: Path, runs: int = PROCESS_RUNS) -> float:
    times = []
    for _ in range(runs):
        result.unlink(missing_ok=True)
        start = time.perf_counter()
        output(command, result.parent)
        times.append(time.perf_counter() - start)
    return min(times)


class Table:
    def __init__(self, title: str, columns: Sequence[str], more: str = "") -> None:
        self.columns = columns
        self.speeds: list[float] = []
        headings = "".join(f"{name:>10}" for name in [*columns, "tns", "speed"])
        print(f"\n{title:16}{headings}{more}")

    def add(self, name: str, others: Mapping[str, float], ours: float, more: str = "") -> None:
        self.speeds.append(min(others.values()) / ours)
        cells = [f"{others[peer] * 1e3:.3f}" if peer in others else "-" for peer in self.columns]
        cells += [f"{ours * 1e3:.3f}", f"{self.speeds[-1]:.2f}"]
        print(f"{name:16}" + "".join(f"{cell:>10}" for cell in cells) + more, flush=True)

    def end(self) -> None:
        mean, lowest = geometric_mean(self.speeds), min(self.speeds)
        print(f"speed: geometric mean {mean:.2f}, lowest {lowest:.2f}")
