import msgspec

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.agent_code import follow_code
from workbench.apps.projects.locking import atomic_on_draft, lock
from workbench.apps.projects.models import Automation, Case, Project
from workbench.apps.projects.queries import draft_problems
from workbench.apps.runs.models import TestRun
from workbench.apps.runs.queries.runs import require_plain
from workbench.apps.runs.queueing import Share, Subject, queue_run, require_known
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.runnable import runnable_draft
from workbench.apps.runs.signals import full_run_queued
from workbench.core.model.problems import ProblemsError

_EVERYTHING = RunRequest()
# SQLite limits the values in one query.
_MOST_IN = 500


@atomic_on_draft
def start_run(
    actor: Actor,
    project: Project,
    automation: Automation | None = None,
    request: RunRequest = _EVERYTHING,
) -> TestRun:
    """Queue a run of the newest draft: of one automation or, with none, of them all."""
    require(actor, project, Right.TEST, automation)
    # Locked, so that the hashes and counts read below are those of the revision that is pinned.
    locked = lock(project)
    follow_code(locked)
    automations = _sound_automations(actor, project, automation)
    require_known_names(automations, request)
    shares = tuple(
        Share(each, each.content_hash, each.connections_hash, each.case_count)
        for each in automations
    )
    subject = Subject(project.revisions.get(number=locked.revision), shares)
    run = queue_run(actor, project, automation, request, subject)
    if run.is_full:
        full_run_queued.send(TestRun, actor=actor, project=locked, automations=automations)
    return run


def _sound_automations(actor: Actor, project: Project, only: Automation | None) -> list[Automation]:
    present = project.automations.present().order_by("name")
    if only:
        runnable_draft(actor, only)
        return list(present.filter(pk=only.pk))
    if problems := draft_problems(actor, project):
        raise ProblemsError(problems)
    return list(present)


def require_known_names(automations: list[Automation], request: RunRequest) -> None:
    cases = Case.objects.filter(automation__in=automations)
    if request.cases:
        named = cases.filter(case_id__in=request.cases) if len(request.cases) < _MOST_IN else cases
        require_known("case", request.cases, named.values_list("case_id", flat=True))
    if request.suites:
        require_known("suite", request.suites, cases.values_list("suite", flat=True).distinct())
    if request.tags:
        lists = cases.values_list("packed_tags", flat=True).distinct()
        require_known("tag", request.tags, (t for tags in lists for t in msgspec.json.decode(tags)))


def rerun_failed(actor: Actor, run: TestRun) -> TestRun:
    """Run the cases that did not pass again: on the same release, or else on the newest draft."""
    require(actor, run.project, Right.TEST, run.automation)
    run = TestRun.objects.get(pk=run.pk)
    require_plain(run, "run its failures again")
    if run.is_active:
        raise Conflict("That run is still going. Wait for it, or cancel it.", code="still-running")
    if run.passed == run.done:
        raise Conflict("No case failed in that run.", code="nothing-failed")
    request = msgspec.structs.replace(run.request, suites=(), cases=(), tags=(), failed_in=run.pk)
    if run.release is None:
        return start_run(actor, run.project, run.automation, request)
    shares = tuple(
        Share(each.automation, each.content_hash, each.connections_hash, each.planned)
        for each in run.targets.select_related("automation").order_by("pk")
    )
    subject = Subject(run.revision, shares, run.release)
    return queue_run(actor, run.project, run.automation, request, subject)
