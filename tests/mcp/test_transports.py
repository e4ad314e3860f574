"""The SDK's own client against the real server, over HTTP and through `casewright mcp`."""

import json
import socket
import subprocess
from decimal import Decimal

import jsonschema
import pytest
import urllib3

from tests.fixtures.agent import over_http, over_stdio
from tests.fixtures.server import CASEWRIGHT, Server, clean_environment
from tests.fixtures.shop import CASES, SHOP
from workbench.mcp.catalogue import TOOLS

LIST = b'{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}'
LONG = "1234567890123456789.012345"


@pytest.fixture
def shop(server):
    return server.new_project(SHOP)


def post(server, body=LIST, method="POST", **headers):
    usual = {
        "X-API-KEY": server.admin_key,
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
    }
    return urllib3.request(
        method, f"{server.url}/mcp", body=body, headers=usual | headers, retries=False, timeout=90
    )


def piped(lines, tmp_path, **env):
    env = {**clean_environment(), "XDG_CONFIG_HOME": str(tmp_path), **env}
    return subprocess.run([CASEWRIGHT, "mcp"], input=lines, env=env, capture_output=True)


def long_question(shop):
    arguments = {"project": shop, "name": "discount", "case": "gold", "set": {"total": "N"}}
    params = {"name": "what_if", "arguments": arguments}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    return json.dumps(message).replace('"N"', LONG).encode()


def assert_exact(reply):
    result = json.loads(reply, parse_float=Decimal)["result"]
    assert result["structuredContent"]["modified"]["context"]["discount"] == Decimal(LONG) / 10
    assert str(Decimal(LONG) / 10) in result["content"][0]["text"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("connect", [over_http, over_stdio])
@pytest.mark.scaled
def test_an_agent_turns_a_suite_green(server, shop, connect, mode):
    with connect(server.url, server.admin_key, mode) as agent:
        never = "Never claim that something works before the user reports a passing run."
        assert never in agent.client.instructions
        assert set(agent.tools()) == set(TOOLS)
        item = agent.ask("get_item", project=shop, name="discount")
        ran = agent.ask("ruleset_run_tests", ruleSetId=item["id"], wait=90)
        assert [failure["caseId"] for failure in ran["failures"]] == ["wrong"]
        assert ran["url"] == f"{server.url}/runs/{ran['id']}"
        fixed = "# Café\n" + SHOP[CASES].decode().replace("equals: 25", "equals: 20")
        agent.ask("upsert_item", project=shop, path=CASES, content=fixed, revision=item["revision"])
        assert agent.ask("ruleset_run_tests", ruleSetId=item["id"], wait=90)["green"] is True
        unknown = agent.call("suggest_test", project=shop, type="ruleset", name="discont")
        assert unknown.is_error and "discount" in unknown.structured_content["nearest"]
    draft = server.api("GET", f"projects/{shop}/files")[1]
    assert (draft["files"][CASES], draft["unaccepted"]) == (fixed, [CASES])


def test_tools_say_what_they_take_and_leave_behind(server):
    with over_http(server.url, server.admin_key) as agent:
        tools = agent.tools()
    for tool in tools.values():
        jsonschema.Draft202012Validator.check_schema(tool.input_schema)
    hints = {name: tool.annotations for name, tool in tools.items()}
    writing = {name for name, hint in hints.items() if not hint.read_only_hint}
    assert writing == {
        "backtest",
        "upsert_item",
        "ruleset_run_tests",
        "suggest_test",
        "assistant_chat",
        "assistant_run_tests",
        "assistant_compare",
        "mutate",
        "generate_tests",
        "check_safety",
    }
    destructive = {name for name, hint in hints.items() if hint.destructive_hint}
    assert destructive == {
        "upsert_item",
        "assistant_chat",
        "assistant_run_tests",
        "assistant_compare",
    }
    with over_http(server.url, server.key("admin", "--read-only")) as reader:
        assert set(reader.tools()) == set(tools) - writing - {"what_if"}


def test_numbers_cross_http_exactly(server, shop):
    assert_exact(post(server, long_question(shop)).data)


def test_numbers_cross_stdio_exactly_even_after_a_bad_line(server, shop, tmp_path):
    signed_in = {"CASEWRIGHT_URL": server.url, "CASEWRIGHT_API_KEY": server.admin_key}
    done = piped(b"nonsense\n" + long_question(shop) + b"\n", tmp_path, **signed_in)
    replies = {json.loads(line)["id"]: line for line in done.stdout.splitlines()}
    assert json.loads(replies[None])["error"]["code"] == -32700
    assert_exact(replies[1])
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("key", ["", "cw_wrong"])
def test_without_a_good_key_it_is_401(server, key, tmp_path):
    refused = post(server, **{"X-API-KEY": key})
    assert (refused.status, refused.headers["WWW-Authenticate"]) == (401, "Bearer")
    done = piped(LIST, tmp_path, CASEWRIGHT_URL=server.url, CASEWRIGHT_API_KEY=key)
    assert (done.returncode, done.stdout) == (3, b"")
    assert b"casewright login" in done.stderr


def test_it_keeps_no_session_and_refuses_what_is_not_mcp(server):
    assert "Mcp-Session-Id" not in post(server).headers
    assert post(server, None, "GET").status == 405
    assert [post(server, body).status for body in (b"{", b"[]", b"")] == [400, 400, 400]


def test_only_the_servers_own_names_and_pages_are_let_in(tmp_path, request):
    public = "https://workbench.example"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = Server(tmp_path / "data", {"CASEWRIGHT_PUBLIC_URL": public}, port)
    request.addfinalizer(server.stop)
    assert post(server, Host="workbench.example", Origin=public).status == 200
    assert post(server, Origin=public).status == 200
    assert post(server, Origin=server.url).status == 200
    assert post(server, Origin="https://other.example").status == 403
    assert post(server, Origin="http://127.0.0.1:1").status == 403
    assert post(server, Host="other.example").status == 421


def test_tools_that_can_reach_a_remote_assistant_say_that_its_tools_are_real(server):
    with over_http(server.url, server.admin_key) as agent:
        reaching = [each for each in agent.tools().values() if each.annotations.open_world_hint]
    names = [each.name for each in reaching]
    assert names == ["assistant_chat", "assistant_run_tests", "assistant_compare"]
    for each in reaching:
        assert "allowAiKeys" in each.description and "tools are real" in each.description
        assert each.annotations.destructive_hint
