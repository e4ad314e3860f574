"""A process's claim on an execution: its lease, and the journal that is written under it.

No effect begins without a claim that is still good. When one lapses, the execution stalls or, if
an effect was under way, is interrupted. A human step that nobody answers in time lapses likewise.
"""

import logging
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cached_property
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from msgspec.structs import replace

from workbench.apps.executions.models import OPEN, Execution, Status
from workbench.apps.executions.queries import RELATED
from workbench.apps.projects.events import Topic, announce
from workbench.apps.projects.snapshots import snapshot_of
from workbench.apps.projects.vault import seal
from workbench.apps.runs.inputs import SEALED_AS
from workbench.core.language.codec import pack
from workbench.core.language.values import Context
from workbench.core.model.effects import CannotRun, Halt
from workbench.core.model.observation import Entry, Observation
from workbench.core.rules.engine import execute_ruleset
from workbench.core.testing.replay import Replay
from workbench.core.testing.secret_inputs import Masker
from workbench.infra.leases import LeaseFields, LeaseLost, lapsed

log = logging.getLogger(__name__)

NOT_WAITING: dict[str, Any] = {"waiting_step": None, "waiting_name": "", "waiting_prompt": ""}
_LEASES = LeaseFields({"status": Status.RUNNING}, token="claims")
_TIMED = (Status.RUNNING, Status.WAITING)
_STALLED = (
    "The server stopped while no effect was under way. Resume it, or send the request again with "
    "its Idempotency-Key: what was done is not done again."
)


class Claim:
    """The newest lease on an execution. It is also the journal, which is written under it."""

    def __init__(self, execution: Execution) -> None:
        self.execution = execution
        self.lease = _LEASES.held(row_of(execution), execution.claims)
        self.steps = 0

    @cached_property
    def masker(self) -> Masker:
        return masker_of(self.execution)

    def read_journal(self) -> list[Entry]:
        """What was done before this claim. New lines follow it."""
        done = journal_of(self.execution)
        self.steps = len(done)
        return done

    def intend(self, name: str, inputs: Context) -> None:
        # Durable: inside a caller's transaction, a rollback would forget an effect that happened.
        with transaction.atomic(durable=True):
            self.lease.check()
            self.steps += 1
            asked = self.masker.inputs_of(name, inputs)
            self.execution.effects.create(step=self.steps, name=name, inputs=asked)

    def answer(self, entry: Entry) -> None:
        """Even without the claim: what happened is better than a guess."""
        line = self.execution.effects.filter(step=self.steps)
        line.update(**answer_fields(self.execution, self.masker, entry))
        if self.masker:  # the sweeper may have ended it meanwhile
            line.exclude(execution__status__in=OPEN).update(sealed_answer=None)

    def end(self, status: Status, **fields: Any) -> None:
        if not settle(self.execution, self.lease.row, status, **fields):
            raise LeaseLost


def kept_alive(executions: Sequence[Execution]) -> AbstractContextManager[None]:
    """Renews the first claims on new executions, while they wait for their turn."""
    if not executions:
        return nullcontext()
    rows = Execution.objects.filter(pk__in=[each.pk for each in executions])
    return _LEASES.held(rows, executions[0].claims).kept_alive()


def row_of(execution: Execution) -> QuerySet[Execution]:
    return Execution.objects.filter(pk=execution.pk)


def locked(execution: Execution) -> Execution:
    """As it is now, and held until the transaction ends."""
    return row_of(execution).select_for_update().get()


def fresh(execution: Execution) -> Execution:
    return row_of(execution).select_related(*RELATED).get()


def journal_of(execution: Execution) -> list[Entry]:
    answers = (effect.real_answer() for effect in execution.effects.order_by("step"))
    return [answer for answer in answers if answer is not None]


def masker_of(execution: Execution) -> Masker:
    """One that knows the secrets which the execution has met so far. Raises CannotRun."""
    released = snapshot_of(execution.release.revision).definitions
    masker = Masker(released, execution.name)
    if masker:
        masker.input(execution.real_input())
        for entry in journal_of(execution):
            masker.mask(entry)
    return masker


def answer_fields(execution: Execution, masker: Masker, entry: Entry) -> dict[str, Any]:
    return {
        "answer": masker.mask(entry),
        "sealed_answer": seal(execution.project, SEALED_AS, pack(entry)) if masker else None,
        "answered_at": timezone.now(),
    }


def take(execution: Execution) -> Claim:
    """Of a locked execution that is waiting or stalled. Any older claim is void from here on."""
    idle = Q(status__in=(Status.WAITING, Status.STALLED))
    if _LEASES.take(row_of(execution), idle, message="", **NOT_WAITING) is None:
        raise LeaseLost
    announce(execution.project_id, Topic.EXECUTIONS)
    return Claim(fresh(execution))


def settle(execution: Execution, row: QuerySet[Execution], status: Status, **fields: Any) -> bool:
    """Leave it in a status in which no process works on it. One that is over keeps no secret."""
    finished_at = None if status in OPEN else timezone.now()
    fields = {"due_at": None, "finished_at": finished_at, **fields}
    forgets = finished_at is not None and execution.sealed_inputs is not None
    if forgets:
        fields["sealed_inputs"] = None
    is_changed = bool(row.update(status=status, **fields))
    if forgets and is_changed:
        execution.effects.update(sealed_answer=None)
    announce(execution.project_id, Topic.EXECUTIONS)
    return is_changed


def sweep_executions() -> None:
    """Only what is overdue, even after a restart: the web process may outlive a worker."""
    overdue = Execution.objects.filter(lapsed(), status__in=_TIMED)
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
    fields: dict[str, Any] = {"message": message}
    with suppress(CannotRun):  # its secrets cannot be read, which it says when it is resumed
        so_far = masker_of(execution).mask(_so_far(execution))
        fields["observed"] = replace(so_far, errors=[message])
    settle(execution, row_of(execution), status, **fields)


def _so_far(execution: Execution) -> Observation:
    definitions = snapshot_of(execution.release.revision).definitions
    ruleset = definitions.rulesets[execution.name]
    effects = Replay(journal_of(execution), execution.as_of)
    try:
        return execute_ruleset(definitions, ruleset, execution.real_input(), effects)
    except Halt as halt:
        observed = halt.observed
    assert observed
    return observed
