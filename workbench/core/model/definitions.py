"""The three kinds of automation, as loaded from their files."""

import re
from collections.abc import Callable, Hashable
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from functools import cached_property
from typing import Any, ClassVar, TypeVar

from workbench.core.language.conditions import ALWAYS, Condition, Record
from workbench.core.language.keys import read, write
from workbench.core.language.values import Context, Value
from workbench.core.language.wording import describe
from workbench.core.model.expectations import Expected
from workbench.core.model.fields import Field
from workbench.core.model.steps import Step

T = TypeVar("T")


class Kind(StrEnum):
    RULESET = "ruleset"
    ASSISTANT = "assistant"
    ACTION = "action"

    @property
    def folder(self) -> str:
        return f"{self}s"

    @property
    def noun(self) -> str:
        return "rule set" if self is Kind.RULESET else self.value


class Mode(StrEnum):
    SEQUENTIAL = "sequential"
    INFERENCE = "inference"


class Tier(StrEnum):
    READ_ONLY = "read-only"
    SOFT = "soft"
    HARD = "hard"
    IRREVERSIBLE = "irreversible"


class Operation(StrEnum):
    GET = "get"
    SEARCH = "search"
    CREATE = "create"
    UPDATE = "update"
    UPSERT = "upsert"
    DELETE = "delete"


class Rule(Record, frozen=True):
    name: str
    when: Condition = ALWAYS
    then: tuple[Step, ...] = ()
    otherwise: tuple[Step, ...] = ()
    description: str = ""
    priority: Decimal = Decimal(0)
    enabled: bool = True
    effective: datetime | None = None
    expires: datetime | None = None
    accept_risk: str = ""
    line: int = 0
    else_line: int = 0


class Table(Record, frozen=True, dict=True):
    """A lookup table. Each row is an ordinary rule, named after its file and line:
    `rates.csv:3`."""

    file: str
    keys: tuple[str, ...]
    outputs: tuple[str, ...]
    rows: tuple[Rule, ...]
    line: int = 1  # of its header
    loose: tuple[str, ...] = ()  # keys that only a heading names, in whatever letter case
    # For a key with no declared type, the line and text of its first cell such as `5 kg`.
    measures: dict[str, tuple[int, str]] = {}
    serials: dict[str, int] = {}  # likewise, the line of its first number that may be a date

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """What takes a pass over the rows is made once, for all the Projects that share them."""
        if key not in self._derived:
            self._derived[key] = make()
        made: T = self._derived[key]
        return made

    @cached_property
    def _derived(self) -> dict[Hashable, Any]:
        return {}


class Invariant(Record, frozen=True):
    name: str
    expected: Expected
    when: Condition = ALWAYS
    description: str = ""
    line: int = 0


class Assumption(Record, frozen=True):
    """A condition between a rule set's inputs. An input is refused only if it makes it false."""

    that: Condition
    name: str = ""
    message: str = ""
    line: int = 0

    @property
    def label(self) -> str:
        return f'"{self.name}"' if self.name else f"`{describe(self.that)}`"

    @property
    def breach(self) -> str:
        """Completes the sentence "The input …"."""
        why = self.message.strip().rstrip(".") or (describe(self.that) if self.name else "")
        return f"breaks the assumption {self.label}{f': {why}' if why else ''}"


class Definition(Record, frozen=True):
    kind: ClassVar[Kind]

    name: str
    description: str = ""
    inputs: dict[str, Field] = {}
    invariants: tuple[Invariant, ...] = ()
    max_calls: int = 20

    @property
    def folder(self) -> str:
        return f"{self.kind.folder}/{self.name}"

    @property
    def file(self) -> str:
        return f"{self.folder}/{self.kind}.yaml"


class RuleSet(Definition, frozen=True):
    kind = Kind.RULESET

    mode: Mode = Mode.SEQUENTIAL
    max_firings: int = 1000
    rules: tuple[Rule, ...] = ()
    tables: dict[str, Table] = {}
    assume: tuple[Assumption, ...] = ()
    outputs: dict[str, Field] = {}

    def answer(self, context: Context) -> Context:
        """What a caller gets back: each declared output, or the whole context if there are none."""
        if not self.outputs:
            return context
        answer: Context = {}
        for key in self.outputs:
            if not any(key.startswith(f"{other}.") for other in self.outputs):
                write(answer, key, read(context, key))
        return answer

    @property
    def in_order(self) -> list[Rule]:
        """`rules` is in file order; this is the order in which they are tried."""
        return sorted(self.rules, key=lambda rule: rule.priority, reverse=True)


PLACEHOLDER = re.compile(r"\{([^{}/]+)\}")


class Http(Record, frozen=True):
    connection: str
    method: str = "POST"
    path: str = ""


class Script(Record, frozen=True):
    command: tuple[str, ...]
    timeout: Decimal = Decimal(30)
    network: bool = False
    dry_run: bool = False
    # A check has no action: these are the folders of its automation and of its case.
    folder: str = ""
    beside: str = ""


# What a built-in operation gives, declared or not.
SIMULATED_OUTPUTS = frozenset({"record", "records", "outcome"})


class Simulation(Record, frozen=True):
    collection: str
    operation: Operation
    identity: tuple[str, ...] = ()


class Simulator(Record, frozen=True):
    """A script that stands in for an action. `folder` holds its code, which is sealed whole."""

    command: tuple[str, ...]
    timeout: Decimal = Decimal(10)
    folder: str = ""
    line: int = 0


class Action(Definition, frozen=True):
    kind = Kind.ACTION

    tier: Tier = Tier.IRREVERSIBLE
    outputs: dict[str, Field] = {}
    roles: tuple[str, ...] = ()
    approval: bool | None = None
    http: Http | None = None
    script: Script | None = None
    simulate: Simulation | Simulator | None = None
    proposes: str | None = None
    input_schema: dict[str, Value] | None = None  # `inputs` are then its top-level properties

    @property
    def is_runnable(self) -> bool:
        return self.http is not None or self.script is not None

    def may_change(self, collection: str | None = None) -> bool:
        """Whether its simulation can write to that collection, or to any."""
        if isinstance(simulation := self.simulate, Simulation):
            only_reads = simulation.operation in (Operation.GET, Operation.SEARCH)
            return not only_reads and collection in (None, simulation.collection)
        return simulation is not None and self.tier is not Tier.READ_ONLY

    @property
    def needs_approval(self) -> bool:
        return self.tier is Tier.IRREVERSIBLE if self.approval is None else self.approval


class Evidence(Record, frozen=True):
    """A reviewed example of right behaviour. `data` is the whole file."""

    key: str
    title: str
    when: Value
    expected_behavior: Value
    file: str
    data: dict[str, Value]


ASK, SEARCH = "ask_user", "search_knowledge"  # the built-in tools
BASE = "base"  # the assistant itself, among its variants


class AssistantVariant(Record, frozen=True):
    """Another way to set an assistant up. `changes` are new values for its fields, by name."""

    changes: dict[str, Any] = {}
    description: str = ""


class Assistant(Definition, frozen=True):
    kind = Kind.ASSISTANT

    connection: str = ""
    instructions: str = ""
    tools: tuple[str, ...] = ()
    max_steps: int = 12
    environments: dict[str, Value] = {}
    knowledge: dict[str, str] = {}
    evidence: dict[str, Evidence] = {}
    asks_user: bool = False  # its file lists the built-in ASK, which is not among `tools`
    fence: bool = False
    variants: dict[str, AssistantVariant] = {}  # BASE is not among them


Automation = RuleSet | Action | Assistant
