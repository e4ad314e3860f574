"""History and one execution, over executions that really ran."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils.html import escape

from tests.fixtures.claims import RULES, claim, claims_files, go_live
from tests.fixtures.shipping import rewrite
from tests.fixtures.shop import SHOP
from workbench.apps.executions.models import Execution
from workbench.apps.projects.queries import get_case
from workbench.apps.runs import models as runs
from workbench.apps.runs.services.start_run import start_run
from workbench.core.model.cases import ActionMock, HumanMock

HISTORY = "/p/claims/history"
TAB = "/p/claims/claims/?tab=history"
YES = {"step": "2", "answer.managerApproved": "true", "answer.limit": "750.50"}


@pytest.fixture
def project(make_project, owner, client):
    made = make_project("claims", claims_files())
    go_live(owner, made)
    client.force_login(owner.user)
    return made


def fresh(execution):
    return Execution.objects.get(pk=execution.pk)


def multiply(execution, times):
    for _ in range(times):
        copy = fresh(execution)
        copy.pk = None
        copy.save()


def test_those_that_wait_come_first_and_filters_are_in_the_address(client, owner, project):
    assert "Nothing has run for real yet" in client.get(HISTORY).text
    waiting, done = claim(owner, project, 900), claim(owner, project, 50)
    page = client.get(HISTORY)
    assert list(page.context["page"]) == [waiting, done]
    assert page.context["this_month"] == 2
    assert "Pay this large claim?" in page.text and "payout 50" in page.text
    assert list(client.get(HISTORY, {"status": "completed"}).context["page"]) == [done]
    for query in {"env": "prod"}, {"automation": "other"}, {"status": "failed"}:
        assert "No execution matches" in client.get(HISTORY, query).text


@pytest.mark.parametrize("url", [HISTORY, TAB])
def test_more_executions_take_no_more_queries(client, owner, project, url):
    def queries():
        with CaptureQueriesContext(connection) as made:
            assert client.get(url).status_code == 200
        return len(made)

    first = claim(owner, project, 50)
    queries()
    few = queries()
    multiply(first, 60)
    assert queries() == few
    assert len(client.get(HISTORY, {"page": 2}).context["page"]) == 11


def test_a_person_answers_with_typed_fields_and_only_once(client, owner, project):
    waiting = claim(owner, project, 900)
    assert "Manager approved" in client.get(waiting.path).text
    url = f"{waiting.path}/answer"
    assert "Fill in: Limit, Manager approved" in client.post(url, {"step": "2"}).text
    assert "Fill in: Manager approved" in client.post(url, {"step": 2, "answer.limit": 5}).text
    assert "is not a number" in client.post(url, YES | {"answer.limit": "lots"}).text
    assert fresh(waiting).status == "waiting"
    assert client.post(url, YES).url == waiting.path
    assert str(fresh(waiting).observed.context["payout"]) == "750.50"
    assert "answered by olga" in client.get(waiting.path).text
    assert "olga has already answered" in client.post(url, YES).text


def test_a_cancelled_execution_shows_what_it_had_done_and_is_no_test(client, owner, project):
    waiting = claim(owner, project, 900)
    client.post(f"{waiting.path}/cancel")
    page = client.get(waiting.path).text
    assert "Cancelled" in page and "standing" in page and "Save as test" not in page
    assert client.post(f"{waiting.path}/save-test").status_code == 409


def test_a_viewer_is_offered_nothing_that_acts(client, owner, viewer, project):
    paths = [claim(owner, project, amount).path for amount in (50, 900)]
    client.force_login(viewer.user)
    for path in (*paths, HISTORY, TAB):
        page = client.get(path)
        assert page.status_code == 200 and 'hx-post="/executions/' not in page.text


@pytest.mark.parametrize("url", [HISTORY, TAB])
def test_a_line_offers_to_be_a_test_once_it_is_decided_and_then_leads_to_it(
    client, owner, project, url
):
    waiting, done = claim(owner, project, 900), claim(owner, project, 50)
    page = client.get(url).text
    assert f"{done.path}/save-test" in page and f"{waiting.path}/save-test" not in page
    case = client.post(f"{done.path}/save-test").url
    page = client.get(url).text
    assert f'href="{escape(case)}"' in page and "/save-test" not in page


def test_the_tab_shows_how_this_automation_fared_in_a_run_of_the_whole_project(
    client, owner, make_project, work
):
    client.force_login(owner.user)
    start_run(owner, make_project("shop", SHOP))
    work()
    for name, said in ("discount", "Failed"), ("shipping", "Passed"):
        tab = client.get(f"/p/shop/{name}/regions?tab=history").text.partition('id="past"')[2]
        line = tab.partition('id="past-run-')[2].partition("</a>")[0]
        assert said in line and "Whole project" in line


def test_one_click_makes_a_case_that_passes(client, owner, project, work):
    execution = claim(owner, project, 900, channel={"name": "<b>web</b>"})
    client.post(f"{execution.path}/answer", YES)
    assert "<b>web" not in client.get(execution.path).text
    url = client.post(f"{execution.path}/save-test").url
    assert client.post(f"{execution.path}/save-test").url == url
    work()
    automation = project.automations.get(name="claims")
    case = get_case(owner, automation, automation.cases.get().case_id)
    assert case.case_id in url and case.as_of == execution.as_of
    assert [type(each) for each in case.mocks] == [ActionMock, HumanMock]
    assert runs.TestRun.objects.get().counts.passed == 1
    assert Execution.objects.count() == 1


def test_the_case_holds_what_happened_although_the_draft_has_moved(client, owner, project, work):
    execution = claim(owner, project, 50)
    rewrite(owner, project, RULES, b"name: small", b"name: little")
    rewrite(owner, project, RULES, b"lessThan: 100", b"lessThan: 40")
    assert client.post(f"{execution.path}/save-test").status_code == 302
    work()
    assert runs.TestRun.objects.get().counts.failed == 1


def test_a_reference_is_shown_and_finds_its_executions(client, owner, project):
    wanted, other = claim(owner, project, 50), claim(owner, project, 60)
    reference = "<b>A&17</b>"
    Execution.objects.filter(pk=wanted.pk).update(reference=reference)
    for typed in reference, f" {reference} ":
        page = client.get(HISTORY, {"reference": typed})
        assert list(page.context["page"]) == [wanted] and reference not in page.text
    assert list(client.get(HISTORY, {"reference": ""}).context["page"]) == [other, wanted]
    assert "No execution matches" in client.get(HISTORY, {"reference": "A\0"}).text
    shown = client.get(wanted.path).text
    assert escape(reference) in shown and "?reference=%3Cb%3EA%2617%3C%2Fb%3E" in shown
