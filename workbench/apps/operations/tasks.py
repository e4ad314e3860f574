import time

from celery import shared_task

from workbench.apps.operations.apps import ERASE_TASK, PRUNE_TASK, PURGE_TASK
from workbench.apps.operations.periods import erase_overdue
from workbench.apps.operations.purging import purge
from workbench.apps.operations.retention import prune
from workbench.infra.bus import enqueue
from workbench.infra.scrubbing import scrub

_TURN_SECONDS = 10


def prune_for_a_while(days: int) -> None:
    """A long backlog goes to the end of the queue again, so that it keeps no run waiting."""
    until = time.monotonic() + _TURN_SECONDS
    if any(time.monotonic() > until for _ in prune(days)):
        enqueue(PRUNE_TASK, days)


def erase_for_a_while(project_id: int) -> None:
    until, steps = time.monotonic() + _TURN_SECONDS, 0
    for _ in erase_overdue(project_id):
        steps += 1
        if time.monotonic() > until:
            enqueue(ERASE_TASK, project_id)
            break
    if steps:
        scrub()


erase_task = shared_task(name=ERASE_TASK)(erase_for_a_while)
purge_task = shared_task(name=PURGE_TASK)(purge)
prune_task = shared_task(name=PRUNE_TASK)(prune_for_a_while)
