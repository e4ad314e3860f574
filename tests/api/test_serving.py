"""Live calls as a production caller makes them: by name, in lists, and with a reference."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from tests.api.test_executions import released_on
from tests.fixtures.loopback import loopback
from tests.fixtures.orders import SHIP, counted, orders, serve, shop_answer
from tests.fixtures.shipping import rewrite
from workbench.apps.accounts.models import ApiKey, AuditEntry
from workbench.apps.accounts.rights import KeyAccess
from workbench.apps.executions.claims import Claim
from workbench.apps.executions.models import Execution
from workbench.apps.projects import events
from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.releases.services.promote import promote

PRICE = f"""\
inputs:
  order: {{type: String, required: true}}
  total: {{type: Number}}
  card: {{type: String}}
outputs: {{fee: {{type: Number}}, at: {{type: DateTime}}}}
rules:
  - {{name: fee, then: [set: {{margin: 7, fee: {{expr: total * 0.1}}, at: {{expr: now()}}}}]}}
  - {{name: large, when: {{key: total, greaterThan: 100}}, then: [{SHIP}]}}
  - {{name: huge, when: {{key: total, greaterThan: 1000}}, then: [human: manager]}}
"""
SEARCH = "projects/orders/executions?reference="


def files(remote):
    secret = PRICE.replace("card: {type: String}", "card: {type: String, secret: true}")
    own = {"rulesets/price/ruleset.yaml": PRICE, "rulesets/pay/ruleset.yaml": secret}
    return orders(remote.url) | {path: text.encode() for path, text in own.items()}


def route(name="price", project="orders", environment="dev"):
    return f"projects/{project}/environments/{environment}/rulesets/{name}/executions"


def item(order="A", total=10, **more):
    return {"context": {"order": order, "total": total, **more}, "reference": f"ref-{order}"}


def statuses(answer):
    return [each["status"] for each in answer["results"]]


@pytest.fixture
def remote():
    with loopback(shop_answer) as server:
        yield server


@pytest.fixture(autouse=True)
def project(request):
    if {"server", "start_server"} & set(request.fixturenames):
        return None
    make_project, owner, remote = map(request.getfixturevalue, ("make_project", "owner", "remote"))
    made = make_project("orders", files(remote))
    serve(owner, made)
    return made


@pytest.fixture
def caller(api_as, owner):
    return api_as(owner, access=KeyAccess.EXECUTE_ONLY)


@pytest.fixture
def retried(client, caller):
    def post(body, name="price"):
        headers = {"X-API-KEY": caller.secret, "Idempotency-Key": "k"}
        answer = client.post(f"/api/v1/{route(name)}", body, "application/json", headers=headers)
        return answer.status_code, answer.json()

    return post


def test_a_caller_gets_only_the_outputs_by_any_route(caller, client, owner, project):
    done = caller("POST", route(), item())
    assert (done["context"].keys(), done["context"]["fee"]) == ({"fee", "at"}, 1)
    assert (done["reference"], done["automation"], done["release"]) == ("ref-A", "price", 1)
    assert caller("GET", f"executions/{done['id']}") == done
    assert caller("POST", f"executions/{done['id']}/resume") == done
    assert caller("GET", f"{SEARCH}ref-A")["results"] == [done]
    waiting = caller("POST", route(), item(total=5000), expect=202)
    cancelled = caller("POST", f"executions/{waiting['id']}/cancel")
    by_id = f"rulesets/{project.automations.get(name='price').pk}/executions"
    [listed] = caller("POST", by_id, {"environment": "dev", "inputs": [item()]})["results"]
    assert all(each["context"].keys() == {"fee", "at"} for each in (waiting, cancelled, listed))
    client.force_login(owner.user)
    assert "margin" in client.get(f"/executions/{done['id']}").text


def test_the_name_is_that_of_the_release(caller, owner, project):
    moved = {"rulesets/price/ruleset.yaml": None, "rulesets/cost/ruleset.yaml": PRICE.encode()}
    edit_files(owner, project, lambda draft: moved)
    caller("POST", route("price"), item())
    assert caller("POST", route("cost"), item(), expect=409)["code"] == "not-released"
    serve(owner, project)
    caller("POST", route("cost"), item())
    caller("POST", route("price"), item(), expect=409)
    assert "no rule set named nil" in caller("POST", route("nil"), item(), expect=404)["message"]
    caller("POST", route("ship"), item(), expect=400)
    caller("POST", route("cost", environment="nowhere"), item(), expect=400)
    caller("POST", route("%00", "%00", "%00"), item(), expect=404)


def test_a_key_learns_nothing_of_what_it_may_not_see(api_as, owner, outsider, project):
    stranger = api_as(outsider, access=KeyAccess.EXECUTE_ONLY)
    paths = route(), route("nil"), route(project="nil"), route(environment="nil")
    refusals = [stranger("POST", each, "{", expect=404) for each in paths]
    refusals.append(stranger("GET", f"{SEARCH}a", expect=404))
    assert refusals == refusals[:1] * 5
    own = project.automations.get(name="price").pk
    scoped = api_as(owner, access=KeyAccess.EXECUTE_ONLY, automation_id=own)
    scoped("POST", route(), item())
    there, missing = (scoped("POST", route(name), item(), expect=403) for name in ("pay", "nil"))
    assert there == missing


def test_each_change_holds_on_the_very_next_call(api_as, owner, teammate, project):
    project.members.get_or_create(user=teammate.user, defaults={"role": "editor"})
    first, second = api_as(teammate), api_as(teammate)
    assert first("POST", route(), item())["context"]["fee"] == 1
    rewrite(owner, project, "rulesets/price/ruleset.yaml", b"0.1", b"0.2")
    serve(owner, project)
    assert first("POST", route(), item())["context"]["fee"] == 2
    promote(owner, project.releases.get(number=1), "dev")
    assert first("POST", route(), item())["context"]["fee"] == 1
    ApiKey.objects.filter(prefix=first.secret[:15]).update(revoked_at=timezone.now())
    first("POST", route(), item(), expect=401)
    project.members.filter(user=teammate.user).update(role="viewer")
    second("POST", route(), item(), expect=403)
    project.members.filter(user=teammate.user).delete()
    second("POST", route(), item(), expect=404)


def test_one_call_and_a_list_take_the_same_few_statements(caller, project):
    def verbs(path, body):
        with CaptureQueriesContext(connection) as captured:
            caller("POST", path, body)
        words = (each["sql"].split(" times: ")[-1].split()[0] for each in captured)
        return [word for word in words if word not in ("BEGIN", "COMMIT", "SAVEPOINT", "RELEASE")]

    caller("POST", route(), item())
    by_id = f"rulesets/{project.automations.get(name='price').pk}/executions"
    # The key, the rule set, the role before the body is read and after, and the release.
    expected = ["SELECT"] * 5 + ["INSERT"] * 2
    assert verbs(route(), item()) == verbs(by_id, item() | {"environment": "dev"}) == expected
    assert verbs(route(), {"inputs": [item(str(n)) for n in range(1000)]}) == expected


def test_each_item_of_a_list_is_an_execution(
    api, caller, project, monkeypatch, django_capture_on_commit_callbacks
):
    told = []
    monkeypatch.setattr(events._batcher, "add", lambda *news: told.append(news))
    with django_capture_on_commit_callbacks(execute=True):
        answer = caller("POST", route(), {"inputs": [item(str(n), n) for n in range(30)]})
    results = answer["results"]
    assert (answer["total"], answer["counts"]) == (30, {"completed": 30})
    assert [each["context"]["fee"] * 10 for each in results] == list(range(30))
    assert len({each["context"]["at"] for each in results}) == 1
    page = api("GET", "projects/orders/executions")
    assert (page["results"], page["monthlyCount"]) == (results[::-1], 30)
    [entry] = AuditEntry.objects.filter(action="execution.start")
    assert entry.subject == f"price in dev for a list of 30 inputs: {results[0]['id']}"
    assert told == [(project.pk, events.Topic.EXECUTIONS, None)]


def test_a_bad_item_is_named_and_the_rest_go_on(caller):
    deep = json.loads("[" * 70 + "]" * 70)
    bad = [
        7,
        {"context": []},
        {"contxet": {}},
        item() | {"reference": 17},
        item() | {"reference": "r" * 256},
        item() | {"reference": "a\0"},
        item(deep=deep),
        item(card="x" * 1_000_001),
    ]
    answer = caller("POST", route(), {"inputs": [*bad, item(None), item()]}, expect=422)
    assert answer["counts"] == {"refused": len(bad), "failed": 1, "completed": 1}
    for at, result in enumerate(answer["results"][: len(bad)]):
        assert result["id"] is None and result["errors"][0].startswith(f"inputs[{at}]: ")
    assert statuses(answer)[-2:] == ["failed", "completed"] and Execution.objects.count() == 2
    assert caller("POST", route(), {"inputs": [7]}, expect=422)["counts"] == {"refused": 1}


def test_a_bad_list_does_nothing(caller):
    too_long = caller("POST", route(), {"inputs": [item()] * 1001}, expect=400)
    assert too_long["code"] == "too-large" and "1,000" in too_long["message"]
    too_heavy = {"inputs": [item(card="x" * 900_000)] * 23}
    assert caller("POST", route(), too_heavy, expect=400)["code"] == "too-large"
    for inputs in [], {}, None, "x":
        caller("POST", route(), {"inputs": inputs}, expect=400)
    for beside in {"context": {}}, {"reference": "r"}, {"environment": "dev"}:
        caller("POST", route(), {"inputs": [item()]} | beside, expect=400)
    for body in (
        '{"inputs": [{}',
        "[]",
        b'{"inputs": [{}], "\xff": 1}',
        item() | {"reference": "\n"},
    ):
        caller("POST", route(), body, expect=400)
    assert not Execution.objects.exists()


def test_a_list_is_200_only_if_all_of_it_completed(caller, remote):
    def post(name, *items, expect):
        return statuses(caller("POST", route(name), {"inputs": items}, expect=expect))

    assert post("price", item(), item("B", 500), expect=200) == ["completed"] * 2
    assert post("price", item(), item("C", 5000), expect=202) == ["completed", "waiting"]
    assert post("unbuilt", item(None), item(), expect=500) == ["failed", "error"]
    assert counted(remote) == {"/ship/B": 1, "/ship/C": 1}


def test_a_key_names_one_list(retried, remote):
    inputs = [7, item(), item("B", 500), item("C", 5000)]
    first = retried({"inputs": inputs})
    assert first[0] == 422 and retried({"inputs": inputs}) == first
    renamed = [*inputs[:3], inputs[3] | {"reference": "other"}]
    for other in inputs[:3], inputs[::-1], [*inputs, item()], [item("D"), *inputs[1:]], renamed:
        assert retried({"inputs": other})[1]["code"] == "idempotency-key-reused"
    assert retried(item())[1]["code"] == "idempotency-key-reused"
    assert Execution.objects.count() == 3 and counted(remote) == {"/ship/B": 1, "/ship/C": 1}


def test_a_list_goes_on_after_a_crash_by_its_first_release_and_clock(
    retried, remote, owner, project, monkeypatch
):
    body = {"inputs": [item("A", 500), item("B", 500), item("C"), item("D", 5000)]}
    intend = Claim.intend

    def dying(claim, name, inputs):
        if inputs["order"] == "B":
            raise SystemExit
        intend(claim, name, inputs)

    monkeypatch.setattr(Claim, "intend", dying)
    with pytest.raises(SystemExit):
        retried(body)
    monkeypatch.setattr(Claim, "intend", intend)
    assert counted(remote) == {"/ship/A": 1}
    Execution.objects.exclude(due_at=None).update(due_at=timezone.now() - timedelta(seconds=1))
    rewrite(owner, project, "rulesets/price/ruleset.yaml", b"0.1", b"0.2")
    serve(owner, project)
    status, answer = retried(body)
    assert (status, statuses(answer)) == (202, ["completed"] * 3 + ["waiting"])
    assert [each["context"]["fee"] for each in answer["results"]] == [50, 50, 1, 500]
    assert len({each["context"]["at"] for each in answer["results"]}) == 1
    assert counted(remote) == {"/ship/A": 1, "/ship/B": 1, "/ship/D": 1}


def test_secrets_of_a_list_are_not_stored(retried):
    cards = "4111111111111111", "5500000000000004"
    inputs = [item(card=card) | {"reference": f"card {card}"} for card in cards]
    body = {"inputs": [*inputs, item(card="••••••")]}
    status, answer = retried(body, "pay")
    assert statuses(answer) == ["completed", "completed", "refused"]
    assert retried(body, "pay") == (status, answer)
    rows = list(Execution.objects.values())
    assert not any(card in f"{rows}{answer}" for card in cards)
    assert [row["sealed_inputs"] for row in rows] == [None, None]
    body["inputs"][0]["context"]["card"] = "4111111111111112"
    assert retried(body, "pay")[0] == 409


def test_a_reference_finds_executions(api, api_as, caller, owner, caplog):
    reference = "=Zoë's <b>17</b>"
    other = api_as(owner, access=KeyAccess.EXECUTE_ONLY)
    with caplog.at_level("DEBUG"):
        ids = [
            each("POST", route(name), item() | {"reference": reference})["id"]
            for each, name in ((caller, "price"), (caller, "pay"), (other, "price"))
        ]
    assert caller("POST", route(), {"context": item()["context"]})["reference"] is None

    def found(who, query=reference):
        page = who("GET", SEARCH + query)
        return [each["id"] for each in page["results"]], page["monthlyCount"]

    assert found(api) == (ids[::-1], 4)
    assert found(caller) == (ids[1::-1], 3)
    assert found(caller, f"{reference}&automation=pay") == (ids[1:2], 3)
    assert found(other) == (ids[2:], 1)
    assert found(api, "=Zo") == found(api, "%00") == ([], 4)
    api("GET", SEARCH, expect=400)
    caller("GET", "projects/orders/executions", expect=403)
    api_as(owner, access=KeyAccess.ANSWER_ONLY)("GET", SEARCH + reference, expect=403)
    assert "Zo" not in f"{list(AuditEntry.objects.values())}{caplog.text}"


@pytest.mark.scaled
def test_retries_of_a_list_at_the_same_moment_do_each_effect_once(server, remote):
    path = released_on(server, remote)["fulfil"]
    inputs = [{"context": {"order": order}, "reference": order} for order in (None, *"ABC")]
    body = {"environment": "dev", "inputs": inputs}

    def send(_):
        return server.request("POST", path, body, {"Idempotency-Key": "k"}).json()

    with ThreadPoolExecutor(5) as pool:
        first, *others = pool.map(send, range(5))
    assert (statuses(first), others) == (["failed"] + ["completed"] * 3, [first] * 4)
    assert counted(remote) == {
        f"/{what}/{order}": 1 for what in ("charge", "ship") for order in "ABC"
    }


def test_items_keep_their_claims_while_they_wait_for_a_slow_one(start_server, remote):
    server = start_server(env={"CASEWRIGHT_LEASE_SECONDS": "2"})
    path = released_on(server, remote)["fulfil"]

    def slowly(seen):
        remote.closing.wait(3 * (seen.target == "/charge/A"))
        return shop_answer(seen)

    remote.answer = slowly
    body = {"environment": "dev", "inputs": [{"context": {"order": each}} for each in "AB"]}
    assert server.api("POST", path, body)[1]["counts"] == {"completed": 2}
