"""What a rule does."""

from enum import StrEnum

from workbench.core.language.conditions import Operand, Variant
from workbench.core.language.values import Value
from workbench.core.model.fields import Field

Assignments = tuple[tuple[str, Operand], ...]


class Hit(StrEnum):
    FIRST = "first"
    UNIQUE = "unique"
    COLLECT = "collect"
    ANY = "any"
    PRIORITY = "priority"
    RULE_ORDER = "rule-order"
    OUTPUT_ORDER = "output-order"

    @property
    def is_multiple(self) -> bool:
        """Every row that matches has a part in the result."""
        return self in (Hit.COLLECT, Hit.RULE_ORDER, Hit.OUTPUT_ORDER)

    @property
    def is_ranked(self) -> bool:
        return self in (Hit.PRIORITY, Hit.OUTPUT_ORDER)


class Aggregate(StrEnum):
    SUM = "sum"
    MIN = "min"
    MAX = "max"
    COUNT = "count"


class SetStep(Variant, frozen=True, gc=False):
    values: Assignments
    line: int = 0


class AppendStep(Variant, frozen=True):
    values: Assignments
    line: int = 0


class CallStep(Variant, frozen=True):
    action: str
    inputs: Assignments = ()
    line: int = 0


class HumanStep(Variant, frozen=True):
    """A step that asks a person. With no `outputs` declared, the answer may hold any key."""

    name: str
    prompt: Operand | None = None
    line: int = 0
    outputs: dict[str, Field] = {}
    timeout: int | None = None  # the seconds for which a live execution waits


class RunStep(Variant, frozen=True):
    ruleset: str
    line: int = 0


class DoStep(Variant, frozen=True):
    action_set: str
    line: int = 0


class LookupStep(Variant, frozen=True):
    """A step that looks up a table. `table` is a file beside the rule set that is running."""

    table: str
    hit: Hit = Hit.FIRST
    optional: bool = False
    line: int = 0
    aggregate: Aggregate | None = None
    order: tuple[tuple[str, tuple[Value, ...]], ...] = ()  # an output's values, highest first
    into: str | None = None
    default: Assignments = ()

    @property
    def gives_lists(self) -> bool:
        return self.hit.is_multiple and not self.aggregate

    @property
    def must_match(self) -> bool:
        return not self.optional and not self.default


class WarnStep(Variant, frozen=True):
    text: Operand
    line: int = 0


class FailStep(Variant, frozen=True):
    text: Operand
    line: int = 0


class StopStep(Variant, frozen=True):
    line: int = 0


Step = (
    SetStep
    | AppendStep
    | CallStep
    | HumanStep
    | RunStep
    | DoStep
    | LookupStep
    | WarnStep
    | FailStep
    | StopStep
)
