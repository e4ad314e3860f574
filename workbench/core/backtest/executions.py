"""Live executions as a dataset. Each has already been through the version that decided it."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from workbench.core.backtest.comparing import Comparer, Replayed, cannot_tell
from workbench.core.backtest.masking import Masking
from workbench.core.backtest.question import Question
from workbench.core.backtest.recorded import replay_over
from workbench.core.backtest.tally import Folded, Tally
from workbench.core.language.keys import read
from workbench.core.model.observation import Observation
from workbench.core.model.project import ParsedProject


class PastDecision(NamedTuple):
    """`line` is any number that finds the execution again. `released` is what decided it."""

    line: int
    observed: Observation
    released: ParsedProject


class Undecided(NamedTuple):
    """One that came to no end, so that there is nothing to compare with."""

    line: int
    cause: str


def fold_executions(
    question: Question, draft: ParsedProject, rows: Iterable[PastDecision | Undecided]
) -> Folded:
    """Raises ProblemsError if there are too many values to count by."""
    tally = Tally(question)
    for row in rows:
        found, split = replay_execution(question, draft, row, trace=False), None
        if question.split and found.before:
            value = read(found.before.input, question.split)
            split = tally.label(
                read(found.before.context, question.split) if value is None else value
            )
        if found.before and found.after and not found.reason:
            tally.add(row.line, found.ending, found.before, found.after, {}, split)
        else:
            tally.add_unknown(row.line, found.ending, found.reason, split)
    return tally.part()


def replay_execution(
    question: Question, draft: ParsedProject, row: PastDecision | Undecided, trace: bool = True
) -> Replayed:
    """With both traces, and with secrets masked."""
    if isinstance(row, Undecided):
        return cannot_tell(row.cause)
    name, released = question.ruleset, row.released
    # An older release may have promised its callers outputs that the question does not know of.
    compared = (*question.compared, *released.rulesets[name].outputs)
    found = replay_over(draft, released, name, row.observed, Comparer(compared, question.counted))
    masking = Masking(question, released, draft)
    found = replace(found, before=row.observed)
    return masking.replayed(masking.traced(found) if trace else found, {})
