"""Compiles a rule set, once for each Project."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import date, datetime
from decimal import Decimal

from workbench.core.faults import BadValue
from workbench.core.language.conditions import Literal
from workbench.core.language.expressions import follow
from workbench.core.language.keys import overlap, read, segments, write
from workbench.core.language.logic import Getter, Why, compile_operand, condition_keys
from workbench.core.language.values import Context, Value, as_text, same, show
from workbench.core.model.definitions import Mode, Rule, RuleSet
from workbench.core.model.effects import CannotRun, Suspended
from workbench.core.model.fields import conform, conform_answer
from workbench.core.model.observation import How, RuleOutcome
from workbench.core.model.project import ParsedProject
from workbench.core.model.steps import (
    AppendStep,
    Assignments,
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
from workbench.core.rules.calling import call_action
from workbench.core.rules.compiled import Act, CompiledRule, compiled_rules, perform
from workbench.core.rules.execution import OUTCOMES, Failed, RuleExecution
from workbench.core.rules.index import Block, Selector
from workbench.core.rules.lookups import compile_lookup

# The two ways to go through a rule set.


class Sequential:
    """The sequential mode. Each rule is tried once, and sees what earlier rules wrote."""

    def __init__(self, rules: Sequence[CompiledRule], project: ParsedProject) -> None:
        self.rules = rules
        self.selector = Selector(rules, project)

    def run(self, run: RuleExecution) -> None:
        run.spend(len(self.rules))
        if run.tracer or not (blocks := self.selector.blocks or self.selector.count_pass()):
            self._one_by_one(run)
            return
        for block in blocks:
            if self.go_through(block, run, block.finder.possible(run.context)):
                return

    def go_through(self, block: Block, run: RuleExecution, found: int | None) -> bool:
        """From the rules that the index found possible. Says whether one stopped the rule set."""
        index, slots = block
        waiting = index.everything if found is None else found
        while waiting:
            rule, bit, is_settled, upsets_index = slots[waiting.bit_length()]
            waiting ^= bit
            if rule.is_limited and rule.is_off(run):
                continue
            truth = (is_settled and found is not None) or rule.test(run)
            if truth or (truth is False and rule.otherwise):
                if rule.fire(run, truth):
                    return True
                if upsets_index:
                    found = index.possible(run.context)
                    waiting = (index.everything if found is None else found) & (bit - 1)
        return False

    def _one_by_one(self, run: RuleExecution) -> None:
        waiting = iter(self.rules)
        try:
            for rule in waiting:
                if rule.is_limited and (reason := rule.is_off(run)):
                    rule.record(run, reason)
                    continue
                truth = rule.test(run) if run.tracer is None else rule.attempt(run)
                if (truth or (truth is False and rule.otherwise)) and rule.fire(run, truth):
                    return
        finally:
            for rule in waiting if run.tracer else ():
                rule.record(run, RuleOutcome.NOT_REACHED)


class Inference:
    """The inference mode. The first rule that can fire does, and the search starts again."""

    def __init__(
        self, rules: Sequence[CompiledRule], max_firings: int, project: ParsedProject
    ) -> None:
        self.rules = rules
        self.max_firings = max_firings
        self.watched = {rule: _watcher(rule, project) for rule in rules}
        self.selector = Selector(rules, project)
        self.limited = [rule for rule in rules if rule.is_limited]

    def run(self, run: RuleExecution) -> None:
        off = {rule for rule in self.limited if rule.is_off(run)}
        fired: list[CompiledRule] = []
        spent: dict[CompiledRule, list[Value]] = {}  # with the values that each fired on
        reasons: dict[CompiledRule, Why] = {}
        try:
            while rule := self._next(run, off, spent, reasons):
                if len(fired) == self.max_firings:
                    raise Failed(self._endless(fired, rule, run.prefix))
                fired.append(rule)
                spent[rule] = self.watched[rule](run.context)
                rule.record(run, RuleOutcome.MATCHED, reasons.get(rule))
                if rule.fire(run, True):
                    return
                for each, values in list(spent.items()):
                    if not same(values, self.watched[each](run.context)):
                        del spent[each]
        finally:
            if run.tracer:
                self._record_the_rest(run, set(fired), reasons)

    def _next(
        self,
        run: RuleExecution,
        off: set[CompiledRule],
        spent: dict[CompiledRule, list[Value]],
        reasons: dict[CompiledRule, Why],
    ) -> CompiledRule | None:
        run.spend(1 + (len(self.rules) - len(off)) // 8)
        for rule, is_true in self.selector.candidates(run):
            if rule in spent or rule in off:
                continue
            if run.tracer:
                reasons[rule] = rule.explain(run)
            if reasons[rule].truth if run.tracer else is_true or rule.test(run):
                return rule
        return None

    def _record_the_rest(
        self, run: RuleExecution, fired: set[CompiledRule], reasons: dict[CompiledRule, Why]
    ) -> None:
        for rule in self.rules:
            if rule not in fired:
                why = reasons.get(rule)
                read = OUTCOMES[why.truth] if why and not why.truth else RuleOutcome.NOT_REACHED
                rule.record(run, rule.is_off(run) or read, why)

    def _endless(self, fired: list[CompiledRule], waiting: CompiledRule, prefix: str) -> str:
        lately = Counter([*fired[len(fired) // 2 :], waiting])
        looping = [rule for rule in lately if lately[rule] > 1] or list(lately)
        names = ", ".join(prefix + rule.name for rule in self.rules if rule in looping)
        return (
            f"The rules did not settle within maxFirings ({self.max_firings:,}). "
            f"These keep firing: {names}."
        )


def _watcher(rule: CompiledRule, project: ParsedProject) -> Callable[[Context], list[Value]]:
    """The present values of all that the rule's condition reads."""
    paths = [segments(key) for key in condition_keys(rule.rule.when, project.conditions)]
    return lambda context: [follow(context, path, project.zone) for path in paths]


Program = Sequential | Inference
SCALARS = (str, Decimal, bool, date, datetime)


def program_of(project: ParsedProject, ruleset: RuleSet) -> Program:
    return project.once(("program", ruleset.name), lambda: _Compiler(project, ruleset).program())


class _Compiler:
    def __init__(self, project: ParsedProject, ruleset: RuleSet) -> None:
        self.project = project
        self.ruleset = ruleset
        self.action_sets: dict[str, tuple[Act, ...]] = {}

    def program(self) -> Program:
        ruleset, project = self.ruleset, self.project
        known = compiled_rules(project)
        rules = [known.get(id(rule)) or self.rule(rule) for rule in ruleset.in_order]
        if ruleset.mode is Mode.INFERENCE:
            return Inference(rules, ruleset.max_firings, project)
        return Sequential(rules, project)

    def rule(self, rule: Rule) -> CompiledRule:
        then, otherwise = self.acts(rule.then), self.acts(rule.otherwise)
        compiled = CompiledRule(rule, self.ruleset.file, self.project, then, otherwise)
        compiled_rules(self.project)[id(rule)] = compiled
        return compiled

    def acts(self, steps: tuple[Step, ...]) -> tuple[Act, ...]:
        return tuple(map(self.act, steps))

    def act(self, step: Step) -> Act:
        match step:
            case SetStep(values):
                return _set_constants(values) or _set(_getters(values))
            case AppendStep(values):
                return _append(_getters(values))
            case CallStep(action, inputs):
                return _call(action, _getters(inputs))
            case HumanStep(name, prompt):
                return _human(name, compile_operand(prompt) if prompt else None, step)
            case RunStep(name):
                return _run(self.project.rulesets[name])
            case DoStep(name):
                if name not in self.action_sets:
                    self.action_sets[name] = self.acts(self.project.action_sets[name])
                acts = self.action_sets[name]
                return lambda run: perform(acts, run)
            case LookupStep(table):
                return compile_lookup(step, self.ruleset.tables[table], self.project)
            case WarnStep(text):
                return _warn(compile_operand(text))
            case FailStep(text):
                return _fail(compile_operand(text))
            case StopStep():
                return _stop


def _getters(values: Assignments) -> list[tuple[str, Getter]]:
    return [(key, compile_operand(operand)) for key, operand in values]


def _set(values: list[tuple[str, Getter]]) -> Act:
    def act(run: RuleExecution) -> None:
        for key, get in values:
            run.set(key, run.own(get(run)))

    return act


def _set_constants(values: Assignments) -> Act | None:
    """The commonest step, if that is what it is: plain values under plain names."""
    plain = {
        key: each.value
        for key, each in values
        if isinstance(each, Literal) and "." not in key and type(each.value) in SCALARS
    }
    if len(plain) < len(values):
        return None
    traced = _set(_getters(values))

    def act(run: RuleExecution) -> None:
        if run.tracer:
            traced(run)
            return
        context = run.context
        for key in plain:
            run.writers[key] = run.rule
            if context.get(key) is None and key not in run.derived:
                run.derived.append(key)
        context |= plain

    return act


def _append(values: list[tuple[str, Getter]]) -> Act:
    def act(run: RuleExecution) -> None:
        for key, get in values:
            items = read(run.context, key)
            if items is None:
                items = []
            elif type(items) is not list:
                raise BadValue(
                    f"nothing can be appended to {key}, because {show(items)} is not a list"
                )
            run.spend(len(items) // 64)
            run.set(key, [*items, run.own(get(run), 1)])

    return act


def _call(name: str, values: list[tuple[str, Getter]]) -> Act:
    def act(run: RuleExecution) -> None:
        if not run.calls_left:
            raise Failed(
                f"{name} was not called: that would be one call more than maxCalls allows."
            )
        run.calls_left -= 1
        inputs: Context = {}
        for key, get in values:
            write(inputs, key, run.own(get(run)))
        call = call_action(run.project.actions[name], inputs, run.effects, run.zone, run.warnings)
        run.journal.append(call)
        if run.tracer:
            run.note(f"Called {name} with {show(call.inputs)} ({call.how})")
        if call.error is not None:
            run.note(f"It failed: {call.error}")
            raise Failed(f"{name} failed: {call.error}")
        run.merge(call.outputs or {})
        if call.how is How.STUBBED:
            # The real action would have had the last word on these.
            for output in run.project.actions[name].outputs:
                for key in [key for key in run.writers if overlap(key, output)]:
                    del run.writers[key]

    return act


def _human(name: str, prompt: Getter | None, step: HumanStep) -> Act:
    def act(run: RuleExecution) -> None:
        try:
            answer = run.effects.ask_person(name, _message(run, prompt) if prompt else "")
        except Suspended as suspended:
            suspended.timeout = step.timeout
            raise
        outputs = dict(answer.outputs)
        if faults := conform_answer(outputs, step.outputs, run.zone):
            raise CannotRun(f"Nobody can give this answer at {name}: {'; '.join(faults)}.")
        run.journal.append(answer)
        run.note(f"Asked a person at {name} ({answer.how})")
        run.merge(outputs)

    return act


def _run(ruleset: RuleSet) -> Act:
    def act(run: RuleExecution) -> None:
        if faults := conform(run.context, ruleset.inputs, run.zone):
            raise Failed(*(f"{ruleset.name} cannot run: {fault}." for fault in faults))
        outer, run.prefix = run.prefix, f"{ruleset.name}/"
        try:
            program_of(run.project, ruleset).run(run)
        finally:
            run.prefix = outer

    return act


def _message(run: RuleExecution, text: Getter) -> str:
    value = run.own(text(run))
    return f'The message of the rule "{run.rule}" was null.' if value is None else as_text(value)


def _warn(text: Getter) -> Act:
    def act(run: RuleExecution) -> None:
        message = _message(run, text)
        run.warnings.append(message)
        run.note(f"Warned: {message}")

    return act


def _fail(text: Getter) -> Act:
    def act(run: RuleExecution) -> None:
        message = _message(run, text)
        run.note(f"Failed: {message}")
        raise Failed(message)

    return act


def _stop(run: RuleExecution) -> bool:
    if run.tracer:
        run.note("Stopped the rule set")
    return True
