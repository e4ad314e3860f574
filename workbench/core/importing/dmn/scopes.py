"""What the names in an expression stand for."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace

from workbench.core.importing.dmn.boxes import foreign_language
from workbench.core.importing.dmn.builtins import BUILTINS
from workbench.core.importing.dmn.code import Code
from workbench.core.importing.dmn.elements import Element, Unsupported
from workbench.core.importing.dmn.kinds import Kind, Kinds
from workbench.core.importing.dmn.parsing import Parser
from workbench.core.importing.dmn.scanning import Node


@dataclass(frozen=True)
class Scope:
    """`outer` gives what the model calls by a name. `item` is known inside a filter."""

    kinds: Kinds
    names: Collection[str]
    fields: Collection[str]
    outer: Callable[[str], Code]
    local: Mapping[str, Code]
    item: Kind | None = None

    def with_names(self, more: Mapping[str, Code]) -> "Scope":
        return replace(self, local={**self.local, **more})

    def parse(self, element: Element, tests: bool = False) -> Node:
        if language := foreign_language(element):
            raise Unsupported(f"it is written in {language}, not in FEEL")
        inner = (name for each in self.local.values() for name in each.kind.member.fields)
        parser = Parser(
            element.text_of("text"), [*self.local, *self.names, *BUILTINS], [*self.fields, *inner]
        )
        parser.filters = int(self.item is not None)
        if parser.ended and not tests:
            return Node("constant", None)
        return parser.whole(parser.tests if tests else parser.expression)
