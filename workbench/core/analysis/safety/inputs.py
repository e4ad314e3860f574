"""Examples for a check, drawn by Hypothesis from the declarations and the constants."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta, tzinfo
from decimal import Decimal
from typing import TypeVar

import hypothesis
from hypothesis import strategies as st
from hypothesis.internal.conjecture import providers
from hypothesis.internal.constants_ast import Constants

from workbench.core.analysis.findings.keys import steps_of
from workbench.core.faults import BadValue
from workbench.core.language.conditions import (
    Clause,
    Condition,
    Expr,
    Literal,
    Members,
    Operand,
    walk,
)
from workbench.core.language.grammar import Term, parse
from workbench.core.language.intake import put
from workbench.core.language.numbers import ARITHMETIC
from workbench.core.language.operators import Operator
from workbench.core.language.times import instant, parse_time
from workbench.core.language.values import Context, Value, ValueType, type_of
from workbench.core.model.definitions import Automation, Rule
from workbench.core.model.expectations import Assertion, Calls
from workbench.core.model.fields import Field, Fields, conform
from workbench.core.model.project import ParsedProject
from workbench.core.model.reach import operands
from workbench.core.shapes.vocabulary import any_item

_STEPS = tuple(map(Decimal, ("1", "-1", "0.01", "-0.01")))


class Hints:
    """The constants in an automation. Faults sit at them and next to them, so examples do too."""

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


def rules_in_reach(project: ParsedProject, name: str) -> Iterator[Rule]:
    """Also those of the rule sets that it runs, and the rows of tables."""
    for each in (name, *project.uses(name)):
        if ruleset := project.rulesets.get(each):
            yield from ruleset.rules
            yield from (row for table in ruleset.tables.values() for row in table.rows)


def hints_of(project: ParsedProject, automation: Automation) -> Hints:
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
        for step in steps_of(project, rule):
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


T = TypeVar("T")
Values = st.SearchStrategy[Value]

# Hypothesis mixes in the constants of whatever modules are loaded, and caches them on disk. A seed
# would then mean one thing in the worker and another in the command. It has no setting for this.
providers._get_local_constants = Constants
providers.CONSTANTS_CACHE.cache.clear()

# Not `st.text()`, which writes a table of Unicode to disk.
_WORDS = ("text", "", "a", "B", " ", "0", "17", "-", "@example.com", "é", "日本", "'", "\n")
_SCALARS = (ValueType.BOOLEAN, ValueType.NUMBER, ValueType.STRING)
_SHARES = 1000
_ENDLESS = Decimal("Infinity")


def draw(strategy: st.SearchStrategy[T], seed: int, examples: int) -> list[T]:
    """The same for the same seed. There are fewer when the strategy has no more to give."""
    drawn: list[T] = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=examples,
        database=None,
        deadline=None,
        derandomize=False,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(strategy)
    def collect(example: T) -> None:
        drawn.append(example)

    with suppress(hypothesis.errors.Unsatisfiable):
        collect()
    return drawn


class Inputs:
    def __init__(self, hints: Hints, zone: tzinfo, now: datetime) -> None:
        self.hints = hints
        self.zone = zone
        self.now = now

    def contexts(
        self, fields: Fields, undeclared: Iterable[str] = (), prefix: str = ""
    ) -> st.SearchStrategy[Context]:
        """Nearly always valid: declarations that overlap can still refuse one."""
        parts = {key: _mostly(self.anything(key)) for key in undeclared}
        for key, field in fields.items():
            values = self.values(prefix + key, field)
            parts[key] = values if field.required else _mostly(values)
        return st.tuples(*parts.values()).map(
            lambda values: nested(zip(parts, values, strict=True))
        )

    def values(self, key: str, field: Field) -> Values:
        if field.type is ValueType.LIST:
            return st.lists(self._items(key, field), max_size=4)
        if field.values:
            return st.sampled_from(field.values)
        own = [*self.hints.of(key), field.min, field.max]
        pools = (self._fitting(each, field) for each in (own, self.hints.everywhere))
        return st.one_of(*(st.sampled_from(pool) for pool in pools if pool), self._any(field))

    def anything(self, key: str) -> Values:
        """For a key with no declaration: mostly what it is compared with."""
        own = self.hints.of(key)
        kinds = dict.fromkeys(kind for each in own if (kind := type_of(each))) or _SCALARS
        return st.one_of(*(self.values(key, Field(kind)) for kind in kinds))

    def _items(self, key: str, field: Field) -> Values:
        if field.items:
            return self.contexts(field.items, prefix=f"{key}.0.")
        if field.each:
            return self.values(key, field.each) | self.values(f"{key}.0", field.each)
        if field.values:
            return st.sampled_from(field.values)
        own = self.hints.of(key) + self.hints.of(f"{key}.0") or self.hints.everywhere
        plain = st.one_of(*(self._any(Field(kind)) for kind in _SCALARS))
        return st.sampled_from(own) | plain if own else plain

    def _fitting(self, values: Iterable[Value], field: Field) -> list[Value]:
        if field.type is ValueType.DATE_TIME:
            values = [instant(v, self.zone) if isinstance(v, date) else v for v in values]
        typed = (value for value in values if type_of(value) is field.type)
        return [value for value in typed if not conform({"it": value}, {"it": field}, self.zone)]

    def _any(self, field: Field) -> Values:
        match field.type:
            case ValueType.BOOLEAN:
                return st.booleans()
            case ValueType.NUMBER:
                numbers = _numbers(field.min, field.max)
                return numbers.map(Decimal.to_integral_value) if field.whole else numbers
            case ValueType.STRING:
                known = [each for each in self.hints.everywhere if isinstance(each, str)]
                return st.lists(st.sampled_from([*_WORDS, *known]), max_size=3).map("".join)
            case ValueType.DATE | ValueType.DATE_TIME:
                return self._times(field)
        return st.builds(dict)

    def _times(self, field: Field) -> Values:
        def at(days: int, minutes: int) -> Value:
            moment = self.now + timedelta(days=days, minutes=minutes)
            value = moment if field.type is ValueType.DATE_TIME else moment.date()
            return (self._fitting([value, field.min, field.max], field) or [value])[0]

        days = st.integers(-40, 40) | st.integers(-36_500, 3_650)
        return st.builds(at, days, st.integers(0, 1439))


def _numbers(low: Decimal | None, high: Decimal | None) -> Values:
    def placed(offset: Decimal) -> Decimal:
        if low is not None:
            return min(ARITHMETIC.add(low, abs(offset)), high if high is not None else _ENDLESS)
        return offset if high is None else ARITHMETIC.subtract(high, abs(offset))

    whole = (st.integers(-100, 100) | st.integers(-(10**9), 10**9)).map(Decimal)
    if low is None or high is None:
        return (whole | st.integers(-(10**6), 10**6).map(lambda n: Decimal(n) / 100)).map(placed)
    share = ARITHMETIC.divide(ARITHMETIC.subtract(high, low), _SHARES)
    within = st.integers(0, _SHARES).map(lambda n: ARITHMETIC.multiply(share, n))
    return (st.integers(0, 100).map(Decimal) | within).map(placed)


def _mostly(values: Values) -> Values:
    return st.tuples(st.integers(0, 4), values).map(lambda pair: pair[1] if pair[0] else None)


def nested(pairs: Iterable[tuple[str, Value]]) -> Context:
    context: Context = {}
    for key, value in pairs:
        if value is not None:
            with suppress(BadValue):  # one key lies inside another that is no object
                put(context, key, value)
    return context
