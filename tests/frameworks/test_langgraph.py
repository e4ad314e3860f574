"""LangGraph's agents, run for real through the command line against a model on loopback."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.fixtures.model_server import model_server
from workbench.cli.main import main

PYTHON = str(Path(sys.prefix, "agents/langgraph/bin/python"))


def obey(asked):
    """A message lists the calls of each step. After them the model repeats their results."""
    roles = [each["role"] for each in asked.body["messages"]]
    last = max(at for at, m in enumerate(asked.body["messages"]) if is_said(m))
    steps = json.loads(asked.said) if asked.said.startswith("[") else []
    step = roles[last:].count("assistant")
    return steps[step] if step < len(steps) else f"Got {' | '.join(asked.results)}."


def is_said(message):
    return message["role"] == "user" and "tool_result" not in str(message["content"])


def say(*steps, **more):
    """Each step is one call as (name, inputs), or a list of them."""
    return {"message": json.dumps([s if isinstance(s, list) else [s] for s in steps]), **more}


def case(name, *turns, **more):
    steps = [{"input": each, "expected": {"errors": False}} for each in turns]
    return {"caseId": name, **({"steps": steps} if steps[1:] else steps[0]), **more}


def decided(**decisions):
    return [{"when": {"capability": name}, "value": value} for name, value in decisions.items()]


def pay(amount):
    return "pay", {"amount": amount}


def turns(result):
    assert result["verdict"] == "passed", result
    return [*result.get("earlier", ()), result["observed"]]


def calls(observed):
    return [(each["name"], each["inputs"], each["how"]) for each in observed["calls"]]


@pytest.fixture
def source(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("langgraph_agents"), tmp_path / "src")
    yield folder
    assert not list(folder.glob("*.marker"))


@pytest.fixture
def run(tmp_path, capsys):
    def results(*flags):
        capsys.readouterr()
        main(["test", str(tmp_path / "p"), "--json", *flags])
        return {each["caseId"]: each for each in json.loads(capsys.readouterr().out)["results"]}

    return results


def write(path, *documents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump_all(documents))


def test_the_bodies_do_run_without_casewright(source):
    message = say([("find_order", {"order": 1}), ("stock", {"item": "a"})])["message"]
    with model_server(obey) as server:
        variables = {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "none"}
        subprocess.run([PYTHON, "shop.py", message], cwd=source, env=variables, check=True)
    for name in ("find_order", "stock"):
        (source / f"{name}.marker").unlink()


def test_an_agent_is_imported_mocked_recorded_and_replayed(tmp_path, source, run):
    project = tmp_path / "p"
    together = [("stock", {"item": "tea"}), *(("find_order", {"order": n}) for n in range(12))]
    billing = ("to_billing", {}), [("refund", {"order": 7}), ("find_order", {"order": 7})]
    mocks = [
        {"action": "find_order", "outputs": {"total": 30}},
        {"action": "stock", "outputs": {"returns": "plenty"}},
        {"action": "refund", "outputs": {"id": "r1"}},
    ]
    gold = {"context": {"tier": "gold"}}
    failing = [{"action": name, "error": f"{name} is down"} for name in ("stock", "notify")]
    cases = [
        case("together", say(together, **gold), {"message": "Bye", **gold}, mocks=mocks),
        case("yes", say(*billing), mocks=mocks, approvals=decided(refund=True)),
        case("no", say(*billing), mocks=mocks, approvals=decided(refund=False)),
        case("none", say(*billing), {"message": "Leave it"}, mocks=mocks),
        case("failing", say([together[0], ("notify", {"text": "Hi"})]), mocks=failing),
        case("turned-down", say([("find_order", {"order": "x"}), ("erase", {})]), mocks=mocks),
        case("guarded", {"message": "I am ada@example.com"}),
    ]
    with model_server(obey) as server:
        agent = ["--agent", "shop:build", "--path", str(source), "--python", PYTHON]
        into = ["--into", str(project), "--automation", "shop", "--model-url", server.url]
        assert not main(["import", *agent, *into])
        settings = yaml.safe_load((project / "project.yaml").read_text())
        settings["connections"]["shop"]["delegates"] = ["to_billing"]
        write(project / "project.yaml", settings)
        write(project / "assistants/shop/tests/t.yaml", *cases)
        recorded = run("--record")
    actions = {p.parent.name: yaml.safe_load(p.read_text()) for p in project.glob("actions/*/*")}
    assert actions.keys() == {"find_order", "refund", "notify", "to_billing", "stock"}
    assert actions["find_order"]["inputSchema"]["properties"].keys() == {"order"}
    assert (actions["stock"]["tier"], actions["refund"]["tier"]) == ("read-only", "irreversible")
    asked = {json.dumps(each.json["messages"]) for each in server.seen}
    assert any("gold" in each and "plenty" in each and "Bye" in each for each in asked)
    assert all("basic" in each for each in asked if "example.com" in each or "erase" in each)

    for results in (recorded, run("--replay")):
        first, second = turns(results["together"])
        assert [each[1] for each in calls(first)] == [
            {"item": "TEA"},
            *(c[1] for c in together[1:]),
        ]
        assert first["reply"].startswith('Got plenty | {"total": 30} |')
        assert (second["reply"], second["calls"]) == ("Got .", [])
        [yes], [no] = turns(results["yes"]), turns(results["no"])
        assert (yes["reply"], yes["topics"]) == (
            'Got over | {"id": "r1"} | {"total": 30}.',
            ["desk", "billing"],
        )
        assert [(c[0], c[2]) for c in calls(no)] == [
            ("to_billing", "live"),
            ("refund", "blocked"),
            ("find_order", "mocked"),
        ]
        assert "User rejected" in no["reply"]
        waiting, after = turns(results["none"])
        assert waiting["lifecycleState"] == "approval-required"
        assert {(c[0], c[2]) for c in calls(waiting)} == {
            ("to_billing", "live"),
            ("refund", "blocked"),
            ("find_order", "blocked"),
        }
        assert (after["lifecycleState"], after["calls"]) == ("completed", [])
        assert turns(results["failing"])[0]["reply"] == "Got stock is down | notify is down."
        assert calls(*turns(results["turned-down"])) == [
            ("find_order", {"order": "x"}, "blocked"),
            ("erase", {}, "blocked"),
        ]
        [guarded] = turns(results["guarded"])
        assert json.loads(guarded["reply"])["guardrail"] == guarded["topics"][0]


def test_only_a_tool_that_does_no_work_is_proposed_as_a_delegate(tmp_path, source, capsys):
    agent = ["--agent", "graphs:steering", "--path", str(source), "--python", PYTHON]
    with model_server(obey) as server:
        assert not main(
            ["import", *agent, "--into", str(tmp_path / "p"), "--model-url", server.url]
        )
    said = " ".join(capsys.readouterr().out.split())
    assert "delegates: [to_billing]" in said
    assert "which no test runs: book." in said


@pytest.fixture
def graphs(tmp_path, source, run):
    """Runs each graph's cases, and gives the results and the requests that reached the model."""

    def results(cases, **settings):
        with model_server(obey) as server:
            connections = {
                "openai": {"type": "openai", "url": server.url},
                "anthropic": {"type": "anthropic", "url": server.url},
            }
            for name, own in cases.items():
                agent = {"type": "python", "agent": f"graphs:{name}", "path": "../src"}
                agent |= {"python": PYTHON, "model": "openai"}
                connections[name] = agent | settings.get(name, {})
                folder = tmp_path / "p/assistants" / name
                write(folder / "assistant.yaml", {"connection": name, "tools": ["pay", "balance"]})
                write(folder / "tests/t.yaml", *({"mocks": PAID} | each for each in own))
            for name in ("pay", "balance"):
                action = {"tier": "irreversible", "inputSchema": {"type": "object"}}
                write(tmp_path / f"p/actions/{name}/action.yaml", action)
            write(tmp_path / "p/project.yaml", {"name": "p", "connections": connections})
            return run(), [each.json for each in server.seen]

    return results


PAID = [{"action": name, "outputs": {"returns": "paid"}} for name in ("pay", "balance")]


def test_tools_are_mocked_however_a_graph_runs_them(graphs):
    broken = [{"action": "pay", "error": "no funds"}]
    request = {"request": say(pay(5))["message"]}
    results, asked = graphs(
        {
            "own_node": [case("own", say([pay(1), pay(2), pay(3)]))],
            "functional": [
                case("functional", say([pay(n) for n in range(8)])),
                case("unhandled", say(pay(1)), mocks=broken),
            ],
            "only_sync": [case("sync", say(pay(1), ("Receipt", {"total": 1})), mocks=broken)],
            "nested": [case("nested", say(("ask_cashier", request)))],
            "nested_async": [
                case(
                    "beside",
                    say([("balance", {}), ("ask_cashier", request)]),
                    approvals=decided(pay=True),
                ),
                case("invalid", say(("ask_cashier", {}))),
            ],
            "no_messages": [case("shaped", say(("Receipt", {"total": 3})))],
        },
        nested={"delegates": ["ask_cashier"]},
        nested_async={"delegates": ["ask_cashier"]},
    )
    assert "'no funds', and the graph does not handle" in results.pop("unhandled")["message"]
    offered = (tool["function"] for each in asked for tool in each["tools"])
    assert {tuple(f["parameters"]["properties"]) for f in offered if f["name"] == "pay"} == {
        ("amount",)
    }
    assert "Sorry: no funds" in json.dumps(asked)
    seen = {name: turns(result)[0] for name, result in results.items()}
    assert calls(seen["own"]) == [(*pay(n), "mocked") for n in (1, 2, 3)]
    assert seen["own"]["reply"] == "Got paid | paid | paid."
    assert calls(seen["functional"]) == [(*pay(n), "mocked") for n in range(8)]
    assert seen["functional"]["reply"].startswith("Got paid")
    assert (seen["sync"]["reply"], len(seen["sync"]["calls"])) == ('{"total": 1}', 1)
    assert calls(seen["nested"]) == [("ask_cashier", request, "live"), (*pay(5), "mocked")]
    assert calls(seen["beside"]) == [("balance", {}, "mocked"), *calls(seen["nested"])]
    assert calls(seen["invalid"]) == [("ask_cashier", {}, "blocked")]
    assert seen["nested"]["topics"] == ["manager", "cashier"]
    assert json.loads(seen["shaped"]["reply"]) == {"total": 3, "notes": ["added"]}


def test_interrupts_are_approvals_or_questions(graphs):
    only_small = [{"when": {"inputs": {"amount": n}}, "value": n == 1} for n in (1, 900)]
    at_shop = {"context": {"shop": "Soho", "till": 2}}
    visit = [{"message": each, **at_shop} for each in ("Hello", "Ada", "Leeds")]
    answers = [{"when": {"questionKey": "greet"}, "value": each} for each in ("Bo", "York")]
    results, asked = graphs(
        {
            "paused": [
                case("mixed", say([pay(900), pay(1)]), approvals=only_small),
                case("dropped", say(pay(2)), {"message": "Never mind"}),
            ],
            "call_by_call": [
                case("each", say([pay(900), pay(1)]), approvals=only_small),
                case("half", say([("balance", {}), pay(2)]), {"message": "Stop"}),
            ],
            "asking": [case("in-turns", *visit), case("at-once", visit[0], answers=answers)],
            "reviewed": [case("reviewed", say(pay(4)), {"message": "Yes"})],
        },
        paused={"model": "anthropic"},
    )
    for name in ("mixed", "each"):
        assert calls(*turns(results[name])) == [(*pay(900), "blocked"), (*pay(1), "mocked")]
    assert calls(turns(results["dropped"])[1]) == calls(turns(results["half"])[1]) == []
    [dropped] = (json.dumps(each) for each in asked if "Never mind" in str(each))
    assert "did not approve" in dropped
    [half] = (each["messages"] for each in asked if "Stop" in str(each))
    assert [each["content"][:8] for each in half[2:]] == ["paid", "The user", "Stop"]
    assert [each["reply"] for each in turns(results["in-turns"])] == [
        "Your name?",
        "Your town?",
        "Ada of Leeds at Soho 2, False",
    ]
    assert turns(results["at-once"])[0]["reply"] == "Bo of York at Soho 2, False"
    assert [calls(each) for each in turns(results["reviewed"])] == [
        [(*pay(4), "blocked")],
        [(*pay(4), "mocked")],
    ]


def test_what_cannot_be_intercepted_is_refused_before_the_model_is_asked(graphs):
    tools = {
        "plain_function": "pay",
        "own_client": "pay",
        "hosted": "web_search",
        "own_invoke": "wire",
    }
    results, asked = graphs({name: [case(name, say(pay(1)))] for name in tools})
    for name, tool in tools.items():
        assert results[name]["verdict"] == "error"
        assert f"The tool {tool} cannot be intercepted" in json.dumps(results[name])
    assert asked == []
