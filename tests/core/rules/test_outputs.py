"""A rule set's declared outputs: checked by the engine, followed by the solver, and given back."""

from collections import Counter
from datetime import date
from decimal import Decimal

import pytest
from msgspec.structs import replace

from tests.core.analysis.small_worlds import NOW, SmallWorld
from tests.core.analysis.test_solver_properties import only_declared, valid_runs
from tests.core.analysis.test_verify import findings
from tests.core.assistants.assistants import talk
from tests.core.projects import RULESET, files_of, loaded, observe, problems_of, result_of
from workbench import load
from workbench.core.analysis.scenarios import play
from workbench.core.analysis.solver import Prover, SearchOutcome, Stance
from workbench.core.formats.loading import load_project
from workbench.core.language.keys import overlap, read

CHECK = {"actions/check/action.yaml": "tier: read-only\noutputs: {fraud: {type: Boolean}}"}


def giving(declaration, value, then="", mode="sequential"):
    return f"""
        mode: {mode}
        inputs: {{n: {{type: Number}}}}
        outputs: {{x: {declaration}}}
        rules: [{{name: a, then: [{{set: {{x: {value}, working: 1}}}}, {then}]}}]
    """


@pytest.mark.parametrize("mode", ["sequential", "inference"])
@pytest.mark.parametrize("then", ["", "{stop: true}"])
@pytest.mark.parametrize(
    ("declaration", "value", "error"),
    [
        ("{type: Number, required: true}", "null", "x is required, but it is missing"),
        ("{type: Number, min: 0}", "-1", "x: -1 is below the minimum of 0"),
        ("{type: Number, max: 5}", "5.01", "x: 5.01 is above the maximum of 5"),
        ("{type: Integer}", "1.5", "x: 1.5 is not a whole number"),
        ("{type: Number}", "true", "x: true is not a number"),
        ("{type: String, values: [a]}", "b", 'x: "b" is not one of "a"'),
        ("{type: List, values: [a]}", "[a, b]", 'x: "b" is not one of "a"'),
        ("{type: List, items: Number}", "[true]", "x.0: true is not a number"),
        ("{type: Number, min: 0, max: 5, required: true}", "5", None),
        ("{type: String, values: [a]}", "null", None),
    ],
)
def test_a_run_fails_if_an_output_breaks_its_declaration(declaration, value, error, then, mode):
    errors = observe(giving(declaration, value, then, mode)).errors
    assert len(errors) == bool(error)
    assert all(each.startswith(f"The output {error}") for each in errors)


def test_a_run_that_failed_is_not_blamed_for_its_outputs_too():
    rules = giving("{type: Number, required: true}", "null", "{fail: closed}")
    assert observe(rules).errors == ["closed"]


def test_an_output_is_converted_to_its_type():
    assert observe(giving("{type: Date}", "'2026-01-31'")).context["x"] == date(2026, 1, 31)


def test_a_nested_rule_set_keeps_to_its_outputs():
    more = {"rulesets/inner/ruleset.yaml": giving("{type: Number, min: 0}", "-1")}
    observed = observe("rules: [{name: a, then: [{run: inner}, {set: {x: 1}}]}]", more=more)
    assert observed.errors == ["inner's output x: -1 is below the minimum of 0."]


def test_a_caller_gets_each_output_and_nothing_else(tmp_path):
    rules = """
        outputs: {offer.rate: {type: Number}, note: {type: String}}
        rules:
          - {name: a, then: [{set: {offer.rate: 2, offer.margin: 1, score: 7}}]}
          - {name: b, when: {key: score, equals: 0}, then: [{set: {note: low}}]}
    """
    for path, data in files_of(rules).items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes(data)
    ruleset = load(tmp_path).ruleset("r")
    assert ruleset.outputs(ruleset.evaluate({"n": 1})) == {"offer": {"rate": 2}, "note": None}


def test_an_assistant_is_told_only_the_outputs():
    case = "mocks: [{model: [{call: r}, {reply: Done}]}]\nexpected: {contains: Done}"
    result = talk(case, more={RULESET: giving("{type: Number}", "3")})
    assert result.observed.calls[0].outputs == {"x": Decimal(3)}


@pytest.mark.parametrize(
    ("outputs", "said"),
    [
        ("decison: {type: String}", 'supplies the output "decison". Did you mean "decision"?'),
        ("decision.0: {type: String}", "Declare the whole list"),
        ("decision: {type: String, secret: true}", "cannot be secret"),
    ],
)
def test_an_output_that_cannot_be_is_a_problem_on_its_line(outputs, said):
    rules = f"rules: [{{name: a, then: [{{set: {{decision: go}}}}]}}]\noutputs:\n  {outputs}"
    (problem,) = problems_of(rules)
    assert f"{RULESET}:3" in str(problem) and said in str(problem)


def test_a_caller_cannot_send_an_output_that_a_person_is_to_give():
    rules = """
        inputs: {n: {type: Number}}
        outputs: {approved: {type: Boolean}}
        rules: [{name: a, when: {key: n, greaterThan: 5}, then: [{human: boss}]}]
    """
    assert "approved is not declared" in observe(rules, "{n: 1, approved: true}").errors[0]


def test_an_output_that_only_a_stub_left_missing_is_no_evidence_of_an_error():
    rules = "outputs: {fraud: {type: Boolean, required: true}}\nrules: [{name: a, then: [{call: check}]}]"
    result = result_of(rules, "expected: {errors: true}", more=CHECK)
    assert (result.verdict, result.missing_mock["action"]) == ("incomplete", "check")


def deciding(below):
    return f"""
        inputs: {{n: {{type: Number, required: true}}}}
        outputs:
          decision: {{type: String, values: [go, wait], required: true}}
          n: {{type: Number}}
        rules:
          - {{name: a, when: {{key: n, greaterThan: 5}}, then: [{{set: {{decision: go}}}}, {{stop: true}}]}}
          - {{name: b, when: {{key: n, {below}: 5}}, then: [{{set: {{decision: wait}}}}]}}
    """


def test_verify_finds_the_input_that_gets_no_decision():
    (found,) = findings("bad-output", deciding("lessThan"))
    assert (found.subject, found.line, found.severity) == ("decision", 3, "error")
    assert found.witness.context == {"n": 5}
    assert findings("bad-output", deciding("lessOrEqual")) == []


def test_a_mutant_that_only_an_output_check_tells_apart_is_not_equivalent():
    project, _ = loaded(giving("{type: String}", "'1'"))
    mutant, _ = loaded(giving("{type: String}", "true"))
    prover = Prover(project, project.rulesets["r"], Stance.TEST, NOW)
    assert prover.telling_apart(mutant, lambda scenario: True).outcome is SearchOutcome.FOUND


OUTPUTS = [
    {"type": "Number", "min": 0},
    {"type": "Number", "required": True},
    {"type": "String", "values": ["a", "b", "10"]},
    {"type": "String"},
    {"type": "Boolean"},
    {"type": "List"},
]


def test_the_solver_calls_no_bad_output_impossible_that_the_engine_shows():
    seen = Counter()
    for seed in range(300, 330):
        world = SmallWorld(seed)
        written = sorted(world.project.reach("r").writes)
        chosen = world.random.sample(written, min(2, len(written)))
        world.rulesets["r"]["outputs"] = {key: world.random.choice(OUTPUTS) for key in chosen}
        project = world.project = load_project(world.files())
        ruleset = world.ruleset_ = project.rulesets["r"]
        if project.problems or project.reach("r").humans:
            continue
        own = [key for key in chosen if not any(overlap(key, each) for each in ruleset.inputs)]
        errors = []
        for scenario, _ in valid_runs(world, 40):
            given = only_declared(scenario.context, ruleset)
            if all(read(given, key) is None for key in own):
                scenario = replace(scenario, context=given, as_of=NOW)
                observed = play(project, ruleset, scenario)
                assert observed.errors == play(project, ruleset, scenario, trace=True).errors
                errors += observed.errors
        prover = Prover(project, ruleset, Stance.TEST, NOW, is_rough=True)
        for key in chosen:
            outcome = prover.bad_output(key, lambda scenario: True).outcome
            is_shown = any(
                e.startswith((f"The output {key}:", f"The output {key} ")) for e in errors
            )
            assert not (is_shown and outcome is SearchOutcome.IMPOSSIBLE), (seed, key)
            seen[outcome, is_shown] += 1
    assert min(seen[SearchOutcome.IMPOSSIBLE, False], seen[SearchOutcome.FOUND, True]) >= 3, seen
