"""What is kept of a piece's rows, so that each figure leads to them. It holds no inputs."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Literal

from workbench.core.backtest.comparing import Ending
from workbench.core.language.conditions import Record


class Course(Record, frozen=True, omit_defaults=True):
    """How a row went, which many rows have in common. `before`, `after` and `split` are labels.
    `gained` are the rules that matched only after, and `lost` those that did only before."""

    ending: Ending
    before: str | None = None
    after: str | None = None
    split: str | None = None
    gained: tuple[str, ...] = ()
    lost: tuple[str, ...] = ()
    failed: tuple[bool, bool] = (False, False)
    is_unfinished: bool = False

    @property
    def is_counted(self) -> bool:
        """Whether it is in the matrix, the sums and the rules."""
        return self.ending is not Ending.CANNOT_TELL and not self.is_unfinished


class Note(Record, frozen=True):
    """One row. `at` is its place in its piece, from 0."""

    at: int
    line: int
    course: Course
    amounts: dict[str, tuple[Decimal | None, Decimal | None]]
    cause: str


class Which(Record, frozen=True, omit_defaults=True):
    """The rows behind a figure: those that meet all that is given.

    `sum` alone means that the key's value changed. With a `side` it means that the value on that
    side is in the bar from `low` to `high` or, with no bar, that it is missing.
    """

    ending: Ending | None = None
    before: str | None = None
    after: str | None = None
    split: str | None = None
    rule: str | None = None  # it matched on one side only
    failed: Literal["before", "after"] | None = None
    unfinished: bool = False
    sum: str | None = None
    side: Literal["before", "after"] | None = None
    low: Decimal | None = None
    high: Decimal | None = None

    def admits(self, course: Course) -> bool:
        return (
            self.ending in (None, course.ending)
            and self.before in (None, course.before)
            and self.after in (None, course.after)
            and self.split in (None, course.split)
            and self.rule in (None, *course.gained, *course.lost)
            and (self.failed is None or course.failed[self.failed == "after"])
            and (course.is_unfinished or not self.unfinished)
            and (course.is_counted or self.sum is None)
        )

    def admits_amounts(self, before: Decimal | None, after: Decimal | None) -> bool:
        if self.side is None:
            return before != after
        amount = before if self.side == "before" else after
        if self.low is None or self.high is None:
            return amount is None
        return amount is not None and self.low <= amount < self.high


class Notes(Record, frozen=True, omit_defaults=True):
    """How each row of one piece went.

    By column, since that is small and quick to store. Each list has an item for each row.
    """

    courses: list[Course] = []
    taken: list[int] = []  # places in `courses`
    lines: list[int] = []
    amounts: dict[str, tuple[list[str], list[str]]] = {}  # empty text for no number
    causes: dict[str, str] = {}  # by place

    def places(self, which: Which) -> list[int]:
        """Of the rows behind a figure, in their order."""
        wanted = {at for at, course in enumerate(self.courses) if which.admits(course)}
        found = [at for at, taken in enumerate(self.taken) if taken in wanted] if wanted else []
        if (key := which.sum) is None:
            return found
        if key not in self.amounts:
            return []
        return [at for at in found if which.admits_amounts(*self._amounts(key, at))]

    def select(self, which: Which) -> Iterator[Note]:
        return map(self.note, self.places(which))

    def note(self, at: int) -> Note:
        amounts = {key: self._amounts(key, at) for key in self.amounts}
        course = self.courses[self.taken[at]]
        return Note(at, self.lines[at], course, amounts, self.causes.get(str(at), ""))

    def _amounts(self, key: str, at: int) -> tuple[Decimal | None, Decimal | None]:
        before, after = (Decimal(side[at]) if side[at] else None for side in self.amounts[key])
        return before, after
