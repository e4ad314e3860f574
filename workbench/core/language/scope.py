"""What a condition or an expression can see while it is evaluated."""

from datetime import datetime, tzinfo

from msgspec import Struct

from workbench.core.faults import LimitReached
from workbench.core.language.values import Context, Value
from workbench.core.limits import MAX_DEPTH, MAX_WORK

WORK_OF_A_CONTAINER = 40
_CONTAINERS = frozenset((list, dict))
MOST_WARNINGS = 100
_MORE = f"Only the first {MOST_WARNINGS} warnings about values are listed."


class _Tally(Struct, kw_only=True, eq=False):
    warnings: list[str] = []
    work: int = 0
    depth: int = 0  # of calls of functions that are values


class Scope(_Tally):
    """A context and its time zone, with the warnings given and the work done on them so far."""

    context: Context
    zone: tzinfo

    def now(self) -> datetime:
        raise NotImplementedError

    def ask(self, key: str, question: str, value: Value) -> bool | None:
        """An `ai` clause's answer. Outside an execution nobody can give one."""
        return None

    def warn(self, message: str) -> None:
        """A value of the wrong type earns a warning from every row of a table."""
        if len(self.warnings) >= MOST_WARNINGS:
            if _MORE not in self.warnings[MOST_WARNINGS:]:
                self.warnings.append(_MORE)
        elif message not in self.warnings:
            self.warnings.append(message)

    def spend(self, work: int) -> None:
        self.work += work
        if self.work > MAX_WORK:
            raise LimitReached(
                f"The run was stopped at the limit of {MAX_WORK:,} steps and list items. "
                "Look for a rule that repeats, or a list that keeps growing."
            )

    def own(self, value: Value, depth: int = 0) -> Value:
        """A copy that is safe to keep, so that no caller can change a rule's literal through it."""
        kind = type(value)
        if kind is not list and kind is not dict:
            return value
        if depth >= MAX_DEPTH:
            raise LimitReached(f"A value is nested too deeply; the limit is {MAX_DEPTH}.")
        self.spend(len(value) + WORK_OF_A_CONTAINER)
        if _CONTAINERS.isdisjoint(map(type, value if kind is list else value.values())):
            return value.copy()
        if kind is list:
            return [self.own(item, depth + 1) for item in value]
        return {key: self.own(item, depth + 1) for key, item in value.items()}


class FixedScope(Scope):
    """A scope over one context and one moment. For conditions outside the engine: assertions, and
    the `when` of a mock."""

    moment: datetime

    def now(self) -> datetime:
        return self.moment
