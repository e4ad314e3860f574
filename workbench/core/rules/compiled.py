"""A rule made callable, and what it means to try it and to fire it."""

from collections.abc import Callable
from functools import cached_property
from typing import Protocol

from workbench.core.faults import BadValue
from workbench.core.language.conditions import Condition, Operand
from workbench.core.language.logic import Getter, Test, Why, explain_condition
from workbench.core.language.operators import Truth
from workbench.core.model.definitions import Rule
from workbench.core.model.observation import RuleOutcome
from workbench.core.model.project import ParsedProject
from workbench.core.rules.execution import OUTCOMES, RuleExecution

# True means "stop this rule set".
Act = Callable[[RuleExecution], bool | None]


class Translator(Protocol):
    """Makes the parts of rules callable: `Reading` as closures, the compiler as Python source."""

    project: ParsedProject
    compiles: bool

    def test(self, condition: Condition) -> Test: ...

    def getter(self, operand: Operand) -> Getter: ...


class CompiledRule:
    """A rule or a row. Its test is translated when it is first run: that of most rows never is."""

    def __init__(
        self,
        rule: Rule,
        file: str,
        translator: Translator,
        then: tuple[Act, ...] = (),
        otherwise: tuple[Act, ...] = (),
    ) -> None:
        self.rule = rule
        self.name = rule.name
        self.file = file
        self.then = then
        self.otherwise = otherwise
        self.is_limited = not rule.enabled or bool(rule.effective or rule.expires)
        self._translator = translator

    @cached_property
    def test(self) -> Test:
        return self._translator.test(self.rule.when)

    def is_off(self, run: RuleExecution) -> RuleOutcome | None:
        rule = self.rule
        if not rule.enabled:
            return RuleOutcome.DISABLED
        early = rule.effective is not None and run.now() < rule.effective
        late = rule.expires is not None and run.now() >= rule.expires
        return RuleOutcome.OUT_OF_WINDOW if early or late else None

    def explain(self, run: RuleExecution) -> Why:
        return explain_condition(self.rule.when, run.project.conditions, run)

    def record(self, run: RuleExecution, outcome: RuleOutcome, why: Why | None = None) -> None:
        if run.tracer:
            run.tracer.tried(run.prefix + self.name, self.file, self.rule.line, outcome, why)

    def attempt(self, run: RuleExecution) -> Truth:
        """Reads the condition, into the trace if there is one."""
        if run.tracer is None:
            return self.test(run)
        why = self.explain(run)
        self.record(run, OUTCOMES[why.truth], why)
        return why.truth

    def fire(self, run: RuleExecution, matched: bool) -> bool:
        """Runs `then` or `else`, and says whether a step stopped the rule set."""
        outer, name = run.rule, run.prefix + self.name
        run.rule = name
        if matched:
            run.rules.append(name)
        if run.tracer:
            run.tracer.enter()
        try:
            return perform(self.then if matched else self.otherwise, run)
        except BadValue as fault:
            raise run.blame(fault) from None
        finally:
            run.rule = outer
            if run.tracer:
                run.tracer.leave()


def compiled_rules(project: ParsedProject) -> dict[int, CompiledRule]:
    """The rules and rows that the reading has made so far, by `id(rule)`. A near copy of a project
    can be given those that it shares, and then makes only the rest."""
    return project.once("compiled rules", dict)


def perform(acts: tuple[Act, ...], run: RuleExecution) -> bool:
    for act in acts:  # noqa: SIM110 - any() over a generator is slower, and this is hot
        if act(run):
            return True
    return False
