"""The CUDA driver's choices and errors, on the stand-in."""

import os
from collections import Counter

from cuda_case import STANDIN, CudaCase, on_standin

SQUARES = ("-e", "sum(f32([1, 2, 3]) ** 2)", "-d", "cuda")
PRODUCT = ("-e", "(ones(2, 256, 1024, dtype=f32) @ ones(1024, 256, dtype=f32))[1, 2, 3]")


class OnStandIn(CudaCase):
    def setUp(self):
        super().setUp()
        self.log = self.dir / "calls"
        self.settings |= on_standin(self.dir) | {
            "OCL_ICD_VENDORS": os.devnull,
            "STANDIN_LOG": str(self.log),
        }

    def calls(self) -> Counter[str]:
        """Those since the last time."""
        names = Counter(self.log.read_text().split())
        self.log.unlink()
        return names

    def spoil(self, library: str):
        """Puts in its place a library that has none of its functions."""
        for release in (12, 13):
            (self.dir / f"lib{library}.so.{release}").symlink_to(STANDIN / "libcuda.so.1")

    def test_the_driver_without_pools(self):
        self.driver_test(STANDIN_NO_POOLS="1")
        self.assertIn("cuMemAlloc", self.calls())

    def test_two_cards(self):
        two = {"STANDIN_CARDS": "99 129"}
        self.assertRegex(self.text("--devices", env=two), "cuda: .* 0, .*\ncuda:1: .* 1, ")
        program = (
            "a = f32([1, 2]) * 2; b = to(a, 'cuda:1') * 2; print(b, a * 2, b.device, a.device)"
        )
        said = self.text("-e", program, "-d", "auto", env=two)
        self.assertEqual(said, "[4, 8] [4, 8] cuda:1 cuda\n")
        self.refuses("there are 2 of its kind", "1", "-d", "cuda:2", env=two)

    def test_cards_that_cannot_be_used(self):
        for name, value, why in (
            ("STANDIN_CARDS", "", "cannot start: no CUDA-capable device"),
            ("STANDIN_CARDS", "61", r"compute capability 7\.0, but has \d+ and 6\.1"),
            ("STANDIN_VERSION", "11080", "needs CUDA 12 .* but has 11"),
            ("STANDIN_FAIL", "cuDevicePrimaryCtxRetain 2 1", "cannot open it: out of memory"),
        ):
            with self.subTest(value):
                self.refuses(f"'cuda' is not available: .*{why}", *SQUARES, env={name: value})
                said = self.text("-e", "ones(2).device", "-d", "auto", env={name: value})
                self.assertEqual(said, "cpu\n")

    def test_nvrtc_is_needed_only_when_the_cache_misses(self):
        self.assertEqual(self.text(*SQUARES), "14.0\n")
        self.spoil("nvrtc")
        self.assertEqual(self.text(*SQUARES), "14.0\n")
        self.refuses(r"(?s)needs NVRTC.*libnvrtc.*CUDA_HOME", *SQUARES, env={"TNS_CACHE": ""})

    def test_a_refused_image_is_compiled_again(self):
        self.text(*SQUARES)
        loads = self.calls()["cuModuleLoadData"]
        self.assertEqual(
            self.text(*SQUARES, env={"STANDIN_FAIL": "cuModuleLoadData 209 1"}), "14.0\n"
        )
        self.assertEqual(self.calls()["cuModuleLoadData"], loads + 1)

    def test_only_large_products_load_cublas(self):
        self.assertEqual(self.text("sum(ones(9, 9) @ ones(9, 9))", "-d", "cuda"), "729.0\n")
        self.assertNotIn("cublasCreate", self.calls())
        self.assertEqual(self.text(*PRODUCT, "-d", "cuda"), "1024.0\n")
        self.assertEqual(self.calls()["cublasGemmStridedBatchedEx"], 1)
        failure = {"STANDIN_FAIL": "cublasGemmStridedBatchedEx 13 1"}
        self.refuses("cuBLAS cannot multiply", *PRODUCT, "-d", "cuda", env=failure)

    def test_cublas_gets_narrow_weights_widened(self):
        program = """
            a, w = eval((f32(randint(-4, 5, (2, 256, 1024))), bf16(randint(-8, 9, (256, 1024)))))
            got = to(a, "cuda") @ to(w, "cuda").T
            print(all(to(got, "cpu") == a @ w.T))"""
        self.assertEqual(self.text("-e", program), "true\n")
        self.assertEqual(self.calls()["cublasGemmStridedBatchedEx"], 1)

    def test_our_own_kernel_multiplies_what_cublas_does_not(self):
        """The last kernel is made to fail, since it would take the stand-in long."""
        self.text(*PRODUCT, "-d", "cuda")
        failure = {"STANDIN_FAIL": f"kernel 700 {self.calls()['kernel'] + 1}"}
        self.spoil("cublas")
        self.refuses("lost", *PRODUCT, "-d", "cuda", env=failure)
        self.assertNotIn("cublasCreate", self.calls())

    def test_a_lost_device(self):
        why = "the device was lost: an illegal memory access"
        self.refuses(why, *SQUARES, env={"STANDIN_FAIL": "kernel 700 1"})

    def test_exhausted_memory(self):
        program = "a = eval(ones(200000) * 2); b = eval(a + 1); sum(a * b)"
        why = "out of memory: the device 'cuda' has no room"
        args, small = ("-e", program, "-d", "cuda"), {"STANDIN_MEMORY": "2000000"}
        self.refuses(why, *args, "--memory", "1G", env=small)
        self.assertEqual(self.text(*args, env=small), "1200000.0\n")  # by default it streams

    def test_any_call_may_fail(self):
        """The result is an error that names CUDA, or the right answer."""
        self.text(*SQUARES)
        self.calls()
        self.text(*SQUARES)
        for name, count in self.calls().items():
            for nth in range(1, count + 1):
                with self.subTest(call=name, nth=nth):
                    done = self.tns(*SQUARES, env={"STANDIN_FAIL": f"{name} 999 {nth}"})
                    if (done.returncode, done.stdout) != (0, b"14.0\n"):
                        self.assertEqual((done.returncode, done.stdout), (2, b""), done.stderr)
                        self.assertIn(b"CUDA", done.stderr)
