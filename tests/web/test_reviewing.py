"""The pages that a reviewer is sent to: comments, a case's history and comparisons."""

import re

import pytest

from tests.fixtures.shipping import rewrite
from tests.fixtures.shop import CASES, RULES
from workbench.apps.releases.services.add_comment import add_comment
from workbench.apps.runs.queries.results import case_history
from workbench.apps.runs.services.start_run import start_run


@pytest.fixture
def run_wrong(teammate, project, automation, work):
    """Runs `discount`, and gives the result of the case that fails at first."""

    def run():
        started = start_run(teammate, project, automation)
        work()
        return started.results.get(case_id="wrong")

    return run


def test_a_comment_stays_text_and_is_counted_on_the_run(client, reviewer, viewer, run_wrong):
    result = run_wrong()
    client.force_login(reviewer.user)
    sent = client.post(f"{result.path}/comments", {"text": "<b>20</b>", "layer": "case"})
    assert sent.url == f"{result.path}#comments"
    add_comment(reviewer, result, "And no layer.")

    client.force_login(viewer.user)
    page = client.get(result.path).text
    assert "&lt;b&gt;20&lt;/b&gt;" in page and "At fault: case" in page
    assert "Your comment" not in page
    listed = client.get(f"{result.run.path}?verdict=commented")
    assert listed.context["rows"] == [(result, 2, "case")]
    assert "Commented <b>1</b>" in listed.text
    assert "At fault" not in client.get(run_wrong().path).text


def test_the_flaky_filter_lists_cases_whose_repeats_disagreed(client, viewer, run_wrong):
    result = run_wrong()
    result.run.results.filter(pk=result.pk).update(times=3, passes=1)
    client.force_login(viewer.user)
    assert list(client.get(f"{result.run.path}?verdict=flaky").context["page"]) == [result.position]


def test_history_links_each_verdict_and_marks_changes(client, teammate, project, run_wrong):
    results = [run_wrong(), run_wrong()]
    rewrite(teammate, project, RULES, b"0.1", b"0.125")
    results.append(run_wrong())

    past = [(each.result.verdict, each.is_changed) for each in case_history(teammate, results[0])]
    assert past == [("passed", True), ("failed", False), ("failed", False)]
    client.force_login(teammate.user)
    for url, order in (results[1].path, -1), ("/p/shop/discount/?tab=tests&case=wrong", 1):
        history = client.get(url).text.partition('id="case-history"')[2]
        links = re.findall(r'href="(/runs/[^"]+/results/\d+)"', history)
        assert links[:3] == [each.path for each in results][::order]


def test_a_long_history_is_a_window_around_the_result(
    viewer, run_wrong, django_assert_max_num_queries
):
    results = [run_wrong() for _ in range(15)]
    for at, first in (0, 0), (7, 2), (14, 3):
        of = results[at]
        assert of.run.project and of.automation
        with django_assert_max_num_queries(4):
            shown = [each.result for each in case_history(viewer, of)]
            assert {each.run.started_by.username for each in shown} == {"ted"}
        assert shown == results[first : first + 12][::-1]


def test_a_case_that_is_gone_links_to_its_earlier_result(client, teammate, project, run_wrong):
    earlier = run_wrong().run
    rewrite(teammate, project, CASES, b"caseId: basic", b"caseId: plain")
    later = run_wrong().run
    client.force_login(teammate.user)
    page = client.get(f"{later.path}/compare?with={earlier.pk}&show=removed").text
    assert f'href="{earlier.results.get(case_id="basic").path}">basic<' in page
