"""What the names in a FEEL expression stand for: the model's own, and those that it binds."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from workbench.core.importing.dmn.boxes import foreign_language
from workbench.core.importing.dmn.builtins import feel_functions
from workbench.core.importing.dmn.code import Code, key_of
from workbench.core.importing.dmn.elements import Element, Unsupported
from workbench.core.importing.dmn.kinds import Base, FeelType, Kinds
from workbench.core.importing.dmn.parsing import Node, Parser
from workbench.core.language.grammar import parse
from workbench.core.language.terms import names_read


class Filter(NamedTuple):
    """A filter whose test is being translated. `outside` has what the test reads of values that
    the filter would hide, each by its text, with the name that it gets before the filter."""

    item: FeelType
    outside: dict[str, str]

    def hides(self, name: str, value: Code) -> bool:
        """A field that is not known to be there comes first only for the very name that is read."""
        if value.spell or value.literal:
            return False
        names = names_read(parse(value.text))
        if self.item.fields or self.item.base not in (Base.ANY, Base.CONTEXT):
            return not names.isdisjoint(("item", *map(key_of, self.item.fields)))
        return bool(names - {key_of(name)})


@dataclass(frozen=True)
class FeelScope:
    """What the names in an expression stand for. `outer` gives what the model calls by a name.
    `item` is known inside a filter, and `defining` is the name that is being given a value.

    Camunda's FEEL is not `standard`: it converts nothing, and has more forms of many functions.
    """

    kinds: Kinds
    names: Collection[str]
    fields: Collection[str]
    outer: Callable[[str], Code]
    local: Mapping[str, Code]
    is_function: Callable[[str], bool]
    standard: bool
    item: FeelType | None = None
    defining: str = ""
    filters: list["Filter"] = field(default_factory=list)  # those in hand, shared by all scopes
    depths: Mapping[str, int] = field(default_factory=dict)  # how many were, as each name was bound

    def with_names(self, more: Mapping[str, Code]) -> "FeelScope":
        depths = {**self.depths, **dict.fromkeys(more, len(self.filters))}
        return replace(self, local={**self.local, **more}, depths=depths, defining="")

    def entries(self, entries: Iterable[Node], members: dict[str, Code]) -> Iterator["FeelScope"]:
        """The scope of each entry of a context, whose value the caller then puts in `members`.

        An entry sees those before it. A function is read later, and sees the other functions too.
        """
        earlier: list[dict[str, Code]] = []
        for entry in entries:
            earlier.append(local := {**self.local, **members})
            yield replace(
                self.with_names(members), local=local, defining=entry.detail or self.defining
            )
            if (made := members.get(entry.detail)) and made.apply:
                for each in earlier:
                    each.setdefault(entry.detail, made)

    def parse(self, element: Element, tests: bool = False) -> Node:
        if language := foreign_language(element):
            raise Unsupported(f"it is written in {language}, not in FEEL")
        inner = (name for each in self.local.values() for name in each.kind.member.fields)
        parser = Parser(
            element.text_of("text"),
            [*self.local, *self.names, *feel_functions()],
            [*self.fields, *inner],
        )
        parser.types = self.kinds.names
        parser.filters = int(self.item is not None)
        if parser.ended and not tests:
            return Node("constant", None)
        return parser.whole(parser.tests if tests else parser.expression)
