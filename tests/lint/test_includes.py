"""scripts/check-includes, on small trees."""

import runpy
import subprocess
import sys

from harness import ROOT, TnsCase

CHECKER = ROOT / "scripts" / "check-includes"
EXCEPTIONS = runpy.run_path(str(CHECKER))["EXCEPTIONS"]


class Includes(TnsCase):
    def setUp(self):
        super().setUp()
        for file, headers in EXCEPTIONS.items():
            self.include(file, *headers)

    def include(self, file, *headers):
        for path in (file, *headers):
            (self.dir / path).parent.mkdir(parents=True, exist_ok=True)
            (self.dir / path).touch()
        with (self.dir / file).open("a") as source:
            source.writelines(f'#include "{name.removeprefix("src/")}"\n' for name in headers)

    def check(self):
        command = [sys.executable, CHECKER, self.dir]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def assert_faults(self, *starts):
        done = self.check()
        faults = done.stderr.splitlines()[:-1]
        self.assertEqual((done.returncode, len(faults)), (1, len(starts)), done.stderr)
        for fault, start in zip(faults, starts):
            self.assertTrue(fault.startswith(start), fault)

    def test_includes_that_point_down(self):
        self.include("src/cli/repl/a.c", "src/cli/a.h", "src/lang/check/a.h", "src/base/a.h")
        self.include("src/device/vulkan/a.c", "src/device/gpu/a.h")
        self.include("kernels/cpu/a.inc", "src/device/cpu/a.h", "kernels/cpu/a.h")
        done = self.check()
        self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_includes_that_point_up_or_across(self):
        bad = {
            "grammar/a.y": "src/lang/a.h",
            "kernels/cpu/a.inc": "src/plan/a.h",
            "src/base/a.h": "src/tensor/a.h",
            "src/device/gpu/a.c": "src/device/cuda/a.h",
            "src/io/a.c": "src/plot/a.h",
            "src/lang/array/a.c": "src/cli/repl/a.h",
            "src/plan/a.c": "src/device/cpu/a.h",
            "src/tensor/a.c": "src/io/../plan/a.h",
        }
        for file, header in bad.items():
            self.include(file, header)
        self.assert_faults(*(f"{file}: includes src/" for file in bad))

    def test_a_cycle_within_a_layer(self):
        self.include("src/lang/a.h", "src/lang/array/b.h")
        self.include("src/lang/array/b.h", "src/lang/a.h")
        self.assert_faults("a cycle: src/lang/a.h includes src/lang/array/b.h includes")

    def test_a_folder_that_has_no_layer(self):
        self.include("src/new/a.c")
        self.assert_faults("src/new/a.c: its folder is in no layer")

    def test_an_exception_that_is_no_longer_needed(self):
        file, headers = next(iter(EXCEPTIONS.items()))
        (self.dir / file).unlink()
        self.include(file, *headers[1:])
        self.assert_faults(f"{file}: no longer needs its exception for {headers[0]}")
