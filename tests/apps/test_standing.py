import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.fixtures.shop import CASES, RULES, SHIPPING_RULES, SHOP, shipping_table
from workbench.apps.projects.services.save_files import save_files
from workbench.apps.runs.models import Result
from workbench.apps.runs.queries.cases import (
    find_cases,
    find_in_project,
    latest_result,
    list_cases,
    search_cases,
    with_verdicts,
)
from workbench.apps.runs.queries.comparison import compare_runs
from workbench.apps.runs.queries.standing import TREND_LENGTH, standing, standings
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.services.cancel_run import cancel_run
from workbench.apps.runs.services.start_run import start_run

FIXED = SHOP[CASES].replace(b"25", b"20")


@pytest.fixture
def save(owner, project):
    return lambda changes: save_files(owner, project, project.revision, changes)


@pytest.fixture
def run_all(owner, project, work):
    def run(**filters):
        started = start_run(owner, project, None, RunRequest(**filters))
        work()
        return started

    return run


def test_an_automation_goes_through_each_state(owner, project, automation, work, save, run_all):
    def state():
        return standing(owner, automation).state

    run_all(cases=("gold",))
    assert state() == "not-run"
    start_run(owner, project, automation)
    assert state() == "running"
    work()
    assert state() == "not-green"
    save({CASES: FIXED})
    assert state() == "stale"
    run_all()
    save({RULES: SHOP[RULES] + b"# only a comment\n", **shipping_table(1)})
    assert state() == "green"
    cancel_run(owner, start_run(owner, project, automation))
    work()
    assert state() == "not-green"
    save({CASES: None})
    assert state() == "no-cases"
    save({RULES: b"rulez: []\n"})
    assert state() == "problems"


def test_the_trend_is_the_latest_full_runs_oldest_first(owner, automation, save, run_all):
    for _ in range(TREND_LENGTH):
        run_all()
    save({CASES: FIXED})
    last = run_all()
    found = standing(owner, automation)
    assert [target.green for target in found.trend] == [False] * (TREND_LENGTH - 1) + [True]
    assert found.latest.run_id == last.pk


def test_each_case_shows_its_own_latest_verdict(owner, automation, save, run_all):
    def shown(tag="", **filters):
        automation.refresh_from_db()
        cases = list_cases(owner, automation)
        if tag:
            cases = with_verdicts(find_cases(owner, automation, tag=tag))
        elif filters:
            found = find_in_project(owner, automation.project, **filters)
            cases = with_verdicts(found.filter(automation=automation))
        return [(c.case_id, c.verdict, c.stale) for c in cases]

    run_all(cases=("gold", "wrong"))
    assert shown(verdicts=["failed", "not-run"]) == [
        ("basic", None, False),
        ("wrong", "failed", False),
    ]
    save({CASES: FIXED})
    last = run_all(cases=("wrong",))
    assert shown() == [("gold", "passed", True), ("basic", None, False), ("wrong", "passed", False)]
    assert shown(tag="smoke") == shown(search="GOL") == [("gold", "passed", True)]
    wrong = list_cases(owner, automation).last()
    assert (wrong.run_id, wrong.result_position) == (last.pk, 1)
    assert latest_result(owner, automation, "wrong").run == last


@pytest.mark.parametrize(
    ("column", "value", "expected"),
    [
        ("planned", 1, ("passed", False)),
        ("content_hash", "v1:other", ("passed", True)),
        ("connections_hash", "v1:other", ("passed", True)),
        ("release", 1, ("failed", True)),
    ],
    ids=["current", "other content", "other connections", "of a release"],
)
def test_every_way_to_a_cases_latest_verdict_agrees(
    owner, project, save, run_all, column, value, expected
):
    run_all(cases=("gold", "wrong"))
    save({CASES: FIXED})
    last = run_all(cases=("wrong",))
    changed = project.runs.filter(pk=last.pk) if column == "release" else last.targets
    changed.update(**{column: value})
    # The older run's results arrive last.
    for result in Result.objects.exclude(run=last):
        result.delete()
        result.save()
    automation = project.automations.get(name="discount")

    def one_by_one(case_id):
        result = latest_result(owner, automation, case_id)
        return (result.verdict, result.target.is_stale) if result else (None, False)

    wanted = [("passed", True), (None, False), expected]
    assert [one_by_one(case_id) for case_id in ("gold", "basic", "wrong")] == wanted
    for cases in list_cases(owner, automation), with_verdicts(find_cases(owner, automation)):
        assert [(case.verdict, case.stale) for case in cases] == wanted


def test_lists_make_as_many_queries_for_many_rows_as_for_few(owner, project, save, run_all):
    def queries():
        run_all()
        with CaptureQueriesContext(connection) as made:
            rows = [
                (s.automation.project.name, [t.green for t in s.trend])
                for s in standings(owner, project)
            ]
            rows += [(c.automation.name, c.verdict) for c in search_cases(owner, project)]
        return len(rows), len(made)

    few_rows, few = queries()
    more = {f"rulesets/r{n}/ruleset.yaml": SHOP[SHIPPING_RULES] for n in range(20)}
    save(more | shipping_table(300))
    assert queries() == (few_rows + 320, few)


def test_two_runs_are_compared_case_by_case(owner, save, run_all):
    save(shipping_table(3, failing=[3]))
    before = run_all()
    swapped = FIXED.replace(b"equals: 10", b"equals: 11").replace(b"Id: basic", b"Id: plain")
    save({CASES: swapped})
    after = run_all()
    after.results.filter(case_id="w1").update(verdict="failed")
    found = compare_runs(owner, before, after)
    assert {
        group: [s.case_id for s in getattr(found, group)] for group in found.__struct_fields__
    } == {
        "newly_failing": ["gold"],
        "fixed": ["wrong"],
        "flaky": ["w1"],
        "still_failing": ["w3"],
        "added": ["plain"],
        "removed": ["basic"],
    }
