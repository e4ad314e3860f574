"""What a case expects, as it is written and stored. Each expectation gives exactly one row.

These records hold no meaning. `check` names the class in `core/expectations/` that gives it.
"""

from functools import lru_cache
from typing import ClassVar

from workbench.core.language.conditions import Clause, Condition, Record, Variant
from workbench.core.language.values import Value


class Expectation(Variant, frozen=True, kw_only=True):
    """One thing that a case expects. `path` is where it stands under `expected`, as if one string
    were a list of one."""

    path: tuple[str | int, ...] = ()
    line: int = 0

    @property
    def label(self) -> str:
        return _label(self.path)


@lru_cache(maxsize=1024)
def _label(path: tuple[str | int, ...]) -> str:
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
    return "".join(parts).removeprefix(".")


class Assertion(Expectation, frozen=True):
    check: ClassVar[str] = "assertions"
    condition: Condition


class Fact(Expectation, frozen=True):
    """An expectation written as a clause. The clause's key is a path in the observation."""

    check: ClassVar[str] = "facts"
    clause: Clause


class Prohibited(Expectation, frozen=True):
    check: ClassVar[str] = "prohibited"
    key: str


class RuleMatched(Expectation, frozen=True):
    name: str
    wanted: bool

    @property
    def check(self) -> str:
        return "matched" if self.wanted else "notMatched"


class Capability(Expectation, frozen=True):
    name: str
    wanted: bool

    @property
    def check(self) -> str:
        return "required" if self.wanted else "forbidden"


class Calls(Expectation, frozen=True):
    check: ClassVar[str] = "calls"
    name: str
    inputs: tuple[Clause, ...] = ()
    times: Clause | None = None


class Records(Expectation, frozen=True):
    check: ClassVar[str] = "records"
    collection: str
    records: list[Value]


class Plain(Expectation, frozen=True):
    """Any expectation that is one plain value under its own key."""

    check: str
    value: Value


AnyExpectation = Assertion | Fact | Prohibited | RuleMatched | Capability | Calls | Records | Plain


class Expected(Record, frozen=True, omit_defaults=True):
    expectations: tuple[AnyExpectation, ...] = ()
    soft: bool = False
