"""A worker's claim on a chunk. Nothing is committed without one that is still good."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta
from uuid import UUID

import msgspec
from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connections, transaction
from django.db.models import QuerySet
from django.utils import timezone

from workbench.apps.projects.events import Topic, announce
from workbench.apps.runs.models import Chunk, TestRun
from workbench.apps.runs.work.progress import advance, lock_run
from workbench.core.model.results import RunStatus

log = logging.getLogger(__name__)

TERM = timedelta(seconds=settings.LEASE_SECONDS)


class LeaseLost(Exception):
    """The chunk has been given to another worker, or its run is over."""


class Lease(msgspec.Struct, frozen=True):
    run_id: UUID
    chunk_id: int
    chunk_number: int
    number: int

    @contextmanager
    def transaction(self) -> Iterator[TestRun]:
        """Write under this lease. Yields the run, fresh and locked."""
        with transaction.atomic():
            run = lock_run(self.run_id)
            if not run.is_active or not self._renew():
                raise LeaseLost
            announce(run.project_id, Topic.RUNS, run.pk)
            yield run

    def complete(self, run: TestRun) -> None:
        """Call inside the transaction that writes the last of the chunk's work."""
        self._chunk().update(state=Chunk.State.DONE, due_at=None)
        advance(run)

    def kept_alive(self) -> AbstractContextManager[None]:
        return renewing(self._renew)

    def _renew(self) -> bool:
        return bool(self._chunk().update(due_at=timezone.now() + TERM))

    def _chunk(self) -> QuerySet[Chunk]:
        return Chunk.objects.filter(pk=self.chunk_id, state=Chunk.State.LEASED, leases=self.number)


@contextmanager
def renewing(renew: Callable[[], object]) -> Iterator[None]:
    """Renew a claim for as long as this process lives, however slow the work is."""
    over = threading.Event()

    def keep_renewing() -> None:
        while not over.wait(TERM.total_seconds() / 4):
            try:
                renew()
            except DatabaseError as error:
                log.warning("Could not renew a lease: %s", error)
            finally:
                connections.close_all()

    threading.Thread(target=keep_renewing, name="lease", daemon=True).start()
    try:
        yield
    finally:
        over.set()


def take_lease(chunk_id: int) -> Lease | None:
    """None if the chunk is not on offer, as when its task is delivered twice."""
    offered = Chunk.objects.filter(pk=chunk_id, state=Chunk.State.QUEUED)
    run_id = offered.values_list("run_id", flat=True).first()
    if run_id is None:
        return None
    with transaction.atomic():
        run = lock_run(run_id)
        chunk = offered.first()
        if chunk is None or not run.is_active:
            return None
        number = chunk.leases + 1
        offered.update(state=Chunk.State.LEASED, leases=number, due_at=timezone.now() + TERM)
        if run.status == RunStatus.QUEUED:
            run.status = RunStatus.RUNNING.value
            run.save(update_fields=["status"])
            announce(run.project_id, Topic.RUNS, run.pk)
    return Lease(run_id, chunk_id, chunk.number, number)
