"""A draft replayed over what was recorded."""

from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from tests.fixtures.claims import CLAIMS, RULES, claims_files
from workbench.core.backtest.comparing import Ending
from workbench.core.backtest.recorded import replay_over
from workbench.core.formats.loading import load_project
from workbench.core.language.values import ValueType
from workbench.core.model.cases import ActionMock, AiMock, HumanMock
from workbench.core.model.observation import How
from workbench.core.rules.engine import execute_ruleset
from workbench.core.rules.questions import questions_of
from workbench.core.testing.sandbox import Sandbox

THEN = datetime(2021, 3, 4, tzinfo=UTC)
MOCKS = (
    ActionMock("standing", {"standing": "good"}),
    HumanMock("manager", {"managerApproved": False}),
    AiMock("note", True),
)
ASKS_AI = """\
rules:
  - {name: tidy, then: [{set: {note: Very angry}}]}
  - {name: angry, when: {key: note, ai: Is it angry}, then: [{set: {urgent: true}}]}
"""


def loaded(changes=None):
    project = load_project(claims_files(changes))
    assert not project.problems
    return project


def replayed(old, new, amount=50, rules=CLAIMS[RULES], **given):
    assert old in rules
    released, draft = loaded({RULES: rules}), loaded({RULES: rules.replace(old, new)})
    context = {"amount": amount, "customer": "c-1"} | given
    sandbox = Sandbox(released, THEN, MOCKS)
    seen = execute_ruleset(released, released.rulesets["claims"], context, sandbox, trace=True)
    journal = [
        replace(each, how=How.LIVE) if each.how is How.MOCKED else each for each in seen.journal
    ]
    return replay_over(draft, released, "claims", replace(seen, journal=journal, duration_ms=9))


@pytest.mark.parametrize("amount", [50, 300, 900, "no number"])
def test_the_same_rules_end_the_same(amount):
    found = replayed("", "", amount)
    assert (found.ending, found.changes) == (Ending.SAME, ())


def test_a_moved_threshold_changes_only_the_decisions_that_it_crosses():
    found = replayed("lessThan: 100", "lessThan: 40")
    assert found.ending is Ending.DIFFERENT
    assert ("context.payout", 50, None) in [(c.path, c.before, c.after) for c in found.changes]
    assert replayed("lessThan: 100", "lessThan: 40", 30).ending is Ending.SAME


def test_a_renamed_rule_ends_the_same_and_says_so():
    found = replayed("name: small", "name: little")
    assert (found.ending, [each.path for each in found.changes]) == (Ending.SAME, ["rules"])


def test_it_is_replayed_at_the_recorded_time():
    assert replayed("name: small", "name: small\n    expires: 2022-01-01").ending is Ending.SAME
    later = replayed("name: small", "name: small\n    effective: 2022-01-01")
    assert later.ending is Ending.DIFFERENT


@pytest.mark.parametrize(
    ("old", "new", "amount", "reason"),
    [
        ("{key: customer}", "c-2", 50, "call standing with"),
        ("Pay this large claim?", "Refuse this claim?", 900, "Refuse this claim?"),
        ("{set: {payout: {key: amount}}}", "{call: standing, with: {customer: c-1}}", 50, "call"),
    ],
)
def test_an_effect_that_was_never_recorded_cannot_be_told(old, new, amount, reason):
    found = replayed(old, new, amount)
    assert found.ending is Ending.CANNOT_TELL
    assert reason in found.reason


def test_a_person_whom_the_original_never_asked_is_a_difference():
    found = replayed("greaterOrEqual: 500", "greaterOrEqual: 200", 300)
    assert found.ending is Ending.DIFFERENT and "ask a person (manager)" in found.reason
    assert [(c.path, c.before, c.after) for c in found.changes] == [("people", [], ["manager"])]


@pytest.mark.parametrize(
    ("before", "paid"), [("{set: {n: 1}}", []), ("{call: pay, with: {sum: 5}}", [{"sum": 5}])]
)
def test_a_payment_that_the_original_never_made_is_a_difference(before, paid):
    def paying(step):
        rules = f"rules: [{{name: pay, then: [{step}, {{set: {{done: true}}}}]}}]"
        return loaded({RULES: rules, "actions/pay/action.yaml": "tier: irreversible\n"})

    released, draft = paying(before), paying("{call: pay, with: {sum: 9}}")
    sandbox = Sandbox(released, THEN, (ActionMock("pay", {}),))
    seen = execute_ruleset(released, released.rulesets["claims"], {}, sandbox)
    found = replay_over(draft, released, "claims", seen)
    assert found.ending is Ending.DIFFERENT
    assert [(c.path, c.before, c.after) for c in found.changes] == [
        ("calls.pay", paid, [{"sum": 9}])
    ]


def test_a_blocked_call_is_no_answer():
    assert replayed("", "", customer=[1]).ending is Ending.SAME
    released = loaded()
    sandbox, given = Sandbox(released, THEN, MOCKS), {"amount": 1, "customer": [1]}
    seen = execute_ruleset(released, released.rulesets["claims"], given, sandbox)
    action = "actions/standing/action.yaml"
    draft = loaded(
        {action: CLAIMS[action].replace("customer: {type: String}", "customer: {type: List}")}
    )
    assert replay_over(draft, released, "claims", seen).ending is Ending.CANNOT_TELL


def test_the_ai_answered_about_one_value_only():
    assert replayed("", "", rules=ASKS_AI).ending is Ending.SAME
    assert replayed("Very angry", "Calm", rules=ASKS_AI).ending is Ending.CANNOT_TELL


def test_leaving_out_the_person_is_a_difference_even_with_the_same_values():
    asking = "{human: manager, prompt: Pay this large claim?}"
    found = replayed(asking, "{set: {managerApproved: false}}", 900)
    assert (found.ending, [each.path for each in found.changes]) == (Ending.DIFFERENT, ["people"])


def test_a_person_is_asked_for_what_the_later_rules_read():
    questions = questions_of(loaded(), "claims", "manager", {"amount": 900, "customer": "c-1"})
    assert [(each.key, each.field.type, each.is_open) for each in questions] == [
        ("limit", ValueType.NUMBER, True),
        ("managerApproved", ValueType.BOOLEAN, True),
    ]


def test_what_a_later_person_decides_is_not_asked_of_this_one():
    more = """\
  - {name: second, when: {key: risky, equals: true}, then: [{human: director}]}
  - {name: signed, when: {key: signed, equals: true}, then: [{set: {paid: true}}]}
"""
    project = loaded({RULES: CLAIMS[RULES] + more})

    def asked(step):
        return [each.key for each in questions_of(project, "claims", step, {}) if each.is_open]

    assert asked("manager") == ["limit", "managerApproved", "risky"]
    assert asked("director") == ["signed"]
