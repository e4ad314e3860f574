"""Irreversible calls that a model can cause with no person before them."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from workbench.core.analysis.findings.keys import (
    any_item,
    leaves,
    live_rules,
    outputs_of,
    table_reads,
    touches,
)
from workbench.core.analysis.reports import Finding, FindingCode, Unchecked
from workbench.core.analysis.scenarios import Scenario, play
from workbench.core.analysis.shrinking import FEW_TRIES, plainest
from workbench.core.analysis.solver import Prover, SearchOutcome
from workbench.core.language.conditions import ALWAYS, Clause, Condition, walk
from workbench.core.language.keys import lies_in, overlap
from workbench.core.language.logic import condition_keys, operand_keys
from workbench.core.language.operators import Operator
from workbench.core.model.definitions import Mode, Rule, RuleSet, Tier
from workbench.core.model.fields import Fields
from workbench.core.model.lookups import keys_written
from workbench.core.model.observation import Call, HumanAnswer
from workbench.core.model.project import ParsedProject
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
    StopStep,
)

# Which answer of a model something depends on, in words. Empty if none.
Origin = str


class Exposure(NamedTuple):
    """An irreversible call that a model can cause. `rule` is the root's own; `caller` holds the
    call, and may be in a rule set that it runs."""

    rule: Rule
    caller: Rule
    action: str
    origin: Origin
    only_inputs: bool
    may_be_asked: bool


class _State(NamedTuple):
    keys: frozenset[tuple[str, Origin]]
    # What decided that no `stop`, or no `fail`, has ended the run before here.
    unstopped: Origin = ""
    unfailed: Origin = ""
    is_asked: bool = False
    may_be_asked: bool = False

    def origin(self, keys: Iterable[str]) -> Origin:
        read = [any_item(key) for key in keys]
        return min((o for key, o in self.keys if any(overlap(key, r) for r in read)), default="")

    def marked(self, keys: Iterable[str], origin: Origin) -> "_State":
        return self._replace(keys=self.keys | {(any_item(k), origin) for k in keys if origin})

    def joined(self, other: "_State") -> "_State":
        return _State(
            self.keys | other.keys,
            self.unstopped or other.unstopped,
            self.unfailed or other.unfailed,
            self.is_asked and other.is_asked,
            self.may_be_asked or other.may_be_asked,
        )


class _Position(NamedTuple):
    ruleset: RuleSet
    rules: tuple[Rule, ...] = ()  # outermost first
    control: Origin = ""


def _from_ai(fields: Fields, noun: str) -> set[tuple[str, Origin]]:
    every = (*fields.items(), *leaves(fields))
    return {
        (any_item(k), f'the {noun} "{k}", which comes from a model') for k, f in every if f.from_ai
    }


class _Flow:
    """Follows a model's answers through a rule set, to the irreversible calls that they sway."""

    def __init__(self, project: ParsedProject, root: RuleSet, now: datetime) -> None:
        self.project = project
        self.now = now
        self.reach = project.reach(root.name)
        self.found: dict[tuple[str, str, str, str], Exposure] = {}
        self._known: dict[Hashable, _State] = {}

    def ruleset(self, place: _Position, state: _State) -> _State:
        ruleset, outer = place.ruleset, state.unstopped
        state = state._replace(keys=state.keys | _from_ai(ruleset.inputs, "input"))
        while True:
            before = state
            for rule in live_rules(ruleset, self.now):
                state = self._rule(rule, place, state)
            if ruleset.mode is Mode.SEQUENTIAL or state == before:
                return state._replace(unstopped=outer)

    def _condition(self, condition: Condition, state: _State) -> Origin:
        for part in walk(condition, self.project.conditions):
            if isinstance(part, Clause) and part.operator is Operator.AI:
                return f'the ai clause on "{part.key}"'
        return state.origin(condition_keys(condition, self.project.conditions))

    def _rule(self, rule: Rule, place: _Position, state: _State) -> _State:
        control = self._condition(rule.when, state) or place.control
        inside = _Position(place.ruleset, (*place.rules, rule), control)
        after = self._steps(rule.then, inside, state)
        is_timeless = not (rule.effective or rule.expires)
        if rule.when == ALWAYS and is_timeless and place.ruleset.mode is Mode.SEQUENTIAL:
            return after
        return after.joined(self._steps(rule.otherwise, inside, state)).joined(state)

    def _steps(self, steps: Sequence[Step], place: _Position, state: _State) -> _State:
        for step in steps:
            control = place.control or state.unstopped or state.unfailed
            if isinstance(step, StopStep):
                return state._replace(unstopped=control)
            if isinstance(step, FailStep):
                return state._replace(unfailed=control)
            state = self._step(step, place._replace(control=control), state)
        return state

    def _step(self, step: Step, place: _Position, state: _State) -> _State:
        match step:
            case SetStep(values) | AppendStep(values):
                for key, operand in values:
                    origin = place.control or state.origin(operand_keys(operand))
                    if isinstance(step, SetStep) and not origin:
                        kept = (e for e in state.keys if not lies_in(e[0], key))
                        state = state._replace(keys=frozenset(kept))
                    state = state.marked([key], origin)
            case LookupStep(table):
                reads = table_reads(self.project, place.ruleset, table)
                reads = reads.union(*(operand_keys(each) for _, each in step.default))
                origin = place.control or state.origin(reads)
                return state.marked(keys_written(step, place.ruleset.tables[table]), origin)
            case HumanStep():
                return state._replace(is_asked=True, may_be_asked=True)
            case CallStep():
                return self._call(step, place, state)
            case RunStep() | DoStep():
                return self._enter(step, place, state)
        return state

    def _enter(self, step: RunStep | DoStep, place: _Position, state: _State) -> _State:
        """Once for each state, or sets that each use the next twice would take for ever."""
        is_accepted = any(rule.accept_risk for rule in place.rules)
        rules = place.rules[0].name, place.rules[-1].name
        key = step, place.ruleset.name, rules, is_accepted, place.control, state
        if key not in self._known:
            self._known[key] = (
                self.ruleset(place._replace(ruleset=self.project.rulesets[step.ruleset]), state)
                if isinstance(step, RunStep)
                else self._steps(self.project.action_sets[step.action_set], place, state)
            )
        return self._known[key]

    def _call(self, step: CallStep, place: _Position, state: _State) -> _State:
        action, rules = self.project.actions[step.action], place.rules
        origin = place.control or state.origin(k for _, o in step.inputs for k in operand_keys(o))
        is_cleared = state.is_asked or any(rule.accept_risk for rule in rules)
        if origin and action.tier is Tier.IRREVERSIBLE and not is_cleared:
            self.found.setdefault(
                (rules[0].name, place.ruleset.name, rules[-1].name, action.name),
                Exposure(
                    rules[0], rules[-1], action.name, origin, not place.control, state.may_be_asked
                ),
            )
        outputs = outputs_of(action)
        if origin and not action.outputs:
            # What nothing else supplies can only have come from here.
            others = [*self.reach.declared, *self.reach.writes]
            if self.reach.declared:
                outputs += (key for key in self.reach.reads if not touches(key, others))
        state = state.marked(outputs, origin)
        return state._replace(keys=state.keys | _from_ai(action.outputs, f"{action.name} output"))


def irreversible_on_ai(prover: Prover, now: datetime) -> Iterator[Finding | Unchecked]:
    flow = _Flow(prover.project, prover.ruleset, now)
    flow.ruleset(_Position(prover.ruleset), _State(frozenset()))
    told: dict[str, Finding | Unchecked] = {}
    for exposure in flow.found.values():
        if not isinstance(told.get(exposure.rule.name), Finding) and (
            found := _judge(prover, exposure)
        ):
            told[exposure.rule.name] = found
    yield from told.values()


def _judge(prover: Prover, exposure: Exposure) -> Finding | Unchecked | None:
    project, ruleset = prover.project, prover.ruleset
    rule, action = exposure.rule, exposure.action
    declared = project.reach(ruleset.name).declared

    def fair(scenario: Scenario) -> Scenario:
        """An undeclared key such as `approved` is the person's to give, and not the caller's."""
        if not (exposure.may_be_asked and ruleset.inputs):
            return scenario
        return replace(
            scenario, context={k: v for k, v in scenario.context.items() if touches(k, declared)}
        )

    def calls_unasked(scenario: Scenario) -> bool:
        observed = play(project, ruleset, fair(scenario), trace=True)
        for entry in observed.journal:
            if isinstance(entry, HumanAnswer):
                return False
            if isinstance(entry, Call) and entry.name == action and entry.error is None:
                notes = (
                    n
                    for each in observed.trace or ()
                    if each.line == exposure.caller.line
                    for n in each.notes
                )
                return any(note.startswith(f"Called {action} ") for note in notes)
        return False

    result = prover.unasked_call([action], exposure.caller, calls_unasked)
    if result.outcome is SearchOutcome.IMPOSSIBLE:
        return None
    if result.scenario is None and exposure.may_be_asked:
        message = (
            "The solver did not decide whether a human step always comes before the rule "
            f'"{rule.name}" calls the irreversible {action}.'
        )
        return Unchecked(ruleset.name, rule.name, ruleset.file, rule.line, message)
    through = "" if exposure.caller is rule else f' (through "{exposure.caller.name}")'
    depends = "What it sends" if exposure.only_inputs else "Whether it does"
    return FindingCode.IRREVERSIBLE_ON_AI.found(
        ruleset.name,
        rule.name,
        (ruleset.file, rule.line),
        f'The rule "{rule.name}" can call the irreversible {action}{through} with no human '
        "step before it. "
        f"{depends} depends on {exposure.origin}.",
        "Put a `human` step before the call, or accept the risk on the rule, with a reason "
        "(`acceptRisk`).",
        result.scenario and plainest(fair(result.scenario), calls_unasked, prover.cases, FEW_TRIES),
    )
