"""What a back-test counts. The figures of pieces add up to those of the whole, in any order."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import TypeVar

from msgspec.structs import astuple

from workbench.core.backtest.histograms import Histogram, merge_histograms, plain, total_of
from workbench.core.backtest.labels import label_order, value_of
from workbench.core.backtest.question import Question
from workbench.core.language.conditions import Record
from workbench.core.language.values import Value
from workbench.core.testing.varying import refusal

T = TypeVar("T")
MOST_BY, MOST_SPLITS = 100, 250


class Sum(Record, frozen=True):
    """One key's total under each version.

    A row is `missing` on the side where its value is null or no number.
    """

    before: Decimal = Decimal(0)
    after: Decimal = Decimal(0)
    missing_before: int = 0
    missing_after: int = 0
    histogram: Histogram = Histogram()

    @property
    def change(self) -> Decimal:
        return total_of([self.after, self.before.copy_negate()])


class Matches(Record, frozen=True):
    """The rows on which a rule matched. `gained` are those on which it did only after."""

    before: int
    after: int
    gained: int

    @property
    def lost(self) -> int:
        return self.before + self.gained - self.after

    @property
    def moved(self) -> int:
        return self.gained + self.lost


class Figures(Record, frozen=True, omit_defaults=True):
    """The counts and sums of a back-test, or of some of its rows.

    `unfinished` are the different rows on which the new version stopped at a call that the
    original never made. They, and those under `cannot_tell`, are in none of the figures below.
    """

    same: int = 0
    different: int = 0
    cannot_tell: int = 0
    unfinished: int = 0
    failed_before: int = 0
    failed_after: int = 0
    transitions: dict[str, dict[str, int]] = {}  # by the label before, then the label after
    sums: dict[str, Sum] = {}
    rules: dict[str, Matches] = {}
    splits: "dict[str, Figures]" = {}  # by label; a row that could not be read is in none

    @property
    def total(self) -> int:
        return self.same + self.different + self.cannot_tell

    @property
    def labels(self) -> list[str]:
        """Of the rows of the matrix, and of its columns."""
        afters = (label for row in self.transitions.values() for label in row)
        return sorted({*self.transitions, *afters}, key=label_order)

    def by_movement(self) -> list[tuple[str, Matches]]:
        return sorted(self.rules.items(), key=lambda each: (-each[1].moved, each[0]))

    def by_split(self) -> "list[tuple[str, Figures]]":
        return sorted(self.splits.items(), key=lambda each: label_order(each[0]))


def merge(parts: Iterable[Figures]) -> Figures:
    """Raises ProblemsError if there are too many values to count by."""
    parts = list(parts)
    merged = Figures(
        same=sum(p.same for p in parts),
        different=sum(p.different for p in parts),
        cannot_tell=sum(p.cannot_tell for p in parts),
        unfinished=sum(p.unfinished for p in parts),
        failed_before=sum(p.failed_before for p in parts),
        failed_after=sum(p.failed_after for p in parts),
        transitions=_each((p.transitions for p in parts), _added),
        sums=_each((p.sums for p in parts), _merged_sum),
        rules=_each((p.rules for p in parts), _merged_matches),
        splits=_each((p.splits for p in parts), merge),
    )
    afters = (label for row in merged.transitions.values() for label in row)
    require_few(len({*merged.transitions, *afters}), len(merged.splits))
    return merged


def require_few(by: int, splits: int) -> None:
    for verb, found, most in ("count by", by, MOST_BY), ("split by", splits, MOST_SPLITS):
        if found > most:
            raise refusal(
                f"The key to {verb} has more than {most} different values. Choose one with fewer, "
                "such as a decision or a band."
            )


def report(question: Question, figures: Figures) -> dict[str, Value]:
    """The public JSON."""
    asked = {"by": question.by, "compared": question.compared, "asOf": question.as_of}
    splits = [{"value": value_of(k), **_counted(question, f)} for k, f in figures.by_split()]
    split = {"split": question.split, "splits": splits} if question.split else {}
    return _counted(question, figures) | asked | split


def _counted(question: Question, figures: Figures) -> dict[str, Value]:
    labels, cells = figures.labels, figures.transitions
    return {
        "total": figures.total,
        "same": figures.same,
        "different": figures.different,
        "cannotTell": figures.cannot_tell,
        "transitions": [
            {"before": value_of(before), "after": value_of(after), "count": cells[before][after]}
            for before in labels
            for after in labels
            if after in cells.get(before, ())
        ],
        "sums": {
            key: {"before": plain(each.before), "after": plain(each.after)}
            for key, each in sums_of(question, figures)
        },
        "rules": [
            {"name": name, "before": each.before, "after": each.after}
            for name, each in figures.by_movement()
        ],
        "moved": [
            {"name": name, "gained": each.gained, "lost": each.lost}
            for name, each in figures.by_movement()
            if each.moved
        ],
        "notSummed": {
            key: {"before": each.missing_before, "after": each.missing_after}
            for key, each in sums_of(question, figures)
        },
        "histograms": {key: each.histogram.bars() for key, each in sums_of(question, figures)},
        "failed": {"before": figures.failed_before, "after": figures.failed_after},
        "unfinished": figures.unfinished,
    }


def sums_of(question: Question, figures: Figures) -> list[tuple[str, Sum]]:
    return [(key, figures.sums.get(key, Sum())) for key in question.sums]


def _each(parts: Iterable[Mapping[str, T]], add: Callable[[list[T]], T]) -> dict[str, T]:
    found: dict[str, list[T]] = defaultdict(list)
    for part in parts:
        for key, item in part.items():
            found[key].append(item)
    return {key: items[0] if len(items) == 1 else add(items) for key, items in found.items()}


def _added(rows: Sequence[dict[str, int]]) -> dict[str, int]:
    return dict(sum(map(Counter, rows), Counter[str]()))


def _merged_matches(parts: Sequence[Matches]) -> Matches:
    return Matches(*map(sum, zip(*map(astuple, parts), strict=True)))


def _merged_sum(parts: Sequence[Sum]) -> Sum:
    return Sum(
        total_of(each.before for each in parts),
        total_of(each.after for each in parts),
        sum(each.missing_before for each in parts),
        sum(each.missing_after for each in parts),
        merge_histograms([each.histogram for each in parts]),
    )
