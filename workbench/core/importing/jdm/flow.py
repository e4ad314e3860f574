"""Where, in a rule set's one context, each node finds its input.

In a graph every node has an object of its own, made of what its parents gave. A `View` is such an
object. A node's results are set at their own keys, as a person would set them, unless another node
must not see them there. Then `Crowded` is raised, and the graph is translated again with those
results kept under a working key.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from workbench.core.importing.dmn import code
from workbench.core.importing.dmn.code import FALSE, NULL, TRUE, Code
from workbench.core.importing.dmn.kinds import ANY, BOOLEAN, Base, FeelType
from workbench.core.importing.jdm import guards
from workbench.core.importing.jdm.functions import patched
from workbench.core.importing.jdm.guards import Guard
from workbench.core.importing.jdm.inputs import Inputs, kind_at
from workbench.core.importing.jdm.pieces import (
    OBJECT,
    Path,
    both,
    choice,
    holds,
    is_a,
    is_name,
    is_null,
    member,
    negated,
    once,
    otherwise,
    written,
)


class Given(NamedTuple):
    """What a node sets a key to. It may not do so `always`, and what it sets may be null."""

    kind: FeelType
    always: bool
    never_null: bool


@dataclass(eq=False)
class Layer:
    """What one table or one expression sets. `home` is where, if not at the keys themselves."""

    name: str
    keys: Mapping[Path, Given]
    guard: Guard
    home: Path = ()
    keeps_nulls: bool = False  # a node that passes its input through drops them

    def touches(self, path: Path) -> bool:
        return any(overlap(key, path) for key in self.keys)

    def replaces(self, path: Path) -> bool:
        return any(each.always and path[: len(key)] == key for key, each in self.keys.items())


@dataclass(eq=False)
class View:
    """The object that a node is given, or that it gives.

    It is one of these: the input, what an untranslated node might give, what `reader` gives, a
    `layer` over the view `below`, the merge of `parts` with the last on top, or else empty.
    """

    is_input: bool = False
    is_unknown: bool = False
    is_list: bool = False  # a node gave a list and no object, which is at `RESULT`
    reader: Callable[[Path], Code] | None = None
    layer: Layer | None = None
    below: "View | None" = None
    parts: "tuple[tuple[Guard, View], ...]" = ()

    @cached_property
    def sources(self) -> "list[View]":
        """It and all that it is made of, the oldest first."""
        inner = [self.below] if self.below else [view for _, view in self.parts]
        return [*dict.fromkeys(each for view in inner for each in view.sources), self]

    @property
    def has_input(self) -> bool:
        return any(each.is_input for each in self.sources)

    @property
    def layers(self) -> list[Layer]:
        return [each.layer for each in self.sources if each.layer]

    @property
    def keys(self) -> list[Path]:
        return outermost(key for layer in self.layers for key in layer.keys)


RESULT = ("result",)


class Crowded(Exception):
    """The layers of these names cannot be at their own keys."""


def overlap(one: Path, other: Path) -> bool:
    return one[: len(other)] == other[: len(one)]


def outermost(keys: Iterable[Path]) -> list[Path]:
    known = dict.fromkeys(keys)
    return [key for key in known if not any(key[:end] in known for end in range(1, len(key)))]


def _may_be_object(kind: FeelType) -> bool:
    return kind.base in (Base.CONTEXT, Base.ANY)


class Flow:
    """Finds what a view holds at a path, and places each layer in the context."""

    def __init__(self, inputs: Inputs, moved: set[str]) -> None:
        self.inputs, self.moved = inputs, moved
        self.in_place: list[Layer] = []
        self._found: dict[tuple[View, Path], Code | None] = {}
        self._mirrored: dict[tuple[View, Path, Guard, frozenset[Layer]], bool] = {}

    def add(self, layer: Layer, home: Path, under: View) -> Layer:
        """`under` is what it will be laid over. Setting a key would not merge two objects."""
        for key, given in layer.keys.items():
            held = self.found(under, key)
            self.inputs.used.add(key)
            self.inputs.overwritten(key, given.kind)
            if held and _may_be_object(held.kind) and _may_be_object(given.kind):
                self.moved.add(layer.name)
        if layer.name in self.moved:
            layer.home = home
        else:
            self.in_place.append(layer)
            self._mirrored.clear()
        return layer

    def found(self, view: View, path: Path) -> Code | None:
        """The kind of what may be there, and whether it surely is. None if nothing can be."""
        if (view, path) not in self._found:
            for each in view.sources:
                if (each, path) not in self._found:
                    self._found[each, path] = self._find(each, path)
        return self._found[view, path]

    def _find(self, view: View, path: Path) -> Code | None:
        if view.is_input or view.is_unknown:
            return self.inputs.found(path) if view.is_input else Code()
        if view.reader:
            return None if (value := view.reader(path)).text == "null" else value
        if view.layer and view.below:
            below, own = self.found(view.below, path), _own(view.layer, path)
            if not own or not below:
                return own or below
            if view.layer.replaces(path) and not _may_be_object(own.kind):
                return own
            given = view.layer.keys.get(path)
            is_kept = below.sure and given is not None and given.never_null
            return Code(kind=code.shared_kind([own, below]), sure=own.sure or is_kept)
        parts = [self.found(each, path) for _, each in view.parts]
        there = [each for each in parts if each]
        return Code(kind=code.shared_kind(there)) if there else None

    def read(self, view: View, path: Path, guard: Guard) -> Code:
        if not path:
            return self.whole(view, guard)
        if odd := next((at for at, name in enumerate(path) if not is_name(name)), None):
            value = self.read(view, path[:odd], guard)
            for name in path[odd:]:
                value = member(value, name)
            return value
        self.inputs.used.add(path)
        if not self.found(view, path) and view.has_input and self.inputs.add(path):
            self._found.clear()
        return self._read(view, path, guard)

    def _read(self, view: View, path: Path, guard: Guard) -> Code:
        if not (found := self.found(view, path)):
            return NULL
        if self._mirrors(view, path, guard, frozenset()):
            return replace(code.path(".".join(path), found.kind), sure=found.sure)
        if view.reader:
            return view.reader(path)
        if view.is_input:
            raise Crowded(*(each.name for each in self._strangers(path, guard, frozenset())))
        if view.layer and view.below:
            return self._over(view.layer, view.below, path, guard)
        value = NULL
        for own, part in view.parts:
            if guards.meet(guard, own):
                runs = guards.as_code(own) if guards.without(guard, own) else TRUE
                value = self._merge(value, part, path, guards.all_of(guard, own), runs)
        return value

    def _merge(self, under: Code, part: View, path: Path, guard: Guard, runs: Code) -> Code:
        if (value := self._read(part, path, guard)) is NULL:
            return under
        if under is NULL:
            return choice(runs, value, NULL)
        while part.layer and part.below and not part.layer.touches(path):
            part = part.below
        is_set = _is_set(part.layer, path) if part.layer and part.layer.keeps_nulls else FALSE
        return once(lambda held: choice(runs, _laid(held, value, is_set), held), under)

    def _over(self, layer: Layer, below: View, path: Path, guard: Guard) -> Code:
        if not (own := _own(layer, path)):
            return self._read(below, path, guard)
        if not layer.home:
            raise Crowded(layer.name)
        value = replace(code.path(".".join(layer.home + path), own.kind), sure=own.sure)
        if layer.replaces(path) and not _may_be_object(own.kind):
            return value
        if (under := self._read(below, path, guard)) is NULL:
            return value
        return _laid(under, value, _is_set(layer, path))

    def _strangers(self, path: Path, guard: Guard, known: frozenset[Layer]) -> list[Layer]:
        return [
            each
            for each in self.in_place
            if each not in known and each.touches(path) and guards.meet(guard, each.guard)
        ]

    def _mirrors(self, view: View, path: Path, guard: Guard, above: frozenset[Layer]) -> bool:
        """Whether the context has at the path just what the view has, but for the layers above."""
        while view.layer and view.below and not view.layer.touches(path):
            view = view.below
        if (asked := (view, path, guard, above)) not in self._mirrored:
            self._mirrored[asked] = self._compare(*asked)
        return self._mirrored[asked]

    def _compare(self, view: View, path: Path, guard: Guard, above: frozenset[Layer]) -> bool:
        if view.is_unknown or view.reader:
            return view.is_unknown
        strangers = self._strangers(path, guard, above)
        if (layer := view.layer) and view.below:
            if layer.home or strangers[-1:] != [layer]:
                return False
            return layer.replaces(path) or self._mirrors(view.below, path, guard, above | {layer})
        parts = [(own, each) for own, each in view.parts if self.found(each, path)]
        within = [(guards.all_of(guard, own), each) for own, each in parts]
        if not all(self._mirrors(each, path, own, above) for own, each in within if own):
            return False
        if not (rest := guards.without(guard, guards.any_of(own for own, _ in parts))):
            return True
        is_sent = not view.is_input and self.inputs.found(path)
        return not is_sent and not self._strangers(path, rest, above)

    def whole(self, view: View, guard: Guard) -> Code:
        """All of the view as one object. Of the input, that is the keys that are known."""
        names = [key[0] for key in view.keys] + (self.inputs.names() if view.has_input else [])
        base = code.record({})
        for each in view.sources:
            base = patched(base, each.reader(())) if each.reader else base
        values = {name: self.read(view, (name,), guard) for name in names}
        return code.called(
            "mergePatch", [otherwise(base, code.record({})), code.record(values)], OBJECT
        )


def _is_set(layer: Layer, path: Path) -> Code:
    """Whether the layer set the key to what may be null, or its holder to what is no object."""
    key = min((key for key in layer.keys if path[: len(key)] == key), key=len, default=None)
    if key is None or (key == path and layer.keys[key].never_null):
        return FALSE
    is_set = TRUE
    if not layer.keys[key].always:
        if not layer.home:
            raise Crowded(layer.name)
        holder, name = code.path(".".join(layer.home + key[:-1])), code.constant(key[-1])
        is_set = holds(written("listContains(getEntries({0}).key, {1})", BOOLEAN, holder, name))
    if key == path:
        return is_set
    is_object = holds(is_a(code.path(".".join(layer.home + key)), Base.CONTEXT))
    return both([is_set, negated(is_object)])


def _laid(under: Code, value: Code, is_set: Code) -> Code:
    """A null that is set removes the key."""
    if is_set is TRUE and not (_may_be_object(under.kind) and _may_be_object(value.kind)):
        return value
    if is_set is FALSE:
        return patched(under, value)
    return once(lambda own: choice(both([is_null(own), is_set]), NULL, patched(under, own)), value)


def _own(layer: Layer, path: Path) -> Code | None:
    outer = [key for key in layer.keys if path[: len(key)] == key]
    inner = [each for key, each in layer.keys.items() if key != path and key[: len(path)] == path]
    if inner:
        return Code(kind=ANY if outer else OBJECT, sure=any(each.always for each in inner))
    if not outer:
        return None
    given = layer.keys[key := max(outer, key=len)]
    kind = kind_at(given.kind, path[len(key) :]) or ANY
    return Code(kind=kind, sure=key == path and given.always and given.never_null)
