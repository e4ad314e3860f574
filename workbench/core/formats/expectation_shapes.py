"""`expected` in files: the registered kinds as one form, whose expectations each give one row."""

from collections.abc import Collection, Iterable
from decimal import Decimal
from functools import cache
from typing import Any

from msgspec.structs import replace

from workbench.core.expectations import KINDS
from workbench.core.expectations.kind import ExpectationKind, Layout
from workbench.core.language.wording import nearest
from workbench.core.model.expectations import AnyExpectation, Expected
from workbench.core.plugins import BrokenPlugin
from workbench.core.shapes.basic import FLAG, Form, Shape, as_map, list_of, map_of, shape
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


def _shapes(kinds: Iterable[ExpectationKind[Any]], section: str) -> dict[str, Shape[Group]]:
    layouts = {Layout.ONE: _one, Layout.LIST: _list, Layout.MAPPING: _mapping}
    return {kind.key: layouts[kind.layout](kind) for kind in kinds if kind.section == section}


def _gather(form: Form, values: dict[str, Any]) -> Group:
    keys, groups = form.keys, values.items()
    return tuple([replace(e, path=(keys[name], *e.path)) for name, group in groups for e in group])


def _section(kinds: Iterable[ExpectationKind[Any]], name: str) -> Shape[Group]:
    form = Form(name, _shapes(kinds, name))
    return form.build(lambda values, node, reader: _gather(form, values))


def _beside(section: Shape[Group], mapping: Shape[Group]) -> Shape[Group]:
    """A section that is also a kind. The keys that are not the section's are that kind's names."""
    keys = section.schema["properties"]

    def read(node: Node, reader: Reader, name: str) -> Group:
        whole = as_map(node, name)
        return tuple(
            expectation
            for key, child in whole.entries.items()
            for expectation in (section if key in keys else mapping).read(
                Map({key: child}, whole.lines, whole.line), reader, name
            )
        )

    return Shape(read, mapping.schema | {"properties": keys})


class _ExpectedForm(Form):
    def __init__(self, kinds: Collection[ExpectationKind[Any]]) -> None:
        inside = {kind.key: kind.section for kind in kinds if kind.section}
        sections = {name: _section(kinds, name) for name in inside.values()}
        own = _shapes(kinds, "")
        for name in sections.keys() & own.keys():
            sections[name] = _beside(sections[name], own[name])
        super().__init__(
            "expected",
            {**own, **sections, "soft": FLAG},
            elsewhere={key: f"expected.{section}" for key, section in inside.items()}
            | {"key": "expected.assertions, as {key: ..., equals: ...}"},
        )

    def _unknown(self, key: str) -> str:
        try:
            KINDS.get(key)
        except BrokenPlugin as broken:
            return f"The expectation cannot be used: {broken}."
        is_far = key not in self.elsewhere and not nearest(key, self.shapes)
        return super()._unknown(key) + " If a plug-in adds it, install that package." * is_far


# Of our own kinds, which is all that most files need.
EXPECTED_FORM = _ExpectedForm(KINDS.built_in().values())


@cache
def expected_form() -> Form:
    """With the kinds that installed packages add."""
    return _ExpectedForm(KINDS.values())


@shape({"$ref": "#/$defs/expected"})
def EXPECTED(node: Node, reader: Reader, name: str) -> Expected:
    is_ours = not isinstance(node, Map) or node.entries.keys() <= EXPECTED_FORM.shapes.keys()
    form = EXPECTED_FORM if is_ours else expected_form()
    values = form.read(node, reader)
    soft = values.pop("soft", False)
    return Expected(_gather(form, values), soft)
