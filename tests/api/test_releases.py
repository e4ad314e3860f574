import pytest

from tests.fixtures.shipping import rewrite
from tests.fixtures.shop import CASES, RULES


def codes(answer):
    return [reason["code"] for reason in answer["reasons"]]


@pytest.fixture
def at(automation):
    return f"automations/{automation.pk}"


@pytest.fixture
def release(api, project):
    def make():
        for each in project.automations.present():
            api("POST", f"automations/{each.pk}/versions", expect=201)
        return api("POST", "projects/shop/releases", expect=201)

    return make


def test_a_new_project_requires_tests_and_settings_can_be_sent_back(api, owner):
    api("POST", "projects", {"name": "shop"}, expect=201)
    found = api("GET", "projects/shop")
    names = "requireTests", "requireApproval", "requireSafety", "plan", "environments"
    assert [found[name] for name in names[:4]] == [True, False, False, "enterprise"]
    found["requireSafety"] = found["environments"]["pro"]["requireGreenBefore"] = True
    assert api("PATCH", "projects/shop", {name: found[name] for name in names}) == found
    assert api("PATCH", "projects/shop", {}) == api("GET", "projects/shop") == found


@pytest.mark.parametrize(
    ("wrong", "status"),
    [
        ({"plan": "free"}, 403),
        ({"environments": {"pro": {"requireApproval": True}, "moon": {}}}, 400),
        ({"environments": {"": {"requireApproval": True}}}, 400),
        ({"environments": {"dev": {"requireGreenBefore": True}}}, 400),
        ({"requireApproval": "yes"}, 400),
        ({"requireTest": True}, 400),
    ],
)
def test_a_patch_is_all_or_nothing(api, project, wrong, status):
    before = api("GET", "projects/shop")
    api("PATCH", "projects/shop", {"requireTests": True, **wrong}, expect=status)
    assert api("GET", "projects/shop") == before


def test_the_admin_sets_the_plan_without_being_an_owner(api_as, viewer, project):
    viewer.user.is_superuser = True
    viewer.user.save()
    admin = api_as(viewer)
    assert admin("PATCH", "projects/shop", {"plan": "pro"})["plan"] == "pro"
    admin("PATCH", "projects/shop", {"plan": "pro"})
    admin("PATCH", "projects/shop", {"plan": "gold"}, expect=400)
    admin("PATCH", "projects/shop", {"plan": "free", "requireTests": True}, expect=403)


def test_publishing_waits_for_a_green_run_and_an_approval(
    api, api_as, at, owner, reviewer, project, work
):
    api("PATCH", "projects/shop", {"requireTests": True, "requireApproval": True})
    refused = api("POST", f"{at}/versions", expect=409)
    assert (refused["code"], codes(refused)) == ("gate-shut", ["not-run", "needs-approval"])
    assert api("GET", f"{at}/gate")["reasons"] == refused["reasons"]

    rewrite(owner, project, CASES, b"equals: 25", b"equals: 20")
    review = f"reviews/{api('POST', f'{at}/reviews', expect=201)['id']}"
    rita = api_as(reviewer)
    assert codes(rita("POST", f"{review}/approve", expect=409)) == ["not-run"]
    run = api("POST", f"{at}/test-runs", expect=202)
    work()
    assert api("POST", f"{review}/approve", expect=403)["code"] == "own-change"
    assert rita("POST", f"{review}/reject", {"note": "Why?"})["state"] == "rejected"
    assert not api("GET", f"{at}/gate")["open"]
    assert rita("POST", f"{review}/approve")["state"] == "approved"

    version = api("POST", f"{at}/versions", expect=201)
    assert (version["number"], version["certifyingRunId"]) == (1, run["id"])
    assert version["contentHash"] == api("GET", at)["contentHash"]
    assert api("POST", f"{at}/versions", expect=201) == version
    assert api("GET", f"{at}/versions")["results"] == [version]
    assert api("GET", review)["state"] == "done"


@pytest.mark.parametrize("pin", ["contentHash", "seal"])
def test_a_pinned_publish_refuses_a_draft_that_moved(api, at, owner, project, pin):
    seen = api("GET", f"{at}/gate")[pin]
    rewrite(owner, project, RULES, b"0.1", b"0.9")
    assert codes(api("POST", f"{at}/versions", {"contentHash": seen}, expect=409)) == ["changed"]
    api("POST", f"{at}/versions", {"contentHash": ""}, expect=400)
    api("POST", f"{at}/versions", {"contentHash": api("GET", f"{at}/gate")[pin]}, expect=201)


def test_a_promotion_is_approved_and_served(api, api_as, reviewer, release):
    assert codes(api("POST", "projects/shop/releases", expect=409)) == ["unpublished"] * 2
    made, first = release(), "projects/shop/releases/1"
    assert [made] == [api("GET", first)] == api("GET", "projects/shop/releases")["results"]
    api("PATCH", "projects/shop", {"environments": {"dev": {"requireApproval": True}}})
    dev = {"environment": "dev"}
    assert codes(api("POST", f"{first}/promote", dev, expect=409)) == ["needs-approval"]
    review = api("POST", f"{first}/reviews", dev, expect=201)
    assert (review["release"], review["environment"]) == (1, "dev")
    api_as(reviewer)("POST", f"reviews/{review['id']}/approve")
    assert api("POST", f"{first}/promote", dev)["rollback"] is False
    served = api("GET", "projects/shop/environments")["results"]
    assert {e["name"]: e["release"] for e in served} == {"dev": 1, "tst": None, "pro": None}

    for body in {}, {"environment": ""}, {"environment": "moon"}:
        api("POST", f"{first}/promote", body, expect=400)
    api("POST", "projects/shop/releases/2/promote", dev, expect=404)
    api("GET", "projects/shop/releases/newest", expect=400)


def test_the_waiting_route_runs_what_is_released(api, automation, owner, project, release):
    route = f"rulesets/{automation.pk}/test-runs"
    assert api("POST", route, {"released": True}, expect=409)["code"] == "not-released"
    api("POST", route, {"released": True, "environment": "moon"}, expect=400)
    release()
    api("POST", "projects/shop/releases/1/promote", {"environment": "dev"})
    rewrite(owner, project, CASES, b"equals: 25", b"equals: 20")
    draft, released = api("POST", route), api("POST", route, {"released": True})
    assert (draft["Failed"], released["Failed"]) == (0, 1)
    assert api("GET", f"test-runs/{released['Id']}")["release"] == 1
    assert "release" not in api("GET", f"test-runs/{draft['Id']}")
