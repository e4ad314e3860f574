"""Back-tests on the server: their figures, their workers, their rows and their reviews."""

import zlib
from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from tests.fixtures.claims import RULES as CLAIM_RULES
from tests.fixtures.claims import claim, claims_files, go_live
from tests.fixtures.lender import LOANS, RULES, applications, history_csv, stricter_draft, upload
from tests.fixtures.shipping import codes, release_all, rewrite
from workbench.apps.accounts.errors import Conflict, Forbidden, Invalid, NotFound
from workbench.apps.backtests import progress
from workbench.apps.backtests import work as worker
from workbench.apps.backtests.models import Backtest, BacktestPart
from workbench.apps.backtests.queries import figures_of, is_stale
from workbench.apps.backtests.reviews import backtests_of_review
from workbench.apps.backtests.rows import row_of, rows_behind
from workbench.apps.backtests.services.backtest_review import backtest_review
from workbench.apps.backtests.services.cancel_backtest import cancel_backtest
from workbench.apps.backtests.services.save_row import save_row
from workbench.apps.backtests.services.start_backtest import start_backtest
from workbench.apps.executions.models import Execution
from workbench.apps.executions.services.answer_step import answer_step
from workbench.apps.releases.services.ask_for_review import ask_for_review, ask_to_promote
from workbench.apps.releases.services.promote import promote
from workbench.apps.runs.services.start_run import start_run
from workbench.apps.runs.work.sweeper import sweep
from workbench.core.backtest.comparing import Ending
from workbench.core.backtest.figures import report
from workbench.core.backtest.notes import Which
from workbench.core.language.codec import to_json
from workbench.core.model.problems import ProblemsError
from workbench.infra.leases import LeaseLost

ROWS = 2500
APPROVE, DECLINE = '"approve"', '"decline"'


@pytest.fixture
def project(make_project):
    return make_project("lender", LOANS)


@pytest.fixture
def loan(owner, project):
    return stricter_draft(owner, project)


@pytest.fixture
def dataset(owner, project):
    return upload(owner, project, history_csv(ROWS))


@pytest.fixture
def few(owner, project):
    return upload(owner, project, history_csv(40))


@pytest.fixture
def finished(owner, work):
    def run(*given, actor=owner, **settings):
        backtest = start_backtest(actor, *given, **settings)
        work()
        backtest.refresh_from_db()
        return backtest

    return run


def endings(figures):
    return figures.same, figures.different, figures.cannot_tell


def test_the_figures_are_those_of_each_row_by_itself(owner, loan, dataset, finished):
    backtest = finished(loan, dataset, sums=["lent"], split="region")
    figures = figures_of(owner, backtest)
    assert (backtest.against, backtest.done, backtest.parts.count()) == ("release 1", ROWS, 3)
    assert figures.transitions == {APPROVE: {APPROVE: 1750, DECLINE: 250}, DECLINE: {DECLINE: 500}}
    lent = [sum(a["amount"] for a in applications(ROWS) if a["score"] >= n) for n in (600, 650)]
    assert [figures.sums["lent"].before, figures.sums["lent"].after] == lent
    assert [endings(each) for _, each in figures.by_split()] == [(1000, 250, 0), (1250, 0, 0)]


def test_no_input_or_output_is_kept_with_it(owner, project, loan, finished):
    data = history_csv(40) + b"A-40,a-private-word,700,north,,\nA-41,987654321,700,north,,\n"
    backtest = finished(loan, upload(owner, project, data), sums=["lent"])
    notes = b"".join(zlib.decompress(part.notes) for part in backtest.parts.all())
    assert not any(each in notes for each in (b"private", b"987654321", b"person", b"pin-", b"A-4"))
    (bad,) = rows_behind(owner, backtest, Which(Ending.CANNOT_TELL)).rows
    assert (bad.line, bad.id) == (42, "A-40") and "a-private-word" in bad.replayed.reason


def test_asking_again_gives_the_same_one_until_something_differs(owner, project, loan, few, work):
    first = start_backtest(owner, loan, few)
    assert start_backtest(owner, loan, few) == first
    work()
    rewrite(owner, project, RULES, b"rules:", b"# a comment\nrules:")
    assert start_backtest(owner, loan, few, against="revision:1") == first
    assert not is_stale(first)
    assert start_backtest(owner, loan, few, sums=["lent"]) != first
    rewrite(owner, project, RULES, b"650", b"700")
    assert start_backtest(owner, loan, few) != first and is_stale(first)


def test_a_cancelled_one_has_no_figures_and_is_not_reused(owner, loan, dataset, work):
    backtest = start_backtest(owner, loan, dataset)
    work(1)
    cancel_backtest(owner, backtest)
    work()
    worker.conclude(str(backtest.pk))
    backtest.refresh_from_db()
    assert (backtest.status, figures_of(owner, backtest)) == ("cancelled", None)
    assert 0 < backtest.done < ROWS / 2
    with pytest.raises(Conflict):
        rows_behind(owner, backtest, Which())
    assert start_backtest(owner, loan, dataset) != backtest


def test_a_piece_counts_once_although_its_worker_was_taken_for_dead(owner, loan, dataset, work):
    backtest = start_backtest(owner, loan, dataset)
    part = backtest.parts.get(number=0)
    lost = progress.take(part)
    assert progress.take(part) is None
    work()
    backtest.refresh_from_db()
    assert (backtest.status, figures_of(owner, backtest)) == ("running", None)
    BacktestPart.objects.filter(pk=part.pk).update(due_at=timezone.now() - timedelta(seconds=1))
    sweep()
    worker.work_on_part(part.pk)
    worker.work_on_part(part.pk)
    with pytest.raises(LeaseLost):
        progress.complete(part, lost, 1000)
    work()
    backtest.refresh_from_db()
    assert (backtest.done, endings(figures_of(owner, backtest))) == (ROWS, (2250, 250, 0))


def test_rows_that_stop_every_worker_end_it(owner, loan, few):
    backtest = start_backtest(owner, loan, few)
    for _ in range(3):
        assert progress.take(backtest.parts.get())
        sweep(everything=True)
    backtest.refresh_from_db()
    assert (backtest.status, figures_of(owner, backtest)) == ("interrupted", None)


def test_a_fault_ends_it_and_quotes_no_row(owner, loan, few, finished, monkeypatch):
    def break_down(backtest):
        raise ValueError("person1@example.com")

    monkeypatch.setattr(worker, "source_of", break_down)
    backtest = finished(loan, few)
    assert backtest.status == "interrupted" and "person" not in backtest.message


def test_a_key_with_too_many_values_ends_it_with_the_reason(owner, loan, dataset, finished):
    backtest = finished(loan, dataset, split="email")
    assert backtest.status == "interrupted" and "different values" in backtest.message


@pytest.mark.parametrize(
    ("asked", "refusal", "words"),
    [
        ({"by": "decison"}, ProblemsError, "decision"),
        ({"split": "pin"}, ProblemsError, "secret"),
        ({"against": "release:9"}, NotFound, "no release 9"),
        ({"against": "git:main"}, Invalid, "release:N"),
        ({"revision": 9}, NotFound, "no revision 9"),
        ({"environment": "dev"}, Invalid, "takes none"),
        ({"mocks": [{"action": "absent"}]}, ProblemsError, "absent"),
    ],
)
def test_what_cannot_be_answered_is_refused_at_once(owner, loan, few, asked, refusal, words):
    with pytest.raises(refusal, match=words):
        start_backtest(owner, loan, few, **asked)
    assert not Backtest.objects.exists()


def test_it_needs_something_released_and_rows_of_its_own_project(owner, project, make_project):
    loan = project.automations.get()
    with pytest.raises(Conflict, match="in no release"):
        start_backtest(owner, loan)
    with pytest.raises(Conflict, match="no live executions"):
        start_backtest(owner, loan, against="revision:1")
    foreign = upload(owner, make_project("other", LOANS), history_csv(1))
    with pytest.raises(NotFound):
        start_backtest(owner, loan, foreign, against="revision:1")


def test_each_figure_leads_to_exactly_its_rows(owner, loan, dataset, finished):
    backtest = finished(loan, dataset, sums=["lent"], split="region")

    def ids(which, *page):
        found = rows_behind(owner, backtest, which, *page)
        return found.total, [row.id for row in found.rows]

    changed = [f"A-{n}" for n in range(2, ROWS, 10)]
    for which in Which(before=APPROVE, after=DECLINE), Which(rule="low-score"), Which(sum="lent"):
        assert ids(which, 95, 110) == (250, changed[95:205])
    assert ids(Which(before=DECLINE, after=DECLINE, split='"south"'), 0, 2) == (
        250,
        ["A-1", "A-11"],
    )
    assert ids(Which(Ending.DIFFERENT), 250) == (250, [])
    for bar in figures_of(owner, backtest).sums["lent"].histogram.bars():
        which = Which(sum="lent", side="after", low=bar.low, high=bar.high)
        assert ids(which, 0, 0)[0] == bar.after
    odd = Which(sum="lent", side="before", low=Decimal(1995), high=Decimal(2004))
    assert ids(odd, 3, 3) == (7, ["A-998", "A-999", "A-1002"])


def test_a_page_of_rows_takes_as_many_queries_as_one_row(owner, loan, dataset, finished):
    backtest = finished(loan, dataset)

    def queries(limit):
        with CaptureQueriesContext(connection) as made:
            rows_behind(owner, backtest, Which(Ending.DIFFERENT), 0, limit)
        return len(made)

    queries(1)
    assert queries(1) == queries(250)


def test_a_row_has_both_traces_no_secret_and_can_become_a_test(
    owner, project, loan, few, finished, work
):
    backtest = finished(loan, few)
    listed = rows_behind(owner, backtest, Which(Ending.DIFFERENT)).rows[0]
    row = row_of(owner, backtest, listed.key)
    assert row.replayed.before.trace and row.replayed.after.trace
    assert row.cells["email"] == "person2@example.com" and b"pin-0" not in to_json([listed, row])
    for key in "0-40", "1-0", "x", "0-2\n":
        with pytest.raises(NotFound):
            row_of(owner, backtest, key)
    save_row(owner, backtest, row.key, "as-now")
    save_row(owner, backtest, row.key, "as-it-was", expect_before=True)
    project.refresh_from_db()
    run = start_run(owner, project, loan)
    work()
    verdicts = dict(run.results.values_list("case_id", "verdict"))
    assert verdicts == {"as-now": "passed", "as-it-was": "failed"}


def test_others_see_figures_and_no_value_that_few_rows_have(
    owner, teammate, viewer, reviewer, ai, loan, few, finished
):
    plain = finished(loan, few, sums=["lent"], split="region")
    telling = finished(loan, few, actor=ai, by="email", split="id", sums=["amount"])
    assert b"person7@" in to_json(report(telling.question, figures_of(teammate, telling)))
    for actor in viewer, reviewer, ai:
        assert figures_of(actor, plain) == figures_of(owner, plain)
        figures = figures_of(actor, telling)
        shown = to_json(report(telling.question, figures))
        assert b"person" not in shown and b"A-" not in shown
        assert [each.total for each in (figures, *figures.splits.values())] == [40, 40]
        with pytest.raises(Forbidden):
            rows_behind(actor, plain, Which())
        with pytest.raises(Forbidden):
            row_of(actor, plain, "0-0")
    with pytest.raises(Forbidden):
        save_row(ai, plain, "0-0", "leak")


def test_a_refusal_lists_the_headings_only_for_whoever_may_read_the_rows(owner, ai, project, loan):
    headless = upload(owner, project, b"Ann Private,north\nBob Private,south\n")
    with pytest.raises(ProblemsError, match="Ann Private"):
        start_backtest(owner, loan, headless)
    with pytest.raises(ProblemsError, match="No column gives amount") as refused:
        start_backtest(ai, loan, headless)
    assert "Private" not in repr(refused.value.problems)


def test_a_lone_row_cannot_be_found_by_subtraction(owner, viewer, project, loan, finished):
    dataset = upload(owner, project, history_csv(40) + b"A-40,77777,700,island,,\n")
    figures = figures_of(viewer, finished(loan, dataset, sums=["lent"], split="region"))
    assert sorted(each.total for each in figures.splits.values()) == [20, 21]


@pytest.fixture
def claims(make_project, owner):
    made = make_project("claims", claims_files())
    go_live(owner, made)
    return made


def test_live_executions_are_fixed_when_it_starts(owner, viewer, claims, work):
    _, crossed, waiting = (claim(owner, claims, amount) for amount in (10, 50, 900))
    rewrite(owner, claims, CLAIM_RULES, b"lessThan: 100", b"lessThan: 40")
    backtest = start_backtest(owner, crossed.automation, sums=["payout"])
    claim(owner, claims, 60)
    answer_step(owner, waiting, {}, waiting.waiting_step)
    work()
    backtest.refresh_from_db()
    figures = figures_of(viewer, backtest)
    assert (endings(figures), figures.sums["payout"].change) == ((1, 1, 1), -50)
    (row,) = rows_behind(viewer, backtest, Which(Ending.DIFFERENT)).rows
    assert (row.execution, row.cells["amount"]) == (crossed, 50)
    assert row_of(viewer, backtest, row.key).replayed.after.trace
    assert start_backtest(owner, crossed.automation, sums=["payout"]).total == 4
    with pytest.raises(Conflict, match="no live executions in pro"):
        start_backtest(owner, crossed.automation, environment="pro")


def test_a_mock_may_be_for_a_call_that_the_change_removes(owner, claims, finished):
    automation = claim(owner, claims, 50).automation
    rewrite(owner, claims, CLAIM_RULES, b"{human: manager", b"{human: director")
    mocks = [{"action": "standing", "outputs": {}}, {"human": "manager", "outputs": {}}]
    rows = upload(owner, claims, b"amount,customer\n900,c\n")
    assert endings(figures_of(owner, finished(automation, rows, mocks=mocks))) == (0, 1, 0)


def test_live_executions_warn_of_a_rule_that_starts_after_them(owner, claims):
    automation = claim(owner, claims, 50).automation
    rewrite(owner, claims, CLAIM_RULES, b"name: large", b"name: large\n    effective: 2999-01-01")
    (warning,) = start_backtest(owner, automation).warnings
    assert "large starts on 2999-01-01" in warning


def test_there_is_no_limit_of_a_thousand_live_executions(owner, claims, finished):
    one = claim(owner, claims, 50)
    fields = Execution.objects.values().get()
    del fields["id"]
    Execution.objects.bulk_create(Execution(**fields) for _ in range(1100))
    rewrite(owner, claims, CLAIM_RULES, b"lessThan: 100", b"lessThan: 40")
    assert endings(figures_of(owner, finished(one.automation))) == (0, 1101, 0)


def test_what_an_older_release_decided_is_compared_as_the_present_one_would(
    owner, claims, finished
):
    automation = claim(owner, claims, 50).automation
    rewrite(owner, claims, CLAIM_RULES, b"lessThan: 100", b"lessThan: 40")
    promote(owner, release_all(owner, claims), "dev")
    rewrite(owner, claims, CLAIM_RULES, b"lessThan: 40", b"lessThan: 30")
    assert endings(figures_of(owner, finished(automation))) == (1, 0, 0)
    assert endings(figures_of(owner, finished(automation, against="release:1"))) == (0, 1, 0)


@pytest.fixture
def ask(django_capture_on_commit_callbacks):
    def with_what_follows(service, *given):
        with django_capture_on_commit_callbacks(execute=True):
            return service(*given)

    return with_what_follows


def test_a_review_finds_a_back_test_with_the_last_settings(
    owner, reviewer, ai, project, loan, few, finished, ask
):
    finished(loan, few, sums=["lent"])
    finished(loan, few, actor=ai, split="region")
    rewrite(owner, project, RULES, b"650", b"700")
    review = ask(ask_for_review, owner, loan)
    shut = codes(owner, loan)
    ((backtest,),) = (each.backtests for each in backtests_of_review(reviewer, review))
    assert (backtest.dataset, backtest.question.sums, backtest.question.split) == (
        few,
        ("lent",),
        None,
    )
    assert backtest.content_hash == review.content_hash
    assert backtest_review(reviewer, review) == [backtest]
    cancel_backtest(owner, backtest)
    assert codes(owner, loan) == shut


def test_a_reviews_back_test_goes_stale_when_another_release_is_served(
    owner, project, loan, few, finished, ask
):
    backtest = finished(loan, few)
    review = ask(ask_for_review, owner, loan)
    assert backtests_of_review(owner, review)[0].backtests == (backtest,)
    rewrite(owner, project, RULES, b"650", b"700")
    promote(owner, release_all(owner, project), "dev")
    (found,) = backtests_of_review(owner, review)
    assert (found.backtests, found.stale) == ((), backtest)


def test_a_change_to_what_it_uses_is_other_content(owner, claims, work, ask):
    automation = claim(owner, claims, 50).automation
    rewrite(owner, claims, CLAIM_RULES, b"lessThan: 100", b"lessThan: 40")
    (first,) = backtests_of_review(owner, ask(ask_for_review, owner, automation))[0].backtests
    assert first.dataset is None
    rewrite(owner, claims, "actions/standing/action.yaml", b"read-only", b"soft")
    (found,) = backtests_of_review(owner, ask_for_review(owner, automation))
    assert is_stale(first) and not found.backtests


def test_a_promotion_is_tried_against_what_its_environment_serves(
    owner, project, loan, few, finished, ask
):
    backtest = finished(loan, few)
    release = release_all(owner, project)
    (found,) = backtests_of_review(owner, ask(ask_to_promote, owner, release, "dev"))
    assert found.backtests == (backtest,)
    promote(owner, release, "dev")
    (found,) = backtests_of_review(owner, ask(ask_to_promote, owner, release, "tst"))
    assert (found.before, found.backtests) == (None, ())


def test_a_review_with_no_rows_is_asked_all_the_same(owner, loan, ask):
    (found,) = backtests_of_review(owner, ask(ask_for_review, owner, loan))
    assert (found.backtests, found.stale) == ((), None)
