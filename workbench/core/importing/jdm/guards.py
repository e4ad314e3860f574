"""When a node runs: which statements of the switches before it were true, and which false."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from workbench.core.importing.dmn import code
from workbench.core.importing.dmn.code import Code
from workbench.core.importing.dmn.kinds import BOOLEAN
from workbench.core.importing.jdm.pieces import both, either, is_null, negated
from workbench.core.language.values import Value
from workbench.core.text import FileFault

# Any one of the ways. A way is the keys that hold statements' results, each with its value.
Way = frozenset[tuple[str, bool]]
Guard = frozenset[Way]
ALWAYS: Guard = frozenset([frozenset()])
NEVER: Guard = frozenset()
_MAX_WAYS = 200


def where(key: str, value: bool) -> Guard:
    return frozenset([frozenset([(key, value)])])


def _simplest(given: Iterable[Way]) -> Guard:
    ways = set(given)
    if len(ways) > _MAX_WAYS:
        raise FileFault(1, f"Its switches lead to one node in over {_MAX_WAYS} ways. Split it.")
    kept: list[Way] = []
    waiting = sorted(ways, key=lambda way: (len(way), sorted(way)))
    while waiting:
        way = waiting.pop()
        if any(other <= way for other in kept):
            continue
        if idle := next(filter(None, (_idle(way, other) for other in kept)), None):
            waiting.append(way - idle)
            continue
        waiting += (other for other in kept if way < other or _idle(other, way))
        kept = [*(other for other in kept if not (way < other or _idle(other, way))), way]
    return frozenset(kept)


def _idle(way: Way, other: Way) -> Way:
    """The part that a way does not need, since with its opposite the other way is taken."""
    if len(rest := other - way) != 1:
        return frozenset()
    return way & {(key, not value) for key, value in rest}


def any_of(guards: Iterable[Guard]) -> Guard:
    return _simplest(way for guard in guards for way in guard)


def _agree(one: Way, other: Way) -> bool:
    return not any((key, not value) in other for key, value in one)


def meet(one: Guard, other: Guard) -> bool:
    """Whether both can hold in one run."""
    return any(_agree(a, b) for a in one for b in other)


def all_of(one: Guard, other: Guard) -> Guard:
    return _simplest(a | b for a in one for b in other if _agree(a, b))


@lru_cache(maxsize=1024)
def without(guard: Guard, other: Guard) -> Guard:
    for gone in sorted(other, key=lambda way: (len(way), sorted(way))):
        ways: list[Way] = []
        for way in guard:
            is_hit = _agree(way, gone)
            ways += (way | {(key, not value)} for key, value in gone - way) if is_hit else [way]
        guard = _simplest(ways)
    return guard


def _ordered(guard: Guard) -> list[list[tuple[str, bool]]]:
    return sorted(map(sorted, guard))


def as_condition(guard: Guard) -> Value:
    ways = [[{"key": key, "equals": value} for key, value in way] for way in _ordered(guard)]
    parts = [way[0] if len(way) == 1 else {"all": way} for way in ways]
    return parts[0] if len(parts) == 1 else {"any": parts}


def as_code(guard: Guard) -> Code:
    """A switch that did not run has no results, so that none of its ways is taken."""

    def test(key: str, value: bool) -> Code:
        result = code.path(key, BOOLEAN)
        return both([negated(is_null(result)), result if value else negated(result)])

    return replace(either(both(test(*each) for each in way) for way in _ordered(guard)), sure=True)
