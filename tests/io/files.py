"""What the tests of files share."""

from __future__ import annotations

import io
import struct
from typing import Any

import numpy as np
from harness import TnsCase
from numpy.typing import ArrayLike, NDArray

DTYPES = ["b1", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8", "c8", "c16"]


def sample(dtype: Any, *shape: int) -> NDArray[Any]:
    """Seeded values that use every byte of the type."""
    dtype = np.dtype(dtype)
    random = np.random.default_rng([dtype.itemsize, *shape])
    if dtype.kind == "b":
        return np.asarray(random.random(shape) < 0.5)
    if dtype.kind in "iu":
        data = random.bytes(int(np.prod(shape)) * dtype.itemsize)
        return np.frombuffer(data, dtype).reshape(shape)
    real, imag = random.standard_normal(shape), random.standard_normal(shape)
    return np.asarray(real + 1j * imag if dtype.kind == "c" else real).astype(dtype)


def npy(array: ArrayLike) -> bytes:
    out = io.BytesIO()
    np.save(out, array)
    return out.getvalue()


def npy_with_header(header: str, data: bytes = b"") -> bytes:
    return b"\x93NUMPY\2\0" + struct.pack("<I", len(header)) + header.encode("latin-1") + data


def npy_claiming(descr: str, shape: object, data: bytes = b"") -> bytes:
    header = f"{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}}}"
    return npy_with_header(header, data)


def npz(compress: bool = False, **members: Any) -> bytes:
    out = io.BytesIO()
    (np.savez_compressed if compress else np.savez)(out, **members)
    return out.getvalue()


class FileCase(TnsCase):
    """Each check tries its bytes as a file, under a name that says nothing, and through a pipe."""

    def put(self, name: str, data: bytes | str) -> str:
        (self.dir / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return name

    def same(self, got: NDArray[Any], want: ArrayLike) -> None:
        want = np.asarray(want)
        want = want.astype(want.dtype.newbyteorder("="))
        self.assertEqual((got.dtype, got.shape), (want.dtype, want.shape))
        np.testing.assert_array_equal(got, want)

    def array(self, program: str, *args: str, **options: Any) -> Any:
        return np.load(io.BytesIO(self.output("--to", "npy", "-e", program, *args, **options)))

    def loads(self, data: bytes | str, want: ArrayLike, then: str = "", how: str = "") -> None:
        stdin = (self.dir / self.put("data", data)).read_bytes()
        for path in ("data", "-"):
            self.same(self.array(f'load("{path}", {how}){then}', stdin=stdin), want)

    def rejects(self, data: bytes | str, pattern: str, then: str = "", how: str = "") -> None:
        stdin = (self.dir / self.put("data", data)).read_bytes()
        for path, name in ("data", "'data'"), ("-", "standard input"):
            self.refuses(f"(?s){name}: .*{pattern}", f'load("{path}", {how}){then}', stdin=stdin)
