from django.db import transaction

from workbench.apps.accounts import audit
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict
from workbench.apps.executions.claims import NOT_WAITING, fresh, locked, row_of, settle
from workbench.apps.executions.models import Execution, Status
from workbench.apps.executions.queries import require_control


@transaction.atomic
def cancel_execution(actor: Actor, execution: Execution) -> Execution:
    """What it has done stays done."""
    require_control(actor, execution)
    execution = locked(execution)
    if execution.status in (Status.WAITING, Status.STALLED):
        where = f" at {execution.waiting_name}" if execution.waiting_name else ""
        message = f"{actor.name} cancelled it{where}. What it had done was not undone."
        settle(execution, row_of(execution), Status.CANCELLED, message=message, **NOT_WAITING)
        audit.record(actor, "execution.cancel", str(execution.pk), execution.project_id)
    elif execution.status != Status.CANCELLED:
        raise Conflict(
            f"Its status is {execution.status}. Only one that is waiting or stalled can be "
            "cancelled.",
            code="not-waiting",
        )
    return fresh(execution)
