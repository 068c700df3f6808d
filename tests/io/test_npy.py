"""Reading and writing .npy, against NumPy."""

import gzip
import io
import os
import pickle
import struct
import subprocess
import threading

import numpy as np
from files import DTYPES, FileCase, npy, npy_claiming, npy_with_header, sample
from harness import PATIENCE, TNS


class Reading(FileCase):
    def test_every_dtype_in_every_order(self):
        for dtype in DTYPES:
            arrays = [
                np.asarray(sample(byte_order + dtype, 2, 3, 5), order=order)
                for byte_order in "<>"
                for order in "CF"
            ]
            arrays += [sample(">" + dtype), sample(">" + dtype, 0, 3), sample(dtype, 1, 7, 1)]
            data = b"".join(map(npy, arrays))
            want = b"".join(npy(a.astype("<" + dtype, order="C")) for a in arrays)
            with self.subTest(dtype):
                self.assertEqual(self.output("inputs[0]", self.put("a.npy", data)), want)
                self.assertEqual(self.output("--to", "npy", "x", stdin=data), want)

    def test_mapped_and_unaligned(self):
        for dtype in "<f8", ">f4", "<c16", ">c8", "|b1":
            a = sample(dtype, 300, 257)
            with self.subTest(dtype):
                self.loads(npy_claiming(dtype, a.shape, a.tobytes()), a[7::9, ::-2], "[7::9, ::-2]")

    def test_versions(self):
        for version in (1, 0), (2, 0), (3, 0):
            out = io.BytesIO()
            np.lib.format.write_array(out, sample("f4", 3), version)
            self.loads(out.getvalue(), sample("f4", 3))

    def test_odd_headers(self):
        data = struct.pack("<6h", *range(6))
        for header in (
            '{"shape":(2,3,),"fortran_order":False,"descr":"<i2"}',
            "{ u'descr' : u'=i2' ,\n 'fortran_order' : False , 'shape' : ( 2L , 3L ) , }  \n",
            "{'descr': 'i2', 'fortran_order': False, 'shape': (np.int64(2), np.int32(3))}",
        ):
            self.loads(npy_with_header(header, data), np.arange(6, dtype="i2").reshape(2, 3))

    def test_any_nonzero_byte_is_true(self):
        self.loads(npy_claiming("|b1", (4,), b"\0\1\2\xff"), np.int64(3), ".sum()")

    def test_highest_rank(self):
        a = sample(">c8", 2, *[1] * 30, 3)
        self.loads(npy(a), a)

    def test_times_are_integers(self):
        for a in np.array(["2024-02-29", "NaT"], ">M8[s]"), np.array([3, -4], "m8[ms]"):
            self.loads(npy(a), a.astype("i8"))

    def test_dtype_converts_or_names_untyped_bytes(self):
        a = sample("f4", 5)
        self.loads(npy(a), a.astype("f8"), how="dtype=f64")
        self.loads(npy(a.view("V4")), a, how="dtype=f32")
        self.rejects(npy(a.view("V4")), "dtype=")
        self.rejects(npy(a.view("V4")), "4 bytes", how="dtype=f64")

    def test_structures(self):
        inner = [("p", ">f8"), ("q", "u1", (3,))]
        fields = [("n", "u1"), ("z", ">c8"), (("title", "é'\n"), "i4", (2, 2)), ("s", "U2")]
        for align, order in (False, "C"), (True, "F"):
            table = np.zeros((3, 4), np.dtype([*fields, ("in", inner, (2,))], align=align), order)
            for column in table["z"], table["é'\n"], table["in"]["p"], table["in"]["q"]:
                column[...] = sample(column.dtype, *column.shape)
            self.loads(npy(table), table["z"], ".z")
            self.loads(npy(table), table["é'\n"], '["é\'\\n"]')
            self.loads(npy(table), table["in"]["p"], '["in"].p')
            self.loads(npy(table), table["in"]["q"], '["in"].q')
            self.rejects(npy(table), "strings", ".s")

    def test_gzip(self):
        a = sample("f8", 20000)
        data = npy(a)
        self.loads(gzip.compress(data), a)
        self.loads(gzip.compress(data[:77]) + gzip.compress(data[77:]), a)
        self.rejects(gzip.compress(data)[:-3], "cut short")
        self.rejects(gzip.compress(data)[:-8] + bytes(8), "corrupt")
        self.rejects(gzip.compress(data) + b"junk", "leftover")

    def test_above_4_gib(self):
        header, size = npy_claiming("<u4", (5 << 18, 1024)), 5 << 30
        with open(self.dir / "big.npy", "wb") as file:
            file.write(header)
            file.seek(len(header) + size - 8)
            file.write(struct.pack("<2I", 7, 9))
        self.same(self.array("x[-1, -3:]", "big.npy"), np.uint32([0, 7, 9]))

    def test_standard_input_that_is_a_file_starts_at_its_offset(self):
        a = sample("f8", 20000)
        with open(self.dir / self.put("a", b"skipped" + npy(a)), "rb", buffering=0) as file:
            file.seek(7)
            done = subprocess.run([TNS, "x"], stdin=file, capture_output=True, check=True)
        self.assertEqual(done.stdout, npy(a))

    def test_named_pipe(self):
        a = sample("f4", 600, 1000)
        os.mkfifo(self.dir / "pipe")
        threading.Thread(target=self.put, args=("pipe", npy(a)), daemon=True).start()
        self.same(self.array('load("pipe")'), a)

    def test_each_array_is_used_as_it_arrives(self):
        with subprocess.Popen([TNS, "x + 1"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as tns:
            watchdog = threading.Timer(PATIENCE, tns.kill)
            watchdog.start()
            self.addCleanup(watchdog.cancel)
            for a in np.arange(3), np.zeros(0):
                tns.stdin.write(npy(a))
                tns.stdin.flush()
                self.assertEqual(tns.stdout.read(len(npy(a))), npy(a + 1))
        self.assertEqual(tns.returncode, 0)


class Refusing(FileCase):
    def test_cut_short(self):
        data = npy(sample("f4", 5))
        for size in 3, 9, 40, 128, len(data) - 1:
            self.rejects(data[:size], "cut short")
        self.rejects(data + data[:50], "after array 1: .*cut short")
        self.rejects(npy(sample("f4", 1 << 19))[:-1], "cut short")

    def test_lying_headers(self):
        self.rejects(npy_claiming("<f8", (10**6, 10**6), bytes(32)), "cut short")
        for shape in (2**62 + 1, 4), (10**30,), (0, 2**40, 2**40):
            self.rejects(npy_claiming("<f8", shape, bytes(32)), "too large")
        self.rejects(npy_claiming("|u1", (2,), b"abc"), "left over")
        self.rejects(npy_claiming("|u1", (1,) * 33, b"a"), "rank")
        self.rejects(npy_claiming("|u1", (-1,)), "expected a size")
        self.rejects(b"\x93NUMPY\2\0\xff\xff\xff\xff{", "header is too large")
        self.rejects(b"\x93NUMPY\4\0" + bytes(60), "version 4")
        self.rejects(npy_with_header("{'descr': '<f4', 'shape': ()}"), "no 'fortran_order'")
        self.rejects(npy_with_header("{'descr': " + "[('a', " * 5000), "nest")

    def test_endless_pipe_that_would_have_to_be_kept(self):
        self.put("head", npy_claiming("<f8", (10**7, 10**7)))
        for args in ["x - mean(x)"], ["x", "-"]:
            with subprocess.Popen(
                ["cat", "head", "/dev/zero"], cwd=self.dir, stdout=subprocess.PIPE
            ) as cat:
                quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
                done = subprocess.run([TNS, *args], stdin=cat.stdout, timeout=PATIENCE, **quiet)
                cat.kill()
            self.assertEqual(done.returncode, 2)
            self.assertRegex(done.stderr, b"out of memory.* needs 727.6 TiB")

    def test_what_is_not_numbers(self):
        self.rejects(npy(np.array([[1], 2], object)), "pickle")
        self.rejects(npy(np.zeros(1, [("a", "f4"), ("b", "O")])), "pickle")
        self.rejects(npy(np.array(["a"])), "strings")
        self.rejects(npy_claiming("<f16", (1,), bytes(16)), "long double")

    def test_what_is_not_data(self):
        self.rejects(b"", "empty")
        self.rejects(pickle.dumps([1.0]), "pickle")
        self.rejects("version https://git-lfs.github.com/spec/v1\nsize 12\n", "Git LFS")
        self.rejects("\n<!DOCTYPE html>\n<p>1</p>", "web page")
        self.rejects(bytes(range(200)), "dtype=f32, shape=")
        self.refuses("'absent.npy': No such file", 'load("absent.npy")')
        self.refuses("'.': Is a directory", 'load(".")')
        self.rejects(npy([1]), "columns= is for delimited text", how="columns=true")
