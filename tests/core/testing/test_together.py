"""`expected` beside `steps`: all turns together."""

import re
from decimal import Decimal
from random import Random

import pytest
from msgspec.structs import replace

from tests.adapters.worlds import results_in, world_of
from tests.core.assistants.assistants import FILES, TESTS, UNSET, talk
from tests.core.expectations.test_hiding import SAMPLES, graded, hidden, whole
from tests.core.projects import files_of
from tests.fixtures.model_server import model_server
from workbench.core.expectations import KINDS
from workbench.core.formats.cases import read_case
from workbench.core.formats.copilot_export import export_cases
from workbench.core.formats.documents import case_document
from workbench.core.formats.validation import validate
from workbench.core.model.channels import Channel, Extent, untold
from workbench.core.model.observation import Usage
from workbench.core.model.results import ALL_TURNS
from workbench.core.model.together import together
from workbench.core.testing.judge import judge, judge_together

TWICE = """
mocks:
  - {action: pay, outputs: {ok: true}}
  - model: [{call: pay}, {reply: Sorry. Paid}, {call: pay}, {reply: once more}]
steps:
  - {input: {message: Pay}, approvals: [{value: true}]}
  - {input: {message: Again}, approvals: [{value: true}]}
"""
RULES = {
    "actions/pay/action.yaml": "tier: hard",
    "rulesets/r/ruleset.yaml": """
        inputs: {n: {type: Number}}
        rules:
          - {name: big, when: {key: n, greaterThan: 5}, then: [{fail: too large}]}
          - {name: go, then: [{call: pay}, {set: {m: {key: n}}}]}
    """,
}


@pytest.mark.parametrize(
    ("expected", "verdict"),
    [
        ("calls: [{name: pay, times: 1}]", "failed"),
        ("calls: [{name: pay, times: 2}]", "passed"),
        ("facts: {changes: 2}", "passed"),
        ("contains: [sorry, more]", "passed"),
        ("contains: paid once", "failed"),
        ("notContains: sorry", "failed"),
        ("equals: once more", "passed"),
        ("equals: Sorry. Paid", "failed"),
        ("minLength: 15", "passed"),
        ("regex: '(?s)paid.*more'", "passed"),
        ("{notContains: sorry, soft: true}", "soft"),
        ("notes: Nothing", "incomplete"),
    ],
)
def test_two_turns_are_judged_together(expected, verdict):
    result = talk(f"{TWICE}expected:\n  {expected}")
    assert result.verdict == verdict, result.message
    assert {row.step for row in result.rows} == {ALL_TURNS}
    assert not any(row.expectation.startswith("steps") for row in result.rows)


@pytest.mark.parametrize(
    ("first", "overall", "verdict"),
    [
        ("{errors: true}", "{calls: {name: pay, times: 1}}", "passed"),
        ("{}", "{calls: {name: pay, times: 1}}", "failed"),
        ("{}", "{errors: too large}", "passed"),
        ("{}", "{lifecycleState: completed}", "failed"),
        ("{errors: true}", "{errors: false}", "failed"),
        ("{errors: true}", "{rules: {notMatched: big}}", "failed"),
        ("{errors: true}", "{assertions: {key: m, equals: 1}, rules: {matched: big}}", "passed"),
    ],
)
def test_an_error_of_a_rule_sets_step_fails_the_case_unless_it_is_expected(first, overall, verdict):
    steps = (
        f"[{{input: {{context: {{n: 9}}}}, expected: {first}}}, {{input: {{context: {{n: 1}}}}}}]"
    )
    case = f"caseId: c\nmocks: [{{action: pay}}]\nsteps: {steps}\nexpected: {overall}"
    (result,) = results_in(RULES | {"rulesets/r/tests/t.yaml": case})
    assert result.verdict == verdict, result.message


def test_a_rubric_is_told_that_every_turn_counts():
    with model_server(lambda asked: '{"reason": "It is.", "verdict": "met"}') as server:
        case = f"{TWICE}allowLiveAi: true\nexpected: {{rubric: Is polite}}"
        result = talk(case, secrets={"MODEL_URL": server.url})
    told, shown = (each["content"] for each in server.seen[0].json["messages"])
    assert result.verdict == "passed"
    assert "whole conversation" in told
    assert "Sorry. Paid" in shown and "once more" in shown
    assert result.usage.input_tokens == 100


@pytest.mark.parametrize(
    ("expected", "problem"),
    [
        ("{notUsedTool: paay}", 'No tool has "paay"'),
        ("{capabilities: {forbidden: paay}}", "paay"),
        ("{prohibited: replyy}", 'An observation has no "replyy"'),
        ("{contians: x}", 'Did you mean "contains"'),
    ],
)
def test_a_typo_is_a_problem_there_too(expected, problem):
    settings = {"name": "p", "connections": UNSET}
    case = f"caseId: c{TWICE}expected: {expected}"
    (found,) = validate(files_of(more=FILES | {"project.yaml": settings, TESTS: case}))[2]
    assert problem in found.message
    assert found.line == 8


def test_it_survives_being_written_out_and_an_export_says_that_it_is_dropped():
    case = "caseId: c\nsteps: [{input: {message: Hi}}]\nexpected: {contains: Hello}"
    world, (read,) = world_of(FILES | {TESTS: case}, UNSET)
    again = read_case(world.project, "a", case_document(read))
    assert [each.value for each in again.overall.expectations] == ["Hello"]
    assert "without its expectations over all turns" in export_cases([read]).notes[0]


def test_what_one_turn_did_not_report_is_not_counted_as_nothing():
    full = replace(whole(Random(1)), usage=Usage(1, 2, Decimal(3)))
    silent = replace(full, seen=untold(Channel.CALLS, Channel.RECORDS), usage=Usage(1, 2))
    joint = together([silent, full])
    assert joint.usage == Usage(2, 4)
    extents = [joint.sight(each).extent for each in (Channel.CALLS, Channel.REPLY, Channel.RECORDS)]
    assert extents == [Extent.PART, Extent.PART, Extent.NONE]


# How each kind's result on all turns follows from its results on each. A new kind must be listed.
IN_EVERY = {"notContains", "noSignIn", "notUsedTopic", "notUsedTool", "forbidden", "notMatched"}
IN_SOME = {"contains", "containsAny", "usedTopic", "usedTool", "blocked", "required", "matched"}
IN_SOME |= {"requireWorkResult"}
IN_THE_LAST = {"equals", "jsonSchema", "lifecycleState", "exitCode", "assertions", "records"}
IN_THE_LAST |= {"files", "requiredKeys", "notes", "sameAsAfter"}
ADDS_UP = {"regex", "minLength", "rubric", "check", "citedKnowledge", "calls", "callOrder"}
ADDS_UP |= {"errors", "warnings", "requireCompletion", "minResourceChanges", "maxDurationMs"}
ADDS_UP |= {"facts", "prohibited"}
SILENT = re.compile("no reply|reply was missing")
DENIALS = ("false", "times: 0}", "{lessThan: 2}}", "{changes: 0}", "{reply: {notContains: sk-}}")


@pytest.mark.parametrize("key", KINDS.built_in())
def test_each_kind_reads_turns_as_the_manual_says(key):
    assert key in IN_EVERY | IN_SOME | IN_THE_LAST | ADDS_UP
    kind, random, samples = KINDS[key], Random(key), SAMPLES.get(key, [KINDS[key].example])
    written = (f"{{{key}: {sample}}}" for sample in samples)
    if kind.section:
        written = (f"{{{kind.section}: {each}}}" for each in written)
    text = "\n---\n".join(
        f"caseId: c{at}\nsteps: [{{input: {{context: {{text: a, other: b}}}}}}]\nexpected: {each}"
        for at, each in enumerate(written)
    )
    world, cases = world_of(FILES | {TESTS: text}, UNSET)
    project, assistant = world.project, world.project.automations["a"]

    def status(expected, turns):
        grades = graded(together(turns))
        return judge_together(project, assistant, expected, turns, (), grades)[0].status

    for _ in range(60):
        turns = [whole(random) for _ in range(random.randint(2, 4))]
        views = [[random.choice([each, hidden(each, random)]) for each in turns] for _ in range(3)]
        for sample, case in zip(samples, cases, strict=True):
            found = status(case.overall, turns)
            alone = [judge(project, assistant, case.overall, t, 0, graded(t))[0] for t in turns]
            fails = [r for r in alone if r.status == "fail" and not SILENT.search(r.message)]
            is_denial = key in ("maxDurationMs", "prohibited") or sample.endswith(DENIALS)
            is_of_one = sample.startswith(("calls.", "records", "files"))
            if key in IN_EVERY or (key in ADDS_UP and is_denial and not is_of_one):
                assert not (fails and found == "pass"), (sample, turns)
            if key in IN_EVERY and all(row.status == "pass" for row in alone):
                assert found == "pass", (sample, turns)
            if key in IN_SOME:
                assert (found == "pass") is any(row.status == "pass" for row in alone)
            if key in IN_THE_LAST and "skip" not in (found, alone[-1].status):
                assert found == alone[-1].status, (sample, turns)
            for view in views if found == "fail" else ():
                assert status(case.overall, view) != "pass", (sample, turns, view)
