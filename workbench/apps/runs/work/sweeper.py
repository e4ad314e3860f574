"""Offers work again that was dropped, by a worker that died or a queue that forgot."""

from uuid import UUID

from django.db import transaction

from workbench.apps.runs.models import ACTIVE, Chunk, Pulse, TestRun
from workbench.apps.runs.signals import sweeping
from workbench.apps.runs.work.jobs import sweep_jobs
from workbench.apps.runs.work.progress import advance, interrupt, lock_run
from workbench.infra.leases import lapsed

# A chunk that has taken down this many workers would take down the next.
MAX_LEASES = 3


def sweep(*, everything: bool = False) -> None:
    """`everything` takes back even what is not overdue, for when no other worker can be alive."""
    for run_id in list(TestRun.objects.filter(status__in=ACTIVE).values_list("pk", flat=True)):
        _sweep_run(run_id, everything)
    sweep_jobs(everything=everything)
    sweeping.send(None, everything=everything)
    Pulse.beat()


@transaction.atomic
def _sweep_run(run_id: UUID, everything: bool) -> None:
    run = lock_run(run_id)
    if not run.is_active:
        return
    dropped = run.chunks.filter(state__in=[Chunk.State.QUEUED, Chunk.State.LEASED])
    if not everything:
        dropped = dropped.filter(lapsed())
    if dropped.filter(nature=Chunk.Nature.ACTS, state=Chunk.State.LEASED).exists():
        interrupt(
            run,
            "The worker stopped while cases were running that act for real, so they may have had "
            "their effect. They were not repeated. Check before you run them again.",
        )
    elif dropped.filter(leases__gte=MAX_LEASES, state=Chunk.State.LEASED).exists():
        interrupt(run, f"The worker stopped {MAX_LEASES} times on the same cases. Run it again.")
    else:
        dropped.update(state=Chunk.State.WAITING, due_at=None)
        advance(run)
