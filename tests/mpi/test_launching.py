"""What a job prints and writes, what each rank takes of its machine, and what it refuses."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
from harness import PATIENCE, ROOT, TNS, environment
from mpi_case import HASTY, MpiCase, at_once, is_mpich

POCL = "/etc/OpenCL/vendors/pocl.icd"
# Without a launcher, an MPI would start a daemon and look for networks.
SINGLETON = {
    "OMPI_MCA_ess_singleton_isolated": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self",
    "UCX_TLS": "self",
}


class Outputs(MpiCase):
    def setUp(self):
        super().setUp()
        self.x = np.random.default_rng(0).normal(size=(6001, 7))
        np.save(self.dir / "x.npy", self.x)

    def test_only_rank_0_prints(self):
        args = ('print("once"); eprint("aside"); x * 2', "x.npy", "-t")
        alone = self.tns(*args)
        self.good_job(3, *args, setup="exec >out.$rank 2>said.$rank")
        written = [[(self.dir / f"{to}.{r}").read_bytes() for to in ("out", "said")] for r in "012"]
        self.assertEqual(written, [[alone.stdout, b"aside\n"], [b"", b""], [b"", b""]])

    def test_each_format_has_the_bytes_of_one_process(self):
        suffixes = ("npy", "npz", "safetensors", "csv")
        saves = [f'save(f"{{name}}.{s}", a); eprint("saved")' for s in suffixes]
        args = ("\n".join(["a = x - mean(x)", *saves]), "x.npy", "--arg")
        self.output(*args, "name=alone")
        _, said = self.good_job(3, *args, "name=shared", "--explain")
        for suffix, explanation in zip(suffixes, said.split("saved\n")):
            with self.subTest(suffix):
                self.assertRegex(explanation, "write the parts to one file|through rank 0")
                got, want = (self.dir / f"{name}.{suffix}" for name in ("shared", "alone"))
                self.assertTrue(got.read_bytes() == want.read_bytes())

    def test_the_output_may_be_the_input(self):
        program = 'save("x.npy", x[::-1] * 2); load("x.npy") + x[0] - max(x)'
        # Once its file is replaced, the old x is open to rank 0 alone.
        _, said = self.good_job(3, program, "x.npy", "-o", "x.npy", "--explain")
        self.assertEqual(said.count("write the parts to one file"), 1)
        self.assert_same(np.load(self.dir / "x.npy"), self.x[::-1] * 2 + self.x[0] - self.x.max())


class Launching(MpiCase):
    def test_another_mpis_launcher(self):
        """To such a launcher's ranks, their own MPI says that each is alone."""
        for size in "OMPI_COMM_WORLD_SIZE", "PMI_SIZE":
            with self.subTest(size):
                env = {size: "2", "TMPDIR": str(self.dir), **SINGLETON}
                pattern = "2 ranks were started, but each is alone: the plug-in was built for"
                self.refuses(pattern, "--mpi", "arange(3)", "-o", "out.npy", env=env)
                self.assertFalse((self.dir / "out.npy").exists())

    def test_standard_input(self):
        (self.dir / "script.tns").write_text("sum(x)")
        cases = [("sum(x)",), ("sum(x)", "-"), ('load("-")',), ("-f", "-"), ("script.tns",)]
        for args, done in at_once(lambda args: self.job(2, *args, env=HASTY), cases):
            with self.subTest(args):
                self.assertEqual(done.returncode, 2, done.stderr)
                self.assertRegex(done.stderr, "error: .*--mpi.*standard input")
                self.assertEqual(done.stderr.count("error: "), 1, done.stderr)

    def test_a_missing_plug_in_is_reported_once(self):
        if is_mpich():
            self.skipTest("MPICH's launcher lets every rank run on to say it")
        done = self.job(3, "1", env={"TNS_MPI_PLUGIN": "absent.so", **HASTY})
        self.assertEqual(done.returncode, 2, done.stderr)
        self.assertEqual(done.stderr.count("cannot load the MPI plug-in"), 1, done.stderr)

    def test_ranks_share_the_cores(self):
        def threads(said):
            return int(re.search(r"(\d+) thread", said)[1])

        cores = threads(self.text("--devices"))
        self.assertEqual(threads(self.good_job(2, "--devices")[0]), max(cores // 2, 1))
        self.assertEqual(threads(self.good_job(2, "--devices", "-j", 3)[0]), 3)

    def test_each_rank_takes_a_card_of_its_own(self):
        """PoCL makes two devices, and lists the work that each process gives to each."""
        env = {"POCL_DEVICES": "basic basic", "POCL_TRACING": "text", "OCL_ICD_VENDORS": POCL}
        if not os.path.exists(POCL):
            self.skipTest("needs PoCL: scripts/bootstrap devices installs it")
        x = np.arange(100_000, dtype="f4")
        np.save(self.dir / "x.npy", x)
        args = ("x * 2 + 1", "x.npy", "-o", "out.npy", "-d", "opencl", "--no-fallback")
        env["XDG_CACHE_HOME"] = str(self.dir)
        self.good_job(2, *args, env=env, setup="export POCL_TRACING_OPT=trace.$rank")
        self.assert_same(np.load(self.dir / "out.npy"), x * 2 + 1)
        traces = [(self.dir / f"trace.{rank}").read_text() for rank in range(2)]
        used = [set(re.findall(r"DEV (\d+) .* ndrange_kernel", trace)) for trace in traces]
        self.assertEqual(used, [{"1"}, {"2"}])

    def test_an_installed_program_finds_its_plug_in(self):
        build = f"BUILD={os.path.relpath(Path(TNS).parent, ROOT)}"
        make = ["make", "-s", "-o", "all", "-C", ROOT, build, f"PREFIX={self.dir}", "DESTDIR="]
        env = environment({"MAKEFLAGS": ""})
        subprocess.run([*make, "install"], env=env, check=True, timeout=PATIENCE)
        self.assertTrue((self.dir / "lib/tns/tns-mpi.so").exists())
        out, _ = self.good_job(2, "sum(arange(100_000))", "-t", setup='shift; set -- bin/tns "$@"')
        self.assertEqual(out, "4999950000\n")
        subprocess.run([*make, "uninstall"], env=env, check=True, timeout=PATIENCE)
        self.assertEqual(list(self.dir.rglob("*tns*")), [])
