"""A save replaces a file whole or not at all."""

import gzip
import os
import resource
import signal
import stat
import struct
import subprocess
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from files import DTYPES, FileCase, npy, sample
from harness import PATIENCE, TNS


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))


def limit_time():
    resource.setrlimit(resource.RLIMIT_CPU, (PATIENCE, PATIENCE))


def has_nameless_files(folder):
    try:
        os.close(os.open(folder, os.O_TMPFILE | os.O_WRONLY))
    except (AttributeError, OSError):
        return False
    return os.path.isdir("/proc/self/fd")


class Saving(FileCase):
    def assert_only(self, name, data):
        self.assertEqual(os.listdir(self.dir), [name])
        self.assertEqual((self.dir / name).read_bytes(), data)

    def test_a_failure_in_the_background_writes_no_result(self):
        self.refuses("index 9", "async_eval(arange(9)[arange(100000)]); [1]", "-o", "out.npy")
        self.assertFalse(list(self.dir.iterdir()))

    def test_same_bytes_as_numpy(self):
        arrays = [sample(dtype, 2, 3) for dtype in DTYPES]
        arrays += [sample("u1", 10**i, *[1] * rank) for i in (0, 3) for rank in range(32)]
        data = b"".join(map(npy, arrays))
        self.output("x", "-o", "out.npy", stdin=data)
        self.assert_only("out.npy", data)

    def test_output_may_be_the_input(self):
        a = sample("f4", 700, 900)
        self.output("x[::-1].T", self.put("a.npy", npy(a)), "-o", "a.npy")
        self.assert_only("a.npy", npy(a[::-1].T.copy()))

    def test_gzip(self):
        self.output("arange(100000)", "-o", "a.npy.gz")
        self.assertEqual(gzip.decompress((self.dir / "a.npy.gz").read_bytes()), npy(range(100000)))

    def test_full_disk_leaves_the_old_file(self):
        for name in "a.npy", "a.npz", "a.safetensors", "a.csv", "a.json", "a.bin.gz":
            self.put(name, b"old")
            pattern = f"cannot write '{name}': File too large"
            self.refuses(pattern, "rand(300000)", "-o", name, preexec_fn=limit_file_size)
            self.assert_only(name, b"old")
            (self.dir / name).unlink()

    def test_parts_that_are_written_while_the_next_is_computed(self):
        """Text is spelt by the same threads. Either side may fail while the other is at work."""
        program, options = "i32(sqrt(arange(400000.0) ** 2))", ("--memory", "8M", "-j3")
        self.assertIn(b"pass over", self.tns(program, "--explain", *options).stderr)
        self.assertEqual(self.output(program, *options), npy(np.arange(400000, dtype="i4")))
        lines = self.output(program, "--to", "csv", *options).split()
        self.assertEqual(list(map(int, lines)), list(range(400000)))
        for name in "a.npy", "a.csv":
            self.put(name, b"old")
            self.refuses("too large", program, "-o", name, *options, preexec_fn=limit_file_size)
            self.refuses("index", f"arange(399999)[{program}]", "-o", name, *options)
            self.assert_only(name, b"old")
            (self.dir / name).unlink()

    @unittest.skipUnless(os.path.exists("/dev/full"), "there is no /dev/full")
    def test_full_device(self):
        self.refuses("No space", "[1]", "-o", "/dev/full")
        with open("/dev/full", "wb") as full:
            self.refuses("standard output: No space", "[1]", stdout=full)

    def test_result_larger_than_any_disk(self):
        self.put("a.npy", b"old")
        args = "zeros(10**8, 10**8)", "-o", "a.npy"
        known = os.statvfs(self.dir).f_blocks  # some file systems do not tell their size
        self.refuses(
            "no space on the disk" if known else "too large", *args, preexec_fn=limit_file_size
        )
        self.assert_only("a.npy", b"old")

    def test_error_while_computing_leaves_the_old_file(self):
        self.put("a.npz", b"old")
        program = "{a: rand(300000), b: arange(3)[arange(300000)]}"
        self.refuses("out of (range|bounds)", program, "-o", "a.npz")
        self.assert_only("a.npz", b"old")

    def test_signal_leaves_the_old_file_and_nothing_else(self):
        """The second member takes hours, and --explain tells when the save has come to it."""
        program = "{a: arange(300000) * 2, b: sum(sin(arange(10**13)))}"
        command = [TNS, program, "--explain", "-o", self.put("a.npz", b"old")]
        nameless = [signal.SIGKILL] if has_nameless_files(self.dir) else []
        for number in signal.SIGINT, signal.SIGTERM, *nameless:
            with subprocess.Popen(
                command, cwd=self.dir, stderr=subprocess.PIPE, preexec_fn=limit_time
            ) as tns:
                self.assertTrue(any(b"sin" in line for line in tns.stderr))
                tns.send_signal(number)
                tns.stderr.read()
            self.assertEqual(tns.returncode, -number)
            self.assert_only("a.npz", b"old")

    def test_permissions(self):
        self.output("[1]", "-o", "a.npy", umask=0o027)
        self.assertEqual(stat.S_IMODE((self.dir / "a.npy").stat().st_mode), 0o640)
        (self.dir / "a.npy").chmod(0o604)
        self.output("[2]", "-o", "a.npy")
        self.assertEqual(stat.S_IMODE((self.dir / "a.npy").stat().st_mode), 0o604)

    @unittest.skipUnless(sys.platform == "linux", "the list is in Linux's form")
    def test_access_control_list(self):
        path, attribute = self.dir / self.put("a.npy", b"old"), "system.posix_acl_access"
        entries = (1, 6, -1), (2, 6, os.getuid()), (4, 0, -1), (16, 6, -1), (32, 0, -1)
        access = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *e) for e in entries)
        try:
            os.setxattr(path, attribute, access)
        except OSError:
            self.skipTest("the file system has no such lists")
        self.output("[1]", "-o", "a.npy")
        self.assertEqual(os.getxattr(path, attribute), access)

    def test_link_to_standard_output(self):
        (self.dir / "a.npy").symlink_to("/dev/stdout")
        with open(self.dir / self.put("log", b"old"), "ab") as log:
            self.output("[1]", "-o", "a.npy", stdout=log)
        self.assertEqual((self.dir / "log").read_bytes(), b"old" + npy([1]))

    def test_links_are_followed(self):
        (self.dir / "sub").mkdir()
        (self.dir / "sub/link.npy").symlink_to("real.npy")
        (self.dir / "a.npy").symlink_to("sub/link.npy")
        for value in 1, 2:
            self.output(f"[{value}]", "-o", "a.npy")
            self.assertTrue((self.dir / "a.npy").is_symlink())
            self.same(np.load(self.dir / "sub/real.npy"), [value])
        (self.dir / "loop.npy").symlink_to("loop.npy")
        self.refuses("symbolic links", "[1]", "-o", "loop.npy")

    def test_pipes_are_written_to_directly(self):
        os.mkfifo(self.dir / "pipe")
        with ThreadPoolExecutor() as pool:
            received = pool.submit((self.dir / "pipe").read_bytes)
            self.output("arange(100000)", "-o", "pipe")
        self.assertEqual(received.result(), npy(range(100000)))
        self.assertTrue((self.dir / "pipe").is_fifo())

    def test_pipe_that_does_not_block(self):
        ours, theirs = os.pipe()
        os.set_blocking(theirs, False)
        with subprocess.Popen([TNS, "arange(10**6)"], stdout=theirs), open(ours, "rb") as pipe:
            os.close(theirs)
            self.assertEqual(pipe.read(), npy(np.arange(10**6)))

    def test_closed_pipe_is_silent(self):
        ours, theirs = os.pipe()
        os.close(ours)
        with open(theirs, "wb") as pipe:
            self.assertEqual(self.tns('save("-", [1])', stdout=pipe).stderr, b"")

    def test_text_and_binary_do_not_mix(self):
        done = self.tns('save("-", [1]); print("after")')
        self.assertEqual((done.stdout, done.stderr), (npy([1]), b"after\n"))
        self.assertIn(b"cannot follow", self.tns('print(1); save("-", [1])').stderr)

    def test_refusals(self):
        self.refuses("'a.xyz': its suffix names no format", 'save("a.xyz", [1])')
        self.refuses("'no/a.npy': No such file", 'save("no/a.npy", [1])')
        self.refuses("(?s)not a record.*npz", 'save("a.npy", {w: [1]})')
        self.refuses("cannot hold a function", 'save("a.json", sum)')
        self.refuses("compress= is for .npz", 'save("a.npy", [1], compress=true)')
        self.assertEqual(os.listdir(self.dir), [])
