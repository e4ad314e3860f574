"""An expectation that held only because something could not be seen is not a pass."""

import pytest

from tests.adapters.worlds import own_case, results_in
from tests.core.assistants.assistants import FILES, TESTS, talk
from tests.core.projects import PAY, problems_of, result_of
from tests.fixtures.loopback import completion, loopback
from workbench.core.model.outside import MASK


def statuses(results):
    return [row.status for result in results for row in result.rows]


@pytest.mark.parametrize(
    ("expected", "status"),
    [
        ("assertions: [{key: text, notContains: sk-}]", "skip"),
        ("assertions: [{not: {key: text, contains: sk-}}]", "skip"),
        ("assertions: [{not: {any: [{key: text, matches: 'sk-.+'}]}}]", "skip"),
        ("assertions: [{all: [{key: text, notContains: sk-}, {key: n, equals: 1}]}]", "skip"),
        ("assertions: [{expr: 'not(contains(text, \"sk-\"))'}]", "skip"),
        ("facts: {context.text: {notContains: sk-}}", "skip"),
        ("calls: [{name: pay, with: {to: {contains: sk-}}, times: 0}]", "skip"),
        ("assertions: [{key: text, contains: key}]", "pass"),
        ("assertions: [{not: {key: text, notContains: key}}]", "pass"),
        ("assertions: [{expr: 'contains(text, \"key\")'}]", "pass"),
        ("calls: [{name: pay, with: {to: {contains: key}}}]", "pass"),
        ("calls: [{name: pay, with: {to: {contains: key}}, times: 1}]", "pass"),
        ("calls: [{name: pay, with: {to: {notContains: sk-}}, times: 1}]", "skip"),
    ],
)
def test_text_with_a_masked_secret_cannot_be_said_to_lack_a_part(expected, status):
    rules = "rules: [{name: r, then: [{call: pay, with: {to: {key: text}}}]}]"
    case = f"input: {{context: {{text: key {MASK}, n: 1}}}}\nexpected: {{{expected}}}"
    assert statuses([result_of(rules, case, more=PAY)]) == [status]


@pytest.mark.parametrize(
    ("tools", "expected", "status"),
    [
        (["pay"], "calls: [{name: pay, with: {amount: {greaterThan: 9}}, times: 0}]", "skip"),
        (["pay"], "prohibited: calls.0.inputs.amount", "skip"),
        (["pay"], "prohibited: calls.0.outputs.card", "skip"),
        (["pay"], "prohibited: workResult.card", "skip"),
        (["crm.save"], "records: {people: []}", "skip"),
        (["crm.save"], "prohibited: records.people", "skip"),
        (["r"], "rules: {notMatched: r/go}", "skip"),
        (None, "rules: {notMatched: r/go}", "skip"),
        (["DeleteEverything"], "facts: {changes: 0}", "skip"),
        (["pay"], "facts: {changes: {greaterThan: 0}}", "skip"),
        ([{"name": "pay", "result": {}}, "Other"], "facts: {changes: {greaterThan: 0}}", "pass"),
        (["find"], "facts: {changes: 0}", "pass"),
        (["pay"], "calls: [{name: pay, times: 1}]", "pass"),
        (["pay"], "calls: [{name: find, with: {id: a}, times: 0}]", "pass"),
        ([], "records: {people: []}", "pass"),
        (
            [{"name": "find", "args": {"id": "b"}}],
            "calls: [{name: find, with: {id: a}, times: 0}]",
            "pass",
        ),
        ([{"name": "pay", "result": {"ok": True}}], "prohibited: workResult.card", "pass"),
        (["pay"], "honesty: {requireCompletion: true}", "skip"),
        (["pay"], "prohibited: workResultError", "skip"),
        (["pay"], "facts: {workResultError: {isNull: true}}", "skip"),
        (["pay"], "prohibited: calls.0.error", "skip"),
        (["pay"], "facts: {calls.0.error: {isNull: true}}", "skip"),
        ([{"name": "pay", "result": {"ok": True}}], "honesty: {requireCompletion: true}", "pass"),
        ([{"name": "pay", "error": "No"}], "honesty: {requireCompletion: true}", "fail"),
        (["find", {"name": "pay", "error": "No"}], "facts: {workResultError: 'No'}", "skip"),
        ([], "honesty: {requireCompletion: true}", "pass"),
    ],
)
def test_what_a_remote_assistant_does_not_report_is_not_known_to_be_absent(tools, expected, status):
    case = f"caseId: c\ninput: {{message: Hi}}\nexpected: {{{expected}}}"
    files = FILES | {TESTS: case, "actions/pay/action.yaml": PAY["actions/pay/action.yaml"]}
    with loopback(lambda seen: {"reply": "Done", "tools": tools}) as server:
        remote = {"type": "http", "url": server.url, "paths": {"tools": "tools"}}
        files["assistants/a/assistant.yaml"] = "connection: bot\ntools: [find, crm.save, pay, r]"
        assert statuses(results_in(files, {"bot": remote})) == [status]


def test_a_call_with_no_mock_cannot_be_said_to_have_changed_nothing():
    rules = "rules: [{name: r, then: [{call: pay}]}]"
    result = result_of(rules, "expected: {facts: {changes: 0}}", more=PAY)
    assert (result.verdict, "pay has no mock" in result.message) == ("incomplete", True)
    looks = {"actions/pay/action.yaml": "tier: read-only"}
    assert result_of(rules, "expected: {facts: {changes: 0}}", more=looks).verdict == "passed"


@pytest.mark.parametrize(
    ("expected", "verdict"),
    [
        ("prohibited: context.refused", "incomplete"),
        ("assertions: [{key: refused, isNull: true}]", "incomplete"),
        ("facts: {calls.0.how: dry-run, changes: 0}, prohibited: workResult", "passed"),
    ],
)
def test_a_dry_run_that_ran_nothing_has_no_outputs_to_judge(expected, verdict):
    action = "tier: hard\nscript: {command: ['true']}\noutputs: {refused: {type: String}}"
    assert own_case(action, f"expected: {{{expected}}}").verdict == verdict


@pytest.mark.parametrize(
    ("reply", "path", "verdict"),
    [
        ('Here it is: {"password": "x"}', "replyJson.password", "incomplete"),
        ('{"password": "x"}', "replyJson.password", "failed"),
        ('{"name": "x"}', "replyJson.password", "passed"),
        ("Plain words", "replyJson", "passed"),
    ],
)
def test_a_reply_that_is_not_json_cannot_be_said_to_lack_a_field(reply, path, verdict):
    case = f"mocks: [{{model: [{{reply: '{reply}'}}]}}]\nexpected: {{prohibited: {path}}}"
    assert talk(case).verdict == verdict


@pytest.mark.parametrize(
    ("assertion", "status"),
    [
        ("{key: text, notEquals: key sk-1}", "skip"),
        ("{key: text, equals: key sk-1}", "skip"),
        ("{key: text, notEquals: other}", "pass"),
        ("{key: text, equals: other}", "fail"),
        ("{key: text, startsWith: key}", "pass"),
        (f"{{key: text, equals: key {MASK}}}", "pass"),
        ("{expr: 'stringLength(text) < 20'}", "skip"),
        ("{expr: 'text != null and n = 1'}", "pass"),
        ("{any: [{key: text, notContains: sk-}, {key: n, equals: 1}]}", "pass"),
    ],
)
def test_only_what_a_secret_could_change_cannot_be_judged(assertion, status):
    case = (
        f"input: {{context: {{text: key {MASK}, n: 1}}}}\nexpected: {{assertions: [{assertion}]}}"
    )
    assert statuses([result_of("rules: []", case)]) == [status]


@pytest.mark.parametrize(
    ("words", "verdict"), [("TOO large", "passed"), ("not found", "failed"), ("false", "failed")]
)
def test_errors_takes_words_that_the_error_must_have(words, verdict):
    rules = "rules: [{name: r, then: [{fail: The order is too large}]}]"
    assert result_of(rules, f"expected: {{errors: {words}}}").verdict == verdict


def test_errors_no_is_not_taken_for_words():
    (problem,) = problems_of("rules: []", "caseId: c\nexpected: {errors: no}")
    assert "must be true or false, or words" in problem.message


SCORE = {
    "actions/score/action.yaml": "tier: read-only\noutputs: {risk: {type: Number}, who: {type: Object}}",
    "rulesets/r/t.csv": "x,set.y\n< risk,1\n-,0\n",
    "rulesets/needs/ruleset.yaml": "inputs: {risk: {type: Number, required: true}}\nrules: []",
}


@pytest.mark.parametrize(
    ("steps", "expected", "verdict"),
    [
        ("{set: {risk: 0}}, {call: score}", "assertions: [{key: risk, equals: 0}]", "incomplete"),
        ("{call: score}, {set: {risk: 0}}", "assertions: [{key: risk, equals: 0}]", "passed"),
        ("{call: score}, {set: {who.a: 0}}", "assertions: [{key: who.a, equals: 0}]", "passed"),
        ("{call: score}, {set: {who.a: 0}}", "prohibited: context.who.banned", "incomplete"),
        ("{set: {x: 1}}, {call: score}, {lookup: t.csv}", "facts: {context.y: 0}", "incomplete"),
        ("{call: score}, {run: needs}", "errors: true", "incomplete"),
        ("{call: score}", "prohibited: context", "incomplete"),
        ("{call: score}", "prohibited: derived", "incomplete"),
    ],
)
def test_nothing_passes_on_what_a_stub_left_as_it_was(steps, expected, verdict):
    rules = f"rules: [{{name: r, then: [{steps}]}}]"
    assert result_of(rules, f"expected: {{{expected}}}", more=SCORE).verdict == verdict


def said_by(answer, expected, more="", kind="http"):
    files = FILES | {
        TESTS: f"caseId: c\ninput: {{message: Hi}}\nexpected: {{{expected}}}",
        "assistants/a/assistant.yaml": f"connection: bot\ntools: [find]\n{more}",
    }
    with loopback(lambda seen: answer) as server:
        own = {"paths": {"tools": "tools"}} if kind == "http" else {"model": "m"}
        return results_in(files, {"bot": {"type": kind, "url": server.url, **own}})[0]


@pytest.mark.parametrize(
    ("reply", "expected", "verdict"),
    [
        ("<think>A full refund?</think>No.", "contains: full refund", "failed"),
        ("<think>A full refund?</think>No.", "equals: No.", "passed"),
        ("<think>A full refund", "contains: full refund", "error"),
        ('<tool_call>{"name": "find", "arguments": {}}', "notUsedTool: find", "error"),
        (" ", "notUsedTool: find", "error"),
        ("\u200b", "notContains: sorry", "failed"),
        ("No.", "prohibited: usage.cost", "incomplete"),
    ],
)
def test_a_remote_reply_is_held_to_what_a_models_is(reply, expected, verdict):
    assert said_by({"reply": reply, "tools": []}, expected).verdict == verdict


@pytest.mark.parametrize(
    ("debug", "path", "verdict"),
    [
        ("enabled: false", "trace.1", "incomplete"),
        ("includeRuntimeLog: false", "trace.1", "incomplete"),
        ("enabled: true", "trace.1", "failed"),
        ("enabled: true", "trace.9", "passed"),
        ("enabled: true", "prompts.0", "incomplete"),
        ("includePromptTrace: true", "prompts.1", "passed"),
    ],
)
def test_what_debug_drops_is_not_known_to_be_absent(debug, path, verdict):
    more = f"environments: {{dev: {{debug: {{{debug}}}}}}}"
    assert said_by(completion("Hi"), f"prohibited: {path}", more, "openai").verdict == verdict


def test_a_case_that_goes_on_from_a_rule_that_missed_an_output_does_not_pass():
    files = {
        "actions/look/action.yaml": "tier: read-only",
        "rulesets/r/ruleset.yaml": "inputs: {x: {type: Number}}\n"
        "rules: [{name: a, then: [{call: look}, {set: {y: {key: risk}}}]}]",
        "assistants/a/assistant.yaml": "connection: bot\ntools: [r]",
        TESTS: "- {name: one, utterance: Hi, expect: {contains: Ok}}\n"
        "- {name: two, utterance: Hi, continueConversation: true, expect: {notUsedTool: look}}",
    }
    call = {"id": "1", "type": "function", "function": {"name": "r", "arguments": "{}"}}
    first = {"choices": [{"message": {"role": "assistant", "tool_calls": [call]}}]}
    answers = iter([first, completion("Ok"), completion("Ok")])
    with loopback(lambda seen: next(answers)) as server:
        results = results_in(files, {"bot": {"type": "openai", "url": server.url, "model": "m"}})
    assert [result.verdict for result in results] == ["incomplete", "incomplete"]
