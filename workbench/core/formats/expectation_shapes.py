"""`expected` in files: the registered kinds as one form, whose expectations each give one row."""

from decimal import Decimal
from typing import Any

from msgspec.structs import replace

from workbench.core.expectations import KINDS
from workbench.core.expectations.kind import ExpectationKind, Layout
from workbench.core.model.expectations import AnyExpectation, Expected
from workbench.core.shapes.basic import FLAG, Form, Shape, list_of, map_of
from workbench.core.shapes.reading import Reader
from workbench.core.yaml.nodes import Map, Node

Group = tuple[AnyExpectation, ...]


def _one(kind: ExpectationKind[Any]) -> Shape[Group]:
    def read(node: Node, reader: Reader, name: str) -> Group:
        value = kind.shape.read(node, reader, name)
        if value == ():
            return ()
        if isinstance(value, tuple):
            value = list(value)
        made = kind.make(Decimal(value) if type(value) is int else value)
        return (replace(made, line=node.line),)

    return Shape(read, kind.shape.schema)


def _list(kind: ExpectationKind[Any]) -> Shape[Group]:
    listed = list_of(_one(kind))

    def read(node: Node, reader: Reader, name: str) -> Group:
        groups = enumerate(listed.read(node, reader, name))
        return tuple([replace(e, path=(at, *e.path)) for at, group in groups for e in group])

    return Shape(read, listed.schema)


def _mapping(kind: ExpectationKind[Any]) -> Shape[Group]:
    mapped = map_of(kind.shape, kind.names)

    def read(node: Node, reader: Reader, name: str) -> Group:
        lines = node.lines if isinstance(node, Map) else {}
        found = mapped.read(node, reader, name).items()
        return tuple(replace(kind.make(e), path=(e[0],), line=lines[e[0]]) for e in found)

    return Shape(read, mapped.schema)


def _shapes(section: str) -> dict[str, Shape[Group]]:
    layouts = {Layout.ONE: _one, Layout.LIST: _list, Layout.MAPPING: _mapping}
    kinds = (kind for kind in KINDS.values() if kind.section == section)
    return {kind.key: layouts[kind.layout](kind) for kind in kinds}


def _gather(form: Form, values: dict[str, Any]) -> Group:
    keys, groups = form.keys, values.items()
    return tuple([replace(e, path=(keys[name], *e.path)) for name, group in groups for e in group])


def _section(name: str) -> Shape[Group]:
    form = Form(name, _shapes(name))
    return form.build(lambda values, node, reader: _gather(form, values))


_IN_SECTIONS = {kind.key: kind.section for kind in KINDS.values() if kind.section}
EXPECTED_FORM = Form(
    "expected",
    {**_shapes(""), **{name: _section(name) for name in _IN_SECTIONS.values()}, "soft": FLAG},
    elsewhere={key: f"expected.{section}" for key, section in _IN_SECTIONS.items()}
    | {"key": "expected.assertions, as {key: ..., equals: ...}"},
)


def _expected(values: dict[str, Any], node: Map, reader: Reader) -> Expected:
    soft = values.pop("soft", False)
    return Expected(_gather(EXPECTED_FORM, values), soft)


EXPECTED = EXPECTED_FORM.build(_expected)
