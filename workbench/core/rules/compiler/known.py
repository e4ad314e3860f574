"""What is certain of a value before the rule set runs. It only ever spares a check."""

from collections.abc import Iterable, Mapping
from datetime import date, datetime
from decimal import Decimal
from functools import reduce
from types import NoneType
from typing import NamedTuple

from workbench.core.language.keys import is_index, segments
from workbench.core.language.values import Value, ValueType
from workbench.core.model.fields import Field, Fields

_CLASSES: dict[ValueType, type] = {
    ValueType.STRING: str,
    ValueType.NUMBER: Decimal,
    ValueType.BOOLEAN: bool,
    ValueType.DATE: date,
    ValueType.DATE_TIME: datetime,
    ValueType.LIST: list,
    ValueType.OBJECT: dict,
}
_NAMED = frozenset((*_CLASSES.values(), NoneType))
_MOST_FIELDS = 200  # each write to an object goes through all that is known of it


class Known(NamedTuple):
    """The classes that a value may have, with `object` for every other scalar. If it is a dict,
    `fields` tell of some names in it, a missing one being null and standing for no name with a dot.
    If it is a list, `each` tells of its items."""

    kinds: frozenset[type]
    fields: Mapping[str, "Known"] = {}
    each: "Known | None" = None

    @property
    def item(self) -> "Known":
        return self.each or ANYTHING

    @property
    def may_be_null(self) -> bool:
        return NoneType in self.kinds

    @property
    def is_scalar(self) -> bool:
        return self.kinds.isdisjoint((list, dict))

    def is_only(self, kind: type) -> bool:
        """That, or null."""
        return self.kinds <= {kind, NoneType}

    def or_null(self) -> "Known":
        return self._replace(kinds=self.kinds | {NoneType})

    def after_faults(self) -> "Known":
        """A fault makes null of any part."""
        fields = {name: each.after_faults() for name, each in self.fields.items()}
        return Known(self.kinds | {NoneType}, fields, self.each and self.each.after_faults())

    def either(self, other: "Known") -> "Known":
        if self == other:
            return self
        fields = self.fields if dict in self.kinds else other.fields
        if dict in self.kinds & other.kinds:
            fields = {n: k.either(other.fields[n]) for n, k in fields.items() if n in other.fields}
        each = self.each if list in self.kinds else other.each
        if list in self.kinds & other.kinds:
            each = each and other.each and each.either(other.each)
        return Known(self.kinds | other.kinds, fields, each)

    def after_write(self, path: tuple[str, ...], value: "Known") -> "Known":
        """Of the holder, once a value has been written at that path inside it."""
        if not path:
            return value
        if is_index(path[0]):
            return ANYTHING
        kept = self.fields if len(self.fields) < _MOST_FIELDS else {}
        if self.may_be_null:
            kept = {name: each.or_null() for name, each in kept.items()}
        inner = kept.get(path[0], ANYTHING).after_write(path[1:], value)
        return an_object({**kept, path[0]: inner})


def only(*kinds: type) -> Known:
    return Known(frozenset(kind if kind in _NAMED else object for kind in kinds))


ANYTHING = only(*_NAMED, object)
SCALAR = Known(ANYTHING.kinds - {list, dict})
TRUTH = only(bool, NoneType)
NOTHING = only(NoneType)


def a_list(item: Known) -> Known:
    return Known(frozenset([list]), each=item)


def an_object(fields: Mapping[str, Known]) -> Known:
    return Known(frozenset([dict]), fields)


def one_of(several: Iterable[Known]) -> Known:
    return reduce(Known.either, several, only())


def known_of(value: Value) -> Known:
    if type(value) is list:
        return a_list(one_of(map(known_of, value)))
    return only(type(value))


def members_of(fields: Fields) -> dict[str, tuple[Field | None, dict[str, Field]]]:
    """Each name in an object, with its own declaration and those of the keys inside it."""
    found: dict[str, tuple[Field | None, dict[str, Field]]] = {}
    for key, field in fields.items():
        name, _, rest = key.partition(".")
        inner = found.setdefault(name, (fields.get(name), {}))[1]
        if rest:
            inner[rest] = field
    return found


def declared(fields: Fields) -> dict[str, Known]:
    """What holds of an object's names once it has conformed to the fields."""
    found = {key: _conformed(field) for key, field in fields.items() if "." not in key}
    for key, field in fields.items():
        head, *rest = segments(key)
        # A deeper value may sit under a name with a dot, and an optional one's holder be anything.
        if len(rest) != 1 or is_index(rest[0]):
            continue
        holder = found.get(head, ANYTHING)
        inner = {**holder.fields, **_inside({rest[0]: _conformed(field)})}
        found[head] = an_object(inner) if field.required else holder._replace(fields=inner)
    return found


def _inside(names: Mapping[str, Known]) -> dict[str, Known]:
    """Where an object is missing, a name with a dot may stand for what is in it."""
    return {name: k for name, k in names.items() if not (k.may_be_null and dict in k.kinds)}


def _conformed(field: Field) -> Known:
    known = only(_CLASSES[field.type]) if field.type in _CLASSES else SCALAR
    if field.items:
        known = a_list(an_object(_inside(declared(field.items))))
    elif field.each:
        known = a_list(_conformed(field.each))
    return known if field.required else known.or_null()
