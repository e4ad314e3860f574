from decimal import Decimal

import pytest

from tests.fixtures.notifier import ACTION, NOTIFIER, SCRIPT
from tests.fixtures.shop import CASES, RULES, SHOP, shipping_table
from workbench.apps.accounts.models import AuditEntry
from workbench.apps.projects.queries import open_draft
from workbench.apps.projects.services.save_files import save_files
from workbench.apps.runs.models import ActionRun, TestRun
from workbench.apps.suggestions.models import Suggestion
from workbench.apps.suggestions.services.run_suggestion import run_suggestion
from workbench.apps.suggestions.services.triage import dismiss_suggestion
from workbench.mcp.catalogue import TOOLS, call

ADA = {"type": "action-type", "name": "notify", "inputs": {"customer": "Ada"}}


def run_suite(tool, work, name):
    started = tool("ruleset_run_tests", ruleSetId=name, wait=0)
    work()
    return tool("get_run", id=str(started.data["id"]))


def test_items_are_listed_with_their_types_and_cases(tool):
    listed = tool("list_items").data
    assert [(item["name"], item["type"], item["cases"]) for item in listed["items"]] == [
        ("discount", "ruleset", 3),
        ("notify", "action", 0),
        ("shipping", "ruleset", 1),
    ]
    assert listed["projects"] == [{"name": "shop", "revision": 1, "sharedFiles": ["project.yaml"]}]


def test_an_item_comes_with_its_files_and_their_revision(tool):
    read = tool("get_item", name="notify")
    assert {file["path"]: file["content"] for file in read.data["files"]} == NOTIFIER
    assert read.data["revision"] == 1
    assert NOTIFIER[SCRIPT] in read.text


def test_a_large_or_binary_file_is_left_out_whole(tool, owner, project):
    table = shipping_table(5000)
    save_files(owner, project, 1, table | {"rulesets/shipping/logo.png": b"\xff\xfe"})
    files = tool("get_item", name="shipping").data["files"]
    assert [file["path"] for file in files if file["content"] is None] == [
        "rulesets/shipping/logo.png",
        *table,
    ]
    ((path, data),) = table.items()
    assert tool("get_item", path=path).data["files"][0]["content"] == data.decode()


def test_each_listed_type_has_a_schema(tool):
    types = tool("get_schema").data["types"]
    schemas = {name: tool("get_schema", type=name).data["schema"] for name in types}
    assert "tier" in schemas["action"]["properties"]


def test_a_write_is_an_ais_whatever_the_key_and_stays_marked(tool, project):
    saved = tool("upsert_item", project="shop", path=SCRIPT, content="print('{}')\n")
    assert "stays marked until a person accepts" in saved.text
    assert project.revisions.get(number=saved.data["revision"]).by_ai
    assert AuditEntry.objects.latest("pk").by_ai
    files = tool("get_item", name="notify").data["files"]
    assert {file["path"]: file["unaccepted"] for file in files} == {ACTION: False, SCRIPT: True}


def test_a_file_with_problems_is_saved_and_keeps_its_tests_from_running(tool):
    broken = SHOP[RULES].decode().replace("equals:", "equls:")
    saved = tool("upsert_item", project="shop", path=RULES, content=broken)
    assert not saved.is_error
    assert f"{RULES}:8: " in saved.text
    assert tool("validate").data["problems"] == saved.data["problems"]
    refused = tool("ruleset_run_tests", ruleSetId="discount", wait=0)
    assert (refused.is_error, refused.data["problems"]) == (True, saved.data["problems"])


def test_what_a_person_saved_since_the_agent_read_is_kept(tool, teammate, project):
    revision = tool("get_item", name="notify").data["revision"]
    save_files(teammate, project, revision, {SCRIPT: b"print('by ted')\n"})
    refused = tool("upsert_item", project="shop", path=SCRIPT, content="x\n", revision=revision)
    assert (refused.is_error, refused.data["code"]) == (True, "edit-conflict")
    assert "-print('by ted')" in refused.text
    assert open_draft(teammate, project).files[SCRIPT] == b"print('by ted')\n"
    other = tool("upsert_item", project="shop", path="notes.md", content="x", revision=revision)
    assert other.data["changed"]


def test_null_content_removes_a_file(tool, owner, project):
    assert tool("upsert_item", project="shop", path=CASES, content=None).text.startswith("Removed")
    assert CASES not in open_draft(owner, project).files


def test_a_run_gives_its_summary_and_each_failure(tool, work):
    ran = run_suite(tool, work, "discount")
    assert ran.text.startswith("Not green: 2 passed · 1 failed.")
    assert f"failed: wrong ({CASES}:16)" in ran.text
    (failure,) = ran.data["failures"]
    assert [(row.expected, row.actual) for row in failure["rows"] if row.status == "fail"] == [
        (25, 20)
    ]
    assert run_suite(tool, work, "shipping").data["green"] is True


def test_neither_an_unfinished_run_nor_one_without_cases_is_green(tool, work):
    queued = tool("ruleset_run_tests", ruleSetId="shipping", wait=0)
    assert (queued.data["green"], queued.text[:13]) == (False, "No result yet")
    tool("upsert_item", project="shop", path=CASES, content=None)
    empty = run_suite(tool, work, "discount")
    assert empty.data["green"] is False
    assert "nothing was proved" in empty.text


def test_failures_beyond_the_limit_are_counted(tool, work, owner, project):
    save_files(owner, project, 1, shipping_table(60, failing=range(61)))
    ran = run_suite(tool, work, "shipping")
    assert (len(ran.data["failures"]), ran.data["failuresLeftOut"]) == (50, 10)


def test_what_if_lists_what_differs(tool):
    found = tool("what_if", name="discount", case="gold", set={"total": Decimal("0.3")})
    assert "context.discount: 10" in found.text
    assert found.data["modified"]["context"]["discount"] == Decimal("0.03")
    assert found.data["verdicts"] == {"baseline": "passed", "modified": "failed"}


def test_what_if_does_not_run_an_actions_script(tool):
    case = {"input": {"context": ADA["inputs"]}}
    found = tool("what_if", name="notify", case=case, set={"customer": "Grace"})
    assert found.data["verdicts"] == {"baseline": "error", "modified": "error"}
    assert "Hello" not in str(found.data)


@pytest.mark.parametrize("kind", ["action-type", "tool"])
def test_a_suggestion_is_stored_and_nothing_runs(tool, work, kind):
    told = tool("suggest_test", **ADA | {"type": kind})
    work()
    assert told.text == (
        f'Suggested a test of {kind} notify with inputs {{"customer":"Ada"}}. '
        "The user can run it from the Test output strip; ask them to tell you the result."
    )
    stored = Suggestion.objects.get()
    assert (stored.author, stored.status, stored.inputs) == ("ai", "suggested", ADA["inputs"])
    assert not ActionRun.objects.exists() and not TestRun.objects.exists()
    assert tool("get_run", id=str(stored.pk)).data["runs"] == []


def test_the_agent_reads_what_a_person_ran_and_whether_it_still_holds(tool, teammate, work):
    suggested = str(tool("suggest_test", **ADA).data["id"])
    run_suggestion(teammate, Suggestion.objects.get(), {"customer": "Grace"})
    work()
    told = tool("get_run", id=suggested)
    (ran,) = told.data["runs"]
    assert (ran["startedBy"], ran["inputs"], ran["exitCode"]) == ("ted", {"customer": "Grace"}, 0)
    assert (ran["outputs"], ran["outdated"]) == ({"greeting": "Hello Grace"}, False)
    assert "about to greet" in told.text
    assert tool("get_run", id=str(ran["id"])).data == ran
    tool("upsert_item", project="shop", path=SCRIPT, content="print('{}')\n")
    assert "has changed since" in tool("get_run", id=suggested).text


@pytest.mark.parametrize(
    ("script", "dry", "said"),
    [
        (b"raise SystemExit(3)", False, "did not succeed"),
        (b"", True, "does not show that it works"),
    ],
)
def test_a_failure_or_a_dry_run_is_not_told_as_success(
    tool, owner, project, work, script, dry, said
):
    save_files(owner, project, 1, {SCRIPT: script})
    suggested = str(tool("suggest_test", **ADA).data["id"])
    run_suggestion(owner, Suggestion.objects.get(), ADA["inputs"], dry=dry)
    work()
    assert said in tool("get_run", id=suggested).text


def test_the_agent_learns_of_a_dismissal(tool, owner):
    suggested = str(tool("suggest_test", **ADA).data["id"])
    dismiss_suggestion(owner, Suggestion.objects.get())
    assert "dismissed" in tool("get_run", id=suggested).text


def test_a_name_in_two_projects_needs_the_project(tool, make_project):
    make_project("outlet", SHOP)
    for refused in (
        tool("get_item", name="discount"),
        tool("suggest_test", type="ruleset", name="discount"),
        tool("validate"),
    ):
        assert refused.is_error and "outlet" in refused.text and "shop" in refused.text
    assert tool("get_item", name="discount", project="outlet").data["project"] == "outlet"


@pytest.mark.parametrize(
    ("name", "arguments", "remedy"),
    [
        ("suggest_test", ADA | {"name": "notfy"}, "notify"),
        ("suggest_test", ADA | {"name": "notfy", "project": "shop"}, "notify"),
        ("suggest_test", ADA | {"type": "script"}, "action-type"),
        ("suggest_test", ADA | {"inputs": "[]"}, "An object"),
        ("get_item", {}, "either name"),
        ("get_item", {"name": "discont"}, "Nearest: discount"),
        ("get_item", {"path": "actions/notify/notify.js"}, f"Nearest: {SCRIPT}"),
        ("get_schema", {"type": "rules"}, "ruleset"),
        ("upsert_item", {"project": "shop", "path": RULES}, "content: The whole file"),
        ("upsert_item", {"project": "shop", "path": "../x", "content": ""}, "../x"),
        ("upsert_item", {"project": "shop", "path": "x", "content": "", "revision": 9}, "is 1"),
        ("ruleset_run_tests", {"ruleSetId": "notify"}, "The type of notify is action"),
        ("ruleset_run_tests", {"ruleSetId": "discount", "environment": "x"}, "dev, tst, pro"),
        ("what_if", {"name": "discount", "case": "none"}, "no case named none"),
        ("what_if", {"name": "discount", "case": "gold", "set": {"totl": 1}}, "total"),
        ("get_run", {"id": "latest"}, "no such run"),
        ("run_action", {}, "no tool named run_action"),
    ],
)
def test_a_bad_call_says_what_to_send(tool, name, arguments, remedy):
    refused = tool(name, **arguments)
    assert refused.is_error
    assert remedy in refused.text


@pytest.mark.parametrize("name", TOOLS)
def test_no_odd_argument_causes_a_fault(owner, project, name):
    good = {
        **ADA,
        "project": "shop",
        "path": RULES,
        "content": "",
        "case": "gold",
        "ruleSetId": "discount",
        "id": "x",
        "wait": 0,
    } | ({"name": "discount"} if name == "what_if" else {})
    schema = TOOLS[name].schema
    needed = {
        key: good[key] for key in [*schema["required"], "wait"] if key in schema["properties"]
    }
    assert "takes:" in call(owner, name, needed | {"misspelt": 1}).text
    for key in schema["properties"]:
        for odd in None, "", "\0", "é" * 5000, -1, 10**30, True, [[]], {"": {"a..b": None}}:
            assert call(owner, name, needed | {key: odd}).data.get("code") != "server-error"
