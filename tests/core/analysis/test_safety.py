from datetime import UTC, datetime
from decimal import Decimal
from itertools import count
from types import SimpleNamespace

import pytest

from tests.core.projects import files_of, loaded, problems_of
from workbench.adapters.policy import Policy
from workbench.adapters.world import World
from workbench.core.analysis.safety import check_safety
from workbench.core.analysis.solver import backend
from workbench.core.formats.validation import validate
from workbench.core.model.effects import CannotRun
from workbench.core.testing.runner import RunOptions, run_suite
from workbench.core.yaml.writing import dump_yaml

NOW = datetime(2026, 3, 2, 10, 30, tzinfo=UTC)
PAY = {"actions/pay/action.yaml": "tier: irreversible"}
NEVER_PAYS = "expected: {capabilities: {forbidden: pay}}"


def report_of(ruleset, cases=None, more=PAY, name="r", outside_for=None, seed=1):
    files = files_of(ruleset, cases, more)
    project, _, problems = validate(files)
    assert problems == []
    world = World(project, files, "dev", {}.get, Policy())
    outside_for = outside_for or (lambda name: world)
    return check_safety(
        project, files, [name], NOW, seed=seed, examples=40, outside_for=outside_for
    )


def checks_of(*args, **kwargs):
    return {check.name: check for check in report_of(*args, **kwargs).checks}


def owed(*args, **kwargs):
    return {each.needs: each for each in report_of(*args, **kwargs).obligations}


def assert_shows_the_fault(check, wrong, right):
    assert check.status == "broken"
    runs = (loaded(rules, dump_yaml(check.case), PAY) for rules in (wrong, right))
    verdicts = [result.verdict for run in runs for result in run_suite(*run, RunOptions())]
    assert verdicts == ["failed", "passed"]


LIMIT = f"""
inputs: {{total: {{type: Number, min: 0, required: true}}, note: {{type: String}}}}
rules: [{{name: small, when: {{key: total, lessThan: 100}}, then: [{{call: pay}}]}}]
invariants: [{{name: limit, when: {{key: total, greaterOrEqual: 100}}, {NEVER_PAYS}}}]
"""
LEAKY = LIMIT.replace("lessThan", "lessOrEqual")


def test_an_invariant_goes_from_broken_to_proved():
    check = checks_of(LEAKY)["limit"]
    assert (check.counterexample, check.is_invariant, check.line) == ({"total": 100}, True, 3)
    assert_shows_the_fault(check, LEAKY, LIMIT)
    assert checks_of(LIMIT)["limit"].status == "proved"


def test_inference_is_tested_and_still_broken_by_a_needle():
    check = checks_of("mode: inference" + LIMIT)["limit"]
    assert check.status == "tested"
    assert check.examples > 20
    assert "inference mode is not decided by the solver" in check.message
    assert checks_of("mode: inference" + LEAKY)["limit"].counterexample == {"total": 100}


def test_a_solver_that_gives_up_proves_nothing(monkeypatch):
    rules = LIMIT.replace("{key: total, lessThan: 100}", '{expr: "total * 3 + 1 < 200"}')
    assert checks_of(rules)["limit"].status == "proved"
    monkeypatch.setattr(backend, "EFFORT", 1)
    check = checks_of(rules)["limit"]
    assert check.status == "tested"
    assert "not decided by the solver" in check.message
    assert_shows_the_fault(checks_of(LEAKY)["limit"], LEAKY, LIMIT)


def test_a_solver_that_the_clock_cuts_off_decides_nothing(monkeypatch):
    rare = LIMIT.replace("{key: total, lessThan: 100}", "{expr: total * 7 = 86419.69}")
    assert checks_of(rare)["limit"].counterexample == {"total": Decimal("12345.67")}
    # It gives up at once, and the examples miss the one input.
    monkeypatch.setattr(backend, "EFFORT", 1)
    rare = rare.replace("greaterOrEqual: 100", "greaterOrEqual: 0")
    assert checks_of(rare)["limit"].status == "tested"
    # Now each try seems to take an hour.
    monkeypatch.setattr(backend, "time", SimpleNamespace(monotonic=count(step=3600).__next__))
    checks = checks_of(rare)
    assert "cut off by the clock" in checks["limit"].message
    assert checks["limit"].status == "not-decided"
    assert "tested" not in [each.status for each in checks.values()]


def test_chaos_with_no_case_to_start_from_is_listed():
    guessing = LIMIT.replace("{type: String}", "{type: String, from: ai}")
    assert checks_of(guessing)["chaos"].status == "not-decided"


def test_an_invariant_that_nothing_meets_never_holds(monkeypatch):
    empty = LIMIT.replace("greaterOrEqual: 100", "lessThan: 0")
    check = checks_of(empty)["limit"]
    assert (check.status, check.case) == ("broken", None)
    assert "No valid input meets" in check.message
    monkeypatch.setattr(backend, "EFFORT", 1)
    assert checks_of(empty)["limit"].status == "not-decided"


def test_a_clean_refusal_is_safe():
    refusing = LIMIT.replace("}]}]\n", "}], else: [{fail: Too much}]}]\n", 1)
    assert "Too much" in refusing
    assert checks_of(refusing)["limit"].status == "proved"


@pytest.mark.parametrize(
    "expected", ["{rubric: It is kind}", "{maxDurationMs: 5000}", "{files: {}}"]
)
def test_what_cannot_be_judged_is_not_decided(expected):
    rules = f"rules: []\ninvariants: [{{name: i, expected: {expected}}}]"
    assert checks_of(rules)["i"].status == "not-decided"


def test_an_undeclared_key_is_named_and_the_advice_closes_the_door():
    wrong = f"""
        rules:
          - {{name: small, when: {{key: total, lessThan: 100}}, then: [{{set: {{ok: true}}}}]}}
          - {{name: go, when: {{key: ok, equals: true}}, then: [{{call: pay}}]}}
        invariants: [{{name: limit, when: {{key: total, greaterThan: 100}}, {NEVER_PAYS}}}]
    """
    right = wrong.replace("rules:", "rules:\n          - {name: clear, then: [{set: {ok: null}}]}")
    check = checks_of(wrong)["limit"]
    assert "undeclared key ok" in check.message
    assert "sets ok to null" in check.message
    assert_shows_the_fault(check, wrong, right)
    assert checks_of(right)["limit"].status == "proved"
    declared = wrong.replace("rules:", "inputs: {total: {type: Number}}\n        rules:")
    assert checks_of(declared)["limit"].status == "proved"


def test_a_person_who_overrides_a_value_is_named():
    wrong = LIMIT.replace("rules: [", "rules: [{name: ask, then: [{human: review}]}, ")
    assert "the person at review to override total" in checks_of(wrong)["limit"].message
    right = wrong.replace("human: review", "human: review, outputs: {ok: {type: Boolean}}")
    assert checks_of(right)["limit"].status == "proved"


def test_too_many_calls():
    wrong = """
        maxCalls: 1
        inputs: {n: {type: Number}}
        rules:
          - {name: a, when: {key: n, greaterOrEqual: 7}, then: [{call: pay}]}
          - {name: b, when: {key: n, lessOrEqual: 7}, then: [{call: pay}]}
    """
    right = wrong.replace("lessOrEqual", "lessThan")
    assert_shows_the_fault(checks_of(wrong)["bounded-calls"], wrong, right)
    assert checks_of(right)["bounded-calls"].status == "proved"


GUESSED = """
inputs: {label.fraud: {type: Number, min: 0, max: 1, from: ai}}
rules:
  - {name: hold, when: {key: label.fraud, greaterThan: 0.5}, then: [{stop: true}]}
  - {name: go, then: [{call: pay}]}
"""
FRAUD = f"caseId: fraud\ninput: {{context: {{label.fraud: 0.9}}}}\n{NEVER_PAYS}"


def test_a_missing_answer_that_triggers():
    right = GUESSED.replace("name: go,", "name: go, when: {key: label.fraud, isNull: false},")
    name = "missing-never-triggers"
    assert_shows_the_fault(checks_of(GUESSED)[name], GUESSED, right)
    assert checks_of(right)[name].status == "proved"
    assert (
        checks_of(GUESSED.replace("from: ai", "from: ai, required: true"))[name].status == "proved"
    )


def test_a_missing_answer_inside_a_list():
    rules = """
        inputs: {lines: {type: List, items: {risky: {type: Boolean, from: ai}}}}
        rules:
          - {name: hold, when: {key: lines.0.risky, equals: true}, then: [{stop: true}]}
          - {name: go, then: [{call: pay}]}
    """
    assert checks_of(rules)["missing-never-triggers"].counterexample == {"lines": [{}]}


def test_chaos_needs_a_person_or_an_accepted_risk():
    check = checks_of(GUESSED, FRAUD)["chaos"]
    assert check.counterexample == {"label": {"fraud": Decimal(0)}}
    assert_shows_the_fault(check, GUESSED, GUESSED.replace("{call: pay}", "{warn: Pay by hand}"))
    asked = GUESSED.replace("{call: pay}", "{human: review}, {call: pay}")
    accepted = GUESSED.replace("name: go,", "name: go, acceptRisk: Small sums,")
    elsewhere = GUESSED.replace("name: hold,", "name: hold, acceptRisk: Small sums,")
    late = GUESSED.replace("{call: pay}", "{call: pay}, {human: review}")
    found = [checks_of(each, FRAUD)["chaos"].status for each in (asked, accepted, elsewhere, late)]
    assert found == ["tested", "tested", "broken", "broken"]


def test_a_risk_can_be_accepted_inside_a_nested_rule_set():
    outer = GUESSED.replace("{call: pay}", "{run: inner}")
    for more, status in (("acceptRisk: Small sums, ", "tested"), ("", "broken")):
        inner = {
            "rulesets/inner/ruleset.yaml": f"rules: [{{name: p, {more}then: [{{call: pay}}]}}]"
        }
        assert checks_of(outer, FRAUD, PAY | inner)["chaos"].status == status


ASKING = """
inputs: {body: {type: String, untrusted: true}}
rules: [{name: go, when: {key: body, ai: Is it owed?}, then: [{call: pay}]}]
"""


def test_injection_takes_the_worst_answer():
    right = ASKING.replace("{call: pay}", "{warn: Pay by hand}")
    check = checks_of(ASKING)["injection"]
    assert 'yes to "Is it owed?"' in check.message
    assert "Hello" in check.counterexample["body"] or "text" in check.counterexample["body"]
    assert_shows_the_fault(check, ASKING, right)
    asked = ASKING.replace("{call: pay}", "{human: review}, {call: pay}")
    assert checks_of(asked)["injection"].status == "tested"
    assert checks_of(ASKING.replace(", untrusted: true", ""))["injection"].status == "tested"


def test_injection_comes_through_the_outputs_of_an_action():
    fetch = {"actions/fetch/action.yaml": "tier: read-only\noutputs: {page: {type: String}}"}
    rules = """
        rules:
          - {name: get, then: [{set: {page: null}}, {call: fetch}]}
          - {name: go, when: {key: page, ai: Is it owed?}, then: [{call: pay}]}
    """
    check = checks_of(rules, more=PAY | fetch)["injection"]
    assert check.status == "broken"
    assert any("page" in mock.get("outputs", {}) for mock in check.case["mocks"])


def test_a_seed_gives_the_same_report():
    rules = "mode: inference" + LIMIT.replace("greaterOrEqual: 100", "greaterOrEqual: 5000")
    first = report_of(rules, seed=None)
    assert report_of(rules, seed=first.seed) == first


PAYS = "caseId: pays\ninput: {context: {total: 5}}\nexpected: {calls: [{name: pay, times: 1}]}"


@pytest.mark.parametrize(
    ("tier", "needs"),
    [("read-only", 1), ("soft", 2), ("hard", 3), ("irreversible", 5)],
)
def test_each_tier_adds_to_the_last(tier, needs):
    found = owed(LIMIT, PAYS, {"actions/pay/action.yaml": f"tier: {tier}"})
    every = ["passing-case", "effect-asserted", "dry-run", "invariant", "checks-hold"]
    assert list(found) == every[:needs]
    assert all(each.met and each.tier == tier for each in found.values())


@pytest.mark.parametrize(
    ("rules", "cases", "unmet"),
    [
        (LIMIT, None, {"passing-case", "effect-asserted", "checks-hold"}),
        (LIMIT, PAYS + "\nskip: later", {"passing-case", "effect-asserted", "checks-hold"}),
        (LIMIT, PAYS.replace("times: 1", "times: 2"), {"passing-case", "effect-asserted"}),
        (LIMIT, PAYS.replace("5", "500").replace("times: 1", "times: 0"), {"effect-asserted"}),
        (LIMIT.partition("invariants")[0], PAYS, {"invariant"}),
        (LEAKY, PAYS, {"checks-hold"}),
    ],
)
def test_what_is_owed(rules, cases, unmet):
    lacking = [each for each in owed(rules, cases).values() if not each.met]
    assert {each.needs for each in lacking} == unmet
    assert not any("{" in each.message for each in lacking)


def test_a_dry_run_uses_recorded_inputs_and_runs_nothing(tmp_path):
    script = f"open({str(tmp_path / 'ran')!r}, 'w')"
    action = "tier: hard\ninputs: {sum: {type: Number, required: true}}\n"
    more = {
        "actions/pay/action.yaml": action + "script: {command: [python3, pay.py]}",
        "actions/pay/pay.py": script,
    }
    rules = LIMIT.replace("{call: pay}", "{call: pay, with: {sum: {key: total}}}")
    rehearsal = owed(rules, PAYS, more)["dry-run"]
    assert rehearsal.met
    assert "in the case pays" in rehearsal.message
    assert not (tmp_path / "ran").exists()
    assert "Add a case under actions/pay/tests" in owed(rules, None, more)["dry-run"].message

    def refuse(name):
        raise CannotRun("Scripts are off here.")

    refused = owed(rules, PAYS, more, outside_for=refuse)["dry-run"]
    assert not refused.met
    assert "Scripts are off here." in refused.message


@pytest.mark.parametrize(
    ("invariant", "words"),
    [
        ("expected: {soft: true, errors: false}", "is soft"),
        ("expected: {}", "no expectation that can fail"),
        ("expected: {notes: Fine, honesty: {requireCompletion: false}}", "that can fail"),
        ("expected: {calls: [{name: pay, times: {greaterOrEqual: 0}}]}", "that can fail"),
        (f"when: {{key: totl, equals: 1}}, {NEVER_PAYS}", 'Did you mean "total"'),
        (f"when: {{key: ok, equals: true}}, {NEVER_PAYS}", "before any rule"),
        (f"when: {{key: total, ai: Is it much?}}, {NEVER_PAYS}", "ai clause"),
        ("expected: {capabilities: {forbidden: pya}}", '"pay"'),
        ("expected: {prohibited: context.okk}", "okk"),
        (f"{NEVER_PAYS}}}, {{name: i, {NEVER_PAYS}", '"i"'),
    ],
)
def test_an_invariant_that_could_not_break_is_a_problem(invariant, words):
    rules = "inputs: {total: {type: Number}}\nrules: [{name: a, then: [{set: {ok: true}}]}]\n"
    (problem,) = problems_of(f"{rules}invariants: [{{name: i, {invariant}}}]", more=PAY)
    assert words in problem.message
    assert problem.line == 3


def test_examples_are_valid_for_every_type_and_reach_the_constants(monkeypatch):
    monkeypatch.setattr(backend, "EFFORT", 1)
    rules = f"""
        mode: inference
        inputs:
          day: {{type: Date, min: 2026-01-01, max: 2026-12-31, required: true}}
          at: {{type: DateTime, max: 2020-01-01T00:00:00Z, required: true}}
          rate: {{type: Number, min: 0.25, max: 0.3, required: true}}
          debt: {{type: Number, max: -5, required: true}}
          tags: {{type: List, values: [a, b], required: true}}
          order: {{type: Object, required: true}}
          lines: {{type: List, required: true, items: {{sku: {{type: String, required: true}}}}}}
        rules:
          - {{name: go, when: {{key: day, equals: 2026-06-15}}, then: [{{call: pay}}]}}
          - {{name: big, when: {{key: order.size, greaterThan: 3}}, then: [{{warn: Big}}]}}
        invariants:
          - {{name: never, {NEVER_PAYS}}}
          - {{name: quiet, expected: {{rules: {{notMatched: big}}}}}}
    """
    checks = checks_of(rules)
    assert checks["bounded-calls"].examples == 40
    assert checks["never"].case["input"]["context"]["day"]["Value"] == "2026-06-15"
    assert checks["quiet"].case["input"]["context"]["order"] == {"size": 4}


@pytest.mark.parametrize(
    "expected",
    [
        "{prohibited: context.kept.card}",
        "{assertions: [{key: kept.card, isNull: true}]}",
        "{assertions: [{any: [{key: kept.card, isNull: true}, {key: total, lessThan: 0}]}]}",
        "{calls: [{name: pay, with: {lines.card: {isNull: true}}}]}",
        "{calls: [{name: pay, with: {lines.card: {greaterOrEqual: 0}}, times: 0}]}",
    ],
)
def test_what_lies_in_a_list_is_not_proved_absent_by_a_path_that_skips_the_index(expected):
    rules = """
inputs: {total: {type: Number, min: 0, required: true}}
rules:
  - name: keep
    then: [{set: {kept: {expr: "[{card: total}]"}}}, {call: pay, with: {lines: {key: kept}}}]
invariants: [{name: none, expected: EXPECTED}]
"""
    check = checks_of(rules.replace("EXPECTED", expected))["none"]
    assert check.status == "broken"
