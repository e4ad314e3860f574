"""tau-bench's 200 airline runs over its 5 MB database, beside one of them.

The data is not part of the project. It is looked for in ../shared/data/tau-bench-airline.
"""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from bench.assistants import peak_megabytes
from bench.measuring import CASEWRIGHT, Ratio
from bench.tau import RUNS, TESTS, case_id, write_project
from workbench.core.model.observation import as_result

_USUAL = Path(__file__).parents[2] / "shared/data/tau-bench-airline"


def _seconds(command: list[str]) -> float:
    """Some of the runs failed, so a right answer exits with 1."""
    start = time.perf_counter()
    if (code := subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode) > 1:
        raise subprocess.CalledProcessError(code, command)
    return time.perf_counter() - start


def tool_results(run: dict[str, Any], result: dict[str, Any]) -> Iterator[tuple[Any, Any]]:
    """What each call gave in the log, and what it gave here."""
    turns = [*result.get("earlier", ()), result["observed"]]
    calls = [call for turn in turns for call in turn["calls"]]
    logged = [message["content"] for message in run["traj"] if message["role"] == "tool"]
    for text, call in zip(logged, calls, strict=True):
        ours = f"Error: {call['error']}" if call["error"] else as_result(call["outputs"])
        yield text if isinstance(ours, str) or text.startswith("Error") else json.loads(text), ours


def measure() -> Iterator[Ratio]:
    data = Path(os.environ.get("TAU_BENCH_AIRLINE", _USUAL))
    if not (data / RUNS).is_file():
        print(f"skip records: there is no {data / RUNS}. TAU_BENCH_AIRLINE names another folder.")
        return
    runs = json.loads((data / RUNS).read_text())
    with tempfile.TemporaryDirectory() as scratch:
        whole, lone = Path(scratch, "whole"), Path(scratch, "lone")
        for project in (whole, lone):
            write_project(data, project)
        for path in sorted((lone / TESTS / "runs").iterdir())[1:]:
            path.unlink()
        test = [CASEWRIGHT, "test", str(whole)]
        rounds = [(_seconds(test), _seconds([CASEWRIGHT, "test", str(lone)])) for _ in range(4)]
        many, one = map(median, zip(*rounds[1:], strict=True))
        yield Ratio(
            "200 cases / one, over 5 MB", many / one, f"{many:.1f} s against {one:.2f} s", 30
        )
        peak = peak_megabytes(test)
        yield Ratio("peak memory of that run / 500 MB", peak / 500, f"{peak:.0f} MB", 1)
        report = subprocess.run([*test, "--json"], capture_output=True, check=False).stdout
    results = {result["caseId"]: result for result in json.loads(report)["results"]}
    agreed = sum((results[case_id(r)]["verdict"] == "passed") == bool(r["reward"]) for r in runs)
    pairs = [pair for run in runs for pair in tool_results(run, results[case_id(run)])]
    detail = f"{sum(a == b for a, b in pairs):,} of {len(pairs):,} tool results are as logged"
    yield Ratio("verdicts that agree with tau-bench's rewards", agreed, detail, at_least=199)
