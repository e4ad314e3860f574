"""Everything that an automation can use, read or write, found without running it."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from workbench.core.language.conditions import (
    AllOf,
    AnyOf,
    Clause,
    Condition,
    Expr,
    Literal,
    Named,
    Not,
    Operand,
    walk,
)
from workbench.core.language.keys import overlap
from workbench.core.language.logic import condition_keys, operand_keys
from workbench.core.language.operators import Operator
from workbench.core.language.values import Value
from workbench.core.model.definitions import (
    SIMULATED_OUTPUTS,
    Action,
    Assistant,
    Automation,
    Mode,
    Rule,
    RuleSet,
    Simulation,
    Table,
)
from workbench.core.model.fields import Field
from workbench.core.model.lookups import Literals, literals_of, outline, outputs_of, target_of
from workbench.core.model.steps import (
    AppendStep,
    CallStep,
    DoStep,
    FailStep,
    HumanStep,
    LookupStep,
    RunStep,
    SetStep,
    Step,
    WarnStep,
)


class Reach:
    """Everything that an automation can use. Tolerates names that do not exist and circles, since a
    draft may have both."""

    def __init__(self) -> None:
        self.automations: tuple[str, ...] = ()
        self.rules: tuple[str, ...] = ()
        self.conditions: set[str] = set()
        self.action_sets: set[str] = set()
        self.humans: set[str] = set()
        self.answers: dict[str, dict[str, Field]] = {}  # the outputs that each of them declares
        self.questions: set[tuple[str, str]] = set()  # of `ai` clauses: the key and the question
        self.declared: dict[str, Field] = {}  # inputs, also those of nested rule sets
        self.outputs: dict[str, Field] = {}  # of the actions that it calls, and its human steps
        self.results: dict[str, Field] = {}  # the outputs that it and nested rule sets declare
        self.reads: set[str] = set()
        self.writes: set[str] = set()
        # Read after a person or an action that declares no outputs, and so may have given them.
        self.awaited: set[str] = set()
        self.own_literals: list[dict[str, Value]] = []  # those that are not in a table
        self.lookups: list[tuple[LookupStep, Table]] = []

    @property
    def literals(self) -> Literals:
        """Each written literal, under its key."""
        yield from self.own_literals
        for step, table in self.lookups:
            yield from literals_of(step, table)


def all_steps(steps: Iterable[Step], action_sets: Mapping[str, tuple[Step, ...]]) -> Iterator[Step]:
    """The steps, and those of each action set that they lead to, once."""
    seen: set[str] = set()
    pending = list(steps)
    for step in pending:
        yield step
        if isinstance(step, DoStep) and step.action_set not in seen:
            seen.add(step.action_set)
            pending += action_sets.get(step.action_set, ())


def operands(step: Step) -> list[Operand]:
    match step:
        case SetStep(values) | AppendStep(values) | CallStep(_, values):
            return [operand for _, operand in values]
        case WarnStep(text) | FailStep(text) | HumanStep(_, text) if text is not None:
            return [text]
        case LookupStep():
            return [operand for _, operand in step.default]
    return []


def reach_of(
    name: str,
    automations: Mapping[str, Automation],
    conditions: Mapping[str, Condition],
    action_sets: Mapping[str, tuple[Step, ...]],
) -> Reach:
    reach = Reach()
    found = [name]
    for current in found:
        automation = automations.get(current)
        used: list[str] = []
        if automation is not None and (current == name or isinstance(automation, RuleSet)):
            reach.declared |= {
                k: f for k, f in automation.inputs.items() if k not in reach.declared
            }
        if isinstance(automation, Assistant):
            used = list(automation.tools)
        elif isinstance(automation, Action):
            reach.outputs |= automation.outputs
            reach.writes |= automation.outputs.keys()
            if isinstance(automation.simulate, Simulation):
                reach.writes |= SIMULATED_OUTPUTS
        elif isinstance(automation, RuleSet):
            prefix = "" if current == name else f"{current}/"
            reach.rules += tuple(prefix + rule.name for rule in automation.rules)
            reach.results = automation.outputs | reach.results
            used = _visit(reach, automation, conditions, action_sets)
        found += [other for other in dict.fromkeys(used) if other not in found]
    reach.automations = tuple(found[1:])
    actions = (each for each in map(automations.get, found) if isinstance(each, Action))
    is_open = not all((*reach.answers.values(), *(each.outputs for each in actions)))
    if is_open and isinstance(automations.get(name), RuleSet):
        order = _Order(automations, conditions, action_sets)
        order.enter(RunStep(name), None)
        # An action is not taken to give what a nested rule set asks of the caller.
        reach.awaited = order.after[HumanStep] | {
            key
            for key in order.after[CallStep]
            if not any(overlap(key, each) for each in reach.declared)
        }
    return reach


class _Order:
    """Follows a run as if every rule fired, for what is read after a step that may give any key."""

    def __init__(
        self,
        automations: Mapping[str, Automation],
        conditions: Mapping[str, Condition],
        action_sets: Mapping[str, tuple[Step, ...]],
    ) -> None:
        self.automations, self.conditions, self.action_sets = automations, conditions, action_sets
        self.after: dict[type[Step], set[str]] = {HumanStep: set(), CallStep: set()}
        self._passed: set[type[Step]] = set()
        self._entered: set[tuple[str, str, int]] = set()

    def _read(self, keys: Iterable[str]) -> None:
        for kind in self._passed:
            self.after[kind].update(keys)

    def _is_new(self, ruleset: RuleSet, part: str) -> bool:
        known = len(self._entered)
        self._entered.add((ruleset.name, part, len(self._passed)))
        return len(self._entered) > known

    def _rules(self, rules: Iterable[Rule], ruleset: RuleSet) -> None:
        for rule in rules:
            if self._passed:
                self._read(condition_keys(rule.when, self.conditions))
            for step in rule.then + rule.otherwise:
                self.enter(step, ruleset)

    def enter(self, step: Step, ruleset: RuleSet | None) -> None:
        for operand in operands(step) if self._passed else ():
            self._read(operand_keys(operand))
        match step:
            case HumanStep() if not step.outputs:
                self._passed.add(HumanStep)
            case CallStep(name):
                if isinstance(action := self.automations.get(name), Action) and not action.outputs:
                    self._passed.add(CallStep)
            case RunStep(name):
                if isinstance(run := self.automations.get(name), RuleSet) and self._is_new(run, ""):
                    # In inference mode, any rule may come after any other.
                    self._rules(run.in_order * (2 if run.mode is Mode.INFERENCE else 1), run)
                    self._read(run.outputs)
            case DoStep(name) if ruleset and self._is_new(ruleset, f"do {name}"):
                for each in self.action_sets.get(name, ()):
                    self.enter(each, ruleset)
            case LookupStep(name) if self._passed and ruleset and name in ruleset.tables:
                self._read(_read_by_rows(ruleset.tables[name]))


def _visit(
    reach: Reach,
    ruleset: RuleSet,
    conditions: Mapping[str, Condition],
    action_sets: Mapping[str, tuple[Step, ...]],
) -> list[str]:
    used = []
    for assumption in ruleset.assume:
        reach.reads |= condition_keys(assumption.that, conditions)
    for rule in ruleset.rules:
        reach.reads |= condition_keys(rule.when, conditions)
        for part in walk(rule.when, conditions):
            match part:
                case Named(name):
                    reach.conditions.add(name)
                case Clause(key, Operator.AI, Literal(question)):
                    reach.questions.add((key, question))
    steps = (step for rule in ruleset.rules for step in rule.then + rule.otherwise)
    for step in all_steps(steps, action_sets):
        for operand in operands(step):
            reach.reads |= operand_keys(operand)
        match step:
            case SetStep(values) | AppendStep(values):
                reach.writes |= {key for key, _ in values}
                reach.own_literals += (
                    {key: [each.value] if isinstance(step, AppendStep) else each.value}
                    for key, each in values
                    if isinstance(each, Literal)
                )
            case CallStep(name) | RunStep(name):
                used.append(name)
            case DoStep(name):
                reach.action_sets.add(name)
            case HumanStep(name):
                reach.humans.add(name)
                reach.answers.setdefault(name, step.outputs)
                reach.outputs |= step.outputs
                reach.writes |= step.outputs.keys()
            case LookupStep(name):
                _visit_lookup(reach, step, ruleset.tables.get(name))
    return used


def _read_by_rows(table: Table) -> frozenset[str]:
    """A cell names no condition and asks no AI, so keys are all that rows add."""

    def keys() -> frozenset[str]:
        parts: list[Any] = [row.when for row in table.rows]
        parts += [cell for row in table.rows for _, cell in outputs_of(row)]
        found, sources = set(), set()
        for part in parts:
            if (kind := type(part)) is Clause:
                found.add(part.key)
                if type(part.operand) is not Literal:
                    parts.append(part.operand)
            elif kind is AllOf or kind is AnyOf:
                parts += part.parts
            elif kind is Expr:
                sources.add(part.source)
            elif kind is Not:
                parts.append(part.part)
            elif kind is not Literal:
                found |= operand_keys(part)
        formulas = map(Expr, set(map(outline, sources)))
        return frozenset(found.union(*map(operand_keys, formulas)))

    return table.once("reads", keys)


def _visit_lookup(reach: Reach, step: LookupStep, table: Table | None) -> None:
    if table is None:
        reach.writes |= {step.into} if step.into else set()
        return
    reach.reads |= {*table.keys, *_read_by_rows(table)}
    reach.writes |= {target_of(step, key) for key in table.outputs}
    reach.lookups.append((step, table))
    reach.own_literals += (
        {target_of(step, key): each.value}
        for key, each in step.default
        if isinstance(each, Literal)
    )
