"""`casewright what-if --rows`, from the CSV to the report, beside zen-engine's evaluations alone.

The loan policy is not part of the project. It is looked for in ../shared/benchmarks.
"""

import csv
import json
import os
import random
import runpy
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from bench.against_zen import Facts, zen_of
from bench.measuring import CASEWRIGHT, Ratio
from bench.realistic import MOTOR, POLICIES, driver

_USUAL = Path(__file__).parents[2] / "shared/benchmarks"
ROWS, ROUNDS = int(os.environ.get("BACKTEST_ROWS", "100000")), 3
# The peak of the largest process. The one that wait4 reports is never less than its parent's.
_MEASURED = """import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


class Policy(NamedTuple):
    """Each change is a text of the old version, and what the new one has in its place."""

    name: str
    project: Path
    graph: Facts
    rows: Callable[[int], Iterator[Facts]]
    our_change: tuple[str, str]
    their_change: tuple[str, str]
    sum: str
    amount: Callable[[Facts], object]  # of that key, from zen-engine's answer


class Run(NamedTuple):
    seconds: float
    megabytes: float
    report: Facts


def measure() -> Iterator[Ratio]:
    policy = _policy()
    with tempfile.TemporaryDirectory() as folder:
        new, few, many = (Path(folder, name) for name in ("new", "few.csv", "many.csv"))
        shutil.copytree(policy.project, new, copy_function=shutil.copyfile)
        rules = new / "rulesets" / policy.name / "ruleset.yaml"
        rules.write_text(_changed(rules.read_text(), policy.our_change))
        _write(few, policy.rows(ROWS))
        rounds = [
            (_zen(policy), _run(policy, new, few, 1), _run(policy, new, few, 2))
            for _ in range(ROUNDS)
        ]
        _write(many, policy.rows(10 * ROWS))
        large = _run(policy, new, many, 2)
    for (_, figures), *runs in rounds:
        for run in runs:
            _require_agreement(policy, run.report, figures)
    if large.report["total"] != 10 * ROWS:
        raise SystemExit(f"The back-test counted {large.report['total']:,} of {10 * ROWS:,} rows.")
    zen = statistics.median(seconds for (seconds, _), _, _ in rounds)
    one = statistics.median(run.seconds for _, run, _ in rounds)
    two = statistics.median(run.seconds for _, _, run in rounds)
    peak = max(run.megabytes for _, _, run in rounds)
    for workers, seconds in ("one worker", one), ("two workers", two):
        name = f"a back-test of {ROWS:,} {policy.name} rows against ZEN, {workers}"
        yield Ratio(name, seconds / zen, f"{seconds:.1f} s against {zen:.1f} s", at_most=1)
    yield Ratio("two workers against one", one / two, f"{two:.1f} s and {one:.1f} s", at_least=1.6)
    detail = f"{large.seconds:.1f} s against {two:.1f} s"
    yield Ratio("ten times the rows, time", large.seconds / two, detail, at_most=11)
    # The peaks of two runs of one file differ by a few per cent.
    detail = f"{large.megabytes:.0f} MB against {peak:.0f} MB"
    yield Ratio("ten times the rows, memory", large.megabytes / peak, detail, at_most=1.05)


def _policy() -> Policy:
    shared = Path(os.environ.get("LOAN_BENCHMARK", _USUAL))
    if (shared / "loan.jdm.json").is_file():
        return Policy(
            "loan",
            shared / "loan",
            json.loads((shared / "loan.jdm.json").read_bytes()),
            runpy.run_path(str(shared / "applications.py"))["applications"],
            ("greaterThan: 0.45", "greaterThan: 0.35"),
            ("$.dti>0.45", "$.dti>0.35"),
            "lent",
            lambda answer: answer["amount"] if answer["decision"] == "approve" else 0,
        )
    print(f"note backtest: there is no {shared / 'loan'}, so it uses the motor policy.")
    return Policy(
        "motor",
        POLICIES,
        MOTOR,
        lambda count: map(driver, [random.Random(1)] * count),
        ("points, greaterOrEqual: 10", "points, greaterOrEqual: 6"),
        ("points >= 10", "points >= 6"),
        "interest",
        lambda answer: answer.get("interest") or 0,
    )


def _changed(text: str, change: tuple[str, str]) -> str:
    if text.count(change[0]) != 1:
        raise SystemExit(f'The policy must say "{change[0]}" once, for its new version to differ.')
    return text.replace(*change)


def _write(file: Path, rows: Iterator[Facts]) -> None:
    with file.open("w", newline="") as stream:
        writer = csv.writer(stream)
        for at, row in enumerate(rows):
            if at == 0:
                writer.writerow(row)
            writer.writerow(
                each if type(each) is str else json.dumps(each) for each in row.values()
            )


def _run(policy: Policy, new: Path, rows: Path, workers: int) -> Run:
    command = [
        CASEWRIGHT,
        "what-if",
        f"{new}/rulesets/{policy.name}",
        "--rows",
        str(rows),
        "--json",
    ]
    command += ["--against", str(policy.project), "--by", "decision", "--sum", policy.sum]
    printed = subprocess.check_output(
        [sys.executable, "-c", _MEASURED, *command, "--workers", str(workers)], text=True
    )
    report, measured = printed.splitlines()
    seconds, megabytes = map(float, measured.split())
    return Run(seconds, megabytes, json.loads(report, parse_float=Decimal))


def _zen(policy: Policy) -> tuple[float, tuple[Counter[tuple[str, str]], list[Decimal]]]:
    """The time of its evaluations alone, and the transitions and sums that they come to."""
    changed = json.loads(_changed(json.dumps(policy.graph), policy.their_change))
    versions, rows = (zen_of(policy.graph), zen_of(changed)), policy.rows(ROWS)
    seconds, transitions, sums = 0.0, Counter[tuple[str, str]](), [Decimal(0), Decimal(0)]
    while batch := list(islice(rows, 100)):
        start = time.perf_counter()
        sides = [list(map(evaluate, batch)) for evaluate in versions]
        seconds += time.perf_counter() - start
        transitions.update((a["decision"], b["decision"]) for a, b in zip(*sides, strict=True))
        for at, answers in enumerate(sides):
            sums[at] += sum(Decimal(str(policy.amount(each))) for each in answers)
    return seconds, (transitions, sums)


def _require_agreement(policy: Policy, report: Facts, theirs: object) -> None:
    transitions = {(t["before"], t["after"]): t["count"] for t in report["transitions"]}
    ours = transitions, [report["sums"][policy.sum][side] for side in ("before", "after")]
    if ours != theirs:
        raise SystemExit(f"The back-test found {ours}, but zen-engine's decisions give {theirs}.")
