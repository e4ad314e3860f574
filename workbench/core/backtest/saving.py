"""Save as test, from one row of a back-test."""

from workbench.core.backtest.comparing import Replayed
from workbench.core.backtest.question import Question
from workbench.core.model.cases import Case
from workbench.core.model.project import ParsedProject
from workbench.core.testing.capture import capture_execution
from workbench.core.testing.varying import refusal


def case_of(
    question: Question,
    found: Replayed,
    case_id: str,
    after: ParsedProject,
    before: ParsedProject | None = None,
) -> Case:
    """A case that expects what the new version did or, given `before`, what that did. A secret
    stays masked in it. Raises ProblemsError."""
    observed = found.before if before else found.after
    is_whole = not found.reason or (before and found.after)
    if observed is None or observed.as_of is None or not is_whole:
        cause = found.reason or " ".join(observed.errors if observed else ())
        raise refusal(f"This row cannot be saved as a test. {cause}")
    name = question.ruleset
    return capture_execution(before or after, name, observed, case_id, after.rule_names(name))
