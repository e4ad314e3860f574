"""Conditions and operands, as `language.logic` reads them."""

from collections.abc import Iterable, Mapping

from workbench.core.analysis.solver.comparing import Comparer
from workbench.core.analysis.solver.expressions import Evaluator, Lookup, descend
from workbench.core.analysis.solver.terms import Guard, Term, both, either, no
from workbench.core.analysis.solver.universe import Universe
from workbench.core.analysis.solver.values import (
    Sym,
    Truth,
    all_of,
    any_of,
    by_cases,
    is_null,
    known,
    only_list,
    opposite,
    truth_of,
)
from workbench.core.language.conditions import (
    AllOf,
    AnyOf,
    Clause,
    Condition,
    Expr,
    KeyRef,
    Literal,
    Members,
    Named,
    Not,
    Operand,
)
from workbench.core.language.grammar import parse
from workbench.core.language.keys import segments
from workbench.core.language.operators import Operator
from workbench.core.model.definitions import Assumption


class Logic:
    def __init__(self, universe: Universe, named: Mapping[str, Condition], lookup: Lookup) -> None:
        self.universe = universe
        self.named = named
        self.lookup = lookup

    def read(self, key: str) -> Sym:
        path = segments(key)
        return descend(self.universe, self.lookup(path[0]), path[1:])

    def operand(self, operand: Operand) -> Sym:
        match operand:
            case Literal(value):
                return self.universe.constant(value)
            case KeyRef(key):
                return self.read(key)
            case Expr(source):
                return Evaluator(self.universe, self.lookup).evaluate(parse(source))
            case Members(items):
                return only_list((True, self.operand(each)) for each in items)

    def truth(self, condition: Condition) -> Truth:
        match condition:
            case Clause():
                return self.clause(condition, self.read(condition.key))
            case Expr():
                return truth_of(self.operand(condition))
            case Named(name):
                return self.truth(self.named[name])
            case Not(part):
                return opposite(self.truth(part))
            case AllOf(parts):
                return all_of(map(self.truth, parts))
            case AnyOf(parts):
                return any_of(map(self.truth, parts))

    def breaks(self, assumptions: Iterable[Assumption]) -> Guard:
        """When one is false. One that is unknown refuses nothing."""
        return either(*(self.truth(each.that)[1] for each in assumptions))

    def clause(self, clause: Clause, value: Sym) -> Truth:
        operand = self.operand(clause.operand)
        key = (
            clause.key,
            clause.operator,
            clause.ignore_case,
            type(clause.operand),
            value,
            operand,
        )
        return self.universe.once(key, lambda: self._clause(clause, value, operand))

    def _clause(self, clause: Clause, value: Sym, operand: Sym) -> Truth:
        operator = clause.operator
        if operator is Operator.IS_NULL:
            yes, no_ = truth_of(operand)
            return known(either(both(is_null(value), yes), both(no(is_null(value)), no_)))
        if operator is Operator.AI:
            return by_cases([(no(is_null(value)), known(self._answer(clause, value, operand)))])
        truth = Comparer(self.universe, clause.ignore_case).compare(operator, value, operand)
        if not isinstance(clause.operand, Members):
            return truth
        # A missing member might have been the one that matches.
        is_whole = both(*(no(is_null(member)) for _, member in operand[0].payload.entries))
        standing = operator.spec.despite_missing
        return (
            both(True in standing or is_whole, truth[0]),
            both(False in standing or is_whole, truth[1]),
        )

    def _answer(self, clause: Clause, value: Sym, question: Sym) -> Term:
        answer = self.universe.maybe(("ai", clause.key, question, value))
        self.universe.questions[answer] = (clause.key, self.universe.texts[question[0].payload])
        return answer
