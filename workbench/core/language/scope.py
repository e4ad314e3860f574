"""What a condition or an expression can see while it is evaluated."""

from datetime import datetime, tzinfo

from workbench.core.faults import LimitReached
from workbench.core.language.values import Context, Value
from workbench.core.limits import MAX_DEPTH, MAX_WORK

_WORK_OF_A_CONTAINER = 40
MOST_WARNINGS = 100
_MORE = f"Only the first {MOST_WARNINGS} warnings about values are listed."


class Scope:
    __slots__ = ("context", "warnings", "work", "zone")

    def __init__(self, context: Context, zone: tzinfo) -> None:
        self.context = context
        self.zone = zone
        self.warnings: list[str] = []
        self.work = 0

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
        self.spend(len(value) + _WORK_OF_A_CONTAINER)
        if kind is list:
            return [self.own(item, depth + 1) for item in value]
        return {key: self.own(item, depth + 1) for key, item in value.items()}


class FixedScope(Scope):
    """A scope over one context and one moment. For conditions outside the engine: assertions, and
    the `when` of a mock."""

    __slots__ = ("moment",)

    def __init__(self, context: Context, zone: tzinfo, moment: datetime) -> None:
        super().__init__(context, zone)
        self.moment = moment

    def now(self) -> datetime:
        return self.moment
