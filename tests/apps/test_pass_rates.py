"""minPassRate on the server: the run, the gate, the review and the version."""

import pytest
from django.test import Client

from tests.fixtures.rated import MOSTLY, TESTS, rated
from tests.fixtures.shipping import codes, release_all, rewrite
from workbench.apps.releases.gate import gate
from workbench.apps.releases.promoting import way_in
from workbench.apps.releases.services.ask_for_review import ask_for_review, ask_to_promote
from workbench.apps.releases.services.promote import promote
from workbench.apps.releases.services.publish import publish
from workbench.apps.releases.services.run_release import run_release
from workbench.apps.releases.services.set_gate import set_environment_rule, set_gate
from workbench.apps.runs.queries.report import run_report
from workbench.apps.runs.queries.standing import standing
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.services.start_run import rerun_failed, start_run
from workbench.mcp.catalogue import call


@pytest.fixture
def given(make_project, owner):
    def make(require_tests=True, **more):
        project = make_project("shop", rated(**more))
        set_gate(owner, project, require_tests=require_tests)
        return project.automations.get(name="r")

    return make


@pytest.fixture
def run(owner, work):
    def to_the_end(automation, **request):
        started = start_run(owner, automation.project, automation, RunRequest(**request))
        work()
        started.refresh_from_db()
        assert run_report(owner, started).green == started.green == started.targets.get().green
        return started

    return to_the_end


@pytest.fixture
def page(owner):
    client = Client()
    client.force_login(owner.user)
    return lambda path: client.get(path).getvalue().decode()


def test_an_accepted_rate_opens_the_gate_and_is_said_everywhere(owner, given, run, page):
    automation = given()
    ran, said = run(automation), "Its minPassRate of 75% accepts 1 failed case."
    assert (ran.green, ran.failed, standing(owner, automation).state) == (True, 1, "green")
    assert codes(owner, automation) == []
    set_gate(owner, automation.project, require_approval=True)
    review = ask_for_review(owner, automation)
    gate_page, api = "/p/shop/releases?automation=r", f"/api/v1/test-runs/{ran.pk}"
    for path in (
        *(ran.path, review.path, gate_page, "/p/shop/r/?tab=tests", api, f"{api}/junit"),
        *(f"/api/v1/reviews/{review.pk}", f"/api/v1/automations/{automation.pk}/gate"),
    ):
        assert said in (text := page(path)) and "Every case pass" not in text, path
    set_gate(owner, automation.project, require_approval=False)
    publish(owner, automation)
    assert "Published on an accepted pass rate" in page(gate_page)
    assert said in page(f"/api/v1/automations/{automation.pk}/versions")


def test_the_rate_is_sealed(owner, given, run):
    automation = given(rate="90%")
    assert not run(automation).green
    (reason,) = gate(owner, automation).reasons
    assert reason.code == "not-green" and "75.1% to 99.9%" in reason.message
    rewrite(owner, automation.project, f"{TESTS}main/_defaults.yaml", b"90%", b"70%")
    assert codes(owner, automation) == ["stale"]
    assert run(automation).green and codes(owner, automation) == []


@pytest.mark.parametrize("suites", [{"other": "-"}, {"verdicts": MOSTLY + "!"}])
def test_it_covers_no_error_and_no_other_suite(owner, given, run, suites):
    automation = given(rate=0, **suites)
    assert not run(automation).green and codes(owner, automation) == ["not-green"]


def test_a_part_of_a_suite_is_not_green(owner, given, run, work):
    automation = given(rate=0)
    whole = run(automation, path=f"{TESTS}main")
    again = rerun_failed(owner, whole)
    work()
    again.refresh_from_db()
    assert whole.green and (again.failed, again.green) == (1, False)
    for part in {"cases": ("main0",)}, {"fail_fast": True}, {"path": f"{TESTS}main/all.yaml"}:
        assert not run(automation, **part).green


def test_where_tests_are_not_required_it_is_not_red(owner, given, run):
    automation = given(require_tests=False)
    ran = run(automation)
    assert gate(owner, automation).red is None and publish(owner, automation).certifying_run == ran


@pytest.mark.parametrize(("rate", "is_met"), [("75%", True), ("90%", False)])
def test_a_release_goes_by_its_own_rate_and_its_review_says_so(
    owner, given, work, page, rate, is_met
):
    project = given(require_tests=False, rate=rate).project
    promote(owner, release := release_all(owner, project), "dev")
    set_environment_rule(owner, project, "tst", require_green_before=True)
    rewrite(owner, project, f"{TESTS}main/_defaults.yaml", rate.encode(), b"0")
    run_release(owner, release, "dev")
    work()
    assert way_in(owner, release, "tst").open == is_met
    if is_met:
        set_environment_rule(owner, project, "tst", require_approval=True)
        review = ask_to_promote(owner, release, "tst")
        for path in review.path, f"/api/v1/reviews/{review.pk}":
            assert "accepts 1 failed case" in page(path), path


def test_an_ai_that_lowers_it_needs_a_new_run_which_says_so(owner, ai, given, run, work, page):
    automation = given(rate="90%")
    run(automation)
    rewrite(ai, automation.project, f"{TESTS}main/_defaults.yaml", b"90%", b"70%")
    assert "stale" in codes(owner, automation)
    started = call(ai, "ruleset_run_tests", {"ruleSetId": "r", "wait": 0})
    work()
    told = call(ai, "get_run", {"id": str(started.data["id"])})
    assert told.data["green"] and told.text.startswith("Green by a pass rate")
    assert "minPassRate of 70% accepts" in page("/p/shop/releases?automation=r")
