"""Reading and writing .npz, .safetensors and raw binary."""

import gzip
import io
import json
import struct
import zipfile
from unittest import mock

import numpy as np
from files import DTYPES, FileCase, npy, npy_claiming, npz, sample

W = sample("f4", 3, 4)


class Unseekable(io.BytesIO):
    def seek(self, *args):
        raise OSError


def zipped(members, method=zipfile.ZIP_STORED, sink=io.BytesIO, comment=b""):
    out = sink()
    with zipfile.ZipFile(out, "w", method) as archive:
        archive.comment = comment
        for name, data in members.items():
            archive.writestr(name, data)
    return out.getvalue()


def safetensors(header, data):
    text = (header if isinstance(header, str) else json.dumps(header)).encode()
    return struct.pack("<Q", len(text)) + text + data


def entry(dtype, shape, begin, end):
    return {"dtype": dtype, "shape": shape, "data_offsets": [begin, end]}


class Npz(FileCase):
    def test_reading(self):
        big = sample(">f8", 900, 700).T
        for compress in False, True:
            data = npz(compress, none=np.zeros(0), big=big, **{"l.0/α": W})
            self.loads(data, W, '["l.0/α"]')
            self.loads(data, big, ".big")
        self.loads(gzip.compress(npz(w=W)), W, ".w")
        self.loads(npz(), 0, ".len()")

    def test_archives_made_otherwise(self):
        members = {"run/": "", "notes.txt": "hi", "__MACOSX/._w.npy": "x", "w.npy": npy(W)}
        for method in zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED:
            data = zipped(members, method, Unseekable, b"PK\5\6 in a comment")
            self.loads(data, W, ".w")
            self.loads(data, 1, ".len()")
        with mock.patch.object(zipfile, "ZIP64_LIMIT", 1):
            self.loads(npz(a=W.T, w=W), W, ".w")

    def test_a_bad_member_fails_only_when_used(self):
        data = npz(w=W, names=np.array(["a"]), config=np.array({}))
        self.loads(data, W, ".w")
        self.rejects(data, "strings", ".names")
        self.rejects(data, "pickle", ".config")

    def test_damage(self):
        data = npz(w=W)
        self.rejects(data[:-30], "cut short")
        self.rejects(data + b"more", "left over")
        self.rejects(data + data, "end to end")
        self.rejects(data.replace(W.tobytes(), W[::-1].tobytes()), "CRC", ".w")
        self.rejects(zipped({"w.npy": npy(W) + npy(W)}), "left over", ".w")
        self.rejects(zipped({"w.npy": npy(W)}, zipfile.ZIP_BZIP2), "method 12", ".w")
        self.rejects(zipped({"m/data.pkl": "."}), "torch.save")
        self.rejects(zipped({"a.csv": "1"}), "no .npy files")

    def test_member_that_outgrows_its_stated_size(self):
        member = npy_claiming("|u1", (1 << 22,), bytes(1 << 22))
        data = zipped({"w.npy": member}, zipfile.ZIP_DEFLATED)
        data = data.replace(struct.pack("<I", len(member)), struct.pack("<I", 200))
        self.rejects(data, "longer than the stated 200", ".w")

    def test_writing(self):
        members = {dtype: sample(dtype, 50, 301) for dtype in DTYPES}
        members.update({"é/x": np.float32(2), "empty": np.zeros((0, 2))})
        self.put("in.npz", npz(**members))
        for compress in "false", "true":
            piped = self.output(f'save("-", x, compress={compress})', "in.npz")
            self.output(f'save("out.npz", x, compress={compress})', "in.npz")
            for data in piped, (self.dir / "out.npz").read_bytes():
                got = np.load(io.BytesIO(data))
                self.assertEqual(list(got), list(members))
                self.assertEqual(got.zip.infolist()[0].compress_type != 0, compress == "true")
                for name, want in members.items():
                    self.same(got[name], want)
                self.loads(data, members["c16"], ".c16")

    def test_names(self):
        for program, names in (
            ("{a: {b: 1, c: (2, 3)}, d: 4}", ["a.b", "a.c.0", "a.c.1", "d"]),
            ("([1], [2, 3])", ["arr_0", "arr_1"]),
            ("[1]", ["arr_0"]),
        ):
            self.assertEqual(list(np.load(io.BytesIO(self.output("--to", "npz", program)))), names)
        self.refuses("two members are named 'a.b'", "--to", "npz", '{a: {b: 1}, "a.b": 2}')
        self.refuses("'s' is a string", "--to", "npz", '{s: "text"}')

    def test_more_members_than_plain_zip_can_count(self):
        self.output("one = eval([1]); {[str(i)]: one for i in range(66000)}", "-o", "many.npz")
        with np.load(self.dir / "many.npz") as got:
            self.assertEqual(len(got.files), 66000)
        self.same(self.array('x["65999"]', "many.npz"), [1])


class Safetensors(FileCase):
    def test_reading(self):
        header = {
            "é\U0001f600": entry("F32", [3, 4], 3, 51),
            "__metadata__": {"a": ["}", {"b": None}], "n": 1.5},
            "flags": entry("BOOL", [3], 0, 3),
            "none": entry("I64", [0, 2], 3, 3),
            "odd": entry("F6_E2M3", [4], 51, 54),
        }
        data = safetensors(header, b"\1\0\7" + W.tobytes() + bytes(3))
        self.loads(data, W, '["é\U0001f600"]')
        self.loads(data, [True, False, True], ".flags")
        self.loads(data, np.zeros((0, 2), "i8"), ".none")
        self.rejects(data, "F6_E2M3", ".odd")

    def test_damage(self):
        a = entry("U8", [4], 0, 4)
        self.rejects(safetensors({"a": a}, bytes(3)), "cut short")
        self.rejects(safetensors({"a": a}, bytes(4))[:20], "cut short")
        self.rejects(safetensors({"a": a}, bytes(5)), "left over")
        self.rejects(safetensors({"a": a, "b": a}, bytes(4)), "overlap")
        self.rejects(safetensors({"a": entry("U8", [3], 1, 4)}, bytes(4)), "hole")
        self.rejects(safetensors({"a": entry("F32", [4], 0, 4)}, bytes(4)), "takes 16 bytes")
        self.rejects(safetensors({"a": entry("U8", [2**62, 4], 0, 0)}, b""), "too large")
        self.rejects(safetensors({"a": {"dtype": "U8"}}, b""), "lacks")
        self.rejects(struct.pack("<Q", 10**9) + b'{"a":', "limit")

    def test_writing(self):
        members = {dtype: sample(dtype, 3) for dtype in DTYPES if dtype != "c16"}
        data = self.output("--to", "safetensors", "x", self.put("in.npz", npz(**members)))
        start = 8 + struct.unpack_from("<Q", data)[0]
        header = json.loads(data[8:start])
        self.assertEqual(list(header), list(members))
        self.assertEqual(len(data) - start, sum(a.nbytes for a in members.values()))
        for name, want in members.items():
            begin, end = (start + offset for offset in header[name]["data_offsets"])
            self.assertEqual((data[begin:end], begin % want.itemsize), (want.tobytes(), 0))
            self.loads(data, want, f".{name}")
        self.refuses("has no c128", "--to", "safetensors", "{z: [1j]}")


class Raw(FileCase):
    def test_reading(self):
        self.loads(W.tobytes(), W, how="dtype=f32, shape=(-1, 4)")
        self.loads(b"\x93NUMPY" + W.tobytes(), W, how="dtype=f32, shape=(3, 4), skip=6")
        self.rejects(W.tobytes(), "left over", how="dtype=f32, shape=(-1, 5)")
        self.rejects(W.tobytes(), "left over", how="dtype=f32, shape=11")
        self.rejects(W.tobytes(), "cut short", how="dtype=f32, shape=13")
        self.rejects(W.tobytes(), "one size of -1", how="dtype=f32, shape=(-1, -1)")
        self.rejects(W.tobytes(), "needs dtype=", how="shape=12")

    def test_writing(self):
        self.output("x.T", self.put("w.npy", npy(W)), "-o", "w.bin")
        self.assertEqual((self.dir / "w.bin").read_bytes(), W.T.tobytes())
        self.same(self.array('load("w.bin", dtype=f32)'), W.T.ravel())
