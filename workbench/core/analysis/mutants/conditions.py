"""Changes to a condition."""

from collections.abc import Iterator

from msgspec.structs import replace

from workbench.core.analysis.mutants.edits import Edit, Slip, with_item
from workbench.core.analysis.mutants.operands import near, operand_edits, source_edits
from workbench.core.language.conditions import (
    ALWAYS,
    ORDERING,
    AllOf,
    AnyOf,
    Clause,
    Condition,
    Expr,
    Literal,
    Not,
    Operand,
    Operator,
    walk,
)
from workbench.core.language.wording import describe


def _both_ways(*pairs: tuple[Operator, Operator]) -> dict[Operator, Operator]:
    return dict(pairs) | {b: a for a, b in pairs}


_BOUNDARIES = _both_ways(
    (Operator.GREATER_THAN, Operator.GREATER_OR_EQUAL), (Operator.LESS_THAN, Operator.LESS_OR_EQUAL)
)
_OPPOSITES = _both_ways(
    (Operator.GREATER_THAN, Operator.LESS_THAN),
    (Operator.GREATER_OR_EQUAL, Operator.LESS_OR_EQUAL),
    (Operator.EQUALS, Operator.NOT_EQUALS),
    (Operator.IN, Operator.NOT_IN),
    (Operator.CONTAINS, Operator.NOT_CONTAINS),
    (Operator.STARTS_WITH, Operator.ENDS_WITH),
)


def condition_edits(condition: Condition) -> Iterator[Edit[Condition]]:
    yield from _edits(condition)
    parts = condition.parts if isinstance(condition, AllOf | AnyOf) else (condition,)
    if len(parts) == 1:
        yield _without(condition, ALWAYS)


def _edits(condition: Condition) -> Iterator[Edit[Condition]]:
    def becomes(slip: Slip, new: Condition) -> Edit[Condition]:
        words = f"checks that {describe(new)}, instead of that {describe(condition)}"
        return Edit(slip, new, words, _line(condition))

    match condition:
        case Clause():
            yield from (becomes(slip, new) for slip, new in _clauses(condition))
        case Expr(source, line):
            yield from (becomes(slip, Expr(new, line)) for slip, new in source_edits(source))
        case Not(part):
            yield becomes(Slip.OPERATOR, part)
            for edit in _edits(part):
                if edit.result != Not(part):
                    yield Edit(edit.slip, Not(edit.result), edit.words, edit.line)
        case AllOf(parts) | AnyOf(parts):
            group, other = (AllOf, AnyOf) if isinstance(condition, AllOf) else (AnyOf, AllOf)
            for at, part in enumerate(parts):
                for edit in _edits(part):
                    whole = group(with_item(parts, at, edit.result))
                    yield Edit(edit.slip, whole, edit.words, edit.line)
            if len(parts) > 1:
                yield from (_without(p, group(with_item(parts, at))) for at, p in enumerate(parts))
                yield becomes(Slip.OPERATOR, other(parts))
        case _:
            yield becomes(Slip.OPERATOR, Not(condition))


def _without(part: Condition, rest: Condition) -> Edit[Condition]:
    return Edit(Slip.DROPPED_CLAUSE, rest, f"no longer checks that {describe(part)}", _line(part))


def _line(condition: Condition) -> int:
    return next((line for part in walk(condition) if (line := getattr(part, "line", 0))), 0)


def _clauses(clause: Clause) -> Iterator[tuple[Slip, Condition]]:
    operator = clause.operator
    if operator in _BOUNDARIES:
        yield Slip.BOUNDARY, replace(clause, operator=_BOUNDARIES[operator])
    if operator in _OPPOSITES:
        yield Slip.OPERATOR, replace(clause, operator=_OPPOSITES[operator])
    elif operator is not Operator.IS_NULL:
        yield Slip.OPERATOR, Not(clause)
    yield from ((edit.slip, replace(clause, operand=edit.result)) for edit in _operands(clause))


def _operands(clause: Clause) -> Iterator[Edit[Operand]]:
    match clause.operator, clause.operand:
        case Operator.AI | Operator.MATCHES, Literal():
            return  # a question or a pattern has no near miss
        case Operator.BETWEEN, Literal([low, high]):
            for way in (1, -1):
                yield from (Edit(Slip.BOUNDARY, Literal([new, high])) for new in near(low, way))
                yield from (Edit(Slip.BOUNDARY, Literal([low, new])) for new in near(high, way))
        case operator, operand:
            yield from operand_edits(operand, (1, -1) if operator in ORDERING else (1,))
