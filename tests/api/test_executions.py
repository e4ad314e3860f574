import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import urllib3

from tests.fixtures.loopback import loopback
from tests.fixtures.orders import SHIP, counted, orders, ruleset, serve, shop_answer
from tests.fixtures.server import DEFAULT_MODE, eventually
from workbench.apps.accounts.rights import KeyAccess


def body(order="A", environment="dev"):
    return {"environment": environment, "context": {"order": order}}


@pytest.fixture
def remote():
    with loopback(shop_answer) as server:
        yield server


@pytest.fixture
def routes(make_project, remote, owner):
    project = make_project("orders", orders(remote.url))
    serve(owner, project)
    return {each.name: f"rulesets/{each.pk}/executions" for each in project.automations.all()}


def test_a_production_key_follows_its_own_and_cannot_answer_it(api, api_as, owner, routes):
    scope = routes["review"].split("/")[1]
    caller = api_as(owner, access=KeyAccess.EXECUTE_ONLY, automation_id=scope)
    started = caller("POST", routes["review"], body(), expect=202)
    assert (started["status"], started["release"], started["errors"]) == ("waiting", 1, [])
    assert started["waiting"] == {"step": 2, "name": "manager", "prompt": "Ship A?"}
    assert started["url"].endswith(f"/executions/{started['id']}")
    own = f"executions/{started['id']}"
    assert caller("GET", own) == started
    answer = {"step": 2, "outputs": {"limit": 0.1}}
    refused = caller("POST", f"{own}/answer", answer, expect=403)
    assert "may not answer a human step" in refused["message"] and caller("GET", own) == started
    desk = api_as(owner, access=KeyAccess.ANSWER_ONLY, automation_id=scope)
    assert desk("GET", own) == started
    for refused in routes["review"], f"{own}/cancel", f"{own}/resume":
        desk("POST", refused, body(), expect=403)
    desk("GET", "projects/orders/executions", expect=403)
    assert str(desk("POST", f"{own}/answer", answer, expect=202)["context"]["limit"]) == "0.1"
    assert desk("POST", f"{own}/answer", answer, expect=409)["code"] == "not-waiting"
    assert caller("POST", f"{own}/cancel")["status"] == "cancelled"
    caller("POST", routes["fulfil"], body(), expect=403)
    other = api("POST", routes["review"], body(), expect=202)
    caller("GET", f"executions/{other['id']}", expect=403)


def test_only_a_completed_execution_answers_200(api, client, routes):
    def post(route, sent, key="-"):
        headers = {"X-API-KEY": api.secret, "Idempotency-Key": key}
        answer = client.post(f"/api/v1/{route}", sent, "application/json", headers=headers)
        assert client.get(answer["Location"], headers=headers).json() == answer.json()
        return answer.status_code, answer.json()["status"], f"executions/{answer.json()['id']}"

    for name, sent, expected in (
        ("fulfil", body(), (200, "completed")),
        ("fulfil", body(None), (422, "failed")),
        ("unbuilt", body(), (500, "error")),
        ("review", body(), (202, "waiting")),
    ):
        first = post(routes[name], sent, expected[1])
        assert first[:2] == expected
        assert post(routes[name], sent, expected[1]) == post(f"{first[2]}/resume", {}) == first
    assert post(f"{first[2]}/answer", {"step": 2})[:2] == (202, "waiting")
    assert api("POST", f"{first[2]}/cancel", expect=200)["status"] == "cancelled"
    assert post(routes["review"], body(), "waiting")[:2] == (500, "cancelled")
    described = api("GET", "schema")["paths"]["/api/v1/rulesets/{id}/executions"]["post"]
    assert described["responses"].keys() == {"200", "202", "410", "422", "500", "4XX"}


def test_bad_requests_do_nothing(api, api_as, owner, client, routes, remote):
    route = routes["fulfil"]
    assert api("POST", route, body(environment="pro"), expect=409)["code"] == "not-released"
    for wrong in {}, body(environment=""), body(environment="\0"), body() | {"context": []}:
        api("POST", route, wrong, expect=400)
    for key in "", "k" * 256, "\0":
        headers = {"X-API-KEY": api.secret, "Idempotency-Key": key}
        sent = client.post(f"/api/v1/{route}", body(), "application/json", headers=headers)
        assert sent.status_code == 400
    refused = api_as(owner, is_ai=True)("POST", route, body(), expect=403)
    assert (refused["code"], remote.seen) == ("ai-never-executes", [])


def test_the_list_filters_and_counts(api, api_as, owner, routes, django_assert_max_num_queries):
    ids = [api("POST", routes["fulfil"], body())["id"] for _ in range(12)]
    ids.append(api("POST", routes["review"], body(), expect=202)["id"])

    def listed(query="", caller=api):
        page = caller("GET", f"projects/orders/executions?{query}")
        return [each["id"] for each in page["results"]], page["monthlyCount"]

    with django_assert_max_num_queries(10):
        assert listed() == (ids[::-1], 13)
    assert listed("status=waiting") == listed("automation=review") == (ids[-1:], 13)
    assert listed("environment=pro") == ([], 13)
    scoped = api_as(owner, automation_id=routes["review"].split("/")[1])
    assert listed(caller=scoped) == (ids[-1:], 1)
    api("GET", "projects/orders/executions?status=odd", expect=400)


def released_on(server, remote):
    project = f"projects/{server.new_project(orders(remote.url))}"
    automations = server.api("GET", f"{project}/automations")[1]["results"]
    for each in automations:
        assert server.api("POST", f"automations/{each['id']}/versions", {})[0] == 201
    assert server.api("POST", f"{project}/releases", {})[0] == 201
    assert server.api("POST", f"{project}/releases/1/promote", {"environment": "dev"})[0] < 300
    return {each["name"]: f"rulesets/{each['id']}/executions" for each in automations}


def send(server, route, order):
    return server.request("POST", route, body(order), {"Idempotency-Key": order}).json()


@pytest.mark.scaled
def test_retries_and_answers_at_the_same_moment_do_effects_once(server, remote):
    route = released_on(server, remote)["review"]
    with ThreadPoolExecutor(6) as pool:
        first, *others = pool.map(lambda _: send(server, route, "A"), range(6))
        assert (first["status"], others) == ("waiting", [first] * 5)
        path = f"executions/{first['id']}/answer"
        answers = list(
            pool.map(
                lambda n: server.api("POST", path, {"step": 2, "outputs": {"by": n}}), range(6)
            )
        )
    statuses = [status for status, _ in answers]
    assert sorted(statuses) == [202] + [409] * 5
    winner = statuses.index(202)
    assert answers[winner][1]["context"]["by"] == winner
    assert counted(remote) == {"/charge/A": 1, "/ship/A": 1}


# Holds a process for ever in the gap after its first answer, before its second intent is written.
HOLD = """
CREATE VIEW endless AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)
  SELECT count(*) FROM n;
CREATE TRIGGER hold BEFORE INSERT ON executions_effect WHEN NEW.step = 2
  BEGIN SELECT * FROM endless; END;
"""
# Lifts the hold, and spares the test the wait for the dead process's claims to lapse.
LATER = "DROP TRIGGER hold; UPDATE executions_execution SET due_at = '2000-01-01 00:00:00';"
ANSWERED = "SELECT 1 FROM executions_effect WHERE packed_answer != ''"


def test_a_killed_server_does_no_effect_twice(start_server, remote):
    """One execution dies inside its first effect, and another between its two."""
    inside = threading.Event()

    def answer(seen):
        if seen.target == "/charge/inside":
            inside.set()
            remote.closing.wait()
        return shop_answer(seen)

    remote.answer = answer
    first = start_server(env=DEFAULT_MODE)  # it is held by a trigger in SQLite
    route = released_on(first, remote)["fulfil"]
    database = sqlite3.connect(first.data / "casewright.sqlite3", timeout=60)
    with closing(database), ThreadPoolExecutor(2) as pool:
        database.executescript(HOLD)
        try:
            cut_off = [pool.submit(send, first, route, "inside")]
            eventually(inside.is_set)
            cut_off.append(pool.submit(send, first, route, "between"))
            eventually(lambda: database.execute(ANSWERED).fetchall())
        finally:
            first.process.kill()
            first.process.wait()
        assert all(isinstance(each.exception(), urllib3.exceptions.HTTPError) for each in cut_off)
        database.executescript(LATER)
    assert counted(remote) == {"/charge/inside": 1, "/charge/between": 1}

    second = start_server(first.data, DEFAULT_MODE)
    second.admin_key = first.admin_key
    project = second.api("GET", f"automations/{route.split('/')[1]}")[1]["project"]

    def swept():
        found = second.api("GET", f"projects/{project}/executions")[1]["results"]
        statuses = {each["context"]["order"]: each["status"] for each in found}
        return statuses == {"inside": "interrupted", "between": "stalled"}

    eventually(swept)
    for _ in range(2):
        assert send(second, route, "inside")["status"] == "interrupted"
        done = send(second, route, "between")
        assert (done["status"], done["context"]["receipt"]) == ("completed", "r-1")
    assert counted(remote) == {"/charge/inside": 1, "/charge/between": 1, "/ship/between": 1}


def test_neither_a_caller_nor_an_answer_sets_what_it_should_not(api, make_project, remote, owner):
    asks = "{human: manager, outputs: {ok: {type: Boolean, required: true}}}"
    rules = {"rulesets/review/ruleset.yaml": ruleset(asks, SHIP).encode()}
    project = make_project("orders", orders(remote.url) | rules)
    serve(owner, project)
    route = f"rulesets/{project.automations.get(name='review').pk}/executions"
    refused = api("POST", route, body() | {"context": {"order": "A", "ok": True}}, expect=422)
    assert refused["status"] == "failed"
    assert refused["errors"][0].startswith("The input ok is not declared")
    started = api("POST", route, body(), expect=202)
    assert started["waiting"]["outputs"]["ok"]["required"] is True
    answer = f"executions/{started['id']}/answer"
    for wrong in {}, {"ok": "perhaps"}, {"ok": True, "order": "B"}:
        api("POST", answer, {"step": 1, "outputs": wrong}, expect=400)
    assert remote.seen == []
    assert api("POST", answer, {"step": 1, "outputs": {"ok": "true"}})["context"]["ok"] is True
    assert counted(remote) == {"/ship/A": 1}


def test_the_example_says_which_secret_a_message_needs(api, make_project, owner):
    project = make_project("desk", example="support-desk")
    serve(owner, project)
    route = f"rulesets/{project.automations.get(name='refund-policy').pk}/executions"
    order = {"orderId": "A", "total": 900, "daysSinceDelivery": 1, "reason": "damaged"}
    sent = {"environment": "dev", "context": order | {"tier": "gold"}}
    waiting = api("POST", route, sent, expect=202)["waiting"]
    assert waiting["outputs"]["approved"]["required"] and waiting["expiresAt"]
    sent["context"]["message"] = "It came in pieces."
    [error] = api("POST", route, sent, expect=500)["errors"]
    assert "needs MODEL_URL" in error and "Settings" in error
