"""Rules and table rows that no valid input reaches."""

from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cached_property

from msgspec.structs import replace

from workbench.core.analysis.assumptions import listed
from workbench.core.analysis.findings.keys import live_rules, steps_of, touches
from workbench.core.analysis.reports import Finding, FindingCode, Unchecked
from workbench.core.analysis.solver import Prover, Stance
from workbench.core.analysis.solver.lookups import is_large
from workbench.core.language.logic import condition_keys
from workbench.core.language.wording import count, describe, first_few
from workbench.core.model.definitions import Mode, Rule, RuleSet, Table
from workbench.core.model.fields import Field
from workbench.core.model.steps import CallStep, FailStep, LookupStep, RunStep, StopStep

_MOST_ENDERS = 12
_MOST_NAMED = 5
# Telling the cause takes several more proofs.
_MOST_EXPLAINED = 40


def never_firing(
    prover: Prover, now: datetime, tell: Callable[[str], None]
) -> Iterator[Finding | Unchecked]:
    """The rows of a large table are left to the checks of tables."""
    project, ruleset = prover.project, prover.ruleset
    causes = _Causes(prover, now)
    looked_up: dict[str, Table] = {}
    undecided: list[str] = []
    for rule in live_rules(ruleset, now):
        tell(rule.name)
        if (fires := prover.may_fire(ruleset.file, rule)) is False:
            yield causes.finding(rule, None)
        else:
            undecided += [rule.name] * (fires is None)
            lookups = (step for step in steps_of(project, rule) if isinstance(step, LookupStep))
            looked_up |= {step.table: ruleset.tables[step.table] for step in lookups}
    for table in (each for each in looked_up.values() if not is_large(each)):
        for row in table.rows:
            tell(row.name)
            if (fires := prover.may_fire(table.file, row)) is False:
                yield causes.finding(row, table)
            undecided += [row.name] * (fires is None)
    if ruleset.rules and not prover.follows_every_run:
        why = (
            "inference may go on for longer than the solver follows it"
            if prover.follows_the_steps
            else "the solver does not follow one of its steps"
        )
        message = f"Each rule was checked alone, but not for what the others leave it: {why}."
        yield Unchecked(ruleset.name, ruleset.name, ruleset.file, 1, message)
    if undecided:
        named = first_few(undecided, _MOST_NAMED)
        message = (
            f"The solver did not decide whether {count(len(undecided), 'rule')} can fire: {named}."
        )
        yield Unchecked(ruleset.name, undecided[0], ruleset.file, 1, message)


class _Causes:
    """The reasons why a rule never fires. Says why, by proving the same again with less of the rule
    set."""

    def __init__(self, prover: Prover, now: datetime) -> None:
        self.project, self.ruleset, self.now = prover.project, prover.ruleset, now
        self.cases = prover.cases
        self.reach = self.project.reach(self.ruleset.name)
        self.left = _MOST_EXPLAINED

    @cached_property
    def _any_caller(self) -> Prover:
        return self._prover(self.ruleset)

    def _prover(self, ruleset: RuleSet) -> Prover:
        return Prover(self.project, ruleset, Stance.PROOF, self.now, None, True, self.cases)

    def finding(self, rule: Rule, table: Table | None) -> Finding:
        file = table.file if table else self.ruleset.file
        self.left -= 1
        told = self._by_itself(rule) if self.left >= 0 else None
        cause, fix = told or self._given_the_rest(rule, table)
        what = f"The row {rule.name}" if table else f'The rule "{rule.name}"'
        message = f"{what} never fires: {cause}."
        return FindingCode.NEVER_FIRES.found(
            self.ruleset.name, rule.name, (file, rule.line), message, fix
        )

    def _is_dead(self, inputs: dict[str, Field], *rules: Rule) -> bool:
        rules = (*rules[:-1], replace(rules[-1], then=()))
        part = replace(self.ruleset, inputs=inputs, rules=rules, mode=Mode.SEQUENTIAL)
        part = part if inputs else replace(part, assume=())
        return self._prover(part).never_fires(part.file, rules[-1])

    def _written(self, rule: Rule) -> list[str]:
        read = condition_keys(rule.when, self.project.conditions)
        return sorted(key for key in read if touches(key, self.reach.writes))

    def _by_itself(self, rule: Rule) -> tuple[str, str] | None:
        if rule.effective and rule.expires and rule.effective >= rule.expires:
            return "it expires before it takes effect", "Correct `effective` or `expires`."
        if self._is_dead({}, rule):
            return (
                f"nothing meets its condition, {describe(rule.when)}",
                "Correct the condition, or remove it.",
            )
        return None

    def _given_the_rest(self, rule: Rule, table: Table | None) -> tuple[str, str]:
        told = self._by_its_inputs(rule, table) if self.left >= 0 else None
        cause, fix = told or self._in_place(rule, table)
        read = condition_keys(rule.when, self.project.conditions)
        inputs = " or ".join(sorted(key for key in read if touches(key, self.reach.declared)))
        if inputs and (actions := " or ".join(self._without_outputs(rule, table))):
            cause += f". This holds as long as {actions} does not change {inputs}"
            fix += " If an action does change an input, declare that among its `outputs`."
        return cause, fix

    def _without_outputs(self, rule: Rule, table: Table | None) -> list[str]:
        """The actions that may be called before it, and that do not say what they give."""
        names: set[str] = set()
        for each in self.ruleset.rules if table else self._earlier(rule):
            for step in steps_of(self.project, each):
                if isinstance(step, CallStep):
                    names.add(step.action)
                elif isinstance(step, RunStep):
                    names.update(self.project.uses(step.ruleset))
        actions = self.project.actions
        return sorted(name for name in names & actions.keys() if not actions[name].outputs)

    def _by_its_inputs(self, rule: Rule, table: Table | None) -> tuple[str, str] | None:
        if self._written(rule):
            return None
        if self._is_dead(self.ruleset.inputs, rule):
            if self.ruleset.assume:
                return (
                    f"the declared inputs and the assumptions ({listed(self.ruleset)}) rule out "
                    f"its condition, {describe(rule.when)}",
                    "Correct the condition, the input's declaration or the assumption.",
                )
            return (
                f"the declared inputs rule out its condition, {describe(rule.when)}",
                "Correct the condition, or the `type`, `values`, `min` or `max` of the input.",
            )
        for ender in [] if table else self._enders(rule)[-_MOST_ENDERS:]:
            if self._is_dead(self.ruleset.inputs, ender, rule):
                return (
                    f'whenever it would, the rule "{ender.name}" has already ended the rule set',
                    f'Put it before "{ender.name}", narrow that rule, or remove this one.',
                )
        return None

    def _earlier(self, rule: Rule) -> list[Rule]:
        rules = self.ruleset.in_order
        earlier = rules[: rules.index(rule)] if self.ruleset.mode is Mode.SEQUENTIAL else rules
        return [each for each in earlier if each.enabled and each is not rule]

    def _enders(self, rule: Rule) -> list[Rule]:
        return [
            each
            for each in self._earlier(rule)
            if any(isinstance(step, StopStep | FailStep) for step in steps_of(self.project, each))
        ]

    def _in_place(self, rule: Rule, table: Table | None) -> tuple[str, str]:
        written = self._written(rule)
        causes = [f"what other rules write to {', '.join(written)}"] if written else []
        if table:
            causes += ["the rows above it", "the rule that looks it up"]
        elif self._enders(rule):
            causes.append("the rules that can end the run first")
        cause = f"no valid input reaches it, given {' and '.join(causes) or 'the rules before it'}"
        if not self._any_caller.never_fires(table.file if table else self.ruleset.file, rule):
            undeclared = [key for key in written if not touches(key, self.reach.declared)]
            keys = " or ".join(undeclared) or "a key that earlier rules write"
            return (
                f"{cause}. This holds as long as callers do not send {keys}, which is not a "
                "declared input",
                "Correct the condition or the earlier rules. If callers do send the key, "
                "declare it.",
            )
        return cause, "Move it earlier, correct its condition, or remove it."
