"""The analyses keep to whole numbers, declared items and assumptions, and stay near the cases."""

import itertools
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from tests.core.projects import files_of
from workbench.core.analysis.generating import generate
from workbench.core.analysis.mutation import mutate
from workbench.core.analysis.safety import check_safety
from workbench.core.analysis.scenarios import Scenario, play, valid_input
from workbench.core.analysis.solver import Prover, Stance
from workbench.core.analysis.verify import verify
from workbench.core.formats.loading import load_project
from workbench.core.model.problems import ProblemsError

NOW = datetime(2026, 6, 1, tzinfo=UTC)
RANGE = """
inputs:
  low: {type: Number, required: true}
  high: {type: Number, required: true}
  code: {type: String, required: true}
rules:
  - {name: width, then: [set: {width: {expr: high - low}}]}
  - {name: upside-down, when: {key: width, lessThan: 0}, then: [set: {odd: true}]}
invariants: [{name: never-odd, expected: {prohibited: [context.odd]}}]
"""
LOAN = """
inputs:
  born: {type: Date, required: true}
  appliedOn: {type: Date, required: true}
  since: {type: Date}
  income: {type: Number, min: 0, required: true}
  children: {type: Number, min: 0, max: 12, required: true}
  job: {type: String, values: [clerk, none], required: true}
rules:
  - {name: start, then: [set: {left: {expr: income - 210 * children}}]}
  - {name: young, when: {expr: "years(born, appliedOn) < 18"}, then: [set: {band: young}]}
  - {name: poor, when: {key: left, lessThan: 1000}, then: [set: {band: poor}]}
  - {name: new, when: {expr: "days(since, appliedOn) < 90"}, then: [set: {probation: true}]}
invariants: [{name: no-band, expected: {assertions: [{key: left, lessThan: 70000}]}}]
"""
USUAL = {
    "born": date(1985, 4, 12),
    "appliedOn": date(2026, 6, 1),
    "since": date(2019, 1, 1),
    "income": 48000,
    "children": 1,
    "job": "clerk",
}
CASE = {"caseId": "usual", "input": {"context": USUAL}, "expected": {"errors": False}}


def opened(*args, **kwargs):
    files = files_of(*args, **kwargs)
    project = load_project(files)
    assert project.problems == ()
    return project, files


def found(*args, **kwargs):
    report = verify(*opened(*args, **kwargs), ["r"], NOW)
    return {each.code: each for each in report.findings if each.code != "untested"}


def checked(*args, **kwargs):
    project, files = opened(*args, **kwargs)
    report = check_safety(
        project, files, ["r"], NOW, seed=1, examples=40, outside_for=lambda _: None
    )
    return {each.name: each for each in report.checks}


def changes(given):
    project, _ = opened(LOAN)
    context = valid_input(project, project.rulesets["r"], given)
    return {key: context.get(key) for key in USUAL | context if context.get(key) != USUAL.get(key)}


@pytest.mark.parametrize(("kind", "codes"), [("Number", {"table-gap"}), ("Integer", set())])
def test_whole_numbers_leave_no_gap_between_neighbours(kind, codes):
    ruleset = f"""
    inputs: {{n: {{type: {kind}, min: 1, max: 10, required: true}}}}
    rules: [{{name: a, then: [lookup: t.csv]}}]
    """
    table = {"rulesets/r/t.csv": "n,set.x\n[1..5],a\n[6..10],b\n"}
    assert found(ruleset, more=table).keys() == codes


DECLARATIONS = [
    "{type: Integer, min: 0}",
    "{type: List, items: {type: Integer, min: 0}}",
    "{type: List, items: {type: Number, values: [0.5, 2], required: false}}",
    "{type: List, items: String}",
]
VALUES = [
    None,
    2,
    0.5,
    -1,
    "2",
    [],
    [2],
    [0.5],
    [-1],
    ["2"],
    [None],
    [2, 2, 2, 0.5],
    [2, 2, 2, "2"],
]
TESTS = [
    "x = 0.5",
    "x = 2",
    "count(x) = 1 and sum(x) = 0.5",
    "2 in x",
    '"2" in x',
    "x[4] = 2",
    "some i in x satisfies i = null",
]


@pytest.mark.parametrize("is_nested", [False, True])
@pytest.mark.parametrize("declaration", DECLARATIONS)
@pytest.mark.parametrize("assume", ["[]", "'x != 2'", "'sum(x) > 1'"])
def test_the_solver_calls_nothing_impossible_that_the_engine_does(declaration, assume, is_nested):
    rules = ", ".join(f"{{name: t{at}, when: {{expr: '{t}'}}}}" for at, t in enumerate(TESTS))
    ruleset = f"inputs: {{x: {declaration}}}\nassume: {assume}\nrules: [{rules}]"
    more = {"rulesets/inner/ruleset.yaml": ruleset} if is_nested else {}
    project, _ = opened("rules: [{name: a, then: [run: inner]}]" if more else ruleset, more=more)
    top, own = project.rulesets["r"], project.rulesets["inner" if more else "r"]
    prover = Prover(project, top, Stance.PROOF, NOW)
    seen = (play(project, top, Scenario({"x": each}, NOW)).rules for each in VALUES)
    fired = {name.removeprefix("inner/") for name in itertools.chain(*seen)}
    dead = {rule.name for rule in own.rules if prover.never_fires(own.file, rule)}
    assert not dead & fired
    if "Integer" in declaration and not (is_nested and "List" in declaration):
        assert ("t2" if "List" in declaration else "t0") in dead


def test_a_proof_rests_on_the_assumptions_and_says_so():
    assert checked(RANGE)["never-odd"].status == "broken"
    checks = checked(RANGE + "assume: [{name: ordered, that: low <= high}]")
    assert checks["assumptions"].status == checks["never-odd"].status == "proved"
    assert checks["never-odd"].message.endswith('That rests on its assumptions: "ordered".')


def test_an_assumption_that_is_unknown_rules_nothing_out():
    optional = RANGE.replace("code: {type: String, required: true}", "code: {type: String}")
    check = checked(optional + """assume: 'code = "a" or low <= high'""")["never-odd"]
    assert check.status == "broken"
    check = checked(optional + """assume: 'code != code or low <= high'""")["never-odd"]
    assert (check.status, check.counterexample.get("code")) == ("broken", None)


def test_verify_and_mutation_assume_them():
    ruleset = RANGE + "assume: low <= high"
    assert found(ruleset)["never-fires"].subject == "upside-down"
    report = mutate(*opened(ruleset), "r", NOW)
    witnesses = [each.witness.context for each in report.survivors]
    assert witnesses
    assert all(each["low"] <= each["high"] for each in witnesses)
    assert any("rests on its assumptions" in note for note in report.notes)


def test_assumptions_that_no_input_meets_prove_nothing():
    ruleset = RANGE + "assume: [low < high, high < low]"
    assert found(ruleset)["impossible-assumptions"].severity == "error"
    checks = checked(ruleset)
    assert (checks["assumptions"].status, checks["never-odd"].status) == ("broken", "not-decided")
    for analysis in mutate, generate:
        with pytest.raises(ProblemsError, match="No input meets the assumptions"):
            analysis(*opened(ruleset), "r", NOW)


def test_nor_do_those_that_no_input_is_known_to_meet():
    ruleset = RANGE + 'assume: [low <= high, {key: code, matches: "^a$b"}]'
    checks = checked(ruleset)
    assert checks["assumptions"].status == checks["never-odd"].status == "not-decided"
    report = verify(*opened(ruleset), ["r"], NOW)
    assert "assume" in [each.subject for each in report.unchecked]
    assert not report.errors
    assert mutate(*opened(ruleset), "r", NOW).equivalent == 0


def test_examples_meet_a_narrow_assumption():
    ruleset = RANGE + "mode: inference\nassume: high = low + 12345.678"
    check = checked(ruleset)["never-odd"]
    assert (check.status, check.examples >= 30) == ("tested", True)


def test_generated_cases_change_one_key_of_a_case_by_little():
    cases = generate(*opened(LOAN, CASE), "r", NOW)
    changed = {each.case["caseId"]: changes(each.case["input"]["context"]) for each in cases}
    assert changed["young-matches"] == {"born": date(2008, 6, 2)}
    assert changed["poor-matches"] in ({"income": 1000}, {"income": 1200})
    assert changed["new-matches"] == {"since": date(2026, 3, 4)}
    for each in changed.values():
        assert len(each) <= 2
        assert all(value % 1 == 0 for value in each.values() if type(value) is Decimal)
        assert (USUAL | each)["born"] < (USUAL | each)["appliedOn"]


def test_so_do_the_witnesses_of_verify_safety_and_mutation():
    conflict = found(LOAN, CASE)["conflicting-writes"].witness
    assert changes(conflict.context) == {"born": date(2008, 6, 2), "income": 1000}
    assert changes(checked(LOAN, CASE)["no-band"].counterexample) == {"income": 71000}
    survivors = mutate(*opened(LOAN, CASE), "r", NOW).survivors
    assert max(len(changes(each.witness.context)) for each in survivors) <= 2


def test_without_cases_dates_are_recent():
    for each in generate(*opened(LOAN), "r", NOW):
        project, _ = opened(LOAN)
        given = valid_input(project, project.rulesets["r"], each.case["input"]["context"])
        assert 1920 < given["born"].year < 2040
        assert 1920 < given["appliedOn"].year < 2040


def test_without_cases_numbers_are_round():
    ruleset = """
    inputs: {n: {type: Number, required: true}}
    rules: [{name: a, when: {expr: n > 1234.5 and n < 2345}, then: [set: {x: 1}]}]
    """
    assert generate(*opened(ruleset), "r", NOW)[0].case["input"]["context"] == {"n": 2000}
