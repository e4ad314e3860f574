"""A back-test's figures, arranged for reading. Each knows the address of its rows."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

import msgspec
from msgspec.structs import replace

from workbench.backtest_figures.wording import aligned, amount, share
from workbench.core.backtest.comparing import Ending
from workbench.core.backtest.figures import Figures, Sum, sums_of
from workbench.core.backtest.labels import text_of
from workbench.core.backtest.notes import Which
from workbench.core.backtest.question import Question

# With more values than this a matrix is mostly empty, so its cells are listed.
WIDEST_MATRIX = 8
_SHADES = 3
_TICKS = 4
_PLOT_HEIGHT, _CUT = 96, 108
# A bar this many times the next, as that of zero often is, would flatten all the others.
_TOWERING = 4


class Figure(msgspec.Struct, frozen=True):
    """A number as it is written, and where its rows are. `look` is a class of the stylesheet."""

    text: str
    url: str = ""
    look: str = ""
    title: str = ""


class TableLine(msgspec.Struct, frozen=True):
    """A line of a table."""

    name: Figure
    cells: list[Figure]


class Rectangle(msgspec.Struct, frozen=True):
    """A part of a chart. `x` and `width` are percentages, and the others pixels."""

    x: str
    width: str
    figure: Figure
    y: int = 0
    height: int = 0


class Chart(msgspec.Struct, frozen=True):
    key: str
    columns: list[Rectangle]
    ticks: list[tuple[str, str]]
    tallest: int
    lines: list[TableLine]
    # The line of a bar that is drawn shorter than it is.
    cut: TableLine | None


def query_of(which: Which) -> str:
    return urlencode(msgspec.to_builtins(which))


class Arranged:
    """The tables and charts of `figures`. With no `rows_at`, nothing in them is a link.

    `within` is the label of the split that they are the figures of.
    """

    def __init__(
        self, question: Question, figures: Figures, rows_at: str = "", within: str | None = None
    ) -> None:
        self.question, self.figures = question, figures
        self._rows_at, self._within = rows_at, Which(split=within)

    def endings(self) -> list[Figure]:
        found = self.figures
        return [
            self._count(found.different, "accent", "different", ending=Ending.DIFFERENT),
            self._count(found.cannot_tell, "warn", "cannot be told", ending=Ending.CANNOT_TELL),
            self._count(found.same, "quiet", "the same", ending=Ending.SAME),
        ]

    def meter(self) -> Iterator[Rectangle]:
        found = self.figures
        counts = (found.different, found.cannot_tell, found.same)
        # One row among a million must still show.
        widths = [max(100 * each / found.total, 0.8) if each else 0 for each in counts]
        left, scale = 0.0, 100 / (sum(widths) or 100)
        for figure, width in zip(self.endings(), widths, strict=True):
            yield Rectangle(f"{left:.2f}%", f"{width * scale:.2f}%", figure)
            left += width * scale

    def caveats(self) -> list[Figure]:
        """What the tables leave out, or would hide."""
        found = self.figures
        stopped = "stopped at a call that the original never made, and are in no table below"
        every = [
            self._count(found.unfinished, title=stopped, unfinished=True),
            self._count(found.failed_before, title="ended with an error before", failed="before"),
            self._count(found.failed_after, title="end with an error after", failed="after"),
        ]
        return [each for each in every if each.look != "none"]

    def labels(self) -> list[str]:
        return [text_of(each) for each in self.figures.labels]

    def matrix(self) -> list[TableLine]:
        labels = self.figures.labels
        if len(labels) > WIDEST_MATRIX:
            return []
        most = self._most_moved()
        return [
            TableLine(
                Figure(text_of(before)), [self._cell(before, after, most) for after in labels]
            )
            for before in labels
        ]

    def transitions(self) -> list[TableLine]:
        """The matrix's cells that have rows: those that moved first, and the fullest first."""
        cells, most = self.figures.transitions, self._most_moved()
        pairs = [(before, after) for before, row in cells.items() for after in row]
        pairs.sort(key=lambda pair: (pair[0] == pair[1], -cells[pair[0]][pair[1]], pair))
        return [
            TableLine(
                Figure(text_of(before)), [Figure(text_of(after)), self._cell(before, after, most)]
            )
            for before, after in pairs
        ]

    def unmoved(self) -> int:
        """The different rows that the matrix has on its diagonal."""
        found = self.figures
        moved = (
            n for was, row in found.transitions.items() for now, n in row.items() if was != now
        )
        return max(found.different - found.unfinished - sum(moved), 0)

    def sums(self) -> list[TableLine]:
        return [
            TableLine(
                Figure(key),
                [*map(Figure, aligned(each.before, each.after)), self._change(key, each)],
            )
            for key, each in sums_of(self.question, self.figures)
        ]

    def not_summed(self) -> list[Figure]:
        return [
            self._count(count, title=f"{verb} no number for {key} {side}", sum=key, side=side)
            for key, each in sums_of(self.question, self.figures)
            for verb, side, count in (
                ("had", "before", each.missing_before),
                ("have", "after", each.missing_after),
            )
            if count
        ]

    def charts(self) -> list[Chart]:
        sums = sums_of(self.question, self.figures)
        return [chart for key, each in sums if (chart := self._chart(key, each))]

    def rules(self) -> list[TableLine]:
        return [
            TableLine(
                Figure(name, self._url(rule=name)),
                [
                    Figure(f"{each.before:,}"),
                    Figure(f"{each.after:,}"),
                    Figure(_moved(each.gained, each.lost), self._url(rule=name), "moved"),
                ],
            )
            for name, each in self.figures.by_movement()
            if each.moved
        ]

    def splits(self) -> Iterator[TableLine]:
        for label, found in self.figures.by_split():
            part = Arranged(self.question, found, self._rows_at, label)
            different, unknown, _ = part.endings()
            cells = [part._count(found.total), different]
            cells.append(Figure(share(found.different, found.total)))
            cells += [unknown] if self.figures.cannot_tell else []
            cells += [line.cells[-1] for line in part.sums()]
            yield TableLine(Figure(text_of(label)), [replace(each, title="") for each in cells])

    def parts(self) -> "list[tuple[str, Arranged]]":
        """The splits in which something changed, each with its own figures."""
        return [
            (text_of(label), Arranged(self.question, found, self._rows_at, label))
            for label, found in self.figures.by_split()
            if found.different
        ]

    def _url(self, **which: Any) -> str:
        return self._rows_at and f"{self._rows_at}?{query_of(replace(self._within, **which))}"

    def _count(self, count: int, look: str = "", title: str = "", **which: Any) -> Figure:
        if not count:
            return Figure("0", "", "none", title)
        return Figure(f"{count:,}", self._url(**which), look, title)

    def _most_moved(self) -> int:
        rows = self.figures.transitions.items()
        return max((n for was, row in rows for now, n in row.items() if was != now), default=1)

    def _cell(self, before: str, after: str, most: int) -> Figure:
        count = self.figures.transitions.get(before, {}).get(after, 0)
        look = "kept" if before == after else f"shade-{-(-_SHADES * count // most)}"
        return self._count(count, look, before=before, after=after)

    def _change(self, key: str, found: Sum) -> Figure:
        """Rows may have moved although their sum has not, so it leads to them even then."""
        url = self._url(sum=key) if self.figures.different else ""
        if not found.change:
            return Figure("0", url, "none")
        sign = "+" if found.change > 0 else ""
        part = share(found.change, found.before) if found.before else ""
        return Figure(sign + amount(found.change), url, "moved", part)

    def _chart(self, key: str, found: Sum) -> Chart | None:
        if not (bars := found.histogram.bars()):
            return None
        heights, slot = [max(each.before, each.after) for each in bars], 100 / len(bars)
        tallest, *lower = sorted(filter(None, heights), reverse=True)
        cut = heights.index(tallest) if len(lower) > 1 and tallest > _TOWERING * lower[0] else None
        tallest = tallest if cut is None else lower[0]
        columns, lines = [], []
        for at, bar in enumerate(bars):
            span, cells = f"{amount(bar.low)} to under {amount(bar.high)}", []
            for side, count, left in ("before", bar.before, 0.1), ("after", bar.after, 0.5):
                cell = self._count(count, sum=key, side=side, low=bar.low, high=bar.high)
                cells.append(cell)
                if height := -(-_PLOT_HEIGHT * count // tallest):
                    look, height = (side, height) if count <= tallest else (f"{side} cut", _CUT)
                    drawn = replace(cell, look=look, title=f"{span}: {cell.text} {side}")
                    x, width = f"{(at + left) * slot:.2f}%", f"{0.4 * slot:.2f}%"
                    columns.append(Rectangle(x, width, drawn, _PLOT_HEIGHT - height, height))
            lines.append(TableLine(Figure(span), cells))
        every = -(-len(bars) // _TICKS)
        marked = range(0, max(len(bars) - every // 2, 1), every)
        ticks = [(f"{at * slot:.2f}%", amount(bars[at].low)) for at in marked]
        return Chart(key, columns, ticks, tallest, lines, None if cut is None else lines[cut])


def _moved(gained: int, lost: int) -> str:
    return " ".join(f"{sign}{count:,}" for sign, count in (("+", gained), ("−", lost)) if count)
