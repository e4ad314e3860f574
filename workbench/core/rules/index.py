"""Finds the rules that can match without reading the others.

For each key, one lookup gives the set of rules that its value leaves possible, as the bits of an
integer. The sets are made by running a rule's own test on a value from each stretch between its
constants, so the index knows no more of an operator than its `Basis`. Tests that differ only in
their constants are run once between them.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from functools import reduce
from itertools import chain, count, pairwise, repeat
from operator import and_
from typing import Any, NamedTuple

from msgspec import Struct

from workbench.core.collector import uncollected
from workbench.core.language.conditions import AllOf, AnyOf, Clause, Condition, Literal, Named, Not
from workbench.core.language.keys import reader, write
from workbench.core.language.logic import compile_condition
from workbench.core.language.numbers import ARITHMETIC
from workbench.core.language.operators import Basis, Truth
from workbench.core.language.scope import Scope
from workbench.core.language.values import Context, Value, composed
from workbench.core.rules.compiled import Translator

# The sets take memory by the square of the rules, so a longer list gets several indexes.
MOST_RULES = 4096
_MOST_CONSTANTS = 500
_EQUALITY = Basis.EQUALITY
_CODE = {str, Decimal}
_TICK = timedelta.resolution
# For the kinds that have an order: the value just below (-1) or above (1) one.
_NEIGHBOURS: dict[type | None, Callable[[Any, int], Value]] = {
    Decimal: lambda n, side: (ARITHMETIC.next_plus if side > 0 else ARITHMETIC.next_minus)(n),
    date: lambda day, side: day + timedelta(side),
    # By its offset, since the first moment of the calendar has earlier ones further east.
    datetime: lambda at, side: at.replace(tzinfo=timezone(at.utcoffset() - side * _TICK)),
}


class _Part(Struct, gc=False):
    """A part of a condition that reads one key, and never warns of a value of type `kind`."""

    key: str
    kind: type | None  # None: any
    # Those at which its truth can change, each once. None: it has to be run.
    constants: list[Value] | None
    # Parts of one shape differ in nothing but their key and their constants.
    shape: Hashable


class _Pattern(Struct, eq=False):
    """How the truth of the parts of one shape follows the value."""

    if_null: Truth
    usually: bool  # below its constants or, if they have no order, away from them
    # Where it changes: the position of a constant, with 0 for at it and 1 for just above it.
    flips: tuple[tuple[int, int], ...]
    size: int  # its number of constants


class _Group(NamedTuple):
    """The rules that have a part of one pattern, and the constants of one after the other."""

    pattern: _Pattern
    bits: list[int]
    constants: list[Value]

    def flips(self) -> Iterator[tuple[int, Iterable[tuple[int, Value]]]]:
        for at, above in self.pattern.flips:
            yield above, zip(self.bits, self.constants[at :: self.pattern.size], strict=True)


# Groups that have no rule in common.
_Layer = dict[_Pattern, _Group]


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

    @uncollected()
    def __init__(self, conditions: Sequence[Condition], named: Mapping[str, Condition]) -> None:
        self.everything = (1 << len(conditions)) - 1
        found = _Gathering(conditions, named, {})
        if len(kinds := found.kinds()) > len(dict(kinds)):
            found = _Gathering(conditions, named, dict(reversed(kinds)))
        # By `bit_length`, what is left to run of a possible one, if no key here is null.
        self.rests = found.rests
        # For these, being possible is being true.
        self.settled = self.everything ^ sum(1 << at - 1 for at in self.rests)
        usual = dict(reversed(kinds))
        self.columns = [self._column(key, usual.get(key), each) for key, each in found.keys.items()]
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

    def _column(self, key: str, kind: type | None, layers: list[_Layer]) -> Column:
        if_null, usual = self.everything, [self.everything] * len(layers)
        for at, layer in enumerate(layers):
            for pattern, bits, _ in layer.values():
                rules = sum(bits)
                usual[at] ^= 0 if pattern.usually else rules
                # Unknown does not end the reading of a condition: later parts still have their say.
                if not pattern.if_null:
                    if_null &= ~(rules if pattern.if_null is False else rules & self.settled)
        get = reader(key) if "." in key else None
        constants = dict.fromkeys(chain(*(g.constants for each in layers for g in each.values())))
        if kind in _NEIGHBOURS and constants:
            bounds = sorted(constants)
            places = dict(zip(bounds, count(1, 2)))
            sets = _stretches(layers, usual, places)
            return Column(key, get, kind, if_null, bounds, sets[1::2], sets[::2])
        layered = (_by_value(*each, constants) for each in zip(layers, usual, strict=True))
        other, *sets = _common(layered) or [self.everything]
        return Column(key, get, kind, if_null, None, dict(zip(constants, sets, strict=True)), other)


def _stretches(layers: list[_Layer], usual: list[int], places: Mapping[Value, int]) -> list[int]:
    """The sets below the first bound, at it, above it, at the second, and so on."""
    changes: list[Any] = [None] * (2 * len(places) + 1)  # each a chain: layer, bit, the next
    for at, layer in enumerate(layers):
        for group in layer.values():
            for above, pairs in group.flips():
                for bit, constant in pairs:
                    place = places[constant] + above
                    changes[place] = at, bit, changes[place]
    sets, found, held = [], reduce(and_, usual), usual.copy()
    for change in changes:
        if change:
            while change:
                at, bit, change = change
                held[at] ^= bit
            found = reduce(and_, held)
        sets.append(found)
    return sets


def _by_value(layer: _Layer, usual: int, constants: Iterable[Value]) -> Iterable[int]:
    """The set for any other value, and then that of each constant."""
    sets = dict.fromkeys(constants, usual)
    for group in layer.values():
        for _, pairs in group.flips():
            for bit, constant in pairs:
                sets[constant] ^= bit
    return usual, *sets.values()


def _common(layers: Iterator[Iterable[int]]) -> list[int]:
    sets = list(next(layers, ()))
    for layer in layers:
        sets = list(map(and_, sets, layer))
    return sets


class _Gathering:
    """The parts of some conditions, sorted into groups. `kinds` settles that of a key in doubt."""

    def __init__(
        self,
        conditions: Sequence[Condition],
        named: Mapping[str, Condition],
        kinds: Mapping[str, type],
    ) -> None:
        self.keys: dict[str, list[_Layer]] = {}
        self.rests: dict[int, list[Condition]] = {}
        self._named, self._kinds = named, kinds
        self._seen: Counter[tuple[str, type]] = Counter()
        self._patterns: dict[Hashable, _Pattern] = {}
        # Most parts compare a key with one constant. Each way of that has a layer of its own.
        self._plain: dict[tuple[str, str, bool, type], _Group] = {}
        # The other parts' layers. Of one rule, each part on a key goes to the next one.
        self._mixed: dict[str, list[_Layer]] = defaultdict(list)
        self._depths: dict[str, tuple[int, int]] = {}
        at = len(conditions)
        for condition in conditions:
            if rest := self._add((condition,), 1 << at - 1):
                self.rests[at] = [each for each in rest if each]
            at -= 1

    def kinds(self) -> list[tuple[str, type]]:
        """Those of each key's constants, the most usual first."""
        seen = self._seen.copy()
        for (key, _, _, kind), group in self._plain.items():
            seen[key, kind] += len(group.bits) - 1
        return [pair for pair, _ in seen.most_common()]

    def _add(self, parts: Sequence[Any], bit: int) -> list[Condition | None]:
        """Gives those that have to be run, ending in None if one of them may warn or ask."""
        rest: list[Condition | None] = []
        for part in parts:
            form = type(part)
            # What comes after a part that may warn or ask cannot excuse the rule from it.
            if rest and not rest[-1]:
                rest.insert(-1, part)
                continue
            if form is Clause and type(part.operand) is Literal:
                value = part.operand.value
                group = self._plain.get((part.key, part.operator, part.ignore_case, type(value)))
                if group and group.bits[-1] is not bit:
                    group.bits.append(bit)
                    is_odd = type(value) is str and not value.isascii()
                    group.constants.append(composed(value) if is_odd else value)
                    continue
            if form is AllOf:
                rest += self._add(part.parts, bit)
            elif form is Named:
                rest += self._add((self._named[part.name],), bit)
            else:
                rest += self._add_other(part, bit)
        return rest

    def _add_other(self, condition: Any, bit: int) -> tuple[Condition | None, ...]:
        part = _on_one_key(condition, self._named)
        if part is None or part.kind not in (None, self._kinds.get(part.key, part.kind)):
            return condition, None
        key, kind, constants, shape = part.key, part.kind, part.constants, part.shape
        layers = self.keys.setdefault(key, [])
        if kind:
            self._seen[key, kind] += 1
        if constants is None:
            return (condition,)
        pattern, is_general = self._patterns.get(shape), True
        if pattern is None:
            pattern, is_general = _pattern(condition, self._named, part, constants)
            if is_general:
                self._patterns[shape] = pattern
        operand = condition.operand if type(condition) is Clause else None
        if kind and is_general and type(operand) is Literal and type(operand.value) is kind:
            way = key, condition.operator, condition.ignore_case, kind
            if way not in self._plain:
                self._plain[way] = _Group(pattern, [bit], constants)
                layers.append({pattern: self._plain[way]})
                return ()
        last, depth = self._depths.get(key, (0, 0))
        self._depths[key] = _, depth = bit, depth + 1 if last is bit else 0
        if depth == len(mixed := self._mixed[key]):
            mixed.append({})
            layers.append(mixed[-1])
        if not (group := mixed[depth].get(pattern)):
            group = mixed[depth][pattern] = _Group(pattern, [], [])
        group.bits.append(bit)
        group.constants.extend(constants)
        return ()


def _pattern(
    condition: Condition, named: Mapping[str, Condition], part: _Part, constants: list[Value]
) -> tuple[_Pattern, bool]:
    """With whether it holds for its whole shape: it says nothing of a stretch that is empty."""
    test, scope = compile_condition(condition, named), Scope({}, UTC)

    def on(value: Value) -> Truth:
        write(scope.context, part.key, value)
        return test(scope)

    if part.kind not in _NEIGHBOURS:
        is_text = part.kind is str
        usually = bool(on("?" + "".join(constants) if is_text else not any(constants)))
        own = [(at, 0) for at, each in enumerate(constants) if bool(on(each)) is not usually]
        return _Pattern(on(None), usually, tuple(own), len(constants)), True
    samples: list[Value] = []
    places = []
    for at in sorted(range(len(constants)), key=constants.__getitem__):
        below, above = _neighbours(constants[at])
        samples += [constants[at], above] if samples else [below, constants[at], above]
        places += [(at, 0), (at, 1)]
    truths = [bool(on(each)) for each in samples]
    flips = (place for place, (a, b) in zip(places, pairwise(truths), strict=True) if a is not b)
    is_general = all(a < b for a, b in pairwise(samples))
    return _Pattern(on(None), truths[0], tuple(flips), len(constants)), is_general


def _neighbours(constant: Value) -> tuple[Value, ...]:
    """At an end of the calendar there is none on one side, and the constant stands in."""

    def beside(side: int) -> Value:
        try:
            return _NEIGHBOURS[type(constant)](constant, side)
        except OverflowError:
            return constant

    return beside(-1), beside(1)


def _on_one_key(condition: Condition, named: Mapping[str, Condition]) -> _Part | None:
    """None if it cannot be indexed."""
    keys: set[str] = set()
    shape: list[Any] = []
    given: list[Value] = []
    is_decided, has_order = True, False
    parts: list[Any] = [condition]
    for part in parts:
        form = type(part)
        if form is Clause:
            spec, operand = part.operator.spec, part.operand
            own = spec.constants(operand.value) if type(operand) is Literal else None
            if own is None:
                return None
            if len(own) > 1 and spec.basis is _EQUALITY and set(map(type, own)) == _CODE:
                # A code that may be given either way. No text equals the number.
                own = [each for each in own if type(each) is str]
            keys.add(part.key)
            given += own
            shape.append((part.operator, len(own) or bool(operand.value)))
            if part.ignore_case or spec.basis is not _EQUALITY:
                is_decided &= not part.ignore_case and spec.basis is not Basis.TEXT
                has_order = True
        elif form is AnyOf or form is AllOf:
            shape.append((form, len(part.parts)))
            parts += part.parts
        elif form is Not or form is Named:
            shape.append(form)
            parts.append(part.part if form is Not else named[part.name])
        else:
            return None
    kinds = set(map(type, given))
    if len(keys) != 1 or len(kinds) > 1:
        return None
    kind = kinds.pop() if kinds else None
    if not is_decided or len(given) > _MOST_CONSTANTS:
        return _Part(keys.pop(), kind, None, None)
    if kind is str and not "".join(given).isascii():
        given = list(map(composed, given))
    constants = sorted(set(given)) if has_order else list(dict.fromkeys(given))
    ranks = None if constants == given else tuple(map(constants.index, given))
    return _Part(keys.pop(), kind, constants, (kind, ranks, *shape))


def is_indexable(condition: Condition, named: Mapping[str, Condition]) -> bool:
    """Whether an index could rule it out for some values."""
    first = next(_parts(condition, named), None)
    part = _on_one_key(first, named) if first else None
    return part is not None and part.constants is not None


def _parts(condition: Condition, named: Mapping[str, Condition]) -> Iterator[Condition]:
    """All of them have to be true."""
    if isinstance(condition, Named):
        yield from _parts(named[condition.name], named)
    elif isinstance(condition, AllOf):
        for part in condition.parts:
            yield from _parts(part, named)
    else:
        yield condition


class Selector:
    """The conditions of a list of rules or rows, with indexes if it is to be run often."""

    def __init__(self, conditions: Sequence[Condition], translator: Translator) -> None:
        self._count = len(conditions)
        # Each with the position after its last. Making one costs as much as a few passes without.
        self.blocks: list[tuple[Index, int]] = []
        for start in range(0, len(conditions), MOST_RULES) if translator.compiles else ():
            block = conditions[start : start + MOST_RULES]
            self.blocks.append((Index(block, translator.project.conditions), start + len(block)))

    def candidates(self, context: Context) -> Iterator[tuple[int, bool]]:
        """Their positions in order, each with whether it is known to be true."""
        if not self.blocks:
            yield from zip(range(self._count), repeat(False))
        for index, end in self.blocks:
            found = index.possible(context)
            waiting = index.everything if found is None else found
            while at := waiting.bit_length():
                waiting ^= 1 << at - 1
                yield end - at, found is not None and at not in index.rests
