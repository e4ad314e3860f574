"""The functions of expressions: what declares one, and the registry of them all.

The parser, the engine, the solver, the mutants, the DMN importer, the rule builder and the manual
read the declaration and keep no list of their own.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from workbench.core.faults import BadValue
from workbench.core.language.values import Value
from workbench.core.language.wording import count, suggest
from workbench.core.plugins import Registry

F = TypeVar("F", bound=Callable[..., Value])

TIMES = ("date", "dateTime", "time", "duration")
TYPES = ("any", "text", "number", "boolean", *TIMES, "list", "object")
SPREAD = ("list: any...",)  # one list, or its items as several values


class Parameter(NamedTuple):
    """An entry of `takes`, read. `mark` is `?` if it is optional, and `...` if it repeats."""

    name: str
    type: str
    mark: str


class Function(NamedTuple):
    """A function of expressions. It is never handed a null: that call gives null.

    Only `apply`, `takes` and `gives` are needed, and whatever is left unsaid is not assumed.
    """

    apply: Callable[..., Value]
    takes: tuple[str, ...]  # each like "text", "start: number", "places: number?" or "list..."
    gives: str  # or null
    summary: str = ""
    example: str = ""  # an expression that is true
    pure: bool = False  # equal values always give equal results, so the solver may run it
    feel: str = ""  # as DMN calls it, with a bar between forms: "date(from|year, month, day)"
    partner: str | None = None  # what a mutant calls instead; "" leaves the call out
    solve: str = ""  # the operation of the solver that it is exactly
    scoped: bool = False  # `apply` takes the Scope first, and checks its own values and result

    @property
    def parameters(self) -> list[Parameter]:
        found = []
        for entry in self.takes:
            bare = entry.removesuffix("...").removesuffix("?")
            name, _, kind = bare.rpartition(": ")
            found.append(Parameter(name or kind, kind, entry[len(bare) :]))
        return found

    def signature(self, name: str) -> str:
        """As the manual and the rule builder show it."""
        names = ", ".join(each.name + each.mark.replace("...", "…") for each in self.parameters)
        return f"{name}({'list or values…' if self.takes == SPREAD else names})"


def _admit(name: str, offered: Any) -> Function:
    if not isinstance(offered, Function):
        raise TypeError("it is not a workbench.plugins.Function")
    if offered.scoped:
        return offered
    from workbench.core.language.functions.plain import adapted

    return adapted(name, offered)


# `common` comes first, so that most rule sets load no other.
_MODULES = ("common", "lists", "numeric", "texts", "objects", "calendars", "epochs", "intervals")
FUNCTIONS = Registry("casewright.functions", _admit, *(f"{__name__}.{each}" for each in _MODULES))


def builtin(signature: str, example: str, **said: Any) -> Callable[[F], F]:
    """Registers one of our own, from a signature like `abs(n: number) -> number`.

    Unless it says otherwise, it is pure, its docstring is its summary, and FEEL has it with the
    same parameters and its name in words.
    """
    name, listed, gives = re.split(r"\(|\) -> ", signature)

    def register(apply: F) -> F:
        takes = tuple(listed.split(", ")) if listed else ()
        made = Function(apply, takes, gives, apply.__doc__ or "", example, True, scoped=True)
        words = re.sub(r"(?=[A-Z])", " ", name).lower()
        feel = f"{words}({', '.join(each.name for each in made.parameters)})"
        FUNCTIONS.register(name, made._replace(**{"feel": feel, **said}))
        return apply

    return register


def no_function(name: str) -> BadValue:
    return BadValue(f'there is no function "{name}".{suggest(name, sorted(FUNCTIONS))}')


def check_call(name: str, given: int) -> None:
    if name not in FUNCTIONS:
        raise no_function(name)
    takes = FUNCTIONS[name].takes
    fewest = sum(not each.endswith("?") for each in takes)
    if given < fewest:
        raise BadValue(f"{name}() needs {count(fewest, 'value')}, but has {given}")
    if given > len(takes) and not (takes and takes[-1].endswith("...")):
        raise BadValue(f"{name}() takes at most {count(len(takes), 'value')}, but has {given}")
