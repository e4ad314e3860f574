"""What becomes of an execution whose process died, or whose human step nobody answered in time."""

import logging
from contextlib import suppress

from django.db import transaction
from django.utils import timezone
from msgspec.structs import replace

from workbench.apps.executions.claims import (
    NOT_WAITING,
    journal_of,
    locked,
    masker_of,
    row_of,
    settle,
)
from workbench.apps.executions.models import Execution, Status
from workbench.apps.projects.snapshots import snapshot_of
from workbench.core.language.codec import pack
from workbench.core.model.effects import CannotRun, Halt
from workbench.core.model.observation import Observation
from workbench.core.rules.engine import execute_ruleset
from workbench.core.testing.replay import Replay

log = logging.getLogger(__name__)

_TIMED = (Status.RUNNING, Status.WAITING)
_STALLED = (
    "The server stopped while no effect was under way. Resume it, or send the request again with "
    "its Idempotency-Key: what was done is not done again."
)


def sweep_executions() -> None:
    """Only what is overdue, even after a restart: the web process may outlive a worker."""
    overdue = Execution.objects.filter(status__in=_TIMED, due_at__lte=timezone.now())
    for execution in list(overdue):
        try:
            notice_lapse(execution)
        except Exception:
            log.exception("Execution %s could not be swept", execution.pk)


def has_lapsed(execution: Execution) -> bool:
    due = execution.due_at
    return execution.status in _TIMED and due is not None and due <= timezone.now()


@transaction.atomic
def notice_lapse(execution: Execution) -> None:
    """An intent takes the same lock, so none can slip in between the look and the verdict."""
    execution = locked(execution)
    if not has_lapsed(execution):
        return
    if execution.status == Status.WAITING:
        message = (
            f"Nobody answered {execution.waiting_name} in time, so nothing after it was done. "
            "What it had done was not undone. Start another to ask again."
        )
        settle(execution, row_of(execution), Status.TIMED_OUT, message=message, **NOT_WAITING)
        return
    status, message = Status.STALLED, _STALLED
    if unanswered := execution.effects.filter(packed_answer="").first():
        status = Status.INTERRUPTED
        message = (
            f"The server stopped during {unanswered.name}, so that may or may not have had its "
            "effect. It was not repeated, and nothing after it was done. "
            "Check before you start another."
        )
    observed = execution.packed_observed
    with suppress(CannotRun):  # its secrets cannot be read, which it says when it is resumed
        observed = pack(replace(masker_of(execution).mask(_so_far(execution)), errors=[message]))
    settle(execution, row_of(execution), status, message=message, packed_observed=observed)


def _so_far(execution: Execution) -> Observation:
    definitions = snapshot_of(execution.release.revision).definitions
    ruleset = definitions.rulesets[execution.automation.name]
    effects = Replay(journal_of(execution), execution.as_of)
    try:
        return execute_ruleset(definitions, ruleset, execution.real_input(), effects)
    except Halt as halt:
        observed = halt.observed
    assert observed
    return observed
