"""Compiles a rule set, once for each Project."""

from datetime import date, datetime
from decimal import Decimal

from workbench.core.language.conditions import Literal
from workbench.core.language.faults import BadValue
from workbench.core.language.keys import overlap, read, write
from workbench.core.language.logic import Getter, compile_operand
from workbench.core.language.values import Context, as_text, show
from workbench.core.model.definitions import Mode, Rule, RuleSet
from workbench.core.model.effects import CannotRun, Suspended
from workbench.core.model.fields import conform, conform_answer
from workbench.core.model.observation import How
from workbench.core.model.project import Project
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
from workbench.core.rules.execution import Execution, Failed
from workbench.core.rules.lookups import compile_lookup
from workbench.core.rules.modes import Inference, Sequential

Program = Sequential | Inference
SCALARS = (str, Decimal, bool, date, datetime)


def program_of(project: Project, ruleset: RuleSet) -> Program:
    return project.once(("program", ruleset.name), lambda: _Compiler(project, ruleset).program())


class _Compiler:
    def __init__(self, project: Project, ruleset: RuleSet) -> None:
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
    def act(run: Execution) -> None:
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

    def act(run: Execution) -> None:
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
    def act(run: Execution) -> None:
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
    def act(run: Execution) -> None:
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
    def act(run: Execution) -> None:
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
    def act(run: Execution) -> None:
        if faults := conform(run.context, ruleset.inputs, run.zone):
            raise Failed(*(f"{ruleset.name} cannot run: {fault}." for fault in faults))
        outer, run.prefix = run.prefix, f"{ruleset.name}/"
        try:
            program_of(run.project, ruleset).run(run)
        finally:
            run.prefix = outer

    return act


def _message(run: Execution, text: Getter) -> str:
    value = run.own(text(run))
    return f'The message of the rule "{run.rule}" was null.' if value is None else as_text(value)


def _warn(text: Getter) -> Act:
    def act(run: Execution) -> None:
        message = _message(run, text)
        run.warnings.append(message)
        run.note(f"Warned: {message}")

    return act


def _fail(text: Getter) -> Act:
    def act(run: Execution) -> None:
        message = _message(run, text)
        run.note(f"Failed: {message}")
        raise Failed(message)

    return act


def _stop(run: Execution) -> bool:
    if run.tracer:
        run.note("Stopped the rule set")
    return True
