"""The task that works on a chunk: it plans the run, or runs the chunk's cases."""

import logging
from contextlib import suppress

from django.db import OperationalError

from workbench.apps.runs.models import Chunk
from workbench.apps.runs.work.jobs import fault_message
from workbench.apps.runs.work.planning import plan
from workbench.apps.runs.work.progress import interrupt, take_chunk
from workbench.apps.runs.work.running import run_chunk
from workbench.infra.leases import LeaseLost

log = logging.getLogger(__name__)


def work_on_chunk(chunk_id: int) -> None:
    leased = take_chunk(chunk_id)
    if leased is None:
        return
    with suppress(LeaseLost), leased.lease.kept_alive():
        try:
            (plan if leased.number == Chunk.PLAN else run_chunk)(leased)
        except (LeaseLost, OperationalError):
            # A database that is busy or away may recover: the lease expires, and we try again.
            raise
        except Exception as error:
            log.exception("Run %s broke", leased.run_id)
            with leased.transaction() as run:
                interrupt(run, fault_message(error))
