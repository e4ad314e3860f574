"""A process's claim on an execution. No effect begins without one that is still good."""

from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from workbench.apps.executions.models import OPEN, Execution, Status
from workbench.apps.projects.events import Topic, announce
from workbench.apps.projects.snapshots import snapshot_of
from workbench.apps.projects.vault import seal
from workbench.apps.runs.inputs import SEALED_AS
from workbench.apps.runs.work.leases import TERM, renewing
from workbench.core.language.codec import pack
from workbench.core.language.values import Context
from workbench.core.model.observation import Entry
from workbench.core.testing.secret_inputs import Masker

NOT_WAITING: dict[str, Any] = {"waiting_step": None, "waiting_name": "", "waiting_prompt": ""}


class ClaimLost(Exception):
    """This process was taken for dead, so the execution is no longer its to go on with."""


class Claim:
    """It is also the execution's journal, since every line is written under it."""

    def __init__(self, execution: Execution) -> None:
        self.execution = execution
        self.number = execution.claims
        self.steps = 0

    @cached_property
    def masker(self) -> Masker:
        return masker_of(self.execution)

    def read_journal(self) -> list[Entry]:
        """What was done before this claim. New lines follow it."""
        done = journal_of(self.execution)
        self.steps = len(done)
        return done

    def kept_alive(self) -> AbstractContextManager[None]:
        return renewing(self._renew)

    def intend(self, name: str, inputs: Context) -> None:
        # Durable: inside a caller's transaction, a rollback would forget an effect that happened.
        with transaction.atomic(durable=True):
            if not self._renew():
                raise ClaimLost
            self.steps += 1
            asked = pack(self.masker.inputs_of(name, inputs))
            self.execution.effects.create(step=self.steps, name=name, packed_inputs=asked)

    def answer(self, entry: Entry) -> None:
        """Even without the claim: what happened is better than a guess."""
        line = self.execution.effects.filter(step=self.steps)
        line.update(**answer_fields(self.execution, self.masker, entry))
        if self.masker:  # the sweeper may have ended it meanwhile
            line.exclude(execution__status__in=OPEN).update(sealed_answer=None)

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
    answers = (effect.real_answer() for effect in execution.effects.order_by("step"))
    return [answer for answer in answers if answer is not None]


def masker_of(execution: Execution) -> Masker:
    """One that knows the secrets which the execution has met so far. Raises CannotRun."""
    released = snapshot_of(execution.release.revision).definitions
    masker = Masker(released, execution.automation.name)
    if masker:
        masker.input(execution.real_input())
        for entry in journal_of(execution):
            masker.mask(entry)
    return masker


def answer_fields(execution: Execution, masker: Masker, entry: Entry) -> dict[str, Any]:
    return {
        "packed_answer": pack(masker.mask(entry)),
        "sealed_answer": seal(execution.project, SEALED_AS, pack(entry)) if masker else None,
        "answered_at": timezone.now(),
    }


def take(execution: Execution) -> Claim:
    """Of a locked execution that is waiting or stalled. Any older claim is void from here on."""
    due = timezone.now() + TERM
    row_of(execution).update(
        status=Status.RUNNING, claims=execution.claims + 1, due_at=due, message="", **NOT_WAITING
    )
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
