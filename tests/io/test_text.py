"""Delimited text and JSON, as people and other programs write them."""

import csv
import gzip
import io
import json

import numpy as np
from files import DTYPES, FileCase, npy, sample
from numpy import inf, nan

TABLE = [[1.5, -2], [30, 0.25]]
SAME_TABLE = [
    "1.5,-2\n30,0.25\n",
    "1.5,-2\r\n30,.25",
    "1.5,-2\r30,25e-2\r",
    "\ufeff1.5, -2\n\n  \n+30 , 0.25  \n\n",
    "a\tb\n1.5\t-2\n30\t0.25\n",
    "Run 12, bench B\n\n  t   volts\n1.5   -2\n30\t0.25  \n# done\n",
    "Run 12 done\n1.5 -2 # first\n3.0D+01 0.025+001\n",
    "Run 12\n1.5\t-2\n30\t0.25\n",
    "1,5 -2,0\n30,0 0,25\n",
    "Zeit;Wert\n1,5;-2\n30;0,25\n",
    "1,5;-2\n30;0,250\n",
    "1,5\t\u22122\n30\t0,25\n",
    "Samples,2\nRate,0.5\nt,v\n1.5,-2\n30,0.25\n",
    "sep=|\n1.5|-2\n30|0.25\n",
    '"size, mm","n\n2"\n"1,5","-2"\n"30","0,25"',
    "a,b,\n1.5,-2,\n30,0.25,\n",
    "Report,\n,\na,b\n1.5,-2\n,\n30,0.25\n,\n",
    "a,b\n1.5,-2\n30,0.25\n".encode("utf-16"),
    b"\xfe\xff" + "1.5,-2\n30,0.25\n".encode("utf-16-be"),
    "[s],°C\n1.5,-2\n30,0.25\n".encode("latin-1"),
    gzip.compress(b"1.5,-2\n30,0.25\n"),
]


class Delimited(FileCase):
    def test_spellings_of_one_table(self):
        for text in SAME_TABLE:
            with self.subTest(text):
                self.loads(text, TABLE)

    def test_shapes_and_types(self):
        self.loads("9007199254740993\n-9223372036854775808\n010\n", [2**53 + 1, -(2**63), 10])
        self.loads("1,2,3\n", [[1, 2, 3]])
        self.loads("true,FALSE\n", [[True, False]])
        self.loads("(1+2j),3\n", [[1 + 2j, 3]])
        self.loads("18446744073709551615\n0.5\n", [2.0**64, 0.5])
        self.loads("a,b\n", np.zeros((0, 2)), how="header=true")

    def test_missing_cells(self):
        self.loads(
            "NA,2,-inf\n4,,n/a\n#N/A,NaN,1\n", [[nan, 2, -inf], [4, nan, nan], [nan, nan, 1]]
        )
        self.loads("a\tb\tc\n1\t\t3\n\t5\t\n", [[1, nan, 3], [nan, 5, nan]])
        self.loads("Run no. 12\n1\t\t3\n\t5\t6\n", [[1, nan, 3], [nan, 5, 6]])
        self.loads("a,b\n1,\n2,\n", [[1, nan], [2, nan]])
        self.loads('a\n1\n""\n', [1, nan])

    def test_a_late_row_changes_the_type(self):
        self.loads("-0,1,\n" * 500 + "0.5,2,3\n", [[0, 1, nan]] * 500 + [[0.5, 2, 3]])
        self.loads("-0\n" * 500 + "0.5\n", 500, ".signbit().sum()")

    def test_rounding(self):
        random = np.random.default_rng(1)
        cells = [repr(x) for x in random.integers(0, 2047 << 52, 3000).view("f8").tolist()]
        cells += [f"{x:.{i % 25}e}" for i, x in enumerate(random.lognormal(0, 30, 3000))]
        cells += ["2.2250738585072011e-308", "2.4703282292062328e-324", "1e23", "1e-999", "1e999"]
        cells += [
            "9007199254740993",
            "9007199254740993." + "0" * 900 + "1",
            "0." + "0" * 900 + "1e901",
        ]
        cells += [f"{2**53 + 2 * i + 1}.0" for i in range(20)] + [
            f"{i}.5e0" for i in range(2**52, 2**52 + 20)
        ]
        self.loads("\n".join(cells), [float(cell) for cell in cells])

    def test_narrow_floats_are_rounded_once(self):
        tie = "1.00000005960464477539062"  # and a 5: halfway from 1 to the next f32
        cells = ["7.038531e-26", tie, tie + "5", tie + "50001", "-16777217.0000000001"]
        want = np.uint32([0x15AE43FD, 0x3F800000, 0x3F800000, 0x3F800001, 0xCB800001]).view("f4")
        self.loads("\n".join(cells * 30), np.tile(want, 30), how="dtype=f32")
        self.loads(f"[{','.join(cells)}]", want, how="dtype=f32")
        cells = ["2049", "2050.99999999999999999", "2.980232238769531251e-8"]
        self.loads("\n".join(cells), np.float16([2048, 2050, 2**-24]), how="dtype=f16")

    def test_options(self):
        self.loads("1,2\n3,4\n", [[3, 4]], how="header=true")
        self.loads("1:2:3\n4:5\n", [[4, 5]], how='skip=1, delimiter=":"')
        self.loads("1,5\n2,5\n", [1.5, 2.5], how='delimiter=";"')
        self.loads("18446744073709551615\n1e3\n", np.uint64([2**64 - 1, 1000]), how="dtype=u64")
        self.loads("-128,127\n", np.int8([[-128, 127]]), how="dtype=i8")
        self.rejects("a\n1\n", "'a' is not a number", how="header=false")
        self.rejects("1\n128\n", "line 2, column 1: '128' is out of range for i8", how="dtype=i8")
        self.rejects("1.5\n", "does not fit i32", how="dtype=i32")
        self.rejects("1,,2\n", "missing", how="dtype=i32")

    def test_columns(self):
        how = "columns=true"
        frame = ',id,city,score\n0,4611686018427387905,"Rome, ""IT""",0.5\n1,12,Oslo,oops\n'
        self.loads(frame, [2**62 + 1, 12], ".id", how)
        self.loads(frame, [0, 1], ".f0", how)
        self.loads(frame, True, '.city == (\'Rome, "IT"\', "Oslo")', how)
        self.rejects(frame, "line 3, column 11: 'oops' is not a number", ".score", how)
        self.rejects(frame, "Rome.*columns=true")
        self.loads("# t,v\n1,2.5\n", [2.5], ".v", how)
        self.loads("name,n\nOslo,NA\nRome,2\n", [nan, 2], ".n", how)
        self.loads("a,b\n(s),[V]\n1,2\n", [2], ".b", how)
        for units in "-,-", "---,===", "s,°C", "m/s,V":
            self.loads(f"a,b\n{units}\n1,2\n", [2], ".b", how)
        self.loads("Run 1,bench B\nt,V\n1,2\n", [2], ".V", how)
        self.loads("n;€\n1;2\n".encode("cp1252"), [2], '["€"]', how)
        self.loads("Exported,2024,\na,b,c\n1,2,3\n", [3], ".c", how)
        self.loads("größe\n1\n".encode("latin-1"), [1], '["größe"]', how)
        self.rejects("a,a\n1,2\n", "two columns are named 'a'", how=how)

    def test_numbers_within_text_do_not_pick_the_delimiter(self):
        for text in (
            "id\ttags\n1\ta,1,2,3\n2\tb,4,5,6\n",
            'id,tags\n1,"a|1|2|3|b"\n2,"4;5;6;7;8"\n',
            "Log 7\nid\tU in V\n1\t3\n2\t4\n",
        ):
            self.loads(text, [1, 2], ".id", "columns=true")

    def test_skipped_lines_are_quoted(self):
        self.put("a.csv", "Run \x1b[2J\nt,v\n1,2\n")
        said = self.tns("sum(x)", "a.csv").stderr.decode()
        self.assertRegex(said, "note: 'a.csv': skipped the title 'Run .+2J', the header 't,v'")
        self.assertNotIn("\x1b", said)
        self.assertEqual(self.tns("-q", "sum(x)", "a.csv").stderr, b"")

    def test_a_point_that_may_mark_thousands_is_noted(self):
        said = self.tns("sum(x)", self.put("a.csv", "1;2\n3;5.000\n")).stderr.decode()
        self.assertRegex(said, "line 2, column 3: .*'5.000'.*thousands")
        for text in "1;0.250\n3;5.000\n", "1,2\n3,5.000\n":
            self.assertEqual(self.tns("sum(x)", self.put("a.csv", text)).stderr, b"")

    def test_doubtful_rows_are_noted(self):
        for text, how, note in (
            ("0,1,2\n0.5,1,2\n", "", "line 1, column 1: took '0,1,2' for data.*header=true"),
            (",0,1\n0,5,6\n", "", "took ',0,1' for data"),
            ("0,1,2\n3,4,5\n", "", "^$"),
            ("Wert\n1,5\n-2,25\n", "", "line 2, column 1: took '1,5' for two cells"),
            ("Title\n1,5\n2,-3\n", "", "'Title'$"),
            ("c,n\n#f00,1\nred,2\n#0f0,3\n# a,b\n#c\n", "columns=true", "2 rows starting with"),
            ("c,n\n#f00,1\n", "columns=true", "1 row starting with"),
            ("c,n\n#f00,1\nred,2\n", "columns=true, header=true", "1 row starting with"),
            ("#c,n\n1,2\n", "columns=true", "^$"),
        ):
            with self.subTest(text):
                done = self.tns(f'len(load("{self.put("a.csv", text)}", {how}))')
                self.assertEqual(done.returncode, 0)
                self.assertRegex(done.stderr.decode(), note)

    def test_nothing_is_misread_silently(self):
        for text, message in (
            ("1,2,3\n4,5,6\n7,8\n", "line 3.* has 2 cells"),
            ("1,2\n4,5,6\n7,8,9\n", "line 2.* has 3 cells"),
            ("1,x,3\n4,5,6\n", "line 1, column 3: 'x' is not a number"),
            ("1,2\r3,4\ra,b\r", "line 3, column 1"),
            ("1,2\n#DIV/0!,4\n", "'#DIV/0!' is not a number"),
            ("1\n18446744073709551615\n", "out of range for i64"),
            ("1,234\t5\n2,500\t6\n", "decimals or thousands"),
            ("1.234;2,5\n", "has a comma, but '1.234'"),
            ('1,2\n"3,4\n', "not a number"),
            ("1 2\n3 2024-01-05\n", "'2024-01-05' is not a number"),
            ('1,2\n3,"1,250.5"\n', "line 2, column 4.*thousands separators"),
            ("just some words\n", "no row of numbers"),
            ("\n# nothing\n", "no data"),
        ):
            with self.subTest(text):
                self.rejects(text, message)

    def test_every_dtype_comes_back_exactly(self):
        for dtype in DTYPES:
            a = sample(dtype, 40, 3)
            for name in ["a.csv", "a.tsv.gz", "a.txt"] + ["a.json"] * (a.dtype.kind != "c"):
                program = f'save("{name}", x); load("{name}", dtype=x.dtype)'
                with self.subTest(dtype=dtype, name=name):
                    self.same(self.array(program, stdin=npy(a)), a)

    def test_writing(self):
        for program, text in (
            ("[[1.0, nan], [-0.0, 1e-7]]", "1.0,nan\n-0.0,1e-07\n"),
            ("[true, false]", "1\n0\n"),
            ('(1, 2.5, "a,b")', '1,2.5,"a,b"\n'),
            ('{n: [1, 2], s: ("x", "=1")}', "n,s\n1,x\n2,'=1\n"),
            ('{p: {x: [1], s: ("a",)}, n: [2]}', "p.x,p.s,n\n1,a,2\n"),
            ('({a: 1, b: "x"}, {a: 2, b: "y"}, {c: 3})', "a,b\n1,x\n2,y\nc\n3\n"),
        ):
            self.assertEqual(self.text("--to", "csv", program), text)
        self.refuses("at most two axes", "--to", "csv", "zeros(2, 2, 2)")
        self.refuses("'b' has 1 row,", "--to", "csv", "{a: [1, 2], b: [1]}")

    def test_names_stay_text(self):
        names = ["=cmd|a", "+1", "-x", "@a", " =b", "'=c", "7", 'q"r', "a,b;c", "#n", "l\nm"]
        self.put("in.json", json.dumps({name: [1] for name in [*names, "\x1b[2J"]}))
        self.output("x", "in.json", "-o", "out.csv")
        header, row = csv.reader(io.StringIO((self.dir / "out.csv").read_text()))
        self.assertEqual(len(header), len(row))
        for name in header:
            self.assertNotRegex(name, r"^\s*[-=+@]|\x1b")
        back = json.loads(self.output("--to", "json", 'load("out.csv", columns=true)'))
        self.assertEqual(list(back)[:-1], names)


class Json(FileCase):
    def test_arrays(self):
        self.loads(" [[1, 2],\r\n [3, 9007199254740993]]", [[1, 2], [3, 2**53 + 1]])
        self.loads("[1, NaN, -Infinity, null, 2e0]", [1, nan, -inf, nan, 2])
        self.loads("[true, false]", [True, False])
        self.loads("[[], []]", np.zeros((2, 0)))
        self.loads("[1]".encode("utf-16"), np.float32([1]), how="dtype=f32")
        self.loads("[1, 2]\n[3]\n", [3], "[1]")

    def test_round_trip(self):
        value = {
            "é\n\U0001f600\x1b\x9b": {"w": [[0.1, -inf]], "on": True, "none": None},
            "ragged": [[1], [2, 3], [[]], 4],
            "rows": [{"a": 1}, "text", [], {}],
        }
        written = self.output("--to", "json", "x", self.put("a.json", json.dumps(value)))
        self.assertEqual(json.loads(written), value)
        self.assertNotRegex(written.decode(), "[\x1b\x9b]")

    def test_lines_are_written_as_lines(self):
        for text in '{"a": 1}\n[1, 2]\n"b"\n', "1\n2\n", "[[1], [2]]\n":
            self.output(self.put("a.jsonl", text), "-o", "b.jsonl")
            self.assertEqual((self.dir / "b.jsonl").read_text(), text)

    def test_a_lone_number_is_known_by_its_suffix(self):
        self.same(self.array('save("a.json", 2.5); load("a.json")'), 2.5)

    def test_errors(self):
        self.rejects('{"a": [1,\n 2 3]}', "line 2, column 4")
        self.rejects("[[1, 2], [3", "cut short")
        self.rejects('{"a": "b', "cut short")
        self.rejects('{"a": 1,}', "a string")
        self.rejects("[1, 2] and more", "a value")
        self.rejects("[1, 9223372036854775808]", "out of range")
        self.rejects("[" * 100000, "nests")
        self.refuses("no complex", "--to", "json", "[1j]")
