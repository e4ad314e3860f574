"""A model's own functions. One is written out wherever it is called, so that its tables stay
tables and the solver can follow it. It is made a value if it calls itself or is used as one."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from workbench.core.importing.dmn import code
from workbench.core.importing.dmn.code import NULL, Code, Level, key_of, quoted
from workbench.core.importing.dmn.coercing import coerced, spelt
from workbench.core.importing.dmn.elements import Invalid
from workbench.core.importing.dmn.kinds import ANY, FUNCTION, Base, FeelType
from workbench.core.importing.dmn.moments import read_through
from workbench.core.importing.dmn.parsing import Node
from workbench.core.importing.dmn.scopes import FeelScope
from workbench.core.language.grammar import parse
from workbench.core.language.scanning import NAME
from workbench.core.language.terms import names_read

if TYPE_CHECKING:
    from workbench.core.importing.dmn.translating import FeelTranslator


class _CallsItself(Exception):
    """Its value is the function that was met inside its own body."""


def invocation(function: Code, arguments: Sequence[str]) -> Code:
    """A call of a value. A bare name would be taken for one of our own functions."""
    text = function.at(Level.ATOM)
    if NAME.fullmatch(text):
        text = f"`{text}`"
    elif text[-1] not in "`)]" and text[0] != "{":
        text = f"({text})"
    return Code(f"{text}({', '.join(arguments)})")


class Defined:
    """A function of the model, with the scope that it was made in."""

    def __init__(self, node: Node, scope: FeelScope, translator: "FeelTranslator") -> None:
        self.body, self.scope, self.translator = node.parts[0], scope, translator
        self.kinds = {name: scope.kinds.named(kind) for name, kind in node.detail}
        self.name = scope.defining or "function"
        self.is_recursive = False

    @property
    def code(self) -> Code:
        names = tuple(self.kinds)
        return Code(kind=FUNCTION, sure=True, parameters=names, apply=self.apply, spell=self.spell)

    def apply(self, given: Sequence[Code]) -> Code:
        translator = self.translator
        if len(given) != len(self.kinds):
            raise Invalid(f"{self.name}() takes ({', '.join(self.kinds)})")
        if self not in translator.calling and not self.is_recursive:
            undo = translator.mark()
            try:
                return self._written_out(given)
            except _CallsItself as found:
                if found.args[0] is not self:
                    raise
                undo()
        elif translator.calling.get(self) == "":
            self.is_recursive = True
            raise _CallsItself(self)
        return invocation(self.spell(), [read_through(each).at() for each in given])

    def _written_out(self, given: Sequence[Code]) -> Code:
        translator, arguments, is_wrong = self.translator, {}, None
        for (name, kind), value in zip(self.kinds.items(), given, strict=True):
            value = translator.keep(name, value)
            converted = coerced(value, kind, self.scope.standard)
            if converted is NULL and value.text != "null":
                raise Invalid(f"{name} of {self.name}() is given a value of the wrong type")
            arguments[name] = converted = translator.keep(name, converted)
            is_wrapped = kind.base is Base.LIST and value.kind.is_single and not kind.member.fields
            if converted.text != value.text and not converted.sure and not is_wrapped:
                lost = code.joined(code.is_null(value, "!="), "and", code.is_null(converted))
                is_wrong = code.joined(is_wrong, "or", lost) if is_wrong else lost
        translator.calling[self] = ""
        try:
            result = translator.value(self.body, self.scope.with_names(arguments))
        finally:
            del translator.calling[self]
        return code.choice(is_wrong, NULL, result) if is_wrong else result

    def spell(self) -> Code:
        """As a value. Inside its own body, that is its name."""
        translator = self.translator
        if own := translator.calling.get(self):
            self.is_recursive = True
            return Code(quoted(own), kind=FUNCTION, sure=True)
        if self in translator.calling:
            self.is_recursive = True
            raise _CallsItself(self)
        with translator.binding():
            own = translator.calling[self] = translator.bind(self.name, self.scope, apart=False)
            try:
                text = self._literal()
            finally:
                del translator.calling[self]
        if self.is_recursive:
            return Code(f"{{{quoted(own)}: {text}}}.{quoted(own)}", kind=FUNCTION, sure=True)
        return Code(text, Level.OPEN, FUNCTION, True)

    def _literal(self) -> str:
        """Parameters keep their names, which a call may use, unless one would hide another name."""
        plain = list(map(key_of, self.kinds))
        with self.translator.binding():
            names = [self.translator.bind(name, self.scope) for name in self.kinds]
            body = self._body(names)
        hidden = {name for name, safe in zip(plain, names, strict=True) if name != safe}
        if hidden and hidden.isdisjoint(names_read(parse(body))):
            with self.translator.binding():
                self.translator.bound += plain
                names, body = plain, self._body(plain)
        typed = zip(map(quoted, names), self.kinds.values(), strict=True)
        return f"function({', '.join(name + _declared(kind) for name, kind in typed)}) {body}"

    def _body(self, names: list[str]) -> str:
        pairs = zip(self.kinds.items(), names, strict=True)
        bound = {name: Code(quoted(own), kind=kind) for (name, kind), own in pairs}
        return self.translator.value(self.body, self.scope.with_names(bound)).at()


def _declared(kind: FeelType) -> str:
    name = "any" if kind is ANY else spelt(kind, is_exact=False)
    return "" if name == "any" else f": {name}"
