"""The Python that stands for an operator or a function, where its values are of the usual classes.

Each gives what the reading would, or raises. One that is not listed here is called as it is.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta, tzinfo
from decimal import Decimal
from itertools import product
from operator import attrgetter
from types import NoneType
from typing import NamedTuple

from workbench.core.faults import BadValue
from workbench.core.language.functions import FUNCTIONS
from workbench.core.language.functions.arguments import as_whole
from workbench.core.language.numbers import ARITHMETIC, number_text, whole
from workbench.core.language.operators import Operator, pattern
from workbench.core.language.scope import Scope
from workbench.core.language.terms import Term
from workbench.core.language.times import add_months
from workbench.core.language.values import Value, composed
from workbench.core.rules.compiler.known import Known, only
from workbench.core.rules.compiler.source import Code, Unusual

_NUMBER, _BOOLEAN, _TEXT = only(Decimal), only(bool), only(str)
_NUMBERS, _TEXTS = (Decimal, Decimal), (str, str)
_LONGEST_NESTED = 150  # Python allows 200 brackets inside each other
_ARE_ASCII = "{0}.isascii() and {1}.isascii()"
_ON_TEXT = {
    Operator.CONTAINS: "{1} in {0}",
    Operator.NOT_CONTAINS: "{1} not in {0}",
    Operator.STARTS_WITH: "{0}.startswith({1})",
    Operator.ENDS_WITH: "{0}.endswith({1})",
}
# The Kelvin sign and two Greek marks compose to these. No other character becomes ASCII.
_HAVE_TWINS = frozenset("K;`")
_SYMBOLS = {
    Operator.EQUALS: "=",
    Operator.NOT_EQUALS: "!=",
    Operator.LESS_THAN: "<",
    Operator.LESS_OR_EQUAL: "<=",
    Operator.GREATER_THAN: ">",
    Operator.GREATER_OR_EQUAL: ">=",
}


class Shortcut(NamedTuple):
    """In `python`, {0} and on are the values, and after them come the `constants`."""

    takes: tuple[type, ...]
    gives: Known
    python: str
    constants: tuple[object, ...] = ()
    when: str = ""  # what else has to hold

    def is_direct(self, values: Sequence[Code]) -> bool:
        """Whether it needs no check, and reads each value exactly once."""
        return not (self.when or " if " in self.python) and all(
            each.known.kinds == {kind}
            and len(each.text) < _LONGEST_NESTED
            and (each.text.isidentifier() or self.python.count(f"{{{at}}}") == 1)
            for at, (each, kind) in enumerate(zip(values, self.takes, strict=True))
        )


def for_clause(operator: Operator, value: Code, operand: Code) -> list[Shortcut]:
    if operator in _SYMBOLS:
        return _relations(_SYMBOLS[operator], operand)
    if operator in (Operator.IN, Operator.NOT_IN):
        return _among(operand.value, "in" if operator is Operator.IN else "not in")
    if operator in _ON_TEXT:
        found = [Shortcut(_TEXTS, _BOOLEAN, _ON_TEXT[operator], when=_ARE_ASCII)]
        has_texts = value.known.item.kinds <= {str} and _is_unmistakable(operand.value)
        if has_texts and operator in (Operator.CONTAINS, Operator.NOT_CONTAINS):
            found.append(Shortcut((list, str), _BOOLEAN, _ON_TEXT[operator]))
        return found
    if operator is Operator.MATCHES and type(operand.value) is str:
        # On bytes, RE2's wrapper need not work out where each character is.
        with suppress(BadValue):  # a formula may give one that is not valid
            search, python = pattern(operand.value).search, "{2}({0}.encode()) is not None"
            return [Shortcut(_TEXTS, _BOOLEAN, python, (search,), "{0}.isascii()")]
    kind = _kind_of_all(operand.value)
    if operator is Operator.BETWEEN and kind in (Decimal, date) and len(operand.value) == 2:
        return [Shortcut((kind, list), _BOOLEAN, "{2} <= {0} <= {3}", tuple(operand.value))]
    return []


def for_term(term: Term, values: Sequence[Code]) -> list[Shortcut]:
    if term.kind == "member":
        return _among(values[1].value, "in") if term.parts[1].kind == "items" else []
    if term.kind == "binary" and term.detail in _SYMBOLS.values():
        return _relations(term.detail, values[1])
    if term.kind == "call" and (way := FUNCTIONS[term.detail].solve).startswith("ROUND_"):
        places = whole(values[1].value) if values[1:] else 0
        if places is None or abs(places) > 30:
            return []
        rounding, at = ARITHMETIC.copy(), len(values)
        rounding.rounding, step = way, Decimal((0, (1,), -places))
        python = f"(n := {{{at}}}({{0}}, {{{at + 1}}})) or +n"  # which makes 0 of -0
        return [Shortcut(_NUMBERS[:at], _NUMBER, python, (rounding.quantize, step))]
    if term.detail == "sum" and not values[1:] and values[0].known.item.is_only(Decimal):
        return [Shortcut((list,), _NUMBER, "run.spend(len({0})) or sum({0}, small[0])")]
    return _BY_NAME.get(term.detail, []) if term.kind in ("binary", "call") else []


def for_part(path: tuple[str, ...], zone: tzinfo) -> list[Shortcut]:
    """For `born.year` and the like."""
    names = ("year", "month", "day", "hour", "minute")
    if path[1:] or path[0] not in names:
        return []
    more = attrgetter(path[0]), zone
    of_a_day = [Shortcut((date,), _NUMBER, _counted("{1}({0})"), more)] * (path[0] in names[:3])
    return [Shortcut((datetime,), _NUMBER, _counted("{1}({0}.astimezone({2}))"), more), *of_a_day]


def _relations(symbol: str, right: Code) -> list[Shortcut]:
    python = "==" if symbol == "=" else symbol
    kinds = (Decimal, date, datetime, *[bool] * (symbol in ("=", "!=")))
    found = [Shortcut((kind, kind), _BOOLEAN, f"{{0}} {python} {{1}}") for kind in kinds]
    if symbol in ("=", "!="):
        texts = "{0} {python} {1}" if _is_unmistakable(right.value) else _ANY_TEXTS
        found.insert(1, Shortcut((str, str), _BOOLEAN, texts.replace("{python}", python)))
    return found


_ANY_TEXTS = (
    "({0} if {0}.isascii() else composed({0})) {python} ({1} if {1}.isascii() else composed({1}))"
)


def _is_unmistakable(text: Value) -> bool:
    """Whether it is a text that no other spelling equals."""
    return type(text) is str and text.isascii() and _HAVE_TWINS.isdisjoint(text)


def _kind_of_all(members: Value) -> type:
    kinds = set(map(type, members)) if type(members) is list else set()
    return kinds.pop() if len(kinds) == 1 else NoneType


def _among(members: Value, word: str) -> list[Shortcut]:
    kind = _kind_of_all(members)
    if kind not in (str, Decimal, date):
        return []
    subject = "{0}"
    if kind is str and not all(map(_is_unmistakable, members)):
        subject, members = "composed({0})", map(composed, members)
    return [Shortcut((kind, list), _BOOLEAN, f"{subject} {word} {{2}}", (frozenset(members),))]


def _numbers(scope: Scope, items: list[Value]) -> list[Decimal]:
    if not {Decimal}.issuperset(map(type, items)):
        raise Unusual
    scope.spend(len(items))
    return items


def _months(start: date, end: date) -> int:
    if end < start:
        return -_months(end, start)
    return (end.year - start.year) * 12 + end.month - start.month - (end.day < start.day)


def _days(start: datetime, end: datetime, zone: tzinfo) -> int:
    span = end.astimezone(zone) - start.astimezone(zone)  # in one zone, by the wall clock
    return span.days if span.days >= 0 else -(-span).days


_NO_DURATIONS = "(not {0} or type({0}[0]) is Decimal)"
_STARTS_WITH_A_NUMBER = "{0} and type({0}[0]) is Decimal"
_YEARS = (
    "{1}.year - {0}.year - (({1}.month, {1}.day) < ({0}.month, {0}.day)) if {0} <= {1} "
    "else int({2}({0}, {1}) / 12)"
)


def _counted(python: str) -> str:
    return f"small[n] if 0 <= (n := {python}) < 1024 else exactly(n)"


def _extreme(name: str, symbol: str) -> list[Shortcut]:
    return [
        Shortcut(_NUMBERS, _NUMBER, f"{{1}} if {{1}} {symbol} {{0}} else {{0}}"),
        Shortcut((Decimal,) * 3, _NUMBER, f"{name}({{0}}, {{1}}, {{2}})"),
        Shortcut(
            (list,), _NUMBER, f"{name}({{1}}(run, {{0}}))", (_numbers,), _STARTS_WITH_A_NUMBER
        ),
    ]


def _on_days(takes: tuple[type, ...], gives: Known, python: str, *more: object) -> list[Shortcut]:
    """For dates, and for the ISO text of dates, which is how an undeclared one comes."""
    found = []
    for kinds in product(*((date, str) if kind is date else (kind,) for kind in takes)):
        texts = [at for at, kind in enumerate(kinds) if kind is str]
        when = " and ".join(_IS_A_DAY.replace("#", str(at)) for at in texts)
        written = python
        for at in texts:
            written = written.replace(f"{{{at}}}", f"day{at}")
        found.append(Shortcut(kinds, gives, written, more, when))
    return found


# `date.fromisoformat` also reads 20260131 and 2026-W05-6, which are no dates to a rule.
LOOKS_LIKE_A_DAY = "len(#) == 10 and #[4] == #[7] == '-'"
_IS_A_DAY = LOOKS_LIKE_A_DAY.replace("#", "{#}") + " and (day# := date.fromisoformat({#}))"


def _on_text(count: int, gives: Known, python: str) -> list[Shortcut]:
    """Text that needs no composing, and is too short to count as work."""
    when = " and ".join(f"len({{{at}}}) < 64 and {{{at}}}.isascii()" for at in range(count))
    return [Shortcut((str,) * count, gives, python, when=when)]


def _shifting(shift: Callable[[date, int], date]) -> list[Shortcut]:
    return _on_days((date, Decimal), only(date), "{2}({0}, {3}({1}))", shift, as_whole)


_BY_NAME: dict[str, list[Shortcut]] = {
    **{symbol: [Shortcut(_NUMBERS, _NUMBER, f"{{0}} {symbol} {{1}}")] for symbol in "-*/"},
    "+": [
        Shortcut(_NUMBERS, _NUMBER, "{0} + {1}"),
        Shortcut(_TEXTS, _TEXT, "{0} + {1}", when="len({0}) + len({1}) < 64"),
    ],
    # The reading has its own say on a zero.
    "**": [Shortcut(_NUMBERS, _NUMBER, "{0} ** {1} if {0} and {1} else {1} / 0")],
    "abs": [Shortcut((Decimal,), _NUMBER, "{0}.copy_abs()")],
    "not": [Shortcut((bool,), _BOOLEAN, "not {0}")],
    "count": [Shortcut((list,), _NUMBER, _counted("len({0})"))],
    "sum": [Shortcut((list,), _NUMBER, "sum({1}(run, {0}), small[0])", (_numbers,), _NO_DURATIONS)],
    "min": _extreme("min", "<"),
    "max": _extreme("max", ">"),
    "mean": [
        Shortcut((list,), _NUMBER, "sum({1}(run, {0})[1:], {0}[0]) / len({0})", (_numbers,), "{0}")
    ],
    "string": [Shortcut((Decimal,), _TEXT, "{1}({0})", (number_text,))],
    "stringLength": _on_text(1, _NUMBER, "small[len({0})]"),
    "upperCase": _on_text(1, _TEXT, "{0}.upper()"),
    "lowerCase": _on_text(1, _TEXT, "{0}.lower()"),
    "substringAfter": _on_text(2, _TEXT, "{0}.partition({1})[2] if {1} else {0}"),
    "substringBefore": _on_text(2, _TEXT, "{0}[: max(0, {0}.find({1}))]"),
    "contains": _on_text(2, _BOOLEAN, "{1} in {0}"),
    "startsWith": _on_text(2, _BOOLEAN, "{0}.startswith({1})"),
    "endsWith": _on_text(2, _BOOLEAN, "{0}.endswith({1})"),
    "date": _on_days((date,), only(date), "{0}"),
    "days": [
        *_on_days((date, date), _NUMBER, _counted("({1} - {0}).days")),
        Shortcut((datetime, datetime), _NUMBER, _counted("{2}({0}, {1}, run.zone)"), (_days,)),
    ],
    "months": _on_days((date, date), _NUMBER, _counted("{2}({0}, {1})"), _months),
    "years": _on_days((date, date), _NUMBER, _counted(_YEARS), _months),
    "addMonths": _shifting(add_months),
    "addDays": _shifting(lambda day, days: day + timedelta(days)),
}
