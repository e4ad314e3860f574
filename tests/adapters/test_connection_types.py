"""A type of connection that a package adds is guarded as our own are, however little it says."""

import sys

import pytest

from tests.adapters.worlds import results_in, world_of
from tests.fixtures import help_desk as desk
from tests.fixtures.loopback import completion, loopback
from workbench.adapters.policy import Policy
from workbench.core.connections import CONNECTIONS, ConnectionKey, ConnectionType, Holds, Role
from workbench.core.formats.hashing import connections_hash
from workbench.core.formats.loading import load_project
from workbench.core.formats.schemas import json_schemas
from workbench.core.model.effects import CannotRun
from workbench.core.model.outside import MASK, RemoteTurn, Use
from workbench.core.testing.pacing import may_act

NOWHERE = {"type": "desk", "url": "http://127.0.0.1:9"}


def files(expected="{contains: Hello}"):
    return {
        "assistants/a/assistant.yaml": "connection: c",
        "assistants/a/tests/t.yaml": f"caseId: c\ninput: {{message: Hi}}\nexpected: {expected}",
    }


def result_of(connection, expected="{contains: Hello}", **more):
    (result,) = results_in(files(expected), {"c": connection}, **more)
    return result


def project_with(connection):
    text = f"name: p\nconnections:\n  c: {connection}"
    return load_project(
        {"project.yaml": text.encode(), "assistants/a/assistant.yaml": b"connection: c"}
    )


@pytest.fixture
def adapter():
    with desk.installed() as module:
        yield module


@pytest.fixture
def server():
    with loopback(lambda seen: {"text": f"Hello from {seen.json['seat']}"}) as server:
        yield server


@pytest.mark.parametrize("seat", ["${SEAT}", "row-12-b-aisle"])
def test_it_gets_its_defaults_and_a_key_that_says_nothing_is_masked(adapter, server, seat):
    connection = {"type": "desk", "url": server.url, "seat": seat}
    result = result_of(connection, secrets={"SEAT": "row-12-b-aisle"})
    assert server.seen[0].json == {"text": "Hi", "seat": "row-12-b-aisle", "queueName": "general"}
    assert result.verdict == "passed"
    assert f"Hello from {MASK}" in repr(result) and "row-12" not in repr(result)
    world, _ = world_of({}, {"c": connection}, {"SEAT": "row-12-b-aisle"})
    assert world.check_connection("c") == f"Hello from {MASK}"


def test_what_it_does_not_vouch_for_is_not_judged(adapter, server):
    result = result_of({"type": "desk", "url": server.url}, "{notUsedTool: refund}")
    assert len(server.seen) == 1 and result.verdict == "incomplete"


def test_it_counts_as_an_assistant_with_real_tools(adapter, server):
    def permit(use):
        if use is Use.REMOTE:
            raise CannotRun("Not for an AI key.")

    connection = {"type": "desk", "url": server.url}
    world, (case,) = world_of(files(), {"c": connection})
    assert world.project.is_remote("a") and may_act(world.project, case)
    assert "Not for an AI key." in result_of(connection, permit=permit).message
    assert server.seen == []


def test_its_requests_obey_the_policy(adapter, server):
    result = result_of({"type": "desk", "url": server.url}, policy=Policy(private_addresses=False))
    assert result.verdict == "error" and "private address" in result.message
    assert server.seen == []


def fails(*args):
    raise KeyError("no seat row-12-b-aisle")


@pytest.mark.parametrize(
    ("part", "does", "said"),
    [
        ("open", fails, f"raised KeyError: 'no seat {MASK}'"),
        ("open", lambda *args: None, "raised AttributeError"),
        ("Desk.say", fails, f"raised KeyError: 'no seat {MASK}'"),
        ("Desk.say", lambda *args: sys.exit(0), "raised SystemExit"),
        ("Desk.say", lambda *args: "Hello", "not a RemoteTurn"),
        ("Desk.say", lambda *args: RemoteTurn(["Hello"]), "not a RemoteTurn"),
    ],
)
def test_whatever_its_adapter_does_wrong_is_an_error(adapter, monkeypatch, part, does, said):
    monkeypatch.setattr(desk.Desk, "say", lambda *args: RemoteTurn("Hello"))
    monkeypatch.setattr(f"tests.fixtures.help_desk.{part}", does)
    result = result_of(NOWHERE | {"seat": "row-12-b-aisle"})
    assert result.verdict == "error"
    assert "The connection c failed. Its adapter" in result.message and said in result.message


def test_a_failure_to_hang_up_loses_no_result(adapter, monkeypatch, server):
    monkeypatch.setattr(desk.Desk, "close", fails)
    assert result_of({"type": "desk", "url": server.url}).verdict == "passed"


@pytest.mark.parametrize("check", [fails, lambda endpoint: False, lambda endpoint: None])
def test_a_check_that_fails_or_says_nothing_has_not_worked(adapter, monkeypatch, check):
    monkeypatch.setattr(adapter, "check", check)
    with pytest.raises(CannotRun, match=r"The connection c failed\. Its adapter"):
        world_of({}, {"c": NOWHERE})[0].check_connection("c")


@pytest.mark.parametrize(("ending", "verdict"), [("stop", "passed"), ("length", "error")])
def test_a_model_is_read_as_strictly_as_our_own(monkeypatch, ending, verdict):
    answer = completion("Hello")
    answer["choices"][0]["finish_reason"] = ending
    with desk.installed(role=Role.MODEL) as adapter:
        monkeypatch.setattr(adapter, "open", lambda endpoint: lambda messages, tools: answer)
        assert result_of(NOWHERE).verdict == verdict


def test_its_keys_are_checked_and_in_the_schema_and_the_hash(adapter):
    (problem,) = project_with("{type: desk, url: u, sat: b}").problems
    assert (problem.line, 'Did you mean "seat"?' in problem.message) == (3, True)
    assert 'needs "url"' in project_with("{type: desk}").problems[0].message
    assert "queueName" in str(json_schemas()["project"])
    more = ("url: u", "url: v", "url: u, seat: b", "url: u, route: {queueName: q}")
    assert len({connections_hash(project_with(f"{{type: desk, {m}}}"), "a") for m in more}) == 4


def test_a_type_whose_package_is_missing_is_a_problem_with_a_remedy():
    (problem,) = project_with("{type: desk, url: u}").problems
    assert (problem.file, problem.line) == ("project.yaml", 3)
    assert '"desk"' in problem.message and "install it" in problem.message


@pytest.mark.parametrize(
    ("offered", "why"),
    [
        ({"url": "text"}, "must be a ConnectionType"),
        (ConnectionType("m", role=Role.MODEL | Role.REMOTE), "one Role"),
        (ConnectionType("m", role=Role.AGENT), "type command"),
        (ConnectionType("m", {"allowAiKeys": ConnectionKey(default=True)}), "cannot be the name"),
        (ConnectionType("m", {"a": ConnectionKey(), "a.b": ConnectionKey()}), "cannot be the name"),
        (ConnectionType("m", {"url": ConnectionKey("Address")}), "one of Holds"),
        (ConnectionType("m", {"more": ConnectionKey(Holds.HEADERS)}), "PAIRS"),
    ],
)
def test_a_declaration_that_cannot_be_honoured_is_refused(offered, why):
    with pytest.raises(TypeError, match=why):
        CONNECTIONS.register("odd", offered)


@pytest.mark.parametrize(
    ("connection", "begins"),
    [
        ("{type: openai, model: m}", "v1:714e4c1159ed4686"),
        ("{type: dataverse, clientId: c, token: t, url: u}", "v1:cfe30a8f7c92335c"),
        ("{type: http, paths: {citations: c, reply: r, tools: t}, body: [1], url: u}", "v1:5caddc272170d97b"),
        ("{type: directline, quiet: 1, url: u, tokenUrl: t, secret: s, identity: starter}", "v1:b8f3653624de436f"),
        ("{type: command, env: {A: b}, command: [a, b], allowAiKeys: true, concurrency: 2}", "v1:43e7a046f89843d2"),
        ("{type: copilotstudio, clientId: c, tenantId: t, token: k, url: u, schemaName: s, environmentId: e}", "v1:91372786cbabd9d1"),
        ("{price: {output: 2, input: 1.50}, key: k, timeout: 3, type: openai, parameters: {b: 1, a: 2}, model: m, url: u, headers: {b: c}}", "v1:6c04fc6f35afe96a"),
    ],
)  # fmt: skip
def test_stored_hashes_hold_whatever_defaults_a_type_declares(connection, begins):
    assert connections_hash(project_with(connection), "a").startswith(begins)
