"""Counts the rows of one piece as they go by, and keeps none of them."""

from collections import Counter
from decimal import Decimal
from itertools import chain

from msgspec.structs import replace

from workbench.core.backtest.comparing import Ending
from workbench.core.backtest.figures import Figures, Matches, Sum, merge, require_few
from workbench.core.backtest.histograms import histogram_of, total_of
from workbench.core.backtest.labels import label_of
from workbench.core.backtest.notes import Course, Notes
from workbench.core.backtest.question import Question
from workbench.core.language.conditions import Record
from workbench.core.language.keys import reader
from workbench.core.language.values import Context, Value
from workbench.core.model.observation import Observation

_LONGEST_CAUSE = 500
_NO_RULES: tuple[str, ...] = ()
Amounts = list[Decimal | None]


class Folded(Record, frozen=True):
    """What comes of one piece."""

    figures: Figures
    notes: Notes


def decided(seen: Observation) -> Context:
    """What a failed execution had written so far is no decision, and no money changes hands."""
    return {} if seen.errors else seen.context


class Tally:
    """Adds up one piece's rows to its figures and its notes."""

    def __init__(self, question: Question) -> None:
        self._question = question
        self._by = reader(question.by) if question.by else None
        self._sums = [(key, reader(key), Amounts(), Amounts()) for key in question.sums]
        self._labels: dict[str, str] = {}
        self._courses: dict[tuple[Value, ...], int] = {}  # the fields of each, and its place
        self._taken: list[int] = []
        self._lines: list[int] = []
        self._rules: list[list[str]] = []  # those that matched before
        self._causes: dict[int, str] = {}

    def add(
        self,
        line: int,
        ending: Ending,
        before: Observation,
        after: Observation,
        carried: Context,
        split: str | None,
    ) -> None:
        """A row on which both versions came to an end. `carried` has what its columns give both."""
        was, now = decided(before), decided(after)
        old = new = None
        if by := self._by:
            if carried and self._question.by in carried:
                old = new = self.label(carried[self._question.by])
            else:
                old, new = self.label(by(was)), self.label(by(now))
        for key, amount, befores, afters in self._sums:
            a, b = (carried[key], carried[key]) if key in carried else (amount(was), amount(now))
            befores.append(a if type(a) is Decimal else None)
            afters.append(b if type(b) is Decimal else None)
        gained = lost = _NO_RULES
        if before.rules != after.rules:
            gained, lost = _only(after.rules, before.rules), _only(before.rules, after.rules)
        failed = bool(before.errors), bool(after.errors)
        course = ending, old, new, split, gained, lost, failed
        self._taken.append(self._courses.setdefault(course, len(self._courses)))
        self._lines.append(line)
        self._rules.append(before.rules)

    def add_unknown(self, line: int, ending: Ending, cause: str, split: str | None) -> None:
        """A row on which one of them did not."""
        course = ending, None, None, split, (), (), (False, False), ending is Ending.DIFFERENT
        cut = cause if len(cause) <= _LONGEST_CAUSE else f"{cause[:_LONGEST_CAUSE]}…"
        self._causes[len(self._taken)] = cut
        self._taken.append(self._courses.setdefault(course, len(self._courses)))
        self._lines.append(line)
        self._rules.append([])
        for _, _, befores, afters in self._sums:
            befores.append(None)
            afters.append(None)

    def label(self, value: Value) -> str:
        if type(value) is not str:
            return label_of(value)
        if value not in self._labels:
            self._labels[value] = label_of(value)
        return self._labels[value]

    def part(self) -> Folded:
        """Raises ProblemsError if there are too many values to count by."""
        courses = [Course(*each) for each in self._courses]
        groups: dict[str | None, list[int]] = {each.split: [] for each in courses}
        require_few(0, len(groups.keys() - {None}))
        for at, taken in enumerate(self._taken):
            groups[courses[taken].split].append(at)
        found = {label: self._figures(courses, places) for label, places in groups.items()}
        splits = {label: each for label, each in found.items() if label is not None}
        amounts = {key: (_texts(before), _texts(after)) for key, _, before, after in self._sums}
        causes = {str(at): cause for at, cause in self._causes.items()}
        notes = Notes(courses, self._taken, self._lines, amounts, causes)
        return Folded(replace(merge(found.values()), splits=splits), notes)

    def _figures(self, courses: list[Course], places: list[int]) -> Figures:
        taken = [
            (courses[at], n) for at, n in Counter(map(self._taken.__getitem__, places)).items()
        ]
        endings, gained, lost = Counter[Ending](), Counter[str](), Counter[str]()
        transitions: dict[str, dict[str, int]] = {}
        for course, count in taken:
            endings[course.ending] += count
            gained.update(dict.fromkeys(course.gained, count))
            lost.update(dict.fromkeys(course.lost, count))
            if course.before is not None and course.after is not None:
                row = transitions.setdefault(course.before, {})
                row[course.after] = row.get(course.after, 0) + count
        matched = Counter(chain.from_iterable(set(self._rules[at]) for at in places))
        counted = [at for at in places if at not in self._causes]
        return Figures(
            endings[Ending.SAME],
            endings[Ending.DIFFERENT],
            endings[Ending.CANNOT_TELL],
            sum(count for course, count in taken if course.is_unfinished),
            sum(count for course, count in taken if course.failed[0]),
            sum(count for course, count in taken if course.failed[1]),
            transitions,
            {key: _sum(before, after, counted) for key, _, before, after in self._sums},
            {
                name: Matches(
                    matched[name], matched[name] + gained[name] - lost[name], gained[name]
                )
                for name in (*matched, *gained)
            },
        )


def _only(these: list[str], others: list[str]) -> tuple[str, ...]:
    return tuple(sorted(set(these).difference(others)))


def _texts(amounts: Amounts) -> list[str]:
    return ["" if each is None else str(each) for each in amounts]


def _sum(befores: Amounts, afters: Amounts, places: list[int]) -> Sum:
    before, after = (
        [each for at in places if (each := side[at]) is not None] for side in (befores, afters)
    )
    missing = len(places) - len(before), len(places) - len(after)
    return Sum(total_of(before), total_of(after), *missing, histogram_of(before, after))
