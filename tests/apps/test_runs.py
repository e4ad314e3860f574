import pytest

from tests.fixtures.shop import CASES, RULES, SHOP, shipping_table
from workbench.apps.accounts.errors import Conflict, Invalid
from workbench.apps.projects.services.save_files import save_files
from workbench.apps.runs.models import ResultDetail
from workbench.apps.runs.queries.report import run_report
from workbench.apps.runs.queries.results import get_result, list_results
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.services.cancel_run import cancel_run
from workbench.apps.runs.services.start_run import rerun_failed, start_run
from workbench.apps.runs.work import planning, progress, running
from workbench.core.formats.cases import read_cases
from workbench.core.formats.loading import load_project
from workbench.core.model.problems import ProblemsError
from workbench.core.testing.selection import SeenNames


@pytest.fixture
def shipping(project, monkeypatch):
    monkeypatch.setattr(planning, "CHUNK_SIZE", 3)
    return project.automations.get(name="shipping")


@pytest.fixture
def finish(work):
    def do(run):
        work()
        run.refresh_from_db()
        return run

    return do


def verdicts(run):
    return dict(run.results.order_by("position").values_list("case_id", "verdict"))


def test_a_project_run_judges_each_automation_and_lists_failures_first(project, owner, finish):
    run = finish(start_run(owner, project))
    assert (run.status, run.green, run.planned, run.passed) == ("finished", False, 4, 3)
    assert [r.case_id for r in list_results(owner, run)] == ["wrong", "gold", "basic", "light"]
    assert [r.case_id for r in list_results(owner, run, ["passed"], "SHIP")] == ["light"]
    assert {t.automation.name: t.green for t in run.targets.all()} == {
        "discount": False,
        "shipping": True,
    }


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"cases": ("basic", "light")}, ["basic", "light"]),
        ({"suites": ("fees",)}, ["light"]),
        ({"tags": ("smoke",)}, ["gold"]),
    ],
)
def test_filters_choose_cases_and_make_the_run_partial(project, owner, finish, filters, expected):
    run = finish(start_run(owner, project, None, RunRequest(**filters)))
    assert list(verdicts(run)) == expected
    assert run.green and not run.is_full


def test_a_run_of_no_cases_is_not_green(project, owner, finish):
    run = finish(start_run(owner, project, None, RunRequest(tags=("smoke",), suites=("fees",))))
    assert (run.status, run.done, run.green) == ("finished", 0, False)
    assert not run_report(owner, run).green


@pytest.mark.parametrize(
    "options",
    [
        {"cases": ("gold", "glod")},
        {"suites": ("fees", "feez")},
        {"tags": ("smoke", "SMOKE")},
        {"environment": "moon"},
        {"repeat": 0},
    ],
)
def test_a_mistyped_option_starts_nothing(project, owner, options):
    with pytest.raises(Invalid):
        start_run(owner, project, None, RunRequest(**options))
    assert not project.runs.exists()


@pytest.mark.parametrize("field", ["cases", "suites", "tags"])
@pytest.mark.parametrize("names", [["good"], ["good", "typo"], ["typo"]])
def test_a_filter_is_judged_as_it_is_on_a_folder(project, owner, finish, field, names):
    good = {"cases": "gold", "suites": "fees", "tags": "smoke"}[field]
    request = RunRequest(**{field: tuple(good if name == "good" else name for name in names)})
    definitions, seen = load_project(SHOP), SeenNames(request.selection)
    cases = (c for name in definitions.automations for c in read_cases(definitions, SHOP, name, []))
    chosen = [case.case_id for case in seen.noting(cases) if request.takes(case)]
    if chosen and seen.unknown():
        with pytest.raises(Invalid, match="typo"):
            start_run(owner, project, None, request)
    else:
        assert list(verdicts(finish(start_run(owner, project, None, request)))) == chosen


def test_an_edit_during_a_run_changes_nothing(project, owner, automation, finish):
    run = start_run(owner, project, automation)
    save_files(owner, project, 1, {CASES: None, RULES: b"rules: []\n"})
    assert verdicts(finish(run)) == {"gold": "passed", "basic": "passed", "wrong": "failed"}
    assert run.targets.get().content_hash == automation.content_hash
    assert get_result(owner, run, 3).case.case_id == "wrong"


def test_problems_stop_only_the_automations_they_touch(
    project, owner, automation, shipping, finish
):
    save_files(owner, project, 1, {CASES: SHOP[CASES].replace(b"assertions", b"asertions")})
    for target in (automation, None):
        with pytest.raises(ProblemsError, match="asertions"):
            start_run(owner, project, target)
    assert finish(start_run(owner, project, shipping)).green


def test_a_large_run_is_chunked_and_queued_a_few_chunks_at_a_time(
    project, owner, shipping, work, finish
):
    save_files(owner, project, 1, shipping_table(40))
    large = start_run(owner, project, shipping)
    work(1)
    assert large.chunks.filter(state="queued").count() == progress.WINDOW
    assert large.chunks.filter(state="waiting").count() == 14 - progress.WINDOW
    assert finish(large).green
    assert list(verdicts(large)) == ["light", *(f"w{n}" for n in range(1, 41))]
    assert get_result(owner, large, 29).case.case_id == "w28"


def test_a_trace_that_was_not_stored_is_rebuilt(project, owner, automation, finish, monkeypatch):
    stored = get_result(owner, finish(start_run(owner, project, automation)), 1).result
    monkeypatch.setattr(running, "TRACED_CASES", 0)
    run = finish(start_run(owner, project, automation))
    assert not ResultDetail.objects.filter(result__run=run, packed__contains='"trace"').exists()
    assert stored.observed.trace
    assert get_result(owner, run, 1).result.observed.trace == stored.observed.trace


def test_fail_fast_skips_everything_after_the_failure_across_chunks(
    project, owner, shipping, finish
):
    save_files(owner, project, 1, shipping_table(12, failing=[4]))
    run = finish(start_run(owner, project, shipping, RunRequest(fail_fast=True)))
    assert list(verdicts(run).values()) == ["passed"] * 4 + ["failed"] + ["skipped"] * 8
    assert run.status == "finished"


def test_cancelling_keeps_what_ran_and_skips_the_rest(project, owner, shipping, work, finish):
    save_files(owner, project, 1, shipping_table(8))
    run = start_run(owner, project, shipping)
    work(2)
    cancel_run(owner, run)
    assert list(verdicts(finish(run)).values()) == ["passed"] * 3 + ["skipped"] * 6
    assert (run.status, run.green) == ("cancelled", False)


def test_a_cancel_reaches_a_chunk_that_is_under_way(
    project, owner, automation, finish, monkeypatch
):
    run, commit = start_run(owner, project, automation), running._commit

    def cancel_then_commit(*arguments, **options):
        cancel_run(owner, run)
        return commit(*arguments, **options)

    monkeypatch.setattr(running, "_BATCH_SECONDS", 0)
    monkeypatch.setattr(running, "_commit", cancel_then_commit)
    assert list(verdicts(finish(run)).values()) == ["passed", "skipped", "skipped"]


def test_cancelling_a_finished_run_leaves_it_as_it_was(project, owner, shipping, finish):
    assert cancel_run(owner, finish(start_run(owner, project, shipping))).green


def test_failed_cases_run_again_on_the_newest_draft(project, owner, finish):
    namesake = {"rulesets/shipping/tests/more.csv": b"caseId,weight,expected.fee\nwrong,1,2\n"}
    save_files(owner, project, 1, namesake)
    first = finish(start_run(owner, project))
    save_files(owner, project, 2, {CASES: SHOP[CASES].replace(b"25", b"20")})
    again = finish(rerun_failed(owner, first))
    assert [(r.automation.name, r.case_id) for r in again.results.all()] == [("discount", "wrong")]
    assert again.green and not again.is_full
    with pytest.raises(Conflict):
        rerun_failed(owner, again)


def test_text_that_a_database_dislikes_is_still_run_and_kept(project, owner, automation, finish):
    odd = SHOP[CASES].replace(b"equals: 25", b'equals: "a\\0b"') + b'description: "a\\0b"\n'
    assert not save_files(owner, project, 1, {CASES: odd}).problems
    run = finish(start_run(owner, project, automation))
    assert get_result(owner, run, 3).result.rows[0].expected == "a\0b"
