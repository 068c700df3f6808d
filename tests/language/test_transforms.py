"""Random programs under every transform, and what compile must notice between calls."""

import random
import re
import unittest

import numpy as np
from harness import TnsCase

# Each takes arrays of shape (3, 4) for A and B, and gives one. `k` is a batched index.
EXPRESSIONS = [
    "sin(A) * B",
    "tanh(A - B) + 0.5",
    "A / (2 + B * B)",
    "A * sum(B, 0) / 3",
    "A - mean(B, 1, keepdims=true)",
    "A * tanh(max(B))",
    "softmax(A, 0) + var(B, 0)",
    "A @ B.T @ A / 9",
    "outer(A @ B[0], B[1]) / 4",
    "reshape(A.T, 3, 4) + B[::-1]",
    "roll(A, 1, 1) * B[:, ::-1]",
    "cumsum(A, 1) / 2 + cumprod(sin(B), 0)",
    "concat((A[:, 1:], B[:, :1]), 1)",
    "A[[2, 0, 0]] + B[:, [1, 1, 3, 0]]",
    "A + B[k] * W[k, k]",
    "take_along_axis(A, argmax(B, 1)[:, none], 1) * B",
    "where(A > B, A * A, sin(B))",
    "A + sum(B[W > 0]) / 6",
    "A * mean(sliding_window_view(ravel(B), 4), 0)",
    "A + diagonal(B)[:, none] * B[1, 2]",
    "real(complex(A, B) * exp(1j * B))",
    "A + grad(fn(v) = sum(sin(v * B)))(A)",
    "vmap(fn(r, s) = r * dot(r, s) / 4)(A, B)",
    "A + jvp(tanh, A, B)[1]",
]
STATEMENTS = [
    "A[1] = B[2] * B[0]",
    "A[::2, 1:3] *= B[1:, :2]",
    "A[[0, 2, 0], [1, 1, 1]] = B[:, 0]",
    "A[:, k] = B[:, 2]",
    "A[A < 0] = 0.25",
    "for i in range(1, 3) { A[i, i] += sin(A[i - 1, i] * B[i, 0]) }",
]

CHECKS = """
seed(5); W = randn(3, 4); xs = randn(3, 3, 4); ks = [2, 0, 1]; u = randn(3, 4); v = randn(3, 4)
fn near(a, b, tolerance=1e-10) = max(abs(a - b)) <= tolerance * (1 + max(abs(b)))
fn slope(f, a) = (f(a + 1e-6 * v) - f(a - 1e-6 * v)) / 2e-6
fn check(f) {
    a, one = xs[0], fn(a) = f(a, ks[0])
    g = grad(fn(a, k) = sum(f(a, k) * u))
    along, gradients = jvp(one, a, v)[1], [g(a, k) for a, k in zip(xs, ks)]
    compiled = compile(fn(a, k) = (f(a, k), g(a, k)))
    outcomes = {
        forward: near(along, slope(one, a), 1e-5),
        reverse: near(sum(gradients[0] * v), sum(along * u)),
        second: near(grad(fn(a) = sum(g(a, 2) * v))(a), slope(fn(a) = g(a, 2), a), 1e-5),
        jacobian: near(sum(jacobian(one)(a) * v, (2, 3)), along),
        batch: near(vmap(f)(xs, ks), [f(a, k) for a, k in zip(xs, ks)]),
        batch_of_gradients: near(vmap(g)(xs, ks), gradients),
        gradient_of_batch: near(grad(fn(xs) = sum(vmap(f)(xs, ks) * u))(xs), gradients),
        compiled: all([array_equal(compiled(a, k), (f(a, k), g(a, k))) for a, k in zip(xs, ks)]),
    }
    print(*(name for name in outcomes if not outcomes[name]))
}
"""


def random_function(rng):
    lines = ["b = a * W", "c = cos(a)"]
    for _ in range(rng.randint(2, 5)):
        first, second = rng.choice("abc"), rng.choice("abc")
        is_statement = rng.random() < 0.3
        text = rng.choice(STATEMENTS if is_statement else EXPRESSIONS)
        text = text.replace("A", first).replace("B", second)
        lines.append(text if is_statement else f"{rng.choice('abc')} = {text}")
    return "fn(a, k) { " + "; ".join(lines) + "; a + b * c }"


class RandomPrograms(TnsCase):
    def test_all_transforms_agree_with_differences_and_loops(self):
        rng = random.Random(4)
        functions = [random_function(rng) for _ in range(120)]
        done = self.tns("-e", CHECKS + "\n".join(f"check({f})" for f in functions))
        self.assertEqual(done.stderr.decode(), "")  # not even the note that vmap has looped
        failures = zip(functions, done.stdout.decode().splitlines(), strict=True)
        self.assertEqual([pair for pair in failures if pair[1]], [])


class Compiled(TnsCase):
    def replays(self, function, calls):
        """How often an executable was tried, once the calls have printed what the function does."""
        runs = [
            self.tns("--explain", "--seed", "1", "-e", f"{function}\nf = {wrap}(g)\n{calls}")
            for wrap in ("compile", "(fn(g) = g)")
        ]
        self.assertEqual([run.returncode for run in runs], [0, 0], runs[0].stderr.decode()[-500:])
        self.assertNotEqual(runs[0].stdout, b"")
        self.assertEqual(runs[0].stdout.decode(), runs[1].stdout.decode())
        return runs[0].stderr.decode().count("replay of")

    def test_arrays_that_change_between_calls_need_no_new_capture(self):
        loop = "for i in range(4) { w = {k: [1.0, 2] * i}; n = f32(i); print(f([i, 1])) }"
        for function in [
            "fn g(a) = a * w.k + n",
            "fn h(a) = a ** n; fn g(a) = a.h() + (fn() = w.k)()",
            "fn g(a) = a + randn(2) + rand(2)",
            "fn g(a) { b = [1.0, 2, 3]; b[0] = 5; b[1] += a[0]; b[[2]] *= n; append(b, n) }",
            "fn g(a) = (a, a, a[::-1], a[1:], a[:0], n, [7], 'text', {sum: sum(a)})",
            "fn g(a) = [10, 20, 30, 40][a[0]] + cumsum(a)",
            "fn g(a) { assert(a[1] == 1); compile(square)(a) }",
        ]:
            with self.subTest(function):
                self.assertEqual(self.replays(function, loop), 3)

    def test_closures_are_told_apart_by_what_they_hold(self):
        calls = """fn times(k) = fn(a) = a * k
            for k in ([1], [2], 3, 4, [5]) { print(f(times(k), [1, 2])) }
            print(f(negative, [1, 2]), f(square, [1, 2]), f(h=abs, a=[1, 2]))"""
        self.assertEqual(self.replays("fn g(h, a) = h(a)", calls), 2)

    def test_other_changes_are_noticed(self):
        for function, change in [
            ("k = 2; fn g(a) = a * k", "k = 2.5"),
            ("k = [1]; fn g(a) = a * k", "k = [[1], [2]]"),
            ("fn h(a) = a; fn g(a) = h(a) + 1", "fn h(a) = -a"),
            ("fn g(a) = sin(a) * e", "sin = cos; e = 3"),
            ("k = 1; fn g(a) { if len(a) > 9 { k = 0 }; a * k }", "k = 5"),
            ("s = [2, 1]; fn g(a) = reshape(a, s)", "s = [1, 2]"),
            ("fn g(a) = a + rand(2)", "seed(9)"),
        ]:
            with self.subTest(function):
                calls = "for i in range(3) { print(f([i, 2])) }"
                self.assertGreater(self.replays(function, f"{calls}; {change}; {calls}"), 0)

    def test_a_local_function_that_is_defined_again(self):
        calls = """fn outer() {
                late = compile(fn(a) = h(a))
                for k in (1, 2) { fn h(a) = a * k; print(late([1]), late([2])) }
            }
            outer()"""
        self.assertEqual(self.replays("g = abs", calls), 0)
        self.assertEqual(self.text("-e", calls).split(), ["[1]", "[2]", "[2]", "[4]"])

    def test_branches_and_loops_on_data(self):
        calls = "for i in range(60) { print(f([i % 5, i % 3, 1])) }"
        for function in [
            "fn g(a) = [7, 8, 9][a[0]] if a[0] < 3 else -a",
            "fn g(a) { while sum(a) < 20 { a *= 2 }; a }",
            "fn g(a) = a[a > 1]",
            "fn g(a) = zeros(a[0]) + float(a[1])",
            "fn g(a) { if a[0] == 4 { print('four', a) }; a + 1 }",
        ]:
            with self.subTest(function):
                self.assertGreater(self.replays(function, calls), 10)

    def test_what_no_executable_can_do_is_left_to_the_evaluator(self):
        calls = "for i in range(3) { r = f([i, 2]); print(r(1) if str(r)[0] == '<' else r) }"
        for function in [
            "fn g(a) { print(a); a }",
            "fn g(a) { save('a.npy', a); load('a.npy') }",
            "fn g(a) { seed(a[0]); rand(2) }",
            "fn g(a) = fn(b) = a + b",
            "fn g(a) = randperm(100)[a]",
            "fn g(a) = bitcast(a * 2, u8)",
        ]:
            with self.subTest(function):
                self.assertEqual(self.replays(function, calls), 0)

    def test_a_result_that_is_too_large_to_keep_stays_lazy(self):
        calls = "for i in range(3) { print(f([i])[5:7]) }"
        self.assertEqual(self.replays("fn g(a) = arange(10 ** 14) + a", calls), 0)

    def test_a_number_that_never_repeats(self):
        calls = "for i in range(100) { print(f([1], i)) }; for i in range(5) { print(f([i], 0.5)) }"
        self.assertEqual(self.replays("fn g(a, k) = a * k", calls), 3)

    def test_examples_have_no_effects(self):
        program = """seed(1); a = rand(2); seed(1)
            f = compile(fn(v) = v + rand(2), zeros(2))
            g = compile(fn(v) { print("ran"); v }, 1)
            print(array_equal(f(zeros(2)), a))"""
        done = self.tns("--explain", "-e", program)
        self.assertEqual((done.stdout, done.stderr.count(b"replay of")), (b"true\n", 1))
        self.refuses("inner sizes", "compile(fn(a) = a @ a, zeros(2, 3))")

    def test_work_that_was_waiting_before_the_call_is_not_replayed(self):
        program = """waiting = {}(eval(rand(30000)))
            f = compile(fn(a) = eval(a + ones(100000))[0] + 1); f([1.0]) + f([2.0])"""
        runs = [
            self.tns("--memory", "8M", "--explain", "-e", program.format(fold)).stderr.decode()
            for fold in ("mean", "len")
        ]
        self.assertEqual(*(re.findall(r"replay of \d+", run)[0] for run in runs))

    def test_members_of_an_archive(self):
        np.savez(self.dir / "a.npz", w=np.arange(3.0), unused=np.array(["text"]))
        calls = "for i in range(4) { print(f([i])) }"
        self.assertEqual(self.replays("r = load('a.npz'); fn g(a) = a + r.w", calls), 2)


class Batches(TnsCase):
    def test_the_inner_products_of_all_pairs_are_one_matrix_product(self):
        program = """a = eval(reshape(arange(12.0), 3, 4)); b = eval(a[:2] - 5)
            vmap(vmap(dot, in_axes=(none, 0)), in_axes=(0, none))(a, b)[2]"""
        done = self.tns("--explain", "-t", "-e", program)
        self.assertEqual(done.stdout.split(), [b"-128.0", b"24.0"])
        self.assertEqual(done.stderr.count(b"matmul"), 1)


class Memory(TnsCase):
    def test_assignments_in_a_loop_do_not_keep_every_state(self):
        program = """fn f(a) { for i in range(1, 300) { a[i] += 0.5 * a[i - 1] }; sum(a) }
            grad(f)(ones(100000))[297]"""
        self.assertEqual(self.text("--memory", "16M", "-e", program).strip(), "1.75")

    def test_a_matrix_that_a_stack_shares_has_one_gradient_not_one_for_each(self):
        program = "sum(grad(fn(w) = sum(w @ ones(500, 100, 2)))(ones(100, 100)))"
        done = self.tns("--explain", "-e", program)
        self.assertEqual(done.stdout, b"10000000.0\n")
        self.assertNotIn(b"[500, 100, 100]", done.stderr)

    def test_products_of_stacks_that_broadcast(self):
        program = """seed(1)
            fn by_sums(a, b) = sum(a[..., none] * b[..., none, :, :], -2)
            for s, t in (((7, 6), (4, 6, 2)), ((3, 1, 7, 6), (4, 6, 2)), ((5, 7, 6), (3, 1, 6, 2)),
                         ((3, 4, 2, 6), (4, 6, 7)), ((3, 4, 2, 6), (3, 1, 6, 7))) {
                a, b = randn(s) + 1j * randn(s), randn(t)
                fn loss(f) = fn(a, b) = sum(sin(abs(f(a[..., ::-1, :], b)))) + sum(abs(a))
                got, want = (grad(loss(f), argnums=(0, 1))(a, b) for f in (matmul, by_sums))
                print(allclose(got[0], want[0]) and allclose(got[1], want[1]))
            }"""
        self.assertEqual(self.text("-e", program).split(), ["true"] * 5)

    def test_a_gradient_streams_over_a_file(self):
        data = np.random.default_rng(0).standard_normal((200_000, 8))
        np.save(self.dir / "x.npy", data)
        program = "print(*{}(grad(fn(w) = mean(sin(x @ w))))(ones(8)))"
        for wrap in ("", "compile"):
            got = self.text("--memory", "2M", "-e", program.format(wrap), "x.npy").split()
            want = np.cos(data.sum(1)) @ data / len(data)
            np.testing.assert_allclose(np.array(got, float), want, rtol=1e-9)


if __name__ == "__main__":
    unittest.main()
