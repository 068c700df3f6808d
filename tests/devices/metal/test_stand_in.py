"""The stand-in catches what Metal would punish, and tns survives the faults that it injects."""

import io
import re
import signal
import subprocess
import sys
import unittest
from pathlib import Path

import numpy as np
from harness import PATIENCE, TNS, TnsCase, environment

ON_METAL = ("-d", "metal", "--no-fallback")
on_stand_in = unittest.skipIf(sys.platform == "darwin", "this Metal is the real one")


def shader(body="y[0] = 7;", before="", slot=0):
    return f"""#include <metal_stdlib>
        using namespace metal;
        {before}
        kernel void run(device int *y [[buffer({slot})]],
                        uint3 at [[thread_position_in_threadgroup]]) {{ {body} }}"""


BARRIER = "threadgroup_barrier(mem_flags::mem_threadgroup);"
CROSSING = "threadgroup int s[64]; s[at.x] = 7; {} if (at.x == 1) y[0] = s[0] + s[2];"

MISTAKES = {
    "selector": "no such method",
    "no-end": "endEncoding is missing",
    "no-commit": "there was no commit",
    "no-wait": "leaked",
    "no-status": "status is never read",
    "no-pool": "no pool",
    "leak": "MTLBuffer is leaked",
    "over-release": "after its last release",
    "fast-math": "fast math",
    "language": "language is not set",
    "slot": "no slot 31",
    "unset": "slot 0 is not set",
    "unaligned": "whole pages",
}

REFUSED_SHADERS = [
    ("poisoned", shader("double x = 1; y[0] = x;")),
    ("long long", shader("long long x = 1; y[0] = x;")),
    ("no address space", shader(before="int f(int *p) { return *p; }")),
    ("no address space", shader("y[0] = *(int *)y;")),
    ("cannot initialize", shader("threadgroup int *p = y;")),
    ("must be constant", shader(before="int counter;")),
    ("calls itself", shader(before="int f(int n) { return n ? f(n - 1) : 0; }")),
    ("undeclared", shader("y[0] = erf(0.5f);")),
    ("ambiguous", shader("y[0] = min(y[0], 1L);")),
    ("out of bounds", shader(slot=31)),
    ("threadgroup memory", shader("threadgroup int s[8193]; y[0] = s[y[1]];")),
]


def run_beside_tns(program, *args, source="", settings=""):
    return subprocess.run(
        [Path(TNS).with_name(program), *args],
        input=source,
        env=environment({"METAL_STAND_IN": settings}),
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        check=False,
    )


class Driver(unittest.TestCase):
    def test_the_queue_is_in_order_and_nothing_leaks(self):
        for settings in ("", "eager", "old"):
            with self.subTest(settings):
                done = run_beside_tns("driver_test", settings=settings)
                self.assertEqual(done.returncode, 0, done.stdout + done.stderr)


@on_stand_in
class Strictness(unittest.TestCase):
    def run_shader(self, source, mistake="none"):
        return run_beside_tns("misuse", mistake, source=source)

    def assert_stopped(self, done, pattern):
        self.assertEqual(done.returncode, -signal.SIGABRT)
        self.assertRegex(done.stderr, pattern)

    def test_mistakes_of_the_host(self):
        done = self.run_shader(shader())
        self.assertEqual((done.returncode, done.stdout), (0, "7\n"))
        for mistake, pattern in MISTAKES.items():
            with self.subTest(mistake):
                self.assert_stopped(self.run_shader(shader(), mistake), pattern)

    def test_nothing_runs_before_a_wait(self):
        self.assertEqual(self.run_shader(shader(), "no-wait").stdout, "-1\n")

    def test_text_that_metal_refuses(self):
        for pattern, source in REFUSED_SHADERS:
            with self.subTest(source):
                self.assertRegex(self.run_shader(source).stdout, pattern)

    def test_barriers(self):
        self.assertEqual(self.run_shader(shader(CROSSING.format(BARRIER))).stdout, "14\n")
        self.assertEqual(self.run_shader(shader(CROSSING.format(""))).stdout, "6\n")
        self.assert_stopped(self.run_shader(shader(f"if (at.x < y[1] + 9) {BARRIER}")), "only some")

    def test_an_overrun(self):
        self.assertEqual(self.run_shader(shader("y[64] = 7;")).returncode, -signal.SIGSEGV)


class WithoutF64(TnsCase):
    def test_text_has_the_default_float(self):
        (self.dir / "x.csv").write_text("1.5\n2\n")
        (self.dir / "x.json").write_text("[1.5, 2]")
        for name in ("x.csv", "x.json"):
            said = self.text("-e", "print(x.dtype, x + 1)", name, *ON_METAL)
            self.assertEqual(said, "f32 [2.5, 3]\n")

    def test_the_host_converts_and_summarises_a_file(self):
        np.save(self.dir / "x.npy", np.array([1.5, 2]))
        self.assertEqual(self.text("-e", "print(f32(x) + 1)", "x.npy", *ON_METAL), "[2.5, 3]\n")
        self.assertIn("1.75", self.text("x.npy", *ON_METAL))
        self.refuses("error: the device 'metal' lacks f64", "-e", "x + 1", "x.npy", *ON_METAL)

    def test_the_library_needs_none(self):
        program = "print([].dtype, append([], 1).dtype, multinomial([0, 1], 1), nextafter(1, 2))"
        self.assertEqual(self.text("-e", program, *ON_METAL), "f32 i64 [1] 1.0000000000000002\n")


@on_stand_in
class Faults(TnsCase):
    SUMS = "a = ones(300); for i in range(200) { a = eval(a + 1) }; a[0]"

    def setting(self, settings):
        return {"env": {"METAL_STAND_IN": settings}}

    def test_sound_variants(self):
        for settings in ("", "eager", "old", "no-default", "listed=0"):
            with self.subTest(settings):
                said = self.text("-e", self.SUMS, *ON_METAL, **self.setting(settings))
                self.assertEqual(float(said), 201)

    def test_each_fault_is_one_clear_error(self):
        for settings, pattern in {
            "absent": "'metal' is not available: Metal is not installed",
            "no-default,listed=0": "'metal' is not available: Metal has no devices",
            "no-queue": "'metal' is not available: Metal cannot open it",
            "compile=1": "cannot compile a kernel: .*asked to fail",
            "pipeline=1": "cannot compile a kernel: .*interrupted",
            "small-groups": "groups of 256 threads",
            "no-commands=2": "takes no more commands",
            "timeout=1": "cannot finish its work: .*timed out",
            "timeout=3,eager": "cannot finish its work: .*timed out",
            "shortage=2": "out of memory: Metal cannot finish",
            "memory=1000": "out of memory: the device 'metal' has no room",
        }.items():
            with self.subTest(settings):
                args = ("-e", self.SUMS, "--memory", "1G", *ON_METAL)
                self.refuses(pattern, *args, **self.setting(settings))

    def test_lost_work_is_never_saved(self):
        args = ("-e", "eval(ones(300)) + 1", "-o", "out.npy", *ON_METAL)
        self.refuses("timed out", *args, **self.setting("timeout=1"))
        self.assertEqual(list(self.dir.iterdir()), [])

    def test_the_default_card_is_first(self):
        said = self.text("--devices", **self.setting("listed=2"))
        cards = re.findall(r"(?m)^(metal[:\d]*): ([^,]*),", said)
        self.assertEqual(cards, [("metal", "Stand-in"), ("metal:1", "Second stand-in")])

    def test_auto_passes_over_a_missing_metal(self):
        for settings, device in (("", "metal"), ("absent", "cpu"), ("no-queue", "cpu")):
            said = self.text("-e", "ones(2).device", "-d", "auto", **self.setting(settings))
            self.assertEqual(said, device + "\n")

    def test_a_file_is_read_where_it_lies(self):
        x = np.arange(100_000, dtype=np.float32)
        np.save(self.dir / "x.npy", x)
        args = ("-e", "x[-300:] + 1", "x.npy", *ON_METAL)
        for settings in ("memory=2000000", "no-wrapping", "old"):
            found = np.load(io.BytesIO(self.output(*args, **self.setting(settings))))
            np.testing.assert_array_equal(found, x[-300:] + 1)
        args = ("-e", "max(x)", "x.npy", "--memory", "1G", *ON_METAL)
        self.assertEqual(float(self.text(*args, **self.setting("memory=100000"))), x.max())
        self.refuses("no room", *args, **self.setting("memory=100000,no-wrapping"))

    def test_products_are_right_with_simd_matrices_or_without(self):
        random = np.random.default_rng(1)
        a, b = (random.integers(-9, 9, s).astype(np.float32) for s in ((2, 130, 70), (67, 70)))
        np.savez(self.dir / "x.npz", a=a, b=b)
        for settings in ("", "old", "bad-matrices=1", "refused-matrices"):
            with self.subTest(settings):
                saved = self.output("x.a @ x.b.T", "x.npz", *ON_METAL, **self.setting(settings))
                np.testing.assert_array_equal(np.load(io.BytesIO(saved)), a @ b.T)
        # Only if they pass their trial, and are then used, can a later fault show.
        saved = self.output("x.a @ x.b.T", "x.npz", *ON_METAL, **self.setting("bad-matrices=2"))
        self.assertTrue(np.isnan(np.load(io.BytesIO(saved))).any())

    def test_the_self_test_tells_of_a_failed_trial(self):
        said = self.text("--self-test", "products", "-d", "metal", **self.setting("bad-matrices=1"))
        self.assertIn("failed their trial", said)

    def test_the_release_cannot_reach_the_stand_in(self):
        self.assertNotIn(b"METAL_STAND_IN", (Path(TNS).parents[3] / "tns").read_bytes())
