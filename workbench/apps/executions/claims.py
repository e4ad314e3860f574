"""A process's claim on an execution. No effect begins without one that is still good."""

from contextlib import AbstractContextManager
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from workbench.apps.executions.models import OPEN, Execution, Status
from workbench.apps.projects.events import Topic, announce
from workbench.apps.runs.work.leases import TERM, renewing
from workbench.core.language.codec import pack
from workbench.core.language.values import Context
from workbench.core.model.observation import Entry

NOT_WAITING: dict[str, Any] = {"waiting_step": None, "waiting_name": "", "waiting_prompt": ""}


class ClaimLost(Exception):
    """This process was taken for dead, so the execution is no longer its to go on with."""


class Claim:
    """It is also the execution's journal, since every line is written under it."""

    def __init__(self, execution: Execution) -> None:
        self.execution = execution
        self.number = execution.claims
        self.done = journal_of(execution)
        self.steps = len(self.done)

    def kept_alive(self) -> AbstractContextManager[None]:
        return renewing(self._renew)

    def intend(self, name: str, inputs: Context) -> None:
        # Durable: inside a caller's transaction, a rollback would forget an effect that happened.
        with transaction.atomic(durable=True):
            if not self._renew():
                raise ClaimLost
            self.steps += 1
            self.execution.effects.create(step=self.steps, name=name, packed_inputs=pack(inputs))

    def answer(self, entry: Entry) -> None:
        """Even without the claim: what happened is better than a guess."""
        line = self.execution.effects.filter(step=self.steps)
        line.update(packed_answer=pack(entry), answered_at=timezone.now())

    def end(self, status: Status, **fields: Any) -> None:
        if not settle(self.execution, self._row(), status, **fields):
            raise ClaimLost

    def _renew(self) -> bool:
        return bool(self._row().update(due_at=timezone.now() + TERM))

    def _row(self) -> QuerySet[Execution]:
        return row_of(self.execution).filter(status=Status.RUNNING, claims=self.number)


def row_of(execution: Execution) -> QuerySet[Execution]:
    return Execution.objects.filter(pk=execution.pk)


def locked(execution: Execution) -> Execution:
    """As it is now, and held until the transaction ends."""
    return row_of(execution).select_for_update().get()


def fresh(execution: Execution) -> Execution:
    related = ("project", "automation", "release__revision", "started_by")
    return row_of(execution).select_related(*related).get()


def journal_of(execution: Execution) -> list[Entry]:
    answers = (effect.answer for effect in execution.effects.order_by("step"))
    return [answer for answer in answers if answer is not None]


def take(execution: Execution) -> Claim:
    """Of a locked execution that is waiting or stalled. Any older claim is void from here on."""
    due = timezone.now() + TERM
    row_of(execution).update(
        status=Status.RUNNING, claims=execution.claims + 1, due_at=due, message="", **NOT_WAITING
    )
    announce(execution.project_id, Topic.EXECUTIONS)
    return Claim(fresh(execution))


def settle(execution: Execution, row: QuerySet[Execution], status: Status, **fields: Any) -> bool:
    """Leave it in a status in which no process works on it."""
    finished_at = None if status in OPEN else timezone.now()
    fields = {"due_at": None, "finished_at": finished_at, **fields}
    is_changed = bool(row.update(status=status, **fields))
    announce(execution.project_id, Topic.EXECUTIONS)
    return is_changed
