from django.db import transaction

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.events import Topic, record_change
from workbench.apps.runs.models import Stop, TestRun
from workbench.apps.runs.work.progress import lock_run


@transaction.atomic
def cancel_run(actor: Actor, run: TestRun) -> TestRun:
    """Let cases in progress finish, and skip the rest. A run that is over stays as it is."""
    require(actor, run.project, Right.TEST, run.automation)
    locked = lock_run(run.pk)
    if locked.is_active and locked.stop != Stop.CANCELLED:
        locked.stop = Stop.CANCELLED
        locked.save(update_fields=["stop"])
        record_change(actor, run.project_id, Topic.RUNS, "run.cancel", str(run.pk), run.pk)
    return locked
