"""Thin and blocked products, and products that read narrow floats as they lie."""

import io
import json
import struct

import numpy as np
from harness import TnsCase, instruction_sets

# Rows, the inner size and columns: for each way to multiply, with ends that fill no vector.
SHAPES = [(1, 301, 77), (2, 523, 70), (5, 67, 131), (8, 70, 99), (19, 155, 81), (70, 70, 67)]
SHAPES += [(1, 9001, 35), (1, 41, 9001), (6, 40, 130)]
FORMS = [
    "a @ w",
    "a @ eval(copy(w.T)).T",
    "(w.T @ a.T).T",
    "(eval(copy(w.T)) @ a.T).T",
    "a[:, ::-1] @ w[::-1]",
    "(stack((2 * a, a)) @ eval(stack((-w, w))))[1]",
    "(a @ eval(repeat(w, 2, axis=1))[:, ::2])",
    "f32(eval(astype(a, w.dtype))) @ w",
]


def save_unaligned(path, arrays):
    """As .safetensors, with the data at an odd place. NaNs lie behind each array."""
    header, data = {}, b""
    for name, array in arrays.items():
        for key, part in (name, array), (f"_{name}", np.full(64, np.nan, array.dtype)):
            extent = [len(data), len(data) + part.nbytes]
            header[key] = {"dtype": f"F{8 * part.itemsize}", "shape": part.shape}
            header[key]["data_offsets"] = extent
            data += part.tobytes()
    text = json.dumps(header).encode()
    text += b" " * (1 - len(text) % 2)
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)


class Products(TnsCase):
    def setUp(self):
        """Small integers, so that every sum is exact in any order."""
        super().setUp()
        random = np.random.default_rng(0)
        self.arrays = {}
        for i, (m, k, n) in enumerate(SHAPES):
            self.arrays[f"a{i}"] = random.integers(-4, 5, (m, k)).astype("f4")
            w = self.arrays[f"w{i}"] = random.integers(-8, 9, (k, n)).astype("f4")
            self.arrays[f"h{i}"] = w.astype("f2")
            self.arrays[f"t{i}"] = w.T.astype("f2", order="C")
        save_unaligned(self.dir / "w.safetensors", self.arrays)

    def check_forms(self, *options, env=None):
        program = f"""
            fn forms(a, w) = [{", ".join(FORMS)}]
            fn kinds(w, h, t) = (w, h, t.T, eval(bf16(w)), eval(f8e4m3(w)))
            {{[str(i)]: [forms(x[f"a{{i}}"], w) for w in kinds(*(x[f"{{n}}{{i}}"] for n in "wht"))]
              for i in range({len(SHAPES)})}}"""
        found = np.load(io.BytesIO(self.output(program, "w.safetensors", *options, env=env)))
        for i, shape in enumerate(SHAPES):
            want = self.arrays[f"a{i}"] @ self.arrays[f"w{i}"]
            wrong = (found[str(i)] != want).any(axis=(2, 3))
            self.assertFalse(wrong.any(), f"{shape}: kinds and forms {np.argwhere(wrong)}")

    def test_layouts_on_each_instruction_set(self):
        for isa in instruction_sets():
            with self.subTest(isa):
                self.check_forms(env={"TNS_ISA": isa})

    def test_blocked_products_with_and_without_openblas(self):
        """Several bands, panels and layers, with ragged ends, and last strips of each width."""
        shapes = (3101, 9, 21), (17, 530, 601), (203, 259, 37), (50, 40, 59), (40, 300, 3)
        for name in "libopenblas.so.0", "libopenblas.so":
            (self.dir / name).touch()
        program = f"""
            fn right(a, b) {{
                want = sum(a[:, :, none] * b, axis=1)
                forms = (a @ b, eval(copy(a.T)).T @ eval(copy(b.T)).T,
                         (stack((-a, a)) @ stack((b, b)))[1])
                [array_equal(form, want) for form in forms]
            }}
            fn make(dtype, rows, columns) = eval(astype(randint(-8, 9, (rows, columns)), dtype))
            [right(make(t, m, k), make(t, k, n)) for t in (f32, f64) for m, k, n in {shapes}]"""
        for isa in instruction_sets():
            for threads, path in (3, ""), (1, str(self.dir)):
                env = {"TNS_ISA": isa, "LD_LIBRARY_PATH": path}
                found = np.load(io.BytesIO(self.output(program, "-j", threads, env=env)))
                self.assertEqual(found.tolist(), [[True] * 3] * 2 * len(shapes), env)

    def test_widening_a_panel_leaves_the_next_threads_alone(self):
        program = """
            a, b = (eval(f32(randint(-4, 5, shape))) for shape in ((96, 2048), (2048, 128)))
            half, want = eval(f16(b)), eval(a @ b)
            sum([not array_equal(a @ half, want) for i in range(40)])"""
        for isa in instruction_sets():
            self.assertEqual(self.text(program, "-j4", env={"TNS_ISA": isa}), "0\n", isa)

    def test_streamed(self):
        self.check_forms("--memory", "1M")

    def test_every_code_is_widened_exactly(self):
        program = """
            codes = u16(arange(2 ** 16))
            fn agrees(dtype) {
                w = eval(concat((bitcast(codes, dtype)[none], zeros(31, 2 ** 16, dtype=dtype))))
                got, want = eye(1, 32, dtype=f32) @ w, f32(w[:1])
                all((got == want) | isnan(got) & isnan(want))
            }
            agrees(f16) and agrees(bf16)"""
        for isa in instruction_sets():
            self.output("--test", program, env={"TNS_ISA": isa})

    def kernels(self, program):
        done = self.tns("--explain", program, "w.safetensors")
        self.assertEqual(done.returncode, 0, done.stderr)
        lines = done.stderr.decode().partition("start")[2].splitlines()
        return [line for line in lines if line.startswith("kernel")]

    def test_nothing_is_widened_first(self):
        program = (
            "a = eval(copy(x.a5)); eprint('start'); eval((a @ x.h5, a[0] @ x.t5.T, x.h5 @ x.t5)); 0"
        )
        kernels = self.kernels(program)
        self.assertEqual(len(kernels), 4, kernels)  # the last rounds a product to f16
        self.assertEqual(sum("matmul" in line and "f16[" in line for line in kernels), 3, kernels)

    def test_compile_leaves_weights_in_their_file(self):
        program = """
            f = compile(fn(a, w) = a @ w); a = eval(copy(x.a2))
            eprint('start'); eval((f(a, x.w2), f(a, x.w2), f(a, x.h2))); 0"""
        kernels = self.kernels(program)
        self.assertEqual(["matmul" in line for line in kernels], [True, True], kernels)

    def test_compile_takes_any_alignment_after_any_other(self):
        program = """
            fn g(a, w) = (a @ w, cumsum(w, axis=1), scaled_dot_product_attention(w, w, w), w[1], w)
            odd, even = (x.a2, x.w2), eval((x.a2 + 1, -x.w2))
            for order in ((odd, odd, even), (even, even, odd)) {
                f = compile(g)
                for a, w in order {
                    for got, want in zip(f(a, w), g(a + 0, w + 0)) { assert(all(got == want)) }
                }
            }"""
        self.output(program, "w.safetensors")

    def test_threads_change_no_bit(self):
        program = """
            w = eval(randn(1100, 1100, dtype=f32))
            concat((reshape(w[:m] @ v, -1) for m in (1, 3, 16) for v in (w, w.T, eval(bf16(w)))))"""
        runs = {self.output(program, "--seed", 1, "-j", threads) for threads in (1, 2, 7)}
        self.assertEqual(len(runs), 1)

    def test_transforms(self):
        program = """
            a, w = x.a2, x.h2
            fn agree(f) = assert(all(f(w) == f(f32(w))))
            agree(fn(w) = grad(fn(a) = sum(a @ w))(a))
            agree(fn(w) = grad(fn(w) = sum(a @ w))(w))
            agree(fn(w) = jvp(fn(a) = a @ w, (a,), (a,))[1])
            agree(fn(w) = vmap(fn(row) = w.T @ row)(a))
            agree(fn(w) = vmap(fn(v) = v @ w.T + f32(0))(sign(stack((w, -w)))))
            agree(fn(w) = compile(fn(a, w) = a @ w)(a, w))"""
        self.output(program, "w.safetensors")
