import io
from datetime import timedelta

import pytest
from django.utils import timezone

from tests.fixtures.analyses import broken, checked
from tests.fixtures.audit import Paper
from tests.fixtures.shipping import release_all, rewrite
from tests.fixtures.shop import CASES, RULES
from workbench.apps.accounts.errors import Forbidden, NotFound
from workbench.apps.auditing import audit_report_of
from workbench.apps.backtests.services.start_backtest import start_backtest
from workbench.apps.backtests.services.upload_dataset import upload_dataset
from workbench.apps.operations.retention import expired_analyses
from workbench.apps.releases.services.add_comment import add_comment
from workbench.apps.releases.services.ask_for_review import ask_for_review, ask_to_promote
from workbench.apps.releases.services.decide import decide
from workbench.apps.releases.services.promote import promote
from workbench.apps.releases.services.set_gate import set_environment_rule, set_gate
from workbench.apps.runs.models import TestRun
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.services.start_run import start_run
from workbench.audit_report.rendering import render
from workbench.core.analysis.reports import CheckStatus, SafetyCheck

PROVED = SafetyCheck(
    "discount", "capped", CheckStatus.PROVED, "It always holds.", is_invariant=True
)


@pytest.fixture
def paper(viewer):
    return lambda release: Paper(render(audit_report_of(viewer, release)).html)


@pytest.fixture
def run(owner, project, work):
    def start():
        started = start_run(owner, project, None, RunRequest())
        work()
        return started

    return start


@pytest.fixture
def mended(owner, project):
    rewrite(owner, project, CASES, b"25", b"20")


def test_it_holds_the_release_and_what_counted_for_it(
    owner, reviewer, project, automation, mended, run, paper
):
    set_gate(owner, project, require_tests=True)
    opening = run()
    add_comment(reviewer, opening.results.get(case_id="gold"), "Checked by hand.")
    checked(owner, automation, [PROVED])
    review = ask_for_review(owner, automation, note="For the spring sale.")
    decide(reviewer, review, approved=False, note="Too generous.")
    decide(reviewer, review, approved=True, note="Agreed after all.")
    release = release_all(owner, project)
    set_environment_rule(owner, project, "dev", require_approval=True)
    decide(reviewer, ask_to_promote(owner, release, "dev", ""), approved=True, note="Go.")
    promote(owner, release, "dev")
    again = run()
    rewrite(owner, project, RULES, b"0.1", b"0.9")
    later = run()

    made = paper(release)
    assert made.standing("discount") == {
        "Tests": ("good", "3 passed"),
        "Verify": ("good", "No findings"),
        "Safety": ("good", "1 proved"),
        "Back-test": ("plain", "None"),
        "Approved by": ("good", "rita"),
    }
    assert made.standing("shipping")["Safety"] == ("unproven", "Not checked")
    assert made.conclusion == "unproven"
    assert "total * 0.1" in made.text and "total * 0.9" not in made.text
    assert [str(each.pk) in made.text for each in (opening, again, later)] == [True, False, False]
    version = release.versions.get(automation=automation)
    assert f"{version.content_hash}/{version.connections_hash}" in made.of("#a1")
    assert [row[1:] for row in made.rows("#a1 .signatures")] == [
        ["rita", "Commented on gold. Checked by hand."],
        ["olga", "Asked for approval of this content. For the spring sale."],
        ["rita", "Rejected this content. Too generous."],
        ["rita", "Approved this content. Agreed after all."],
    ]
    assert [row[2] for row in made.rows("#promotions")][1:] == [
        "Approved release 1 to dev. Go.",
        "Promoted it to dev.",
    ]
    assert "Nobody approved this content" in made.of("#a2") and made.of("#assumes")


def test_a_confirmed_red_is_on_the_first_page(owner, project, run, paper):
    run()
    made = paper(release_all(owner, project))
    assert "It was published red, which olga confirmed. discount is red" in made.of("#summary")
    assert made.conclusion == "failed" and made.rows("#a1 .cases")[0][1] == "Failed"
    assert "No green run opened the gate" in made.of("#a1")


def test_later_evidence_improves_nothing(owner, project, automation, mended, run, paper):
    release = release_all(owner, project)
    run()
    checked(owner, automation, [PROVED])
    # This gives the version a certifying run.
    assert release_all(owner, project) == release
    marks = paper(release).standing("discount")
    assert [marks[each][0] for each in ("Tests", "Verify", "Safety")] == ["unproven"] * 3


def test_what_is_found_against_it_later_is_named(owner, project, automation, run, paper):
    checked(owner, automation, [PROVED])
    release = release_all(owner, project)
    run()
    checked(owner, automation, [broken()])
    made = paper(release)
    assert made.conclusion == "failed"
    assert "of this content in dev gave: 2 passed · 1 failed" in made.of("#summary")
    assert "Its check capped was found broken" in made.of("#summary")


def test_a_failure_before_the_release_is_not_hidden_by_a_green_run(
    owner, project, mended, run, paper
):
    elsewhere = run()
    TestRun.objects.filter(pk=elsewhere.pk).update(environment="staging")
    run()
    release = release_all(owner, project)
    assert paper(release).conclusion != "failed"
    elsewhere.targets.filter(automation__name="discount").update(passed=2, failed=1)
    # Nor does a later one improve the report.
    TestRun.objects.filter(pk=run().pk).update(environment="staging")
    made = paper(release)
    assert made.conclusion == "failed" and made.standing("discount")["Tests"][0] == "good"
    assert "Before the release" in made.of("#summary")
    assert "in staging gave: 2 passed · 1 failed" in made.of("#summary")


def test_a_rejected_promotion_is_on_the_first_page(owner, reviewer, project, mended, run, paper):
    run()
    release = release_all(owner, project)
    set_environment_rule(owner, project, "dev", require_approval=True)
    decide(
        reviewer, review := ask_to_promote(owner, release, "dev", ""), approved=False, note="No."
    )
    made = paper(release)
    assert made.conclusion == "failed" and "rita rejected release 1 to dev" in made.of("#summary")
    decide(reviewer, review, approved=True, note="Go.")
    assert paper(release).conclusion != "failed"


def test_another_seed_clears_no_break(owner, project, automation, paper):
    checked(owner, automation, [broken()], seed=1)
    checked(owner, automation, [PROVED], seed=2)
    assert paper(release_all(owner, project)).standing("discount")["Safety"][0] == "failed"


def test_what_an_earlier_casewright_found_proves_nothing(
    owner, project, automation, mended, run, paper, monkeypatch
):
    run()
    checked(owner, automation, [PROVED])
    release = release_all(owner, project)
    TestRun.objects.update(judge=1)
    monkeypatch.setattr("workbench.apps.analyses.basis._SAFETY_EDITION", "next")
    marks = paper(release).standing("discount")
    assert marks["Tests"] == ("unproven", "3 passed, in doubt")
    assert marks["Safety"] == ("unproven", "Not checked")


def test_it_has_the_back_test_of_that_content_and_no_row(owner, project, automation, work):
    rows = "id,name,tier,total\n" + "".join(f"r{n},Person {n},gold,100\n" for n in range(12))
    dataset = upload_dataset(
        owner, project, "year.csv", io.BytesIO(f"{rows}x,X,gold,-1\n".encode())
    )

    def backtest():
        start_backtest(owner, automation, dataset, sums=["discount"], split="name")
        work()

    first = release_all(owner, project)
    backtest()
    rewrite(owner, project, RULES, b"0.1", b"0.2")
    backtest()
    second = release_all(owner, project)
    rewrite(owner, project, RULES, b"0.2", b"0.7")
    backtest()
    before, made = (Paper(render(audit_report_of(owner, each)).html) for each in (first, second))
    assert "No back-test was made of this content" in before.of("#a1")
    assert made.standing("discount")["Back-test"] == (
        "unproven",
        "1 cannot be told · 12 of 13 differ",
    )
    assert made.rows(".sums")[0][:3] == ["discount", "120", "240"]
    assert "the dataset year.csv" in made.text and "by release 1" in made.text
    assert "Person" not in made.text


def test_retention_keeps_what_it_shows(owner, project, automation):
    shown = checked(owner, automation, [PROVED])
    release_all(owner, project)
    for old, new in (b"0.1", b"0.2"), (b"0.2", b"0.3"):
        rewrite(owner, project, RULES, old, new)
        automation.refresh_from_db()
        checked(owner, automation, [PROVED])
    (expired,) = expired_analyses(timezone.now() + timedelta(days=1))
    assert expired != shown


def test_only_who_may_read_all_of_it_gets_it(owner, outsider, with_key, project, automation):
    release = release_all(owner, project)
    with pytest.raises(NotFound):
        audit_report_of(outsider, release)
    with pytest.raises(Forbidden):
        audit_report_of(with_key(owner, automation_id=automation.pk), release)
