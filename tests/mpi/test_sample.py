"""One of each kind of stage, on arrays that no rank has room for. ASan runs these too."""

import numpy as np
from mpi_case import MpiCase, was_shared

EXACT = """
    x * 2 + 1
    softmax(x)
    sum(x)
    var(s, axis=0)
    argmax(s)
    cumsum(x, axis=0)
    x[x[:, 0] > 0]
    sum(s[s > 1])
    s[1:] - s[:-1]
    s[::-1] + s
    stencil(s, ones(3, 3), mode="wrap")
    median(x)
    quantile(s, [0.1, 0.5, 0.99], axis=0)
    topk(x[:, 0], 5)[1]
    histogram(x, 20)[0]
    randn(*x.shape)
    i64(x * 9).T @ i64(x * 9)
    grad(fn(w) = mean(tanh(s * w) ** 2))(ones(7))
"""
THROUGH_BLAS = ("x.T @ x", "s @ ones(7, 3)")


class Sample(MpiCase):
    def test_each_kind_of_stage(self):
        np.save(self.dir / "x.npy", np.random.default_rng(0).normal(size=(20_011, 7)))
        cases = {line.strip(): 0 for line in EXACT.strip().split("\n")}
        cases.update(dict.fromkeys(THROUGH_BLAS, 1e-12))
        explained = self.compare([3], "s = eval(x * 3)", cases, "x.npy", "--memory", "512K")
        self.assertEqual([case for case in cases if not was_shared(explained[3][case])], [])

    def test_an_error_on_the_last_rank(self):
        np.save(self.dir / "x.npy", np.arange(100_000) // 99_999 * 7)
        done = self.job(3, "sum(arange(5)[x])", "x.npy")
        self.assertEqual(done.returncode, 2, done.stderr)
        self.assertEqual(done.stderr.count("error: "), 1, done.stderr)
