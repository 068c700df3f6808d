"""What only large arrays reach: machine code that stores in place, and shortcuts for long rows."""

import io
import re

import numpy as np
from harness import TnsCase, instruction_sets


class LongRows(TnsCase):
    def results(self, program, isa, **arrays):
        for name, array in arrays.items():
            np.save(self.dir / f"{name}.npy", array)
        bindings = (f"{name}={name}.npy" for name in arrays)
        data = self.output(program, *bindings, env={"TNS_ISA": isa})
        stream = io.BytesIO(data)
        while stream.tell() < len(data):
            yield np.load(stream)

    def test_ragged_rows_are_stored_whole(self):
        """The results are over 20 MiB, and their rows start at every alignment."""
        for dtype, rows in (np.float32, 5300), (np.float64, 2700):
            a = np.random.default_rng(1).random((rows, 1003), dtype)
            program = "eval(a[:, 1:] * 2 - a[:, :-1]), eval(a / max(a, axis=1, keepdims=true))"
            shifted, scaled = self.results(program, instruction_sets()[-1], a=a)
            self.assertTrue(np.array_equal(shifted, a[:, 1:] * 2 - a[:, :-1]))
            self.assertTrue(np.array_equal(scaled, a / a.max(axis=1, keepdims=True)))

    def test_extremes_find_a_nan_or_a_peak_anywhere(self):
        for isa in instruction_sets():
            for dtype in np.float32, np.float64:
                a = np.random.default_rng(2).standard_normal((4, 203, 203)).astype(dtype)
                for plane, value in zip(a, (np.nan, 9, -9, np.inf)):
                    np.fill_diagonal(plane, value)
                a[3, :, 7] = -np.inf
                program = "max(a, axis=2), min(a, axis=2), argmax(a, axis=2), argmin(a, axis=2)"
                wanted = a.max(2), a.min(2), a.argmax(2), a.argmin(2)
                for got, want in zip(self.results(program, isa, a=a), wanted):
                    np.testing.assert_array_equal(got, want)

    def test_a_long_variance_is_accurate_wherever_its_sample_falls(self):
        """The middle sixteenth is the sample. Here it is typical, extreme, or all that differs."""
        count = 40000
        noise, middle = np.random.default_rng(4).standard_normal(count), slice(18750, 21250)
        a = np.stack([noise, 1e4 + noise, np.arange(count), noise, np.full(count, 0.1)] * 2)
        a[[3, 4], middle] += 1000.7
        a[5, 0], a[6, count // 2], a[7, -1] = np.inf, -np.inf, np.nan
        program = (
            "var(a, axis=1), var(copy(a.T), axis=0), var(a.reshape(10, 5, 4, -1), axis=(1, 2, 3))"
        )
        for dtype in np.float32, np.float64:
            b = a.astype(dtype)
            with np.errstate(invalid="ignore"):
                want = (b - b[:, :1].astype(np.longdouble)).var(axis=1).astype(dtype)
            results = list(self.results(program, instruction_sets()[-1], a=b))
            self.assertEqual(len(results), 3)
            for got in results:
                np.testing.assert_allclose(got[:3], want[:3], rtol=2 * np.finfo(dtype).eps)
                np.testing.assert_allclose(got, want, rtol=32 * np.finfo(dtype).eps)

    def test_long_moments_take_one_pass(self):
        np.save(self.dir / "a.npy", np.ones((3, 2, 20000), np.float32))
        for call in (
            "std(x, axis=2)",
            "group_norm(x, 2)",
            "batch_norm(x, none, none, training=true)",
        ):
            said = self.tns(call, "a.npy", "--explain").stderr.decode()
            sizes = re.findall(r"map-reduce over \[.*, (\d+)\], folding", said)
            self.assertEqual([size == "20000" for size in sizes], [False, True], said)

    def test_long_moments_have_their_derivatives(self):
        a = np.random.default_rng(5).standard_normal((2, 1, 20000)) + np.linspace(0, 9, 20000) ** 2
        program = """
            fn by_hand(x) {
                centred = x - mean(x, axis=2, keepdims=true)
                centred / sqrt(mean(centred * centred, axis=2, keepdims=true) + 1e-5)
            }
            slopes = (grad(fn(x) = sum(sin(f(x))))(a) for f in (fn(x) = group_norm(x, 1), by_hand))
            (grad(fn(x) = sum(var(x, axis=2)))(a),) + tuple(slopes)"""
        of_var, of_norm, by_hand = self.results(program, instruction_sets()[-1], a=a)
        np.testing.assert_allclose(of_var, (a - a.mean(2, keepdims=True)) / 10000, atol=1e-16)
        np.testing.assert_allclose(of_norm, by_hand, atol=1e-14)

    def test_a_sum_of_squares_has_the_bits_of_its_two_steps(self):
        program = """
            pairs = ((sum(a * a, axis), sum(eval(a * copy(a)), axis)) for axis in (none, 0, 1))
            tuple(stack((p[0], p[1])) for p in pairs)"""
        for isa in instruction_sets():
            for dtype in np.float32, np.float64:
                a = np.random.default_rng(3).standard_normal((301, 203)).astype(dtype)
                pairs = list(self.results(program, isa, a=a))
                self.assertEqual(len(pairs), 3)
                for fused, apart in pairs:
                    self.assertEqual(fused.tobytes(), apart.tobytes())
