"""--self-test on the device that TNS_TEST_DEVICE names. It is the longest, so it sorts first."""

import os
import re
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))
from harness import ROOT, TnsCase

DEVICE = os.environ["TNS_TEST_DEVICE"]
SELF_TEST = ("--self-test", "-d", DEVICE)


class SelfTest(TnsCase):
    def test_every_family_agrees_with_the_cpu(self):
        done = self.tns(*SELF_TEST, timeout=900)
        report = done.stdout.decode()
        self.assertEqual((done.returncode, done.stderr), (0, b""), report)
        self.assertRegex(report, rf"\Aversion: +tns .*\ndevice: +{DEVICE}: .*\ncompiler: ")
        self.assertRegex(report, r"\nskipped: .* c64 c128")
        self.assertRegex(report, r"\nok: .*\n\Z")

        passed = dict(re.findall(r"(?m)^(\w+) +(\d+) +0 ", report))
        self.assertNotIn("0", passed.values())
        cases = (ROOT / "src/cli/self_test/cases.def").read_text()
        self.assertLessEqual(set(re.findall(r"(?m)^CASE\((\w+),", cases)), set(passed))
        manual = (ROOT / "man/tns-devices.7").read_text()
        self.assertLessEqual(set(passed), set(re.findall(r"\w+", manual)))

    def test_it_needs_a_device_and_families_that_exist(self):
        self.refuses("compares a device with the CPU", "--self-test")
        self.refuses("no family 'scan'", *SELF_TEST, "masks scan")
        self.refuses("takes only a list of families", *SELF_TEST, "masks", "scans")
