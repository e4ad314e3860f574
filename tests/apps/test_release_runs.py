import pytest

from tests.fixtures.shipping import codes, release_all, rewrite
from tests.fixtures.shop import CASES, RULES, SHIPPING_RULES, SHOP, shipping_table
from workbench.apps.accounts.errors import Forbidden, Invalid, NotFound
from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.releases.services.run_release import run_release
from workbench.apps.releases.services.set_gate import set_gate
from workbench.apps.runs.queries.cases import latest_result, list_cases
from workbench.apps.runs.queries.report import run_report
from workbench.apps.runs.queries.standing import standing
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.services.start_run import rerun_failed, start_run


@pytest.fixture
def release(owner, project):
    return release_all(owner, project)


@pytest.fixture
def finish(work):
    def wait(run):
        work()
        run.refresh_from_db()
        return run

    return wait


@pytest.mark.parametrize(
    "changes",
    [
        shipping_table(5),
        {CASES: None},
        {RULES: b"rules: ["},
        {SHIPPING_RULES: None, "rulesets/shipping/tests/fees.csv": None},
    ],
    ids=["more cases", "fewer cases", "broken", "removed"],
)
def test_a_release_runs_as_it_was_whatever_the_draft_became(
    owner, project, release, finish, changes
):
    edit_files(owner, project, lambda draft: changes)
    run = run_release(owner, release, "tst")
    assert (run.release, run.revision, run.planned) == (1, release.revision, 4)
    assert (finish(run).status, run.environment, run.passed) == ("finished", "tst", 3)
    held = "automation", "content_hash", "connections_hash"
    assert set(run.targets.values_list(*held)) == set(release.versions.values_list(*held))
    assert run_report(owner, run).report()["release"] == 1


def test_it_says_nothing_of_the_draft_even_when_they_are_the_same(owner, project, release, finish):
    shipping = project.automations.get(name="shipping")
    set_gate(owner, project, require_tests=True)
    assert finish(run_release(owner, release, "dev", shipping)).green
    assert (standing(owner, shipping).state, codes(owner, shipping)) == ("not-run", ["not-run"])
    assert latest_result(owner, shipping, "light") is None
    assert [case.verdict for case in list_cases(owner, shipping)] == [None]

    of_draft = finish(start_run(owner, project, shipping))
    run_release(owner, release, "dev")
    assert standing(owner, shipping).state == "green"
    finish(of_draft)
    assert latest_result(owner, shipping, "light").run == of_draft


def test_running_the_failed_again_stays_on_the_release(owner, project, release, finish):
    run = finish(run_release(owner, release, "tst"))
    rewrite(owner, project, CASES, b"equals: 25", b"equals: 20")
    again = finish(rerun_failed(owner, run))
    assert (again.release, again.environment, again.is_full) == (1, "tst", False)
    assert (again.planned, again.failed) == (1, 1)


def test_filters_name_the_cases_of_the_release(owner, project, release, finish):
    rewrite(owner, project, CASES, b"caseId: basic", b"caseId: plain")
    run = finish(run_release(owner, release, "dev", request=RunRequest(cases=("gold", "basic"))))
    assert (run.passed, run.is_full) == (2, False)
    with pytest.raises(Invalid, match="no case named plain"):
        run_release(owner, release, "dev", request=RunRequest(cases=("gold", "plain")))


def test_what_cannot_run(owner, viewer, project, release):
    edit_files(owner, project, lambda draft: {"rulesets/new/ruleset.yaml": SHOP[SHIPPING_RULES]})
    with pytest.raises(NotFound, match="new is not in release 1"):
        run_release(owner, release, "dev", project.automations.get(name="new"))
    with pytest.raises(Invalid, match="no environment named moon"):
        run_release(owner, release, "moon")
    with pytest.raises(Forbidden):
        run_release(viewer, release, "dev")
