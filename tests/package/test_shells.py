"""The completions in their shells, and the syntax in Vim."""

import os
import pty
import re
import shlex
import subprocess
import sys

from harness import ROOT, environment, read_terminal
from packaging_case import BUILD, PackagingCase

FILES = BUILD / "package"

# What is typed after `tns`, and the arguments that result.
TYPED = {
    "--thr\t 2": ["--threads", "2"],
    "--no-f\t": ["--no-fallback"],
    "--to saf\t": ["--to", "safetensors"],
    "--to=cs\t": ["--to=csv"],
    "-d op\t": ["-d", "opencl"],
    "--device me\t": ["--device", "metal"],
    "-o wei\t": ["-o", "weights.npy"],
    "--output=wei\t": ["--output=weights.npy"],
    "-t wei\t": ["-t", "weights.npy"],
    "a w=wei\t": ["a", "w=weights.npy"],
    "my\t": ["my data.csv"],
    "'my d\t": ["my data.csv"],
    "'logsume\tx)'": ["logsumexp(x)"],
    "'1 + exp(logsume\tx))'": ["1 + exp(logsumexp(x))"],
    '-e "2 * logsume\tx)"': ["-e", "2 * logsumexp(x)"],
}
if sys.platform != "darwin":  # its bash 3.2 cannot be kept from offering files
    TYPED["--seed wei\t"] = ["--seed", "wei"]


class Completions(PackagingCase):
    def setUp(self):
        super().setUp()
        (self.dir / "weights.npy").touch()
        (self.dir / "my data.csv").touch()

    def check_typing(self, shell, setup):
        """Types each line at a prompt, where tns is a function that shows its arguments."""
        self.need(shell[0])
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        env = environment({"HOME": str(self.dir), "INPUTRC": os.devnull, "PS1": "ready> "})
        streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
        process = subprocess.Popen(shell, cwd=self.dir, env=env, start_new_session=True, **streams)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        os.close(theirs)

        def enter(line):
            os.write(ours, line.encode() + b"\n")
            shown = b""
            while not re.search(rb"(?s)\{\d+\}.*ready> |\n(\w*quote)?> ", shown):
                shown += read_terminal(ours) or self.fail(f"the shell ended: {shown}")
            return re.findall(r"<<(.*?)>>", shown.decode())

        enter(setup + "; tns() { printf '<<%s>>' \"$@\"; echo {$#}; }; tns")
        for typed, arguments in TYPED.items():
            self.assertEqual(enter(f"tns {typed}"), arguments, typed)

    def test_bash(self):
        self.check_typing(["bash", "--norc", "-i"], f". {shlex.quote(str(FILES))}/bash/tns")

    def test_zsh(self):
        folders = f"fpath=({shlex.quote(str(FILES))}/zsh $fpath)"
        self.check_typing(["zsh", "-fi"], f"{folders}; autoload compinit; compinit -uD")

    def fish(self, *lines):
        """What fish offers for each line."""
        self.need("fish")
        script = "source $argv[1]; for line in $argv[2..]; complete -C $line; echo =; end"
        said = self.run_tool("fish", "--no-config", "-c", script, FILES / "fish/tns.fish", *lines)
        return [re.findall(r"(?m)^[^\t\n]+", part) for part in re.split(r"(?m)^=\n", said)[:-1]]

    def test_fish(self):
        offers = {
            "tns --thr": ["--threads"],
            "tns --to saf": ["safetensors"],
            "tns --to=cs": ["--to=csv"],
            "tns -d op": ["opencl"],
            "tns --seed wei": [],
            "tns -o wei": ["weights.npy"],
            "tns a w=wei": ["w=weights.npy"],
            "tns '1 + logsume": ["1 + logsumexp(", "1 + logsumexp()"],
        }
        self.assertEqual(dict(zip(offers, self.fish(*offers))), offers)

    def test_offers_the_options_and_formats_that_tns_has(self):
        options, formats = self.fish("tns --", "tns --to ")
        self.assertEqual(set(options), set(re.findall(r"--[a-z][a-z-]+", self.text("--help"))))
        self.assertIn("npy", formats)
        for name in formats:
            self.assertTrue(self.output("ones(2, 2, dtype=u8)", "--to", name), name)


class Vim(PackagingCase):
    def groups(self, name, text):
        """The file's type, then the syntax group of each byte of its last line."""
        self.need("vim")
        (self.dir / name).write_text(text)
        group = "synIDattr(synID(line('$'), v:val, 1), 'name')"
        groups = f"map(range(1, len(getline('$'))), \"{group}\")"
        self.run_tool(
            *("vim", "-Nes", "-u", "NONE", "-i", "NONE"),
            *("--cmd", f"let &runtimepath .= ',{FILES}/vim' | filetype plugin on | syntax on"),
            *("-c", f"call writefile([&filetype] + {groups}, 'groups')", "-c", "quit", name),
        )
        return (self.dir / "groups").read_text().splitlines()

    def test_marks_each_kind_of_word(self):
        pieces = [
            *(("fn", "Statement"), (" ", ""), ("sum", "Function"), ("(mean, x1) = ", "")),
            *(("softmax", "Builtin"), ("(", ""), ("1_0.5e-3", "Number"), (", ", "")),
            *(("bf16", "Type"), (", ", ""), ("0xff", "Number"), (", ", ""), ("'#", "String")),
            *(("\\'", "Escape"), ("'", "String"), (", ", ""), ('f"', "String"), ("{{", "Brace")),
            *(("{", "Escape"), ("max", "Builtin"), ("(x)", "Field"), ("}", "Escape")),
            *(('"', "String"), (") ", ""), ("# if", "Comment")),
        ]
        expected = [group and f"tns{group}" for text, group in pieces for _ in text]
        line = "".join(text for text, _ in pieces)
        self.assertEqual(self.groups("a.tns", line), ["tns", *expected])

    def test_knows_a_script_by_its_first_line_and_the_keywords_of_the_lexer(self):
        keywords = re.findall(r'\{"(\w+)", TK_', (ROOT / "grammar/lexer.re").read_text())
        self.assertIn("while", keywords)
        line = ";".join(keywords)
        kind, *groups = self.groups("script", f"#!/usr/bin/env tns\n{line}")
        self.assertEqual(kind, "tns")
        self.assertEqual([bool(group) for group in groups], [letter != ";" for letter in line])
