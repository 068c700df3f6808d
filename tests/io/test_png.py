"""PNG images, against an encoder and a decoder that are written here from the specification."""

import struct
import sys
import unittest
import zlib

import numpy as np
from files import FileCase, npy, sample

SIGNATURE = b"\x89PNG\r\n\x1a\n"
COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by channels
PALETTE = 3
ADAM7 = [(0, 8, 0, 8), (0, 8, 4, 8), (4, 8, 0, 4), (0, 4, 2, 4), (2, 4, 0, 2), (0, 2, 1, 2)]
ADAM7 += [(1, 2, 0, 1)]


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def scanline(row, bits):
    if bits >= 8:
        return b"\0" + row.astype(f">u{bits // 8}").tobytes()
    return b"\0" + np.packbits(np.unpackbits(row[:, None], axis=1)[:, -bits:]).tobytes()


def encode(image, bits=None, colour=None, interlaced=False, extra=b"", claim=None):
    bits = bits or 8 * image.itemsize
    colour = colour or COLOUR_TYPES[image.shape[2] if image.ndim == 3 else 1]
    passes = [image[y::dy, x::dx] for y, dy, x, dx in ADAM7] if interlaced else [image]
    lines = b"".join(scanline(row, bits) for part in passes if part.size for row in part)
    height, width = claim or image.shape[:2]
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, bits, colour, 0, 0, interlaced))
    return SIGNATURE + header + extra + chunk(b"IDAT", zlib.compress(lines)) + chunk(b"IEND", b"")


def decode(data):
    width, height, bits, colour = struct.unpack_from(">IIBB", data, 16)
    channels = next(n for n, kind in COLOUR_TYPES.items() if kind == colour)
    deflated, at = b"", len(SIGNATURE)
    while at < len(data):
        size, kind = struct.unpack_from(">I4s", data, at)
        deflated += data[at + 8 : at + 8 + size] if kind == b"IDAT" else b""
        at += size + 12
    assert kind == b"IEND"
    lines = np.frombuffer(zlib.decompress(deflated), "u1").reshape(height, -1).tolist()
    step = channels * bits // 8
    rows = [[0] * (step + width * step)]
    for method, *line in lines:
        above, row = rows[-1], [0] * step
        for i, byte in enumerate(line):
            a, b, c = row[i], above[i + step], above[i]
            paeth = min((abs(a + b - c - v), n, v) for n, v in enumerate((a, b, c)))[2]
            row.append((byte + (0, a, b, (a + b) // 2, paeth)[method]) % 256)
        rows.append(row)
    image = np.array(rows, "u1")[1:, step:].copy().view(f">u{bits // 8}")
    return image.astype(f"u{bits // 8}").reshape((height, width, channels)[: 2 + (channels > 1)])


class Loading(FileCase):
    def test_channels_and_depths(self):
        gamma = chunk(b"gAMA", struct.pack(">I", 100000))
        for dtype in "u1", "u2":
            for channels in (), (2,), (3,), (4,):
                image = sample(dtype, 5, 7, *channels)
                self.loads(encode(image, extra=gamma), image)

    def test_few_bits_are_scaled_to_a_byte(self):
        for bits in 1, 2, 4:
            image = sample("u1", 3, 11) >> (8 - bits)
            self.loads(encode(image, bits), image * np.uint8(255 // (2**bits - 1)))

    def test_palettes_and_transparency(self):
        places, colours = sample("u1", 4, 5) >> 6, sample("u1", 4, 3)
        palette = chunk(b"PLTE", colours.tobytes())
        self.loads(encode(places, 2, PALETTE, extra=palette), colours[places])
        with_alpha = np.c_[colours, np.uint8([0, 9, 255, 255])]
        self.loads(
            encode(places, 8, PALETTE, extra=palette + chunk(b"tRNS", b"\0\x09")),
            with_alpha[places],
        )
        keyed = encode(np.uint8([[7, 8]]), extra=chunk(b"tRNS", b"\0\7"))
        self.loads(keyed, np.uint8([[[7, 0], [8, 255]]]))

    def test_interlaced(self):
        for image in sample("u1", 1, 1), sample("u1", 9, 2), sample("u2", 11, 13, 3):
            self.loads(encode(image, interlaced=True), image)

    def test_larger_than_memory(self):
        image = np.arange(1500 * 1000, dtype="u4").astype("u2").reshape(1500, 1000) >> 8
        for interlaced in False, True:
            stdin = encode(image, interlaced=interlaced)
            self.same(self.array("x", "--memory", "1M", stdin=stdin), image)

    def test_damage(self):
        image = sample("u1", 20, 20)
        data = encode(image)
        for length in 6, 20, 200, len(data) - 1:
            self.rejects(data[:length], "cut short")
        self.rejects(data[:99] + bytes([data[99] ^ 1]) + data[100:], "corrupt")
        self.rejects(data.replace(b"\r\n", b"\n"), "corrupt.*ASCII conversion")

    def test_lying_headers(self):
        image, most = np.zeros((20, 20), "u1"), 2**31 - 1
        self.rejects(encode(image, claim=(2**31, 2**31)), "corrupt")
        self.rejects(encode(image, claim=(most, most)), "too large")
        self.rejects(encode(image, claim=(most, 10**6), interlaced=True), "Not enough image data")
        self.rejects(encode(image, claim=(19, 20)), "Too much image data")

    def test_extra_bytes_get_a_note(self):
        done = self.tns("x.size", stdin=encode(sample("u1", 2, 3)) + b"more")
        self.assertEqual(done.stdout, b"6\n")
        self.assertIn(b"extra bytes", done.stderr)

    def test_a_check_reads_only_the_header(self):
        self.put("a.png", encode(sample("u2", 50, 60, 3))[:50])
        self.assertEqual(self.text("--check", "x", "a.png"), "u16[50, 60, 3]\n")
        self.output("--check", "x", "a.png", "-o", "b.png")
        self.assertFalse((self.dir / "b.png").exists())


class Saving(FileCase):
    def saved(self, program, *args, **options):
        return decode(self.output("--to", "png", program, *args, **options))

    def test_integers(self):
        for dtype in "u1", "u2":
            for channels in (), (2,), (3,), (4,):
                image = sample(dtype, 5, 7, *channels)
                self.same(self.saved("x", stdin=npy(image)), image)

    def test_floats_and_bools(self):
        for dtype in "f64", "f32", "f16", "bf16":
            got = self.saved(f"{dtype}([[-0.001, 0.25, 0.5, 1.001]])[..., none]")
            self.same(got, np.uint8([[0, 64, 128, 255]]))
        self.same(self.saved("eye(2) > 0"), np.uint8([[255, 0], [0, 255]]))

    def test_rows_that_straddle_pieces(self):
        self.output("--memory", "1M", "u8(arange(2100000) % 251).reshape(-1, 7, 3)", "-o", "a.png")
        self.same(self.array("x.reshape(-1)", "a.png"), np.uint8(np.arange(2100000) % 251))

    def test_refusals_leave_the_old_file(self):
        self.put("a.png", "old")
        for program, pattern in {
            "[[0.5], [1.01]]": "from 0 to 1, but row 1 holds 1.01",
            "[[nan]]": "holds nan",
            "[[1, 2]]": "not i64",
            "zeros(3)": r"\[height, width\]",
            "zeros((3, 8, 8))": "channels last",
            "zeros((0, 3))": "has pixels",
            "zeros((1, 1000001))": "too large",
            "{a: eye(2)}": "not a record",
        }.items():
            self.refuses(pattern, program, "-o", "a.png")
        self.assertEqual((self.dir / "a.png").read_text(), "old")

    @unittest.skipUnless(sys.platform == "linux", "it relies on how glibc searches")
    def test_without_libpng(self):
        self.put("libpng16.so.16", "")
        broken = {"LD_LIBRARY_PATH": str(self.dir)}
        self.refuses("(?s)need libpng.*apt-get install", "eye(2)", "-o", "a.png", env=broken)
        self.assertFalse((self.dir / "a.png").exists())
