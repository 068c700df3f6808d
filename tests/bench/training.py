"""The benchmark's groups for training: one compiled step, and a whole process."""

from __future__ import annotations

import math
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from shlex import join

import numpy as np
import trainers
from measure import Table, output, time_process
from streams import shell
from workloads import NETWORKS, Network, f32

CLASSIFIER = Path(__file__).resolve().parents[2] / "scripts" / "examples" / "classify.tns"
TRAINER = [sys.executable, "-B", str(Path(trainers.__file__).resolve())]
TRAINING_RUNS = 5

LEARNING = """
fn loss(p, samples, classes) = cross_entropy(relu(samples @ p.w + p.b) @ p.v + p.c, classes)
learn = compile(fn(p, state, samples, classes) = step(p, grad(loss)(p, samples, classes), state))
"""

STEPS = f"""{LEARNING}
p, samples, classes = eval(map(copy, inputs))
state = adam(p, {trainers.LR}, {trainers.BETAS}, {trainers.EPS})
best, losses = inf, ()
for steps in {(trainers.CHECKED_STEPS, *[trainers.TIMED_STEPS] * trainers.ROUNDS)} {{
    start = now()
    for i in range(steps) {{ p, state = learn(p, state, samples, classes) }}
    losses = append(losses, float(loss(p, samples, classes)))
    best = minimum(best, (now() - start) / steps)
}}
print(best, losses[0])
"""


def write_network(network: Network, folder: Path) -> None:
    inputs, width, outputs = network.sizes
    np.save(folder / "samples.npy", f32(network.batch, inputs).make(0))
    np.save(folder / "classes.npy", np.arange(network.batch) % outputs)
    np.savez(
        folder / "network.npz",
        w=f32(inputs, width).make(1) / inputs**0.5,
        b=np.zeros(width, "float32"),
        v=f32(width, outputs).make(2) / width**0.5,
        c=np.zeros(outputs, "float32"),
    )


def race_steps(tns: str, folder: Path, rivals: Sequence[str]) -> None:
    rivals = [peer for peer in ("torch", "jax") if peer in rivals]
    if not rivals:
        print("\na training step needs PyTorch or JAX to race against")
        return
    table = Table("training step", rivals)
    for network in NETWORKS:
        write_network(network, folder)
        command = [tns, "-e", STEPS, "network.npz", "samples.npy", "classes.npy"]
        ours, got = map(float, output(command, folder).split())
        others = {}
        for peer in rivals:
            others[peer], want = map(float, output([*TRAINER, peer], folder).split())
            if not math.isclose(got, want, rel_tol=1e-2):
                sys.exit(f"bench: {network.name}: tns reached a loss of {got}, and {peer} {want}")
        table.add(network.name, others, ours)
    table.end()


def write_patterns(folder: Path, count: int = 1800) -> None:
    """Images of 8 by 8: one of ten patterns, under enough noise that some are mistaken."""
    random = np.random.default_rng(0)
    classes = random.integers(0, 10, count)
    images = random.integers(0, 5, (10, 8, 8))[classes] + random.integers(0, 13, (count, 8, 8))
    np.save(folder / "samples.npy", images.astype("uint8"))
    np.save(folder / "classes.npy", classes)


def race_training(tns: str, folder: Path, rivals: Sequence[str], data: Sequence[str]) -> None:
    if "torch" not in rivals:
        print("\na whole training needs PyTorch to race against")
        return
    write_patterns(folder)
    for path, name in zip(data, ("samples.npy", "classes.npy")):
        shutil.copyfile(path, folder / name)
    ours = [tns, str(CLASSIFIER), "samples.npy", "classes.npy", "-o", "model.safetensors"]
    ours.append(f"train={trainers.TRAINED_SAMPLES}")
    sides = {"torch": ([*TRAINER, "classify"], "model.pt"), "tns": (ours, "model.safetensors")}
    times = {
        name: time_process(
            shell(f"exec {join(command)} >{name} 2>&1"), folder / model, TRAINING_RUNS
        )
        for name, (command, model) in sides.items()
    }
    Table("whole training", ["torch"]).add("classify", {"torch": times["torch"]}, times["tns"])
    for name in sides:
        print(f"{name}: {(folder / name).read_text().splitlines()[-1]}")


def long_training(steps: int) -> str:
    """A program whose peak memory should not depend on `steps`."""
    return f"""{LEARNING}
        samples, classes = eval((randn(50, 64, dtype=f32), randint(0, 10, 50)))
        p = f32({{w: randn(64, 64) / 8, b: zeros(64), v: randn(64, 10) / 8, c: zeros(10)}})
        state = adam(p)
        for i in range({steps}) {{ p, state = learn(p, state, samples, classes) }}
        assert(state.step == {steps})"""
