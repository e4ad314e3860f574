"""What the analyses say of a rule set's assumptions."""

from workbench.core.model.definitions import RuleSet
from workbench.core.model.problems import Problem

REMEDY = "Correct or remove one of them, or widen the inputs' declarations."
UNDECIDED = (
    "No input is known to meet the assumptions, so nothing is proved from them. "
    "Add a case whose input does."
)


def listed(ruleset: RuleSet) -> str:
    return ", ".join(each.label for each in ruleset.assume)


def resting_on(ruleset: RuleSet) -> str:
    """To follow a sentence about every valid input."""
    return f" That rests on its assumptions: {listed(ruleset)}." if ruleset.assume else ""


def none_meets(ruleset: RuleSet) -> str:
    return f"No input meets the assumptions of {ruleset.name} ({listed(ruleset)}), so no rule runs."


def as_problem(ruleset: RuleSet) -> Problem:
    return Problem(ruleset.file, ruleset.assume[0].line, f"{none_meets(ruleset)} {REMEDY}")
