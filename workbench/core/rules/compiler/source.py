"""One Python function in the making: its lines, its namespace, and the keys that it has read."""

import builtins
import decimal
import sys
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache
from itertools import repeat
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from workbench.core.faults import BadValue
from workbench.core.language.keys import ABSENT
from workbench.core.language.numbers import ARITHMETIC, spell_float
from workbench.core.language.values import Value, composed
from workbench.core.limits import MAX_WORK
from workbench.core.model.observation import Observation, State, milliseconds_since
from workbench.core.rules.compiler.known import ANYTHING, Known, known_of
from workbench.core.rules.execution import ENDINGS, RuleExecution

# Python allows 100 levels of indentation, and 20 of loops and `try`. What would need more is read.
DEEPEST = 60
DEEPEST_LOOP = 8


class Unusual(Exception):
    """The source does not spell this out, so the reading has to take it."""


_USED = (
    BadValue,
    Decimal,
    Observation,
    RuleExecution,
    Unusual,
    bisect_left,
    composed,
    repeat,
    date,
    datetime,
    milliseconds_since,
    decimal.getcontext,
    decimal.setcontext,
)
_BUILTINS = {
    **vars(builtins),
    **{each.__name__: each for each in _USED},
    "ARITHMETIC": ARITHMETIC,
    "spell_float": spell_float,
    "exactly": ARITHMETIC.create_decimal,
    "COMPLETED": State.COMPLETED,
    "ENDINGS": ENDINGS,
    "small": list(map(Decimal, range(1024))),  # making a decimal costs as much as two sums
}
_OF_THE_RUN = ("context", "rules", "derived", "writers")


class Code(NamedTuple):
    """A Python expression, with its value if that is constant.

    If it makes a new value, `Scope.own` need not copy it: `work` is then what that would have cost
    or, for a list of unknown length, `work_each` what an item would.
    """

    text: str
    known: Known
    value: Value = ABSENT
    work: int | None = None
    work_each: int | None = None


class OnDemand(dict[int, Any]):
    """Makes each entry when it is first asked for."""

    def __init__(self, make: Callable[[int], Any]) -> None:
        self._make = make

    def __missing__(self, key: int) -> Any:
        return self.setdefault(key, self._make(key))


class Source:
    """The context is always up to date. A local variable holds each key that has been read."""

    def __init__(self, known: Mapping[str, Known]) -> None:
        self.lines: list[str] = []
        self.depth = 1
        self.temporaries = 0
        self.computes = False  # whether it uses Python's own arithmetic on decimals
        self.known = dict(known)
        self._namespace: dict[str, Any] = {"__builtins__": _BUILTINS}
        self._names: dict[int, str] = {}
        self._variables: dict[str, str] = {}
        self._held: set[str] = set()
        # For each open branch, the keys that it touched: what was known, and if they were held.
        self._branches: list[dict[str, tuple[Known, bool]]] = []

    def emit(self, *lines: str) -> None:
        self.lines += (" " * self.depth + line for line in lines)

    @contextmanager
    def block(self, header: str) -> Iterator[None]:
        self.emit(header)
        start, self.depth = len(self.lines), self.depth + 1
        yield
        if len(self.lines) == start:
            self.emit("pass")
        self.depth -= 1

    @contextmanager
    def aside(self) -> Iterator[list[str]]:
        """Gathers lines for a block that has not been opened yet, and may not be needed."""
        outer, depth = self.lines, self.depth
        self.lines, self.depth = [], depth + 1
        try:
            yield self.lines
        finally:
            self.lines, self.depth = outer, depth

    @contextmanager
    def branch(self, header: str) -> Iterator[None]:
        """A block that may be skipped, so that what it reads or writes is not certain after it."""
        self._branches.append({})
        with self.block(header):
            yield
        for key, (known, was_held) in self._branches.pop().items():
            if self._branches:
                self._branches[-1].setdefault(key, (known, was_held))
            self.known[key] = known.either(self.known.get(key, ANYTHING))
            if not was_held:
                self._held.discard(key)

    def spend(self, work: int | str) -> None:
        self.emit(f"run.work = n = run.work + {work}", f"if n > {MAX_WORK}: run.spend(0)")

    def name(self, value: object) -> str:
        """The only way by which a user's key or value reaches the function."""
        value = sys.intern(value) if type(value) is str else value
        name = self._names.setdefault(id(value), f"c{len(self._names)}")
        self._namespace[name] = value
        return name

    def constant(self, value: Value) -> Code:
        return Code(self.name(value), known_of(value), value)

    def temporary(self, text: str = "") -> str:
        self.temporaries += 1
        name = f"t{self.temporaries}"
        if text:
            self.emit(f"{name} = {text}")
        return name

    def settled(self, code: Code) -> Code:
        """As a name, which can be used twice."""
        return code if code.text.isidentifier() else code._replace(text=self.temporary(code.text))

    def load(self, key: str) -> Code:
        """A key at the top level of the context."""
        known = self.known.get(key, ANYTHING)
        if key not in self._held:
            read = "context.get({})" if known.may_be_null else "context[{}]"
            self.emit(f"{self.variable(key, known)} = {read.format(self.name(key))}")
        return Code(self._variables[key], known)

    def variable(self, key: str, known: Known) -> str:
        """The local that is to hold the key from here on."""
        self.forget(key, known)
        self._held.add(key)
        return self._variables.setdefault(key, f"v{len(self._variables)}")

    def forget(self, key: str, known: Known = ANYTHING) -> None:
        """For a key that other code may have written."""
        if self._branches:
            self._branches[-1].setdefault(key, (self.known.get(key, ANYTHING), key in self._held))
        self._held.discard(key)
        self.known[key] = known

    def forget_all(self) -> None:
        self.known.clear()
        self._held.clear()

    def part(self, result: str = "False") -> Callable[[Any], Any]:
        """As a function of a run."""
        self.emit(f"return {result}")
        text = "\n".join(self.lines)
        self.lines[:0] = (f" {name} = run.{name}" for name in _OF_THE_RUN if name in text)
        return self.function("run")

    def function(self, parameters: str) -> Callable[..., Any]:
        lines = self.lines
        if self.computes:
            lines = [" outer = getcontext()", " setcontext(ARITHMETIC)", " try:"]
            lines += (*(" " + line for line in self.lines), " finally: setcontext(outer)")
        code = _compiled("\n".join((f"def compiled({parameters}):", *lines)))
        # A copy, since Python tunes a function's code to the one namespace that it runs in.
        return FunctionType(code.replace(), self._namespace)


@lru_cache(maxsize=256)
def _compiled(source: str) -> CodeType:
    """Rules that differ only in their keys and values have the same source."""
    module = compile(source, "<rule set>", "exec")
    return next(each for each in module.co_consts if isinstance(each, CodeType))
