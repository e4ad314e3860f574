"""The indexed engine and the straight way through have one meaning with the reference evaluator."""

import itertools
import random
from collections import Counter
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from msgspec.structs import replace

from tests.core.projects import files_of, loaded
from tests.core.rules.generating import KEYS, NUMBERS, World
from tests.core.rules.reference import Reference, identical
from workbench.core.analysis.mutation import mutate
from workbench.core.formats.cases import read_case
from workbench.core.formats.loading import load_project
from workbench.core.language.codec import pack
from workbench.core.rules import index
from workbench.core.rules.admitting import admission_of
from workbench.core.rules.compiled import CompiledRule
from workbench.core.rules.engine import execute_ruleset, shortcut
from workbench.core.testing.runner import RunOptions, run_case
from workbench.core.testing.sandbox import Sandbox

NOW = datetime(2026, 1, 2, tzinfo=UTC)
DECLARED = {
    "n": {"type": "Number", "min": Decimal("0.1"), "max": 10},
    "m": {"type": "Number", "required": True},
    "s": {"type": "String", "values": ["a", "A", "ab", "b", "10", ""]},
    "t": {"type": "String"},
    "f": {"type": "Boolean"},
    "o.n": {"type": "Number"},
}


@pytest.fixture
def indexed_at_once(monkeypatch):
    monkeypatch.setattr(index, "PASSES_UNINDEXED", 0)
    monkeypatch.setattr(index, "FEWEST_RULES", 1)


class Tabular(World):
    """Many rules, mostly of constants. They write the keys that later ones read, too."""

    def operand(self, key):
        return self.value(key) if self.random.random() < 0.95 else super().operand(key)

    def clause(self):
        clause = super().clause()
        return clause if "ai" not in clause or self.random.random() < 0.1 else self.clause()

    def ruleset(self, nested):
        ruleset, rng = super().ruleset(nested), self.random
        del ruleset["rules"][rng.choice([0, 0, 2]) :]
        for number in range(rng.randint(3, 14)):
            key = rng.choice(["x", "y", "x", "y", *KEYS])
            step = (
                {"append": {"z": self.value("s")}}
                if key == "y"
                else {"set": {key: self.value(key)}}
            )
            when = [self.condition(rng.choice([0, 0, 0, 1])) for _ in range(rng.randint(1, 2))]
            then = [step, *[{"stop": True}] * (rng.random() < 0.15)]
            ruleset["rules"].append({"name": f"row-{number}", "when": when, "then": then})
        return ruleset


def as_stored(observed):
    """Packed, so that 10 and 10.00, and the order of keys, have to agree too."""
    return pack(replace(observed, trace=None, duration_ms=None))


@pytest.mark.parametrize(("kind", "block"), [(World, 4096), (Tabular, 4096), (Tabular, 4)])
def test_the_index_changes_nothing(indexed_at_once, monkeypatch, kind, block):
    monkeypatch.setattr(index, "MOST_RULES", block)
    for seed in range(block, block + 80):
        world = kind(seed)
        project = load_project(world.files())
        assert project.problems == (), seed
        for _ in range(10):
            world.vary()
            case, right = read_case(project, "r", world.case(project)), Reference(world)
            indexed, traced = (
                run_case(project, case, RunOptions(trace=t)).observed for t in (False, True)
            )
            assert (indexed.rules, indexed.derived) == (right.rules, right.derived), seed
            assert identical(indexed.context, right.context), seed
            assert as_stored(indexed) == as_stored(traced), seed


def as_python_gives_it(value, rng):
    if isinstance(value, dict):
        return {key: as_python_gives_it(each, rng) for key, each in value.items()}
    if not isinstance(value, Decimal):
        return value
    odd = [
        float("nan"),
        10**40,
        1e300,
        -0.0,
        str(value),
        True,
        None,
        0.1 + 1e-17,
        10.000000000000002,
    ]
    usual = [value, float(value), int(value), int(value)]
    return rng.choice(odd if rng.random() < 0.06 else usual)


@pytest.mark.parametrize("batch", range(2))
def test_the_straight_way_gives_what_the_engine_gives_or_declines(batch):
    seen = Counter()
    for seed in range(batch * 100, (batch + 1) * 100):
        world = Tabular(seed)
        rng, written = world.random, world.rulesets["r"]
        written["inputs"] = {key: field for key, field in DECLARED.items() if rng.random() < 0.6}
        project = load_project(world.files())
        assert project.problems == (), seed
        ruleset = project.rulesets["r"]
        straight, refuses = shortcut(project, ruleset), admission_of(project, ruleset).refuses
        for _ in range(25):
            world.vary()
            usual = {"m": rng.choice(NUMBERS), "n": rng.choice(NUMBERS[1:6]), "s": rng.choice("ab")}
            given = as_python_gives_it(world.context | usual if rng.random() < 0.8 else {}, rng)
            if rng.random() < 0.9:
                given = {key: value for key, value in given.items() if not refuses(key, value)}
            given |= rng.choice([{}] * 8 + [{"x": 1}, {"z": "no list"}, {"z": ["a"]}, {"o.n": 1}])
            before = repr(given)
            if (quick := straight(given, NOW)) is not None:
                right = execute_ruleset(project, ruleset, given, Sandbox(project, NOW), True)
                assert as_stored(quick) == as_stored(right), (seed, given)
            assert repr(given) == before
            seen["declined" if quick is None else "fired" if quick.rules else "idle"] += 1
    assert seen["fired"] > 300 and seen["declined"] > 300, seen


@pytest.mark.parametrize("declared", ["Date", "DateTime", None])
def test_days_and_instants_at_and_beside_a_bound(indexed_at_once, declared):
    tests = ["lessThan: 2026-01-02", "equals: 2026-01-02", "between: [2026-01-01, 2026-01-03]"]
    tests += ["greaterOrEqual: 2026-01-02T00:00:00Z", "notIn: [2026-01-03]", "isNull: true"]
    rules = ", ".join(f"{{name: r{at}, when: {{key: d, {test}}}}}" for at, test in enumerate(tests))
    inputs = f"inputs: {{d: {{type: {declared}}}}}\n" if declared else ""
    project, _ = loaded(f"{inputs}rules: [{rules}]", zone="Asia/Tokyo")
    ruleset, sandbox = project.rulesets["r"], Sandbox(project, NOW)
    for day in [*(date(2026, 1, n) for n in range(1, 5)), NOW, "2026-01-02", None, 5]:
        right = as_stored(execute_ruleset(project, ruleset, {"d": day}, sandbox, True))
        assert as_stored(execute_ruleset(project, ruleset, {"d": day}, sandbox)) == right
        quick = shortcut(project, ruleset)({"d": day}, NOW)
        assert quick is None or as_stored(quick) == right


def test_only_the_rules_that_can_match_are_read(indexed_at_once, monkeypatch):
    rules = [
        {"name": f"r{n}", "when": [{"key": "code", "equals": n % 100}, {"expr": "code > 0"}]}
        for n in range(300)
    ]
    read, compile_rule = [], CompiledRule.__init__

    def counting(self, *args):
        compile_rule(self, *args)
        test = self.test
        self.test = lambda run: read.append(self.name) or test(run)

    monkeypatch.setattr(CompiledRule, "__init__", counting)
    project, _ = loaded({"rules": rules})
    given = {"code": Decimal("7.00")}
    observed = execute_ruleset(project, project.rulesets["r"], given, Sandbox(project, NOW))
    assert read == observed.rules == ["r7", "r107", "r207"]


@pytest.mark.parametrize(
    "how", ["hit: first", "hit: unique", "hit: first, optional: true", "hit: collect"]
)
def test_a_table_gives_the_same_on_the_straight_way(how):
    rng = random.Random(how)
    rows = [
        f"{rng.choice(['a', 'b', '-'])},{rng.choice(['< 3', '[2..5)', '10.00', '> m'])},{rng.choice(['1', '2.50', ''])},r{at}"
        for at in range(5)
    ]
    table = {"rulesets/r/t.csv": "\n".join(["s,n,set.x,set.y", *rows])}
    project, _ = loaded(f"rules: [{{name: r, then: [{{lookup: t.csv, {how}}}]}}]", more=table)
    ruleset = project.rulesets["r"]
    straight = shortcut(project, ruleset)
    for s, n, m in itertools.product(
        ["a", "b", "c", None, 1], [0, 2, 3, 10, 7.5, None, "x"], [1, 20]
    ):
        given = {"s": s, "n": n, "m": m}
        right = execute_ruleset(project, ruleset, given, Sandbox(project, NOW), True)
        assert as_stored(straight(given, NOW)) == as_stored(right), given


def test_mutants_are_reached_however_often_the_rules_have_run():
    rules = [
        {"name": f"r{n}", "when": {"key": "n", "equals": n}, "then": [{"set": {"x": n}}]}
        for n in range(20)
    ]
    cases = "caseId,n,expected.x\n" + "".join(f"c{n},{n},{n}\n" for n in range(20))
    files = files_of({"rules": rules}, more={"rulesets/r/tests/t.csv": cases})
    survivors = mutate(load_project(files), files, "r", NOW).survivors
    assert not [each for each in survivors if "is removed" in each.message]
