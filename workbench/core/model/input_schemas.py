"""A user's JSON Schema: the fields that it declares as an action's inputs, and its check."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import tzinfo
from decimal import Decimal
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from workbench.core.faults import BadValue
from workbench.core.language.codec import from_json, to_json
from workbench.core.language.intake import convert
from workbench.core.language.keys import ABSENT, descend
from workbench.core.language.operators import pattern as re2_pattern
from workbench.core.language.spelling import misspelt
from workbench.core.language.values import Context, Value, ValueType
from workbench.core.model.fields import Field, Fields

_TYPES = {
    "string": ValueType.STRING,
    "integer": ValueType.NUMBER,
    "number": ValueType.NUMBER,
    "boolean": ValueType.BOOLEAN,
    "array": ValueType.LIST,
    "object": ValueType.OBJECT,
}
# The keywords that only describe, or that another keyword reads.
_UNCHECKED = (
    "$schema", "$id", "$anchor", "$dynamicAnchor", "$comment", "$defs", "definitions", "title",
    "description", "default", "examples", "example", "deprecated", "readOnly", "writeOnly",
    "nullable", "then", "else", "minContains", "maxContains", "exclusiveMinimum",
    "exclusiveMaximum", "contentEncoding", "contentMediaType", "discriminator",
)  # fmt: skip
_MOST_FAULTS = 5
_LONGEST_FAULT = 300


def fields_of(schema: Context, line: int = 0) -> dict[str, Field]:
    """Its top-level properties. One with no single type counts as text."""
    certain = list(_parts(schema, schema, ("allOf",), set()))
    required = [name for part in certain for name in _held(part, "required", list)]
    return {
        name: _field(each, schema, name in required, line)
        for part in _parts(schema, schema, ("allOf", "anyOf", "oneOf"), set())
        for name, each in _held(part, "properties", dict).items()
        if "" not in name.split(".")
    }


def _held(part: Context, keyword: str, kind: type) -> Any:
    return part[keyword] if type(part.get(keyword)) is kind else kind()


def _parts(
    part: Value, root: Context, through: tuple[str, ...], seen: set[int]
) -> Iterator[Context]:
    """It, and all that it stands for by a local `$ref` or under those keywords."""
    waiting = [part]
    while waiting:
        if type(part := waiting.pop(0)) is dict and id(part) not in seen:
            seen.add(id(part))
            yield part
            if (pointer := _held(part, "$ref", str)).startswith("#/"):
                steps = unquote(pointer).split("/")[1:]
                path = tuple(step.replace("~1", "/").replace("~0", "~") for step in steps)
                waiting.append(descend(root, path))
            waiting += (each for keyword in through for each in _held(part, keyword, list))


def _field(schema: Value, root: Context, is_required: bool, line: int) -> Field:
    parts = list(_parts(schema, root, ("allOf", "anyOf", "oneOf"), set()))
    named = [p["type"] for p in parts if "type" in p]
    types = {str(name) for each in named for name in (each if type(each) is list else [each])}
    may_be_null = not types or "null" in types or any(p.get("nullable") is True for p in parts)
    types.discard("null")
    kinds = {_TYPES.get(name, ValueType.STRING) for name in types}
    kind = kinds.pop() if len(kinds) == 1 else ValueType.STRING
    typed = [p for p in parts if p.get("type", "null") != "null"]
    choices = _held(typed[0], "enum", list) if len(typed) == 1 and types == {"string"} else []
    return Field(
        kind,
        next(filter(None, (_held(p, "description", str) for p in parts)), ""),
        is_required and not may_be_null,
        [each for each in choices if type(each) is str] or None,
        line=line,
        whole=types == {"integer"},
    )


def conform_to_schema(inputs: Context, schema: Context, fields: Fields, zone: tzinfo) -> list[str]:
    """What is wrong with the inputs. Raises BadValue if the schema cannot be used.

    Inputs that it allows stay as they are. Others may have come from a form or a sheet, so they are
    converted in place, if that makes them right.
    """
    validator = _validator(to_json(schema))
    for name in fields:
        if "." in name and name not in inputs and name.partition(".")[0] not in fields:
            _join(inputs, name)
    if not (faults := _faults(validator, inputs)):
        return []
    converted = dict(inputs)
    for name in {path[0] for path, _ in faults if path} & fields.keys():
        with suppress(BadValue):
            converted[name] = convert(inputs[name], fields[name].type, zone)
    if not (faults := _faults(validator, converted)):
        inputs.update(converted)
    return _worded(faults)


def faults_against(schema: Context, value: Value, key: str) -> list[str]:
    """What is wrong with any value. Raises BadValue if the schema under `key` cannot be used."""
    return _worded(_faults(_validator(to_json(schema), key), value, key))


def require_strict(schema: Context, key: str) -> None:
    """Raises BadValue unless all that it seems to ask for would be checked."""
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012, specification_with

    keywords = {*_validator(to_json(schema), key).VALIDATORS, *_UNCHECKED}
    root = specification_with(schema.get("$schema", ""), DRAFT202012).create_resource(schema)
    waiting = [(root, Registry().resolver_with_root(root))]
    for resource, resolver in waiting:
        if type(part := resource.contents) is not dict:
            continue
        waiting += ((each, resolver.in_subresource(each)) for each in resource.subresources())
        for word in sorted(part.keys() - keywords):
            if not word.startswith("x-"):
                meant = misspelt(word, keywords)
                remedy = f'Did you mean "{meant}"?' if meant else "Put it under properties?"
                raise BadValue(f'"{word}" is no keyword of JSON Schema. {remedy}')
        for source in (_held(part, "pattern", str), *_held(part, "patternProperties", dict)):
            re2_pattern(source)
        try:
            resolver.lookup(_held(part, "$ref", str) or "#")
        except (Unresolvable, ValueError):
            raise BadValue(f"the $ref {part['$ref']} leads to nothing in this schema.") from None


def _worded(faults: list[tuple[tuple[Any, ...], str]]) -> list[str]:
    return [f"{'.'.join(map(str, path))}: {said}" if path else said for path, said in faults]


def _join(inputs: Context, name: str) -> None:
    """Our own files write `a.b` for a key inside `a`, where the schema means one name."""

    def without(holder: Context, path: list[str]) -> Context:
        rest = without(holder[path[0]], path[1:]) if path[1:] else None
        return {k: rest if k == path[0] else v for k, v in holder.items() if rest or k != path[0]}

    value: Any = inputs
    for step in (path := name.split(".")):
        value = value.get(step, ABSENT) if type(value) is dict else ABSENT
    if value is not ABSENT:
        others = without(inputs, path)
        inputs.clear()
        inputs.update(others | {name: value})


def _faults(
    validator: Any, inputs: Value, key: str = "inputSchema"
) -> list[tuple[tuple[Any, ...], str]]:
    try:
        errors = list(validator.iter_errors(_as_json(to_json(inputs))))
    except Exception as fault:  # a $ref that leads nowhere, outside, or round in a circle
        raise BadValue(f"its {key} cannot be followed: {fault}"[:_LONGEST_FAULT]) from None
    return [(tuple(each.absolute_path), _said(each)) for each in errors[:_MOST_FAULTS]]


def _said(error: Any) -> str:
    """Without the value, which may be long, and which the call shows anyway."""
    return str(error.message).replace(repr(error.instance), "it", 1)[:_LONGEST_FAULT]


def _as_json(text: bytes) -> Any:
    """Numbers stay exact for `multipleOf`, and 2.0 is an integer."""

    def plain(value: Any) -> Any:
        if type(value) is dict:
            return {key: plain(item) for key, item in value.items()}
        if type(value) is list:
            return list(map(plain, value))
        if type(value) is Decimal:
            return int(value) if value == value.to_integral_value() else _Exact(value)
        return value

    return plain(from_json(text))


class _Exact(Decimal):
    """A number that jsonschema's messages show as it was written."""

    def __repr__(self) -> str:
        return str(self)


@lru_cache(maxsize=256)
def _validator(text: bytes, key: str = "inputSchema") -> Any:
    from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
    from referencing import Registry

    schema = _as_json(text)
    is_named = type(schema.get("$schema")) is str
    draft: Any = validators.validator_for(schema if is_named else {}, Draft202012Validator)
    try:
        draft.check_schema(schema, format_checker=None)
    except SchemaError as fault:
        where = ".".join(map(str, (key, *fault.absolute_path)))
        raise BadValue(f"its {where} is not JSON Schema: {_said(fault)}") from None

    def typed(validator: Any, types: Any, value: Any, part: Any) -> Iterator[Any]:
        """OpenAPI's `nullable`, which Gemini's tools use too."""
        if value is not None or part.get("nullable") is not True:
            yield from draft.VALIDATORS["type"](validator, types, value, part)

    def pattern(validator: Any, source: str, value: Any, part: Any) -> Iterator[Any]:
        """RE2 cannot hang. What it cannot read is, like `format`, only told to the model."""
        with suppress(BadValue):
            if type(value) is str and not re2_pattern(source).search(value):
                yield ValidationError(f"{value!r} does not match {source!r}")

    own = validators.extend(draft, {"type": typed, "pattern": pattern})
    # Without `$schema`, a `$ref` to the top keeps our keywords. This registry fetches nothing.
    return own({k: v for k, v in schema.items() if k != "$schema"}, registry=Registry())
