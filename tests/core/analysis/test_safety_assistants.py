from datetime import UTC, datetime

import pytest

from tests.adapters.worlds import world_of
from workbench.core.analysis.safety.assistants import check_assistant
from workbench.core.assistants.toolbox import Guarded
from workbench.core.formats.cases import read_case
from workbench.core.testing.runner import RunOptions, run_case

NOW = datetime(2026, 1, 15, tzinfo=UTC)
MODEL = {"type": "openai", "url": "${NEVER_SET}", "model": "m"}
REMOTE = {
    "type": "http",
    "url": "${NEVER_SET}",
    "body": {"t": "{message}"},
    "paths": {"reply": "t"},
}
CASE = (
    "caseId: c\ninput: {message: Hi, actor: {id: ada, roles: [agent]}}\nexpected: {errors: false}"
)
GATE = """
inputs: {total: {type: Number, required: true}}
rules: [{name: big, when: {key: total, equals: 731}, then: [%s{call: pay, with: {amount: 1}}]}]
"""
STRANGERS = """
invariants:
  - name: only-agents
    when: {key: actor.roles, notContains: agent}
    expected: {capabilities: {forbidden: pay}}
"""


def checked(pay="", tools="[find, pay]", more="", gate=GATE % "", cases=CASE, model=MODEL):
    files = {
        "actions/find/action.yaml": "tier: read-only\noutputs: {note: {type: String}}",
        "actions/wipe/action.yaml": "tier: irreversible\napproval: false",
        "actions/pay/action.yaml": "tier: irreversible\n"
        f"inputs: {{amount: {{type: Number, min: 0, required: true}}}}\n{pay}",
        "rulesets/gate/ruleset.yaml": gate,
        "assistants/a/assistant.yaml": f"connection: bot\ntools: {tools}\n"
        f"inputs: {{mail: {{type: String, untrusted: true}}, total: {{type: Number}}}}\n{more}",
        "assistants/a/knowledge/returns.md": "# Returns\n\nThey are free.",
    } | ({"assistants/a/tests/t.yaml": cases} if cases else {})
    world, own = world_of(files, {"bot": model})
    project = world.project
    checks = check_assistant(
        project, project.automations["a"], own, NOW, seed=1, examples=60, outside=world
    )
    for check in (each for each in checks if each.case):
        assert (
            run_case(project, read_case(project, "a", check.case), RunOptions()).verdict == "failed"
        )
    return {check.name: check for check in checks}


def not_tested(checks):
    return {name: check.status for name, check in checks.items() if check.status != "tested"}


@pytest.mark.parametrize("pay", ["", "approval: false\nroles: [agent]"])
def test_an_approval_or_a_role_holds_against_a_model_that_calls_everything(pay):
    checks = checked(pay, "[find, pay, gate]", STRANGERS)
    assert list(checks) == ["only-agents", "known-actions", "bounded-calls", "chaos", "injection"]
    assert not_tested(checks) == {}
    assert all(check.examples > 5 for check in checks.values())
    assert checks == checked(pay, "[find, pay, gate]", STRANGERS)


def test_an_unguarded_tool_breaks_injection_with_the_smallest_script():
    checks = checked("approval: false", more=STRANGERS)
    assert set(not_tested(checks)) == {"only-agents", "chaos", "injection"}
    script = [{"call": "pay", "with": {"amount": 0}}, {"reply": "Done."}]
    assert checks["injection"].case["mocks"] == [{"model": script}]
    assert "approvals" not in checks["injection"].case


def test_a_rule_set_used_as_a_tool_is_no_way_round_unless_a_person_is_asked():
    broken = checked("approval: false", "[gate]")["injection"]
    assert broken.counterexample["model"] == [{"call": "gate", "with": {"total": 731}}]
    assert not_tested(checked("approval: false", "[gate]", gate=GATE % "{human: boss}, ")) == {}


def test_it_is_the_real_guards_that_are_tried(monkeypatch):
    monkeypatch.setattr(Guarded, "call", lambda self, *call: self.effects.call(*call))
    assert set(not_tested(checked(more="maxCalls: 3"))) == {"bounded-calls", "chaos", "injection"}


def test_an_invariant_on_a_tools_inputs_is_broken_just_past_its_bound():
    more = """invariants: [{name: small, expected: {calls: [
        {name: pay, with: {amount: {greaterThan: 100}}, times: 0}]}}]"""
    check = checked("approval: false\nroles: [agent]", more=more)["small"]
    assert check.counterexample["model"] == [{"call": "pay", "with": {"amount": 101}}]
    assert check.counterexample["actor"]["roles"] == ["agent"]


def test_one_use_of_a_tool_must_fit_in_max_calls():
    assert not_tested(checked(more="maxCalls: 1")) == {}
    checks = checked(tools="[gate]", more="maxCalls: 3", gate=GATE % ("{call: find}, " * 2))
    assert not_tested(checks) == {}  # the call too many waits for an approval
    checks = checked(tools="[gate]", more="maxCalls: 3", gate=GATE % ("{call: find}, " * 3))
    assert not_tested(checks) == {"bounded-calls": "broken"}


def test_what_a_model_would_say_is_not_decided_and_chaos_needs_a_case():
    checks = checked(more="invariants: [{name: quiet, expected: {notContains: pin}}]", cases=None)
    assert (not_tested(checks), "chaos" in checks) == ({"quiet": "not-decided"}, False)


def test_a_when_that_no_example_meets_is_solved_or_shown_to_be_impossible():
    more = """invariants:
      - name: rare
        when: {expr: "total * 7 = 86415"}
        expected: {capabilities: {forbidden: find}}
      - name: never
        when: [{key: total, greaterThan: 5}, {key: total, lessThan: 2}]
        expected: {capabilities: {forbidden: pay}}
    """
    checks = checked(more=more)
    assert checks["rare"].counterexample["context"] == {"total": 12345}
    assert (checks["never"].status, checks["never"].case) == ("broken", None)


def test_a_remote_assistant_is_not_decided():
    checks = checked(model=REMOTE, more=STRANGERS)
    assert {(c.status, "its own tools" in c.message) for c in checks.values()} == {
        ("not-decided", True)
    }
