"""Finds the rules that can match without reading the others.

For each key, one lookup gives the set of rules that its value leaves possible, as the bits of an
integer. The sets are made by running each rule's own test on a value from each stretch between its
constants, so the index knows no more of an operator than its `Basis`.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import accumulate
from operator import xor
from typing import Any, NamedTuple

from workbench.core.language.conditions import AllOf, Clause, Condition, Expr, Literal, Named, walk
from workbench.core.language.keys import reader, write
from workbench.core.language.logic import compile_condition
from workbench.core.language.numbers import ARITHMETIC
from workbench.core.language.operators import Basis, Truth
from workbench.core.language.scope import Scope
from workbench.core.language.values import Context, Value, composed
from workbench.core.rules.compiled import CompiledRule, Translator

# The sets take memory by the square of the rules, so a longer list gets several indexes.
MOST_RULES = 4096
_MOST_CONSTANTS = 500
_NEIGHBOURS: dict[type, Callable[[Any], tuple[Value, Value]]] = {
    Decimal: lambda n: (ARITHMETIC.next_minus(n), ARITHMETIC.next_plus(n)),
    date: lambda day: (day - timedelta(1), day + timedelta(1)),
    datetime: lambda at: (at - timedelta.resolution, at + timedelta.resolution),
}


class _Part(NamedTuple):
    """A part of a condition that reads one key, and never warns of a value of type `kind`."""

    key: str
    kind: type | None  # None: any
    # Those at which its truth can change. None: it has to be run.
    constants: frozenset[Value] | None
    condition: Condition


class Column(NamedTuple):
    """The sets of one key. With `bounds`, `sets` are those at each and `other` those between them;
    without, `sets` are by value and `other` is for any value that no rule names."""

    key: str
    get: Callable[[Context], Value] | None
    kind: type | None
    if_null: int
    bounds: list[Value] | None
    sets: Any
    other: Any


class Index:
    """Finds the conditions that can hold. The first condition has the highest bit, so `bit_length`
    finds the next one."""

    def __init__(self, conditions: Sequence[Condition], named: Mapping[str, Condition]) -> None:
        self.everything = (1 << len(conditions)) - 1
        # For these, being possible is being true.
        self.settled = 0
        parted = [list(_parts(each, named)) for each in conditions]
        kinds = _usual_kinds(parted)
        by_key: dict[str, dict[int, list[_Part]]] = defaultdict(lambda: defaultdict(list))
        for at, parts in enumerate(parted):
            bit, is_settled = 1 << (len(conditions) - 1 - at), True
            for part in parts:
                # What comes after a part that may warn or ask cannot excuse the rule from it.
                if part is None or part.kind not in (None, kinds[part.key]):
                    is_settled = False
                    break
                by_key[part.key][bit].append(part)
                is_settled &= part.constants is not None
            self.settled |= bit * is_settled
        self.columns = [
            Column(*self._column(key, kinds[key], by_key[key], named)) for key in by_key
        ]
        # Plain tuples unpack quickest.
        self._columns: list[tuple[Any, ...]] = [tuple(column) for column in self.columns]

    def possible(self, context: Context) -> int | None:
        """None if a value has an unexpected type: then every rule has to say so itself."""
        found = self.everything
        for key, get, kind, if_null, bounds, sets, other in self._columns:
            value: Any = get(context) if get else context.get(key)
            if type(value) is kind:
                if bounds:
                    at = bisect_left(bounds, value)
                    found &= sets[at] if at < len(bounds) and bounds[at] == value else other[at]
                elif kind is str and not value.isascii():
                    found &= sets.get(composed(value), other)
                else:
                    found &= sets.get(value, other)
            elif value is None:
                found &= if_null
            elif kind is None:
                found &= other
            else:
                return None
        return found

    def _column(
        self,
        key: str,
        kind: type | None,
        rules: Mapping[int, list[_Part]],
        named: Mapping[str, Condition],
    ) -> tuple[Any, ...]:
        tests = {bit: _tester(key, parts, named) for bit, parts in rules.items()}
        own = {
            bit: frozenset().union(*(p.constants or () for p in parts))
            for bit, parts in rules.items()
        }
        if_null = self.everything
        for bit, test in tests.items():
            # Unknown does not end the reading of a condition, so later parts still have their say.
            if (truth := test(None)) is False or (truth is None and bit & self.settled):
                if_null ^= bit
        constants = frozenset().union(*own.values())
        get = reader(key) if "." in key else None
        if kind in _NEIGHBOURS and constants:
            bounds = sorted(constants)
            stretches = self._stretches(bounds, own, tests, _NEIGHBOURS[kind])
            return key, get, kind, if_null, bounds, stretches[1::2], stretches[::2]
        unnamed = "?" * (1 + max(map(len, constants), default=0)) if kind is str else None
        sample = unnamed if kind is str else next(iter(constants), Decimal(0))
        sets = dict.fromkeys((True, False) if kind is bool else constants, 0)
        other = self.everything
        for bit, test in tests.items():
            usually = bool(test(sample))
            other ^= bit * (not usually)
            for constant in sets if kind is bool else own[bit]:
                sets[constant] ^= bit * (bool(test(constant)) is not usually)
        return key, get, kind, if_null, None, {c: other ^ flips for c, flips in sets.items()}, other

    def _stretches(
        self,
        bounds: Sequence[Value],
        own: Mapping[int, frozenset[Value]],
        tests: Mapping[int, Callable[[Value], Truth]],
        neighbours: Callable[[Value], tuple[Value, Value]],
    ) -> list[int]:
        """The sets below the first bound, at it, above it, at the second, and so on."""
        flips = [self.everything] + [0] * (2 * len(bounds))
        places = {bound: 2 * at + 1 for at, bound in enumerate(bounds)}
        for bit, test in tests.items():
            samples = [(0, neighbours(bounds[0])[0])]
            for constant in sorted(own[bit]):
                samples += [
                    (places[constant], constant),
                    (places[constant] + 1, neighbours(constant)[1]),
                ]
            held = True
            for place, sample in samples:
                if bool(test(sample)) is not held:
                    flips[place] ^= bit
                    held = not held
        return list(accumulate(flips, xor))


def _tester(
    key: str, parts: list[_Part], named: Mapping[str, Condition]
) -> Callable[[Value], Truth]:
    decided = AllOf(tuple(part.condition for part in parts if part.constants is not None))
    test, scope = compile_condition(decided, named), Scope({}, UTC)

    def on(value: Value) -> Truth:
        write(scope.context, key, value)
        return test(scope)

    return on


def _usual_kinds(parted: Sequence[Sequence[_Part | None]]) -> dict[str, type | None]:
    seen = Counter(
        (part.key, part.kind) for parts in parted for part in parts if part and part.kind
    )
    return defaultdict(lambda: None, (pair for pair, _ in reversed(seen.most_common())))


def _parts(condition: Condition, named: Mapping[str, Condition]) -> Iterator[_Part | None]:
    """All of them have to be true. None stands for one that cannot be indexed."""
    if isinstance(condition, Named):
        yield from _parts(named[condition.name], named)
    elif isinstance(condition, AllOf):
        for part in condition.parts:
            yield from _parts(part, named)
    else:
        yield _on_one_key(condition, named)


def _on_one_key(condition: Condition, named: Mapping[str, Condition]) -> _Part | None:
    leaves = [part for part in walk(condition, named) if isinstance(part, Clause | Expr)]
    clauses = [leaf for leaf in leaves if isinstance(leaf, Clause)]
    if len(clauses) < len(leaves) or len({clause.key for clause in clauses}) != 1:
        return None
    constants: list[Value] = []
    is_decided = True
    for clause in clauses:
        spec, operand = clause.operator.spec, clause.operand
        given = spec.constants(operand.value) if isinstance(operand, Literal) else None
        if given is None or not all(map(_has_neighbours, given)):
            return None
        constants += (composed(each) if type(each) is str else each for each in given)
        is_decided &= not clause.ignore_case and spec.basis is not Basis.TEXT
    kinds = set(map(type, constants))
    if len(kinds) > 1:
        return None
    is_decided &= len(constants) <= _MOST_CONSTANTS
    return _Part(
        clauses[0].key,
        next(iter(kinds), None),
        frozenset(constants) if is_decided else None,
        condition,
    )


def _has_neighbours(constant: Value) -> bool:
    return not isinstance(constant, date) or date.min.year < constant.year < date.max.year


def is_indexable(condition: Condition, named: Mapping[str, Condition]) -> bool:
    """Whether an index could rule it out for some values."""
    first = next(_parts(condition, named), None)
    return first is not None and first.constants is not None


class Selector:
    """A list of rules or rows, with indexes of their conditions if it is to be run often."""

    def __init__(self, rules: Sequence[CompiledRule], translator: Translator) -> None:
        self._rules = rules
        # Each with its rules by `bit_length`. Making one costs as much as a dozen passes without.
        self.blocks: list[tuple[Index, list[CompiledRule]]] = []
        for start in range(0, len(rules), MOST_RULES) if translator.compiles else ():
            block = rules[start : start + MOST_RULES]
            index = Index([each.rule.when for each in block], translator.project.conditions)
            self.blocks.append((index, [block[0], *reversed(block)]))

    def candidates(self, context: Context) -> Iterator[tuple[CompiledRule, bool]]:
        """In order, each with whether it is known to be true."""
        if not self.blocks:
            yield from ((rule, False) for rule in self._rules)
        for index, rules in self.blocks:
            found = index.possible(context)
            waiting, settled = (index.everything, 0) if found is None else (found, index.settled)
            while at := waiting.bit_length():
                bit = 1 << at - 1
                waiting ^= bit
                yield rules[at], bool(settled & bit)
