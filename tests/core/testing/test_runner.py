import pytest

from tests.core.projects import PAY, files_of, loaded, result_of, results_of
from workbench.core.formats.validation import validate
from workbench.core.model.results import Counts, RunReport, RunStatus, Verdict
from workbench.core.testing import chatting
from workbench.core.testing.runner import RunOptions, run_case, run_suite

RULES = "rules: [{name: big, when: {key: x, greaterThan: 1}, then: [{set: {y: 1}}], else: [{set: {y: 0}}]}]"
THREE = "\n---\n".join(
    f"caseId: c{n}\nexpected: {{errors: {errors}}}"
    for n, errors in enumerate(["false", "true", "false"])
)


def test_fail_fast_and_cancelling_skip_the_rest_with_the_reason():
    results = results_of(RULES, THREE, options=RunOptions(fail_fast=True))
    assert [result.verdict for result in results] == ["passed", "failed", "skipped"]
    assert "after c1" in results[2].message
    asked = iter([False, True])
    results = list(run_suite(*loaded(RULES, THREE), RunOptions(), lambda: next(asked)))
    assert [result.message for result in results[1:]] == ["the run was cancelled"] * 2


def test_an_automation_with_problems_cannot_run():
    project, (case,), _ = validate(
        files_of("rules: [{name: a, wen: 1}]", "{caseId: c, expected: {errors: false}}")
    )
    assert run_case(project, case, RunOptions()).verdict == "error"


def test_any_step_that_fails_fails_the_case():
    result = result_of(RULES, "steps: [{expected: {errors: true}}, {expected: {errors: false}}]")
    assert [(row.expectation, row.status) for row in result.rows] == [
        ("steps[0].errors", "fail"),
        ("steps[1].errors", "pass"),
    ]
    assert (result.verdict, len(result.earlier)) == ("failed", 1)


@pytest.mark.parametrize(
    ("repeat", "rounds", "draws", "verdict", "passed"),
    [
        ("", 3, "PFP", "failed", 2),
        ("repeat: {times: 3, mustPass: 2}", None, "PFP", "passed", 2),
        ("repeat: {times: 3, mustPass: 2}", None, "PFF", "failed", 1),
        ("repeat: {times: 3, mustPass: 2}", None, "PEP", "error", 2),
        ("repeat: {times: 2, mustPass: 1}", 2, "PPFF", "failed", 2),
    ],
)
def test_repeats_take_the_worst_verdict_unless_the_case_tolerates_it(
    monkeypatch, repeat, rounds, draws, verdict, passed
):
    monkeypatch.setattr("workbench.core.testing.tokens.fresh_token", iter(draws).__next__)
    rules = "rules: [{name: r, when: {key: x, equals: E}, then: [{human: nobody}]}]"
    case = (
        repeat
        + "\ninput: {context: {x: '{{unique}}'}}\nexpected: {assertions: [{key: x, equals: P}]}"
    )
    result = result_of(rules, case, options=RunOptions(repeat=rounds))
    assert (result.verdict, result.repeats.passed, result.repeats.times) == (
        verdict,
        passed,
        len(draws),
    )


def test_a_crash_in_one_case_is_its_error_and_spares_the_others(monkeypatch):
    real, crashes = chatting.execute_step, iter([True, False, False])
    monkeypatch.setattr(
        chatting, "execute_step", lambda *args: 1 / 0 if next(crashes) else real(*args)
    )
    assert [result.verdict for result in results_of(RULES, THREE)] == ["error", "failed", "passed"]


@pytest.mark.parametrize("verdict", Verdict)
def test_a_run_is_green_only_if_it_finished_has_a_case_and_all_passed(verdict):
    counts = Counts.of([Verdict.PASSED, verdict])
    assert RunReport("", RunStatus.FINISHED, "", counts, []).green is (verdict is Verdict.PASSED)
    assert not RunReport("", RunStatus.INTERRUPTED, "", counts, []).green
    assert not Counts.of([]).green


def test_a_mock_that_the_case_wrote_and_no_step_used_is_a_warning():
    rules = "rules: [{name: r, when: {key: x, equals: 1}, then: [{call: pay, with: {amount: 1}}]}]"
    case = """
        mocks:
          - {action: pay, when: {key: amount, equals: 9}, error: declined}
          - {action: pay, outputs: {receipt: a}}
        steps:
          - {input: {context: {x: 0}}, expected: {errors: false}}
          - {input: {context: {x: 1}}, expected: {errors: false}}
    """
    more = PAY | {"rulesets/r/tests/_defaults.yaml": "mocks: [{action: pay}]"}
    result = result_of(rules, case, more=more)
    assert result.verdict == "passed"
    assert result.report()["warnings"] == ("The mock of pay on line 4 was never used.",)


def test_a_result_has_the_warnings_of_every_step_once():
    step = "{input: {context: {x: %s}}, expected: {errors: false}}"
    result = result_of(RULES, f"steps: [{step % 'big'}, {step % 'big'}, {step % 2}]")
    assert result.observed.warnings == []
    assert list(result.warnings) == result.earlier[0].warnings != []
