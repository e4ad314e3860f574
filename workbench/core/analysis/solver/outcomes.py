"""Which outcomes of a rule set's conditions some test could show."""

from collections.abc import Iterator
from datetime import datetime

from workbench.core.analysis.solver.backend import Budget
from workbench.core.analysis.solver.contexts import Stance
from workbench.core.analysis.solver.logic import Logic
from workbench.core.analysis.solver.lookups import is_large
from workbench.core.analysis.solver.prover import Prover
from workbench.core.analysis.solver.terms import Guard, both, no
from workbench.core.analysis.solver.values import Truth
from workbench.core.language.conditions import AllOf, AnyOf, Condition, Named, Not
from workbench.core.language.logic import Explanation
from workbench.core.model.definitions import Rule, RuleSet
from workbench.core.model.project import ParsedProject

_HARD_QUESTIONS = 3


class Outcomes:
    """Which outcomes a rule set's conditions can have. Each answer is yes unless it is proved to be
    no. A large table's rows are not asked about."""

    def __init__(self, project: ParsedProject, ruleset: RuleSet, now: datetime) -> None:
        budget = Budget(_HARD_QUESTIONS)
        self._prover = Prover(project, ruleset, Stance.TEST, now, budget, is_rough=True)
        self._large = {table.file for table in ruleset.tables.values() if is_large(table)}

    def may_match(self, file: str, rule: Rule) -> bool:
        def matches(logic: Logic) -> Guard:
            return logic.truth(rule.when)[0]

        return file in self._large or self._prover.may_read(file, rule, matches) is not False

    def may_be(self, file: str, rule: Rule, at: int, outcome: Explanation) -> bool:
        """Of the clause at that place in the condition, which has to be read to be anything."""

        def is_so(logic: Logic) -> Guard:
            is_read, (is_true, is_false) = list(_leaves(rule.when, logic, True))[at]
            return both(is_read, is_true if outcome is Explanation.TRUE else is_false)

        return file in self._large or self._prover.may_read(file, rule, is_so) is not False


def _leaves(condition: Condition, logic: Logic, is_read: Guard) -> Iterator[tuple[Guard, Truth]]:
    """In the order of a trace's tree. A part that settles the result ends the reading."""
    match condition:
        case Named(name):
            yield from _leaves(logic.named[name], logic, is_read)
        case Not(part):
            yield from _leaves(part, logic, is_read)
        case AllOf(parts) | AnyOf(parts):
            for part in parts:
                yield from _leaves(part, logic, is_read)
                is_true, is_false = logic.truth(part)
                is_read = both(is_read, no(is_true if isinstance(condition, AnyOf) else is_false))
        case _:
            yield is_read, logic.truth(condition)
