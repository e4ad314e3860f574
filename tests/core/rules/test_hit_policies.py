"""Random tables under every policy: the engine, indexed and not, and the solver, against a
reference that shares nothing with them."""

import itertools
import json
import random
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from tests.core.projects import loaded
from workbench.core.analysis.scenarios import Scenario, play
from workbench.core.analysis.solver import Prover, SearchOutcome, Stance
from workbench.core.formats.table_cells import table_bytes, value_cell
from workbench.core.language.values import same, show

NOW = datetime(2026, 1, 1, tzinfo=UTC)
POLICIES = [
    *((hit, None) for hit in ("first", "unique", "any", "priority", "collect")),
    *((hit, None) for hit in ("rule-order", "output-order")),
    *(("collect", how) for how in ("sum", "min", "max", "count")),
]
ON_N = {
    "-": lambda n, s: True,
    "< 2": lambda n, s: n is not None and n < 2,
    "(0..2]": lambda n, s: n is not None and 0 < n <= 2,
    "1, 3": lambda n, s: n in (1, 3),
    "not(1)": lambda n, s: n not in (1, None),
    "{expr: null}": lambda n, s: n is None,
    "{expr: ? * 2 > max(1, 3)}, 0": lambda n, s: n in (0, 2, 3),
    "[1..{expr: 1 + 1}]": lambda n, s: n in (1, 2),
}
ON_S = {
    "-": lambda n, s: True,
    '""': lambda n, s: s == "",
    '"-", "10"': lambda n, s: s in ("-", "10"),
    "not({expr: null})": lambda n, s: s is not None,
}
INPUTS = list(itertools.product([None, *map(Decimal, range(4))], [None, "", "-", "10"]))
FAILS = "fails"


class World:
    def __init__(self, seed, hit, how):
        rng = random.Random(f"{seed} {hit} {how}")
        self.hit, self.how = hit, how
        self.into = rng.random() < 0.4
        self.lists = hit in ("collect", "rule-order", "output-order") and not how
        self.no_match = rng.choice(["error", "optional", "default"])
        ranked = rng.choice([["a"], ["b"], ["b", "a"]])
        self.order = {key: rng.sample([1, 2, 3], 3) for key in ranked}
        gives = ["1", "2", "3", *rng.choice([[], [], ["-"], ["{expr: null}"], ["{expr: n}"]])]
        self.rows = [
            [
                *rng.choices([*ON_N, "-", "-"], k=2),
                rng.choice([*ON_S, "-"]),
                *rng.choices(gives, k=2),
            ]
            for _ in range(rng.randint(3, 6))
        ]

    def load(self, invariants=()):
        step = {"lookup": "t.csv", "hit": self.hit}
        step |= {"aggregate": self.how} if self.how else {}
        step |= {"order": self.order} if self.hit in ("priority", "output-order") else {}
        step |= {"into": "out"} if self.into else {}
        step |= {"optional": True} if self.no_match == "optional" else {}
        if self.no_match == "default":
            step["default"] = (
                {"out": []} if self.into and self.lists else {"a": 9, "b": {"key": "n"}}
            )
        inputs = {"n": {"type": "Number"}, "the text": {"type": "String"}}
        rules = [{"name": "r", "then": [step]}]
        table = table_bytes([["n", "n", "the text", "set.a", "set.b"], *self.rows])
        text = json.dumps({"inputs": inputs, "rules": rules, "invariants": list(invariants)})
        project, _ = loaded(text, more={"rulesets/r/t.csv": table})
        return project, project.rulesets["r"]

    def expected(self, n, s):
        special = {"{expr: null}": None, "{expr: n}": n}
        hits = [
            {
                key: special[cell] if cell in special else Decimal(cell)
                for key, cell in zip("ab", row[3:], strict=True)
                if cell != "-"
            }
            for row in self.rows
            if ON_N[row[0]](n, s) and ON_N[row[1]](n, s) and ON_S[row[2]](n, s)
        ]
        if not hits:
            if self.no_match != "default":
                return FAILS if self.no_match == "error" else {}
            return self.placed([] if self.into and self.lists else {"a": Decimal(9), "b": n})
        if self.hit == "unique" and hits[1:]:
            return FAILS
        if self.hit == "any" and any(each != hits[0] for each in hits):
            return FAILS
        if self.hit in ("priority", "output-order"):
            for key in sorted(self.order, reverse=True):
                ranking = [*self.order[key], None]
                if any(each.get(key) not in ranking for each in hits):
                    return FAILS
                hits = [each for value in ranking for each in hits if each.get(key) == value]
        columns = {key: [each[key] for each in hits if key in each] for key in "ab"}
        if self.how:
            return self.placed({key: self.total(values) for key, values in columns.items()})
        return self.placed((hits if self.into else columns) if self.lists else hits[0])

    def placed(self, result):
        return {"out": result} if self.into else result

    def total(self, values):
        if self.how == "count":
            return Decimal(len(values))
        if None in values:
            return None
        if self.how == "sum":
            return Decimal(sum(values))
        return {"min": min, "max": max}[self.how](values, default=None)


def result(project, ruleset, n, s, trace=False):
    context = {key: value for key, value in (("n", n), ("the text", s)) if value is not None}
    observed = play(project, ruleset, Scenario(context, NOW, ()), trace=trace)
    written = {key: value for key, value in observed.context.items() if key not in context}
    return FAILS if observed.errors else written


@pytest.mark.parametrize(("hit", "how"), POLICIES)
def test_the_engine_agrees_with_the_reference(hit, how):
    for seed in range(15):
        world = World(seed, hit, how)
        project, ruleset = world.load()
        for trace in (True, False):  # the reading, and the compiled source
            for n, s in INPUTS:
                found = result(project, ruleset, n, s, trace)
                assert same(found, world.expected(n, s)), (seed, n, s, trace)
        assert project.once(("rows", "rulesets/r/t.csv", True), lambda: None).blocks


@pytest.mark.parametrize(("hit", "how"), POLICIES)
def test_the_solver_proves_only_what_the_reference_gives(hit, how):
    proved = 0
    for seed in range(4):
        world = World(seed, hit, how)
        for n, s in random.Random(seed).sample(INPUTS, 3):
            wanted = world.expected(n, s)
            when = {"expr": f"n = {show(n)} and `the text` = {show(s)}"}
            claims = [({"errors": wanted == FAILS}, True), ({"errors": wanted != FAILS}, False)]
            for path, value in list(leaves({} if wanted == FAILS else wanted))[:3]:
                test = f"{path} = {value_cell(value) if value is not None else 'null'}"
                claims += [({"assertions": [{"expr": test}]}, True)]
                claims += [({"assertions": [{"expr": f"not({test})"}]}, False)]
            project, ruleset = world.load(
                {"name": f"i{at}", "when": when, "expected": claim}
                for at, (claim, _) in enumerate(claims)
            )
            prover = Prover(project, ruleset, Stance.PROOF, NOW)
            for invariant, (claim, holds) in zip(ruleset.invariants, claims, strict=True):
                is_proved = (
                    prover.breaking(invariant, lambda _: True).outcome is SearchOutcome.IMPOSSIBLE
                )
                assert holds or not is_proved, (seed, n, s, claim)
                proved += is_proved
    assert proved


def leaves(value, path=""):
    if isinstance(value, list):
        yield f"count({path})", Decimal(len(value))
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, f"{path}.{key}".lstrip("."))
    else:
        yield path, value
