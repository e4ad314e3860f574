"""Save as test, from one row of a back-test."""

from workbench.core.backtest.comparing import Replayed
from workbench.core.backtest.question import Question
from workbench.core.model.cases import Case, CaseStep
from workbench.core.model.project import ParsedProject
from workbench.core.testing.capture import Picks, capture, default_picks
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
    name, project = question.ruleset, before or after
    sides = [each for each in (found.before, found.after) if each]
    usual = default_picks(observed)
    # What only the other side did is expected not to happen, or the case would pass under both.
    paths = (each.path.partition(".") for each in found.changes)
    changed = (key for top, _, key in paths if top == "context" and all(key.split(".")))
    known = set(project.rule_names(name)).intersection(after.rule_names(name))
    calls = (call.name for each in sides for call in each.calls if call.name in project.actions)
    picks = Picks(
        tuple(dict.fromkeys((*usual.keys, *changed))),
        tuple(dict.fromkeys(rule for each in sides for rule in each.rules if rule in known)),
        tuple(dict.fromkeys((*usual.calls, *calls))),
    )
    return capture(project, Case(name, case_id, (CaseStep(),)), observed, case_id, picks)
