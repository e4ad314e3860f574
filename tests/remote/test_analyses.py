"""Analyses on a real server, with its worker."""

import threading

from tests.fixtures.analyses import UNCAPPED
from tests.fixtures.loopback import loopback
from tests.fixtures.server import eventually
from tests.fixtures.shop import RULES, SHOP


def ids_in(server, project):
    listed = server.api("GET", f"projects/{project}/automations")[1]["results"]
    return {each["name"]: each["id"] for each in listed}


def test_safety_on_the_server_opens_its_gate(signed_in, command, server, folder, name):
    (folder / RULES).write_bytes(UNCAPPED[RULES])
    command("upload", folder)
    server.api("PATCH", f"projects/{name}", {"requireSafety": True, "requireTests": False})
    shipping = folder / "rulesets/shipping"
    assert "needs-safety" in command("publish", shipping, expect=1)
    report = command("safety", folder, "--remote", "--json", expect=1)
    assert [c["name"] for c in report["checks"] if c["status"] == "broken"] == ["at-most-fifty"]
    command("publish", shipping)
    assert "found broken" in command("publish", folder / "rulesets/discount", expect=1)


def test_verify_answers_as_the_command_does(signed_in, command, server, folder, name):
    (folder / RULES).write_bytes(
        SHOP[RULES].replace(b"inputs:\n", b"inputs:\n  idle: {type: Date}\n")
    )
    command("upload", folder)
    answer = server.request("GET", f"automations/{ids_in(server, name)['discount']}/verify").json()
    assert answer == command("verify", folder / "rulesets/discount", "--json")
    assert [each["code"] for each in answer["findings"]] == ["unused-input"]


def test_long_analyses_hold_up_neither_tests_nor_verify(server):
    let_go, held = threading.Event(), []

    def hold(seen):
        held.append(seen)
        let_go.wait(90)
        return {}

    with loopback(hold) as remote:
        connection = f'connections:\n  slow: {{type: http, url: "{remote.url}"}}\n'
        slow = {
            "project.yaml": SHOP["project.yaml"].decode() + connection,
            "actions/slow/action.yaml": "tier: soft\nhttp: {connection: slow, path: /}\n",
            "actions/slow/tests/own.yaml": "caseId: own\nexpected: {lifecycleState: completed}\n",
        }
        ids = ids_in(server, server.new_project(SHOP | slow))
        route, bodies = f"automations/{ids['slow']}/analyses", ({"seed": n} for n in range(4))
        started = [server.api("POST", route, {"kind": "safety", **b})[1]["id"] for b in bodies]

        def statuses():
            return [server.api("GET", f"analyses/{each}")[1]["status"] for each in started]

        try:
            eventually(lambda: len(held) == 2)
            assert server.api("POST", f"rulesets/{ids['shipping']}/test-runs")[1]["Passed"] == 1
            assert server.api("GET", f"automations/{ids['shipping']}/verify")[0] == 200
            assert sorted(statuses()) == ["queued", "queued", "running", "running"]
            waiting = started[statuses().index("queued")]
            assert server.api("POST", f"analyses/{waiting}/cancel")[1]["status"] == "cancelled"
        finally:
            let_go.set()
        eventually(lambda: sorted(statuses()) == ["cancelled", *["finished"] * 3])
