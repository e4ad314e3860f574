"""What a server does when its processes, or its releases, have different versions of a plug-in."""

from weakref import WeakValueDictionary

import pytest

from tests.fixtures.plugins import ACME
from tests.fixtures.shipping import codes, release_all
from workbench.apps.accounts.errors import Conflict
from workbench.apps.analyses.kinds import AnalysisKind
from workbench.apps.analyses.services.start_analysis import start_analysis
from workbench.apps.executions.claims import fresh, row_of
from workbench.apps.executions.services.answer_step import answer_step
from workbench.apps.executions.services.execute import execute
from workbench.apps.executions.services.resume_execution import resume_execution
from workbench.apps.projects import hash_cache, parsing, snapshots
from workbench.apps.projects.services.rebuild_index import follow_plugins
from workbench.apps.releases.services.promote import promote
from workbench.apps.releases.services.run_release import run_release
from workbench.apps.runs.services.start_run import start_run
from workbench.apps.runs.work.dispatch import work_on_chunk

FILES = {
    "project.yaml": b"format: 1\nname: p",
    "rulesets/r/ruleset.yaml": b"rules: [{name: a, then: [human: sign, set: {y: {expr: twice(2)}}]}]",
    "rulesets/r/tests/c.yaml": b"caseId: c\nmocks: [human: sign]\nexpected: {hasKey: y}",
}


@pytest.fixture
def restart_with(plug_in, monkeypatch):
    def restart(version):
        plug_in(ACME, "hasKey", functions=["twice"] * bool(version), version=version or "0")
        monkeypatch.setattr(hash_cache, "_cache", hash_cache._Cache())
        monkeypatch.setattr(parsing, "_parts", WeakValueDictionary())
        monkeypatch.setattr(snapshots, "_definitions", parsing.TreeCache(10**7, 9))

    return restart


@pytest.fixture
def project(make_project, restart_with):
    restart_with("1.0")
    return make_project("p", FILES)


def rules(project):
    return project.automations.get()


@pytest.mark.parametrize("chunks_before", [0, 1])
def test_a_worker_with_another_version_gives_no_result(
    owner, project, work, restart_with, chunks_before
):
    run = start_run(owner, project)
    analysis = start_analysis(owner, rules(project), AnalysisKind.MUTATE)
    if chunks_before:
        work_on_chunk(run.chunks.get().pk)
    restart_with("2.0")
    work()
    for each in run, analysis:
        each.refresh_from_db()
        assert "other plug-in versions" in each.message
    assert (run.status, run.results.count(), analysis.status) == ("interrupted", 0, "error")


def test_putting_the_version_back_undoes_an_upgrade_and_a_removal(
    owner, project, work, restart_with
):
    start_run(owner, project)
    work()
    project.require_tests = True
    project.save()
    assert "stale" not in (before := codes(owner, rules(project)))
    for version, code in ("2.0", "stale"), (None, "problems"):
        restart_with(version)
        follow_plugins()
        assert code in codes(owner, rules(project))
    restart_with("1.0")
    follow_plugins()
    assert codes(owner, rules(project)) == before


def test_a_release_waits_for_the_version_that_it_was_made_with(owner, project, work, restart_with):
    release = release_all(owner, project)
    promote(owner, release, "dev")
    waiting = execute(owner, rules(project), "dev", {})
    restart_with("2.0")
    for attempt in (
        lambda: execute(owner, rules(project), "dev", {}),
        lambda: answer_step(owner, waiting, {}, waiting.waiting_step),
        lambda: promote(owner, release, "tst"),
    ):
        with pytest.raises(Conflict, match="Release 1 has r as published with other plug-in"):
            attempt()
    run = run_release(owner, release, "dev")
    work()
    run.refresh_from_db()
    assert (run.status, fresh(waiting).status) == ("interrupted", "waiting")
    restart_with("1.0")
    assert answer_step(owner, waiting, {}, waiting.waiting_step).observed.context["y"] == 4


def test_the_same_files_are_released_anew_under_another_version(owner, project, restart_with):
    first = release_all(owner, project)
    restart_with("2.0")
    follow_plugins()
    second = release_all(owner, project)
    assert (second.number, second.revision) == (first.number + 1, first.revision)
    assert release_all(owner, project) == second


def test_a_stalled_execution_stays_so_under_another_version(owner, project, restart_with):
    promote(owner, release_all(owner, project), "dev")
    execution = execute(owner, rules(project), "dev", {})
    row_of(execution).update(status="stalled")
    restart_with("2.0")
    with pytest.raises(Conflict, match="other plug-in"):
        resume_execution(owner, execution)
    assert fresh(execution).status == "stalled"
    restart_with("1.0")
    assert resume_execution(owner, execution).status == "waiting"
