"""A key's new name, and what it makes of any key or value that rules and cases spell."""

from dataclasses import dataclass

from workbench.core.faults import BadValue
from workbench.core.language.intake import is_typed_entry
from workbench.core.language.keys import is_index
from workbench.core.language.spelling import squeezed
from workbench.core.language.values import Value

# Where a value lies in the context. It has no indexes, so a list shares its place with its items.
# None is anywhere else: an action's input, a record's field, the result of a sum.
Place = tuple[str, ...] | None
CONTEXT: tuple[str, ...] = ()


def place_of(key: str) -> tuple[str, ...]:
    """`lines.0.price` and `lines.price` lie in one place."""
    first, *rest = key.split(".")
    return (first, *(name for name in rest if not is_index(name)))


@dataclass(frozen=True)
class KeyChange:
    """Gives the last part of the key `old` a new `name`. With no `old` it changes nothing.

    Its methods raise BadValue where the rename would change what something means.
    """

    old: tuple[str, ...] = ()
    name: str = ""
    is_loose: bool = False  # only a table's heading names it, so any letter case is this key
    # What is known of the context, by which a filter's bare names are told from keys.
    known: frozenset[tuple[str, ...]] = frozenset()
    supplied: frozenset[str] = frozenset()  # the top keys that are declared or written
    declared_lists: frozenset[tuple[str, ...]] = frozenset()  # all their items' fields are known

    @property
    def label(self) -> str:
        return ".".join(self.old)

    @property
    def new_label(self) -> str:
        return ".".join((*self.old[:-1], self.name))

    def same(self, spelt: str, name: str) -> bool:
        return spelt == name or (self.is_loose and squeezed(spelt) == squeezed(name))

    def holds(self, place: Place) -> bool:
        """Whether the value there has the key inside it."""
        return place is not None and len(place) < len(self.old) and place == self.old[: len(place)]

    def meets(self, key: str) -> bool:
        """Whether it is the key, holds it or lies inside it."""
        return all(map(self.same, place_of(key), self.old))

    def step(self, place: Place, name: str) -> tuple[str, Place]:
        """What a name inside that place becomes, and where it leads."""
        if place is None or (place and is_index(name)):
            return name, place
        if self.holds(place):
            own, is_last = self.old[len(place)], len(place) == len(self.old) - 1
            if self.same(name, own):
                return self.name if is_last else name, (*place, own)
            if is_last and self.same(name, self.name):
                raise BadValue(f'"{self.new_label}" is already a key here. Choose another name')
        return name, (*place, name)

    def follow(self, place: Place, names: tuple[str, ...]) -> tuple[tuple[str, ...], Place]:
        renamed = []
        for name in names:
            name, place = self.step(place, name)
            renamed.append(name)
        return tuple(renamed), place

    def key(self, key: str, place: Place) -> tuple[str, Place]:
        names, place = self.follow(place, tuple(key.split(".")))
        return ".".join(names), place

    def value(self, value: Value, place: Place) -> Value:
        """Data that lies at that place."""
        if not self.holds(place):
            return value
        if type(value) is list:
            return [self.value(item, place) for item in value]
        if type(value) is not dict:
            return value
        if is_typed_entry(value):
            return value | {"Value": self.value(value["Value"], place)}
        entries = ((*self.key(key, place), item) for key, item in value.items())
        return {key: self.value(item, inner) for key, inner, item in entries}

    def check_move(self, source: Place, target: Place) -> None:
        """An object that goes elsewhere takes its fields' names along, out of sight."""
        if source == target:
            return
        if source is not None and self.holds(source):
            raise BadValue(
                f'"{".".join(source)}" is used whole here, so whatever gets it would find '
                f'"{self.name}" in place of "{self.old[-1]}". Name its fields one by one first'
            )
        if target is not None and self.holds(target):
            raise BadValue(
                f'"{".".join(target)}" gets a whole value here, in which "{self.old[-1]}" would '
                "keep its name. Name its fields one by one first"
            )
