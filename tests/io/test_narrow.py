"""Files that hold the dtypes which NumPy lacks."""

import json
import struct

import numpy as np
from files import FileCase, npy, npy_claiming
from test_archives import entry, safetensors

CODES = np.arange(256, dtype="u1")
F4 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6], "f4")
WIDENED = {"bf16": "f4", "f8e4m3": "f4", "f8e5m2": "f4", "f4e2m1": "f4"}
WIDENED |= {"i4": "i1", "u4": "u1", "bit": "b1"}


def byte_floats(fraction_bits, bias, nans):
    exponent, fraction = np.divmod(np.arange(256) % 128, 1 << fraction_bits)
    size = np.ldexp(fraction / (1 << fraction_bits) + (exponent > 0), exponent.clip(1) - bias)
    values = np.where(CODES < 128, size, -size).astype("f4")
    values[nans] = np.nan
    return values


E4M3 = byte_floats(3, 7, [0x7F, 0xFF])
E5M2 = (CODES.astype("u2") << 8).view("f2").astype("f4")
BF16 = (CODES.view("u2").astype("u4") << 16).view("f4")


class Reading(FileCase):
    def test_untyped_npy(self):
        self.loads(npy(CODES.view("V2")), BF16)
        self.loads(npy(CODES.view("V1")), E4M3, how="dtype=f8e4m3")
        self.loads(npy_claiming("<f1", (256,), CODES.tobytes()), E5M2)
        self.rejects(npy(CODES.view("V1")), "dtype=")
        self.rejects(npy(CODES.view("V1")), "unlike dtype=bf16", how="dtype=bf16")
        self.assertIn(
            b"for bf16", self.tns("x.size", self.put("a.npy", npy(CODES.view("V2")))).stderr
        )

    def test_untyped_npy_has_an_element_in_each_byte(self):
        data = npy(np.asfortranarray(CODES.reshape(8, 32).view("V1")))
        self.loads(data, F4[CODES % 16], ".ravel()", "dtype=f4e2m1")
        self.loads(data, (CODES << 4).view("i1") >> 4, ".ravel()", "dtype=i4")

    def test_safetensors(self):
        kinds = {
            "BF16": BF16,
            "F8_E4M3": E4M3,
            "F8_E5M2": E5M2,
            "F8_E4M3FNUZ": byte_floats(3, 8, 0x80),
            "F8_E5M2FNUZ": byte_floats(2, 16, 0x80),
            "F8_E8M0": np.append(np.ldexp(1.0, np.arange(-127, 128)), np.nan).astype("f4"),
            "F4": F4[np.stack([CODES % 16, CODES // 16], 1).ravel()],
        }
        for name, want in kinds.items():
            header = {"pad": entry("U8", [1], 0, 1), "w": entry(name, [want.size], 1, 257)}
            data = safetensors(header, b"\0" + CODES.tobytes())
            self.loads(data, want, ".w")
            self.loads(data, want[60:4:-3].astype("f8"), ".w[60:4:-3]", "dtype=f64")
        self.rejects(safetensors({"w": entry("F4", [4], 0, 4)}, bytes(4)), "takes 2 bytes")

    def test_raw_is_packed(self):
        bits = np.unpackbits(CODES, bitorder="little").astype(bool)
        self.loads(CODES.tobytes(), bits.reshape(-1, 64).T, ".T", "dtype=bit, shape=(-1, 64)")
        self.loads(CODES.tobytes(), bits[11:2045], "[3:]", "dtype=bit, shape=2037, skip=1")
        self.loads(b"\x21\x03", np.array([[1, 2, 3]], "u1"), how="dtype=u4, shape=(-1, 3)")
        self.rejects(bytes(4), "left over", how="dtype=u4, shape=(-1, 3)")
        self.rejects(bytes(4), "cut short", how="dtype=bit, shape=33")

    def test_text(self):
        self.loads("0.1,500\n", np.array([[0.1015625, np.nan]], "f4"), how="dtype=f8e4m3")
        self.loads("[-8, 7]", np.array([-8, 7], "i1"), how="dtype=i4")
        self.rejects("1,8\n", "out of range for i4", how="dtype=i4")


class Writing(FileCase):
    def test_every_format_gives_the_values_back(self):
        for dtype, wider in WIDENED.items():
            made = f"a = {dtype}(reshape(arange(-21, 21), 6, 7) * 0.37); "
            want = self.array(made + "a")
            self.assertEqual(want.dtype, wider)
            for name in "a.npz", "a.safetensors", "a.json", "a.csv":
                member = ".arr_0" if name in ("a.npz", "a.safetensors") else ""
                got = self.array(made + f'save("{name}", a); load("{name}"){member}')
                np.testing.assert_array_equal(got, want, f"{dtype} in {name}")
            again = f'save("a.bin", a[1:]); load("a.bin", dtype={dtype}, shape=(5, 7))'
            self.same(self.array(made + again), want[1:])

    def test_safetensors_keeps_the_floats(self):
        members = "a: f4e2m1([0.5, -6]), b: bf16([1]), c: f8e4m3(2), d: f4e2m1([1]), e: i4([-1])"
        done = self.tns("--to", "safetensors", f"{{{members}}}")
        start = 8 + struct.unpack_from("<Q", done.stdout)[0]
        data = done.stdout[start:]
        got = [
            (member["dtype"], data[slice(*member["data_offsets"])])
            for member in json.loads(done.stdout[8:start]).values()
        ]
        want = [("F4", b"\xf1"), ("BF16", b"\x80\x3f"), ("F8_E4M3", b"\x40"), ("F8_E4M3", b"\x38")]
        self.assertEqual(got, [*want, ("I8", b"\xff")])
        self.assertIn(b"saved f4e2m1 as f8e4m3, i4 as i8", done.stderr)

    def test_widening_has_one_note(self):
        notes = self.tns("{a: bf16([1]), b: bf16([2]), c: f16([3])}", "-o", "a.npz").stderr
        self.assertEqual(notes, b"tns: note: saved bf16 as f32, widened exactly for .npz\n")

    def test_packing_a_long_array(self):
        self.output("bit(reshape(arange(3 * 2000001), 3, -1) % 7 == 2)", "-o", "a.bin")
        want = np.packbits(np.arange(3 * 2000001) % 7 == 2, bitorder="little")
        self.assertEqual((self.dir / "a.bin").read_bytes(), want.tobytes())

    def test_summary(self):
        self.output("{w: f4e2m1([[1, 6], [-2, 3]]), v: f8e4m3([nan, 2])}", "-o", "a.safetensors")
        rows = self.output("a.safetensors").decode()
        self.assertRegex(rows, r"w +f4e2m1 +\[2, 2\] +4 +2 B +-2 +6 +2 ")
        self.assertRegex(rows, r"v +f8e4m3 +\[2\] +2 +2 B +2 +2 +2 ")
