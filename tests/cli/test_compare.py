"""`compare` as a diff tool: its table, its exit status and its use of memory."""

import json
import re
import subprocess

import numpy as np
from harness import PATIENCE, TNS, TnsCase, environment


def rows(table):
    titles, *lines = (re.split(" {2,}", line) for line in table.splitlines())
    return {line[0]: dict(zip([*titles, "remark"], line)) for line in lines}


class Compare(TnsCase):
    def table(self, a, b, *args):
        return rows(self.text(f"compare({a}, {b})", *args))

    def remarks(self, a, b):
        return {name: row.get("remark") for name, row in self.table(a, b).items()}

    def test_checkpoints(self):
        w = np.arange(6, dtype="f4").reshape(2, 3)
        changed = np.where(w == 5, np.float32(4), w)
        np.savez(self.dir / "a.npz", w=w, same=w, narrow=w, flat=w, old=w, bad=[9, np.nan])
        np.savez_compressed(
            self.dir / "b.npz",
            **{"w": changed, "same": w, "narrow": w.astype("f2"), "flat": w.ravel()},
            **{"new": [1], "bad": [1.0, 2.0]},
        )
        table = self.table("x", "y", "a.npz", "b.npz")
        self.assertEqual(
            {name: (row["result"], row.get("remark")) for name, row in table.items()},
            {
                "w": ("differs", "worst at [1, 2]: 5.0 against 4.0"),
                "same": ("same", None),
                "narrow": ("close", "f32[2, 3] against f16[2, 3]"),
                "flat": ("differs", "f32[2, 3] against f32[6]"),
                "old": ("differs", "only in the first"),
                "bad": ("differs", "worst at [1]: nan against 2.0"),
                "new": ("differs", "only in the second"),
                "total": ("differs", "5 of 7 differ"),
            },
        )
        self.assertEqual(list(table["w"].values())[3:9], ["6", "1", "0", "1", "0.25", str(2**21)])
        self.assertEqual(list(table["total"].values())[3:8], ["20", "3", "1", "8", "8"])
        fields = json.loads(self.text("compare(x, y)", "a.npz", "b.npz", "--to", "json"))
        self.assertEqual((fields["w"]["abs_at"], fields["same"]["agree"]), ([1, 2], True))

    def test_the_worst_is_one_that_is_not_close(self):
        self.assertEqual(
            self.remarks("[1e9 + 100, 2]", "[1e9, 1]"), {".": "worst at [1]: 2.0 against 1.0"}
        )
        self.assertEqual(self.remarks("1", "2"), {".": "1 against 2"})

    def test_nesting(self):
        a = '{m: ({w: [1]}, {w: [2]}, 3), words: ("a", "b"), n: none}'
        b = '{m: ({w: [1]}, {w: [3]}), words: ("a", "c"), n: none}'
        self.assertEqual(
            self.remarks(a, b),
            {
                "m[0].w": None,
                "m[1].w": "worst at [0]: 2 against 3",
                "m[2]": "only in the first",
                "words": 'worst at [1]: "b" against "c"',
                "n": None,
                "total": "3 of 5 differ",
            },
        )

    def test_a_tuple_of_arrays_has_the_fields_of_their_stack(self):
        a, b = "([1.0, 2], [3.0, 9])", "([1.5, 2], [3.0, 7])"
        self.assertEqual(list(self.table(a, b)), ["[0]", "[1]", "total"])
        self.assertEqual(
            self.text(f"values(compare({a}, {b}))"),
            self.text(f"values(compare(stack({a}), stack({b})))"),
        )

    def test_sparse_matrices_stay_sparse(self):
        a = "coo([0, 7], [0, 5], [1, 4], (10 ** 6, 10 ** 6))"
        b = "coo([0, 9], [0, 9], [1, 2], (10 ** 6, 10 ** 6))"
        row = self.table(a, b)["."]
        self.assertEqual((row["size"], row["count"]), (str(10**12), "2"))
        self.assertEqual(row["remark"], "worst at [7, 5]: 4 against 0")
        self.assertEqual(self.table("sparse(eye(2))", "eye(2)")["."]["result"], "same")

    def test_members_that_cannot_be_read(self):
        np.savez(self.dir / "a.npz", kept=["a"], changed=["a"], pickled=[{}], w=[1])
        np.savez_compressed(self.dir / "b.npz", kept=["a"], changed=["b"], w=[1])
        table = self.table("x", "y", "a.npz", "b.npz")
        results = [row["result"] for row in table.values()]
        self.assertEqual(results, ["close", "differs", "differs", "same", "differs"])
        self.assertIn("strings", table["changed"]["remark"])

    def test_exit_status(self):
        for program, status in {
            "compare([1.0], [1 + 1e-9])": 0,
            "compare({a: {b: 1}, c: ({}, [])}, {a: {b: 1}, c: ({}, [])})": 0,
            "compare({}, {})": 0,
            "compare(((1, 2), [3, 4]), [[1, 2], [3, 4]])": 0,
            "compare((eye(2), eye(3)), eye(2))": 1,
            "compare([nan], [1])": 1,
            "compare({a: {b: 1}}, {a: {b: 2}})": 1,
            "compare({agree: 1}, {})": 1,
            "compare(1, 1), compare(1, 2)": 1,
        }.items():
            done = self.tns("--test", program)
            self.assertEqual(done.returncode, status, program)
            self.assertTrue(done.stdout.startswith(b"name "), program)
            self.assertEqual(self.tns(f"assert(({program}))").returncode, status, program)
        self.output("--check", "a = rand(9); assert(compare({a: a}, {a: a + 0}))")
        self.refuses("assert.c. and --test", "if compare(1, 1) { 1 }")

    def test_only_what_compare_gave_is_a_table(self):
        self.assertTrue(self.text("c = compare(1, 2); c.count = 0; c").startswith("{agree"))
        self.assertTrue(self.text("c = compare({a: 1}, {a: 2}); c.a").startswith("name "))

    def test_a_terminal_is_not_overrun(self):
        name = "model_layers_10_" * 4
        shown = self.screen(f"w = randn((70, 90)); compare({{{name}: w}}, {{{name}: -w}})")
        self.assertLessEqual(max(map(len, shown.splitlines())), 80)
        self.assertIn(name, shown)
        self.assertIn("worst at", shown)

    def test_pipes_and_archives_larger_than_memory(self):
        a = np.zeros((700, 1000), "f4")
        b = a.copy()
        b[654, 321] = 2
        np.savez_compressed(self.dir / "a.npz", w=a)
        np.savez_compressed(self.dir / "b.npz", w=b)
        np.save(self.dir / "a.npy", a)
        np.save(self.dir / "b.npy", b)
        for inputs in "a.npz b.npz", "<(cat a.npy) <(cat b.npy)":
            command = ["bash", "-c", f"'{TNS}' --memory 2M 'compare(x, y)' {inputs}"]
            said = subprocess.check_output(
                command, cwd=self.dir, env=environment(), timeout=PATIENCE
            )
            self.assertIn(b"worst at [654, 321]: 0.0 against 2.0", said)
