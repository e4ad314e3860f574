from datetime import UTC, datetime

import pytest

from tests.core.projects import CASES, PAY, files_of
from workbench.core.analysis.generating import generate
from workbench.core.analysis.mutants.changes import source_edits
from workbench.core.analysis.mutants.killing import MutationRun, kills, run_offline
from workbench.core.analysis.mutation import mutate
from workbench.core.analysis.solver import backend
from workbench.core.formats.loading import load_project
from workbench.core.model.problems import ProblemsError
from workbench.core.yaml.writing import dump_yaml

NOW = datetime(2026, 3, 1, tzinfo=UTC)
FREE = """
    inputs: {total: {type: Number, required: true}}
    rules:
      - {name: free, when: {key: total, greaterOrEqual: 50}, then: [{set: {fee: 0}}]}
"""
SIXTY = "caseId: c\ninput: {context: {total: 60}}\nexpected: {assertions: [{key: fee, equals: %s}]}"
EVERYTHING = """
    inputs: {total: {type: Number, min: 0, required: true}, note: {type: String}}
    rules:
      - name: rate
        then: [{lookup: rates.csv}, {set: {due: {expr: total + fee}}}]
      - {name: sale, effective: 2026-01-01, expires: 2026-02-01, then: [{set: {due: 1}}]}
      - {name: rude, when: {key: note, ai: Is it rude?}, then: [{warn: Rude}]}
      - {name: absurd, when: {key: total, greaterThan: 9000}, then: [{fail: Too much}]}
      - name: pay
        when: {condition: large}
        then: [{human: review}, {do: settle}]
        else: [{append: {flags: small}}]
"""
SHARED = PAY | {
    "rulesets/r/rates.csv": "total,set.fee\n< 20,5\n[10..100],2\n-,0\n",
    "conditions.yaml": "large: {expr: due > 100 and total != 500}",
    "action-sets.yaml": "settle: [{call: pay, with: {amount: {key: due}}}, {set: {paid: true}}]",
}


def on(analysis, files):
    return analysis(load_project(files), files, "r", NOW)


@pytest.fixture(scope="module")
def generated():
    files = files_of(EVERYTHING, more=SHARED)
    cases = [each.case for each in on(generate, files)]
    return cases, files | {CASES: "---\n".join(map(dump_yaml, cases)).encode()}


def test_a_survivor_is_told_in_words_with_an_input_that_shows_it():
    report = on(mutate, files_of(FREE, SIXTY % 0))
    (boundary,) = (each for each in report.survivors if each.kind == "boundary")
    assert boundary.message == (
        'No test notices if the rule "free" checks that total is more than 50, '
        "instead of that total is at least 50."
    )
    assert (boundary.line, boundary.witness.context) == (3, {"total": 50})
    assert (report.total, report.killed, report.notes) == (7, 3, ())


def test_a_failing_case_kills_nothing():
    report = on(mutate, files_of(FREE, SIXTY % 9))
    assert (report.killed, len(report.survivors)) == (0, 7)
    assert report.notes[0].startswith("No case of r passes")


def test_a_change_that_no_input_shows_is_not_counted():
    ruleset = FREE.replace("required: true", "required: true, min: 55")
    report = on(mutate, files_of(ruleset, SIXTY % 0))
    assert (report.total, report.equivalent, report.survivors) == (3, 4, ())


def test_once_the_budget_is_spent_the_solver_answers_only_what_is_easy(monkeypatch):
    hard = """
        inputs: {a: {type: Number, required: true}, b: {type: Number, required: true}}
        rules:
          - name: cubes
            when: {expr: "floor(a) * floor(a) * floor(a) + floor(b) * floor(b) * floor(b) = 33"}
            then: [{set: {rare: 1}}]
          - {name: dead, when: {expr: a > 5 and a < 2}, then: [{set: {odd: 1}}]}
    """
    efforts, allow = [], backend.Budget.allow
    monkeypatch.setattr(backend, "EFFORT", 200_000)
    monkeypatch.setattr("workbench.core.analysis.mutants.killing.HARD_QUESTIONS", 1)
    monkeypatch.setattr("workbench.core.analysis.solver.outcomes._HARD_QUESTIONS", 0)
    monkeypatch.setattr(
        backend.Budget, "allow", lambda *given: efforts.append(allow(*given)) or efforts[-1]
    )
    report = on(mutate, files_of(hard))
    assert efforts.count(backend.EFFORT) == 1
    assert "only a quick try" in report.notes[-1]
    assert 'No test notices if the rule "cubes" is removed.' in [
        s.message for s in report.survivors
    ]
    assert not any(s.rule == "dead" and s.kind == "dropped-rule" for s in report.survivors)


def test_a_case_that_needs_a_live_model_is_left_out():
    case = "caseId: c\nallowLiveAi: true\ninput: {context: {x: a}}\nexpected: {warnings: true}"
    ruleset = "rules: [{name: a, when: {key: x, ai: Odd?}, then: [{warn: Odd}]}]"
    more = {"project.yaml": "format: 1\nname: p\nai: m\nconnections: {m: {type: openai, model: m}}"}
    report = on(mutate, files_of(ruleset, case, more))
    assert report.killed == 0
    assert "1 case left out" in report.notes[0]


def test_problems_stop_it():
    with pytest.raises(ProblemsError):
        on(mutate, files_of(FREE, "caseId: c\nexpect: {}"))


def test_expressions_change_one_token_or_lose_one_part():
    edits = {new for _, new in source_edits('a.0 > 1.5 and not(b = "x or y")')}
    assert edits >= {"a.0 > 1.5", 'not(b = "x or y")', 'a.0 > 1.6 and not(b = "x or y")'}
    assert not any("a.1" in each or "x and y" in each for each in edits)


def test_generated_cases_kill_every_kind_of_mutant(generated):
    cases, files = generated
    before, after = on(mutate, files_of(EVERYTHING, more=SHARED)), on(mutate, files)
    assert {each.file.rpartition("/")[2] for each in before.survivors} == {
        *("ruleset.yaml", "rates.csv", "conditions.yaml", "action-sets.yaml")
    }
    assert (after.survivors, after.notes) == ((), ())
    assert after.coverage[0].rules_matched == after.coverage[0].rules
    assert len(cases) < len(before.survivors) / 2
    assert on(generate, files) == []


def test_a_window_gets_a_pair_at_each_end(generated):
    sides = {c["caseId"]: c for c in generated[0] if c["caseId"].startswith("sale-")}
    for name, moment, outcome in [
        ("before-start", "2025-12-31T23:59:59", "notMatched"),
        ("at-start", "2026-01-01T00:00:00", "matched"),
        ("before-end", "2026-01-31T23:59:59", "matched"),
        ("at-end", "2026-02-01T00:00:00", "notMatched"),
    ]:
        assert sides[f"sale-{name}"]["asOf"].startswith(moment)
        assert sides[f"sale-{name}"]["expected"]["rules"] == {outcome: ["sale"]}


def test_no_case_that_is_passed_over_could_have_killed(generated):
    files = generated[1]
    project = load_project(files)
    mutating = MutationRun(project, files, project.rulesets["r"], NOW)
    passed_over = 0
    for mutant in mutating.mutants:
        shared = mutant.build()
        fresh = shared.varied()  # compiled from nothing
        for ran in mutating.passing:
            is_kill = kills(ran.case, run_offline(fresh, ran.case))
            if any(each is ran for each in mutating.reaching[mutant]):
                assert kills(ran.case, run_offline(shared, ran.case)) is is_kill, mutant.change
            else:
                passed_over += 1
                assert not is_kill, mutant.change
    assert passed_over > 100
