"""What callers keep sending without its being declared: the names and classes, never the values.

It only chooses what the source spells out. An input that breaks a habit is taken the slower way.
"""

from decimal import Decimal
from itertools import islice
from types import NoneType

from msgspec.structs import replace

from workbench.core.language.keys import is_index
from workbench.core.language.values import Value, ValueType
from workbench.core.model.fields import Field, Fields
from workbench.core.rules.admitting import Admission, Standing
from workbench.core.rules.compiler.known import members_of

# Not dates, since a declared one would take text for a date.
_TYPES = {Decimal: ValueType.NUMBER, str: ValueType.STRING, bool: ValueType.BOOLEAN}
_MOST_NAMES, _MOST_ITEMS, _DEEPEST = 100, 5, 4


class Habits:
    """Of one place in the input. A list's items share the name `0`."""

    def __init__(self) -> None:
        self.times = 0
        self._kinds: set[type] = set()
        self._inside: dict[str, Habits] = {}

    def note(self, value: Value, depth: int = 0) -> int:
        """Says how many it has now seen."""
        self._kinds.add(type(value))
        if depth < _DEEPEST and type(value) in (dict, list):
            items = (("0", item) for item in islice(value, _MOST_ITEMS))
            for name, inner in islice(value.items(), _MOST_NAMES) if type(value) is dict else items:
                if name in self._inside or len(self._inside) < _MOST_NAMES:
                    self._inside.setdefault(name, Habits()).note(inner, depth + 1)
        self.times += 1
        return self.times

    def has_seen(self, name: str) -> bool:
        return name in self._inside and self._inside[name]._kinds != {NoneType}

    def beside(
        self, declared: Fields, admission: Admission, prefix: str = "", is_there: bool = True
    ) -> dict[str, Field]:
        """The declared fields of this object, and one for each habit in it."""
        fields, members = dict(declared), members_of(declared)
        for name, seen in list(self._inside.items()):
            key, kinds = prefix + name, seen._kinds - {NoneType}
            is_name = name and "." not in name and not is_index(name) and name != "DataType"
            standing = admission.standing(key)
            is_sent = (
                kinds == {dict} if standing is Standing.HOLDER else standing is not Standing.REFUSED
            )
            if not (is_name and is_sent and len(kinds) == 1 and seen.times * 5 > self.times):
                continue
            (kind,), first = kinds, seen._inside.get("0")
            always = is_there and seen.times == self.times and seen._kinds == kinds
            own, inner = members.get(name, (None, {}))
            if kind is dict and (own is None or own.type is ValueType.OBJECT):
                inner = seen.beside(inner, admission, f"{key}.", always)
                fields |= {f"{name}.{each}": field for each, field in inner.items()}
            elif own and own.each:
                continue
            elif kind is list and first and first._kinds == {dict} and not inner:
                own = own or Field(ValueType.LIST, required=always)
                fields[name] = replace(own, items=first.beside(own.items, admission, f"{key}.0."))
            elif kind is list and first and len(first._kinds) == 1 and not inner:
                each, own = (
                    _TYPES.get(next(iter(first._kinds))),
                    own or Field(ValueType.LIST, required=always),
                )
                if each and own.type is ValueType.LIST and not (own.items or own.values):
                    fields[name] = replace(own, each=Field(each, required=True))
            elif kind in _TYPES and not (own or inner):
                fields[name] = Field(_TYPES[kind], required=always)
        return fields
