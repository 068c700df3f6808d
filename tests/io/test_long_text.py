"""Text that takes many windows: neither the budget nor the threads may change what is read."""

import gzip
import io
import json

import numpy as np
from files import FileCase, npy, sample
from numpy import nan

FIRST_WINDOW = 1 << 18  # bytes, whatever the budget
ROWS = 28_000  # it ends near row 15,000
WAYS = [
    ("data", "--threads", "3"),
    ("-", "--threads", "1", "--memory", "64K"),
    ("-", "--threads", "4", "--memory", "4M"),
]
COUNTING = np.arange(3 * ROWS).reshape(ROWS, 3)
LINES = [f"{a},{b},{c}" for a, b, c in COUNTING.tolist()]


def counting_but(changes, end="\n"):
    lines = LINES.copy()
    for i, line in changes.items():
        lines[i] = line
    return end.join(lines) + end


class LongText(FileCase):
    def always_loads(self, data, want, then="", how=""):
        want = np.asarray(want)
        stdin = (self.dir / self.put("data", data)).read_bytes()
        for path, *options in WAYS:
            got = self.array(f'load("{path}", {how}){then}', *options, stdin=stdin)
            self.same(got, want)
            self.assertEqual(got.tobytes(), want.tobytes())

    def always_rejects(self, data, pattern, then="", how=""):
        stdin = (self.dir / self.put("data", data)).read_bytes()
        for path, *options in WAYS:
            self.refuses(pattern, *options, f'load("{path}", {how}){then}', stdin=stdin)

    def test_usual_spellings(self):
        a = (sample("f8", 15_000, 3) * [1, 1e-4, 1e5]).tolist()
        for form, delimiter, end in (
            ("%.18e", " ", "\n"),
            ("%r", ",", "\r\n"),
            ("%9.2f", "  ", " \r"),
            ('"%.6g"', ";", ";\n\n"),
            ("%.25f", ", ", "\n# so far\n"),
        ):
            with self.subTest(form):
                row_size = sum(len(form % x + delimiter) for x in a[0])
                rows = [[form % x for x in row] for row in a[: 3 * FIRST_WINDOW // 2 // row_size]]
                text = "".join(delimiter.join(row) + end for row in rows)
                want = [[float(cell.strip('"')) for cell in row] for row in rows]
                self.always_loads(text.replace(".", ",") if delimiter == ";" else text, want)

    def test_wrappings(self):
        text = counting_but({}, " # \U0001f600\r\n")
        self.always_loads(text.encode("utf-16"), COUNTING)
        self.always_loads(gzip.compress(text.encode(), 1), COUNTING)
        self.always_loads(text, COUNTING[-9:], how=f"skip={ROWS - 9}")

    def test_long_rows(self):
        a = np.arange(150_000).reshape(3, -1)  # a row outgrows the first window
        text = "".join("\t".join(map(str, row)) + "\n" for row in a.tolist())
        self.always_loads(text, a)
        self.refuses("line 1: over .* at once", "--memory", "1M", 'load("-")', stdin=b"1," * 2**22)

    def test_types_that_widen_late(self):
        want = COUNTING.astype("f8")
        want[[5, 20_000, 25_000]] = [-0.0, 2**53 + 1, 1], [1, -0.0, 2**63], [0.5, 2, nan]
        changes = {5: f"-0,{2**53 + 1},true", 20_000: f"1,-0,{2**63}", 25_000: "0.5,2,"}
        self.always_loads(counting_but(changes), want)
        self.always_loads(counting_but(changes), want[:, 2], ".f2", "columns=true")
        want = COUNTING.astype("c16")
        want[[17_000, 25_000]] = [1, 0.5, 2], [1, 2j, 3]
        text = counting_but({17_000: "1,0.5,2", 25_000: "1,2j,3"})
        self.always_loads(text, want)
        self.always_loads(text, want[:, 1], ".f1", "columns=true")
        self.always_loads(text, want[:, 2].real.astype("i8"), ".f2", "columns=true")

    def test_a_last_column_that_fills_late(self):
        want = np.c_[COUNTING, np.full(ROWS, nan)]
        want[-1, -1] = 7
        self.always_loads(counting_but({}, ",\n"), COUNTING)
        self.always_loads(counting_but({}, ",\n")[:-1] + "7", want)

    def test_quoted_lines_that_look_like_rows(self):
        notes = ["x" + "\n7,8" * (i % 9) + '\n9,"z' * (i % 2) for i in range(12_000)]
        text = "n,note\n" + "".join(
            '{},"{}"\n'.format(i, note.replace('"', '""')) for i, note in enumerate(notes)
        )
        self.always_loads(text, np.arange(len(notes)), ".n", "columns=true")
        for path, *options in WAYS:
            program = f'load("{path}", columns=true).note'
            written = self.output("--to", "json", *options, program, stdin=text.encode())
            self.assertEqual(json.loads(written), notes)

    def test_text_beyond_the_budget_spares_the_numbers(self):
        text = "a,b,c,d\n" + counting_but({}, ",word\n")
        self.always_loads(text, COUNTING[:, 1], ".b", "columns=true")
        program = 'len(load("data", columns=true).d)'
        self.assertEqual(self.text(program), f"{ROWS}\n")
        self.refuses(f"'d' has {ROWS} strings", "--memory", "1M", program)

    def test_the_first_fault_is_named(self):
        for first, message, how in (
            ("1,é,3", "line 22001, column 3: 'é' is not a number", ""),
            ("1,2", "line 22001, column 1: '1,2' has 2 cells", ""),
            ('1,"2,3', "line 22001, column 3: '\"2' is not a number", ""),
            (f"1,2,{2**63}", "line 22001, column 5: .* out of range for i64", ""),
            ("1,-2,3", "line 22001, column 3: '-2' is out of range for u32", "dtype=u32"),
        ):
            with self.subTest(first):
                text = counting_but({22_000: first, 27_000: first.replace('"', "")}, "\r\n")
                self.always_rejects(text, message, how=how)
        text = counting_but({17_000: "1,2.5,3", 25_000: '1,2,"3,5"'})
        self.always_rejects(text, "line 25001, column 6: .* '2.5' at line 17001, column 3")

    def test_json(self):
        text = json.dumps({"a": COUNTING.tolist()}, indent=0)
        self.always_loads(text, COUNTING, ".a")
        self.always_rejects(text[:-3] + "?", f"line {5 * ROWS + 3}, column 1")
        records = json.dumps([{"a": 1}] * 30_000).encode()
        self.refuses("needs about .* MiB", "--memory", "1M", 'load("-")', stdin=records)

    def test_writing(self):
        a = np.c_[sample("f8", 9_000, 2), sample("f8", 9_000).round(3)] * [1, 1e-5, 1]
        rows = "".join(",".join(map(repr, row)) + "\n" for row in a.tolist())
        record = "{a: x[:, 0], b: x[:, 1], c: x[:, 2]}"
        for form, program, want in (
            ("csv", "x", rows),
            ("csv", record, "a,b,c\n" + rows),
            ("text", "{k: x}", "".join("k " + row for row in io.StringIO(rows.replace(",", " ")))),
            ("json", "x.reshape(9, -1, 3)", json.dumps(a.reshape(9, -1, 3).tolist()) + "\n"),
        ):
            for _, *options in WAYS:
                got = self.output("--to", form, *options, program, stdin=npy(a)).decode()
                self.assertTrue(got == want, f"{form} of {program} with {options}")
