"""An agent's model traffic passes the gateway, which counts, records and replays it."""

import json
import sys
import time
from pathlib import Path

import pytest

from tests.fixtures.loopback import completion
from tests.fixtures.model_server import model_server, stream

KEY = "sk-the-real-key-1234"
APIS = ("chat", "responses", "messages")
# It hides every failure of its model, as an agent with a fallback does.
RAW = """
import json, os, sys, urllib.request
for line in sys.stdin:
    path, body = json.loads(json.loads(line)["message"])
    try:
        urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + path, json.dumps(body).encode())
    except OSError:
        pass
    print(json.dumps({"reply": f"Sorry. {os.environ['OPENAI_API_KEY']}"}), flush=True)
"""
HI = {"model": "mine", "messages": [{"role": "user", "content": "hi"}]}


def project(folder, source, cases, **model):
    settings = {"type": "openai", "url": "${MODEL_URL}", "key": "${MODEL_KEY}"} | model
    agent = {"type": "command", "command": [sys.executable, "agent.py"], "model": "model"}
    files = {
        "project.yaml": json.dumps({"name": "p", "connections": {"model": settings, "a": agent}}),
        "actions/track/action.yaml": "tier: read-only\ninputs: {orderId: {type: String}}",
        "assistants/a/assistant.yaml": "connection: a\ntools: [track]",
        "assistants/a/agent.py": source,
        "assistants/a/tests/t.yaml": "\n---\n".join(map(json.dumps, cases)),
    }
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


def raw_case(path, body):
    message = json.dumps([path, body])
    return {"caseId": "c", "input": {"message": message}, "expected": {"notContains": "refund"}}


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    def with_model(decide, *flags):
        with model_server(decide) as server, monkeypatch.context() as patch:
            patch.setenv("MODEL_URL", f"{server.url}/v1")
            patch.setenv("MODEL_KEY", KEY)
            return cli("test", tmp_path, "--json", *flags).json["results"], server.seen

    return with_model


@pytest.mark.long
def test_the_official_clients_work_streamed_or_not_and_again_with_the_model_gone(
    cli, run, tmp_path
):
    turns = [f"{api} {how} Where are they?" for api in APIS for how in ("whole", "streamed")]
    expected = {"calls": [{"name": "track", "times": 2}], "equals": "n0 A-1, n1 A-2"}
    case = {
        "caseId": "c",
        "mocks": [
            {"action": "track", "when": {"key": "orderId", "equals": each}, "outputs": {"of": each}}
            for each in ("A-1", "A-2")
        ],
        "steps": [{"input": {"message": each}, "expected": expected} for each in turns],
    }
    source = (Path(__file__).parents[1] / "fixtures/client_agent.py").read_text()
    project(tmp_path, source, [case], price={"input": 1, "output": 2})

    def decide(asked):
        if not asked.said.startswith("Results: "):
            return [("track", {"orderId": "A-1"}), ("track", {"orderId": "A-2"})]
        answers = json.loads(asked.said.removeprefix("Results: "))
        return ", ".join(f"{each['id']} {each['outputs']['of']}" for each in answers)

    (live,), seen = run(decide, "--record")
    assert live["verdict"] == "passed", live["message"]
    assert live["usage"] == {"inputTokens": 1200, "outputTokens": 120, "cost": 0.00144}
    assert (live["observed"]["version"], "replayed" in live) == ("7", False)
    paths = ("/v1/chat/completions", "/v1/responses", "/v1/messages")
    assert [each.target for each in seen] == [path for path in paths for _ in range(4)]
    assert {each.json["model"] for each in seen} == {"mine"}
    assert seen[0].headers["Authorization"] == f"Bearer {KEY}"
    assert (seen[-1].headers["x-api-key"], "Authorization" in seen[-1].headers) == (KEY, False)
    assert KEY not in (tmp_path / "assistants/a/recordings/c.json").read_text()

    (replayed,) = cli("test", tmp_path, "--json", "--replay").json["results"]
    assert (replayed["verdict"], replayed["replayed"]) == ("passed", True), replayed["message"]
    assert replayed["usage"] == {"inputTokens": 1200, "outputTokens": 120}


def test_a_connection_s_model_and_parameters_replace_the_agent_s_and_its_key_stays_here(
    run, tmp_path
):
    case = raw_case("/chat/completions", HI | {"temperature": 1, "top_p": 1})
    project(tmp_path, RAW, [case], model="theirs", parameters={"temperature": 0})
    (result,), (seen,) = run(lambda asked: "Hello.")
    assert seen.json == HI | {"model": "theirs", "temperature": 0, "top_p": 1}
    assert result["observed"]["reply"] == "Sorry. casewright"


def events(*parts):
    return 200, stream(parts), {"Content-Type": "text/event-stream"}


@pytest.mark.parametrize(
    ("path", "answer", "words"),
    [
        ("/chat/completions", (401, {"error": f"bad key {KEY}"}), "answered 401"),
        ("/chat/completions", completion("I will", finish="length"), "cut off"),
        ("/chat/completions", {"choices": []}, "half there"),
        ("/chat/completions", events({"choices": [{"delta": {"content": "I"}}]}), "half there"),
        ("/chat/completions", events({"error": {"message": "overloaded"}}), "overloaded"),
        ("/responses", {"status": "incomplete", "output": []}, "incomplete"),
        ("/responses", events({"type": "response.output_text.delta", "delta": "I"}), "half there"),
        ("/responses", events({"type": "r", "response": {"status": "in_progress"}}), "in_progress"),
        ("/messages", {"content": [], "stop_reason": "max_tokens"}, "cut off"),
        ("/messages", events({"type": "message_start", "message": {}}), "half there"),
    ],
)
def test_a_model_that_fails_is_an_error_although_the_agent_hides_it(
    run, tmp_path, path, answer, words
):
    project(tmp_path, RAW, [raw_case(path, HI)])
    (result,), _ = run(lambda asked: answer, "--record")
    assert (result["verdict"], words in result["message"]) == ("error", True), result["message"]
    assert KEY not in result["message"]
    assert not (tmp_path / "assistants/a/recordings").exists()


@pytest.mark.parametrize(
    ("path", "more", "words"),
    [
        ("/responses", {"tools": [{"type": "mcp", "server_label": "shop"}]}, "its model mcp"),
        ("/messages", {"tools": [{"type": "code_execution_1"}]}, "code_execution_1"),
        ("/messages", {"mcp_servers": [{"name": "shop"}]}, "mcp_servers"),
        ("/chat/completions", {"web_search_options": {}}, "web_search_options"),
        ("/batches", {}, "asked its model's server for batches"),
    ],
)
def test_what_would_act_at_the_provider_is_never_sent(run, tmp_path, path, more, words):
    project(tmp_path, RAW, [raw_case(path, HI | more)])
    (result,), seen = run(lambda asked: "Hello.")
    assert (result["verdict"], words in result["message"], seen) == ("error", True, [])


def test_a_search_among_the_agents_own_tools_is_sent(run, tmp_path):
    tools = [{"type": "tool_search_tool_bm25_20251119", "name": "tool_search_tool_bm25"}]
    project(tmp_path, RAW, [raw_case("/messages", HI | {"tools": tools})])
    (result,), (seen,) = run(lambda asked: "Hello.")
    assert (result["verdict"], seen.json["tools"]) == ("passed", tools)


def test_a_secret_that_a_stream_cuts_into_pieces_is_not_recorded(cli, run, tmp_path):
    paths = ("/chat/completions", "/responses", "/messages")
    cases = [raw_case(path, HI | {"stream": True, "input": "hi"}) for path in paths]
    project(tmp_path, RAW, [case | {"caseId": f"c{at}"} for at, case in enumerate(cases)])
    results, _ = run(lambda asked: f"It is {KEY} now.", "--record")
    assert [each["verdict"] for each in results] == ["passed"] * 3
    for file in (tmp_path / "assistants/a/recordings").iterdir():
        text = file.read_text()
        assert (KEY[:6] in text, KEY[-8:] in text, "It is •••••• now." in text) == (0, 0, 1)
    assert cli("test", tmp_path, "--replay").code == 0


def test_a_server_that_cannot_count_a_stream_is_asked_as_the_agent_asked(run, tmp_path):
    project(tmp_path, RAW, [raw_case("/chat/completions", HI | {"stream": True})])
    refusal = 422, {"detail": "stream_options: extra inputs are not permitted"}
    (result,), seen = run(lambda asked: refusal if "stream_options" in asked.body else "Hello.")
    assert (result["verdict"], seen[-1].json) == ("passed", HI | {"stream": True})


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("json.dumps(body).encode()", "iter([b' ', json.dumps(body).encode()])", "passed"),
        ("json.dumps(body).encode()", "__import__('gzip').compress(b'{}')", "error"),
        ('["OPENAI_BASE_URL"]', '["ANTHROPIC_BASE_URL"]', "passed"),
    ],
)
def test_a_request_of_any_client_is_passed_on_or_is_an_error(run, tmp_path, old, new, verdict):
    project(tmp_path, RAW.replace(old, new), [raw_case("/chat/completions", HI)])
    (result,), seen = run(lambda asked: "Hello.")
    assert (result["verdict"], len(seen)) == (verdict, verdict == "passed"), result["message"]


@pytest.mark.parametrize(("answer", "verdict"), [("Hello.", "passed"), ((401, {}), "error")])
def test_a_request_that_the_agent_does_not_wait_for_is_its_turns(run, tmp_path, answer, verdict):
    impatient = RAW.replace(".encode())", ".encode(), 0.2)")
    project(tmp_path, impatient, [raw_case("/chat/completions", HI)])
    (result,), _ = run(lambda asked: time.sleep(0.7) or answer, "--record")
    assert result["verdict"] == verdict
    if verdict == "passed":
        assert "Hello." in (tmp_path / "assistants/a/recordings/c.json").read_text()


def test_an_agent_that_spent_tokens_elsewhere_is_an_error(run, tmp_path):
    source = """input(); print('{"reply": "Hi.", "usage": {"inputTokens": 5}}')"""
    project(tmp_path, source, [raw_case("/chat/completions", HI)])
    (result,), _ = run(lambda asked: "Hello.", "--record")
    assert (result["verdict"], "not through the gateway" in result["message"]) == ("error", True)


@pytest.mark.parametrize(
    ("model", "words"), [("gpt-5", 'There is no connection "gpt-5"'), ("a", "is of type command")]
)
def test_an_agents_model_must_be_a_models_connection(cli, tmp_path, model, words):
    project(tmp_path, RAW, [raw_case("/chat/completions", HI)])
    (tmp_path / "project.yaml").write_text(
        f"name: p\nconnections:\n  a:\n    type: command\n    command: [x]\n    model: {model}\n"
    )
    ran = cli("test", tmp_path)
    assert all(each in ran.out + ran.err for each in ("project.yaml:6", words)), ran


def test_safety_claims_nothing_of_guards_that_a_python_agent_does_not_pass(cli, tmp_path):
    project(tmp_path, "", [raw_case("/chat/completions", HI)])
    (tmp_path / "project.yaml").write_text(
        "name: p\nconnections: {a: {type: python, agent: 'a:a'}}"
    )
    said = cli("safety", tmp_path / "assistants/a").out
    assert "guards are not between" in " ".join(said.split())
    assert "Only its own tools" not in said and "No turn made" not in said
