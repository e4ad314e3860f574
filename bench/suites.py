"""`casewright test` on a folder of 10,000 cases and of ten times as many, as whole processes."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bench.large_suite import Layout, write_suite
from bench.measuring import CASEWRIGHT, Ratio

SIZES = (10_000, 100_000)
# A process's own peak. The one that wait4 reports is never less than its parent's.
_PEAK = """import resource, subprocess, sys
code = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(code, used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s of CPU and {self.megabytes:.0f} MB"


def measure() -> Iterator[Ratio]:
    yield _scaled(Layout.YAML, failing=False)
    yield _scaled(Layout.CSV, failing=True)


def _scaled(layout: Layout, failing: bool) -> Ratio:
    small, large = (_cost(size, layout, failing) for size in SIZES)
    name = f"ten times the cases, {layout}" + ", all failing, with every report" * failing
    detail = f"{SIZES[0]:,} take {small}; {SIZES[1]:,} take {large}"
    return Ratio(name, large.seconds / small.seconds, detail, at_most=12)


def _cost(cases: int, layout: Layout, failing: bool) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        root = write_suite(Path(folder, "project"), cases, layout, fail_every=int(failing))
        reports = ["--json", "--junit", f"{folder}/run.xml", "--bundle", f"{folder}/run.zip"]
        command = [CASEWRIGHT, "test", str(root), *(reports if failing else ())]
        said = subprocess.check_output([sys.executable, "-c", _PEAK, *command], text=True)
    code, seconds, peak = said.split()
    if int(code) != failing:
        raise SystemExit(f"{cases:,} cases in {layout} ended with the exit code {code}.")
    return Cost(float(seconds), int(peak) / (1024**2 if sys.platform == "darwin" else 1024))
