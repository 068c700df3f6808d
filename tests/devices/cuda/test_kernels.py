"""Every family of kernels through NVRTC, on the stand-in or on a card."""

import os
import re
from concurrent.futures import ThreadPoolExecutor

from cuda_case import BUILT, CudaCase, on_standin
from harness import ROOT, TNS

CASES = (ROOT / "src" / "cli" / "self_test" / "cases.def").read_text()
FAMILIES = list(dict.fromkeys(re.findall(r"(?m)^CASE\((\w+),", CASES)))
CORES = os.cpu_count()


class Kernels(CudaCase):
    def test_the_driver(self):
        self.driver_test()

    def test_fused_kernels_of_every_form(self):
        self.succeeds(BUILT.parent / "fused" / "fused_test", "cuda", "casts forms transposes table")

    def self_test(self, family):
        self.succeeds(TNS, "--self-test", "-d", "cuda", family)

    def assemble(self, sources):
        self.driver_test(*sources, **on_standin(), STANDIN_CARDS="90")

    def source_of(self, entry):
        kept, source = entry.read_bytes(), self.dir / entry.name
        start = kept.index(b"#define PARAMETER_WORDS")
        source.write_bytes(kept[start : kept.index(b"\0", start)])
        return source

    def test_every_family_agrees_with_the_cpu_and_makes_a_cubin(self):
        """The stand-in runs PTX, so the sources go through NVRTC again, as for an H100."""
        with ThreadPoolExecutor(CORES) as pool:
            list(pool.map(self.self_test, FAMILIES))
            sources = [self.source_of(entry) for entry in self.cache.iterdir()]
            self.assertGreater(len(sources), 30)
            list(pool.map(self.assemble, filter(None, (sources[i::CORES] for i in range(CORES)))))
