"""The least time that a Work could take on this machine, as limits.c measures it.

That is the longer of two: a copy that reads the bytes of the inputs and writes those of the result,
and the Work's operations at the peak rate. A `share` is that time over tns's.
"""

from __future__ import annotations

from functools import cache
from pathlib import Path

import numpy as np
from measure import output
from workloads import Work

GROUPS = {"fused", "move", "blas", "examples"}
HEADINGS = f"{'limit':>10}{'of':>6}{'share':>7}"


@cache
def measured(probe: Path, *question: str) -> float:
    return float(output([str(probe), *question]))


def columns(probe: Path, work: Work, folder: Path, ours: float) -> str:
    dtypes = {description.dtype for description in work.inputs.values()}
    read = sum(description.size() for description in work.inputs.values())
    written = np.load(folder / "out.npy", mmap_mode="r").nbytes
    if "bfloat16" in dtypes:
        written //= 2  # it was widened to be saved
    peak = measured(probe, "f64" if "float64" in dtypes else "f32")
    limit, kind = max(
        (measured(probe, str(read), str(written)), "copy"), (work.operations / peak, "peak")
    )
    return f"{limit * 1e3:10.4f}{kind:>6}{limit / ours:7.0%}"
