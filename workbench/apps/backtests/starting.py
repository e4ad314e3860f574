"""Makes a back-test and queues it, unless one already answers the question."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec
from django.db import transaction
from django.db.models import Count, Max, QuerySet
from msgspec.structs import replace

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict
from workbench.apps.backtests.access import may_open_datasets
from workbench.apps.backtests.models import (
    Backtest,
    BacktestPart,
    BacktestStatus,
    Dataset,
    DatasetState,
)
from workbench.apps.backtests.progress import advance
from workbench.apps.backtests.sides import Side, versions_of
from workbench.apps.backtests.sources import parts_of_executions
from workbench.apps.executions.models import Execution, Status
from workbench.apps.projects.access import unseen
from workbench.apps.projects.blobs import digest_of
from workbench.apps.projects.events import Topic, record_change
from workbench.apps.projects.locking import lock
from workbench.apps.projects.models import Automation
from workbench.apps.runs.models import ACTIVE
from workbench.core.backtest import folding
from workbench.core.backtest.question import Question, ask
from workbench.core.backtest.unseen import unseen_changes
from workbench.core.datasets.roles import COLUMNS_ARE
from workbench.core.language.codec import pack
from workbench.core.model.cases import Mock
from workbench.core.model.problems import ProblemsError

USABLE = (*ACTIVE, BacktestStatus.FINISHED)
# Raise it when the same rows might give other figures, so that stored ones are not reused.
_EDITION = 1


class Choice(msgspec.Struct, frozen=True):
    """The rows and the figures that are wanted. With no dataset, the rows are the live executions
    of one environment, or of all."""

    dataset: Dataset | None = None
    environment: str = ""
    by: str | None = None
    sums: tuple[str, ...] = ()
    split: str | None = None
    mocks: tuple[Mock, ...] = ()

    @classmethod
    def of(cls, backtest: Backtest) -> "Choice":
        asked = backtest.question
        figures = asked.by, asked.sums, asked.split, asked.mocks
        return cls(backtest.dataset, backtest.environment, *figures)


def last_chosen(automation: Automation) -> Choice:
    """What a person last asked of this rule set, or else all of its live executions."""
    chosen = automation.backtests.filter(status__in=USABLE).exclude(chosen_at=None)
    last = chosen.select_related("dataset").defer("figures").order_by("-chosen_at").first()
    return Choice.of(last) if last else Choice()


def start(
    actor: Actor, automation: Automation, before: Side, after: Side, choice: Choice
) -> Backtest:
    """Queue a back-test, or give the one that already answers this.

    The caller has checked access. It parses files, so call it in no transaction.
    """
    dataset = choice.dataset
    versions = versions_of(before.checked().revision, after.checked().revision)
    question = ask(
        after.name,
        versions,
        dataset.layout.headings if dataset else (),
        by=choice.by,
        sums=choice.sums,
        split=choice.split,
        mocks=choice.mocks,
    )
    backtest = Backtest(
        project=automation.project,
        automation=automation,
        revision=after.revision,
        content_hash=after.content_hash,
        against_revision=before.revision,
        against_release=before.release,
        against_hash=before.content_hash,
        dataset=dataset,
        environment=choice.environment,
        started_by=actor.user,
        by_ai=actor.is_ai,
    )
    backtest.question = question
    backtest.basis = _basis(backtest, question, after)
    if same := _same_as(backtest):
        return same
    if dataset:
        with _keeping_headings_from(actor, dataset):
            backtest.warnings = folding.Backtest(question, *versions, dataset.layout).warnings
        backtest.total = dataset.rows
        return _queue(actor, backtest, [None] * dataset.layout.pieces)
    backtest.warnings = unseen_changes(question, *versions, has_clocks=True)
    ids = _live(backtest).order_by("-created_at", "pk").values_list("pk", flat=True)
    backtest.total, held = parts_of_executions(ids.iterator())
    if not held:
        there = f" in {choice.environment}" if choice.environment else ""
        message = f"{automation.name} has no live executions{there}. Choose a dataset."
        raise Conflict(message, code="no-rows")
    return _queue(actor, backtest, held)


@contextmanager
def _keeping_headings_from(actor: Actor, dataset: Dataset) -> Iterator[None]:
    """Unless it may read the rows: a file with no header has its first row for one."""
    try:
        yield
    except ProblemsError as error:
        if may_open_datasets(actor, dataset.project):
            raise
        raise ProblemsError(
            replace(each, message=each.message.partition(COLUMNS_ARE)[0].rstrip())
            for each in error.problems
        ) from None


def _live(backtest: Backtest) -> QuerySet[Execution]:
    found = Execution.objects.filter(automation=backtest.automation).exclude(status=Status.ERASED)
    return found.filter(environment=backtest.environment) if backtest.environment else found


def _basis(backtest: Backtest, question: Question, after: Side) -> str:
    rows: Any
    if backtest.dataset:
        # A row with no asOf is decided today.
        rows = backtest.dataset.pk.hex, question.as_of.astimezone(after.definitions.zone).date()
    else:
        state = Count("pk"), Count("finished_at"), Max("created_at"), Max("finished_at")
        rows = backtest.environment, _live(backtest).aggregate(*state)
    timeless = replace(question, as_of=backtest.project.created_at)
    basis = _EDITION, backtest.content_hash, backtest.against_hash, timeless, rows
    return digest_of(pack(basis).encode())


def _same_as(wanted: Backtest) -> Backtest | None:
    alike = Backtest.objects.filter(automation=wanted.automation, basis=wanted.basis)
    return alike.filter(status__in=USABLE).first()


@transaction.atomic
def _queue(actor: Actor, backtest: Backtest, held: Sequence[bytes | None]) -> Backtest:
    """`held` has an item for each part: its live executions, or None."""
    lock(backtest.project)
    if same := _same_as(backtest):
        return same
    ready = Dataset.objects.filter(state=DatasetState.READY).select_for_update(no_key=True)
    if backtest.dataset_id and not ready.filter(pk=backtest.dataset_id).only("pk").first():
        raise unseen("dataset")
    backtest.save()
    BacktestPart.objects.bulk_create(
        (BacktestPart(backtest=backtest, number=at, executions=ids) for at, ids in enumerate(held)),
        500,
    )
    name = backtest.automation.name
    record_change(actor, backtest.project_id, Topic.RUNS, "backtest.start", name, backtest.pk)
    advance(backtest)
    return backtest
