"""Times a Work on arrays in memory. Each has a folder, with its inputs and the answers."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import peers
from measure import output
from workloads import Work

TIMER = """
fn work({names}) = {expression}
{copies}
best = inf; runs = 0; start = now()
while runs <= {runs} or now() - start < {seconds} {{
    result = none
    before = now(); result = eval(work({names})); best = minimum(best, now() - before); runs += 1
}}
{saving}
best
"""
SAVING = 'result = array(result); save("out.npy", f32(result) if result.dtype == bf16 else result)'


def bindings(work: Work) -> list[str]:
    return [f"{name}={name}.npy" for name in work.inputs]


def write_inputs(work: Work, folder: Path) -> None:
    folder.mkdir()
    for seed, (name, description) in enumerate(work.inputs.items()):
        np.save(folder / f"{name}.npy", description.make(seed))


def check_answer(work: Work, folder: Path) -> None:
    got, want = np.load(folder / "out.npy"), np.load(folder / "expected.npy")
    alike = (got.dtype, got.shape) == (want.dtype, want.shape)
    if want.dtype.kind in "fc":
        alike = alike and np.abs(got - want).max() <= work.tolerance * np.abs(want).max()
    else:
        alike = alike and np.array_equal(got, want)
    if not alike:
        sys.exit(f"bench: {work.name}: tns gave another answer than its peers")


def time_in_memory(tns: Sequence[str], work: Work, folder: Path) -> float:
    program = TIMER.format(
        saving=SAVING,
        names=", ".join(work.inputs),
        expression=work.expression,
        copies="; ".join(
            f"{name} = eval({'bf16' if description.dtype == 'bfloat16' else 'copy'}({name}))"
            for name, description in work.inputs.items()
        ),
        runs=peers.LEAST_RUNS,
        seconds=peers.LEAST_SECONDS,
    )
    return float(output([*tns, "-e", program, *bindings(work)], folder))


def time_peer(peer: str, works: Sequence[Work], root: Path) -> dict[str, float]:
    names = [work.name for work in works]
    return dict(json.loads(output([sys.executable, "-B", peers.__file__, peer, str(root), *names])))
