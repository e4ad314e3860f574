"""Comments, and one run against another."""

import io
import json
import zipfile

import pytest

from tests.fixtures.shipping import rewrite
from tests.fixtures.shop import RULES, SHOP
from workbench.apps.accounts.models import AuditEntry
from workbench.apps.releases.services.ask_for_review import ask_for_review
from workbench.apps.runs.services.start_run import start_run


@pytest.fixture
def run(owner, project, work):
    started = start_run(owner, project)
    work()
    return started


def test_a_comment_names_its_case_and_layer_and_goes_into_the_bundle(api_as, reviewer, run):
    api, path = api_as(reviewer), f"test-runs/{run.pk}/comments"
    body = {"caseId": "wrong", "layer": "connected-system", "text": " It is 20.\r\nSee §4. "}
    made = api("POST", path, body, expect=201)

    assert (made["author"], made["automation"], made["caseId"]) == ("rita", "discount", "wrong")
    assert (made["layer"], made["text"]) == ("connected-system", "It is 20.\nSee §4.")
    assert f"{run.results.get(case_id='wrong').path}#comment-" in made["url"]
    assert api("GET", path)["results"] == [made]
    assert AuditEntry.objects.get(action="comment.add").user == reviewer.user
    bundle = zipfile.ZipFile(io.BytesIO(api.send("GET", f"test-runs/{run.pk}/bundle").content))
    assert json.loads(bundle.read("comments.json")) == [made]


@pytest.mark.parametrize(
    ("wrong", "status", "says"),
    [
        ({"text": " \n"}, 400, "is empty"),
        ({"text": "x" * 5001}, 400, "5,000 characters"),
        ({"layer": "weather"}, 400, "case, fixture"),
        ({"caseId": "absent\0"}, 404, "no result for the case absent"),
        ({"automation": "shipping"}, 404, "no result for the case wrong"),
    ],
)
def test_a_bad_comment_is_refused_with_the_reason(api, run, wrong, status, says):
    body = {"caseId": "wrong", "text": "Hm."} | wrong
    assert says in api("POST", f"test-runs/{run.pk}/comments", body, expect=status)["message"]
    assert not run.comments.exists()


def test_a_case_id_that_two_automations_share_needs_the_automation(api, owner, make_project, work):
    twin = {"rulesets/shipping/tests/twin.csv": b"caseId,weight,expected.fee\ngold,1,2\n"}
    path = f"test-runs/{start_run(owner, make_project('twins', SHOP | twin)).pk}/comments"
    work()
    body = {"caseId": "gold", "text": "Which?"}
    assert "discount and shipping" in api("POST", path, body, expect=400)["message"]
    named = api("POST", path, body | {"automation": "shipping"}, expect=201)
    assert named["automation"] == "shipping"


def test_a_review_has_a_thread_of_its_own(api, teammate, automation, run):
    path = f"reviews/{ask_for_review(teammate, automation).pk}/comments"
    made = api("POST", path, {"text": "Why a tenth?\0"}, expect=201)
    (listed,) = api("GET", path)["results"]
    assert (listed["id"], listed["layer"], listed["caseId"]) == (made["id"], None, None)
    assert api("GET", f"test-runs/{run.pk}/comments")["results"] == []


def test_two_runs_compare_the_same_from_either_side(api, owner, project, run, work):
    rewrite(owner, project, RULES, b"0.1", b"0.125")
    later = start_run(owner, project)
    path = f"test-runs/{run.pk}/comparison?with={later.pk}"
    assert api("GET", path, expect=409)["code"] == "still-running"
    work()

    found = api("GET", path)
    assert found == api("GET", f"test-runs/{later.pk}/comparison?with={run.pk}")
    assert (found["before"], found["after"]) == (str(run.pk), str(later.pk))
    assert [(s["caseId"], s["after"]) for s in found["newlyFailing"]] == [("gold", "failed")]
    assert [(s["caseId"], s["before"]) for s in found["fixed"]] == [("wrong", "failed")]
    assert found["flaky"] == found["stillFailing"] == found["added"] == found["removed"] == []


def test_a_comparison_needs_another_run_of_the_same_project(api, owner, run, make_project, work):
    abroad = start_run(owner, make_project("other", SHOP))
    work()
    path = f"test-runs/{run.pk}/comparison"
    assert "?with=" in api("GET", path, expect=400)["message"]
    assert "same project" in api("GET", f"{path}?with={abroad.pk}", expect=400)["message"]
    api("GET", f"{path}?with=nonsense", expect=404)
