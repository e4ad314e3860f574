"""What the judge found for one expectation, before it becomes a row."""

from collections.abc import Iterable
from typing import NamedTuple

from workbench.core.language.conditions import Clause, Literal
from workbench.core.language.logic import compile_operand, value_check
from workbench.core.language.operators import Operator
from workbench.core.language.scope import Scope
from workbench.core.language.values import Value, as_text, noun_of, show, type_of
from workbench.core.language.wording import predicate
from workbench.core.model.results import FieldDifference, RowStatus


class Finding(NamedTuple):
    status: RowStatus
    message: str
    expected: Value = None
    actual: Value = None
    hint: str = ""
    differences: tuple[FieldDifference, ...] = ()


# `requireWorkResult: false` and `minLength: 0` ask for nothing, so they prove nothing.
NOTHING_REQUIRED = Finding(RowStatus.NOTES, "nothing is required")


def verdict(holds: object, message: str, expected: Value = None, actual: Value = None) -> Finding:
    return Finding(RowStatus.PASS if holds else RowStatus.FAIL, message, expected, actual)


def unjudged(why: str, expected: Value = None, actual: Value = None) -> Finding:
    return Finding(RowStatus.SKIP, f"cannot be judged: {why}", expected, actual)


def listing(names: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(names)) or "none"


def meets(clause: Clause, value: Value, scope: Scope) -> bool:
    """As a condition reads it, except that here null can be asked for by name."""
    if clause.operator is Operator.IS_NULL:
        return clause.operand == Literal(value is None)
    if isinstance(clause.operand, Literal) and clause.operand.value is None:
        return clause.operator is (Operator.EQUALS if value is None else Operator.NOT_EQUALS)
    return value is not None and value_check(clause)(scope, value) is True


def wanted(clause: Clause, scope: Scope) -> Value:
    """For the `expected` column: the value itself, or the words for what would do."""
    if clause.operator is Operator.EQUALS:
        return compile_operand(clause.operand)(scope)
    return wish(clause).removeprefix("it ")


def wish(clause: Clause) -> str:
    """What follows "expected": `100`, `at least 100`, `it to contain "x"`."""
    spec, said = clause.operator.spec, predicate(clause)
    if clause.operator is Operator.IS_NULL:
        return f"it to be {said.removeprefix('is ')}"
    return spec.wish + said.removeprefix(spec.phrase) if spec.wish else said.removeprefix("is ")


def compared(clause: Clause, value: Value, holds: bool, scope: Scope) -> Finding:
    expected = wanted(clause, scope)
    message = f"{clause.key} was {'missing' if value is None and not holds else show(value)}"
    if not holds:
        message += f", expected {wish(clause)}"
        if clause.operator is Operator.EQUALS and not isinstance(clause.operand, Literal):
            message += f", which was {show(expected)}"
        if _only_looks_alike(value, expected):
            message += f" ({noun_of(value)} is not {noun_of(expected)})"
    elif clause.operator is not Operator.EQUALS and clause.operator is not Operator.IS_NULL:
        message += f", which {predicate(clause)}"
    return verdict(holds, message, expected, value)


def _only_looks_alike(a: Value, b: Value) -> bool:
    return type_of(a) is not type_of(b) and as_text(a).lstrip("0") == as_text(b).lstrip("0")
