import time

from workbench.apps.accounts import audit
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.backtests.removing import PAUSE_SECONDS
from workbench.apps.executions.models import Execution
from workbench.apps.executions.queries import list_executions, require_erase
from workbench.apps.operations import erasing
from workbench.apps.projects.erasure import Erasure, conclude_erasure, copies_of
from workbench.apps.projects.models import Project
from workbench.core.language import wording


def erase_execution(actor: Actor, execution: Execution) -> Erasure:
    """One that waits or has stalled ends with it. Erasing it again changes nothing."""
    project, subject = execution.project, str(execution.pk)
    require_erase(actor, project, execution.automation)

    def record(_: int) -> None:
        audit.record(actor, "execution.erase", subject, project.pk)

    count = erasing.erase_some(project, [execution.pk], actor.user.pk, record)
    done = "The execution was erased." if count else "The execution had been erased already."
    return conclude_erasure(count, done, copies_of(project, [execution.pk]))


def erase_by_reference(actor: Actor, project: Project, reference: str) -> Erasure:
    """All that have exactly this reference, among those that the actor may see."""
    require_erase(actor, project)
    if not reference:
        raise Invalid("Give the reference of the executions to erase. Nothing was erased.")
    found = list_executions(actor, project, reference=reference)
    erasing.require_at_rest(found)

    def record(count: int) -> None:
        audit.record(actor, "execution.erase-all", wording.count(count, "execution"), project.pk)

    ids, count = list(found.values_list("pk", flat=True)), 0
    for at in range(0, len(ids), erasing.AT_ONCE):
        count += erasing.erase_some(project, ids[at : at + erasing.AT_ONCE], actor.user.pk, record)
        time.sleep(PAUSE_SECONDS)
    if ids:
        done = f"Erased {wording.count(count, 'execution')}."
        return conclude_erasure(count, done, copies_of(project, ids))
    # This may be a repeat, and the reference no longer tells which it had erased.
    copies = erasing.copies_of_erased(project, list_executions(actor, project))
    earlier = " Others were erased before, and may have had it." * bool(copies)
    return conclude_erasure(0, f"No execution has that reference.{earlier}", copies)
