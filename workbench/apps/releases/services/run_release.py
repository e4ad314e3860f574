from collections.abc import Iterator

import msgspec

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict, NotFound
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.snapshots import Snapshot, newest_snapshot, snapshot_of
from workbench.apps.releases.models import Release
from workbench.apps.releases.promoting import other_code
from workbench.apps.releases.queries import released_in
from workbench.apps.runs.models import TestRun
from workbench.apps.runs.queueing import Share, Subject, queue_run, require_known
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.runnable import choose_environment
from workbench.core.formats.cases import read_cases
from workbench.core.model.cases import Case

_EVERYTHING = RunRequest()


def run_release(
    actor: Actor,
    release: Release,
    environment: str,
    automation: Automation | None = None,
    request: RunRequest = _EVERYTHING,
) -> TestRun:
    """Queue a run of a release's own cases on its own files, whatever the draft has become."""
    require(actor, release.project, Right.TEST, automation)
    versions = release.versions.select_related("automation").order_by("automation__name")
    if automation and not (versions := versions.filter(automation=automation)):
        raise NotFound(f"{automation.name} is not in release {release.number}.")
    if message := other_code(
        release, automation.name_at(release.revision.number) if automation else None
    ):
        raise Conflict(message, code="code-changed")
    snapshot = snapshot_of(release.revision)
    shares = tuple(
        Share(v.automation, v.content_hash, v.connections_hash, _count(snapshot, v.automation))
        for v in versions
    )
    if not request.selection.is_full:
        cases = [case for share in shares for case in _cases(snapshot, share.automation)]
        require_known("case", request.cases, (case.case_id for case in cases))
        require_known("suite", request.suites, (case.suite for case in cases))
        require_known("tag", request.tags, (tag for case in cases for tag in case.tags))
    request = msgspec.structs.replace(request, environment=environment)
    subject = Subject(release.revision, shares, release.number)
    return queue_run(actor, release.project, automation, request, subject)


def run_released(
    actor: Actor, project: Project, automation: Automation | None, request: RunRequest
) -> TestRun:
    """The same, of whichever release the request's environment serves."""
    require(actor, project, Right.TEST, automation)
    draft = newest_snapshot(project).definitions
    environment = request.environment or draft.default_environment
    if release := released_in(project, environment):
        return run_release(actor, release, environment, automation, request)
    raise Conflict(
        f"Nothing is released in {choose_environment(draft, environment)}. "
        "Promote a release there first.",
        code="not-released",
    )


def _cases(snapshot: Snapshot, automation: Automation) -> Iterator[Case]:
    # Planning reads them again, and interrupts the run if it meets a problem.
    return read_cases(snapshot.definitions, snapshot.files, automation.name_at(snapshot.number), [])


def _count(snapshot: Snapshot, automation: Automation) -> int:
    return snapshot.definitions.once(
        ("case count", automation.name_at(snapshot.number)),
        lambda: sum(1 for _ in _cases(snapshot, automation)),
    )
