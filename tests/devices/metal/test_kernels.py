"""Every family of kernels is valid Metal, and agrees with the CPU."""

from harness import TnsCase


class Kernels(TnsCase):
    def test_the_self_test_passes(self):
        done = self.tns("--self-test", "-d", "metal")
        self.assertEqual(done.returncode, 0, (done.stdout + done.stderr).decode())

    def test_text_is_read_whole_when_the_default_float_is_f32(self):
        for name, text in (("x.csv", "1.5,2\n3,4\n"), ("x.json", "[[1.5, 2], [3, 4]]")):
            (self.dir / name).write_text(text)
            self.assertEqual(self.text("print(x[0, 0], x[1, 1])", name, "-d", "metal"), "1.5 4.0\n")
