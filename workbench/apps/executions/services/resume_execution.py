from django.db import transaction

from workbench.apps.accounts import audit
from workbench.apps.accounts.actor import Actor
from workbench.apps.executions.claims import fresh, locked, notice_lapse, take
from workbench.apps.executions.driving import drive
from workbench.apps.executions.models import Execution, Status
from workbench.apps.executions.queries import require_control
from workbench.apps.releases.promoting import other_plugins, require_same_plugins


def resume_execution(actor: Actor, execution: Execution) -> Execution:
    """Go on from the journal, if it is stalled. Any other is given back as it is."""
    require_control(actor, execution)
    return go_on(actor, execution)


def go_on(actor: Actor, execution: Execution) -> Execution:
    """The caller has checked access."""
    # This look hashes the release, so that the one under the lock need not.
    other_plugins(execution.release)
    with transaction.atomic():
        notice_lapse(execution)
        execution = locked(execution)
        if execution.status != Status.STALLED:
            return fresh(execution)
        require_same_plugins(execution.release, execution.name)
        claim = take(execution)
        audit.record(actor, "execution.resume", str(execution.pk), execution.project_id)
    return drive(actor, claim)
