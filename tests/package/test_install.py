"""make install, uninstall and dist."""

import hashlib
import os
import stat
import tarfile
from pathlib import Path

from harness import ROOT
from packaging_case import BUILD, PackagingCase


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


class Install(PackagingCase):
    def test_installs_everything_and_removes_only_that(self):
        places = (f"DESTDIR={self.dir}/a  stage", "PREFIX=/opt/it's, here")
        prefix = self.dir / "a  stage/opt/it's, here"
        (prefix / "bin").mkdir(parents=True)
        (prefix / "bin").chmod(0o775)
        (prefix / "bin/other").touch()
        self.addCleanup(os.umask, os.umask(0o077))
        self.make("install", *places)

        pages = [*ROOT.glob("man/*.[1-9]"), BUILD / "man/tns-functions.7"]
        expected = {
            "bin/tns",
            "share/bash-completion/completions/tns",
            "share/zsh/site-functions/_tns",
            "share/fish/vendor_completions.d/tns.fish",
            "share/vim/vimfiles/syntax/tns.vim",
            "share/vim/vimfiles/ftdetect/tns.vim",
            *(f"share/man/man{page.suffix[1:]}/{page.name}" for page in pages),
            *(f"share/doc/tns/examples/{s.name}" for s in ROOT.glob("scripts/examples/*.tns")),
        }
        self.assertEqual(expected - files_in(prefix), set())
        modes = {stat.S_IMODE(path.stat().st_mode) for path in (prefix / "share").rglob("*")}
        self.assertEqual(modes, {0o644, 0o755})
        self.assertEqual(stat.S_IMODE((prefix / "bin").stat().st_mode), 0o775)
        self.assertEqual(self.run_tool(prefix / "bin/tns", "softmax([1, 1])", "-t"), "0.5\n0.5\n")

        for _ in range(2):
            self.make("uninstall", *places)
            self.assertEqual(files_in(prefix), {"bin/other"})
            self.assertEqual(list(self.dir.rglob("*tns*")), [])

    def test_a_tilde_is_home(self):
        self.make("install", "PREFIX=~/my tools")
        self.assertIn("my tools/bin/tns", files_in(self.dir))


class Dist(PackagingCase):
    def test_the_tarball_needs_no_generators_and_makes_itself_again(self):
        top = self.text("--version").strip().replace(" ", "-")
        self.make("dist", f"DISTDIR={self.dir}/first")
        tarball = self.dir / f"first/{top}.tar.gz"
        checksum = hashlib.sha256(tarball.read_bytes()).hexdigest()
        formula = (self.dir / "first/tns.rb").read_text()
        self.assertIn(f'url "{tarball.resolve().as_uri()}"', formula)
        self.assertIn(f'sha256 "{checksum}"', formula)

        with tarfile.open(tarball) as archive:
            modes = {str(Path(m.name).relative_to(top)): m.mode for m in archive}
        self.assertEqual((modes["scripts/bootstrap"], modes["src/cli/main.c"]), (0o755, 0o644))
        self.assertFalse([name for name in modes if name.startswith(("build/", ".git/"))])

        self.run_tool("tar", "-xzf", tarball)
        tree = self.dir / top
        for name in ("lexer.re", "parser.y"):
            (tree / "grammar" / name).touch()
        make = ("make", "-s", "RE2C=false", "LEMON=false")
        self.run_tool(*make, "clean", cwd=tree)
        self.run_tool(*make, "dist", "DIST_URL=file:///srv/t.tgz", cwd=tree)
        again = (tree / "build/dist" / tarball.name).read_bytes()
        self.assertEqual(hashlib.sha256(again).hexdigest(), checksum)
        self.assertIn('url "file:///srv/t.tgz"', (tree / "build/dist/tns.rb").read_text())

        with open(tree / "grammar/parser.y", "a") as grammar:
            grammar.write("// edited\n")
        rebuild = ("make", "-s", "LEMON=echo lemon", "-B", "build/gen/parser.c")
        self.assertRegex(self.run_tool(*rebuild, cwd=tree), "^lemon .*parser.y")
