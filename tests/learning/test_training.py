"""Optimisers reach known minima, and training takes constant memory and few kernels."""

import io
import re

import numpy as np
from harness import ROOT, TnsCase

# Each has its minimum at (1, 1).
LANDSCAPES = """
fn quadratic(p) = (p - 1) @ [[5, 2], [2, 1]] @ (p - 1)
fn rosenbrock(p) = (1 - p[0]) ** 2 + 100 * (p[1] - p[0] ** 2) ** 2
fn ackley(p) {
    d = p - 1
    20 + e - 20 * exp(-0.2 * sqrt(mean(d * d))) - exp(mean(cos(2 * pi * d)))
}

fn descend(f, p, optimiser, steps, decay) {
    advance = compile(fn(p, state) {
        state.lr *= decay
        step(p, grad(f)(p), state)
    })
    state = optimiser(p)
    for i in range(steps) { p, state = advance(p, state) }
    p
}
"""

# Ackley's minimum is the tip of a cone, where the slope does not fade, so the rate must.
DESCENTS = [
    ("quadratic", [-3, 4], "sgd(p, 0.15)", 300, 1),
    ("quadratic", [-3, 4], "sgd(p, 0.05, momentum=0.9)", 300, 1),
    ("quadratic", [-3, 4], "adam(p, 0.3)", 500, 1),
    ("rosenbrock", [-1.2, 1], "sgd(p, 0.0019)", 12000, 1),
    ("rosenbrock", [-1.2, 1], "sgd(p, 0.001, momentum=0.9)", 2500, 1),
    ("rosenbrock", [-1.2, 1], "adam(p, 0.1)", 2000, 1),
    ("ackley", [1.3, 0.8], "sgd(p, 0.01)", 300, 0.97),
    ("ackley", [1.3, 0.8], "sgd(p, 0.005, momentum=0.9)", 400, 0.98),
    ("ackley", [1.3, 0.8], "adam(p, 0.03)", 400, 0.98),
]

NETWORK = """
samples, classes = eval((randn(20, 8, dtype=f32), randint(0, 3, 20)))
p = eval({w: randn(8, 16, dtype=f32), b: zeros(16, dtype=f32), v: randn(16, 3, dtype=f32)})
fn loss(p) = cross_entropy(relu(samples @ p.w + p.b) @ p.v, classes)
fn learn(p, state) = step(p, grad(loss)(p), state)
"""


class Training(TnsCase):
    def test_minima(self):
        calls = [
            f"descend({f}, f64({start}), fn(p) = {optimiser}, {steps}, {decay})"
            for f, start, optimiser, steps, decay in DESCENTS
        ]
        found = np.load(io.BytesIO(self.output(f"{LANDSCAPES}\n[{', '.join(calls)}]")))
        self.assertEqual(len(found), len(calls))
        for call, point in zip(calls, found):
            with self.subTest(call):
                np.testing.assert_allclose(point, [1, 1], atol=1e-3)

    def test_an_update_is_one_kernel_for_each_parameter(self):
        for optimiser in (
            "sgd(p)",
            "sgd(p, momentum=0.9, nesterov=true, weight_decay=0.1)",
            "adam(p)",
            "adamw(p, amsgrad=true)",
            "rmsprop(p, momentum=0.9, centered=true)",
        ):
            with self.subTest(optimiser):
                program = f"""{NETWORK}
                    g, state = eval((grad(loss)(p), {optimiser}))
                    eprint("update"); p, state = step(p, g, state); none"""
                update = self.tns("--explain", program).stderr.decode().partition("update")[2]
                kernels = sorted(re.findall(r"(?m)^kernel \d+: ([^]]*])", update))
                self.assertEqual(kernels, ["map over [16, 3]", "map over [16]", "map over [8, 16]"])

    def test_an_update_follows_the_sum_that_is_its_gradient(self):
        program = """
            a, p = eval((randn(30, 500), randn(500))); state = eval(adam(p, lr=0.1))
            eprint("update"); fused = step(p, sum(a, axis=0), state); eprint("update")
            map(assert, map(array_equal, fused, step(p, eval(sum(a, axis=0)), state)))"""
        done = self.tns("--explain", program)
        self.assertEqual(done.returncode, 0)
        self.assertEqual(done.stderr.split(b"update")[1].count(b"kernel"), 1)

    def test_the_classifier_learns_patterns_under_noise(self):
        random = np.random.default_rng(0)
        classes = random.integers(0, 10, 600)
        images = random.integers(0, 8, (10, 8, 8))[classes] + random.integers(0, 10, (600, 8, 8))
        np.save(self.dir / "images.npy", images.astype("u1"))
        np.save(self.dir / "classes.npy", classes)
        script = ROOT / "scripts/examples/classify.tns"
        self.output(script, "images.npy", "classes.npy", "epochs=5", "--seed", 0, "-o", "model.npz")
        with np.load(self.dir / "model.npz") as model:
            samples = (images[400:].reshape(200, -1) - model["centre"]) / model["scale"]
            hidden = np.maximum(samples @ model["hidden.w"] + model["hidden.b"], 0)
            guesses = (hidden @ model["output.w"] + model["output.b"]).argmax(1)
        self.assertGreater(np.mean(guesses == classes[400:]), 0.95)
