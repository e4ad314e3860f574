"""What comes into whose inbox, and when it leaves."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.fixtures.greeter import EVIDENCE, GREETER, evidence
from tests.fixtures.shipping import release_all, rewrite
from tests.fixtures.shop import RULES, SHIPPING_RULES, SHOP
from workbench.apps.executions.services.answer_step import answer_step
from workbench.apps.executions.services.execute import execute
from workbench.apps.projects.evidence import EvidenceState, list_evidence
from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.projects.services.members import remove_member
from workbench.apps.projects.services.review_evidence import review_evidence
from workbench.apps.releases.services.add_comment import add_comment
from workbench.apps.releases.services.ask_for_review import ask_for_review, ask_to_promote
from workbench.apps.releases.services.decide import decide
from workbench.apps.releases.services.promote import promote
from workbench.apps.releases.services.publish import publish
from workbench.apps.runs.services.start_run import start_run
from workbench.web.home import Inbox


def answers(actor):
    return [(each.by, each.said, each.subject) for each in Inbox.of(actor).answers]


@pytest.fixture
def review(teammate, project, automation):
    rewrite(teammate, project, RULES, b"0.1", b"0.2")
    return ask_for_review(teammate, automation, note="A fifth, for <spring>.")


def test_a_review_goes_to_reviewers_and_its_answer_comes_back(
    client, teammate, reviewer, viewer, automation, review
):
    assert [Inbox.of(each).count for each in (reviewer, teammate, viewer)] == [1, 0, 0]
    client.force_login(reviewer.user)
    page = client.get("/inbox").text
    assert review.path in page and "A fifth, for &lt;spring&gt;." in page
    assert ">1<" in client.get("/inbox/count").text

    add_comment(reviewer, review, "Who agreed to this?")
    assert answers(teammate) == [("rita", "commented", "discount")]
    decide(reviewer, review, False)
    assert answers(teammate) == [("rita", "rejected", "discount")]
    assert "Nothing awaits you" in client.get("/inbox").text
    assert client.get("/inbox/count").text.strip() == ""
    decide(reviewer, review, True)
    assert answers(teammate) == [("rita", "approved", "discount")]
    publish(teammate, automation)
    assert answers(teammate) == []


def test_an_answer_leaves_when_the_draft_moves_on(teammate, reviewer, project, review):
    decide(reviewer, review, False)
    rewrite(teammate, project, RULES, b"0.2", b"0.15")
    assert answers(teammate) == []


def test_a_former_member_hears_nothing(owner, teammate, reviewer, project, review, work):
    run = start_run(teammate, project)
    work()
    add_comment(reviewer, run.results.first(), "Hm.")
    decide(reviewer, review, False)
    assert Inbox.of(teammate).count == 2
    remove_member(owner, project, teammate.name)
    assert Inbox.of(teammate).count == 0


def test_a_rejected_promotion_leaves_once_another_release_is_there(teammate, reviewer, project):
    decide(reviewer, ask_to_promote(teammate, release_all(teammate, project), "dev"), False)
    assert answers(teammate) == [("rita", "rejected", "release 1 to dev")]
    rewrite(teammate, project, RULES, b"0.1", b"0.2")
    promote(teammate, release_all(teammate, project), "dev")
    assert answers(teammate) == []


def test_a_comment_on_a_result_reaches_its_starter_until_the_case_runs_again(
    owner, teammate, reviewer, project, work
):
    run = start_run(teammate, project)
    work()
    add_comment(reviewer, run.results.get(case_id="wrong"), "It is 20.", "case")
    assert (answers(teammate), answers(owner)) == ([("rita", "commented", "wrong")], [])
    start_run(teammate, project, project.automations.get(name="shipping"))
    work()
    assert len(answers(teammate)) == 1
    start_run(teammate, project)
    work()
    assert answers(teammate) == []


def test_candidate_evidence_waits_for_those_who_may_promote_it(
    client, owner, teammate, reviewer, make_project
):
    project = make_project("greeting", SHOP | GREETER)
    edit_files(owner, project, lambda draft: {EVIDENCE: evidence("Bow")})
    assert [Inbox.of(each).count for each in (reviewer, owner, teammate)] == [1, 0, 0]
    client.force_login(reviewer.user)
    assert "/p/greeting/greeter/?tab=definition#evidence" in client.get("/inbox").text
    (candidate,) = list_evidence(reviewer, project)
    review_evidence(reviewer, project, EVIDENCE, EvidenceState.DISABLED, candidate.digest)
    assert Inbox.of(reviewer).count == 0


def test_more_answers_cost_no_more_queries(client, teammate, reviewer, make_project, work):
    client.force_login(teammate.user)
    counts = []
    for names in ("a",), ("b", "c", "d"):
        for name in names:
            project = make_project(name, SHOP)
            rewrite(teammate, project, SHIPPING_RULES, b"* 2", b"* 3")
            review = ask_for_review(teammate, project.automations.get(name="shipping"))
            add_comment(reviewer, review, "Hm.")
            run = start_run(teammate, project)
            work()
            add_comment(reviewer, run.results.first(), "Hm.")
        with CaptureQueriesContext(connection) as queries:
            shown = client.get("/inbox").context["inbox"].count
        counts.append((shown, len(queries)))
    assert counts == [(2, counts[0][1]), (8, counts[0][1])]


def test_more_reviews_cost_no_more_queries(owner, teammate, make_project):
    counts = []
    for names in ("a",), ("b", "c", "d"):
        for name in names:
            project = make_project(name, SHOP)
            release_all(owner, project)
            edit_files(owner, project, lambda _: {"conditions.yaml": b"x: {key: x, equals: 1}"})
            rewrite(owner, project, RULES, b"0.1", b"0.2")
            rewrite(teammate, project, SHIPPING_RULES, b"* 2", b"* 3")
            for automation in project.automations.all():
                ask_for_review(teammate, automation)
        Inbox.of(owner)  # opens the revisions, which are then cached
        with CaptureQueriesContext(connection) as queries:
            waiting = [review.automation.name for review in Inbox.of(owner).reviews]
        counts.append((waiting, len(queries)))
    assert counts == [(["shipping"], counts[0][1]), (["shipping"] * 4, counts[0][1])]


def test_a_human_step_waits_for_those_who_may_answer_it(client, teammate, reviewer, make_project):
    asks = b"rules:\n  - name: ask\n    then:\n      - {human: manager, prompt: Is this fine}\n"
    project = make_project("asking", SHOP | {"rulesets/asks/ruleset.yaml": asks})
    promote(teammate, release_all(teammate, project), "dev")
    execution = execute(teammate, project.automations.get(name="asks"), "dev", {})
    client.force_login(teammate.user)
    page = client.get("/inbox").text
    assert execution.path in page and "Is this fine" in page
    assert Inbox.of(reviewer).count == 0
    answer_step(teammate, execution, {}, Inbox.of(teammate).steps[0].step)
    assert Inbox.of(teammate).count == 0


def test_a_request_gives_way_to_a_newer_release_but_a_rollback_does_not(
    teammate, reviewer, project
):
    releases = [release_all(teammate, project)]
    for old, new in (b"0.1", b"0.2"), (b"0.2", b"0.3"), (b"0.3", b"0.4"):
        rewrite(teammate, project, RULES, old, new)
        releases.append(release_all(teammate, project))
    first, second, third, fourth = releases
    ask_to_promote(teammate, first, "dev")
    asked = ask_to_promote(teammate, second, "dev")
    assert Inbox.of(reviewer).reviews == [asked]
    for release in first, third:
        promote(teammate, release, "dev")
    assert Inbox.of(reviewer).reviews == []
    asked = [ask_to_promote(teammate, release, "dev") for release in (first, fourth)]
    assert Inbox.of(reviewer).reviews == asked
