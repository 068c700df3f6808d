"""The benchmark's groups for pipes, text, files that lie, and bounded memory."""

from __future__ import annotations

import io
import json
import os
import re
import struct
import subprocess
import sys
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from shlex import quote

import numpy as np
from measure import Table, output, time_process
from workloads import STREAMED, TEXTS, M, TextKind

PIPE_MIB, TEXT_BYTES, STREAM_COLUMNS, STREAM_RUNS = 512, 200_000_000, 128, 2

# Linux counts what a process held before its exec, so a small Python starts the one to be measured.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, usage = os.wait4(os.posix_spawnp("sh", sys.argv[1:], os.environ, file_actions=quiet), 0)
print(time.perf_counter() - start, usage.ru_maxrss, os.waitstatus_to_exitcode(status))
"""


@dataclass(order=True)
class Usage:
    seconds: float
    mib: float
    status: int
    said: str


def shell(line: str) -> list[str]:
    return ["sh", "-c", line]


def measure(line: str, folder: Path) -> Usage:
    command = [sys.executable, "-ISc", LAUNCHER, *shell(line)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    seconds, peak, status = done.stdout.split()
    mib = int(peak) / (M if sys.platform == "darwin" else 1024)
    return Usage(float(seconds), mib, int(status), done.stderr)


def npy_header(*shape: int) -> bytes:
    text = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}".ljust(117) + "\n"
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(text)) + text.encode()


def write_matrix(path: Path, mib: int) -> None:
    random = np.random.default_rng(0)
    with path.open("wb") as file:
        file.write(npy_header(mib * M // 4 // STREAM_COLUMNS, STREAM_COLUMNS))
        for _ in range(mib):
            file.write(random.standard_normal(M // 4, np.float32).tobytes())
    os.sync()


def race_pipe(tns: str, folder: Path) -> None:
    write_matrix(folder / "x.npy", PIPE_MIB)
    result, stage = folder / "out.npy", f"{quote(tns)} 'x + 1'"
    output(shell(f"cat x.npy | {stage} | cat > out.npy"), folder)
    if not np.array_equal(np.load(result), np.load(folder / "x.npy") + 1):
        sys.exit("bench: pipe: tns gave another answer than NumPy")
    theirs, ours = (
        time_process(shell(f"cat x.npy | {middle} | cat > /dev/null"), result)
        for middle in ("cat", stage)
    )
    Table("pipe to pipe", ["cat"]).add("add_one", {"cat": theirs}, ours)


def write_text(kind: TextKind, folder: Path) -> None:
    """x.csv, of a few rows over and over, and its numbers as x.npy."""
    rows = kind.input.make(0)
    text = io.BytesIO()
    np.savetxt(text, rows, kind.format, ",", kind.line_end)
    times = round(TEXT_BYTES / text.tell())
    (folder / "x.csv").write_bytes(text.getvalue() * times)
    text.seek(0)
    np.save(folder / "x.npy", np.concatenate([np.loadtxt(text, rows.dtype, delimiter=",")] * times))
    os.sync()


def time_text(script: str, command: Sequence[str], result: Path) -> tuple[float, float]:
    theirs = time_process([sys.executable, "-c", f"import numpy as np; {script}"], result, runs=1)
    return theirs, time_process(command, result, runs=3)


def race_csv(tns: str, folder: Path) -> None:
    table = Table("200 MB of CSV", ["numpy"])
    for kind in TEXTS:
        write_text(kind, folder)
        dtype = kind.input.dtype
        read = [tns, "-o", "out.npy", "-e"]
        reading = time_text(
            f"np.save('out.npy', np.loadtxt('x.csv', '{dtype}', delimiter=','))",
            [*read, f'load("x.csv", dtype={dtype})' if dtype == "float32" else 'load("x.csv")'],
            folder / "out.npy",
        )
        want = np.load(folder / "x.npy")
        read_right = np.array_equal(np.load(folder / "out.npy"), want)
        writing = time_text(
            f"np.savetxt('out.csv', np.load('x.npy'), {kind.format!r}, ',', {kind.line_end!r})",
            [tns, "x.npy", "-o", "out.csv"],
            folder / "out.csv",
        )
        written = np.loadtxt(folder / "out.csv", dtype, delimiter=",")
        if not (read_right and np.array_equal(written, want)):
            sys.exit(f"bench: {kind.name}: tns gave another answer than NumPy")
        for verb, (theirs, ours) in ("read", reading), ("write", writing):
            table.add(f"{verb}_{kind.name}", {"numpy": theirs}, ours)
    table.end()


def write_liars(folder: Path) -> None:
    count = 2**40
    (folder / "x.npy").write_bytes(npy_header(count) + bytes(4 * M))
    index = json.dumps({"a": {"dtype": "F32", "shape": [count], "data_offsets": [0, 4 * count]}})
    (folder / "x.safetensors").write_bytes(
        struct.pack("<Q", len(index)) + index.encode() + bytes(4 * M)
    )
    header = npy_header(256)
    with zipfile.ZipFile(folder / "x.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open("a.npy", "w") as member:
            member.write(header)
            for _ in range(1024):
                member.write(bytes(M))
        archive.getinfo("a.npy").file_size = len(header) + 1024


def report_refusals(tns: str, folder: Path) -> None:
    write_liars(folder)
    cap = "ulimit -v 262144; " if sys.platform == "linux" else ""
    print(f"\n{'refusing':24}{'time':>10}{'MiB':>10}")
    for name, program, cause in (
        ("x.npy", "sum(x)", "cut short|4.0 TiB"),
        ("x.safetensors", "sum(x.a)", "cut short"),
        ("x.npz", "sum(x.a)", "stated|leftover"),
    ):
        command = f"{quote(tns)} {quote(program)}"
        for source, line in ("file", f"{command} {name}"), ("pipe", f"cat {name} | {command}"):
            usage = min(measure(cap + line, folder) for _ in range(3))
            if usage.status != 2 or not re.search(cause, usage.said):
                sys.exit(f"bench: {line}: status {usage.status}, and not '{cause}': {usage.said}")
            print(
                f"{name[1:]:16}{source:8}{usage.seconds * 1e3:10.1f}{usage.mib:10.1f}", flush=True
            )


def answer(line: str, folder: Path, exact: bool) -> bytes:
    """What the line writes or, since an exact answer may be large, its length and checksum."""
    with subprocess.Popen(shell(line), cwd=folder, stdout=subprocess.PIPE) as process:
        assert process.stdout
        if not exact:
            return process.stdout.read()
        size = crc = 0
        while piece := process.stdout.read(M):
            size, crc = size + len(piece), zlib.crc32(piece, crc)
        return struct.pack("<QI", size, crc)


def nearly_equal(got: bytes, want: bytes) -> bool:
    a, b = np.load(io.BytesIO(got)), np.load(io.BytesIO(want))
    return a.shape == b.shape and bool(np.abs(a - b).max() <= 1e-4 * np.abs(b).max())


def measure_streaming(line: str, want: bytes, exact: bool, folder: Path) -> tuple[float, float]:
    """The best time and the worst memory."""
    runs = [measure(line, folder) for _ in range(STREAM_RUNS)]
    if runs[0].status:
        sys.exit(f"bench: status {runs[0].status} from: {line}\n{runs[0].said}")
    got = answer(line, folder, exact)
    if not (got == want if exact else nearly_equal(got, want)):
        sys.exit(f"bench: the budget changes the answer of: {line}")
    return min(runs).seconds, max(run.mib for run in runs)


def report_streaming(tns: str, folder: Path, mib: int) -> None:
    sizes = {"small.npy": mib, "large.npy": 10 * mib}
    for name, size in sizes.items():
        write_matrix(folder / name, size)
    print(f"\n{'within 64 MiB':24}" + "".join(f"{f'{size:,} MiB':>20}" for size in sizes.values()))
    print(" " * 24 + f"{'seconds':>10}{'peak MiB':>10}" * 2 + f"{'ratio':>10}")
    for work in STREAMED:
        free = f"{quote(tns)} --to npy {quote(work.expression)}"
        wants = {name: answer(f"{free} {name}", folder, work.exact) for name in sizes}
        for source, before, after in ("file", "", " {}"), ("pipe", "cat {} | ", ""):
            small, large = (
                measure_streaming(
                    f"{before.format(name)}{free} --memory 64M{after.format(name)}",
                    want,
                    work.exact,
                    folder,
                )
                for name, want in wants.items()
            )
            cells = "".join(f"{seconds:10.3f}{peak:10.1f}" for seconds, peak in (small, large))
            print(f"{work.name:16}{source:8}{cells}{large[0] / small[0]:10.1f}", flush=True)
