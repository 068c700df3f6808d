"""--check reads headers and no more, and writes nothing."""

import gzip
import io
import json
import os
import struct
import zipfile

import numpy as np
from harness import ROOT, TnsCase


def header(descr, *shape):
    stream = io.BytesIO()
    fields = {"descr": descr, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(stream, fields)
    return stream.getvalue()


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


class Headers(TnsCase):
    def test_a_sparse_file(self):
        path = self.dir / "big.npy"
        path.write_bytes(header("<f4", 2**24, 2**10))
        os.truncate(path, path.stat().st_size + 2**36)
        program = "d = x - mean(x, axis=0); print(d); d.T @ d[d[:, 0] < 9]"
        self.assertEqual(self.text("--check", program, path), "f32[1024, 1024]\n")
        self.assertEqual(self.text("--check", path), "f32[16777216, 1024]\n")

    def test_a_pipe_that_stays_open(self):
        fields = {"w": {"dtype": "BF16", "shape": [10**9], "data_offsets": [0, 2 * 10**9]}}
        table = json.dumps(fields).encode()
        for sent, expected in (
            (header("<i2", 10**12, 3), "i16[1000000000000, 3]\n"),
            (struct.pack("<Q", len(table)) + table, "{w: bf16[1000000000]}\n"),
        ):
            for path in ((), ("-",)):
                reading, writing = os.pipe()
                with open(reading, "rb") as ours, open(writing, "wb", buffering=0) as theirs:
                    theirs.write(sent)
                    self.assertEqual(self.text("--check", "x + x", *path, stdin=ours), expected)

    def test_each_array_of_a_pipe(self):
        small, large = npy(np.ones(3, np.float32)), npy(np.ones((300, 300)))
        self.assertEqual(self.text("--check", "x", stdin=small + large), "f32[3]\nf64[300, 300]\n")
        self.assertEqual(self.text("--check", "x[1]", "--slurp", stdin=large + small), "f32[3]\n")

    def test_damage_beyond_the_headers_goes_unseen(self):
        data = npy(np.arange(100_000.0))
        for name, method in (("a.npz", zipfile.ZIP_STORED), ("b.npz", zipfile.ZIP_DEFLATED)):
            with zipfile.ZipFile(self.dir / name, "w", method) as archive:
                archive.writestr("w.npy", data)
        (self.dir / "c.npy.gz").write_bytes(gzip.compress(data, 1))
        for name, program in (("a.npz", "x.w"), ("b.npz", "x.w"), ("c.npy.gz", "x")):
            damaged = bytearray((self.dir / name).read_bytes())
            damaged[-2000] ^= 0xFF
            (self.dir / name).write_bytes(damaged)
            self.assertEqual(self.text("--check", program, name), "f64[100000]\n")
            self.refuses("cannot read", f"sum({program})", name)

    def test_a_member_that_cannot_be_read_fails_only_when_used(self):
        np.savez(self.dir / "a.npz", w=np.ones(2), names=np.array(["a"]))
        self.assertEqual(self.text("--check", "r = x if x.w[0] else x; r.w", "a.npz"), "f64[2]\n")
        self.refuses("holds strings", "--check", "x.names", "a.npz")

    def test_nothing_is_written(self):
        (self.dir / "old.npy").write_bytes(b"old")
        program = "print(1); eprint(2); save('old.npy', 3); save('new.npz', 4); save('-', 5); [6]"
        for options in (("-o", "old.npy"), ("-o", "new.csv"), ("--to", "npy"), ("--test",)):
            done = self.tns("--check", program, *options)
            self.assertEqual((done.returncode, done.stdout, done.stderr), (0, b"i64[1]\n", b""))
        self.assertEqual(os.listdir(self.dir), ["old.npy"])
        self.assertEqual((self.dir / "old.npy").read_bytes(), b"old")

    def test_the_output_is_checked(self):
        self.refuses("holds arrays, not a record", "--check", "{a: 1}", "-o", "a.npy")
        self.refuses("No such file", "--check", "1", "-o", "nowhere/a.npy")
        self.refuses("no result to write", "--check", "a = 1", "-o", "a.npy")
        self.refuses("does not go with -i", "--check", "1", "-i")

    def test_the_examples(self):
        np.save(self.dir / "points.npy", np.ones((500, 2), np.float32))
        for script, options, expected in (
            ("kmeans", ("k=4",), "f32[4, 2]\n"),
            ("fit", (), "{height: f64, rate: f64, floor: f64}\n"),
            ("life", ("steps=1000000000",), "u8[500, 2]\n"),
        ):
            path = ROOT / "scripts" / "examples" / f"{script}.tns"
            self.assertEqual(self.text("--check", path, "points.npy", *options), expected)
