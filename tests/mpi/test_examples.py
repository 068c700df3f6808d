"""The examples, unchanged, give one process's results with any number of ranks."""

import io

import numpy as np
from harness import ROOT
from mpi_case import TIGHT, MpiCase, ranges, was_shared

BLAS = 1e-9  # the tolerance where sums of f64 products are added in another order

DESCENT = """
fn loss(p) = mean((tanh(x @ p.w + p.b) - y) ** 2)
learn = compile(fn(p, state) = step(p, grad(loss)(p), state))
p = {w: zeros(x.shape[1]), b: 0.0}
state = adam(p, lr=0.05)
for i in range(20) { p, state = learn(p, state) }
p
"""


def example(name):
    return (ROOT / f"scripts/examples/{name}.tns").read_text()


class Examples(MpiCase):
    def setUp(self):
        super().setUp()
        self.random = np.random.default_rng(0)

    def write(self, **arrays):
        for name, array in arrays.items():
            np.save(self.dir / f"{name}.npy", array)
        return [f"{name}.npy" for name in arrays]

    def results(self):
        found = {}
        for path in self.dir.glob("out*"):
            arrays = np.load(io.BytesIO(path.read_bytes()))
            found.update({path.name: arrays} if path.suffix == ".npy" else arrays)
            path.unlink()
        return found

    def agrees(self, script, *args, tolerance=0, counts=(1, 2, 3, 4), budget=TIGHT):
        """Returns what --explain said with the most ranks."""
        (self.dir / "script.tns").write_text(script)
        command = ("script.tns", *args, "--seed", 1)
        self.output(*command)
        want = self.results()
        self.assertTrue(want)
        for ranks in counts:
            with self.subTest(ranks=ranks, args=args):
                _, said = self.good_job(ranks, *command, *budget, "--explain")
                got = self.results()
                self.assertEqual(was_shared(said), ranks > 1)
                self.assertEqual(set(got), set(want))
                for name in want:
                    self.assert_same(got[name], want[name], tolerance)
        return said

    def test_z_score(self):
        script = "(x - mean(x, axis=0)) / std(x, axis=0)"
        files = self.write(x=self.random.normal(5, 3, (20_011, 7)).astype("f4"))
        said = self.agrees(script, *files, "-o", "out.npy")
        self.assertEqual(ranges(said)[-1], [5003, 5003, 5003, 5002])
        self.assertIn("read from files, by rank: " + ", ".join(["136.8 KiB"] * 4), said)
        self.assertIn("write the parts to one file", said)

        files = self.write(x=self.random.normal(5, 3, (3, 20_011)))
        self.agrees(script, *files, "-o", "out.npy", counts=[4], budget=())

    def test_pca(self):
        files = self.write(x=self.random.normal(size=(5003, 5)) @ self.random.normal(size=(5, 5)))
        scores = ("count=3", "--arg", "scores=out.npy")
        said = self.agrees(example("pca"), *files, *scores, "-o", "out.npz", tolerance=BLAS)
        self.assertIn("along the inner axis", said)

    def test_k_means(self):
        centres = np.array([[0, 0], [6, 0], [0, 8]])[self.random.integers(0, 3, 6001)]
        files = self.write(x=centres + self.random.normal(size=centres.shape))
        self.agrees(example("kmeans"), *files, "k=3", "-o", "out.npy", tolerance=BLAS)

    def test_heat(self):
        files = self.write(x=self.random.random((301, 127)), thin=self.random.random((3, 12_001)))
        script = example("heat").replace('arg("edges", "edge")', "edges")
        # One launch serves all the edges, and a plate with fewer rows than there are ranks.
        everything = f"""
            fn heat(x, edges) {{\n{script}\n}}
            {{edge: heat(x, "edge"), constant: heat(x, "constant"), wrap: heat(x, "wrap"),
              thin_edge: heat(y, "edge"), thin_constant: heat(y, "constant"),
              thin_wrap: heat(y, "wrap")}}"""
        self.agrees(everything, *files, "steps=40", "-o", "out.npz", counts=(2, 4), budget=())
        said = self.agrees(example("heat"), files[0], "steps=60", "-o", "out.npy", budget=())
        self.assertIn("send halos and rows", said)

    def test_fit(self):
        t = np.linspace(0, 40, 6001)
        values = 300 * np.exp(-0.1 * t) + 20 + self.random.normal(size=t.shape)
        files = self.write(x=np.column_stack((t, values)))
        self.agrees(example("fit"), *files, "steps=20", "-o", "out.npz")

    def test_classify(self):
        points = self.random.normal(size=(3000, 8))
        files = self.write(x=points, y=(points[:, 0] * points[:, 1] > 0).astype("i8"))
        options = ("epochs=2", "batch=500", "width=32", "-o", "out.npz")
        self.agrees(
            example("classify"), *files, *options, tolerance=1e-3, budget=("--memory", "512K")
        )

    def test_gradient_descent_over_all_the_rows(self):
        x = self.random.normal(size=(4001, 6))
        files = self.write(x=x, y=np.tanh(x @ np.linspace(-1, 1, 6) + 0.3))
        said = self.agrees(DESCENT, *files, "-o", "out.npz", tolerance=BLAS)
        self.assertGreaterEqual(said.count("along the inner axis"), 20)
