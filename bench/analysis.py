"""The analyses on 200 rules, beside the command that does the least with the same files."""

import json
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.large_project import write_large_project
from bench.measuring import CASEWRIGHT, Ratio, median_seconds


def measure() -> Iterator[Ratio]:
    with TemporaryDirectory() as root:
        folder = str(write_large_project(Path(root)))
        yield _verify(folder)
        yield _mutate(folder)


def _verify(folder: str) -> Ratio:
    ours, baseline = median_seconds(
        [[CASEWRIGHT, "verify", folder], [CASEWRIGHT, "validate", folder]], rounds=5
    )
    detail = f"{ours:.2f} s against {baseline:.2f} s"
    return Ratio("verify / validate, 200 rules", ours / baseline, detail, at_most=10)


def _mutate(folder: str) -> Ratio:
    """Timed once, since it is long, and it ends with 2, since some mutants survive."""
    (baseline,) = median_seconds([[CASEWRIGHT, "test", folder]], rounds=5)
    start = time.perf_counter()
    done = subprocess.run(
        [CASEWRIGHT, "mutate", folder, "--json"], capture_output=True, check=False
    )
    ours, report = time.perf_counter() - start, json.loads(done.stdout)
    mutants = report["total"] + report["equivalent"]
    detail = f"{ours:.1f} s for {mutants:,} mutants, against {baseline:.2f} s"
    return Ratio("mutate / test, 200 rules and 200 cases", ours / baseline, detail, at_most=100)
