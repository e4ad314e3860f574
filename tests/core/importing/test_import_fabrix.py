import json

import pytest
import yaml

from tests.adapters.worlds import results_in
from tests.core.projects import as_bytes
from workbench.core.formats.validation import validate
from workbench.core.importing.fabrix import claims, convert
from workbench.core.importing.records import ImportSource
from workbench.core.model.problems import ProblemsError

ROOT = "repo/role-assistant/ra-buyer/"
ROW = {"title": "Check first", "when": "An order is asked for", "expectedBehavior": "Look it up"}
FOLDER = {
    "role-assistant.yaml": """
        apiVersion: aifabrix.ai/v1
        version: 1.0.0
        kind: RoleAssistantSettings
        roleKey: buyer
        dev:
          runtime: {model: small, temperature: 0.2, maxLoops: 7}
          debug: {enabled: true, includePromptTrace: false}
        pro:
          runtime: {model: large}
    """,
    "knowledge/limits.md": "# Limits\nOrders over 500 need a manager.\n",
    "knowledge/prices.pdf": "%PDF",
    "evidence/evidence.json": json.dumps(
        [{"key": "check", "order": 1, **ROW}, {"key": "old", "status": "archived", **ROW}]
    ),
    "evidence/candidates/new.json": json.dumps({"key": "new", **ROW}),
    "tests/orders/happy.yaml": """
        caseId: orders
        input: {executionPath: workHub, businessRoleRef: buyer, text: Order ten pens}
        answers: [{when: {requestKey: colour}, value: blue}]
        approvals: [{when: {capability: order.create}, value: true}]
        preflight: {evidence: {requiredKeys: [check], requireStatus: active}}
        expected:
          lifecycleState: completed
          capabilities: {required: [order.create], allowed: [order.get], forbidden: [item.get]}
          honesty: {requireWorkResult: true, minResourceChanges: 1}
          softNotes: [{description: Politely}]
    """,
}


def imported(more=None, existing=None, beside=None):
    sources = {ROOT + path: text for path, text in (FOLDER | (more or {})).items()} | (beside or {})
    sources = {path: as_bytes(text) for path, text in sources.items()}
    source = ImportSource(sources, existing or {})
    assert claims(source) == list(sources)
    found = convert(source)
    project, cases, problems = validate((existing or {}) | found.files)
    assert problems == []
    return found, project, cases


def test_a_folder_becomes_an_assistant():
    found, project, (case,) = imported()
    buyer = project.automations["buyer"]
    assert (buyer.max_steps, list(buyer.knowledge), list(buyer.evidence)) == (
        7,
        ["limits.md"],
        ["check"],
    )
    assert project.connections["model"].settings["model"] == "small"
    assert (case.suite, case.skip, case.steps[0].input.message) == (
        "orders",
        None,
        "Order ten pens",
    )
    assert len(case.steps[0].expected.expectations) == 8
    listed = " ".join(f"{each.file} {each.what}" for each in found.left_out)
    for each in ("prices.pdf", '"old"', '"new"', "pro.runtime.model", "The instructions"):
        assert each in listed


def test_only_a_datasource_lowers_a_tier():
    assert {str(each.tier) for each in imported()[1].actions.values()} == {"irreversible"}
    capabilities = [{"key": "get"}, {"key": "create", "riskLevel": "high"}]
    source = json.dumps({"key": "erp-order", "resourceType": "order", "capabilities": capabilities})
    actions = imported(beside={"repo/integration/erp/erp-datasource-order.json": source})[1].actions
    assert {name: str(each.tier) for name, each in actions.items()} == {
        "order.get": "read-only",
        "order.create": "irreversible",
        "item.get": "irreversible",
    }


@pytest.mark.parametrize(
    "expected",
    [
        "{lifecycleState: completed, search: {minRows: 1}}",
        "{prohibited: [workResult.secret]}",
        "{honesty: {requireCompletion: true, requireContributionObservation: true}}",
        "{lifecycleState: dependency}",
        "{lifecycleState: finished}",
        "[completed]",
    ],
)
def test_a_test_that_asks_for_more_is_skipped_and_listed(expected):
    test = f"caseId: more\ninput: {{message: Hi}}\nexpected: {expected}"
    found, _, cases = imported({"tests/more.yaml": test})
    (case,) = (each for each in cases if each.case_id == "more")
    assert case.skip.startswith("not carried over") and case.metadata["notCarriedOver"]
    assert any(each.file.endswith("more.yaml") for each in found.left_out)


def test_an_existing_project_keeps_what_it_has():
    settings = b"name: p # ours\nconnections:\n    shop: {type: http, url: 'http://a.test'}\n"
    existing = {"project.yaml": settings, "actions/order.get/action.yaml": b"tier: read-only"}
    found, project, _ = imported(existing=existing)
    assert sorted(project.connections) == ["model", "shop"]
    assert b"# ours" in found.files["project.yaml"]
    assert "actions/order.get/action.yaml" not in found.files
    again = imported(existing=existing | found.files)[0].files
    assert again.items() <= found.files.items()


def test_unreadable_settings_are_refused():
    with pytest.raises(ProblemsError, match=r"role-assistant\.yaml:\d"):
        imported({"role-assistant.yaml": "roleKey: [oops"})


def test_evidence_whose_keys_come_to_the_same_file_name_is_all_kept():
    keys = ["check", "check-3", "Check"]
    rows = json.dumps([{"key": key, **ROW} for key in keys])
    _, project, _ = imported({"evidence/evidence.json": rows})
    assert sorted(project.automations["buyer"].evidence) == sorted(keys)


def one_test(test):
    """The case that it becomes, as a document, and what is listed of its file."""
    found = imported({"tests/orders/happy.yaml": f"caseId: t\ninput: {{message: Hi}}\n{test}"})[0]
    listed = [each.why for each in found.left_out if each.file.endswith("happy.yaml")]
    return yaml.safe_load(found.files["assistants/buyer/tests/orders/happy.yaml"]), listed, found


def verdict_when_it_calls(calls, test):
    case, listed, found = one_test(test)
    assert listed == []
    script = [*({"call": name} for name in calls), {"reply": "Done."}]
    case["mocks"] = [*case.get("mocks", ()), {"model": script}]
    files = found.files | {"assistants/buyer/tests/orders/happy.yaml": case}
    del files["project.yaml"]
    (result,) = results_in(files, {"model": {"type": "openai", "model": "m", "url": LOOPBACK}})
    return str(result.verdict)


LOOPBACK = "http://127.0.0.1:9"
ORDERS = """expected:
  lifecycleState: completed
  capabilities: {required: [order.get, order.create]}
  honesty: {requireWorkResult: true, requireCompletion: true, minResourceChanges: 3}
"""


@pytest.mark.parametrize(
    "approvals",
    [
        "[]",
        "[{when: {capability: order.create}, value: approved}]",
        "[{when: {questionKey: req-7f3}, value: approved}]",
        "[{when: {key: order.create}, decision: accept}]",
        "[{when: {waitReason: approval}, respond: {approvalDecision: approved}}]",
    ],
)
def test_an_imported_test_passes_if_the_assistant_does_the_work(approvals):
    test = f"approvals: {approvals}\n{ORDERS}"
    assert verdict_when_it_calls(["order.get", "order.create", "order.create"], test) == "passed"
    assert verdict_when_it_calls(["order.get", "order.create"], test) == "failed"


def test_a_no_is_never_followed_by_a_yes():
    case = one_test(
        f"approvals: [{{when: {{capability: order.create}}, value: declined}}]\n{ORDERS}"
    )[0]
    given = [e["value"] for e in case["approvals"] if e["when"]["capability"] == "order.create"]
    assert given == ["declined"]


def test_a_test_that_its_runner_approved_for_does_not_lift_the_guard():
    files = one_test(ORDERS)[2].files
    assert "approval" not in yaml.safe_load(files["actions/order.create/action.yaml"])
    assert not any("req-7f3" in path for path in files)


@pytest.mark.parametrize(
    ("test", "said"),
    [
        ("expected: {honesty: {requireWorkResult: true}}", "names no call"),
        ("expected: {honesty: {minResourceChanges: 1}}", "names no call"),
        ("expected: {lifecycleState: rejected}", "value: reject"),
        ("expected: {facts: {workResultError: denied}}", "give its mock that error"),
        (f"approvals: [{{when: {{questionKey: req-1}}, value: rejected}}]\n{ORDERS}", "skipped"),
    ],
)
def test_what_only_the_author_can_add_is_listed(test, said):
    (why,) = one_test(test)[1]
    assert said in why


@pytest.mark.parametrize(
    "test",
    [
        "expected: {lifecycleState: approval-required, capabilities: {required: [order.create]}}",
        "approvals: [{when: {questionKey: req-1}, value: rejected}]\n"
        "expected: {lifecycleState: rejected, capabilities: {required: [order.create]}}",
    ],
)
def test_a_capability_that_waits_or_is_refused_is_expected_as_blocked(test):
    assert one_test(test)[0]["expected"]["blocked"] == ["order.create"]
    assert verdict_when_it_calls(["order.create"], test) == "passed"
    assert verdict_when_it_calls([], test) == "failed"
