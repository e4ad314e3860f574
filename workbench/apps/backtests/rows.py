"""The rows behind a back-test's figures. Its notes find them, and they are executed again."""

import re
from collections.abc import Callable
from functools import partial

import msgspec

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict, NotFound
from workbench.apps.backtests.access import require_rows
from workbench.apps.backtests.compressing import expanded
from workbench.apps.backtests.models import Backtest
from workbench.apps.backtests.sources import ComparedRow, RowSource, source_of
from workbench.core.backtest.figures import Figures, Sum
from workbench.core.backtest.histograms import EXACT
from workbench.core.backtest.notes import Notes, Which

_KEY = re.compile(r"([0-9]{1,6})-([0-9]{1,6})")
_PARTS_AT_ONCE = 200


class Rows(msgspec.Struct, frozen=True):
    """A page of rows, without traces. `total` counts all that are behind the figure."""

    total: int
    rows: list[ComparedRow]


def rows_behind(
    actor: Actor, backtest: Backtest, which: Which, offset: int = 0, limit: int = 50
) -> Rows:
    """A page of the rows behind a figure, in the dataset's order or the newest execution first."""
    source, total, page = finished_source(actor, backtest), 0, dict[int, list[int]]()
    is_bar = None not in (which.sum, which.side, which.low, which.high)
    stored = backtest.parts.order_by("number").values_list(
        "number", "figures" if is_bar else "notes"
    )
    for number, data in stored.iterator(_PARTS_AT_ONCE):
        find: Callable[[], list[int]]
        if is_bar:  # notes keep no amounts
            find = partial(_folded_again, source, number, which)
            rows = _in_the_bar(expanded(data, Figures), which)
        else:
            find, rows = partial(expanded(data, Notes).places, which), None
        if rows is None or (rows and offset - rows < total < offset + limit):
            rows = len(places := find())
            if wanted := places[max(offset - total, 0) : max(offset + limit - total, 0)]:
                page[number] = wanted
        total += rows
    return Rows(total, list(source.rows(page, trace=False)))


def row_of(actor: Actor, backtest: Backtest, key: str) -> ComparedRow:
    """The row with that key, with both traces."""
    source = finished_source(actor, backtest)
    if parts := _KEY.fullmatch(key):
        number, at = map(int, parts.groups())
        notes = backtest.parts.filter(number=number).values_list("notes", flat=True).first()
        if notes and at < len(expanded(notes, Notes).taken):
            for row in source.rows({number: [at]}, trace=True):
                return row
    raise NotFound("This back-test has no such row.")


def finished_source(actor: Actor, backtest: Backtest) -> RowSource:
    """Where its rows come from. It must have finished, and the actor may read them."""
    require_rows(actor, backtest)
    if not backtest.is_finished:
        message = f"This back-test is {backtest.status}, so it has no rows to show."
        raise Conflict(message, code="unfinished")
    return source_of(backtest)


def _folded_again(source: RowSource, number: int, which: Which) -> list[int]:
    return source.fold(number).notes.places(which)


def _in_the_bar(figures: Figures, which: Which) -> int | None:
    """How many of a part's rows are, or None if its histogram cannot tell."""
    if which.sum is None or which.low is None or which.high is None:
        return None
    own = figures if which.split is None else figures.splits.get(which.split, Figures())
    histogram = own.sums.get(which.sum, Sum()).histogram
    low, high = (each.scaleb(-histogram.power, EXACT) for each in (which.low, which.high))
    bins = histogram.before if which.side == "before" else histogram.after
    met = {at: rows for at, rows in bins if low < at + 1 and at < high}
    asks_no_more = which == Which(
        split=which.split, sum=which.sum, side=which.side, low=which.low, high=which.high
    )
    is_exact = asks_no_more and all(low <= at and at + 1 <= high for at in met)
    return sum(met.values()) if is_exact or not met else None
