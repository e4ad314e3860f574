import pytest

from tests.fixtures.helpdesk import helpdesk
from tests.fixtures.shop import RULES
from workbench.core.yaml.outline import read


def test_an_invariant_is_added_edited_and_removed_without_yaml(editor, files):
    before = files[RULES]
    form = editor(add="invariant")
    assert files[RULES] == before
    form["invariant.name:value"] = "basic-pays-in-full"
    form.do("invariant.when:add-clause")
    form["invariant.when.key:value"], form["invariant.when:value"] = "tier", "basic"
    form.do("invariant.expected.rules.notMatched:add")
    form["invariant.expected.rules.notMatched.0:value"] = "gold-customer"
    assert "invariant.expected.soft:add" not in form.commands
    form.save()
    assert files[RULES].startswith(before + "invariants:\n") and files.problems == []

    form = editor(invariant="basic-pays-in-full")
    form["invariant.description:value"] = "Agreed with finance"
    form.save()
    assert "description: Agreed with finance" in files[RULES]
    form.do("open")
    assert "does not match" in form.html
    form.do("delete-invariant 0")
    form.save()
    assert files[RULES] == before


def test_deleting_one_invariant_keeps_the_others(editor, files):
    kept = files[RULES] + "invariants:\n  - {name: calm, expected: {errors: false}}  # always\n"
    files[RULES] = kept
    form = editor()
    form.do("add-invariant")
    form.do("delete-invariant 1")
    form.do("open 0")
    form["rule.acceptRisk:value"] = "Small sums"
    form.save()
    assert files[RULES] == kept.replace("    when:", "    acceptRisk: Small sums\n    when:")


@pytest.fixture
def helper(files):
    for path, text in helpdesk("http://127.0.0.1").items():
        files[path] = text
    return "assistants/helper/assistant.yaml"


def test_an_assistants_invariant_is_written_beside_its_other_edits(editor, files, helper):
    before = files[helper]
    assert "add=invariant" in editor("helper", tab="safety").html
    form = editor("helper", tab="definition", add="invariant")
    form["f.description:value"] = "Answers buyers"
    form["invariant.name:value"] = "only-support-refunds"
    form.do("invariant.when:add-clause")
    assert '<option value="actor.roles">' in form.html
    form["invariant.when.key:value"], form["invariant.when:value"] = "actor.roles", "support"
    form.choose("invariant.when:operator", "notContains")
    form.do("invariant.expected.capabilities.forbidden:add")
    form.choose("invariant.expected.capabilities.forbidden.0:value", "refund")
    form.save()
    assert files[helper].startswith(before.replace("Answers customers", "Answers buyers"))
    assert read(files[helper])["invariants"] == [
        {
            "name": "only-support-refunds",
            "when": {"key": "actor.roles", "notContains": "support"},
            "expected": {"capabilities": {"forbidden": ["refund"]}},
        }
    ]
    assert files.problems == []
    again = editor("helper", tab="definition", invariant="only-support-refunds")
    assert again["invariant.when:value"] == "support"


def test_only_an_action_that_proposes_is_offered_invariants(editor, files, helper):
    path = "actions/plan/action.yaml"
    files[path] = "tier: read-only\noutputs:\n  plan: {type: List}\nscript: {command: [sh]}\n"
    form = editor("plan", tab="definition", add="invariant")
    assert "add-invariant" not in form.commands and "new-invariant" not in form.html
    form.choose("f.proposes:value", "plan")
    form["f.maxCalls:value"] = "3"
    form.do("add-invariant")
    form.do("invariant.expected.capabilities.forbidden:add")
    form.choose("invariant.expected.capabilities.forbidden.0:value", "refund")
    form.save()
    assert "maxCalls: 3\ninvariants:\n  - name: new-invariant" in files[path].replace(
        "{name", "name"
    )
    assert files.problems == []


def test_an_assistants_invariant_leads_with_what_safety_can_decide(editor, helper):
    form = editor("helper", tab="definition", add="invariant")
    offers = [each for each in form.commands if each.startswith("invariant.expected")]
    assert offers[0] == "invariant.expected.capabilities.forbidden:add"
    assert len(offers) == len(set(offers)) and "Safety cannot decide" in form.html
