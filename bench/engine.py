"""The public `evaluate` beside zen-engine, on long lists of rules that write constants."""

import json
import operator
import random
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from bench.against_zen import Facts, compared, graph, table, zen_of
from bench.measuring import Ratio
from workbench import load

INPUTS = 2000
TIERS = ["gold", "silver", "bronze", "basic", "trial"]
COUNTRIES = [f"C{number}" for number in range(20)]


class Row(NamedTuple):
    tier: str
    country: str
    least: int
    rate: int


def measure() -> Iterator[Ratio]:
    for size in 20, 200, 2000:
        yield _compared(size, "first")
    yield _compared(200, "collect")


def _compared(size: int, hit: str) -> Ratio:
    rng = random.Random(size)
    rows = [
        Row(rng.choice(TIERS), rng.choice(COUNTRIES), rng.randrange(1000), n) for n in range(size)
    ]
    return compared(
        f"{size} rules, {hit}",
        _casewright(rows, hit),
        _zen(rows, hit),
        lambda: [_facts(rng, number) for number in range(INPUTS)],
        operator.eq,
    )


def _facts(rng: random.Random, number: int) -> Facts:
    total = (
        rng.randrange(1000) + rng.randrange(10**5) / 10**5 if number % 2 else rng.randrange(1000)
    )
    return {
        "id": number,
        "tier": rng.choice(TIERS),
        "country": rng.choice(COUNTRIES),
        "total": total,
    }


def _casewright(rows: list[Row], hit: str) -> Callable[[Facts], Any]:
    def rule(row: Row) -> Facts:
        when = [
            {"key": "tier", "equals": row.tier},
            {"key": "country", "equals": row.country},
            {"key": "total", "greaterOrEqual": row.least},
        ]
        steps = [{"set": {"rate": row.rate}}, {"stop": True}]
        then = steps if hit == "first" else [{"append": {"rate": row.rate}}]
        return {"name": f"rule-{row.rate}", "when": when, "then": then}

    inputs = {
        "id": {"type": "Number"},
        "tier": {"type": "String", "values": TIERS, "required": True},
        "country": {"type": "String", "required": True},
        "total": {"type": "Number", "min": 0, "required": True},
    }
    with tempfile.TemporaryDirectory() as folder:
        (own := Path(folder, "rulesets/rates")).mkdir(parents=True)
        Path(folder, "project.yaml").write_text("format: 1\nname: rates\n")
        (own / "ruleset.yaml").write_text(
            json.dumps({"inputs": inputs, "rules": list(map(rule, rows))})
        )
        evaluate = load(folder).ruleset("rates").evaluate
    nothing: list[Any] | None = None if hit == "first" else []
    return lambda facts: evaluate(facts).context.get("rate", nothing)


def _zen(rows: list[Row], hit: str) -> Callable[[Facts], Any]:
    cells = [(f'"{r.tier}"', f'"{r.country}"', f">= {r.least}", str(r.rate)) for r in rows]
    evaluate = zen_of(graph(table(("tier", "country", "total"), ("rate",), cells, hitPolicy=hit)))
    if hit == "first":
        return lambda facts: (evaluate(facts) or {}).get("rate")
    return lambda facts: [each["rate"] for each in evaluate(facts)]
