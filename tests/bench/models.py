"""The benchmark's group for published models: the examples against the same in PyTorch."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from measure import Table, output, time_process
from numpy.typing import NDArray

EXAMPLES = Path(__file__).resolve().parents[2] / "scripts" / "examples"
PEER = [sys.executable, "-B", str(Path(__file__).resolve().with_name("pretrained.py"))]
PROCESS_RUNS, STEPS, TOLERANCE = 3, 50, 1e-4

# "Alan Turing theorized that computers would one day become"
PROMPT = [36235, 39141, 18765, 1143, 326, 9061, 561, 530, 1110, 1716]

REPEATED = """
fn model() {{
{script}
}}
best = inf
for run in range({runs} + 1) {{
    start = now()
    result = eval(model())
    best = minimum(best, now() - start)
}}
save("out.npy", result)
best
"""


@dataclass
class Contest:
    """Each side reads ids.npy in `folder`. The times are PyTorch's, then tns's."""

    tns: str
    model: str
    weights: str
    folder: Path
    difference: float = 0

    def peer(self, steps: int, runs: int) -> list[str]:
        return [*PEER, self.model, self.weights, str(steps), str(runs)]

    def ours(self, steps: int, *program: str) -> list[str]:
        settings = [f"steps={steps}"] if steps else []
        return [self.tns, *program, self.weights, "ids.npy", *settings]

    def check(self) -> None:
        got, want = (np.load(self.folder / name) for name in ("out.npy", "expected.npy"))
        if got.shape != want.shape or not np.allclose(got, want, rtol=0, atol=TOLERANCE):
            sys.exit(f"bench: {self.model}: tns gave {got}, and PyTorch {want}")
        self.difference = max(self.difference, float(np.abs(got - want).max()))

    def warm(self, runs: int, steps: int = 0) -> tuple[dict[str, float], float]:
        script = (EXAMPLES / f"{self.model}.tns").read_text()
        command = self.ours(steps, "-e", REPEATED.format(script=script, runs=runs))
        theirs, ours = (float(output(c, self.folder)) for c in (self.peer(steps, runs), command))
        self.check()
        return {"torch": theirs}, ours

    def whole(self, steps: int = 0) -> tuple[dict[str, float], float]:
        command = self.ours(steps, str(EXAMPLES / f"{self.model}.tns"), "-o", "out.npy")
        theirs = time_process(self.peer(steps, 0), self.folder / "expected.npy", PROCESS_RUNS)
        ours = time_process(command, self.folder / "out.npy", PROCESS_RUNS)
        self.check()
        return {"torch": theirs}, ours


def race_gpt2(contest: Contest) -> None:
    table = Table("gpt2", ["torch"])
    np.save(contest.folder / "ids.npy", PROMPT)
    table.add("start to token 1", *contest.whole(steps=1))
    others, ours = contest.warm(runs=4, steps=STEPS)
    table.add(f"{STEPS} tokens", others, ours)
    rates = f"{STEPS / ours:.1f} a second against {STEPS / others['torch']:.1f}"
    print(f"the {STEPS} tokens are PyTorch's; {rates}")


def sentences(count: int, longest: int) -> NDArray[np.int64]:
    """Random words between BERT's two marks. All but the first may be shorter, and are padded."""
    random = np.random.default_rng(0)
    ids = random.integers(1000, 30000, (count, longest))
    for row, length in zip(ids, [longest, *random.integers(3, longest, count)]):
        row[0], row[length - 1], row[length:] = 101, 102, 0
    return ids


def race_minilm(contest: Contest) -> None:
    table = Table("minilm", ["torch"])
    np.save(contest.folder / "ids.npy", sentences(1, 16))
    table.add("whole process", *contest.whole())
    for count, longest, runs in (1, 16, 30), (32, 64, 2):
        np.save(contest.folder / "ids.npy", sentences(count, longest))
        table.add(f"{count} of {longest} tokens", *contest.warm(runs))
    print(f"the embeddings differ from PyTorch's by {contest.difference:.1e} at most")


def race(tns: str, folder: Path, rivals: Sequence[str], gpt2: str, minilm: str) -> None:
    if "torch" not in rivals or not (gpt2 or minilm):
        print("\nthe models need PyTorch to race against, and weights from --gpt2 or --minilm")
        return
    if gpt2:
        race_gpt2(Contest(tns, "gpt2", gpt2, folder))
    if minilm:
        race_minilm(Contest(tns, "minilm", minilm, folder))
