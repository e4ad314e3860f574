"""The quickest way through a sequential rule set, for callers that evaluate it again and again.

In Python each call and each loop costs as much as the work, so one function is written for the rule
set: it takes an ordinary input, asks the index, and fires the rules that only write constants. At
the first other rule it hands the run over, and on an unusual input it declines. Nothing that a user
wrote is ever in its source: keys and values reach it through its namespace.
"""

import sys
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, tzinfo
from decimal import Decimal
from functools import cache
from time import perf_counter_ns
from typing import Any

from workbench.core.faults import BadValue
from workbench.core.language.conditions import Literal
from workbench.core.language.intake import take
from workbench.core.language.keys import read
from workbench.core.language.numbers import ARITHMETIC
from workbench.core.language.values import Context, Value, ValueType, composed
from workbench.core.model.definitions import RuleSet, Table
from workbench.core.model.fields import Field, Fields, conform
from workbench.core.model.observation import Observation, State, milliseconds_since
from workbench.core.model.project import ParsedProject
from workbench.core.model.steps import AppendStep, Hit, LookupStep, SetStep, Step, StopStep
from workbench.core.rules.admitting import Admission
from workbench.core.rules.index import Block, Column, Index
from workbench.core.rules.lookups import rows_of
from workbench.core.rules.program import SCALARS

Straight = Callable[[Mapping[str, object], datetime], Observation | None]
# Takes the input, the context, rules, derived, writers, the rules still waiting, and both clocks.
HandOver = Callable[..., Observation | None]

_CLASSES = {
    ValueType.STRING: str,
    ValueType.NUMBER: Decimal,
    ValueType.BOOLEAN: bool,
    ValueType.DATE: date,
}
_TYPES = {kind: name for name, kind in _CLASSES.items()}
_LONGEST = Decimal(10**ARITHMETIC.prec - 1)

_SOURCE = """
def straight(given, moment):
    started = perf_counter_ns()
    if type(given) is not dict:
        return None
    taken = given.copy()
    others = len(taken)
{intake}
    if others and not take_others(taken, known, admission, zone):
        return None
    context = taken.copy()
    if unchecked and conform(context, unchecked, zone):
        return None
{lookup}
    rules, derived, writers = [], [], {{}}
    while waiting:
        name, bit, writes, find, stops = slots[waiting.bit_length()]
        if writes is None and (writes := find(context)) is None:
            return hand_over(taken, context, rules, derived, writers, waiting, moment, started)
        rules.append(name)
        for key, value in writes:
            if context.get(key) is None and key not in derived:
                derived.append(key)
            context[key] = value
            writers[key] = name
        waiting = 0 if stops else waiting ^ bit
    return Observation(
        COMPLETED, context, rules, [], [], derived, writers, [], taken, moment, None, 0, {{}}, {{}},
        milliseconds_since(started),
    )
"""
_TAKE = """
    v{n} = taken.get(key{n})
    if type(v{n}) is kind{n}{checks}:
        others -= 1
    elif {refuse}:
        return None
"""
# A key that the rules compare and also supply.
_TAKE_NOTHING = """
    if (v{n} := taken.get(key{n})) is not None:
        return None
"""
# A float at a bound, or a decimal, is compared as the decimal that it is.
_TAKE_NUMBER = """
    v{n} = taken.get(key{n})
    if type(v{n}) is int and whole_low{n} <= v{n} <= whole_high{n}:
        v{n} = taken[key{n}] = small[v{n}] if 0 <= v{n} < 1024 else Decimal(v{n})
        others -= 1
    elif type(v{n}) is float and float_low{n} < v{n} < float_high{n}:
        v{n} = taken[key{n}] = Decimal(repr(v{n}))
        others -= 1
    elif {refuse}:
        v{n} = taken[key{n}] = take_number(v{n}, low{n}, high{n}, zone)
        if v{n} is None:
            return None
        others -= 1
"""
_BY_VALUE = "sets{n}.get(v{n}, other{n})"
_BY_TEXT = "sets{n}.get(v{n} if v{n}.isascii() else composed(v{n}), other{n})"
_BY_STRETCH = (
    "(sets{n} if bounds{n}[at := bisect_left(bounds{n}, v{n}, 0, last{n})] == v{n} "
    "else other{n})[at]"
)
_BY_INDEX = """
    if (waiting := possible(context)) is None:
        return None
"""


def straight_through(
    index: Index,
    slots: Sequence[tuple[Any, ...]],
    fields: Fields,
    admission: Admission,
    zone: tzinfo,
    hand_over: HandOver,
) -> Straight:
    columns = index.columns
    # A key that is not declared is expected to be what the rules compare it with.
    guessed = {c.key: Field(_TYPES[c.kind]) for c in columns if c.kind in _TYPES}
    known = {key: field for key, field in (guessed | dict(fields)).items() if _is_plain(key, field)}
    names: dict[str, Any] = {
        "known": known,
        "unchecked": {key: field for key, field in fields.items() if key not in known},
        "admission": admission,
        "slots": slots,
        "possible": index.possible,
        "everything": index.everything,
        "zone": zone,
        "small": _small_numbers(),
        "hand_over": hand_over,
        "COMPLETED": State.COMPLETED,
    }
    used = (
        Decimal,
        Observation,
        bisect_left,
        composed,
        conform,
        milliseconds_since,
        perf_counter_ns,
        _take_others,
        _take_number,
    )
    names |= {each.__name__.lstrip("_"): each for each in used}
    intake = ""
    for n, (key, field) in enumerate(known.items()):
        source = _intake(n, key, field, names)
        intake += _TAKE_NOTHING.format(n=n) if admission.refuses(key, True) else source
    if all(c.key in known and c.kind is _CLASSES[known[c.key].type] for c in columns):
        sets = (_lookup(list(known).index(c.key), c, known[c.key], names) for c in columns)
        lookup = f"    waiting = {' & '.join(sets) or 'everything'}"
    else:
        lookup = _BY_INDEX
    exec(compile(_SOURCE.format(intake=intake, lookup=lookup), "<straight>", "exec"), names)
    straight: Straight = names["straight"]
    return straight


@cache
def _small_numbers() -> list[Decimal]:
    return list(map(Decimal, range(1024)))


def _is_plain(key: str, field: Field) -> bool:
    kind = _CLASSES.get(field.type)
    bounds = [each for each in (field.min, field.max) if each is not None]
    return (
        kind is not None
        and "." not in key
        and all(type(each) is kind for each in (*(field.values or ()), *bounds))
        and (not bounds or kind in (Decimal, date))
        and (field.values is None or kind is not Decimal)
    )


def _intake(n: int, key: str, field: Field, names: dict[str, Any]) -> str:
    own: dict[str, Any] = {
        "key": sys.intern(key),
        "kind": _CLASSES[field.type],
        "low": field.min,
        "high": field.max,
    }
    refuse = "True" if field.required else f"v{n} is not None"
    if field.type is ValueType.NUMBER:
        low = -_LONGEST if field.min is None else max(field.min, -_LONGEST)
        high = _LONGEST if field.max is None else min(field.max, _LONGEST)
        own |= {"whole_low": low.__ceil__(), "whole_high": high.__floor__()}
        own |= {"float_low": float(low), "float_high": float(high)}
        source = _TAKE_NUMBER.format(n=n, refuse=refuse)
    else:
        own["values"] = frozenset(field.values or ())
        checks = (
            f" and v{n} in values{n}" * (field.values is not None)
            + f" and v{n} >= low{n}" * (field.min is not None)
            + f" and v{n} <= high{n}" * (field.max is not None)
        )
        source = _TAKE.format(n=n, checks=checks, refuse=refuse)
    names |= {f"{name}{n}": value for name, value in own.items()}
    return source


def _lookup(n: int, column: Column, field: Field, names: dict[str, Any]) -> str:
    own = {"sets": column.sets, "other": column.other, "if_null": column.if_null}
    if column.bounds:
        # One past the last bound there is one more, which no value there can equal.
        own |= {"bounds": [*column.bounds, column.bounds[0]], "last": len(column.bounds)}
    names |= {f"{name}{n}": value for name, value in own.items()}
    way = _BY_STRETCH if column.bounds else _BY_TEXT if column.kind is str else _BY_VALUE
    found = way.format(n=n)
    return found if field.required else f"(if_null{n} if v{n} is None else {found})"


def _take_number(given: object, low: Value, high: Value, zone: tzinfo) -> Decimal | None:
    try:
        number = take(given, zone, 1)
    except BadValue:
        return None
    if type(number) is not Decimal or (low is not None and number < low):
        return None
    return None if high is not None and number > high else number


def _take_others(taken: Context, known: Fields, admission: Admission, zone: tzinfo) -> bool:
    for key, value in taken.items():
        if key not in known:
            if type(key) is not str or "." in key:
                return False
            if type(value) is not str:
                try:
                    value = taken[key] = take(value, zone, 1)
                except BadValue:
                    return False
            if admission.refuses(key, value):
                return False
    return True


# The rules that can be fired without an execution: all they do is write constants.

Writes = Sequence[tuple[str, Value]]
# What a rule writes in this context. None: it has to be fired in an execution after all.
Find = Callable[[Context], Writes | None]


def plain_slots(project: ParsedProject, ruleset: RuleSet, block: Block) -> list[tuple[Any, ...]]:
    """As the block's: a rule's name and bit, its writes or how to find them, and if it stops."""

    def slot(steps: list[Step], is_certain: bool) -> tuple[Writes | None, Find, bool]:
        if stops := bool(steps) and isinstance(steps[-1], StopStep):
            steps.pop()
        find: Find = _never
        if is_certain and (sets := _constants(steps, SetStep)) is not None:
            return sets, find, stops
        if is_certain and (appends := _constants(steps, AppendStep)):
            find = _appending(*appends[0]) if len(appends) == 1 else find
        elif is_certain and len(steps) == 1 and isinstance(step := steps[0], LookupStep):
            find = _looking_up(step, ruleset.tables[step.table], project)
        return None, find, stops

    return [
        (
            each.name,
            bit,
            *slot(list(each.rule.then), is_settled and not (upsets or each.is_limited)),
        )
        for each, bit, is_settled, upsets in block.slots
    ]


def _never(context: Context) -> None:
    return None


def _constants(steps: Iterable[Step], kind: type[SetStep | AppendStep]) -> Writes | None:
    def written() -> Iterator[tuple[str, Value]]:
        for step in steps:
            for key, each in step.values if isinstance(step, kind) else [("", None)]:
                yield key, each.value if isinstance(each, Literal) else None

    found = list(written())
    is_plain = all(type(value) in SCALARS and "." not in key for key, value in found)
    return found if is_plain else None


def _appending(key: str, value: Value) -> Find:
    def find(context: Context) -> Writes | None:
        if (held := context.get(key)) is None:
            return ((key, [value]),)
        return ((key, [*held, value]),) if type(held) is list else None

    return find


def _looking_up(step: LookupStep, table: Table, project: ParsedProject) -> Find:
    is_simple = step.hit in (Hit.FIRST, Hit.UNIQUE) and not step.into and not step.order
    if not is_simple or table.measures or len(blocks := rows_of(table, project).indexed()) != 1:
        return _never
    ((index, slots),), is_unique = blocks, step.hit is Hit.UNIQUE
    rows = [
        _constants(row.rule.then, SetStep) if is_settled else None
        for row, _, is_settled, _ in slots
    ]
    if_none: Writes | None = () if step.optional and not step.default else None
    loose = table.loose

    def find(context: Context) -> Writes | None:
        for key in loose:  # the context may have it in another letter case
            if read(context, key) is None:
                return None
        found = index.possible(context)
        if not found:
            return None if found is None else if_none
        return None if is_unique and found & (found - 1) else rows[found.bit_length()]

    return find
