"""The tree that an expression parses to, and the names that it reads and calls."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from workbench.core.faults import BadValue
from workbench.core.language.functions import FUNCTIONS

MAX_EXPRESSION_DEPTH = 100
TOO_DEEP = f"the expression is nested too deeply; the limit is {MAX_EXPRESSION_DEPTH}"
_LOOPS = ("some", "every", "each", "filter")


class Term(NamedTuple):
    """A node of an expression's tree. `detail` is a constant's value, a path, an operator, a
    function or the bound names."""

    kind: str
    detail: Any = None
    parts: tuple["Term", ...] = ()
    depth: int = 1


class Signature(NamedTuple):
    """The detail of a function that is written out. A parameter's type may be empty."""

    names: tuple[str, ...]
    types: tuple[str, ...]
    text: str


NULL = Term("constant", None)


def branch(kind: str, detail: Any, parts: Iterable[Term]) -> Term:
    parts = tuple(parts)
    depth = 1 + max((part.depth for part in parts), default=0)
    if depth > MAX_EXPRESSION_DEPTH:
        raise BadValue(TOO_DEEP)
    return Term(kind, detail, parts, depth)


def binary(symbol: str, left: Term, right: Term) -> Term:
    return branch("binary", symbol, (left, right))


def is_question(term: Term) -> bool:
    """Whether it can only give true, false or null."""
    if term.kind == "call":
        return FUNCTIONS[term.detail].gives == "boolean"
    if term.kind == "binary":
        return term.detail in ("=", "!=", "<", "<=", ">", ">=")
    return term.kind in ("both", "either", "member", "some", "every")


def functions_in(record: Term) -> tuple[str, ...]:
    """The entries that are functions, each of which sees itself and the others."""
    entries = zip(record.detail, record.parts, strict=True)
    return tuple(name for name, part in entries if part.kind == "function")


def size_of(term: Term) -> int:
    return 1 + sum(map(size_of, term.parts))


def scoped(term: Term) -> Iterator[tuple[Term, tuple[str, ...]]]:
    """Each part, with the names that the term binds for it."""
    for at, part in enumerate(term.parts):
        if term.kind == "record":
            yield part, term.detail[:at] + (functions_in(term) if part.kind == "function" else ())
        elif term.kind == "function":
            yield part, term.detail.names
        else:
            yield part, (term.detail or "item",) if at and term.kind in _LOOPS else ()


def keys_read(term: Term, bound: frozenset[str] = frozenset()) -> set[str]:
    """The context keys that a term may read. Inside a filter, a name may be one of them."""
    if term.kind == "path":
        return set() if term.detail[0] in bound else {".".join(term.detail)}
    return set().union(*(keys_read(part, bound.union(names)) for part, names in scoped(term)))


def names_read(term: Term) -> set[str]:
    """The first part of each of those keys."""
    return {key.partition(".")[0] for key in keys_read(term)}


def functions_called(term: Term) -> set[str]:
    """The name of every function that a term calls, at any depth."""
    own = {term.detail} if term.kind == "call" else set()
    return own.union(*map(functions_called, term.parts))


def set_against_item(term: Term, bound: frozenset[str] = frozenset()) -> set[str]:
    """The bare names that a filter's test holds against the item's field of the same name.

    In `item.sku = sku` the second is never the field, even when the context lacks it.
    """
    found: set[str] = set()
    if term.kind in ("binary", "member", "call"):
        paths = [[key.split(".") for key in keys_read(part, bound)] for part in term.parts]
        fields = {path[1] for each in paths for path in each if path[0] == "item" and path[1:]}
        found = fields & {path[0] for each in paths for path in each}
    return found.union(*(set_against_item(part, bound.union(own)) for part, own in scoped(term)))


def item_fields(term: Term, inside: bool = False, bound: frozenset[str] = frozenset()) -> set[str]:
    """The names that a term may look for in the items of a list."""
    if term.kind == "path":
        is_item = term.detail[0] in bound
        return set(term.detail[is_item:]) if is_item or inside else set()
    found: set[str] = set()
    for part, names in scoped(term):
        is_test = term.kind == "filter" and bool(names)
        found |= item_fields(part, inside or is_test, bound.union(names))
    return found
