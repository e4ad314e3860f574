"""Analyses on a real server, with its worker."""

from tests.fixtures.analyses import UNCAPPED
from tests.fixtures.server import eventually
from tests.fixtures.shop import RULES, SHOP


def ids_in(server, project):
    listed = server.api("GET", f"projects/{project}/automations")[1]["results"]
    return {each["name"]: each["id"] for each in listed}


def test_safety_on_the_server_opens_its_gate(signed_in, command, server, folder, name):
    (folder / RULES).write_bytes(UNCAPPED[RULES])
    command("upload", folder)
    server.api("PATCH", f"projects/{name}", {"requireSafety": True})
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
    slow = {
        "actions/slow/action.yaml": "tier: soft\nscript: {command: [sleep, '1']}\n",
        "actions/slow/tests/own.yaml": "---\n".join(
            f"caseId: c{n}\nexpected: {{lifecycleState: completed}}\n" for n in range(400)
        ),
    }
    ids = ids_in(server, server.new_project(SHOP | slow))
    route = f"automations/{ids['slow']}/analyses"
    started = [server.api("POST", route, {"kind": "safety", "seed": n})[1]["id"] for n in range(5)]

    def statuses():
        return [server.api("GET", f"analyses/{each}")[1]["status"] for each in started]

    try:
        eventually(lambda: statuses().count("running") == 2)
        assert server.api("POST", f"rulesets/{ids['shipping']}/test-runs")[1]["Passed"] == 1
        assert server.api("GET", f"automations/{ids['shipping']}/verify")[0] == 200
        assert statuses().count("queued") == 3
        first = started[statuses().index("running")]
        assert server.api("POST", f"analyses/{first}/cancel")[1]["status"] == "cancelled"
        eventually(lambda: statuses().count("queued") == 2)
    finally:
        for each in reversed(started):
            server.api("POST", f"analyses/{each}/cancel")
    assert set(statuses()) == {"cancelled"}
