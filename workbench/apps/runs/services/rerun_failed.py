import msgspec

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.runs.models import TestRun
from workbench.apps.runs.queueing import Share, Subject, queue_run
from workbench.apps.runs.services.start_run import start_run


def rerun_failed(actor: Actor, run: TestRun) -> TestRun:
    """Run the cases that did not pass again: on the same release, or else on the newest draft."""
    require(actor, run.project, Right.TEST, run.automation)
    run = TestRun.objects.get(pk=run.pk)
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
