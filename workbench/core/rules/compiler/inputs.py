"""The checks of the input as Python source. They take only what is usual, and right."""

import math
from collections.abc import Callable
from datetime import date, tzinfo
from decimal import Decimal
from functools import partial
from itertools import filterfalse
from typing import NamedTuple

from msgspec.structs import replace

from workbench.core.language.intake import take
from workbench.core.language.keys import is_index
from workbench.core.language.numbers import ARITHMETIC
from workbench.core.language.times import parse_time
from workbench.core.language.values import Context, Value, ValueType
from workbench.core.model.fields import Field, Fields, conform
from workbench.core.model.observation import Observation
from workbench.core.rules.admitting import Admission, Standing, admission_of
from workbench.core.rules.compiler.habits import Habits
from workbench.core.rules.compiler.known import (
    NOTHING,
    Known,
    a_list,
    an_object,
    declared,
    members_of,
)
from workbench.core.rules.compiler.shortcuts import LOOKS_LIKE_A_DAY
from workbench.core.rules.compiler.source import DEEPEST_LOOP, Source, Unusual
from workbench.core.rules.compiler.writes import head_of
from workbench.core.rules.program import Reading

_LONGEST = Decimal(10**ARITHMETIC.prec - 1)
_OF_FLOAT = "Decimal(spell_float({}).decode())"
_MAY_CONVERT = (ValueType.DATE, ValueType.DATE_TIME)


def write_intake(
    source: Source,
    reading: Reading,
    fields: Fields,
    habits: Habits,
    note: Callable[[Context], None],
    otherwise: Callable[..., Observation],
) -> dict[str, Known]:
    """Leaves `run`, its `context`, and in `taken` the input as values. Gives what is known of it.

    An input with more than the fields tell of goes to `note`, and an unusual one to `otherwise`.
    """
    project, ruleset = reading.project, reading.ruleset
    # Callers seldom send what the rules write, and it spares checks to know that they have not.
    written = {head_of(key) for key in project.reach(ruleset.name).writes} - members_of(
        fields
    ).keys()
    unsent = frozenset(filterfalse(habits.has_seen, written))
    try:
        with source.aside() as lines:
            intake = _Intake(source, admission_of(project, ruleset), project.zone, unsent)
            taken, context = intake.object("given", fields, "", 1)
    except Unusual:
        lines, taken, context = [" " * (source.depth + 1) + "raise Unusual"], "given", "given"
    source.emit("is_new = is_unusual = False", "try:")
    source.lines += lines
    fixed = ", ".join(map(source.name, (project.zone, project)))
    source.emit(
        "except (Unusual, KeyError, ValueError, ArithmeticError): is_unusual = True",
        f"if is_unusual: return {source.name(otherwise)}(given, effects, started)",
        f"if is_new: {source.name(note)}({taken})",
        f"taken = {taken}",
        f"context = {context}{'.copy()' * (context == taken)}",
        f"run = RuleExecution(context, {fixed}, effects, {source.name(ruleset.max_calls)})",
    )
    return dict.fromkeys(unsent, NOTHING) | _known(fields)


def _known(fields: Fields) -> dict[str, Known]:
    """More than `declared` can tell, since here an object is a dict, with no dot in a name."""
    found = {}
    for name, (field, inner) in members_of(fields).items():
        known = declared({name: field})[name] if field else NOTHING
        if inner:
            known = an_object(_known(inner))
        elif field and _has_objects(field):
            known = a_list(an_object(_known(field.items)))
        found[name] = known if _is_needed(field, inner) else known.or_null()
    return found


def _has_objects(field: Field) -> bool:
    return bool(field.items) and bare(field, items={}) == Field(ValueType.LIST)


class _Intake(NamedTuple):
    source: Source
    admission: Admission
    zone: tzinfo
    unsent: frozenset[str]

    def object(self, given: str, fields: Fields, prefix: str, depth: int) -> tuple[str, str]:
        """The names of the object as values and as it conforms, which are one if they are equal."""
        source, members = self.source, members_of(fields)
        if depth > DEEPEST_LOOP or any(is_index(name) or name == "DataType" for name in members):
            raise Unusual
        source.emit(f"if type({given}) is not dict: raise Unusual")
        taken, converted = source.temporary(f"{given}.copy()"), {}
        needed = {name for name, each in members.items() if _is_needed(*each)}
        others = f"len({taken}) - {len(needed)}"
        others = source.temporary(others) if len(needed) < len(members) else others
        for name, (field, inner) in members.items():
            key = source.name(name)
            place, at = f"{taken}[{key}]", prefix + name
            if name in needed:
                value = self._member(source.temporary(place), place, field, inner, at, depth)
            else:
                raw = source.temporary(f"{taken}.get({key})")
                with source.block(f"if {raw} is not None:"):
                    source.emit(f"{others} -= 1")
                    value = self._member(raw, place, field, inner, at, depth)
                source.emit(*[f"else: {value} = None"] * bool(value))
            if value:
                converted[key] = value
        rest = partial(_take_others, frozenset(members), prefix, depth, *self[1:])
        source.emit(f"if {others}: {source.name(rest)}({taken}); is_new = True")
        if not converted:
            return taken, taken
        context = source.temporary(f"{taken}.copy()")
        for key, value in converted.items():
            source.emit(f"if {value} is not None: {context}[{key}] = {value}")
        return taken, context

    def _member(
        self, raw: str, place: str, field: Field | None, inner: Fields, key: str, depth: int
    ) -> str | None:
        """Puts it in `place` as a value. Gives the name of its conforming form, if that differs."""
        source = self.source
        if field is None or inner:
            if field and bare(field) != Field(ValueType.OBJECT):
                raise Unusual
            taken, context = self.object(raw, inner, f"{key}.", depth + 1)
            source.emit(f"{place} = {taken}")
            return None if context == taken else context
        if _has_objects(field):
            return self._list(raw, place, field, key, depth)
        if field.each and self.admission.standing(key) is Standing.FREE:
            if bare(field, each=None) != Field(ValueType.LIST):
                raise Unusual
            return self._list(raw, place, field, key, depth)
        value, usual = source.temporary(), self._usual(raw, field)
        converts, word = field.type in _MAY_CONVERT, "else: " * bool(usual)
        if [made for _, made in usual] == [raw] and not converts:
            word, usual = f"if not ({usual[0][0]}): ", []
        for at, (test, made) in enumerate(usual):
            source.emit(f"{'el' * bool(at)}if {test}: {value if converts else place} = {made}")
        is_free = self.admission.standing(key) is Standing.FREE
        refuses = None if is_free else partial(self.admission.refuses, key)
        check = source.name(partial(_conformed, field, depth, refuses, self.zone))
        source.emit(f"{word}{place}, {value} = {check}({raw})")
        source.emit(*["is_new = True"] * (field.type in (ValueType.LIST, ValueType.OBJECT)))
        return value if converts else None

    def _list(self, raw: str, place: str, field: Field, key: str, depth: int) -> str | None:
        """As `_member`, for a list of objects or of plain values."""
        source, item = self.source, self.source.temporary()
        with source.aside() as lines:
            if field.each:
                taken, value = item, self._member(item, item, field.each, {}, key, depth + 1)
            else:
                taken, context = self.object(item, field.items, f"{key}.0.", depth + 2)
                value = None if context == taken else context
        source.emit(f"if type({raw}) is not list: raise Unusual")
        items, conforming = source.temporary("[]"), value and source.temporary("[]")
        with source.block(f"for {item} in {raw}:"):
            source.lines += lines
            source.emit(f"{items}.append({taken})")
            if value:
                source.emit(f"{conforming}.append({value})")
        source.emit(f"{place} = {items}")
        return conforming

    def _usual(self, raw: str, field: Field) -> list[tuple[str, str]]:
        """The forms in which such a value mostly comes: a test for each, and the value."""
        name, low, high = self.source.name, field.min, field.max
        if bare(field, min=None, max=None, whole=False) == Field(ValueType.NUMBER):
            low = -_LONGEST if low is None else max(low, -_LONGEST)
            high = _LONGEST if high is None else min(high, _LONGEST)

            def within(kind: str, low: object, high: object, value: str = raw) -> str:
                return f"type({raw}) is {kind} and {name(low)} <= {value} <= {name(high)}"

            first, last = math.ceil(low), math.floor(high)
            is_float = within("float", _float(low, 1), _float(high, -1))
            is_decimal = within("Decimal", low, high, f"(n := exactly({raw}))")
            if field.whole:
                is_float += f" and {raw}.is_integer()"
                is_decimal += " and n == n.to_integral_value()"
            return [
                (within("int", max(first, 0), min(last, 1023)), f"small[{raw}]"),
                (is_float, _OF_FLOAT.format(raw)),
                (within("int", first, last), f"exactly({raw})"),
                (is_decimal, "n"),
            ]
        if bare(field, min=None, max=None) == Field(ValueType.DATE):
            if not all(type(each) is date for each in (low, high) if each):
                return []
            is_iso = f"type({raw}) is str and {LOOKS_LIKE_A_DAY.replace('#', raw)}"
            forms = (is_iso, f"{name(date.fromisoformat)}({raw})"), (f"type({raw}) is date", raw)
            if not (low or high):
                return list(forms)
            between = f"{name(low or date.min)} <= (n := {{}}) <= {name(high or date.max)}"
            return [(f"{test} and {between.format(made)}", "n") for test, made in forms]
        if bare(field) == Field(ValueType.DATE_TIME):
            parsed = f"(n := {name(parse_time)}({raw}, {name(self.zone)}))"
            return [(f"type({raw}) is str and type{parsed} is datetime", "n")]
        if bare(field, values=None) == Field(ValueType.STRING):
            texts = frozenset(each for each in field.values or () if type(each) is str)
            listed = f" and {raw} in {name(texts)}" * (field.values is not None)
            return [(f"type({raw}) is str{listed}", raw)]
        return [(f"type({raw}) is bool", raw)] * (bare(field) == Field(ValueType.BOOLEAN))


def bare(field: Field, **checked: object) -> Field:
    """Less what has no bearing on a value, and what the source checks. Anything that is left
    over, such as a new key of a declaration, is for `conform`."""
    unchecked = {"description": "", "from_ai": False, "untrusted": False, "secret": False}
    return replace(field, required=False, line=0, **unchecked, **checked)


def _is_needed(field: Field | None, inner: Fields) -> bool:
    return any(each.required for each in (field, *inner.values()) if each)


def _float(bound: Decimal, inwards: int) -> float:
    """The furthest float whose shortest spelling is within the bound."""
    near = float(bound)
    is_outside = Decimal(repr(near)).compare(bound) == -inwards
    return math.nextafter(near, inwards * math.inf) if is_outside else near


def _conformed(
    field: Field, depth: int, refuses: Callable[[Value], bool] | None, zone: tzinfo, raw: object
) -> tuple[Value, Value]:
    taken = take(raw, zone, depth)
    holder = {"value": taken}
    if conform(holder, {"value": field}, zone) or (refuses and refuses(taken)):
        raise Unusual
    if holder["value"] is not taken and field.type not in _MAY_CONVERT:
        raise Unusual
    return taken, holder["value"]


def _take_others(
    members: frozenset[str],
    prefix: str,
    depth: int,
    admission: Admission,
    zone: tzinfo,
    unsent: frozenset[str],
    taken: Context,
) -> None:
    for key, value in taken.items():
        if key not in members:
            if type(key) is not str or "." in key or key == "DataType":
                raise Unusual
            if type(value) is not str:
                value = taken[key] = take(value, zone, depth)
            if admission.refuses(at := prefix + key, value) or (at in unsent and value is not None):
                raise Unusual
