"""The peers' side of training.py: trainers.py JOB, run in the folder that has the data.

The jobs `jax` and `torch` print the seconds of one step and the loss after CHECKED_STEPS. The job
`classify` is scripts/examples/classify.tns in PyTorch.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

CHECKED_STEPS, TIMED_STEPS, ROUNDS = 20, 200, 7
TRAINED_SAMPLES = 1200
LR, BETAS, EPS = 1e-3, (0.9, 0.999), 1e-8


def load_network() -> tuple[dict[str, Any], Any, Any]:
    return dict(np.load("network.npz")), np.load("samples.npy"), np.load("classes.npy")


def report(run: Callable[[int], float]) -> None:
    """`run` takes so many steps, and gives the loss after them."""
    loss = run(CHECKED_STEPS)
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        run(TIMED_STEPS)
        times.append(time.perf_counter() - start)
    print(min(times) / TIMED_STEPS, loss)


def step_jax() -> None:
    jax = import_module("jax")
    jnp, each = jax.numpy, jax.tree.map
    p, samples, classes = jax.device_put(load_network())

    def loss(p: Any, samples: Any, classes: Any) -> Any:
        scores = jax.nn.relu(samples @ p["w"] + p["b"]) @ p["v"] + p["c"]
        return -jnp.take_along_axis(jax.nn.log_softmax(scores), classes[:, None], 1).mean()

    def adam(state: Any, samples: Any, classes: Any) -> Any:
        p, m, v, t = state
        g, t = jax.grad(loss)(p, samples, classes), t + 1
        m = each(lambda m, g: BETAS[0] * m + (1 - BETAS[0]) * g, m, g)
        v = each(lambda v, g: BETAS[1] * v + (1 - BETAS[1]) * g * g, v, g)
        correction = jnp.sqrt(1 - BETAS[1] ** t)
        rate = LR * correction / (1 - BETAS[0] ** t)
        return (
            each(lambda p, m, v: p - rate * m / (jnp.sqrt(v) + EPS * correction), p, m, v),
            m,
            v,
            t,
        )

    learn, score = jax.jit(adam, donate_argnums=0), jax.jit(loss)
    state = p, each(jnp.zeros_like, p), each(jnp.zeros_like, p), jnp.float32(0)

    def run(steps: int) -> float:
        nonlocal state
        for _ in range(steps):
            state = learn(state, samples, classes)
        return float(score(state[0], samples, classes))

    report(run)


def step_torch() -> None:
    torch = import_module("torch")
    arrays, *data = load_network()
    samples, classes = map(torch.from_numpy, data)
    p = {name: torch.from_numpy(a).requires_grad_() for name, a in arrays.items()}
    optimiser = torch.optim.Adam(p.values(), LR, BETAS, EPS, fused=True)

    def loss() -> Any:
        scores = torch.relu(samples @ p["w"] + p["b"]) @ p["v"] + p["c"]
        return torch.nn.functional.cross_entropy(scores, classes)

    def run(steps: int) -> float:
        for _ in range(steps):
            optimiser.zero_grad()
            loss().backward()
            optimiser.step()
        return float(loss().detach())

    report(run)


def classify() -> None:
    train, width, epochs, batch = TRAINED_SAMPLES, 64, 40, 50
    torch = import_module("torch")
    nn = torch.nn
    samples = torch.from_numpy(np.load("samples.npy")).flatten(1).float()
    classes = torch.from_numpy(np.load("classes.npy")).long()
    centre = samples[:train].mean(0)
    scale = (samples[:train] - centre).std(correction=0)
    samples = (samples - centre) / scale

    layers = nn.Linear(samples.shape[1], width), nn.Linear(width, int(classes.max()) + 1)
    for layer in layers:
        nn.init.normal_(layer.weight, std=layer.in_features**-0.5)
        nn.init.zeros_(layer.bias)
    model = nn.Sequential(layers[0], nn.ReLU(), layers[1])
    optimiser = torch.optim.AdamW(model.parameters(), lr=0.01, weight_decay=0.1, fused=True)
    for _ in range(epochs):
        for rows in torch.randperm(train).split(batch):
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(samples[rows]), classes[rows]).backward()
            optimiser.step()

    right = model(samples[train:]).argmax(1) == classes[train:]
    print(f"{right.float().mean():.1%} right of {len(right)} unseen samples")
    torch.save({"centre": centre, "scale": scale, **model.state_dict()}, "model.pt")


if __name__ == "__main__":
    {"jax": step_jax, "torch": step_torch, "classify": classify}[sys.argv[1]]()
