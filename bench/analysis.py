"""The analyses on 200 rules, beside the command that does the least with the same files."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.large_project import write_large_project
from bench.measuring import CASEWRIGHT, Ratio, median_seconds


def measure() -> Iterator[Ratio]:
    with TemporaryDirectory() as root:
        folder = str(write_large_project(Path(root)))
        yield _verify(folder)


def _verify(folder: str) -> Ratio:
    ours, baseline = median_seconds(
        [[CASEWRIGHT, "verify", folder], [CASEWRIGHT, "validate", folder]], rounds=5
    )
    detail = f"{ours:.2f} s against {baseline:.2f} s"
    return Ratio("verify / validate, 200 rules", ours / baseline, detail, at_most=10)
