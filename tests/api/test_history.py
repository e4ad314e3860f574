"""Impact and copies, over REST."""

import pytest

from tests.fixtures.archive import EXPORT, SHIPPED, with_archive
from tests.fixtures.claims import RULES, claim, claims_files, go_live
from tests.fixtures.greeter import GREETER, SCRIPT
from tests.fixtures.shipping import rewrite
from tests.fixtures.shop import SHOP
from workbench.apps.executions.models import Effect, Execution
from workbench.apps.runs.services.say import say
from workbench.apps.runs.services.start_chat import Opening, start_chat
from workbench.apps.transcripts.services.import_transcripts import import_transcripts


@pytest.fixture
def claims(make_project, owner):
    made = make_project("claims", claims_files())
    go_live(owner, made)
    return made


def test_impact_replays_the_latest_and_records_nothing(api, owner, claims):
    _, crossed, cut = (claim(owner, claims, amount) for amount in (10, 50, 20))
    Execution.objects.filter(pk=cut.pk).update(status="interrupted")
    rewrite(owner, claims, RULES, b"lessThan: 100", b"lessThan: 40")
    route = f"automations/{crossed.automation_id}/impact"
    found = api("GET", route)
    assert found["counts"] == {"replayed": 3, "same": 1, "different": 1, "cannotTell": 1}
    assert "interrupted" in found["executions"][0]["reason"]
    assert {"path": "context.payout", "before": 50, "after": None} in found["executions"][1][
        "changes"
    ]
    assert (Execution.objects.count(), Effect.objects.count()) == (3, 3)
    latest = api("GET", f"{route}?limit=2&revision=1")
    assert (latest["total"], latest["counts"]["replayed"], latest["counts"]["same"]) == (3, 2, 1)
    api("GET", f"{route}?limit=0", expect=400)


def test_impact_links_to_the_public_address(api, owner, claims, settings):
    execution = claim(owner, claims, 10)
    settings.PUBLIC_URL = "https://cases.example"
    (found,) = api("GET", f"automations/{execution.automation_id}/impact")["executions"]
    assert found["url"] == f"https://cases.example{execution.path}"


def test_an_execution_is_copied_by_id_or_link(api, api_as, owner, viewer, claims):
    execution, route = claim(owner, claims, 50), "projects/claims/copies"
    body = {"reference": f"http://127.0.0.1{execution.path}", "suite": "real"}
    shown = api_as(viewer)("POST", route, body | {"dryRun": True})
    assert shown["case"]["mocks"] == [{"action": "standing", "outputs": {"standing": "good"}}]
    assert not execution.automation.cases.exists()
    saved = api("POST", route, body, expect=201)
    assert (saved["path"], saved["case"]) == ("rulesets/claims/tests/real.yaml", shown["case"])
    assert api("POST", route, body, expect=409)["code"] == "taken"
    api("POST", route, {"reference": "nothing"}, expect=404)
    assert (
        api("POST", route, body | {"suite": "../up", "dryRun": True}, expect=422)["code"]
        == "problems"
    )


def test_another_projects_execution_is_not_found(api, owner, claims, project):
    api("POST", "projects/shop/copies", {"reference": str(claim(owner, claims, 1).pk)}, expect=404)


def test_a_chat_is_copied_with_what_was_said(api, owner, make_project):
    project = make_project("shop", SHOP | GREETER)
    chat = start_chat(owner, project.automations.get(name="greeter"), Opening(mocks=SCRIPT))
    say(owner, chat, "Hi")
    saved = api("POST", "projects/shop/copies", {"reference": str(chat.pk)}, expect=201)
    assert (saved["source"], saved["case"]["input"]["message"]) == ("chat", "Hi")


def test_each_transcript_becomes_a_case_of_what_it_shows(api, owner, make_project):
    project = make_project("shop", GREETER | with_archive(SHOP))
    import_transcripts(owner, project, [("day.json", EXPORT)])
    route = "projects/shop/copies"
    assert "desk, greeter" in api("POST", route, {"reference": SHIPPED}, expect=400)["message"]
    listed = api("GET", "projects/shop/transcripts")["results"]
    assert {each["wentWrong"] for each in listed} == {True, False}
    for each in listed:
        body = {"reference": each["id"], "automation": "desk"}
        case = api("POST", route, body, expect=201)["case"]
        assert case["metadata"]["transcripts"] == [each["id"]]
        last = case.get("steps", [case])[-1]
        assert ("notContains" in last["expected"]) is each["wentWrong"]
