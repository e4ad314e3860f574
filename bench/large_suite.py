"""A small rule set with any number of cases, each with an input of its own."""

import random
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

AUTOMATION = "fees"
_FOLDER = f"rulesets/{AUTOMATION}"
_RATES = {"gold": 0, "silver": 2, "bronze": 3, "basic": 5}
_CASES_A_FILE = 20
_RULESET = """inputs:
  tier: {type: String, values: [gold, silver, bronze, basic], required: true}
  total: {type: Number, min: 0, required: true}
rules:
  - name: large
    when: {key: total, greaterOrEqual: 500}
    then: [{set: {review: true}}]
    else: [{set: {review: false}}]
"""
_RULE = """  - name: {0}
    when: {{key: tier, equals: {0}}}
    then: [{{set: {{fee: {1}}}}}]
"""
_CASE = """caseId: c{0}
input:
  context:
    tier: {1}
    total: {2}
expected:
  assertions:
    - {{key: fee, equals: {3}}}
    - {{key: review, equals: {4}}}
"""


class Layout(StrEnum):
    YAML = "one YAML file"
    FILES = f"YAML files of {_CASES_A_FILE} cases"
    CSV = "one CSV file"


class _Row(NamedTuple):
    number: int
    tier: str
    total: str
    fee: int
    review: str


def suite_files(cases: int, layout: Layout = Layout.YAML, fail_every: int = 0) -> dict[str, bytes]:
    """The project's files. With `fail_every`, each nth case expects the wrong fee."""
    rows = list(_rows(cases, fail_every))
    files = {
        "project.yaml": "format: 1\nname: large-suite\n",
        f"{_FOLDER}/ruleset.yaml": _RULESET + "".join(_RULE.format(*r) for r in _RATES.items()),
    }
    if layout is Layout.CSV:
        lines = ("c{},{},{},{},{}\n".format(*row) for row in rows)
        heading = "caseId,tier,total,expected.fee,expected.review\n"
        files[f"{_FOLDER}/tests/all.csv"] = heading + "".join(lines)
    else:
        size = _CASES_A_FILE if layout is Layout.FILES else cases
        for at in range(0, cases, size):
            documents = (_CASE.format(*row) for row in rows[at : at + size])
            files[f"{_FOLDER}/tests/from-{at:06}.yaml"] = "---\n".join(documents)
    return {path: text.encode() for path, text in files.items()}


def write_suite(root: Path, cases: int, layout: Layout = Layout.YAML, fail_every: int = 0) -> Path:
    for path, data in suite_files(cases, layout, fail_every).items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(data)
    return root


def _rows(cases: int, fail_every: int) -> Iterator[_Row]:
    rng, tiers = random.Random(7), list(_RATES)
    for number, cents in enumerate(rng.sample(range(1_000_000), cases)):
        tier = rng.choice(tiers)
        is_wrong = bool(fail_every) and number % fail_every == 0
        total, review = f"{cents // 1000}.{cents % 1000:03}", str(cents >= 500_000).lower()
        yield _Row(number, tier, total, _RATES[tier] + is_wrong, review)
