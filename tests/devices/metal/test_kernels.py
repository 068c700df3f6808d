"""Every family of kernels is valid Metal, and agrees with the CPU."""

from harness import TnsCase


class Kernels(TnsCase):
    def test_the_self_test_passes(self):
        done = self.tns("--self-test", "-d", "metal")
        self.assertEqual(done.returncode, 0, (done.stdout + done.stderr).decode())
