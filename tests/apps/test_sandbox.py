import pytest

from tests.fixtures.shop import RULES, SHOP
from workbench.apps.accounts.errors import Conflict, Forbidden
from workbench.apps.projects.queries import get_case
from workbench.apps.projects.services.save_files import save_files
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.services.sandbox_run import draft_case, sandbox_run
from workbench.apps.runs.services.save_as_test import save_as_test
from workbench.apps.runs.services.start_run import start_run
from workbench.apps.runs.services.what_if import what_if
from workbench.core.testing.varying import vary


@pytest.fixture
def tried(owner, automation):
    case = draft_case(owner, automation, {"input": {"context": {"tier": "gold", "total": 50}}})
    return sandbox_run(owner, automation, case)


@pytest.fixture
def verdict_of(owner, project, automation, work):
    def run(case_id):
        started = start_run(owner, project, automation, RunRequest(cases=(case_id,)))
        work()
        return started.results.get().verdict

    return run


def test_a_sandbox_run_has_a_trace_and_stores_nothing(tried, project):
    assert tried.result.observed.context["discount"] == 5
    assert tried.result.observed.trace and tried.case.as_of
    assert not project.runs.exists()


def test_a_viewer_cannot_use_the_sandbox(tried, viewer, automation):
    with pytest.raises(Forbidden):
        sandbox_run(viewer, automation, tried.case)


def test_two_runs_saved_from_the_same_revision_are_both_kept_and_pass(
    tried, owner, teammate, automation, verdict_of
):
    first = save_as_test(owner, automation, tried.case, "one", revision=tried.revision)
    second = save_as_test(teammate, automation, tried.case, "two", revision=tried.revision)
    assert first.path == second.path
    assert verdict_of("one") == verdict_of("two") == "passed"


def test_what_is_saved_is_what_was_seen_though_the_rules_changed(
    tried, owner, project, automation, verdict_of
):
    save_files(owner, project, 1, {RULES: SHOP[RULES].replace(b"0.1", b"0.2")})
    save_as_test(owner, automation, tried.case, "seen", revision=tried.revision)
    assert verdict_of("seen") == "failed"


def test_a_name_that_is_taken_is_refused(tried, owner, automation):
    with pytest.raises(Conflict, match="gold"):
        save_as_test(owner, automation, tried.case, "gold")


def test_what_if_compares_and_leaves_the_case_alone(owner, automation):
    case = get_case(owner, automation, "gold")
    found = what_if(owner, automation, case, vary(case, values={"tier": "basic"}))
    assert (found.baseline.verdict, found.modified.verdict) == ("passed", "failed")
    assert found.baseline.observed.as_of == found.modified.observed.as_of
    assert get_case(owner, automation, "gold") == case
