"""A pipeline and the training example run whole on the device that TNS_TEST_DEVICE names."""

import os
import re

import numpy as np
from harness import ROOT, TnsCase

ON_DEVICE = ("-d", os.environ["TNS_TEST_DEVICE"], "--no-fallback")
IMAGES, KNOWN = 300, 200


class Digits(TnsCase):
    def setUp(self):
        """Ten patterns of 8 by 8 pixels from 0 to 16, under noise that spoils a few."""
        super().setUp()
        random = np.random.default_rng(1)
        self.labels = random.integers(0, 10, IMAGES)
        noisy = random.integers(0, 17, (10, 8, 8))[self.labels] + random.normal(
            0, 9, (IMAGES, 8, 8)
        )
        self.images = noisy.clip(0, 16).astype(np.uint8)
        np.save(self.dir / "images.npy", self.images)
        np.save(self.dir / "labels.npy", self.labels)

    def test_nearest_neighbours(self):
        piped = (self.dir / "images.npy").read_bytes()
        for stage in (
            ["f32(x.reshape(-1, 64))"],
            [f"argmin(sum((x[{KNOWN}:, none] - x[none, :{KNOWN}])**2, axis=2), axis=1)"],
            [f"sum(labels[x] == labels[{KNOWN}:])", "labels=labels.npy"],
        ):
            piped = self.output(*stage, *ON_DEVICE, stdin=piped)
        x = self.images.reshape(-1, 64).astype(np.int64)
        nearest = ((x[KNOWN:, None] - x[None, :KNOWN]) ** 2).sum(axis=2).argmin(axis=1)
        self.assertEqual(int(piped), (self.labels[nearest] == self.labels[KNOWN:]).sum())

    def test_training_gives_the_model_that_the_cpu_gives(self):
        script = (ROOT / "scripts/examples/classify.tns", "images.npy", "labels.npy", "epochs=5")
        scores = []
        for name, options in (("cpu", ()), ("device", ON_DEVICE)):
            done = self.tns(*script, "--seed", 1, "-o", f"{name}.npz", *options)
            self.assertEqual(done.returncode, 0, done.stderr)
            scores += re.findall(rb"([\d.]+)% right", done.stderr)
        self.assertGreater(float(scores[0]), 80)
        self.assertAlmostEqual(float(scores[1]), float(scores[0]), delta=2)
        with np.load(self.dir / "cpu.npz") as cpu, np.load(self.dir / "device.npz") as device:
            self.assertEqual(device.files, cpu.files)
            for member in cpu.files:
                np.testing.assert_allclose(device[member], cpu[member], atol=2e-3, err_msg=member)
