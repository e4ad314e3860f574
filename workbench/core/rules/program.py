"""What a rule set means: its two modes and its steps, read as closures.

Traces and mutants run this reading. The compiler is held to it, and uses its steps where it has
nothing quicker.
"""

from collections import Counter
from collections.abc import Callable, Sequence

from workbench.core.faults import BadValue
from workbench.core.language.conditions import Condition, Operand
from workbench.core.language.keys import overlap, read, segments, write
from workbench.core.language.logic import (
    Getter,
    Test,
    Why,
    compile_condition,
    compile_operand,
    condition_keys,
)
from workbench.core.language.paths import follow
from workbench.core.language.values import Context, Value, as_text, same, show
from workbench.core.model.definitions import Assumption, Mode, RuleSet
from workbench.core.model.effects import CannotRun, Suspended
from workbench.core.model.fields import Fields, conform, conform_answer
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
from workbench.core.rules.compiled import Act, CompiledRule, Translator, compiled_rules, perform
from workbench.core.rules.execution import OUTCOMES, Failed, RuleExecution
from workbench.core.rules.index import Selector
from workbench.core.rules.lookups import compile_lookup


class Sequential:
    """The sequential mode. Each rule is tried once, and sees what earlier rules wrote."""

    def __init__(self, rules: Sequence[CompiledRule]) -> None:
        self.rules = rules

    def run(self, run: RuleExecution) -> None:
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
        self, rules: Sequence[CompiledRule], max_firings: int, translator: Translator
    ) -> None:
        self.rules = rules
        self.max_firings = max_firings
        self.watched = {rule: _watcher(rule, translator.project) for rule in rules}
        self.selector = Selector([each.rule.when for each in rules], translator)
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
                run.spend(len(rule.rule.then))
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
        for at, is_true in self.selector.candidates(run.context):
            if (rule := self.rules[at]) in spent or rule in off:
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


Program = Callable[[RuleExecution], object]


def program_of(project: ParsedProject, ruleset: RuleSet) -> Program:
    return project.once(("reading", ruleset.name), lambda: Reading(project, ruleset).program())


def refusal(run: RuleExecution, broken: Assumption) -> Failed:
    if run.prefix:
        return Failed(f"{run.prefix[:-1]} cannot run: its input {broken.breach}.")
    return Failed(f"The input {broken.breach}.")


def check_outputs(run: RuleExecution, outputs: Fields) -> None:
    """Once the rules have ended. Outputs are converted and checked as inputs are."""
    if faults := conform(run.context, outputs, run.zone):
        whose = f"{run.prefix[:-1]}'s" if run.prefix else "The"
        raise Failed(*(f"{whose} output {fault}." for fault in faults))


class Reading:
    """Translates one rule set to closures."""

    compiles = False

    def __init__(self, project: ParsedProject, ruleset: RuleSet) -> None:
        self.project = project
        self.ruleset = ruleset
        self._action_sets: dict[str, tuple[Act, ...]] = {}

    def program(self) -> Program:
        ruleset = self.ruleset
        known = {} if self.compiles else compiled_rules(self.project)
        for rule in ruleset.rules:
            if id(rule) not in known:
                then, otherwise = self.acts(rule.then), self.acts(rule.otherwise)
                known[id(rule)] = CompiledRule(rule, ruleset.file, self, then, otherwise)
        rules = [known[id(rule)] for rule in ruleset.in_order]
        is_inference = ruleset.mode is Mode.INFERENCE
        mode = Inference(rules, ruleset.max_firings, self) if is_inference else Sequential(rules)
        assumed = [(each, self.test(each.that)) for each in ruleset.assume]

        def checked(run: RuleExecution) -> None:
            for assumption, test in assumed:
                if test(run) is False:
                    raise refusal(run, assumption)
            mode.run(run)
            check_outputs(run, ruleset.outputs)

        return checked if assumed or ruleset.outputs else mode.run

    def nested(self, project: ParsedProject, ruleset: RuleSet) -> Program:
        return program_of(project, ruleset)

    def test(self, condition: Condition) -> Test:
        return compile_condition(condition, self.project.conditions)

    def getter(self, operand: Operand) -> Getter:
        return compile_operand(operand)

    def acts(self, steps: tuple[Step, ...]) -> tuple[Act, ...]:
        return tuple(map(self.act, steps))

    def act(self, step: Step) -> Act:
        match step:
            case SetStep(values):
                return _set(self._getters(values))
            case AppendStep(values):
                return _append(self._getters(values))
            case CallStep(action, inputs):
                return _call(action, self._getters(inputs))
            case HumanStep(name, prompt):
                return _human(name, self.getter(prompt) if prompt else None, step)
            case RunStep(name):
                return _run(self.project.rulesets[name], self.nested)
            case DoStep(name):
                steps = self.project.action_sets[name]
                if name not in self._action_sets:
                    self._action_sets[name] = self.acts(steps)
                return _do(self._action_sets[name], len(steps))
            case LookupStep(table):
                return compile_lookup(step, self.ruleset.tables[table], self)
            case WarnStep(text):
                return _warn(self.getter(text))
            case FailStep(text):
                return _fail(self.getter(text))
            case StopStep():
                return _stop

    def _getters(self, values: Assignments) -> list[tuple[str, Getter]]:
        return [(key, self.getter(operand)) for key, operand in values]


def _set(values: list[tuple[str, Getter]]) -> Act:
    def act(run: RuleExecution) -> None:
        for key, get in values:
            run.set(key, run.own(get(run)))

    return act


def _do(acts: tuple[Act, ...], work: int) -> Act:
    def act(run: RuleExecution) -> bool:
        run.spend(work)
        return perform(acts, run)

    return act


def items_at(run: RuleExecution, key: str) -> list[Value]:
    """The list that an `append` is about to copy."""
    items = read(run.context, key)
    if items is not None and type(items) is not list:
        raise BadValue(f"nothing can be appended to {key}, because {show(items)} is not a list")
    run.spend(len(items or ()) // 64)
    return items or []


def _append(values: list[tuple[str, Getter]]) -> Act:
    def act(run: RuleExecution) -> None:
        for key, get in values:
            run.set(key, [*items_at(run, key), run.own(get(run), 1)])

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


def _run(ruleset: RuleSet, program: Callable[[ParsedProject, RuleSet], Program]) -> Act:
    work = len(ruleset.rules) + sum(len(rule.then) for rule in ruleset.rules) // 8

    def act(run: RuleExecution) -> None:
        if faults := conform(run.context, ruleset.inputs, run.zone):
            raise Failed(*(f"{ruleset.name} cannot run: {fault}." for fault in faults))
        run.spend(work)
        prefix, rule, run.prefix = run.prefix, run.rule, f"{ruleset.name}/"
        try:
            program(run.project, ruleset)(run)
        finally:
            run.prefix, run.rule = prefix, rule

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
