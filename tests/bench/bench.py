"""Times tns beside whichever of its peers are installed, and checks that the answers agree.

A figure is the best of several runs, in milliseconds; `speed` is the fastest peer's time over
tns's. The groups are fused, move, order, blas, examples, linalg, nn and grad, on arrays in memory;
cold, whole processes from files to a file; loops, scalar code against this Python; memory; step, a
compiled training step; train, a whole training; models, GPT-2 and MiniLM, whose weights you give;
sparse, against SciPy; pipe, against cat; csv, against loadtxt and savetxt; refuse, files that lie
about their size; stream, within a memory budget; and mpi, one rank against two. With --device, it
times fused, move and blas on that card.

Under `make bench`, a row of fused, move, blas or examples also has a `limit`: the time of a copy of
its bytes, or of its arithmetic at the peak rate if that is longer. `share` is that over tns's time.
"""

from __future__ import annotations

import argparse
import os
import platform
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import cards
import limits
import models
import numpy as np
import peers
import ranks
import sparse_matrices
import streams
import training
from arrays import bindings, check_answer, time_in_memory, time_peer, write_inputs
from measure import Table, output, time_process
from workloads import LOOPS, WORKS, Loop, Work

LOOP_RUNS = 3


def time_cold(tns: str, work: Work, folder: Path) -> tuple[float, float]:
    """NumPy's time, with its inputs mapped, and tns's."""
    loads = "".join(f"{name} = np.load('{name}.npy', mmap_mode='r'); " for name in work.inputs)
    expression = re.sub(r"\b(\w+)\(", r"np.\1(", work.expression)
    script = f"import numpy as np; {loads}np.save('expected.npy', {expression})"
    command = [tns, "-e", work.expression, *bindings(work), "-o", "out.npy"]
    return (
        time_process([sys.executable, "-c", script], folder / "expected.npy"),
        time_process(command, folder / "out.npy"),
    )


def race_in_memory(tns: str, works: Sequence[Work], rivals: Sequence[str], root: Path) -> None:
    probe = Path(tns).with_name("limits")  # `make bench` builds it
    table = Table("in memory", rivals, limits.HEADINGS if probe.exists() else "")
    times = {peer: time_peer(peer, works, root) for peer in rivals}
    for work in works:
        ours = time_in_memory([tns], work, root / work.name)
        check_answer(work, root / work.name)
        others = {peer: times[peer][work.name] for peer in rivals if work.name in times[peer]}
        limited = work.group in limits.GROUPS and probe.exists()
        more = limits.columns(probe, work, root / work.name, ours) if limited else ""
        table.add(work.name, others, ours, more)
    table.end()


def race_cold(tns: str, works: Sequence[Work], root: Path) -> None:
    table = Table("whole process", ["numpy"])
    for work in works:
        theirs, ours = time_cold(tns, work, root / work.name)
        check_answer(work, root / work.name)
        table.add(work.name, {"numpy": theirs}, ours)
    table.end()


def time_loop(interpreter: Sequence[str], program: str) -> tuple[float, float]:
    """The best time, without start-up, and the answer."""
    timed = f"start = now()\n{program}\nprint(now() - start, s)"
    if interpreter[0] == sys.executable:
        timed = f"from time import perf_counter as now\n{timed}"
    runs = [output([*interpreter, timed]).split() for _ in range(LOOP_RUNS)]
    return min((float(seconds), float(answer)) for seconds, answer in runs)


def race_loops(tns: str, loops: Sequence[Loop]) -> None:
    table = Table("scalar loops", ["python"])
    for loop in loops:
        theirs, want = time_loop([sys.executable, "-c"], loop.python)
        ours, got = time_loop([tns, "-e"], loop.tns)
        if got != want:
            sys.exit(f"bench: {loop.name}: tns gave {got}, not {want}")
        table.add(loop.name, {"python": theirs}, ours)
    table.end()


def peak_mib(tns: str, program: str) -> float:
    """Linux's rusage would count the memory of this process too, from before the exec."""
    if sys.platform != "linux":
        child = os.posix_spawn(tns, [tns, "-e", program], os.environ)
        return os.wait4(child, 0)[2].ru_maxrss / 2**20
    command = [tns, "-e", f'{program}; eprint("done"); load("-")']
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as waiting:
        assert waiting.stderr
        if waiting.stderr.readline() != b"done\n":
            sys.exit(f"bench: tns failed on: {program}")
        status = Path(f"/proc/{waiting.pid}/status").read_text()
        waiting.kill()
    return int(status.partition("VmHWM:")[2].split()[0]) / 2**10


def report_memory(tns: str) -> None:
    print("\npeak memory of `s += 1` on an array of 1,000")
    for steps in 10_000, 1_000_000:
        program = f"s = zeros(1000); for i in range({steps}) {{ s += 1 }}; assert(s[0] == {steps})"
        print(f"{steps:>9,} times{peak_mib(tns, program):11.1f} MiB")
    print("peak memory of training a network of 64, 64 and 10 units")
    for steps in 1_000, 100_000:
        print(f"{steps:>9,} steps{peak_mib(tns, training.long_training(steps)):11.1f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    parser.add_argument("tns", type=os.path.abspath)
    parser.add_argument("only", nargs="*", metavar="GROUP_OR_NAME")
    parser.add_argument("--without", default="", metavar="PEERS", help="such as jax,inductor")
    parser.add_argument(
        "--stream-mib", type=int, default=64, metavar="N", help="stream N MiB, and ten times that"
    )
    parser.add_argument(
        "--data", nargs=2, default=(), metavar="NPY", help="samples and their classes, for train"
    )
    for model in "gpt2", "minilm":
        parser.add_argument(
            f"--{model}", type=os.path.abspath, metavar="FILE", help="its model.safetensors"
        )
    parser.add_argument("--device", metavar="NAME", help="race PyTorch on a card, such as cuda")
    parser.add_argument(
        "--card-mib", type=int, metavar="N", help="the size of the largest input on a card"
    )
    args = parser.parse_intermixed_args()

    def wanted(*names: str) -> bool:
        return not args.only or any(name in args.only for name in names)

    rivals = [p for p in peers.installed() if p == "numpy" or p not in args.without.split(",")]
    in_a_folder: dict[str, Callable[[str, Path], None]] = {
        "step": partial(training.race_steps, rivals=rivals),
        "train": partial(training.race_training, rivals=rivals, data=args.data),
        "models": partial(models.race, rivals=rivals, gpt2=args.gpt2, minilm=args.minilm),
        "sparse": sparse_matrices.race,
        "pipe": streams.race_pipe,
        "csv": streams.race_csv,
        "refuse": streams.report_refusals,
        "stream": partial(streams.report_streaming, mib=args.stream_mib),
        "mpi": ranks.race,
    }
    known = {"loops", "memory", *in_a_folder, *(w.group for w in WORKS)}
    if unknown := set(args.only) - known - {w.name for w in WORKS} - {w.name for w in LOOPS}:
        parser.error(f"there is no {min(unknown)}; the groups are {', '.join(sorted(known))}")
    print(output([args.tns, "--version"]).strip(), "on", platform.machine(), end="; ")
    print(f"Python {platform.python_version()}, NumPy {np.__version__}; milliseconds")

    works = [work for work in WORKS if wanted(work.name, work.group)]
    if args.device:
        cards.race(args.tns, args.device, works, rivals, args.card_mib)
        return
    if unmatched := [work for work in works if work.without >= set(rivals)]:
        print("no peer here can do", ", ".join(work.name for work in unmatched))
        works = [work for work in works if work not in unmatched]
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        for work in works:
            write_inputs(work, root / work.name)
        os.sync()  # so that the disk is idle while anything is timed
        if in_memory := [work for work in works if work.group != "cold"]:
            race_in_memory(args.tns, in_memory, rivals, root)
        if cold := [work for work in works if work.group == "cold"]:
            race_cold(args.tns, cold, root)
    if loops := [loop for loop in LOOPS if wanted(loop.name, "loops")]:
        race_loops(args.tns, loops)
    if wanted("memory"):
        report_memory(args.tns)
    for group, run in in_a_folder.items():
        if wanted(group):
            with tempfile.TemporaryDirectory() as folder:
                run(args.tns, Path(folder))


if __name__ == "__main__":
    main()
