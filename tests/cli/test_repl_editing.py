"""The REPL's line editor: completion, history and pastes."""

import os
import select
import signal

import numpy as np
from harness import PATIENCE, read_terminal
from repl_case import CTRL_C, CTRL_R, CTRL_U, MORE, PASTE_OFF, PASTE_ON, UP, ReplCase


class Completion(ReplCase):
    def completed(self, keys):
        """The line that the keys leave, as a redrawing shows it."""
        shown = self.press(keys + "\x05@\x0c", r"\x1b\[2Jtns> .*@$")
        self.press(CTRL_C)
        return shown.rpartition("tns> ")[2][:-1]

    def assert_completes(self, cases):
        for typed, line in cases.items():
            with self.subTest(typed):
                self.assertEqual(self.completed(typed), line)
        self.assert_leaves()

    def test_names_and_commands(self):
        self.start()
        self.enter("zebra_one = 1; zebra_two = 2; größe = 3; größer = 4")
        self.assertRegex(self.press("zebra_\t", "tns> zebra_$"), "zebra_one +zebra_two")
        self.assertEqual(self.enter("one"), "1")
        self.assert_completes(
            {
                "zeb\tt\t + 1": "zebra_two + 1",
                "grö\t": "größe",
                "linsp\t": "linspace",
                "conti\t": "continue",
                "\tx": "    x",
                "1 # linsp\t": "1 # linsp",
                ":ex\tlinsp\t": ":explain linspace",
                ":dev\tcp\t": ":device cpu",
                "?linsp\t": "?linspace",
            }
        )

    def test_fields_and_methods(self):
        np.savez_compressed(self.dir / "p.npz", **{"h.0.weight": [1], "h.1.bias": [2], "it's": [3]})
        self.start("-i", "p=p.npz")
        self.enter("r = {layers: ({weight: [1]}, {bias: [2]}), rate: 1}; a = [1, 2]")
        self.enter("fn noisy() { print('ran'); r }")
        self.assert_completes(
            {
                "r.l\t[0].w\t.sha\t": "r.layers[0].weight.shape",
                'r["layers"][-1].\t': 'r["layers"][-1].bias',
                "sum(r.ra\t": "sum(r.rate",
                'p["h\t0\t.dty\t': 'p["h.0.weight"].dtype',
                "p.h\t1\t": 'p["h.1.bias"]',
                "p['i\t": "p['it\\'s']",
                "r[\tl\t": 'r["layers"]',
                "a.cumsu\t": "a.cumsum",
                "(a + 1).ndi\t": "(a + 1).ndim",
                "noisy().laye\t": "noisy().layer_norm",
            }
        )

    def test_named_arguments(self):
        self.start()
        self.enter("fn step(w, rate=0.1, decay=0) = w")
        self.assert_completes(
            {
                "sum(a, ke\t": "sum(a, keepdims=",
                "a.sum(ax\t": "a.sum(axis=",
                "step(sum(a, 0), de\t": "step(sum(a, 0), decay=",
                "step(1, 2, \t": "step(1, 2, decay=",
                "sum(a) + keepd\t": "sum(a) + keepd",
            }
        )

    def test_paths(self):
        (self.dir / "my data").mkdir()
        for name in "my data/été.npy", "model.tns", "odd\x1b[31m":
            (self.dir / name).touch()
        self.start()
        self.assert_completes(
            {
                'load("my\t\t)': 'load("my data/été.npy")',
                "load('mo')\x02\x02\t": "load('model.tns')",
                'load("od\t': 'load("odd\\x1b[31m"',
                ":load mo\t": ":load model.tns",
                ":load ~/my\t": ":load ~/my data/",
            }
        )

    def test_a_list_fits_the_screen(self):
        self.start()
        self.enter("r = {f'field_{i}': i for i in range(500)}")
        self.resize(41)
        self.enter("")
        lines = self.press("r.field_\t", "tns> r.field_$").splitlines()[1:-1]
        self.assertEqual(lines[0].split(), ["field_0", "field_117", "field_136"])
        self.assertEqual((len(lines), lines[-1]), (22, "... and 437 more"))
        self.assertLessEqual(max(map(len, lines)), 41)


class History(ReplCase):
    def test_an_entry_is_saved_whole(self):
        self.start()
        self.press("len(['é\\\\',\n", MORE)
        self.assertEqual(self.enter("'b'][0])"), "2")
        self.process.kill()
        self.start()
        self.assertTrue(self.enter(UP).endswith("'b'][0])\n2"))
        self.assert_leaves()

    def test_two_at_once_keep_each_others_entries(self):
        self.start()
        first = self.terminal
        self.start()
        self.enter("100 + 11")
        self.terminal = first
        self.enter("200 + 22")
        self.start()
        self.assertTrue(self.press(f"{CTRL_R}100\n", "111\ntns> $"))
        self.assertTrue(self.press(f"{CTRL_R}200\n", "222\ntns> $"))
        self.assertEqual((self.dir / ".tns_history").stat().st_mode & 0o777, 0o600)

    def test_another_file_is_left_alone(self):
        (self.dir / "notes").write_text("mine\n")
        self.start(TNS_HISTORY="notes")
        self.assertEqual(self.enter(f"junk{CTRL_U}1 + 1"), "2")
        self.assertEqual((self.dir / "notes").read_text(), "mine\n")


class Pastes(ReplCase):
    BLOCK = (
        "# Halves a number.\nfn half(n) {\n\tlinsp\t= n\t# (\n\n\treturn linsp // 2\n}\n\n"
        "if half(4) == 3 {\n\tprint('wr' + 'ong')\n}\n\n"
        "# or\nelse {\n\tprint(len('a\tb') * 111)\n}\n"
    )

    def paste(self, text, last):
        """Reads as it writes, as a terminal does. Gives all that is shown up to the last line."""
        os.set_blocking(self.terminal, False)
        left, seen = text.encode(), b""
        while not seen.endswith(f"\n{last}\r\ntns> ".encode()):
            ready = select.select([self.terminal], [self.terminal] if left else [], [], PATIENCE)
            self.assertTrue(ready[0] or ready[1], seen[-2000:])
            seen += read_terminal(self.terminal) if ready[0] else b""
            left = left[os.write(self.terminal, left) :] if ready[1] else left
        self.assertNotIn(b"error", seen)
        return seen.decode()

    def test_a_block_with_marks_and_without(self):
        self.start()
        for text in self.BLOCK, f"\x1b[200~{self.BLOCK}\x1b[201~".replace("\n", "\r"):
            self.assertNotIn("linspace", self.paste(text, "333"))
        self.assertIn("Halves a number.", self.press("?half\n", "number.\ntns> $"))

    def test_marked_text_holds_no_keys(self):
        self.start()
        self.paste(f"\x1b[200~len('linsp\t{CTRL_U}')\x1b[201~\n", "6")

    def test_long_lines_and_many(self):
        self.start()
        row = ", ".join(["1"] * 2000)
        self.paste(f"n = 1\na = [{row},\n" + "2,\n" * 1000 + "]\nsum(a) + n\n", "4001")

    def test_ctrl_c_drops_the_rest(self):
        self.start()
        self.press("a = 1\nprint(6 * 7); while true { }\na = 2\n", "42\n")
        self.press(CTRL_C, "(?s)interrupted.*\ntns> $")
        self.assertEqual(self.enter("a"), "1")

    def test_the_terminal_is_left_as_it_was(self):
        self.assertIn(PASTE_ON, self.start())
        self.assertIn(PASTE_OFF, self.leave()[1])
        self.start()
        self.process.send_signal(signal.SIGTERM)
        self.assertIn(PASTE_OFF, self.leave("")[1])
