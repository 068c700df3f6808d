"""What --mpi says before it needs an MPI. The rest is in tests/mpi."""

import ctypes.util
import shutil
import sys
import unittest

from harness import TNS, TnsCase


class WithoutMpi(TnsCase):
    def test_a_missing_plug_in(self):
        (self.dir / "bin").mkdir()
        program = shutil.copy(TNS, self.dir / "bin")
        options = {"executable": program, "env": {"TNS_MPI_PLUGIN": ""}}
        self.refuses("needs the plug-in tns-mpi.so(?s:.*)make mpi", "--mpi", "1", **options)

    def test_files_that_are_not_the_plug_in(self):
        (self.dir / "text.so").write_text("no library")
        for name in "absent.so", "text.so":
            env = {"TNS_MPI_PLUGIN": name}
            self.refuses(f"cannot load the MPI plug-in: .*{name}", "--mpi", "1", env=env)

    @unittest.skipUnless(sys.platform == "linux", "asks Linux which libraries are loaded")
    def test_a_library_that_is_not_the_plug_in(self):
        ctypes.CDLL(ctypes.util.find_library("z"))
        with open("/proc/self/maps") as maps:
            zlib = next(line.split()[-1] for line in maps if "/libz.so" in line)
        self.refuses("is not the MPI plug-in", "--mpi", "1", env={"TNS_MPI_PLUGIN": zlib})

    def test_the_repl_and_standard_input(self):
        self.refuses("--mpi does not go with the REPL or standard input", "--mpi")
        self.refuses("--mpi does not go with the REPL", "--mpi", "-i", "1")

    @unittest.skipUnless(sys.platform == "linux", "asks Linux which libraries are loaded")
    def test_the_program_does_not_load_mpi(self):
        said = self.tns("sum(arange(9))", env={"LD_DEBUG": "files"}).stderr.decode()
        self.assertIn("file=libz", said)
        self.assertNotRegex(said, r"file=\S*(libmpi|tns-mpi)")
