"""What only large arrays reach: machine code that stores in place, and shortcuts for long rows."""

import io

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

    def check_variances(self, a, ulps):
        forms = (
            "var(a, axis=1), var(copy(a.T), axis=0), var(a.reshape(len(a), 5, -1, 4), (3, 1, 2))"
        )
        for dtype in np.float32, np.float64:
            b = a.astype(dtype)
            with np.errstate(invalid="ignore"):
                want = (b - b[:, :1].astype(np.longdouble)).var(axis=1).astype(dtype)
            results = list(self.results(forms, instruction_sets()[-1], a=b))
            self.assertEqual(len(results), 3)
            for got in results:
                np.testing.assert_allclose(got, want, rtol=ulps * np.finfo(dtype).eps)

    def test_a_long_variance_is_accurate(self):
        at = np.arange(40000)
        noise = np.random.default_rng(4).standard_normal(len(at))
        bumps = [noise + 1000.7 * (abs(at - 20000) < width) for width in (1, 20, 1250, 9000)]
        a = np.stack(
            [noise] * 3 + [1e4 + noise, at, np.sin(at / 50), np.full(len(at), 0.1), *bumps]
        )
        a[0, 0], a[1, -1], a[2, -1] = np.inf, -np.inf, np.nan
        self.check_variances(a, 2)

    def test_pulses_in_step_with_the_sample_cost_at_most_four_bits(self):
        self.check_variances(1000.7 * (np.arange(40000)[None] % (40000 // 61) <= 40), 2 * 16)

    def test_a_long_variance_overflows_to_infinity(self):
        program = "[var(full(20000, 1e308)), var(1e200 * (arange(20000) % 2))]"
        self.assertEqual(self.text(program, "-t").split(), ["inf", "inf"])

    def test_a_long_variance_takes_one_pass_and_has_its_gradient(self):
        a = np.random.default_rng(5).standard_normal((2, 20000)) + np.linspace(0, 9, 20000) ** 2
        (slope,) = self.results("grad(fn(x) = sum(var(x, axis=1)))(a)", instruction_sets()[-1], a=a)
        np.testing.assert_allclose(slope, (a - a.mean(1, keepdims=True)) / 10000, atol=1e-16)
        said = self.tns("std(x, axis=1)", "a.npy", "--explain").stderr.decode()
        self.assertEqual(said.count("over [2, 20000]"), 1, said)

    def test_a_part_of_what_is_too_large_to_keep_needs_no_temporary_file(self):
        nowhere = {"TMPDIR": str(self.dir / "missing")}
        for made in "ones(1500, 4) @ ones(4, 1500)", "cumsum(ones(1500, 1500), axis=1) * 0 + 4":
            program = f"a = {made}; [var(a), mean(a[700:790])]"
            found = self.text(program, "-t", "--memory", "12M", env=nowhere)
            self.assertEqual(list(map(float, found.split())), [0, 4])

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
