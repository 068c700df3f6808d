"""--self-test on Oclgrind, which reports each race, overrun and misuse of OpenCL that it sees."""

import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))
from harness import TnsCase

# As an installable driver, which is found whether or not the oclgrind command is on the path.
OCLGRIND = {
    "OCL_ICD_VENDORS": os.environ.get("OCLGRIND_ICD", "/usr/lib/oclgrind/liboclgrind-rt-icd.so"),
    "OCLGRIND_DATA_RACES": "1",
    "OCLGRIND_CHECK_API": "1",
    "OCLGRIND_MAX_ERRORS": "3",
    "OCLGRIND_NUM_THREADS": "1",
    "TNS_CACHE": "",
}
# The others are slow here, and reach memory in no other way.
FAMILIES = """narrow layouts random reductions rows products scans gathers scatters masks bounds
    windows attention convolution carries wide"""


class Oclgrind(TnsCase):
    def self_test(self, families, **settings):
        done = self.tns("--self-test", "-d", "opencl", families, env={**OCLGRIND, **settings})
        report, said = done.stdout.decode(), done.stderr.decode()
        self.assertIn("Oclgrind Simulator", report, said)
        return done.returncode, report, said

    def test_it_finds_nothing(self):
        status, report, said = self.self_test(" ".join(FAMILIES.split()))
        self.assertEqual((status, said), (0, ""), report + said)

    def test_threads_that_are_mixed_up_fail_the_self_test_and_race(self):
        status, report, said = self.self_test(
            "gathers", OCLGRIND_BUILD_OPTIONS="-Dget_local_id(i)=0"
        )
        self.assertEqual(status, 1)
        self.assertRegex(report, r"\ngathers +0 +[1-9].*\n  m\[picks.*\n    element \d+ is ")
        self.assertRegex(report, r"\nFAILED: .*\n\Z")
        self.assertIn("data race", said)

    def test_a_slightly_wrong_function_fails_the_self_test(self):
        status, report, _ = self.self_test(
            "rows", OCLGRIND_BUILD_OPTIONS="-Dexp(x)=exp2((x)*1.4428f)"
        )
        self.assertEqual(status, 1)
        self.assertRegex(report, r"\nrows +1 +3 .*\n  softmax")

    def test_a_kernel_that_does_not_compile_fails_the_self_test(self):
        status, report, _ = self.self_test("wide", OCLGRIND_BUILD_OPTIONS="-Dget_local_id=/")
        self.assertEqual(status, 1)
        self.assertRegex(report, r"(?s)\nwide +0 +2 .*compile")
