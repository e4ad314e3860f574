"""Whether the secret behind a mask could change a comparison or a formula.

The mask itself marks a value, so the mark lasts through storage. Only comparisons that are listed
here can be settled by the visible part. A value that is written with the mask in it asks about the
masked text, which no secret changes.
"""

from collections.abc import Iterator, Mapping

from workbench.core.expectations.wording import matches_within
from workbench.core.language.conditions import (
    AllOf,
    AnyOf,
    Clause,
    Condition,
    Expr,
    Literal,
    Named,
    Not,
)
from workbench.core.language.grammar import parse
from workbench.core.language.keys import read, segments
from workbench.core.language.logic import compile_condition, compile_operand, operand_keys
from workbench.core.language.operators import Operator
from workbench.core.language.paths import follow
from workbench.core.language.scope import Scope
from workbench.core.language.terms import NULL, Term, keys_read, scoped
from workbench.core.language.values import Value
from workbench.core.model.channels import Extent, Sight
from workbench.core.model.outside import MASK

MASKED = Sight(Extent.PART, "a secret in it is masked")
# The mask could change the result, whichever it was.
HIDDEN = Sight(Extent.NONE, MASKED.why)
_AS_OPERATORS = {
    "=": Operator.EQUALS,
    "!=": Operator.NOT_EQUALS,
    "contains": Operator.CONTAINS,
    "startsWith": Operator.STARTS_WITH,
    "endsWith": Operator.ENDS_WITH,
}


def is_masked(value: Value) -> bool:
    if type(value) is str:
        return MASK in value
    if type(value) is dict:
        return any(MASK in key or is_masked(item) for key, item in value.items())
    return type(value) in (list, tuple) and any(map(is_masked, value))


def masks_in(value: Value) -> Iterator[Sight]:
    if is_masked(value):
        yield MASKED


def could_be(masked: Value, other: Value) -> bool:
    """Whether some secret would make the two the same."""
    if type(masked) is str and MASK in masked:
        return type(other) is str and _fills(masked.split(MASK), other)
    if type(masked) is list and type(other) is list:
        return len(masked) == len(other) and all(map(could_be, masked, other))
    if type(masked) is dict and type(other) is dict:
        return is_masked(list(masked)) or (
            masked.keys() == other.keys() and all(could_be(masked[k], other[k]) for k in masked)
        )
    return type(masked) is not type(other) or bool(masked == other)


def _fills(pieces: list[str], text: str) -> bool:
    first, *between, last = pieces
    at = len(first)
    for piece in between:
        if (at := text.find(piece, at)) < 0:
            return False
        at += len(piece)
    return text.startswith(first) and text[at:].endswith(last)


def sways_clause(clause: Clause, value: Value, scope: Scope) -> bool:
    """Whether a secret in the value, or in what it is compared with, could change the result."""
    if any(_reads_mask(key, scope) for key in operand_keys(clause.operand)):
        return True
    if clause.operator is Operator.IS_NULL or not is_masked(value):
        return False
    other = compile_operand(clause.operand)(scope)
    if other is None or is_masked(other):
        return False
    if clause.ignore_case and clause.operator is not Operator.MATCHES:
        if type(value) is not str or type(other) is not str:
            return True
        value, other = value.casefold(), other.casefold()
    match clause.operator, value, other:
        case Operator.EQUALS | Operator.NOT_EQUALS, _, _:
            return could_be(value, other)
        case Operator.IN | Operator.NOT_IN, _, list():
            return any(could_be(value, member) for member in other)
        case Operator.CONTAINS | Operator.NOT_CONTAINS, list(), _:
            return other not in value and any(is_masked(v) and could_be(v, other) for v in value)
        case Operator.CONTAINS | Operator.NOT_CONTAINS, str(), str():
            return all(other not in piece for piece in value.split(MASK))
        case Operator.STARTS_WITH, str(), str():
            return other != (first := value.partition(MASK)[0]) and other.startswith(first)
        case Operator.ENDS_WITH, str(), str():
            return other != (last := value.rpartition(MASK)[2]) and other.endswith(last)
        case Operator.MATCHES, str(), str():
            return not _is_matched_in_sight(clause, other, value)
    return True


def _is_matched_in_sight(clause: Clause, source: str, text: str) -> bool:
    pieces = text.split(MASK)
    return isinstance(clause.operand, Literal) and any(
        matches_within(source, piece, clause.ignore_case, before=at > 0, after=at < len(pieces) - 1)
        for at, piece in enumerate(pieces)
    )


def sways(condition: Condition, named: Mapping[str, Condition], scope: Scope) -> bool:
    """Whether a secret in the context could change this condition's result."""
    match condition:
        case Clause(key):
            return sways_clause(condition, read(scope.context, key), scope)
        case Expr(source):
            return _sways_term(parse(source), scope)
        case Named(name):
            return sways(named[name], named, scope)
        case Not(part):
            return sways(part, named, scope)
        case AllOf(parts) | AnyOf(parts):
            firm = [part for part in parts if not sways(part, named, scope)]
            decisive = isinstance(condition, AnyOf)
            return len(firm) < len(parts) and not any(
                compile_condition(part, named)(scope) is decisive for part in firm
            )


def _sways_term(term: Term, scope: Scope) -> bool:
    match term:
        case Term("call", "count", (Term("path"),)):
            return False
        case Term("binary", "=" | "!=", (Term("path"), other)) if other == NULL:
            return False
        case Term("call" | "binary", name, (Term("path", path), Term("constant", value))) if (
            name in _AS_OPERATORS
        ):
            clause = Clause(".".join(path), _AS_OPERATORS[name], Literal(value))
            return sways_clause(clause, follow(scope.context, path, scope.zone), scope)
    if term.kind == "path" or any(names for _, names in scoped(term)):
        return any(_reads_mask(key, scope) for key in keys_read(term))
    return any(_sways_term(part, scope) for part in term.parts)


def _reads_mask(key: str, scope: Scope) -> bool:
    """`due.year` reads `due`."""
    path = segments(key)
    held = (follow(scope.context, path[:end], scope.zone) for end in range(len(path), 0, -1))
    nearest = next((value for value in held if value is not None), None)
    is_whole = follow(scope.context, path, scope.zone) is not None
    return is_masked(nearest) and (is_whole or type(nearest) is str)
