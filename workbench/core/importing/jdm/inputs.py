"""A graph's inputs and their types: from its schema, else its tests, else how it uses them."""

from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal

from workbench.core.faults import BadValue
from workbench.core.importing.dmn import code
from workbench.core.importing.dmn.code import Code
from workbench.core.importing.dmn.kinds import ANY, Base, FeelType, list_of
from workbench.core.importing.dmn.writing import Declared, declarations
from workbench.core.importing.jdm.pieces import OBJECT, Path, is_name
from workbench.core.language.codec import from_json
from workbench.core.language.spelling import misspelt
from workbench.core.language.values import Value

_OF_VALUES = {bool: Base.BOOLEAN, int: Base.NUMBER, Decimal: Base.NUMBER, str: Base.STRING}
_OF_SCHEMAS = {"array": Base.LIST, "object": Base.CONTEXT, "integer": Base.NUMBER}
_OF_SCHEMAS |= {str(base): base for base in _OF_VALUES.values()}
_LIMITS = {"enum": "values", "minimum": "min", "maximum": "max", "description": "description"}
_REMARKS = ("$schema", "$id", "$comment", "title", "default", "examples", "definitions", "$defs")
_FOLLOWED = {*_REMARKS, *_LIMITS, "type", "properties", "required", "items"}


def kind_of(values: Iterable[Value]) -> FeelType:
    """What they have in common."""
    there = [value for value in values if value is not None]
    if there and all(type(value) is list for value in there):
        return list_of(kind_of(item for value in there for item in value))
    if there and all(type(value) is dict for value in there):
        names = dict.fromkeys(name for value in there for name in value if is_name(name))
        return FeelType(Base.CONTEXT, fields={n: kind_of(v.get(n) for v in there) for n in names})
    bases = {_OF_VALUES.get(type(value), Base.ANY) for value in there}
    return FeelType(bases.pop()) if len(bases) == 1 else ANY


def kind_at(kind: FeelType, path: Path) -> FeelType | None:
    for name in path:
        if kind.base is not Base.CONTEXT or name not in kind.fields:
            return None
        kind = kind.fields[name]
    return kind


def schema_of(text: Value) -> dict[str, Value]:
    """ZEN passes over a schema that is not JSON."""
    try:
        schema = from_json(text) if type(text) is str else text
    except BadValue:
        return {}
    return schema if type(schema) is dict else {}


class Inputs:
    """What is known of a graph's inputs.

    It learns as the graph is translated, which is done again until `version` stays the same.
    """

    def __init__(self, schema: Mapping[str, Value], samples: Iterable[Value]) -> None:
        self.version = 0
        self._is_open = False
        self.used: set[Path] = set()  # read or set
        self.assumed: list[str] = []
        self.unchecked: list[str] = []
        self._kinds: dict[Path, FeelType] = {}
        self._limits: dict[Path, dict[str, Value]] = {}
        self._hints: dict[Path, dict[Base, FeelType]] = {}
        self._follow(schema, (), True)
        self._stated = {path for path, kind in self._kinds.items() if kind is not ANY}
        self._mixed: set[Path] = set()
        self._take([each for each in samples if type(each) is dict], ())

    def _take(self, samples: list[dict[str, Value]], path: Path) -> None:
        for name in dict.fromkeys(name for each in samples for name in each if is_name(name)):
            key, values = (*path, name), [each.get(name) for each in samples]
            kind, stated = kind_of(values), self._kinds.get(key, ANY)
            if key not in self._stated or (stated.item is ANY and kind.base is Base.LIST):
                self._kinds[key] = kind
                if kind is ANY and any(value is not None for value in values):
                    self._mixed.add(key)
            self._take([each for each in values if type(each) is dict], key)

    def _follow(self, schema: Value, path: Path | None, is_there: bool) -> FeelType:
        """`path` is None inside a list, where only the types are declared."""
        if type(schema) is not dict:
            return ANY
        followed = _FOLLOWED if path is not None else _FOLLOWED - {*_LIMITS, "required"}
        self.unchecked += (
            word
            for word in sorted(schema.keys() - followed - {"description"})
            if (word, schema[word]) != ("additionalProperties", True)
        )
        types = schema.get("type", [])
        names = [str(each) for each in (types if type(types) is list else [types])]
        bases = [_OF_SCHEMAS.get(name, Base.ANY) for name in names if name != "null"]
        base = bases[0] if len(bases) == 1 else Base.ANY
        fields = dict(self._fields(schema, path, is_there))
        if base is Base.LIST:
            return list_of(self._follow(schema.get("items"), None, False))
        if base is Base.ANY and not fields:
            self.unchecked += sorted(schema.keys() & {"type", "enum", "minimum", "maximum"})
            return ANY
        base = Base.CONTEXT if fields else base
        return FeelType(base, fields=fields, is_whole="integer" in names)

    def _fields(
        self, schema: dict[str, Value], path: Path | None, is_there: bool
    ) -> Iterator[tuple[str, FeelType]]:
        properties, listed = schema.get("properties"), schema.get("required")
        properties = properties if type(properties) is dict else {}
        required = [str(name) for name in listed] if type(listed) is list else []
        for name in filter(is_name, dict.fromkeys([*properties, *required])):
            own = properties.get(name)
            own = own if type(own) is dict else {}
            key = None if path is None else (*path, name)
            is_required = name in required and "null" not in str(own.get("type"))
            if key:
                self._kinds[key] = ANY  # so that an object is declared before its fields
            kind = self._follow(own, key, is_there and is_required)
            yield name, kind
            if not key:
                continue
            self._kinds[key] = kind
            self._limits[key] = self._limits_of(own, kind)
            if is_required and is_there and kind is not ANY:
                self._limits[key]["required"] = True
            elif is_required and kind is ANY:
                self.unchecked.append("required")
            elif is_required:
                holder, field = (code.path(".".join(each)).text for each in (key[:-1], key))
                self.assumed.append(f"{holder} = null or {field} != null")

    def _limits_of(self, schema: dict[str, Value], kind: FeelType) -> dict[str, Value]:
        limits = {}
        for word in (word for word in _LIMITS if word in schema and kind is not ANY):
            value = schema[word]
            if word == "enum" and type(value) is list:
                value = [each for each in value if each is not None]
            wanted = Base.STRING if word == "description" else kind.base
            given = kind_of(value if word == "enum" and type(value) is list else [value])
            if given.base is wanted and wanted in _OF_VALUES.values():
                limits[_LIMITS[word]] = value
            else:
                self.unchecked.append(word)
        return limits

    def add(self, path: Path) -> bool:
        """Takes a key for an input, unless it lies inside a value that has no keys."""
        holders = [path[:end] for end in range(1, len(path))]
        if any(self._kinds.get(each, ANY).base not in (Base.CONTEXT, Base.ANY) for each in holders):
            return False
        for each in holders:
            self._kinds.setdefault(each, ANY)
            self.hint(each, OBJECT)
        self._kinds.setdefault(path, ANY)
        self.version += 1
        return True

    def hint(self, path: Path, kind: FeelType) -> None:
        """The graph uses the key as a value of this kind."""
        if path in self._kinds and kind.base in _OF_SCHEMAS.values():
            before = self._kind(path).base
            self._hints.setdefault(path, {}).setdefault(kind.base, kind)
            self.version += self._kind(path).base is not before

    def overwritten(self, path: Path, kind: FeelType) -> None:
        """The graph sets the key. A caller may then send it only if it is declared."""
        if self._kinds.get(path) is ANY and path not in self._hints:
            self.hint(path, kind)

    def admit(self, written: list[Path]) -> None:
        """Declares nothing, if a key that rules set would else be refused for want of a type. A
        caller may then send any key, so that each of those may be an input."""
        untyped = [key for key in written if key in self._kinds and self._kind(key) is ANY]
        if untyped and not self._stated and not self._is_open:
            self._is_open, self.version = True, self.version + 1
        for key in () if self.declared() else written:
            if key not in self._kinds:
                self.add(key)

    def _kind(self, path: Path) -> FeelType:
        """Where the tests and the uses disagree, any value is taken as it comes."""
        if self._is_open:
            return ANY
        kind, hints = self._kinds[path], self._hints.get(path, {})
        if path in self._stated or path in self._mixed:
            return kind
        if kind is ANY:
            return FeelType(next(iter(hints))) if len(hints) == 1 else ANY
        is_holder = kind.base in (Base.LIST, Base.CONTEXT)
        return kind if is_holder or hints.keys() <= {kind.base} else ANY

    def found(self, path: Path) -> Code | None:
        if path not in self._kinds:
            return None
        return Code(kind=self._kind(path), sure="required" in self._limits.get(path, {}))

    def names(self) -> list[str]:
        return [path[0] for path in self._kinds if len(path) == 1]

    def declared(self) -> Declared:
        """Of the keys that only the tests have, just those that would be taken for slips."""
        found: Declared = {}
        holders = {path[:end] for path in self.used for end in range(1, len(path) + 1)}
        wanted = [".".join(p) for p in self._kinds if p in holders or p in self._limits]
        for path in self._kinds:
            key = ".".join(path)
            if path not in holders and path not in self._limits and not misspelt(key, wanted):
                continue
            if field := declaration(key, self._kind(path)):
                found[key] = field | self._limits.get(path, {})
        return found


def declaration(key: str, kind: FeelType) -> dict[str, Value] | None:
    return declarations(key, kind, lambda _: None).get(key)
