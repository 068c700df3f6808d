"""What --check says of programs whose sizes, branches and loops depend on data."""

import re

import numpy as np
from harness import TnsCase

# x is f32[6, 4], and y is i64[6]. A case is a program and its type; indented lines run on.
SIZES = r"""
x[y > 0] :: f32[?, 4]
x[y > 0] + x[y < 3][:1] * x[y > 0] :: f32[?, 4]
x[y > 0].T @ x[y > 0] :: f32[4, 4]
x[y > 0] @ x[y > 1].T :: f32[?, ?]
mean(x[y > 0], axis=0) :: f32[4]
softmax(x[y > 0]) :: f32[?, 4]
concat((x[y > 0], x)) :: f32[?, 4]
concat((x[y > 0][:, x[0] > 0], x[y > 1][:, x[0] > 0]), axis=1)[:0] :: f32[0, ?]
a = x[y > 0][:, x[0] > 0][..., none] * x[0][x[0] > -9]; concat((a, a[..., :1] * x[0]))
    :: f32[?, ?, 4]
x[y > -9] + x :: f32[6, 4]
x[y > 0][::2, 1:] :: f32[?, 3]
x[y > 0].reshape(-1, 2, 2) :: f32[?, 2, 2]
flatten(x[y > 0][..., none] * x[0], 1) :: f32[?, 16]
x[y > 0].shape :: (i64, i64)
zeros(x[y > 0].shape) :: f64[?, 4]
zeros(len(x[y > 0]) * 2 + 1, 3) :: f64[?, 3]
zeros(int(y[1])) :: f64[?]
ones(y[1], 2) :: f64[?, 2]
arange(max(y)) :: i64[?]
linspace(0, 1, y[3]) :: f64[?]
x[:y[1]] :: f32[?, 4]
x[y[1]:y[2], 0] :: f32[?]
x[y[1]] :: f32[4]
x[int(y[1])] :: f32[4]
x[y] :: f32[6, 4]
one_hot(y) :: i64[6, ?]
one_hot(y, 7) :: i64[6, 7]
nonzero(x) :: (i64[?], i64[?])
repeat(x, y, axis=0) :: f32[?, 4]
eye(y[2]) :: f64[?, ?]
roll(x, y[1], 0) :: f32[6, 4]
diff(x[y > 0], axis=0) :: f32[?, 4]
squeeze(x[y > 0][:, none], 1) :: f32[?, 4]
x[y > 0][randperm(len(x[y > 0]))] :: f32[?, 4]
x[randint(0, len(x[y > 0]), 3)] :: f32[3, 4]
multinomial(abs(x), 2) :: i64[6, 2]
a = x; a[y > 0] = x[y > 0] * 2; a :: f32[6, 4]
a = zeros(3); a[int(y[0])] = 1; zeros(int(a[0])) :: f64[?]
cross_entropy(x[y < 4], y[y < 4]) :: f32
[x[y > 0], x[y > 0]] :: f32[2, ?, 4]
x * float(x[0, 0]) + int(y[0]) :: f32[6, 4]
f"{x[0, 0]:.2f} {x} {len(x[y > 0])}" :: str
{a: x, "b c": (1, 2.0, "s", none, range(3))} :: {a: f32[6, 4], "b c": (i64, f64, str, none, i64[3])}
zeros(prod(x.shape)) :: f64[24]
zeros([2, 3] * 2) :: f64[4, 6]
sum(x, axis=argmax([0, 5])) :: f32[6]
x[arange(6) % 2 == 0] :: f32[3, 4]
zeros(14221) :: f64[14221]
fn f(a: float[n, d], b: int[n]) -> f64[n, d] = zeros(n, d); f(x[y > 0], y[y > 0]) :: f64[?, 4]
fn f(a: float[n, d], b: int[n]) = zeros(n); f(x[y > -9], y) :: f64[6]
fn f(n: int) = n; f(int(y[0])) :: i64
"""

BRANCHES = r"""
x if y[0] > 0 else -x :: f32[6, 4]
x if y[0] > 0 else x[1:] :: f32[?, 4]
x if y[0] > 0 else y :: f32[6, 4] | i64[6]
(x if y[0] > 0 else y) * 0.5 :: f32[6, 4] | f64[6]
y[0] > 0 and y[1] > 0 or sum(x) > 0 :: bool
zeros(3 if y[0] > 0 and false else 4) :: f64[4]
n = 3; if y[0] { m = 1 } else { m = 2 }; zeros(n, m) :: f64[3, ?]
sum(x, axis=0 if y[0] else 1) :: f32[?]
f = sin if y[0] else fn(a) = a * 2; f(x) :: f32[6, 4]
best = none; if y[1] { best = {w: x} }; best.w :: f32[6, 4]
r = {}; if y[1] { r.a = x }; r.b = y; r.b :: i64[6]
fn f(a) { if sum(a) > 0 { return a }; -a }; f(x) :: f32[6, 4]
if y[0] > 9 { error("no") }; assert(sum(y) > 0, f"{y}"); x :: f32[6, 4]
if y[0] > 9 { assert(false); exit(3) }; x :: f32[6, 4]
if y[0] == 0 { exit() }; error("no") :: none
y[0] == 0 or error("no") :: bool
(x, y)[y[0]] :: f32[6, 4] | i64[6]
{a0: x, a1: x}[f"a{y[0]}"] :: f32[6, 4]
t = (x, x); t[y[0]] = x[1:]; t :: (f32[?, 4], f32[?, 4])
fn f(a) = a if sum(abs(a)) < 1 else f(a / 2); f(x) :: f32[6, 4]
fn f(a, n) = zeros(n) if max(a) < 1 else f(a[1:] / 2, n + 1); f(x, 0) :: f64[?]
fn fib(n) = n if n < 2 else fib(n - 1) + fib(n - 2); fib(y[3]) :: i64
fn fib(n) = n if n < 2 else fib(n - 1) + fib(n - 2); zeros(fib(10)) :: f64[55]
fn even(n) = true if n == 0 else odd(n - 1); fn odd(n) = n != 0 and even(n - 1); even(y[2]) :: bool
fn s(a) = a if len(a) < 2 else concat((s(a[a < a[0]]), a[:1], s(a[a > a[0]]))); s(y) :: i64[?]
"""

LOOPS = r"""
a = x; while sum(abs(a)) > 1 { a = a / 2 }; a :: f32[6, 4]
a = x; while true { a = a / 2; if sum(abs(a)) < 1 { break } }; a :: f32[6, 4]
a = x; while sum(a) < 99 { a = concat((a, abs(a))) }; a :: f32[?, 4]
n = 0; while y[n] < 3 { n += 1 }; zeros(n) :: f64[?]
h = []; for i in range(int(y[3])) { h = append(h, x[i]) }; h :: f32[?, 4]
h = []; for i in range(300) { h = append(h, sum(x)) }; h :: f32[300]
h = []; for r in x { if r[0] < 0 { continue }; h = append(h, sum(r)) }; h :: f32[?]
h = []; for v in y[y > 0] { h = append(h, {v: v}) }; h :: ({v: i64}, ...)
total = 0; for r in x[y > 0] { total += sum(r) }; total :: f32
for i, r in enumerate(x[y > 0]) { last = r * i }; last :: f32[4]
[a * b for a, b in zip(x[y > 0], y)] :: f64[?, 4]
[r for r in x if r[0] > 0] :: f32[?, 4]
stack((r * 2 for r in x[y > 0])) :: f32[?, 4]
first, *rest = x[y > 0]; first, rest :: (f32[4], (f32[4], ...))
n = 0; for i in range(1000) { n += 2 }; zeros(n) :: f64[2000]
a = x; for w in (ones(4, 3), ones(3, 5), ones(5, 2)) { a = a @ w }; a :: f64[6, 2]
fn find(a) { for i in range(len(a)) { if a[i] > 2 { return i } }; -1 }; find(y) :: i64
for i in range(99) { if y[i] > 2 { break } }; x[i] :: f32[4]
for v in y { if v == 0 { a = x } else { b = a * v } }; b :: f64[6, 4]
h = []; for v in y { if v % 2 { h = h[:-1] * h[-1] } else { h = append(h, v) } }; h :: i64[?]
t = (); while len(t) < y[3] { t = (t, *t) }; len(t) :: i64
f = fn(a) = a; while sum(f(x)) < 9 { f = (fn(g) = fn(a) = g(a) + 1)(f) }; 1 :: i64
b = none; low = inf; for r in x { if r[0] < low { b, low = r, r[0] } }; b * low :: f32[4]
save("a.npz", {w: x, o: {n: y[y > 0]}}); load("a.npz") :: {w: f32[6, 4], "o.n": i64[?]}
for i in range(y[2]) { save(f"{i}.npy", x) }; load("0.npy"); x :: f32[6, 4]
"""

TRANSFORMS = r"""
grad(fn(p) = sum(tanh(x @ p.w) * p.k))({w: f32(ones(4, 2)), k: 2.0}) :: {w: f32[4, 2], k: f64}
value_and_grad(fn(a) = sum(a[a > 0]))(x) :: (f32, f32[6, 4])
grad(fn(a) = sum(a * a))(x[y > 0]) :: f32[?, 4]
grad(fn(a) = sum(floor(a)) + sum(a[a > 0]))(x) :: f32[6, 4]
fn f(a) { t = 0; for r in a[y > 0] { t += sum(r) }; t }; value_and_grad(f)(x) :: (f32, f32[6, 4])
g = grad(fn(a) = sum(a * 2 if y[1] else a))([1.0, 2.0]); zeros(int(g[0])) :: f64[?]
hessian(fn(a) = prod(a))(x[0]) :: f32[4, 4]
jacobian(fn(a) = a[a > 0])(x[0]) :: f32[?, 4]
vjp(fn(a) = a[y > 0], x, x[y > 0]) :: (f32[?, 4], f32[6, 4])
jvp(sin, x, x) :: (f32[6, 4], f32[6, 4])
vmap(fn(r) = r if r[0] > 0 else -r)(x[y > 0]) :: f32[?, 4]
vmap(fn(r) = int(r[0]))(x) :: i64[6]
vmap(grad(fn(r) = sum(r * randn(4))))(x) :: f32[6, 4]
f = compile(fn(a) = a[a > 0] if sum(a) else a[0], x); f(x), f(x[1:]) :: (f32[?], f32[?])
wait(async_eval({a: x @ x.T})).a.to("cpu") :: f32[6, 6]
infer(sum, x) :: str
"""

# These would take too long to run.
VAST = r"""
zeros(10 ** 6, 10 ** 6) @ ones(10 ** 6, 3) :: f64[1000000, 3]
a = rand(10 ** 6, 10 ** 6); print(sum(a)); eval(a); a[a > 0.5] :: f64[?]
randperm(10 ** 12)[:5] :: i64[5]
p = x; for i in range(10 ** 9) { p -= 0.1 * p; if i % 100 == 0 { print(i, p) } }; p :: f32[6, 4]
i = 0; while i < 10 ** 15 { i += 1 }; i :: i64
t = 0; for r in zeros(10 ** 9, 3) { t += r }; t :: f64[3]
t = 0; for i, r in enumerate(zeros(10 ** 9, 3)) { t += r * i }; t :: f64[3]
h, t = [], (); for i in range(10 ** 9) { h = append(h, x[0] if y[0] else x[1]);
    t = t.append("a") }; h, zeros(len(t)) :: (f32[1000000000, 4], f64[1000000000])
h = []; for i in range(10 ** 9) { if i % 2 { h = append(h, i) } }; h :: i64[?]
h = []; for i in range(10 ** 9) { h = append(h, i); if y[0] { break } }; h :: i64[?]
h = []; for i in range(10 ** 9) { h = append(h[-5:], i) }; h :: i64[?]
h = []; for i in range(10 ** 9) { h = h[-5:].append(i) }; h :: i64[?]
h = []; for i in range(10 ** 9) { h = h[-5:]; h = append(h, i) }; h :: i64[?]
h = []; for i in range(10 ** 9) { for j in range(2) { h = append(h, i) } }; h :: i64[?]
[i for i in range(10 ** 9) if i % 2] :: i64[?]
[sum(r) for r in zeros(10 ** 9, 3)] :: f64[1000000000]
h = x; for i in range(10 ** 9) { h = h @ ones(4, 3) if i == 0 else h @ ones(3, 3) }; h :: f64[6, 3]
s = 0; for a in range(99) { for b in range(99) { for c in range(99) { for d in range(99) { s += x }
    } } }; s :: f32[6, 4]
fn fib(n) = n if n < 2 else fib(n - 1) + fib(n - 2); fib(80) :: i64
vmap(fn(r) { print(r); r * 2 })(ones(10 ** 9, 3)) :: f64[1000000000, 3]
p = {w: x.T}; s = adam(p);
    for i in range(10 ** 5) { p, s = step(p, grad(fn(p) = mean(x @ p.w))(p), s) }; p
    :: {w: f32[4, 6]}
while true { x = x + 1 } :: none
"""

FAULTS = r"""
x[y > 0] + ones(3) :: f32\[\?, 4\] and f64\[3\]
x[y > 0] @ x :: f32\[\?, 4\] @ f32\[6, 4\]
concat((x[y > 0], ones(2, 3))) :: other axes differ
sum(x[y > 0], axis=2) :: axis 2 is out of range for f32\[\?, 4\]
x[y > 0][:, 7] :: index 7
zeros(float(y[0])) :: must be an integer
x if y[0] == 0 else x @ x :: inner sizes
x @ x if y[0] > 0 else x :: inner sizes
if y[0] > 0 { squeeze(x, 0) } else { x } :: does not have size 1
y[0] == 0 or sum(x + y) > 0 :: do not broadcast
fn f(a) { if y[0] == 0 { return a }; a @ a }; f(x) :: inner sizes
fn f(a) = a @ a if sum(a) > 99 else f(a + 1); f(x) :: inner sizes
while y[0] > 0 { x = x + y } :: do not broadcast
while sum(x) > 0 { x = x @ ones(4, 3) } :: inner sizes
for v in y { if v { a = nope } } :: unknown name
for v in y[:1] { if v { a = x @ x } }; x + y :: inner sizes
while true { if y[0] { a = x @ x } else { break } } :: inner sizes
for r in x[y > 9] { a = r + y } :: do not broadcast
for i in range(y[0]) { if i > 5 { a = x.nope } } :: no property
for i in range(10 ** 9) { if i % 10 ** 6 == 999999 { print(x @ x) } } :: inner sizes
for i in range(10 ** 9) { x = x * 2 }; x @ x :: inner sizes
fn f(a: f64[n, d]) = a; f(x[y > 0]) :: must be f64\[n, d\], but is f32\[\?, 4\]
fn f(a: float[n, d], b: float[n, d]) = a; f(x[y > 0], x[y > 0, 1:]) :: d is 4, not 3
fn f(a) -> f32[3] = a[0] if y[0] else a[0, 1:]; f(x) :: result must be f32\[3\]
grad(fn(a) = a if y[0] else -a)(x) :: must give a scalar
grad(fn(a) = sum(a[y > 0] @ a))(x) :: inner sizes
vmap(dot)(x, x.T) :: sizes 6 and 4
if x > 0 { 1 } :: one element
f"{x[0, 0]:d}" :: format
if y[0] { error("one") } else { error("other") } :: other
if y[0] { save("a.npy", {w: x}) } :: holds arrays
save("nowhere/a.npy", x) :: No such file
"""


def cases(table):
    return [line.split(" :: ") for line in table.strip().replace("\n    ", " ").splitlines()]


class Types(TnsCase):
    def setUp(self):
        super().setUp()
        np.save(self.dir / "x.npy", np.linspace(-1, 2, 24, dtype=np.float32).reshape(6, 4))
        np.save(self.dir / "y.npy", np.arange(6))

    def check(self, table):
        for program, expected in cases(table):
            with self.subTest(program):
                said = self.text("--check", "-e", program, "x.npy", "y.npy")
                self.assertEqual(said, expected + "\n")
        self.assertEqual(sorted(p.name for p in self.dir.iterdir()), ["x.npy", "y.npy"])

    def test_sizes(self):
        self.check(SIZES)

    def test_branches(self):
        self.check(BRANCHES)

    def test_loops(self):
        self.check(LOOPS)

    def test_transforms(self):
        self.check(TRANSFORMS)

    def test_vast_work(self):
        self.check(VAST)

    def test_faults(self):
        for program, pattern in cases(FAULTS):
            with self.subTest(program):
                pattern = re.compile(rf"^<program>:1:\d+: error: .*{pattern}")
                self.refuses(pattern, "--check", "-e", program, "x.npy", "y.npy")

    def test_many_branches(self):
        lines = [f"if y[0] > {i} {{ x = x + {i} }} else {{ x = x * 2 }}" for i in range(200)]
        lines += [f"fn f{i}(a) = f{i + 1}(a) if sum(a) > 0 else f{i + 1}(-a)" for i in range(60)]
        self.check("; ".join(lines) + "; fn f60(a) = a; f0(x) :: f32[6, 4]")

    def test_a_failed_assertion_on_shapes(self):
        done = self.tns("--check", "assert(x.ndim == 3, 'not a stack')", "x.npy")
        self.assertEqual(done.returncode, 1)
        self.assertIn(b"not a stack", done.stderr)
