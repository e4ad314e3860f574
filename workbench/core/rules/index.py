"""Finds the rules that can match without reading the others.

For each key, one lookup gives the set of rules that its value leaves possible, as the bits of an
integer. The sets are made by running each rule's own test on a value from each stretch between its
constants, so the index knows no more of an operator than its `Basis`. A `Selector` goes through a
list of rules by way of indexes, once the list is run often enough to repay them.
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
from workbench.core.model.definitions import Rule
from workbench.core.model.project import ParsedProject
from workbench.core.model.reach import all_steps
from workbench.core.model.steps import AppendStep, DoStep, FailStep, SetStep, StopStep, WarnStep
from workbench.core.rules.compiled import CompiledRule
from workbench.core.rules.execution import RuleExecution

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

    def __init__(
        self, conditions: Sequence[Condition | None], named: Mapping[str, Condition]
    ) -> None:
        """None stands for a rule that has to be tried whatever the values."""
        self.everything = (1 << len(conditions)) - 1
        # For these, being possible is being true.
        self.settled = 0
        parted = [list(_parts(c, named)) if c is not None else [None] for c in conditions]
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
        self.keys = frozenset(key.partition(".")[0] for key in by_key)  # at the top level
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


# Making an index costs about as much as this many passes without one. A mutant seldom gets there.
PASSES_UNINDEXED = 12
FEWEST_RULES = 3
_WATCHED = "watched"


def read_every_rule(project: ParsedProject) -> None:
    """For whoever watches the rules' tests, which an index skips. Say so before compiling."""
    project.once(_WATCHED, lambda: True)


class Block(NamedTuple):
    finder: Index
    # By `bit_length`: the rule, its bit, whether being possible is being true, and whether its
    # steps may change a key of the index. Plain tuples unpack quickest.
    slots: list[tuple[CompiledRule, int, bool, bool]]


class Selector:
    __slots__ = ("_is_watched", "_passes", "_project", "_rules", "blocks")

    def __init__(self, rules: Sequence[CompiledRule], project: ParsedProject) -> None:
        self._rules = rules
        self._project = project
        self._passes = 0
        self._is_watched = project.once(_WATCHED, bool)
        self.blocks: list[Block] | None = None

    def count_pass(self) -> list[Block] | None:
        self._passes += 1
        is_worth_it = self._passes > PASSES_UNINDEXED and len(self._rules) >= FEWEST_RULES
        return self.indexed() if is_worth_it and not self._is_watched else None

    def indexed(self) -> list[Block]:
        if self.blocks is None:
            starts = range(0, len(self._rules), MOST_RULES)
            self.blocks = [self._block(self._rules[at : at + MOST_RULES]) for at in starts]
        return self.blocks

    def _block(self, rules: Sequence[CompiledRule]) -> Block:
        conditions = [None if each.otherwise else each.rule.when for each in rules]
        index = Index(conditions, self._project.conditions)
        slots = [
            (rule, 1 << at, bool(index.settled >> at & 1), self._may_write(rule.rule, index.keys))
            for at, rule in enumerate(reversed(rules))
        ]
        return Block(index, [slots[0], *slots])

    def _may_write(self, rule: Rule, keys: frozenset[str]) -> bool:
        for step in all_steps(rule.then + rule.otherwise, self._project.action_sets):
            if isinstance(step, SetStep | AppendStep):
                if any(key.partition(".")[0] in keys for key, _ in step.values):
                    return True
            elif keys and not isinstance(step, DoStep | WarnStep | FailStep | StopStep):
                return True
        return False

    def candidates(self, run: RuleExecution) -> Iterator[tuple[CompiledRule, bool]]:
        """In order, each with whether it is known to be true. A trace has to see them all."""
        if run.tracer or not (blocks := self.blocks or self.count_pass()):
            yield from ((rule, False) for rule in self._rules)
            return
        for index, slots in blocks:
            found = index.possible(run.context)
            waiting = index.everything if found is None else found
            while waiting:
                rule, bit, is_settled, _ = slots[waiting.bit_length()]
                waiting ^= bit
                yield rule, is_settled and found is not None
