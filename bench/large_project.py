"""An insurer's claims desk of 200 rules with 200 passing cases, the same every time."""

import random
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

from workbench.core.analysis.scenarios import Scenario, play
from workbench.core.formats.loading import load_project
from workbench.core.yaml.writing import dump_yaml

NAME = "claims"
_AS_OF = "2026-03-01T09:00:00Z"
_PRODUCTS = [
    f"{line}-{plan}"
    for line in ("home", "car", "travel", "pet", "boat", "phone")
    for plan in ("basic", "plus", "full", "business")
]
_REGIONS = ["north", "south", "east", "west", "islands"]
_CAUSES = ["accident", "theft", "fire", "water", "storm", "wear"]
_INPUTS = {
    "product": {"type": "String", "values": _PRODUCTS, "required": True},
    "amount": {"type": "Number", "min": 0, "required": True},
    "cause": {"type": "String", "values": _CAUSES, "required": True},
    "region": {"type": "String", "values": _REGIONS},
    "customer.years": {"type": "Number", "min": 0},
    "customer.claims": {"type": "Number", "min": 0},
    "hasReceipt": {"type": "Boolean"},
}
_OUTCOMES = ("status", "excess", "payout", "flags")
Document = dict[str, Any]


def write_large_project(root: Path) -> Path:
    """Returns the rule set's folder."""
    rng = random.Random(1)
    folder = f"rulesets/{NAME}"
    files = {
        "project.yaml": b"format: 1\nname: large\n",
        f"{folder}/ruleset.yaml": dump_yaml({"inputs": _INPUTS, "rules": _rules(rng)}).encode(),
    }
    project = load_project(files)
    cases = []
    for number in range(200):
        context = _claim(rng, _PRODUCTS[number % len(_PRODUCTS)])
        scenario = Scenario(context, datetime.fromisoformat(_AS_OF).astimezone(UTC))
        after = play(project, project.rulesets[NAME], scenario).context
        assertions = [_is(key, equals=after[key]) for key in _OUTCOMES if key in after]
        case = {"caseId": f"claim-{number}", "asOf": _AS_OF, "input": {"context": context}}
        cases.append(dump_yaml(case | {"expected": {"assertions": assertions}}))
    files[f"{folder}/tests/claims.yaml"] = "---\n".join(cases).encode()
    for path, data in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(data)
    return root / folder


def _claim(rng: random.Random, product: str) -> Document:
    return {
        "product": product,
        "amount": Decimal(round(10 ** rng.uniform(1.5, 4.5))),
        "cause": rng.choice(_CAUSES),
        "region": rng.choice(_REGIONS),
        "customer": {"years": Decimal(rng.randrange(15)), "claims": Decimal(rng.randrange(6))},
        "hasReceipt": rng.random() < 0.7,
    }


def _is(key: str, **test: Any) -> Document:
    return {"key": key, **test}


def _rule(name: str, when: list[Document], *then: Document) -> Document:
    return {"name": name, **({"when": when} if when else {}), "then": list(then)}


def _set(**values: Any) -> Document:
    return {"set": values}


def _refuse() -> tuple[Document, ...]:
    return _set(status="refused"), {"stop": True}


def _rules(rng: random.Random) -> list[Document]:
    return [
        _rule("defaults", [], _set(status="open", excess=100, share=1)),
        _rule("wear-is-not-covered", [_is("cause", equals="wear")], *_refuse()),
        *(rule for product in _PRODUCTS for rule in _terms(rng, product)),
        _rule("payout", [], _set(payout={"expr": "(amount - excess) * share"})),
        _rule("within-the-excess", [_is("payout", lessOrEqual=0)], _set(payout=0), *_refuse()),
        _rule("cap", [_is("payout", greaterThan={"key": "limit"})], _set(payout={"key": "limit"})),
        _rule(
            "many-claims", [_is("customer.claims", greaterThan=4)], {"append": {"flags": "often"}}
        ),
        _rule("pay-at-once", [_is("payout", lessThan=1000)], _set(status="approved")),
        _rule("to-an-adjuster", [_is("payout", greaterOrEqual=1000)], _set(status="review")),
    ]


def _terms(rng: random.Random, product: str) -> Iterator[Document]:
    def rule(name: str, when: list[Document], *then: Document) -> Document:
        return _rule(f"{product}-{name}", [_is("product", equals=product), *when], *then)

    small, limit = rng.randrange(3, 12) * 100, rng.randrange(4, 20) * 1000
    excluded, risky = rng.sample(_CAUSES[:-1], 2)
    no_receipt = [_is("hasReceipt", equals=False), _is("amount", greaterThan=small // 2)]
    yield rule("exclusion", [_is("cause", equals=excluded)], *_refuse())
    yield rule("limit", [], _set(limit=limit))
    yield rule("small", [_is("amount", lessThan=small)], _set(excess=rng.randrange(2, 9) * 10))
    yield rule("large", [_is("amount", greaterOrEqual=small * 4)], _set(excess=small // 2))
    yield rule(
        "loyal",
        [_is("customer.years", greaterOrEqual=rng.randrange(3, 10))],
        _set(excess={"expr": "excess - 20"}),
    )
    yield rule("no-receipt", no_receipt, _set(share=Decimal(rng.randrange(5, 10)) / 10))
    yield rule(
        "regional-risk",
        [_is("region", **{"in": rng.sample(_REGIONS, 2)}), _is("cause", equals=risky)],
        {"append": {"flags": "inspect"}},
    )
    yield rule(
        "repeat",
        [_is("customer.claims", between=[2, rng.randrange(3, 6)])],
        _set(excess={"expr": f"excess + {rng.randrange(3, 9) * 10}"}),
    )
