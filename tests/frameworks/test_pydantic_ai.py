"""Agents of pydantic-ai, installed for real, through the command line."""

import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.fixtures.model_server import TOKENS, model_server
from workbench.cli.main import main

PYTHON = Path(sys.prefix, "agents/pydantic-ai/bin/python")
AGENTS = Path(__file__).with_name("pydantic_ai_agents")
FIND = ("find", {"order": "A"})
REFUND = ("refund", {"order": "A", "amount": 80})
LEVEL = ("stock_level", {"sku": "S"})
# What the model calls, by the user's message.
CALLS = {
    "parallel": [("find", {"order": "slow"}), LEVEL, ("email", {"to": "ada"}), FIND],
    "kinds": [("page", {}), ("wipe", {}), ("coupon", {"percent": 5}), ("locate", {})],
    "refund": [FIND, REFUND],
    "cancel": [("cancel_order", {"order": "A"})],
    "wrong": [
        ("find", {}),
        ("nothing", {}),
        ("email", {"to": "everyone"}),
        ("page", {"secret": 1}),
    ],
    "billing": [("ask_billing", {"question": "invoice"})],
    "invoice": [("invoice", {"order": "A"})],
    "debt": [("ask_billing", {"question": "write off"}), FIND],
    "write off": [("write_off", {"order": "A"})],
    "audit": [("ask_audit", {"question": "invoice"})],
    "ticket": [("ticket", {"number": 7})],
    "open": [("open", {"title": "Broken"})],
    "escalate": [("escalate", {"question": "close"})],
    "close": [("close", {"number": 7})],
    "coding": [("escalate", {"question": "code"})],
    "ask": [("ask", {"question": "Which one?"})],
    "search": [("search", {"query": "x"})],
}
# What the bodies return.
RESULTS = {
    "find": {"status": "shipped", "note": "café"},
    "stock_level": {"left": 3},
    "email": {"returns": "sent"},
    "refund": {"returns": "refunded"},
    "invoice": {"total": 80},
}


def decide(asked):
    if asked.said in CALLS and not asked.results:
        return CALLS[asked.said]
    return f"Done: {' | '.join(asked.results) or asked.said}"


def case(name, *messages, mocks=(), results=RESULTS, **more):
    inputs = [{"message": each, "context": {"customer": "Ada"}} for each in messages or [name]]
    mocks = [*mocks, *({"action": key, "outputs": value} for key, value in results.items())]
    steps = [{"input": each, "expected": {"errors": False}} | more for each in inputs]
    return {"caseId": name, "mocks": mocks, "steps": steps}


def deciding(value, tool="refund"):
    return [{"when": {"capability": tool}, "value": value}]


def cli(*words):
    with redirect_stdout(io.TextIOWrapper(io.BytesIO())) as out:
        main([*map(str, words), "--json"])
    return json.loads(out.detach().getvalue())


def run(project, *flags):
    found = cli("test", project, "--concurrency", "1", *flags)
    assert "results" in found, found
    return {each["caseId"]: each for each in found["results"]}


def import_agent(agent, project, server):
    where = "--path", AGENTS, "--python", PYTHON, "--into", project, "--automation", "a"
    return cli("import", "--agent", agent, *where, "--model-url", server.url, "--env", "MARKER")


def record(folder, agent, delegates, cases):
    """Imports the agent and records its cases, then replays them with the model gone."""
    project, marker = folder / "p", folder / "marker"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MARKER", str(marker))
        with model_server(decide) as server:
            imported = import_agent(agent, project, server)
            settings = project / "project.yaml"
            line = f"    agent: {agent}\n"
            more = f"{line}    delegates: [{delegates}]\n"
            settings.write_text(settings.read_text().replace(line, more))
            (project / "assistants/a/tests").mkdir(exist_ok=True)
            (project / "assistants/a/tests/t.yaml").write_text(
                "\n---\n".join(map(json.dumps, cases))
            )
            live = run(project, "--record")
        replayed = run(project, "--replay")
    asked = [each.json for each in server.seen]
    return SimpleNamespace(
        project=project, marker=marker, imported=imported, live=live, replayed=replayed, asked=asked
    )


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    failing = [{"action": name, "error": "It is down."} for name in ("find", "stock_level")]
    names = "page", "wipe", "coupon", "locate"
    cases = [
        case("as-shipped", "parallel", "refund", "billing", approvals=deciding(True)),
        case("parallel"),
        case("kinds", results={name: {"returns": f"mocked {name}"} for name in names}),
        case("failing", "parallel", mocks=failing),
        case("yes", "refund", approvals=deciding(True)),
        case("no", "refund", approvals=deciding(False)),
        case("none", "refund"),
        case("after-none", "refund", "thanks"),
        case("cancel", approvals=deciding(True, "cancel_order")),
        case("wrong"),
        case("billing"),
        case("debt"),
        case("after-debt", "debt", "thanks"),
        case("audit", results={"ask_audit": {"returns": "All is well."}}),
        case("rude"),
        case("db"),
    ]
    return record(tmp_path_factory.mktemp("shop"), "shop:front", "ask_billing", cases)


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    results = {"open_ticket": {"number": 9}, "close": {"returns": "shut"}, "search": {"hits": 0}}
    answers = [{"when": {"questionKey": "ask"}, "value": "The red one."}]
    cases = [case(name, results=results) for name in ("ticket", "open", "escalate", "close")]
    cases += [
        case("search", results=results),
        case("answered", "ask", results={}, answers=answers),
        case("answered-later", "ask", "The blue one.", results={}),
        case("coding", results={}),
    ]
    return record(tmp_path_factory.mktemp("desk"), "others:desk", "escalate", cases)


def seen(result):
    assert result["verdict"] == "passed", result["message"]
    return result["observed"]


def calls(result):
    return [(each["name"], each["how"]) for each in seen(result)["calls"]]


def test_no_body_runs_and_every_case_replays_with_the_model_gone(shop, desk):
    for each in (shop, desk):
        assert not each.marker.exists()
        for name in each.live.keys() - {"db", "coding"}:
            live, replayed = seen(each.live[name]), seen(each.replayed[name])
            assert (replayed.get("reply"), replayed["calls"]) == (live.get("reply"), live["calls"])


def test_the_model_gets_what_it_gets_in_production_where_the_bodies_do_run(shop, tmp_path):
    with model_server(decide) as server:
        variables = {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "none"}
        variables |= {"MARKER": str(tmp_path / "marker"), "PYDANTIC_AI_NO_BANNER": "1"}
        command = [PYTHON, "-B", AGENTS / "in_production.py", "parallel", "refund", "billing"]
        subprocess.run(command, env=os.environ | variables, check=True, timeout=120)
    ran = set((tmp_path / "marker").read_text().split())
    assert ran == {"find", "level", "email", "refund", "invoice"}
    assert len(server.seen) == 8
    assert shop.asked[:8] == [each.json for each in server.seen]


def test_the_import_finds_every_tool_and_names_those_that_hand_over(shop, desk):
    def actions(each):
        return {folder.name for folder in (each.project / "actions").iterdir()}

    own = "find refund ask_billing ask_audit stock_level page email wipe cancel_order locate coupon"
    assert actions(shop) == {*own.split(), "invoice", "write_off"}
    assert actions(desk) == {"close", "ask", "search", "open_ticket", "escalate"}
    assert "read-only" in (shop.project / "actions/stock_level/action.yaml").read_text()
    assert "any tool: ask_billing, ask_audit." in json.dumps(shop.imported)


def test_parallel_calls_come_in_the_models_order(shop):
    observed = seen(shop.live["parallel"])
    assert [(each["name"], each["inputs"]) for each in observed["calls"]] == CALLS["parallel"]
    assert observed["usage"]["inputTokens"] == 2 * TOKENS[0]


def test_custom_dynamic_and_external_toolsets_are_mocked(shop):
    reply = seen(shop.live["kinds"])["reply"]
    assert reply == "Done: mocked page | mocked wipe | mocked coupon | mocked locate"


def test_a_tools_error_reaches_the_model(shop):
    assert seen(shop.live["failing"])["reply"].count("It is down.") == 3


def test_approvals_are_the_cases(shop, desk):
    assert calls(shop.live["yes"]) == [("find", "mocked"), ("refund", "mocked")]
    assert calls(shop.live["cancel"]) == [("cancel_order", "stubbed")]
    for name, state in {"no": "rejected", "none": "approval-required"}.items():
        assert calls(shop.live[name]) == [("find", "mocked"), ("refund", "blocked")]
        assert seen(shop.live[name])["lifecycleState"] == state
    assert "denied" in seen(shop.live["no"])["reply"]
    assert seen(desk.live["close"])["lifecycleState"] == "approval-required"


def test_a_turn_after_no_decision_takes_it_as_a_no(shop):
    thanks = [
        each["messages"] for each in shop.asked if each["messages"][-1]["content"] == "thanks"
    ]
    results = [[m["content"] for m in each if m["role"] == "tool"] for each in thanks]
    denied = "The tool call was denied."
    assert results == [['{"status":"shipped","note":"café"}', denied], [denied, denied]]
    assert (seen(shop.live["after-none"])["reply"], calls(shop.live["after-none"])) == (
        "Done: thanks",
        [],
    )


def test_calls_that_the_agent_turns_down_are_attempts(shop):
    found = {each["name"]: each for each in seen(shop.live["wrong"])["calls"]}
    assert {each["how"] for each in found.values()} == {"blocked"}
    reasons = {"find": "required", "nothing": "Unknown", "email": "one person", "page": "not run"}
    assert [name for name, word in reasons.items() if word not in found[name]["error"]] == []


def test_only_a_delegate_reaches_the_other_agent(shop, desk):
    assert calls(shop.live["billing"]) == [("ask_billing", "live"), ("invoice", "mocked")]
    assert seen(shop.live["billing"])["topics"] == ["front", "billing"]
    assert calls(shop.live["audit"]) == [("ask_audit", "mocked")]
    assert seen(shop.live["audit"])["topics"] == ["front"]
    assert calls(shop.live["debt"])[1:] == [("write_off", "blocked"), ("find", "blocked")]
    assert calls(desk.live["escalate"]) == [("escalate", "live"), ("close", "mocked")]
    assert seen(desk.live["escalate"])["reply"] == "Done: shut"


def test_structured_output_is_json_and_an_output_function_is_a_tool(desk):
    assert (seen(desk.live["ticket"])["reply"], calls(desk.live["ticket"])) == ('{"number":7}', [])
    assert seen(desk.live["open"])["reply"] == '{"number":9}'
    assert seen(desk.live["open"])["calls"][0]["inputs"] == {"title": "Broken"}


def test_a_question_is_answered_by_the_case_or_by_the_next_message(desk):
    assert seen(desk.live["answered"])["reply"] == "Done: The red one."
    assert seen(desk.live["answered-later"])["reply"] == "Done: The blue one."


def test_a_guardrail_that_trips_is_the_reply(shop):
    observed = seen(shop.live["rude"])
    assert json.loads(observed["reply"]) == {"guardrail": "GuardrailError", "message": "Be polite."}
    assert "GuardrailError" in observed["topics"]


def test_deps_that_the_context_cannot_give_are_missed_only_when_used(shop):
    assert shop.live["db"]["verdict"] == "error"
    assert "used Deps.db" in shop.live["db"]["message"]


def test_a_hosted_tool_is_refused_before_its_model_is_asked(desk, tmp_path, monkeypatch):
    assert calls(desk.live["search"]) == [("search", "mocked")]  # the local one in its place
    assert desk.live["coding"]["verdict"] == "error"
    assert "has code_execution" in desk.live["coding"]["message"]
    assert "code_interpreter" not in json.dumps(desk.asked)
    monkeypatch.setenv("MARKER", str(tmp_path / "marker"))
    with model_server(decide) as server:
        assert "has code_execution" in json.dumps(import_agent("others:hosted", tmp_path, server))
    assert server.seen == []
