"""The constants in an automation. Faults sit at them and next to them, so examples do too."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta, tzinfo
from decimal import Decimal

from workbench.core.formats.vocabulary import any_item
from workbench.core.language.conditions import (
    Clause,
    Condition,
    Expr,
    Literal,
    Members,
    Operand,
    Operator,
    walk,
)
from workbench.core.language.grammar import Term, parse
from workbench.core.language.numbers import ARITHMETIC
from workbench.core.language.times import parse_time
from workbench.core.language.values import Value
from workbench.core.model.definitions import Automation, Rule
from workbench.core.model.expectations import Assertion, Calls
from workbench.core.model.project import Project
from workbench.core.model.reach import all_steps, operands

_STEPS = tuple(map(Decimal, ("1", "-1", "0.01", "-0.01")))


class Hints:
    def __init__(self, zone: tzinfo) -> None:
        self._zone = zone
        self._by_key: dict[str, dict[str, Value]] = {}

    def of(self, key: str) -> list[Value]:
        """What the key is compared with."""
        return list(self._by_key.get(any_item(key), {}).values())

    @property
    def everywhere(self) -> list[Value]:
        return self.of("")

    def add(self, key: str, value: Value) -> None:
        for near in self._around(value):
            for holder in (any_item(key), ""):
                self._by_key.setdefault(holder, {})[repr(near)] = near

    def _around(self, value: Value) -> Iterator[Value]:
        if value is not None:
            yield value
        if isinstance(value, list):
            yield from (near for item in value for near in self._around(item))
        elif isinstance(value, Decimal):
            with suppress(ArithmeticError):
                yield from (ARITHMETIC.add(value, step) for step in _STEPS)
        elif isinstance(value, date):
            step = timedelta(seconds=1) if isinstance(value, datetime) else timedelta(days=1)
            with suppress(OverflowError):
                yield from (value - step, value + step)
        elif isinstance(value, str):
            yield from self._around(parse_time(value, self._zone))


def rules_in_reach(project: Project, name: str) -> Iterator[Rule]:
    """Also those of the rule sets that it runs, and the rows of tables."""
    for each in (name, *project.uses(name)):
        if ruleset := project.rulesets.get(each):
            yield from ruleset.rules
            yield from (row for table in ruleset.tables.values() for row in table.rows)


def hints_of(project: Project, automation: Automation) -> Hints:
    hints = Hints(project.zone)

    def note(conditions: Iterable[Condition]) -> None:
        for part in (part for each in conditions for part in walk(each, project.conditions)):
            if isinstance(part, Expr):
                note_operand("", part)
            elif isinstance(part, Clause) and part.operator not in (Operator.AI, Operator.IS_NULL):
                note_operand(part.key, part.operand)

    def note_operand(key: str, operand: Operand) -> None:
        for value in _constants(operand):
            hints.add(key, value)

    for rule in rules_in_reach(project, automation.name):
        note([rule.when])
        for step in all_steps(rule.then + rule.otherwise, project.action_sets):
            for operand in operands(step):
                note_operand("", operand)
    for invariant in automation.invariants:
        note([invariant.when])
        for each in invariant.expected.expectations:
            if isinstance(each, Assertion):
                note([each.condition])
            elif isinstance(each, Calls):
                note(each.inputs)
    return hints


def _constants(operand: Operand) -> Iterator[Value]:
    match operand:
        case Literal(value):
            yield value
        case Members(items):
            yield from (value for item in items for value in _constants(item))
        case Expr(source):
            yield from _in_term(parse(source))


def _in_term(term: Term) -> Iterator[Value]:
    if term.kind == "constant":
        yield term.detail
    for part in term.parts:
        yield from _in_term(part)
