"""Arrays between the host and the device that TNS_TEST_DEVICE names. `make test-opencl` runs this.

Each new kernel takes a second to compile on PoCL, so the programs share the few that they use."""

import os
import subprocess
import sys
import unittest
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[2]))
from harness import TNS, TnsCase, environment

DEVICE = os.environ["TNS_TEST_DEVICE"]
ON_DEVICE = ("-d", DEVICE, "--no-fallback")
MOVED = f"a = to(f32([1, 2]), '{DEVICE}'); "


class Sites(TnsCase):
    def test_a_result_is_where_its_operands_are(self):
        program = (
            "print(*(v.device for v in (a + 1, a[0], a[[1]], zeros_like(a), tril(a), ones(2))))"
        )
        self.assertEqual(self.text("-e", MOVED + program).split(), [DEVICE] * 5 + ["cpu"])
        program = "print(ones(2).device, (to(ones(2), 'cpu') * 2).device, devices()[0])"
        self.assertEqual(self.text("-e", program, *ON_DEVICE).split(), [DEVICE, "cpu", "cpu"])

    def test_devices_do_not_mix(self):
        for program in ("a + ones(2)", "ones(2) @ a", "concat((a, ones(2)))", "[a, to(a, 'cpu')]"):
            with self.subTest(program):
                self.refuses(r"cannot mix .* with to\(", "-e", MOVED + program)

    def test_derivatives_and_batches_pass_through_a_move(self):
        program = f"""fn f(v) = to(v, '{DEVICE}')
            g = vjp(f, f32([1, 2]), f(f32([3, 4])))[1]
            print(g, g.device, jvp(f, g, g)[1].device, vmap(f)(g).device)"""
        self.assertEqual(self.text("-e", program), f"[3, 4] cpu {DEVICE} {DEVICE}\n")

    def test_a_derivative_that_is_constant_is_beside_its_argument(self):
        program = "print(*(f(sum)(a).device for f in (grad, jacobian)), vjp(sum, a, 1)[1].device)"
        self.assertEqual(self.text("-e", MOVED + program).split(), [DEVICE] * 3)

    def test_scalars_and_empty_arrays_go_to_the_others(self):
        program = """b = f32([3, 4])
            print(*(v.device for v in (a[0] * b, maximum(b, a[0]), concat((a[:0], a)))))"""
        self.assertEqual(self.text("-e", MOVED + program).split(), ["cpu", "cpu", DEVICE])


class Fallback(TnsCase):
    def test_a_long_sum_goes_on_through_a_stretch_that_the_device_lacks(self):
        program = "x = arange(1000000); sum(concat([x, i64(abs(c128(x))), x]))"
        done = self.tns("-e", program, "-d", DEVICE, "--memory", "1M")
        self.assertEqual(done.stdout.decode(), f"{3 * sum(range(1000000))}\n", done.stderr)

    def test_the_cpu_stands_in_with_one_note(self):
        program = "a = eval(f32([1, 2]) + 1); b = eval(abs(a * 1j)); print(b + 1, abs(b * 2j))"
        done = self.tns("-e", program, "-d", DEVICE)
        self.assertEqual(done.stdout, b"[3, 4] [4, 6]\n")
        self.assertRegex(done.stderr.decode(), r"\Atns: note: .* lacks c64; .* CPU\n\Z")
        self.assertEqual(self.tns("-e", program, "-d", DEVICE, "-q").stderr, b"")
        self.refuses("1:.*lacks c64", "-e", program, *ON_DEVICE)


class Coherence(TnsCase):
    def same_as_cpu(self, program, *args, **options):
        want = self.output("-e", program, *args, **options)
        self.assertEqual(self.output("-e", program, *args, *ON_DEVICE, **options), want)

    def test_the_host_and_the_device_take_turns(self):
        self.same_as_cpu("""a = f32([1, 2, 3]); log = f32([0, 0, 0, 0, 0])
            for i in range(6) {
                b = eval(a + 1); a[i % 3] = b[0]; print(a, b, a + 1)
                log = append(log, a[1]); print(log + 1)
            }
            bytes = eval(bitcast(a + 1, u8))
            print(bitcast(bytes[1:9], f32) + 1)""")

    def test_a_compiled_function_branches_on_what_the_device_has(self):
        self.same_as_cpu("""f = compile(fn(a, k) { b = eval(a + k); b + k if b[0] > 2 else b })
            a = f32([0, 1])
            for i in range(8) { a = f(a, f32(i % 3 - 0.5)); print(a) }""")

    def test_files_and_pipes_stream_through(self):
        np.save(self.dir / "x.npy", np.arange(600_000, dtype=np.float32).reshape(-1, 30))
        self.same_as_cpu("x + 1", "x.npy", "--memory", "512K")
        self.same_as_cpu("x + 1", "--memory", "512K", stdin=(self.dir / "x.npy").read_bytes())

    def test_a_pipe_that_is_kept_while_it_arrives(self):
        np.save(self.dir / "x.npy", np.arange(3_000_000, dtype=np.float32))
        self.same_as_cpu("x + 1, x[:9]", stdin=(self.dir / "x.npy").read_bytes())

    def test_members_at_odd_places(self):
        np.savez(self.dir / "x.npz", **{"w" * n: np.arange(9000, dtype="f4") for n in (1, 2, 3)})
        self.same_as_cpu("x + 1", "x.npz")


class Cache(TnsCase):
    PROGRAM = "for n in range(2, 40) { a = f32([i for i in range(n)]); a = eval(a + n) }; a[1]"

    def test_sizes_share_a_kernel_that_survives_damage_and_company(self):
        settings = {"TNS_CACHE": str(self.dir / "made" / "now")}
        command = [TNS, "-e", self.PROGRAM, *ON_DEVICE]
        runs = [
            subprocess.Popen(command, env=environment(settings), stdout=subprocess.PIPE)
            for _ in range(3)
        ]
        self.assertEqual([run.communicate()[0] for run in runs], [b"40.0\n"] * 3)
        (file,) = Path(settings["TNS_CACHE"]).iterdir()
        whole = file.read_bytes()
        for damaged in (
            b"",
            whole[: len(whole) // 2],
            whole[:-9] + bytes(~b & 255 for b in whole[-9:]),
        ):
            file.write_bytes(damaged)
            self.assertEqual(self.text(*command[1:], env=settings), "40.0\n")
            self.assertNotEqual(file.read_bytes(), damaged)

    def test_no_cache_is_no_error(self):
        for folder in ("", os.devnull + "/cache"):
            self.assertEqual(
                self.text(self.PROGRAM, *ON_DEVICE, env={"TNS_CACHE": folder}), "40.0\n"
            )


if __name__ == "__main__":
    unittest.main()
