"""Functions of ranges: reading one from text, and how points and ranges lie to each other."""

from collections.abc import Callable
from typing import NamedTuple

from workbench.core.faults import BadValue
from workbench.core.language.arithmetic import operation, order_of, range_between
from workbench.core.language.functions import builtin
from workbench.core.language.functions.arguments import as_string
from workbench.core.language.grammar import parse
from workbench.core.language.ranges import Range
from workbench.core.language.scope import Scope
from workbench.core.language.terms import Term
from workbench.core.language.values import Value, noun_of, show

_MAKERS = ("date", "time", "dateAndTime", "duration")


@builtin("range(from: text) -> any", '2 in range("[1..5)")')
def _range(scope: Scope, text: Value) -> Value:
    """The range that a text spells. Its ends must be written out, and of one type."""
    source = as_string(scope, text)
    scope.spend(len(source) * 4)
    fault = BadValue(f'{show(text)} is not a range, like "[1..5)"')
    try:
        term = parse.__wrapped__(source.replace("date and time(", "dateAndTime("))
    except BadValue:
        raise fault from None
    if term.kind != "range" or len(term.parts) != 2:
        raise fault
    start, end = (_written(scope, part) for part in term.parts)
    if start is None or noun_of(start) != noun_of(end):
        raise fault
    return range_between(term.detail, scope, start, end)


def _written(scope: Scope, term: Term) -> Value:
    """The value of a literal, or null."""
    if term.kind == "constant":
        return term.detail
    values = [part.detail if part.kind == "constant" else None for part in term.parts]
    is_made = term.kind == "call" and term.detail in _MAKERS
    is_negative = term.kind == "binary" and term.detail == "-" and values[0] == 0
    apply = operation(term) if (is_made or is_negative) and None not in values else None
    return apply and apply(scope, *values)


class _Edge(NamedTuple):
    """Where a range starts or ends: at a value, or just after (1) or before it (-1). Without a
    value, that is after or before all values."""

    value: Value
    nudge: int


class _Pair:
    """How the edges of two points or ranges compare: negative where the first's comes earlier."""

    def __init__(self, scope: Scope, a: Value, b: Value) -> None:
        (a_start, a_end), (b_start, b_end) = _edges(a), _edges(b)
        self.starts, self.ends = _order(scope, a_start, b_start), _order(scope, a_end, b_end)
        self.end_to_start = _order(scope, a_end, b_start)
        self.start_to_end = _order(scope, a_start, b_end)


def _edges(value: Value) -> tuple[_Edge, _Edge]:
    if type(value) is not Range:
        return _Edge(value, 0), _Edge(value, 0)
    if value.sign == "!=":
        raise BadValue(f"{value} is not one stretch of values")
    start = _Edge(value.start, -1 if value.start is None else int(not value.has_start))
    return start, _Edge(value.end, 1 if value.end is None else -int(not value.has_end))


def _order(scope: Scope, a: _Edge, b: _Edge) -> int:
    if a.value is None or b.value is None:
        return a.nudge * (a.value is None) - b.nudge * (b.value is None)
    return order_of(scope, a.value, b.value) or a.nudge - b.nudge


def _relation(
    names: tuple[str, ...], forms: str, holds: Callable[[_Pair], bool], summary: str, *ends: str
) -> None:
    """Registers a relation, and under a second name its converse. `forms` are those that it takes,
    each a `p` for a point or an `r` for a range, twice. `ends` are the values of its example."""
    for way, name in zip((1, -1), names, strict=False):

        def apply(scope: Scope, a: Value, b: Value, way: int = way, name: str = name) -> bool:
            first, second = (a, b)[::way]
            if "pr"[type(first) is Range] + "pr"[type(second) is Range] not in forms.split():
                raise BadValue(f"{name}() does not relate {noun_of(a)} to {noun_of(b)}")
            return holds(_Pair(scope, first, second))

        words = "".join(f" {each.lower()}" if each.isupper() else each for each in name)
        listed = "|".join(_PARAMETERS[form[::way]] for form in forms.split())
        builtin(
            f"{name}(a: any, b: any) -> boolean",
            f"{name}({', '.join(ends[::way])})",
            summary=summary if way == 1 else f"The same as `{names[0]}(b, a)`.",
            feel=f"{words}({listed})",
            partner=names[way == 1] if names[1:] else None,
        )(apply)


_PARAMETERS = {
    "pp": "point1, point2",
    "pr": "point, range",
    "rp": "range, point",
    "rr": "range1, range2",
}
_relation(
    ("before", "after"),
    "pp pr rp rr",
    lambda pair: pair.end_to_start < 0,
    "Whether all of a point or range comes before all of another.",
    *("[1..5)", "5"),
)
_relation(
    ("meets", "metBy"),
    "rr",
    lambda pair: pair.end_to_start == 0,
    "Whether a range ends on the value that another starts on, and both include it.",
    *("[1..5]", "[5..9]"),
)
_relation(
    ("overlaps",),
    "rr",
    lambda pair: pair.end_to_start >= 0 >= pair.start_to_end,
    "Whether two ranges have a value in common.",
    *("[1..5]", "[3..9]"),
)
_relation(
    ("overlapsBefore", "overlapsAfter"),
    "rr",
    lambda pair: pair.starts < 0 <= pair.end_to_start and pair.ends <= 0,
    "Whether a range starts before another and ends inside it.",
    *("[1..5]", "[3..9]"),
)
_relation(
    ("during", "includes"),
    "pr rr",
    lambda pair: pair.starts >= 0 >= pair.ends,
    "Whether a point or range lies wholly inside a range.",
    *("[2..3]", "[1..5]"),
)
_relation(
    ("starts", "startedBy"),
    "pr rr",
    lambda pair: pair.starts == 0 >= pair.ends,
    "Whether a point or range lies inside a range, at its very start.",
    *("1", "[1..5]"),
)
_relation(
    ("finishes", "finishedBy"),
    "pr rr",
    lambda pair: pair.starts >= 0 == pair.ends,
    "Whether a point or range lies inside a range, at its very end.",
    *("[3..5)", "[1..5)"),
)
_relation(
    ("coincides",),
    "pp rr",
    lambda pair: pair.starts == 0 == pair.ends,
    "Whether two points, or two ranges, are the same.",
    *("[1..5]", "[1..5]"),
)
