"""One single-threaded rank against two, as whole jobs: MPI's start-up is in the times."""

from __future__ import annotations

import re
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from measure import output, time_process

TESTS = Path(__file__).resolve().parent.parent
ROWS, COLUMNS = 2_000_000, 8
RUNS = 2
JOBS = {
    "map": ["-e", "for i in range(120) { x = sin(x) + 1 }; x"],
    "reduction": ["-e", "for i in range(120) { x = sin(x) + 1 }; sum(x, axis=0)"],
    "k-means": [str(TESTS.parent / "scripts/examples/kmeans.tns"), "k=12"],
}


def command(tns: str, ranks: int, job: Sequence[str], wrapper: Sequence[str] = ()) -> list[str]:
    launch = [str(TESTS / "mpi/launch"), str(ranks), *wrapper]
    return [*launch, tns, "--mpi", "-q", "-j", "1", *job, "in.npy", "-o", f"{ranks}.npy"]


def resident_kib(pid: str, path: Path) -> int:
    """The pages of the file that this process has touched, and has not let go."""
    with suppress(OSError):  # it has just ended
        maps = Path(f"/proc/{pid}/smaps").read_text()
        found = re.findall(rf"(?s){re.escape(str(path))}\n.*?\nRss: *(\d+)", maps)
        return sum(map(int, found))
    return 0


def shares_read(tns: str, job: Sequence[str], folder: Path) -> list[float]:
    """The part of the input that each of two ranks maps in, by the kernel's count. Reads from the
    disk would not tell: on one machine, what either rank has read is in the cache for both."""
    source, pids = (folder / "in.npy").resolve(), folder / "pids"
    pids.write_text("")
    wrapper = ["sh", "-c", 'echo $$ >>pids; exec "$@"', "-"]
    peaks: dict[str, int] = {}
    with subprocess.Popen(command(tns, 2, job, wrapper), cwd=folder) as running:
        while running.poll() is None:
            for pid in pids.read_text().split():
                peaks[pid] = max(peaks.get(pid, 0), resident_kib(pid, source))
            time.sleep(0.005)
    if running.returncode:
        sys.exit(f"bench: status {running.returncode} from two ranks")
    return [peak * 1024 / source.stat().st_size for peak in peaks.values()]


def race(tns: str, folder: Path) -> None:
    if not shutil.which("mpirun") or not Path(tns).with_name("tns-mpi.so").exists():
        print("\nmpi needs mpirun and the plug-in: scripts/bootstrap mpi")
        return
    random = np.random.default_rng(0)
    centres = 10 * random.standard_normal((12, COLUMNS))
    points = centres[random.integers(0, 12, ROWS)] + random.standard_normal((ROWS, COLUMNS))
    np.save(folder / "in.npy", points)
    output(command(tns, 2, ["-e", "x[0]"]), folder)  # brings MPI's libraries into the cache

    print(f"\n{'mpi':16}{'1 rank':>10}{'2 ranks':>10}{'speed':>10}  input read by each")
    for name, job in {"start-up": ["-e", "x[0]"], **JOBS}.items():
        one, two = (time_process(command(tns, n, job), folder / f"{n}.npy", RUNS) for n in (1, 2))
        if not np.allclose(np.load(folder / "1.npy"), np.load(folder / "2.npy"), rtol=1e-9):
            sys.exit(f"bench: {name}: two ranks gave another answer than one")
        shares = shares_read(tns, job, folder) if name in JOBS and sys.platform == "linux" else []
        read = ", ".join(f"{share:.1%}" for share in shares)
        print(f"{name:16}{one * 1e3:10.0f}{two * 1e3:10.0f}{one / two:10.2f}  {read}", flush=True)
