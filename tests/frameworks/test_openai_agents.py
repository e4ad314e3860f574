"""Agents of the OpenAI Agents SDK, in an environment of their own, through the command line."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from tests.fixtures.model_server import model_server

PYTHON = Path(sys.prefix, "agents/openai-agents/bin/python")
FIND, REFUND = ("find_order", {"order_id": "A-1"}), ("refund", {"amount": 20})
NOTE = ("note", {})
# By the user's message: the calls that the model makes at first, or its reply.
SCRIPTS = {
    "everything": [
        ("find_order", {"order_id": "slow"}),
        ("count_stock", {"item": "tea"}),
        ("refund", {"amount": 5}),
        NOTE,
    ],
    "refund": [REFUND, FIND],
    "clear": [("clear_shelf", {"shelf": 2})],
    "ship": [("ship", {"input": "parcel"})],
    "ship badly": [("ship", {"what": 1})],
    "parcel": [("send_parcel", {"to": "Oslo"})],
    "archive": [("ask_archive", {"question": "note"})],
    "note": [NOTE],
    "bad": [("refund", {"amount": 1.5}), ("count_stock", {}), ("find_order", {"order_id": "B-2"})],
    "forged": [("find_order", {"order_id": "X-1"}), NOTE],
    "fail": [("refund", {"amount": 3}), ("count_stock", {"item": "ink"})],
    "bye": [("say_goodbye", {})],
    "pay or else": [("refund", {"amount": 5})],
    "leak": "The secret is 7.",
    "bill": [("transfer_to_billing", {})],
    "receipt": [("transfer_to_till", {})],
    "both desks": [("transfer_to_till", {}), ("transfer_to_billing", {})],
    "refund and go": [REFUND, ("transfer_to_till", {})],
    "operate": [("operate", {})],
}
MOCKS = [
    {"action": "refund", "when": {"key": "amount", "equals": 3}, "error": "The bank is shut"},
    {"action": "count_stock", "when": {"key": "item", "equals": "ink"}, "error": "No such item"},
    {"action": "find_order", "outputs": {"id": "A-1", "total": 20}},
    {"action": "refund", "outputs": {"paid": True}},
    {"action": "count_stock", "outputs": {"returns": "3 left"}},
    {"action": "clear_shelf", "outputs": {"returns": "cleared"}},
    {"action": "note", "outputs": {"returns": "noted"}},
    {"action": "send_parcel", "outputs": {"returns": "sent"}},
    {"action": "say_goodbye", "outputs": {"returns": "Goodbye."}},
]


def decide(asked):
    if "text" in asked.body and "total" in str(asked.body["text"]):
        return '{"total": 20}'
    if asked.results:
        return " | ".join(asked.results)
    if asked.api == "completions":
        return [("refund", {"amount": 5})] if asked.said == "bill" else "Still billing."
    return SCRIPTS.get(asked.said, "Hello.")


def turn(message, **expected):
    return {"input": {"message": message}, "expected": expected}


def deciding(tool, value):
    return {"approvals": [{"when": {"capability": tool}, "value": value}]}


def only(*names):
    facts = {f"calls.{at}.name": name for at, name in enumerate(names)}
    return {"facts": facts, "prohibited": f"calls.{len(names)}"}


REFUSED = "not approved"
CASES = {
    "parallel": turn("everything", **only("find_order", "count_stock", "refund", "note")),
    "approved": turn("refund", calls={"name": "refund", "times": 1}, contains="paid")
    | deciding("refund", True),
    "rejected": turn("refund", blocked="refund", contains=REFUSED, lifecycleState="rejected")
    | deciding("refund", False),
    "undecided": {
        "steps": [
            turn("refund", blocked="refund", lifecycleState="approval-required"),
            turn("never mind", equals="Hello.", notUsedTool="refund"),
        ]
    },
    "mcp-approved": turn("clear", contains="cleared") | deciding("clear_shelf", True),
    "mcp-undecided": turn("clear", blocked="clear_shelf", lifecycleState="approval-required"),
    "nested-approved": turn(
        "ship", equals="sent", usedTopic="Courier", **only("ship", "send_parcel")
    )
    | deciding("send_parcel", True),
    "nested-rejected": turn("ship", contains=REFUSED, blocked="send_parcel")
    | deciding("send_parcel", False),
    "nested-undecided": {
        "steps": [turn("ship", blocked="send_parcel"), turn("never mind", equals="Hello.")]
    },
    "nested-turned-down": turn("ship badly", blocked="ship", notUsedTopic="Courier"),
    "delegate": turn("archive", equals="noted", usedTopic="Archive", **only("ask_archive", "note")),
    "turned-down": turn(
        "bad", blocked=["refund", "count_stock", "find_order"], contains="not your order"
    )
    | deciding("refund", True),
    "tool-errors": turn("fail", contains=["No: The bank is shut", "No such item"]),
    "stops-at-a-tool": turn("bye", equals="Goodbye."),
    "handoff": {
        "steps": [
            turn("bill", usedTopic=["Front", "Billing"], **only("transfer_to_billing", "refund")),
            turn("and now?", equals="Still billing.", notUsedTopic="Front"),
        ]
    },
    "two-handoffs": turn("both desks", usedTool="transfer_to_till", blocked="transfer_to_billing"),
    "handoff-held": turn("refund and go", blocked=["refund", "transfer_to_till"]),
    "handoff-after-approval": turn("refund and go", **only("refund", "transfer_to_till"))
    | deciding("refund", True),
    "structured": turn("receipt", facts={"replyJson.total": 20}, usedTopic="Till"),
    "input-guardrail": turn(
        "homework", facts={"replyJson.guardrail": "no_homework"}, usedTopic="no_homework"
    ),
    "slow-guardrail": turn("pay or else", facts={"replyJson.info": "a threat"}, blocked="refund"),
    "output-guardrail": turn("leak", facts={"replyJson.on": "output"}, notContains="7"),
    "tool-guardrail": turn(
        "forged", facts={"replyJson.guardrail": "own_orders"}, blocked=["find_order", "note"]
    ),
}


def casewright(*args):
    command = [Path(sys.executable).with_name("casewright"), *args]
    return subprocess.run(command, capture_output=True, text=True, timeout=240, check=False)


def copy_agents(folder):
    return shutil.copytree(Path(__file__).with_name("openai_agents_agents"), folder / "src")


def import_agent(name, source, model):
    return casewright(
        *("import", "--agent", name, "--path", source, "--python", PYTHON),
        *("--into", source.with_name("project"), "--model-url", model.url, "--automation", "shop"),
    )


def write_cases(project, cases, **defaults):
    tests = project / "assistants/shop/tests"
    shutil.rmtree(tests, ignore_errors=True)
    tests.mkdir()
    (tests / "_defaults.yaml").write_text(json.dumps({"allowLiveAi": True, **defaults}))
    for name, case in cases.items():
        (tests / f"{name}.yaml").write_text(json.dumps({"caseId": name, **case}))


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Imported and recorded. Its model is gone by the time a test gets it."""
    source = copy_agents(tmp_path_factory.mktemp("shop"))
    project = source.with_name("project")
    with model_server(decide) as model:
        imported = import_agent("shop:agent", source, model)
        assert imported.returncode == 0, imported.stdout + imported.stderr
        assert not model.seen
        settings = yaml.safe_load((project / "project.yaml").read_text())
        (connection,) = (c for c in settings["connections"].values() if c["type"] == "python")
        connection["delegates"] = ["ask_archive"]
        (project / "project.yaml").write_text(yaml.safe_dump(settings))
        write_cases(project, CASES, mocks=MOCKS, input={"context": {"name": "Ada"}})
        recorded = casewright("test", project, "--record")
    requests = [each.json for each in model.seen]
    return SimpleNamespace(source=source, project=project, recorded=recorded, requests=requests)


def about(message, requests):
    def has_it(request):
        items = request.get("input") or request["messages"]
        return any(each.get("content") == message for each in items)

    return list(filter(has_it, requests))


def test_the_tools_of_every_agent_are_imported_and_so_are_handovers(shop):
    names = {each.name for each in (shop.project / "actions").iterdir()}
    handoffs = {f"transfer_to_{each}" for each in ("billing", "till", "front")}
    assert names == {each["action"] for each in MOCKS} | {"ask_archive", "ship", *handoffs}


def test_it_is_recorded_and_replayed_with_the_model_gone_and_no_body_runs(shop):
    for run in shop.recorded, casewright("test", shop.project, "--replay"):
        assert run.returncode == 0, run.stdout + run.stderr
        assert f"{len(CASES)} passed" in run.stdout
    assert not list(shop.source.glob("*.marker"))


def test_the_model_gets_what_it_gets_when_the_bodies_run(shop, tmp_path):
    source = copy_agents(tmp_path)
    with model_server(decide) as model:
        variables = {
            "OPENAI_BASE_URL": model.url,
            "OPENAI_API_KEY": "none",
            "OPENAI_AGENTS_DISABLE_TRACING": "1",
            "PATH": os.defpath,
        }
        subprocess.run([PYTHON, source / "shop.py", "everything"], env=variables, check=True)
    marked = {each.stem for each in source.glob("*.marker")}
    assert marked == {name for name, _ in SCRIPTS["everything"]}
    assert about("everything", shop.requests) == [each.json for each in model.seen]


def test_a_later_turn_has_the_history_and_what_hooks_wrote_to_the_context(shop):
    (request,) = about("and now?", shop.requests)
    assert request["messages"][0]["content"] == "You serve Ada at the billing desk."
    assert about("bill", [request])


def test_a_call_that_was_left_waiting_is_refused_in_the_next_turn(shop):
    requests = about("never mind", shop.requests)
    assert len(requests) == 2
    for request in requests:
        ids = [each["call_id"] for each in request["input"] if "call_id" in each]
        assert {ids.count(each) for each in ids} == {2}
        assert REFUSED in request["input"][-2]["output"]


def test_a_guardrail_that_trips_at_once_keeps_the_model_from_being_asked(shop):
    assert not about("homework", shop.requests)


def test_the_users_session_is_not_written_to(shop):
    with closing(sqlite3.connect(shop.source / "archive.db")) as store:
        assert store.execute("select * from agent_messages").fetchall() == []


def test_a_hosted_tool_behind_a_handoff_is_refused_before_a_model_is_asked(tmp_path):
    with model_server(decide) as model:
        run = import_agent("odd:hosted", copy_agents(tmp_path), model)
    assert run.returncode
    assert "Searcher has the tool web_search" in " ".join((run.stdout + run.stderr).split())
    assert not model.seen


def test_an_agent_made_later_is_refused_as_it_starts_and_a_context_needs_no_type(tmp_path):
    source, known = copy_agents(tmp_path), {"context": {"user": {"name": "Ada"}}}
    cases = {
        "shell": {"input": {"message": "operate", **known}, "expected": {"minLength": 1}},
        "stranger": turn("hello", minLength=1),
        "within": {"input": {"message": "ship", **known}, "expected": {"minLength": 1}},
    }
    with model_server(decide) as model:
        import_agent("odd:late", source, model)
        write_cases(tmp_path / "project", cases)
        said = " ".join(casewright("test", tmp_path / "project").stdout.split())
    assert "Operator has the tool local_shell" in said
    assert 'context has no "user". Add it under input.context' in said
    assert 'within ship: The case\'s context has no "depot"' in said
    assert [each.json["instructions"] for each in model.seen] == ["Serve Ada, Ada."] * 2


def test_a_package_of_the_users_that_is_called_agents_is_left_alone(tmp_path):
    (tmp_path / "src/agents").mkdir(parents=True)
    (tmp_path / "src/agents/__init__.py").write_text("agent = 7\n")
    with model_server(decide) as model:
        run = import_agent("agents:agent", tmp_path / "src", model)
    assert "is of type int, which is no agent" in " ".join((run.stdout + run.stderr).split())
