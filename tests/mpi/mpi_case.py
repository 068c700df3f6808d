"""What the tests under MPI share. A launch takes 0.3 s, so each does as much as it can."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from harness import PATIENCE, ROOT, TNS, TnsCase, environment

LAUNCH = ROOT / "tests/mpi/launch"
SPLIT = re.compile(r"(?m)^split .* among \d+ ranks: (.*); rank 0 takes:$")
# MPI has no frame pointers, so only the slow unwinder can tell its leaks from ours.
LEAKS = {"LSAN_OPTIONS": f"suppressions={ROOT}/tests/mpi/leaks.supp:fast_unwind_on_malloc=0"}
# Arrays are split from an eighth of the budget.
TIGHT = ("--memory", "64K")
# Gives each rank's shell its number in $rank, whichever MPI this is.
PRELUDE = "rank=${OMPI_COMM_WORLD_RANK:-$PMI_RANK}\n"
# Open MPI's launcher would wait for two seconds before it gives up a failed job.
HASTY = {"OMPI_MCA_odls_base_sigkill_timeout": "0"}


def is_mpich() -> bool:
    return b"HYDRA" in subprocess.check_output([os.environ.get("MPIRUN", "mpirun"), "--version"])


def at_once(function: Callable[[Any], Any], cases: Collection[Any]) -> list[tuple[Any, Any]]:
    """Each case with its outcome. Much of a short job is spent waiting."""
    with ThreadPoolExecutor(4) as pool:
        return list(zip(cases, pool.map(function, cases)))


def ranges(explanation: str) -> list[list[int]]:
    """For each stage that --explain describes, how many rows each rank took."""
    spans = [re.findall(r"(\d+):(\d+)", line) for line in SPLIT.findall(explanation)]
    return [[int(end) - int(start) for start, end in stage] for stage in spans]


def was_shared(explanation: str) -> bool:
    return any(np.count_nonzero(stage) > 1 for stage in ranges(explanation))


class MpiCase(TnsCase):
    @contextmanager
    def started(
        self, ranks: int, *args: object, setup: str = "", env: Mapping[str, str] | None = None
    ) -> Iterator[subprocess.Popen[str]]:
        """A running job. Each rank first runs `setup` in its shell."""
        shell = ["sh", "-c", f'{PRELUDE}{setup}\nexec "$@"', "-"]
        command = [LAUNCH, ranks, *shell, TNS, "--mpi", *args]
        # Jobs that end together would remove the launcher's folder under each other.
        with tempfile.TemporaryDirectory() as scratch:
            settings = {"TMPDIR": scratch, **LEAKS, **(env or {})}
            with subprocess.Popen(
                [str(word) for word in command],
                cwd=self.dir,
                env=environment(settings),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            ) as job:
                try:
                    yield job
                finally:
                    job.terminate()

    def job(self, ranks: int, *args: object, **options: Any) -> subprocess.CompletedProcess[str]:
        with self.started(ranks, *args, **options) as job:
            out, said = job.communicate(timeout=PATIENCE)
        return subprocess.CompletedProcess(job.args, job.returncode, out, said)

    def good_job(self, ranks: int, *args: object, **options: Any) -> tuple[str, str]:
        """Standard output and error of a job that must succeed."""
        done = self.job(ranks, *args, **options)
        self.assertEqual(done.returncode, 0, done.stderr[-3000:])
        return done.stdout, done.stderr

    def assert_same(self, got: Any, want: Any, tolerance: float = 0) -> None:
        """The same bits; or, with a tolerance, that close for the size of the largest element."""
        self.assertEqual((got.dtype, got.shape), (want.dtype, want.shape))
        if tolerance:
            np.testing.assert_allclose(got, want, rtol=0, atol=tolerance * abs(want).max())
        elif got.tobytes() != want.tobytes():
            np.testing.assert_array_equal(got, want)
            self.fail("the values are equal, but not their bits")

    def compare(
        self,
        counts: Sequence[int],
        prelude: str,
        expressions: Mapping[str, float],
        *args: object,
    ) -> dict[int, dict[str, str]]:
        """Each expression must have, within its tolerance, the value that one process gives it.
        Returns what --explain said of each, by the number of ranks."""
        steps = [
            f'eprint("case:"); save(f"{{into}}/{i}.npy", {expression})'
            for i, expression in enumerate(expressions)
        ]
        (self.dir / "cases.tns").write_text("\n".join([prelude, *steps]))
        command = ("cases.tns", *args, "--seed", 1, "--arg")

        def folder(name: object) -> Path:
            (self.dir / str(name)).mkdir(exist_ok=True)
            return self.dir / str(name)

        alone = folder("alone")
        self.output(*command, f"into={alone}")
        explained = {}
        for ranks in counts:
            shared = folder(ranks)
            _, said = self.good_job(ranks, *command, f"into={shared}", "--explain")
            explained[ranks] = dict(zip(expressions, said.split("case:\n")[1:]))
            for i, (expression, tolerance) in enumerate(expressions.items()):
                with self.subTest(expression, ranks=ranks):
                    got, want = (np.load(place / f"{i}.npy") for place in (shared, alone))
                    self.assert_same(got, want, tolerance)
        return explained
