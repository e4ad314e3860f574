"""The rows behind a figure, as the query of an address and in words."""

import msgspec
from django.http import QueryDict

from workbench.apps.accounts.errors import Invalid
from workbench.backtest_figures.wording import amount
from workbench.core.backtest.comparing import Ending
from workbench.core.backtest.labels import text_of
from workbench.core.backtest.notes import Which
from workbench.core.backtest.question import Question
from workbench.core.faults import BadValue

CHANGED = Which(ending=Ending.DIFFERENT)
_ENDINGS = {
    Ending.SAME: "it is treated the same",
    Ending.DIFFERENT: "it is treated differently",
    Ending.CANNOT_TELL: "the outcome cannot be told",
}
_NO_FIGURE = "That address names no figure of this back-test. Open the back-test and choose one."


def which_of(query: QueryDict) -> Which:
    try:
        which = msgspec.convert(query.dict(), Which, strict=False)
        for label in which.before, which.after, which.split:
            if label is not None:
                text_of(label)
    except (msgspec.MsgspecError, BadValue, ValueError):
        raise Invalid(_NO_FIGURE) from None
    if not all(each is None or each.is_finite() for each in (which.low, which.high)):
        raise Invalid(_NO_FIGURE)
    return which


def in_words(question: Question, which: Which) -> str:
    """The heading of a list of those rows."""
    said = " and ".join(_conditions(question, which))
    if which == CHANGED:
        return "Changed rows"
    return f"Rows where {said}" if said else "All rows"


def _conditions(question: Question, which: Which) -> list[str]:
    found = [_ENDINGS[which.ending]] if which.ending else []
    if which.before is not None and which.before == which.after:
        found.append(f"{question.by} stays {text_of(which.before)}")
    elif which.before is not None and which.after is not None:
        found.append(f"{question.by} goes from {text_of(which.before)} to {text_of(which.after)}")
    elif which.before is not None:
        found.append(f"{question.by} was {text_of(which.before)}")
    elif which.after is not None:
        found.append(f"{question.by} would be {text_of(which.after)}")
    if which.rule is not None:
        found.append(f"{which.rule} matches on one side only")
    if which.failed:
        found.append(f"the rules end with an error {which.failed} the change")
    if which.unfinished:
        found.append("the new version makes a call that the original never made")
    if which.sum is not None:
        found.append(f"{which.sum} {_of_a_sum(which)}")
    if which.split is not None:
        found.append(f"{question.split} is {text_of(which.split)}")
    return found


def _of_a_sum(which: Which) -> str:
    if which.side is None:
        return "changes"
    verb = "was" if which.side == "before" else "would be"
    if which.low is None or which.high is None:
        return f"{verb} no number"
    return f"{verb} at least {amount(which.low)} and under {amount(which.high)}"
