"""Compiled source gives what the reading gives, and both what the reference evaluator does."""

import decimal
import itertools
import random
import re
import struct
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from msgspec.structs import replace

from tests.core.projects import PAY, compiled_and_read, files_of, loaded, result_of
from tests.core.rules.formulas import Policy
from tests.core.rules.generating import KEYS, NUMBERS, World
from tests.core.rules.reference import Reference, identical
from tests.fixtures.functions import registered
from workbench.core.analysis.mutation import mutate
from workbench.core.faults import LimitReached
from workbench.core.formats.cases import read_case
from workbench.core.formats.loading import load_project
from workbench.core.language import arithmetic
from workbench.core.language.codec import pack
from workbench.core.language.functions import Function
from workbench.core.language.numbers import spell_float
from workbench.core.language.values import composed
from workbench.core.rules import index
from workbench.core.rules.admitting import admission_of
from workbench.core.rules.compiler import formulas, shortcuts, source, steps
from workbench.core.rules.engine import Clock, compiled, execute_ruleset
from workbench.core.rules.execution import RuleExecution
from workbench.core.testing.sandbox import Sandbox

NOW = datetime(2026, 1, 2, tzinfo=UTC)
SEEDS = 100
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
    monkeypatch.setattr(steps, "FEWEST_INDEXED", 2)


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
def test_compiling_changes_nothing(indexed_at_once, monkeypatch, kind, block):
    monkeypatch.setattr(index, "MOST_RULES", block)
    for seed in range(block, block + 80):
        world = kind(seed)
        project = load_project(world.files())
        assert project.problems == (), seed
        for _ in range(10):
            world.vary()
            case, right = read_case(project, "r", world.case(project)), Reference(world)
            indexed, traced = compiled_and_read(project, case)
            assert (indexed.rules, indexed.derived) == (right.rules, right.derived), seed
            assert identical(indexed.context, right.context), seed
            assert as_stored(indexed) == as_stored(traced), seed


def both_ways(project, given):
    """The compiled observation, which has to be that of the reading."""
    before, ruleset = repr(given), project.rulesets["r"]
    quick, read = (
        execute_ruleset(project, ruleset, given, Clock(NOW), trace) for trace in (False, True)
    )
    assert repr(given) == before
    assert repr(replace(read, trace=None)) == repr(quick), given
    return quick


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
def test_inputs_in_any_form_are_taken_as_the_reading_takes_them(indexed_at_once, batch):
    seen = Counter()
    for seed in range(batch * 100, (batch + 1) * 100):
        world = Tabular(seed)
        rng, written = world.random, world.rulesets["r"]
        written["inputs"] = {key: field for key, field in DECLARED.items() if rng.random() < 0.6}
        project = load_project(world.files())
        assert project.problems == (), seed
        ruleset = project.rulesets["r"]
        refuses = admission_of(project, ruleset).refuses
        for _ in range(25):
            world.vary()
            usual = {"m": rng.choice(NUMBERS), "n": rng.choice(NUMBERS[1:6]), "s": rng.choice("ab")}
            given = as_python_gives_it(world.context | usual if rng.random() < 0.8 else {}, rng)
            if rng.random() < 0.9:
                given = {key: value for key, value in given.items() if not refuses(key, value)}
            given |= rng.choice([{}] * 8 + [{"x": 1}, {"z": "no list"}, {"z": ["a"]}, {"o.n": 1}])
            mocks = read_case(project, "r", {"mocks": world.case(project)["mocks"]}).mocks
            quick, right = (
                execute_ruleset(project, ruleset, given, Sandbox(project, NOW, mocks), trace)
                for trace in (False, True)
            )
            assert repr(quick) == repr(replace(right, trace=None)), (seed, given)
            seen["failed" if quick.errors else "fired" if quick.rules else "idle"] += 1
    assert seen["fired"] > 300 and seen["failed"] > 300, seen


@pytest.mark.parametrize("batch", range(3))
def test_formulas_give_the_same_values_warnings_and_work(monkeypatch, batch):
    works, seen = [], Counter()
    reread = formulas._read
    monkeypatch.setattr(formulas, "_read", lambda *a: seen.update(["reread"]) or reread(*a))
    # A slip in the source, such as a name that is not there, must not pass for a fault.
    faults = (source.Unusual, LimitReached, ValueError, ArithmeticError, TypeError)
    monkeypatch.setitem(source._BUILTINS, "Exception", faults)
    monkeypatch.setitem(source._BUILTINS, "RuleExecution", noting(works))
    monkeypatch.setattr("workbench.core.rules.compiler.LESSONS", (2, 6))
    monkeypatch.setattr("workbench.core.rules.compiler.MOST_NEW_STARTS", 4)
    monkeypatch.setattr("workbench.core.rules.admitting.RuleExecution", noting(works))
    for seed in range(batch * SEEDS, (batch + 1) * SEEDS):
        policy = Policy(seed)
        project = load_project(files_of(policy.ruleset, more=policy.tables, zone="Asia/Tokyo"))
        if project.problems:
            continue
        for _ in range(12):
            observed = both_ways(project, policy.given())
            assert works[-2].work == works[-1].work, seed
            seen["failed" if observed.errors else "warned" if observed.warnings else "clean"] += 1
    assert min(seen["clean"], seen["warned"], seen["failed"], seen["reread"]) > SEEDS, seen


def noting(runs):
    return lambda *given: runs.append(RuleExecution(*given)) or runs[-1]


def test_nothing_that_a_user_wrote_is_in_the_source(monkeypatch):
    sources, make = [], source._compiled
    monkeypatch.setattr(source, "_compiled", lambda text: sources.append(text) or make(text))
    odd = "zq'\"\n{0}#\\"
    formula = '(for zqa in zqlist[zqb > 7771] return {zqc: zqa.zqb + 7772, "zq\\"{}": "zq"})'
    rules = [
        {"name": f"zq{n}", "when": {"key": "zqt", "equals": odd}, "then": [{"set": {"zqu": 7773}}]}
        for n in range(20)
    ]
    steps = [{"set": {"zqv.zqw": {"expr": formula}}}, {"lookup": "zq.csv"}, {"warn": odd}]
    inputs = {"zqt": {"type": "String", "values": [odd]}, "zqn": {"type": "Number", "max": 7774}}
    table = {"rulesets/r/zq.csv": "zqn,set.zqx\n< 7775,{expr: zqn * 7776}"}
    project, _ = loaded(
        {"inputs": inputs, "rules": [*rules, {"name": "zq", "then": steps}]}, more=table
    )
    observed = both_ways(project, {"zqt": odd, "zqn": 1, "zqlist": [{"zqb": 8000}]})
    assert (observed.context["zqx"], observed.warnings, len(observed.rules)) == (7776, [odd], 21)
    assert len(sources) > 1 and not re.search("zq|777", "".join(sources))


@pytest.mark.parametrize(
    "formula",
    [
        "".join(f"if n = {n} then {n} else " for n in range(90)) + "0",
        "count(" + "".join(f"for a{n} in [n] return " for n in range(30)) + "n)",
        " + ".join(["n"] * 95),
        "(n > 1 and (n < 0 or " * 30 + "true" + "))" * 30,
    ],
)
def test_a_formula_deeper_than_python_allows_is_read(formula):
    project, _ = loaded({"rules": [{"name": "a", "then": [{"set": {"x": {"expr": formula}}}]}]})
    assert both_ways(project, {"n": 88}).context["x"] is not None


def test_so_are_conditions_inputs_and_action_sets_that_nest_deeply():
    when, field, given = {"expr": "n > 1"}, {"type": "Number"}, 2
    for _ in range(12):
        when = {"all": [{"key": "o", "isNull": False}, {"any": [{"expr": "m / 2 > 1"}, when]}]}
        field, given = {"type": "List", "items": {"o": field}}, [{"o": given}]
    sets = {f"s{n}": [{"do": f"s{n + 1}"}] * 2 for n in range(12)} | {"s12": [{"set": {"x": 1}}]}
    rules = [{"name": "a", "when": when, "then": [{"do": "s0"}]}]
    project, _ = loaded({"inputs": {"o": field}, "rules": rules}, more={"action-sets.yaml": sets})
    assert both_ways(project, {"n": 2, "o": given}).context["x"] == 1


def test_what_callers_keep_sending_is_foreseen_and_what_breaks_the_habit_is_still_right():
    then = [{"set": {"x": {"expr": "sum(order.lines.n) + order.fee"}}}]
    project, _ = loaded({"rules": [{"name": "a", "then": then}]})
    usual = {"order": {"lines": [{"n": 1}, {"n": 2.5}], "fee": 1}}
    first = compiled(project, project.rulesets["r"]).execute
    assert {both_ways(project, usual).context["x"] for _ in range(60)} == {4.5}
    assert compiled(project, project.rulesets["r"]).execute is not first
    for order in None, [], {"fee": "1"}, {"lines": [{"n": True}]}, {"lines": [1]}, {"a.b": 1}:
        assert both_ways(project, {"order": order}).context["x"] is None


def test_compiling_is_no_part_of_the_first_cases_duration(monkeypatch):
    events, make = [], source._compiled
    monkeypatch.setattr(source, "_compiled", lambda text: events.append("compile") or make(text))
    clock = "workbench.core.testing.executing.perf_counter_ns"
    monkeypatch.setattr(clock, lambda: events.append("start") or 1)
    result_of("rules: [{name: a, then: [set: {x: 1}]}]")
    assert events == ["compile", "start"]


def test_the_limit_on_work_is_met_at_the_same_place():
    then = [{"set": {"x": 1, "y": {"expr": "for a in ns return for b in ns return {c: b}"}}}]
    project, _ = loaded({"rules": [{"name": "a", "then": then}]})
    assert "limit of 5,000,000" in both_ways(project, {"ns": list(range(400))}).errors[0]


def test_the_callers_decimal_context_is_neither_used_nor_changed():
    third = Function(lambda n: n / 3, ("number",), "number")
    then = [{"set": {"x": {"expr": "n / 3"}, "y": {"expr": "third(n)"}}}]
    with registered(third=third), decimal.localcontext(prec=3) as own:
        project, _ = loaded({"rules": [{"name": "a", "then": then}]})
        found = both_ways(project, {"n": 1}).context
        assert decimal.getcontext() is own and own.prec == 3
    assert str(found["x"]) == str(found["y"]) == "0." + "3" * 34


def test_an_action_is_called_once_and_cannot_change_how_rules_compute():
    class Careless(Sandbox):
        def call(self, action, inputs):
            calls.append(action.name)
            decimal.getcontext().prec = 2
            return super().call(action, inputs)

    calls, sets = [], {"x": {"expr": "n / 3"}, "y": {"expr": "n / 0"}}
    rules = [{"name": "a", "then": [{"call": "pay"}, {"set": sets}]}]
    project, _ = loaded({"rules": rules}, more=PAY)
    found = execute_ruleset(project, project.rulesets["r"], {"n": 1}, Careless(project, NOW, ()))
    assert (str(found.context["x"]), calls) == ("0." + "3" * 34, ["pay"])


def test_only_three_characters_are_another_spelling_of_ascii():
    twins = {composed(chr(code)) for code in range(128, sys.maxunicode + 1)}
    assert set(filter(str.isascii, twins)) == shortcuts._HAVE_TWINS


def test_a_float_has_the_digits_that_python_shows():
    rng = random.Random(1)
    floats = [*struct.unpack("2000d", rng.randbytes(16000)), 0.0, -0.0, 1e15, 1e16, 1e-5, 1e22]
    for each in (
        f for f in (*floats, *(rng.randrange(10**6) / 100 for _ in floats)) if abs(f) < 1e35
    ):
        assert Decimal(spell_float(each).decode()).as_tuple() == Decimal(repr(each)).as_tuple()


@pytest.mark.parametrize("declared", ["Date", "DateTime", None])
def test_days_and_instants_at_and_beside_a_bound(indexed_at_once, declared):
    tests = ["lessThan: 2026-01-02", "equals: 2026-01-02", "between: [2026-01-01, 2026-01-03]"]
    tests += ["greaterOrEqual: 2026-01-02T00:00:00Z", "notIn: [2026-01-03]", "isNull: true"]
    rules = ", ".join(f"{{name: r{at}, when: {{key: d, {test}}}}}" for at, test in enumerate(tests))
    inputs = f"inputs: {{d: {{type: {declared}}}}}\n" if declared else ""
    project, _ = loaded(f"{inputs}rules: [{rules}]", zone="Asia/Tokyo")
    for day in [*(date(2026, 1, n) for n in range(1, 5)), NOW, "2026-01-02", None, 5]:
        both_ways(project, {"d": day})


def test_only_the_rules_that_can_match_are_compiled(indexed_at_once, monkeypatch):
    rules = [
        {"name": f"r{n}", "when": [{"key": "code", "equals": n % 100}, {"expr": "code > 0"}]}
        for n in range(300)
    ]
    read, write = [], steps.RuleWriter._rule
    noted = lambda self, rule, *more: read.append(rule.name) or write(self, rule, *more)  # noqa: E731
    monkeypatch.setattr(steps.RuleWriter, "_rule", noted)
    project, _ = loaded({"rules": rules})
    assert both_ways(project, {"code": Decimal("7.00")}).rules == read == ["r7", "r107", "r207"]


@pytest.mark.parametrize(
    "how", ["hit: first", "hit: unique", "hit: first, optional: true", "hit: collect"]
)
def test_a_table_gives_the_same_compiled(how):
    rng = random.Random(how)
    rows = [
        f"{rng.choice(['a', 'b', '-'])},{rng.choice(['< 3', '[2..5)', '10.00', '> m'])},{rng.choice(['1', '2.50', ''])},r{at}"
        for at in range(5)
    ]
    table = {"rulesets/r/t.csv": "\n".join(["s,n,set.x,set.y", *rows])}
    project, _ = loaded(f"rules: [{{name: r, then: [{{lookup: t.csv, {how}}}]}}]", more=table)
    for s, n, m in itertools.product(
        ["a", "b", "c", None, 1], [0, 2, 3, 10, 7.5, None, "x"], [1, 20]
    ):
        both_ways(project, {"s": s, "n": n, "m": m})


def test_mutants_are_reached_however_often_the_rules_have_run():
    rules = [
        {"name": f"r{n}", "when": {"key": "n", "equals": n}, "then": [{"set": {"x": n}}]}
        for n in range(20)
    ]
    cases = "caseId,n,expected.x\n" + "".join(f"c{n},{n},{n}\n" for n in range(20))
    files = files_of({"rules": rules}, more={"rulesets/r/tests/t.csv": cases})
    survivors = mutate(load_project(files), files, "r", NOW).survivors
    assert not [each for each in survivors if "is removed" in each.message]


def setting(formula):
    return {"rules": [{"name": "a", "then": [{"set": {"x": {"expr": formula}}}]}]}


def test_an_entry_keeps_its_truth_when_a_later_one_reads_it():
    project, _ = loaded(setting("{a: p and q, b: a and r}"))
    assert both_ways(project, {"p": True, "q": True, "r": False}).context["x"]["a"] is True


def test_a_formula_that_gives_a_bad_pattern_is_unknown():
    when = {"key": "s", "matches": {"expr": '"("'}}
    project, _ = loaded({"rules": [{"name": "a", "when": when}]})
    assert "is unknown" in both_ways(project, {"s": "a"}).warnings[0]


def test_a_fault_in_the_formula_of_a_row_leaves_null_where_a_number_was():
    ruleset = """
        inputs: {n: {type: Number, required: true}}
        rules:
          - {name: a, then: [{set: {x: 1}}, {lookup: t.csv, hit: any}]}
          - {name: b, when: {key: x, notEquals: 5}}
    """
    table = "n,set.x\n< 5,{expr: 1 / n}\n< 6,{expr: 1 / n}"
    project, _ = loaded(ruleset, more={"rulesets/r/t.csv": table})
    assert both_ways(project, {"n": 0}).rules == ["a"]


def test_compiling_does_no_work_for_a_part_that_is_never_read(monkeypatch):
    made = []
    monkeypatch.setattr(arithmetic, "range", lambda *ends: made.append(ends) or (), raising=False)
    project, _ = loaded(setting("if n > 1 then count(for i in 1..4000000 return i) else 0"))
    assert both_ways(project, {"n": 0}).context["x"] == 0 and not made


@pytest.mark.parametrize("held", [None, {}, {"b": None}, {"b": {"d": 1}}, {"b": 1}, [], {"b.c": 1}])
def test_a_write_deep_inside_whatever_the_caller_sent(held):
    project, _ = loaded({"rules": [{"name": "a", "then": [{"set": {"a.b.c": 2, "a.e": 3}}]}]})
    assert bool(both_ways(project, {"a": held}).errors) == (held in ({"b": 1}, []))


def test_days_between_instants_go_by_the_wall_clock():
    inputs = {key: {"type": "DateTime"} for key in "ab"}
    project, _ = loaded(setting("days(a, b)") | {"inputs": inputs}, zone="Europe/London")
    early, late = "2026-03-28T12:00:00Z", "2026-03-29T11:00:00Z"
    assert both_ways(project, {"a": early, "b": late}).context["x"] == 1
    assert both_ways(project, {"a": late, "b": early}).context["x"] == -1
    assert both_ways(project, {"a": "2026-03-29T10:59:00Z", "b": early}).context["x"] == 0


def test_a_caller_may_take_to_sending_what_the_rules_write():
    then = [{"set": {"r.x": {"expr": "if r.x = null then 0 else r.x + 1"}}}]
    project, _ = loaded({"rules": [{"name": "a", "then": then}]})
    for given, made in (({}, 0), ({"r": None}, 0), ({"r": {"x": 1}}, 2), ({"r.x": 4}, 5)) * 60:
        assert both_ways(project, given).context["r"] == {"x": made}


def test_threads_share_a_rule_set_and_may_change_what_it_gives():
    then = [{"set": {"a.list": [1], "b": {"expr": "{c: [1, 2], d: n / 3}"}}}, {"lookup": "t.csv"}]
    table = {"rulesets/r/t.csv": 'n,set.e\n-,"{expr: [1, 2]}"'}
    project, _ = loaded({"rules": [{"name": "a", "then": then}]}, more=table)

    def spoil(n):
        found = both_ways(project, {"n": n, "more": [1]}).context
        for each in found["a"]["list"], found["b"]["c"], found["e"], found["more"]:
            each.clear()
        return found["b"]["d"]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(spoil, range(0, 900, 3))) == list(range(300))
    assert both_ways(project, {"n": 1}).context["a"] == {"list": [1]}
