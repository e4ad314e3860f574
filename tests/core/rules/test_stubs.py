"""A run in which a rule read what a stub never gave proves nothing."""

import pytest

from tests.core.assistants.assistants import talk
from tests.core.projects import result_of

MORE = {
    "actions/check/action.yaml": "tier: read-only\noutputs: {fraud: {type: Boolean}}",
    "actions/note/action.yaml": "tier: read-only",
    "rulesets/inner/ruleset.yaml": "rules: [{name: i, when: {key: fraud, equals: true}, then: [{stop: true}]}]",
    "rulesets/r/t.csv": "fraud,set.x\ntrue,1\n-,2\n",
}
CALL = "{name: screen, then: [{call: check}]}"
READ = "{name: pay, when: {key: fraud, equals: false}, then: [{set: {paid: true}}]}"
CASE = "input: {context: {total: 5}}\nexpected: {assertions: [{key: total, equals: 5}]}"


def ruleset(*rules, head=""):
    return f"{head}\nrules: [{', '.join(rules)}]"


@pytest.mark.parametrize(
    "rules",
    [
        ruleset(CALL, READ),
        ruleset(CALL, "{name: b, when: {expr: 'fraud = null'}, then: [{set: {x: 1}}]}"),
        ruleset("{name: a, then: [{call: check}, {set: {x: {key: fraud}}}]}"),
        ruleset(CALL, "{name: b, then: [{lookup: t.csv}]}"),
        ruleset(CALL, "{name: b, then: [{run: inner}]}"),
        ruleset(READ, CALL, head="mode: inference"),
    ],
)
def test_no_row_passes_and_the_mock_to_add_is_shown(rules):
    result = result_of(rules, CASE, more=MORE)
    assert (result.verdict, result.missing_mock) == (
        "incomplete",
        {"action": "check", "outputs": {}},
    )
    assert "{action: check, outputs: {fraud: ...}}" in result.message
    mocked = f"{CASE}\nmocks: [{{action: check, outputs: {{fraud: false}}}}]"
    assert result_of(rules, mocked, more=MORE).verdict == "passed"


@pytest.mark.parametrize(
    "rules",
    [
        ruleset(CALL),
        ruleset(READ, CALL),
        ruleset("{name: a, then: [{call: check}, {stop: true}]}", READ),
        ruleset("{name: a, then: [{call: check}, {set: {fraud: false}}]}", READ),
        ruleset(
            CALL,
            "{name: b, when: [{key: total, equals: 9}, {key: fraud, equals: true}], then: [{stop: true}]}",
        ),
    ],
)
def test_a_stub_whose_outputs_no_rule_read_does_no_harm(rules):
    assert result_of(rules, CASE, more=MORE).verdict == "passed"


def test_a_key_that_nothing_else_supplies_is_taken_for_an_undeclared_output():
    rules = ruleset("{name: a, then: [{call: note}]}", READ, head="inputs: {total: {type: Number}}")
    assert result_of(rules, CASE, more=MORE).missing_mock == {"action": "note", "outputs": {}}


@pytest.mark.parametrize(
    "expected",
    [
        "assertions: [{key: fraud, isNull: true}]",
        "prohibited: context.fraud",
        "prohibited: workResult.fraud",
        "prohibited: calls.0.outputs.fraud",
    ],
)
def test_a_stub_does_not_show_that_an_output_is_absent(expected):
    assert result_of(ruleset(CALL), f"expected: {{{expected}}}", more=MORE).verdict == "incomplete"


def test_the_same_holds_for_a_rule_set_that_an_assistant_uses():
    case = "mocks: [{model: [{call: r}, {reply: Done}]}]\nexpected: {contains: Done}"
    result = talk(case, more=MORE | {"rulesets/r/ruleset.yaml": ruleset(CALL, READ)})
    assert (result.verdict, "check never gave" in result.message) == ("incomplete", True)
