"""What a file merely claims to hold gets no memory."""

import gzip
import io
import json
import resource
import struct
import zipfile

from files import FileCase, npy_claiming

ADDRESS_SPACE = 256 << 20
TERABYTES = npy_claiming("<f4", (10**6, 10**6), bytes(2 << 20))


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))


def archive(member, method, stated_size=None):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method, compresslevel=1) as file:
        file.writestr("w.npy", member)
        file.infolist()[0].file_size = stated_size or len(member)
    return out.getvalue()


class Claims(FileCase):
    def setUp(self):
        super().setUp()
        # A sanitizer's shadow memory alone is larger than the cap.
        starts = self.tns("1", preexec_fn=cap_memory).returncode == 0
        self.cap = cap_memory if starts else None

    def is_refused(self, data, pattern, program="sum(x)"):
        self.refuses(pattern, program, self.put("data", data), preexec_fn=self.cap)
        self.refuses(pattern, program, stdin=data, preexec_fn=self.cap)

    def test_npy(self):
        self.is_refused(TERABYTES, "cut short|needs 3.6 TiB")
        self.is_refused(gzip.compress(TERABYTES), "cut short|needs 3.6 TiB")
        self.is_refused(b"\x93NUMPY\2\0\xff\xff\xff\xff{", "header")

    def test_safetensors(self):
        size = 4 * 10**12
        entry = {"dtype": "F32", "shape": [10**6, 10**6], "data_offsets": [0, size]}
        header = json.dumps({"w": entry}).encode()
        self.is_refused(struct.pack("<Q", len(header)) + header + bytes(100), "cut short")
        self.is_refused(struct.pack("<Q", 10**11) + header, "header")

    def test_member_that_claims_more_than_it_holds(self):
        for method in zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED:
            for stated in None, 4 * 10**12 + len(TERABYTES):
                self.is_refused(
                    archive(TERABYTES, method, stated), "cut short|corrupt|needs 3.6 TiB"
                )

    def test_member_that_inflates_past_its_stated_size(self):
        header = npy_claiming("|u1", (100,))
        data = archive(header + bytes(ADDRESS_SPACE // 2), zipfile.ZIP_DEFLATED, len(header) + 100)
        self.is_refused(data, "inflates|stated")
