"""The public `evaluate` beside zen-engine on its fast path, on the same rules and inputs."""

import json
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import zen

from bench.measuring import Ratio
from workbench import load

INPUTS = 2000
ROUNDS = 9
TIERS = ["gold", "silver", "bronze", "basic", "trial"]
COUNTRIES = [f"C{number}" for number in range(20)]
# At 200 rules, 1.5 is the least that is accepted. Elsewhere it only has to be no slower.
BOUNDS = {20: 1.0, 200: 1.5, 2000: 1.0}

Facts = dict[str, Any]


class Row(NamedTuple):
    tier: str
    country: str
    least: int
    rate: int


def measure() -> Iterator[Ratio]:
    for size, bound in BOUNDS.items():
        yield _compared(size, "first", bound)
    yield _compared(200, "collect", 1.0)


def _compared(size: int, hit: str, bound: float) -> Ratio:
    rng = random.Random(size)
    rows = [
        Row(rng.choice(TIERS), rng.choice(COUNTRIES), rng.randrange(1000), n) for n in range(size)
    ]
    ours, theirs = _casewright(rows, hit), _zen(rows, hit)
    times: tuple[list[float], list[float]] = ([], [])
    matched = 0
    for at in range(ROUNDS + 1):
        # No input is seen twice, so no cache could help either engine.
        inputs = [_facts(rng, at * INPUTS + number) for number in range(INPUTS)]
        answers = [
            _timed(each, inputs, taken) for each, taken in zip((ours, theirs), times, strict=True)
        ]
        if answers[0] != answers[1]:
            raise SystemExit(f"The engines disagree at {size} rules, hit policy {hit}.")
        matched += sum(answer not in (None, []) for answer in answers[0])
    speeds = [INPUTS / statistics.median(taken[1:]) for taken in times]
    detail = (
        f"{speeds[0]:,.0f} evaluations a second against {speeds[1]:,.0f}; "
        f"{matched / (INPUTS * (ROUNDS + 1)):.0%} of the inputs match a rule"
    )
    ratio = statistics.median(b / a for a, b in list(zip(*times, strict=True))[1:])
    return Ratio(f"evaluate against ZEN, {size} rules, {hit}", ratio, detail, at_least=bound)


def _facts(rng: random.Random, number: int) -> Facts:
    total = rng.randrange(1000) + number / 100_000 if number % 2 else rng.randrange(1000)
    return {
        "id": number,
        "tier": rng.choice(TIERS),
        "country": rng.choice(COUNTRIES),
        "total": total,
    }


def _timed(evaluate: Callable[[Facts], Any], inputs: list[Facts], taken: list[float]) -> list[Any]:
    start = time.perf_counter()
    answers = list(map(evaluate, inputs))
    taken.append(time.perf_counter() - start)
    return answers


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
    table = {
        "hitPolicy": hit,
        "inputs": [{"id": key, "name": key, "field": key} for key in ("tier", "country", "total")],
        "outputs": [{"id": "rate", "name": "rate", "field": "rate"}],
        "rules": [
            {
                "_id": str(rate),
                "tier": f'"{tier}"',
                "country": f'"{country}"',
                "total": f">= {least}",
                "rate": str(rate),
            }
            for tier, country, least, rate in rows
        ],
    }
    graph = {
        "nodes": [
            {"id": "in", "name": "in", "type": "inputNode"},
            {"id": "table", "name": "table", "type": "decisionTableNode", "content": table},
            {"id": "out", "name": "out", "type": "outputNode"},
        ],
        "edges": [
            {"id": "a", "sourceId": "in", "targetId": "table"},
            {"id": "b", "sourceId": "table", "targetId": "out"},
        ],
    }
    options: Any = {"loader": {"type": "static", "content": {"k": graph}}}
    evaluate: Any = zen.ZenEngine(options).evaluate
    if hit == "first":
        return lambda facts: (evaluate("k", facts)["result"] or {}).get("rate")
    return lambda facts: [each["rate"] for each in evaluate("k", facts)["result"]]
