"""Races PyTorch, eager and compiled, on one card, with the inputs already there.

A fused kernel's `share` is of the card's bandwidth: the bytes of its inputs and its result, over
what the fastest copy moves in the same time. A product's is of the speed of PyTorch's, which on
CUDA is cuBLAS's, without TF32.
"""

from __future__ import annotations

import math
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from arrays import check_answer, time_in_memory, time_peer, write_inputs
from measure import Table, output
from workloads import COPY, Input, Work

GOALS = {"fused": 0.80, "move": None, "blas": 0.95}
CARD_MIB, STAND_IN_MIB = 512, 8  # on a card, far more than its caches hold


@dataclass
class Card:
    name: str
    description: str

    @property
    def is_gpu(self) -> bool:
        return "not a GPU" not in self.description

    @property
    def torch_name(self) -> str:
        """PyTorch calls AMD's cards cuda too."""
        if not self.is_gpu:
            return "cpu"
        return "mps" if self.name.startswith("metal") else self.name.replace("opencl", "cuda")

    def can_do(self, work: Work) -> bool:
        dtypes = {description.dtype for description in work.inputs.values()}
        has_dtypes = "no f64" not in self.description or "float64" not in dtypes
        # At a card's sizes, eager PyTorch would need some 70 GiB for nearest.
        return has_dtypes and work.group in GOALS and work.name != "nearest"


@dataclass
class Timing:
    others: dict[str, float]
    ours: float
    moved: int  # bytes, at the least


def find_card(tns: str, device: str) -> Card:
    command = [tns, "-d", device, "-e", "print(zeros(1).device)"]
    asked = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    name = asked.stdout.strip()
    if asked.returncode or name == "cpu":
        sys.exit(f"bench: '{device}' names no card that is here, so nothing was timed")
    return Card(name, re.findall(rf"(?m)^{name}: (.*)", output([tns, "--devices"]))[0])


def resized(work: Work, mib: int) -> Work:
    """The same work with a largest input of about that size. Square products stay square."""
    largest = max(work.inputs.values(), key=Input.size)
    factor = mib * 2**20 / largest.size()
    rows = largest.shape[0]

    def shape(old: tuple[int, ...]) -> tuple[int, ...]:
        if work.name == "gemm":
            return (2 ** int(math.log2(rows * math.sqrt(factor))),) * 2
        return (round(rows * factor), *old[1:]) if old[0] == rows else old

    def scaled(old: Input) -> Input:
        if old.between == (0, rows):  # indices
            return Input((round(old.shape[0] * factor),), old.dtype, (0, round(rows * factor)))
        return replace(old, shape=shape(old.shape))

    return replace(work, inputs={name: scaled(old) for name, old in work.inputs.items()})


def time_work(tns: str, card: Card, work: Work, rivals: Sequence[str], root: Path) -> Timing:
    """One at a time, since the files are large."""
    folder = root / work.name
    write_inputs(work, folder)
    others = {
        peer: time_peer(f"{peer}@{card.torch_name}", [work], root)[work.name]
        for peer in rivals
        if peer not in work.without
    }
    ours = time_in_memory([tns, "-d", card.name, "--no-fallback"], work, folder)
    check_answer(work, folder)
    moved = sum(each.size() for each in work.inputs.values()) + (folder / "out.npy").stat().st_size
    shutil.rmtree(folder)
    return Timing(others, ours, moved)


def share_text(work: Work, timing: Timing, bandwidth: float) -> str:
    best = timing.others["torch"] if work.group == "blas" else timing.moved / bandwidth
    share, goal = best / timing.ours, GOALS[work.group]
    return f"{share:7.0%}" + (f"  below {goal:.0%}" if goal and share < goal else "")


def race(
    tns: str, device: str, works: Sequence[Work], rivals: Sequence[str], mib: int | None
) -> None:
    card = find_card(tns, device)
    rivals = [peer for peer in rivals if peer in ("torch", "inductor")]
    if "torch" not in rivals:
        sys.exit("bench: a card is raced against PyTorch: set PYTHON to a Python that has it")
    works = [work for work in works if card.can_do(work)]
    if not works:
        sys.exit(f"bench: the groups for a card are {', '.join(GOALS)}")
    mib = mib or (CARD_MIB if card.is_gpu else STAND_IN_MIB)
    print(f"{card.name}: {card.description}; inputs of {mib} MiB")
    if not card.is_gpu:
        print("THESE ARE NOT A GPU'S TIMES: this device, and PyTorch, run on the processor")
    with tempfile.TemporaryDirectory() as folder:
        copy = time_work(tns, card, resized(COPY, mib), ["torch"], Path(folder))
        bandwidth = copy.moved / min(copy.ours, copy.others["torch"])
        print(f"the fastest copy reads and writes {bandwidth / 1e9:.1f} GB/s in all")
        for group in GOALS:
            chosen = [resized(work, mib) for work in works if work.group == group]
            if not chosen:
                continue
            table = Table(group, rivals, more="  share")
            for work in chosen:
                timing = time_work(tns, card, work, rivals, Path(folder))
                table.add(
                    work.name, timing.others, timing.ours, share_text(work, timing, bandwidth)
                )
            table.end()
