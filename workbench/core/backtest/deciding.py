"""Executes the rows of a file under one version, for what each is decided."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from workbench.core.backtest.comparing import Ending, Replayed
from workbench.core.backtest.masking import Masking
from workbench.core.backtest.mocked import Mocked, unanswered
from workbench.core.backtest.question import Question
from workbench.core.datasets.reading import RowReader
from workbench.core.datasets.records import BadRow, Layout, Piece, Row
from workbench.core.datasets.wanted import results_of
from workbench.core.datasets.writing import distinct
from workbench.core.language.keys import reader
from workbench.core.language.values import Value, show
from workbench.core.model.cases import Mock
from workbench.core.model.effects import Halt
from workbench.core.model.observation import Observation, State
from workbench.core.model.project import ParsedProject
from workbench.core.rules.compiler import has_effects
from workbench.core.rules.engine import Clock, compiled

CANNOT_TELL = Ending.CANNOT_TELL.value


class DecidedRow(NamedTuple):
    """A row and what came of it, with secrets masked in all but the row."""

    row: Row | BadRow
    state: str  # of its execution, or `CANNOT_TELL`
    observed: Observation


class Decider:
    """Executes one dataset's rows under one version of a rule set.

    Raises ProblemsError if its columns do not suit the rule set.
    """

    def __init__(
        self,
        project: ParsedProject,
        name: str,
        layout: Layout,
        as_of: datetime,
        mocks: tuple[Mock, ...] = (),
    ) -> None:
        self._project, ruleset = project, project.rulesets[name]
        self._question = Question(name, as_of, compared=tuple(ruleset.outputs), mocks=mocks)
        self._reader = RowReader(layout, project, name)
        self.warnings = self._reader.warnings
        self._compiled = compiled(project, ruleset)
        self._has_effects = has_effects(project, ruleset)
        self._masking = Masking(self._question, project, project)
        self._keys = [self._reader.inputs.get(*each) for each in enumerate(layout.headings)]
        results = results_of(project, ruleset)
        self._results = list(map(reader, results))
        added = ("lifecycleState", *results, "rules", "errors", "warnings")
        own = (f"{each} (given)" if each in added else each for each in layout.headings)
        self.headings = distinct((*own, *added))

    def decide(self, piece: Piece) -> Iterator[DecidedRow]:
        for row in self._reader.read(piece):
            state, observed = self._execute(row)
            if self._masking:
                cells = dict(zip(self._keys, row.cells, strict=True))
                found = self._masking.replayed(Replayed(Ending.SAME, after=observed), cells)
                observed = found.after or observed
            yield DecidedRow(row, state, observed)

    def values_of(self, decided: DecidedRow) -> list[Value]:
        """One under each heading. What a failed execution had written so far is no decision."""
        row, state, seen = decided
        own = self._reader.own(row)
        context = {} if seen.errors else seen.context
        return [
            *(self._masking.cells(self._keys, own) if self._masking else own),
            state,
            *[read(context) for read in self._results],
            ", ".join(seen.rules),
            " ".join(seen.errors),
            " ".join(seen.warnings),
        ]

    def _execute(self, row: Row | BadRow) -> tuple[str, Observation]:
        if isinstance(row, BadRow):
            return _untold([row.cause])
        moment = row.as_of or self._question.as_of
        effects: Any = Clock(moment)
        if self._has_effects:
            effects = Mocked(self._project, self._question, row.input, moment)
        try:
            seen = self._compiled.execute(row.input, effects, 0)
        except Halt as halt:
            cause, mock = unanswered(halt)
            remedy = f" Give it with --mock '{show(mock)}'" if mock else ""
            return _untold([cause + remedy])
        if seen.errors and not seen.rules and seen.errors[0].startswith("The input "):
            return _untold(seen.errors)
        return seen.lifecycle_state.value, seen


def _untold(causes: list[str]) -> tuple[str, Observation]:
    return CANNOT_TELL, Observation(State.FAILED, {}, errors=causes)
