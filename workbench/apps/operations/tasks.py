import time

from celery import shared_task

from workbench.apps.operations.apps import PRUNE_TASK
from workbench.apps.operations.retention import prune
from workbench.infra.bus import enqueue

_TURN_SECONDS = 10


def prune_for_a_while(days: int) -> None:
    """A long backlog goes to the end of the queue again, so that it keeps no run waiting."""
    until = time.monotonic() + _TURN_SECONDS
    if any(time.monotonic() > until for _ in prune(days)):
        enqueue(PRUNE_TASK, days)


prune_task = shared_task(name=PRUNE_TASK)(prune_for_a_while)
