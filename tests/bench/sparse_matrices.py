"""Sparse matrices with 10 million entries, beside SciPy's."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import peers
from arrays import TIMER
from measure import Table, output
from workloads import SPARSE, SparseWork

SETUP = """
n = {size}; rows, cols, values = eval((copy(x.rows), copy(x.cols), copy(x.values)))
s = eval(sparse(coo(rows, cols, values, (n, n)), "{format}")); a = eval(copy(x.a))
t = eval(sparse(coo(cols, rows, values, (n, n)), "{format}"))
"""


def make_inputs(work: SparseWork) -> dict[str, Any]:
    random = np.random.default_rng(0)
    rows, cols = random.integers(0, work.size, (2, work.entries), dtype=np.int32)
    if work.band:
        cols = (rows + cols % work.band) % work.size
    values = random.standard_normal(work.entries).astype(work.dtype)
    a = random.standard_normal((work.size, *work.columns)).astype(work.dtype)
    return {"rows": rows, "cols": cols, "values": values, "a": a}


def scipy_call(work: SparseWork, inputs: dict[str, Any]) -> peers.Call:
    coo_array = import_module("scipy.sparse").coo_array
    names = {
        **inputs,
        "n": work.size,
        "coo": lambda rows, cols, values, shape: coo_array((values, (rows, cols)), shape),
        "sparse": lambda s, format="csr": s.asformat(format),
    }
    for name, places in ("s", "rows, cols"), ("t", "cols, rows"):
        names[name] = eval(f"sparse(coo({places}, values, (n, n)), '{work.format}')", names)
    return eval(f"lambda: {work.expression}", names)  # type: ignore[no-any-return]


def agrees(want: Any, folder: Path) -> bool:
    if isinstance(want, np.ndarray):
        got = np.load(folder / "out.npz")["arr_0"]
    else:
        got = import_module("scipy.sparse").load_npz(folder / "out.npz")
    return bool(got.dtype == want.dtype and abs(got - want).max() <= 1e-4 * abs(want).max())


def race(tns: str, folder: Path) -> None:
    if not find_spec("scipy"):
        print("\nsparse needs SciPy")
        return
    table = Table("sparse", ["scipy"])
    for work in SPARSE:
        inputs = make_inputs(work)
        np.savez(folder / "in.npz", **inputs)
        call = scipy_call(work, inputs)
        theirs = peers.best_time(call)
        program = TIMER.format(
            saving='save("out.npz", result)',
            names="",
            expression=work.expression,
            copies=SETUP.format(size=work.size, format=work.format),
            runs=peers.LEAST_RUNS,
            seconds=peers.LEAST_SECONDS,
        )
        ours = float(output([tns, "-e", program, "in.npz"], folder))
        if not agrees(call(), folder):
            sys.exit(f"bench: {work.name}: tns gave another answer than SciPy")
        table.add(work.name, {"scipy": theirs}, ours)
    table.end()
