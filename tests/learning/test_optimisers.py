"""The optimisers against their published rules, and what they cost."""

import io
import itertools

import numpy as np
from harness import TnsCase

STEPS = 6
START = np.array([0.3, -1.2, 2.0])


def sgd(lr, momentum=0, dampening=0, nesterov=False):
    velocity = None

    def move(g, _):
        nonlocal velocity
        velocity = g if velocity is None else momentum * velocity + (1 - dampening) * g
        return lr * (g + momentum * velocity if nesterov else velocity)

    return move


def adam(lr, betas=(0.9, 0.999), eps=1e-8, amsgrad=False):
    m = v = peak = 0

    def move(g, t):
        nonlocal m, v, peak
        m = betas[0] * m + (1 - betas[0]) * g
        v = betas[1] * v + (1 - betas[1]) * g * g
        peak = np.maximum(peak, v) if amsgrad else v
        return lr * m / (1 - betas[0] ** t) / (np.sqrt(peak / (1 - betas[1] ** t)) + eps)

    return move


def rmsprop(lr, alpha=0.99, eps=1e-8, momentum=0, centered=False):
    m = v = velocity = 0

    def move(g, _):
        nonlocal m, v, velocity
        m = alpha * m + (1 - alpha) * g * centered
        v = alpha * v + (1 - alpha) * g * g
        velocity = momentum * velocity + g / (np.sqrt(v - m * m) + eps)
        return lr * velocity

    return move


def reference(name, weight_decay, maximize, **settings):
    move = {"sgd": sgd, "adam": adam, "adamw": adam, "rmsprop": rmsprop}[name](**settings)
    p = START
    for t in range(1, STEPS + 1):
        g = np.sin(p * t) * (-1 if maximize else 1)
        if name == "adamw":
            p = p * (1 - settings["lr"] * weight_decay) - move(g, t)
        else:
            p = p - move(g + weight_decay * p, t)
    return p


VARIANTS = [
    ("sgd", {}),
    ("sgd", {"momentum": 0.9, "dampening": 0.3}),
    ("sgd", {"momentum": 0.9, "nesterov": True}),
    ("adam", {}),
    ("adam", {"betas": (0.5, 0.1), "eps": 0.01, "amsgrad": True}),
    ("adamw", {}),
    ("rmsprop", {}),
    ("rmsprop", {"alpha": 0.9, "eps": 0.01, "momentum": 0.5, "centered": True}),
]


def call(name, settings):
    return f"{name}(p, {', '.join(f'{key}={value}' for key, value in settings.items())})"


class Rules(TnsCase):
    def test_each_follows_its_rule(self):
        cases = [
            (name, {**settings, "lr": 0.1, "weight_decay": decay, "maximize": maximize})
            for (name, settings), (decay, maximize) in itertools.product(
                VARIANTS, [(0, False), (0.2, True)]
            )
        ]
        program = f"""
            p = {START.tolist()}
            fn run(p, s) {{ for t in range(1, {STEPS + 1}) {{ p, s = step(p, sin(p * t), s) }}; p }}
            [{", ".join(f"run(p, {call(*case)})" for case in cases)}]"""
        results = np.load(io.BytesIO(self.output(program)))
        self.assertEqual(len(results), len(cases))
        for (name, settings), got in zip(cases, results):
            with self.subTest(call(name, settings)):
                np.testing.assert_allclose(got, reference(name, **settings), rtol=1e-12)

    def test_training_resumes_from_a_saved_state(self):
        program = f"""
            fn run(p, s) {{ for t in range(3) {{ p, s = step(p, map(sin, p), s) }}; p, s }}
            for p in (f32([1, 2]), {{l: ({{"w.0": bf16([1, 2])}}, 0.5), b: f32([3])}}) {{
                for s in ({", ".join(call(*variant) for variant in VARIANTS)}) {{
                    halfway, s = run(p, s)
                    for file in ("state.npz", "state.safetensors") {{
                        save(file, s)
                        same = map(array_equal, run(halfway, load(file)), run(halfway, s))
                        map(assert, same)
                        print(file)
                    }}
                }}
            }}"""
        self.assertEqual(self.text(program).count("state."), 4 * len(VARIANTS))
