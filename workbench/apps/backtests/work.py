"""A worker's two tasks: to fold one piece of a back-test, and to add up all of its parts."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal
from itertools import islice

from django.db import OperationalError
from msgspec.structs import replace

from workbench.apps.backtests.compressing import compressed, expanded
from workbench.apps.backtests.models import Backtest, BacktestPart, BacktestStatus, PartState
from workbench.apps.backtests.progress import active, close, complete, interrupt, locked, take
from workbench.apps.backtests.sides import Side
from workbench.apps.backtests.sources import source_of
from workbench.core.backtest.figures import Figures, merge
from workbench.core.backtest.notes import Notes
from workbench.core.formats.hashing import installed_mark, mark_in
from workbench.core.model.problems import ProblemsError
from workbench.core.plugins import OTHER_PLUGINS
from workbench.core.testing.varying import refusal
from workbench.infra import full_disk
from workbench.infra.leases import LeaseLost

log = logging.getLogger(__name__)

_RELATED = ("automation", "revision", "against_revision", "against_release", "dataset")
_MERGED_AT_ONCE = 50
# Not the error itself, which may quote a row: whoever reads the project reads this.
_FAULT = "The worker met a fault, so there are no figures. The server's log has more."


def work_on_part(part_id: int) -> None:
    part = (
        BacktestPart.objects.filter(pk=part_id, state=PartState.QUEUED).defer("executions").first()
    )
    with suppress(LeaseLost):
        if part is None or (lease := take(part)) is None:
            return
        if (backtest := active(part.backtest_id).select_related(*_RELATED).first()) is None:
            return
        with lease.kept_alive(), _interrupted_by_faults(backtest):
            if _has_other_plugins(backtest):
                raise refusal(OTHER_PLUGINS)
            found = source_of(backtest).fold(part.number)
            figures, notes = compressed(found.figures), compressed(_without_values(found.notes))
            complete(part, lease, found.figures.total, figures=figures, notes=notes)


def conclude(backtest_id: str) -> None:
    """Add up its parts. It needs no lease: all tries agree, and only the first is stored."""
    backtest = active(backtest_id).first()
    if backtest is None:
        return
    done = backtest.parts.filter(state=PartState.DONE).order_by("number")
    if len(leases := list(done.values_list("leases"))) < backtest.parts.count():
        return
    with suppress(LeaseLost), _interrupted_by_faults(backtest):
        stored = done.values_list("figures", flat=True)
        parts = (expanded(each, Figures) for each in stored.iterator(_MERGED_AT_ONCE))
        whole = Figures()
        while batch := list(islice(parts, _MERGED_AT_ONCE)):
            whole = merge([whole, *batch])
        figures = compressed(whole)
        with locked(backtest.pk):
            if list(done.values_list("leases")) != leases:
                return  # an erasure has taken a part back meanwhile
            if whole.total == backtest.total:
                close(backtest, BacktestStatus.FINISHED, figures=figures)
            else:
                interrupt(backtest, f"It counted {whole.total:,} of {backtest.total:,} rows.")


@contextmanager
def _interrupted_by_faults(backtest: Backtest) -> Iterator[None]:
    try:
        yield
    except (LeaseLost, OperationalError):
        # A database that is busy or away may recover: the sweeper has it tried again.
        raise
    except ProblemsError as error:
        interrupt(backtest, " ".join(each.message for each in error.problems))
    except Exception as error:
        if active(backtest.pk).exists():  # else its dataset was taken from under it
            log.exception("The back-test %s broke", backtest.pk)
            interrupt(backtest, full_disk.MESSAGE if full_disk.is_the_cause(error) else _FAULT)


def _has_other_plugins(backtest: Backtest) -> bool:
    name = backtest.question.ruleset
    earlier = backtest.automation.name_at(backtest.against_revision.number)
    sealed = [
        (Side(name, backtest.revision), backtest.content_hash),
        (Side(earlier, backtest.against_revision), backtest.against_hash),
    ]
    return any(
        side.content_hash != stored
        for side, stored in sealed
        if mark_in(stored) or installed_mark()
    )


def _without_values(notes: Notes) -> Notes:
    """A cause may quote a row. Of an amount, it stays known whether it is there, and changed."""

    def marks(before: list[str], after: list[str]) -> tuple[list[str], list[str]]:
        pairs = zip(before, after, strict=True)
        moved = [new and ("0" if _is_same(old, new) else "1") for old, new in pairs]
        return [old and "0" for old in before], moved

    amounts = {key: marks(*sides) for key, sides in notes.amounts.items()}
    return replace(notes, amounts=amounts, causes={})


def _is_same(old: str, new: str) -> bool:
    return old == new or (old != "" and Decimal(old) == Decimal(new))
