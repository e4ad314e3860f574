"""Runs a rule set on every input at once. Each step takes the guard under which it is reached,
and returns the one under which the next is."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from typing import NamedTuple

from workbench.core.analysis.solver.comparing import Comparer
from workbench.core.analysis.solver.contexts import Context, Resolved, conform
from workbench.core.analysis.solver.expressions import descend
from workbench.core.analysis.solver.logic import Logic
from workbench.core.analysis.solver.lookups import Looked, is_large, look_up, look_up_roughly
from workbench.core.analysis.solver.outside import Outside
from workbench.core.analysis.solver.terms import Guard, both, either, le, lt, no, one_if, total
from workbench.core.analysis.solver.universe import Unsupported, microseconds
from workbench.core.analysis.solver.values import (
    NULL,
    Fields,
    Items,
    PayloadType,
    Sym,
    case_of,
    choose,
    is_kind,
    is_null,
    only,
)
from workbench.core.language.keys import segments
from workbench.core.language.logic import condition_keys
from workbench.core.model.definitions import Mode, Rule, RuleSet, Table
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
    WarnStep,
)

# In inference mode every rule is tried in every round.
_MOST_TRIES = 900
_MOST_TERMS = 4000


class SymbolicEffect(NamedTuple):
    """A call, a human step, a warning or a `fail`, in the order in which they could happen."""

    step: CallStep | HumanStep | WarnStep | FailStep
    guard: Guard
    # A call's inputs, or the text of the others.
    value: Sym
    rule: Rule
    answer: Resolved | None = None


class Write(NamedTuple):
    key: str
    guard: Guard
    value: Sym
    rule: Rule


class Site(NamedTuple):
    """A rule that is tried or a table that is looked up: when, and what the run then holds."""

    guard: Guard
    logic: Logic


class SymbolicRun:
    def __init__(
        self, project: ParsedProject, outside: Outside, context: Context, is_rough: bool = False
    ) -> None:
        """A rough run follows a large or an unusual table only loosely, and keeps its `sites`."""
        self._is_rough = is_rough
        # By the file of a rule and its name, or by the file of a table and the step.
        self.sites: list[tuple[str, str | LookupStep, Site]] = []
        self.rough_tables: set[str] = set()
        self.table_fails: Guard = False
        self.project = project
        self.outside = outside
        self.universe = outside.universe
        self.context = context
        self.failed: Guard = False
        self.over_max_calls: Guard = False
        self.bad_outputs: dict[str, Guard] = {}  # when each of its own breaks its declaration
        # Where it went on for longer than it was followed. Nothing is known of these runs.
        self.lost: Guard = False
        self.matched: dict[str, Guard] = {}  # by the name that an observation gives
        self.reached: dict[tuple[str, str], Guard] = {}  # by file and name; with rows, and `else`
        self.effects: list[SymbolicEffect] = []
        self.writes: list[Write] = []
        self._sites: Counter[tuple[str, int]] = Counter()
        # A mutant's own, since its tables may differ.
        self._ruleset = project.rulesets[outside.ruleset.name]
        self._rule, self._prefix = Rule(""), ""

    @property
    def logic(self) -> Logic:
        return Logic(self.universe, self.project.conditions, self.context.get)

    def fork(self, project: ParsedProject) -> "SymbolicRun":
        other = copy(self)
        other.project, other.context = project, self.context.copy()
        other.matched, other.reached = dict(self.matched), dict(self.reached)
        other._sites = self._sites.copy()
        other.effects, other.writes = list(self.effects), list(self.writes)
        other._ruleset = project.rulesets[self._ruleset.name]
        return other

    def calls(self) -> list[tuple[str, SymbolicEffect]]:
        return [(e.step.action, e) for e in self.effects if isinstance(e.step, CallStep)]

    def ruleset(self, ruleset: RuleSet, guard: Guard) -> None:
        if ruleset.mode is Mode.INFERENCE:
            self._infer(ruleset, guard)
        else:
            going = guard
            for rule in ruleset.in_order:
                going = self.rule(rule, going)
        self.check_outputs(guard)

    def check_outputs(self, guard: Guard) -> None:
        """`guard` is the one under which the rule set began: a `stop` comes here too."""
        ended = both(guard, no(self.failed))
        for key, field in self._ruleset.outputs.items():
            is_bad = both(ended, conform(self.universe, self.context, ended, {key: field}))
            self._fail(is_bad, True)
            if not self._prefix:
                self.bad_outputs = self.bad_outputs | {key: is_bad}

    def rule(self, rule: Rule, guard: Guard) -> Guard:
        tried = both(guard, self._is_on(rule))
        is_true, is_false = self.logic.truth(rule.when)
        self._visit(self._ruleset.file, rule.name, tried)
        ended = [self._fire(rule, rule.then, both(tried, is_true), matches=True)]
        if rule.otherwise:
            ended.append(self._fire(rule, rule.otherwise, both(tried, is_false), matches=False))
        return both(guard, no(either(*ended)))

    def _visit(self, file: str, what: str | LookupStep, guard: Guard) -> None:
        if self._is_rough:
            logic = Logic(self.universe, self.project.conditions, self.context.copy().get)
            self.sites.append((file, what, Site(guard, logic)))

    def _is_on(self, rule: Rule) -> Guard:
        now = self.universe.now
        begun = le(microseconds(rule.effective), now) if rule.effective else True
        return both(
            rule.enabled, begun, lt(now, microseconds(rule.expires)) if rule.expires else True
        )

    def _fire(self, rule: Rule, steps: Sequence[Step], guard: Guard, matches: bool) -> Guard:
        """Returns when it ended the rule set."""
        name = self._prefix + rule.name
        if matches:
            self.matched[name] = either(self.matched.get(name, False), guard)
        self._reach(self._ruleset.file, rule, guard)
        outer, self._rule = self._rule, rule
        after = self.steps(steps, guard)
        self._rule = outer
        return both(guard, no(after))

    def _reach(self, file: str, rule: Rule, guard: Guard) -> None:
        self.reached[file, rule.name] = either(self.reached.get((file, rule.name), False), guard)

    def _infer(self, ruleset: RuleSet, guard: Guard) -> None:
        rules = ruleset.in_order
        rounds = min(ruleset.max_firings, 2 * len(rules), _MOST_TRIES // max(len(rules), 1))
        paths = [
            sorted(map(segments, condition_keys(r.when, self.project.conditions))) for r in rules
        ]
        same = Comparer(self.universe).same

        def watched() -> list[list[Sym]]:
            get = self.context.get
            return [[descend(self.universe, get(p[0]), p[1:], True) for p in own] for own in paths]

        spent: list[Guard] = [False] * len(rules)
        size = self.universe.size
        for done in range(rounds + 1):
            firing, idle = [], guard
            for rule, is_spent in zip(rules, spent, strict=True):
                can = both(self._is_on(rule), no(is_spent), self.logic.truth(rule.when)[0])
                self._visit(ruleset.file, rule.name, both(guard, self._is_on(rule)))
                firing.append(both(idle, can))
                idle = both(idle, no(can))
            guard = either(*firing)
            if done == rounds or self.universe.size - size > _MOST_TERMS:
                break
            before = watched()
            ended = [self._fire(r, r.then, g, True) for r, g in zip(rules, firing, strict=True)]
            guard = both(guard, no(either(*ended)))
            spent = [
                both(either(was, fired), *map(same, old, new))
                for was, fired, old, new in zip(spent, firing, before, watched(), strict=True)
            ]
        if done == ruleset.max_firings:
            self._fail(guard, True)
        else:
            self.lost = either(self.lost, guard)

    def steps(self, steps: Sequence[Step], guard: Guard) -> Guard:
        for step in steps:
            if guard is not False:
                guard = self._step(step, guard)
        return guard

    def _fail(self, guard: Guard, fault: Guard) -> Guard:
        self.failed = either(self.failed, both(guard, fault))
        return both(guard, no(fault))

    def _step(self, step: Step, guard: Guard) -> Guard:
        match step:
            case SetStep(values):
                for key, operand in values:
                    guard = self._set(guard, key, self.logic.operand(operand))
            case AppendStep(values):
                for key, operand in values:
                    guard = self._append(guard, key, self.logic.operand(operand))
            case CallStep():
                return self._call(step, guard)
            case HumanStep(name):
                answer = self.outside.person(self._site(name, step.line))
                prompt = self.logic.operand(step.prompt) if step.prompt else NULL
                self.effects.append(SymbolicEffect(step, guard, prompt, self._rule, answer))
                self.context.merge(guard, answer)
            case RunStep(name):
                return self._run(self.project.rulesets[name], guard)
            case DoStep(name):
                return self.steps(self.project.action_sets[name], guard)
            case LookupStep(table):
                return self._lookup(step, self._ruleset.tables[table], guard)
            case WarnStep(text) | FailStep(text):
                self.effects.append(
                    SymbolicEffect(step, guard, self.logic.operand(text), self._rule)
                )
                return self._fail(guard, isinstance(step, FailStep))
            case StopStep():
                return False
            case _:
                raise Unsupported
        return guard

    def _site(self, name: str, line: int) -> tuple[str, int, int]:
        """The same in a mutant, so that both get the same answer there."""
        self._sites[name, line] += 1
        return name, line, self._sites[name, line]

    def _set(self, guard: Guard, key: str, value: Sym) -> Guard:
        guard = self._fail(guard, self.context.write(guard, key, value))
        if not self._prefix:
            self.writes.append(Write(key, guard, value, self._rule))
        return guard

    def _append(self, guard: Guard, key: str, value: Sym) -> Guard:
        self.context.get(segments(key)[0], to_write=True)
        held = self.logic.read(key)
        guard = self._fail(guard, no(either(is_null(held), is_kind(held, PayloadType.LIST))))
        listed = case_of(held, PayloadType.LIST)
        empty = only(PayloadType.LIST, Items())
        so_far: Items = (choose(listed.guard, listed.alone, empty) if listed else empty)[0].payload
        longer = only(PayloadType.LIST, so_far._replace(entries=(*so_far.entries, (True, value))))
        return self._fail(guard, self.context.write(guard, key, longer))

    def _call(self, step: CallStep, guard: Guard) -> Guard:
        action = self.project.actions[step.action]
        if action.input_schema is not None:
            raise Unsupported
        most, earlier = self.outside.ruleset.max_calls, self.calls()
        if len(earlier) >= most:
            too_many = le(most, total(one_if(each.guard) for _, each in earlier))
            self.over_max_calls = either(self.over_max_calls, both(guard, too_many))
            guard = self._fail(guard, too_many)
        inputs = Context(lambda name, to_write: NULL)
        for key, operand in step.inputs:
            guard = self._fail(guard, inputs.write(True, key, self.logic.operand(operand)))
        guard = self._fail(guard, conform(self.universe, inputs, True, action.inputs))
        answer = self.outside.action(action, self._site(action.name, step.line))
        given = only(PayloadType.OBJECT, Fields(tuple(sorted(inputs.held.items()))))
        self.effects.append(SymbolicEffect(step, guard, given, self._rule, answer))
        self.context.merge(guard, answer)
        return guard

    def _run(self, ruleset: RuleSet, guard: Guard) -> Guard:
        guard = self._fail(guard, conform(self.universe, self.context, guard, ruleset.inputs))
        guard = self._fail(guard, self.logic.breaks(ruleset.assume))
        outer, failed = (self._ruleset, self._prefix), self.failed
        self._ruleset, self._prefix, self.failed = ruleset, f"{ruleset.name}/", False
        self.ruleset(ruleset, guard)
        (self._ruleset, self._prefix), inside, self.failed = outer, self.failed, failed
        return self._fail(guard, inside)

    def _look_up(self, step: LookupStep, table: Table) -> Looked:
        if not self._is_rough:
            return look_up(step, table, self.logic)
        if not is_large(table):
            with suppress(Unsupported):
                return look_up(step, table, self.logic)
        self.rough_tables.add(table.file)
        for key in table.keys:  # a key that is read is one that a caller may send
            self.logic.read(key)
        return look_up_roughly(step, table, self.logic)

    def _lookup(self, step: LookupStep, table: Table, guard: Guard) -> Guard:
        looked = self._look_up(step, table)
        self._visit(table.file, step, guard)
        self.table_fails = either(self.table_fails, both(guard, looked.fails))
        for row, holds in looked.reached:
            self._reach(table.file, row, both(guard, holds))
        guard = self._fail(guard, looked.fails)
        for key, gives, value in looked.writes:
            sets = both(guard, gives)
            guard = both(guard, no(both(sets, no(self._set(sets, key, value)))))
        return guard
