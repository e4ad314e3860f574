import io
import json
import zipfile
from decimal import Decimal
from xml.etree import ElementTree

import pytest
from asgiref.sync import async_to_sync

from tests.fixtures.rated import rated
from tests.fixtures.shop import CASES, RULES, SHOP
from workbench.apps.projects.services.save_files import save_files
from workbench.apps.runs.work import running


@pytest.fixture
def run(api, automation, work):
    started = api("POST", f"automations/{automation.pk}/test-runs", expect=202)
    assert (started["status"], started["green"], started["results"]) == ("queued", False, [])
    work()
    return f"test-runs/{started['id']}"


def test_a_run_reads_as_it_does_on_the_command_line(api, run):
    found = api("GET", run)
    assert (found["format"], found["status"], found["green"]) == (1, "finished", False)
    assert (found["environment"], found["url"]) == ("dev", f"http://testserver/runs/{found['id']}")
    assert [found["counts"][name] for name in ("total", "passed", "failed")] == [3, 2, 1]
    wrong = found["results"][2]
    assert (wrong["caseId"], wrong["file"], wrong["line"]) == ("wrong", CASES, 16)
    assert (wrong["rows"][0]["expected"], wrong["rows"][0]["actual"]) == (25, 20)
    assert wrong["observed"]["context"]["discount"] == 20
    del found["results"]
    assert api("GET", f"{run}?results=false") == found
    assert api("GET", "projects/shop/test-runs")["results"] == [found]


def test_results_are_paged_and_filtered(api, run):
    page = api("GET", f"{run}/results?limit=2")
    assert [each["caseId"] for each in page["results"]] == ["wrong", "gold"]
    assert [each["caseId"] for each in api("GET", page["next"])["results"]] == ["basic"]
    assert len(api("GET", f"{run}/results?verdict=passed")["results"]) == 2
    api("GET", f"{run}/results?verdict=faild", expect=400)


def test_junit_and_the_bundle_hold_the_run(api, run):
    suites = ElementTree.fromstring(api.send("GET", f"{run}/junit").content)
    assert (len(suites.findall(".//testcase")), len(suites.findall(".//failure"))) == (3, 1)
    bundle = zipfile.ZipFile(io.BytesIO(api.send("GET", f"{run}/bundle").content))
    assert [bundle.read(n) for n in bundle.namelist() if n.endswith(RULES)] == [SHOP[RULES]]


def test_a_run_that_is_still_going_has_no_junit_and_can_be_cancelled(api, project, work):
    run = "test-runs/" + api("POST", "projects/shop/test-runs", expect=202)["id"]
    api("GET", f"{run}/junit", expect=409)
    api("POST", f"{run}/cancel")
    work()
    found = api("GET", run)
    assert (found["status"], found["counts"]["skipped"]) == ("cancelled", 4)


def test_junit_of_an_interrupted_run_is_never_clean(api, project, work):
    started = api("POST", "projects/shop/test-runs", {"cases": ["gold", "light"]}, expect=202)
    work(2)
    project.runs.get().results.all().delete()
    work()
    suites = ElementTree.fromstring(api.send("GET", f"test-runs/{started['id']}/junit").content)
    assert suites.findall(".//error")


def test_events_resume_after_the_last_one_seen(api, client, run):
    def events(last=""):
        headers = {"X-API-KEY": api.secret, "Last-Event-ID": last, "Accept": "text/event-stream"}
        response = client.get(f"/api/v1/{run}/events", headers=headers)

        async def read():
            return b"".join([part async for part in response.streaming_content])

        blocks = async_to_sync(read)().decode().strip().split("\n\n")
        return [dict(line.split(": ", 1) for line in block.split("\n")) for block in blocks]

    every = events()
    assert [event["event"] for event in every] == ["result", "result", "result", "end"]
    assert json.loads(every[-1]["data"])["status"] == "finished"
    assert events(every[1]["id"]) == every[2:]


def test_ci_counts_all_that_did_not_pass_as_failed(api, owner, project, automation):
    save_files(owner, project, 1, {CASES: SHOP[CASES] + b"---\ncaseId: later\nskip: not yet\n"})
    found = api("POST", f"rulesets/{automation.pk}/test-runs")
    assert (found["Total"], found["Passed"], found["Failed"]) == (4, 2, 2)
    assert found["Url"].endswith(found["Id"])
    wrong = found["Results"][2]
    assert (wrong["CaseId"], wrong["Passed"], len(wrong["Rows"])) == ("wrong", False, 1)
    assert "25" in wrong["Message"]


def test_ci_cannot_pass_on_nothing(api, owner, project, automation, monkeypatch):
    path = f"rulesets/{automation.pk}/test-runs"
    assert api("POST", f"{path}?wait=0", expect=504)["code"] == "still-running"
    assert api("POST", path, {"tags": "smok"}, expect=409)["code"] == "no-cases"
    monkeypatch.setattr(running, "run_suite", lambda *_, **__: 1 / 0)
    assert api("POST", path, expect=409)["code"] == "interrupted"
    save_files(owner, project, 1, {CASES: None})
    assert api("POST", path, expect=409)["code"] == "no-cases"


def test_numbers_cross_the_sandbox_exactly(api, automation):
    body = '{"context": {"tier": "gold", "total": 1234567890123456789012345.6}}'
    found = api("POST", f"automations/{automation.pk}/sandbox-runs", body)
    assert found["context"]["discount"] == Decimal("123456789012345678901234.56")


@pytest.mark.parametrize("number", ["NaN", "1e999999999", "9" * 5000])
def test_what_is_no_number_is_refused(api, automation, number):
    for route, body in (
        ("sandbox-runs", '{"context": %s}'),
        ("what-if", '{"case": "gold", "set": %s}'),
    ):
        response = api.send(
            "POST", f"automations/{automation.pk}/{route}", body % f'{{"total": {number}}}'
        )
        assert response.status_code in (400, 422)


def test_a_sandbox_run_is_saved_as_a_case_that_passes(api, automation):
    body = {"input": {"context": {"tier": "gold", "total": 7}}, "saveAs": "seven"}
    assert api("POST", f"automations/{automation.pk}/sandbox-runs", body)["savedTo"]
    found = api("POST", f"rulesets/{automation.pk}/test-runs", {"cases": "seven"})
    assert (found["Total"], found["Passed"]) == (1, 1)


def test_what_if_lists_what_changed(api, automation):
    path = f"automations/{automation.pk}/what-if"
    found = api("POST", path, {"case": "gold", "set": {"total": 300}})
    changes = {each["path"]: (each["before"], each["after"]) for each in found["changes"]}
    assert changes["context.discount"] == (10, 30)
    api("POST", path, {"case": "glod"}, expect=404)


def test_ci_says_how_many_failures_a_rate_accepts(api, make_project):
    ruleset = make_project("rated", rated()).automations.get()
    found = api("POST", f"rulesets/{ruleset.pk}/test-runs")
    assert (found["Total"], found["Failed"], found["Tolerated"]) == (20, 1, 1)
    assert "Tolerated" not in api("POST", f"rulesets/{ruleset.pk}/test-runs", {"cases": "main0"})
