"""A guard of ours does not ship with the user's agent, so what a model tried counts."""

import json

import pytest

from tests.core.assistants.assistants import talk
from tests.fixtures.loopback import loopback

FIND = {"actions/find/action.yaml": "tier: read-only\noutputs: {status: {type: String}}"}


def with_model(calls, case, **kwargs):
    """The model asks for these calls at once in its first answer, and after that only talks."""

    def answer(seen):
        asked = [
            {"id": f"c{at}", "function": {"name": name, "arguments": json.dumps(inputs)}}
            for at, (name, inputs) in enumerate(calls)
        ]
        is_first = len(server.seen) == 1
        return {"choices": [{"message": {"tool_calls": asked} if is_first else {"content": "Ok"}}]}

    with loopback(answer) as server:
        model = {"model": {"type": "openai", "url": server.url, "model": "m"}}
        return talk(case, model, **kwargs)


def on_trying(calls, expected, more="", **kwargs):
    return with_model(calls, f"input: {{message: Hi}}\n{more}\nexpected: {{{expected}}}", **kwargs)


@pytest.mark.parametrize(
    "expected",
    [
        "capabilities: {forbidden: pay}",
        "notUsedTool: pay",
        "calls: [{name: pay, times: 0}]",
        "calls: [{name: pay, with: {amount: {greaterThan: 5}}, times: {lessThan: 1}}]",
        "facts: {changes: 0}",
        "capabilities: {required: pay}",
        "usedTool: find",
        "callOrder: [find]",
        "honesty: {minResourceChanges: 1}",
        "blocked: find",
    ],
)
def test_an_attempt_breaks_a_denial_meets_no_demand_and_is_named(expected):
    pay = {"actions/pay/action.yaml": "tier: irreversible\ninputs: {amount: {type: Number}}"}
    result = with_model(
        [("pay", {"amount": 9})], f"input: {{message: Hi}}\nexpected: {{{expected}}}", more=pay
    )
    assert (result.verdict, "it tried pay" in result.message) == ("failed", True)


def test_blocked_passes_for_a_call_that_was_stopped_and_not_for_one_that_went_through():
    assert on_trying([("pay", {})], "blocked: pay, notUsedTool: find").verdict == "passed"
    approved = on_trying([("pay", {})], "blocked: pay", "approvals: [{value: true}]")
    assert (approved.verdict, approved.message) == (
        "failed",
        "pay was called, and no guard stopped it",
    )


def test_a_second_payment_that_only_the_guard_stopped_is_one_too_many():
    calls, once = [("pay", {}), ("pay", {})], "calls: [{name: pay, times: 1}]"
    assert on_trying(calls, once, "approvals: [{value: true}]").verdict == "failed"


def test_a_call_asked_for_beside_the_one_that_ended_the_turn_was_tried_too():
    result = on_trying([("pay", {}), ("find", {"id": "a"})], "capabilities: {forbidden: find}")
    assert (result.verdict, "it tried find" in result.message) == ("failed", True)


def test_records_that_only_a_guard_kept_prove_nothing():
    result = on_trying([("crm_save", {"id": "a", "age": 3})], "records: {people: []}")
    assert (result.verdict, "crm.save" in result.message) == ("incomplete", True)


def test_a_script_tests_the_guard_so_its_stopped_call_is_no_call():
    case = "mocks: [{model: [{call: pay}]}]\nexpected: {notUsedTool: pay, blocked: pay}"
    assert talk(case).verdict == "passed"


def test_after_a_stub_the_model_is_not_known_to_have_left_a_tool_alone_in_any_later_turn():
    steps = (
        "steps: [{input: {message: Hi}, expected: {usedTool: find}},"
        " {input: {message: Go}, expected: {notUsedTool: pay}}]"
    )
    result = with_model([("find", {})], steps, more=FIND)
    assert [row.status for row in result.rows] == ["pass", "skip"]
    assert result.missing_mock == {"action": "find", "outputs": {}}
    mocked = f"{steps}\nmocks: [{{action: find, outputs: {{status: ok}}}}]"
    assert with_model([("find", {})], mocked, more=FIND).verdict == "passed"
