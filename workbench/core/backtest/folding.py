"""Executes the rows of a file under both versions."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from workbench.core.backtest.comparing import (
    Comparer,
    Departs,
    Ending,
    Replayed,
    cannot_tell,
    departed,
)
from workbench.core.backtest.masking import Masking
from workbench.core.backtest.mocked import Mocked, unanswered
from workbench.core.backtest.question import Question
from workbench.core.backtest.tally import Folded, Tally
from workbench.core.backtest.unseen import unseen_changes
from workbench.core.collector import uncollected
from workbench.core.datasets.reading import RowReader
from workbench.core.datasets.records import BadRow, Layout, Piece, Row
from workbench.core.faults import BadValue
from workbench.core.language.keys import descend, overlap, read, segments, write
from workbench.core.language.values import Context, Value, ValueType, show
from workbench.core.model.effects import Halt
from workbench.core.model.observation import Observation, State
from workbench.core.model.project import ParsedProject
from workbench.core.rules.compiler import has_effects
from workbench.core.rules.engine import Clock, compiled

AnyRow = Row | BadRow
UNREADABLE = "(unreadable)"  # what is counted in place of such a cell of a carried column
_SAME, _DIFFERENT = Ending.SAME, Ending.DIFFERENT


class Detail(NamedTuple):
    """A row under both versions, with its secrets masked. `at` is its place in its piece."""

    at: int
    row: AnyRow
    replayed: Replayed


class _Version:
    def __init__(
        self, question: Question, project: ParsedProject, layout: Layout, settings: Context
    ) -> None:
        self.project, self._question, self._settings = project, question, settings
        ruleset = project.rulesets[question.ruleset]
        self._compiled = compiled(project, ruleset)
        self._clock = None if has_effects(project, ruleset) else Clock(question.as_of)
        if settings:  # what is set needs no column
            inputs = {
                key: replace(field, required=False) if key in settings else field
                for key, field in ruleset.inputs.items()
            }
            varied = {ruleset.name: replace(ruleset, inputs=inputs)}
            project = project.varied(automations={**project.automations, **varied})
        self.reader = RowReader(layout, project, ruleset.name)
        self.reader.missing = tuple(key for key in self.reader.missing if key not in settings)

    def execute(self, row: AnyRow, original: Observation | None = None) -> Observation:
        """Raises Halt."""
        if isinstance(row, BadRow):
            return _refusal(row.cause)
        given = row.input
        if self._settings:
            given = dict(given)
            try:
                for key, value in self._settings.items():
                    write(given, key, value)
            except BadValue as fault:
                return _refusal(f"The input {fault}.")
        if self._clock:
            return self._compiled.execute(given, Clock(row.as_of) if row.as_of else self._clock, 0)
        moment = row.as_of or self._question.as_of
        effects = Mocked(self.project, self._question, given, moment, original)
        return self._compiled.execute(given, effects, 0)


class Backtest:
    """Executes one dataset's rows under two versions of a rule set, and compares them.

    Raises ProblemsError if its columns do not suit both versions.
    """

    def __init__(
        self, question: Question, before: ParsedProject, after: ParsedProject, layout: Layout
    ) -> None:
        self.question = question
        self._before = _Version(question, before, layout, {})
        self._after = _Version(question, after, layout, question.settings)
        self.reader = self._after.reader
        self._masking = Masking(question, before, after)
        self._split = self._column(question.split) if question.split else None
        carried = {key: self._column(key) for key in question.counted if self._is_carried(key)}
        self._carried = {key: column for key, column in carried.items() if column}
        own = (key for key in question.counted if key not in self._carried)
        self._comparer = Comparer(question.compared, own, question.settings)

    @property
    def warnings(self) -> list[str]:
        """What whoever is shown the figures must be told with them."""
        old, new = self._before, self._after
        dropped = (key for at, key in old.reader.inputs.items() if at not in new.reader.inputs)
        has_clocks = new.reader.has_clocks
        unseen = unseen_changes(self.question, old.project, new.project, has_clocks, dropped)
        return list(dict.fromkeys([*old.reader.warnings, *new.reader.warnings, *unseen]))

    def fold(self, piece: Piece) -> Folded:
        """Raises ProblemsError if there are too many values to count by."""
        return self.fold_in_detail(piece, 0)[0]

    @uncollected()
    def fold_in_detail(self, piece: Piece, most: int) -> tuple[Folded, list[Detail]]:
        """Also gives that many of the different rows, and of those that it cannot tell."""
        tally, details = Tally(self.question), list[Detail]()
        room = dict.fromkeys((_DIFFERENT, Ending.CANNOT_TELL), most)
        differ, masking, carried = self._comparer.differ, self._masking, Context()
        is_split, hides = self.question.split is not None, masking.reaches_figures
        is_unvaried = not self.question.settings
        for at, (old, new) in enumerate(self._before.reader.read_with(self.reader, piece)):
            before, after, unknown = self._execute(old, new)
            split = None
            if is_split and (type(old) is Row or type(new) is Row):
                split = tally.label(self._split_value(old, new, before))
            if before and after:
                ending = _DIFFERENT if differ(before, after, is_unvaried and old is new) else _SAME
                if self._carried:
                    carried = {key: column(new) for key, column in self._carried.items()}
                sides = masking.sides(before, after) if hides else (before, after)
                tally.add(new.line, ending, *sides, carried, split)
                if ending is _SAME or not room[ending]:
                    continue
                replayed = self._masked(new, self._comparer.compare(before, after))
            else:
                assert unknown
                replayed = self._masked(new, unknown)
                tally.add_unknown(new.line, replayed.ending, replayed.reason, split)
            if room[replayed.ending]:
                room[replayed.ending] -= 1
                details.append(Detail(at, new, replayed))
        return tally.part(), details

    def cells_of(self, row: AnyRow) -> list[Value]:
        """One under each of the dataset's headings, with secrets masked."""
        return self._masking.cells(self._keys, self.reader.own(row))

    def id_of(self, row: AnyRow) -> str:
        """Masked, if it is a secret too."""
        return self._masked(row, cannot_tell(row.id)).reason

    def details(self, piece: Piece, places: Iterable[int], trace: bool) -> Iterator[Detail]:
        """The rows at those places, the same ones too, for one reading of the piece."""
        rows = list(self._before.reader.read_with(self.reader, piece))
        for at in places:
            old, new = rows[at]
            before, after, unknown = self._execute(old, new)
            found = self._comparer.compare(before, after) if before and after else unknown
            assert found
            yield Detail(
                at, new, self._masked(new, self._masking.traced(found) if trace else found)
            )

    def _execute(
        self, old: AnyRow, new: AnyRow
    ) -> tuple[Observation | None, Observation | None, Replayed | None]:
        """Both executions or, if there are not two to compare, what is known in their place."""
        before = None
        try:
            before = self._before.execute(old)
            after = self._after.execute(new, before)
        except Departs as departure:
            assert before
            return before, None, departed(before, departure)
        except Halt as halt:
            sides = (before, halt.observed) if before else (halt.observed, None)
            found = cannot_tell(_needs_answer(halt, "new" if before else "old"))
            return before, None, replace(found, before=sides[0], after=sides[1])
        if after.errors and _is_refusal(after) and _is_refusal(before):
            found = cannot_tell(" ".join(before.errors))
            return before, None, replace(found, before=before, after=after)
        return before, after, None

    def _masked(self, row: AnyRow, replayed: Replayed) -> Replayed:
        if not self._masking:
            return replayed
        return self._masking.replayed(replayed, dict(zip(self._keys, row.cells, strict=True)))

    @property
    def _keys(self) -> list[str]:
        """Of each column: the input that it is, or else its heading."""
        inputs = self._before.reader.inputs | self.reader.inputs
        return [inputs.get(at, heading) for at, heading in enumerate(self.reader.layout.headings)]

    def _is_carried(self, key: str) -> bool:
        """Whether only the dataset can give it to both sides: a rule's own key always wins."""
        versions = self._before, self._after
        reaches = [each.project.reach(self.question.ruleset) for each in versions]
        supplied = (k for r in reaches for k in (*r.writes, *r.outputs, *r.results, *r.awaited))
        return not any(overlap(key, k) for k in (*supplied, *self.question.settings)) and not all(
            any(overlap(key, k) for k in each.reader.inputs.values()) for each in versions
        )

    def _column(self, key: str) -> Callable[[AnyRow], Value] | None:
        """Gives the value in the column of that name, or inside the column that holds it."""
        path, kind = segments(key), ValueType.NUMBER if key in self.question.sums else None
        for end in range(len(path), 0, -1):
            heading = ".".join(path[:end])
            if column := self.reader.column(heading, kind if heading == key else None):
                return partial(_cell, column, path[end:])
        return None

    def _split_value(self, old: AnyRow, new: AnyRow, before: Observation | None) -> Value:
        key = self.question.split or ""
        if self._split:
            return self._split(new)
        for row in new, old:
            if isinstance(row, Row) and (value := read(row.input, key)) is not None:
                return value
        if before and self._masking.reaches_figures:
            before, _ = self._masking.sides(before, before)
        return read(before.context, key) if before else None


def _cell(column: Callable[[AnyRow], Value], inside: tuple[str, ...], row: AnyRow) -> Value:
    try:
        return descend(column(row), inside)
    except BadValue:
        return UNREADABLE


def _refusal(cause: str) -> Observation:
    return Observation(State.FAILED, {}, errors=[cause])


def _is_refusal(seen: Observation) -> bool:
    """Whether the row was turned away before any rule, by its reader or by the rule set."""
    if not seen.errors or seen.rules:
        return False
    return seen.as_of is None or seen.errors[0].startswith("The input ")


def _needs_answer(halt: Halt, version: str) -> str:
    cause, mock = unanswered(halt)
    remedy = f" Give one, such as {show(mock)}." if mock else ""
    return f"The {version} version needs an answer. {cause}{remedy}"
