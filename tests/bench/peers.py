"""Times one peer: peers.py PEER[@DEVICE] FOLDER WORK...

Each peer has a process of its own, so that no other's threads spin beside it. It prints the best
times as JSON, and leaves its answer as expected.npy beside the inputs unless one is there.
Only torch and inductor take a device, by PyTorch's name for it.
"""

from __future__ import annotations

import json
import re
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from workloads import COPY, WORKS


class Array(NamedTuple):
    values: Any
    dtype: str  # that of the values, unless NumPy lacks it


Arrays = dict[str, Array]
Call = Callable[[], Any]

LEAST_RUNS, LEAST_SECONDS = 5, 0.5


def best_time(call: Call) -> float:
    """After one run to warm up, so that compiling is not counted."""
    call()
    times: list[float] = []
    while len(times) < LEAST_RUNS or sum(times) < LEAST_SECONDS:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def function(expression: str, arrays: Arrays, names: dict[str, Any]) -> Any:
    expression = re.sub(r"\bfn\((.*?)\) =", r"lambda \1:", expression)
    return eval(f"lambda {', '.join(arrays)}: {expression}", names)


def numpy_softmax(a: Any, axis: int) -> Any:
    powers = np.exp(a - a.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def numpy_call(expression: str, arrays: Arrays) -> Call:
    names = {**vars(np.linalg), **vars(np), **vars(np.fft)}
    names.update(softmax=numpy_softmax, copy=np.ascontiguousarray)
    names.update(u8=np.uint8, f32=np.float32)
    work = function(expression, arrays, names)
    values = [a.values for a in arrays.values()]
    return lambda: work(*values)


def numexpr_call(expression: str, arrays: Arrays) -> Call | None:
    numexpr = import_module("numexpr")
    values = {name: a.values for name, a in arrays.items()}
    try:
        numexpr.evaluate(expression, values)
    except Exception:  # it has few of these operations, and many ways to say so
        return None
    return lambda: numexpr.evaluate(expression, values)


def torch_call(
    expression: str, arrays: Arrays, compiled: bool = False, device: str = "cpu"
) -> Call:
    torch = import_module("torch")
    names = {
        **vars(torch.linalg),
        **vars(torch),
        **vars(torch.fft),
        **vars(torch.nn.functional),
        "grad": torch.func.grad,
        "solve": torch.linalg.solve,
        "min": torch.amin,
        "u8": torch.Tensor.byte,
        "f32": torch.Tensor.float,
        "copy": lambda a: a.contiguous(),
        "softmax": lambda a, axis: a.softmax(axis),
        "std": lambda a, axis: a.std(axis, correction=0),
    }
    work = function(expression, arrays, names)
    work = torch.compile(work) if compiled else work
    tensors = [
        torch.from_numpy(a.values).to(device, getattr(torch, a.dtype)) for a in arrays.values()
    ]
    if device == "cpu":
        return lambda: work(*tensors)

    def call_and_wait() -> Any:
        result = work(*tensors)
        torch.accelerator.synchronize(result.device)
        return result

    return call_and_wait


def jax_call(expression: str, arrays: Arrays) -> Call:
    jax = import_module("jax")
    jax.config.update("jax_enable_x64", True)
    names = {**vars(jax.numpy.linalg), **vars(jax.numpy), **vars(jax.numpy.fft)}
    names.update(grad=jax.grad, softmax=jax.nn.softmax, u8=jax.numpy.uint8, f32=jax.numpy.float32)
    work = jax.jit(function(expression, arrays, names))
    values = [jax.numpy.asarray(a.values, a.dtype) for a in arrays.values()]
    return lambda: jax.block_until_ready(work(*values))


# The module that each needs, and how it is called. Inductor is torch.compile.
PEERS: dict[str, tuple[str, Callable[..., Call | None]]] = {
    "numpy": ("numpy", numpy_call),
    "numexpr": ("numexpr", numexpr_call),
    "torch": ("torch", torch_call),
    "jax": ("jax", jax_call),
    "inductor": ("torch", partial(torch_call, compiled=True)),
}


def installed() -> list[str]:
    return [peer for peer, (module, _) in PEERS.items() if find_spec(module)]


def as_numpy(answer: Any) -> Any:
    """A tuple is stacked, and bf16 is widened."""
    if isinstance(answer, tuple):
        return np.stack([as_numpy(part) for part in answer])
    is_narrow = str(answer.dtype).endswith("bfloat16")
    if hasattr(answer, "cpu"):
        return np.asarray((answer.float() if is_narrow else answer).cpu())
    return np.asarray(answer, np.float32 if is_narrow else None)


def main(peer: str, root: str, *names: str) -> None:
    peer, _, device = peer.partition("@")
    prepare = partial(PEERS[peer][1], device=device) if device else PEERS[peer][1]
    times = {}
    for work in [*WORKS, COPY]:
        if work.name not in names or peer in work.without:
            continue
        folder = Path(root, work.name)
        arrays = {
            name: Array(np.load(folder / f"{name}.npy"), description.dtype)
            for name, description in work.inputs.items()
        }
        if call := prepare(work.expression, arrays):
            times[work.name] = best_time(call)
            if not (folder / "expected.npy").exists():
                np.save(folder / "expected.npy", as_numpy(call()))
    print(json.dumps(times))


if __name__ == "__main__":
    main(*sys.argv[1:])
